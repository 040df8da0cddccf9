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
from maaddm_bridge.sampling.mode import approximate
from maaddm_bridge.sampling.posterior import Posterior
from maaddm_bridge.sampling.proposal import Adaptation, Mixture

_ATTEMPTS = 3
_STEPS = (500, 750, 1100, 1600)
_BURN_IN = 20
# Under this share of useful proposals, as with many parameters, the chains also take local steps.
_POOR_EFFICIENCY = 0.15


def ever_longer_chains(posterior: Posterior, rng: np.random.Generator) -> Iterator[Floats]:
    """Natural values by chain, draw and parameter. Each yield is a better try, until the caller is content."""
    adaptation = Adaptation(posterior, *approximate(posterior), rng)
    # A rough likelihood is also a costly one. For a cheap one, more draws take hardly longer.
    unit, n_chains = (50, 4) if posterior.rough else (100, 8)
    for attempt in range(_ATTEMPTS):
        effort = 3**attempt
        for round_ in range(6):
            adaptation.improve(unit * posterior.size * effort * (1 + round_))
            if round_ and adaptation.efficiency > 0.3:
                break
        sampler, state = _start(posterior, adaptation, n_chains, rng)
        done = 0
        for steps in _STEPS:
            state = sampler.run_mcmc(
                state, _BURN_IN + steps - done, thin_by=effort, skip_initial_state_check=True
            )
            done = _BURN_IN + steps
            chains = sampler.get_chain(discard=_BURN_IN).swapaxes(0, 1)
            yield posterior.natural(chains.reshape(-1, posterior.size)).reshape(chains.shape)


def _start(
    posterior: Posterior, adaptation: Adaptation, n_chains: int, rng: np.random.Generator
) -> tuple[emcee.EnsembleSampler, emcee.State]:
    moves = [emcee.moves.MHMove(_Independent(adaptation.proposal, rng))]
    if adaptation.efficiency < _POOR_EFFICIENCY:
        n_chains = max(n_chains, 2 * posterior.size)
        moves.append(emcee.moves.DEMove())
    sampler = emcee.EnsembleSampler(
        n_chains, posterior.size, posterior.log_density, moves=moves, vectorize=True
    )
    starts = adaptation.points[
        rng.choice(len(adaptation.points), n_chains, replace=False, p=adaptation.weights)
    ]
    return sampler, emcee.State(starts, random_state=np.random.RandomState(rng.integers(2**32)).get_state())


class _Independent:
    """Proposes points that ignore where the chains are. They are drawn many steps ahead, which is faster."""

    def __init__(self, mixture: Mixture, rng: np.random.Generator) -> None:
        self._mixture, self._rng = mixture, rng
        self._ready: list[tuple[Floats, Floats]] = []

    def __call__(self, current: Floats, _: object) -> tuple[Floats, Floats]:
        if not self._ready:
            points = self._mixture.draw(260 * len(current), self._rng)
            log_density = self._mixture.log_density(points)
            self._ready = list(
                zip(points.reshape(-1, *current.shape), log_density.reshape(-1, len(current)), strict=True)
            )
        proposed, log_density = self._ready.pop()
        return proposed, self._mixture.log_density(current) - log_density
