"""The population from which participants' coefficients are drawn. It is the same for every model.

Each coefficient is normal on its own scale. The *means* may differ between groups of participants, and follow
regressors such as age. The *spreads* are SDs: for each term one of a participant's mean over its conditions,
and one of their departures from that mean. No link bends the scale, so a group's mean is that of its members.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.observations import Ints, Observations, end_to_end
from maaddm_bridge.core.parameters import Floats, Parameter
from maaddm_bridge.core.terms import merged
from maaddm_bridge.inference.likelihood import Likelihood, Member
from maaddm_bridge.inference.parameter_map import Cell, ParameterMap, levels_of, widened
from maaddm_bridge.model import Model

Result = TypeVar("Result")

# Slopes by trial take memory, so a large study is evaluated this many trials at a time.
_BLOCK_TRIALS = 16_000


class Population:
    """Participants are sorted, so that their order in a table changes nothing.

    `own` maps the coefficients that each participant has, and `whole` the means. Points of `own` come by
    participant and coefficient, after any other axes.
    """

    def __init__(
        self, model: Model, participants: Sequence[Observations], method: str, *, keep_priors: bool
    ) -> None:
        """Ranges reach past those of the priors, except with `keep_priors` for those that the user set."""
        people = sorted(participants, key=lambda data: data.participant)
        self.members = [ParameterMap(model, data, method) for data in people]
        everyone, terms = end_to_end(people), self.members[0].all_terms
        factors = dict.fromkeys(
            name for member in self.members for term in member.terms for name in term.factors
        )
        self.between = [
            name for name in factors if all(len(levels_of(data, [name])[0]) == 1 for data in people)
        ]
        self.whole = ParameterMap(model, everyone, method, terms)
        # A constant that follows each one's trials, such as their fastest RT, is for the group their mean.
        for name, first in self.members[0].fixed.items():
            self.whole.fixed[name] = first + float(np.mean([own.fixed[name] - first for own in self.members]))
        self.own = ParameterMap(model, everyone, method, merged(term.within(self.between) for term in terms))
        self.places = [self._places(member) for member in self.members]
        self.observed = np.array([np.isin(np.arange(len(self.own.cells)), own) for own in self.places])
        self.loadings = self._loadings()
        names = [cell.name for cell in self.own.cells]
        self.term_of_mean: Ints = np.array([names.index(term.within().name) for term in self.whole.terms])
        priors = [self._covering(prior) for prior in self.own.priors]
        self.width = np.array([prior.high - prior.low for prior in priors])

        def opened(prior: Parameter) -> Parameter:
            return prior if keep_priors and prior.name in model.spec.priors else widened(prior)

        self.priors = list(map(opened, priors))
        self.mean_priors = [opened(self._covering(prior)) for prior in self.whole.priors]
        self.low, self.high = np.array([[own.low for own in self.priors], [own.high for own in self.priors]])
        self.multimodal = np.array([prior.multimodal for prior in priors])
        self.components, self.spread_of, self.term_of_spread = _components(names)
        by_spread = [self.components[self.spread_of == k] for k in range(len(self.term_of_spread))]
        # By spread: its number of components, and the precision matrix that a spread of 1 gives.
        self.ranks = np.bincount(self.spread_of).astype(np.float64)
        self.forms = np.array([rows.T @ rows for rows in by_spread])

    def _places(self, member: ParameterMap) -> Ints:
        """The position in `own` of each of a participant's coefficients."""
        return np.array(
            [
                next(
                    p
                    for p, own in enumerate(self.own.cells)
                    if own.name == cell.name and own.holds_at(cell.at)
                )
                for cell in member.cells
            ]
        )

    def _covering(self, prior: Parameter) -> Parameter:
        """A range that follows the data must hold everyone; the likelihood rules out what one cannot have."""
        if prior.name not in self.own.parameters:
            return prior
        alike = [own for member in self.members for own in member.priors if own.name == prior.name]
        return replace(prior, low=min(own.low for own in alike), high=max(own.high for own in alike))

    def _loadings(self) -> Floats:
        """By participant: the matrix that turns the means into the centres of their coefficients."""
        loadings = np.zeros((len(self.members), len(self.own.cells), len(self.whole.cells)))
        means = list(enumerate(zip(self.whole.cells, self.whole.terms, strict=True)))
        names = np.array([cell.name for cell in self.own.cells])
        for loading, member, seen in zip(loadings, self.members, self.observed, strict=True):
            first = {name: column[0] for name, column in member.data.columns.items()}
            for p, own in enumerate(self.own.cells):
                levels = own.at | {name: first[name] for name in self.between}
                for k, (cell, term) in means:
                    if term.within().name == own.name and cell.holds_at(levels):
                        loading[p, k] = np.prod([first[name] for name in term.personal])
            # A condition that a participant's whole group lacks has no mean, and any centre will do.
            for p in np.flatnonzero(~seen & ~loading.any(axis=1)).tolist():
                loading[p] = loading[seen & (names == names[p])].mean(axis=0)
        return np.linalg.inv(self.own.to_reported) @ loadings @ self.whole.to_reported

    def holders(self, cell: Cell) -> np.ndarray:
        """Which participants have trials in a cell."""
        return np.array([cell.levels in levels_of(member.data, cell.factors)[0] for member in self.members])

    def place(self, points: Sequence[Floats]) -> Floats:
        """Points of `own` from a point of each member's map. What one lacks is the mean of its like."""
        names = np.array([cell.name for cell in self.own.cells])
        placed = np.empty((len(self.members), len(names)))
        for row, member, places, point in zip(placed, self.members, self.places, points, strict=True):
            coefficients = member.to_reported @ point
            row[:] = [coefficients[names[places] == name].mean() for name in names]
            row[places] = coefficients
        return placed @ np.linalg.inv(self.own.to_reported).T

    def points_of(self, index: int, points: Floats) -> Floats:
        """Points of one member's map from their points of `own`."""
        coefficients = points @ self.own.to_reported[self.places[index]].T
        return coefficients @ np.linalg.inv(self.members[index].to_reported).T

    def centres(self, means: Floats) -> Floats:
        return np.tensordot(means, self.loadings, (-1, -1))

    def precision(self, spreads: Floats) -> Floats:
        return np.tensordot(spreads**-2, self.forms, 1)

    def squares(self, departures: Floats) -> Floats:
        """The sum of squares over participants that belongs to each spread."""
        return np.tensordot(departures.mT @ departures, self.forms, ((-2, -1), (1, 2)))

    def cell_spreads(self, spreads: Floats) -> dict[str, Floats]:
        """The SD between participants, by the label of each mean that is a participant's coefficient too."""
        shares = np.array([np.linalg.pinv(form).diagonal() for form in self.forms])
        sds = np.sqrt(spreads**2 @ shares)
        means = zip(self.whole.labels, self.whole.terms, self.term_of_mean, strict=True)
        return {label: sds[..., p] for label, term, p in means if not term.personal}


def _components(names: list[str]) -> tuple[Floats, Ints, Ints]:
    """Rows that are independent in the population: each term's mean, and orthonormal contrasts of its conditions.

    Also gives each row's spread, and for each spread its term's first coefficient.
    """
    rows, spread_of = np.zeros((len(names), len(names))), np.empty(len(names), dtype=np.int64)
    terms: list[int] = []
    for name in dict.fromkeys(names):
        own = np.flatnonzero(np.array(names) == name)
        contrasts = np.linalg.svd(np.ones((1, len(own))))[2][1:]
        rows[np.ix_(own, own)] = np.vstack([np.full(len(own), 1 / len(own)), contrasts])
        spread_of[own] = len(terms) + (own > own[0])
        terms += [own[0]] * min(len(own), 2)
    return rows, spread_of, np.array(terms, dtype=np.int64)


class SharedLikelihood:
    """The likelihoods of the members in `rows`, in blocks of about equal work, a multiple of `shares`."""

    def __init__(
        self,
        population: Population,
        threads: Executor | None = None,
        shares: int = 1,
        rows: Ints | None = None,
    ) -> None:
        self._population, self._threads, self._shares = population, threads, shares
        own, members = population.own, population.members
        designs = np.split(own.design, np.cumsum([len(member.data) for member in members[:-1]]))
        parts = [
            Member(members[i].data, designs[i], members[i].fixed)
            for i in (range(len(members)) if rows is None else rows)
        ]
        work = np.cumsum([len(part.data) + len(part.data.dwell_ms) for part in parts])
        count = shares * math.ceil(sum(len(part.data) for part in parts) / _BLOCK_TRIALS / shares)
        cuts = np.abs(work[:, None] - work[-1] * np.arange(1, count + 1) / count).argmin(axis=0) + 1
        self._blocks = [
            (slice(first, end), Likelihood(own.model, own.method, own.predictors, parts[first:end]))
            for first, end in pairwise(np.unique([0, *cuts]))
        ]
        self._subsets: dict[bytes, SharedLikelihood] = {}

    def of(self, rows: Ints) -> SharedLikelihood:
        """For some of the population's members."""
        if rows.tobytes() not in self._subsets:
            self._subsets[rows.tobytes()] = SharedLikelihood(
                self._population, self._threads, self._shares, rows
            )
        return self._subsets[rows.tobytes()]

    def totals(self, points: Floats) -> Floats:
        """The log-likelihood by point and participant; minus infinity outside the population's ranges."""
        inside = np.clip(points, self._population.low, self._population.high)
        totals = np.hstack(self._each(lambda rows, block: block.totals(inside[:, rows])))
        return np.where((inside == points).all(axis=-1), totals, -np.inf)

    def with_gradient(self, points: Floats) -> tuple[Floats, Floats]:
        totals, gradients = zip(
            *self._each(lambda rows, block: block.with_gradient(points[:, rows])), strict=True
        )
        return np.hstack(totals), np.hstack(gradients)

    def scores(self, point: Floats) -> tuple[Floats, Floats]:
        gradients, information = zip(*self._each(lambda rows, block: block.scores(point[rows])), strict=True)
        return np.concatenate(gradients), np.concatenate(information)

    def map(self, work: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
        """On the threads that share the blocks."""
        apply = map if self._threads is None or self._shares == 1 else self._threads.map
        return list(apply(work, *arguments))

    def _each(self, work: Callable[[slice, Likelihood], Result]) -> list[Result]:
        return self.map(work, *zip(*self._blocks, strict=True))


def check_levels(population: Population) -> None:
    """Refuse a condition whose levels cannot be compared over these participants."""
    by_term = dict.fromkeys(term.factors for term in population.whole.terms if term.factors)
    for factors in dict.fromkeys([*((name,) for own in by_term for name in own), *by_term]):
        name, combinations = " x ".join(map(repr, factors)), levels_of(population.whole.data, factors)[0]
        if len(combinations) == 1:
            raise ModelError(
                f"The condition column {name} is constant over the participants in the hierarchy: it is always "
                f"{', '.join(combinations[0])!r}. Name a column with two or more levels."
            )
        for levels in combinations:
            if (holders := population.holders(Cell("", factors, levels))).sum() == 1:
                raise ModelError(
                    f"The condition column {name} is confounded with participant: only participant "
                    f"{population.members[holders.argmax()].data.participant} has the level "
                    f"{', '.join(levels)!r}, so its effect cannot be told from that person's. Each level needs "
                    "two or more participants; merge levels or name another column."
                )
