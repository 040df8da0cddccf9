"""Where a recording's fixation time went, for the account. It is counted apart from the clipping itself."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from gazeprep.core.account import Entry, left_out, received, used
from gazeprep.core.array_types import Floats
from gazeprep.core.recording import Recording

BEFORE_ONSET, AFTER_RESPONSE = "before the onset", "after the response"
EARLY_FIXATION = "in a fixation that began before the onset"


def as_read(recording: Recording, fixations: pd.DataFrame) -> list[Entry]:
    """What the reader left out, and the time in `fixations` before any is cut: the vendor's or detected ones."""
    entries = [*recording.left_out, *(received(entry.unit, entry.amount) for entry in recording.left_out)]
    if any(entry.unit == "sample" for entry in recording.left_out):
        entries += [received("sample", len(recording.samples)), used("sample", len(recording.samples))]
    return [*entries, received("fixation ms", fixations["duration_ms"].sum())]


def of_the_other_eye(recording: Recording, chosen: pd.DataFrame) -> Entry:
    """The vendor's fixations that are not among `chosen`, in a recording of two eyes."""
    own = recording.fixations
    other_ms = np.delete(own["duration_ms"].to_numpy(float), chosen["fixation"].to_numpy(int))
    is_binocular = len(other_ms) and own["eye"].nunique() > 1
    return left_out("fixation ms", "of the other eye", np.nansum(other_ms) if is_binocular else 0)


def outside_windows(fixations: pd.DataFrame, windows: pd.DataFrame, *, drop_early: bool) -> list[Entry]:
    """The fixation time before, between and after the windows from `onset_ms` to `response_ms`."""
    start = fixations["start_ms"].to_numpy(float)
    end = start + fixations["duration_ms"].to_numpy(float)
    times = np.array(
        [windows[name].to_numpy(float) for name in ("start_ms", "onset_ms", "response_ms", "end_ms")]
    )
    times = times[:, times[2] > times[1]]
    opens, onset, response, closes = times[:, np.argsort(times[1])]
    # Each gap runs from a response to the next onset. Its first part is still the one trial's, its last the next's.
    gap_start, gap_end = np.append(-np.inf, response), np.append(onset, np.inf)
    overlap_start = np.maximum(gap_start, gap_end)
    gap_start = np.minimum(gap_start, gap_end)
    closed = np.fmin(np.fmax(np.append(-np.inf, closes), gap_start), gap_end)
    opened = np.fmin(np.fmax(np.append(opens, np.inf), closed), gap_end)
    until = _time_until(start, end)
    stretches = {
        AFTER_RESPONSE: (gap_start, closed),
        "between trials": (closed, opened),
        BEFORE_ONSET: (opened, gap_end),
        "counted twice, where trials overlap": (overlap_start, gap_end),
    }
    amounts = {reason: (until(last) - until(first)).sum() for reason, (first, last) in stretches.items()}
    if drop_early:
        amounts[EARLY_FIXATION] = sum(
            (np.minimum(end[start <= first], last) - first).clip(0).sum()
            for first, last in zip(onset, response, strict=True)
        )
    return [left_out("fixation ms", reason, amount) for reason, amount in amounts.items()]


def outside_trials(start: Floats, duration: Floats, response: Floats, *, drop_early: bool) -> list[Entry]:
    """The same for fixations that are timed from their trial's onset, each with that trial's response."""
    before = np.minimum(-start, duration).clip(0)
    after = np.minimum(start + duration - response, duration).clip(0)
    early = np.where((start <= 0) & drop_early, duration - before - after, 0.0)
    amounts = {BEFORE_ONSET: before, AFTER_RESPONSE: after, EARLY_FIXATION: early}
    return [left_out("fixation ms", reason, np.nansum(amount)) for reason, amount in amounts.items()]


def _time_until(start: Floats, end: Floats) -> Callable[[Floats], Floats]:
    """The function that gives the summed fixation time up to each moment."""
    edges = np.concatenate([start, end])
    if not len(edges):
        return np.zeros_like
    order = np.argsort(edges, kind="stable")  # two sorted runs, which this merges
    n_running = np.repeat([1, -1], len(start))[order].cumsum()
    totals = np.append(0.0, (n_running[:-1] * np.diff(edges[order])).cumsum())
    return lambda moments: np.interp(moments, edges[order], totals)
