"""The posterior on unbounded coordinates."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr, ndtri

from maaddm_bridge.design import Design
from maaddm_bridge.parameters import Floats

_EDGE = 1e-12
_DIFFERENCE_STEP = 1e-5


class Posterior:
    """A coordinate u stands for the share `Phi(u)` of its parameter's range, so a flat prior is a unit normal.

    A rough parameter is then given a warp: a piecewise-linear map under which its ragged marginal is about
    normal too. Points are rows.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        self.size = len(design.free)
        self.low = np.array([parameter.low for parameter in design.free])
        self.width = np.array([parameter.high for parameter in design.free]) - self.low
        self.start = ndtri((np.array([parameter.start for parameter in design.free]) - self.low) / self.width)
        self.rough = [i for i, parameter in enumerate(design.free) if parameter.rough]
        self._shaped = [
            (i, parameter) for i, parameter in enumerate(design.free) if parameter.family != "uniform"
        ]
        self._warps: dict[int, tuple[Floats, Floats, Floats]] = {}

    def warp(self, index: int, edges: Floats, masses: Floats) -> None:
        """Spread a coordinate's normal mass over bins of its range (as shares of it) in these proportions."""
        masses = masses / masses.sum()
        self._warps[index] = (np.append(0.0, masses.cumsum()), edges, np.log(np.diff(edges) / masses))

    def natural(self, u: Floats) -> Floats:
        return self._transform(u)[0]

    def _transform(self, u: Floats) -> tuple[Floats, Floats]:
        """The natural values, and the log prior density of u."""
        shares = ndtr(u) * (1 - 2 * _EDGE) + _EDGE
        log_prior = -0.5 * np.einsum("ij,ij->i", u, u)
        for i, (levels, edges, log_stretch) in self._warps.items():
            log_prior += log_stretch[np.searchsorted(levels[1:-1], shares[:, i])]
            shares[:, i] = np.interp(shares[:, i], levels, edges)
        values = self.low + self.width * shares
        for i, parameter in self._shaped:
            log_prior += parameter.log_prior(values[:, i])[0]
        return values, log_prior

    def log_density(self, u: Floats) -> Floats:
        values, log_prior = self._transform(u)
        return self.design.log_likelihood(values) + log_prior

    def with_gradient(self, u: Floats) -> tuple[Floats, Floats]:
        """The log density and its gradient, before any warp is set."""
        if not self.design.blocks[0].likelihood.has_gradient:
            steps = _DIFFERENCE_STEP * np.vstack([np.zeros(self.size), np.eye(self.size), -np.eye(self.size)])
            around = self.log_density((u[:, None] + steps).reshape(-1, self.size)).reshape(len(u), -1)
            with np.errstate(invalid="ignore"):
                rise = around[:, 1 : self.size + 1] - around[:, self.size + 1 :]
            return around[:, 0], rise / (2 * _DIFFERENCE_STEP)
        values, log_prior = self._transform(u)
        total, gradient = self.design.with_gradient(values)
        for i, parameter in self._shaped:
            gradient[:, i] += parameter.log_prior(values[:, i])[1]
        return total + log_prior, gradient * self.width * np.exp(-0.5 * u * u) / np.sqrt(2 * np.pi) - u
