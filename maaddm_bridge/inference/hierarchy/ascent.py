"""Where the chains set out from: each participant's mode, and their ridge along each multimodal coefficient."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.group.population import Population, SharedLikelihood
from maaddm_bridge.inference.group.surrogate import Posteriors, Surrogate, apply, climb
from maaddm_bridge.inference.hierarchy.priors import Hyperpriors

# An ascent ends when a step gains the average participant less log-likelihood than this.
_MAX_STEPS, _SETTLED = 15, 0.15
_KNOTS, _REFINEMENTS = 20, 2
# The longest Newton step along a ridge, as the gain in log density that it promises.
_MAX_GAIN = 25.0
# Stands for the log-likelihood of an impossible point, under the best.
_IMPOSSIBLE = 1e4


class Ridge(NamedTuple):
    """By participant and knot: the best point at each value of one coefficient, and its log-likelihood."""

    points: Floats
    log_likelihood: Floats

    def at(self, p: int, knots: Floats) -> Ridge:
        """Interpolated to other values of its coefficient p."""
        columns = np.concatenate([self.points, self.log_likelihood[..., None]], axis=-1)
        found = np.array(
            [
                [np.interp(new, own[:, p], column) for column in own.T]
                for new, own in zip(knots, columns, strict=True)
            ]
        ).mT
        found[..., p] = knots
        return Ridge(found[..., :-1], found[..., -1])


class Summit:
    """`modes` by participant, in the population of these `means` and `spreads`, with the `surrogate` there."""

    def __init__(self, population: Population, likelihood: SharedLikelihood) -> None:
        self._population, self._likelihood, self._priors = population, likelihood, Hyperpriors(population)
        starts = [np.array([own.start for own in member.priors]) for member in population.members]
        self.modes, self.spreads = population.place(starts), self._priors.scale
        self._held = np.broadcast_to(population.multimodal, self.modes.shape)
        self._ascend(pooling=False)
        self.ridges: dict[int, Ridge] = {}
        for p in np.flatnonzero(population.multimodal).tolist():
            self._keep(p, self._walk(p))
        self._ascend(pooling=True)
        for p in [*self.ridges] * _REFINEMENTS:
            self._keep(p, self._refined(p))
        self.surrogate = Surrogate.at(likelihood, self.modes)

    def _pinned(self, points: Floats) -> Surrogate:
        """Gradients mislead along a multimodal coefficient, so it is held still."""
        return Surrogate.at(self._likelihood, points).pinned(self._held, points, self._population.width)

    def _ascend(self, pooling: bool) -> None:
        """Climb in a population that follows the participants: in its means, and with `pooling` in its spreads.

        That is expectation-maximisation, which errs towards wide spreads.
        """
        population, priors, height = self._population, self._priors, -np.inf
        design = population.loadings.reshape(self.modes.size, -1)
        for _ in range(_MAX_STEPS):
            means = np.linalg.lstsq(design, self.modes.ravel())[0].astype(np.float64)
            self.means = np.where(np.isfinite(priors.of_means(means)), means, priors.centre)
            self._centres, surrogate = population.centres(self.means), self._pinned(self.modes)
            if pooling:
                unknown = Posteriors(population, surrogate, self.spreads).covariances.sum(axis=0)
                squares = population.squares(self.modes - self._centres) + np.tensordot(
                    population.forms, unknown, 2
                )
                spreads = np.sqrt(squares / population.ranks / len(self.modes))
                self.spreads = np.maximum(spreads, np.maximum(1e-3 * priors.scale, 2 * priors.floor))
            self.modes = climb(
                population, self._likelihood, surrogate, self.modes, self._centres, self.spreads
            )
            earlier, height = height, self._likelihood.totals(self.modes[None]).mean()
            if abs(height - earlier) < (_SETTLED if pooling else 4 * _SETTLED):
                break

    def _walk(self, p: int) -> Ridge:
        """Up each participant's range from their mode and then down, each knot setting out from the one before."""
        population, everyone = self._population, np.arange(len(self.modes))
        tops = population.place(
            [np.array([own.high for own in member.priors]) for member in population.members]
        )
        low, high = population.low[p], np.clip(tops[:, p], self.modes[:, p], population.high[p])
        knots = low + np.outer(high - low, np.linspace(1e-6, 1 - 1e-6, _KNOTS))
        here = np.abs(knots - self.modes[:, p, None]).argmin(axis=1)
        ridge = Ridge(np.repeat(self.modes[:, None], _KNOTS, axis=1), np.empty(knots.shape))
        for step in range(_KNOTS):
            knot = np.where(here + step < _KNOTS, here + step, _KNOTS - 1 - step)
            points = ridge.points[everyone, knot + np.sign(here - knot)]
            points[:, p] = knots[everyone, knot]
            ridge.points[everyone, knot], ridge.log_likelihood[everyone, knot] = self._settled(points)
        return ridge

    def _refined(self, p: int) -> Ridge:
        """With as many knots, most of them where a flattened form of the posterior lies."""
        old = self.ridges[p]
        knots, heights = old.points[..., p], self._heights(old)
        flattened = np.exp(0.2 * (heights - heights.max(axis=1, keepdims=True)))
        masses = np.diff(knots) * (flattened[:, 1:] + flattened[:, :-1])
        shares = (
            0.8 * masses / masses.sum(axis=1, keepdims=True)
            + 0.2 * np.diff(knots) / np.ptp(knots, axis=1)[:, None]
        )
        upto, even = np.pad(shares.cumsum(axis=1), ((0, 0), (1, 0))), np.linspace(0, 1, _KNOTS)
        points = old.at(p, np.array([np.interp(even, *own) for own in zip(upto, knots, strict=True)])).points
        points += (self.modes - old.at(p, self.modes[:, p, None]).points[:, 0])[:, None]
        settled = [self._settled(own) for own in self._inside(points).swapaxes(0, 1)]
        return Ridge(*(np.stack(own, axis=1) for own in zip(*settled, strict=True)))

    def _settled(self, points: Floats) -> tuple[Floats, Floats]:
        """After one Newton step of the smooth coefficients, and their log-likelihood.

        The curvature can be off severalfold, so the step's length comes from a parabola through both its ends.
        """
        surrogate, smooth = self._pinned(points), ~self._held
        given = Posteriors(self._population, surrogate, self.spreads)
        step = (given.modes(self._centres) - points) * smooth
        gain = (step * apply(surrogate.curvature + given.precision, step)).sum(axis=1, keepdims=True) / 2
        step = (
            self._inside(points + step * np.sqrt(_MAX_GAIN / np.maximum(gain, _MAX_GAIN))) - points
        ) * smooth
        here, there = np.maximum(
            self._likelihood.totals(np.array([points, points + step])), -(_IMPOSSIBLE**3)
        )
        rise = (step * (surrogate.slope - apply(surrogate.curvature, points))).sum(axis=1)
        bend, stiff = 2 * (here + rise - there), apply(given.precision, step)
        uphill = rise + (stiff * (self._centres - points)).sum(axis=1)
        length = np.clip(uphill / np.maximum(bend + (stiff * step).sum(axis=1), 1e-12), 0, 1)
        return points + length[:, None] * step, here + length * (rise - length * bend / 2)

    def _inside(self, points: Floats) -> Floats:
        margin = 1e-4 * self._population.width * ~self._population.multimodal
        return np.clip(points, self._population.low + margin, self._population.high - margin)

    def _heights(self, ridge: Ridge) -> Floats:
        departures = ridge.points - self._centres[:, None]
        squares = (departures @ self._population.precision(self.spreads) * departures).sum(axis=-1)
        return ridge.log_likelihood - squares / 2

    def _keep(self, p: int, ridge: Ridge) -> None:
        """Also moves each participant to their best knot."""
        floor = ridge.log_likelihood.max(axis=1, keepdims=True) - _IMPOSSIBLE
        self.ridges[p] = ridge = Ridge(ridge.points, np.fmax(ridge.log_likelihood, floor))
        best = ridge.points[np.arange(len(self.modes)), self._heights(ridge).argmax(axis=1)]
        self.modes = np.where(np.isfinite(self._likelihood.totals(best[None]))[0, :, None], best, self.modes)
