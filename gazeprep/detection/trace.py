"""The checked gaze signal that every detector starts from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gazeprep.core.array_types import Floats, Ints
from gazeprep.core.errors import InputError, listing
from gazeprep.core.kernels import kernel
from gazeprep.core.screen import Screen

_EYE_COLUMNS = ("x_left", "y_left", "x_right", "y_right")
_FASTEST_STEP_MS, _SLOWEST_STEP_MS = 0.2, 110.0
_PROBES = 1000
_CORNER_PX = 45.0
_FARTHEST_WITHOUT_SCREEN_PX = 20_000.0


@dataclass(frozen=True)
class Trace:
    """The times of all samples, and gaze with the lost samples left out.

    `seen_ms` holds the times of the samples with gaze, and `sums[i]` the sum of the first `i` of their
    positions, so the mean of any stretch costs one subtraction. `gaps` are the indices into `seen_ms` that
    follow a lost sample or a pause.
    """

    time_ms: Floats
    step_ms: float
    seen_ms: Floats
    sums: Floats
    gaps: Ints
    warnings: tuple[str, ...] = ()

    def mean_positions(self, first: Ints, last: Ints) -> Floats:
        """The mean x and y of each stretch of seen samples, both ends included."""
        return (self.sums[last + 1] - self.sums[first]) / (last + 1 - first)[:, None]


def column(samples: pd.DataFrame, name: str) -> Floats:
    """A column as read-only contiguous floats, the one array type that the kernels are compiled for."""
    if name not in samples:
        raise InputError(
            f"The samples have no column {name!r}, only {listing(samples.columns)}. "
            "Name the columns time_ms, x and y."
        )
    try:
        return _frozen(samples[name].to_numpy(dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {name!r} is not numeric ({error}). Write lost data as NaN.") from None


def _frozen(values: Floats) -> Floats:
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def accumulated(gaze: Floats) -> Floats:
    """Running sums of positions, as in `Trace.sums`."""
    sums = np.zeros((len(gaze) + 1, 2))
    # As one complex number each, the pairs add up in a single quick pass.
    np.cumsum(gaze.view(np.complex128).ravel(), out=sums[1:].view(np.complex128).ravel())
    return sums


def make_trace(
    samples: pd.DataFrame,
    screen: Screen | None,
    *,
    eye_memory_ms: float | None = None,
    whole: pd.DataFrame | None = None,
) -> Trace:
    """Check the samples' clock and units, which are judged on the `whole` recording if these are a piece of one.

    With `eye_memory_ms`, one eye stands in where the other is lost, at the offset it had over that time.
    """
    time_ms, x, y = (column(samples, name) for name in ("time_ms", "x", "y"))
    if samples["time_ms"].dtype.kind in "mM":
        raise InputError("The column 'time_ms' holds dates or time spans. Give milliseconds as numbers.")
    step_ms = sampling_step_ms(time_ms if whole is None else column(whole, "time_ms"))
    if eye_memory_ms is not None and step_ms > 0 and all(name in samples for name in _EYE_COLUMNS):
        x, y = (_joined(samples, axis, step_ms / max(step_ms, eye_memory_ms)) for axis in "xy")
    trace = _without_lost(time_ms, x, y, step_ms, screen)
    _check_step(step_ms, len(time_ms))
    if whole is not None:
        x, y = column(whole, "x"), column(whole, "y")
    return replace(trace, warnings=check_pixels(x, y, screen))


def _without_lost(time_ms: Floats, x: Floats, y: Floats, step_ms: float, screen: Screen | None) -> Trace:
    count = len(time_ms)
    seen_ms, sums, gaps = np.empty(count), np.empty((count + 1, 2)), np.empty(count, np.int64)
    # Gaze more than a screen's length off the screen is an artefact or a vendor's code for loss.
    reach = float(max(screen.width_px, screen.height_px)) if screen else _FARTHEST_WITHOUT_SCREEN_PX
    n_seen, n_gaps, bad = _accumulate(time_ms, x, y, reach, 1.5 * step_ms, seen_ms, sums, gaps)
    if bad >= 0 and not np.isfinite(time_ms[bad]):
        raise InputError(f"Sample {bad + 1} has no time. Remove the rows whose time_ms is missing.")
    if bad >= 0:
        raise InputError(
            f"Time runs backwards at sample {bad + 1}, from {time_ms[bad - 1]:.12g} to {time_ms[bad]:.12g} ms. "
            "If the clock restarts with each trial or recording, give each on its own; else sort by time."
        )
    return Trace(time_ms, step_ms, seen_ms[:n_seen], sums[: n_seen + 1], gaps[:n_gaps])


def sampling_step_ms(time_ms: Floats) -> float:
    """The usual time between samples; NaN with fewer than two.

    Measured over 30 samples at a time, which evens out rounded and repeated timestamps.
    """
    lag = min(30, len(time_ms) // 4 or len(time_ms) - 1)
    if lag < 1:
        return np.nan
    stride = len(time_ms) // _PROBES + 1
    with np.errstate(invalid="ignore"):
        spans_ms = np.sort(time_ms[lag::stride] - time_ms[:-lag:stride])
    return float(spans_ms[(len(spans_ms) - 1) // 2]) / lag


def _check_step(step_ms: float, count: int) -> None:
    if count > 3 and not _FASTEST_STEP_MS <= step_ms <= _SLOWEST_STEP_MS:
        unit = "seconds" if step_ms < _FASTEST_STEP_MS else "microseconds"
        cause = f"it may be in {unit}" if step_ms else "most samples share their time"
        raise InputError(
            f"time_ms advances by {step_ms:.3g} per sample, which is no eye tracker's rate (10 to 5,000 Hz): "
            f"{cause}. Give each sample's time in milliseconds."
        )


def check_pixels(x: Floats, y: Floats, screen: Screen | None) -> tuple[str, ...]:
    """Refuse what cannot be pixels. Gaze that is merely off the screen may be real, and earns a warning."""
    stride = len(x) // _PROBES + 1
    x, y = x[::stride], y[::stride]
    seen = np.isfinite(x) & np.isfinite(y) & ((x != y) | ((x != 0) & (x != -1)))
    x, y = x[seen], y[seen]
    if len(x) <= 3:
        return ()
    if np.mean(np.maximum(abs(x), abs(y)) < _CORNER_PX) > 0.95:
        raise _not_pixels(x, y, "they look like fractions of the screen, or degrees")
    if screen is None:
        return ()
    across, down = x / screen.width_px, y / screen.height_px
    from_centre, size = (
        np.maximum(abs(across - 0.5), abs(down - 0.5)),
        f"{screen.width_px:g}x{screen.height_px:g}",
    )
    off_screen = np.mean(from_centre > 0.5)
    if off_screen <= 0.5:
        return ()
    around_origin = np.mean(np.maximum(abs(across), abs(down)) < 0.55) > 0.9
    if around_origin and all(0.05 < np.mean(axis < 0) < 0.95 for axis in (x, y)):
        raise _not_pixels(x, y, "their origin seems to be the screen's centre")
    if off_screen > 0.9 and np.median(from_centre) > 1.5:
        raise _not_pixels(x, y, f"most lie far off the {size} screen, as the tracker's own units would")
    return (
        f"{off_screen:.0%} of gaze lies off the {size} screen. Check the screen's size and the calibration.",
    )


def _not_pixels(x: Floats, y: Floats, cause: str) -> InputError:
    (x_low, x_high), (y_low, y_high) = np.percentile([x, y], [5, 95], axis=1).T
    return InputError(
        f"The gaze positions are not screen pixels (x is mostly {x_low:.4g} to {x_high:.4g}, y {y_low:.4g} to "
        f"{y_high:.4g}): {cause}. Give pixels from the top left corner, with NaN for lost data."
    )


def _joined(samples: pd.DataFrame, axis: str, rate: float) -> Floats:
    joined = np.empty(len(samples))
    eyes = column(samples, f"{axis}_left"), column(samples, f"{axis}_right")
    _bridge_lost_eye(column(samples, axis), *eyes, rate, joined)
    return _frozen(joined)


@kernel
def _bridge_lost_eye(gaze: Floats, left: Floats, right: Floats, rate: float, joined: Floats) -> None:
    """The eyes never quite agree, so gaze jumps when one drops out. Carry the other's offset across."""
    left_offset = right_offset = pairs = 0.0
    for i in range(len(gaze)):
        joined[i] = gaze[i]
        if abs(gaze[i] + left[i] + right[i]) < np.inf:
            pairs += 1
            weight = max(rate, 1 / pairs)
            left_offset += weight * (gaze[i] - left[i] - left_offset)
            right_offset += weight * (gaze[i] - right[i] - right_offset)
        elif abs(left[i]) < np.inf:
            joined[i] = left[i] + left_offset
        elif abs(right[i]) < np.inf:
            joined[i] = right[i] + right_offset


@kernel
def _accumulate(
    time_ms: Floats,
    x: Floats,
    y: Floats,
    reach: float,
    gap_ms: float,
    seen_ms: Floats,
    sums: Floats,
    gaps: Ints,
) -> tuple[int, int, int]:
    """Fill the last three arrays. Returns how many samples and gaps, and the first row with a bad time."""
    n_seen = n_gaps = 0
    sum_x = sum_y = sums[0, 0] = sums[0, 1] = 0.0
    previous_ms, last_seen_ms = -1e300, np.inf
    for row in range(len(time_ms)):
        now_ms, at_x, at_y = time_ms[row], x[row], y[row]
        if not (now_ms >= previous_ms and now_ms < np.inf):
            return n_seen, n_gaps, row
        previous_ms = now_ms
        if not (abs(at_x - reach / 2) < 1.5 * reach and abs(at_y - reach / 2) < 1.5 * reach):
            continue
        if at_x == at_y and (at_x == 0 or at_x == -1):  # how many exports write a lost sample
            continue
        if now_ms - last_seen_ms > gap_ms:
            gaps[n_gaps] = n_seen
            n_gaps += 1
        last_seen_ms = seen_ms[n_seen] = now_ms
        n_seen += 1
        sum_x += at_x
        sum_y += at_y
        sums[n_seen, 0], sums[n_seen, 1] = sum_x, sum_y
    return n_seen, n_gaps, -1
