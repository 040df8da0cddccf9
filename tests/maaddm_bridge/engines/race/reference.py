"""The race's density by dense Gauss-Legendre quadrature over every dwell, and single trials for the kernel."""

import numpy as np
from scipy.stats import norm

from maaddm_bridge.engines import input_layout
from maaddm_bridge.engines.engine_density import EngineDensity
from maaddm_bridge.engines.race.engine import packed_race, race_engine

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(400)


def _one_accumulator(distance, drifts, durations, wins):
    top = distance + np.abs(drifts) @ durations + 6 * np.sqrt(durations.sum())
    grid, weights = top * ((_NODES + 1) / 2) ** 2, top * (_NODES + 1) / 2 * _WEIGHTS
    at, mass = np.array([distance]), np.ones(1)
    for v, t in zip(drifts[:-1], durations[:-1], strict=True):
        free = np.exp(-0.5 * (grid - at[:, None] + v * t) ** 2 / t) / np.sqrt(2 * np.pi * t)
        at, mass = grid, weights * (mass @ (free * -np.expm1(-2 * at[:, None] * grid / t)))
    v, t = drifts[-1], durations[-1]
    near, far = (at - v * t) / np.sqrt(t), (at + v * t) / np.sqrt(t)
    if wins:
        return mass @ (at / t**1.5 * norm.pdf(near))
    return mass @ (norm.cdf(near) - np.exp(2 * v * at + norm.logcdf(-far)))


def log_density(drifts, durations_ms, sigma, choice):
    """Per ms. `drifts` is by dwell and option; with no choice, the probability that nothing was chosen."""
    return sum(
        np.log(_one_accumulator(1 / sigma, own / sigma, durations_ms, option == choice))
        for option, own in enumerate(drifts.T)
    )


def engine_density(drifts, durations_ms, choice):
    """Each option's drift in each dwell is a parameter, "dwell,option"."""
    n, n_options = drifts.shape
    trials = np.array([[-1 if choice is None else choice, sum(durations_ms), 0.0, 0, n]])
    features = np.eye(drifts.size).reshape(-1, n, n_options)
    values = {f"{dwell},{option}": drifts[dwell, option] for dwell, option in np.ndindex(n, n_options)}
    inputs = {input_layout.NOISE: "sigma"} | dict(enumerate(values, input_layout.WEIGHTS))
    packed = packed_race(trials, np.asarray(durations_ms, float), features, np.ones(drifts.shape, bool), 0.0)
    return EngineDensity(race_engine(n_options, one_drift=False), packed, inputs), values


def kernel_log_density(drifts, durations_ms, sigma, choice):
    density, values = engine_density(drifts, durations_ms, choice)
    return density.totals(values | {"sigma": sigma})[0]


def random_trial(rng, n_options=3, most_dwells=9):
    """Drifts and dwells of the size found in real choices, with the last dwell cut short."""
    n = rng.integers(2, most_dwells)
    durations = rng.lognormal(5.8, 0.6, n)
    durations[-1] *= rng.uniform(0.01, 1)
    drifts = rng.normal(0, 2e-4, n_options) + 6e-4 * np.eye(n_options)[rng.integers(n_options, size=n)]
    drifts += 3e-4 - drifts.mean(axis=1, keepdims=True)
    return drifts, durations, rng.uniform(0.012, 0.022), int(rng.integers(n_options))
