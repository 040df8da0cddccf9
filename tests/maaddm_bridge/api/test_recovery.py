import pytest
from scipy import stats

from maaddm_bridge import ModelError, check_model, fit, recover, simulate
from tests.maaddm_bridge.studies import CLOTHING, design


def test_the_exact_method_recovers_what_varies_between_people():
    found = recover(design(50), n_participants=8, n_trials=250, method="exact")
    summary = found.summary.set_index("parameter")
    assert (summary["bias"].abs() < 3.5 * summary["bias_se"]).all()
    assert (summary["correlation"][["d", "t_er", "sigma", "theta"]] > 0.8).all()
    assert summary["coverage"].mean() > 0.85
    theta = found.estimates.query("parameter == 'theta'")
    assert summary.at["theta", "bias"] == pytest.approx((theta["mean"] - theta["truth"]).mean())


def test_more_trials_give_narrower_intervals():
    few, many = (
        recover(design(50), n_participants=2, n_trials=n, method="static").summary for n in (40, 400)
    )
    assert (many["interval_width"] < few["interval_width"]).all()


def test_power_is_that_of_a_t_test_and_grows_with_participants():
    trials = design(120, attributes="a").assign(frame=["gain", "loss"] * 60)
    truth = {"theta[gain]": 0.6, "theta[loss]": 0.5}
    model = {"method": "static", "maximum_likelihood": True, "condition": "frame", "vary": "theta"}
    found = recover(trials, None, truth, n_participants=24, **model)
    power = found.power.query("kind == 'contrast'").set_index("n_participants")
    assert power["truth"].tolist() == pytest.approx([0.1] * 8)
    assert power["power"].is_monotonic_increasing
    theta = found.estimates.query("parameter == 'theta'").pivot(
        index="participant", columns="condition", values="mean"
    )
    shift = 0.1 / (theta["gain"] - theta["loss"]).std() * 40**0.5
    assert power.at[40, "power"] == pytest.approx(stats.nct.sf(stats.t.ppf(0.975, 39), 39, shift), abs=0.2)
    assert "24 simulated participants" in repr(found)


def test_refuses_an_absurd_size():
    with pytest.raises(ModelError, match="from 10 to 100,000 trials"):
        recover(design(50), n_trials=10**7)


def test_the_model_check_passes_where_the_model_holds_and_fails_where_gaze_follows_the_choice():
    trials, dwells = simulate(design(200), CLOTHING)
    estimates = fit(trials, dwells, method="exact").parameters
    assert check_model(trials, dwells, estimates, repeats=12)["inside"].all()

    # With 200 trials, the static theta would lie only just at the edge of its range.
    trials, dwells = simulate(design(800), CLOTHING)
    last = ~dwells["trial"].duplicated(keep="last")
    dwells.loc[last, "option"] = trials["choice"].to_numpy()
    estimates = fit(trials, dwells, method="exact").parameters
    theta = check_model(trials, dwells, estimates, repeats=12).set_index("parameter").loc["theta"]
    assert theta["static"] < theta["low"]
