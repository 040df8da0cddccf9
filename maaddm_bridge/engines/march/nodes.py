"""Gauss nodes over the times at which the decision can have been made, and the sum of the flux over them.

The time from the decision to the response is log-normal, and a node is placed by its normal score. Nodes come in
pieces of four. The flux has a square-root cusp after a switch, so a piece that starts at one has its own rule.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy import uintp as unsigned
from scipy.special import roots_jacobi

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines.wiener import series
from maaddm_bridge.engines.wiener.closed_forms import HALF_PI_SQUARED
from maaddm_bridge.kernel import helper, inlined_helper

_MAX_NODES = 1024
# Places in the work array, after the series' own. By node: its normal score, its weight, the time since its step
# began, the log of all else that multiplies its series, and the time for which its modes are damped.
SCORE, WEIGHT, ELAPSED, EXPONENT, DAMPING = (series.WORK_SIZE + k * (_MAX_NODES + 8) for k in range(5))
_MODES = DAMPING + _MAX_NODES + 8  # by piece
WORK_SIZE = _MODES + _MAX_NODES

_PLAIN, _AFTER_CUSP = roots_jacobi(4, 0, 0), roots_jacobi(4, 0, 1)
_PLACES = np.array([(_PLAIN[0] + 1) / 2, ((_AFTER_CUSP[0] + 1) / 2) ** 2])
_WEIGHTS = np.array([_PLAIN[1], _AFTER_CUSP[1]]) / (2 * math.sqrt(2 * math.pi))
# How long a piece may be: in normal scores, in log time left, in widths of the flux's first rise, and as a multiple
# of its distance from a cusp. One that starts at a cusp gets this share of those.
_SCORES, _LOG_TIMES, _RISES, _FROM_CUSP, _AT_CUSP = 2.4, 2.5, 4.5, 4.0, 0.55
_ROUNDING, _NEAR = 3e-15, 1e-9


class Timing(NamedTuple):
    """A trial's times, scaled like its stages'. Decisions count from `first` to `last`."""

    response: float
    median: float  # of the time from the decision to the response
    spread: float  # the SD of its log
    reach: float  # the furthest normal score that counts
    first: float
    last: float
    closing: float  # when the bounds meet
    distance: float  # from the start to the bound
    bends: tuple[
        float, float
    ]  # the normal scores at which the pull begins and ends its rise, and a piece ends


@inlined_helper
def _exp(x: float) -> float:
    """The exponential by squaring, since a loop that calls the library's does not vectorise."""
    x = max(x, -700.0) * (1 / 1024)
    y = 1.0 + x * (1.0 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(10):
        y *= y
    return y


@helper
def place_nodes(timing: Timing, begin: float, end: float, longest: float, work: Floats) -> int:
    """Give a step its nodes' scores, weights and times, and count them. No piece lasts over `longest`."""
    time, end, spread = max(begin, timing.first), min(end, timing.last), timing.spread
    left = timing.response - time
    if begin > 0.0 and time - begin < min(0.2 * (end - begin), 0.4 * spread * left):
        time, left = begin, timing.response - begin
    score = math.log(left / timing.median) / spread
    lowest = math.log((timing.response - end) / timing.median) / spread
    longest, count, cusp = max(longest, (end - time) / 24), 0, int(time == begin)
    while count < _MAX_NODES:
        share = _AT_CUSP if cusp else 1.0
        length = share * min(
            longest, _RISES * time * math.sqrt(time) / timing.distance, timing.closing - time
        )
        if begin > 0.0 and not cusp:
            length = min(length, _FROM_CUSP * (time - begin))
        ratio = length / left
        # The first terms of -log(1 - ratio).
        log_times = min(
            ratio * (1.0 + ratio * (0.5 + 0.5 * ratio)), share * _LOG_TIMES * max(1.0, 0.02 * ratio)
        )
        width = log_times / spread
        if score > -timing.reach:
            width = min(width, share * _SCORES + max(score - timing.reach, 0.0))
        stop = lowest
        for bend in timing.bends:
            stop = max(stop, bend) if bend < score - _NEAR else stop
        reaches = score - stop <= width
        width = score - stop if reaches else min(width, 0.5 * (score - stop))
        for node in range(4):
            work[unsigned(SCORE + count + node)] = score - width * _PLACES[cusp, node]
            work[unsigned(WEIGHT + count + node)] = width * _WEIGHTS[cusp, node]
        count += 4
        if reaches and stop == lowest:
            break
        score, cusp = score - width, 0
        left = timing.median * math.exp(spread * score)
        time = timing.response - left
    for node in range(count):
        left = timing.median * _exp(spread * work[unsigned(SCORE + node)])
        work[unsigned(ELAPSED + node)] = max(timing.response - begin - left, 0.0)
    return count


@inlined_helper
def count_modes(count: int, log_excess: float, most: float, work: Floats) -> int:
    """Give each piece the modes that damp a term of `exp(log_excess)` times the tolerance; returns the most."""
    needed = 0.0
    for node in range(0, count, 4):
        depth = log_excess + max(work[unsigned(EXPONENT + node)], work[unsigned(EXPONENT + node + 3)])
        modes = math.sqrt(
            1.0 + min(max(depth, 0.0), 35.0) / (HALF_PI_SQUARED * work[unsigned(DAMPING + node)] + 1e-12)
        )
        work[unsigned(_MODES + (node >> 2))] = modes = min(modes, most)
        needed = max(needed, modes)
    return int(needed)


@helper
def sum_flux(count: int, place: int, size: float, highest: float, work: Floats) -> float:
    """The weighted sum of the flux through the upper bound, from modes whose sizes sum to `size` at most.

    Where terms cancel, a large weight must not make a density of their rounding error. So a node is left out if its
    exponent is above the `highest`, or if its sum is that small.
    """
    for node in range(count):
        first = _exp(-HALF_PI_SQUARED * work[unsigned(DAMPING + node)])
        exponent = work[unsigned(EXPONENT + node)]
        work[unsigned(WEIGHT + node)] *= first * _exp(exponent if exponent < highest else -math.inf)
        work[unsigned(DAMPING + node)] = first
    total, noise = 0.0, _ROUNDING * size
    for node in range(0, count, 4):
        at = unsigned(DAMPING + node)
        # Mode k is damped by q ** (k * k - 1), with alternating signs. The four nodes share their loads.
        q0, q1, q2, q3 = work[at], work[at + unsigned(1)], work[at + unsigned(2)], work[at + unsigned(3)]
        step0, step1, step2, step3 = -q0 * q0 * q0, -q1 * q1 * q1, -q2 * q2 * q2, -q3 * q3 * q3
        q0, q1, q2, q3 = q0 * q0, q1 * q1, q2 * q2, q3 * q3
        factor0 = factor1 = factor2 = factor3 = wave = 1.0
        sum0 = sum1 = sum2 = sum3 = 0.0
        for k in range(int(work[unsigned(_MODES + (node >> 2))])):
            term = wave * work[unsigned(place + k)]
            sum0, sum1, sum2, sum3 = (
                sum0 + term * factor0,
                sum1 + term * factor1,
                sum2 + term * factor2,
                sum3 + term * factor3,
            )
            factor0, factor1, factor2, factor3 = (
                factor0 * step0,
                factor1 * step1,
                factor2 * step2,
                factor3 * step3,
            )
            step0, step1, step2, step3, wave = step0 * q0, step1 * q1, step2 * q2, step3 * q3, wave + 1.0
        at, least = unsigned(WEIGHT + node), noise * wave
        total += work[at] * (sum0 if sum0 > least else 0.0) + work[at + unsigned(1)] * (
            sum1 if sum1 > least else 0.0
        )
        total += work[at + unsigned(2)] * (sum2 if sum2 > least else 0.0) + work[at + unsigned(3)] * (
            sum3 if sum3 > least else 0.0
        )
    return 0.5 * math.pi * total
