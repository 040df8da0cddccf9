"""The page and its methods paragraph, for each kind of model and task."""

import re

import numpy as np
import pandas as pd
import pytest

from gazeprep.report import render
from tests.gazeprep.report.pages import run, section


def tables(options=("left", "right"), n=80):
    """Choices that follow the amounts, with four looks a trial."""
    rng = np.random.default_rng(0)
    amounts = rng.integers(1, 11, (n, len(options)))
    log = pd.DataFrame({"participant": "p", "trial": range(n), "sure": rng.normal(size=n)})
    log["rt_ms"] = 4 * rng.integers(200, 700, n)
    log["choice"] = np.array(options)[(amounts + rng.gumbel(0, 2, amounts.shape)).argmax(axis=1)]
    log[[f"value_{option}_amount" for option in options]] = amounts
    looks = log.loc[log.index.repeat(4), ["participant", "trial"]].assign(attribute="amount")
    order = (rng.integers(len(options), size=(n, 1)) + np.arange(4)) % len(options)
    durations = rng.dirichlet([4] * 4, n) * (log[["rt_ms"]].to_numpy() - 10)
    return looks.assign(option=np.array(options)[order.ravel()], duration_ms=durations.ravel().round()), log


def page_of(looks, log, **settings):
    page = render(run(looks, behavior=log, **{"no_fit": False, "maximum_likelihood": True} | settings))
    assert not re.search(
        r"\bnan\b|\bNone\b", section(page, "fits") + section(page, "methods") + section(page, "verdict")
    )
    return page


def test_a_utility_a_slope_and_an_ingredient_are_all_described():
    model = {
        "utility": "amount**alpha",
        "parameters": {"alpha": (0.2, 2)},
        "formulas": "theta ~ sure",
        "add": "collapse",
    }
    page = page_of(*tables(), method="exact", **model)
    methods = section(page, "methods")
    for fact in ("utility amount**alpha", "bounds that collapse", "as theta ~ sure", "maximum-likelihood"):
        assert fact in methods
    assert not re.search("rescaled|prior|highest-density|static", methods)
    assert {"alpha", "theta:sure", "collapse"} <= set(re.findall(r'data-parameter="(.*?)"', page))


def test_an_option_that_is_not_on_the_screen_is_described():
    looks, log = tables()
    looks = looks.assign(attribute=looks["option"], option="accept")
    log = log.rename(
        columns={"value_left_amount": "value_accept_left", "value_right_amount": "value_accept_right"}
    )
    log[["value_accept_left", "value_accept_right"]] -= 5
    worth = log["value_accept_left"] + log["value_accept_right"] + 3 * log["sure"]
    page = page_of(looks, log.assign(choice=np.where(worth > 0, "accept", "reject")), unseen={"reject": 0})
    assert "chose between 2 options (accept, reject)" in section(page, "methods")
    assert "reject was not on the screen, and was worth 0" in section(page, "methods")
    assert "Joint fit" in section(page, "fits")
    assert "Skipped." in section(page, "fits")


def test_a_model_that_needs_no_times_claims_none():
    looks, log = tables(("a", "b", "c"))
    is_pair = (log["trial"] % 3 == 0) & (log["choice"] != "c")
    log["value_c_amount"] = log["value_c_amount"].mask(is_pair)
    looks = looks[(looks["option"] != "c") | ~looks["trial"].isin(log["trial"][is_pair])]
    looks = looks.drop(columns="duration_ms").assign(order=looks.groupby("trial").cumcount() + 1)
    page = page_of(looks, log.drop(columns="rt_ms"), model="gla")
    methods = section(page, "methods")
    for fact in ("up to 3 options", "took no part", "Only the order of the dwells", "Molter, F., Thomas"):
        assert fact in methods
    assert not re.search("response time|drift per trial|Gaze shares", methods)
    assert "RT quantiles" not in section(page, "checks")
    assert "Transition matrix Percent of" in section(page, "gaze")


@pytest.mark.parametrize(("model", "percent"), [({"model": "glam"}, 5), ({"compete": "seen"}, 1)])
def test_the_stated_share_of_guesses_is_the_one_that_was_fitted(model, percent):
    looks, log = tables(("a", "b", "c"), n=40)
    settings = {"behavior": log, "no_fit": False, "maximum_likelihood": True, "method": "static"} | model
    default, stated, other = (run(looks, **settings, lapse=share) for share in (None, percent / 100, 0.03))
    noise = [one.summary().set_index("parameter")["mean"]["sigma"] for one in (default, stated, other)]
    assert abs(noise[1] - noise[0]) < abs(noise[2] - noise[0]) / 10
    methods = section(render(default), "methods")
    assert f"The static method took {percent}% of trials as guesses" in methods
    assert ("shared urgency" in methods) == ("compete" in model)
