"""The multi-attribute attentional drift-diffusion model of Yang & Krajbich (2023)."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from maaddm_bridge.core.density import Values
from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.observations import Observations
from maaddm_bridge.core.parameters import Floats, Parameter
from maaddm_bridge.core.parts import DriftPart
from maaddm_bridge.model import DiffusionModel
from maaddm_bridge.model.ingredients import EXACT_LAPSE as EXACT_LAPSE
from maaddm_bridge.models import maaddm_parts
from maaddm_bridge.models.option_worth import WorthModel

MEANINGS = {
    "d": "drift per ms and unit of value",
    "theta": "weight of the other option, on the attribute being looked at",
    "phi": "weight of the other attribute of the option being looked at",
    "gamma": "weight of the other option's other attribute",
    "eta": "bonus for the option being looked at, in units of value",
    "omega": "weight of the first attribute",
}


class Maaddm(WorthModel, DiffusionModel):
    @property
    def description(self) -> str:
        if not self._has_phi:
            return self.with_utility_text("attentional drift-diffusion model (aDDM)")
        rule = {"product": "= theta x phi", "free": "free"}.get(self.spec.gamma, f"= {self.spec.gamma}")
        gamma = f", gamma {rule}" if self._has_theta else ""
        weights = ", equal attribute weights" if self.spec.no_omega else ""
        return self.with_utility_text(
            f"multi-attribute attentional drift-diffusion model (maaDDM){gamma}{weights}"
        )

    @property
    def meanings(self) -> dict[str, str]:
        later = enumerate(self.attributes[1:-1], 2)
        return (
            super().meanings
            | MEANINGS
            | ({} if self._has_phi else {"theta": "weight of the option that is not being looked at"})
            | {
                f"omega_{i}": f"share of {name} in the weight that earlier attributes leave"
                for i, name in later
            }
            | {f"weight_{name}": f"weight of {name}" for name in self.attributes}
        )

    @property
    def settings(self) -> frozenset[str]:
        reads = {
            "gamma": self._has_theta and self._has_phi,
            "no_omega": self._has_omega,
            "discount": self.utility is not None,
        }
        return super().settings | {"additive", "unseen"} | {name for name in reads if reads[name]}

    @property
    def _has_theta(self) -> bool:
        return len(self.options) - len(self.spec.unseen) > 1

    @property
    def _has_phi(self) -> bool:
        return self._has_omega or (len(self.attributes) > 1 and self.spec.discount == "cell")

    @property
    def _has_omega(self) -> bool:
        return len(self.attributes) > 1 and (self.utility is None or self.utility.of_each)

    def check(self) -> None:
        super().check()
        if self.spec.response != "free":
            raise ModelError(
                "The maaDDM is for free responses. For interrogation, choose a gaze drift model."
            )
        if self.utility and "latency" in self.spec.add:
            raise ModelError(
                "A utility joins the attributes, so they cannot each have a latency. Leave out one of the two."
            )

    def declare(self, data: Observations, method: str) -> list[Parameter]:
        spec, shared = self.spec, super().declare(data, method)
        sigma = next(parameter.start for parameter in shared if parameter.name == "sigma")
        d = Parameter("d", 0.0, 0.01, 0.4 * min(sigma, 0.1) ** 2, limits=(-1.0, 1.0))
        eta = Parameter("eta", -10.0, 20.0, 0.5, fixed=None if spec.additive else 0.0, null=0.0)
        # The static method keeps the paper's prior. Bounds at 0 and 1 would bias estimates near them.
        theta = Parameter("theta", *((0.0, 1.0) if method == "static" else (-1.0, 2.0)), 0.5, null=1.0)
        if spec.discount == "cell":  # a utility need not be defined for a value whose sign is reversed
            theta = replace(theta, low=0.0, limits=(0.0, math.inf))
        free_gamma = self._has_theta and self._has_phi and spec.gamma == "free"
        own = [
            theta.unused_if(not self._has_theta, 1.0),
            replace(theta, name="phi").unused_if(not self._has_phi),
            replace(theta, name="gamma", start=0.3).unused_if(not free_gamma),
            eta,
            *(share.unused_if(spec.no_omega or not self._has_omega) for share in self._attribute_shares()),
        ]
        if self.utility:
            d, own[own.index(eta)] = self._on_utility_scale(data, d, eta)
        return self.with_utility_parameters([d, *shared, *own])

    def _attribute_shares(self) -> list[Parameter]:
        """Shares whose beta priors make all sets of attribute weights equally likely."""
        count = len(self.attributes)
        return [
            Parameter(name, 0.0, 1.0, 1 / (count - i), (0.0, 1.0), family, (1.0, count - i - 1.0))
            for i, name in enumerate(maaddm_parts.share_names(count))
            for family in ["beta" if i < count - 2 else "uniform"]
        ]

    def _on_utility_scale(
        self, data: Observations, d: Parameter, eta: Parameter
    ) -> tuple[Parameter, Parameter]:
        """The two parameters whose size depends on the unit of worth, which a utility's parameters can change."""
        free = [p for p in self.utility_parameters if p.name not in self.spec.fixed]
        ends = ({p.name: end} for p in free for end in (p.low, p.high))
        units = [unit for moved in ({}, *ends) if (unit := self.unit_of_worth(data, moved))]
        unit, start = units[0] if units else 1.0, d.start
        smallest = max(min(units, default=1.0), unit / 1000)
        d = Parameter("d", 0.0, d.high / smallest, start / unit)
        if smallest < unit / 2:
            # A flat prior would favour the utilities whose unit is small, since they leave d more room.
            d = replace(d, family="lognormal", shape=(d.start, 3.0))
        return d, replace(eta, low=eta.low * unit, high=eta.high * unit, start=eta.start * unit)

    def drift_parts(self, data: Observations) -> list[DriftPart]:
        values = (
            [self.utility.part(data)] if self.utility else maaddm_parts.value_parts(data, self.spec.gamma)
        )
        unseen = [maaddm_parts.unseen_part(data, self.spec.unseen)] if self.spec.unseen else []
        return [*values, maaddm_parts.bonus_part(data), *unseen]

    def evidence(self, data: Observations) -> tuple[set[str], Callable[[Values], Floats]]:
        read = {name for part in self.drift_parts(data) for name in part.names}
        visible = np.pad(data.visible, ((0, 0), (0, 1)))
        return read, lambda values: self.drift(data, "exact", values)[visible]

    def derived(self, values: Mapping[str, Floats]) -> dict[str, Floats]:
        reported = {}
        if self._has_theta and self._has_phi and self.spec.gamma != "free":
            reported["gamma"] = maaddm_parts.gaze_weights(
                self.spec.gamma, values["theta"], values["phi"], None
            )[3]
        if self._has_omega and len(self.attributes) > 2 and not self.spec.no_omega:
            shares = [values[name] for name in maaddm_parts.share_names(len(self.attributes))]
            for i, name in enumerate(self.attributes):
                reported[f"weight_{name}"] = maaddm_parts.attribute_weight(i, 1.0, shares)
        return reported

    def variants(self) -> dict[str, dict[str, Any]]:
        if not (self._has_theta and self._has_phi):
            name = "theta" if self._has_theta else "phi"
            if not (self._has_theta or self._has_phi):
                return super().variants()
            if not (self.spec.additive and self._has_theta):
                return {f"{name} free": {}, f"{name}=1": {"fixed": {name: 1.0}}}
        if self.spec.additive:
            bonus = {"gamma": "product", "fixed": {"theta": 1.0}}
            return {"amplify": {"additive": False}, "bonus": bonus, "both": {}}
        discounts: dict[str, dict[str, Any]] = {
            f"gamma={rule}": {"gamma": rule} for rule in maaddm_parts.GAMMA_RULES
        }
        discounts |= {f"{name}=1": {"gamma": "product", "fixed": {name: 1.0}} for name in ("theta", "phi")}
        if self.spec.no_omega or not self._has_omega:
            return discounts
        return discounts | {
            f"{name},no_omega": change | {"no_omega": True} for name, change in discounts.items()
        }

    def typical(self) -> dict[str, float]:
        """Yang & Krajbich's group means for their clothing task."""
        values = super().typical() | {"t_er": 512.0, "sigma": 0.03, "theta": 0.41, "phi": 0.61, "gamma": 0.22}
        values |= {} if self.utility else {"d": 0.00073}
        return values | ({"omega": 0.71} if len(self.attributes) == 2 else {})
