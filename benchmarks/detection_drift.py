"""Drift of known size, added to a simulated session and measured again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from gazeprep import Recording
from gazeprep.detection import gaze_events
from gazeprep.quality import assess
from gazeprep.settings import load_settings
from gazeprep.trials import segment

# Degrees in x and y, as a function of the share of the session that has passed.
Course = Callable[[np.ndarray], np.ndarray]
COURSES: dict[str, Course] = {
    "constant 1 degree": lambda share: np.outer(np.ones_like(share), [0.6, -0.8]),
    "growing to 2 degrees": lambda share: np.outer(share, [-1.6, 1.2]),
    "swaying by 1 degree": lambda share: np.outer(np.sin(2 * np.pi * share), [0.6, 0.8]),
}


def _drift_deg(recording: Recording, course: Course, time_ms: pd.Series) -> np.ndarray:
    return course(np.interp(time_ms, recording.samples["time_ms"].iloc[[0, -1]], [0, 1]))


def drifted(recording: Recording, course: Course) -> Recording:
    def moved(table: pd.DataFrame, clock: str) -> pd.DataFrame:
        x, y = _drift_deg(recording, course, table[clock]).T * recording.px_per_deg
        return table.assign(x=table["x"] + x, y=table["y"] + y)

    return replace(
        recording,
        samples=moved(recording.samples, "time_ms"),
        fixations=moved(recording.fixations, "start_ms"),
    )


def recovery_errors_deg(recording: Recording, course: str, fixations: str) -> tuple[float, float]:
    """The distance between measured and injected drift: its mean over trials, and its largest."""
    settings = load_settings(fixations=fixations)
    windows, moved = segment(recording, settings), drifted(recording, COURSES[course])
    trials = assess(moved, gaze_events(moved, settings), windows, settings).trials
    injected = _drift_deg(recording, COURSES[course], windows["onset_ms"])
    errors = np.hypot(*(trials[["drift_x_deg", "drift_y_deg"]].to_numpy() - injected).T)
    return errors.mean(), errors.max()
