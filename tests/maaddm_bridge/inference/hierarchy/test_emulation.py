"""The emulator, and the moves on it."""

import numpy as np
import pytest

import maaddm_bridge
from benchmarks.group_studies import design
from maaddm_bridge.inference.group.population import Population, SharedLikelihood
from maaddm_bridge.inference.hierarchy import emulation, framing
from maaddm_bridge.inference.hierarchy.components import components_of
from maaddm_bridge.inference.hierarchy.member_excursions import wander
from maaddm_bridge.inference.hierarchy.tuning import Tuner


@pytest.fixture(scope="module")
def tuned():
    rng = np.random.default_rng(0)
    tables = maaddm_bridge.simulate(design(3, 80, rng, attributes=("a", "b")), {"d": 2e-4})
    study = maaddm_bridge.read_study(*tables, maaddm_bridge.ModelSpec())
    population = Population(study.model, study.for_method("exact"), "exact", keep_priors=True)
    tuner = Tuner(population, SharedLikelihood(population), rng)
    chains = tuner.start()
    for length in (15, 25, 60):
        draws = chains.run(length, warming_up=True)
        tuner.retune(chains, draws, draws, 1)
    return population, chains.tuning, chains.run(50)


def emulated(emulator, i, points):
    values, scratch = np.empty(len(points)), np.ones(emulation.scratch_size(emulator))
    emulation.describe(emulator, i, points.copy(), scratch, np.empty((0, 0)), values)
    return values


def test_it_follows_the_likelihood_over_new_draws(tuned):
    _, tuning, draws = tuned
    for i in range(3):
        true = draws.log_likelihood[..., i].ravel()
        errors = true - emulated(tuning.emulator, i, draws.points[:, :, i].reshape(len(true), -1))
        assert np.median(np.abs(errors - np.median(errors))) < 0.15 * true.std()


def test_an_excursion_keeps_the_emulated_posterior(tuned):
    """Its three kinds of step, against importance sampling."""
    population, tuning, draws = tuned
    rng, group, n = np.random.default_rng(1), np.median(draws.groups, axis=(0, 1)), 30_000
    path = np.tile(draws.points[0, -1, :1], (n, 1, 1))
    given = (tuning.emulator, components_of(population), tuning.guide)
    wander(*given, group, np.arange(1), np.array([[4.0], [1.0], [1.0]]), path, rng)
    walked = path[:, 0]
    standard = rng.standard_t(4, (10 * n, 6))
    points = walked.mean(axis=0) + standard @ np.linalg.cholesky(np.cov(walked.T)).T
    log = emulated(tuning.emulator, 0, points) - (((points - group[:6]) / group[6:]) ** 2).sum(axis=1) / 2
    log += 2.5 * np.log(4 + standard**2).sum(axis=1)
    gap = np.average(points, axis=0, weights=np.exp(log - log.max())) - walked.mean(axis=0)
    assert np.abs(gap / walked.std(axis=0)).max() < 0.05


def test_warps_straighten_a_ridge_on_which_a_product_is_fixed():
    rng, paired, warps = np.random.default_rng(0), np.ones((2, 2), bool), np.full(2, framing.UNWARPED)
    along, across = rng.standard_normal((2, 800))
    points, heights = np.exp([0.3 * along, 0.05 * across - 0.3 * along]).T, -(across**2) / 2
    misfits = []
    for _ in range(3):
        frame = framing.frame_for(points, heights, 1e-6 * np.eye(2), paired[0], paired, warps)
        bent = emulation.warped((points - frame.centres) * frame.scales, warps)
        features, warps = framing.fit_quadratic(bent, heights, paired, 1.0)[0], frame.warps
        misfits.append(np.linalg.lstsq(features, heights - heights.mean())[1][0])
    assert misfits[-1] < misfits[0] / 3
