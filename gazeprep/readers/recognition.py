"""Telling from its header what kind of table a file holds, and reading it as such."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from gazeprep.core.errors import InputError, listing
from gazeprep.core.recording import Recording
from gazeprep.readers import smi
from gazeprep.readers.dialects import catalogue
from gazeprep.readers.dialects.dialect import Dialect, mapped_positions
from gazeprep.readers.dialects.fixation_catalogue import FIXATION_DIALECTS, PLAIN_FIXATIONS
from gazeprep.readers.dialects.not_recordings import why_no_recording
from gazeprep.readers.dialects.recordings import read_dialect
from gazeprep.readers.files import MAX_RECORDING_BYTES, InputFile
from gazeprep.readers.fixation_table import read_fixation_table, useful_columns
from gazeprep.readers.online.gorilla import GORILLA, read_gorilla
from gazeprep.readers.online.jspsych import JSPSYCH, read_jspsych
from gazeprep.readers.online.mouselab import MOUSELAB_EVENTS, read_mouselab
from gazeprep.readers.side_files import message_file
from gazeprep.readers.tables.cell_values import column_key
from gazeprep.readers.tables.delimited import TextGrid
from gazeprep.readers.tables.grid import SAMPLE_ROWS, Grid
from gazeprep.readers.tables.sheet import (
    check_whole,
    find_column,
    grid_of,
    read_sheet,
    sheet_of,
    texts_of,
    to_numbers,
)
from gazeprep.readers.tables.text import Text, split_cells
from gazeprep.settings.reading import ReadSettings

# A dialect, or the reason why a table is no recording.
Kind = Dialect | str
FirstRows = Callable[[], Sequence[Sequence[str]]]
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_TOTALS = re.compile(
    r"total(?:fix|dwell|gaze|visit|look|duration).*|(?:dwell|gaze|look|fix)(?:time)?(?:left|right)"
)
_ONLINE = {JSPSYCH: read_jspsych, GORILLA: read_gorilla, MOUSELAB_EVENTS: read_mouselab}
# These are read whole, as tables that a person may have saved.
_SIGNED_SHEETS = (*FIXATION_DIALECTS, *_ONLINE)
_SHEETS = (PLAIN_FIXATIONS, *_SIGNED_SHEETS)
_FIXATION_LIST = "is Gazepoint's list of fixations. Use the all_gaze.csv that is exported with it."


class _Found(NamedTuple):
    """A table of a known kind, and what reads it."""

    kind: Kind
    read: Callable[[], list[Recording]]


def holds_recording(file: InputFile, settings: ReadSettings) -> bool:
    """Whether a file is a table of samples or fixations."""
    # Folders hold many MATLAB and JSON files, and only reading one whole would tell what it is.
    if file.is_matlab or (file.is_json and b"trial_type" not in file.head):
        return False
    if file.is_json and b'"webgazer_data"' in file.head:
        return True
    kinds = (found.kind for found in _tables(file, settings) if isinstance(found.kind, Dialect))
    kind = next(kinds, None)
    # SMI's tools write "<name> Samples.txt" and "<name> Events.txt" of one recording, which must count once.
    events = file.path.with_name(file.name.replace("Samples", "Events"))
    return kind is not None and not (
        kind is catalogue.SMI_SAMPLES and events != file.path and events.is_file()
    )


def read_tables(file: InputFile, settings: ReadSettings) -> list[Recording]:
    """The recordings in a text file, a Parquet file or the sheets of a workbook."""
    tables = list(_tables(file, settings))
    if not tables:
        raise _unknown_file(file, settings)
    usable = [found for found in tables if isinstance(found.kind, Dialect)] or tables
    recordings = [recording for found in usable for recording in found.read()]
    if any(found.kind in _SHEETS for found in usable):
        check_whole(file)
    return recordings


def read_grid(grid: Grid, settings: ReadSettings) -> list[Recording]:
    """The recordings in a table whose header is known."""
    kind = _kind_of(grid.names, lambda: grid.first_rows, settings)
    if kind is None:
        raise _unknown(grid.file, grid.names)
    return _read(grid, kind, settings, None)


def _read(grid: Grid, kind: Kind, settings: ReadSettings, path: Path | None) -> list[Recording]:
    if isinstance(kind, str):
        raise InputError(f"{grid.file} {kind}")
    if kind in (PLAIN_FIXATIONS, catalogue.PLAIN_SAMPLES):
        _check_mapping(grid, settings)
    if kind in _ONLINE:
        return _ONLINE[kind](sheet_of(grid), settings)
    if kind in _SHEETS:
        return read_fixation_table(sheet_of(grid, useful_columns(grid.names, kind, settings)), kind, settings)
    if not (path and kind.message_columns and (side_file := message_file(path))):
        return read_dialect(grid, kind, settings)
    messages = _messages_in(side_file, *kind.message_columns, settings)
    # Only the Titta dialect keeps to the system clock, which the messages use.
    return read_dialect(
        grid, catalogue.TITTA if kind is catalogue.PRO_SDK else kind, settings, messages=messages
    )


def _messages_in(
    path: Path, time_name: str, text_name: str, settings: ReadSettings
) -> list[tuple[float, str]]:
    sheet = read_sheet(path, expect=[time_name, text_name], encoding=settings.encoding)
    time, text = find_column(sheet, time_name), find_column(sheet, text_name)
    if time is None or text is None:
        raise InputError(f"{path.name} should have the columns {time_name} and {text_name}. Mend or move it.")
    sheet = sheet.dropna(subset=[time, text])
    return list(zip(to_numbers(sheet[time]).tolist(), sheet[text], strict=True))


def _tables(file: InputFile, settings: ReadSettings) -> Iterator[_Found]:
    if grid := grid_of(file, settings.encoding):
        if kind := _kind_of(grid.names, lambda: grid.first_rows, settings):
            yield _Found(kind, partial(_read, grid, kind, settings, file.path))
        return
    for _, text in texts_of(file, settings.encoding, MAX_RECORDING_BYTES):
        if found := _find_table(text, settings, file.path):
            yield found


def _find_table(text: Text, settings: ReadSettings, path: Path) -> _Found | None:
    """The first line that is a known header, or the first row of a table that has none."""

    def found(kind: Kind, names: list[str], separator: str, first_line: int) -> _Found:
        def read() -> list[Recording]:
            grid = TextGrid(text, names, separator, first_line, by_tracker=kind not in _SHEETS)
            return _read(grid, kind, settings, path)

        return _Found(kind, read)

    def rows(separator: str, first_line: int) -> list[list[str]]:
        return [split_cells(line, separator) for line in text.lines[first_line:][:SAMPLE_ROWS] if line]

    is_numbered = any(isinstance(name, int) for name in settings.gaze_columns.values())
    numeric_lines = 0
    for line, separator, names in text.candidate_headers():
        if _is_numeric(names):
            if not numeric_lines and _is_clearview(names):
                return found(catalogue.STUDIO_2, catalogue.CLEARVIEW_COLUMNS, separator, line)
            names = [f"column {number}" for number in range(1, len(names) + 1)]
            if is_numbered and (kind := _kind_of(names, partial(rows, separator, line), settings)):
                return found(kind, names, separator, line)
            numeric_lines += 1
        elif line and smi.EVENTS.fits(column_key(text.lines[line - 1])):
            return _Found(smi.EVENTS, partial(smi.read_smi_events, text, separator, settings))
        elif all(comment.lstrip('"').startswith("#") for comment in [*text.lines, ""][line : line + 2]):
            continue  # iMotions describes its columns in comments; only the last comment can be a header
        elif kind := _kind_of(
            names, partial(rows, separator, line + 1), settings, text.lines[: min(line, 60)]
        ):
            return found(kind, names, separator, line + 1)
    return None


def _is_numeric(cells: list[str]) -> bool:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells) / 2


def _is_clearview(cells: list[str]) -> bool:
    """Sixteen numbers, with a count in second place and a validity code after each eye."""
    cells = cells[:-1] if not cells[-1] else cells
    if len(cells) != len(catalogue.CLEARVIEW_COLUMNS) or not all(map(_NUMBER.fullmatch, cells)):
        return False
    cameras = [abs(float(cells[at].replace(",", "."))) for at in (4, 5, 11, 12)]
    return cells[1].isdigit() and {cells[8], cells[15]} <= set("01234") and max(cameras) <= 1


def _kind_of(
    names: Sequence[str], rows: FirstRows, settings: ReadSettings, above: Sequence[str] = ()
) -> Kind | None:
    keys = [column_key(name) for name in names]
    header, mapped = "\n".join(keys), mapped_positions(names, settings.gaze_columns)
    if dialect := next((dialect for dialect in _SIGNED_SHEETS if dialect.fits(header)), None):
        return dialect
    if "duration" not in mapped and (kind := _vendor_kind(keys, rows, above)):
        return kind
    roles = PLAIN_FIXATIONS.positions(keys, mapped)
    has_place = bool(roles.keys() & {"option", "area", "x"})
    with_roles = "\n".join([header, *map(column_key, mapped)])
    samples = catalogue.PLAIN_SAMPLES if catalogue.PLAIN_SAMPLES.fits(with_roles) else None
    if has_place and ("duration" in roles or {"start", "end"} <= roles.keys()):
        # Samples may carry the duration of their trial or their fixation.
        return samples if samples and _repeats(rows(), roles.get("duration")) > 0.6 else PLAIN_FIXATIONS
    # A log can have these columns too, but it has only one row for each trial.
    is_ordered = not samples and has_place and {"order", "trial"} <= roles.keys()
    if is_ordered and _repeats(rows(), roles["trial"], 0) > 0.3 > _repeats(rows(), roles["order"], 0):
        return PLAIN_FIXATIONS
    return samples


def _vendor_kind(keys: Sequence[str], rows: FirstRows, above: Sequence[str]) -> Kind | None:
    header = "\n".join(keys)
    if reason := why_no_recording(header):
        return reason
    # Lines above the table count towards a signature, but only over a line that names gaze or fixations.
    if len(keys) < 2 or not re.search(
        "gaze|fixation|timestamp|eyemovement|po[rg]x|regard|rawx|interestarea", header
    ):
        return None
    with_above = "\n".join([header, *(column_key(line[:100]) for line in above)])
    dialect = next((dialect for dialect in catalogue.VENDOR_DIALECTS if dialect.fits(with_above)), None)
    if dialect is catalogue.GAZEPOINT and "fpogid" in keys and len(first := rows()) > 5:
        return _FIXATION_LIST if _repeats(first, keys.index("fpogid")) == 0 else dialect
    return dialect


def _repeats(rows: Sequence[Sequence[str]], position: int | None, min_rows: int = 8) -> float:
    """The share of rows in which a column has the cell of the row above."""
    cells = [row[position] for row in rows if position is not None and position < len(row)]
    return sum(one == other for one, other in pairwise(cells)) / max(len(cells), min_rows, 1)


def _check_mapping(grid: Grid, settings: ReadSettings) -> None:
    for role in settings.gaze_columns.keys() - mapped_positions(grid.names, settings.gaze_columns).keys():
        raise InputError(
            f"{grid.file} has no column {settings.gaze_columns[role]!r}, which [gaze_columns] gives for {role}. "
            f"Its columns are {listing(grid.names, 30)}."
        )


def _unknown_file(file: InputFile, settings: ReadSettings) -> InputError:
    if grid := grid_of(file, settings.encoding):
        return _unknown(file.name, grid.names)
    first = next(texts_of(file, settings.encoding, MAX_RECORDING_BYTES), None)
    lines = list(first[1].candidate_headers()) if first else []
    if lines and _is_numeric(
        cells := max((names for line, _, names in lines if line == lines[0][0]), key=len)
    ):
        return InputError(
            f"{file.name} has {len(cells)} columns of numbers and no header. Give their numbers in study.toml "
            "under [gaze_columns], as in time = 1, x = 2 and y = 3."
        )
    widest = max((names for _, separator, names in lines if separator != " "), key=len, default=[])
    return _unknown(file.name, widest if all(name.isprintable() for name in widest) else [])


def _unknown(file: str, names: Sequence[str]) -> InputError:
    if totals := [name for name in names if _TOTALS.fullmatch(column_key(name))]:
        return InputError(
            f"{file} holds only totals of gaze ({listing(totals, 3)}), with no order of looks. "
            "Export the single fixations or the samples instead."
        )
    found = f"Its columns are {listing((name[:40] for name in names if name), 30)}. " if names else ""
    return InputError(
        f"{file} is not in a format that gazeprep knows. {found}A plain table of samples needs time_ms, x and y; "
        "one of fixations needs trial, duration_ms, and option or area or x and y. Map other names in "
        "study.toml under [gaze_columns]."
    )
