"""The passage density under switching drift, from a sine series. Fast, but its terms can cancel.

The surviving density is `exp(scale + v x) * sum_k c_k sin(k pi x)`. A stage damps each c_k. A switch of drift
by s multiplies the sum by `exp(s x)`, which mixes the modes: `c'_j = sum_k c_k (q[j - k] - q[j + k])`, where
`q[m]` is the integral of `exp(s x) cos(m pi x)` over (0, 1). The gradient comes from one backward sweep.
"""

from __future__ import annotations

import math

from numpy import float64, int32, int64
from numpy import uintp as unsigned  # spares the test for negative indices, so that loops vectorise

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines.wiener.closed_forms import HALF_PI_SQUARED
from maaddm_bridge.engines.wiener.stages import BY_DRIFT, BY_TIME, DRIFT, OFFSET, SIZE, TIME
from maaddm_bridge.engines.wiener.vectors import convolve_eight, convolve_four
from maaddm_bridge.kernel import helper, inlined_helper

MAX_MODES = 6000
_LOG_ROUNDING = -35.0
# Places in the work array. The two tables of q run from -MAX_MODES to 2 * MAX_MODES around their place.
COSINES, _COSINE_SLOPES = MAX_MODES, 4 * MAX_MODES + 1
_ADJOINT = 6 * MAX_MODES + 2
_SPARE = _ADJOINT + MAX_MODES
COEFFICIENTS = _SPARE + MAX_MODES
WORK_SIZE = COEFFICIENTS + 10 * MAX_MODES


@inlined_helper
def fill_cosine_integrals(work: Floats, s: float, count: int, mirrored: int, with_slope: bool) -> None:
    """Tabulate q[m], and on request its slope in s, for m from -`mirrored` to `count`."""
    grown = math.exp(s)
    # In fours and with short integers, this is all vector instructions.
    for m in range(1, (count + 3 & -4) + 1):
        signed, order = -grown if m & 1 else grown, float64(int32(m))
        inverse = 1.0 / (s * s + math.pi**2 * order * order)
        q = s * (signed - 1.0) * inverse
        work[unsigned(COSINES + m)] = q
        if with_slope:
            work[unsigned(_COSINE_SLOPES + m)] = (signed * (1.0 + s) - 1.0 - 2.0 * s * q) * inverse
    for m in range(1, mirrored + 1):
        work[unsigned(COSINES - m)] = work[unsigned(COSINES + m)]
        if with_slope:
            work[unsigned(_COSINE_SLOPES - m)] = work[unsigned(_COSINE_SLOPES + m)]
    if abs(s) > 0.01:
        work[COSINES] = (grown - 1.0) / s
        work[_COSINE_SLOPES] = (grown - work[COSINES]) / s
    else:
        work[COSINES] = 1.0 + s * (1 / 2 + s * (1 / 6 + s * (1 / 24 + s * (1 / 120 + s / 720))))
        work[_COSINE_SLOPES] = 1 / 2 + s * (1 / 3 + s * (1 / 8 + s / 30))


@helper
def mix_modes(work: Floats, table: int, source: int, n_source: int, target: int, n_target: int) -> None:
    """Apply a switch. It fills four or eight modes at a time, so the target needs room for three more."""
    for j in range(0, n_target, 8):
        if n_target - j > 4:
            convolve_eight(work, source, n_source, table - j, table + j + 2, target + j)
        else:
            convolve_four(work, source, n_source, table - j, table + j + 2, target + j)


@helper
def damp_modes(work: Floats, place: int, count: int, t: float) -> float:
    """Damp each mode relative to the first, and return the sum of their sizes."""
    square = math.exp(-HALF_PI_SQUARED * t)
    step, factor, size = square * square * square, 1.0, 0.0
    square *= square
    for k in range(count):
        work[unsigned(place + k)] *= factor
        size += abs(work[unsigned(place + k)])
        factor *= step
        step *= square
    return size


@helper
def fill_start(work: Floats, place: int, count: int, start: float, first: float, before: float) -> None:
    """Tabulate sines or cosines of `k pi start` by their recurrence, from the terms for k = 1 and 0."""
    twice_cosine = 0.0 if start == 0.5 else 2.0 * math.cos(math.pi * start)
    for k in range(count):
        work[unsigned(place + k)] = first
        first, before = twice_cosine * first - before, first


@inlined_helper
def _rough_log(x: float) -> float:
    """From the bits of a positive number. It is at most 0.06 too low."""
    return (float64(x).view(int64) * 2.0**-52 - 1023.0) * math.log(2.0)


@helper
def series_forward(
    stages: Floats, n: int, start: float, censored: bool, log_tolerance: float, work: Floats
) -> tuple[float, float, float]:
    """The density as `total * exp(scale)`: gives the total, the scale and the log of a bound on the error.

    Each stage gets the modes that keep its error under the tolerance. That is on the scale of the driftless
    survival probability, since no drift makes an error die away more slowly than it.
    """
    scale, elapsed, error, size = -stages[0, DRIFT] * start, 0.0, -math.inf, 1.0
    place, previous, n_previous = COEFFICIENTS, 0, 0
    for i in range(n):
        v, t = stages[i, DRIFT], stages[i, TIME]
        s = stages[i - 1, DRIFT] - v if i else 0.0
        scale -= 0.5 * v * v * t
        elapsed += t
        # How much an error in a coefficient can move the result.
        rate = 1.0 / t
        reach = scale + max(v, 0.0) + max(s, 0.0) + _rough_log(size * (60.0 + 2.0 * rate))
        reach -= _rough_log(1.0 + 0.5 * abs(s))
        depth = min(max(reach - log_tolerance, 8.0), -_LOG_ROUNDING)
        modes = math.sqrt(1.0 + depth * rate * (1.0 / HALF_PI_SQUARED))
        if not (modes < MAX_MODES - 8 and place + modes + 8 < WORK_SIZE):
            return 0.0, 0.0, math.inf
        count = int(modes)
        error = max(error, reach - depth)
        if i:
            fill_cosine_integrals(work, s, count + n_previous + 3, count + 3, False)
            mix_modes(work, COSINES, previous, n_previous, place, count)
        else:
            fill_start(
                work, place, count, start, 2.0 if start == 0.5 else 2.0 * math.sin(math.pi * start), 0.0
            )
        size = damp_modes(work, place, count, t)
        stages[i, OFFSET], stages[i, SIZE] = place, count
        previous, n_previous, place = place, count, place + count
    v = stages[n - 1, DRIFT]
    total, by_drift = _read_out(work, previous, n_previous, v, censored)
    stages[n - 1, BY_DRIFT] = by_drift / total
    decay = HALF_PI_SQUARED * elapsed
    return total, scale + max(v, 0.0) - decay + (0.0 if censored else min(v, 0.0)), error - decay


@helper
def _read_out(work: Floats, place: int, count: int, v: float, censored: bool) -> tuple[float, float]:
    """Sum the flux through 1, or the surviving mass, and its slope in v; keep each mode's weight."""
    total = by_drift = 0.0
    if censored:
        low, high = math.exp(-max(v, 0.0)), math.exp(min(v, 0.0))
        for k in range(count):
            wave = (k + 1) * math.pi
            top = high - 2.0 * high * (k & 1)
            weight = wave * (low + top) / (v * v + wave * wave)
            work[_ADJOINT + k] = weight
            total += weight * work[place + k]
            by_drift += work[place + k] * (wave * top - 2.0 * v * weight) / (v * v + wave * wave)
        return total, by_drift
    for k in range(count):
        weight = (k + 1) * math.pi * (0.5 - (k & 1))
        work[unsigned(_ADJOINT + k)] = weight
        total += weight * work[unsigned(place + k)]
    return total, total


@helper
def series_backward(stages: Floats, n: int, start: float, total: float, work: Floats) -> float:
    """After `series_forward`, write the slopes of the log density and return its slope in `start`."""
    adjoint, spare, inverse = _ADJOINT, _SPARE, 1.0 / total
    for i in range(n - 1, -1, -1):
        v, t, place, count = stages[i, DRIFT], stages[i, TIME], int(stages[i, OFFSET]), int(stages[i, SIZE])
        by_time = 0.0
        for k in range(count):
            by_time += (k + 1.0) * (k + 1.0) * work[unsigned(adjoint + k)] * work[unsigned(place + k)]
        stages[i, BY_TIME] = -HALF_PI_SQUARED * by_time * inverse - 0.5 * v * v
        stages[i, BY_DRIFT] -= v * t
        damp_modes(work, adjoint, count, t)
        if i:
            place, n_previous = int(stages[i - 1, OFFSET]), int(stages[i - 1, SIZE])
            fill_cosine_integrals(
                work, stages[i - 1, DRIFT] - v, count + n_previous + 3, n_previous + 3, True
            )
            mix_modes(work, _COSINE_SLOPES, adjoint, count, spare, n_previous)
            by_switch = 0.0
            for k in range(n_previous):
                by_switch += work[unsigned(spare + k)] * work[unsigned(place + k)]
            stages[i, BY_DRIFT] -= by_switch * inverse
            stages[i - 1, BY_DRIFT] = by_switch * inverse
            mix_modes(work, COSINES, adjoint, count, spare, n_previous)
            adjoint, spare = spare, adjoint
    stages[0, BY_DRIFT] -= start
    count, by_start = int(stages[0, SIZE]), 0.0
    fill_start(work, spare, count, start, math.cos(math.pi * start), 1.0)
    for k in range(count):
        by_start += (k + 1.0) * work[unsigned(spare + k)] * work[unsigned(adjoint + k)]
    return 2.0 * math.pi * by_start * inverse - stages[0, DRIFT]
