"""The quality of one recording, trial by trial, and its drift-corrected fixations."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gazeprep.core.array_types import Floats
from gazeprep.core.errors import InputError
from gazeprep.core.recording import Recording
from gazeprep.detection.events import (
    GazeEvents,
    detect_in,
    has_vendor_fixations,
    px_per_deg_of,
    vendor_events,
)
from gazeprep.detection.scale import assumed_px_per_deg
from gazeprep.detection.trace import column
from gazeprep.quality import signal
from gazeprep.quality.drift import measure_drift
from gazeprep.quality.spans import Spans
from gazeprep.quality.tracker import TrackerLog
from gazeprep.settings.detection import DetectionSettings

COLUMNS = (
    "data_loss",
    "unrecorded_share",
    "effective_rate_hz",
    "rms_s2s_deg",
    "sd_deg",
    "validation_error_deg",
    "validation_max_deg",
    "validation_error_px",
    "validation_in_roi",
    "detector_agreement",
    "detector_kappa",
    "drift_x_deg",
    "drift_y_deg",
    "drift_deg",
    "drift_px",
    "cross_offset_deg",
    "drift_check_deg",
)

_SHORTEST_PAUSE_MS = 1000.0

Measures = dict[str, Floats]


@dataclass(frozen=True)
class Assessment:
    """`trials` has `trial` and the quality `COLUMNS`. Corrected `fixations` also have `x_raw, y_raw`."""

    trials: pd.DataFrame
    fixations: pd.DataFrame
    warnings: tuple[str, ...]


def assess(
    recording: Recording, events: GazeEvents, windows: pd.DataFrame, settings: DetectionSettings
) -> Assessment:
    """Measure each trial between `onset_ms` and `response_ms`. What the file cannot tell is NaN."""
    measures: Measures = {}
    notes: list[str] = []
    fixations, drift_px = events.fixations, np.full((len(windows), 2), np.nan)
    measured_scale = px_per_deg_of(recording)
    working_scale = measured_scale or assumed_px_per_deg(recording.screen)[0]
    # A table that is already cut into trials has no clock on which to compare anything.
    if "trial" not in fixations:
        spans = Spans(column(windows, "onset_ms"), column(windows, "response_ms"))
        log = TrackerLog.of(recording, events.eye)
        measures |= _signal(recording, events, spans, measured_scale or np.nan, settings, notes)
        measures |= _validation(recording, log, spans.start_ms)
        if "x" in fixations and events.source != "samples":
            cross_px = _cross_px(recording, settings)
            drift = measure_drift(fixations, windows, log, cross_px, working_scale, settings.drift_trials)
            drift_px = drift.smoothed
            measures |= _drift(drift_px, drift.at_cross, drift.at_check, measured_scale or np.nan)
    if settings.correct_drift:
        fixations = _corrected(fixations, windows, drift_px, settings.max_drift_deg, working_scale, notes)
    unknown = np.full(len(windows), np.nan)
    columns = {"trial": windows["trial"].to_numpy()} | {name: measures.get(name, unknown) for name in COLUMNS}
    return Assessment(pd.DataFrame(columns), fixations, tuple(notes))


def _signal(
    recording: Recording,
    events: GazeEvents,
    windows: Spans,
    px_per_deg: float,
    settings: DetectionSettings,
    notes: list[str],
) -> Measures:
    samples = recording.samples
    if not len(samples):
        # In an export of events alone, the tracker's blinks are exactly the times it had no pupil.
        if not (len(recording.blocks) and len(events.blinks) + len(events.saccades)):
            return {}
        return signal.loss_of_spans(Spans.of_events(events.blinks), _recorded(recording), windows)
    recorded, used = _recorded(recording), Spans.of_events(events.fixations)
    measures = signal.loss_and_rate(samples, recording.rate_hz, _tracker_blinks(recording), recorded, windows)
    if events.source == "samples":
        # Such samples come unevenly, so no count of them can be expected.
        return measures | signal.loss_of_spans(used.gaps(), recorded, windows)
    if not recording.samples_in_pixels:
        return measures
    measures |= signal.precision(samples, used, windows, px_per_deg)
    if has_vendor_fixations(recording):
        try:
            measures |= signal.agreement(used, _other_fixations(recording, events, settings), windows)
        except InputError as error:
            cause = str(error).removeprefix(f"{recording.label}: ")
            notes.append(f"Data loss, precision and agreement with detected fixations are unknown. {cause}")
            return {}
    return measures


def _recorded(recording: Recording) -> Spans:
    """When the tracker was recording. An EyeLink file says so; another shows it by long gaps in its rows."""
    blocks, samples = recording.blocks, recording.samples
    start_ms, end_ms = column(blocks, "start_ms"), column(blocks, "end_ms")
    if "eye" in blocks:
        return Spans(start_ms, end_ms)
    # In an export that has no rows for lost gaze, a gap may just as well be a loss.
    if not (len(blocks) and len(samples) and np.isnan(column(samples, "x")).any()):
        return Spans(np.array([-np.inf]), np.array([np.inf]))
    pause = start_ms[1:] - end_ms[:-1] > _SHORTEST_PAUSE_MS
    step_ms = 1000 / (recording.rate_hz or np.inf)
    return Spans(start_ms[np.append(True, pause)], end_ms[np.append(pause, True)] + step_ms)


def _tracker_blinks(recording: Recording) -> Spans:
    """An EDF keeps flickers of gaze inside a blink that its ASC export blanks. Both count as lost."""
    blinks = recording.blinks
    chosen = blinks["chosen"].to_numpy(bool) if "chosen" in blinks else np.zeros(len(blinks), bool)
    start_ms, end_ms = Spans.of_events(blinks)
    return Spans(start_ms[chosen], end_ms[chosen])


def _other_fixations(recording: Recording, events: GazeEvents, settings: DetectionSettings) -> Spans:
    if events.source != "vendor":
        return Spans.of_events(vendor_events(recording).fixations)
    found = detect_in(recording, settings, only_fixations=True).fixations
    return Spans(found["start_ms"], found["start_ms"] + found["duration_ms"])


def _validation(recording: Recording, log: TrackerLog, onset_ms: Floats) -> Measures:
    if validations := recording.details.get("validations"):
        latest = np.searchsorted([own["time_ms"] for own in validations], onset_ms, "right")
        return {
            f"validation_{name}": np.array([np.nan, *(own.get(name) for own in validations)], float)[latest]
            for name in ("error_px", "in_roi")
        }
    if (exported := recording.details.get("validation_error_deg")) is not None and not len(log.validations):
        return {"validation_error_deg": np.full(len(onset_ms), float(exported))}
    mean, largest = log.validation_errors(onset_ms)
    return {"validation_error_deg": mean, "validation_max_deg": largest}


def _cross_px(recording: Recording, settings: DetectionSettings) -> tuple[float, float] | None:
    screen = recording.screen
    return settings.cross_px or (None if screen is None else (screen.width_px / 2, screen.height_px / 2))


def _drift(smoothed: Floats, at_cross: Floats, at_check: Floats, px_per_deg: float) -> Measures:
    return {
        "drift_x_deg": smoothed[:, 0] / px_per_deg,
        "drift_y_deg": smoothed[:, 1] / px_per_deg,
        "drift_deg": np.hypot(*smoothed.T) / px_per_deg,
        "drift_px": np.hypot(*smoothed.T),
        "cross_offset_deg": np.hypot(*at_cross.T) / px_per_deg,
        "drift_check_deg": np.hypot(*at_check.T) / px_per_deg,
    }


def _corrected(
    fixations: pd.DataFrame,
    windows: pd.DataFrame,
    drift_px: Floats,
    cap_deg: float,
    px_per_deg: float,
    notes: list[str],
) -> pd.DataFrame:
    size_px, cap_px = np.hypot(*drift_px.T), cap_deg * px_per_deg
    unmeasured, capped = np.isnan(size_px).sum(), (size_px > cap_px).sum()
    if unmeasured:
        notes.append(
            f"Drift was not corrected in {unmeasured} of {len(windows)} trials: since the last calibration "
            "there is no steady gaze on a pre-trial cross, and no drift check that the tracker left "
            "uncorrected. If the cross is not at the screen's centre, set cross_px."
        )
    if capped:
        notes.append(
            f"In {capped} of {len(windows)} trials the drift is over {cap_deg:g} degrees, and only that much "
            f"({cap_px:.0f} pixels) was corrected. Check cross_px, or raise max_drift_deg."
        )
    if "x" not in fixations:
        return fixations
    x, y = column(fixations, "x"), column(fixations, "y")
    shift = np.zeros((len(fixations), 2))
    if unmeasured < len(windows):
        by_trial = np.nan_to_num(drift_px * (cap_px / np.maximum(size_px, cap_px))[:, None])
        shift = by_trial[_trial_of(Spans.of_events(fixations), windows)]
    return fixations.assign(x=x - shift[:, 0], y=y - shift[:, 1], x_raw=x, y_raw=y)


def _trial_of(fixations: Spans, windows: pd.DataFrame) -> np.ndarray:
    """The first trial that is still running when each fixation starts, or else the last."""
    response_ms = column(windows, "response_ms")
    order = np.argsort(response_ms)[: np.isfinite(response_ms).sum()]
    return order[np.searchsorted(response_ms[order[:-1]], fixations.start_ms, "right")]
