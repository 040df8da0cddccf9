import numpy as np
import pytest

from maaddm_bridge import fit, simulate
from maaddm_bridge.core.spec import ModelSpec
from maaddm_bridge.inference.estimates import summarise
from maaddm_bridge.inference.individual import chains
from maaddm_bridge.inference.individual.proposal import Adaptation
from maaddm_bridge.inference.individual.target import Target
from maaddm_bridge.inference.parameter_map import ParameterMap
from maaddm_bridge.tables.study_tables import read_study
from tests.maaddm_bridge.studies import CLOTHING, design


@pytest.fixture(scope="module")
def funnel():
    """A weak effect of value, so that theta spreads out as d falls; and the posterior's moments on a grid."""
    truth = {"d": 0.00004, "theta": 0.3, "sigma": 0.03, "t_er": 300.0}
    tables = simulate(design(120, attributes="a"), truth, method="static")
    spec = ModelSpec(fixed={"sigma": 0.03, "t_er": 300.0}, priors={"theta": "uniform(-3, 3)"})
    study = read_study(*tables, spec)
    mapping = ParameterMap(study.model, study.participants[0], "static")
    middles = (np.arange(200) + 0.5) / 200
    grid = np.stack(np.meshgrid(0.0003 * middles, 6 * middles - 3), axis=-1).reshape(-1, 2)
    log_density = mapping.log_likelihood(grid)
    weights = np.exp(log_density - log_density.max())
    mean = np.average(grid, axis=0, weights=weights)
    return mapping, mean, np.sqrt(np.average((grid - mean) ** 2, axis=0, weights=weights))


@pytest.mark.parametrize("kind", ["cheap", "screened", "local"])
def test_draws_have_the_moments_of_a_bent_posterior(funnel, kind, monkeypatch):
    mapping, mean, sd = funnel
    target = Target(mapping)
    target.costly = kind == "screened"
    if kind == "local":
        monkeypatch.setattr(chains, "_MAX_ROUNDS", 1)
    rngs = np.random.default_rng(0).spawn(8)
    draws = np.vstack([next(chains.sampling_attempts(target, rng)).reshape(-1, 2) for rng in rngs])
    assert (draws.mean(axis=0) - mean) / sd == pytest.approx([0, 0], abs=0.06)
    assert draws.std(axis=0) == pytest.approx(sd, rel=0.05)


def test_the_ridge_reaches_where_d_is_small(funnel):
    mapping, mean, _ = funnel
    target = Target(mapping)
    slices = target.ridge()
    d = target.natural(np.array([own.centre for own in slices]))[:, 0]
    assert d.min() < mean[0] / 3
    assert d.max() > 2 * mean[0]
    assert slices[d.argmin()].covariance[1, 1] > 4 * slices[d.argmax()].covariance[1, 1]


def test_a_branch_that_the_proposal_missed_gets_a_component(funnel):
    target = Target(funnel[0])
    adaptation = Adaptation(target, np.random.default_rng(0))
    adaptation.draw(400)
    adaptation.refit()
    adaptation.draw(400)
    far = adaptation.points[:, 0].argmin()
    adaptation._log_density[far] += np.log(0.2 / adaptation.weights[far])
    adaptation.refit()
    assert (adaptation.proposal.mixture.means == adaptation.points[far]).all(axis=1).any()


def test_the_reported_effective_size_is_that_of_the_weighted_points():
    means, sizes = [], []
    for rng in np.random.default_rng(0).spawn(150):
        points = rng.normal(1.0, 2.0, (1500, 1))
        weights = np.exp(((points[:, 0] - 1) ** 2 / 4 - points[:, 0] ** 2) / 2)
        draws = chains._importance_chains(points, weights / weights.sum(), 400, rng)[..., 0]
        means.append(draws.mean())
        sizes += [summarise("p", "static", {"x": draws}).summaries[0].ess] if len(sizes) < 5 else []
    assert np.mean(means) == pytest.approx(0, abs=0.01)
    assert np.mean(sizes) == pytest.approx(1 / np.var(means), rel=0.3)


def test_short_chains_sample_on_and_are_marked_if_that_fails(monkeypatch):
    tables = simulate(design(100), CLOTHING)
    for name, value in {"_FIRST_SIZE": 20, "_SIZE_PER_PARAMETER": 0, "_MIN_DRAWS": 30}.items():
        monkeypatch.setattr(chains, name, value)
    assert fit(*tables, method="static").parameters["converged"].all()
    for name, value in {"_MAX_ROUNDS": 1, "_THINNING": (1,), "_DRAWS": (10,)}.items():
        monkeypatch.setattr(chains, name, value)
    fitted = fit(*tables, method="static")
    assert not fitted.parameters["converged"].any()
    assert "did not converge" in fitted.warnings[0]
    assert "1 of 1 fits did not reach" in fitted.estimation
