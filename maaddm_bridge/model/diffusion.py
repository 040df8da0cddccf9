"""Models in which evidence accumulates to a bound, at a drift that depends on the cell being looked at."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from pkgutil import resolve_name
from typing import Any, cast

import numpy as np

from maaddm_bridge.core.density import Density, Values
from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.gaze_habits import Gaze
from maaddm_bridge.core.observations import BLANK, NO_RESPONSE, Flags, Ints, Observations
from maaddm_bridge.core.parameters import Floats, Parameter
from maaddm_bridge.core.parts import DriftPart, Part
from maaddm_bridge.engines import input_layout
from maaddm_bridge.engines.engine_density import Engine, EngineDensity, Packed
from maaddm_bridge.engines.joint.looks import why_not_joint
from maaddm_bridge.engines.joint.packing import with_gaze
from maaddm_bridge.engines.joint.pilot import change_hazard
from maaddm_bridge.engines.joint.simulator import run_joint_trials
from maaddm_bridge.engines.simulated_trials import (
    Advance,
    Delayed,
    RunningTrials,
    run_static_trials,
    run_trials,
)
from maaddm_bridge.engines.wiener.simulator import Diffusion
from maaddm_bridge.model.base import Model
from maaddm_bridge.model.ingredients import MEANINGS, added_parameters, basic_parameters, with_spread_prior

Inputs = dict[int, str | Part]

# Named and not imported, since numba is slow to import and a simulation needs none of it.
_PLAIN, _VARIED = (f"maaddm_bridge.engines.wiener.{name}:ENGINE" for name in ("plain", "varied"))
_MARCH, _SHAPED_MARCH = (f"maaddm_bridge.engines.march.{name}:ENGINE" for name in ("plain", "shaped"))
_ADDED_INPUTS: dict[str, Inputs] = {
    "collapse": {input_layout.COLLAPSE: "collapse"},
    "leak": {input_layout.LEAK: "leak"},
    "sv": {input_layout.SV: Part(lambda sv, sigma: sv * sigma / math.sqrt(1000))},
    "st": {input_layout.ST: "st"},
    "encoding": {input_layout.ENCODE: "t_encode"},
    "pull": {input_layout.PULL: "pull", input_layout.T_PULL: "t_pull"},
    "lean": {input_layout.LEAN: "lean", input_layout.APPEAL: "appeal"},
}


class DiffusionModel(Model):
    """A subclass gives `drift_parts`, and adds their parameters in `declare`. It needs no compiled code.

    It then has all three methods, lapses, censoring, every ingredient of `add`, slopes and a simulator.
    """

    @abstractmethod
    def drift_parts(self, data: Observations) -> list[DriftPart]:
        """The summands of each option's drift per ms. The evidence moves by the first's less the second's."""

    @property
    def meanings(self) -> dict[str, str]:
        return MEANINGS | {
            f"latency_{name}": f"ms of accumulation before {name} counts" for name in self.attributes
        }

    @property
    def methods(self) -> tuple[str, ...]:
        return ("static", "exact", "joint")

    @property
    def settings(self) -> frozenset[str]:
        return frozenset({"lapse", "blanks", "bias", "cue", "add"})

    def check(self) -> None:
        if "lean" in self.spec.add and "joint" not in self.methods:
            raise ModelError(
                f"`lean` belongs to the joint method, which the {self.description} lacks. Leave it out."
            )

    def why_not(self, method: str, data: Observations) -> str | None:
        if "lean" in self.spec.add and method != "joint":
            return "`lean` is about where gaze goes, which only the joint method models."
        if "encoding" in self.spec.add and method == "static":
            return "The static method has no order of events, so it cannot tell an encoding time from t_er."
        return why_not_joint(data) if method == "joint" else None

    def ingredients(self, method: str) -> tuple[str, ...]:
        """Those of `add` that this method has, and the joint method's own."""
        return tuple(dict.fromkeys((*self.spec.add, "st", "pull"))) if method == "joint" else self.spec.add

    def declare(self, data: Observations, method: str) -> list[Parameter]:
        clock_ms, added = self.clock_ms(data, method)[data.choice != NO_RESPONSE], self.ingredients(method)
        if not (clock_ms > 0).any():
            clock_ms = np.array([2000.0])
        clock_ms = np.sort(clock_ms[clock_ms > 0])
        basic = basic_parameters(self.spec, method, clock_ms, "st" in added)
        declared = basic + added_parameters(self.spec, added, self.attributes, clock_ms, basic[0])
        return list(map(with_spread_prior, declared)) if "st" in added and method != "static" else declared

    def typical(self) -> dict[str, float]:
        latencies = {f"latency_{name}": 100.0 + 200.0 * i for i, name in enumerate(self.attributes)}
        added = {
            "collapse": 0.15,
            "leak": 0.5,
            "sv": 0.5,
            "st": 100.0,
            "t_encode": 150.0,
            "pull": 0.9,
            "t_pull": 450.0,
            "lean": 0.5,
            "appeal": 0.1,
        }
        return added | latencies

    def check_given(self, data: Observations, method: str, given: Mapping[str, float]) -> None:
        if not given.get("collapse") or "st" in self.ingredients(method):
            return
        highest = {parameter.name: parameter.high for parameter in self.declare(data, method)}
        waits_ms = sum(given.get(name, highest.get(name, 0.0)) for name in ("t_er", "t_encode"))
        meet_ms = 1000 / given["collapse"]
        if (late := self.clock_ms(data, method) - waits_ms >= meet_ms).any():
            raise ModelError(
                f"{data.place(int(late.argmax()))}: with collapse = {given['collapse']:g} the bounds meet after "
                f"{meet_ms:.0f} ms, before the response ({late.sum()} trials in all). Lower it, or let it be fitted."
            )

    def inputs(self, method: str) -> Inputs:
        """The engine's inputs other than the drift, each as a parameter's name or as a part."""
        inputs: Inputs = {
            input_layout.NOISE: "sigma",
            input_layout.START: "z",
            input_layout.T_ER: "t_er",
            input_layout.LAPSE: "lapse",
        }
        for name in self.ingredients(method):
            inputs |= _ADDED_INPUTS.get(name, {})
        return inputs

    def engine(self, method: str) -> Engine:
        """The quickest engine that takes all of this model's inputs."""
        given = self.inputs(method).keys()
        if given & {input_layout.ST, input_layout.LEAK}:
            shaped = given & {
                input_layout.LEAK,
                input_layout.LEAN,
                input_layout.COLLAPSE,
                input_layout.SV,
                input_layout.SZ,
            }
            return resolve_name(_SHAPED_MARCH if shaped else _MARCH)
        varied = given & {input_layout.SV, input_layout.SZ, input_layout.COLLAPSE} or self._delays(method)
        return resolve_name(_VARIED if varied else _PLAIN)

    def contrast(self, feature: Floats, data: Observations) -> Floats:
        """What the engine's accumulators take of a feature whose last axis is the options, along that axis."""
        return feature[..., :1] - feature[..., 1:]

    def counted_dwells(self, data: Observations) -> Flags:
        """Which rows of the dwells the exact method's clock runs through."""
        return (data.dwell_cell != BLANK) | (self.spec.blanks == "noise")

    def clock_ms(self, data: Observations, method: str) -> Floats:
        """Each trial's decision time plus t_er."""
        if method == "static":
            return data.rt_ms
        return np.bincount(data.dwell_row, data.dwell_ms * self.counted_dwells(data), len(data)).astype(float)

    def density(self, data: Observations, method: str) -> Density:
        self.check_given(data, method, self.spec.fixed)
        parts = self.drift_parts(data)
        packed = self.pack(data, method, parts)
        if method == "joint":
            baseline = partial(change_hazard, leans="lean" in self.spec.add)
            packed = with_gaze(packed, data, self.counted_dwells(data), baseline)
        inputs, slot = self.inputs(method), input_layout.WEIGHTS
        for part in parts:
            inputs[slot] = part
            if "latency" in self.spec.add and part.attribute:
                onsets = range(slot + packed.n_features, slot + packed.n_features + len(part.features))
                inputs |= dict.fromkeys(onsets, f"latency_{part.attribute}")
            slot += len(part.features)
        return EngineDensity(self.engine(method), packed, inputs)

    def pack(self, data: Observations, method: str, parts: list[DriftPart]) -> Packed:
        """The trials as the engine takes them. A static trial is one dwell, with its cells' mean features."""
        clock_ms, features = self.clock_ms(data, method), [own for part in parts for own in part.features]
        if method == "static":
            rows, ms = np.arange(len(data)), clock_ms
            by_dwell = [self._by_cell(feature, data, method)[:, 0] for feature in features]
        else:
            counted = self.counted_dwells(data)
            rows, cells, ms = data.dwell_row[counted], data.dwell_cell[counted], data.dwell_ms[counted]
            on_cell = (cells != BLANK)[:, None]
            by_dwell = [self._by_cell(feature, data, method)[rows, cells] * on_cell for feature in features]
        dwells = np.column_stack([ms, np.stack(by_dwell, axis=-1).reshape(len(rows), -1)])
        return Packed(self.trial_rows(data, method, rows), np.ascontiguousarray(dwells), len(features))

    def trial_rows(self, data: Observations, method: str, rows: Ints) -> Floats:
        """The trials as `input_layout` describes them, given the trial of each packed dwell."""
        clock_ms = self.clock_ms(data, method)
        bounds = np.searchsorted(rows, np.arange(len(data) + 1))
        per_ms = np.where(
            data.choice == NO_RESPONSE, 0.0, -np.log(data.present.sum(axis=1) * input_layout.MEAN_GUESS_MS)
        )
        log_guess = per_ms - clock_ms / input_layout.MEAN_GUESS_MS
        return np.column_stack([data.choice, clock_ms, log_guess, bounds[:-1], bounds[1:]])

    def drift(
        self, data: Observations, method: str, values: Values, since_ms: Floats | None = None
    ) -> Floats:
        """The drift per ms by trial, looked-at cell and accumulator; with latencies, `since_ms` into accumulation.

        A last cell stands for BLANK. The static method has one cell before it: the mean by gaze share.
        """
        shape = self._by_cell(np.zeros(1), data, method).shape
        total = np.zeros((shape[1] + 1, shape[2], len(data))).transpose(2, 0, 1)
        with np.errstate(all="ignore"):
            for part in self.drift_parts(data):
                waits = since_ms is not None and part.attribute is not None
                counts = values[f"latency_{part.attribute}"] <= since_ms if waits else True  # type: ignore[operator]
                for weight, feature in zip(part(values), part.features, strict=True):
                    if np.any(weight):
                        by_trial = np.reshape(weight * counts, (-1, 1, 1))
                        total[:, :-1] += by_trial * self._by_cell(feature, data, method)
        if (wrong := ~np.isfinite(total).all(axis=(1, 2))).any():
            raise ModelError(
                f"{data.place(int(wrong.argmax()))} has no finite drift. Check its values' utility."
            )
        return total

    def simulate(
        self,
        data: Observations,
        method: str,
        values: Mapping[str, Floats],
        gaze: Gaze,
        rng: np.random.Generator,
    ) -> Observations:
        advance, t_er = self.advance(data, method, values, rng), self.non_decision_ms(method, values, rng)
        if method == "static":
            return run_static_trials(data, advance, t_er, values["lapse"], self.spec, rng)
        trials = RunningTrials(data, advance, t_er, values["lapse"], self.spec, rng)
        if method == "joint":
            return run_joint_trials(trials, cast(Diffusion | Delayed, advance), gaze, values, rng)
        return run_trials(trials, gaze, rng)

    def advance(
        self, data: Observations, method: str, values: Mapping[str, Floats], rng: np.random.Generator
    ) -> Advance:
        """These trials' evidence at their start, ready to be moved on dwell by dwell."""
        inputs = {
            slot: values[given] if isinstance(given, str) else given(values)[0]
            for slot, given in self.inputs(method).items()
        }
        if not self._delays(method):
            return self.accumulator(data, self.drift(data, method, values), inputs, rng)
        zeros, staggered = np.zeros(len(data)), "latency" in self.spec.add
        onsets = np.sort(
            [zeros, *(values[f"latency_{name}"] for name in self.attributes if staggered)], axis=0
        )
        drifts = [self.drift(data, method, values, since_ms if staggered else None) for since_ms in onsets]
        inner = self.accumulator(data, np.concatenate(drifts, axis=1), inputs, rng)
        return Delayed(inner, drifts[0].shape[1], inputs.get(input_layout.ENCODE, zeros), onsets[1:].T)

    def accumulator(
        self, data: Observations, drift: Floats, inputs: Mapping[int, Floats], rng: np.random.Generator
    ) -> Advance:
        """The simulator that goes with `engine`."""
        drift, start = drift[:, :, 0], inputs[input_layout.START]
        if input_layout.SV in inputs:
            drift = drift + (inputs[input_layout.SV] * rng.standard_normal(len(data)))[:, None]
        if input_layout.SZ in inputs:
            if (inputs[input_layout.SZ] >= 2 * np.minimum(start, 1 - start)).any():
                raise ModelError(
                    f"Participant {data.participant}: start points in z +- sz / 2 would lie beyond a bound. "
                    "Make sz smaller, or z nearer to 0.5."
                )
            start = start + inputs[input_layout.SZ] * (rng.random(len(data)) - 0.5)
        collapse, leak = inputs.get(input_layout.COLLAPSE, 0.0), inputs.get(input_layout.LEAK, 0.0)
        return Diffusion(drift, inputs[input_layout.NOISE], start, rng, collapse, leak)

    def non_decision_ms(self, method: str, values: Mapping[str, Floats], rng: np.random.Generator) -> Floats:
        """Each trial's time from decision to response. With `st` it is log-normal, of that SD and mean `t_er`."""
        if "st" not in self.ingredients(method):
            return values["t_er"]
        variance = np.log1p((values["st"] / np.maximum(values["t_er"], 1e-9)) ** 2)
        return values["t_er"] * rng.lognormal(-variance / 2, np.sqrt(variance))

    def _delays(self, method: str) -> bool:
        return not {"encoding", "latency"}.isdisjoint(self.ingredients(method))

    def _by_cell(self, feature: Any, data: Observations, method: str) -> Floats:
        """A feature by trial, looked-at cell and accumulator."""
        feature = np.asarray(feature, dtype=np.float64)
        own = self.contrast(np.broadcast_to(feature, (*feature.shape[:-1], len(self.options))), data)
        own = np.broadcast_to(own, (len(data), data.n_cells, own.shape[-1]))
        return (own * data.shares[:, :, None]).sum(axis=1, keepdims=True) if method == "static" else own
