"""How much likelier a trial's gaze is than at its baseline, given when the decision was made and for which option.

After the decision, the hazard of changing option is the baseline's times `1 + w (exp(pull) - 1)` on the other option,
and the same with `-pull` on the chosen one. The strength w is 1/2 at `t_pull` before the trial ends, and rises evenly
from 0 to 1 over as long a time. Before the decision, the hazard is the baseline's times `1 - tanh(lean) x`, where x is
the evidence for the option looked at. Both are also multiplied by `exp(-appeal * lead)`, for its lead in value.
"""

from __future__ import annotations

import math

from numpy import uintp as unsigned

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines import input_layout
from maaddm_bridge.engines.march import gaze_layout as gaze
from maaddm_bridge.engines.wiener import stages as stage_layout
from maaddm_bridge.engines.wiener.stages import INTO_MS, ROW, TIME
from maaddm_bridge.kernel import helper, inlined_helper

# Further columns of the stages. The pull's strength rises from RISE_MS into the look, for RISING_MS. A decision at
# `pulled_exposure` P makes the later gaze `exp(LATE + LATE_RATE * P)` times as likely, and LATE_PACE is how fast that
# changes in scaled time. Until then a path at y from the middle gains `LEAN_RATE * y` in log weight per unit of
# `exposure`, and is multiplied by `1 - LEAN_AT_END * y` as the stage ends.
TABLE, LOOK_MS, RISE_MS, RISING_MS, LATE, LATE_RATE, LATE_PACE, LEAN_RATE, LEAN_AT_END = (
    stage_layout.STAGE_COLUMNS + column for column in range(9)
)
STAGE_COLUMNS = LEAN_AT_END + 1


@inlined_helper
def exposure(hazards: Floats, table: float, ms: float) -> float:
    """A table's hazard, summed over the first `ms` of a look."""
    bins = ms * (1.0 / gaze.BIN_MS)
    whole = min(int(bins), gaze.TABLE_SIZE - 2)
    before = hazards[unsigned(int(table) + whole)]
    return before + (bins - whole) * (hazards[unsigned(int(table) + whole + 1)] - before)


@inlined_helper
def _strength(stage: Floats, ms: float) -> float:
    return min(max((ms - stage[RISE_MS]) / stage[RISING_MS], 0.0), 1.0)


@inlined_helper
def pulled_exposure(hazards: Floats, stage: Floats, ms: float) -> float:
    """`exposure` with each moment weighted by the pull's strength, up to a constant. It is taken by parts."""
    bins = max(min(max(ms, stage[RISE_MS]), stage[RISE_MS] + stage[RISING_MS]), 0.0) * (1.0 / gaze.BIN_MS)
    whole = min(int(bins), gaze.TABLE_SIZE - 2)
    at, part = int(stage[TABLE]) + whole, bins - whole
    before, after = hazards[unsigned(at)], hazards[unsigned(at + 1)]
    integral = hazards[unsigned(at + gaze.TABLE_SIZE)] + gaze.BIN_MS * part * (
        before + 0.5 * part * (after - before)
    )
    return _strength(stage, ms) * exposure(hazards, stage[TABLE], ms) - integral / stage[RISING_MS]


@helper
def fill_late_gaze(stages: Floats, n: int, hazards: Floats, side: float, inputs: Floats) -> float:
    """Fill the stages' gaze columns for a decision for `side`. Gives the highest log ratio of any decision time."""
    late = highest = to_go_ms = 0.0
    towards, lean = math.exp(inputs[input_layout.PULL]), inputs[input_layout.LEAN]
    t_pull, appeal = inputs[input_layout.T_PULL], inputs[input_layout.APPEAL]
    lean, per_time = math.tanh(lean) if lean != 0.0 else 0.0, 1.0 / inputs[input_layout.TIME_SCALE]
    for i in range(n - 1, -1, -1):
        stage = stages[unsigned(i)]
        stage[LATE], stage[LATE_RATE], stage[LATE_PACE] = late, 0.0, 0.0
        if hazards.size == 0:
            stage[LEAN_RATE] = stage[LEAN_AT_END] = 0.0
            continue
        record = gaze.RECORD_SIZE * int(stage[ROW])
        scale, chosen = hazards[unsigned(record + gaze.SCALE)], side * hazards[unsigned(record + gaze.OPTION)]
        if appeal != 0.0:
            scale *= math.exp(-appeal * hazards[unsigned(record + gaze.LEAD)])
        ends_dwell = i == n - 1 or stages[unsigned(i + 1), ROW] != stage[ROW]
        change = hazards[unsigned(record + gaze.CHANGE)] if ends_dwell else 0.0
        begin_ms, ms = hazards[unsigned(record + gaze.LOOK_MS)] + stage[INTO_MS], stage[TIME] * per_time
        stage[TABLE], stage[LOOK_MS] = hazards[unsigned(record + gaze.TABLE)], begin_ms
        stage[LEAN_RATE], stage[LEAN_AT_END] = 2.0 * lean * chosen * scale, 2.0 * lean * chosen * change
        if to_go_ms < 1.5 * t_pull:
            stage[RISE_MS], stage[RISING_MS] = begin_ms + ms + to_go_ms - 1.5 * t_pull, t_pull
            excess = (1.0 / towards if chosen > 0.0 else towards) - 1.0
            if change != 0.0:
                late += math.log(1.0 + excess * _strength(stage, begin_ms + ms))
            rate, after = scale * excess, pulled_exposure(hazards, stage, begin_ms + ms)
            loss = rate * (after - pulled_exposure(hazards, stage, begin_ms))
            stage[LATE], stage[LATE_RATE], stage[LATE_PACE] = (
                late - rate * after,
                rate,
                abs(loss) / stage[TIME],
            )
            highest, late = max(highest, late, late - loss), late - loss
        to_go_ms += ms
    return highest


@inlined_helper
def log_appeal_ratio(trial: Floats, hazards: Floats, appeal: float) -> float:
    """How much likelier the trial's gaze is for the appeal alone, in logs."""
    log = 0.0
    if appeal != 0.0:
        for row in range(int(trial[input_layout.FIRST]), int(trial[input_layout.END])):
            record = hazards[gaze.RECORD_SIZE * row :]
            exponent = -appeal * record[gaze.LEAD]
            log += record[gaze.CHANGE] * exponent - record[gaze.EXPOSURE] * math.expm1(exponent)
    return log
