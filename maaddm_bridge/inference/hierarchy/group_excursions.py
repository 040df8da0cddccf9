"""Moving the population on the emulated posterior, with its participants carried along.

Each keeps their distance in SDs from their mode, which crosses the funnel at small spreads.
"""

from __future__ import annotations

import math

import numpy as np

from maaddm_bridge.core.observations import Ints
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.hierarchy.components import Components, Guide, compiled, copy, multiply
from maaddm_bridge.inference.hierarchy.emulation import (
    Emulator,
    emulate,
    scratch_size,
)
from maaddm_bridge.kernel import helper

# Where the surrogate is poor, as at an end of a range, only short tries succeed.
_SHORT_SHARE, _STEPS_PER_NUMBER = 0.25, 6
# Each participant's surrogate is concave, so that their sum can be too narrow. Some tries flatten it.
_FLAT_SHARE, _FLATTENING = 0.4, 0.3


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
        copy(guide.curvature[i, p], sites[p])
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
    copy(values[0], values[1])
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


@compiled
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
    copy(group, groups[0])
    for i in range(count):
        multiply(components.from_point, points[i], values[i, 0])
        multiply(components.loadings[i], group[:n_means], centres[i, 0])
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
            copy(groups[0], groups[1])
            evidence = first_evidence = _log_evidence(
                components, groups[1], own, numbers, sites, tried_centres
            )
            short = rng.random() < _SHORT_SHARE
            power = _FLATTENING if short or rng.random() < _FLAT_SHARE else 1.0
            for _ in range(2 if short else _STEPS_PER_NUMBER * numbers.size):
                length = reach * math.exp(0.5 * rng.standard_normal()) * (0.7 if short else 1.6)
                first, second = int(rng.random() * len(guide.archive)), int(rng.random() * len(guide.archive))
                for k in numbers:
                    difference = guide.archive[first, k] - guide.archive[second, k]
                    groups[2, k] = groups[1, k] + length / math.sqrt(numbers.size) * difference
                stepped = _log_evidence(components, groups[2], own, numbers, sites, tried_centres)
                if -rng.standard_exponential() < power * (stepped - evidence):
                    evidence = stepped
                    for k in numbers:
                        groups[1, k] = groups[2, k]
            misfit, gain = (1.0 - power) * (evidence - first_evidence), 0.0
            for i in range(count):
                multiply(components.loadings[i], groups[1, :n_means], centres[i, 1])
                misfit += _carry(components, guide, own, groups, centres[i], sites[i], values[i])
                multiply(components.to_point, values[i, 1], placed[i])
                heights[1, i] = emulate(emulator, i, placed[i], factors)
                gain += heights[1, i] - heights[0, i]
                if gain == -math.inf:
                    break
            if -rng.standard_exponential() < gain + misfit:
                rise += gain
                copy(groups[1], groups[0])
                copy(heights[1], heights[0])
                for i in range(count):
                    copy(values[i, 1], values[i, 0])
                    copy(centres[i, 1], centres[i, 0])
                    copy(placed[i], points[i])
    copy(groups[0], group)
    return rise


@helper
def _find(labels: Ints, label: int, places: Ints) -> int:
    """Write the places that have this label, and count them."""
    count = 0
    for place in range(labels.size):
        places[count] = place
        count += labels[place] == label
    return count
