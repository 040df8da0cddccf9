"""From a table of any dialect to its recordings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gazeprep.core.account import left_out
from gazeprep.core.errors import InputError
from gazeprep.core.frames import frame_of, text_column
from gazeprep.core.recording import Recording
from gazeprep.core.screen import Screen
from gazeprep.readers.dialects.clock import Clock, by_clock, settle_time, typical_step
from gazeprep.readers.dialects.dialect import Dialect
from gazeprep.readers.dialects.gaze_signal import GazeSignal, Point, gaze_of, media_request, media_to_screen
from gazeprep.readers.dialects.message_columns import Message, message_table, messages_of
from gazeprep.readers.dialects.rows import Export, by_recording, has_gaze, read_export
from gazeprep.readers.dialects.vendor_events import (
    Runs,
    area_fields,
    event_table,
    runs_of,
    saccades_of,
    spans_table,
)
from gazeprep.readers.tables.delimited import CUT_OFF
from gazeprep.readers.tables.grid import Grid, Rows
from gazeprep.readers.units import fitting_unit, is_lost, to_ms, typical, unit_in_name
from gazeprep.settings.reading import ReadSettings

_SIZE = r"\D{0,20}?(\d+(?:\.\d+)?)\D{1,12}?(\d+(?:\.\d+)?)"
_RESOLUTION = re.compile(rf"(?i)(?:resolution|Screen Res|Size \(pixels\)|Calibration Area){_SIZE}")
_SIZE_MM = re.compile(rf"Stimulus Dimension \[mm\]{_SIZE}")
_DISTANCE_MM = re.compile(r"Head Distance \[mm\]\D{0,5}(\d+)")
_SIZE_CM = re.compile(rf"(?i)(?:display size in cm|Screen Size\(cms\)){_SIZE}")
_DISTANCE_CM = re.compile(
    r"(?i)(?:distance between participant and display|Distance\(Resp\))\D{0,5}(\d+(?:\.\d+)?)"
)


def read_dialect(
    grid: Grid,
    dialect: Dialect,
    settings: ReadSettings,
    *,
    messages: Sequence[tuple[float, str]] = (),
) -> list[Recording]:
    """The recordings in a table. `messages` were kept elsewhere, in the unit of the table's own clock."""
    whole, warnings = read_export(grid, dialect, settings)
    if not whole.n_rows or ("time" in whole and np.isnan(whole.numbers["time"]).all()):
        raise InputError(
            f"{grid.file} has the header of {dialect.name} data, but no rows with a time. The recording "
            "may have been stopped before it began, or its samples may be in another file."
        )
    listed = _is_fixation_list(whole)
    settle = _settle_list_time if listed else settle_time
    unit = settle(whole, settings.time_unit, warnings)
    untimed = _untimed(whole)
    if untimed:
        warnings.append(f"{untimed:,} rows with gaze but no time were dropped.")
    dropped = (left_out("sample", "no time", untimed), left_out("sample", "cut off", CUT_OFF in warnings))
    kept = [(float(to_ms(np.array(time), unit)), text) for time, text in messages]
    recordings: list[Recording] = []
    for named in by_recording(whole):
        named.keep_events_of(settings.eye)
        if (
            "set" in named
            and len(np.unique(named.labels["set"].codes.compress(named.labels["set"].codes))) > 1
        ):
            named.labels.setdefault("trial", named.labels["set"])
        parts = by_clock(named) if "time" in named else [named]
        for number, export in enumerate(parts, 1):
            stated = _stated_screen(export, grid.preamble)
            screen = settings.screen_in_force(stated)
            builder = _Builder(export, screen, settings, [*warnings, *settings.screen_warnings(stated)])
            name = [export.first("recording"), f"part {number}" if len(parts) > 1 else None]
            fields = builder.from_list() if listed else builder.from_samples(kept)
            recordings.append(
                Recording(
                    file=grid.file,
                    format=dialect.name,
                    name=" ".join(filter(None, name)) or None,
                    participant=export.first("participant"),
                    screen=builder.screen,
                    details={"time_unit": unit, **_details(export), **builder.details},
                    warnings=tuple(builder.warnings),
                    left_out=() if recordings else tuple(entry for entry in dropped if entry.amount),
                    **fields,
                )
            )
    return recordings


def _untimed(export: Export) -> int:
    """How many rows have gaze but no time."""
    gaze = [~np.isnan(export.numbers[role]) for role in ("x", "x_left", "x_right") if role in export]
    return int((np.logical_or.reduce(gaze) & np.isnan(export.numbers["time"])).sum()) if gaze else 0


def _stated_screen(export: Export, preamble: str) -> Screen | None:
    preamble = "\n".join([preamble, *(cells[-1] for _, cells in export.notes[:20] if cells[0] == "MSG")])
    columns = [export.first(role) for role in ("resolution", "resolution_x", "resolution_y")]
    pixels = _RESOLUTION.search(
        f"resolution {' x '.join(filter(None, columns))}" if any(columns) else preamble
    )
    if not pixels or not (width := int(float(pixels[1]))) or not (height := int(float(pixels[2]))):
        return None
    if (size := _SIZE_MM.search(preamble)) and (distance := _DISTANCE_MM.search(preamble)):
        return Screen(width, height, *(float(length) or None for length in (*size.groups(), distance[1])))
    size, distance = _SIZE_CM.search(preamble), _DISTANCE_CM.search(preamble)
    centimetres = [*(size.groups() if size else (0, 0)), distance[1] if distance else 0]
    return Screen(width, height, *(round(10 * float(length), 1) or None for length in centimetres))


def _details(export: Export) -> dict[str, Any]:
    details: dict[str, Any] = {
        role: text for role in ("software", "fixation_filter") if (text := export.first(role))
    }
    if re.fullmatch(r"\d+(?:[.,]\d+)?", error := export.first("validation_error_deg") or ""):
        details["validation_error_deg"] = float(error.replace(",", "."))
    return details


def _is_fixation_list(export: Export) -> bool:
    """Whether rows are whole events, as Studio writes them when no gaze column is ticked."""
    if "duration" not in export or has_gaze(export):
        return False
    runs = runs_of(export, "fixation", np.arange(export.n_rows))
    return "time" not in export or len(runs.members) <= 2 * len(runs.starts)


def _settle_list_time(export: Export, stated_unit: str | None, warnings: list[str]) -> str:
    """Put a fixation list's times in milliseconds, judging their unit by the durations."""
    warnings.append("This is a fixation list with no samples, so data loss and precision are unknown.")
    numbers = export.numbers
    numbers["duration"] = to_ms(numbers["duration"], unit_in_name(export.headers["duration"]) or "ms")
    if "time" not in export:
        return "ms"
    usual, step = typical(numbers["duration"]), typical_step(numbers["time"])
    fitting = fitting_unit(step, (usual / 30, usual * 30), export.dialect.time_units)
    unit = stated_unit or unit_in_name(export.headers["time"]) or fitting or "ms"
    numbers["time"] = to_ms(numbers["time"], unit)
    return unit


@dataclass
class _Builder:
    """Makes the tables of one recording, and collects what it learns on the way."""

    export: Export
    screen: Screen | None
    settings: ReadSettings
    warnings: list[str]
    details: dict[str, Any] = field(default_factory=dict)

    def from_samples(self, kept_messages: list[Message]) -> dict[str, Any]:
        """The fields of a recording that has a row for each sample."""
        export, clock = self.export, Clock.of(self.export)
        fields: dict[str, Any] = {"messages": message_table([*messages_of(export, clock), *kept_messages])}
        gaze = self._gaze(clock)
        if gaze:
            fields |= {"eye": gaze.eye, "samples": frame_of({"time_ms": clock.times, **gaze.columns})}
        if len(clock.times):
            fields |= {"blocks": clock.blocks(), "rate_hz": clock.rate_hz}
        runs = runs_of(export, "fixation", clock.rows, clock.times)
        if len(runs.starts):
            fields |= self._events(runs, clock, gaze)
        return fields | area_fields(export, runs, clock.rows, clock.times)

    def _gaze(self, clock: Clock) -> GazeSignal | None:
        if not has_gaze(self.export):
            usual = self.export.dialect.usual_names["gaze"]
            self.warnings.append(f"There are no gaze columns ({usual}), so only fixations were read.")
            return None
        gaze = gaze_of(self.export, clock.rows, self.screen, self.settings)
        self.screen = gaze.screen
        self.warnings += gaze.warnings
        if np.isnan(gaze.point.x).all():
            count = len(clock.times)
            self.warnings.append(
                f"None of the {count:,} samples has valid gaze: the tracker did not find the eyes."
            )
        return gaze

    def _events(self, runs: Runs, clock: Clock, gaze: GazeSignal | None) -> dict[str, Any]:
        if self.export.first("fixation_filter") == "Raw" or len(runs.starts) > max(
            0.9 * len(runs.members), 10
        ):
            self.details["fixations_are_samples"] = True
            self.warnings.append("The export used the Raw filter, which calls each single sample a fixation.")
        eye, centre = gaze.tracked if gaze else "both", self._centres(runs, clock.rows, gaze)
        fixations = {"fixations": spans_table(eye, runs, clock, x=centre.x, y=centre.y)}
        return fixations | ({"saccades": saccades_of(self.export, clock, gaze.point, eye)} if gaze else {})

    def _centres(self, runs: Runs, rows: Rows, gaze: GazeSignal | None) -> Point:
        """The vendor's own position on the screen, or else the mean gaze, or else one within the stimulus."""
        export, first = self.export, rows[runs.first]
        if "fixation_x" in export and "fixation_y" in export:
            x, y = export.numbers["fixation_x"][first], export.numbers["fixation_y"][first]
            return Point(*np.where(is_lost(x, y, export.dialect.lost), np.nan, (x, y)))
        if gaze:
            return Point(*map(runs.mean, gaze.point))
        if "fixation_media_x" in export and "fixation_media_y" in export:
            if placed := media_to_screen(export, first, "fixation_media", self.screen, self.settings):
                return placed
            self.warnings.append(f"Fixations have no x and y, because {media_request(export)}")
        return Point(*np.full((2, len(first)), np.nan))

    def from_list(self) -> dict[str, Any]:
        """The fields of a recording that has a row for each fixation."""
        export, rows = self.export, np.arange(self.export.n_rows)
        runs = runs_of(export, "fixation", rows)
        times, durations = export.numbers.get("time", np.full(len(rows), np.nan)), export.numbers["duration"]
        centre = self._centres(runs, rows, None)
        fixations = event_table("both", times[runs.first], durations[runs.first], x=centre.x, y=centre.y)
        fields = {"fixations": fixations, **area_fields(export, runs, rows, times)}
        if "time" in export:
            # A stimulus stays on through its last fixation, however long that is.
            clock = Clock.of(export)._replace(interval_ms=float(np.nanmax(durations, initial=0)))
            return fields | {"messages": message_table(messages_of(export, clock))}
        # With no clock to cut by, each stimulus is a trial.
        shown = export.labels["stimulus"].at(runs.first) if "stimulus" in export else ["1"] * len(fixations)
        fixations["trial"] = text_column([name or "none" for name in shown])
        return fields
