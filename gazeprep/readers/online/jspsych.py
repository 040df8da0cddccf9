"""Logs of jsPsych's WebGazer extension: a row for each trial, with its samples in one cell."""

from __future__ import annotations

import json
from collections import Counter
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from gazeprep.core.account import left_out
from gazeprep.core.array_types import Floats, Ints
from gazeprep.core.errors import InputError
from gazeprep.core.recording import Recording
from gazeprep.core.screen import Screen
from gazeprep.readers.dialects.dialect import Dialect, mapped_positions
from gazeprep.readers.dialects.rows import in_period
from gazeprep.readers.online.webcam import Target, WebcamTrials
from gazeprep.settings.reading import ReadSettings

JSPSYCH = Dialect(
    name="jsPsych with WebGazer",
    signature=("webgazerdata",),
    columns={
        "participant": "(?:participant|subject|subj|sub)(?:id|nr|number|code)? runid",
        "trial": "trialindex",
        "index": "trialindex",
        "plugin": "trialtype",
        "samples": "webgazerdata",
        "targets": "webgazertargets",
        "rt": "rt",
        "window_x": "(?:w|win|window|inner|windowinner|viewport|browser)width",
        "window_y": "(?:w|win|window|inner|windowinner|viewport|browser)height",
        "checked_x": "width",
        "checked_y": "height",
        "screen_x": "screenwidth",
        "screen_y": "screenheight",
        "raw_gaze": "rawgaze",
        "points": "validationpoints",
        "offsets": "averageoffset",
        "in_roi": "percentinroi",
    },
    own_columns="webgazer.*|internalnodeid|pluginversion|extension(?:type|version)|rawgaze",
)
_SAMPLES = pa.schema({"samples": pa.list_(pa.struct(dict.fromkeys("txy", pa.float64())))})
_WIDEST_WINDOW_PX = 20_000
_EDGES = ("left", "top", "right", "bottom")


def read_jspsych(sheet: pd.DataFrame, settings: ReadSettings) -> list[Recording]:
    """One recording for each run of the experiment."""
    if sheet.empty:
        raise InputError(f"{sheet.attrs['file']} has a header but no rows. Download the data again.")
    log = _Log(sheet, settings)
    stated = log.cells("participant")
    first = next(filter(None, stated), "")
    people = np.array([*accumulate(stated, lambda above, own: own or above, initial=first)], object)[1:]
    index = log.numbers("index")
    starts = np.flatnonzero(np.append(True, (people[1:] != people[:-1]) | (index[1:] < index[:-1])))
    runs = Counter(people[starts])
    recordings: list[Recording] = []
    for number, (start, stop) in enumerate(pairwise([*starts, len(sheet)]), 1):
        participant, name = people[start] or None, None
        if runs[people[start]] > 1 and participant:
            name = f"run {number}"
        elif runs[people[start]] > 1:  # the ids of a recruiting platform are not used
            participant = f"{Path(log.file.removesuffix('.gz')).stem}-{number}"
        recordings.append(log.recording(range(start, stop), participant, name))
    if not any(len(recording.messages) for recording in recordings):
        raise InputError(f"{log.file} has no trial with `webgazer_data`. Check that the extension was on.")
    return recordings


class _Log:
    """The columns of a log by their roles."""

    def __init__(self, sheet: pd.DataFrame, settings: ReadSettings) -> None:
        self.file, self._settings, self._places = sheet.attrs["file"], settings, sheet.index
        self._names = list(sheet.columns)
        self._keys = JSPSYCH.keys(self._names)
        mapped = mapped_positions(self._names, settings.gaze_columns)
        self._roles = JSPSYCH.positions(
            self._keys, {role: mapped[role] for role in mapped.keys() & JSPSYCH.columns}
        )
        self._columns = [pa.array(column.array).to_pylist() for _, column in sheet.items()]
        self._windows = self._window_of_rows()
        plugins = [plugin or "" for plugin in self.cells("plugin")]
        self._has_gaze = [
            samples is not None and not plugin.startswith("webgazer")
            for samples, plugin in zip(self.cells("samples"), plugins, strict=True)
        ]
        self._is_wanted = (
            in_period(plugins, self.file, settings) if settings.interest_period else self._has_gaze
        )

    def cells(self, role: str) -> list[str | None]:
        return self._columns[self._roles[role]] if role in self._roles else [None] * len(self._places)

    def numbers(self, role: str) -> Floats:
        return np.array([_number(cell) for cell in self.cells(role)])

    def recording(self, run: range, participant: str | None, name: str | None) -> Recording:
        rows = [row for row in run if self._has_gaze[row] and self._is_wanted[row]]
        others = [row for row in run if self._has_gaze[row] and not self._is_wanted[row]]
        trial, time_ms, x, y = self._samples(rows)
        screen, shifts, warnings = self._screen(run, rows)
        ids = self.cells("trial")
        timed = ~np.isnan(time_ms)
        trials = WebcamTrials(
            ids=[ids[row] or str(row - run.start) for row in rows],
            trial=trial[timed],
            time_ms=time_ms[timed],
            x=np.where(np.isnan(y), np.nan, x + shifts[trial, 0])[timed],
            y=np.where(np.isnan(x), np.nan, y + shifts[trial, 1])[timed],
            screen=screen,
            targets=[self._targets(row, *shift) for row, shift in zip(rows, shifts.tolist(), strict=True)],
            lasted_ms=self.numbers("rt")[rows],
            variables=self._variables(rows),
            validations={
                int(np.searchsorted(rows, row)): errors for row in run if (errors := self._validation(row))
            },
        )
        dropped = (
            left_out("sample", "no time", (~timed).sum()),
            left_out("trial", "another interest period", len(others), (ids[row] for row in others)),
        )
        return trials.recording(
            file=self.file,
            format=JSPSYCH.name,
            participant=participant,
            name=name,
            warnings=warnings,
            left_out=tuple(entry for entry in dropped if entry.amount),
        )

    def _variables(self, rows: list[int]) -> dict[str, list[str | None]]:
        own = {self._roles.get(role) for role in ("participant", "trial")}
        return {
            name: [column[row] for row in rows]
            for at, (name, column) in enumerate(zip(self._names, self._columns, strict=True))
            if at not in own and not JSPSYCH.is_own(self._keys[at])
        }

    def _samples(self, rows: list[int]) -> tuple[Ints, Floats, Floats, Floats]:
        """Each sample's place among `rows`, its time and its position."""
        cells = self.cells("samples")
        lines = "\r".join(f'{{"samples":{cells[row]}}}' for row in rows) or '{"samples":[]}'
        text = lines.replace("'", '"').encode()
        try:
            lists = arrow_json.read_json(
                pa.BufferReader(text),
                arrow_json.ReadOptions(use_threads=False, block_size=len(text) + 1),
                arrow_json.ParseOptions(
                    _SAMPLES, newlines_in_values=True, unexpected_field_behavior="ignore"
                ),
            )["samples"].combine_chunks()
        except pa.ArrowInvalid:
            if len(rows) == 1:
                raise self._damaged(rows[0], "samples", 'a whole list of {"x", "y", "t"}') from None
            for row in rows:
                self._samples([row])
            raise
        time_ms, x, y = (part.to_numpy(zero_copy_only=False) for part in lists.flatten().flatten())
        if len(time_ms) and np.isnan(time_ms).all():
            raise self._damaged(rows[0], "samples", "a list whose samples have a time `t`")
        return pc.list_parent_indices(lists).to_numpy(), time_ms, x, y

    def _damaged(self, row: int, role: str, form: str) -> InputError:
        cell = self.cells(role)[row] or ""
        return InputError(
            f"{self.file}, row {self._places[row]}, column {self._names[self._roles[role]]}: the cell is not "
            f"{form}; it ends in {cell[-30:]!r} after {len(cell):,} characters. It may have been cut short, as a "
            "spreadsheet does at 32,767. Use the file as the experiment saved it."
        )

    def _parsed(self, row: int, role: str) -> Any:
        cell = self.cells(role)[row]
        try:
            return json.loads(cell) if cell else None
        except (ValueError, RecursionError):
            raise self._damaged(row, role, "whole JSON") from None

    def _targets(self, row: int, right: float, down: float) -> list[Target]:
        """jsPsych 6.3.0 lists the targets; later versions key them by selector."""
        found = self._parsed(row, "targets") or {}
        try:
            boxes = found if isinstance(found, dict) else {box["selector"]: box for box in found}
            return [
                (name.lstrip("#."), left + right, top + down, far + right, bottom + down)
                for name, box in boxes.items()
                for left, top, far, bottom in [[box[edge] for edge in _EDGES]]
                if far > left and bottom > top
            ]
        except (KeyError, TypeError, AttributeError):
            raise self._damaged(row, "targets", "a set of boxes with left, top, right and bottom") from None

    def _validation(self, row: int) -> dict[str, float] | None:
        offsets, shares = self._parsed(row, "offsets"), self._parsed(row, "in_roi")
        if not isinstance(offsets, list) or not isinstance(shares, list) or not shares:
            return None
        # A point that got no samples has null for both.
        errors = [
            np.hypot(_number(one.get("x")), _number(one.get("y"))) for one in offsets if isinstance(one, dict)
        ]
        errors = [error for error in errors if error >= 0]
        in_roi = float(np.nansum([_number(share) for share in shares])) / len(shares) / 100
        return {"in_roi": in_roi} | ({"error_px": float(np.mean(errors))} if errors else {})

    def _window_of_rows(self) -> list[Floats]:
        """Each row's width and height by each source that a log may have, the most trusted first."""

        def stated(source: str) -> Floats:
            return np.column_stack([self.numbers(f"{source}_{axis}") for axis in "xy"])

        is_check = np.array([plugin == "browser-check" for plugin in self.cells("plugin")])
        logged = stated("window")
        measured = (
            [] if (logged > 0).any() else [np.array([*map(self._validated_window, range(len(logged)))])]
        )
        return [logged, *measured, np.where(is_check[:, None], stated("checked"), np.nan), stated("screen")]

    def _validated_window(self, row: int) -> Floats:
        """A validation's samples tell where its points lay, in pixels, and so how large the window was."""
        try:
            points = zip(self._parsed(row, "points"), self._parsed(row, "raw_gaze"), strict=True)
            pairs = np.array(
                [
                    (*at, seen[0]["x"] - seen[0]["dx"], seen[0]["y"] - seen[0]["dy"])
                    for at, seen in points
                    if seen
                ],
                float,
            )
            spans = np.ptp(pairs, axis=0)
        except (KeyError, TypeError, ValueError, IndexError):
            return np.full(2, np.nan)
        per_unit = spans[2:] / np.where(spans[:2], spans[:2], np.nan)
        # Points are given in percent of the window, or in pixels from its centre.
        return np.where(per_unit > 1.5, 100 * per_unit, 2 * (pairs[0, 2:] - per_unit * pairs[0, :2])).round()

    def _screen(self, run: range, rows: list[int]) -> tuple[Screen | None, Floats, tuple[str, ...]]:
        """The usual window, and what moves each trial's centre to that window's: jsPsych centres its content."""
        for windows in self._windows:
            usable = (windows > 0) & (windows < _WIDEST_WINDOW_PX)
            known = [row for row in run if usable[row].all()]
            if known and rows:
                sizes = windows[known][(np.searchsorted(known, rows, "right") - 1).clip(0)]
                usual = Counter(map(tuple, sizes.round().astype(int).tolist())).most_common(1)[0][0]
                moved = int((np.abs(sizes - usual) > 2).any(axis=1).sum())
                note = f"The window had another size in {moved} trials. Their centres were aligned with the rest."
                return Screen(*usual), (usual - sizes) / 2, (note,) if moved else ()
        return self._settings.screen_in_force(), np.zeros((len(rows), 2)), ()


def _number(cell: Any) -> float:
    try:
        return np.nan if cell is None else float(cell)
    except (TypeError, ValueError):
        return np.nan
