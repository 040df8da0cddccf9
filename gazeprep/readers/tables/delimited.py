"""The one reader of delimited text.

Arrow parses blocks of lines on several threads. A block that it cannot take (uneven rows, a number in
another style) goes through the `csv` module, which either mends it or names the line at fault.
"""

from __future__ import annotations

import csv
import io
import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from gazeprep.errors import InputError
from gazeprep.readers.tables.cells import MISSING_NUMBERS, decimal_mark
from gazeprep.readers.tables.grid import SAMPLE_ROWS, Column, Flag, Note, Table, joined
from gazeprep.readers.tables.text import Text, split_cells

_THREADS = min(os.cpu_count() or 1, 8)
_QUOTED_CELL = re.compile(r'(?:^|\t)"[^"\t]*"(?:\t|$)')
_UNUSED = Flag(np.empty(0, np.intp), np.empty(0, np.intp))
_ARROW_TYPES = {
    "number": pa.float64(),
    "measure": pa.float64(),
    "flag": pa.int8(),
    "label": pa.dictionary(pa.int32(), pa.string()),
    "text": pa.string(),
}


class TextGrid:
    """Delimited text whose rows start at `first_line`, counted from 0.

    A tracker's log can end in the middle of a row; with `may_be_cut` such a row is dropped with a warning.
    """

    def __init__(
        self, text: Text, names: list[str], separator: str, first_line: int, *, may_be_cut: bool = True
    ) -> None:
        self.file, self.names = text.file, names
        self._text, self._separator, self._first_line = text, separator, first_line
        self._may_be_cut = may_be_cut
        self.preamble = "\n".join(text.lines[: max(first_line - 1, 0)])
        lines = [line for line in text.lines[first_line:] if line.strip()][:SAMPLE_ROWS]
        self.first_rows = [split_cells(line, separator) for line in lines]
        self.decimal = decimal_mark({cell for row in self.first_rows for cell in row})
        # Trackers write tabs and quote nothing, so a lone quote there is a key press or an inch.
        self._quoted = separator != "\t" or not may_be_cut or any(_QUOTED_CELL.search(line) for line in lines)
        # Some programs end the header with a separator and not the rows, or the other way round.
        self._named = max((position + 1 for position, name in enumerate(names) if name), default=0)
        widths = Counter(len(row) for row in self.first_rows if len(row) >= self._named)
        usual = widths.most_common(1)[0][0] if widths else len(names)
        self._width = usual if not any(any(row[len(names) :]) for row in self.first_rows) else len(names)

    def read(self, wanted: Mapping[str, Column], *, notes: bool = False) -> Table:
        """Read the wanted columns. With `notes`, lines of another width are set aside, not rows."""
        cut: list[bytes] = []
        parts, line = [], self._first_line + 1
        blocks = self._whole_rows(notes, cut)
        for block, part in _in_threads(partial(self._parse_quickly, wanted, notes), blocks):
            if part is None:
                part, n_lines = self._parse_carefully(wanted, notes, block, line)
            else:
                n_lines = len(part.lines) + len(part.notes)
                part.lines += line
            parts.append(part)
            line += n_lines
        table = _stacked(parts)
        if cut:
            table.warnings.append("The last row is cut off; it was dropped and the rest was read.")
        return table

    def _whole_rows(self, notes: bool, cut: list[bytes]) -> Iterator[bytes]:
        blocks = self._text.blocks(self._first_line)
        last = next(blocks)
        for block in blocks:
            if self._quoted and last.count(b'"') % 2 and len(last) < 4 * len(block):
                last += block  # the break fell inside a quoted cell
            else:
                yield last
                last = block
        body = last.rstrip(b"\r\n\0")
        start = max(body.rfind(b"\n"), body.rfind(b"\r")) + 1
        if self._may_be_cut and self._is_cut(body[start:], notes, ended=len(body) < len(last.rstrip(b"\0"))):
            cut.append(body[start:])
            body = body[:start]
        yield body

    def _is_cut(self, line: bytes, notes: bool, *, ended: bool) -> bool:
        text = line.decode(errors="replace")
        cells = split_cells(text, self._separator)
        if notes and (ended or any(re.search("[a-mo-zA-Z]", cell) for cell in cells[:2])):
            return False
        open_ended = (self._quoted and text.count('"') % 2 == 1) or re.search(
            r"\([-\d][^)]*$", text
        ) is not None
        ragged = sum(len(row) < self._named for row in self.first_rows) > 1 and not notes
        return any(cells) and ((len(cells) < self._named and not ragged) or (open_ended and not ended))

    def _parse_quickly(self, wanted: Mapping[str, Column], notes: bool, block: bytes) -> Table | None:
        """Parse with Arrow; None where that fails or could be wrong. Lines count from the block's start."""
        odd_rows: list[Any] = []

        def set_aside(row: Any) -> str:
            odd_rows.append(row)
            return "skip"

        if notes and self._first_line:  # each block of such a log may repeat the header
            block = block.replace(self._text.lines[self._first_line - 1].encode(), b"")
        quoted = self._quoted and b'"' in block
        if quoted and (self._separator + ' "').encode() in block:
            return None
        try:
            parsed = self._arrow_table(wanted, block, quoted, set_aside if notes else None)
        except (pa.ArrowInvalid, pa.ArrowKeyError):
            return None
        n_lines = parsed.num_rows + len(odd_rows)
        if quoted and n_lines != len(block.splitlines()):
            return None
        table = Table(np.delete(np.arange(n_lines), [row.number - 1 for row in odd_rows]))
        table.notes = [
            Note(row.number - 1 - earlier, row.text.split(self._separator))
            for earlier, row in enumerate(odd_rows)
        ]
        try:
            for name, column in wanted.items():
                self._put_parsed(table, name, column, joined([parsed[str(column.position)]]))
        except InputError:
            return None
        return table if not any(np.isinf(values).any() for values in table.numbers.values()) else None

    def _arrow_table(
        self,
        wanted: Mapping[str, Column],
        block: bytes,
        quoted: bool,
        on_odd_row: Callable[[Any], str] | None,
    ) -> pa.Table:
        types = {
            str(column.position): _ARROW_TYPES[column.kind if column.part is None else "text"]
            for column in wanted.values()
        }
        return arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(
                column_names=list(map(str, range(self._width))), use_threads=False, block_size=len(block) + 1
            ),
            arrow_csv.ParseOptions(
                delimiter=self._separator,
                quote_char='"' if quoted else False,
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

    def _put_parsed(self, table: Table, name: str, column: Column, values: pa.Array) -> None:
        if column.part is not None:
            table.put_text(name, column, values, self.decimal, self.file)
        elif column.kind in ("label", "text"):
            table.texts[name] = values
        elif column.kind == "flag" and values.null_count == len(values):
            table.flags[name] = _UNUSED
        else:
            table.put(name, column, values.to_numpy(zero_copy_only=False))

    def _parse_carefully(
        self, wanted: Mapping[str, Column], notes: bool, block: bytes, first_line: int
    ) -> tuple[Table, int]:
        """Parse row by row; also gives the number of lines in the block."""
        source = io.StringIO(self._text.decode(block), newline="")
        reader = csv.reader(
            source,
            delimiter=self._separator,
            quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        rows: list[list[str]] = []
        lines, odd_rows, line = [], [], first_line
        width = max(self._width, len(self.names))
        try:
            for cells in reader:
                if notes and cells and len(cells) != self._width:
                    odd_rows.append(Note(len(rows), cells))
                elif cells and not self._repeats_header(cells):
                    self._check_width(cells, line)
                    rows.append(cells + [""] * (width - len(cells)))
                    lines.append(line)
                line = first_line + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{self.file}, line {line}: the row cannot be split ({error}). Look for a stray quotation mark."
            ) from None
        table = Table(np.array(lines, np.int64), notes=odd_rows)
        for name, column in wanted.items():
            cells = pa.array([row[column.position] for row in rows], pa.string())
            place = f"{self.file}, line {{}}, column {self.names[column.position]}"
            table.put_text(name, column, cells, self.decimal, place)
        return table, reader.line_num

    def _repeats_header(self, cells: list[str]) -> bool:
        return cells[1:2] == self.names[1:2] and cells[1 : self._named] == self.names[1 : self._named]

    def _check_width(self, cells: list[str], line: int) -> None:
        if any(cell.strip() for cell in cells[len(self.names) :]):
            raise InputError(
                f"{self.file}, line {line} has {len(cells)} cells, but the header has {len(self.names)}. "
                f"Put cells that contain {self._separator!r} in quotes, or name the extra column."
            )


def _in_threads(
    parse: Callable[[bytes], Table | None], blocks: Iterable[bytes]
) -> Iterator[tuple[bytes, Table | None]]:
    """Each block with its result, in order, holding only a few blocks at a time."""
    waiting: deque[tuple[bytes, Future[Table | None]]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for block in blocks:
            waiting.append((block, pool.submit(parse, block)))
            if len(waiting) > 2 * _THREADS:
                done, result = waiting.popleft()
                yield done, result.result()
        for done, result in waiting:
            yield done, result.result()


def _stacked(parts: list[Table]) -> Table:
    """Join the blocks, letting go of each column's pieces as soon as it is whole."""
    if len(parts) == 1:
        return parts[0]
    offsets = np.cumsum([0, *(len(part.lines) for part in parts[:-1])])
    placed = list(zip(parts, offsets, strict=True))
    table = Table(np.concatenate([part.lines for part in parts]))
    table.notes = [Note(note.row + offset, note.cells) for part, offset in placed for note in part.notes]
    for name in list(parts[0].flags):
        pieces = [[rows + offset for rows in part.flags.pop(name)] for part, offset in placed]
        table.flags[name] = Flag(*map(np.concatenate, zip(*pieces, strict=True)))
    for name in list(parts[0].texts):
        table.texts[name] = joined([part.texts.pop(name) for part in parts])
    for name in list(parts[0].numbers):
        table.numbers[name] = np.concatenate([part.numbers.pop(name) for part in parts])
        pa.default_memory_pool().release_unused()
    return table
