"""Looks taken straight from the samples, for gaze that is too slow or too noisy to show its saccades."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gazeprep.core.array_types import Floats
from gazeprep.core.arrays import changes
from gazeprep.core.errors import InputError
from gazeprep.core.frames import frame_of
from gazeprep.detection.trace import column

# At these rates a saccade falls between two samples. A slower clock is one read in the wrong unit.
MIN_RATE_HZ, MAX_RATE_HZ = 4.0, 35.0
# A browser that is busy delivers samples late. A longer wait than this is lost time.
_LONGEST_WAIT_MS, _LONGEST_WAIT_STEPS = 300.0, 3
_ROUNDING_MS = 1e-4


def sample_looks(samples: pd.DataFrame) -> dict[str, Floats]:
    """A look for each sample with gaze, from midway after the sample before to midway before the next."""
    time_ms, x, y = (column(samples, name) for name in ("time_ms", "x", "y"))
    steps = np.diff(time_ms)
    if not (steps >= 0).all():
        raise InputError(
            "The samples' times are missing or run backwards. Delete such rows, or sort by time."
        )
    usual = float(np.median(steps[steps > 0])) if steps.any() else 0.0
    steps[steps > max(_LONGEST_WAIT_MS, _LONGEST_WAIT_STEPS * usual)] = usual
    start_ms, end_ms = time_ms - np.append(usual, steps) / 2, time_ms + np.append(steps, usual) / 2
    seen = np.isfinite(x + y) & (end_ms > start_ms)
    start_ms, end_ms = start_ms[seen], end_ms[seen]
    return {
        "start_ms": start_ms,
        "end_ms": end_ms,
        "duration_ms": end_ms - start_ms,
        "x": x[seen],
        "y": y[seen],
    }


def merge_sample_looks(looks: pd.DataFrame) -> pd.DataFrame:
    """Join the looks of a trial that touch and lie on one area. A position is the mean over time."""
    if looks.empty:
        return looks
    start_ms, end_ms = (looks[name].to_numpy(float) for name in ("start_ms", "end_ms"))
    places = [
        pd.factorize(looks[name])[0] for name in ("trial", "area", "option", "attribute") if name in looks
    ]
    is_first = changes(*places)
    is_first[1:] |= start_ms[1:] > end_ms[:-1] + _ROUNDING_MS
    first = np.flatnonzero(is_first)
    duration_ms = looks["duration_ms"].to_numpy(float)
    total_ms = np.add.reduceat(duration_ms, first)
    merged = {"end_ms": np.maximum.reduceat(end_ms, first), "duration_ms": total_ms}
    for name in {"x", "y", "x_raw", "y_raw"}.intersection(looks):
        merged[name] = np.add.reduceat(looks[name].to_numpy(float) * duration_ms, first) / total_ms
    if "clipped" in looks:
        merged["clipped"] = np.logical_or.reduceat(looks["clipped"].to_numpy(bool), first)
    columns = {
        name: merged[name] if name in merged else values.values[first] for name, values in looks.items()
    }
    return frame_of(columns)
