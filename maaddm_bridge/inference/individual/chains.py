"""Markov chains from a proposal that is fitted to the whole posterior, run until they have converged.

With a handful of parameters most draws from such a proposal are useful, and they reach every mode. Each costs one
likelihood, where a Hamiltonian sampler needs several gradients and is thrown by the cusps of the exact likelihood.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.individual.proposal import Adaptation
from maaddm_bridge.inference.individual.target import Target

_CHAINS, _MIN_DRAWS = 4, 300
# The effective size of the weighted points at which chains are first made from them, and the step of its growth.
_FIRST_SIZE, _SIZE_PER_PARAMETER, _GROWTH = 750, 40, 0.15
_MAX_ROUNDS, _MAX_BATCH = 24, 4000
# If a smaller share of the draws is useful after so many rounds, as with many parameters, chains take local steps.
_POOR_EFFICIENCY, _FIRST_ROUNDS = 0.04, 7
# Each attempt with local steps starts new chains from a refitted proposal, and keeps every so many steps of them.
_THINNING = (1, 2, 4, 8, 16)
_DRAWS = (300, 450, 700, 1200)
_BURN_IN = 10
# With fewer trials than this a posterior can be too ragged to be worth more than one such attempt.
_TRIALS_PER_PARAMETER = 8


def sampling_attempts(target: Target, rng: np.random.Generator) -> Iterator[Floats]:
    """Natural values by chain, draw and parameter. Each yield is a further try, until the caller is content."""
    adaptation = Adaptation(target, rng, target.ridge())
    for attempts in (_importance_attempts, _local_attempts):
        for points in attempts(target, adaptation, rng):
            yield target.natural(points.reshape(-1, target.size)).reshape(points.shape)


def _importance_attempts(
    target: Target, adaptation: Adaptation, rng: np.random.Generator
) -> Iterator[Floats]:
    # For a cheap likelihood, more draws take hardly longer.
    scale = 1 if target.costly else 2
    wanted = scale * float(max(_FIRST_SIZE, _SIZE_PER_PARAMETER * target.size))
    batch = smallest = scale * 50 * target.size
    efficiencies, growth = [], 1.0
    for _ in range(_MAX_ROUNDS):
        adaptation.draw(batch)
        weights = adaptation.weights
        size, efficiency = float(1 / (weights @ weights)), adaptation.efficiency
        if size > 0.9 * wanted:
            draws = max(_MIN_DRAWS, int(2 * size / _CHAINS))
            yield _importance_chains(adaptation.points, weights, draws, rng)
            growth = min(growth + _GROWTH, 1.5)
            wanted = growth * size
        adaptation.refit()
        efficiencies.append(efficiency)
        if len(efficiencies) >= _FIRST_ROUNDS and max(efficiencies[-3:]) < _POOR_EFFICIENCY:
            return
        # A refitted proposal does better than the last, and the more so the poorer that was.
        needed = (wanted - size) / np.sqrt(efficiency)
        # A poor one is refitted again soon.
        most = max(min(len(weights) * (0.5 + 3 * efficiency), _MAX_BATCH), smallest)
        batch = int(np.clip(needed, smallest / 2, most))


def _importance_chains(points: Floats, weights: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """Importance Markov chains (Andral, Douc, Marival & Robert 2024): they stay at each point as long as it weighs.

    No point is refused, so they are about twice as precise as Metropolis-Hastings chains on the same points. A point
    that weighs too much shows as a stuck chain does.
    """
    order, length = rng.permutation(len(points)), _CHAINS * draws
    places = np.searchsorted(weights[order].cumsum(), (np.arange(length) + rng.random()) / length)
    return points[order[np.minimum(places, len(order) - 1)]].reshape(_CHAINS, draws, -1)


def _local_attempts(target: Target, adaptation: Adaptation, rng: np.random.Generator) -> Iterator[Floats]:
    few_trials = target.n_trials < _TRIALS_PER_PARAMETER * target.size
    for thinning in _THINNING[:1] if few_trials else _THINNING:
        chains = _LocalChains(target, adaptation, max(_CHAINS, 2 * target.size), rng)
        kept = chains.advance(_BURN_IN * thinning)[:, :0]
        for draws in _DRAWS if thinning == _THINNING[-1] else _DRAWS[:2]:
            steps = chains.advance((draws - kept.shape[1]) * thinning)
            yield (kept := np.hstack([kept, steps[:, thinning - 1 :: thinning]]))
        adaptation.refit()


class _LocalChains:
    """Metropolis-Hastings steps: by turns a draw from the proposal (Tierney 1994), and a move by the scaled
    difference of two earlier draws (ter Braak & Vrugt 2008).
    """

    def __init__(self, target: Target, adaptation: Adaptation, count: int, rng: np.random.Generator) -> None:
        self._target, self._adaptation, self._rng = target, adaptation, rng
        self._earlier, self._weights = adaptation.points, adaptation.capped_weights
        self._points = rng.choice(self._earlier, count, p=self._weights)
        self._log_density = target.log_density(self._points)

    def advance(self, steps: int) -> Floats:
        adaptation, (count, size) = self._adaptation, self._points.shape
        # The independent proposals are evaluated in one call.
        drawn = adaptation.draw(count * (steps // 2))
        points, log_density, log_proposal = (part.reshape(count, -1, *part.shape[1:]) for part in drawn)
        earlier = self._rng.choice(self._earlier, (2, steps - steps // 2, count), p=self._weights)
        jumps, visited = (earlier[0] - earlier[1]) * 2.38 / np.sqrt(2 * size), []
        for step in range(steps):
            turn, independent = divmod(step, 2)
            if independent:
                new, height = points[:, turn], log_density[:, turn]
                hastings = adaptation.proposal.log_density(self._points) - log_proposal[:, turn]
            else:
                new = self._points + jumps[turn]
                height, hastings = self._target.log_density(new), np.zeros(count)
            accepted = height + hastings + self._rng.standard_exponential(count) > self._log_density
            self._points = np.where(accepted[:, None], new, self._points)
            self._log_density = np.where(accepted, height, self._log_density)
            visited.append(self._points)
        return np.stack(visited, axis=1)
