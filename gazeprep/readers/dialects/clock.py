"""Which rows are samples, and when they were taken."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazeprep.core.array_types import Floats
from gazeprep.core.errors import InputError
from gazeprep.core.frames import frame_of
from gazeprep.readers.dialects.rows import Export, Mask, filled_down, has_gaze
from gazeprep.readers.tables.grid import Rows
from gazeprep.readers.units import SAMPLE_INTERVALS_MS, fitting_unit, to_ms, typical, unit_in_name

# A clock that steps back this far has been reset; less is data that arrived late.
_RESET_MS = 1000.0
# Longer than any dropped sample, and shorter than a pause between trials.
PAUSE_MS = 100.0
_TRACKER = re.compile(r"(?i)eye ?tracker|^eye$|\bET\b")


def sample_rows(export: Export) -> Mask:
    """Tell the tracker's rows, valid or lost, from those of events and the mouse."""
    timed = ~np.isnan(export.numbers["time"])
    if "sensor" in export:
        sensor = export.labels["sensor"]
        is_tracker = np.array([bool(_TRACKER.search(name)) for name in sensor.names])
        if is_tracker.any():
            return timed & is_tracker[sensor.codes]
    if "sample_mark" in export and not np.isnan(export.numbers["sample_mark"]).all():
        return timed & ~np.isnan(export.numbers["sample_mark"])
    other = np.zeros(export.n_rows, bool)
    for role, labels in export.labels.items():
        # Data Viewer puts a message on a sample's own row.
        if role.startswith("event ") and not export.dialect.has_capitals:
            other |= labels.codes > 0
    validity = [labels.codes > 0 for role, labels in export.labels.items() if role.startswith("valid_")]
    if validity and has_gaze(export):
        other |= ~np.logical_or.reduce(validity)
    if "mouse_mark" in export:
        other |= ~np.isnan(export.numbers["mouse_mark"])
    for role in ("x", "x_left", "x_right", "media_x"):
        if role in export:
            other &= np.isnan(export.numbers[role])
    return timed & ~other


def typical_step(times: Floats) -> float:
    """The usual time from one sample to the next; NaN if time never moves on."""
    steps = np.abs(np.diff(times[:50_000]))
    return typical(steps[steps > 0])


def settle_time(export: Export, stated_unit: str | None, warnings: list[str]) -> str:
    """Put the column `time` in milliseconds; gives the unit that it had."""
    samples = sample_rows(export)
    warnings += _mend_rounded_clock(export, samples)
    name, times = export.headers["time"], export.numbers["time"][samples]
    named = stated_unit or unit_in_name(name)
    units = (named,) if named else export.dialect.time_units
    step = typical_step(times)
    if len(times) > 2 and np.count_nonzero(np.diff(times)) < 0.2 * (len(times) - 1):
        raise InputError(
            f"{export.file}: the column {name} hardly moves from row to row. A spreadsheet may have rounded "
            "it; use the file as the tracker wrote it."
        )
    unit = fitting_unit(step, SAMPLE_INTERVALS_MS, units)
    if unit is None and len(units) > 1 and not math.isnan(step):
        raise InputError(
            f"{export.file}: samples lie {step:g} apart in the column {name}, which is no eye tracker's rate "
            f"in any of {', '.join(units)}. Give the unit with --time-unit (`time_unit`)."
        )
    if unit is None and not math.isnan(step):
        warnings.append(
            f"Samples lie {step:g} {units[0]} apart in the column {name}, which is no eye tracker's rate. "
            "If the unit is another, set `time_unit`."
        )
    export.time_unit = unit or units[0]
    export.numbers["time"] = to_ms(export.numbers["time"], export.time_unit)
    return export.time_unit


def _mend_rounded_clock(export: Export, samples: Mask) -> list[str]:
    """Where a script rounded the main clock, take the intervals from the second one."""
    if "device_time" not in export:
        return []
    main, device = export.numbers["time"], export.numbers.pop("device_time")
    step = typical_step(device[samples])
    if not typical(np.abs(np.diff((main - device)[samples]))) > 0.15 * step:
        return []
    # A script may also have rewritten the main clock in another unit; then the two cannot be compared.
    spans = [np.nanmax(clock) - np.nanmin(clock) for clock in (main, device)]
    if spans[0] and not 0.1 < spans[0] / spans[1] < 10:
        return []
    export.numbers["time"] = np.where(np.isnan(device), main, device + typical(main - device))
    names = export.headers
    return [f"{names['time']} is rounded or uneven, so intervals were taken from {names['device_time']}."]


def by_clock(export: Export) -> list[Export]:
    """Split where the clock starts again. Trials that each start it again are laid end to end instead."""
    rows = np.flatnonzero(sample_rows(export))
    time = export.numbers["time"]
    times = time[rows]
    back = np.flatnonzero(np.diff(times) < 0)
    if not len(back):
        return [export]
    step = typical_step(times)
    if "trial" in export:
        trials = filled_down(export.labels["trial"].codes)[rows]
        if (trials[back] != trials[back + 1]).all():
            return [_end_to_end(export, rows[back + 1], times[back] - times[back + 1])]
    drop = times[back] - times[back + 1]
    back = back[(drop > _RESET_MS) | ((times[back + 1] <= times[0] + step) & (drop > 1.5 * step))]
    # The new recording's first events come before its first sample.
    starts = [rows[at] + int(np.argmax(time[rows[at] : rows[at + 1] + 1] < times[at])) for at in back]
    return [export.take(part) for part in np.split(np.arange(export.n_rows), starts)]


def _end_to_end(export: Export, starts: Rows, drops: Floats) -> Export:
    shift = np.zeros(export.n_rows)
    shift[starts] = drops + _RESET_MS
    shift = np.cumsum(shift)
    clocks = export.numbers.keys() & {"time", "period_start", "trial_start"}
    return replace(export, numbers=export.numbers | {role: export.numbers[role] + shift for role in clocks})


class Clock(NamedTuple):
    """The samples of one recording in time order: their rows and times, and where recording resumed."""

    rows: Rows
    times: Floats
    interval_ms: float
    resumes: Rows

    @classmethod
    def of(cls, export: Export) -> Clock:
        rows = np.flatnonzero(sample_rows(export))
        times = export.numbers["time"][rows]
        if (times[1:] < times[:-1]).any():
            order = np.argsort(times, kind="stable")
            rows, times = rows[order], times[order]
        steps, usual = np.diff(times), typical_step(times)
        if math.isnan(usual):
            return cls(rows, times, 0.0, np.empty(0, np.intp))
        # The median of a clock in whole milliseconds is whole, 3 at 300 Hz, so the rate needs a mean.
        interval = float(steps.mean(where=steps <= 1.75 * usual + 0.25))
        return cls(rows, times, interval, np.flatnonzero(steps > max(PAUSE_MS, 4 * usual)) + 1)

    @property
    def rate_hz(self) -> float | None:
        return round(1000 / self.interval_ms, 1) if self.interval_ms else None

    def blocks(self) -> pd.DataFrame:
        """The stretches of continuous recording."""
        first, stop = np.append(0, self.resumes), np.append(self.resumes, len(self.times))
        return frame_of({"start_ms": self.times[first], "end_ms": self.times[stop - 1]})

    def start_of(self, first: Rows) -> Floats:
        """Midway between samples and those before them, or half an interval earlier across a gap."""
        return self.times[first] - self._half_step(first, first - 1)

    def end_of(self, last: Rows) -> Floats:
        """Midway between samples and those after them, or half an interval later across a gap."""
        return self.times[last] + self._half_step(last, last + 1)

    def _half_step(self, here: Rows, there: Rows) -> Floats:
        inside = (there >= 0) & (there < len(self.times))
        step = np.abs(self.times[np.where(inside, there, here)] - self.times[here])
        return np.where(inside & (step <= 2.5 * self.interval_ms), step, self.interval_ms) / 2
