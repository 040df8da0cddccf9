"""A participant's hazards of moving their gaze, apart from the decision.

A hazard is a smooth function of the time in the look, with a shape for each kind of look, times a factor for
the look's circumstances. It is fitted to the gaze beforehand, by penalised Poisson regression, and then held fixed.
So its sixty coefficients never reach a sampler. `pilot` keeps the decision's effect on gaze out of it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from maaddm_bridge.core.observations import NO_RESPONSE, Flags, Ints, Observations
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines.joint.looks import Looks
from maaddm_bridge.engines.march.gaze_layout import BIN_MS, TABLE_SIZE

# The log hazard is a cubic spline, whose knots are evenly spaced in the log of the time plus this offset.
_KNOTS, _OFFSET_MS = 16, 40.0
_TABLE_MS = BIN_MS * np.arange(TABLE_SIZE)
# The regression cuts each look at these times, which are some way closer than the knots.
_CUTS_MS = np.append(BIN_MS * np.ceil(1.2 ** np.arange(26) * 4 - 4 + np.arange(26)), np.inf)
# Precisions of the priors: the shape's second differences, the other kinds' departures from it, and the factors.
_BENDS, _DEPARTURES, _FACTORS = 0.3, 1.2, 4.0
# A look follows one at the other option, or is a trial's first, or follows one at the same option.
_ACROSS, _FIRST, _WITHIN = _KINDS = range(3)
_USUAL_LOOK_MS, _MAX_STEPS, _SETTLED = 400.0, 50, 0.1


@dataclass(frozen=True)
class Hazard:
    """The hazard of one kind of move."""

    tables: Floats  # by kind of look, summed up to each of `_TABLE_MS`
    coefficients: Floats  # of `circumstances`

    def scale(self, circumstances: Floats) -> Floats:
        return np.exp(circumstances @ self.coefficients)

    def between_equals(self, data: Observations) -> Hazard:
        """Without the effect of value. The evidence follows the values, so a gaze that leans has its own."""
        coefficients = self.coefficients.copy()
        coefficients[data.n_cells : data.n_cells + len(data.attributes)] = 0.0
        return replace(self, coefficients=coefficients)

    def rate(self, kind: Ints, ms: Floats) -> Floats:
        """Per ms, this far into looks."""
        return np.diff(self.tables)[kind, self._bin(ms)] / BIN_MS

    def exposure(self, kind: Ints, ms: Floats) -> Floats:
        """The rate, summed this far into looks."""
        index = self._bin(ms)
        return self.tables[kind, index] + self.rate(kind, ms) * (ms - BIN_MS * index)

    def time_of(self, kind: Ints, exposure: Floats) -> Floats:
        """The inverse of `exposure`."""
        index = np.choose(kind, [np.searchsorted(table[1:-1], exposure) for table in self.tables])
        beyond = exposure - self.tables[kind, index]
        return BIN_MS * index + beyond / self.rate(kind, BIN_MS * (index + 0.5))

    @staticmethod
    def _bin(ms: Floats) -> Ints:
        return np.minimum(ms / BIN_MS, TABLE_SIZE - 2).astype(np.int64)


def value_differences(data: Observations, recorded: Observations) -> Floats:
    """The first option's values less the second's, by trial and attribute, in units of the recorded trials'."""
    own, theirs = (np.nan_to_num(each.values[:, 0] - each.values[:, 1]) for each in (data, recorded))
    unit = np.sqrt((theirs**2).mean(axis=0))
    return own / np.where(unit > 0, unit, np.inf)


def leads(data: Observations, recorded: Observations) -> Floats:
    """How much better the first option is by trial, in SDs. The attributes count as in the recorded choices."""
    differences, sides = value_differences(recorded, recorded), _sides(recorded)
    weights = (
        np.linalg.lstsq(differences, sides, rcond=None)[0] if sides.any() else np.ones(differences.shape[1])
    )
    return (
        value_differences(data, recorded)
        @ weights
        / (np.sqrt(np.mean((differences @ weights) ** 2)) or np.sqrt(len(weights)))
    )


def _sides(data: Observations) -> Floats:
    return np.where(data.choice == NO_RESPONSE, 0.0, 1 - 2.0 * data.choice)


def kinds(cell: Ints, order: Ints, before: Ints, n_attributes: int) -> Ints:
    """`before` is the cell of the trial's look before each, if it has one."""
    within = before // n_attributes == cell // n_attributes
    return np.where(order == 0, _FIRST, np.where(within, _WITHIN, _ACROSS))


def kinds_of(looks: Looks, data: Observations) -> Ints:
    return kinds(looks.cell, looks.order, np.roll(looks.cell, 1), len(data.attributes))


def circumstances(
    differences: Floats, cell: Ints, order: Ints, before_ms: Floats, spent_ms: Floats
) -> Floats:
    """What else a look's hazards depend on. `spent_ms` is the trial's time on each cell so far."""
    n_attributes, later = differences.shape[1], order > 0
    option, by_option = cell // n_attributes, spent_ms.reshape(len(cell), 2, n_attributes)
    own_ms, other_ms = (by_option[np.arange(len(cell)), which] for which in (option, 1 - option))
    return np.column_stack(
        [
            np.eye(2 * n_attributes)[cell],
            differences * (1 - 2 * option)[:, None],
            np.log1p(order),
            later * np.log((before_ms + _OFFSET_MS) / (_USUAL_LOOK_MS + _OFFSET_MS)),
            (own_ms - other_ms).sum(axis=1) / (spent_ms.sum(axis=1) + _USUAL_LOOK_MS),
            (other_ms == 0).sum(axis=1),
        ]
    )


def circumstances_of(looks: Looks, data: Observations) -> Floats:
    on_cell_ms = np.eye(data.n_cells)[looks.cell] * looks.ms[:, None]
    elapsed_ms = np.pad(on_cell_ms.cumsum(axis=0), ((1, 0), (0, 0)))[:-1]
    spent_ms = elapsed_ms - elapsed_ms[np.arange(len(looks.row)) - looks.order]
    differences = value_differences(data, data)[looks.row]
    return circumstances(differences, looks.cell, looks.order, np.roll(looks.ms, 1), spent_ms)


class HazardRegression:
    """For the hazard of the `moves` with which some of one participant's looks end. Arrays are by look and piece."""

    def __init__(self, looks: Looks, data: Observations, moves: Flags) -> None:
        begin_ms, end_ms = (np.minimum(cuts, looks.ms[:, None]) for cuts in (_CUTS_MS[:-1], _CUTS_MS[1:]))
        self.to_go_ms = (looks.left_ms + looks.ms)[:, None] - (begin_ms + end_ms) / 2
        self._mean_rate = (moves.sum() + 0.5) / looks.ms.sum()
        self._expected = self._mean_rate * (end_ms - begin_ms)
        self._events = moves[:, None] & (begin_ms < end_ms) & (end_ms == looks.ms[:, None])
        self._kind, self._factors = kinds_of(looks, data), circumstances_of(looks, data)
        self._penalty = _penalty(self._factors.shape[1])
        self._coefficients = np.zeros(len(self._penalty))

    def fit(self, multiples: Floats | float = 1.0) -> Hazard:
        """Given by how much something else has multiplied the hazard. Newton steps go on from the last fit."""
        for _ in range(_MAX_STEPS):
            step = self._step(self._expected * multiples)
            size = np.abs(step).max()
            self._coefficients = self._coefficients + step / max(size / 2, 1.0)
            if size < _SETTLED:
                break
        shape, factors = np.split(self._coefficients, [_SHAPES.shape[1]])
        logs = _SUMMANDS @ shape.reshape(-1, _KNOTS) @ _AT_BINS.T
        # The floor keeps each bin's rise above the rounding of the sum.
        rises = BIN_MS * self._mean_rate * np.exp(np.maximum(logs, logs.max() - 20.0))
        return Hazard(np.pad(rises.cumsum(axis=1), ((0, 0), (1, 0))), factors)

    def _step(self, expected: Floats) -> Floats:
        """The design is a piece's shape beside a look's factors, so it is never written out."""
        shape, factors = np.split(self._coefficients, [_SHAPES.shape[1]])
        mean = expected * np.exp(_SHAPES @ shape).reshape(len(_KINDS), -1)[self._kind]
        mean *= np.exp(self._factors @ factors)[:, None]
        of_kind, surplus = np.eye(len(_KINDS))[self._kind], self._events - mean
        by_shape = (of_kind[:, :, None] * mean[:, None]).reshape(len(mean), -1)
        across = _SHAPES.T @ (by_shape.T @ self._factors)
        curvature = np.block(
            [
                [_SHAPES.T * by_shape.sum(axis=0) @ _SHAPES, across],
                [across.T, self._factors.T * mean.sum(axis=1) @ self._factors],
            ]
        )
        slope = np.append((of_kind.T @ surplus).ravel() @ _SHAPES, surplus.sum(axis=1) @ self._factors)
        step = np.linalg.solve(curvature + self._penalty, slope - self._penalty @ self._coefficients)
        return np.asarray(step, dtype=np.float64)


def _splines(ms: Floats) -> Floats:
    """The cubic B-splines at these times."""
    share = np.minimum(np.log1p(ms / _OFFSET_MS) / np.log1p(_TABLE_MS[-1] / _OFFSET_MS), 1.0)
    distance = np.abs(1 + (_KNOTS - 3) * share[:, None] - np.arange(_KNOTS))
    return (np.maximum(2 - distance, 0.0) ** 3 - 4 * np.maximum(1 - distance, 0.0) ** 3) / 6


_AT_BINS = _splines(_TABLE_MS[:-1] + BIN_MS / 2)
# Each kind's shape is that of `_ACROSS`, plus a departure of its own.
_SUMMANDS = np.array([[1, 0, 0], [1, 1, 0], [1, 0, 1]])
_SHAPES = np.kron(_SUMMANDS, _splines((_CUTS_MS[:-1] + _CUTS_MS[1:]) / 2))


def _penalty(n_factors: int) -> Floats:
    level, penalty = np.eye(_KNOTS), _FACTORS * np.eye(_SHAPES.shape[1] + n_factors)
    slopes, bends = (np.diff(level, order, axis=0) for order in (1, 2))
    departure = _DEPARTURES * slopes.T @ slopes + 0.1 * level
    penalty[:-n_factors, :-n_factors] = np.kron(np.eye(len(_KINDS)), departure)
    penalty[:_KNOTS, :_KNOTS] = _BENDS * bends.T @ bends + 0.1 * slopes.T @ slopes + 1e-3 * level
    return penalty
