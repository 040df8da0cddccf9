import numpy as np
import pytest
from scipy.stats import invgauss

from maaddm_bridge.engines.race.accumulators import Accumulators
from tests.maaddm_bridge.engines.race.reference import (
    engine_density,
    kernel_log_density,
    log_density,
    random_trial,
)


def test_constant_drifts_give_a_race_of_inverse_gaussians():
    drifts, sigma, ms = np.array([6e-4, 3e-4, 1e-4]), 0.015, 1400.0
    times = [invgauss(sigma**2 / v, scale=sigma**-2) for v in drifts]
    expected = times[0].logsf(ms) + times[1].logpdf(ms) + times[2].logsf(ms)
    assert kernel_log_density(drifts[None], [ms], sigma, 1) == pytest.approx(expected, abs=1e-9)
    split = kernel_log_density(np.tile(drifts, (3, 1)), [500.0, 200.0, 700.0], sigma, 1)
    assert split == pytest.approx(expected, abs=2e-3)
    censored = sum(time.logsf(ms) for time in times)
    assert kernel_log_density(drifts[None], [ms], sigma, None) == pytest.approx(censored, abs=1e-9)


@pytest.mark.parametrize("n_options", [3, 5])
def test_switching_drifts_agree_with_dense_quadrature(n_options):
    rng = np.random.default_rng(n_options)
    trials = [random_trial(rng, n_options, 6) for _ in range(15)]
    errors = np.abs([kernel_log_density(*trial) - log_density(*trial) for trial in trials])
    assert np.median(errors) < 0.001
    assert errors.max() < 0.03


@pytest.mark.parametrize("gaze_effect", [2e-4, 8e-4])
def test_long_decisions_with_merged_stages_agree_with_dense_quadrature(gaze_effect):
    rng = np.random.default_rng(0)
    ms = rng.lognormal(5.0, 0.6, 36)
    drifts = gaze_effect * (np.eye(3)[np.arange(36) // 2 % 3] - 1 / 3) + [1.5e-4, 5e-5, -5e-5]
    trial = (drifts, ms, 0.006, 0)
    assert kernel_log_density(*trial) == pytest.approx(log_density(*trial), abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_slopes_are_those_of_dense_quadrature(seed):
    rng = np.random.default_rng(seed)
    drifts, ms, sigma, choice = random_trial(rng, 3, 7)
    ms[-1] += 100
    density, values = engine_density(drifts, ms, choice)
    slopes = density.slopes(values | {"sigma": sigma}, [*values, "sigma"])[1]
    here, direction = log_density(drifts, ms, sigma, choice), rng.normal(0, 1e-4, drifts.shape)
    along = sum(slopes[name].item() * step for name, step in zip(values, direction.ravel(), strict=True))
    assert along == pytest.approx(
        (log_density(drifts + 1e-4 * direction, ms, sigma, choice) - here) / 1e-4, abs=2e-3
    )
    by_log_sigma = (log_density(drifts, ms, sigma * (1 + 1e-5), choice) - here) / 1e-5
    assert slopes["sigma"].item() * sigma == pytest.approx(by_log_sigma, abs=0.02)


def test_reordering_the_options_changes_nothing():
    drifts, ms, sigma, _ = random_trial(np.random.default_rng(0), 4)
    assert kernel_log_density(drifts, ms, sigma, 0) == pytest.approx(
        kernel_log_density(drifts[:, ::-1], ms, sigma, 3), abs=1e-9
    )


@pytest.mark.parametrize("drift_scale", [0, 1, 30, 1000])
@pytest.mark.parametrize("time_scale", [1e-4, 0.01, 1, 30])
def test_corners_are_finite(drift_scale, time_scale):
    rng = np.random.default_rng(1)
    for _ in range(20):
        drifts, ms, sigma, choice = random_trial(rng, most_dwells=60)
        log = kernel_log_density(
            drifts * drift_scale, ms * time_scale, sigma * rng.choice([0.1, 1, 10]), choice
        )
        assert -np.inf < log < 0


def test_the_density_is_that_of_the_simulator():
    drifts = np.array([[9e-4, 0, 0], [-2e-4, 9e-4, 2e-4], [0, 1e-4, 8e-4]])
    durations, sigma, n = np.array([600.0, 500.0, 900.0]), 0.016, 100_000
    racing, rng = np.ones((n, 3), bool), np.random.default_rng(0)
    advance = Accumulators(np.tile(drifts, (n, 1, 1)), racing, 0.0, np.zeros(n), np.full(n, sigma), rng)
    rows = np.arange(n)
    for stage, ms in enumerate(durations):
        time, choice = advance(rows, np.full(len(rows), stage), np.full(len(rows), ms))
        for option in range(3):
            grid = ms * (np.arange(100) + 0.5) / 100
            logs = [
                kernel_log_density(drifts[: stage + 1], [*durations[:stage], t], sigma, option) for t in grid
            ]
            for part in (grid < ms / 2, grid > ms / 2):
                expected = np.exp(logs)[part].sum() * ms / 100
                within = (time < ms / 2) if part[0] else (time >= ms / 2)
                share = np.sum(within & (choice == option)) / n
                assert share == pytest.approx(expected, abs=4 * np.sqrt(expected / n) + 1e-4)
        rows = rows[np.isnan(time)]
    assert len(rows) / n == pytest.approx(
        np.exp(kernel_log_density(drifts, durations, sigma, None)), abs=0.004
    )
