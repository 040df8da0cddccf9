"""A compiled emulator of each participant's log-likelihood, a hundred to a thousand times cheaper than it.

It is a polynomial within the region that it was trained on, and a quadratic outside. A multimodal coefficient,
along which no polynomial fits, has a table of heights, and the others are measured from their ridge along it.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy import uintp as unsigned  # spares the test for negative indices

from maaddm_bridge.core.observations import Ints
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.kernel import COMPILER_OPTIONS, UNCOUNTED, helper, inlined_helper

# Outside the trained region the emulator follows its quadratic with this weight, and also falls by `_DECAY` of the
# slope that a normal density has at the region's edge.
_ONWARD, _DECAY = 0.7, 0.1
# Between its points a quartic can have any peak. It may rise this far over the quadratic: at the centre, for each
# squared SD from there, and as a share of the quadratic's fall. It may sink several times as far, as at a cliff.
_RISE, _RISE_PER_SQUARE, _RISE_PER_FALL, _SINK = 1.0, 0.1, 0.3, 3.0
# Up to this squared radius a point can teach the polynomial.
_BESIDE = 1.3
# The argument of a warp's logarithm under which it goes on straight.
_KNEE = 0.12


class Emulator(NamedTuple):
    low: Floats  # by coefficient: outside these, a point is impossible
    high: Floats
    tabled: Ints  # the multimodal coefficients
    pairs: Ints  # products of two factors. One past the last coefficient stands for 1.
    products: Ints  # the terms, as products of two of those, which are numbered on from the 1
    # The rest are by participant first.
    knots: Floats  # by table and knot, from `low` to `high`
    heights: Floats
    ridges: Floats  # by table, knot and coefficient: how far the best point moves
    centres: Floats  # by coefficient. With `scales`, they standardise the polynomial's factors,
    scales: Floats
    warps: Floats  # which are then `warped`,
    least: Floats  # and stay between these.
    most: Floats
    whitening: Floats  # takes the trained region to the unit ball; lower triangular
    extent: Floats  # its squared radius, in SDs
    ceiling: Floats  # so that it has no false peak far above the known points
    weights: Floats  # by term
    quadratic: Floats  # the weights that the first terms, up to degree 2, would have alone


@inlined_helper
def warped(standard: Any, warp: Any) -> Any:
    """A logarithm that leaves 0 and its slope there as they are."""
    inner = 1.0 + warp * standard
    kept = np.maximum(inner, _KNEE)
    return (np.log(kept) + (inner - kept) * (1 / _KNEE)) / warp


@helper
def interval_of(knots: Floats, value: float) -> tuple[int, float]:
    """The knot under a value, and its share of the way to the next."""
    under, over = 0, knots.size - 1
    while over - under > 1:
        middle = (under + over) >> 1
        under, over = (middle, over) if knots[unsigned(middle)] <= value else (under, middle)
    return under, (value - knots[under]) / (knots[over] - knots[under])


@helper
def add_ridge(ridge: Floats, knot: int, share: float, sign: float, point: Floats) -> None:
    for p in range(ridge.shape[1]):
        point[p] += sign * (ridge[knot, p] + share * (ridge[knot + 1, p] - ridge[knot, p]))


@inlined_helper
def _across_ridges(own: Emulator, i: int, point: Floats, across: Floats) -> float:
    """Write how far a point lies from the centre and the ridges. Gives the tables' heights there."""
    height = 0.0
    for p in range(point.size):
        across[p] = point[p] - own.centres[i, p]
    for table in range(own.tabled.size):
        knot, share = interval_of(own.knots[i, table], point[own.tabled[table]])
        height += (1.0 - share) * own.heights[i, table, knot] + share * own.heights[i, table, knot + 1]
        add_ridge(own.ridges[i, table], knot, share, -1.0, across)
    return height


@helper
def step_warped(own: Emulator, i: int, point: Floats, step: Floats, new: Floats) -> float:
    """Write the point that lies a `step` away, in SDs of the warped coordinates. Gives the log Jacobian."""
    _across_ridges(own, i, point, new)
    stretch, unit = 1.0, own.extent[i] ** -0.5
    for p in range(point.size):
        standard, warp, rest = new[p] * own.scales[i, p], own.warps[i, p], step[p] * unit
        new[p], step[p] = point[p], 0.0
        if own.whitening[i, p, p] != 0.0:
            for q in range(p):
                rest -= own.whitening[i, p, q] * step[q]
            step[p] = rest / own.whitening[i, p, p]
            log = warp * (warped(standard, warp) + step[p])
            inner = math.exp(log) if log > math.log(_KNEE) else _KNEE * (1.0 + log - math.log(_KNEE))
            new[p] += ((inner - 1.0) / warp - standard) / own.scales[i, p]
            stretch *= max(inner, _KNEE) / max(1.0 + warp * standard, _KNEE)
    return math.log(stretch)


@inlined_helper
def _factors(own: Emulator, i: int, point: Floats, factors: Floats) -> tuple[float, float]:
    """Write the polynomial's factors and then their pairs. Gives what is added to it, and the squared radius."""
    size = point.size
    for p in range(size):
        if not own.low[p] <= point[p] <= own.high[p]:
            return -math.inf, 0.0
    rest = _across_ridges(own, i, point, factors)
    squares = 0.0
    for p in range(size):
        factors[p] = warped(factors[p] * own.scales[i, p], own.warps[i, p])
        white = 0.0
        for q in range(p + 1):
            white += own.whitening[i, p, q] * factors[q]
        squares += white * white
    radius = math.sqrt(squares) if squares > 1.0 else 1.0
    for p in range(size):
        inward = factors[p] / radius if squares > 1.0 and own.whitening[i, p, p] != 0.0 else factors[p]
        factors[p] = min(max(inward, own.least[i, p]), own.most[i, p])
    factors[size] = 1.0
    for k in range(own.pairs.shape[0]):
        factors[unsigned(size + 1 + k)] = (
            factors[unsigned(own.pairs[k, 0])] * factors[unsigned(own.pairs[k, 1])]
        )
    return rest, squares


@inlined_helper
def _term(own: Emulator, k: int, factors: Floats) -> float:
    return factors[unsigned(own.products[k, 0])] * factors[unsigned(own.products[k, 1])]


@helper
def emulate(own: Emulator, i: int, point: Floats, factors: Floats) -> float:
    """Participant i's log-likelihood; until trained, up to a constant. `factors` is scratch space."""
    rest, squares = _factors(own, i, point, factors)
    if rest == -math.inf:
        return rest
    n_linear, linear, bend, fine = 1 + point.size - own.tabled.size, 0.0, 0.0, 0.0
    for k in range(1, n_linear):
        linear += own.quadratic[i, k] * _term(own, k, factors)
    for k in range(n_linear, own.quadratic.shape[1]):
        bend += own.quadratic[i, k] * _term(own, k, factors)
    for k in range(own.products.shape[0]):
        fine += own.weights[i, k] * _term(own, k, factors)
    rough = own.quadratic[i, 0] + linear + bend
    limit = _RISE + _RISE_PER_SQUARE * own.extent[i] * min(squares, 1.0) - _RISE_PER_FALL * min(bend, 0.0)
    if squares > 1.0:
        beyond = math.sqrt(squares) - 1.0
        rest += min(_ONWARD * (beyond * linear + (squares - 1.0) * min(bend, 0.0)), _RISE)
        rest -= _DECAY * own.extent[i] * beyond
    return min(rest + rough + min(max(fine - rough, -_SINK * limit), limit), own.ceiling[i])


@inlined_helper
def scratch_size(own: Emulator) -> int:
    return own.low.size + 1 + own.pairs.shape[0]


@numba.njit(cache=True, nogil=True, **COMPILER_OPTIONS, **UNCOUNTED)
def describe(
    own: Emulator, i: int, points: Floats, factors: Floats, features: Floats, values: Floats
) -> None:
    """Write the emulator's values. Any `features` come as 0, and get its slopes by its weights and its heights.

    That is only for points in or beside the trained region.
    """
    n_terms, n_knots = own.products.shape[0], own.knots.shape[2]
    for row in range(points.shape[0]):
        if features.size == 0:
            values[row] = emulate(own, i, points[row], factors)
            continue
        rest, squares = _factors(own, i, points[row], factors)
        if rest == -math.inf or squares > _BESIDE:
            continue
        for k in range(n_terms):
            features[row, k] = _term(own, k, factors)
        for table in range(own.tabled.size):
            knot, share = interval_of(own.knots[i, table], points[row, own.tabled[table]])
            features[row, n_terms + table * n_knots + knot] = 1.0 - share
            features[row, n_terms + table * n_knots + knot + 1] = share
