"""Races, in which each option has an accumulator with its own noise, and the first to reach 1 is chosen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.observations import BLANK, Flags, Ints, Observations
from maaddm_bridge.core.parameters import Floats, Parameter
from maaddm_bridge.core.parts import DriftPart
from maaddm_bridge.engines import input_layout
from maaddm_bridge.engines.engine_density import Engine, Packed
from maaddm_bridge.engines.race.accumulators import Accumulators
from maaddm_bridge.engines.simulated_trials import Advance, Delayed
from maaddm_bridge.model.diffusion import DiffusionModel, Inputs
from maaddm_bridge.model.ingredients import EXACT_LAPSE
from maaddm_bridge.models.maaddm import Maaddm

_INGREDIENTS = ("encoding", "latency")


class RaceModel(DiffusionModel):
    """An option's drift is the sum of its `drift_parts`, less `inhibition` times the mean of its rivals'."""

    inhibition: ClassVar[float] = 0.0

    @property
    def allows_absent(self) -> bool:
        return True

    @property
    def settings(self) -> frozenset[str]:
        return super().settings | {"compete"}

    @property
    def meanings(self) -> dict[str, str]:
        return super().meanings | {"sigma": "noise of each option's accumulator, per square-root ms"}

    def check(self) -> None:
        if self.spec.bias or self.spec.cue:
            raise ModelError(
                f"With {len(self.options)} options the model has no start point. Leave out `bias` and `cue`; "
                "`condition` lets the other parameters differ by cue."
            )
        if lacking := [name for name in self.spec.add if name not in _INGREDIENTS]:
            why = " Its urgency is a collapsing bound already." if lacking[0] == "collapse" else ""
            raise ModelError(
                f"A race can add only {' and '.join(_INGREDIENTS)}. Leave out `{lacking[0]}`.{why}"
            )
        super().check()

    def declare(self, data: Observations, method: str) -> list[Parameter]:
        # Only a guess can pick an option that never took part.
        guesses = self.spec.compete == "seen" and self.spec.lapse is None
        return [
            replace(parameter, fixed=EXACT_LAPSE) if guesses and parameter.name == "lapse" else parameter
            for parameter in super().declare(data, method)
            if parameter.name != "z"
        ]

    def inputs(self, method: str) -> Inputs:
        return {slot: given for slot, given in super().inputs(method).items() if slot != input_layout.START}

    def engine(self, method: str) -> Engine:
        from maaddm_bridge.engines.race.engine import race_engine  # numba is slow to import

        return race_engine(len(self.options), one_drift=method == "static" and not self.spec.add)

    def racing(self, data: Observations, seen: Flags | bool = False) -> Flags:
        """Which options take part, given those that have been looked at. Both are by trial and option."""
        off_screen = [option in data.unseen for option in data.options]
        return data.present & (np.array(off_screen) | seen | (self.spec.compete == "all"))

    def contrast(self, feature: Floats, data: Observations) -> Floats:
        """Centred where rivals always inhibit, since then only differences count."""
        present = data.present[:, None]
        feature = np.where(present, feature, 0.0)
        mean = feature.sum(axis=-1, keepdims=True) / present.sum(axis=-1, keepdims=True)
        return (feature - self.inhibition * mean) * present if self.spec.compete == "all" else feature

    def pack(self, data: Observations, method: str, parts: list[DriftPart]) -> Packed:
        from maaddm_bridge.engines.race.engine import packed_race  # numba is slow to import

        shape, counted = (len(data), data.n_cells, len(data.options)), self.counted_dwells(data)
        features = (np.broadcast_to(np.asarray(own, float), shape) for part in parts for own in part.features)
        if method == "static":
            rows, ms, shares = np.arange(len(data)), data.rt_ms, data.shares
            racing = self.racing(data, ever_seen(data))
            by_dwell = (np.einsum("tc,tco->to", shares, feature) for feature in features)
        else:
            rows, cells, ms = data.dwell_row[counted], data.dwell_cell[counted], data.dwell_ms[counted]
            on_cell, first = (cells != BLANK)[:, None], np.searchsorted(rows, rows)
            seen = data.option_seen[cells] & on_cell
            looks = np.cumsum(seen, axis=0)
            racing = self.racing(data)[rows] | ((looks > (looks - seen)[first]) & data.present[rows])
            by_dwell = (feature[rows, cells] * on_cell for feature in features)
        return packed_race(self.trial_rows(data, method, rows), ms, by_dwell, racing, self.inhibition)

    def accumulator(
        self, data: Observations, drift: Floats, inputs: Mapping[int, Floats], rng: np.random.Generator
    ) -> Advance:
        baseline, racing = inputs.get(input_layout.BASELINE, np.zeros(len(data))), self.racing(data)
        return Accumulators(drift, racing, self.inhibition, baseline, inputs[input_layout.NOISE], rng)

    def advance(
        self, data: Observations, method: str, values: Mapping[str, Floats], rng: np.random.Generator
    ) -> Advance:
        advance = super().advance(data, method, values, rng)
        if self.spec.compete == "all":
            return advance
        race, seen_in_trial = advance.inner if isinstance(advance, Delayed) else advance, ever_seen(data)
        assert isinstance(race, Accumulators)

        def join_and_advance(rows: Ints, cells: Ints, duration_ms: Floats) -> tuple[Floats, Ints]:
            seen = (
                seen_in_trial[rows]
                if method == "static"
                else data.option_seen[cells] & (cells != BLANK)[:, None]
            )
            race.racing[rows] |= seen & data.present[rows]
            return advance(rows, cells, duration_ms)

        return join_and_advance


def ever_seen(data: Observations) -> Flags:
    """Whether an option was looked at, by trial and option."""
    return (data.cell_ms > 0) @ data.option_seen


class Race(RaceModel, Maaddm):
    """The maaDDM for three or more options: `urgency`, plus an option's gaze-weighted value less its rivals' mean."""

    inhibition = 1.0

    @property
    def description(self) -> str:
        among = ", of which those seen take part" if self.spec.compete == "seen" else ""
        return f"{super().description}, as a race between {len(self.options)} options{among}"

    @property
    def meanings(self) -> dict[str, str]:
        which = ", on the attribute being looked at" if self._has_phi else " while one is being looked at"
        return super().meanings | {
            "urgency": "drift per ms that all options share",
            "theta": f"weight of the other options{which}",
        }

    def declare(self, data: Observations, method: str) -> list[Parameter]:
        parameters = super().declare(data, method)
        after = 1 + [parameter.name for parameter in parameters].index("sigma")
        # Urgency alone would end a trial in 1 / urgency ms, and noise alone in about 1 / sigma**2.
        start = min(0.6 * parameters[after - 1].start ** 2, 0.008)
        return [
            *parameters[:after],
            Parameter("urgency", 0.0, 0.01, start, limits=(0.0, 1.0)),
            *parameters[after:],
        ]

    def inputs(self, method: str) -> Inputs:
        return super().inputs(method) | {input_layout.BASELINE: "urgency"}

    def typical(self) -> dict[str, float]:
        values = super().typical() | {"t_er": 200.0, "sigma": 0.015, "urgency": 0.0003}
        return values | ({} if self.utility else {"d": 0.00015})
