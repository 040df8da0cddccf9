"""Simulating gaze and choices together, with no time step.

A change of option is proposed at the highest hazard that the evidence or the pull allows, and kept in proportion to
the hazard then (thinning). It is drawn anew at the decision, and where the pull begins to rise.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.gaze_habits import Gaze
from maaddm_bridge.core.observations import BLANK, NO_RESPONSE, Flags, Ints, Observations
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines.joint.baseline import (
    HazardRegression,
    circumstances,
    kinds,
    leads,
    value_differences,
)
from maaddm_bridge.engines.joint.looks import Looks, require_two_options
from maaddm_bridge.engines.joint.pilot import change_hazard, pull_strength
from maaddm_bridge.engines.simulated_trials import Delayed, RunningTrials
from maaddm_bridge.engines.wiener.simulator import Diffusion

# Habits that come with no recording are turned into one of this many trials and looks.
_DRAWN_TRIALS, _DRAWN_LOOKS = 400, 6


def run_joint_trials(
    trials: RunningTrials,
    evidence: Diffusion | Delayed,
    gaze: Gaze,
    values: Mapping[str, Floats],
    rng: np.random.Generator,
) -> Observations:
    """New responses and dwells. The `evidence` is what the trials advance."""
    require_two_options(trials.data)
    if gaze.replays:
        raise ModelError(
            "The joint method makes its own gaze, so it cannot replay any. Use the exact method."
        )
    attentive = ~trials.guessed
    lean, pull = np.tanh(values.get("lean", 0.0)) * attentive, values["pull"] * attentive
    t_pull, appeal = values["t_pull"], values["appeal"] * attentive if "appeal" in values else None
    eyes, rows = _Eyes(trials, gaze, appeal, rng), np.arange(len(pull))
    eyes.begin(rows, gaze.cells_after(rows, eyes.cell, rng))
    while (rows := rows[trials.going(rows)]).size:
        option, decided = eyes.option(rows), trials.decided(rows)
        after = np.exp(np.where(option == trials.choice[rows], -pull[rows], pull[rows]))
        until_rise_ms = trials.to_go_ms(rows) - 1.5 * t_pull[rows]
        waits = decided & (until_rise_ms > 1e-6)
        highest = np.where(decided, np.maximum(after * ~waits, 1.0), 1 + np.abs(lean[rows]))
        change_ms, stay_ms = eyes.until_change(rows, highest), eyes.stay_ms[rows] - eyes.ms[rows]
        wanted_ms = np.minimum(change_ms, stay_ms)
        allowed_ms = np.minimum(wanted_ms, np.where(waits, until_rise_ms, np.inf))
        spent_ms = trials.spend(rows, eyes.cell[rows], allowed_ms, counted=True, until_decision=True)
        eyes.ms[rows] += spent_ms
        favour = (2 * evidence.position[rows] - 1) * (1 - 2 * option)
        pulled = (after - 1) * pull_strength(trials.to_go_ms(rows), t_pull[rows])
        kept = highest * rng.random(len(rows)) < 1 + np.where(decided, pulled, -lean[rows] * favour)
        changes = change_ms < stay_ms
        moves = (spent_ms == wanted_ms) & (kept | ~changes) & trials.going(rows)
        eyes.move(rows[moves], changes[moves])
    eyes.record(np.arange(len(pull)))
    return trials.finished()


class _Eyes:
    """The look that each trial is in, and its baseline hazards."""

    def __init__(
        self, trials: RunningTrials, gaze: Gaze, appeal: Floats | None, rng: np.random.Generator
    ) -> None:
        data, self._trials, self._gaze, self._rng = trials.data, trials, gaze, rng
        recorded = gaze.habits.recorded or _drawn(data, gaze, rng)
        looks, self._differences = Looks.of(recorded), value_differences(data, recorded)
        self._change = change_hazard(recorded, leans=appeal is not None)
        self._appeal = np.zeros(len(data)) if appeal is None else appeal * leads(data, recorded)
        stays = ~looks.changes & ~looks.last
        self._stay = HazardRegression(looks, recorded, stays).fit() if stays.any() else None
        self.cell, self._order = np.full(len(data), BLANK), np.full(len(data), -1)
        self.ms, self._scale = np.zeros(len(data)), np.ones(len(data))
        self._kind, self._spent_ms = np.zeros(len(data), np.int64), np.zeros((len(data), data.n_cells))
        self.stay_ms = np.full(len(data), np.inf)  # when the look would move within its option

    def option(self, rows: Ints) -> Ints:
        return self.cell[rows] // self._differences.shape[1]

    def until_change(self, rows: Ints, factor: Floats) -> Floats:
        """The ms until the next change of option, at this multiple of the baseline."""
        kind, ms = self._kind[rows], self.ms[rows]
        more = self._rng.standard_exponential(len(rows)) / (factor * self._scale[rows])
        return np.maximum(self._change.time_of(kind, self._change.exposure(kind, ms) + more) - ms, 1e-6)

    def record(self, rows: Ints) -> None:
        self._trials.record(rows, self.cell[rows], self.ms[rows])

    def move(self, rows: Ints, changes: Flags) -> None:
        """End these looks, and begin one on the other option or on another cell of the same."""
        self.record(rows)
        cells, before = np.arange(self._trials.data.n_cells), self.cell[rows]
        elsewhere = cells // self._differences.shape[1] != self.option(rows)[:, None]
        allowed = (elsewhere == changes[:, None]) & (cells != before[:, None])
        self.begin(rows, self._gaze.cells_after(rows, before, self._rng, allowed))

    def begin(self, rows: Ints, cells: Ints) -> None:
        self._order[rows] = order = self._order[rows] + 1
        later = bool(order.any())
        self._trials.wait(rows, self._gaze.gaps_ms(later, len(rows), self._rng), later)
        before, before_ms = self.cell[rows], self.ms[rows]
        self._spent_ms[rows, before] += before_ms
        own = circumstances(self._differences[rows], cells, order, before_ms, self._spent_ms[rows])
        self._kind[rows] = kinds(cells, order, before, self._differences.shape[1])
        self.cell[rows], self.ms[rows], self._scale[rows] = cells, 0.0, self._change.scale(own)
        self._scale[rows] *= np.exp(self._appeal[rows] * (2 * self.option(rows) - 1))
        if self._stay is not None:
            exposure = self._rng.standard_exponential(len(rows)) / self._stay.scale(own)
            self.stay_ms[rows] = self._stay.time_of(self._kind[rows], exposure)


def _drawn(data: Observations, gaze: Gaze, rng: np.random.Generator) -> Observations:
    """Gaze from habits alone, on trials with equal values and no response."""
    rows, cells, looks = np.zeros(_DRAWN_TRIALS, np.int64), np.full(_DRAWN_TRIALS, BLANK), []
    for order in range(_DRAWN_LOOKS):
        _, cells, ms = gaze.look(order, rows, cells, rng)
        looks.append((np.arange(_DRAWN_TRIALS), cells, ms))
    # The end of the last look is known, and a sliver of one more says so.
    looks.append((np.arange(_DRAWN_TRIALS), gaze.cells_after(rows, cells, rng), np.full(_DRAWN_TRIALS, 1e-6)))
    blank = data.take(rows)
    blank = replace(blank, choice=np.full(_DRAWN_TRIALS, NO_RESPONSE), values=np.zeros_like(blank.values))
    return blank.with_dwells(*(np.concatenate(column) for column in zip(*looks, strict=True)))
