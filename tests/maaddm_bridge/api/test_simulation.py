import numpy as np
import pandas as pd
import pytest
from scipy import stats

import maaddm_bridge
from maaddm_bridge import GazeHabits, ModelError, simulate
from tests.maaddm_bridge import single_trials
from tests.maaddm_bridge.studies import CLOTHING, design

ONE_TRIAL = pd.DataFrame({"participant": "p", "trial": [1], "value_left": 6.0, "value_right": 4.0})
ALTERNATING = GazeHabits([1, 0], [[0, 1], [1, 0]], [250.0], [400.0])


def test_no_time_step_bias():
    values = {"d": 0.0005, "sigma": 0.03, "theta": 1.0, "t_er": 0}
    trials, _ = simulate(ONE_TRIAL, values, repeats=200_000, gaze=ALTERNATING)
    drift = 0.001
    # Steps of 1 ms would make decisions 2% slower; this has a standard error of 0.2%.
    assert trials["rt_ms"].mean() == pytest.approx(np.tanh(drift / 0.03**2) / drift, rel=0.005)
    assert (trials["choice"] == "left").mean() == pytest.approx(
        1 / (1 + np.exp(-2 * drift / 0.03**2)), abs=0.002
    )


def test_agrees_with_the_exact_density():
    values = {"d": 0.0008, "sigma": 0.03, "theta": 0.3, "t_er": 100, "z": 0.4}
    trials, _ = simulate(ONE_TRIAL, values, repeats=60_000, gaze=ALTERNATING, deadline_ms=1150)
    drifts, ends = 0.0008 * np.array([6 - 1.2, 1.8 - 4, 6 - 1.2]), np.array([250, 650, 1050])

    def density(t, choice):
        n = np.searchsorted(ends, t) + 1
        ms = np.diff(np.minimum(ends[:n], t), prepend=0)
        return np.exp(single_trials.log_density(drifts[:n], ms, 0.03, 0.4, choice))

    edges, times = [0, 150, 250, 300, 450, 650, 750, 1050], np.arange(0.5, 1050)
    observed, expected = [trials["choice"].isna().sum()], [density(1050, None)]
    for choice, name in enumerate(("left", "right")):
        observed += list(np.histogram(trials["rt_ms"][trials["choice"] == name] - 100, edges)[0])
        expected += list(np.histogram(times, edges, weights=[density(t, choice) for t in times])[0])
    assert stats.chisquare(observed, np.array(expected) / sum(expected) * len(trials)).pvalue > 0.01


def test_a_seed_fixes_each_participant_whoever_else_is_there():
    together = simulate(design(20, 3), CLOTHING, seed=4)[0].query("participant == 'p2'")
    alone = simulate(design(20, 3).query("participant == 'p2'"), CLOTHING, seed=4)[0]
    np.testing.assert_array_equal(together["rt_ms"], alone["rt_ms"])
    assert not np.isin(simulate(design(20, 3), CLOTHING, seed=5)[0]["rt_ms"], alone["rt_ms"]).any()


@pytest.mark.parametrize("blanks", ["pause", "noise"])
def test_dwells_fill_the_trial_from_the_first_look_to_the_response(blanks):
    trials, dwells = simulate(design(200), CLOTHING, blanks=blanks)
    by_trial = dwells.groupby("trial")
    np.testing.assert_allclose(by_trial["start_ms"].first(), 200)
    np.testing.assert_allclose(by_trial["duration_ms"].sum() + 200, trials["rt_ms"])


def test_habits_are_learnt_without_the_last_dwells():
    habits = GazeHabits([0.8, 0.2], [[0, 1], [1, 0]], [[200.0], [260.0]], [500.0], [40.0], [150.0])
    trials, dwells = simulate(design(1500, attributes="a"), {}, gaze=habits)
    again = simulate(trials, {}, dwells, seed=1)[1]
    whole = again[again["trial"].duplicated(keep="last")].round(3)
    assert set(zip(whole["order"] == 1, whole["option"].fillna(""), whole["duration_ms"], strict=True)) == {
        (True, "left", 200),
        (True, "right", 260),
        (False, "", 40),
        (False, "left", 500),
        (False, "right", 500),
    }
    assert (again.query("order == 1")["option"] == "left").mean() == pytest.approx(0.8, abs=0.04)


def test_off_cell_time_is_kept_when_the_table_has_no_onsets():
    trials, dwells = simulate(design(3000), CLOTHING)
    bare = dwells.dropna(subset="option").drop(columns=["start_ms", "order"])
    _, again = simulate(trials, CLOTHING, bare)
    np.testing.assert_allclose(again.query("order == 1")["start_ms"].median(), 200, atol=1)
    np.testing.assert_allclose(again.query("kind == 'blank'")["duration_ms"].median(), 30, atol=1)


def test_replay_follows_the_recorded_gaze_as_far_as_it_goes():
    trials, dwells = simulate(design(100), CLOTHING)
    _, again = simulate(trials, CLOTHING | {"t_er": 30_000}, dwells, replay=True, seed=1)
    both = dwells.merge(again, on=["trial", "order"], suffixes=("", "_again")).fillna("")
    last = ~both["trial"].duplicated(keep="last")
    assert len(both) == len(dwells)
    assert both["option"].equals(both["option_again"])
    np.testing.assert_allclose(both["duration_ms"][~last], both["duration_ms_again"][~last])
    assert (both["duration_ms"][last] <= both["duration_ms_again"][last]).all()


def test_values_can_differ_by_condition():
    trials = design(2000).assign(frame=["gain", "loss"] * 1000)
    simulated, _ = simulate(trials, {"t_er[gain]": 300, "t_er[loss]": 1300}, condition="frame")
    fastest = simulated.groupby("frame")["rt_ms"].min()
    assert fastest["gain"] < 800 < 1300 < fastest["loss"]


@pytest.mark.parametrize(
    ("values", "keywords", "words"),
    [
        ({"thetta": 0.3}, {}, "no parameter 'thetta'. It has d, t_er"),
        ({"sigma": -1}, {}, "sigma = -1 is impossible"),
        ({"omega": 0.6}, {"no_omega": True}, "no parameter 'omega'"),
        ({"theta[envy]": 0.3}, {}, "varies by no column"),
        ({"theta[envi]": 0.3}, {"condition": "frame"}, "'envi' is no level"),
        ({}, {"replay": True}, "no gaze to replay"),
        ({}, {"repeats": 10**9}, "at most 20,000,000 trials"),
        ({}, {"lapses": 0.1}, "Unknown keyword 'lapses'"),
        ({}, {"gaze": GazeHabits([1, 1], np.eye(2), [1], [1])}, "need 4 numbers"),
    ],
)
def test_refusals(values, keywords, words):
    with pytest.raises(ModelError, match=words):
        maaddm_bridge.simulate(design(4).assign(frame=["envy", "pity"] * 2), values, **keywords)


def test_a_regressor_does_not_replace_the_simulated_column_of_its_name():
    design = pd.DataFrame({"participant": "p", "trial": [1, 2, 3], "value_left": [9, 2, 5], "value_right": 4})
    trials, dwells = simulate(design, {"theta:trial": 0.01}, formulas=["theta ~ trial"], repeats=2)
    assert trials["trial"].tolist() == dwells["trial"].unique().tolist() == [1, 2, 3, 4, 5, 6]
    assert trials["source_trial"].tolist() == [1, 2, 3, 1, 2, 3]
