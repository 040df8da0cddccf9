import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import invgauss

import maaddm_bridge
from maaddm_bridge import ModelError, ModelSpec, read_study
from tests.maaddm_bridge.engines.race.reference import log_density

TRUTH = {"d": 2e-4, "sigma": 0.015, "urgency": 4e-4, "theta": 0.3, "t_er": 200.0}


def design(n_trials, options="abc", attributes="pm", absent=0.0):
    rng = np.random.default_rng(0)
    values = pd.DataFrame(
        {f"value_{o}_{a}": rng.integers(1, 11, n_trials) * 1.0 for o in options for a in attributes}
    )
    for option in options[2:]:
        values.loc[rng.random(n_trials) < absent, values.columns.str.startswith(f"value_{option}")] = np.nan
    return values.assign(participant="p1", trial=np.arange(n_trials))


def one_trial(values, looks, choice, **columns):
    """`looks` are (option, ms)."""
    cells = {f"value_{option}_x": [value] for option, value in values.items()}
    keys = {"participant": "p1", "trial": 1}
    trials = pd.DataFrame(keys | {"choice": choice, "rt_ms": sum(ms for _, ms in looks)} | cells)
    dwells = pd.DataFrame(looks, columns=["option", "duration_ms"]).assign(**keys, attribute="x", **columns)
    return trials, dwells


def log_likelihood(tables, values, **model):
    return maaddm_bridge.log_likelihood(*tables, values, **model)["log_likelihood"].sum()


def estimates(trials, dwells, **model):
    fitted = maaddm_bridge.fit(trials, dwells, maximum_likelihood=True, **model)
    return fitted.parameters.set_index("parameter")["mean"]


@pytest.mark.parametrize("method", ["static", "exact"])
def test_parameters_come_back_from_three_options_by_two_attributes(method):
    truth = TRUTH | {"phi": 0.7, "omega": 0.65}
    trials, dwells = maaddm_bridge.simulate(design(1500), truth, method=method, seed=3)
    found = estimates(trials, dwells, method=method, fixed={"t_er": 200})
    for name in ("d", "sigma", "urgency"):
        assert found[name] == pytest.approx(truth[name], rel=0.15)
    for name, tolerance in (("theta", 0.08), ("phi", 0.2), ("omega", 0.04)):
        assert found[name] == pytest.approx(truth[name], abs=tolerance)


@pytest.mark.parametrize("model", [{"compete": "seen"}, {"add": ["encoding"]}])
def test_parameters_come_back_when_the_number_of_options_changes(model):
    held = {"t_er": 200} | ({"t_encode": 300} if "add" in model else {})
    trials, dwells = maaddm_bridge.simulate(design(1200, "abcdef", "x", 0.4), TRUTH | held, seed=1, **model)
    assert not any(np.isnan(row[f"value_{row['choice']}_x"]) for row in trials.to_dict("records"))
    found = estimates(trials, dwells, method="exact", fixed=held, **model)
    assert found[["d", "sigma", "urgency"]].to_list() == pytest.approx([2e-4, 0.015, 4e-4], rel=0.15)
    assert found["theta"] == pytest.approx(0.3, abs=0.08)


@pytest.mark.parametrize("method", ["static", "exact"])
def test_an_absent_option_takes_no_part(method):
    values, looks = {"a": 3.0, "b": 8.0, "c": 5.0}, [("a", 400.0), ("c", 300.0), ("b", 900.0)]
    three = one_trial(values, looks, "b")
    other = [table.assign(trial=2) for table in one_trial(values | {"d": 9.0}, looks, "b")]
    mixed = [pd.concat(pair, ignore_index=True) for pair in zip(three, other, strict=True)]
    terms = maaddm_bridge.log_likelihood(*mixed, TRUTH, method=method)["log_likelihood"]
    assert terms[0] == pytest.approx(log_likelihood(three, TRUTH, method=method), abs=1e-9)
    assert terms[1] != pytest.approx(terms[0], abs=0.01)


def test_an_option_joins_the_race_at_its_first_look():
    tables = one_trial({"a": 3.0, "b": 8.0, "c": 10.0}, [("a", 500.0), ("b", 1100.0)], "b")
    lead = 2e-4 * (8 - 0.3 * 3)
    first = log_density(np.array([[4e-4 + 2e-4 * 3], [4e-4 - lead]]), np.array([500.0, 900.0]), 0.015, None)
    second = invgauss(0.015**2 / (4e-4 + lead), scale=0.015**-2).logpdf(900)
    found = log_likelihood(tables, TRUTH, method="exact", compete="seen", lapse=0)
    assert found == pytest.approx(first + second, abs=1e-3)


@pytest.mark.parametrize("method", ["static", "exact"])
def test_slopes_follow_the_density(method):
    truth = TRUTH | {"phi": 0.7, "omega": 0.65, "latency_p": 100.0, "latency_m": 400.0}
    model = {"add": ["latency"], "compete": "seen"}
    tables = maaddm_bridge.simulate(design(200, "abcd", absent=0.3), truth, method=method, **model)
    study = read_study(*tables, ModelSpec(**model))
    data = study.participants[0]
    density = study.model.density(data, method)
    values = {
        p.name: p.start if p.fixed is None else p.fixed for p in study.model.parameters(data, method)
    } | truth
    slopes = density.slopes(values, list(truth))[1]
    for name, value in truth.items():
        up, down = (density.pointwise(values | {name: value * factor}) for factor in (1.003, 0.997))
        assert np.nanmedian(np.abs(slopes[name] * value - (up - down) / 0.006)) < 0.005, name


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"bias": True}, "3 options the model has no start point"),
        ({"add": ["collapse"]}, "urgency is a collapsing"),
    ],
)
def test_what_a_race_lacks_is_refused(model, message):
    with pytest.raises(ModelError, match=message):
        maaddm_bridge.simulate(design(5), {}, **model)


def test_the_glam_is_a_race_of_inverse_gaussians():
    tables = one_trial({"a": 3.0, "b": 8.0, "c": 5.0}, [("a", 1000.0), ("b", 600.0), ("c", 400.0)], "a")
    signals = np.array([3 * (0.5 + 0.5 * 0.2), 8 * (0.3 + 0.7 * 0.2), 5 * (0.2 + 0.8 * 0.2)])
    drifts = 7e-4 * expit(0.9 * (signals - signals[[1, 0, 1]]))
    times = [invgauss(0.009**2 / drift, scale=0.009**-2) for drift in drifts]
    expected = times[0].logpdf(2000) + times[1].logsf(2000) + times[2].logsf(2000)
    values = {"v": 7e-4, "theta": 0.2, "tau": 0.9, "sigma": 0.009}
    assert log_likelihood(tables, values, model="glam", method="static", lapse=0) == pytest.approx(expected)


@pytest.mark.parametrize("theta", [-0.3, 1.0])
def test_the_glams_theta_comes_back(theta):
    trials, dwells = maaddm_bridge.simulate(
        design(1500, "abcd", "x", 0.5), {"theta": theta}, model="glam", seed=2
    )
    found = estimates(trials, dwells, model="glam")
    assert found["theta"] == pytest.approx(theta, abs=0.15)
    assert found[["v", "sigma"]].to_list() == pytest.approx([7e-4, 0.009], rel=0.1)


def test_the_leaky_accumulator_leaks_at_each_fixation():
    trials, dwells = one_trial({"a": 3.0, "b": 8.0, "c": 5.0}, [("a", 1), ("c", 1)], "c", n_fixations=[2, 1])
    totals = np.zeros(3)
    for seen in (0, 0, 2):
        totals = 0.75 * totals + np.array([3, 8, 5]) * np.where(np.arange(3) == seen, 1, 0.4)
    tables = trials.drop(columns="rt_ms"), dwells.drop(columns="duration_ms")
    found = log_likelihood(tables, {"beta": 0.5, "leak": 0.25, "theta": 0.4}, model="gla", method="static")
    assert found == pytest.approx(np.log(softmax(0.5 * totals)[2]))


def test_the_leaky_accumulator_comes_back_with_a_utility():
    model = {"model": "gla", "utility": "p * m**alpha / 10"}
    truth = {"beta": 1.0, "leak": 0.3, "theta": 0.5, "alpha": 0.6}
    found = estimates(
        *maaddm_bridge.simulate(design(3000), truth, seed=1, **model), **model, parameters={"alpha": (0.1, 2)}
    )
    assert found[list(truth)].to_list() == pytest.approx(list(truth.values()), rel=0.25)


def test_the_glam_is_a_variant_beside_the_race():
    tables = maaddm_bridge.simulate(design(200, attributes="x"), {}, model="glam")
    summary = maaddm_bridge.compare(*tables, ["plain", "glam"]).summary
    assert summary.sort_values("waic")["variant"].to_list() == ["glam", "plain"]
    with pytest.raises(ModelError, match="Choose from plain; maaddm; glam; gla; theta free"):
        maaddm_bridge.compare(*tables, ["psychometric"])
