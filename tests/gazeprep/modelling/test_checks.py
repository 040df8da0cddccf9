from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gazeprep
from gazeprep.modelling import CHECKS, check_fit, which_to_report
from gazeprep.modelling.checks import QUANTILES, REPEATS, _points

pytestmark = pytest.mark.filterwarnings("ignore::gazeprep.DataWarning")


def failed(table, whose="group", method="exact"):
    rows = table[(table["participant"] == whose) & (table["method"] == method)]
    return set(rows["check"][~rows["fits"]])


def shifted(study, name, by):
    rows = study.fit.parameters
    return study.with_fit(
        replace(study.fit, parameters=rows.assign(mean=rows["mean"] + by * (rows["parameter"] == name)))
    )


def test_a_run_checks_each_method_for_each_participant_and_the_group(study):
    table = study.fit.tables["checks"]
    made = table.groupby(["participant", "method"])["check"].unique().map(list)
    assert made.tolist() == [list(CHECKS)] * 14
    assert failed(table) == set()
    pd.testing.assert_frame_equal(check_fit(study), table)


def test_the_datas_points_are_those_of_the_included_trials(study):
    rows = (
        study.fit.tables["checks"].query("method == 'exact'").set_index(["participant", "check"]).sort_index()
    )
    trials = study.trials[~study.trials["excluded"]]
    last = rows.loc["group", "last_look"]
    assert last["n"].sum() == len(trials)
    assert np.average(last["data"], weights=last["n"]) == pytest.approx(
        (trials["last_option"] == trials["choice"]).mean()
    )
    own = trials.query("participant == 'p1'")
    assert rows.loc["p1", "rt_quantiles"]["data"].tolist() == pytest.approx(
        own["rt_ms"].quantile(QUANTILES).tolist()
    )
    by_gaze = rows.loc["p1", "choice_by_gaze"]
    means = np.average(by_gaze[["x", "data"]], weights=by_gaze["n"], axis=0)
    assert means == pytest.approx([own["relative_dwell"].mean(), (own["choice"] == "left").mean()])


@pytest.mark.parametrize(
    ("name", "by", "check"),
    [("t_er", 300, "rt_quantiles"), ("theta", 0.7, "choice_by_gaze"), ("d", -0.0003, "choice_by_value")],
)
def test_a_wrong_estimate_fails_its_check(study, name, by, check):
    wrong = shifted(study, name, by)
    wrong.fit.parameters = wrong.fit.parameters.query("method == 'exact'")
    assert check in failed(check_fit(wrong))


def test_a_last_look_that_follows_the_choice_fails_however_well_the_fit_converged(study):
    dwells = study.dwells.copy()
    chosen = dwells[["participant", "trial"]].merge(study.trials, how="left")["choice"]
    dwells["option"] = dwells["option"].mask(dwells["censored"], chosen)
    assert "last_look" in failed(check_fit(replace(study, dwells=dwells)))


def ranges(check, repeats):
    """Of four bins of 200 trials, whose means by repeat are given."""
    n = np.full(repeats.shape, 200.0)
    return np.transpose(_points(CHECKS[check], np.array([n[0]] * 3), np.array([n, repeats * n, n])))[3:5]


def test_the_range_of_an_rt_is_a_t_prediction_interval_that_holds_all_points_at_once():
    rt_ms = np.random.default_rng(0).normal(900, 50, (REPEATS, 4))
    scale = rt_ms.std(axis=0, ddof=1) * np.sqrt(1 + 1 / REPEATS)
    expected = stats.t.interval(1 - 0.01 / 4, REPEATS - 1, rt_ms.mean(axis=0), scale)
    np.testing.assert_allclose(ranges("rt_quantiles", rt_ms), expected)


def test_the_range_of_a_share_is_the_binomial_one():
    shares = np.array([0.2, 0.5, 0.7, 0.9])
    expected = np.array(stats.binom.interval(1 - 0.01 / 4, 200, shares)) / 200
    np.testing.assert_allclose(ranges("last_look", np.tile(shares, (REPEATS, 1))), expected, atol=0.011)


def test_a_look_is_worth_the_lead_that_cancels_it(study):
    worth = study.fit.tables["look_worth"].set_index(["participant", "method"]).loc["p1", "exact"]
    theta = study.fit.parameters.set_index(["participant", "method", "parameter"])["mean"][
        "p1", "exact", "theta"
    ]
    seen, other = worth["at_value"] - worth["mean"] / 2, worth["at_value"] + worth["mean"] / 2
    assert seen == pytest.approx(theta * other)
    assert worth["at_value"] == pytest.approx(study.trials.filter(regex="^value_").to_numpy().mean())


def test_moving_the_zero_changes_theta_but_not_what_a_look_is_worth(study):
    found = [gazeprep.fit(study, method="exact", value_range=ends).fit for ends in ((1, 10), (-5, 13))]
    theta = [fit.group_means().set_index("parameter")["mean"]["theta"] for fit in found]
    worth = [fit.tables["look_worth"].set_index("participant")["mean"]["group"] for fit in found]
    assert theta[1] > theta[0] + 0.2
    assert worth[1] == pytest.approx(worth[0], rel=0.1)


def with_joint(study, theta, *, converged=True, last_look_fits=True):
    """The study with an exact theta of .6, and a joint one as given."""
    fit = study.fit
    rows, group, checks = (
        pd.concat([table, table.query("method == 'exact'").assign(method="joint")], ignore_index=True)
        for table in (fit.parameters.assign(converged=converged), fit.tables["group"], fit.tables["checks"])
    )
    for method, estimate in (("exact", (0.6, 0.5, 0.7)), ("joint", theta)):
        group.loc[(group["method"] == method) & (group["parameter"] == "theta"), ["mean", "low", "high"]] = (
            estimate
        )
    return study.with_fit(
        replace(fit, parameters=rows, tables={"group": group, "checks": checks.assign(fits=last_look_fits)})
    )


CAUSAL = "makes choosing it more likely"


def test_a_causal_sentence_needs_a_joint_fit_that_supports_it(study):
    supported = which_to_report(with_joint(study, (0.8, 0.7, 0.9)))
    assert supported.startswith(
        "Report the joint fit: theta = 0.80 [0.70, 0.90]. Once gaze may follow the choice, 50% of"
    )
    assert CAUSAL in supported
    for results, words in (
        (study, "Report the exact fit"),
        (with_joint(study, (0.95, 0.85, 1.05)), "do not show that gaze drives"),
        (with_joint(study, (0.985, 0.98, 0.99)), "do not show that gaze drives"),
        (with_joint(study, (0.8, 0.7, 0.9), converged=False), "has not converged"),
        (with_joint(study, (0.8, 0.7, 0.9), last_look_fits=False), "does not account for the last look"),
    ):
        assert words in which_to_report(results)
        assert CAUSAL not in which_to_report(results)
