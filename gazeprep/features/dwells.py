"""Dwells: runs of fixations on one cell."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeprep.core.arrays import changes, is_last, order_within, trial_starts
from gazeprep.core.frames import frame_of, named
from gazeprep.settings.features import DwellSettings

# Sums of float times leave gaps of this size between fixations that touch.
_ROUNDING_MS = 1e-6


def to_dwells(fixations: pd.DataFrame, settings: DwellSettings) -> pd.DataFrame:
    """Merge fixations into dwells by the blank rules in `settings`.

    `fixations` has `participant, trial, start_ms, duration_ms, option, attribute`, grouped by trial and in
    viewing order. `option` is null off the cells. Without onsets (`start_ms` is NaN), a blank is as long as
    its off-cell fixations. An optional `lost_ms` is the track loss since the fixation before.
    """
    duration = fixations["duration_ms"].to_numpy(float)
    option, attribute = (pd.factorize(fixations[name])[0] for name in ("option", "attribute"))
    on_cell = np.flatnonzero(option >= 0)
    new_trial = changes(trial_starts(fixations).cumsum()[on_cell])
    start, looked = fixations["start_ms"].to_numpy(float)[on_cell], duration[on_cell]

    def since_last_look(amounts: NDArray[np.float64]) -> NDArray[np.float64]:
        if not len(on_cell):
            return np.zeros(0)
        return np.add.reduceat(amounts[: on_cell[-1] + 1], np.append(0, on_cell[:-1] + 1))

    n_off_cell = np.diff(on_cell, prepend=-1) - 1
    off_cell = since_last_look(np.where(option < 0, duration, 0.0))
    lost = since_last_look(np.asarray(fixations.get("lost_ms", np.full(len(duration), np.nan)), dtype=float))
    blank = np.where(np.isnan(start), off_cell, (start - np.roll(start + looked, 1)).clip(0))

    new_dwell = new_trial | changes(option[on_cell], attribute[on_cell])
    if settings.blank_within == "split":
        new_dwell |= n_off_cell > 0
    if settings.max_blank_ms is not None:
        new_dwell |= blank > settings.max_blank_ms
    credit = {"bridge": np.where(n_off_cell == 1, off_cell, 0.0), "credit": blank}.get(
        settings.blank_within, 0.0
    )
    dwell = new_dwell.cumsum() - 1

    def per_dwell(amounts: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(dwell, amounts).astype(float)

    def inner(amounts: NDArray[np.float64] | float) -> NDArray[np.float64]:
        return np.where(new_dwell, 0.0, amounts)

    first = np.flatnonzero(new_dwell)
    has_blank = ~new_trial[first] & (blank[first] > _ROUNDING_MS) & (settings.blank_between == "keep")
    # Every dwell gets a slot for the blank before it, and the empty slots are dropped.
    slots = np.column_stack([has_blank, np.ones_like(has_blank)]).ravel()

    def interleave_blanks(for_blanks: object, for_dwells: NDArray[np.generic]) -> NDArray[np.generic]:
        return np.column_stack(np.broadcast_arrays(np.asarray(for_blanks), for_dwells)).ravel()[slots]

    source = interleave_blanks(on_cell[first], on_cell[first])
    cell_source = interleave_blanks(-1, on_cell[first])
    return frame_of(
        {
            "participant": fixations["participant"].array.take(source),
            "trial": fixations["trial"].to_numpy()[source],
            "order": order_within(interleave_blanks(False, new_trial[first]).astype(bool)),
            "kind": named((cell_source == -1).astype(np.intp), ["dwell", "blank"]),
            "option": fixations["option"].array.take(cell_source, allow_fill=True),
            "attribute": fixations["attribute"].array.take(cell_source, allow_fill=True),
            "start_ms": interleave_blanks(start[first] - blank[first], start[first]),
            "duration_ms": interleave_blanks(blank[first], per_dwell(looked + inner(credit))),
            "span_ms": interleave_blanks(blank[first], per_dwell(looked + inner(blank))),
            "off_cell_ms": interleave_blanks(off_cell[first], per_dwell(inner(off_cell))),
            "lost_ms": interleave_blanks(lost[first], per_dwell(inner(lost))),
            "n_fixations": interleave_blanks(n_off_cell[first], np.bincount(dwell)),
            "censored": interleave_blanks(False, is_last(new_trial[first])),
        }
    )
