"""Metropolis-Hastings chains, run by emcee until they have converged.

With a handful of parameters, a proposal fitted to the whole posterior is accepted about every other time and
jumps between modes freely. That costs one likelihood a draw, where a Hamiltonian sampler needs several
gradients and is thrown by the cusps of the exact likelihood.
"""

from __future__ import annotations

from collections.abc import Iterator

import emcee
import numpy as np

from maaddm_bridge.parameters import Floats
from maaddm_bridge.sampling.proposal import Adaptation, Mixture
from maaddm_bridge.sampling.target import Target

# Each attempt refits the proposal to this many times more draws, and thins its chains by as much.
_EFFORTS = (1, 2, 5, 15)
_STEPS = (500, 750, 1200)
_BURN_IN = 20
# Under this share of useful proposals, as with many parameters, the chains also take local steps.
_POOR_EFFICIENCY, _GOOD_EFFICIENCY = 0.1, 0.35


def ever_longer_chains(target: Target, rng: np.random.Generator) -> Iterator[Floats]:
    """Natural values by chain, draw and parameter. Each yield is a better try, until the caller is content."""
    adaptation = Adaptation(target, rng)
    # A rough likelihood is also a costly one. For a cheap one, more draws take hardly longer.
    unit, n_chains = (50, 4) if target.rough else (100, 8)
    for effort in _EFFORTS:
        for round_ in range(5):
            adaptation.improve(unit * target.size * effort * (1 + round_))
            if (round_ or effort > 1) and adaptation.efficiency > _GOOD_EFFICIENCY:
                break
        sampler, state = _start(target, adaptation, n_chains, rng)
        done = 0
        for steps in _STEPS:
            state = sampler.run_mcmc(
                state, _BURN_IN + steps - done, thin_by=effort, skip_initial_state_check=True
            )
            done = _BURN_IN + steps
            chains = sampler.get_chain(discard=_BURN_IN).swapaxes(0, 1)
            yield target.natural(chains.reshape(-1, target.size)).reshape(chains.shape)


def _start(
    target: Target, adaptation: Adaptation, n_chains: int, rng: np.random.Generator
) -> tuple[emcee.EnsembleSampler, emcee.State]:
    moves = [emcee.moves.MHMove(_Independent(adaptation.proposal, target, rng))]
    if adaptation.efficiency < _POOR_EFFICIENCY:
        n_chains = max(n_chains, 2 * target.size)
        moves.append(emcee.moves.DEMove())
    sampler = emcee.EnsembleSampler(n_chains, target.size, target.log_density, moves=moves, vectorize=True)
    starts = adaptation.points[
        rng.choice(len(adaptation.points), n_chains, replace=False, p=adaptation.weights)
    ]
    return sampler, emcee.State(starts, random_state=np.random.RandomState(rng.integers(2**32)).get_state())


class _Independent:
    """Proposes points that ignore where the chains are. They are drawn many steps ahead, which is faster."""

    def __init__(self, mixture: Mixture, target: Target, rng: np.random.Generator) -> None:
        self._mixture, self._target, self._rng = mixture, target, rng
        self._points, self._log_density = np.empty((0, target.size)), np.empty(0)

    def __call__(self, current: Floats, _: object) -> tuple[Floats, Floats]:
        count = len(current)
        while len(self._points) < count:
            # Dropping the points out of range changes the density by a constant factor, which cancels.
            points = self._mixture.draw(300 * count, self._rng)
            self._points = points[self._target.inside(points)]
            self._log_density = self._mixture.log_density(self._points)
        proposed, self._points = self._points[:count], self._points[count:]
        log_density, self._log_density = self._log_density[:count], self._log_density[count:]
        return proposed, self._mixture.log_density(current) - log_density
