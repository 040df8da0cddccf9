"""Trials of which only the beginning counts: those that ran into the deadline, or past the RT limit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from maaddm_bridge.core.observations import NO_RESPONSE, Observations
from maaddm_bridge.core.parameters import Floats


def dwell_starts(data: Observations, given_ms: Floats) -> Floats:
    """Each dwell's start from stimulus onset: as given, or else with off-cell time spread evenly."""
    row, first = data.dwell_row, data.dwell_bounds[data.dwell_row]
    before = data.dwell_ms.cumsum() - data.dwell_ms
    stretch = np.fmax(data.rt_ms[row] / np.bincount(row, data.dwell_ms)[row], 1.0)
    # Starts that are incomplete, or on another clock than the trial's own, are of no use.
    useless = np.bincount(row, np.isnan(given_ms))[row].astype(bool) | (given_ms[first] > data.rt_ms[row])
    return np.where(useless, (before - before[first]).round(6) * stretch, given_ms)


def censor(data: Observations, start_ms: Floats, end_ms: Floats) -> Observations:
    """Make each trial with an `end_ms` (else NaN) one that had no response by then, and cut its gaze there."""
    if np.isnan(end_ms).all():
        return data
    ms = np.fmin(data.dwell_ms, end_ms[data.dwell_row] - start_ms)
    cut, kept = ~np.isnan(end_ms), ms > 0
    return replace(
        data,
        choice=np.where(cut, NO_RESPONSE, data.choice),
        rt_ms=np.where(cut, end_ms, data.rt_ms),
        dwell_row=data.dwell_row[kept],
        dwell_cell=data.dwell_cell[kept],
        dwell_ms=ms[kept],
        dwell_fixations=data.dwell_fixations[kept],
    )
