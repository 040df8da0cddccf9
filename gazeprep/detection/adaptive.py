"""The default detector: steps in gaze position, measured over windows that widen with the local noise.

A *step* at a sample is the mean position in a window after it, less the mean in a window before it.
A wide window finds each saccade, a narrow one finds its edges, and what is left between is fixation.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numba
import numpy as np

from gazeprep.detection.trace import Floats, Indices, Trace


class Constants(NamedTuple):
    """Fitted to human coding by `benchmarks/detection_fit.py`. Noise is in degrees times root ms."""

    noise_memory_ms: float = 400.0
    find_window_ms: float = 6.0
    find_window_per_noise: float = 50.0
    find_step_deg: float = 0.12
    find_step_sds: float = 4.0
    edge_window_ms: float = 3.0
    edge_window_per_noise: float = 15.0
    onset_deg_s: float = 20.0
    onset_sds: float = 1.5
    offset_deg_s: float = 15.0
    offset_sds: float = 3.0
    settle_ms: float = 8.0
    onset_blur: float = 0.5
    offset_blur: float = 0.5
    onset_pad_ms: float = 1.0
    offset_pad_ms: float = 3.0
    lead_ms: float = 6.0
    lead_per_root_deg: float = 3.0
    tail_ms: float = 10.0
    tail_per_root_deg: float = 7.0
    compare_ms: float = 40.0
    least_saccade_deg: float = 0.2
    least_saccade_sds: float = 4.0
    longest_gap_ms: float = 100.0
    before_loss_ms: float = 10.0
    after_loss_ms: float = 20.0
    blink_settle_ms: float = 15.0
    least_fixation_ms: float = 40.0


FITTED = Constants()

_NOISE_WINDOW_MS = 8.0
_NOISE_STEPS_PER_BLOCK = 8
_WIDEST_WINDOW_MS = 60.0
_MEDIAN_PER_SD = 0.6745
_LEAST_NOISE_PX = 0.01


def find_fixations(trace: Trace, px_per_deg: float, constants: Constants = FITTED) -> tuple[Indices, Indices]:
    """The first and last seen sample of each fixation."""
    block, noise = _noise_by_block(trace, px_per_deg, constants)
    scales = _scales(noise, trace.step_ms, px_per_deg, constants)
    seen_ms, gaps = trace.seen_ms, trace.gaps
    breaks = gaps[seen_ms[gaps] - seen_ms[gaps - 1] - trace.step_ms > constants.longest_gap_ms]
    bounds = np.concatenate([[0], breaks, [len(seen_ms)]])
    # The eyelid drags gaze on either side of a loss; a pause in the recording has no such margin.
    lost_before = np.searchsorted(trace.time_ms, seen_ms[bounds[:-1]]) - bounds[:-1]
    lost_so_far = np.searchsorted(trace.time_ms, seen_ms[bounds[1:] - 1], "right") - bounds[1:]
    at_loss = np.append(lost_before, len(trace.time_ms) - len(seen_ms)) > np.append(0, lost_so_far)
    found = np.empty((len(seen_ms) // 2 + len(bounds), 2), np.int64)
    count = _segment(
        seen_ms, trace.sums, bounds, at_loss, scales, block, trace.step_ms, px_per_deg, constants, found
    )
    return found[:count, 0].copy(), found[:count, 1].copy()


def _noise_by_block(trace: Trace, px_per_deg: float, constants: Constants) -> tuple[int, Floats]:
    """The samples per block, and for each block the SD in pixels of white noise with the same steps."""
    window = max(1, min(round(_NOISE_WINDOW_MS / trace.step_ms), len(trace.seen_ms) // 2))
    corners = trace.sums[::window]
    stride = len(corners) // 500 + 1
    probes = abs(corners[2::stride] - 2 * corners[1:-1:stride] + corners[:-2:stride])
    least = _LEAST_NOISE_PX * window
    usual = np.maximum(np.median(probes, axis=0), least)
    block = window * _NOISE_STEPS_PER_BLOCK
    medians = np.zeros((len(trace.seen_ms) // block + 1, 2))
    growth = math.exp(window * trace.step_ms / constants.noise_memory_ms)
    _track_median(trace.sums, window, usual[0], usual[1], least, growth, medians)
    return block, medians / (2 * _MEDIAN_PER_SD * math.sqrt(2 * window))


@numba.njit(cache=True, nogil=True)
def _track_median(
    sums: Floats, window: int, x: float, y: float, least: float, growth: float, medians: Floats
) -> None:
    """Add up a running median of step sizes taken forwards and one taken backwards."""
    steps = (len(sums) - 1) // window
    shrink = 1 / growth
    for backwards in range(2):
        for turn in range(len(medians)):
            block = len(medians) - 1 - turn if backwards else turn
            first = block * _NOISE_STEPS_PER_BLOCK
            for k in range(max(first, 1), min(first + _NOISE_STEPS_PER_BLOCK, steps)):
                step_x, step_y = _step(sums, k * window, window)
                x *= growth if abs(step_x) > x else shrink
                y *= growth if abs(step_y) > y else shrink
            x, y = max(x, least), max(y, least)
            medians[block, 0] += x
            medians[block, 1] += y


def _scales(noise_px: Floats, step_ms: float, px_per_deg: float, constants: Constants) -> Floats:
    c = constants
    variance = noise_px**2
    level = np.sqrt((variance[:, 0] + variance[:, 1]) * (step_ms / 2)) / px_per_deg

    def window(ms: float, per_noise: float) -> Floats:
        return np.maximum(1, np.rint(np.minimum(ms + per_noise * level, _WIDEST_WINDOW_MS) / step_ms))

    find, edge = (
        window(c.find_window_ms, c.find_window_per_noise),
        window(c.edge_window_ms, c.edge_window_per_noise),
    )
    scales = np.empty((len(noise_px), 10))
    scales[:, 0], scales[:, 3] = find, edge
    for axis in range(2):
        v = variance[:, axis]
        scales[:, 1 + axis] = 1 / (
            (c.find_step_deg * px_per_deg * find) ** 2 + c.find_step_sds**2 * 2 * find * v
        )
        per = px_per_deg * step_ms / 1000 * edge**2
        scales[:, 4 + axis] = 1 / ((c.onset_deg_s * per) ** 2 + c.onset_sds**2 * 2 * edge * v)
        scales[:, 6 + axis] = 1 / ((c.offset_deg_s * per) ** 2 + c.offset_sds**2 * 2 * edge * v)
        scales[:, 8 + axis] = v
    return scales


@numba.njit(cache=True, nogil=True)
def _step(sums: Floats, i: int, window: int) -> tuple[float, float]:
    """The step between samples `i - 1` and `i`, times the window's length."""
    return (
        sums[i + window, 0] - 2 * sums[i, 0] + sums[i - window, 0],
        sums[i + window, 1] - 2 * sums[i, 1] + sums[i - window, 1],
    )


@numba.njit(cache=True, nogil=True)
def _size(sums, i, window, lo, hi, wx, wy):
    w = min(window, i - lo, hi - i)
    dx, dy = _step(sums, i, w)
    return (dx * dx * wx + dy * dy * wy) * window / w


@numba.njit(cache=True, nogil=True)
def _settle(sums, i, direction, hold, window, lo, hi, wx, wy):
    last = i
    i += direction
    while lo < i < hi and abs(i - last) <= hold:
        if _size(sums, i, window, lo, hi, wx, wy) > 1:
            last = i
        i += direction
    return last


@numba.njit(cache=True, nogil=True)
def _segment(t, sums, bounds, at_loss, scales, block, h, ppd, c, found):
    count = 0
    hold = 1 + int(c.settle_ms / h)
    blink_hold = 1 + int(c.blink_settle_ms / h)
    compare = max(1, int(c.compare_ms / h + 0.5))
    for run in range(len(bounds) - 1):
        lo, hi = bounds[run], bounds[run + 1]
        start, stop = lo, hi
        if at_loss[run]:
            s = scales[lo // block]
            start = _settle(sums, lo, 1, blink_hold, int(s[3]), lo, hi, s[6], s[7])
            until = t[start] + c.after_loss_ms
            while start < hi and t[start] < until:
                start += 1
        if at_loss[run + 1]:
            s = scales[hi // block]
            stop = _settle(sums, hi, -1, hold, int(s[3]), lo, hi, s[6], s[7])
            until = t[stop - 1] - c.before_loss_ms
            while stop > lo and t[stop - 1] > until:
                stop -= 1
        i = start + 1
        while i < stop:
            s = scales[i // block]
            w, e = int(s[0]), int(s[3])
            best = _size(sums, i, w, start, stop, s[1], s[2])
            if best <= 1:
                i += 1 + w // 3
                continue
            peak = i
            j = i + 1
            while j < stop and j <= peak + (w + 1) // 2:
                z = _size(sums, j, w, start, stop, s[1], s[2])
                if z > best:
                    best, peak = z, j
                j += 1
            on = _settle(sums, peak, -1, 1, e, start, hi, s[4], s[5])
            off = _settle(sums, peak, 1, hold, e, start, hi, s[6], s[7])
            a, b = max(start, on - compare), min(hi, off + compare)
            x1, y1 = (sums[b, 0] - sums[off, 0]) / (b - off), (sums[b, 1] - sums[off, 1]) / (b - off)
            dx = x1 - (sums[on, 0] - sums[a, 0]) / (on - a)
            dy = y1 - (sums[on, 1] - sums[a, 1]) / (on - a)
            spread = c.least_saccade_sds**2 * (1 / (b - off) + 1 / (on - a))
            least = (c.least_saccade_deg * ppd) ** 2
            i = off + 1
            if (
                dx * dx / (least + spread * s[8]) + dy * dy / (least + spread * s[9]) < 1
                and (off - on) * h < 60
            ):
                continue
            square = dx * dx + dy * dy + 1e-9
            behind = (
                dx * (x1 * (off - on) - sums[off, 0] + sums[on, 0])
                + dy * (y1 * (off - on) - sums[off, 1] + sums[on, 1])
            ) / square
            mid = on - 0.5 + min(max(behind, 0.0), off - on)
            k = int(mid)
            centre = t[k] + (mid - k) * (t[k + 1] - t[k])
            root = math.sqrt(math.sqrt(square) / ppd)
            t_on = min(
                t[on] - h / 2 - c.onset_pad_ms + c.onset_blur * (e - 1) * h,
                centre - c.lead_ms - c.lead_per_root_deg * root,
            )
            t_off = max(
                t[off - 1] + h / 2 + c.offset_pad_ms - c.offset_blur * (e - 1) * h,
                centre + c.tail_ms + c.tail_per_root_deg * root,
            )
            last = k
            while last >= start and t[last] > t_on:
                last -= 1
            if last > start and t[last] - t[start] + h >= c.least_fixation_ms:
                found[count, 0], found[count, 1] = start, last
                count += 1
            start = max(k + 1, last + 2)
            while start < hi and t[start] < t_off:
                start += 1
            i = start + 1
        if stop - 1 > start and t[stop - 1] - t[start] + h >= c.least_fixation_ms:
            found[count, 0], found[count, 1] = start, stop - 1
            count += 1
    return count
