"""The sampler against posteriors that are computed by brute force."""

import numpy as np
import pytest
from scipy.special import expit, ndtr

import maaddm_bridge
from benchmarks.group_studies import design, simulate_study
from maaddm_bridge.inference.hierarchy import training, tuning
from tests.maaddm_bridge import studies

SLOPE, REACH = 1.5, 6.0
MODEL = {
    "model": "psychometric",
    "fixed": {"slope": SLOPE, "lower": 0.0},
    "priors": {"threshold": f"uniform(-{REACH}, {REACH})", "upper": "beta(2, 3, 0, 0.5)"},
}


def masses(edges, means, spreads):
    """By population and bin."""
    return np.diff(ndtr((edges - means[:, None]) / spreads[:, None])).astype(np.float32)


def brute_force(likelihoods, edges, means, spreads):
    """Weights for draws of the population from its prior, and each participant's first two moments under each.

    A participant's likelihood is on a grid of two parameters.
    """
    first, second = (masses(*own) for own in zip(edges, means, spreads, strict=True))
    middles, weights, moments = [(own[1:] + own[:-1]) / 2 for own in edges], 1.0, []
    for log in likelihoods:
        grid = np.exp(np.maximum(log - log.max(), -40)).astype(np.float32)
        margins = ((second @ grid.T) * first, (first @ grid) * second)
        evidence = margins[0].sum(axis=1).astype(float) + 1e-300
        weights = weights * evidence
        moments.append(
            [
                [own @ at**power / evidence for power in (1, 2)]
                for own, at in zip(margins, middles, strict=True)
            ]
        )
    return weights, moments


def assert_same_posterior(fitted, names, weights, moments, means, spreads):
    table = fitted.parameters.set_index(["participant", "parameter"])
    found_spreads = fitted.tables["spreads"].set_index("parameter")
    people = sorted(set(fitted.parameters["participant"]) - {"group"})
    for i, name in enumerate(names):
        expected = [
            (table.loc["group", name], means[i], means[i] ** 2),
            (found_spreads.loc[name], spreads[i], spreads[i] ** 2),
        ]
        expected += [(table.loc[who, name], *own[i]) for who, own in zip(people, moments, strict=True)]
        for found, first, second in expected:
            mean = np.average(first, weights=weights)
            sd = np.sqrt(np.average(second, weights=weights) - mean**2)
            assert found["mean"] == pytest.approx(mean, abs=0.13 * sd)
            assert found["sd"] == pytest.approx(sd, rel=0.1)


@pytest.fixture(autouse=True)
def _long_chains(monkeypatch):
    """Chains that only just converge have a Monte Carlo error of 0.05 SD, which would hide a bias."""
    monkeypatch.setattr("maaddm_bridge.inference.hierarchy.converging._MIN_DRAWS", 700)


def spoil_the_emulator(monkeypatch):
    """It then misplaces every participant by about an SD, and chains are often in its holes."""
    trained = training.Trainer.trained

    def tilted(*arguments):
        emulator = trained(*arguments)
        for weights in (emulator.weights, emulator.quadratic):
            weights[:, 1] += 0.8
        return emulator

    monkeypatch.setattr(training.Trainer, "trained", tilted)
    monkeypatch.setattr(tuning, "_HOLE", -0.5)


@pytest.mark.parametrize("spoilt", [False, True])
def test_means_spreads_and_participants_of_a_small_study(spoilt, monkeypatch):
    if spoilt:
        spoil_the_emulator(monkeypatch)
    rng, n = np.random.default_rng(0), 80_000
    trials, _, _ = simulate_study(
        design(4, 30, rng), {"threshold": (0.5, 1.0), "upper": (0.15, 0.05)}, rng, **MODEL
    )
    edges = np.linspace(-REACH, REACH, 121), np.linspace(0, 0.5, 101)
    thresholds, uppers = ((own[1:] + own[:-1]) / 2 for own in edges)
    likelihoods = []
    for _, own in trials.groupby("participant"):
        rise = expit(((own["value_left_a"] - own["value_right_a"]).to_numpy() - thresholds[:, None]) / SLOPE)
        first = (1 - uppers[None, :, None]) * rise[:, None, :]
        likelihoods.append(np.log(np.where(own["choice"] == "left", first, 1 - first)).sum(axis=-1))
    means = np.array([rng.uniform(-REACH, REACH, n), 0.5 * rng.beta(2, 3, n)])
    spreads = np.abs(rng.standard_normal((2, n))) * np.array([[2 * REACH], [0.5]]) / 4
    fitted = maaddm_bridge.fit(trials, hierarchical=True, **MODEL)
    assert_same_posterior(
        fitted, ["threshold", "upper"], *brute_force(likelihoods, edges, means, spreads), means, spreads
    )


def test_a_non_decision_time_with_cusps_and_people_at_zero():
    rng, n, table = np.random.default_rng(1), 150_000, studies.design(14, 3, attributes="a")
    fixed = {"d": 5e-4, "theta": 0.3}
    truth = studies.values_table(table, t_er=[0.0, 150.0, 300.0], sigma=0.035, **fixed)
    tables = maaddm_bridge.simulate(table, truth)
    edges = np.linspace(0, 600, 201), np.linspace(0.02, 0.06, 25)
    model = {"fixed": fixed, "priors": {"t_er": "uniform(0, 600)", "sigma": "uniform(0.02, 0.06)"}}
    grid = np.stack(np.meshgrid(*((own[1:] + own[:-1]) / 2 for own in edges), indexing="ij"), axis=-1)
    likelihoods = [
        posterior.mapping.log_likelihood(grid.reshape(-1, 2)).reshape(grid.shape[:2])
        for posterior in maaddm_bridge.log_posteriors(*tables, **model).values()
    ]
    means = np.array([rng.uniform(own[0], own[-1], n) for own in edges])
    spreads = np.abs(rng.standard_normal((2, n))) * np.array([[600], [0.04]]) / 4
    fitted = maaddm_bridge.fit(*tables, method="exact", hierarchical=True, **model)
    assert_same_posterior(
        fitted, ["t_er", "sigma"], *brute_force(likelihoods, edges, means, spreads), means, spreads
    )
