import numpy as np
import pandas as pd
import pytest

import maaddm_bridge
from maaddm_bridge import ModelError
from maaddm_bridge.core.spec import BUILT_IN_UTILITIES
from maaddm_bridge.models.utilities import BUILT_INS
from tests.maaddm_bridge import reference

SHARED = {"d": 0.0003, "t_er": 200.0, "sigma": 0.025, "theta": 0.4}
LEFT, RIGHT = {"p": 0.8, "amount": 9.0}, {"p": 0.3, "amount": 30.0}


def one_trial(left=LEFT, right=RIGHT, **columns):
    values = {f"value_{o}_{a}": x for o, own in (("left", left), ("right", right)) for a, x in own.items()}
    first, second = next(iter(left)), list(left)[-1]
    trial = pd.DataFrame(
        [{"participant": "p", "trial": 7, "choice": "left", "rt_ms": 1200.0} | values | columns]
    )
    looks = [("left", first, 300.0), ("right", second, 400.0), ("left", second, 450.0)]
    return trial, pd.DataFrame(looks, columns=["option", "attribute", "duration_ms"]).assign(
        participant="p", trial=7
    )


def assert_drifts(tables, values, drifts, **model):
    found = maaddm_bridge.log_likelihood(*tables, SHARED | values, lapse=0, **model)["log_likelihood"].item()
    assert found == pytest.approx(
        reference.log_density(0.0003 * np.array(drifts), [300, 400, 250], 0.025), abs=1e-6
    )


def whole(left, right):
    return [left - 0.4 * right, 0.4 * left - right, left - 0.4 * right]


def weight(p):
    return p**0.6 / (p**0.6 + (1 - p) ** 0.6) ** (1 / 0.6)


def gambles(n, seed=0):
    rng = np.random.default_rng(seed)
    draws = {"p": lambda: rng.uniform(0.1, 0.9, n).round(2), "amount": lambda: rng.integers(2, 41, n)}
    values = {f"value_{o}_{a}": draw() for o in ("left", "right") for a, draw in draws.items()}
    return pd.DataFrame({"participant": "p", "trial": range(n)} | values)


@pytest.mark.parametrize(
    "utility", ["p * amount**alpha", "power", "power(amount, p)", lambda p, amount, alpha: p * amount**alpha]
)
def test_theta_discounts_the_whole_option(utility):
    assert_drifts(one_trial(), {"alpha": 0.5}, whole(2.4, 0.3 * 30**0.5), utility=utility)


@pytest.mark.parametrize(
    ("utility", "left", "right", "values", "worths"),
    [
        ("expected_value", LEFT, RIGHT, {}, (7.2, 9.0)),
        (
            "expected_value",
            {"x1": 4, "p1": 0.5, "x2": 8, "p2": 0.5},
            {"x1": 10, "p1": 0.2, "x2": 1, "p2": 0.8},
            {},
            (6.0, 2.8),
        ),
        (
            "prospect",
            LEFT,
            {"p": 0.3, "amount": -4.0},
            {"alpha": 0.5, "loss_aversion": 2.0, "c": 0.6},
            (3 * weight(0.8), -4 * weight(0.3)),
        ),
        ("hyperbolic", {"money": 6, "days": 0}, {"money": 12, "days": 30}, {"k": 0.05}, (6, 4.8)),
        ("exponential", {"delay": 0, "x": 6}, {"delay": 20, "x": 12}, {"k": 0.05}, (6, 12 / np.e)),
        ("reference", {"a": 7}, {"a": 4}, {"r": 5.0}, (2, -1)),
        ("value - price", {"value": 7, "price": 2}, {"value": 9, "price": 6}, {}, (5, 3)),
    ],
)
def test_built_ins_by_hand(utility, left, right, values, worths):
    assert_drifts(one_trial(left, right), values, whole(*worths), utility=utility)


def test_the_settings_name_every_built_in():
    assert tuple(BUILT_INS) == BUILT_IN_UTILITIES


def test_gaze_can_discount_each_cell_before_they_combine():
    def worth(own, p, amount):
        return own["p"] * p * (own["amount"] * amount) ** 0.5

    drifts = [
        worth(LEFT, 1, 0.7) - worth(RIGHT, 0.4, 0.28),
        worth(LEFT, 0.28, 0.4) - worth(RIGHT, 0.7, 1),
        worth(LEFT, 0.7, 1) - worth(RIGHT, 0.28, 0.4),
    ]
    assert_drifts(one_trial(), {"alpha": 0.5, "phi": 0.7}, drifts, utility="power", discount="cell")


@pytest.mark.parametrize("method", ["static", "exact"])
def test_a_function_of_value_changes_each_cell_of_the_plain_model(method):
    values, (trial, dwells) = SHARED | {"phi": 0.7, "omega": 0.35}, one_trial()
    rooted = trial.assign(**{name: np.sqrt(trial[name]) for name in trial.filter(like="value_")})
    found = maaddm_bridge.log_likelihood(
        trial, dwells, values | {"alpha": 0.5}, method=method, utility=lambda value, alpha: value**alpha
    )
    pd.testing.assert_frame_equal(found, maaddm_bridge.log_likelihood(rooted, dwells, values, method=method))


def test_a_utility_reads_the_trials_columns_and_the_raw_values():
    tables = one_trial({"a": 1}, {"a": 10}, frame="dislike", top=3, raw_left_a=0.5, raw_right_a=2.0)
    assert_drifts(tables, {}, whole(2.5, 1.0), utility="where(frame == 'dislike', top - value, value)")


@pytest.mark.parametrize("method", ["static", "exact"])
def test_a_curvature_comes_back(method):
    truth, model = SHARED | {"d": 0.0006, "alpha": 0.7}, {"utility": "p * amount**alpha", "method": method}
    tables = maaddm_bridge.simulate(gambles(800), truth, **model)
    table = maaddm_bridge.fit(*tables, parameters={"alpha": (0.1, 2)}, **model).parameters.set_index(
        "parameter"
    )
    assert set(table.index) == set(truth)
    assert table["converged"].all()
    assert ((table["mean"] - pd.Series(truth)).abs() < 3.5 * table["sd"]).all()
    assert table.at["alpha", "sd"] < 0.08


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"utility": "p * amuont"}, "reads `amuont`, which is unknown. The nearest is `amount`"),
        ({"utility": "p * amount**alpah", "parameters": {"alpha": (0, 2)}}, "The nearest is `alpha`"),
        ({"utility": "prospekt"}, "The nearest is `prospect`"),
        ({"utility": "p * log(amount - 2)"}, r"trial \d+: the utility .* is not finite at p = .*amount = 2"),
        ({"utility": "p * log(amount - r)", "parameters": {"r": (0, 5)}}, "is not finite at .*r = 5"),
        ({"utility": "p * amount", "parameters": {"alpha": (0, 2)}}, "does not read `alpha`"),
        ({"utility": "amount**alpha", "parameters": {"alpha": (2, 0)}}, "lowest first"),
        ({"utility": "amount**theta", "parameters": {"theta": (0, 2)}}, "has a `theta` of its own"),
        ({"utility": "amount * rt_ms"}, "which the model is to explain"),
        ({"utility": "reference(p * amount)", "additive": True}, "cannot tell eta and r apart"),
        ({"utility": "k * p * amount", "parameters": {"k": (0.1, 2)}}, "cannot tell d and k apart"),
        ({"utility": "prospect"}, "loss_aversion changes no drift"),
        ({"utility": "prospect", "model": "gla"}, "loss_aversion changes no drift"),
        (
            {"utility": "k * p * amount", "parameters": {"k": (0.1, 2)}, "model": "glam"},
            "tell tau and k apart",
        ),
        (
            {"utility": "amount**leak * p", "parameters": {"leak": (0.1, 2)}, "model": "gla"},
            "`leak` of its own",
        ),
        ({"utility": "prospect(amount, 100 * p)"}, "Probabilities run from 0 to 1"),
        ({"utility": "expected_value", "discount": "cell"}, "cannot tell d and phi apart"),
        ({"utility": "hyperbolic(amount)"}, r"Write hyperbolic\(amount, delay\)"),
        ({"utility": "hyperbolic"}, r"Write hyperbolic\(amount, delay\)"),
        ({"utility": lambda p, amount: amount if p > 0.5 else 0}, "np.where in place of `if`"),
        ({"utility": "power", "add": "latency"}, "cannot each have a latency"),
        ({"utility": "power", "gamma": "free"}, "would ignore the setting `gamma`"),
        ({"parameters": {"alpha": (0, 2)}}, "would ignore the setting `parameters`"),
        ({"discount": "cell"}, "would ignore the setting `discount`"),
        ({"utility": "power", "model": "full"}, "would ignore the setting `utility`"),
    ],
)
def test_mistakes_are_named(model, message):
    tables = maaddm_bridge.simulate(gambles(60), SHARED, utility="expected_value")
    with pytest.raises(ModelError, match=message):
        maaddm_bridge.fit(*tables, method="static", **model)
