"""What the readers ask of a table, and a data frame as such a table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Literal, NamedTuple, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gazeprep.core.array_types import Floats
from gazeprep.readers.files import OtherContentError
from gazeprep.readers.tables.cell_values import clean_text, parse_numbers

SAMPLE_ROWS = 100
# More than a spreadsheet holds, and twice the widest export of area hits.
MAX_COLUMNS = 20_000
Rows = NDArray[np.intp]


class Column(NamedTuple):
    """A column to read, and as what.

    A `measure` is a number that never reaches the thousands, such as a pupil size, so "3,087" is no riddle.
    A `label` is text that mostly repeats the row above.
    `part` picks one number from cells such as "(0.35, 0.25)".
    """

    position: int
    kind: Literal["number", "measure", "label", "text"]
    part: int | None = None

    @property
    def is_plain_number(self) -> bool:
        return self.kind in ("number", "measure") and self.part is None


class LabelRuns(NamedTuple):
    """A column as the rows at which its text may change, and the text from each of them on."""

    starts: Rows
    cells: pa.Array

    @classmethod
    def of(cls, cells: pa.Array) -> LabelRuns:
        runs = pc.run_end_encode(cells)
        return cls(np.append(0, runs.run_ends.to_numpy())[:-1], runs.values)


class Note(NamedTuple):
    """A line that is no row of the table, and the number of rows above it."""

    row: int
    cells: list[str]


@dataclass
class Table:
    """Columns that were read, under the names they were asked by."""

    lines: NDArray[np.int64]
    numbers: dict[str, Floats] = field(default_factory=dict)
    texts: dict[str, pa.Array] = field(default_factory=dict)
    labels: dict[str, LabelRuns] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def put_text(
        self, name: str, column: Column, cells: pa.Array, decimal: str | None, place: Callable[[int], str]
    ) -> None:
        """Store a column from its text. `place` names the cell on a line, for a message."""
        if column.kind == "text":
            self.texts[name] = cells
        elif column.kind == "label":
            self.labels[name] = LabelRuns.of(cells)
        else:
            if column.part is not None:
                cells, decimal = _tuple_part(cells, column.part), "."
            elif column.kind == "measure":
                cells, decimal = pc.replace_substring(cells, ",", "."), "."
            self.numbers[name] = parse_numbers(clean_text(cells), decimal, lambda row: place(self.lines[row]))


def _tuple_part(cells: pa.Array, part: int) -> pa.Array:
    parts = pc.split_pattern(pc.ascii_trim(cells, "()[] "), ",")
    return pc.list_slice(parts, part, part + 1, return_fixed_size_list=True).values


class Grid(Protocol):
    """A table whose header has been found."""

    file: str
    names: list[str]
    preamble: str
    decimal: str | None

    @property
    def first_rows(self) -> list[list[str]]:
        """The cells of the rows at the top."""

    def read(self, wanted: Mapping[str, Column], *, notes: str | None = None) -> Table:
        """Read the wanted columns. With a pattern of `notes`, lines of another width are set aside."""


def check_width(file: str, n_columns: int) -> None:
    """Refuse a table that is past the limit on columns."""
    if n_columns > MAX_COLUMNS:
        raise OtherContentError(
            f"{file} has more than {MAX_COLUMNS:,} columns, which is the limit. Save the table with a row for "
            "each trial, fixation or sample, and only the columns that you need."
        )


class FrameGrid:
    """A data frame as a table. Its lines are its rows, counted from 1."""

    preamble = ""
    decimal: str | None = None

    def __init__(self, frame: pd.DataFrame, file: str = "the data frame") -> None:
        check_width(file, frame.shape[1])
        named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self._frame = frame.reset_index(named_levels) if named_levels else frame
        self.file = file
        self.names = [str(name).strip() for name in self._frame.columns]

    @cached_property
    def first_rows(self) -> list[list[str]]:
        return [[str(cell) for cell in row] for row in self._frame.head(SAMPLE_ROWS).to_numpy()]

    def read(self, wanted: Mapping[str, Column], *, notes: str | None = None) -> Table:
        table = Table(np.arange(1, len(self._frame) + 1))
        for name, column in wanted.items():
            values = self._frame.iloc[:, column.position]
            if column.is_plain_number and pd.api.types.is_numeric_dtype(values):
                numbers = values.to_numpy(np.float64, na_value=np.nan)
                table.numbers[name] = np.where(np.isinf(numbers), np.nan, numbers)
            else:
                table.put_text(name, column, _as_text(values), None, partial(self._place, column))
        return table

    def _place(self, column: Column, row: int) -> str:
        return f"{self.file}, row {row}, column {self.names[column.position]}"


def _as_text(values: pd.Series) -> pa.Array:
    # Arrow writes the float 7.0 as "7", which is what a trial number with gaps in its column means.
    cells = pa.array(values if values.dtype.kind in "iuf" else values.astype(str), from_pandas=True)
    return joined([cells.cast(pa.string())]).fill_null("")


def joined(pieces: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Array:
    """One array from several."""
    if len(pieces) == 1 and isinstance(pieces[0], pa.Array):
        return pieces[0]
    chunks = [chunk for piece in pieces for chunk in getattr(piece, "chunks", [piece])]
    return chunks[0] if len(chunks) == 1 else pa.chunked_array(chunks, pieces[0].type).combine_chunks()
