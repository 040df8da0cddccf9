import numpy as np
import pytest
from scipy import stats

from maaddm_bridge.core.parameters import Parameter
from maaddm_bridge.inference.criteria import pointwise_criteria
from maaddm_bridge.inference.estimates import summarise, with_bounds
from maaddm_bridge.inference.parameter_map import Cell

SHARES = (np.arange(400) + 0.5) / 400
HALF_NORMAL = stats.halfnorm.ppf(SHARES)


@pytest.mark.parametrize(
    ("draws", "prior", "at_bound", "held_back"),
    [
        (10 + HALF_NORMAL, {}, True, ("bottom", "10")),
        (30 - HALF_NORMAL, {}, True, ("top", "30")),
        (10 + HALF_NORMAL, {"high_in_words": "the RT"}, True, ("bottom", "10")),
        (30 - HALF_NORMAL, {"high_in_words": "the RT"}, True, ("top", "the RT")),
        (10 + HALF_NORMAL, {"limits": (10, 99)}, True, None),
        (30 - HALF_NORMAL, {"limits": (0, 30)}, True, None),
        (30 - HALF_NORMAL, {"capped": True}, True, None),
        (10 + HALF_NORMAL, {"capped": True}, True, ("bottom", "10")),
        (10 + HALF_NORMAL, {"family": "lognormal"}, True, ("bottom", "10")),
        (HALF_NORMAL, {"family": "lognormal", "low": 0}, False, None),
        (HALF_NORMAL, {"low": 0}, True, ("bottom", "0")),
        (10 + 20 * SHARES, {}, False, None),
        (10.2 + stats.expon.ppf(SHARES), {}, False, None),
        ([29.99981], {}, True, ("top", "30")),
        ([29.99979], {}, False, None),
    ],
)
def test_what_rests_on_a_bound_and_what_the_prior_holds_back(draws, prior, at_bound, held_back):
    priors = [Parameter(**{"name": "x", "low": 10, "high": 30, "start": 20} | prior)]
    estimate, cell = summarise("p", "exact", {"x[a]": [[20.0]]}), Cell("x", ("cue",), ("a",))
    found = with_bounds(estimate, [cell], priors, np.array(draws))
    assert (found.summaries[0].at_bound, found.held_back.get("x[a]")) == (at_bound, held_back)


def test_a_constant_has_no_spread_and_has_converged():
    (found,) = summarise("p", "exact", {"x[a]": np.full((4, 10), 3.0)}).summaries
    assert found[:6] == ("x", "a", 3, 0, 3, 3)
    assert (found.converged, found.at_bound) == (True, False)


def test_the_sd_and_p_waic_are_those_of_a_sample():
    draws = -np.arange(100.0)
    variance = 100 * 101 / 12
    assert summarise("p", "exact", {"x": draws.reshape(4, -1)}).summaries[0].sd ** 2 == pytest.approx(
        variance
    )
    assert pointwise_criteria(draws[:, None] / 100, np.zeros(1))["p_waic"] == pytest.approx(variance / 100**2)


def test_pareto_k_is_the_tail_index_of_the_importance_ratios():
    ratios = stats.pareto.ppf((np.arange(4000)[:, None] + 0.5) / 4000, [1 / 0.3, 1 / 0.9])
    assert pointwise_criteria(-np.log(ratios), np.zeros(2))["pareto_k"] == pytest.approx([0.3, 0.9], abs=0.04)


def test_a_trial_that_many_draws_leave_to_the_lapses_has_a_loo():
    terms = np.maximum(np.random.default_rng(0).normal(-12, 1, (1000, 2)), [-12, -np.inf])
    found = pointwise_criteria(terms, np.zeros(2))
    assert found["loo"][0] == pytest.approx(2 * np.log(np.exp(-terms[:, 0]).mean()))
    assert found["pareto_k"][0] == 0 != found["pareto_k"][1]
