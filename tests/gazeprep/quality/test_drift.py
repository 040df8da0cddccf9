from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gazeprep
from benchmarks.detection_drift import drifted, recovery_errors_deg
from gazeprep import Recording
from gazeprep.demo import simulate_session, write_session
from gazeprep.detection import DetectionSettings, gaze_events
from gazeprep.quality import assess
from tests.gazeprep.detection.signals import DEG, SCREEN

N = 20
START_MS = 3000.0 * np.arange(N)
WINDOWS = pd.DataFrame(
    {"trial": range(N), "start_ms": START_MS, "onset_ms": START_MS + 800, "response_ms": START_MS + 2000}
)
CALIBRATION = "!CAL CALIBRATION HV9 L LEFT GOOD"


def session(drift_deg, *, cross=(960, 540), stray_deg=0.0, messages=()):
    """Each trial is a look at the cross and one at (500, 300), both moved to the right by its drift."""
    x = (
        np.column_stack([np.full(N, cross[0]) + stray_deg * DEG, np.full(N, 500)])
        + np.reshape(drift_deg, (-1, 1)) * DEG
    )
    starts = np.column_stack([START_MS + 100, START_MS + 1000])
    fixations = pd.DataFrame(
        {"start_ms": starts.ravel(), "duration_ms": 850.0, "x": x.ravel(), "y": [cross[1], 300.0] * N}
    )
    log = pd.DataFrame(sorted(messages), columns=["time_ms", "text"]).astype({"time_ms": float, "text": str})
    return Recording(
        file="a.edf", format="test", fixations=fixations, messages=log, screen=SCREEN, eye="left"
    )


def checks(offset_deg, every=1):
    text = f"DRIFTCORRECT L LEFT at 960,540 OFFSET {offset_deg} deg. {offset_deg * DEG:.1f},0.0 pix."
    return [(time_ms, text) for time_ms in START_MS[::every]]


def assessed(recording, windows=WINDOWS, **settings):
    settings = DetectionSettings(**settings)
    return assess(recording, gaze_events(recording, settings), windows, settings)


def left_over_deg(assessment):
    return (assessment.fixations["x"][1::2].to_numpy() - 500) / DEG


def test_drift_is_always_measured_and_corrected_only_on_request():
    drift = np.linspace(0, 1.5, N)
    measured, corrected = assessed(session(drift)), assessed(session(drift), correct_drift=True)
    np.testing.assert_allclose(measured.trials["drift_x_deg"], drift, atol=0.08)
    np.testing.assert_allclose(left_over_deg(measured), drift, atol=1e-9)
    assert "x_raw" not in measured.fixations
    np.testing.assert_allclose(left_over_deg(corrected), 0, atol=0.08)
    np.testing.assert_array_equal(corrected.fixations["x_raw"], measured.fixations["x"])


@pytest.mark.parametrize("stray_deg", [3, 9])
def test_a_look_away_from_the_cross_is_not_drift(stray_deg):
    trials = assessed(session(0.5, stray_deg=stray_deg * np.isin(range(N), [0, 9]))).trials
    np.testing.assert_allclose(trials["drift_deg"], 0.5)
    assert trials["cross_offset_deg"][9] == pytest.approx(stray_deg + 0.5)


def test_a_calibration_resets_the_drift():
    drift = np.where(np.arange(N) < N - 1, 1.5, 0)
    recording = session(drift, messages=[(START_MS[-1] - 500, CALIBRATION)])
    np.testing.assert_allclose(left_over_deg(assessed(recording, correct_drift=True)), 0, atol=1e-9)


def test_the_correction_is_capped_and_says_so():
    assessment = assessed(session(3), correct_drift=True)
    np.testing.assert_allclose(assessment.trials["drift_deg"], 3)
    np.testing.assert_allclose(left_over_deg(assessment), 1)
    assert "In 20 of 20 trials the drift is over 2 degrees" in assessment.warnings[0]


@pytest.mark.parametrize("no_cross", [{"cross": (300, 540)}, {"stray_deg": np.resize([-2, 2, 0], N)}])
def test_without_a_cross_nothing_is_moved_and_the_run_is_told(no_cross):
    assessment = assessed(session(0, **no_cross), correct_drift=True)
    assert assessment.trials["drift_deg"].isna().all()
    np.testing.assert_array_equal(left_over_deg(assessment), 0)
    assert "not corrected in 20 of 20 trials" in assessment.warnings[0]


def test_a_cross_elsewhere_can_be_declared():
    np.testing.assert_allclose(
        assessed(session(1, cross=(300, 540)), cross_px=(300, 540)).trials["drift_deg"], 1
    )


def test_a_cross_shown_before_the_trial_marker_is_found():
    windows = WINDOWS.assign(start_ms=WINDOWS["onset_ms"])
    np.testing.assert_allclose(assessed(session(1), windows).trials["drift_deg"], 1)


def test_drift_checks_serve_where_no_cross_is_recorded():
    recording = session(1, messages=checks(1, every=5))
    recording = replace(recording, fixations=recording.fixations[1::2].reset_index(drop=True))
    assessment = assessed(recording, correct_drift=True)
    assert assessment.trials["drift_check_deg"].count() == 4
    np.testing.assert_allclose(assessment.fixations["x"], 500, atol=0.1)


def test_drift_that_the_tracker_removed_is_not_removed_again():
    unseen_cross = WINDOWS.assign(start_ms=START_MS + 1950, onset_ms=START_MS + 1990)
    by_the_data = session(0, messages=checks(1))
    by_the_model = replace(
        by_the_data, fixations=by_the_data.fixations[1::2], details={"tracker": "EyeLink II"}
    )
    for recording in (by_the_data, by_the_model):
        assessment = assessed(recording, unseen_cross, correct_drift=True)
        np.testing.assert_allclose(assessment.trials["drift_check_deg"], 1, atol=0.01)
        np.testing.assert_array_equal(assessment.fixations["x"], assessment.fixations["x_raw"])


@pytest.mark.parametrize("fixations", ["vendor", "detect"])
def test_injected_drift_is_recovered_within_a_quarter_degree(fixations):
    recording = simulate_session(n_trials=40).recording
    assert recovery_errors_deg(recording, "growing to 2 degrees", fixations)[0] < 0.25


def test_a_run_keeps_the_raw_positions_and_counts_the_fixations_that_changed_cell(tmp_path):
    made = simulate_session(n_trials=30)
    far = drifted(made.recording, lambda share: np.tile([0, 3.5], (len(share), 1)))
    edf, log = write_session(made._replace(recording=far), tmp_path)
    options = {"correct_drift": True, "max_drift_deg": 4, "no_fit": True, "exclude": "none"}
    results = gazeprep.run(edf, "clothing", behavior=log, **options)
    fixations = results.fixations
    np.testing.assert_allclose(
        ((fixations["y_raw"] - fixations["y"]) / far.px_per_deg).median(), 3.5, atol=0.25
    )
    moved = (fixations["area"].fillna("") != fixations["area_raw"].fillna("")).sum()
    assert moved and any(f"moved {moved} of" in note for note in results.run["notes"])
