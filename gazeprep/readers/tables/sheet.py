"""Tables that a person saved: logs, fixation tables and the like."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gazeprep.core.array_types import Flags, Floats
from gazeprep.core.errors import InputError, listing
from gazeprep.core.frames import frame_of, text_column
from gazeprep.readers.files import MIB, InputFile
from gazeprep.readers.tables.cell_values import (
    MISSING_LABELS,
    clean_text,
    column_key,
    parse_numbers,
    whole_labels,
)
from gazeprep.readers.tables.delimited import TextGrid
from gazeprep.readers.tables.eprime_log import eprime_rows, is_eprime_log
from gazeprep.readers.tables.grid import Column, FrameGrid, Grid, check_width, joined
from gazeprep.readers.tables.nested import json_table, matlab_table
from gazeprep.readers.tables.text import Text

MAX_SHEET_BYTES = 1024 * MIB
_PARQUET = b"PAR1"
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_sheet(
    source: str | os.PathLike[str] | pd.DataFrame, *, expect: Iterable[str] = (), encoding: str | None = None
) -> pd.DataFrame:
    """Read a table as a person saved it: delimited text, a workbook, Parquet, JSON, MATLAB or an E-Prime log.

    Parameters
    ----------
    expect
        Names that the header may have. They tell it from title rows, and pick a workbook's sheet.

    Returns
    -------
    Stripped text, null where a cell is empty, indexed by line number. Empty rows are left out.
    """
    if isinstance(source, pd.DataFrame):
        return sheet_of(FrameGrid(source))
    file = InputFile(source)
    expected = {column_key(name) for name in expect}
    if grid := grid_of(file, encoding, expected):
        return sheet_of(grid)
    texts = dict(texts_of(file, encoding, MAX_SHEET_BYTES))
    if "" in texts and is_eprime_log(texts[""]):
        return eprime_rows(texts[""])
    headers = {name: _find_header(text, expected) for name, text in texts.items()}
    if not headers:
        raise InputError(f"{file.name} has no cells. Save the table again.")
    header = max(headers.values(), key=lambda header: header.matches)
    twins = [name for name, other in headers.items() if other.names == header.names]
    if len(twins) > 1:
        raise InputError(
            f"{file.name}: the sheets {listing(twins)} have the same columns. Put the rows on one sheet."
        )
    sheet = sheet_of(TextGrid(header.text, header.names, header.separator, header.line + 1, by_tracker=False))
    check_whole(file)
    return sheet


def check_whole(file: InputFile) -> None:
    """Refuse a table whose end was found missing. Unlike a tracker's log, it can be saved again."""
    if file.cut_short:
        raise InputError(f"{file.name}: the file ends early. Copy the file again.")


def texts_of(file: InputFile, encoding: str | None, max_bytes: int) -> Iterator[tuple[str, Text]]:
    """The sheets of a workbook by name, or else the file's own text, of `max_bytes` at most."""
    if file.head.startswith(_WORKBOOK):
        from gazeprep.readers.tables.workbook import sheet_texts  # Text files start without its library.

        yield from sheet_texts(file)
    else:
        yield "", Text(file, encoding, max_bytes)


def grid_of(file: InputFile, encoding: str | None, expected: Iterable[str] = ()) -> FrameGrid | None:
    """The table in a file that names its own columns; None for text and workbooks."""
    if file.is_matlab:
        return FrameGrid(matlab_table(file, set(expected)), file.name)
    if file.is_json:
        return FrameGrid(json_table(file, encoding), file.name)
    return _parquet_grid(file) if file.head.startswith(_PARQUET) else None


def _parquet_grid(file: InputFile) -> FrameGrid:
    from pyarrow import parquet  # slow to load, and seldom needed

    try:
        with file.seekable() as stream:
            check_width(file.name, parquet.read_metadata(stream).num_columns)
            return FrameGrid(pd.read_parquet(stream), file.name)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name} cannot be read as Parquet ({error}). Write it again.") from None


class _Header(NamedTuple):
    text: Text
    line: int
    separator: str
    names: list[str]
    matches: int


def _find_header(text: Text, expected: set[str]) -> _Header:
    """The line with most of the expected names, or else the first that is about as full as the rows."""
    candidates = [
        _Header(
            text,
            line,
            separator,
            names,
            len(expected.intersection(map(column_key, names))) if expected else 0,
        )
        for line, separator, names in text.candidate_headers()
    ]
    if not candidates:
        line = next((number for number, line in enumerate(text.lines) if line.strip()), None)
        if line is None:
            raise InputError(f"{text.file} has no header line. Save the table again, as CSV.")
        return _Header(text, line, ",", [text.lines[line].strip().strip('"')], 0)
    most = max(header.matches for header in candidates)
    if most > 1:
        return next(header for header in candidates if header.matches == most)
    shapes = Counter((header.separator, len(header.names)) for header in candidates)
    separator, _ = max(shapes, key=lambda shape: (shape[0] != " ", shapes[shape], shape[1]))
    filled = [
        (header, sum(map(bool, header.names))) for header in candidates if header.separator == separator
    ]
    fullest = max(count for _, count in filled)
    return next(header for header, count in filled if count >= 0.7 * fullest)


def sheet_of(grid: Grid, positions: Iterable[int] | None = None) -> pd.DataFrame:
    """A table's cells, of all columns or of some, in the form that `read_sheet` gives."""
    wanted = range(len(grid.names)) if positions is None else sorted(positions)
    table = grid.read({str(position): Column(position, "text") for position in wanted})
    columns: dict[str, pa.Array] = {}
    repeated, filled = [], np.zeros(len(table.lines), bool)
    # jsPsych writes a lone quote, or JavaScript's words, where a trial lacks a value.
    is_jspsych = {"trialtype", "trialindex"} <= set(map(column_key, grid.names))
    blanks = pa.array(["", '"', "undefined", "null"] if is_jspsych else [""])
    for position in wanted:
        name = grid.names[position]
        cells = clean_text(table.texts[str(position)])
        present = pc.invert(pc.is_in(cells, blanks))
        cells = pc.if_else(present, cells, None)
        if (not name and cells.null_count == len(cells)) or (name in columns and columns[name].equals(cells)):
            continue
        if name in columns:
            repeated.append(name)
            name = f"{name} (column {position + 1})"
        columns[name or f"column {position + 1}"] = cells
        filled |= present.to_numpy(zero_copy_only=False)
    kept = {
        name: text_column(cells if filled.all() else cells.filter(filled)) for name, cells in columns.items()
    }
    sheet = frame_of(kept)
    sheet.index = pd.Index(table.lines[filled], name="line")
    sheet.attrs = {"file": grid.file, "decimal": grid.decimal, "repeated": tuple(repeated)}
    return sheet


def find_column(sheet: pd.DataFrame, *names: str) -> str | None:
    """The column that has the first of `names`, in any letter case, spacing or punctuation."""
    for name in names:
        fitting = [column for column in sheet.columns if column_key(column) == column_key(name)]
        fitting = [name] if name in fitting else fitting
        if len(fitting) > 1 or (fitting and fitting[0] in sheet.attrs.get("repeated", ())):
            raise InputError(
                f"{sheet.attrs['file']} has more than one column {name!r}. Rename or delete one."
            )
        if fitting:
            return fitting[0]
    return None


def to_numbers(column: pd.Series) -> Floats:
    """A sheet's column as floats, NaN where missing. A bad or ambiguous cell is an `InputError`."""
    return parse_numbers(_cells(column), column.attrs.get("decimal"), lambda row: place_of(column, row))


def to_labels(column: pd.Series) -> pd.Series:
    """A sheet's column as labels to match by: "7.0" is "7", and the usual spellings of NA are null."""
    coded = pc.dictionary_encode(_cells(column))
    labels = whole_labels(coded.dictionary)
    labels = pc.if_else(pc.is_in(labels, pa.array(MISSING_LABELS)), None, labels)
    result = pd.Series(text_column(labels.take(coded.indices)), column.index, name=column.name)
    result.attrs = column.attrs
    return result


def is_any(column: pd.Series, *keys: str) -> Flags:
    """Where a sheet's cell is one of these words, in any letter case, spacing or punctuation."""
    codes, cells = column.factorize()
    return np.array([*(column_key(cell) in keys for cell in cells), False])[codes]


def place_of(column: pd.Series, row: int) -> str:
    """File, line and column of a cell, for a message."""
    return f"{column.attrs.get('file', 'the table')}, line {column.index[row]}, column {column.name}"


def _cells(column: pd.Series) -> pa.Array:
    return joined([pa.array(column, from_pandas=True).cast(pa.string())])
