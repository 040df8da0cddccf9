"""BIDS eye tracking: a headerless table and a JSON description for each eye."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gazeprep.errors import InputError
from gazeprep.readers.dialects.catalogue import PLAIN_SAMPLES
from gazeprep.readers.dialects.events import event_table
from gazeprep.readers.dialects.messages import Message, message_table
from gazeprep.readers.dialects.recordings import read_dialect
from gazeprep.readers.files import MAX_RECORDING_BYTES, MIB, InputFile
from gazeprep.readers.screens import screen_in_force, screen_warnings
from gazeprep.readers.side_files import bids_siblings, bids_sidecars, bids_tables
from gazeprep.readers.tables.delimited import TextGrid
from gazeprep.readers.tables.grid import Column, Floats, FrameGrid
from gazeprep.readers.tables.sheet import read_sheet, sheet_of, texts_of, to_labels, to_numbers
from gazeprep.readers.units import (
    FIXATION_DURATIONS_MS,
    fitting_unit,
    to_ms,
    to_pixels,
    typical,
    unit_in_name,
)
from gazeprep.recording import Recording
from gazeprep.screen import Screen
from gazeprep.settings.reading import ReadSettings

_DIALECT = replace(PLAIN_SAMPLES, name="BIDS", gaze_units=("px", "px"), lost=())
_ROLES = {"timestamp": "time", "x_coordinate": "x", "y_coordinate": "y", "pupil_size": "pupil"}
_PIXELS = ("pixel", "pixels", "px")


def description(path: Path, suffix: str = "physio") -> dict[str, Any]:
    """What the JSON files say of a recording's table."""
    merged: dict[str, Any] = {}
    for sidecar in bids_sidecars(path, suffix):
        with InputFile(sidecar).open(16 * MIB) as stream:
            content = stream.read()
        try:
            merged.update(json.loads(content))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{sidecar.name} is not a JSON object ({error}). Mend it.") from None
    return merged


def eye_files(path: Path) -> list[Path]:
    """The files of a run that hold eye tracking, and not a pulse or breathing."""
    return [file for file in bids_siblings(path) if description(file).get("PhysioType") == "eyetrack"]


def read_bids(path: Path, settings: ReadSettings) -> Recording:
    """The run that a file belongs to, with all of its eyes."""
    files = eye_files(path)
    if path not in files:
        raise InputError(
            f"{path.name} is named as BIDS data, but no _physio.json beside or above it gives "
            '"PhysioType": "eyetrack". Keep the JSON files with the table.'
        )
    display = description(path, "events").get("StimulusPresentation", {})
    stated = _screen(display, path)
    screen = screen_in_force(stated, settings)
    eyes = [_Eye(file, display, screen, settings) for file in files]
    samples = eyes[0].samples
    for eye in eyes[1:]:
        samples = _side_by_side(samples, eye.samples)
    unit = settings.time_unit or unit_in_name(str(eyes[0].facts.get("timestamp", {}).get("Units", "")))
    own_settings = settings.model_copy(update={"time_unit": unit})
    (recording, *later) = read_dialect(FrameGrid(samples, path.name), _DIALECT, own_settings)
    if later:
        raise InputError(
            f"{path.name}: the timestamps start again partway. BIDS has one run to a file; split it."
        )
    unit = recording.details["time_unit"]
    messages = list(_task_events(path, recording, float(eyes[0].facts.get("StartTime", 0))))
    events: dict[str, list[pd.DataFrame]] = {"fixation": [], "saccade": [], "blink": []}
    for eye in eyes:
        # Each eye's file repeats the tracker's messages.
        messages += [message for message in eye.add_events(events, unit) if eye is eyes[0]]
    tables: dict[str, Any] = {
        f"{kind}s": pd.concat(parts).sort_values("start_ms", kind="stable", ignore_index=True)
        for kind, parts in events.items()
        if parts
    }
    subject = path.name.partition("_")[0]
    return replace(
        recording,
        messages=message_table(messages),
        screen=screen,
        participant=subject.removeprefix("sub-") if subject.startswith("sub-") else None,
        warnings=(
            *(text for eye in eyes for text in eye.warnings),
            *screen_warnings(stated, screen),
            *recording.warnings,
        ),
        **tables,
    )


def _screen(display: dict[str, Any], path: Path) -> Screen | None:
    def lengths(key: str) -> list[float]:
        value = display.get(key, "n/a")
        return (
            []
            if value == "n/a"
            else [float(part) for part in (value if isinstance(value, list) else [value])]
        )

    try:
        pixels, metres, distance = (
            lengths("ScreenResolution"),
            lengths("ScreenSize"),
            lengths("ScreenDistance"),
        )
        width_mm, height_mm = (1000 * length for length in metres) if metres else (None, None)
        distance_mm = 1000 * float(np.linalg.norm(distance)) or None
        return Screen(int(pixels[0]), int(pixels[1]), width_mm, height_mm, distance_mm) if pixels else None
    except (ValueError, TypeError, IndexError):
        raise InputError(
            f"{path.name}: StimulusPresentation in the _events.json should give ScreenResolution and "
            "ScreenSize as two positive numbers each, and ScreenDistance as one. Mend it."
        ) from None


def _side_by_side(one: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Join two eyes by time, the nth row of a repeated time with the other's nth."""
    if one["time"].equals(other["time"]):
        return pd.concat([one, other.drop(columns="time")], axis=1)
    one, other = (frame.assign(repeat=frame.groupby("time").cumcount()) for frame in (one, other))
    return one.merge(other, on=["time", "repeat"], how="outer").drop(columns="repeat")


def _headerless(path: Path, facts: dict[str, Any], needed: list[str], settings: ReadSettings) -> TextGrid:
    names = facts.get("Columns")
    if not isinstance(names, list) or not set(needed) <= set(names):
        raise InputError(f"{path.name}: Columns in its JSON file must list {', '.join(needed)}. Mend it.")
    _, text = next(texts_of(InputFile(path), settings.encoding, MAX_RECORDING_BYTES))
    return TextGrid(text, names, "\t", int(text.lines[0].split("\t") == names))


class _Eye:
    """One eye's files."""

    def __init__(
        self, path: Path, display: dict[str, Any], screen: Screen | None, settings: ReadSettings
    ) -> None:
        self.path, self.facts, self._settings = path, description(path), settings
        grid = _headerless(path, self.facts, list(_ROLES)[:3], settings)
        present = {role: grid.names.index(name) for name, role in _ROLES.items() if name in grid.names}
        table = grid.read({role: Column(position, "number") for role, position in present.items()})
        self.warnings, self._numbers = table.warnings, table.numbers
        self._numbers["x"], self._numbers["y"] = self._in_pixels(display, screen)
        recorded = str(self.facts.get("RecordedEye")).lower()
        self._eye = recorded if recorded in ("left", "right") else "both"
        suffix = "" if self._eye == "both" else f"_{self._eye}"
        columns = {
            role if role == "time" else role + suffix: values for role, values in self._numbers.items()
        }
        self.samples = pd.DataFrame(columns, copy=False)

    def _in_pixels(self, display: dict[str, Any], screen: Screen | None) -> tuple[Floats, Floats]:
        x, y, name = self._numbers["x"], self._numbers["y"], self.path.name
        system = self.facts.get("SampleCoordinateSystem", "gaze-on-screen")
        unit = str(self.facts.get("x_coordinate", {}).get("Units", "pixel"))
        if system != "gaze-on-screen":
            raise InputError(
                f"{name} holds {system} coordinates. gazeprep needs gaze-on-screen; convert them."
            )
        if unit.lower() not in _PIXELS:
            if not self._settings.gaze_unit:
                raise InputError(
                    f"{name} gives gaze in {unit!r}. Say what that is with --gaze-unit (`gaze_unit`)."
                )
            return to_pixels(self._settings.gaze_unit, screen, name)(x, y)
        origin = set(display.get("ScreenOrigin", ["top", "left"]))
        if origin == {"top", "left"}:
            return x, y
        centred_x, centred_y = to_pixels("psychopy-pix", screen, name)(x, y)
        if origin == {"center"}:
            return centred_x, centred_y
        if origin == {"bottom", "left"} and screen:
            return x, screen.height_px - y
        raise InputError(
            f"{name}: the ScreenOrigin {sorted(origin)} is not read. Convert gaze to count from the top left."
        )

    def add_events(self, events: dict[str, list[pd.DataFrame]], unit: str) -> list[Message]:
        """Add the tracker's events of each kind to `events`; gives its messages."""
        for path in bids_tables(self.path, "physioevents"):
            facts = description(self.path, "physioevents")
            sheet = sheet_of(_headerless(path, facts, ["onset"], self._settings))
            times, onset = to_ms(self._numbers["time"], unit), to_numbers(sheet["onset"])
            if facts.get("OnsetSource") == "n/a":  # then onsets are row numbers
                onset = times[0] + onset * 1000 / self.facts["SamplingFrequency"]
            else:
                onset = to_ms(onset, unit)
            if "trial_type" in sheet and "duration" in sheet:
                self._add_spans(events, sheet, onset, times)
            texts = to_labels(sheet["message"]) if "message" in sheet else pd.Series()
            return [
                (at, text) for at, text in zip(onset.tolist(), texts, strict=False) if isinstance(text, str)
            ]
        return []

    def _add_spans(
        self, events: dict[str, list[pd.DataFrame]], sheet: pd.DataFrame, onset: Floats, times: Floats
    ) -> None:
        kinds, duration = sheet["trial_type"].str.lower(), to_numbers(sheet["duration"])
        # The standard says seconds, but converters also write the tracker's milliseconds.
        usual = typical(duration[(kinds == "fixation").to_numpy()])
        duration = to_ms(duration, fitting_unit(usual, FIXATION_DURATIONS_MS) or "s")
        x, y = self._numbers["x"], self._numbers["y"]
        for kind, parts in events.items():
            rows = np.flatnonzero((kinds == kind).to_numpy() & (duration >= 0))
            first, stop = (
                np.searchsorted(times, at - 1e-6) for at in (onset[rows], onset[rows] + duration[rows])
            )
            ends = np.clip([first, stop - 1], 0, len(times) - 1)
            places = {
                "fixation": {"x": _means(x, first, stop), "y": _means(y, first, stop)}
                if kind == "fixation"
                else {},
                "saccade": {
                    "start_x": x[ends[0]],
                    "start_y": y[ends[0]],
                    "end_x": x[ends[1]],
                    "end_y": y[ends[1]],
                },
            }
            if len(rows):
                parts.append(event_table(self._eye, onset[rows], duration[rows], **places.get(kind, {})))


def _means(values: Floats, first: Any, stop: Any) -> Floats:
    totals, counts = (np.append(0, np.cumsum(terms)) for terms in (np.nan_to_num(values), ~np.isnan(values)))
    known = counts[stop] - counts[first]
    return (totals[stop] - totals[first]) / np.where(known, known, np.nan)


def _task_events(path: Path, recording: Recording, start_time_s: float) -> Iterator[Message]:
    """The run's `_events.tsv`, whose seconds count from a moment `start_time_s` before the first sample."""
    for table in bids_tables(path, "events"):
        sheet = read_sheet(table, expect=["onset", "duration"])
        if "onset" not in sheet or "duration" not in sheet:
            raise InputError(f"{table.name} needs the columns onset and duration. Mend it.")
        start = recording.samples["time_ms"].iloc[0] + 1000 * (to_numbers(sheet["onset"]) - start_time_s)
        end = start + 1000 * np.nan_to_num(to_numbers(sheet["duration"]))
        kinds = sheet["trial_type"].fillna("") if "trial_type" in sheet else [""] * len(sheet)
        for kind, start_ms, end_ms in zip(kinds, start, end, strict=True):
            if not np.isnan(start_ms):
                yield start_ms, f"StimulusStart {kind}".strip()
                yield end_ms, f"StimulusEnd {kind}".strip()
