"""From a table of any dialect to its recordings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from gazeprep.errors import InputError
from gazeprep.readers.dialects.clock import Clock, by_clock, settle_time
from gazeprep.readers.dialects.dialect import Dialect
from gazeprep.readers.dialects.events import Runs, area_fields, event_table, runs_of, saccades_of, spans_table
from gazeprep.readers.dialects.gaze import Point, gaze_of, media_request, media_to_screen
from gazeprep.readers.dialects.messages import Message, message_table, messages_of
from gazeprep.readers.dialects.rows import Export, by_recording, has_gaze, read_export
from gazeprep.readers.screens import screen_in_force, screen_warnings
from gazeprep.readers.tables.grid import Grid, Rows, frame_of, text_column
from gazeprep.readers.tables.names import column_key
from gazeprep.readers.units import fitting_unit, to_ms, typical, unit_in_name
from gazeprep.recording import Recording
from gazeprep.screen import Screen
from gazeprep.settings.reading import ReadSettings

_SIZE = r"\D{0,20}?(\d+(?:\.\d+)?)\D{1,12}?(\d+(?:\.\d+)?)"
_RESOLUTION = re.compile(rf"(?i)(?:resolution|Screen Res|Size \(pixels\)){_SIZE}")
_SIZE_CM = re.compile(rf"(?i)(?:display size in cm|Screen Size\(cms\)){_SIZE}")
_DISTANCE_CM = re.compile(
    r"(?i)(?:distance between participant and display|Distance\(Resp\))\D{0,5}(\d+(?:\.\d+)?)"
)
_NO_PAUSES: Rows = np.empty(0, np.intp)


def read_dialect(
    grid: Grid,
    dialect: Dialect,
    settings: ReadSettings,
    *,
    keys: Sequence[str] = (),
    messages: Sequence[tuple[float, str]] = (),
) -> list[Recording]:
    """The recordings in a table. `messages` were kept elsewhere, in the unit of the table's own clock."""
    whole, warnings = read_export(grid, dialect, keys or [column_key(name) for name in grid.names])
    if not whole.n_rows or ("time" in whole and np.isnan(whole.numbers["time"]).all()):
        raise InputError(
            f"{grid.file} has the header of {dialect.name} data, but no rows with a time. The recording "
            "may have been stopped before it began, or its samples may be in another file."
        )
    listed = _is_fixation_list(whole)
    unit, time_warnings = (
        _settle_list_time(whole, settings) if listed else settle_time(whole, settings.time_unit)
    )
    warnings += time_warnings + _untimed(whole)
    kept = [(float(to_ms(np.array(time), unit)), text) for time, text in messages]
    recordings = []
    for named in by_recording(whole):
        parts = _list_parts(named) if listed else by_clock(named)
        for number, export in enumerate(parts, 1):
            stated = _stated_screen(export, grid.preamble)
            screen = screen_in_force(stated, settings)
            fields = _listed(export, screen, settings) if listed else _sampled(export, screen, settings, kept)
            fields["details"] = {**_details(export), "time_unit": unit, **fields.get("details", {})}
            fields["warnings"] = (*warnings, *screen_warnings(stated, screen), *fields["warnings"])
            name = " ".join(
                filter(None, [export.first("recording"), f"part {number}" if len(parts) > 1 else ""])
            )
            identity = {"name": name or None, "participant": export.first("participant")}
            recordings.append(Recording(file=grid.file, format=dialect.name, **identity, **fields))
    return recordings


def _untimed(export: Export) -> list[str]:
    """Warn of gaze in rows that have no time."""
    gaze = [~np.isnan(export.numbers[role]) for role in ("x", "x_left", "x_right") if role in export]
    dropped = int((np.logical_or.reduce(gaze) & np.isnan(export.numbers["time"])).sum()) if gaze else 0
    return [f"{dropped:,} rows with gaze but no time were dropped."] if dropped else []


def _stated_screen(export: Export, preamble: str) -> Screen | None:
    columns = [export.first(role) for role in ("resolution", "resolution_x", "resolution_y")]
    pixels = _RESOLUTION.search(
        f"resolution {' x '.join(filter(None, columns))}" if any(columns) else preamble
    )
    if not pixels or not (width := int(float(pixels[1]))) or not (height := int(float(pixels[2]))):
        return None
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


def _sampled(
    export: Export, screen: Screen | None, settings: ReadSettings, kept: list[Message]
) -> dict[str, Any]:
    """The fields of a recording that has a row for each sample."""
    clock = Clock.of(export)
    times, runs = clock.times, runs_of(export, "fixation", clock.rows, clock.resumes)
    fields: dict[str, Any] = {
        "screen": screen,
        "messages": message_table([*messages_of(export, clock), *kept]),
    }
    eye, point = "both", None
    if has_gaze(export):
        gaze = gaze_of(export, clock.rows, screen, settings)
        eye, point, warnings = gaze.tracked, Point(gaze.columns["x"], gaze.columns["y"]), gaze.warnings
        fields |= {"screen": gaze.screen, "eye": gaze.eye}
        fields["samples"] = frame_of({"time_ms": times, **gaze.columns})
        if np.isnan(point.x).all():
            warnings.append(
                f"None of the {len(times):,} samples has valid gaze: the tracker did not find the eyes."
            )
    else:
        warnings = [
            f"There are no gaze columns ({export.dialect.usual_names['gaze']}), so only fixations were read."
        ]
    if len(runs.starts):
        centre = _fixation_centres(export, runs, clock.rows, point, screen, settings, warnings)
        fields["fixations"] = spans_table(eye, runs, clock, **centre._asdict())
        if point:
            fields["saccades"] = saccades_of(export, clock, point, eye)
        if len(runs.starts) > max(0.9 * len(runs.members), 10):
            fields["details"] = {"fixations_are_samples": True}
            warnings.append("The export used the Raw filter, which calls each single sample a fixation.")
    if len(times):
        starts, stops = np.append(0, clock.resumes), np.append(clock.resumes, len(times))
        fields["blocks"] = frame_of({"start_ms": times[starts], "end_ms": times[stops - 1]})
    fields |= {
        "rate_hz": round(1000 / clock.interval_ms, 1) if clock.interval_ms else None,
        "warnings": warnings,
    }
    return fields | area_fields(export, runs, clock.rows, times)


def _fixation_centres(
    export: Export,
    runs: Runs,
    rows: Rows,
    gaze: Point | None,
    screen: Screen | None,
    settings: ReadSettings,
    warnings: list[str],
) -> Point:
    """The vendor's own position on the screen, or else the mean gaze, or else one within the stimulus."""
    first = rows[runs.first]
    if "fixation_x" in export and "fixation_y" in export:
        return Point(export.numbers["fixation_x"][first], export.numbers["fixation_y"][first])
    if gaze:
        return Point(runs.mean(gaze.x), runs.mean(gaze.y))
    if "fixation_media_x" in export and "fixation_media_y" in export:
        if placed := media_to_screen(export, first, "fixation_media", screen, settings):
            return placed
        warnings.append(f"Fixations have no x and y, because {media_request(export)}")
    return Point(np.full(len(first), np.nan), np.full(len(first), np.nan))


def _is_fixation_list(export: Export) -> bool:
    """Whether rows are whole events, as Studio writes them when no gaze column is ticked."""
    if "duration" not in export or has_gaze(export):
        return False
    runs = runs_of(export, "fixation", np.arange(export.n_rows), _NO_PAUSES)
    return "time" not in export or len(runs.members) <= 2 * len(runs.starts)


def _settle_list_time(export: Export, settings: ReadSettings) -> tuple[str, list[str]]:
    """Put a fixation list's times in milliseconds, judging their unit by the durations, which are in ms."""
    numbers = export.numbers
    numbers["duration"] = to_ms(numbers["duration"], unit_in_name(export.headers["duration"]) or "ms")
    if "time" not in export:
        return "ms", []
    usual = typical(numbers["duration"])
    unit = settings.time_unit or unit_in_name(export.headers["time"])
    unit = unit or fitting_unit(
        typical(np.diff(numbers["time"])), (usual / 30, usual * 30), export.dialect.time_units
    )
    numbers["time"] = to_ms(numbers["time"], unit or "ms")
    return unit or "ms", []


def _list_parts(export: Export) -> list[Export]:
    return by_clock(export) if "time" in export else [export]


def _listed(export: Export, screen: Screen | None, settings: ReadSettings) -> dict[str, Any]:
    """The fields of a recording that has a row for each fixation."""
    rows = np.arange(export.n_rows)
    runs = runs_of(export, "fixation", rows, _NO_PAUSES)
    times = export.numbers.get("time", np.full(export.n_rows, np.nan))
    warnings = ["This is a fixation list with no samples, so data loss and precision are unknown."]
    centre = _fixation_centres(export, runs, rows, None, screen, settings, warnings)
    fixations = event_table(
        "both", times[runs.first], export.numbers["duration"][runs.first], **centre._asdict()
    )
    fields = {"screen": screen, "warnings": warnings, **area_fields(export, runs, rows, times)}
    if "time" in export:
        clock = Clock.of(export)._replace(interval_ms=typical(export.numbers["duration"]))
        return fields | {"fixations": fixations, "messages": message_table(messages_of(export, clock))}
    # With no clock to cut by, each stimulus is a trial.
    shown = export.labels["stimulus"].at(runs.first) if "stimulus" in export else ["1"] * len(fixations)
    return fields | {"fixations": fixations.assign(trial=text_column([name or "none" for name in shown]))}
