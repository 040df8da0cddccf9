from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from maaddm_bridge import ModelError, fit, log_likelihood, log_posteriors, simulate
from maaddm_bridge.core.spec import ModelSpec
from maaddm_bridge.inference.parameter_map import ParameterMap
from maaddm_bridge.tables.study_tables import read_study
from tests.maaddm_bridge.studies import CLOTHING, calibration_ranks, design


@pytest.fixture(scope="module")
def tables():
    return simulate(design(330), CLOTHING)


def by_name(fitted):
    return fitted.parameters.set_index("parameter")


def assert_near_truth(estimates, truth):
    scores = (estimates["mean"] - pd.Series(truth)) / estimates["sd"]
    assert (scores[list(truth)].abs() < 3.5).all(), scores


def test_both_methods_converge_and_the_exact_one_finds_the_truth(tables):
    rows = fit(*tables, method="both").parameters
    assert list(rows.columns[:9]) == [
        "participant",
        "method",
        "parameter",
        "mean",
        "sd",
        "hdi_low",
        "hdi_high",
        "ess",
        "r_hat",
    ]
    assert set(rows["method"]) == {"static", "exact"}
    assert (rows["r_hat"] < 1.01).all()
    assert (rows[["ess", "ess_tail"]] >= 400).all(axis=None)
    assert_near_truth(
        rows.query("method == 'exact'").set_index("parameter"), CLOTHING | {"gamma": 0.41 * 0.61}
    )


def test_a_posterior_with_two_modes_in_t_er_matches_a_grid():
    trials, dwells = simulate(design(24), CLOTHING, seed=3)
    # One trial loses most of its gaze: it is either a lapse, or it pulls t_er down.
    lost = dwells["trial"] == 1
    dwells.loc[lost, "duration_ms"] *= 330 / dwells.loc[lost & dwells["option"].notna(), "duration_ms"].sum()
    fixed = {name: CLOTHING[name] for name in ("d", "theta", "phi", "omega")}
    spec = {
        "fixed": fixed,
        "lapse": 1e-12,
        "priors": {"sigma": "lognormal(0.03, 0.1)", "t_er": "uniform(0, 621)"},
    }
    study = read_study(trials, dwells, ModelSpec(**spec))
    plan = ParameterMap(study.model, study.participants[0], "exact")
    t_er, sigma = np.meshgrid(np.arange(1.5, 620, 3.0), np.linspace(0.016, 0.05, 18), indexing="ij")
    log = plan.log_likelihood(np.column_stack([t_er.ravel(), sigma.ravel()])).reshape(t_er.shape)
    mass = np.exp(log - log.max()) * stats.lognorm.pdf(sigma, 0.1, scale=0.03)
    mass /= mass.sum()
    assert 0.1 < mass[t_er < 330].sum() < 0.9
    draws = fit(trials, dwells, method="exact", **spec).draws["p1", "exact"]
    assert (
        np.abs(
            np.mean(draws["t_er"].ravel()[:, None] < t_er[:, 0] + 1.5, axis=0) - mass.sum(1).cumsum()
        ).max()
        < 0.05
    )
    assert draws["sigma"].mean() == pytest.approx((mass * sigma).sum(), rel=0.015)


@pytest.mark.parametrize("method", ["static", "exact"])
def test_calibration(method):
    ranks = calibration_ranks(method, n_participants=16, n_trials=30)
    # A participant's ranks are correlated, so each parameter is tested on its own.
    assert min(stats.kstest(ranks[name], "uniform").pvalue for name in ranks) > 0.01 / len(ranks.columns)
    assert ranks.to_numpy().var() == pytest.approx(1 / 12, rel=0.3)


def test_a_fit_depends_on_neither_company_nor_threads():
    trials, dwells = simulate(design(40, 3), CLOTHING)

    def threaded(function, tasks, label):
        with ThreadPoolExecutor(3) as pool:
            return list(pool.map(function, tasks))

    together = fit(
        trials.iloc[::-1].sort_values("trial"), dwells, method="static", mapper=threaded
    ).parameters
    alone = fit(trials.query("participant == 'p2'"), dwells, method="static").parameters
    pd.testing.assert_frame_equal(together.query("participant == 'p2'").reset_index(drop=True), alone)


@pytest.mark.parametrize("method", ["static", "exact"])
def test_maximum_likelihood_beats_nearby_values(tables, method):
    best = by_name(fit(*tables, method=method, maximum_likelihood=True))["mean"].drop("gamma").to_dict()

    def total(values):
        return log_likelihood(*tables, values, method=method)["log_likelihood"].sum()

    nearby = [
        best | {name: min(best[name] * factor, 1e3 if name == "t_er" else 1)}
        for name in best
        for factor in (0.97, 1.03)
    ]
    assert total(best) >= max(map(total, nearby)) - 1e-6


def test_fixed_values_and_priors(tables):
    rows = by_name(fit(*tables, method="static", fixed={"theta": 1}, priors={"omega": "normal(0.2, 0.001)"}))
    assert rows.loc["theta", ["mean", "sd"]].tolist() == [1, 0]
    assert rows.at["gamma", "mean"] == pytest.approx(rows.at["phi", "mean"])
    assert rows.loc["omega", ["mean", "sd"]].tolist() == pytest.approx([0.2, 0.001], rel=0.06)


def test_bias_bonus_deadline_and_three_attributes_are_recovered():
    truth = CLOTHING | {"z": 0.58, "eta": 1.5, "omega": 0.5, "omega_2": 0.7}
    model = {"bias": True, "additive": True, "deadline_ms": 1600, "blanks": "noise"}
    trials, dwells = simulate(design(400, attributes="abc"), truth, **model)
    assert trials["choice"].isna().mean() > 0.1
    rows = by_name(fit(trials, dwells, method="exact", **model))
    assert rows["converged"].all()
    assert_near_truth(rows, truth | {"weight_a": 0.5, "weight_b": 0.35, "weight_c": 0.15})


@pytest.mark.parametrize("vary", [("theta",), ()], ids=["theta", "all"])
def test_parameters_by_condition(vary):
    trials = design(300).assign(kind=["compassion", "envy"] * 150)
    tables = simulate(trials, CLOTHING | {"theta[compassion]": 0.2, "theta[envy]": 0.8}, condition="kind")
    rows = fit(*tables, method="exact", condition="kind", vary=vary).parameters
    assert rows["converged"].all()
    assert_near_truth(
        rows.query("parameter == 'theta'").set_index("condition"), {"compassion": 0.2, "envy": 0.8}
    )
    assert (rows["parameter"] == "d").sum() == (1 if vary else 2)


def test_one_participant_who_cannot_be_fitted_does_not_stop_the_rest():
    trials, dwells = simulate(design(30, 3), CLOTHING)
    trials.loc[trials["participant"] == "p3", ["value_left_b", "value_right_b"]] = 5
    fitted = fit(trials.query("participant != 'p1' or trial < 4"), dwells, method="static")
    assert set(fitted.parameters["participant"]) == {"p2"}
    assert "Participant p1 was not fitted. Only 3 trials" in fitted.warnings[0]
    assert "p3 was not fitted. The values of attribute 'b' are constant" in fitted.warnings[1]


def test_values_on_a_tiny_scale_are_noticed(tables):
    trials, dwells = tables
    shrunk = trials.assign(**{name: trials[name] / 100 for name in trials.filter(like="value_")})
    assert "d is held back by the top of its prior" in fit(shrunk, dwells, method="static").warnings[0]


@pytest.mark.parametrize("maximum_likelihood", [False, True])
def test_an_estimate_on_a_bound_says_so(maximum_likelihood):
    tables = simulate(design(300, attributes="a"), {"theta": 1.4})
    fitted = fit(*tables, method="both", maximum_likelihood=maximum_likelihood)
    assert fitted.parameters.query("at_bound")[["method", "parameter"]].to_numpy().tolist() == [
        ["static", "theta"]
    ]
    (warning,) = fitted.warnings
    assert warning.startswith(
        "theta is held back by the top of its prior, 1, in the static fit of participant p1"
    )


def test_a_participant_named_group_is_not_taken_for_the_group():
    trials, dwells = (
        table.replace({"participant": {"p2": "group"}}) for table in simulate(design(30, 2), CLOTHING)
    )
    fitted = fit(trials, dwells, method="static", maximum_likelihood=True)
    assert set(fitted.parameters["participant"]) == {"p1"}
    assert "'group' is the name of the whole group's results" in fitted.failures[0].message


def test_a_method_that_does_not_apply_is_skipped_with_its_reason():
    tables, model = simulate(design(40, attributes="a"), {}), {"add": "encoding", "maximum_likelihood": True}
    fitted = fit(*tables, method="both", **model)
    assert set(fitted.parameters["method"]) == {"exact"}
    assert "encoding time" in fitted.skipped["static"]
    with pytest.raises(ModelError, match="The static method cannot be fitted"):
        fit(*tables, method="static", **model)


def test_a_fit_shows_itself_briefly_and_keeps_text_as_text():
    tables = (table.assign(participant="<b>x") for table in simulate(design(40, attributes="a"), {}))
    fitted = fit(*tables, method="static")
    assert len(repr(fitted)) < 900
    assert "&lt;b&gt;x" in fitted._repr_html_()
    assert "<b>x" not in fitted._repr_html_()
    assert "Every estimate had R-hat under 1.01" in fitted.estimation
    assert "Group" not in fitted.estimation


def test_the_draws_go_to_arviz():
    pytest.importorskip("xarray")
    fitted = fit(*simulate(design(40, 2, attributes="a"), {}), method="static")
    theta = fitted.to_arviz()["posterior"]["theta"]
    assert theta.dims == ("chain", "draw", "participant")
    np.testing.assert_array_equal(
        theta.sel(participant="p2"), fitted.draws["p2", "static"]["theta"][:, : theta.shape[1]]
    )


def test_another_optimiser_finds_the_same_best_values(tables):
    posterior = log_posteriors(*tables, method="static")["p1"]
    found = optimize.minimize(lambda u: tuple(-part for part in posterior(u)), posterior.start, jac=True)
    values = {name: float(value) for name, value in posterior.natural(found.x).items() if name != "gamma"}
    assert_near_truth(by_name(fit(*tables, method="static")), values)
    total, slopes = posterior.log_likelihood(values)
    moved = log_likelihood(*tables, values | {"d": values["d"] + 1e-10}, method="static")[
        "log_likelihood"
    ].sum()
    assert (moved - total) / 1e-10 == pytest.approx(slopes["d"], rel=0.01, abs=5)


def test_an_impossible_fixed_value_names_its_cause(tables):
    with pytest.raises(ModelError, match="t_er is fixed above the fastest response"):
        fit(*tables, method="static", fixed={"t_er": 5000})
