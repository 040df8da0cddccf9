"""Markov chains over a population and its participants.

A sweep interweaves the centred and the non-centred form of the model (Yu & Meng 2011):

1. Gibbs steps for the population given the participants. They cost no likelihood, and mix well where
   participants are well measured.
2. A move of the population that takes the participants along. It mixes well where they are poorly measured.
3. A move of each participant.

The last two propose the end of an *excursion*: a whole reversible chain on an emulator of the likelihood (Liu 2001,
"surrogate transitions"). One true likelihood then accepts or refuses it by the emulator's error, so a poor emulator
slows the chains and cannot bias them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc, gammaincinv

from maaddm_bridge.core.observations import Ints
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.group.population import Population, SharedLikelihood
from maaddm_bridge.inference.group.surrogate import apply
from maaddm_bridge.inference.hierarchy.components import Guide, components_of
from maaddm_bridge.inference.hierarchy.emulation import Emulator
from maaddm_bridge.inference.hierarchy.group_excursions import migrate
from maaddm_bridge.inference.hierarchy.member_excursions import wander
from maaddm_bridge.inference.hierarchy.priors import Hyperpriors
from maaddm_bridge.inference.hierarchy.training import Lessons

# Some excursions are on a flattened emulator, and some are short. Both reach and leave places that it underrates.
_FLATTENINGS, _FLAT_SHARE, _FLAT_SHARE_IN_WARM_UP = (0.25, 0.7), 0.08, 0.45
_SHORT_SHARE, _SHORT_REACH = 0.06, 0.5
# The number of moves in a hole, and their steps, reach and flattening.
_STIRS, _STIRRING = 10, np.array([[4.0], [0.4], [0.35]])
# The usual number of legs in the population's excursion, and the share of a participant's steps that each takes.
LEGS, _LEG_SHARE = 2, 0.25


@dataclass(frozen=True)
class Tuning:
    """What the chains have learnt. It stays fixed while they draw."""

    emulator: Emulator
    guide: Guide
    turns: Ints  # the terms that the population's move takes, each with its number of tries
    trusted: (
        Ints  # participants so well emulated that they move on their own within the population's excursion
    )
    legs: int  # how often they do
    group_reach: float  # below 1, it shortens the steps, since the emulator is poor
    # The rest are by participant: first their reach, the steps of an excursion, and their excursions in a sweep.
    reach: Floats
    steps: Floats
    repeats: Ints
    holes: Floats  # the likelihood's excess over the emulator from which a chain is helped out


class Draws(NamedTuple):
    """By chain and draw, or for the present state by chain alone."""

    means: Floats
    spreads: Floats
    points: Floats
    log_likelihood: Floats

    @property
    def groups(self) -> Floats:
        return np.concatenate([self.means, self.spreads], axis=-1)


class Chains:
    def __init__(
        self,
        population: Population,
        likelihood: SharedLikelihood,
        tuning: Tuning,
        start: Draws,
        rng: np.random.Generator,
    ) -> None:
        self._population, self._likelihood, self._rng = population, likelihood, rng
        self._priors, self.tuning, self._state = Hyperpriors(population), tuning, start
        self._components, self._streams = components_of(population), rng.spawn(len(start.means))
        loadings = population.loadings
        self._mean_forms = np.array(
            [(loadings.mT @ form @ loadings).sum(axis=0) for form in population.forms]
        )
        self._same_term = population.term_of_mean[:, None] == population.term_of_mean
        self._everyone, self.lessons = np.arange(len(population.members)), Lessons(*start.points.shape[1:])
        # Accepted and tried, since `acceptance` was last called: by participant, and last for the population.
        self._tally = np.zeros((2, len(population.members) + 1))

    def acceptance(self) -> tuple[Floats, float]:
        """The share of each participant's full excursions that were accepted, and of the population's."""
        shares = (self._tally[0] + 1) / (self._tally[1] + 2)
        self._tally[:] = 0
        return shares[:-1], shares[-1]

    def run(self, n_draws: int, thin: int = 1, warming_up: bool = False) -> Draws:
        repeats, rounds = self.tuning.repeats, [(self._everyone, self._likelihood)]
        for done in range(1, repeats.max()):
            rows = np.flatnonzero(repeats > done)
            rounds.append((rows, self._likelihood.of(rows)))
        draws = Draws(*(np.empty((len(own), n_draws, *own.shape[1:])) for own in self._state))
        for sweep in range(n_draws * thin):
            self._draw_means(self._state)
            self._draw_spreads(self._state)
            if len(self.tuning.turns):
                self._move_group(warming_up)
            for rows, likelihood in rounds:
                self._move_members(rows, likelihood, _FLAT_SHARE_IN_WARM_UP if warming_up else _FLAT_SHARE)
            for kept, own in zip(draws, self._state, strict=True):
                kept[:, sweep // thin] = own
        return draws

    def _draw_means(self, state: Draws, emulated: bool = False) -> None:
        """In place, as are all moves. On the `emulated` posterior the priors are their normal stand-ins."""
        population, priors, (means, spreads, points, _) = self._population, self._priors, state
        precision = np.tensordot(spreads**-2, self._mean_forms, 1) + np.diag(priors.precision)
        pull = np.tensordot(points @ population.precision(spreads), population.loadings, 2)
        noise = apply(np.linalg.cholesky(precision), self._rng.standard_normal(means.shape))
        pull += priors.precision * priors.centre + noise
        proposal = np.linalg.solve(precision, pull[..., None])[..., 0]
        rise = priors.beyond_normal(proposal) - priors.beyond_normal(means)
        # Terms are independent here, so each is accepted on its own.
        ratio = np.where(np.isfinite(rise), 0.0 if emulated else rise, -1e100) @ self._same_term
        threshold = -self._rng.standard_exponential(points[:, 0].shape)[:, population.term_of_mean]
        np.copyto(means, proposal, where=threshold < ratio)

    def _draw_spreads(self, state: Draws) -> None:
        population, priors, (means, spreads, points, _) = self._population, self._priors, state
        half_squares = population.squares(points - population.centres(means)) / 2
        shape = (len(population.members) * population.ranks - 1) / 2
        share = self._rng.random(spreads.shape) * gammainc(shape, half_squares / priors.floor**2)
        with np.errstate(divide="ignore", invalid="ignore"):
            proposal = np.sqrt(half_squares / gammaincinv(shape, share))
        accepted = self._accepts(priors.of_spreads(proposal) - priors.of_spreads(spreads))
        np.copyto(spreads, proposal, where=accepted)

    def _move_group(self, warming_up: bool) -> None:
        state = self._state
        groups, points = state.groups, state.points.copy()
        means, spreads = np.hsplit(groups, [state.means.shape[1]])
        moved = Draws(means, spreads, points, np.empty_like(state.log_likelihood))
        expected = self._group_excursion(groups, moved)
        moved.log_likelihood[:] = self._likelihood.totals(points)
        prior = self._priors.beyond_normal(moved.means) - self._priors.beyond_normal(state.means)
        rise = (moved.log_likelihood - state.log_likelihood).sum(axis=1) + prior.sum(axis=1)
        accepted = self._accepts(rise - expected)
        if warming_up:
            self.lessons.add(self._everyone, points, moved.log_likelihood)
        self._tally[:, -1] += accepted.sum(), len(accepted)
        for old, new in zip(state, moved, strict=True):
            old[accepted] = new[accepted]

    def _group_excursion(self, groups: Floats, moved: Draws) -> Floats:
        """Gives each chain's rise in the emulated log-likelihood. `moved` holds views of the `groups`."""
        tuning, rows, rise = self.tuning, self.tuning.trusted, np.zeros(len(groups))
        given, slow = (tuning.emulator, self._components, tuning.guide), tuning.turns[tuning.turns[:, 1] > 1]
        settings = np.array(
            [np.ceil(_LEG_SHARE * tuning.steps[rows]), tuning.reach[rows], np.ones(len(rows))]
        )

        def carry(turns: Ints, group: Floats, points: Floats, rng: np.random.Generator) -> float:
            return migrate(*given, rng.permutation(turns), tuning.group_reach, group, points, rng)

        def refresh(group: Floats, points: Floats, rng: np.random.Generator) -> float:
            path = np.array([points[rows]] * 2)
            found = wander(*given, group, rows, settings, path, rng)
            points[rows] = path[1]
            return float(found[0].sum())

        def by_chain(move: Callable[..., float]) -> None:
            rise[:] += self._likelihood.map(move, groups, moved.points, self._streams)

        leg = [partial(by_chain, refresh), partial(by_chain, partial(carry, slow))]
        if tuning.legs > LEGS:
            # Where participants press against an end of the range, none can be carried far.
            leg[1:1] = [partial(self._draw_means, moved, emulated=True), partial(self._draw_spreads, moved)]
        stages = [partial(by_chain, partial(carry, tuning.turns)), *leg * tuning.legs]
        # Each stage is reversible, and so is the whole, since it runs backwards as often as forwards.
        for stage in stages[:: self._rng.choice([1, -1])]:
            stage()
        return rise

    def _move_members(self, rows: Ints, likelihood: SharedLikelihood, flat_share: float) -> None:
        tuning, state = self.tuning, self._state
        kinds = self._rng.random((len(state.points), len(rows)))
        flat, short = kinds < flat_share, kinds > 1 - _SHORT_SHARE
        steps = np.where(short, 2.0, tuning.steps[rows])
        reach = np.where(short, _SHORT_REACH, 1.0) * tuning.reach[rows]
        settings = np.stack(
            [steps, reach, np.where(flat, self._rng.uniform(*_FLATTENINGS, flat.shape), 1.0)], axis=1
        )
        paths = np.ascontiguousarray(np.repeat(state.points[:, None, rows], 2, axis=1))

        def excursion(group: Floats, own: Floats, path: Floats, rng: np.random.Generator) -> Floats:
            return wander(tuning.emulator, self._components, tuning.guide, group, rows, own, path, rng)

        found = self._likelihood.map(excursion, state.groups, settings, paths, self._streams)
        expected, before, after = np.swapaxes(found, 0, 1)
        points, log_likelihood = paths[:, 1], likelihood.totals(paths[:, 1])
        errors = log_likelihood - state.log_likelihood[:, rows] - expected
        accepted, full = self._accepts(errors), ~flat & ~short
        self.lessons.add(rows, points, log_likelihood)
        self._tally[:, rows] += (np.exp(np.minimum(errors, 0)) * full).sum(axis=0), full.sum(axis=0)
        chain, row = np.nonzero(accepted)
        state.points[chain, rows[row]] = points[accepted]
        state.log_likelihood[chain, rows[row]] = log_likelihood[accepted]
        excess = state.log_likelihood[:, rows] - np.where(accepted, after, before)
        for chain, row in np.argwhere(excess > tuning.holes[rows]):
            self._stir(chain, rows[row : row + 1])

    def _stir(self, chain: int, rows: Ints) -> None:
        """Short moves for one participant who is where the emulator is far too low, and from where few excursions
        are accepted. They find the rim of that hole. They may not leave it, since nobody outside gets them.
        """
        tuning, state, (i,) = self.tuning, self._state, rows
        given = (tuning.emulator, self._components, tuning.guide, state.groups[chain], rows, _STIRRING)
        for _ in range(_STIRS):
            path = np.array([state.points[chain, rows]] * 2)
            expected, _, emulated = wander(*given, path, self._streams[chain])[:, 0]
            log_likelihood = self._likelihood.of(rows).totals(path[1:])
            self.lessons.add(rows, path[1:], log_likelihood)
            rise = log_likelihood[0, 0] - state.log_likelihood[chain, i] - expected
            if self._accepts(rise) and log_likelihood[0, 0] - emulated > tuning.holes[i]:
                state.points[chain, i], state.log_likelihood[chain, i] = path[1, 0], log_likelihood[0, 0]

    def _accepts(self, log_ratio: Floats) -> np.ndarray:
        return -self._rng.standard_exponential(log_ratio.shape) < log_ratio
