"""The vendor's fixations, saccades and area hits, from labels that repeat on every row."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeprep.readers.dialects.clock import Clock
from gazeprep.readers.dialects.gaze import Point
from gazeprep.readers.dialects.rows import Export, run_starts
from gazeprep.readers.tables.grid import Flag, Floats, Rows

# Studio 1/2 lists the whole stimulus among the areas.
_WHOLE_STIMULUS = "Content"


class Runs(NamedTuple):
    """Events as runs of rows. `members` are places in a sequence of rows; each run begins at one of `starts`."""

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


def runs_of(export: Export, kind: str, rows: Rows, resumes: Rows) -> Runs:
    """The vendor's events of a kind, "fixation" or "saccade". None goes on across a pause in recording."""
    role = next((role for role in (f"{kind}_index", "movement_index") if role in export), None)
    index = export.numbers[role][rows] if role else None
    if "movement" in export:
        movement = export.labels["movement"]
        inside = np.array([name.casefold() == kind for name in movement.names])[movement.codes[rows]]
    elif role == f"{kind}_index":
        inside = export.numbers[role][rows] >= 0
    elif role and f"{kind}_x" in export:
        inside = ~np.isnan(export.numbers[f"{kind}_x"][rows])
    else:
        inside = np.zeros(len(rows), bool)
    members = np.flatnonzero(inside)
    stretch = np.searchsorted(resumes, members, side="right")
    # Without an index, rows of one event are those with no other row between them.
    identity = (
        np.nan_to_num(index[members], nan=-1) if index is not None else members - np.arange(len(members))
    )
    return Runs(members, run_starts(identity, stretch))


def event_table(eye: str, start_ms: Floats, duration_ms: Floats, **more: Any) -> pd.DataFrame:
    """A table of fixations, saccades or blinks."""
    eyes = pd.array([eye], dtype="str").take(np.zeros(len(start_ms), np.intp))
    times = {"start_ms": start_ms, "end_ms": start_ms + duration_ms, "duration_ms": duration_ms}
    return pd.DataFrame({"eye": eyes, **times, **more}, copy=False)


def spans_table(eye: str, runs: Runs, clock: Clock, **more: Any) -> pd.DataFrame:
    """Events that start and end midway between samples, as in Tobii's own metrics."""
    start = clock.start_of(runs.first)
    return event_table(eye, start, clock.end_of(runs.last) - start, **more)


def saccades_of(export: Export, clock: Clock, gaze: Point, eye: str) -> pd.DataFrame:
    """The vendor's saccades, from their first sample's position to their last's."""
    runs = runs_of(export, "saccade", clock.rows, clock.resumes)
    first, last = runs.first, runs.last
    ends = {"start_x": gaze.x[first], "start_y": gaze.y[first], "end_x": gaze.x[last], "end_y": gaze.y[last]}
    return spans_table(eye, runs, clock, **ends)


class _Area(NamedTuple):
    stimulus: str | None
    name: str
    flag: Flag


def area_fields(export: Export, fixations: Runs, rows: Rows, times: Floats) -> dict[str, Any]:
    """The fields of a `Recording` that hold the vendor's area tests."""
    areas = _hit_columns(export) or _listed_areas(export)
    if not areas:
        return {}
    place = np.full(export.n_rows, -1)
    place[rows] = np.arange(len(rows))
    fixation_at = np.append(fixations.number_at(len(rows)), -1)
    hits, stimuli = [], []
    for area in areas:
        places = np.sort(place[area.flag.raised])
        places = places[fixation_at[places] >= 0]
        runs = Runs(places, run_starts(fixation_at[places]))
        shown = _stimuli_at(export, area, rows[runs.first])
        hits.append(
            (fixation_at[runs.first], times[runs.first], times[runs.last], shown, [area.name] * len(shown))
        )
        stimuli += [area.stimulus] if area.stimulus else _stimuli_at(export, area, area.flag.in_use)
    fixation, start, end, stimulus, name = (np.concatenate(column) for column in zip(*hits, strict=True))
    order = np.argsort(fixation, kind="stable")
    table = {"fixation": fixation[order], "start_ms": start[order], "end_ms": end[order]}
    texts = {"stimulus": stimulus[order].tolist(), "area": name[order].tolist()}
    return {
        "area_hits": pd.DataFrame(table | {key: pd.array(text, dtype="str") for key, text in texts.items()}),
        "area_names": tuple(dict.fromkeys(area.name for area in areas)),
        "area_stimuli": tuple(dict.fromkeys(filter(None, stimuli))),
    }


def _stimuli_at(export: Export, area: _Area, rows: Rows) -> list[str]:
    if area.stimulus is None and "stimulus" in export:
        return export.labels["stimulus"].at(rows)
    return [area.stimulus or ""] * len(rows)


def _hit_columns(export: Export) -> list[_Area]:
    shown = {
        name
        for role, labels in export.labels.items()
        if role in ("stimulus", "event 0 1")
        for name in labels.names
    }
    areas = []
    for role, flag in export.hits.items():
        name = re.sub(export.dialect.hits or "", r"\g<area>", export.headers[role], flags=re.IGNORECASE)
        # Either part of "stimulus - area" may itself hold " - ", so the stimuli that were shown decide.
        cuts = [found.start() for found in re.finditer(" - ", name)] if export.dialect.prefixed_hits else []
        cuts = [cut for cut in cuts if name[:cut] in shown] or cuts
        areas.append(_Area(name[: cuts[-1]], name[cuts[-1] + 3 :], flag) if cuts else _Area(None, name, flag))
    return areas


def _listed_areas(export: Export) -> list[_Area]:
    """Areas from a column that lists, on each row, those that were hit."""
    if "areas" not in export:
        return []
    column = export.labels["areas"]
    lists = [[name.strip() for name in cell.split(",")] for cell in column.names]
    areas = []
    for name in dict.fromkeys(name for names in lists for name in names if name not in ("", _WHOLE_STIMULUS)):
        hit = np.flatnonzero(np.array([name in names for names in lists])[column.codes])
        areas.append(_Area(None, name, Flag(hit, hit[run_starts(hit - np.arange(len(hit)))])))
    return areas
