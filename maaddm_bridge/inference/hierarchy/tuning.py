"""Where the chains start, and what they learn from their draws."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from maaddm_bridge.core.observations import Flags, Ints
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.group.population import Population, SharedLikelihood
from maaddm_bridge.inference.group.surrogate import Posteriors, Surrogate, apply
from maaddm_bridge.inference.hierarchy.ascent import Summit
from maaddm_bridge.inference.hierarchy.emulation import Emulator
from maaddm_bridge.inference.hierarchy.components import Guide, components_of
from maaddm_bridge.inference.hierarchy.member_excursions import wander
from maaddm_bridge.inference.hierarchy.priors import Hyperpriors
from maaddm_bridge.inference.hierarchy.sweeps import Chains, Draws, Tuning
from maaddm_bridge.inference.hierarchy.training import Trainer

N_CHAINS = 4
# Draws from the emulator, for the surrogate's moments, and the steps between them.
_REHEARSAL_DRAWS, _REHEARSAL_STEPS, _MIN_STEPS, _MAX_STEPS = 500, 4, 6, 80
_ARCHIVE = 400
# The summed variance of errors that the population's excursion may take on with participants' own legs.
_TRUSTED_VARIANCE, _LEGS, _MAX_LEGS = 0.8, 2, 4
# The acceptance under which steps are shortened: of a participant's excursions, and of the population's.
_ACCEPTANCE, _GROUP_ACCEPTANCE, _MIN_REACH = 0.35, 0.4, 0.03
# A term joins the population's move if participants owe this much of their place to the population; and with
# the second share, each of its legs.
_POOLED, _MUCH_POOLED, _MAX_TRIES = 0.2, 0.6, 8
# A coefficient is not carried along if anyone's is within this many SDs of an end of its range.
_NEAR_END = 2.0
# Autocorrelation times count from this many draws. They call for more work beyond `_SLOW` sweeps, and for a
# participant also beyond `_LAGGING` times the usual one.
_TELLING_DRAWS, _SLOW, _LAGGING, _MAX_REPEATS = 40, 3.5, 1.5, 8


class Tuner:
    def __init__(
        self, population: Population, likelihood: SharedLikelihood, rng: np.random.Generator
    ) -> None:
        self._population, self._likelihood, self._rng = population, likelihood, rng
        self._components, self._summit = components_of(population), Summit(population, likelihood)
        self._trainer, self._surrogate = Trainer(population, self._summit), self._summit.surrogate
        self._tries: dict[int, int] = {}
        self._legs = _LEGS

    def start(self) -> Chains:
        """Chains scattered about the posterior's mode."""
        population, summit, rng, priors = (
            self._population,
            self._summit,
            self._rng,
            Hyperpriors(self._population),
        )
        modes, means, spreads = summit.modes, summit.means, summit.spreads
        self._surrogate = self._peaked_at(modes, summit.surrogate.curvature, means, spreads)
        information = Posteriors(population, self._surrogate, spreads).information()[0].sum(axis=0)
        root = np.linalg.cholesky(np.linalg.inv(information + np.diag(priors.precision)))
        # About the uncertainty of the population. A spread's is that of a mean, or more if it is well resolved.
        of_spreads = 1.5 * self._widened(spreads) / np.sqrt(len(modes) * population.ranks)
        noise = rng.standard_normal((_ARCHIVE, len(means) + len(spreads)))
        archive = np.hstack([noise[:, : len(means)] @ root.T, noise[:, len(means) :] * of_spreads])
        emulator = self._trainer.untrained()
        for _ in range(2):
            guide, steps, draws = self._rehearse(emulator, modes, means, spreads, archive)
        points = draws[rng.choice(len(draws), N_CHAINS, replace=False)]
        points = np.where(np.isfinite(self._likelihood.totals(points))[..., None], points, modes)
        spreads = np.maximum(spreads * rng.lognormal(0, 0.3, (N_CHAINS, len(spreads))), 1.5 * priors.floor)
        state = Draws(np.tile(means, (N_CHAINS, 1)), spreads, points, self._likelihood.totals(points))
        ones = np.ones(len(modes))
        tuning = Tuning(
            emulator,
            guide,
            self._turns(spreads.min(axis=0)),
            np.arange(0),
            0,
            1.0,
            ones,
            steps,
            ones.astype(np.int64),
        )
        return Chains(population, self._likelihood, tuning, state, rng)

    def retune(self, chains: Chains, seen: Draws, latest: Draws, thin: int) -> None:
        """Give the chains a better tuning: its shape from all that was `seen`, its effort from the `latest` draws."""
        old, pooled = chains.tuning, Draws(*(own.reshape(-1, *own.shape[2:]) for own in seen))
        some = Draws(*(own[:: max(len(own) // _ARCHIVE, 1)] for own in pooled))
        means, spreads = pooled.means.mean(axis=0), pooled.spreads.mean(axis=0)
        room = Posteriors(self._population, self._surrogate, self._widened(spreads)).covariances
        emulator = self._trainer.trained(chains.lessons, some.points, some.log_likelihood, room)
        guide, steps, _ = self._rehearse(emulator, pooled.points[-1], means, spreads, some.groups)
        accepted, group_accepted = chains.acceptance()
        # The variance of the emulator's error over an excursion, if that is normal.
        variances, repeats = (2 * ndtri(accepted / 2)) ** 2, old.repeats
        order = np.argsort(variances)
        trusted = np.sort(order[variances[order].cumsum() < _TRUSTED_VARIANCE])
        if latest.means.shape[1] >= _TELLING_DRAWS:
            repeats = _repeats(accepted, thin * autocorrelation_time(latest.points).max(axis=1), repeats)
            times = thin * autocorrelation_time(latest.groups)
            for term in np.unique(self._components.term_of_group[times > _SLOW]).tolist():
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
            steps,
            repeats,
        )

    def _rehearse(
        self, emulator: Emulator, points: Floats, means: Floats, spreads: Floats, archive: Floats
    ) -> tuple[Guide, Floats, Floats]:
        """Draw from the emulator in this population, and give the surrogate those moments.

        That is expectation propagation (Minka 2001). A likelihood that falls away from an end of the range has no
        curvature there, so its own quadratic would put the participant far outside. Also gives how many steps
        each participant's excursions need, and the draws.
        """
        population, (count, size), wide = self._population, points.shape, self._widened(spreads)
        path, settings = np.empty((_REHEARSAL_DRAWS, count, size)), np.ones((3, count))
        path[0], settings[0] = points, _REHEARSAL_STEPS * max(size // 6, 1)
        guide, group = self._guide(means, spreads, archive), np.append(means, wide)
        wander(emulator, self._components, guide, group, np.arange(count), settings, path, self._rng)
        draws = path[10:]
        times, precision = autocorrelation_time(draws[None]).max(axis=1), population.precision(wide)
        curvature = self._concave(self._trainer.curvatures(emulator, draws, self._surrogate.curvature), wide)
        for p in np.flatnonzero(population.multimodal | self._near_end(means, wide)).tolist():
            variances = np.linalg.inv(curvature + precision)[:, p, p]
            seen = draws[..., p].var(axis=0) + variances * times / len(draws)
            curvature[:, p, p] += 1 / seen - 1 / variances
        self._surrogate = self._peaked_at(draws.mean(axis=0), self._concave(curvature, wide), means, wide)
        steps = np.clip(np.ceil(1.5 * settings[0] * times), _MIN_STEPS, _MAX_STEPS * max(size // 6, 1))
        return self._guide(means, spreads, archive), steps, draws

    def _widened(self, spreads: Floats) -> Floats:
        """A narrow population hides the participants' likelihoods, which the chains will need when it widens."""
        population, errors = self._population, Hyperpriors(self._population).scale
        for _ in range(2):
            pooled = np.clip(self._pooled(np.maximum(errors, spreads)), 1e-9, 0.5)
            errors = np.maximum(errors, spreads) * np.sqrt(pooled / (1 - pooled))
        return np.maximum(
            spreads, errors * np.minimum(1.5 * (len(population.members) * population.ranks) ** -0.25, 1)
        )

    def _concave(self, curvature: Floats, spreads: Floats) -> Floats:
        """The nearest curvature that is nowhere negative, in the units of this population."""
        root = np.linalg.cholesky(self._population.precision(spreads))
        values, axes = np.linalg.eigh(np.linalg.inv(root) @ curvature @ np.linalg.inv(root).T)
        return (root @ axes * np.maximum(values, 0)[:, None]) @ (root @ axes).mT

    def _peaked_at(self, modes: Floats, curvature: Floats, means: Floats, spreads: Floats) -> Surrogate:
        """The surrogate that has these modes in this population."""
        departures = (modes - self._population.centres(means)) @ self._population.precision(spreads)
        return Surrogate(curvature, apply(curvature, modes) + departures)

    def _near_end(self, means: Floats, spreads: Floats) -> Flags:
        """By coefficient: whether anyone's posterior presses against an end of its range."""
        population, given = self._population, Posteriors(self._population, self._surrogate, spreads)
        modes, sds = given.modes(population.centres(means)), np.sqrt(given.covariances.diagonal(0, 1, 2))
        return (np.minimum(modes - population.low, population.high - modes) < _NEAR_END * sds).any(axis=0)

    def _guide(self, means: Floats, spreads: Floats, archive: Floats) -> Guide:
        population, components = self._population, self._components
        modes = Posteriors(population, self._surrogate, spreads).modes(population.centres(means))
        held, to_point = population.multimodal | self._near_end(means, spreads), components.to_point
        return Guide(
            to_point.T @ self._surrogate.curvature @ to_point,
            self._surrogate.slope @ to_point,
            modes @ components.from_point.T,
            np.isin(components.term, components.term[held], invert=True),
            np.ascontiguousarray(archive),
        )

    def _pooled(self, spreads: Floats) -> Floats:
        """By spread: how much of their place participants owe to the population."""
        population = self._population
        covariance = Posteriors(population, self._surrogate, spreads).covariances.mean(axis=0)
        return np.tensordot(population.forms, covariance, 2) / (population.ranks * spreads**2)

    def _turns(self, spreads: Floats) -> Ints:
        for term, pooled in zip(self._population.term_of_spread.tolist(), self._pooled(spreads), strict=True):
            if pooled > _POOLED:
                self._tries[term] = max(self._tries.get(term, 1), 2 if pooled > _MUCH_POOLED else 1)
        return np.array([*self._tries.items()], dtype=np.int64).reshape(-1, 2)


def _repeats(accepted: Floats, times: Floats, old: Ints) -> Ints:
    """More excursions for those who lag through their own refusals. One who only follows the population gets none.

    They are powers of two, so that few sets of participants need a density of their own.
    """
    wanted = np.minimum(old * times / max(_LAGGING * np.median(times), _SLOW), 8 * (1 - accepted))
    return np.clip(2 ** np.ceil(np.log2(wanted)), 1, _MAX_REPEATS).astype(np.int64)


def _reach(old: Floats | float, accepted: Floats | float, wanted: float) -> Floats:
    """As if the emulator's error were normal, and in proportion to the steps."""
    factor = np.clip(ndtri(wanted / 2) / ndtri(accepted / 2), 0.4, 4.0)
    return np.clip(old * factor, _MIN_REACH, 1.0)


def autocorrelation_time(draws: Floats) -> Floats:
    """A rough figure from the first and the fourth lag. Chains that disagree count as correlated."""
    centred = draws - draws.mean(axis=(0, 1))
    variance = np.maximum((centred**2).mean(axis=(0, 1)), 1e-300)
    near, far = ((centred[:, lag:] * centred[:, :-lag]).mean(axis=(0, 1)) / variance for lag in (1, 4))
    noise = 2 / np.sqrt(centred.shape[0] * centred.shape[1])
    per_draw = np.minimum(np.maximum(near, np.maximum(far - noise, 0) ** 0.25), 0.99)
    return (1 + per_draw) / (1 - per_draw)
