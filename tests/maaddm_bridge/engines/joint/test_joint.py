import numpy as np
import pandas as pd
import pytest

import maaddm_bridge
from maaddm_bridge import ModelError, ModelSpec
from maaddm_bridge.core.observations import end_to_end
from maaddm_bridge.engines.joint import pilot
from maaddm_bridge.engines.joint.baseline import circumstances_of, kinds_of
from maaddm_bridge.engines.joint.looks import Looks, why_not_joint
from maaddm_bridge.tables.study_tables import read_study
from tests.maaddm_bridge.engines.joint import fine_grid
from tests.maaddm_bridge.engines.joint.generators import PULL, generate
from tests.maaddm_bridge.studies import design

TRUTH = {"d": 0.0005, "t_er": 400.0, "st": 140.0, "sigma": 0.027, "theta": 0.5, "phi": 0.6, "omega": 0.7}
JOINT = TRUTH | {"pull": 0.9, "t_pull": 350.0}
REST = {"z": 0.5, "lapse": 0.01, "eta": 0.0, "gamma": 0.0}


@pytest.fixture(scope="module")
def tables():
    """Two participants with two attributes, some of whose trials ran into a deadline."""
    return maaddm_bridge.simulate(design(60, 2), JOINT, method="joint", deadline_ms=2600, seed=3)


def study_of(tables, **model):
    return read_study(*tables, ModelSpec(**model))


def last_on_chosen(trials, dwells):
    last = dwells.dropna(subset="option").groupby(["participant", "trial"])["option"].last()
    return (last == trials.set_index(["participant", "trial"])["choice"].reindex(last.index)).mean()


def maximum(tables, **model):
    fitted = maaddm_bridge.fit(*tables, maximum_likelihood=True, **{"method": "joint"} | model)
    return fitted.parameters.set_index("parameter")["mean"]


@pytest.mark.parametrize(
    ("changes", "blanks"),
    [
        ({}, "pause"),
        ({"pull": -0.7, "z": 0.4, "st": 40.0, "t_pull": 120.0}, "noise"),
        ({"lean": 0.8, "appeal": 0.2, "lapse": 0.0}, "pause"),
        ({"lean": -0.5, "appeal": 0.0, "leak": 1.0, "collapse": 0.15, "z": 0.55}, "pause"),
    ],
    ids=["pull", "a push, with noisy blanks", "lean", "lean, leak and collapse"],
)
def test_the_density_is_that_of_a_fine_grid(tables, changes, blanks):
    add = [name for name in changes if name in ("lean", "leak", "collapse")]
    study, values = study_of(tables, add=add, blanks=blanks, deadline_ms=2600), JOINT | REST | changes
    data = study.participants[0]
    found = study.model.density(data, "joint").pointwise(values)[0]
    trials = fine_grid.stretches(
        data, study.model.drift(data, "joint", values)[:, :, 0], blanks == "noise", changes.get("appeal")
    )
    rows = [
        np.flatnonzero(data.choice == choice)[i] for choice, i in ((0, 0), (0, 1), (1, 0), (1, 1), (-1, 0))
    ]
    expected = [fine_grid.log_likelihood(trials[row], data.choice[row], values) for row in rows]
    assert found[rows] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("lean", [{}, {"lean": 0.0, "appeal": 0.0}], ids=["plain", "lean"])
def test_with_no_pull_it_is_the_exact_method_times_a_model_of_gaze(tables, lean):
    joint, exact = (study_of(tables, add=add, deadline_ms=2600) for add in (list(lean)[:1], ["st"]))
    data = joint.participants[0]
    looks = Looks.of(data)
    hazard, kind = pilot.change_hazard(data, leans=bool(lean)), kinds_of(looks, data)
    scale = hazard.scale(circumstances_of(looks, data))
    gaze = looks.changes * np.log(scale * hazard.rate(kind, looks.ms)) - scale * hazard.exposure(
        kind, looks.ms
    )
    values = TRUTH | REST | {"theta": np.array([[0.2], [1.0]]), "t_er": np.array([[600.0], [150.0]])}
    both = joint.model.density(data, "joint").pointwise(values | lean | {"pull": 0.0, "t_pull": 300.0})
    choices = exact.model.density(data, "exact").pointwise(values)
    assert both == pytest.approx(choices + np.bincount(looks.row, gaze), abs=1e-8)


def test_each_participant_keeps_their_own_baseline_in_one_block(tables):
    study = study_of(tables, deadline_ms=2600)
    apart = [study.model.density(data, "joint").pointwise(JOINT | REST) for data in study.participants]
    together = study.model.density(end_to_end(study.participants), "joint").pointwise(JOINT | REST)
    assert together == pytest.approx(np.hstack(apart), abs=1e-9)


def test_splitting_a_look_into_several_dwells_changes_nothing(tables):
    study = study_of(tables, deadline_ms=2600)
    data = study.participants[0]
    halves = data.with_dwells(
        *(np.repeat(own, 2) for own in (data.dwell_row, data.dwell_cell, data.dwell_ms / 2))
    )
    whole, split = (study.model.density(own, "joint").pointwise(JOINT | REST) for own in (data, halves))
    assert split == pytest.approx(whole, abs=2e-3)


def test_no_corner_of_the_prior_gives_more_than_the_density_of_t_er(tables):
    """Where the series cancels, its rounding error must not pass for a likelihood."""
    study, rng = study_of(tables, add=["st"], deadline_ms=2600), np.random.default_rng(0)
    data = study.participants[0]
    data = data.take(np.flatnonzero(data.choice >= 0))
    free = [p for p in study.model.parameters(data, "exact") if p.fixed is None]
    values = {p.name: p.low + (p.high - p.low) * rng.random((500, 1)) ** 3 for p in free}
    found = study.model.density(data, "exact").pointwise(REST | values | {"lapse": 0.0})
    variance = np.log1p((values["st"] / values["t_er"]) ** 2)
    assert (found < variance - np.log(values["t_er"] * np.sqrt(2 * np.pi * variance)) + 1e-3).all()
    assert np.isfinite(found).mean() > 0.3


def test_the_baseline_finds_a_known_hazard():
    data = study_of(generate("hazard", 1.0, 1500, follows=False)).participants[0]
    looks, ms = Looks.of(data), np.array([250.0, 500.0, 900.0])
    hazard, later = pilot.change_hazard(data), kinds_of(looks, data)[looks.order > 0][:3]
    usual = hazard.scale(circumstances_of(looks, data))[looks.order > 0].mean()
    assert usual * hazard.exposure(later, ms) == pytest.approx(np.log1p((ms / 480) ** 3), rel=0.15)
    beyond = np.array([3.0, 777.0, 9000.0])
    assert hazard.time_of(later, hazard.exposure(later, beyond)) == pytest.approx(beyond)


@pytest.mark.parametrize("generator", ["hazard", "jump"])
def test_gaze_that_only_follows_the_choice_is_no_discount(generator):
    tables = generate(generator, 1.0, 1500)
    assert maximum(tables, method="static")["theta"] < 0.92
    joint = maximum(tables)
    assert joint["theta"] == pytest.approx(1.0, abs=0.09)
    assert joint["pull"] > 0.7 * PULL


def test_a_discount_is_no_pull():
    joint = maximum(generate("linger", 0.35, 1500, follows=False))
    assert joint["theta"] == pytest.approx(0.35, abs=0.06)
    assert abs(joint["pull"]) < 0.15


def test_under_their_own_baseline_simulations_are_likeliest_near_the_truth(monkeypatch):
    truth = JOINT | {"lean": 0.7, "appeal": 0.1}
    trials, dwells = maaddm_bridge.simulate(design(400), JOINT, method="joint")
    recorded = study_of((trials, dwells)).participants[0]
    hazard = pilot.change_hazard(recorded)
    monkeypatch.setattr(pilot, "_fit_with_pilot", lambda _: hazard)
    monkeypatch.setattr(pilot, "_found", {})
    study = study_of(
        maaddm_bridge.simulate(trials, truth, dwells, method="joint", add=["lean"], repeats=5), add=["lean"]
    )
    density, values = study.model.density(study.participants[0], "joint"), truth | REST | {"lapse": 0.0}
    for name, step in (
        ("pull", 0.15),
        ("t_pull", 80.0),
        ("lean", 0.25),
        ("appeal", 0.08),
        ("theta", 0.1),
        ("t_er", 40.0),
    ):
        moved = truth[name] + step * np.array([[-1.0], [0.0], [1.0]])
        assert density.totals(values | {name: moved}).argmax() == 1, name


def test_simulated_gaze_follows_the_choice_only_with_a_pull_and_keeps_the_persons_habits():
    trials, dwells = generate("hazard", 1.0, 1200)
    values = {"d": 0.0003, "sigma": 0.025, "t_er": 400.0, "st": 120.0, "theta": 1.0, "t_pull": 1500.0}
    pulled, free = (
        maaddm_bridge.simulate(trials, values | {"pull": pull}, dwells, method="joint", repeats=4)
        for pull in (PULL, 0)
    )
    assert last_on_chosen(*pulled) == pytest.approx(last_on_chosen(trials, dwells), abs=0.035)
    assert last_on_chosen(*free) < 0.6
    own = pulled[1].dropna(subset="option")["duration_ms"]
    assert own.quantile([0.25, 0.5, 0.75]).to_numpy() == pytest.approx(
        dwells["duration_ms"].quantile([0.25, 0.5, 0.75]).to_numpy(), rel=0.06
    )


def test_recorded_gaze_cannot_be_replayed(tables):
    with pytest.raises(ModelError, match="makes its own gaze"):
        maaddm_bridge.simulate(tables[0], JOINT, tables[1], method="joint", replay=True)


def without_last_dwells(trials, dwells):
    return trials, dwells[dwells.duplicated(["participant", "trial"], keep="last")]


def with_one_look(trials, dwells):
    return trials, dwells.assign(option=np.where(dwells["trial"] % 2, "left", "right"))


def with_made_up_durations(trials, dwells):
    return trials.assign(rt_ms=trials["rt_ms"] + 5000), dwells.assign(duration_ms=200.0)


def with_a_third_option(trials, dwells):
    return trials.assign(value_middle=5.0), dwells.assign(
        option=dwells["option"].mask(dwells.index == 0, "middle")
    )


@pytest.mark.parametrize(
    ("spoil", "follows", "reason"),
    [
        (without_last_dwells, True, "ends on the chosen option in only"),
        (without_last_dwells, False, "as long as whole ones"),
        (with_one_look, True, "changes option only 0 times"),
        (with_made_up_durations, True, "all are given as 200 ms"),
        (with_a_third_option, True, "this task has 3 on the screen"),
    ],
)
def test_gaze_that_cannot_inform_it_is_named(spoil, follows, reason):
    sound = generate("hazard", 1.0, 300, follows=follows)
    assert why_not_joint(study_of(sound).participants[0]) is None
    assert reason in why_not_joint(study_of(spoil(*sound)).participants[0])


def test_the_other_two_methods_stand_where_it_is_skipped():
    fitted = maaddm_bridge.fit(*without_last_dwells(*generate("hazard", 0.6, 150)), maximum_likelihood=True)
    assert set(fitted.parameters["method"]) == {"static", "exact"}
    assert "removed" in fitted.skipped["joint"]


def test_three_options_cannot_be_simulated_jointly():
    with pytest.raises(ModelError, match="between two options"):
        maaddm_bridge.simulate(design(5, attributes="a").assign(value_middle_a=3.0), {}, method="joint")


def first_participant(folder, query="trial >= 0"):
    trials, dwells = (pd.read_csv(folder / f"{name}.csv.gz") for name in ("trials", "fixations"))
    trials = trials[trials["participant"] == trials["participant"].iloc[0]].query(query)
    return trials, dwells.merge(trials[["participant", "trial"]])


def test_gaze_that_a_display_sets_has_no_pull(shared):
    tables = first_participant(shared / "choice/froemer_2025")
    joint, exact = maximum(tables), maximum(tables, method="exact", add=["st"])
    assert abs(joint["pull"]) < 0.15
    names = ["d", "sigma", "t_er"]
    assert joint[names].to_numpy() == pytest.approx(exact[names].to_numpy(), rel=0.2)


def test_real_gaze_that_ends_on_the_choice_has_a_large_pull(shared):
    assert maximum(first_participant(shared / "choice/sepulveda_2020", "frame == 'like'"))["pull"] > 1


def test_the_baseline_takes_up_none_of_the_pull():
    """Fitted to all gaze as it is, it would give long looks too low a hazard, since they are often on the choice."""
    truth = {"d": 0.0003, "sigma": 0.035, "t_er": 500.0, "st": 100.0, "theta": 1.0, "t_pull": 800.0}
    ms, found = np.array([400.0]), []
    for pull in (0.0, 2.0):
        tables = maaddm_bridge.simulate(design(1200, attributes="a"), truth | {"pull": pull}, method="joint")
        data = study_of(tables).participants[0]
        looks, hazard = Looks.of(data), pilot.change_hazard(data)
        usual = hazard.scale(circumstances_of(looks, data))[looks.order > 0].mean()
        found.append(usual * hazard.exposure(kinds_of(looks, data)[looks.order > 0][:1], ms))
    assert found[1] == pytest.approx(found[0], rel=0.1)


def test_a_pull_fixed_at_0_leaves_its_time_out_of_the_fit(tables):
    study = study_of(tables, fixed={"pull": 0.0}, deadline_ms=2600)
    free = {p.name for p in study.model.parameters(study.participants[0], "joint") if p.fixed is None}
    assert "st" in free
    assert "t_pull" not in free


@pytest.mark.parametrize(
    ("model", "truth", "steps"),
    [
        ({"utility": "a ** alpha + b", "ranges": {"alpha": (0.2, 2.0)}}, {"alpha": 0.7}, {"alpha": 0.25}),
        ({"formulas": ["pull ~ late"]}, {"pull:late": 0.8}, {"pull:late": 0.5}),
        ({"add": ["encoding"]}, {"t_encode": 250.0}, {"t_encode": 100.0}),
        ({"add": ["latency"]}, {"latency_a": 400.0, "latency_b": 50.0}, {"latency_a": 300.0}),
        ({"add": ["collapse", "sv"]}, {"collapse": 0.3, "sv": 1.6}, {"collapse": 0.12, "sv": 1.0}),
        ({"additive": True, "bias": True}, {"eta": 2.0, "z": 0.58}, {"eta": 1.5, "z": 0.06}),
    ],
    ids=["utility", "formula", "encoding", "latency", "collapse and sv", "bonus and bias"],
)
def test_with_other_ingredients_simulations_are_likeliest_near_the_truth(model, truth, steps):
    truth = {
        name: value for name, value in JOINT.items() if name not in ("phi", "omega") or "utility" not in model
    } | truth
    offers = design(500).assign(late=np.arange(500) % 2)
    tables = maaddm_bridge.simulate(offers, truth, method="joint", **model)

    def height(change):
        return maaddm_bridge.log_likelihood(*tables, truth | change, **model)["log_likelihood"].sum()

    best = height({})
    for name, step in (steps | {"pull": 0.35}).items():
        assert best > max(height({name: truth[name] + own}) for own in (-step, step)), name
