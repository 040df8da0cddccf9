"""Moving each participant on the emulated posterior, in a population that stays as it is."""

from __future__ import annotations

import math

import numpy as np

from maaddm_bridge.core.observations import Ints
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.hierarchy.components import Components, Guide, compiled, copy, multiply
from maaddm_bridge.inference.hierarchy.emulation import (
    Emulator,
    add_ridge,
    emulate,
    interval_of,
    scratch_size,
    step_warped,
)
from maaddm_bridge.kernel import helper

# The steps leave a Student t with these degrees of freedom unchanged.
_DEGREES = 8.0
_JUMP_SHARE, _WARPED_SHARE = 0.2, 0.25


@helper
def _log_population(values: Floats, centres: Floats, precisions: Floats) -> float:
    total = 0.0
    for p in range(values.size):
        total -= 0.5 * precisions[p] * (values[p] - centres[p]) ** 2
    return total


@helper
def _factorise(curvature: Floats, slope: Floats, centres: Floats, precisions: Floats, root: Floats) -> None:
    """The Cholesky factor of a participant's posterior precision, and in a last row their whitened mode."""
    size = slope.size
    for p in range(size + 1):
        for q in range(min(p + 1, size)):
            rest = curvature[p, q] if p < size else slope[q] + precisions[q] * centres[q]
            for k in range(q):
                rest -= root[p, k] * root[q, k]
            root[p, q] = math.sqrt(max(rest, 0.0) + precisions[p]) if p == q else rest / root[q, q]


@helper
def _whiten(root: Floats, values: Floats, unit: float, white: Floats) -> float:
    """Also gives the squared radius in the Student t."""
    size, squares = values.size, _DEGREES
    for p in range(size):
        total = -root[size, p]
        for q in range(p, size):
            total += root[q, p] * values[q]
        white[p] = total / unit
        squares += white[p] ** 2
    return squares


@compiled
def wander(
    emulator: Emulator,
    components: Components,
    guide: Guide,
    group: Floats,
    rows: Ints,
    settings: Floats,
    path: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Move the participants in `rows` on from `path[0]`, and write where they are to each later `path`.

    `settings` has rows of steps between two of these, their longest size up to 1, and the power to which the
    emulated posterior is raised. Gives rows of the rise in true log-likelihood at which each end is just accepted,
    and of the emulated log-likelihood at the start and at the end.
    """
    size, n_means = components.spread.size, components.loadings.shape[2]
    found, root, scratch = np.empty((3, rows.size)), np.empty((size + 1, size)), np.empty((6, size))
    precisions, centres, values = scratch[0], scratch[1], scratch[2]
    white, moved, new = scratch[3], scratch[4], scratch[5]
    factors, n_tables, n_intervals = (
        np.empty(scratch_size(emulator)),
        emulator.tabled.size,
        emulator.knots.shape[2] - 1,
    )
    for p in range(size):
        precisions[p] = group[components.spread[p]] ** -2
    for row in range(rows.size):
        i, reach, power = rows[row], settings[1, row], settings[2, row]
        unit, point = power**-0.5, path[0, row]
        multiply(components.loadings[i], group[:n_means], centres)
        _factorise(guide.curvature[i], guide.slope[i], centres, precisions, root)
        multiply(components.from_point, point, values)
        squares = _whiten(root, values, unit, white)
        first_prior = prior = _log_population(values, centres, precisions)
        first_height = height = emulate(emulator, i, point, factors) + prior
        for stop in range(1, path.shape[0]):
            copy(point, path[stop, row])
            point = path[stop, row]
            for _ in range(int(settings[0, row])):
                kind = rng.random()
                if n_tables > 0 and kind < _JUMP_SHARE * reach:
                    # To any interval of a table, along the ridge: this crosses between modes.
                    table, knot = divmod(int(rng.random() * n_tables * n_intervals), n_intervals)
                    p, knots, share = emulator.tabled[table], emulator.knots[i, table], rng.random()
                    old_knot, old_share = interval_of(knots, point[p])
                    copy(point, new)
                    add_ridge(emulator.ridges[i, table], old_knot, old_share, -1.0, new)
                    add_ridge(emulator.ridges[i, table], knot, share, 1.0, new)
                    width = knots[knot + 1] - knots[knot]
                    new[p] = knots[knot] + share * width
                    multiply(components.from_point, new, values)
                    hastings = math.log(width / (knots[old_knot + 1] - knots[old_knot]))
                elif kind > 1.0 - _WARPED_SHARE:
                    # A random walk in which bent ridges are straight: this frees a point at the tip of one.
                    step = reach * (0.4 + 1.6 * rng.random()) / math.sqrt(size)
                    for p in range(size):
                        moved[p] = step * rng.standard_normal()
                    hastings = step_warped(emulator, i, point, moved, new)
                    multiply(components.from_point, new, values)
                else:
                    # Preconditioned Crank-Nicolson (Cotter et al. 2013). Short steps free a point in the tails.
                    step = reach * min(1.0, 0.15 + 2.5 * rng.random())
                    noise = step * math.sqrt(squares / (2.0 * rng.standard_gamma(0.5 * (_DEGREES + size))))
                    kept, new_squares = math.sqrt(1.0 - step * step), _DEGREES
                    for p in range(size - 1, -1, -1):
                        moved[p] = kept * white[p] + noise * rng.standard_normal()
                        new_squares += moved[p] ** 2
                        rest = unit * moved[p] + root[size, p]
                        for q in range(p + 1, size):
                            rest -= root[q, p] * values[q]
                        values[p] = rest / root[p, p]
                    multiply(components.to_point, values, new)
                    hastings = 0.5 * (_DEGREES + size) * math.log(new_squares / squares)
                new_prior = _log_population(values, centres, precisions)
                new_height = emulate(emulator, i, new, factors) + new_prior
                if -rng.standard_exponential() < power * (new_height - height) + hastings:
                    copy(new, point)
                    squares, height, prior = _whiten(root, values, unit, white), new_height, new_prior
        found[0, row] = power * (height - first_height) - (prior - first_prior)
        found[1, row], found[2, row] = first_height - first_prior, height - prior
    return found
