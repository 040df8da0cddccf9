"""The default detector: steps in gaze position, measured over windows that widen with the local noise.

A wide window finds each saccade and a narrow one follows it to its edges; what lies between is fixation.
A step is the sum of the positions in a window after a sample, less that of a window before it.
All indices count seen samples, and a step "at i" lies between samples i - 1 and i.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from gazeprep.core.array_types import Floats, Ints
from gazeprep.core.kernels import helper, kernel
from gazeprep.detection.constants import FITTED, Constants
from gazeprep.detection.trace import Trace

# `Trace.seen_ms`, `Trace.sums`, the sampling step in ms, and pixels per degree.
Signal = tuple[Floats, Floats, float, float]
# The first sample, and the one after the last.
Stretch = tuple[int, int]
# A window, and the weights that make a squared step of threshold size add up to 1 over x and y.
Gauge = tuple[int, float, float]
# numba would compile a helper afresh for each plain integer constant that it is called with.
_FIND, _ONSET, _OFFSET = np.arange(3)
_BACK, _FORWARD = np.array([-1, 1])

# Trackers filter their output, so neighbouring samples understate the noise. Steps this wide do not.
_NOISE_WINDOW_MS = 8.0
# Some, such as Gazepoint's, average over so many samples that even these do.
_FILTERED_NOISE_WINDOW_MS = 35.0
_STEPS_PER_BLOCK = 8
_MEDIAN_PER_SD = 0.6745
_MIN_NOISE_PX = 0.01

# Bounds on what the coded recordings do not hold: no noise at all, extreme noise, artefacts, pursuit.
_MIN_STEP_DEG = 0.06
_WIDEST_WINDOW_MS = 60.0
_SHORTEST_SIDE_MS = 50.0
_UNDENIABLE_THRESHOLDS = 8.0
_WIDEST_FIXATION_DEG = 2.0
_SCATTER_PROBES = 16


def find_fixations(
    trace: Trace, px_per_deg: float, constants: Constants = FITTED, *, is_filtered: bool = False
) -> tuple[Ints, Ints]:
    """The first and last seen sample of each fixation. `is_filtered` measures the noise over wider steps."""
    window_ms = _FILTERED_NOISE_WINDOW_MS if is_filtered else _NOISE_WINDOW_MS
    block, noise_px = _noise_by_block(trace, window_ms, constants.noise_memory_ms)
    gauges = _gauges(noise_px, trace.step_ms, px_per_deg, constants)
    seen_ms, gaps = trace.seen_ms, trace.gaps
    breaks = gaps[seen_ms[gaps] - seen_ms[gaps - 1] - trace.step_ms > constants.longest_gap_ms]
    runs = np.concatenate([[0], breaks, [len(seen_ms)]])
    found = np.empty((len(seen_ms) // 2 + 1, 2), np.int64)
    signal = seen_ms, trace.sums, trace.step_ms, px_per_deg
    count = _segment(signal, runs, _borders_on_loss(trace, runs), noise_px, gauges, block, constants, found)
    return found[:count, 0].copy(), found[:count, 1].copy()


def _borders_on_loss(trace: Trace, runs: Ints) -> NDArray[np.bool_]:
    """Whether lost samples come just before and just after each run; a pause in recording has none."""
    first_ms, last_ms, near_ms = trace.seen_ms[runs[:-1]], trace.seen_ms[runs[1:] - 1], 3 * trace.step_ms
    before = np.searchsorted(trace.time_ms, [first_ms - near_ms, first_ms])
    after = np.searchsorted(trace.time_ms, [last_ms, last_ms + near_ms], "right")
    return np.column_stack([before[1] > before[0], after[1] > after[0]])


def _gauges(noise_px: Floats, step_ms: float, px_per_deg: float, c: Constants) -> Floats:
    """The three gauges of each block. A threshold is a floor and a multiple of the noise, in quadrature."""
    variance = np.ascontiguousarray(noise_px.T) ** 2
    density = np.sqrt((variance[0] + variance[1]) * (step_ms / 2)) / px_per_deg

    def window(base_ms: float, per_noise: float) -> Floats:
        return np.maximum(1, np.rint(np.minimum(base_ms + per_noise * density, _WIDEST_WINDOW_MS) / step_ms))

    find, edge = (
        window(c.find_window_ms, c.find_window_per_noise),
        window(c.edge_window_ms, c.edge_window_per_noise),
    )
    edge_s = edge * (step_ms / 1000)
    gauges = np.empty((3, 3, len(noise_px)))
    for which, width, floor_deg, sds in (
        (_FIND, find, _MIN_STEP_DEG, c.find_sds),
        (_ONSET, edge, c.onset_deg_s * edge_s, c.onset_sds),
        (_OFFSET, edge, c.offset_deg_s * edge_s, c.offset_sds),
    ):
        gauges[which, 0] = width
        gauges[which, 1:] = 1 / ((floor_deg * px_per_deg * width) ** 2 + 2 * sds**2 * width * variance)
    return gauges


@helper
def _gauge(gauges: Floats, which: int, block: int) -> Gauge:
    return int(gauges[which, 0, block]), gauges[which, 1, block], gauges[which, 2, block]


@helper
def _mean(sums: Floats, first: int, end: int) -> tuple[float, float]:
    return (sums[end, 0] - sums[first, 0]) / (end - first), (sums[end, 1] - sums[first, 1]) / (end - first)


@helper
def _step_size(sums: Floats, i: int, gauge: Gauge, first: int, end: int) -> float:
    """The squared step at `i`, in thresholds, using only the samples from `first` up to `end`."""
    window = min(gauge[0], i - first, end - i)
    x = sums[i + window, 0] - 2 * sums[i, 0] + sums[i - window, 0]
    y = sums[i + window, 1] - 2 * sums[i, 1] + sums[i - window, 1]
    size = x * x * gauge[1] + y * y * gauge[2]
    return size if window == gauge[0] else size * gauge[0] / window


@helper
def _next_peak(sums: Floats, gauges: Floats, block: int, i: int, first: int, end: int) -> tuple[int, float]:
    """The next step over threshold from `i` on, at its largest; `end` if there is none."""
    while i < end:
        gauge, block_end = _gauge(gauges, _FIND, i // block), min(end, (i // block + 1) * block)
        stride = 1 + gauge[0] // 3
        while i < block_end and _step_size(sums, i, gauge, first, end) <= 1:
            i += stride
        peak, largest = i, 1.0
        if i < block_end:
            while i < end and i <= peak + (gauge[0] + 1) // 2:
                size = _step_size(sums, i, gauge, first, end)
                if size > largest:
                    peak, largest = i, size
                i += 1
            return peak, largest
    return end, 0.0


@helper
def _last_fast(sums: Floats, i: int, direction: int, settle: int, gauge: Gauge, first: int, end: int) -> int:
    """Walk from `i` until `settle` steps in a row are slow. An oscillation's turning points are briefer."""
    last = i
    i += direction
    while first < i < end and abs(i - last) <= settle:
        if _step_size(sums, i, gauge, first, end) > 1:
            last = i
        i += direction
    return last


@helper
def _first_later(seen_ms: Floats, time_ms: float, i: int, first: int, end: int) -> int:
    """The first sample after `time_ms`, searched from `i` outwards."""
    while i > first and seen_ms[i - 1] > time_ms:
        i -= 1
    while i < end and seen_ms[i] <= time_ms:
        i += 1
    return i


@helper
def _between(seen_ms: Floats, from_ms: float, to_ms: float, near: int, first: int, end: int) -> Stretch:
    """The samples between two times, and at least one, so that the fixations either side never touch."""
    start = _first_later(seen_ms, from_ms, near, first, end - 1)
    return start, _first_later(seen_ms, max(to_ms, seen_ms[start]), start, first, end)


@helper
def _shift_size(
    sums: Floats, before: Stretch, after: Stretch, noise_px: Floats, block: int, c: Constants
) -> float:
    """The squared shift in gaze between two stretches, in thresholds.

    Noise also comes in bursts too short for the running estimate, so the jitter just here counts as well.
    """
    size = 0.0
    n_before, n_after = before[1] - before[0], after[1] - after[0]
    for axis in range(2):
        jitter = 0.0
        for i in range(after[0] + 1, after[1]):
            jitter += abs(sums[i + 1, axis] - 2 * sums[i, axis] + sums[i - 1, axis])
        shift = (sums[after[1], axis] - sums[after[0], axis]) / n_after
        shift -= (sums[before[1], axis] - sums[before[0], axis]) / n_before
        noise, burst = c.shift_sds * noise_px[block, axis], c.shift_jitters * jitter / n_after
        size += shift * shift / (noise * noise * (1 / n_before + 1 / n_after) + burst * burst)
    return size


@helper
def _midpoint(seen_ms: Floats, sums: Floats, before: Stretch, after: Stretch) -> tuple[float, float]:
    """When a saccade is half done, to a fraction of a sample, and its amplitude in pixels."""
    onset, offset = before[1], after[0]
    from_x, from_y = _mean(sums, before[0], onset)
    to_x, to_y = _mean(sums, offset, after[1])
    dx, dy = to_x - from_x, to_y - from_y
    squared = dx * dx + dy * dy + 1e-9
    # What the samples in flight still have to travel, in amplitudes, is the time until an equal jump.
    to_go = dx * (to_x * (offset - onset) - sums[offset, 0] + sums[onset, 0])
    to_go += dy * (to_y * (offset - onset) - sums[offset, 1] + sums[onset, 1])
    place = onset - 0.5 + min(max(to_go / squared, 0.0), float(offset - onset))
    i = int(place)
    return seen_ms[i] + (place - i) * (seen_ms[i + 1] - seen_ms[i]), math.sqrt(squared)


@helper
def _rests(signal: Signal, noise_px: Floats, block: int, first: int, end: int, c: Constants) -> bool:
    """Whether a stretch is long, slow and compact enough to be a fixation."""
    seen_ms, sums, step_ms, px_per_deg = signal
    if end - first < 2 or seen_ms[end - 1] - seen_ms[first] + step_ms < c.shortest_fixation_ms:
        return False
    half, here = (end - first) // 2, first // block
    (from_x, from_y), (to_x, to_y) = _mean(sums, first, first + half), _mean(sums, end - half, end)
    chance_px = math.hypot(noise_px[here, 0], noise_px[here, 1]) * math.sqrt(2 / half)
    if (
        math.hypot(to_x - from_x, to_y - from_y)
        > c.fastest_glide_deg_s * px_per_deg * half * step_ms / 1000 + chance_px
    ):
        return False
    mean_x, mean_y = (from_x + to_x) / 2, (from_y + to_y) / 2
    distance = 0.0
    for probe in range(_SCATTER_PROBES):
        i = first + probe * (end - first) // _SCATTER_PROBES
        x, y = sums[i + 1, 0] - sums[i, 0] - mean_x, sums[i + 1, 1] - sums[i, 1] - mean_y
        distance += math.sqrt(x * x + y * y)
    return distance < _SCATTER_PROBES * _WIDEST_FIXATION_DEG * px_per_deg


@helper
def _saccade_times(
    signal: Signal, before: Stretch, after: Stretch, window: int, c: Constants
) -> tuple[float, float]:
    """The edges as seen, but no closer together than the amplitude allows, since noise can hide them."""
    seen_ms, sums, step_ms, px_per_deg = signal
    middle_ms, amplitude_px = _midpoint(seen_ms, sums, before, after)
    root, smear_ms = math.sqrt(amplitude_px / px_per_deg), (window - 1) * step_ms
    from_ms = seen_ms[before[1]] - step_ms / 2 - c.onset_margin_ms + c.onset_smear * smear_ms
    to_ms = seen_ms[after[0]] + c.offset_margin_ms - c.offset_smear * smear_ms
    return min(from_ms, middle_ms - c.lead_ms * root), max(to_ms, middle_ms + c.tail_ms * root)


@helper
def _next_saccade(
    signal: Signal, noise_px: Floats, gauges: Floats, block: int, first: int, end: int, c: Constants
) -> Stretch:
    """The first saccade after `first`, with its oscillation; an empty stretch at `end` if there is none."""
    seen_ms, sums, step_ms, _ = signal
    settle, compare = 1 + int(c.settle_ms / step_ms), max(1, int(c.compare_ms / step_ms + 0.5))
    offset = first
    while True:
        peak, size = _next_peak(sums, gauges, block, offset + 1, first, end)
        if peak == end:
            return end, end
        here = peak // block
        gauge = _gauge(gauges, _ONSET, here)
        onset = _last_fast(sums, peak, _BACK, min(settle, 1), gauge, first, end)
        offset = _last_fast(sums, peak, _FORWARD, settle, _gauge(gauges, _OFFSET, here), first, end)
        before, after = (max(first, onset - compare), onset), (offset, min(end, offset + compare))
        if _shift_size(sums, before, after, noise_px, here, c) + size / _UNDENIABLE_THRESHOLDS**2 >= 1:
            from_ms, to_ms = _saccade_times(signal, before, after, gauge[0], c)
            return _between(seen_ms, from_ms, to_ms, onset, first, end)


@helper
def _hidden_saccade(
    signal: Signal, noise_px: Floats, block: int, first: int, end: int, c: Constants
) -> Stretch:
    """The first lasting shift that was too faint for a short window; an empty stretch at `end` if none."""
    seen_ms, sums, step_ms, px_per_deg = signal
    window, least = max(2, int(c.hidden_window_ms / step_ms)), max(2, int(_SHORTEST_SIDE_MS / step_ms))
    floor = (c.hidden_deg * px_per_deg) ** 2
    peak, largest, amplitude_px, i = end, 1.0, 0.0, first + least
    last = end - least
    while i <= min(last, peak + window // 2):
        a, b, here = max(first, i - window), min(end, i + window), i // block
        (from_x, from_y), (to_x, to_y) = _mean(sums, a, i), _mean(sums, i, b)
        x, y, chance = (
            (to_x - from_x) ** 2,
            (to_y - from_y) ** 2,
            c.hidden_sds**2 * (b - a) / ((i - a) * (b - i)),
        )
        size = x / (floor + chance * noise_px[here, 0] ** 2) + y / (floor + chance * noise_px[here, 1] ** 2)
        if size > largest:
            peak, largest, amplitude_px = i, size, math.sqrt(x + y)
            # A step peaks within a window of where it first shows. A glide would lead on and on.
            last = min(last, i + window)
        i += 1 if peak < end else 1 + window // 8
    if peak == end:
        return end, end
    middle_ms, root = (seen_ms[peak - 1] + seen_ms[peak]) / 2, math.sqrt(amplitude_px / px_per_deg)
    return _between(seen_ms, middle_ms - c.lead_ms * root, middle_ms + c.tail_ms * root, peak, first, end)


@kernel
def _segment(
    signal: Signal,
    runs: Ints,
    at_loss: NDArray[np.bool_],
    noise_px: Floats,
    gauges: Floats,
    block: int,
    c: Constants,
    found: Ints,
) -> int:
    """Cut each run of samples at its saccades. Fills `found` and returns the number of fixations."""
    seen_ms, sums, step_ms, _ = signal
    count, settle = 0, 1 + int(c.settle_ms / step_ms)
    for run in range(len(runs) - 1):
        first, end = runs[run], runs[run + 1]
        # The eyelid drags the gaze on either side of a loss.
        if at_loss[run, 1]:
            end = _last_fast(sums, end, _BACK, settle, _gauge(gauges, _OFFSET, end // block), first, end)
        if at_loss[run, 0]:
            first = _last_fast(
                sums, first, _FORWARD, settle, _gauge(gauges, _OFFSET, first // block), first, end
            )
            first = _first_later(seen_ms, seen_ms[first] + c.after_loss_ms, first, first, end)
        while first < end:
            saccade_first, saccade_end = _next_saccade(signal, noise_px, gauges, block, first, end, c)
            while first < saccade_first:
                hidden_first, hidden_end = _hidden_saccade(signal, noise_px, block, first, saccade_first, c)
                if _rests(signal, noise_px, block, first, hidden_first, c):
                    found[count, 0], found[count, 1] = first, hidden_first - 1
                    count += 1
                first = hidden_end
            first = saccade_end
    return count


def _noise_by_block(trace: Trace, window_ms: float, memory_ms: float) -> tuple[int, Floats]:
    """The seen samples per block, and each block's noise in x and y as the SD of white noise, in pixels."""
    window = max(1, min(round(window_ms / trace.step_ms), len(trace.seen_ms) // 2))
    corners = trace.sums[::window]
    stride = len(corners) // 500 + 1
    probes = abs(corners[2::stride] - 2 * corners[1:-1:stride] + corners[:-2:stride])
    least = _MIN_NOISE_PX * window
    usual_x, usual_y = np.maximum(np.median(probes, axis=0), least)
    block = window * _STEPS_PER_BLOCK
    medians = np.zeros((len(trace.seen_ms) // block + 1, 2))
    growth = math.exp(window * trace.step_ms / memory_ms)
    _track_medians(trace.sums, window, usual_x, usual_y, least, growth, medians)
    return block, medians / (2 * _MEDIAN_PER_SD * math.sqrt(2 * window))


@kernel
def _track_medians(
    sums: Floats, window: int, x: float, y: float, least: float, growth: float, medians: Floats
) -> None:
    """Add up two running medians of step size, which saccades barely move: one forwards, one backwards."""
    steps, shrinkage = (len(sums) - 1) // window, 1 / growth
    for turn in range(2 * len(medians)):
        block = min(turn, 2 * len(medians) - 1 - turn)
        first, end = max(block * _STEPS_PER_BLOCK, 1), min((block + 1) * _STEPS_PER_BLOCK, steps)
        total_x, total_y = x, y
        for k in range(first, end):
            i = (k if turn == block else first + end - 1 - k) * window
            x *= growth if abs(sums[i + window, 0] - 2 * sums[i, 0] + sums[i - window, 0]) > x else shrinkage
            y *= growth if abs(sums[i + window, 1] - 2 * sums[i, 1] + sums[i - window, 1]) > y else shrinkage
            total_x, total_y = total_x + x, total_y + y
        x, y = max(x, least), max(y, least)
        medians[block, 0] += total_x / (1 + max(end - first, 0))
        medians[block, 1] += total_y / (1 + max(end - first, 0))
