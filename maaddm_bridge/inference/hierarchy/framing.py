"""The coordinates in which one participant's log-likelihood is nearest a quadratic, and the region that is known."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import chdtri

from maaddm_bridge.core.observations import Flags
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.hierarchy.emulation import warped

# A warp of 0 would divide by it. The others bound a warp, its step, and how near its pole a point may lie.
UNWARPED, _MAX_WARP, _MAX_STEP, _NEAR_POLE = 1e-6, 0.7, 0.2, 0.85
_WARP_STEPS, _WARP_POINTS = 2, 600
# As the weight of so many points. A thin ridge needs a large curvature, which must not be held back.
_WARP_PENALTY, _SLIGHT_PENALTY = 5.0, 0.02


class Frame(NamedTuple):
    """One participant's rows of the `Emulator`'s fields of these names."""

    centres: Floats
    scales: Floats
    warps: Floats
    least: Floats
    most: Floats
    whitening: Floats
    extent: float


def frame_for(
    points: Floats, heights: Floats, room: Floats, smooth: Flags, paired: Flags, warps: Floats
) -> Frame:
    """One whose region holds these points, and is at least as wide as the covariance `room`.

    The `warps` found earlier are improved, if there are points enough.
    """
    centres, size = points.mean(axis=0), len(room)
    sds = np.sqrt(np.maximum(points.var(axis=0), room.diagonal()))
    standard, block = (points - centres) / sds, np.ix_(smooth, smooth)
    if len(points) > 4 * paired.sum():
        warps = _improved_warps(standard, heights, smooth, paired, warps)
    standard = warped(standard, warps)
    root = np.linalg.cholesky((room / np.outer(sds, sds))[block])
    white = np.linalg.solve(root, standard[:, smooth].T)
    values, axes = np.linalg.eigh(white @ white.T / len(points))
    whitening = np.zeros((size, size))
    whitening[block] = np.linalg.inv(
        np.linalg.cholesky((root @ axes * np.maximum(values, 1)) @ (root @ axes).T)
    )
    usual = chdtri(max(smooth.sum(), 1), 0.005)
    extent = float(np.clip(np.quantile(((standard @ whitening.T) ** 2).sum(axis=1), 0.999), usual, 4 * usual))
    least, most = (
        np.where(smooth, -np.inf, standard.min(axis=0)),
        np.where(smooth, np.inf, standard.max(axis=0)),
    )
    return Frame(centres, 1 / sds, warps, least, most, whitening / np.sqrt(extent), extent)


def _improved_warps(standard: Floats, heights: Floats, smooth: Flags, paired: Flags, warps: Floats) -> Floats:
    """By Gauss-Newton. The data fix products such as d (1 + phi), whose bent ridges are straight in logarithms."""
    low = -np.minimum(_NEAR_POLE / np.maximum(standard.max(axis=0), 1e-9), _MAX_WARP) * smooth
    high = np.minimum(_NEAR_POLE / np.maximum(-standard.min(axis=0), 1e-9), _MAX_WARP) * smooth
    stride = 1 + len(standard) // _WARP_POINTS
    standard, heights = standard[::stride], heights[::stride]
    for _ in range(_WARP_STEPS):
        bent = warped(standard, warps)
        features, slope, curvature = fit_quadratic(bent, heights, paired, _SLIGHT_PENALTY)
        by_warp = (slope - bent @ curvature) * (warped(standard, warps + 1e-4) - bent) * (1e4 * smooth)
        both = np.hstack([features, by_warp - by_warp.mean(axis=0)])
        penalties = np.append(np.full(features.shape[1], _SLIGHT_PENALTY), np.full(len(warps), _WARP_PENALTY))
        wanted = ridge_regression(both, heights - heights.mean() + by_warp @ warps, penalties)[-len(warps) :]
        warps = np.clip(np.clip(wanted, warps - _MAX_STEP, warps + _MAX_STEP), low, high)
        warps = np.where(np.abs(warps) < 1e-3, UNWARPED, warps)
    return warps


def fit_quadratic(
    points: Floats, heights: Floats, paired: Flags, penalty: float
) -> tuple[Floats, Floats, Floats]:
    """The centred features, the slope at 0 and the curvature, which is 0 but between `paired` coefficients."""
    (first, second), bend = np.nonzero(np.triu(paired)), np.zeros(paired.shape)
    features = np.hstack([points[:, first] * points[:, second], points])
    features -= features.mean(axis=0)
    weights = ridge_regression(features, heights - heights.mean(), np.full(features.shape[1], penalty))
    bend[first, second] = weights[: len(first)]
    return features, weights[len(first) :], -bend - bend.T


def ridge_regression(features: Floats, target: Floats, penalties: Floats) -> Floats:
    gram = cho_factor(features.T @ features + np.diag(penalties), check_finite=False)
    return np.asarray(cho_solve(gram, features.T @ target, check_finite=False))
