"""The posterior on coordinates in which it is close to a normal distribution."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr, ndtri

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.individual.mode import Profile, explore
from maaddm_bridge.inference.individual.posterior import Posterior
from maaddm_bridge.inference.individual.ridges import Slice, conditional_covariance, ridge_slices
from maaddm_bridge.inference.parameter_map import ParameterMap

_RIGHT_ANGLE = np.pi / 2
_TIGHT_SD = 0.1
FLAT_VARIANCE = np.pi**2 / 4 - 2  # of the angle of an evenly spread share


class Target:
    """An angle u stands for the share `(1 + sin u) / 2` of its parameter's range. Points are rows.

    Discounts often pile up against 0 or 1. A logit or probit would stretch that pile into a long, bent tail in
    which chains stick; as an angle it is a hump. A multimodal parameter is also warped so that its ragged profile
    becomes flat, and the well-known others are measured from where they are best at that value of it.
    """

    def __init__(self, mapping: ParameterMap) -> None:
        self._posterior = posterior = Posterior(mapping)
        self.size, self.costly = posterior.size, mapping.method != "static"
        self.n_trials = len(mapping.data)
        mode, covariance, profiles = explore(posterior)
        self.mean, self.covariance = self._in_angles(mode, covariance)
        # The best value of a loose parameter wanders between branches, and following it would tear the others apart.
        followed = 1 / (1 + (np.diag(self.covariance) / _TIGHT_SD**2) ** 2)
        followed[posterior.multimodal] = 0.0
        self._warps = {index: _Warp(profile, _angle(mode), followed) for index, profile in profiles.items()}
        self._at_mode = mode, covariance

    def ridge(self) -> list[Slice]:
        # A walk takes as long as a thousand draws of a cheap likelihood, and a hundred of a costly one.
        slices = ridge_slices(self._posterior, *self._at_mode, walks=4 if self.costly else 1)
        return [Slice(own.log_mass, *self._in_angles(own.centre, own.covariance)) for own in slices]

    def covariance_at(self, point: Floats) -> Floats:
        """That of a normal distribution with the posterior's curvature at one point."""
        centre = ndtri(np.clip(self._shares(point[None])[0][0], 0.005, 0.995))
        smooth = np.setdiff1d(np.arange(self.size), self._posterior.multimodal)
        return self._in_angles(centre, conditional_covariance(self._posterior.information(centre), smooth))[1]

    def _in_angles(self, centre: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """A normal distribution on the posterior's own coordinates, as one on these."""
        spread, multimodal = np.sqrt(np.diag(covariance)) + 1e-9, self._posterior.multimodal
        stretch = (_angle(centre + spread) - _angle(centre - spread)) / (2 * spread)
        mean, covariance = _angle(centre), covariance * np.outer(stretch, stretch)
        mean[multimodal], covariance[multimodal, multimodal] = 0.0, FLAT_VARIANCE
        return mean, covariance

    def _shares(self, points: Floats) -> tuple[Floats, Floats]:
        """The shares of the ranges, and the log Jacobian: minus infinity outside them."""
        bins = {i: warp.bin_of(points[:, i]) for i, warp in self._warps.items()}
        for i, warp in self._warps.items():
            points = points + warp.offsets[bins[i]]
        points = np.minimum(np.maximum(points, -_RIGHT_ANGLE), _RIGHT_ANGLE)
        shares = 0.5 + 0.5 * np.sin(points)
        with np.errstate(divide="ignore"):
            log_jacobian = 0.5 * np.log((shares * (1 - shares)).prod(axis=1))
        for i, warp in self._warps.items():
            log_jacobian += warp.log_stretch[bins[i]]
            shares[:, i] = np.interp(shares[:, i], warp.levels, warp.edges)
        return shares, log_jacobian

    def inside(self, points: Floats) -> np.ndarray:
        return np.isfinite(self._shares(points)[1])

    def natural(self, points: Floats) -> Floats:
        return self._posterior.values(self._shares(points)[0])

    def log_density(self, points: Floats) -> Floats:
        shares, log_density = self._shares(points)
        inside = np.isfinite(log_density)
        log_density[inside] += self._posterior.log_density_of_shares(shares[inside])
        return log_density


class _Warp:
    """Bins over a multimodal parameter's range. Each keeps some mass, in case the profile is wrong there."""

    def __init__(self, profile: Profile, centre: Floats, followed: Floats) -> None:
        heights = np.exp(profile.log_density - profile.log_density.max())
        sharp, blunt = heights[1:] + heights[:-1], heights[1:] ** 0.4 + heights[:-1] ** 0.4
        inner = 0.8 * sharp / sharp.sum() + 0.19 * blunt / blunt.sum() + 0.005 / len(sharp)
        masses = np.concatenate([[0.005 * profile.shares[0]], inner, [0.005 * (1 - profile.shares[-1])]])
        self.edges = np.concatenate([[0.0], profile.shares, [1.0]])
        self.levels = np.append(0.0, masses.cumsum() / masses.sum())
        self.log_stretch = np.log(np.diff(self.edges) / np.diff(self.levels))
        self.offsets = followed * (_angle(profile.at((self.edges[1:] + self.edges[:-1]) / 2)) - centre)
        self._limits = np.arcsin(2 * self.levels[1:-1] - 1)

    def bin_of(self, angles: Floats) -> np.ndarray:
        return np.searchsorted(self._limits, angles)


def _angle(probit: Floats) -> Floats:
    return np.arcsin(2 * ndtr(probit) - 1)
