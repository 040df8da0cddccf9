import pandas as pd
import pytest

import gazeprep
from gazeprep import InputError
from gazeprep.demo import simulate_session, write_session
from gazeprep.robustness import check_robustness
from tests.sessions import Session, write_study

QUICK = {"exclude": "none", "no_fit": True, "no_report": True, "jobs": 1}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return write_session(simulate_session(n_trials=30), tmp_path_factory.mktemp("session"))


@pytest.fixture
def labelled(tmp_path):
    """Per person, a look to the left that an off-cell fixation interrupts, and one to the right."""
    looks = [("left", 0, 100), (None, 100, 200), ("left", 300, 100), ("right", 400, 200)]
    rows = [
        (person, 1, option, "a" if option else None, *times) for person in "pq" for option, *times in looks
    ]
    columns = ["participant", "trial", "option", "attribute", "start_ms", "duration_ms"]
    pd.DataFrame(rows[:-3] + rows[-1:], columns=columns).to_csv(tmp_path / "fixations.csv", index=False)
    return tmp_path / "fixations.csv"


def test_each_variant_equals_a_run_with_that_setting(recorded, tmp_path, command):
    edf, log = recorded
    gazeprep.run(edf, "clothing", behavior=log, out=tmp_path, **QUICK)
    status, printed = command("robustness", tmp_path, "--no-fit")
    summary = pd.read_csv(tmp_path / "robustness" / "summary.csv").set_index(["variant", "measure"])
    assert status == 0 and "payne_index" in printed
    assert list(summary.index.unique("variant")) == [
        "as run",
        *(f"detector={name}" for name in ("adaptive", "ivt", "idt", "engbert-kliegl")),
        *("margin_deg=0.5", "margin_deg=1"),
        *(f"blank_within={rule}" for rule in ("bridge", "credit", "split")),
    ]
    alone = gazeprep.run(edf, "clothing", behavior=log, detector="idt", **QUICK).participants[
        "gaze_option_left"
    ][0]
    row = summary.loc["detector=idt", "gaze_option_left"]
    assert row["mean"] == pytest.approx(alone) and row["change"] != 0
    assert row["change"] == pytest.approx(alone - summary["mean"]["as run", "gaze_option_left"])


def test_variants_that_share_stages_equal_runs_of_their_own(recorded, tmp_path):
    edf, _ = recorded
    # The cells are too small for the gaze, so that a margin matters.
    corners = {"left": [200, 200, 560, 880], "right": [1360, 200, 1720, 880]}
    layout = {"units": "pixels", "area": [{"name": name, "rectangle": own} for name, own in corners.items()]}
    found = check_robustness(gazeprep.run(edf, layout, **QUICK), no_fit=True).summary
    found = found[found["measure"] == "gaze_option_left"].set_index("variant")
    for name, change in {
        "margin_deg=1": {"margin_deg": 1},
        "blank_within=credit": {"blank_within": "credit"},
    }.items():
        alone = gazeprep.run(edf, layout, **QUICK, **change).participants["gaze_option_left"][0]
        assert found["mean"][name] == alone != found["mean"]["as run"]


def test_a_run_on_detected_fixations_with_a_margin_is_set_beside_the_vendors_and_none(recorded):
    results = gazeprep.run(recorded[0], "clothing", detector="ivt", margin_deg=1, **QUICK)
    variants = set(check_robustness(results, no_fit=True).summary["variant"])
    assert {"fixations=vendor", "no margin", "margin_deg=0.5"} <= variants
    assert not {"detector=ivt", "margin_deg=1"} & variants


def test_theta_is_refitted(recorded):
    edf, log = recorded
    results = gazeprep.run(edf, "clothing", behavior=log, **QUICK)
    summary = check_robustness(
        results, method="static", maximum_likelihood=True, fixed={"omega": 0.5}
    ).summary
    theta = summary[summary["measure"] == "theta_static"]
    assert theta["mean"].notna().sum() == 10 and theta["largest_change"].max() > 0


def test_a_labelled_table_varies_the_blank_rule_alone(labelled):
    found = check_robustness(gazeprep.run(labelled, **QUICK))
    assert [note.split(" ")[0] for note in found.notes] == ["Theta", "Detectors"]
    row = found.summary.set_index(["variant", "measure"]).loc["blank_within=credit", "gaze_option_left"]
    assert row[["change", "largest_change", "n"]].tolist() == pytest.approx([1 / 12, 1 / 6, 2])


def test_changed_or_missing_inputs_are_refused(labelled):
    results = gazeprep.run(labelled, **QUICK)
    labelled.write_text(labelled.read_text().replace("200", "250"))
    with pytest.raises(InputError, match=r"fixations\.csv: new or changed since this run"):
        check_robustness(results)
    labelled.unlink()
    with pytest.raises(InputError, match="start where it was started"):
        check_robustness(results)


def test_a_recording_that_was_moved_away_or_a_log_in_memory_is_refused(tmp_path):
    write_study(tmp_path, 3)
    results = gazeprep.run(tmp_path / "data", "2x2", behavior=tmp_path / "logs", **QUICK)
    (tmp_path / "data/p3.asc").unlink()
    with pytest.raises(InputError, match=r"p3\.asc: not found"):
        check_robustness(results)
    results = gazeprep.run(
        tmp_path / "data/p1.asc", "2x2", behavior=pd.read_csv(tmp_path / "logs/p1.csv"), **QUICK
    )
    with pytest.raises(InputError, match="no longer give the trials or choices"):
        check_robustness(results)


def test_an_edited_interest_area_file_is_refused(tmp_path):
    recording, areas = Session.random().write(tmp_path / "s.asc"), tmp_path / "areas.ias"
    recording.write_text(recording.read_text().replace("TRIAL_RESULT 0", "!V IAREA FILE areas.ias"))
    areas.write_text("RECTANGLE 1 0 0 900 1080 left\nRECTANGLE 2 1000 0 1920 1080 right\n")
    results = gazeprep.run(recording, **QUICK)
    areas.write_text(areas.read_text().replace("900", "400"))
    with pytest.raises(InputError, match=r"areas\.ias: new or changed"):
        check_robustness(results)
