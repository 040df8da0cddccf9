"""Sparing a costly likelihood the proposals that a cheap emulator of it expects to be refused."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from maaddm_bridge.core.parameters import Floats

# Points this far under the best log density, beyond half their dimension, do not shape the emulator.
_DEPTH = 9.0
_POINTS_PER_TERM, _MAX_POINTS, _RIDGE = 3, 3000, 1e-3
# The least chance of passing, in case the emulator is wrong, and the share of the posterior that passes for certain.
_LEAST_CHANCE, _CERTAIN = 0.2, 0.25
# An emulator whose error over the posterior is larger would only make the weights more uneven.
_MAX_ERROR = 0.7


@dataclass(frozen=True)
class Screen:
    """A polynomial for the log density, of degree 3 where there are points enough.

    A proposal passes with a chance in proportion to its emulated weight, up to a cap (Tierney 1994). That chance
    is part of the proposal's density, so the chains stay exact however poor the emulator is.
    """

    centre: Floats
    whiten: Floats
    products: np.ndarray  # each term's three factors, of which 0 stands for the constant
    coefficients: Floats
    log_cap: float

    @classmethod
    def fitted(
        cls, points: Floats, log_density: Floats, log_proposal: Floats, weights: Floats
    ) -> Screen | None:
        """From evaluated points, their density under the proposal to be screened, and their posterior weights."""
        size = points.shape[1]
        depth = (log_density.max() - log_density) / (_DEPTH + size / 2)
        rows = np.flatnonzero(depth < 1)[-_MAX_POINTS:]
        cubic = np.array(list(combinations_with_replacement(range(size + 1), 3)))
        simpler = [cubic, cubic[(cubic[:, 0] == 0) | (cubic[:, 0] == cubic[:, 2])]]
        products = next((own for own in simpler if _POINTS_PER_TERM * len(own) <= len(rows)), None)
        if products is None:
            return None
        centre = points[rows].mean(axis=0)
        root = np.linalg.cholesky(np.atleast_2d(np.cov(points[rows].T)))
        whiten = np.asarray(np.linalg.inv(root).T, dtype=np.float64)
        terms, emphasis = _terms((points[rows] - centre) @ whiten, products), 1 - depth[rows] ** 2
        gram = (terms.T * emphasis) @ terms + _RIDGE * len(rows) * np.diag(products[:, 0] > 0)
        coefficients = np.linalg.solve(gram, terms.T @ (emphasis * (log_density[rows] - log_density.max())))
        errors = terms @ coefficients - log_density[rows] + log_density.max()
        if np.average(errors**2, weights=weights[rows]) > _MAX_ERROR**2:
            return None
        log_cap = np.quantile(
            terms @ coefficients - log_proposal[rows],
            1 - _CERTAIN,
            weights=weights[rows],
            method="inverted_cdf",
        )
        return cls(centre, whiten, products, coefficients, float(log_cap))

    def chance(self, points: Floats, log_proposal: Floats) -> Floats:
        emulated = _terms((points - self.centre) @ self.whiten, self.products) @ self.coefficients
        return np.exp(np.clip(emulated - log_proposal - self.log_cap, np.log(_LEAST_CHANCE), 0))


def _terms(standard: Floats, products: np.ndarray) -> Floats:
    factors = np.vstack([np.ones(len(standard)), standard.T])
    return (factors[products[:, 0]] * factors[products[:, 1]] * factors[products[:, 2]]).T
