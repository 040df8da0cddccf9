"""Fitting the emulator to the points at which the true likelihood is known."""

from __future__ import annotations

from itertools import combinations_with_replacement

import numpy as np

from maaddm_bridge.core.observations import Flags, Ints
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.inference.group.population import Population
from maaddm_bridge.inference.group.surrogate import Posteriors, Surrogate
from maaddm_bridge.inference.hierarchy.ascent import Summit
from maaddm_bridge.inference.hierarchy.emulation import Emulator, describe, scratch_size
from maaddm_bridge.inference.hierarchy.framing import UNWARPED, fit_quadratic, frame_for, ridge_regression

_MAX_POINTS, _MAX_TERMS = 2400, 500
# Kinds of term in order of merit, as the number of different factors and the degree.
_KINDS = ((1, 3), (1, 4), (2, 3), (3, 3), (2, 4), (3, 4), (4, 4))
# Knots that follow a participant's draws, beside those of their ridge.
_CLOSE_KNOTS = 14
# What holds a weight at its first value, as the weight of so many points: by degree from 0, and for a height.
_PENALTIES, _HEIGHT_PENALTY = np.array([1e-6, 0.3, 1.0, 2.0, 20.0]), 0.15
# How far the emulator may rise above the best known point.
_HEADROOM = 0.8


class Lessons:
    """Each participant's latest points, with their log-likelihoods."""

    def __init__(self, count: int, size: int) -> None:
        self._known, self._counts = np.empty((count, _MAX_POINTS, size + 1)), np.zeros(count, dtype=np.int64)

    def add(self, rows: Ints, points: Floats, log_likelihood: Floats) -> None:
        """By chain and row."""
        places = (self._counts[rows] + np.arange(len(points))[:, None]) % _MAX_POINTS
        self._known[rows, places, :-1], self._known[rows, places, -1] = points, log_likelihood
        self._counts[rows] += len(points)

    def of(self, i: int) -> tuple[Floats, Floats]:
        known = self._known[i, : self._counts[i]]
        return known[:, :-1].copy(), known[:, -1]


class Trainer:
    def __init__(self, population: Population, summit: Summit) -> None:
        self._population, self._summit, used = population, summit, (population.own.design != 0).astype(float)
        # Coefficients interact only if some trial depends on both. A ridge ties its coefficient to all.
        together, tabled = used.T @ used > 0, population.multimodal
        self._paired = together | tabled | tabled[:, None]
        self._products = _products(together, tabled)
        self._warps = np.full(summit.modes.shape, UNWARPED)
        self._penalties = _PENALTIES[(self._products < len(tabled)).sum(axis=1)]

    def untrained(self) -> Emulator:
        """The ridges, and across them the quadratic at each mode."""
        summit = self._summit
        emulator = self._blank(summit.modes[None])
        for i, room in enumerate(Posteriors(self._population, summit.surrogate, summit.spreads).covariances):
            self._cover(emulator, i, summit.modes[i, None], np.zeros(1), room, summit.surrogate)
        return emulator

    def trained(
        self, lessons: Lessons, points: Floats, log_likelihood: Floats, room: Floats, guess: Surrogate
    ) -> Emulator:
        """Draws from the posterior, by draw and participant, say which of the lessons matter.

        The trained region is at least as wide as the covariances in `room`. Where lessons are few, the `guess` holds.
        """
        emulator, size = self._blank(points), points.shape[-1]
        n_terms, n_low, tops = len(self._products), emulator.quadratic.shape[1], log_likelihood.max(axis=0)
        depths = np.maximum(tops - np.quantile(log_likelihood, 0.03, axis=0) + 4, size / 2 + 6)
        penalties = np.append(self._penalties, np.full(emulator.heights[0].size, _HEIGHT_PENALTY))
        for i, (top, depth) in enumerate(zip(tops, depths, strict=True)):
            known, heights = lessons.of(i)
            # A point far down tells only that it is so. Beyond a cliff it could be off by any amount.
            heights = np.maximum(heights, top - 2 * depth)
            weights = 1 / (1 + (np.maximum(top - heights, 0) / depth) ** 6)
            near = heights > top - 1.3 * depth
            self._cover(emulator, i, known[near], heights[near], room[i], guess)
            features = np.zeros((len(known), len(penalties)))
            describe(emulator, i, known, np.ones(scratch_size(emulator)), features, np.empty(0))
            errors = heights - features @ np.append(emulator.weights[i], emulator.heights[i])
            offset = np.median(errors[near])
            errors = np.clip(errors - offset, -1e3, 1e3)
            features *= np.sqrt(weights)[:, None]
            firmer = penalties.copy()
            firmer[n_low:n_terms] *= 0.5 + (2 * n_terms / len(known)) ** 2
            change = ridge_regression(features, np.sqrt(weights) * errors, firmer)
            emulator.weights[i] += change[:n_terms]
            best = max(
                [heights.max(), *(own.log_likelihood[i].max() for own in self._summit.ridges.values())]
            )
            emulator.ceiling[i] = best + _HEADROOM * (1 + size / 6)
            rest = np.sqrt(weights) * errors - features[:, n_terms:] @ change[n_terms:]
            emulator.quadratic[i] += ridge_regression(features[:, :n_low], rest, penalties[:n_low])
            emulator.weights[i, 0] += offset
            emulator.quadratic[i, 0] += offset
            emulator.heights[i] += change[n_terms:].reshape(emulator.heights[i].shape)
        return emulator

    def curvatures(self, emulator: Emulator, draws: Floats, fallback: Floats) -> Floats:
        """Of the quadratics that fit the emulator best over these draws, by participant."""
        found, scratch = fallback.copy(), np.ones(scratch_size(emulator))
        for i, points in enumerate(np.ascontiguousarray(draws.swapaxes(0, 1))):
            values, scales, departures = (
                np.empty(len(points)),
                emulator.scales[i],
                points - points.mean(axis=0),
            )
            describe(emulator, i, points, scratch, np.empty((0, 0)), values)
            values += 0.5 * (departures @ fallback[i] * departures).sum(axis=1)
            found[i] += fit_quadratic(departures * scales, values, self._paired, _PENALTIES[2])[2] * np.outer(
                scales, scales
            )
        return found

    def _blank(self, draws: Floats) -> Emulator:
        population, summit = self._population, self._summit
        (count, size), tables = summit.modes.shape, []
        for p, ridge in summit.ridges.items():
            close = np.quantile(draws[..., p], np.linspace(0, 1, _CLOSE_KNOTS), axis=0).T
            ends = np.tile([population.low[p], population.high[p]], (count, 1))
            knots = np.sort(np.hstack([ends, close, ridge.points[..., p]]), axis=1)
            knots += 1e-9 * population.width[p] * np.arange(knots.shape[1])  # no two may be equal
            along, at_mode = ridge.at(p, knots), ridge.at(p, summit.modes[:, p, None])
            shifts = (along.points - at_mode.points) * ~population.multimodal
            tables.append((knots, along.log_likelihood - at_mode.log_likelihood, shifts))
        if not tables:
            tables = [(np.empty((count, 0)), np.empty((count, 0)), np.empty((count, 0, size)))]
        knots, heights, ridges = (
            np.stack(own, axis=1)[:, : len(summit.ridges)].copy() for own in zip(*tables, strict=True)
        )
        pairs, products = np.unique(self._products.reshape(-1, 2), axis=0, return_inverse=True)
        return Emulator(
            population.low,
            population.high,
            np.array([*summit.ridges], dtype=np.int64),
            pairs,
            products.reshape(-1, 2) + size + 1,
            knots,
            heights,
            ridges,
            centres=np.zeros((count, size)),
            scales=np.zeros((count, size)),
            warps=np.zeros((count, size)),
            least=np.zeros((count, size)),
            most=np.zeros((count, size)),
            whitening=np.zeros((count, size, size)),
            extent=np.zeros(count),
            ceiling=np.full(count, np.inf),
            weights=np.zeros((count, len(self._products))),
            quadratic=np.zeros((count, (self._products[:, 2] == size).sum())),
        )

    def _cover(
        self, emulator: Emulator, i: int, points: Floats, heights: Floats, room: Floats, guess: Surrogate
    ) -> None:
        """Frame these points of a participant, and begin their polynomial as the `guess`."""
        summit, smooth, size = self._summit, ~self._population.multimodal, points.shape[1]
        across = points.copy()
        for table, p in enumerate(emulator.tabled):
            along = points[:, p], emulator.knots[i, table]
            across -= np.transpose([np.interp(*along, column) for column in emulator.ridges[i, table].T])
            heights = heights - np.interp(*along, emulator.heights[i, table])
        frame = frame_for(across, heights, room, smooth, self._paired, self._warps[i])
        for name, value in frame._asdict().items():
            getattr(emulator, name)[i] = value
        self._warps[i], sds = frame.warps, smooth / frame.scales
        curvature, centre = guess.curvature[i], np.where(smooth, frame.centres, summit.modes[i])
        quadratic = np.zeros((size + 1, size + 1))
        quadratic[:size, :size] = -curvature * np.outer(sds, sds) * (1 - np.eye(size) / 2)
        quadratic[:size, size] = (guess.slope[i] - curvature @ centre) * sds
        first, second, third, _ = self._products.T
        emulator.weights[i] = np.where(third == size, quadratic[first, second], 0.0)
        emulator.quadratic[i] = emulator.weights[i, : emulator.quadratic.shape[1]]


def _products(together: Flags, tabled: Flags) -> Ints:
    """The four factors of each term: all quadratics, and then ever more mixed cubes and quartics while they fit."""
    size = len(tabled)
    terms: list[tuple[int, ...]] = [(), *((p,) for p in range(size))]
    for p, q in combinations_with_replacement(range(size), 2):
        terms += [(p, q)] if together[p, q] or tabled[p] or tabled[q] else []
    cliques: list[list[tuple[int, ...]]] = [[(p,) for p in range(size)]]
    for mixed, degree in _KINDS:
        if mixed > len(cliques):
            cliques.append(
                [(*own, q) for own in cliques[-1] for q in range(own[-1] + 1, size) if together[q, own].all()]
            )
        kind = [
            tuple(sorted(own + again))
            for own in cliques[mixed - 1]
            for again in combinations_with_replacement(own, degree - mixed)
        ]
        if len(terms) + len(kind) > _MAX_TERMS:
            break
        terms += kind
    # A table does the work of its own coefficient's powers.
    kept = [own for own in terms if not (len(set(own)) == 1 and tabled[own[0]])]
    return np.array([[*own, *[size] * (4 - len(own))] for own in kept], dtype=np.int64)
