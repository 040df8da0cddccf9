"""Each kind of model, from tables through `run` to the functions that take its results."""

import numpy as np
import pandas as pd
import pytest

import gazeprep
import maaddm_bridge

pytestmark = pytest.mark.filterwarnings("ignore::gazeprep.DataWarning")
QUICK = {"method": "static", "maximum_likelihood": True, "jobs": 1, "no_report": True}


def design(cells, n_people=2, n_trials=200):
    """`cells` maps each value column's suffix to the values to draw from."""
    rng, size = np.random.default_rng(0), n_people * n_trials
    keys = {
        "participant": [f"p{i // n_trials}" for i in range(size)],
        "trial": np.arange(size) % n_trials + 1,
    }
    return pd.DataFrame(keys | {f"value_{cell}": rng.choice(values, size) for cell, values in cells.items()})


def tables(plan, truth, **model):
    trials, dwells = maaddm_bridge.simulate(plan, truth, **model)
    return dwells.dropna(subset="option").drop(columns=["kind", "order"]), trials


def mean_of(results, name):
    return results.fit.overview().set_index("parameter")["mean"][name]


@pytest.fixture(scope="module")
def gambles():
    cells = {
        f"{side}_{name}": values
        for side in ("left", "right")
        for name, values in (("p", [0.2, 0.4, 0.6, 0.8]), ("amount", range(5, 61)))
    }
    fixations, log = tables(design(cells), {"alpha": 0.6, "d": 0.0006}, utility="p * amount**alpha")
    return gazeprep.run(
        fixations, behavior=log, utility="p * amount**alpha", parameters={"alpha": (0.1, 2)}, **QUICK
    )


def test_simulated_tables_are_run_under_the_model_that_made_them(gambles, tmp_path):
    gazeprep.simulate(gambles, out=tmp_path)
    again = gazeprep.run(config=tmp_path / "simulated" / "study.toml", **QUICK)
    assert again.settings.model_keywords() == gambles.settings.model_keywords()
    assert mean_of(again, "alpha") == pytest.approx(mean_of(gambles, "alpha"), abs=0.12)


def test_a_utility_gets_the_raw_values_in_every_function(gambles):
    assert mean_of(gambles, "alpha") == pytest.approx(0.6, abs=0.12)
    assert gambles.fit.tables["checks"].query("check == 'choice_by_value'")["fits"].all()
    assert gazeprep.simulate(gambles)[0]["value_left_amount"].max() == 60
    assert "alpha" in set(gazeprep.recover(gambles, participants=2, trials=60).summary["parameter"])
    analysis = gazeprep.analyze(gambles, no_compare=True, jobs=1)
    assert analysis.tables["fig05_choice"].query("source == 'data'")["y"].iloc[[0, -1]].round().tolist() == [
        0,
        1,
    ]
    assert "utility" in analysis.skipped["fig10_attribute_gaze"]
    with pytest.raises(gazeprep.InputError, match="plainly different ranges"):
        gazeprep.export(gambles, "hssm")


def test_a_function_is_a_utility_too(gambles):
    refitted = gazeprep.fit(gambles, utility=lambda p, amount, alpha: p * amount**alpha)
    assert mean_of(refitted, "alpha") == pytest.approx(mean_of(gambles, "alpha"), abs=0.01)
    assert len(gazeprep.simulate(refitted)[0]) == len(gazeprep.simulate(gambles)[0])


def test_a_utility_is_ranked_against_a_weighted_sum_of_scaled_values(gambles, tmp_path):
    text = 'value_range = {p = [0, 1], amount = [0, 60]}\n[variants.power]\n[variants.sum]\nutility = ""\n'
    with pytest.raises(gazeprep.InputError, match="plainly different ranges"):
        gazeprep.compare(gambles, {"power": {}, "sum": {"utility": None}}, folds=2)
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    ranking = gazeprep.compare(gambles, config=tmp_path / "study.toml", folds=2)
    assert set(ranking.summary["variant"]) == {"power", "sum"}
    assert ranking.summary["held_out"].notna().all()
    assert 0.2 < ranking.parameters.query("parameter == 'omega'")["mean"].mean() < 0.8


def test_a_trial_without_its_regressor_is_left_out_and_the_rest_are_fitted():
    plan = design({"left": range(1, 11), "right": range(1, 11)}).assign(sure=np.tile([-1.0, 1.0], 200))
    fixations, log = tables(plan, {"d": 0.0004, "d:sure": 0.0002}, formulas=["d ~ sure"])
    log.loc[3, "sure"] = np.nan
    results = gazeprep.run(fixations, behavior=log, formulas=["d ~ sure"], **QUICK)
    assert mean_of(results, "d:sure") == pytest.approx(0.0002, rel=0.4)
    assert "1 trial(s) are left out of the model for having no sure" in results.fit.warnings[0]
    assert "d:sure" in set(gazeprep.recover(results, participants=4, trials=80).power["parameter"])


def test_an_unseen_option_keeps_its_place_among_the_values():
    plan = design({"accept_a": np.linspace(-4, 10, 15), "accept_b": np.linspace(-4, 10, 15)})
    fixations, log = tables(plan, {"d": 0.0005, "phi": 0.7}, unseen={"reject": 2.5})
    log[["value_accept_a", "value_accept_b"]] *= 4
    results = gazeprep.run(fixations, behavior=log, unseen={"reject": 10}, **QUICK)
    assert mean_of(results, "d") == pytest.approx(0.0005, rel=0.3)
    assert results.fit.tables["checks"].query("check == 'choice_by_value'")["fits"].all()
    exported = gazeprep.export(results, "hssm").tables["trials"]
    assert (exported["value_reject"] == 2.5).all()
    assert np.corrcoef(exported["response"], exported["value_difference"])[0, 1] > 0.5
    assert "chose_reject" in gazeprep.regress(results, "chose_reject ~ value_advantage").formula
    with pytest.raises(gazeprep.InputError, match="keep-zero"):
        gazeprep.fit(results, value_scale="1-10")


@pytest.fixture(scope="module")
def set_sizes():
    """Two options or four, of which four take twice as long."""
    plan = design(dict.fromkeys("wxyz", range(1, 11)))
    plan.loc[plan["trial"] % 10 > 0, ["value_y", "value_z"]] = np.nan
    fixations, log = tables(plan, {}, model="glam")
    gaze_ms = fixations.groupby(["participant", "trial"])["duration_ms"].transform("sum")
    fixations = fixations.drop(columns="start_ms").assign(
        duration_ms=900 * fixations["duration_ms"] / gaze_ms
    )
    return fixations, log.assign(rt_ms=np.where(plan["value_y"].isna(), 1000, 2000) + log["trial"] % 7)


def test_an_absent_option_is_no_missing_value_and_more_options_are_not_slow(set_sizes):
    results = gazeprep.run(set_sizes[0], behavior=set_sizes[1], no_fit=True, jobs=1)
    assert not results.trials["excluded"].any()
    pairs = results.trials[results.trials["value_y_a"].isna()]
    np.testing.assert_allclose(
        pairs["relative_dwell"], pairs["gaze_option_w"] - pairs["gaze_option_x"], atol=1e-9
    )


def test_looks_with_only_an_order_are_fitted_by_a_model_that_needs_no_more(set_sizes):
    fixations, log = set_sizes[0].drop(columns="duration_ms"), set_sizes[1].drop(columns="rt_ms")
    fixations["order"] = fixations.groupby(["participant", "trial"]).cumcount() + 1
    skipped = gazeprep.run(fixations, behavior=log, **QUICK)
    assert "only an order" in skipped.run["fit_skipped"]
    assert not skipped.run["fit_stopped"]
    results = gazeprep.fit(skipped, model="gla")
    assert {"choice_by_value", "last_look"} <= set(results.fit.tables["checks"]["check"])
    assert "rt_quantiles" not in set(results.fit.tables["checks"]["check"])
    assert "fig05_choice" in gazeprep.analyze(results, no_compare=True, jobs=1).charts


def test_a_participant_named_group_stops_the_fit(set_sizes):
    fixations, log = (table.replace({"participant": {"p0": "group"}}) for table in set_sizes)
    assert "named 'group'" in gazeprep.run(fixations, behavior=log, **QUICK).run["fit_skipped"]


def test_with_everyone_excluded_there_are_estimates_but_no_means(simulated_run):
    results = simulated_run(n_people=2, n_trials=40, method="static")
    assert (results.group, len(results.fit.group_means())) == ([], 0)
    assert len(gazeprep.simulate(results)[0]) > 70
    for attempt in (lambda: gazeprep.simulate(results, {"theta": 0.4}), lambda: gazeprep.compare(results)):
        with pytest.raises(gazeprep.InputError, match="participant is excluded"):
            attempt()


def test_a_refit_settles_the_scale_of_a_folder_for_good(command, tmp_path):
    fixations, log = tables(
        design({"left": range(-10, 11), "right": range(-10, 11)}), {"d": 0.0002, "theta": 0.3}
    )
    out = tmp_path / "out"
    assert gazeprep.run(fixations, behavior=log, out=out, **QUICK | {"method": "exact"}).fit is None
    assert command("fit", out, "--value-scale", "keep-zero")[0] == 0
    assert command("fit", out)[0] == 0
    results = gazeprep.load(out)
    assert mean_of(results, "theta") == pytest.approx(0.3, abs=0.15)
    assert results.trials["scaled_left_a"].equals(results.trials["value_left_a"])
    assert command("simulate", out)[0] == 0
    again = gazeprep.run(config=out / "simulated" / "study.toml", **QUICK | {"method": "exact"})
    assert mean_of(again, "theta") == pytest.approx(0.3, abs=0.2)


def test_a_log_alone_keeps_its_units_and_is_checked_for_strays(command, tmp_path):
    _, log = tables(design({"left": range(1, 11), "right": range(1, 11)}, 1), {})
    log[["value_left_a", "value_right_a"]] = 10 * log[["value_left_a", "value_right_a"]] - 50
    words = (
        "fit",
        tmp_path / "log.csv",
        "--model",
        "psychometric",
        "--maximum-likelihood",
        "--out",
        tmp_path / "o",
    )
    log.to_csv(tmp_path / "log.csv", index=False)
    status, printed = command(*words, "--jobs", 1)
    assert (status, "the log's own units" in printed) == (0, True)
    log.loc[7, "value_left_a"] = -999
    log.to_csv(tmp_path / "log.csv", index=False)
    assert "value_left_a is -999" in command(*words)[1]
    (tmp_path / "study.toml").write_text("jobs = 1\n[log]\nmissing = [-999]", encoding="utf-8")
    assert "1 trial(s) are left out" in command(*words, "--config", tmp_path / "study.toml")[1]


def test_sensitivity_finds_the_ingredient_that_the_data_have(command, tmp_path):
    plan = design({"left": range(1, 11), "right": range(1, 11)}, 3)
    fixations, log = tables(plan, {"theta": 1, "eta": 7, "d": 0.0004}, additive=True)
    gazeprep.run(fixations, behavior=log, out=tmp_path, no_fit=True, no_report=True, jobs=1)
    assert command("sensitivity", tmp_path, "--ingredient", "bonus")[0] == 0
    table = pd.read_csv(tmp_path / "sensitivity" / "summary.csv", index_col="ingredient")
    assert table.loc["plain", "high"] < 0.8 < table.loc["bonus", "theta"]
    assert table.loc["bonus", "gain"] > 0
    gains = pd.read_csv(tmp_path / "sensitivity" / "participants.csv").query("ingredient == 'bonus'")["gain"]
    assert table.loc["bonus", ["gain", "gain_se"]].tolist() == pytest.approx(
        [gains.sum(), 3 * gains.sem()], rel=1e-4
    )
    assert (tmp_path / "sensitivity" / "theta.png").exists()


def test_ingredients_that_do_not_apply_are_named_once():
    plan = design({option: range(1, 11) for option in ("left", "middle", "right")}, 1, 100)
    fixations, log = tables(plan, {})
    model = {"add": ["encoding"], "additive": True}
    results = gazeprep.run(fixations, behavior=log, no_fit=True, no_report=True, jobs=1, **model)
    with pytest.raises(gazeprep.InputError, match="are skipped: st, collapse, leak, pull, lean"):
        gazeprep.sensitivity(results, jobs=1)


def test_responses_after_a_set_viewing_time_are_no_free_rts(set_sizes):
    fixations, log = set_sizes
    waited = log.assign(rt_ms=5000 + np.random.default_rng(0).lognormal(6, 0.4, len(log)))
    results = gazeprep.run(fixations, behavior=waited, **QUICK)
    assert "the display sets the viewing time" in results.run["fit_skipped"]
    assert gazeprep.fit(results, model="gla").fit is not None
