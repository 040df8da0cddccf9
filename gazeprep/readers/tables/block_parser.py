"""Parsing one block of delimited lines.

Arrow does it or, in large plain files, `scanner`. A block that they cannot take (uneven rows, a number in
another style) goes through the `csv` module, which either mends it or names the line at fault.
"""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from gazeprep.core.errors import InputError
from gazeprep.readers.tables.cell_values import MISSING_NUMBERS
from gazeprep.readers.tables.grid import Column, Note, Table, joined

# A block's table, and the number of lines in the block.
Parsed = tuple[Table, int]


@dataclass(frozen=True, kw_only=True)
class BlockParser:
    """How a file's rows are written, and which of their columns are wanted.

    A row has `width` cells. With `notes`, a line of another width is set aside; without, it is a row whose
    empty cells at the end were added or left off.
    """

    file: str
    names: list[str]
    wanted: Mapping[str, Column]
    separator: str
    decimal: str | None
    width: int
    quoted: bool
    notes: bool
    compiled: bool

    def parse_in_bulk(self, block: bytearray) -> Parsed | None:
        """Parse on any thread, counting lines from 0. None where that fails or could be wrong."""
        if self.notes:  # each session in such a log repeats the header
            block = block.replace(self.separator.join(self.names).encode(), b"")
        has_quotes = self.quoted and b'"' in block
        if self.compiled and not has_quotes:
            from gazeprep.readers.tables.scanner import scan  # Small files start without numba.

            if parsed := scan(
                block, self.wanted, self.separator, self.decimal or ".", self.width, self.notes
            ):
                return parsed
        if has_quotes and f'{self.separator} "'.encode() in block:
            return None
        try:
            table, n_lines = self._parse_with_arrow(block, has_quotes)
        except (pa.ArrowInvalid, pa.ArrowKeyError, InputError):
            return None
        # A quote that joins lines is a cell with a line break, or else a slip that swallows rows.
        if has_quotes and n_lines != len(block.splitlines()):
            return None
        return None if any(np.isinf(values).any() for values in table.numbers.values()) else (table, n_lines)

    def _parse_with_arrow(self, block: bytearray, has_quotes: bool) -> Parsed:
        odd_rows: list[Any] = []

        def set_aside(row: Any) -> str:
            odd_rows.append(row)
            return "skip"

        parsed = self._arrow_table(block, has_quotes, set_aside if self.notes else None)
        n_lines = parsed.num_rows + len(odd_rows)
        table = Table(np.delete(np.arange(n_lines), [row.number - 1 for row in odd_rows]))
        for earlier, row in enumerate(odd_rows):
            table.notes.append(Note(row.number - 1 - earlier, row.text.split(self.separator)))
        for name, column in self.wanted.items():
            values = joined([parsed[str(column.position)]])
            if pa.types.is_string(values.type):
                table.put_text(name, column, values, self.decimal, str)
            else:
                table.numbers[name] = values.to_numpy(zero_copy_only=False)
        return table, n_lines

    def _arrow_table(
        self, block: bytearray, has_quotes: bool, on_odd_row: Callable[[Any], str] | None
    ) -> pa.Table:
        columns = self.wanted.values()
        types = {str(column.position): pa.float64() for column in columns}
        types |= {str(column.position): pa.string() for column in columns if not column.is_plain_number}
        positions = [str(position) for position in range(self.width)]
        return arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(column_names=positions, use_threads=False, block_size=len(block) + 1),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                quote_char='"' if has_quotes else False,
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_row,
            ),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=MISSING_NUMBERS,
                decimal_point=self.decimal or ".",
            ),
        )

    def parse_by_row(self, text: str, first_line: int) -> Parsed:
        """Parse row by row."""
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        rows: dict[int, list[str]] = {}
        notes, line = [], first_line
        try:
            for cells in reader:
                if self.notes and len(cells) != self.width:
                    notes += [Note(len(rows), cells)] if cells else []
                elif cells and not self._repeats_header(cells):
                    rows[line] = self._filled_out(cells, line)
                line = first_line + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{self.file}, line {line}: the row cannot be split ({error}). Look for a stray quote."
            ) from None
        table = Table(np.array(list(rows), np.int64), notes=notes)
        for name, column in self.wanted.items():
            texts = pa.array([row[column.position] for row in rows.values()], pa.string())
            table.put_text(name, column, texts, self.decimal, self._places(column))
        return table, reader.line_num

    def _places(self, column: Column) -> Callable[[int], str]:
        return lambda line: f"{self.file}, line {line}, column {self.names[column.position]}"

    def _repeats_header(self, cells: list[str]) -> bool:
        """As where files were joined; a byte-order mark may then cling to the first name."""
        return len(cells) > 1 and cells[1 : len(self.names)] == self.names[1:]

    def _filled_out(self, cells: list[str], line: int) -> list[str]:
        if any(cell.strip() for cell in cells[len(self.names) :]):
            raise InputError(
                f"{self.file}, line {line} has {len(cells)} cells, but the header has {len(self.names)}. "
                f"Put cells that contain {self.separator!r} in quotes, or name the extra column."
            )
        return cells + [""] * (len(self.names) - len(cells))
