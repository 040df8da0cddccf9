"""The one reader of delimited text.

Blocks of lines are parsed on several threads, by Arrow or, in large plain files, by `scanner`. A block that
they cannot take (uneven rows, a number in another style) goes through the `csv` module, which either mends
it or names the line at fault.
"""

from __future__ import annotations

import csv
import io
import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from gazeprep.errors import InputError
from gazeprep.readers.files import MIB
from gazeprep.readers.tables.cells import MISSING_NUMBERS, decimal_mark
from gazeprep.readers.tables.grid import SAMPLE_ROWS, Column, Note, Table, joined
from gazeprep.readers.tables.stacking import Stack
from gazeprep.readers.tables.text import BLOCK_BYTES, Text, split_cells

_THREADS = min(os.cpu_count() or 1, 8)
_QUOTED_CELL = re.compile(r'(?:^|\t)"[^"\t]*"(?:\t|$)')
# From here on, the compiled parser repays the time that it takes to load.
SCAN_FROM_BYTES = 32 * MIB
_SCAN_BLOCK_BYTES = 6 * MIB
Parsed = tuple[Table, int]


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
        plain = all(column.kind != "text" and column.part is None for column in wanted.values())
        scan = plain and self._text.size >= SCAN_FROM_BYTES
        size = _SCAN_BLOCK_BYTES if scan else BLOCK_BYTES
        warnings: list[str] = []
        stack, line = None, self._first_line + 1
        parse = partial(self._parse_quickly, wanted, notes, scan)
        for block, parsed in _in_threads(parse, self._whole_rows(size, notes, warnings)):
            if parsed:
                parsed[0].lines += line
            part, n_lines = parsed or self._parse_carefully(wanted, notes, block, line)
            line += n_lines
            if stack:
                stack.add(part)
            else:
                stack = Stack(part, self._text.size / max(len(block), 1))
        assert stack
        return replace(stack.table(), warnings=warnings)

    def _whole_rows(self, size: int, notes: bool, warnings: list[str]) -> Iterator[bytearray]:
        blocks = self._text.blocks(self._first_line, size)
        last = next(blocks)
        for block in blocks:
            if not block or (self._quoted and len(last) < 4 * size and b'"' in last and last.count(b'"') % 2):
                last += block  # the break fell inside a quoted cell
            else:
                yield last
                last = block
        body = last.rstrip(b"\r\n\0")
        start = max(body.rfind(b"\n"), body.rfind(b"\r")) + 1
        if self._may_be_cut and self._is_cut(
            body[start:], notes, ended=last[len(body) :][:1] in (b"\r", b"\n")
        ):
            warnings.append("The last row is cut off; it was dropped and the rest was read.")
            del body[start:]
        yield body

    def _is_cut(self, line: bytearray, notes: bool, *, ended: bool) -> bool:
        text = line.decode(errors="replace")
        cells = split_cells(text, self._separator)
        if notes and (ended or any(re.search("[a-mo-zA-Z]", cell) for cell in cells[:2])):
            return False
        open_ended = (self._quoted and text.count('"') % 2 == 1) or re.search(
            r"\([-\d][^)]*$", text
        ) is not None
        ragged = sum(len(row) < self._named for row in self.first_rows) > 1 and not notes
        return any(cells) and ((len(cells) < self._named and not ragged) or (open_ended and not ended))

    def _parse_quickly(
        self, wanted: Mapping[str, Column], notes: bool, scan: bool, block: bytearray
    ) -> Parsed | None:
        """A block's table and number of lines; None where the quick ways fail or could be wrong."""
        if notes and self._first_line:  # each session in such a log repeats the header
            block = block.replace(self._text.lines[self._first_line - 1].encode(), b"")
        quoted = self._quoted and b'"' in block
        if scan and not quoted:
            from gazeprep.readers.tables import scanner

            if parsed := scanner.scan(
                block, wanted, self._separator, self.decimal or ".", self._width, notes
            ):
                return parsed
        if quoted and (self._separator + ' "').encode() in block:
            return None
        return self._parse_with_arrow(wanted, notes, quoted, block)

    def _parse_with_arrow(
        self, wanted: Mapping[str, Column], notes: bool, quoted: bool, block: bytearray
    ) -> Parsed | None:
        odd_rows: list[Any] = []

        def set_aside(row: Any) -> str:
            odd_rows.append(row)
            return "skip"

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
                values = joined([parsed[str(column.position)]])
                if pa.types.is_string(values.type):
                    table.put_text(name, column, values, self.decimal, self.file)
                else:
                    table.numbers[name] = values.to_numpy(zero_copy_only=False)
        except InputError:
            return None
        return None if any(np.isinf(values).any() for values in table.numbers.values()) else (table, n_lines)

    def _arrow_table(
        self,
        wanted: Mapping[str, Column],
        block: bytearray,
        quoted: bool,
        on_odd_row: Callable[[Any], str] | None,
    ) -> pa.Table:
        types = {str(column.position): pa.float64() for column in wanted.values()}
        for column in wanted.values():
            if column.kind in ("label", "text") or column.part is not None:
                types[str(column.position)] = pa.string()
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

    def _parse_carefully(
        self, wanted: Mapping[str, Column], notes: bool, block: bytearray, first_line: int
    ) -> Parsed:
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
                f"{self.file}, line {line}: the row cannot be split ({error}). Look for a stray quote."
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
    parse: Callable[[bytearray], Parsed | None], blocks: Iterable[bytearray]
) -> Iterator[tuple[bytearray, Parsed | None]]:
    """Each block with its result, in order, holding only a few blocks at a time."""
    waiting: deque[tuple[bytearray, Future[Parsed | None]]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for block in blocks:
            waiting.append((block, pool.submit(parse, block)))
            if len(waiting) > _THREADS + 1:
                done, result = waiting.popleft()
                yield done, result.result()
        for done, result in waiting:
            yield done, result.result()
