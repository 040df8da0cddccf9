"""Where the chains start, and what they learn from their draws."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from maaddm_bridge.core.observations import Ints
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.group.population import Population, SharedLikelihood
from maaddm_bridge.inference.group.surrogate import Posteriors
from maaddm_bridge.inference.hierarchy.ascent import Summit
from maaddm_bridge.inference.hierarchy.priors import Hyperpriors
from maaddm_bridge.inference.hierarchy.rehearsal import Rehearsals, autocorrelation_time
from maaddm_bridge.inference.hierarchy.sweeps import LEGS, Chains, Draws, Tuning
from maaddm_bridge.inference.hierarchy.training import Trainer

N_CHAINS = 4
_ARCHIVE = 400
# The summed variance of errors that the population's excursion may take on with participants' own legs.
_TRUSTED_VARIANCE, _MAX_LEGS = 0.8, 4
# The acceptance under which steps are shortened: of a participant's excursions, and of the population's.
_ACCEPTANCE, _GROUP_ACCEPTANCE, _MIN_REACH = 0.35, 0.4, 0.03
# A term joins the population's move if participants owe this much of their place to the population; and with
# the second share, each of its legs.
_POOLED, _MUCH_POOLED, _MAX_TRIES = 0.2, 0.6, 8
# Autocorrelation times count from this many draws. They call for more work beyond `_SLOW` sweeps, and for a
# participant also beyond `_LAGGING` times the usual one.
_TELLING_DRAWS, _SLOW, _LAGGING, _MAX_REPEATS = 40, 3.5, 1.5, 8
# The factor on the steps of one who has lagged. A rehearsal is too short to show rare long stays in the tails.
_PATIENCE = 3.0
# The depth of a hole in the emulator, and what is added for each SD of its usual error.
_HOLE, _HOLE_SDS = 2.0, 2.0


class Tuner:
    def __init__(
        self, population: Population, likelihood: SharedLikelihood, rng: np.random.Generator
    ) -> None:
        self._population, self._likelihood, self._rng = population, likelihood, rng
        self._summit = Summit(population, likelihood)
        self._trainer = Trainer(population, self._summit)
        self._rehearsals = Rehearsals(population, self._summit, self._trainer, rng)
        self._tries: dict[int, int] = {}  # by term
        self._legs, self._patience = LEGS, np.ones(len(population.members))
        # Beside so costly a likelihood, steps on the emulator are nearly free.
        self._patience[:] = _PATIENCE if population.own.method == "joint" else 1.0

    def start(self) -> Chains:
        """Chains scattered about the posterior's mode."""
        rng, floor, emulator = self._rng, Hyperpriors(self._population).floor, self._trainer.untrained()
        modes, means, spreads = self._summit.modes, self._summit.means, self._summit.spreads
        archive = self._first_archive(spreads)
        for _ in range(2):
            guide, steps, draws = self._rehearsals.rehearse(emulator, modes, means, spreads, archive)
        points = draws[rng.choice(len(draws), N_CHAINS, replace=False)]
        points = np.where(np.isfinite(self._likelihood.totals(points))[..., None], points, modes)
        spreads = np.maximum(spreads * rng.lognormal(0, 0.3, (N_CHAINS, len(spreads))), 1.5 * floor)
        state = Draws(np.tile(means, (N_CHAINS, 1)), spreads, points, self._likelihood.totals(points))
        tuning = Tuning(
            emulator,
            guide,
            self._turns(spreads.min(axis=0)),
            trusted=np.arange(0),
            legs=0,
            group_reach=1.0,
            reach=np.ones(len(modes)),
            steps=steps,
            repeats=np.ones(len(modes), np.int64),
            holes=np.full(len(modes), np.inf),
        )
        return Chains(self._population, self._likelihood, tuning, state, rng)

    def _first_archive(self, spreads: Floats) -> Floats:
        """Groups that scatter about as widely as the posterior will. Only their differences count."""
        population = self._population
        information = Posteriors(population, self._rehearsals.surrogate, spreads).information()[0].sum(axis=0)
        root = np.linalg.cholesky(np.linalg.inv(information + np.diag(Hyperpriors(population).precision)))
        sds = 1.5 * self._rehearsals.widened(spreads) / np.sqrt(len(population.members) * population.ranks)
        means, others = (self._rng.standard_normal((_ARCHIVE, len(own))) for own in (root, sds))
        return np.hstack([means @ root.T, others * sds])

    def retune(self, chains: Chains, seen: Draws, latest: Draws, thin: int) -> None:
        """Give the chains a better tuning: its shape from all that was `seen`, its effort from the `latest` draws."""
        old, pooled = chains.tuning, Draws(*(own.reshape(-1, *own.shape[2:]) for own in seen))
        some = Draws(*(own[:: max(len(own) // _ARCHIVE, 1)] for own in pooled))
        means, spreads = pooled.means.mean(axis=0), pooled.spreads.mean(axis=0)
        room = Posteriors(
            self._population, self._rehearsals.surrogate, self._rehearsals.widened(spreads)
        ).covariances
        emulator = self._trainer.trained(
            chains.lessons, some.points, some.log_likelihood, room, self._rehearsals.surrogate
        )
        guide, steps, _ = self._rehearsals.rehearse(emulator, pooled.points[-1], means, spreads, some.groups)
        accepted, group_accepted = chains.acceptance()
        # The variance of the emulator's error over an excursion, if that is normal.
        variances, repeats = (2 * ndtri(accepted / 2)) ** 2, old.repeats
        order = np.argsort(variances)
        trusted = np.sort(order[variances[order].cumsum() < _TRUSTED_VARIANCE])
        if latest.means.shape[1] >= _TELLING_DRAWS:
            times = thin * autocorrelation_time(latest.points).max(axis=1)
            lags = times / max(_LAGGING * np.median(times), _SLOW)
            repeats, self._patience = (
                _repeats(accepted, lags, repeats),
                np.where(lags > 1, _PATIENCE, self._patience),
            )
            times = thin * autocorrelation_time(latest.groups)
            terms = np.append(self._population.term_of_mean, self._population.term_of_spread)
            for term in np.unique(terms[times > _SLOW]).tolist():
                self._tries[term] = min(2 * self._tries.get(term, 0) or 1, _MAX_TRIES)
            # Refusals alone would give an autocorrelation time of 2 / accepted - 1.
            if old.legs and times.max() > max(_SLOW, 2 * (2 / group_accepted - 1)):
                self._legs = min(2 * self._legs, _MAX_LEGS)
        chains.tuning = Tuning(
            emulator,
            guide,
            self._turns(np.quantile(pooled.spreads, 0.1, axis=0)),
            trusted,
            self._legs if len(trusted) > len(accepted) / 3 else 0,
            float(_reach(old.group_reach, group_accepted, _GROUP_ACCEPTANCE)),
            _reach(old.reach, accepted, _ACCEPTANCE),
            steps * self._patience,
            repeats,
            _HOLE + _HOLE_SDS * np.sqrt(variances),
        )

    def _turns(self, spreads: Floats) -> Ints:
        for term, pooled in zip(
            self._population.term_of_spread.tolist(), self._rehearsals.pooled(spreads), strict=True
        ):
            if pooled > _POOLED:
                self._tries[term] = max(self._tries.get(term, 1), 2 if pooled > _MUCH_POOLED else 1)
        return np.array([*self._tries.items()], dtype=np.int64).reshape(-1, 2)


def _repeats(accepted: Floats, lags: Floats, old: Ints) -> Ints:
    """More excursions for those who lag through their own refusals. One who only follows the population gets none.

    They are powers of two, so that few sets of participants need a density of their own.
    """
    wanted = np.minimum(old * lags, 8 * (1 - accepted))
    return np.clip(2 ** np.ceil(np.log2(wanted)), 1, _MAX_REPEATS).astype(np.int64)


def _reach(old: Floats | float, accepted: Floats | float, wanted: float) -> Floats:
    """As if the emulator's error were normal, and in proportion to the steps."""
    factor = np.clip(ndtri(wanted / 2) / ndtri(accepted / 2), 0.4, 4.0)
    return np.clip(old * factor, _MIN_REACH, 1.0)
