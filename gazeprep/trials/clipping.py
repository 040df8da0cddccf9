"""Fixations cut to the trials that they fall in."""

from __future__ import annotations

import numpy as np
import pandas as pd


def clip_to_windows(
    fixations: pd.DataFrame, windows: pd.DataFrame, *, drop_early: bool = False
) -> pd.DataFrame:
    """Keep the part of each fixation between a trial's `onset_ms` and `response_ms`.

    Fixations must be in time order. One that spans two trials gives a row in each. The result gains `trial`
    and `clipped`, and its `end_ms` is `start_ms + duration_ms`.
    """
    start = fixations["start_ms"].to_numpy(float)
    end = start + fixations["duration_ms"].to_numpy(float)
    onset, response = windows["onset_ms"].to_numpy(float), windows["response_ms"].to_numpy(float)
    first = np.searchsorted(start if drop_early else np.maximum.accumulate(end), onset, side="right")
    counts = (np.searchsorted(start, response) - first).clip(0)
    window = np.repeat(np.arange(len(windows)), counts)
    row = np.arange(counts.sum()) + np.repeat(first - (counts.cumsum() - counts), counts)
    new_start, new_end = np.maximum(start[row], onset[window]), np.minimum(end[row], response[window])
    inside = new_end > new_start
    row, window, new_start, new_end = row[inside], window[inside], new_start[inside], new_end[inside]
    columns = {name: column.array[row] for name, column in fixations.items()}
    return pd.DataFrame(
        columns
        | {
            "trial": windows["trial"].to_numpy()[window],
            "start_ms": new_start,
            "end_ms": new_end,
            "duration_ms": new_end - new_start,
            "clipped": (new_start > start[row]) | (new_end < end[row]),
        },
        copy=False,
    )
