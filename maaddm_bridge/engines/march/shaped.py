"""The engine that also takes a leak, a leaning gaze, a collapse, and a drift and a start that vary."""

from __future__ import annotations

import math
from typing import Any

from numba import float64, types

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines import input_layout
from maaddm_bridge.engines.engine_density import Engine
from maaddm_bridge.engines.march.late_gaze import STAGE_COLUMNS, log_appeal_ratio
from maaddm_bridge.engines.march.nodes import WORK_SIZE
from maaddm_bridge.engines.march.response import is_possible, log_units, relative_density
from maaddm_bridge.engines.march.steps import Shape
from maaddm_bridge.engines.trial_loop import entry_point, trial_loop
from maaddm_bridge.engines.wiener.stages import DRIFT, TIME, fill_stages
from maaddm_bridge.engines.wiener.varied import NORMAL_RULES, UNIFORM_RULES
from maaddm_bridge.kernel import MATRIX, VECTOR, compiled_apart, inlined_helper

# Beyond this leak on the stages' scale, the series has no digits left.
_MAX_LEAK = 250.0
_STARTS, _OFFSETS = 7, 15
_SHAPE = types.NamedUniTuple(float64, len(Shape._fields), Shape)
_density = compiled_apart(
    float64(VECTOR, VECTOR, MATRIX, VECTOR, float64, _SHAPE, float64, MATRIX, VECTOR), "shaped"
)(relative_density)


@inlined_helper
def _passage(
    inputs: Floats,
    trial: Floats,
    dwells: Floats,
    extra: Floats,
    log_floor: float,
    by: Floats,
    stages: Floats,
    work: Floats,
) -> float:
    """Starts that vary are a sum over nodes, and so are drifts where their mean has no closed form."""
    hazards, per_second = extra[0], 0.002 * inputs[input_layout.DRIFT_SCALE]
    collapse, leak = inputs[input_layout.COLLAPSE] * per_second, inputs[input_layout.LEAK] * per_second
    if not (is_possible(inputs) and abs(leak) < _MAX_LEAK):
        return math.nan
    units, sv = (
        log_units(inputs, trial, hazards),
        abs(inputs[input_layout.SV]) * inputs[input_layout.DRIFT_SCALE],
    )
    units += log_appeal_ratio(trial, hazards, inputs[input_layout.APPEAL])
    starts = _STARTS if inputs[input_layout.SZ] != 0.0 else 1
    offsets = _OFFSETS if sv > 0.0 and (leak != 0.0 or trial[input_layout.CHOICE] < 0.0) else 1
    centre, spread = _likely_offsets(inputs, trial, dwells, sv, stages) if offsets > 1 else (0.0, 0.0)
    total = 0.0
    for node in range(starts * offsets):
        i, j = node % starts, node // starts
        start = inputs[input_layout.START] + 0.5 * inputs[input_layout.SZ] * UNIFORM_RULES[0, starts, i]
        weight, shape = UNIFORM_RULES[1, starts, i], Shape(collapse, leak, 0.0, sv)
        if offsets > 1:
            score = NORMAL_RULES[0, offsets, j]
            shape = Shape(collapse, leak, centre + spread * score, 0.0)
            weight *= (
                NORMAL_RULES[1, offsets, j]
                * spread
                / sv
                * math.exp(0.5 * (score**2 - (shape.offset / sv) ** 2))
            )
        floor = max(log_floor - units, math.log(total) - 4.0) - min(math.log(weight * starts), 0.0)
        total += weight * _density((inputs, trial, dwells, hazards, start, shape, floor, stages, work))
    return units + math.log(total)


@inlined_helper
def _likely_offsets(
    inputs: Floats, trial: Floats, dwells: Floats, sv: float, stages: Floats
) -> tuple[float, float]:
    """Roughly the mean and SD of the drift's offset, given the trial."""
    left_ms = max(
        trial[input_layout.CLOCK_MS] - inputs[input_layout.T_ER], 0.3 * trial[input_layout.CLOCK_MS]
    )
    end = 0.5 if trial[input_layout.CHOICE] < 0.0 else 1.0 - trial[input_layout.CHOICE]
    gap, time = end - inputs[input_layout.START], 0.0
    for i in range(fill_stages(inputs, trial, dwells, left_ms, 1.0, True, stages)):
        gap, time = gap - stages[i, DRIFT] * stages[i, TIME], time + stages[i, TIME]
    # The trial counts for less than it would with no leak, since nodes that are too wide do less harm.
    precision = 1.0 / (sv * sv) + 0.6 * time
    return 0.6 * gap / precision, 1.0 / math.sqrt(precision)


@entry_point
def _run(arrays: tuple[Any, ...]) -> None:
    trial_loop(_passage, arrays)


ENGINE = Engine(_run, frozenset(), WORK_SIZE, STAGE_COLUMNS)
