"""The march through a trial's stages: the density of the evidence as a sine series, and the flux that leaves it.

At y from the middle, between bounds that are `width` apart, the density is

    exp(scale + drift y + (collapse / width - leak) y**2 / 2) / sqrt(width) * sum_k c_k sin(k pi (y / width + 1 / 2))

A step damps the c_k, and a switch of drift or a kick mixes them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy import uintp as unsigned

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines.march.kicks import Kick, count_steps, fill_kick_integrals, log_shortfall, mend
from maaddm_bridge.engines.march.late_gaze import (
    LATE,
    LATE_PACE,
    LATE_RATE,
    LEAN_AT_END,
    LEAN_RATE,
    LOOK_MS,
    TABLE,
    exposure,
    pulled_exposure,
)
from maaddm_bridge.engines.march.nodes import (
    DAMPING,
    ELAPSED,
    EXPONENT,
    SCORE,
    WEIGHT,
    Timing,
    count_modes,
    place_nodes,
    sum_flux,
)
from maaddm_bridge.engines.wiener import series
from maaddm_bridge.engines.wiener.closed_forms import HALF_PI_SQUARED
from maaddm_bridge.engines.wiener.stages import DRIFT, TIME
from maaddm_bridge.kernel import helper, inlined_helper

_MAX_MODES = 2000.0
# A piece of nodes spans at most this much decay of the flux, in logs.
_DECAY = 4.0
# The modes that a switch adds fall as 1 / k**3, so they are far smaller than their bound.
_LOG_SLACK, _CUBIC = 3.0, 0.35
# Kicks leave an error of their own, beside which further modes gain nothing.
_LOG_KICKED_SLACK = 4.0
# The errors of a lean add up over stages, so more than this many get finer steps. They are also large where the flux
# first rises, so a short trial gets about this many steps.
_LEAN_STAGES, _LEAN_STEPS = 4.0, 12.0
# Drifts far stronger than people's cancel all digits. The march then stops, which makes the density too small.
_LOG_CANCELLED, _LOG_OVERFLOW = 27.0, 300.0
_ACROSS = np.array(np.polynomial.legendre.leggauss(32)) / 2


class Shape(NamedTuple):
    """What a plain diffusion lacks, on the stages' scale. Their drifts include `offset`; `sv` is its further SD."""

    collapse: float
    leak: float
    offset: float
    sv: float


class Request(NamedTuple):
    start: float
    time_scale: float
    log_tolerance: float
    highest_late: float
    censored: bool  # the response is still to come
    undecided: bool  # add the chance that the decision is, too


@helper
def march(
    stages: Floats,
    n: int,
    request: Request,
    timing: Timing,
    shape: Shape | None,
    hazards: Floats,
    work: Floats,
) -> float:
    """The density of the response after a decision at the upper bound, times the late gaze's likelihood ratio.

    Without a `shape`, numba compiles none of the code for one, nor for a leaning gaze.
    """
    place, spare, count = series.COEFFICIENTS, series.COEFFICIENTS + series.MAX_MODES, 0
    origin, per_time = request.start - 0.5, 1.0 / request.time_scale
    # The next mix multiplies the sum by `exp(tilt y - bend y**2) (1 - slope y)`.
    time = total = scale = tilt = bend = slope = travelled = collapse = leak = 0.0
    size, kick = 2.0, Kick(1.0, 0.0, 0.0, 0.0)
    if shape is not None:
        collapse, leak = shape.collapse, shape.leak
    for i in range(n):
        stage, steps = stages[unsigned(i)], 1
        drift, length, look_ms = stage[DRIFT], stage[TIME], stage[LOOK_MS]
        kicked = shape is not None and (leak != 0.0 or stage[LEAN_RATE] != 0.0)
        final = not request.undecided and time + length >= timing.last
        if final:
            length = timing.last - time
        if shape is not None:
            lean_rate = stage[LEAN_RATE] * max(n / _LEAN_STAGES, 1.0) / length
            if lean_rate != 0.0:
                before = exposure(hazards, stage[TABLE], look_ms)
                lean_rate *= exposure(hazards, stage[TABLE], look_ms + length * per_time) - before
                steps += int(_LEAN_STEPS * length / timing.response)
            steps = max(steps, count_steps(length, drift, leak, lean_rate, request.time_scale))
            length /= steps
        longest = _DECAY / (0.5 * drift * drift + HALF_PI_SQUARED + 3.0 * stage[LATE_PACE])
        for _ in range(steps):
            width, damping, earlier = 1.0 - collapse * time, length, kick
            if shape is not None:
                kick = _kick(stage, look_ms, length, per_time, drift, leak, hazards)
                tilt, bend = tilt + kick.tilt + kick.skew, bend + kick.bend
                damping *= (1.0 + (leak * length) ** 2 / 6) / (width * (width - collapse * length))
            tilt = (tilt - drift) * width
            if time == 0.0:
                scale = origin * (tilt + origin * (0.5 * (leak - collapse) - bend))
            else:
                scale, size = scale - 0.5 * tilt, size * (math.exp(tilt) if tilt > 0.0 else 1.0)

            # The most mass that the terms could stand for, now and as the step ends. They cancel to 1 at most.
            log_size = math.log(size)
            log_mass = log_size + scale + 0.5 * abs(drift) * width
            log_mass_left = log_mass - 0.5 * drift * drift * length
            if shape is not None:
                gain = _log_most_gain(shape, time + length, width, origin + travelled + drift * length)
                log_mass += max(gain, _log_most_gain(shape, time, width, origin + travelled))
                log_mass_left += gain
            if not log_mass < _LOG_OVERFLOW:
                return total
            nodes = 0
            if time + length > timing.first and time < timing.last:
                nodes = place_nodes(timing, time, time + length, longest, work)
                _weigh(nodes, stage, look_ms, per_time, scale + 0.5 * drift * width, drift, hazards, work)
                if request.censored:
                    _weigh_as_unanswered(nodes, timing, work)
                if shape is not None:
                    behind = origin + travelled
                    _weigh_shape(nodes, shape, time, behind, drift, work)
                    if kicked:
                        _weigh_kicks(
                            nodes, stage, look_ms, per_time, width, drift, shape, kick, earlier, hazards, work
                        )

            slack = _LOG_KICKED_SLACK if kicked else _LOG_SLACK
            log_allowed = request.log_tolerance + (slack if time > 0.0 else 0.0)
            depth = min(max(log_mass + request.highest_late - log_allowed, 4.0), 35.0)
            most = _MAX_MODES
            if time > 0.0:
                strength = 0.5 + 0.5 * math.sqrt(abs(tilt) + abs(slope) + bend)
                most = min(count + 1.0 + _CUBIC * strength * math.exp(depth / 3), most)
            kept = int(min(math.sqrt(1.0 + depth / (HALF_PI_SQUARED * damping)) + 1.0, most))
            modes = max(kept, count_modes(nodes, log_size - log_allowed, most, work))
            if time == 0.0:
                series.fill_start(
                    work, place, modes, request.start, 2.0 * math.sin(math.pi * request.start), 0.0
                )
            else:
                if shape is not None and (bend != 0.0 or slope != 0.0):
                    fill_kick_integrals(
                        work, tilt, slope * width, bend * width**2, modes + count + 3, modes + 3
                    )
                else:
                    series.fill_cosine_integrals(work, tilt, modes + count + 3, modes + 3, False)
                series.mix_modes(work, series.COSINES, place, count, spare, modes)
                place, spare = spare, place
            if nodes:
                total += sum_flux(nodes, place, size, _LOG_CANCELLED + request.highest_late - log_size, work)
            if log_mass_left > _LOG_CANCELLED:
                return total

            count, tilt, bend, slope = kept, drift, 0.0, 0.0
            scale -= HALF_PI_SQUARED * damping + 0.5 * drift * drift * length
            if shape is not None and kicked:
                damping *= 0.5
                series.damp_modes(work, place, count, damping)
                mend(work, place, count, kick, 2.0 * damping, width - collapse * length)
                scale += length * (0.5 * leak + kick.tilt**2 / 6)
                tilt, bend = drift + kick.tilt - kick.skew, kick.bend
            size = series.damp_modes(work, place, count, damping)
            time, look_ms, travelled = time + length, look_ms + length * per_time, travelled + drift * length
        if final:
            return total
        slope = stage[LEAN_AT_END]
    width = 1.0 - collapse * time
    return total + _mass(work, place, count, scale, tilt, 0.5 * (collapse / width - leak) - bend, width)


@inlined_helper
def _kick(
    stage: Floats, look_ms: float, length: float, per_time: float, drift: float, leak: float, hazards: Floats
) -> Kick:
    tilt, skew, mehler = leak * drift * length, 0.0, 1.0 - (leak * length) ** 2 / 12
    if stage[LEAN_RATE] != 0.0:
        before = exposure(hazards, stage[TABLE], look_ms)
        middle = exposure(hazards, stage[TABLE], look_ms + 0.5 * length * per_time)
        after = exposure(hazards, stage[TABLE], look_ms + length * per_time)
        tilt += stage[LEAN_RATE] * (after - before)
        skew = stage[LEAN_RATE] * (2.0 * middle - before - after) / 3
    return Kick(length, 0.5 * tilt * mehler, skew, 0.25 * leak * leak * length * mehler)


@inlined_helper
def _weigh(
    nodes: int,
    stage: Floats,
    look_ms: float,
    per_time: float,
    level: float,
    drift: float,
    hazards: Floats,
    work: Floats,
) -> None:
    level, rate = level + stage[LATE], stage[LATE_RATE]
    for node in range(nodes):
        score, elapsed = work[unsigned(SCORE + node)], work[unsigned(ELAPSED + node)]
        late = rate * pulled_exposure(hazards, stage, look_ms + elapsed * per_time) if rate != 0.0 else 0.0
        work[unsigned(EXPONENT + node)] = level + late - 0.5 * (score * score + drift * drift * elapsed)
        work[unsigned(DAMPING + node)] = elapsed


@inlined_helper
def _weigh_as_unanswered(nodes: int, timing: Timing, work: Floats) -> None:
    """Put the chance that the response is still to come in the place of its density."""
    for node in range(nodes):
        score = work[unsigned(SCORE + node)]
        chance = math.sqrt(math.pi / 2) * math.erfc(score / math.sqrt(2.0))
        exponent = work[unsigned(EXPONENT + node)] + score * (0.5 * score + timing.spread)
        work[unsigned(EXPONENT + node)] = exponent + math.log(chance * timing.median)
        work[unsigned(WEIGHT + node)] *= timing.spread


@inlined_helper
def _log_most_gain(shape: Shape, time: float, width: float, travelled: float) -> float:
    """The most by which the shape multiplies the sum, anywhere between the bounds."""
    gap = shape.sv * (0.5 * width + abs(travelled))
    return 0.125 * width * max(shape.collapse - shape.leak * width, 0.0) + 0.5 * gap * gap / (
        1.0 + shape.sv**2 * time
    )


@helper
def _weigh_shape(nodes: int, shape: Shape, time: float, behind: float, drift: float, work: Floats) -> None:
    """`behind` is where the drift alone has taken the evidence by the `time` at which the step begins."""
    if shape.collapse == 0.0 and shape.sv == 0.0:
        return
    begin = 1.0 - shape.collapse * time
    for node in range(nodes):
        elapsed = work[unsigned(ELAPSED + node)]
        width, spread = begin - shape.collapse * elapsed, 1.0 + shape.sv**2 * (time + elapsed)
        # An offset of the drift reweights alike all paths that end on the bound, so its mean is a closed form.
        gap = shape.sv * (0.5 * width - behind - drift * elapsed)
        work[unsigned(EXPONENT + node)] += shape.collapse * (0.125 * width - 0.5 * drift * elapsed) + 0.5 * (
            gap * gap / spread - math.log(width**3 * spread)
        )
        work[unsigned(DAMPING + node)] = elapsed / (begin * width)


@helper
def _weigh_kicks(
    nodes: int,
    stage: Floats,
    look_ms: float,
    per_time: float,
    begin: float,
    drift: float,
    shape: Shape,
    kick: Kick,
    earlier: Kick,
    hazards: Floats,
    work: Floats,
) -> None:
    """At the bound, put the weight that a path has gained in this step so far in the place of the first kick's."""
    leak, rate = shape.leak, stage[LEAN_RATE]
    before = exposure(hazards, stage[TABLE], look_ms) if rate != 0.0 else 0.0
    for node in range(nodes):
        elapsed = work[unsigned(ELAPSED + node)]
        width, tilt = begin - shape.collapse * elapsed, leak * drift * elapsed - kick.tilt - kick.skew
        if rate != 0.0:
            tilt += rate * (exposure(hazards, stage[TABLE], look_ms + elapsed * per_time) - before)
        bend = 0.5 * leak * (1.0 + leak * elapsed) - kick.bend
        gained = 0.5 * (width * (tilt - 0.5 * bend * width) + leak * elapsed)
        work[unsigned(EXPONENT + node)] += gained + log_shortfall(kick, earlier, elapsed, width)
        work[unsigned(DAMPING + node)] *= 1.0 + (leak * elapsed) ** 2 / 6


@helper
def _mass(
    work: Floats, place: int, count: int, scale: float, tilt: float, curve: float, width: float
) -> float:
    """The chance of being between the bounds, where the sum is multiplied by `exp(scale + tilt y + curve y**2)`."""
    total = 0.0
    for node in range(_ACROSS.shape[1]):
        angle, y = math.pi * (_ACROSS[0, node] + 0.5), _ACROSS[0, node] * width
        twice_cosine, sine, before, height = 2.0 * math.cos(angle), math.sin(angle), 0.0, 0.0
        for k in range(count):
            height += sine * work[unsigned(place + k)]
            sine, before = twice_cosine * sine - before, sine
        total += _ACROSS[1, node] * height * math.exp(scale + y * (tilt + curve * y))
    return max(total, 0.0) * math.sqrt(width)
