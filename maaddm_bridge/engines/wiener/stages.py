"""The table of stages that the passage-time methods share: a row per stretch of constant drift.

Evidence is scaled to the interval (0, 1) with unit noise, and mirrored so that the choice is the bound at 1. A
method asked for the gradient writes the slopes of its log density to BY_DRIFT and BY_TIME.
"""

from __future__ import annotations

import math
from typing import Any

import numba
from numpy import uintp as unsigned

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines.input_layout import DRIFT_SCALE, ENCODE, END, FIRST, NOISE, TIME_SCALE, WEIGHTS
from maaddm_bridge.kernel import inlined_helper

DRIFT, TIME, BY_DRIFT, BY_TIME = range(4)
# Where a method keeps a stage's modes or nodes in its own work array, and how many there are.
OFFSET, SIZE = 4, 5
# The stage's dwell, and when it starts: in ms into that dwell, and in ms of accumulation.
ROW, INTO_MS, SINCE_MS = 6, 7, 8
STAGE_COLUMNS = 9
# A decision this soon after a switch is put before it, since rounding alone can leave such a sliver.
_SLIVER_MS = 1e-9
# An onset this near another change of drift is moved onto it. That changes a log density by 1e-4, where so short a
# stage would cost a thousand times the usual work.
_NEAR_MS = 0.05


# Inlined before typing: numba cannot cache a function that is handed another at run time.
@numba.njit(inline="always")
def cut_stages(
    fill: Any,
    own: Any,
    inputs: Floats,
    trial: Floats,
    dwells: Floats,
    left_ms: float,
    delays: bool,
    stages: Floats,
) -> int:
    """Cut the first `left_ms` of a trial's clock into stages, and count them.

    Each gets its place and its TIME in ms, and `fill(own, inputs, dwell, delays, stage)` then gives it its drifts.
    With `delays`, the encoding time is skipped, and a feature's onset splits its dwell.
    """
    n, row, into_ms = 0, int(trial[FIRST]), 0.0
    since_ms = -inputs[ENCODE] if delays else 0.0
    while left_ms > _SLIVER_MS and row < trial[END]:
        ms, next_ms = dwells[unsigned(row), 0] - into_ms, math.inf
        for f in range(n_features_of(inputs) if delays else 0):
            if not counts(inputs, f, since_ms):
                next_ms = min(next_ms, inputs[unsigned(WEIGHTS + n_features_of(inputs) + f)] - since_ms)
        encoding = delays and since_ms < -_SLIVER_MS
        next_ms = -since_ms if encoding else next_ms
        splits = delays and next_ms < ms - _NEAR_MS
        ms = next_ms if splits else ms
        if not encoding:
            stage = stages[unsigned(n)]
            stage[TIME], stage[ROW], stage[INTO_MS], stage[SINCE_MS] = (
                min(ms, left_ms),
                row,
                into_ms,
                since_ms,
            )
            fill(own, inputs, dwells[unsigned(row)], delays, stage)
            n += 1
        left_ms, since_ms = left_ms - ms, since_ms + ms
        row, into_ms = (row, into_ms + ms) if splits else (row + 1, 0.0)
    return n


@inlined_helper
def n_features_of(inputs: Floats) -> int:
    return (inputs.size - WEIGHTS) >> 1


@inlined_helper
def counts(inputs: Floats, feature: int, since_ms: float) -> bool:
    """Whether a feature's onset has come, so many ms into accumulation."""
    return bool(inputs[unsigned(WEIGHTS + n_features_of(inputs) + feature)] - since_ms <= _NEAR_MS)


@inlined_helper
def fill_stages(
    inputs: Floats, trial: Floats, dwells: Floats, left_ms: float, side: float, delays: bool, stages: Floats
) -> int:
    """`cut_stages`, with their drifts and times scaled. `side` is -1 to mirror them."""
    return cut_stages(_fill_scaled, side, inputs, trial, dwells, left_ms, delays, stages)


@inlined_helper
def _fill_scaled(side: float, inputs: Floats, dwell: Floats, delays: bool, stage: Floats) -> None:
    drift = 0.0
    for f in range(dwell.size - 1):
        if not delays or counts(inputs, f, stage[SINCE_MS]):
            drift += inputs[unsigned(WEIGHTS + f)] * dwell[unsigned(f + 1)]
    stage[DRIFT], stage[TIME] = drift * (side * inputs[DRIFT_SCALE]), stage[TIME] * inputs[TIME_SCALE]


@inlined_helper
def pull_back(
    inputs: Floats,
    dwells: Floats,
    side: float,
    delays: bool,
    stages: Floats,
    n: int,
    by_log_time_scale: float,
    by: Floats,
) -> None:
    """From the stages' slopes, write those by the weights and the noise.

    `by_log_time_scale` is what the time scale does other than through the stages, such as 1 for a density's units.
    """
    n_features = dwells.shape[1] - 1
    for k in range(n):
        stage = stages[k]
        by_log_time_scale += stage[BY_TIME] * stage[TIME] - stage[BY_DRIFT] * stage[DRIFT]
        row, by_drift = unsigned(int(stage[ROW])), stage[BY_DRIFT] * side * inputs[DRIFT_SCALE]
        for f in range(n_features):
            slot = unsigned(WEIGHTS + f)
            begun = not delays or counts(inputs, f, stage[SINCE_MS])
            by[slot] = (by[slot] if k else 0.0) + (by_drift * dwells[row, unsigned(f + 1)] if begun else 0.0)
    by[NOISE] = 2.0 * by_log_time_scale / inputs[NOISE]
