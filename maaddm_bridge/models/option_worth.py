"""Models in which an option has a worth apart from gaze: its utility, or else a weighted mean of its attributes."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from maaddm_bridge.core.density import Values
from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.observations import Observations
from maaddm_bridge.core.parameters import Floats, Parameter
from maaddm_bridge.model import Model
from maaddm_bridge.models.maaddm_parts import attribute_weight, equal_shares, on_screen
from maaddm_bridge.models.utilities import Utility, by_option

# The mean difference between two ratings from 1 to 10, which the parameters' default ranges are made for.
_USUAL_DIFFERENCE = 3.3


class WorthModel(Model):
    @cached_property
    def utility(self) -> Utility | None:
        return Utility(self.spec, self.attributes) if self.spec.utility else None

    @property
    def meanings(self) -> dict[str, str]:
        return super().meanings | (self.utility.meanings if self.utility else {})

    @property
    def settings(self) -> frozenset[str]:
        return super().settings | ({"utility", "parameters"} if self.utility else {"utility"})

    @property
    def columns(self) -> tuple[str, ...]:
        return self.utility.columns if self.utility else ()

    @property
    def utility_parameters(self) -> list[Parameter]:
        return self.utility.parameters if self.utility else []

    def with_utility_parameters(self, own: Sequence[Parameter]) -> list[Parameter]:
        if taken := {p.name for p in self.utility_parameters} & {p.name for p in own}:
            raise ModelError(f"parameters: the model has a `{min(taken)}` of its own. Choose another name.")
        return [*own, *self.utility_parameters]

    def with_utility_text(self, description: str) -> str:
        return f"{description}, with the utility {self.utility.text}" if self.utility else description

    def worth_by_option(self, data: Observations, values: Values) -> Floats:
        """By (..., option, trial), where `values` are by (..., trial). Without their shares, attributes count alike."""
        equal = equal_shares(len(self.attributes))
        values = {**equal, **values}
        if self.utility:
            return self.utility.worth(data, values)
        shares = [by_option(values[name]) for name in equal]
        return np.sum([attribute_weight(i, own, shares) for i, own in enumerate(data.values.T)], axis=0)

    def worth(self, data: Observations, values: Values) -> Floats:
        worth = self.worth_by_option(data, values).reshape(-1, len(data)).T
        return np.where(on_screen(data), worth, data.values[:, :, 0])

    def unit_of_worth(self, data: Observations, moved: Mapping[str, float] | None = None) -> float | None:
        """How far apart the options' worths usually lie, where ratings from 1 to 10 give 1; None if they never do.

        The utility's parameters are at their starts or fixed values, but for those that are `moved`.
        """
        starts = {p.name: p.start for p in self.utility_parameters}
        with np.errstate(all="ignore"):
            worth = self.worth(data, {**starts, **self.spec.fixed, **(moved or {})})
            spreads = np.fmax.reduce(worth, axis=1) - np.fmin.reduce(worth, axis=1)
        spreads = spreads[np.isfinite(spreads) & (spreads > 0)]
        return float(spreads.mean()) / _USUAL_DIFFERENCE if spreads.size else None

    def check_given(self, data: Observations, method: str, given: Mapping[str, float]) -> None:
        super().check_given(data, method, given)
        if self.utility and all(parameter.name in given for parameter in self.utility.parameters):
            self.utility.check_finite(data, {**equal_shares(len(self.attributes)), **given})

    def check_identifiable(self, data: Observations, method: str) -> None:
        """A utility must be finite at both ends of each parameter's range, and each parameter must show."""
        if self.utility is None:
            return
        parameters = self.parameters(data, method)
        starts = equal_shares(len(self.attributes))
        starts |= {p.name: p.start if p.fixed is None else p.fixed for p in parameters}
        free = [p for p in parameters if p.fixed is None]
        ends = ({p.name: p.low + share * (p.high - p.low)} for p in free for share in (1e-6, 1 - 1e-6))
        for moved in ({}, *ends):
            self.utility.check_finite(data, starts | moved)
        read, evidence = self.evidence(data)
        _refuse_confounded([p for p in free if p.name in read], starts, evidence)

    @abstractmethod
    def evidence(self, data: Observations) -> tuple[set[str], Callable[[Values], Floats]]:
        """The function through which worth acts on choices, after the names of the parameters that it reads."""


class WholeOptions(WorthModel):
    """Gaze weighs an option as a whole, by one likelihood."""

    sensitivity: ClassVar[str]  # the parameter that multiplies worth

    def evidence(self, data: Observations) -> tuple[set[str], Callable[[Values], Floats]]:
        read = {self.sensitivity, *(parameter.name for parameter in self.utility_parameters)}
        return read, lambda values: values[self.sensitivity] * self.worth(data, values)[data.present]

    @property
    def methods(self) -> tuple[str, ...]:
        return ("static",)

    def with_utility_text(self, description: str) -> str:
        if self.utility or len(self.attributes) == 1:
            return super().with_utility_text(description)
        return f"{description}; an option's value is the mean of its attributes"


def _refuse_confounded(
    free: Sequence[Parameter], starts: Mapping[str, float], evidence: Callable[[Values], Floats]
) -> None:
    """Refuse parameters that change the evidence in no way that others could not."""
    # A start can be a special point, as where a curvature of 1 makes two terms alike.
    values = dict(starts) | {
        p.name: p.start + 0.0137 * (i + 1) * min(abs(p.start) or 1, p.high - p.start)
        for i, p in enumerate(free)
    }
    changes = []
    for parameter in free:
        step = 1e-5 * (abs(values[parameter.name]) or 1.0)
        up, down = (
            evidence(values | {parameter.name: values[parameter.name] + own}) for own in (step, -step)
        )
        changes.append(
            (up - down).ravel() / max(np.linalg.norm(up - down), 1e-9 * np.linalg.norm(up), 1e-300)
        )
    sizes, axes = np.linalg.eigh(np.array(changes) @ np.transpose(changes) if free else np.eye(1))
    if sizes[0] < 1e-10:
        names = [parameter.name for parameter, part in zip(free, axes[:, 0], strict=True) if abs(part) > 1e-3]
        if len(names) == 1:
            raise ModelError(f"{names[0]} changes no drift on these trials. Give it a value in `fixed`.")
        raise ModelError(
            f"These trials cannot tell {' and '.join(names)} apart: a change in one can be undone by the "
            "rest. Give one of them a value in `fixed`, or leave it out."
        )
