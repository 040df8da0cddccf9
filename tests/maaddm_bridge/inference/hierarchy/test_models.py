"""The hierarchy over models with RTs, and through the commands."""

import numpy as np
import pandas as pd
import pytest

import maaddm_bridge
from benchmarks.group_studies import design, simulate_study
from tests.maaddm_bridge.studies import values_table


@pytest.fixture(scope="module")
def piled_up():
    """An aDDM study in which half the participants have next to no non-decision time."""
    rng = np.random.default_rng(0)
    table = design(12, 120, rng)
    truth = values_table(
        table, t_er=[1.0] * 6 + [150, 250, 300, 400, 500, 700], d=5e-4, sigma=0.035, theta=0.4
    )
    return maaddm_bridge.simulate(table, truth, seed=1)


def test_group_means_are_those_of_the_participants(piled_up):
    fitted = maaddm_bridge.fit(*piled_up, hierarchical=True, method="exact")
    rows = fitted.parameters
    group = rows.query("participant == 'group'").set_index("parameter")
    assert rows["converged"].all()
    assert group.at["t_er", "mean"] == pytest.approx(192, abs=30)
    assert group.at["d", "mean"] == pytest.approx(5e-4, rel=0.1)
    assert group.at["theta", "hdi_low"] < 0.4 < group.at["theta", "hdi_high"]
    assert set(rows.query("at_bound")["participant"]) <= {f"p00{i}" for i in range(6)}
    assert rows["at_bound"].any()
    assert not fitted.warnings
    table = fitted.group.set_index("parameter")
    np.testing.assert_allclose(
        table[["mean", "low", "high"]], group[["mean", "hdi_low", "hdi_high"]], rtol=1e-5
    )
    assert table["differs"].tolist() == [False, False, False, True]


def test_a_group_whose_t_er_is_zero_has_a_mean_near_zero():
    table, fixed = design(5, 50, np.random.default_rng(0)), {"d": 2e-4, "sigma": 0.025, "theta": 0.0}
    tables = maaddm_bridge.simulate(table, fixed | {"t_er": 0.0})
    t_er = maaddm_bridge.fit(*tables, hierarchical=True, method="exact", fixed=fixed).parameters.query(
        "parameter == 't_er'"
    )
    assert t_er["converged"].all()
    assert t_er["mean"].iloc[0] < t_er["mean"].iloc[1:].max() + 5 < 50


def test_a_static_group_without_a_gaze_effect_reaches_one():
    tables = maaddm_bridge.simulate(design(10, 80, np.random.default_rng(0)), {"theta": 1.0})
    theta = (
        maaddm_bridge.fit(*tables, hierarchical=True, method="static")
        .group.set_index("parameter")
        .loc["theta"]
    )
    assert theta["low"] < 1 < theta["high"]


def test_random_slopes_and_a_slope_between_participants():
    rng = np.random.default_rng(2)
    table = design(20, 200, rng)
    table = table.assign(load=rng.normal(0, 1, len(table)), age=table["participant"].str[1:].astype(int) + 20)
    population = {
        "threshold": (-3, 0.3),
        "threshold:load": (0.6, 0.4),
        "threshold:age": (0.06, 0),
        "slope": (1, 0.1),
    }
    model = {
        "model": "psychometric",
        "fixed": {"lower": 0.0, "upper": 0.0},
        "formulas": "threshold ~ load + age",
    }
    trials, _, truth = simulate_study(table, population, rng, **model)
    fitted = maaddm_bridge.fit(trials, hierarchical=True, **model)
    rows = fitted.parameters.set_index(["parameter", "participant"]).sort_index()
    assert rows["converged"].all()
    for name, value in truth.mean().items():
        assert abs(rows.at[(name, "group"), "mean"] - value) < 3 * rows.at[(name, "group"), "sd"]
    assert rows.loc["threshold:age"].index.tolist() == ["group"]
    assert rows.loc["threshold:load", "mean"].corr(truth["threshold:load"]) > 0.8
    spread = fitted.tables["spreads"].set_index("parameter").loc["threshold:load"]
    assert spread["hdi_low"] < truth["threshold:load"].std() < spread["hdi_high"]
    assert fitted.group.set_index("parameter").at["threshold:age", "differs"]


def test_an_impossible_fixed_value_names_a_trial(piled_up):
    with pytest.raises(maaddm_bridge.ModelError, match=r"Participant p000, trial \d+ is impossible"):
        maaddm_bridge.fit(*piled_up, hierarchical=True, method="static", fixed={"t_er": 900})


def test_fixed_viewing_is_fitted_from_a_log_alone(tmp_path, command):
    rng = np.random.default_rng(0)
    population = {
        "v0": (0, 0.1),
        "v1": (0.4, 0.08),
        "v2[preferential]": (0.1, 0.04),
        "v2[perceptual]": (0.35, 0.04),
    }
    model = {"model": "interactive", "response": "interrogation", "condition": "frame", "vary": "v2"}
    log = simulate_study(design(10, 240, rng), population, rng, **model)[0]
    log.drop(columns="rt_ms").to_csv(tmp_path / "log.csv", index=False)
    flags = [text for key, value in model.items() for text in (f"--{key}", value)]
    status, printed = command(
        "fit", tmp_path / "log.csv", "--hierarchical", *flags, "--out", tmp_path / "out", "--jobs", 1
    )
    assert status == 0, printed
    discount = pd.read_csv(tmp_path / "out/fit/contrasts.csv").set_index("parameter").loc["discount"]
    assert discount["contrast"] == "perceptual - preferential"
    assert 0 < discount["hdi_low"] < 0.25 / 0.4 < discount["hdi_high"]


def test_a_joint_hierarchy_finds_the_pull_and_no_discount():
    fixed = {"d": 4e-4, "sigma": 0.03, "t_er": 400.0, "st": 100.0, "t_pull": 400.0}
    table = design(4, 70, np.random.default_rng(0))
    tables = maaddm_bridge.simulate(table, fixed | {"theta": 1.0, "pull": 0.9}, method="joint")
    fitted = maaddm_bridge.fit(*tables, hierarchical=True, method="joint", fixed=fixed)
    group = fitted.group.set_index("parameter")
    assert fitted.parameters["converged"].all()
    assert group.at["theta", "low"] < 1 < group.at["theta", "high"]
    assert 0 < group.at["pull", "low"] < 0.9 < group.at["pull", "high"]


def test_the_groups_tau_is_a_share_of_the_mean_fastest_rt():
    table, model = design(4, 60, np.random.default_rng(0)), {"model": "value", "fixed": {"sv": 0, "sz": 0}}
    truth = values_table(table, t_er=[200.0, 400, 600, 800], v0=0.0, v1=0.3, a=2.0, z=0.5)
    trials, dwells = maaddm_bridge.simulate(table, truth, method="static", **model)
    fitted = maaddm_bridge.fit(trials, dwells, method="static", maximum_likelihood=True, **model)
    means, fastest = fitted.group.set_index("parameter")["mean"], trials.groupby("participant")["rt_ms"].min()
    assert means["tau"] == pytest.approx(means["t_er"] / fastest.mean())
