"""The vendor's fixations, saccades and area hits, from labels that repeat on every row."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeprep.core.array_types import Floats
from gazeprep.core.frames import frame_of, text_column
from gazeprep.readers.dialects.area_tests import AreaTests
from gazeprep.readers.dialects.clock import PAUSE_MS, Clock
from gazeprep.readers.dialects.gaze_signal import Point
from gazeprep.readers.dialects.rows import Export, has_gaze, run_starts
from gazeprep.readers.tables.grid import Rows
from gazeprep.readers.units import typical

_WORDS = {"fixation": ("fixation", "visual intake"), "saccade": ("saccade",)}
_LONGEST_HOLE_MS = 500.0


class Runs(NamedTuple):
    """Events as runs of rows. `members` are places among the rows; a run begins at each of `starts`."""

    members: Rows
    starts: Rows

    @property
    def first(self) -> Rows:
        return self.members[self.starts]

    @property
    def last(self) -> Rows:
        return self.members[np.append(self.starts, len(self.members))[1:] - 1]

    def mean(self, values: Floats) -> Floats:
        """Each run's mean of the known values."""
        if not len(self.starts):
            return np.empty(0)
        values = values[self.members]
        known = ~np.isnan(values)
        counts = np.add.reduceat(known, self.starts, dtype=np.intp)
        return np.add.reduceat(np.where(known, values, 0), self.starts) / np.where(counts, counts, np.nan)

    def number_at(self, n_places: int) -> NDArray[np.intp]:
        """The run that each place belongs to, or -1."""
        numbers = np.full(n_places, -1)
        numbers[self.members] = np.repeat(
            np.arange(len(self.starts)), np.diff(self.starts, append=len(self.members))
        )
        return numbers


def runs_of(export: Export, kind: str, rows: Rows, times: Floats | None = None) -> Runs:
    """The vendor's events of a kind, "fixation" or "saccade". None goes on across a pause in recording."""
    role = next((role for role in (f"{kind}_index", "movement_index") if role in export), None)
    index = export.numbers[role][rows] if role else None
    if "movement" in export:
        inside = export.labels["movement"].is_any(*_WORDS[kind])[rows]
    elif role == f"{kind}_index":
        inside = export.numbers[role][rows] >= 0
    elif role and f"{kind}_x" in export:
        inside = ~np.isnan(export.numbers[f"{kind}_x"][rows])
    elif "in_saccade" in export:
        inside = export.labels["in_saccade"].is_any("0" if kind == "fixation" else "1")[rows]
        if "in_blink" in export:
            inside &= ~export.labels["in_blink"].is_any("1")[rows]
    elif kind == "fixation" and "areas" in export and not has_gaze(export):  # each stay on an area is a look
        index = export.labels["areas"].codes[rows].astype(float)
        inside = index > 0
    else:
        inside = np.zeros(len(rows), bool)
    members = np.flatnonzero(inside)
    # Studio leaves out the rows of lost samples, even within a fixation.
    longest_ms = PAUSE_MS if index is None else _LONGEST_HOLE_MS
    gaps = np.diff(times) if times is not None and len(members) else np.empty(0)
    resumes = np.flatnonzero(gaps > max(longest_ms, 4 * typical(gaps))) + 1
    if index is not None and role is None:
        resumes = np.union1d(resumes, run_starts(index))
    stretch = np.searchsorted(resumes, members, side="right")
    if index is not None:
        marks: list[NDArray[Any]] = [index[members]]
        if "trial" in export:  # an index may start again with each trial
            marks.append(export.labels["trial"].codes[rows[members]])
    else:  # then an event is rows with no other row between them, and with one position
        marks = [members - np.arange(len(members))]
        marks += [
            export.numbers[role][rows[members]] for role in (f"{kind}_x", f"{kind}_y") if role in export
        ]
    return Runs(members, run_starts(stretch, *map(np.nan_to_num, marks)))


def event_table(eye: str, start_ms: Floats, duration_ms: Floats, **more: Floats) -> pd.DataFrame:
    """A table of fixations, saccades or blinks."""
    eyes = text_column([eye] * len(start_ms))
    times = {"start_ms": start_ms, "end_ms": start_ms + duration_ms, "duration_ms": duration_ms}
    return frame_of({"eye": eyes, **times, **more})


def spans_table(eye: str, runs: Runs, clock: Clock, **more: Floats) -> pd.DataFrame:
    """Events that start and end midway between samples, as in Tobii's own metrics."""
    start = clock.start_of(runs.first)
    return event_table(eye, start, clock.end_of(runs.last) - start, **more)


def saccades_of(export: Export, clock: Clock, gaze: Point, eye: str) -> pd.DataFrame:
    """The vendor's saccades, from their first sample's position to their last's."""
    runs = runs_of(export, "saccade", clock.rows, clock.times)
    first, last = runs.first, runs.last
    ends = {"start_x": gaze.x[first], "start_y": gaze.y[first], "end_x": gaze.x[last], "end_y": gaze.y[last]}
    return spans_table(eye, runs, clock, **ends)


def area_fields(export: Export, fixations: Runs, rows: Rows, times: Floats) -> dict[str, Any]:
    """The fields of a `Recording` that hold the vendor's area tests."""
    tests = export.hits
    if tests is None and "areas" in export and len(fixations.starts):
        tests = AreaTests.of_lists(*export.labels["areas"])
    if tests is None:
        return {}
    place_of_row = np.full(export.n_rows, -1)
    place_of_row[rows] = np.arange(len(rows))
    hit_rows, area = tests.hits()
    place = place_of_row[hit_rows]
    fixation = np.append(fixations.number_at(len(rows)), -1)[place]
    order = np.lexsort((place, area, fixation))[np.count_nonzero(fixation < 0) :]
    runs = Runs(order, run_starts(fixation[order], area[order]))
    first, last = runs.first, runs.last
    hits = {
        "fixation": fixation[first],
        "start_ms": times[place[first]],
        "end_ms": times[place[last]],
        "stimulus": text_column(_stimuli(export, tests, area[first], hit_rows[first])),
        "area": text_column([tests.names[number] for number in area[first].tolist()]),
    }
    tested = [*filter(None, tests.stimuli), *_stimuli(export, tests, tests.area, tests.start)]
    return {
        "area_hits": frame_of(hits),
        "area_names": tuple(dict.fromkeys(tests.names)),
        "area_stimuli": tuple(dict.fromkeys(filter(None, tested))),
    }


def _stimuli(export: Export, tests: AreaTests, areas: Rows, rows: Rows) -> list[str]:
    """The stimulus in each area's name, or else the one that was on show."""
    shown = export.labels["stimulus"].at(rows) if "stimulus" in export else [""] * len(rows)
    return [tests.stimuli[area] or on_show for area, on_show in zip(areas.tolist(), shown, strict=True)]
