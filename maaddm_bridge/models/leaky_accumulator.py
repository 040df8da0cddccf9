"""The gaze-dependent leaky accumulator (GLA; Molter, Thomas, Huettel, Heekeren & Mohr, 2022).

At each fixation every option's total loses the share `leak`, and gains the option's worth: in full if it is looked
at, else times `theta`. The choice is a softmax of the totals. So it needs no RTs and no durations.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_softmax

from maaddm_bridge.core.density import Density, FunctionDensity, Values
from maaddm_bridge.core.gaze_habits import Gaze
from maaddm_bridge.core.observations import BLANK, NO_RESPONSE, Observations
from maaddm_bridge.core.parameters import Floats, Parameter
from maaddm_bridge.models.option_worth import WholeOptions
from maaddm_bridge.models.utilities import by_option


class LeakyAccumulator(WholeOptions):
    sensitivity = "beta"

    @property
    def description(self) -> str:
        return self.with_utility_text("gaze-dependent leaky accumulator (GLA)")

    @property
    def meanings(self) -> dict[str, str]:
        return super().meanings | {
            "beta": "consistency of choices, per unit of accumulated value",
            "leak": "share of the accumulated value that is lost at each fixation",
            "theta": "weight of an option while it is not looked at",
        }

    @property
    def settings(self) -> frozenset[str]:
        return frozenset({"utility", "parameters"} if self.utility else ())

    @property
    def needs_rt(self) -> bool:
        return False

    @property
    def needs_durations(self) -> bool:
        return False

    @property
    def allows_absent(self) -> bool:
        return True

    def declare(self, data: Observations, method: str) -> list[Parameter]:
        start = 0.3 / (self.unit_of_worth(data) or 1.0)
        own = [
            # A utility's parameters change the unit of worth, so only the order of magnitude is known.
            Parameter("beta", 0.0, 1000 * start, start, (0.0, np.inf), "lognormal", (start, 2.0)),
            Parameter("leak", 0.0, 1.0, 0.3, limits=(0.0, 1.0)),
            Parameter("theta", -1.0, 2.0, 0.6, null=1.0),
        ]
        return self.with_utility_parameters(own)

    def log_probabilities(self, data: Observations) -> Callable[[Values], Floats]:
        """A function that gives those of each choice, by point, option and trial."""
        dwell = np.repeat(
            np.arange(len(data.dwell_row)), (data.dwell_fixations * (data.dwell_cell != BLANK)).astype(int)
        )
        row = data.dwell_row[dwell]
        age = np.searchsorted(row, row, side="right") - 1 - np.arange(len(row))
        # Each fixation adds to the options that it is on, and to one more row, the trial's total.
        fixation, option = np.nonzero(
            np.pad(data.option_seen, ((0, 0), (0, 1)), constant_values=True)[data.dwell_cell[dwell]]
        )
        shape = (len(data.options) + 1, len(data))
        adds_to = csr_array(
            (np.ones(len(fixation)), (option * len(data) + row[fixation], fixation)),
            (shape[0] * shape[1], len(row)),
        )

        def of(values: Values) -> Floats:
            kept = np.atleast_2d(1 - values["leak"]).T
            left = (
                (kept ** np.arange(age.max() + 1)[:, None])[age]
                if len(kept) == 1
                else kept[row] ** age[:, None]
            )
            looks = (adds_to @ left).T.reshape(-1, *shape)
            seen, every = looks[:, :-1], looks[:, -1:]
            totals = self.worth_by_option(data, values) * (seen + by_option(values["theta"]) * (every - seen))
            return log_softmax(np.where(data.present.T, by_option(values["beta"]) * totals, -np.inf), axis=-2)

        return of

    def density(self, data: Observations, method: str) -> Density:
        of, trials, answered = self.log_probabilities(data), np.arange(len(data)), data.choice != NO_RESPONSE
        return FunctionDensity(
            lambda values: np.where(answered, of(values)[:, data.choice, trials], 0.0), len(data)
        )

    def simulate(
        self,
        data: Observations,
        method: str,
        values: Mapping[str, Floats],
        gaze: Gaze,
        rng: np.random.Generator,
    ) -> Observations:
        logs = self.log_probabilities(data)(values)[0]
        return replace(data, choice=(logs + rng.gumbel(size=logs.shape)).argmax(axis=0))

    def variants(self) -> dict[str, dict[str, Any]]:
        return {
            "leak and discount": {},
            "leak=0": {"fixed": {"leak": 0.0}},
            "theta=1": {"fixed": {"theta": 1.0}},
        }

    def typical(self) -> dict[str, float]:
        """Molter et al.'s means, with a consistency that suits values from 1 to 10."""
        return {"beta": 0.3, "leak": 0.29, "theta": 0.69}
