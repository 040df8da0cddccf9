"""The population as compiled code sees it.

A *component* is a combination of a participant's coefficients that is independent of the others in the population,
such as the mean over a term's conditions, or a contrast between them. A *group* is the means and then the spreads.
"""

from __future__ import annotations

from typing import NamedTuple

import numba
import numpy as np

from maaddm_bridge.core.observations import Flags, Ints
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.group.population import Population
from maaddm_bridge.inference.hierarchy.priors import Hyperpriors
from maaddm_bridge.kernel import COMPILER_OPTIONS, helper

compiled = numba.njit(cache=True, nogil=True, **COMPILER_OPTIONS)


class Components(NamedTuple):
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


def components_of(population: Population) -> Components:
    priors, terms = Hyperpriors(population), population.term_of_spread
    return Components(
        population.components,
        np.linalg.inv(population.components).astype(np.float64),
        population.components @ population.loadings,
        population.spread_of + len(population.term_of_mean),
        terms[population.spread_of],
        np.concatenate([population.term_of_mean, terms]),
        priors.as_normal,
    )


@helper
def multiply(matrix: Floats, vector: Floats, product: Floats) -> None:
    for p in range(matrix.shape[0]):
        total = 0.0
        for q in range(matrix.shape[1]):
            total += matrix[p, q] * vector[q]
        product[p] = total


@helper
def copy(source: Floats, target: Floats) -> None:
    for p in range(source.size):
        target[p] = source[p]
