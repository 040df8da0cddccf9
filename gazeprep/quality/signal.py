"""Loss, rate and precision of the gaze signal, and how far two sets of fixations agree."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gazeprep.core.array_types import Floats, Ints
from gazeprep.core.kernels import kernel
from gazeprep.detection.trace import column, sampling_step_ms
from gazeprep.quality.spans import Spans


def loss_and_rate(
    samples: pd.DataFrame, rate_hz: float | None, blinks: Spans, recorded: Spans, windows: Spans
) -> dict[str, Floats]:
    """While the tracker recorded, invalid samples, absent ones and those inside `blinks` count as lost."""
    time_ms = column(samples, "time_ms")
    first, end = np.searchsorted(time_ms, windows)
    lost = np.isnan(column(samples, "x"))
    for blink_first, blink_end in (
        np.searchsorted(time_ms, blinks).T[blinks.end_ms > blinks.start_ms].tolist()
    ):
        lost[blink_first:blink_end] = True
    lost_rows = np.flatnonzero(lost)
    seen = end - first - (np.searchsorted(lost_rows, end) - np.searchsorted(lost_rows, first))
    step_ms = 1000 / rate_hz if rate_hz else sampling_step_ms(time_ms)
    share = recorded.share_of(windows)
    recorded_ms = _whole_if_none(share) * windows.duration_ms
    # A window holds a sample more or fewer depending on where the clock ticks, which is no loss.
    expected = np.maximum(end - first, np.floor(recorded_ms / step_ms + 1e-6))
    return {
        "data_loss": 1 - ratio(seen, expected),
        "unrecorded_share": 1 - share,
        "effective_rate_hz": 1000 * seen / recorded_ms,
    }


def loss_of_spans(lost: Spans, recorded: Spans, windows: Spans) -> dict[str, Floats]:
    """The share of the recorded time that lies in `lost`."""
    share = recorded.share_of(windows)
    seen = 1 - lost.joined(recorded.gaps()).share_of(windows)
    return {"data_loss": (1 - seen / _whole_if_none(share)).round(9), "unrecorded_share": 1 - share}


def _whole_if_none(recorded_share: Floats) -> Floats:
    """A trial of which nothing was recorded is lost whole."""
    return np.where(recorded_share > 0, recorded_share, 1.0)


def precision(
    samples: pd.DataFrame, fixations: Spans, windows: Spans, px_per_deg: float
) -> dict[str, Floats]:
    """Pooled over the parts of fixations that lie in each window."""
    window, _, pieces = fixations.cut_to(windows)
    first, end = np.searchsorted(column(samples, "time_ms"), pieces)
    totals = np.zeros((len(windows.start_ms), 4))
    _add_scatter(column(samples, "x"), column(samples, "y"), first, end, window, totals)
    squared_steps, steps, squared_deviations, freedom = totals.T
    return {
        "rms_s2s_deg": np.sqrt(ratio(squared_steps, steps)) / px_per_deg,
        "sd_deg": np.sqrt(ratio(squared_deviations, freedom)) / px_per_deg,
    }


def agreement(ours: Spans, theirs: Spans, windows: Spans) -> dict[str, Floats]:
    """The share of time on which both say fixation or both say not, and Cohen's kappa of the same."""
    a, b = ours.share_of(windows), theirs.share_of(windows)
    observed = 1 - (2 * ours.joined(theirs).share_of(windows) - a - b)
    chance = a * b + (1 - a) * (1 - b)
    return {"detector_agreement": observed, "detector_kappa": ratio(observed - chance, 1 - chance)}


def ratio(top: np.ndarray, bottom: Floats) -> Floats:
    return top / np.where(bottom > 1e-9, bottom, np.nan)


@kernel
def _add_scatter(x: Floats, y: Floats, first: Ints, end: Ints, window: Ints, totals: Floats) -> None:
    """Add up squared steps, their count, squared deviations from each piece's mean, and their freedom."""
    for piece in range(len(first)):
        squared_steps = steps = squares = sum_x = sum_y = count = 0.0
        last_x = last_y = np.nan
        for row in range(first[piece], end[piece]):
            at_x, at_y = x[row], y[row]
            step = (at_x - last_x) * (at_x - last_x) + (at_y - last_y) * (at_y - last_y)
            last_x, last_y = at_x, at_y
            if step < np.inf:
                squared_steps += step
                steps += 1
            elif not abs(at_x + at_y) < np.inf:
                continue
            squares += at_x * at_x + at_y * at_y
            sum_x += at_x
            sum_y += at_y
            count += 1
        if count > 1:
            trial = window[piece]
            totals[trial, 0] += squared_steps
            totals[trial, 1] += steps
            totals[trial, 2] += max(0.0, squares - (sum_x * sum_x + sum_y * sum_y) / count)
            totals[trial, 3] += count - 1
