"""Where a posterior's mass lies: its mode and curvature, and the profile of each multimodal parameter.

The exact likelihood has a cusp in t_er wherever a trial's decision crosses a change of gaze, and a drop
wherever a fast trial turns into a lapse. Gradients mislead there, so such a parameter is scanned instead.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.individual.posterior import Posterior

_COARSE_POINTS, _FINE_BINS = 50, 150
# How far under the best log density the upward scan stops, and how far under it the fine bins reach.
_HOPELESS, _NEGLIGIBLE = 30.0, 11.0
_NEWTON_STEPS, _RESTARTS, _SEARCH = 5, 4, {"ftol": 1e-7, "gtol": 0.05, "maxiter": 10}
# In SDs of the posterior, as the trials' gradients suggest it; and how far the curvature may depart from theirs.
_NEARBY, _CURVATURE_STEP, _CURVATURES = 2.0, 0.2, (0.25, 25.0)
# The share of the scan's last move that its next one starts from.
_TREND = 0.7
# The scan is repeated from its best point if an SD there differs by more than this share.
_SAME_SD = 0.3
_IMPOSSIBLE = 1e12


@dataclass(frozen=True)
class Profile:
    """The best log density along one parameter's range, and the points that attain it."""

    shares: Floats
    log_density: Floats
    points: Floats

    def at(self, shares: Floats) -> Floats:
        return np.column_stack([np.interp(shares, self.shares, column) for column in self.points.T])


def maximise_likelihood(posterior: Posterior) -> tuple[Floats, bool]:
    """The natural values of highest likelihood within the parameters' ranges, and whether the search settled."""
    mode, covariance, _ = explore(posterior)
    mapping, centre = posterior.mapping, posterior.values(ndtr(mode))
    spread = np.sqrt(np.diag(covariance)) + 0.01
    scale = (posterior.values(ndtr(mode + spread)) - posterior.values(ndtr(mode - spread))) / 2

    def cost(steps: Floats) -> tuple[float, Floats]:
        total, gradient = mapping.with_gradient((centre + scale * steps)[None])
        return min(-total[0], _IMPOSSIBLE), -gradient[0] * scale

    shares = np.tile([[1e-9], [1 - 1e-9]], posterior.size)
    bounds = ((posterior.values(shares) - centre) / scale).T
    # Every parameter moves at first. That can stall on a cusp, so the smooth ones then settle alone.
    found = minimize(cost, np.zeros(posterior.size), jac=True, method="L-BFGS-B", bounds=bounds)
    bounds[posterior.multimodal] = found.x[posterior.multimodal, None]
    found = minimize(cost, found.x, jac=True, method="L-BFGS-B", bounds=bounds)
    return centre + scale * found.x, found.get("status") != 1


def explore(posterior: Posterior) -> tuple[Floats, Floats, dict[int, Profile]]:
    """The mode, the covariance of the smooth parameters there, and the profiles of the multimodal ones."""
    mode, covariance = _climb(posterior, posterior.start)
    profiles = {}
    for index in posterior.multimodal:
        for _ in range(3):
            coarse = _scan(posterior, index, mode, covariance)
            best = coarse.log_density.argmax()
            if abs(coarse.shares[best] - ndtr(mode[index])) < 2 / _COARSE_POINTS:
                break
            # The walk's Newton steps are only as good as the curvature where it set out.
            used, (mode, covariance) = covariance, _climb(posterior, coarse.points[best])
            if np.allclose(np.sqrt(np.diag(used)), np.sqrt(np.diag(covariance)), rtol=_SAME_SD):
                break
        profiles[index] = fine = _refine(posterior, index, coarse)
        mode, covariance = _climb(posterior, fine.points[fine.log_density.argmax()])
    return mode, covariance, profiles


def _climb(posterior: Posterior, start: Floats) -> tuple[Floats, Floats]:
    """The mode and covariance with the multimodal parameters held still."""
    smooth = np.setdiff1d(np.arange(posterior.size), posterior.multimodal)
    point, covariance = start.copy(), np.zeros((posterior.size, posterior.size))
    if not np.isfinite(posterior.log_density(point[None])[0]):
        raise ModelError(
            "Some trial is impossible under these settings, as when t_er is fixed above the fastest response. "
            "Lower t_er or allow lapses."
        )
    if not smooth.size:
        return point, covariance

    def cost(steps: Floats, origin: Floats, units: Floats) -> tuple[float, Floats]:
        density, gradient = posterior.with_gradient((origin + units @ steps)[None])
        return min(-density[0], _IMPOSSIBLE), -np.nan_to_num(gradient[0]) @ units

    # Units in which the posterior is about round keep the first steps short: long ones would reach corners where
    # the likelihood is slow. They hold only nearby, so a long search is taken up again in new ones.
    for _ in range(_RESTARTS):
        values, axes = np.linalg.eigh(posterior.information(point)[np.ix_(smooth, smooth)])
        units = np.eye(posterior.size)[:, smooth] @ (axes / np.sqrt(np.maximum(values, 1.0)))
        found = minimize(cost, np.zeros(smooth.size), (point, units), "L-BFGS-B", True, options=_SEARCH)
        point = point + units @ found.x
        if found.x @ found.x < _NEARBY**2:
            break
    steps = np.vstack([np.zeros(posterior.size), _CURVATURE_STEP * units.T])
    slopes = np.nan_to_num(posterior.with_gradient(point + steps)[1]) @ units
    curvature = (slopes[0] - slopes[1:]) / _CURVATURE_STEP
    values, axes = np.linalg.eigh((curvature + curvature.T) / 2)
    return point, units @ (axes / np.clip(values, *_CURVATURES)) @ axes.T @ units.T


def _scan(posterior: Posterior, index: int, mode: Floats, covariance: Floats) -> Profile:
    """Walk up and down a parameter's range, keeping the others at their best."""
    grid = (np.arange(_COARSE_POINTS) + 0.5) / _COARSE_POINTS
    here = min(int(ndtr(mode[index]) * _COARSE_POINTS), _COARSE_POINTS - 1)
    found: dict[float, tuple[float, Floats]] = {}
    best = -np.inf
    # Where late gaze follows the choice, a second mode lies at a t_er of 0, beyond a valley of any depth.
    for shares, depth in ((grid[here:], _HOPELESS), (grid[:here][::-1], np.inf)):
        point, trend = mode, np.zeros_like(mode)
        for step, share in enumerate(shares):
            last, point = point, point + trend
            point[index] = ndtri(share)
            height, point = settle(posterior, point, covariance, best - point[index] ** 2 / 2)
            trend = _TREND * (point - last) if step else trend
            height += point[index] ** 2 / 2
            found[share], best = (height, point.copy()), max(best, height)
            if not height > best - depth:
                break
    shares = np.array(sorted(found))
    return Profile(shares, *(np.array([found[share][part] for share in shares]) for part in (0, 1)))


def settle(
    posterior: Posterior, point: Floats, covariance: Floats, top: float = -np.inf
) -> tuple[float, Floats]:
    """Move the smooth parameters to their best by Newton steps, halved where they overshoot.

    The further the result lies under `top`, the less precise it need be.
    """
    best, height, step = point, -np.inf, np.zeros_like(point)
    for _ in range(_NEWTON_STEPS):
        density, gradient = posterior.with_gradient((best + step)[None])
        if not density[0] > height:
            step = step / 2
            continue
        best, height, step = best + step, density[0], covariance @ np.nan_to_num(gradient[0])
        gain = float(step @ np.nan_to_num(gradient[0])) / 2
        if gain < 0.1 + 0.1 * max(top - height - gain, 0.0):
            return height + gain, best + step
        step = step * min(1.0, np.sqrt(8.0 / gain))
    return height, best.copy()


def _refine(posterior: Posterior, index: int, coarse: Profile) -> Profile:
    """The profile at the edges of fine bins, over the stretch that holds the mass."""
    alive = coarse.shares[coarse.log_density > coarse.log_density.max() - _NEGLIGIBLE]
    ends = np.clip([alive[0] - 1 / _COARSE_POINTS, alive[-1] + 1 / _COARSE_POINTS], 1e-6, 1 - 1e-6)
    shares = np.linspace(ends[0], ends[1], _FINE_BINS + 1)
    points = coarse.at(shares)
    points[:, index] = ndtri(shares)
    return Profile(shares, posterior.log_density(points) + points[:, index] ** 2 / 2, points)
