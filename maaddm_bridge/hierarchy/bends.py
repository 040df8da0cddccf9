"""Straightening the ridges that the logit bends.

Parameters trade off about linearly on their own scales: a larger phi calls for a smaller d. Where one is so
loose that its logit saturates, that ridge is an S in coordinates, and normal proposals fall off it. Shifting
the firm coordinates by a function of the loose ones straightens it, and changes no volume.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from maaddm_bridge.hierarchy.population import Population, natural
from maaddm_bridge.observations import Ints
from maaddm_bridge.parameters import Floats

# The posterior SD, in logits, from which a parameter counts as loose.
_LOOSE = 0.45
# Shrinks a fitted bend towards none, with the weight of this many draws.
_RIDGE = 10.0


@dataclass(frozen=True)
class Bends:
    firm: Ints  # the coordinates that are shifted
    to_loose: Floats  # turns coordinates into the logits of the loose cells
    line: Floats  # intercept and slope of the best line through the logistic, by participant and loose cell
    pull: (
        Floats  # the change in the firm coordinates' gradient per unit of each cell's departure from its line
    )

    @classmethod
    def none(cls, n_participants: int, n_coordinates: int) -> Bends:
        empty = np.empty((0, n_coordinates))
        return cls(np.arange(0), empty, np.empty((2, n_participants, 0)), np.empty((n_participants, 0, 0)))

    @classmethod
    def through(
        cls, population: Population, coordinates: Floats, deviations: Floats, precision: Floats
    ) -> Bends:
        """From draws by participant, their deviations from their conditional means, and a usual precision."""
        variances = (coordinates @ population.to_cells.T).var(axis=0).mean(axis=0)
        loose = np.concatenate(
            [[variances[own].mean() > _LOOSE**2] * len(variances[own]) for own in population.coordinates]
        )
        firm, to_loose = np.flatnonzero(~loose), population.to_cells[loose]
        logits = coordinates @ to_loose.T
        shares, centred = natural(logits, 0.0, 1.0), logits - logits.mean(axis=0)
        slope = (centred * shares).sum(axis=0) / np.maximum((centred**2).sum(axis=0), 1e-12)
        line = np.array([(shares - slope * logits).mean(axis=0), slope])
        inputs = (shares - line[0] - slope * (logits - deviations @ to_loose.T)).swapaxes(0, 1)
        inputs = inputs - inputs.mean(axis=1, keepdims=True)
        products = inputs.mT @ inputs
        products += (products * _RIDGE / len(logits) + 1e-12) * np.eye(len(to_loose))
        shift = np.linalg.solve(products, inputs.mT @ deviations[..., firm].swapaxes(0, 1))
        return cls(firm, to_loose, line, precision[:, firm[:, None], firm] @ shift.mT)

    def departures(self, coordinates: Floats) -> Floats:
        logits = coordinates @ self.to_loose.T
        return 0.5 + 0.5 * np.tanh(0.5 * logits) - self.line[0] - self.line[1] * logits

    def shift(self, curvature: Floats, spreads: Floats) -> Floats:
        """How far each coordinate moves per unit of departure. A narrow population holds it back."""
        shift = np.zeros((len(curvature), len(spreads), len(self.to_loose)))
        precision = curvature[:, self.firm[:, None], self.firm] + np.diag(spreads[self.firm] ** -2)
        shift[:, self.firm] = np.linalg.solve(precision, self.pull)
        return shift
