"""Keeping the pull out of a participant's baseline hazard.

Fitted to all gaze as it is, the baseline would take up part of the pull, and theta would take the rest. So it is
fitted together with a small joint model, by expectation-maximisation: that model says how much the pull has multiplied
the hazard at each moment. It is the same whatever model the user fits, so all of those share one baseline.
"""

from __future__ import annotations

import hashlib
from pkgutil import resolve_name
from statistics import NormalDist

import numpy as np

from maaddm_bridge.core.density import Density
from maaddm_bridge.core.observations import NO_RESPONSE, Observations
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines import input_layout
from maaddm_bridge.engines.engine_density import EngineDensity, Packed
from maaddm_bridge.engines.joint.baseline import Hazard, HazardRegression, leads
from maaddm_bridge.engines.joint.looks import Looks
from maaddm_bridge.engines.joint.packing import with_gaze

_INPUTS = {
    input_layout.WEIGHTS: "by_lead",
    input_layout.WEIGHTS + 1: "by_gaze",
    input_layout.NOISE: "sigma",
    input_layout.START: "z",
    input_layout.T_ER: "t_er",
    input_layout.ST: "st",
    input_layout.LAPSE: "lapse",
    input_layout.PULL: "pull",
    input_layout.T_PULL: "t_pull",
}
# A point has the drifts by the lead in value and by gaze, over sigma**2; the logs of sigma, of t_er and of st / t_er;
# the pull; and the log of t_pull. These are the centres and SDs of their priors, with times in median trials.
_CENTRES = np.array([0.7, 0.2, 0.0, -1.2, -1.0, 0.5, np.log(400.0)])
_SDS = np.array([1.5, 1.0, 1.0, 1.0, 0.6, 2.0, 0.6])
_LAPSE, _LAGS, _STEP, _LENGTHS = 0.01, 12, 1e-4, np.array([[1.0], [0.4]])
# The normal scores of the edges and middles of `_LAGS` equally likely spans, with the tails cut short.
_SCORES = np.vectorize(NormalDist().inv_cdf)(np.linspace(0, 1, 2 * _LAGS + 1).clip(0.01, 0.99))
# The search ends when a step gains less than this in log density.
_MAX_ROUNDS, _SETTLED = 12, 0.15
# A run asks for each participant's baseline in the fit, for the group's estimates, and in the checks.
_REMEMBERED = 512
_found: dict[bytes, Hazard] = {}


def pull_strength(to_go_ms: Floats, t_pull: Floats | float) -> Floats:
    """From 0 to 1, this long before the end of a trial whose decision is made."""
    return np.clip(1.5 - to_go_ms / t_pull, 0.0, 1.0)


def change_hazard(data: Observations, leans: bool = False) -> Hazard:
    """One participant's baseline hazard of changing option, for a model in which gaze `leans` or not."""
    arrays = (data.choice, data.values, data.dwell_row, data.dwell_cell, data.dwell_ms)
    key = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()
    if (hazard := _found.get(key)) is None:
        if len(_found) >= _REMEMBERED:
            _found.clear()
        hazard = _found[key] = _fit_with_pilot(data)
    return hazard.between_equals(data) if leans else hazard


def _fit_with_pilot(data: Observations) -> Hazard:
    looks = Looks.of(data)
    regression = HazardRegression(looks, data, looks.changes)
    hazard, on_chosen = regression.fit(), looks.on_chosen(data)[:, None]
    if not on_chosen.any():
        return hazard
    pilot = _Pilot(data.with_dwells(looks.row, looks.cell, looks.ms), looks)
    for _ in range(_MAX_ROUNDS):
        density = pilot.density(hazard)
        gain, values = pilot.climb(density), _values(pilot.point[None])
        decided = pilot.chance_decided(density, regression.to_go_ms)
        excess = np.expm1(-values["pull"] * on_chosen)
        hazard = regression.fit(1 + decided * pull_strength(regression.to_go_ms, values["t_pull"]) * excess)
        if gain < _SETTLED:
            break
    return hazard


class _Pilot:
    """The drift has a part by the lead in value and one towards the option looked at. Each dwell is a look."""

    def __init__(self, data: Observations, looks: Looks) -> None:
        clock_ms, bounds = np.bincount(looks.row, looks.ms, len(data)), data.dwell_bounds
        per_ms = np.where(data.choice == NO_RESPONSE, 0.0, -np.log(2 * input_layout.MEAN_GUESS_MS))
        log_guess = per_ms - clock_ms / input_layout.MEAN_GUESS_MS
        trials = np.column_stack([data.choice, clock_ms, log_guess, bounds[:-1], bounds[1:]])
        dwells = np.column_stack([looks.ms, leads(data, data)[looks.row], 1.0 - 2 * looks.option])
        self._data, self._rows, self._packed = data, looks.row, Packed(trials, dwells, 2)
        log_median = np.log(np.median(clock_ms[clock_ms > 0]))
        self.point = self._centres = _CENTRES + log_median * np.array([0, 0, -0.5, 1, 0, 0, 0])

    def density(self, hazard: Hazard) -> EngineDensity:
        packed = with_gaze(self._packed, self._data, np.full(len(self._rows), True), lambda _: hazard)
        # Named and not imported, since numba is slow to import and gaze with no responses needs none of it.
        return EngineDensity(resolve_name("maaddm_bridge.engines.march.plain:ENGINE"), packed, _INPUTS)

    def climb(self, density: Density) -> float:
        """Take a step of Fisher scoring, with the trials' slopes for the curvature, and give what it gained."""
        size = len(self.point)
        terms = density.pointwise(_values(self.point + _STEP * np.eye(size + 1, size, -1)))
        slopes = (terms[1:] - terms[0]) / _STEP
        slope = slopes.sum(axis=1) - (self.point - self._centres) / _SDS**2
        step = np.linalg.solve(slopes @ slopes.T + np.diag(_SDS**-2), slope)
        points = np.vstack([self.point, self.point + _LENGTHS * step / max(np.abs(step / _SDS).max(), 1.0)])
        heights = np.append(terms[0].sum(), density.totals(_values(points[1:])))
        heights -= 0.5 * (((points - self._centres) / _SDS) ** 2).sum(axis=1)
        self.point = points[heights.argmax()]
        return float(heights.max() - heights[0])

    def chance_decided(self, density: EngineDensity, to_go_ms: Floats) -> Floats:
        """Given the whole trial, that the decision has been made this long before its end; by look and moment."""
        values = _values(self.point[None])
        spread = np.sqrt(np.log1p((values["st"] / values["t_er"]) ** 2)).item()
        median_ms = values["t_er"].item() * np.exp(-(spread**2) / 2)
        lags_ms = median_ms * np.exp(spread * _SCORES)
        terms = density.pointwise(values | {"t_er": lags_ms[1::2, None], "st": 0.0})
        guess = np.log(_LAPSE) + density.packed.trials[:, input_layout.LOG_GUESS]
        highest = terms.max(axis=0)
        shares = (np.exp(terms - highest) - np.exp(guess - highest)) / np.exp(terms - highest).sum(axis=0)
        longer = np.pad(shares[::-1].cumsum(axis=0)[::-1], ((0, 1), (0, 0)))
        place = np.interp(to_go_ms, lags_ms[::2], np.arange(_LAGS + 1))
        lag, rows = np.minimum(place.astype(np.int64), _LAGS - 1), self._rows[:, None]
        return longer[lag, rows] - (place - lag) * shares[lag, rows]


def _values(points: Floats) -> dict[str, Floats]:
    by_lead, by_gaze, log_sigma, log_t_er, log_ratio, pull, log_t_pull = points.T[:, :, None]
    return {
        "by_lead": by_lead * np.exp(2 * log_sigma),
        "by_gaze": by_gaze * np.exp(2 * log_sigma),
        "sigma": np.exp(log_sigma),
        "t_er": np.exp(log_t_er),
        "st": np.exp(log_t_er + log_ratio),
        "pull": pull,
        "t_pull": np.exp(log_t_pull),
        "z": np.array(0.5),
        "lapse": np.array(_LAPSE),
    }
