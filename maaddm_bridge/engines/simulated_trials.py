"""Running simulated trials dwell by dwell, for any way of accumulating evidence."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import cast

import numpy as np

from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.gaze_habits import Gaze
from maaddm_bridge.core.observations import BLANK, NO_RESPONSE, Flags, Ints, Observations
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.core.spec import ModelSpec
from maaddm_bridge.engines.input_layout import MEAN_GUESS_MS
from maaddm_bridge.engines.wiener.simulator import Diffusion

# (rows, cells, duration_ms) -> (ms until a decision or NaN, the option decided on). A cell may be BLANK.
Advance = Callable[[Ints, Ints, Floats], tuple[Floats, Ints]]

LONGEST_TRIAL_MS = 600_000.0


class Delayed:
    """An `Advance` that waits `encode_ms`, and whose drift changes after each of `onsets_ms` more (by trial).

    The inner one has its `n_cells` drifts once for each span between onsets.
    """

    def __init__(self, inner: Advance, n_cells: int, encode_ms: Floats, onsets_ms: Floats) -> None:
        self.inner, self._n_cells, self._since_ms = inner, n_cells, -encode_ms
        self._edges = np.pad(onsets_ms, ((0, 0), (1, 1)), constant_values=((0, 0), (0.0, np.inf)))

    @property
    def position(self) -> Floats:
        """That of an inner diffusion, which counts as the middle until encoding is over."""
        return np.where(self._since_ms > 0, cast(Diffusion, self.inner).position, 0.5)

    def __call__(self, rows: Ints, cells: Ints, duration_ms: Floats) -> tuple[Floats, Ints]:
        reached, choice = np.full(len(rows), np.nan), np.full(len(rows), NO_RESPONSE)
        edges = np.clip(self._edges[rows] - self._since_ms[rows, None], 0.0, duration_ms[:, None])
        for span, (begin, end) in enumerate(pairwise(edges.T)):
            live = np.flatnonzero(np.isnan(reached) & (end > begin))
            own_cells = span * self._n_cells + cells[live] % self._n_cells
            ms, choice[live] = self.inner(rows[live], own_cells, (end - begin)[live])
            reached[live] = begin[live] + ms
        self._since_ms[rows] += duration_ms
        return reached, choice


class RunningTrials:
    """The clocks of trials that are being simulated. Gaze goes on for `t_er` ms of the model's after the decision."""

    def __init__(
        self,
        data: Observations,
        advance: Advance,
        t_er: Floats,
        lapse: Floats,
        spec: ModelSpec,
        rng: np.random.Generator,
    ) -> None:
        self.data, self._advance, self._t_er, self._spec = data, advance, t_er, spec
        # The clock time until the response, which is infinite until the decision.
        self._due_ms, self.choice = _guesses(data, lapse, rng)
        self.guessed = np.isfinite(self._due_ms)
        self._rt_ms, self._limit_ms = np.zeros(len(data)), spec.deadline_ms or LONGEST_TRIAL_MS
        self._dwells: list[tuple[Ints, Ints, Floats]] = []

    def decided(self, rows: Ints) -> Flags:
        return np.isfinite(self._due_ms[rows])

    def to_go_ms(self, rows: Ints) -> Floats:
        """Until the response or the deadline."""
        return np.minimum(self._due_ms[rows], self._limit_ms - self._rt_ms[rows])

    def going(self, rows: Ints) -> Flags:
        return (self._due_ms[rows] > 0) & (self._rt_ms[rows] < self._limit_ms - 1e-6)

    def spend(
        self, rows: Ints, cells: Ints, ms: Floats, counted: bool, until_decision: bool = False
    ) -> Floats:
        """Let up to `ms` pass, on the model's clock too if `counted`. Gives the ms that did."""
        ms = np.minimum(ms, self._limit_ms - self._rt_ms[rows])
        if counted:
            undecided = np.flatnonzero(~self.decided(rows))
            decision_ms, decision = self._advance(rows[undecided], cells[undecided], ms[undecided])
            made = ~np.isnan(decision_ms)
            decided = rows[undecided[made]]
            self._due_ms[decided], self.choice[decided] = (
                decision_ms[made] + self._t_er[decided],
                decision[made],
            )
            if until_decision:
                ms[undecided[made]] = decision_ms[made]
            ms = np.minimum(ms, self._due_ms[rows])
            self._due_ms[rows] -= ms
        self._rt_ms[rows] += ms
        return ms

    def wait(self, rows: Ints, gap_ms: Floats, between: bool) -> None:
        """Spend a time off the cells: `between` dwells, or before the first."""
        blanks = np.full(len(rows), BLANK)
        gap_ms = self.spend(rows, blanks, gap_ms, between and self._spec.blanks == "noise")
        if between:
            self.record(rows, blanks, gap_ms)

    def record(self, rows: Ints, cells: Ints, ms: Floats) -> None:
        self._dwells.append((rows, cells, ms))

    def finished(self) -> Observations:
        """The trials with their new responses, and the dwells that were recorded."""
        row, cell, ms = (np.concatenate(column) for column in zip(*self._dwells, strict=True))
        answered, kept = _answered(self.data, self.choice, self._rt_ms, self._due_ms > 0, self._spec), ms > 0
        return answered.with_dwells(row[kept], cell[kept], ms[kept])


def run_trials(trials: RunningTrials, gaze: Gaze, rng: np.random.Generator) -> Observations:
    """New responses and dwells, with gaze that ignores the decision."""
    rows, cells, order = np.arange(len(trials.data)), np.full(len(trials.data), BLANK), 0
    while rows.size:
        gap_ms, cells, dwell_ms = gaze.look(order, rows, cells, rng)
        trials.wait(rows, gap_ms, order > 0)
        trials.record(rows, cells, trials.spend(rows, cells, dwell_ms, counted=True))
        going = trials.going(rows)
        rows, cells, order = rows[going], cells[going], order + 1
    return trials.finished()


def run_static_trials(
    data: Observations,
    advance: Advance,
    t_er: Floats,
    lapse: Floats,
    spec: ModelSpec,
    rng: np.random.Generator,
) -> Observations:
    """New responses under one drift per trial, that of cell 0. The dwells are stretched to the new RTs."""
    rt_ms, choice = _guesses(data, lapse, rng)
    rows, limit_ms = np.flatnonzero(np.isinf(rt_ms)), spec.deadline_ms or LONGEST_TRIAL_MS
    decision_ms, choice[rows] = advance(rows, np.zeros_like(rows), limit_ms - t_er[rows])
    rt_ms[rows] = decision_ms + t_er[rows]
    answered = _answered(data, choice, rt_ms, ~(rt_ms <= limit_ms), spec)
    stretch = answered.rt_ms / np.fmax(data.rt_ms, np.bincount(data.dwell_row, data.dwell_ms, len(data)))
    return replace(answered, dwell_ms=data.dwell_ms * stretch[data.dwell_row])


def _guesses(data: Observations, lapse: Floats, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """The time and option of each trial's guess; the time is infinite where the trial is no lapse."""
    guessed = rng.random(len(data)) < lapse
    time_ms = np.where(guessed, rng.exponential(MEAN_GUESS_MS, len(data)), np.inf)
    if data.present.all():
        return time_ms, rng.integers(len(data.options), size=len(data))
    return time_ms, (rng.random(data.present.shape) + data.present).argmax(axis=1)


def _answered(
    data: Observations, choice: Ints, rt_ms: Floats, late: np.ndarray, spec: ModelSpec
) -> Observations:
    if spec.deadline_ms is None and late.any():
        raise ModelError(
            f"{data.place(int(late.argmax()))}: no response in {LONGEST_TRIAL_MS / 60_000:g} simulated minutes. "
            "Check that t_er is in ms and that d and sigma are per ms, or set deadline_ms."
        )
    rt_ms = np.where(late, spec.deadline_ms or np.nan, rt_ms)
    return replace(data, choice=np.where(late, NO_RESPONSE, choice), rt_ms=rt_ms)
