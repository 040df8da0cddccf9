"""The posterior on unbounded coordinates, for finding its mode and for other samplers."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr, ndtri

from maaddm_bridge.core.parameters import Floats, Parameter
from maaddm_bridge.inference.parameter_map import ParameterMap

_EDGE = 1e-12
# A parameter is a scale if it starts within this share of its range from 0.
_NEAR_BOTTOM = 0.35


class Posterior:
    """A coordinate u stands for the share `Phi(u)` of its parameter's range. Points are rows.

    A scale such as d or sigma lies near the bottom of its range where the data are good, and can span orders of
    magnitude where they are poor. Its range is shared out evenly in the logarithm of the value plus an offset.
    """

    def __init__(self, mapping: ParameterMap) -> None:
        self.mapping, priors = mapping, mapping.priors
        self.size = len(priors)
        low, high, start = np.array([(own.low, own.high, own.start) for own in priors]).T
        offsets = np.array(list(map(_offset_of, priors)))
        self._low, self._offsets, self._rates = low, offsets, np.log1p((high - low) / offsets)
        self.start = ndtri(np.log1p((start - low) / offsets) / self._rates)
        self.multimodal = [i for i, own in enumerate(priors) if own.multimodal]
        self.scales = np.flatnonzero(offsets < high - low)
        self._shaped = [(i, own) for i, own in enumerate(priors) if own.family != "uniform"]

    def __call__(self, u: Floats) -> tuple[float, Floats]:
        """The log density at one point, up to a constant, and its gradient."""
        density, gradient = self.with_gradient(np.asarray(u, dtype=np.float64)[None])
        return float(density[0]), gradient[0]

    def natural(self, u: Floats) -> dict[str, Floats]:
        """The parameters by label, from coordinates along the last axis."""
        return self.mapping.report(self.values(ndtr(u)))

    def log_likelihood(self, values: Mapping[str, float]) -> tuple[float, dict[str, float]]:
        """With no prior, at natural values by label; and its slope by each."""
        total, gradient = self.mapping.with_gradient(self.mapping.points_of(values)[None])
        slopes = gradient[0] @ np.linalg.inv(self.mapping.to_reported)
        return float(total[0]), dict(zip(self.mapping.labels, slopes.tolist(), strict=True))

    def values(self, shares: Floats) -> Floats:
        return self._low + self._offsets * np.expm1(self._rates * (shares * (1 - 2 * _EDGE) + _EDGE))

    def _log_prior(self, shares: Floats, values: Floats) -> Floats:
        """As a density of the shares."""
        return shares @ self._rates + sum(
            parameter.log_prior(values[:, i])[0] for i, parameter in self._shaped
        )

    def log_density_of_shares(self, shares: Floats) -> Floats:
        values = self.values(shares)
        return self.mapping.log_likelihood(values) + self._log_prior(shares, values)

    def log_density(self, u: Floats) -> Floats:
        return self.log_density_of_shares(ndtr(u)) - 0.5 * (u * u).sum(axis=1)

    def with_gradient(self, u: Floats) -> tuple[Floats, Floats]:
        values = self.values(ndtr(u))
        total, gradient = self.mapping.with_gradient(values)
        for i, parameter in self._shaped:
            gradient[:, i] += parameter.log_prior(values[:, i])[1]
        gradient += 1 / (values - self._low + self._offsets)
        total += self._log_prior(ndtr(u), values) - 0.5 * (u * u).sum(axis=1)
        return total, gradient * self._stretch(u) - u

    def information(self, u: Floats) -> Floats:
        """About the curvature at one point, from the spread of the trials' gradients."""
        information = self.mapping.likelihood.scores(self.values(ndtr(u))[None])[1][0]
        return information * np.outer(self._stretch(u), self._stretch(u)) + np.eye(self.size)

    def _stretch(self, u: Floats) -> Floats:
        by_share = self._rates * (self.values(ndtr(u)) - self._low + self._offsets)
        return by_share * np.exp(-0.5 * u * u) / np.sqrt(2 * np.pi)


def _offset_of(prior: Parameter) -> float:
    room, width = prior.start - prior.low, prior.high - prior.low
    if prior.family == "lognormal":
        return room / 100
    is_scale = (
        prior.low >= 0 and room < _NEAR_BOTTOM * width and not (prior.multimodal or prior.high_in_words)
    )
    # An offset far beyond the range makes the shares even.
    return room / 2 if is_scale else 1e6 * width
