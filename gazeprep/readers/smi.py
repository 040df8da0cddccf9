"""Event files of SMI's IDF Event Detector and BeGaze."""

from __future__ import annotations

import re
from collections.abc import Sequence

import pandas as pd
import pyarrow.compute as pc

from gazeprep.core.errors import InputError
from gazeprep.core.frames import text_column
from gazeprep.core.recording import Recording
from gazeprep.readers.dialects.dialect import Dialect
from gazeprep.readers.dialects.message_columns import message_table
from gazeprep.readers.dialects.vendor_events import event_table
from gazeprep.readers.tables.cell_values import column_key
from gazeprep.readers.tables.delimited import CUT_OFF, TextGrid
from gazeprep.readers.tables.grid import Column
from gazeprep.readers.tables.text import LINE_END, InMemory, Text
from gazeprep.settings.reading import ReadSettings

# Its signature is the line above a header.
EVENTS = Dialect(
    name="SMI events", signature=("tableheaderfor(?:fixations|saccades|blinks|userevents)",), columns={}
)
_EYES = {"L": "left", "R": "right", "B": "both"}
_POSITIONS = {
    "Fixation": {"x": "locationx", "y": "locationy"},
    "Saccade": {"start_x": "startlocx", "start_y": "startlocy", "end_x": "endlocx", "end_y": "endlocy"},
    "Blink": {},
}


def read_smi_events(text: Text, separator: str, settings: ReadSettings) -> list[Recording]:
    """Fixations, saccades, blinks and messages. Times in the file are microseconds."""
    content = "".join(map(text.decode, text.blocks(0)))
    *lines, rest = re.split(LINE_END, content)
    warnings = []
    if rest.count(separator) >= next((line.count(separator) for line in lines if line[:5] == rest[:5]), 0):
        lines.append(rest)
    elif rest:
        warnings.append(CUT_OFF)
    tables = {kind: _events(text.file, lines, kind, separator) for kind in _POSITIONS}
    fixations = tables["Fixation"]
    if fixations.empty:
        raise InputError(f"{text.file} is an SMI event file with no fixations. Run the event detector again.")
    seen_ms = fixations.groupby("eye")["duration_ms"].sum()
    if settings.eye != "auto" and settings.eye not in seen_ms:
        raise InputError(f"{text.file} has no fixations of the {settings.eye} eye. Set `eye` to auto.")
    mark = re.escape(separator)
    message = re.compile(
        rf"UserEvent{mark}.*?{mark}.*?{mark}(\d+){mark}\"?(?:# Message: *)?(.*?)[\"\s{mark}]*"
    )
    rate = re.search(r"Sample Rate:\W+(\d+)", content[:5000])
    recording = Recording(
        file=text.file,
        format=EVENTS.name,
        fixations=fixations,
        saccades=tables["Saccade"],
        blinks=tables["Blink"],
        messages=message_table(
            (int(found[1]) / 1000, found[2]) for found in map(message.fullmatch, lines) if found
        ),
        screen=settings.screen_in_force(),
        rate_hz=float(rate[1]) if rate else None,
        eye=seen_ms.idxmax() if settings.eye == "auto" else settings.eye,
        warnings=tuple(warnings),
    )
    return [recording]


def _events(file: str, lines: Sequence[str], kind: str, separator: str) -> pd.DataFrame:
    """The rows of one kind, which has a header of its own at the top of the file."""
    title = f"Table Header for {kind}s"
    header = next((lines[at + 1] for at, line in enumerate(lines[:-1]) if line.startswith(title)), "")
    names = header.split(separator)
    keys = [column_key(name) for name in names]
    # Other rows stay as empty lines, so that a bad cell is reported at its own line.
    rows = [line if line.startswith(f"{kind} ") else "" for line in lines]
    roles = {"eye": "eventtype", "start": "start", "end": "end", **_POSITIONS[kind]}
    if not any(rows):
        return getattr(Recording(file=file, format=""), f"{kind.lower()}s")
    if missing := [key for key in roles.values() if key not in keys]:
        raise InputError(f"{file}: the {title} has no column {missing[0]!r}. Export the events again.")
    grid = TextGrid(
        Text(InMemory(file, "\n".join(rows).encode()), "utf_8"), names, separator, 0, by_tracker=False
    )
    table = grid.read(
        {role: Column(keys.index(key), "text" if role == "eye" else "number") for role, key in roles.items()}
    )
    kept = pc.not_equal(table.texts["eye"], "").to_numpy(zero_copy_only=False)
    if (faulty := kept & ~(table.numbers["end"] >= table.numbers["start"])).any():
        raise InputError(
            f"{file}, line {table.lines[faulty][0]}: the event has no end after its start. Mend it."
        )
    numbers = {role: values[kept] for role, values in table.numbers.items()}
    start, end = numbers.pop("start"), numbers.pop("end")
    events = event_table("both", start / 1000, (end - start) / 1000, **numbers)
    eyes = [_EYES.get(name.strip()[-1:], "both") for name in table.texts["eye"].filter(kept).to_pylist()]
    return events.assign(eye=text_column(eyes)).sort_values("start_ms", kind="stable", ignore_index=True)
