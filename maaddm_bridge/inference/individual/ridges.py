"""Where a posterior reaches beyond its mode.

The data fix products such as d (1 - theta). Where d is loosely known the posterior is therefore a bent ridge, which
widens as d falls and can hold most of its mass far from the mode. Draws about the mode would seldom get there.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.individual.mode import settle
from maaddm_bridge.inference.individual.posterior import Posterior

# A scale is loose if its SD is this share of it, and another parameter if its SD is this share of the prior's.
_LOOSE_SCALE, _LOOSE_OTHER = 0.1, 0.25
# A walk takes steps of so many SDs, until the log mass has fallen by `_FADED`.
_STEP, _MAX_STEPS, _FADED = 1.3, 7, 5.0


class Slice(NamedTuple):
    """The normal approximation to a stretch of a ridge. The heaviest of a walk has a log mass of 0."""

    log_mass: float
    centre: Floats
    covariance: Floats


def ridge_slices(posterior: Posterior, mode: Floats, covariance: Floats, walks: int) -> list[Slice]:
    """From up to so many walks, along the first scale and the loosest other parameters; none if that scale is tight."""
    sd, first = np.sqrt(np.diag(covariance)), posterior.scales[:1]
    value, higher = posterior.values(ndtr(np.array([mode, mode + sd])))[:, first]
    if not (higher > (1 + _LOOSE_SCALE) * value).any():
        return []
    others = [k for k in np.argsort(-sd) if sd[k] > _LOOSE_OTHER and k not in posterior.scales]
    return [own for k in [*first, *others][:walks] for own in _walk(posterior, mode, k, _STEP * sd[k])]


def _walk(posterior: Posterior, mode: Floats, index: int, spacing: float) -> list[Slice]:
    """Go up and down one parameter's range, keeping the other smooth ones at their best."""
    smooth = np.setdiff1d(np.arange(posterior.size), posterior.multimodal)
    others = smooth[smooth != index]

    def slice_near(point: Floats) -> Slice:
        information = posterior.information(point)
        height, point = settle(posterior, point, conditional_covariance(information, others))
        log_volume = -np.linalg.slogdet(information[np.ix_(others, others)])[1] / 2
        information[index, index] += 2 / spacing**2
        return Slice(height + log_volume, point, conditional_covariance(information, smooth))

    slices = [slice_near(mode)]
    top = slices[0].log_mass
    for step in (-spacing, spacing):
        last = slices[0]
        for _ in range(_MAX_STEPS):
            last = slice_near(last.centre + step * last.covariance[index] / last.covariance[index, index])
            slices.append(last)
            top = max(top, last.log_mass)
            if not last.log_mass > top - _FADED:
                break
    return [own._replace(log_mass=own.log_mass - top) for own in slices if np.isfinite(own.log_mass)]


def conditional_covariance(information: Floats, free: np.ndarray) -> Floats:
    """The covariance of the `free` parameters while the rest are held still."""
    covariance, block = np.zeros_like(information), np.ix_(free, free)
    covariance[block] = np.linalg.inv(information[block])
    return covariance
