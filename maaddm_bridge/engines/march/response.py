"""The density of a response, from marches to the precision that it needs."""

from __future__ import annotations

import math

from numpy import uintp as unsigned

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines import input_layout
from maaddm_bridge.engines.march import gaze_layout
from maaddm_bridge.engines.march.late_gaze import fill_late_gaze
from maaddm_bridge.engines.march.nodes import Timing
from maaddm_bridge.engines.march.steps import Request, Shape, march
from maaddm_bridge.engines.wiener.stages import DRIFT, TIME, fill_stages
from maaddm_bridge.kernel import inlined_helper

# Errors are kept this far under the density or its floor, in logs. Without lapses, that is first taken to be
# no less than the second number, on the stages' scale.
_LOG_PRECISION, _LOG_LEAST_USUAL = -9.0, -9.0
# A fixed t_er is one that hardly varies.
_LEAST_T_ER_MS, _LEAST_SPREAD = 1e-3, 1e-5
# A weaker pull bends the integrand too little to need nodes of its own.
_WEAK_PULL = 0.3


@inlined_helper
def _timing(
    stages: Floats,
    n: int,
    inputs: Floats,
    start: float,
    push: float,
    collapse: float,
    depth: float,
    censored: bool,
) -> Timing:
    """Leave out the decision times that are `depth` less likely, in logs. The drift is at most `push` higher."""
    response = fastest = 0.0
    for i in range(n):
        response, fastest = response + stages[i, TIME], max(fastest, stages[i, DRIFT])
    t_er = max(inputs[input_layout.T_ER], _LEAST_T_ER_MS)
    square = 1.0 + (inputs[input_layout.ST] / t_er) ** 2
    median = t_er * inputs[input_layout.TIME_SCALE] / math.sqrt(square)
    spread, reach = max(math.sqrt(math.log(square)), _LEAST_SPREAD), math.sqrt(2.0 * depth - 3.0)
    distance, scores, stretch = 1.0 - start, 2.0 * depth + 8.0, math.exp(spread * reach)
    onset = (
        2.0 * distance / (math.sqrt(scores) + math.sqrt(scores + 4.0 * (fastest + push) * distance))
    ) ** 2
    first, least_left = max(response - median * stretch, onset), 1e-6 if censored else median / stretch
    closing = 1.0 / collapse if collapse > 0.0 else math.inf
    last = min(response - max(least_left, 1e-14 * response), 0.999 * closing)
    bends = (math.inf, math.inf)
    if abs(inputs[input_layout.PULL]) > _WEAK_PULL:
        rise = math.log(1.5 * inputs[input_layout.T_PULL] * inputs[input_layout.TIME_SCALE] / median)
        bends = (rise / spread, (rise - math.log(3.0)) / spread)
    return Timing(response, median, spread, reach, first, last, closing, distance, bends)


def relative_density(
    inputs: Floats,
    trial: Floats,
    dwells: Floats,
    hazards: Floats,
    start: float,
    shape: Shape | None,
    log_floor: float,
    stages: Floats,
    work: Floats,
) -> float:
    """The density on the stages' scale, or the chance of no response yet, relative to the baseline gaze's."""
    censored, time_scale = trial[input_layout.CHOICE] < 0.0, inputs[input_layout.TIME_SCALE]
    log_expected, collapse, push = max(log_floor, _LOG_LEAST_USUAL), 0.0, 0.0
    if shape is not None:
        collapse = shape.collapse
        push = 0.5 * (collapse + abs(shape.leak)) + abs(shape.offset) + 4.0 * shape.sv
    while True:
        total, log_tolerance = 0.0, log_expected + _LOG_PRECISION
        for second in range(2 if censored else 1):
            side = -1.0 if second or trial[input_layout.CHOICE] > 0.0 else 1.0
            n = fill_stages(inputs, trial, dwells, trial[input_layout.CLOCK_MS], side, True, stages)
            if n == 0:
                return 1.0 if censored else 0.0
            if shape is not None:
                for i in range(n):
                    stages[i, DRIFT] += side * shape.offset
            highest = fill_late_gaze(stages, n, hazards, side, inputs)
            own_start, depth = 0.5 + side * (start - 0.5), min(highest - log_tolerance, 600.0)
            timing = _timing(stages, n, inputs, own_start, push, collapse, max(depth, 8.0), censored)
            undecided = censored and not second and timing.response < 0.999 * timing.closing
            if undecided or timing.first < timing.last:
                request = Request(own_start, time_scale, log_tolerance, highest, censored, undecided)
                total += march(stages, n, request, timing, shape, hazards, work)
        log_found = max(math.log(total), log_floor, -500.0)
        if not log_found < log_expected - 1.0:
            return total
        log_expected = log_found


@inlined_helper
def log_units(inputs: Floats, trial: Floats, hazards: Floats) -> float:
    """What turns the log of `relative_density` into that of the trial."""
    log = 0.0 if trial[input_layout.CHOICE] < 0.0 else inputs[input_layout.LOG_TIME_SCALE]
    if hazards.size:
        for row in range(int(trial[input_layout.FIRST]), int(trial[input_layout.END])):
            log += hazards[unsigned(gaze_layout.RECORD_SIZE * row + gaze_layout.LOG_BASELINE)]
    return log


@inlined_helper
def is_possible(inputs: Floats) -> bool:
    return (
        0.5 * abs(inputs[input_layout.SZ]) < min(inputs[input_layout.START], 1.0 - inputs[input_layout.START])
        and min(inputs[input_layout.T_ER], inputs[input_layout.ST], inputs[input_layout.COLLAPSE]) >= 0.0
        and abs(inputs[input_layout.PULL]) < 30.0
        and inputs[input_layout.T_PULL] >= 0.0
    )
