"""Three published detectors: Tobii's I-VT, I-DT and Engbert-Kliegl.

Each classifies the same prepared signal, and its fixations are then merged and sifted in the same way.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gazeprep.core.array_types import Flags, Floats, Ints
from gazeprep.core.kernels import allocating_kernel
from gazeprep.detection.trace import Trace, accumulated
from gazeprep.settings.detection import ClassicSteps, EngbertKlieglSettings, IdtSettings, IvtSettings

_PAUSE_MS = 50.0
_MIN_SD_PX = 1e-3


def find_fixations(
    trace: Trace, steps: ClassicSteps, px_per_deg: float, eye_px: Floats
) -> tuple[Trace, Ints, Ints]:
    """The prepared signal, and the first and last of its seen samples in each fixation.

    `eye_px` is the eye's place in front of the screen (x, y, z): a row for each sample, or one for all.
    """
    seen_ms, gaze = _gaps_filled(trace, steps.gap_fill_ms)
    runs = _unbroken_runs(trace, seen_ms)
    if steps.median_samples > 1:
        gaze = _moving_median(gaze, runs, steps.median_samples // 2)
    if steps.median_samples > 1 or steps.gap_fill_ms:
        trace = replace(trace, seen_ms=seen_ms, sums=accumulated(gaze))
    if len(eye_px) > 1:
        eye_px = eye_px[np.searchsorted(trace.time_ms, seen_ms)]
    if isinstance(steps, IvtSettings):
        first, last = _stretches(_is_slow(trace, gaze, runs, eye_px, steps), runs)
    elif isinstance(steps, IdtSettings):
        span_ms = steps.min_fixation_ms - trace.step_ms
        first, last = _compact_stretches(seen_ms, gaze, runs, span_ms, steps.dispersion_deg * px_per_deg).T
    else:
        assert isinstance(steps, EngbertKlieglSettings)
        first, last = _stretches(~_is_saccade(trace, gaze, runs, steps), runs)
    first, last = _merged(trace, first, last, eye_px, steps)
    lasts_long = seen_ms[last] - seen_ms[first] + trace.step_ms >= steps.min_fixation_ms
    return trace, first[lasts_long], last[lasts_long]


def _gaps_filled(trace: Trace, longest_ms: float) -> tuple[Floats, Floats]:
    seen_ms, gaze = trace.seen_ms, np.diff(trace.sums, axis=0)
    if not longest_ms:
        return seen_ms, gaze
    after = np.searchsorted(seen_ms, trace.time_ms).clip(1, len(seen_ms) - 1)
    from_ms, to_ms = seen_ms[after - 1], seen_ms[after]
    fill = (
        (from_ms < trace.time_ms) & (trace.time_ms < to_ms) & (to_ms - from_ms - trace.step_ms <= longest_ms)
    )
    time_ms, after = trace.time_ms[fill], after[fill]
    share = (time_ms - from_ms[fill]) / (to_ms - from_ms)[fill]
    filled = gaze[after - 1] + share[:, None] * (gaze[after] - gaze[after - 1])
    return np.insert(seen_ms, after, time_ms), np.insert(gaze, after, filled, axis=0)


def _unbroken_runs(trace: Trace, seen_ms: Floats) -> Ints:
    """Where runs of samples begin, and the last one ends. A late timestamp alone breaks nothing."""
    late = np.flatnonzero(np.diff(seen_ms) > 1.25 * trace.step_ms)
    from_ms, to_ms = seen_ms[late], seen_ms[late + 1]
    has_loss = np.searchsorted(trace.time_ms, to_ms) > np.searchsorted(trace.time_ms, from_ms, "right")
    breaks = late[has_loss | (to_ms - from_ms - trace.step_ms > _PAUSE_MS)] + 1
    return np.concatenate([[0], breaks, [len(seen_ms)]])


def _stretches(flags: Flags, runs: Ints) -> tuple[Ints, Ints]:
    """The first and last sample of each flagged stretch within a run."""
    continues = np.append(False, flags[1:] & flags[:-1])
    continues[runs[:-1]] = False
    return np.flatnonzero(flags & ~continues), np.flatnonzero(flags & ~np.append(continues[1:], False))


def _merged(trace: Trace, first: Ints, last: Ints, eye_px: Floats, steps: ClassicSteps) -> tuple[Ints, Ints]:
    """As in Pro Lab, neighbours are compared as they were before any merging."""
    if not steps.merge_ms or len(first) < 2:
        return first, last
    centres = np.pad(trace.mean_positions(first, last), ((0, 0), (0, 1)))
    eye_px = eye_px[np.minimum(first[1:], len(eye_px) - 1)]
    one, other = centres[:-1] - eye_px, centres[1:] - eye_px
    angle = np.arctan2(np.linalg.norm(np.cross(one, other), axis=1), np.sum(one * other, axis=1))
    gap_ms = trace.seen_ms[first[1:]] - trace.seen_ms[last[:-1]] - trace.step_ms
    apart = (gap_ms > steps.merge_ms) | (np.degrees(angle) > steps.merge_deg)
    return first[np.append(True, apart)], last[np.append(apart, True)]


def _is_slow(trace: Trace, gaze: Floats, runs: Ints, eye_px: Floats, steps: IvtSettings) -> Flags:
    intervals = max(1, round(steps.window_ms / trace.step_ms))
    limit = math.radians(steps.velocity_deg_s) / 1000
    return _slower_than(limit, trace.seen_ms, gaze, runs, eye_px, intervals, trace.step_ms)


def _is_saccade(trace: Trace, gaze: Floats, runs: Ints, steps: EngbertKlieglSettings) -> Flags:
    velocity = _five_point_velocity(gaze, runs)
    for axis in velocity:
        centre = _median(axis)
        axis *= axis
        axis /= max(_median(axis) - centre**2, _MIN_SD_PX**2)
    first, last = _stretches(velocity[0] + velocity[1] > steps.threshold_sd**2, runs)
    lasts_long = last + 1 - first >= round(steps.min_saccade_ms / trace.step_ms)
    edges = np.column_stack([first[lasts_long], last[lasts_long] + 1]).ravel()
    return np.repeat(np.arange(len(edges) + 1) % 2 == 1, np.diff(edges, prepend=0, append=len(gaze)))


def _median(values: Floats) -> float:
    """The upper median, which numpy finds several times faster than the mean of the middle two."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


@allocating_kernel
def _moving_median(gaze: Floats, runs: Ints, reach: int) -> Floats:
    """The window narrows at a run's ends to stay centred."""
    smooth, ordered = np.empty_like(gaze), np.empty(2 * reach + 1)
    for run in range(len(runs) - 1):
        for i in range(runs[run], runs[run + 1]):
            here = min(reach, i - runs[run], runs[run + 1] - 1 - i)
            for axis in range(2):
                # An insertion sort of minima and maxima has no branch for noise to mispredict.
                for count in range(2 * here + 1):
                    value = gaze[i - here + count, axis]
                    for k in range(count):
                        ordered[k], value = min(ordered[k], value), max(ordered[k], value)
                    ordered[count] = value
                smooth[i, axis] = ordered[here]
    return smooth


@allocating_kernel
def _slower_than(
    radians_per_ms: float,
    seen_ms: Floats,
    gaze: Floats,
    runs: Ints,
    eye_px: Floats,
    intervals: int,
    step_ms: float,
) -> Flags:
    """Velocity is the angle at the eye between the ends of a window, which a run's ends cut short."""
    slow = np.zeros(len(gaze), np.bool_)
    for run in range(len(runs) - 1):
        for i in range(runs[run], runs[run + 1]):
            a = max(runs[run], i - (intervals + 1) // 2)
            b = min(runs[run + 1] - 1, max(a + 1, i + intervals // 2))
            eye = min(i, len(eye_px) - 1)
            ax, ay, z = gaze[a, 0] - eye_px[eye, 0], gaze[a, 1] - eye_px[eye, 1], eye_px[eye, 2]
            bx, by = gaze[b, 0] - eye_px[eye, 0], gaze[b, 1] - eye_px[eye, 1]
            squared_cross = z * z * ((ax - bx) ** 2 + (ay - by) ** 2) + (ax * by - ay * bx) ** 2
            limit = radians_per_ms * (seen_ms[b] - seen_ms[a] or (b - a) * step_ms)
            # At a degree or two, an angle and its tangent differ by less than a part in a thousand.
            slow[i] = math.sqrt(squared_cross) < limit * (ax * bx + ay * by + z * z)
    return slow


@allocating_kernel
def _compact_stretches(seen_ms: Floats, gaze: Floats, runs: Ints, span_ms: float, limit_px: float) -> Ints:
    """Grow a window while its width plus height is within the limit; if it stays brief, drop its first sample."""
    found, count = np.empty((len(gaze), 2), np.int64), 0
    for run in range(len(runs) - 1):
        first = runs[run]
        while first < runs[run + 1]:
            left = right = gaze[first, 0]
            top = bottom = gaze[first, 1]
            last = first
            for i in range(first + 1, runs[run + 1]):
                left, right = min(left, gaze[i, 0]), max(right, gaze[i, 0])
                top, bottom = min(top, gaze[i, 1]), max(bottom, gaze[i, 1])
                if right - left + bottom - top > limit_px:
                    break
                last = i
            if seen_ms[last] - seen_ms[first] >= span_ms:
                found[count, 0], found[count, 1] = first, last
                count += 1
                first = last
            first += 1
    return found[:count]


@allocating_kernel
def _five_point_velocity(gaze: Floats, runs: Ints) -> Floats:
    """Pixels per sample, a row for each axis. Three points next to a run's ends, and zero at them."""
    velocity = np.zeros((2, len(gaze)))
    for run in range(len(runs) - 1):
        for i in range(runs[run] + 1, runs[run + 1] - 1):
            for axis in range(2):
                near = gaze[i + 1, axis] - gaze[i - 1, axis]
                if runs[run] + 1 < i < runs[run + 1] - 2:
                    velocity[axis, i] = (near + gaze[i + 2, axis] - gaze[i - 2, axis]) / 6
                else:
                    velocity[axis, i] = near / 2
    return velocity
