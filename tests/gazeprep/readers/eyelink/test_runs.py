"""What a run makes of files that lack something."""

import pandas as pd
import pytest

from tests.gazeprep.readers.eyelink.small_files import asc, asc_block

SCREEN = "MSG 1 DISPLAY_COORDS 0 0 999 999\n"


def trial(number, gaze="250.0 250.0 900.0", fixation="250.0 250.0 900", **block):
    start = 1000 * number
    samples = [f"{time} {gaze} ..." for time in range(start, start + 400, 2)] if gaze else []
    events = [f"EFIX L {start} {start + 398} 400 {fixation}"] if fixation else []
    lines = [f"MSG {start} TRIALID {number}", *samples, *events, f"MSG {start + 400} TRIAL_RESULT 0"]
    return asc_block(start, lines, end_ms=start + 400, **block)


@pytest.fixture
def run(tmp_path, command):
    def call(text, *flags):
        (tmp_path / "p1.asc").write_bytes(asc(SCREEN, text))
        return command(
            "run", tmp_path / "p1.asc", "--layout", "2x2", "--out", tmp_path / "out", "--no-report", *flags
        )

    return call


def test_a_trial_with_no_valid_sample_shows_full_data_loss(run, tmp_path):
    assert run(trial(1, ". . 0.0", None) + trial(2))[0] == 0
    trials = pd.read_parquet(tmp_path / "out/trials.parquet")
    assert trials["data_loss"].tolist() == [1, 0]
    # A fixation that fills its trial is all of it, and no more.
    assert trials[["gaze_ms", "gaze_left_a"]].iloc[1].tolist() == [400, 1]


def test_events_alone_run_and_detection_says_that_it_needs_samples(run):
    assert run(trial(1, gaze=None))[0] == 0
    status, printed = run(trial(1, gaze=None), "--fixations", "detect")
    assert (status, "no samples" in printed) == (2, True), printed


def test_head_referenced_samples_are_not_used_for_detection(run):
    status, printed = run(trial(1, units=("HREF", "GAZE")), "--fixations", "detect")
    assert (status, "pixels" in printed) == (2, True), printed


def test_head_referenced_events_give_way_to_detection_or_leave_no_gaze(run, tmp_path):
    units, fixation = ("GAZE", "HREF"), "750.0 750.0 900"
    status, printed = run(trial(1, fixation=fixation, units=units))
    assert (status, "HREF" in printed) == (0, True), printed
    assert pd.read_parquet(tmp_path / "out/trials.parquet")["gaze_left_a"].tolist() == [1]
    assert "HREF" in run(trial(1, gaze=None, fixation=fixation, units=units))[1]
    assert pd.read_parquet(tmp_path / "out/trials.parquet")["exclusion_reason"].tolist() == ["no gaze"]


def test_a_file_with_no_trial_marker_shows_its_messages(run):
    status, printed = run(trial(1).replace("TRIALID", "my_marker"))
    assert (status, "my_marker N" in printed) == (2, True), printed
