"""The gaze-weighted linear accumulator model (GLAM; Thomas, Molter, Krajbich, Heekeren & Mohr, 2019)."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from maaddm_bridge.core.observations import Observations
from maaddm_bridge.core.parameters import Floats, Parameter
from maaddm_bridge.core.parts import DriftPart
from maaddm_bridge.models.option_worth import WholeOptions
from maaddm_bridge.models.race import RaceModel, ever_seen
from maaddm_bridge.models.utilities import by_option

GLAM_LAPSE = 0.05


class Glam(WholeOptions, RaceModel):
    sensitivity = "tau"

    @property
    def description(self) -> str:
        return self.with_utility_text("gaze-weighted linear accumulator model (GLAM)")

    @property
    def meanings(self) -> dict[str, str]:
        return super().meanings | {
            "v": "drift per ms of an option that is far ahead of the rest",
            "theta": "weight of an option while it is not looked at; published as gamma",
            "tau": "sensitivity to an option's lead over the best other one, per unit of value",
        }

    @property
    def settings(self) -> frozenset[str]:
        return super().settings - {"add", "blanks"}

    def declare(self, data: Observations, method: str) -> list[Parameter]:
        declared = {parameter.name: parameter for parameter in super().declare(data, method)}
        rate, unit = declared["sigma"].start ** 2, self.unit_of_worth(data) or 1.0
        lapse = GLAM_LAPSE if self.spec.lapse is None else self.spec.lapse
        own = [
            Parameter("v", 0.0, 0.01, min(1.2 * rate, 0.008), limits=(0.0, 1.0)),
            Parameter("theta", -2.0, 2.0, 0.3, null=1.0),
            Parameter("tau", 0.0, 20.0 / unit, 0.7 / unit, limits=(0.0, np.inf)),
            replace(declared["sigma"], start=declared["sigma"].start / 2),
            replace(declared["t_er"], fixed=0.0),
            replace(declared["lapse"], fixed=lapse),
        ]
        return self.with_utility_parameters(own)

    def drift_parts(self, data: Observations) -> list[DriftPart]:
        shares, racing = (data.shares @ data.option_seen).T, self.racing(data, ever_seen(data)).T
        names = [parameter.name for parameter in self.utility_parameters]

        def drifts(v: Any, theta: Any, tau: Any, *own: Any) -> list[Floats]:
            worth = self.worth_by_option(data, dict(zip(names, own, strict=True)))
            signal = np.where(racing, worth * (shares + (1 - shares) * by_option(theta)), -np.inf)
            second, best = np.split(np.sort(signal, axis=-2)[..., -2:, :], 2, axis=-2)
            lead = signal - np.where(signal == best, second, best)
            drift = np.where(racing, by_option(v) * expit(by_option(tau) * np.nan_to_num(lead)), 0.0)
            return list(np.moveaxis(drift, -2, 0))

        return [DriftPart(drifts, list(np.eye(len(data.options))), names=["v", "theta", "tau", *names])]

    def variants(self) -> dict[str, dict[str, Any]]:
        return {"theta free": {}, "theta=1": {"fixed": {"theta": 1.0}}}

    def typical(self) -> dict[str, float]:
        return {"v": 0.0007, "theta": 0.2, "tau": 0.9, "sigma": 0.009}
