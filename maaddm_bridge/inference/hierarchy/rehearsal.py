"""Runs on the emulator alone, from which the quadratic surrogate that guides the excursions is learnt."""

from __future__ import annotations

import numpy as np

from maaddm_bridge.core.observations import Flags
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.group.population import Population
from maaddm_bridge.inference.group.surrogate import Posteriors, Surrogate, apply
from maaddm_bridge.inference.hierarchy.ascent import Summit
from maaddm_bridge.inference.hierarchy.components import Guide, components_of
from maaddm_bridge.inference.hierarchy.emulation import Emulator
from maaddm_bridge.inference.hierarchy.member_excursions import wander
from maaddm_bridge.inference.hierarchy.priors import Hyperpriors
from maaddm_bridge.inference.hierarchy.training import Trainer

# The draws and the steps between them; and the least and most steps of an excursion. They grow with the coefficients.
_REHEARSAL_DRAWS, _REHEARSAL_STEPS, _MIN_STEPS, _MAX_STEPS = 400, 4, 6, 60
# A coefficient is not carried along if anyone's is within this many SDs of an end of its range.
_NEAR_END = 2.0


class Rehearsals:
    def __init__(
        self, population: Population, summit: Summit, trainer: Trainer, rng: np.random.Generator
    ) -> None:
        self._population, self._trainer, self._rng = population, trainer, rng
        self._components, self._scale = components_of(population), Hyperpriors(population).scale
        self.surrogate = self._peaked_at(
            summit.modes, summit.surrogate.curvature, summit.means, summit.spreads
        )

    def rehearse(
        self, emulator: Emulator, points: Floats, means: Floats, spreads: Floats, archive: Floats
    ) -> tuple[Guide, Floats, Floats]:
        """Draw from the emulator in this population. Gives the new guide, the steps that each one needs, and the draws.

        The surrogate gets the curvature that fits the draws best. Along a coefficient with several modes, or at an
        end of its range, that says little of the posterior's width; there it gets their variance, as in
        expectation propagation (Minka 2001).
        """
        population, (count, size), wide = self._population, points.shape, self.widened(spreads)
        path, settings = np.empty((_REHEARSAL_DRAWS, count, size)), np.ones((3, count))
        path[0], settings[0] = points, _REHEARSAL_STEPS * max(size // 6, 1)
        guide, group = self._guide(means, spreads, archive), np.append(means, wide)
        wander(emulator, self._components, guide, group, np.arange(count), settings, path, self._rng)
        draws = path[10:]
        times, precision = autocorrelation_time(draws[None]).max(axis=1), population.precision(wide)
        curvature = self._concave(self._trainer.curvatures(emulator, draws, self.surrogate.curvature), wide)
        for p in np.flatnonzero(population.multimodal | self._near_end(means, wide)).tolist():
            variances = np.linalg.inv(curvature + precision)[:, p, p]
            seen = draws[..., p].var(axis=0) + variances * times / len(draws)
            curvature[:, p, p] += 1 / seen - 1 / variances
        self.surrogate = self._peaked_at(draws.mean(axis=0), self._concave(curvature, wide), means, wide)
        steps = np.clip(np.ceil(1.5 * settings[0] * times), _MIN_STEPS, _MAX_STEPS * max(size // 6, 1))
        return self._guide(means, spreads, archive), steps, draws

    def widened(self, spreads: Floats) -> Floats:
        """A narrow population hides the participants' likelihoods, which the chains will need when it widens."""
        population, errors = self._population, self._scale
        for _ in range(2):
            pooled = np.clip(self.pooled(np.maximum(errors, spreads)), 1e-9, 0.5)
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
        population, given = self._population, Posteriors(self._population, self.surrogate, spreads)
        modes, sds = given.modes(population.centres(means)), np.sqrt(given.covariances.diagonal(0, 1, 2))
        return (np.minimum(modes - population.low, population.high - modes) < _NEAR_END * sds).any(axis=0)

    def _guide(self, means: Floats, spreads: Floats, archive: Floats) -> Guide:
        population, components = self._population, self._components
        modes = Posteriors(population, self.surrogate, spreads).modes(population.centres(means))
        held, to_point = population.multimodal | self._near_end(means, spreads), components.to_point
        return Guide(
            to_point.T @ self.surrogate.curvature @ to_point,
            self.surrogate.slope @ to_point,
            modes @ components.from_point.T,
            np.isin(components.term, components.term[held], invert=True),
            np.ascontiguousarray(archive),
        )

    def pooled(self, spreads: Floats) -> Floats:
        """By spread: how much of their place participants owe to the population."""
        population = self._population
        covariance = Posteriors(population, self.surrogate, spreads).covariances.mean(axis=0)
        return np.tensordot(population.forms, covariance, 2) / (population.ranks * spreads**2)


def autocorrelation_time(draws: Floats) -> Floats:
    """A rough figure from the first and the fourth lag. Chains that disagree count as correlated."""
    centred = draws - draws.mean(axis=(0, 1))
    variance = np.maximum((centred**2).mean(axis=(0, 1)), 1e-300)
    near, far = ((centred[:, lag:] * centred[:, :-lag]).mean(axis=(0, 1)) / variance for lag in (1, 4))
    noise = 2 / np.sqrt(centred.shape[0] * centred.shape[1])
    per_draw = np.minimum(np.maximum(near, np.maximum(far - noise, 0) ** 0.25), 0.99)
    return (1 + per_draw) / (1 - per_draw)
