"""gazeprep's I-VT beside the labels that Tobii Pro Lab exported with the same samples."""

from __future__ import annotations

import numpy as np
import pandas as pd

import gazeprep
from benchmarks.harness import SHARED
from gazeprep.detection import DetectionSettings, gaze_events

EXPORTS = ("prolab_units_comma_300hz", "prolab_food_decision")


def agreement_with_pro_lab(name: str) -> tuple[float, int, int]:
    """The share of samples on which both say fixation or both say not; our fixations; Pro Lab's."""
    path = SHARED / "tobii" / "files" / f"{name}.tsv.gz"
    rows = pd.read_csv(path, sep="\t", usecols=["Sensor", "Eye movement type"], dtype=str)
    theirs = rows["Eye movement type"][rows["Sensor"] == "Eye Tracker"] == "Fixation"
    flags, n_ours, n_theirs = [], 0, 0
    for recording in gazeprep.read_all(path):
        fixations = gaze_events(recording, DetectionSettings(detector="ivt")).fixations
        time_ms = recording.samples["time_ms"]
        started = np.searchsorted(fixations["start_ms"], time_ms, "right")
        flags.append(started > np.searchsorted(fixations["end_ms"], time_ms))
        n_ours, n_theirs = n_ours + len(fixations), n_theirs + len(recording.fixations)
    return float(np.mean(np.concatenate(flags) == theirs)), n_ours, n_theirs
