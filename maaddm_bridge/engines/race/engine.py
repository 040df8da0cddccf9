"""The race's engine: each option has its own accumulator, and the first to reach 1 is chosen.

An option's drift is BASELINE plus its weighted features, less the inhibition times the mean of its rivals'. A dwell's
row holds its duration, the inhibition per rival, and the range of rows of `extra` that list its features that are not
0, as (option, feature, value). A trial's row ends with the dwell at which each option joins the race.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy import uintp as unsigned

from maaddm_bridge.core.observations import Flags
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines.engine_density import Engine, Packed
from maaddm_bridge.engines.input_layout import (
    BASELINE,
    CHOICE,
    CLOCK_MS,
    ENCODE,
    END,
    FIRST,
    NOISE,
    T_ER,
    WEIGHTS,
)
from maaddm_bridge.engines.race.one_bound import N_CELLS, STAGES_SHAPE, steady, switching
from maaddm_bridge.engines.trial_loop import entry_point, trial_loop
from maaddm_bridge.engines.wiener.stages import (
    ROW,
    SINCE_MS,
    STAGE_COLUMNS,
    TIME,
    counts,
    cut_stages,
    n_features_of,
)
from maaddm_bridge.kernel import inlined_helper

_PER_RIVAL, _FIRST_ENTRY, _END_ENTRY = range(1, 4)
_JOINS = END + 1
# A stage's row ends with each option's drift.
_DRIFTS = STAGE_COLUMNS
_COARSE_SIZE = math.prod(STAGES_SHAPE)


@inlined_helper
def _fill_drifts(extra: Floats, inputs: Floats, dwell: Floats, delays: bool, stage: Floats) -> None:
    """Each option's, at unit noise. That of an option that has not joined means nothing."""
    per_noise, summed = 1 / inputs[NOISE], 0.0
    for column in range(unsigned(_DRIFTS), unsigned(stage.size)):
        stage[column] = 0.0
    for entry in range(unsigned(int(dwell[_FIRST_ENTRY])), unsigned(int(dwell[_END_ENTRY]))):
        option, feature = int(extra[entry, 0]), int(extra[entry, 1])
        if not delays or counts(inputs, feature, stage[SINCE_MS]):
            worth = inputs[unsigned(WEIGHTS + feature)] * extra[entry, 2]
            stage[unsigned(_DRIFTS + option)] += worth
            summed += worth
    shared, own = inputs[BASELINE] - summed * dwell[_PER_RIVAL], 1 + dwell[_PER_RIVAL]
    for column in range(unsigned(_DRIFTS), unsigned(stage.size)):
        stage[column] = (shared + own * stage[column]) * per_noise


@inlined_helper
def _pull_back(
    inputs: Floats, dwells: Floats, extra: Floats, stages: Floats, n: int, by_distance: float, by: Floats
) -> None:
    """From the slopes by each stage's drifts, write those by the weights, the baseline and the noise."""
    per_noise = 1 / inputs[NOISE]
    for k in range(n):
        stage, summed = stages[unsigned(k)], 0.0
        dwell = dwells[unsigned(int(stage[ROW]))]
        for column in range(unsigned(_DRIFTS), unsigned(stage.size)):
            summed += stage[column]
        by[BASELINE] += summed * per_noise
        for entry in range(unsigned(int(dwell[_FIRST_ENTRY])), unsigned(int(dwell[_END_ENTRY]))):
            option, feature = int(extra[entry, 0]), int(extra[entry, 1])
            if counts(inputs, feature, stage[SINCE_MS]):
                own = stage[unsigned(_DRIFTS + option)]
                by_worth = (own - (summed - own) * dwell[_PER_RIVAL]) * per_noise
                by[unsigned(WEIGHTS + feature)] += by_worth * extra[entry, 2]
    # The noise only scales the distance and all drifts.
    by_scale = by_distance * per_noise + by[BASELINE] * inputs[BASELINE]
    for slot in range(WEIGHTS, WEIGHTS + n_features_of(inputs)):
        by_scale += by[slot] * inputs[slot]
    by[NOISE] = -by_scale * per_noise


@inlined_helper
def _has_delays(inputs: Floats) -> bool:
    summed = inputs[ENCODE]
    for slot in range(WEIGHTS + n_features_of(inputs), inputs.size):
        summed += inputs[slot]
    return bool(summed > 0)


def _passage(one_drift: bool) -> Any:
    """With `one_drift` a trial is one stage, and the grid is not compiled."""

    @inlined_helper
    def passage(
        inputs: Floats,
        trial: Floats,
        dwells: Floats,
        extra: Floats,
        log_floor: float,
        by: Floats,
        stages: Floats,
        work: Floats,
    ) -> float:
        winner, distance, log, by_distance = int(trial[CHOICE]), 1 / inputs[NOISE], 0.0, 0.0
        left_ms, delays = trial[CLOCK_MS] - inputs[T_ER], not one_drift and _has_delays(inputs)
        n = cut_stages(_fill_drifts, extra, inputs, trial, dwells, left_ms, delays, stages)
        for slot in range(by.size):
            by[slot] = 0.0
        for option in range(stages.shape[1] - _DRIFTS):
            first, wins, column = 0, option == winner, _DRIFTS + option
            while first < n and (stages[first, ROW] < trial[_JOINS + option] or stages[first, TIME] <= 0):
                stages[first, column] = 0.0
                first += 1
            if first == n:
                if wins:
                    return -math.inf
                continue
            if one_drift:
                ms = stages[0, TIME]
                own, slope, by_travel = steady(distance, stages[0, column] * ms, ms, wins)
                stages[0, column] = by_travel * ms
            else:
                coarse, cells = (
                    work[:_COARSE_SIZE].reshape(STAGES_SHAPE),
                    work[_COARSE_SIZE:].view(np.float32),
                )
                durations, drifts = stages[first:n, TIME], stages[first:n, column]
                own, slope = switching(distance, durations, drifts, wins, by.size > 0, coarse, cells)
            log, by_distance = log + own, by_distance + slope
        if by.size:
            _pull_back(inputs, dwells, extra, stages, n, by_distance, by)
        return log

    return passage


_steady_passage, _switching_passage = _passage(True), _passage(False)


@entry_point
def _run_steady(arrays: tuple[Any, ...]) -> None:
    trial_loop(_steady_passage, arrays)


@entry_point
def _run_switching(arrays: tuple[Any, ...]) -> None:
    trial_loop(_switching_passage, arrays)


def race_engine(n_options: int, *, one_drift: bool) -> Engine:
    analytic, columns = frozenset({NOISE, BASELINE, WEIGHTS}), _DRIFTS + n_options
    if one_drift:
        return Engine(_run_steady, analytic, 0, columns)
    # The grid works in single precision. The inputs without slopes are times, which can take a long step.
    return Engine(_run_switching, analytic, _COARSE_SIZE + N_CELLS // 2, columns, smallest_step=0.5)


def packed_race(
    trials: Floats, dwell_ms: Floats, features: Iterable[Floats], racing: Flags, inhibition: float
) -> Packed:
    """Each feature, and `racing`, is by dwell and option. An option that has joined stays to the trial's end."""
    listed = []
    for feature, by_dwell in enumerate(features):
        dwell, option = np.nonzero(np.where(racing, by_dwell, 0.0))
        listed.append(np.column_stack([dwell, option, np.full(len(dwell), feature), by_dwell[dwell, option]]))
    entries = np.concatenate(listed, dtype=np.float64)
    entries = entries[np.argsort(entries[:, 0], kind="stable")]
    bounds = np.searchsorted(entries[:, 0], np.arange(len(dwell_ms) + 1))
    per_rival = inhibition / np.maximum(racing.sum(axis=1) - 1, 1)
    dwells = np.column_stack([dwell_ms, per_rival, bounds[:-1], bounds[1:]])
    first, end = trials[:, [FIRST, END]].T.astype(int)
    raced = np.pad(racing.cumsum(axis=0), ((1, 0), (0, 0)))
    trials = np.column_stack([trials, end[:, None] - (raced[end] - raced[first])])
    return Packed(np.ascontiguousarray(trials), dwells, len(listed), np.ascontiguousarray(entries[:, 1:]))
