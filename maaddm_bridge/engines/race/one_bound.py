"""One accumulator, with unit noise: the log density of its reaching the bound if it `wins`, else its log survival.

Under one drift that is a closed form. Under several, the chance of the outcome is carried backwards over a grid of
distances from the bound. Slopes take one more pass, which carries the path's density forwards.
"""

from __future__ import annotations

import math

from numpy import uintp as unsigned

from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines.race.convolution import (
    KERNEL_SDS,
    MARGIN,
    MAX_SPAN,
    ROW,
    Cells,
    convolve,
    extend,
    first_stage,
    last_stage,
    moment,
    nodes_up_to,
)
from maaddm_bridge.kernel import helper, inlined_helper

# The shortest stage that the grid resolves, as a share of the decision time. Survival cares less about order.
_FINEST_FOR_WINNER, _FINEST_FOR_OTHERS = 0.005, 0.015
# It grows by this much of the shares elapsed and remaining, multiplied; and doubles so many SDs from the bound.
_GROWTH, _FAR_SDS = 0.04, 2.0
_MAX_NODES = 128
# How far the grid reaches: in SDs of a free path, and of one that is tied to the bound at its end.
_FREE_SDS, _TIED_SDS = 3.7, 5.0
_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)

# A row of `stages`, in which the last stage comes first. BY_TRAVEL is the slope by drift times duration.
_DURATION, _TRAVEL, _MEAN_DISTANCE, _NODES, _BY_TRAVEL = range(5)
STAGES_SHAPE = (round(1 / _FINEST_FOR_WINNER) + 2, 5)
# The rows of `cells`. The chances at each stage's start follow the last of these.
_BY_SHIFT, _DENSITY, _NEXT_DENSITY, _CHANCES = (ROW * row + MARGIN for row in range(1, 5))
N_CELLS = ROW * (4 + STAGES_SHAPE[0])


@inlined_helper
def steady(distance: float, travel: float, time: float, wins: bool) -> tuple[float, float, float]:
    """The result under one drift, and its slopes by the distance and by `travel`, the drift times the time."""
    root = math.sqrt(time)
    near, far = (distance - travel) / root, (distance + travel) / root
    if wins:
        log = math.log(distance / (time * root)) - 0.5 * near * near - _HALF_LOG_TWO_PI
        return log, 1 / distance - near / root, near / root
    normal = math.exp(-0.5 * near * near - _HALF_LOG_TWO_PI)
    if far < 25:
        returned = 0.5 * math.exp(2 * distance * travel / time) * math.erfc(far / math.sqrt(2.0))
    else:  # the exponential would overflow, and Mills' ratio is exact to 1e-5
        returned = normal * far / (1 + far * far)
    survival = 0.5 * math.erfc(-near / math.sqrt(2.0)) - returned
    if not survival > 1e-300:
        return math.log(1e-300), 0.0, 0.0
    per_survival = 2 / (survival * time)
    return (
        math.log(survival),
        (normal * root - travel * returned) * per_survival,
        -distance * returned * per_survival,
    )


@helper
def switching(
    distance: float, durations: Floats, drifts: Floats, wins: bool, slopes: bool, stages: Floats, cells: Cells
) -> tuple[float, float]:
    """The result, and its slope by the distance. With `slopes`, each drift is replaced by the slope by it."""
    time = travel = 0.0
    for k in range(len(durations)):
        time += durations[k]
        travel += drifts[k] * durations[k]
    # The winner ends at the bound, so a constant added to its drift changes the density by a known factor.
    # With this one the usual path arrives just then, and the grid holds numbers of ordinary size.
    push = (distance - travel) / time if wins else 0.0
    n, chance, by_distance, step = 1, 0.0, 0.0, 0.0
    if len(durations) > 1:
        end = 0.0 if wins else distance - travel
        n = _coarsen(distance, durations, drifts, time, end, push, wins, stages)
    if n > 1:
        chance, by_distance, step = _carry_back(distance, time, wins, stages, n, cells)
    if chance > 1e-15:
        log = math.log(chance / (step * step) if wins else chance) - 0.5 * push * push * time
        by_distance = by_distance / (chance * step) - push
        if slopes:
            _carry_forward(step, wins, stages, n, cells)
            for k in range(n):
                stages[k, _BY_TRAVEL] = stages[k, _BY_TRAVEL] / (chance * step) + push
    else:
        # One stage; or drifts so many SDs from the data that they leave the grid, where their mean serves.
        log, by_distance, by_travel = steady(distance, travel, time, wins)
        n, stages[0, _DURATION], stages[0, _BY_TRAVEL] = 1, time, by_travel
    if slopes:
        _share_out(stages, n, durations, drifts)
    return log, by_distance


@inlined_helper
def _coarsen(
    distance: float,
    durations: Floats,
    drifts: Floats,
    time: float,
    end: float,
    push: float,
    wins: bool,
    stages: Floats,
) -> int:
    """Fill `stages` and count them. `end` is the mean path's last distance.

    A change of drift matters as far as paths touch the bound then, so a stage may be longer where the bound is many
    SDs away. A short stage borrows time from the one before it, so the result is continuous in the decision time.
    """
    finest = _FINEST_FOR_WINNER if wins else _FINEST_FOR_OTHERS
    finest = max(finest * time, _finest_step(distance, time) ** 2)
    n, k, elapsed, mean, per_time = 0, len(durations) - 1, time, end, 1 / time
    left = durations[k]
    while k >= 0:
        ends_at, end, room = elapsed, mean, 1.0
        while k >= 0 and room > 1e-9:
            drift, tied = drifts[unsigned(k)] + push, elapsed * (1 - elapsed * per_time)
            nearest = max(min(mean, mean + drift * left), 0.0)
            far = min(100.0, nearest * nearest / (_FAR_SDS**2 * (tied if wins else elapsed) + 1e-9))
            shortest = (finest + _GROWTH * tied) * (1 + far * far * far)
            taken = left if elapsed == ends_at else min(left, room * shortest)
            room -= taken / shortest
            if elapsed - taken < finest:
                taken, room = left, 1.0
            elapsed, left, mean = elapsed - taken, left - taken, mean + drift * taken
            if left <= 0:
                k -= 1
                left = durations[unsigned(max(k, 0))]
        stages[n, _DURATION], stages[n, _TRAVEL] = ends_at - elapsed, mean - end
        n += 1
    return n


@inlined_helper
def _finest_step(distance: float, time: float) -> float:
    return (distance + _FREE_SDS * math.sqrt(time)) / _MAX_NODES


@inlined_helper
def _share_out(stages: Floats, n: int, durations: Floats, by_drifts: Floats) -> None:
    """The reverse of `_coarsen`, for slopes."""
    stage, left = 0, stages[0, _DURATION]
    for k in range(len(durations) - 1, -1, -1):
        wanted, slope = durations[k], 0.0
        while wanted > left and stage < n - 1:
            slope, wanted = slope + left * stages[stage, _BY_TRAVEL], wanted - left
            stage += 1
            left = stages[stage, _DURATION]
        by_drifts[k], left = slope + wanted * stages[stage, _BY_TRAVEL], left - wanted


@inlined_helper
def _carry_back(
    distance: float, time: float, wins: bool, stages: Floats, n: int, cells: Cells
) -> tuple[float, float, float]:
    """The chance of the outcome in the grid's units, its slope by the distance, and the grid's step."""
    step = _choose_step(distance, time, wins, stages, n)
    per_step, per_time, beyond = 1 / step, 1 / time, 0.0 if wins else 1.0
    nodes, still_to_go, remaining, drift = 0, 0.0, 0.0, 0.0
    for k in range(n):
        shift, variance = stages[k, _TRAVEL] * per_step, stages[k, _DURATION] * per_step * per_step
        still_to_go, remaining = max(still_to_go + stages[k, _TRAVEL], 0.0), remaining + stages[k, _DURATION]
        reach = _reach(stages[k, _MEAN_DISTANCE], still_to_go, remaining, time, per_time, wins) * per_step
        span = abs(shift) + KERNEL_SDS * math.sqrt(variance)
        if not span + (distance * per_step if k == n - 1 else reach) < MAX_SPAN:
            return 0.0, 0.0, step
        row, filled, nodes = _CHANCES + ROW * k, nodes, nodes_up_to(reach)
        later_drift, drift = drift, shift / variance
        if k > 0:
            # Euler-Maclaurin's correction of a sum over nodes, for the bend that a change of drift leaves at the bound.
            cells[unsigned(row - ROW + 1)] *= 1 - (later_drift - drift) / 100
        if k == 0:
            last_stage(cells, row, _BY_SHIFT, nodes, shift, variance, wins)
        elif k < n - 1:
            convolve(cells, row - ROW, filled, beyond, row, nodes, shift, variance)
        else:
            nodes = nodes_up_to(distance * per_step + span)
            extend(cells, row - ROW, filled, nodes, beyond)
            chance, by_start, by_shift = first_stage(
                cells, row - ROW, _DENSITY, nodes, distance * per_step, shift, variance
            )
            stages[k, _BY_TRAVEL] = by_shift
        stages[k, _NODES] = nodes
    return chance, by_start, step


@inlined_helper
def _choose_step(distance: float, time: float, wins: bool, stages: Floats, n: int) -> float:
    """One that resolves the shortest stage, and the bend of length 1 / swing that a change of drift leaves."""
    shortest, mean, farthest, swing, drift = time / 40, distance, distance, 0.0, 0.0
    for k in range(n - 1, -1, -1):
        earlier_drift, drift = drift, stages[k, _TRAVEL] / stages[k, _DURATION]
        swing = max(swing, abs(drift - earlier_drift)) if k < n - 1 else 0.0
        stages[k, _MEAN_DISTANCE], shortest = mean, min(shortest, stages[k, _DURATION])
        mean = max(mean - stages[k, _TRAVEL], 0.0)
        farthest = max(farthest, mean)
    step = min(math.sqrt(shortest), max(1 / swing, 1.2 * _finest_step(farthest, time)))
    return step if wins else math.sqrt(2) * step


@inlined_helper
def _reach(
    mean: float, still_to_go: float, remaining: float, time: float, per_time: float, wins: bool
) -> float:
    """The distance beyond which a path either is not, or will not reach the bound in the time `remaining`."""
    elapsed = max(time - remaining, 0.0)
    between = mean + (still_to_go - mean) * elapsed * per_time
    if wins:
        return between + _TIED_SDS * math.sqrt(elapsed * remaining * per_time)
    safe = still_to_go + _FREE_SDS * math.sqrt(remaining)
    return min(max(mean, between) + _FREE_SDS * math.sqrt(elapsed), safe)


@helper
def _carry_forward(step: float, wins: bool, stages: Floats, n: int, cells: Cells) -> None:
    """Write the chance's slope by each stage's shift: how much further than that the paths with the outcome move."""
    density, following, filled = _DENSITY, _NEXT_DENSITY, int(stages[n - 1, _NODES])
    for k in range(n - 2, -1, -1):
        row, nodes = _CHANCES + ROW * k, min(int(stages[k, _NODES]), filled)
        if k == 0:
            stages[k, _BY_TRAVEL] = moment(cells, density, _BY_SHIFT, nodes, 0.0, 1.0)
            return
        shift, variance = stages[k, _TRAVEL] / step, stages[k, _DURATION] / (step * step)
        filled = nodes_up_to(nodes - 1 + max(KERNEL_SDS * math.sqrt(variance) - shift, 0.0))
        before = moment(cells, density, row, nodes, 1.0, -shift)
        convolve(cells, density, nodes, 0.0, following, filled, -shift, variance)
        extend(cells, row - ROW, int(stages[k - 1, _NODES]), filled, 0.0 if wins else 1.0)
        stages[k, _BY_TRAVEL] = (before - moment(cells, following, row - ROW, filled, 1.0, 0.0)) / variance
        density, following = following, density
