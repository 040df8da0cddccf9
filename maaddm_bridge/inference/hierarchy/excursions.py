"""Proposals that are whole Markov chains on the emulated posterior (Liu 2001, "surrogate transitions").

Each is reversible there, so its end is accepted with the ratio of the true posterior to the emulated one. A poor
emulator slows the sampler, and cannot bias it.

The steps are shaped by the quadratic surrogate, in *components*: combinations of a participant's coefficients that
are independent in the population, such as the mean over a term's conditions and the contrasts between them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numba
import numpy as np

from maaddm_bridge.core.observations import Flags, Ints
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.hierarchy.emulation import (
    Emulator,
    add_ridge,
    emulate,
    interval_of,
    scratch_size,
)
from maaddm_bridge.kernel import COMPILER_OPTIONS, helper

# Participants' steps leave a Student t with these degrees of freedom unchanged.
_DEGREES = 8.0
_JUMP_SHARE, _SHORT_SHARE = 0.25, 0.25
_STEPS_PER_NUMBER = 8

_compiled = numba.njit(cache=True, nogil=True, **COMPILER_OPTIONS)


class Components(NamedTuple):
    """A *group* is the population's means and then its spreads."""

    from_point: Floats
    to_point: Floats
    loadings: Floats  # by participant, component and mean
    spread: Ints  # by component: its spread's place in a group
    term: Ints  # by component
    term_of_group: Ints
    prior: Floats  # rows of a group's least and greatest values, and of a normal prior's centre and precision


class Guide(NamedTuple):
    """What shapes the steps. The first three are the surrogate in components, by participant."""

    curvature: Floats
    slope: Floats
    modes: Floats
    carried: Flags  # by component: whether it follows when the population of another term moves
    archive: Floats  # earlier groups, whose differences are the group's steps (ter Braak & Vrugt 2008)


@helper
def _multiply(matrix: Floats, vector: Floats, product: Floats) -> None:
    for p in range(matrix.shape[0]):
        total = 0.0
        for q in range(matrix.shape[1]):
            total += matrix[p, q] * vector[q]
        product[p] = total


@helper
def _copy(source: Floats, target: Floats) -> None:
    for p in range(source.size):
        target[p] = source[p]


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


@_compiled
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
    emulated posterior is raised. Gives the rise in true log-likelihood at which each end is just accepted.
    """
    size, n_means = components.spread.size, components.loadings.shape[2]
    expected, root, scratch = np.empty(rows.size), np.empty((size + 1, size)), np.empty((6, size))
    precisions, centres, values, white, moved, new = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
        scratch[5],
    )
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
        _multiply(components.loadings[i], group[:n_means], centres)
        _factorise(guide.curvature[i], guide.slope[i], centres, precisions, root)
        _multiply(components.from_point, point, values)
        squares = _whiten(root, values, unit, white)
        first_prior = prior = _log_population(values, centres, precisions)
        first_height = height = emulate(emulator, i, point, factors) + prior
        for stop in range(1, path.shape[0]):
            _copy(point, path[stop, row])
            point = path[stop, row]
            for _ in range(int(settings[0, row])):
                kind = rng.random()
                if n_tables > 0 and kind < _JUMP_SHARE * reach:
                    # To any interval of a table, along the ridge: this crosses between modes.
                    table, knot = divmod(int(rng.random() * n_tables * n_intervals), n_intervals)
                    p, knots, share = emulator.tabled[table], emulator.knots[i, table], rng.random()
                    old_knot, old_share = interval_of(knots, point[p])
                    _copy(point, new)
                    add_ridge(emulator.ridges[i, table], old_knot, old_share, -1.0, new)
                    add_ridge(emulator.ridges[i, table], knot, share, 1.0, new)
                    width = knots[knot + 1] - knots[knot]
                    new[p] = knots[knot] + share * width
                    _multiply(components.from_point, new, values)
                    hastings = math.log(width / (knots[old_knot + 1] - knots[old_knot]))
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
                    _multiply(components.to_point, values, new)
                    hastings = 0.5 * (_DEGREES + size) * math.log(new_squares / squares)
                new_prior = _log_population(values, centres, precisions)
                new_height = emulate(emulator, i, new, factors) + new_prior
                if -rng.standard_exponential() < power * (new_height - height) + hastings:
                    _copy(new, point)
                    squares, height, prior = _whiten(root, values, unit, white), new_height, new_prior
        expected[row] = power * (height - first_height) - (prior - first_prior)
    return expected


@helper
def _fill_sites(
    components: Components,
    guide: Guide,
    group: Floats,
    term: int,
    i: int,
    values: Floats,
    centres: Floats,
    sites: Floats,
) -> None:
    """What the surrogate says of each of a term's components, once the carried ones have been integrated out.

    By Gauss-Jordan elimination. Row p of the term is left with its curvature on the diagonal and its slope in the
    last column; column p says how far, against the sign, each carried component follows it.
    """
    size = values.size
    for p in range(size):
        _copy(guide.curvature[i, p], sites[p])
        sites[p, size] = guide.slope[i, p]
    for pivot in range(size):
        if guide.carried[pivot] and components.term[pivot] != term:
            precision = group[components.spread[pivot]] ** -2
            sites[pivot, pivot] = max(sites[pivot, pivot], 0.0) + precision
            sites[pivot, size] += precision * centres[pivot]
            inverse = 1.0 / sites[pivot, pivot]
            for q in range(size + 1):
                sites[pivot, q] *= inverse
            for p in range(size):
                multiple = sites[p, pivot] if p != pivot else 0.0
                for q in range(size + 1):
                    sites[p, q] -= multiple * sites[pivot, q]
    for p in range(size):
        if components.term[p] == term:
            sites[p, p] = max(sites[p, p], 0.0)
            for q in range(size):
                if q != p and components.term[q] == term:
                    sites[p, size] -= sites[p, q] * guide.modes[i, q]
                elif q != p and not guide.carried[q]:
                    sites[p, size] -= sites[p, q] * values[q]


@helper
def _log_evidence(
    components: Components, group: Floats, own: Ints, numbers: Ints, sites: Floats, centres: Floats
) -> float:
    """The sites' log posterior of a term's `numbers` in a group. Also writes the centres of its `own` components."""
    total, size, n_means = 0.0, centres.shape[1], components.loadings.shape[2]
    for k in numbers:
        if not components.prior[0, k] < group[k] < components.prior[1, k]:
            return -math.inf
        total -= 0.5 * components.prior[3, k] * (group[k] - components.prior[2, k]) ** 2
    for p in own:
        variance, volume = group[components.spread[p]] ** 2, 1.0
        for i in range(centres.shape[0]):
            centre = 0.0
            for k in numbers:
                centre += components.loadings[i, p, k] * group[k] if k < n_means else 0.0
            curvature, slope = sites[i, p, p], sites[i, p, size]
            centres[i, p], pull, narrowing = centre, slope - curvature * centre, 1.0 + curvature * variance
            total += 0.5 * (centre * (slope + pull) + pull * pull * variance / narrowing)
            volume *= narrowing
            if volume > 1e200:
                total, volume = total - 0.5 * math.log(volume), 1.0
        total -= 0.5 * math.log(volume)
    return total


@helper
def _carry(
    components: Components,
    guide: Guide,
    own: Ints,
    groups: Floats,
    centres: Floats,
    sites: Floats,
    values: Floats,
) -> float:
    """Take one participant from the first of two populations to the second, as many SDs from their mode as before.

    Gives the change in what the sites leave unexplained, apart from the likelihood.
    """
    size, rise = values.shape[1], 0.0
    _copy(values[0], values[1])
    for p in own:
        curvature, slope, old = sites[p, p], sites[p, size], values[0, p]
        before, after = groups[0, components.spread[p]] ** -2, groups[1, components.spread[p]] ** -2
        departure = old - (slope + before * centres[0, p]) / (curvature + before)
        new = (slope + after * centres[1, p]) / (curvature + after)
        new += departure * math.sqrt((curvature + before) / (curvature + after))
        values[1, p] = new
        rise -= (new - old) * (slope - 0.5 * curvature * (new + old))
        for q in range(size):
            if guide.carried[q] and components.term[q] != components.term[p]:
                values[1, q] -= sites[q, p] * (new - old)
    for q in range(size):
        if components.term[q] != components.term[own[0]]:
            middle = 0.5 * (values[0, q] + values[1, q]) - centres[0, q]
            rise -= (values[1, q] - values[0, q]) * middle / groups[0, components.spread[q]] ** 2
    return rise


@_compiled
def migrate(
    emulator: Emulator,
    components: Components,
    guide: Guide,
    turns: Ints,
    reach: float,
    group: Floats,
    points: Floats,
    rng: np.random.Generator,
) -> float:
    """Move a group and take its participants along, in place. Gives the rise in the emulated log-likelihood.

    `turns` has a row for each term to move, with the number of tries; their order must be random. A try is itself
    a chain, on the group's marginal posterior under the surrogate.
    """
    (count, size), n_means = points.shape, components.loadings.shape[2]
    # By participant, then for the present state and a try. A third group is the try's next step.
    groups, centres, values = (
        np.empty((3, group.size)),
        np.empty((count, 2, size)),
        np.empty((count, 2, size)),
    )
    sites, heights, placed = np.empty((count, size, size + 1)), np.empty((2, count)), np.empty((count, size))
    own_all, numbers_all = np.empty(size, np.int64), np.empty(group.size, np.int64)
    tried_centres, factors, rise = np.empty((count, size)), np.empty(scratch_size(emulator)), 0.0
    _copy(group, groups[0])
    for i in range(count):
        _multiply(components.from_point, points[i], values[i, 0])
        _multiply(components.loadings[i], group[:n_means], centres[i, 0])
        heights[0, i] = emulate(emulator, i, points[i], factors)
    for turn in range(turns.shape[0]):
        term = turns[turn, 0]
        own, numbers = (
            own_all[: _find(components.term, term, own_all)],
            numbers_all[: _find(components.term_of_group, term, numbers_all)],
        )
        for i in range(count):
            _fill_sites(components, guide, groups[0], term, i, values[i, 0], centres[i, 0], sites[i])
        for _ in range(turns[turn, 1]):
            _copy(groups[0], groups[1])
            evidence = _log_evidence(components, groups[1], own, numbers, sites, tried_centres)
            short = rng.random() < _SHORT_SHARE
            for _ in range(2 if short else _STEPS_PER_NUMBER * numbers.size):
                length = reach * math.exp(0.5 * rng.standard_normal()) * (0.4 if short else 1.5)
                first, second = int(rng.random() * len(guide.archive)), int(rng.random() * len(guide.archive))
                for k in numbers:
                    difference = guide.archive[first, k] - guide.archive[second, k]
                    groups[2, k] = groups[1, k] + length / math.sqrt(numbers.size) * difference
                stepped = _log_evidence(components, groups[2], own, numbers, sites, tried_centres)
                if -rng.standard_exponential() < stepped - evidence:
                    evidence = stepped
                    for k in numbers:
                        groups[1, k] = groups[2, k]
            misfit = gain = 0.0
            for i in range(count):
                _multiply(components.loadings[i], groups[1, :n_means], centres[i, 1])
                misfit += _carry(components, guide, own, groups, centres[i], sites[i], values[i])
                _multiply(components.to_point, values[i, 1], placed[i])
                heights[1, i] = emulate(emulator, i, placed[i], factors)
                gain += heights[1, i] - heights[0, i]
                if gain == -math.inf:
                    break
            if -rng.standard_exponential() < gain + misfit:
                rise += gain
                _copy(groups[1], groups[0])
                _copy(heights[1], heights[0])
                for i in range(count):
                    _copy(values[i, 1], values[i, 0])
                    _copy(centres[i, 1], centres[i, 0])
                    _copy(placed[i], points[i])
    _copy(groups[0], group)
    return rise


@helper
def _find(labels: Ints, label: int, places: Ints) -> int:
    """Write the places that have this label, and count them."""
    count = 0
    for place in range(labels.size):
        places[count] = place
        count += labels[place] == label
    return count
