"""Text that may hold a table: its encoding, its first lines and the rest in blocks."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import count
from typing import IO, Protocol

from aoi_layouts import decode_text
from gazeprep.core.errors import InputError
from gazeprep.readers.files import (
    HEAD_BYTES,
    MAX_RECORDING_BYTES,
    MIB,
    ZEROED,
    OtherContentError,
    ends_in_zeros,
)
from gazeprep.readers.tables.grid import check_width

SEPARATORS = "\t,;| "
HEAD_LINES = 400
BLOCK_BYTES = 2 * MIB
# A row of a webcam log holds all the samples of its trial.
MAX_LINE_BYTES = MIB
LINE_END = r"\r\n?|\n"
_ROW_NAME = re.compile(r'"\d+"')

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


def decoded(data: bytes, file: str, encoding: str | None = None) -> tuple[str, str]:
    """Bytes as text, and the name of their encoding."""
    match = decode_text(data, [encoding]) if encoding else decode_text(data)
    if match is None:
        raise _not_text(file, encoding)
    return str(match), match.encoding


def _not_text(file: str, encoding: str | None) -> InputError:
    return OtherContentError(
        f"{file} is not text in {encoding or 'a usual encoding'}, nor another format that gazeprep reads. "
        "If it is a table, save it as UTF-8 or set `encoding`."
    )


def split_cells(line: str, separator: str) -> list[str]:
    """One line's cells, stripped."""
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator if separator != " " else None)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [line]


class TextSource(Protocol):
    """Bytes that can be opened again and again, such as an `InputFile`."""

    name: str
    head: bytes
    cut_short: bool

    @property
    def likely_size(self) -> int: ...

    def open(self, max_bytes: int) -> IO[bytes]: ...


class InMemory:
    """Bytes that are already in memory, as a source of text."""

    cut_short = False

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.head, self.likely_size, self._data = name, data[:HEAD_BYTES], len(data), data

    def open(self, max_bytes: int) -> IO[bytes]:
        return io.BytesIO(self._data)


class Text:
    """A source as text of `max_bytes` at most, with its first lines at hand."""

    def __init__(
        self, source: TextSource, encoding: str | None, max_bytes: int = MAX_RECORDING_BYTES
    ) -> None:
        self.source, self.file, self._max_bytes = source, source.name, max_bytes
        head, whole = source.head, len(source.head) < HEAD_BYTES
        if 0 in head and (zeros := head.find(ZEROED)) > 0:  # reading the rows will tell what became of them
            head = head[: zeros + zeros % 2] if head.startswith(b"\xff\xfe") else head[:zeros]
        while not whole and max(head[-2:], default=0) > 127:  # do not end inside a character
            head = head[:-4]
        text, self._encoding = decoded(head, self.file, encoding)
        lines = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n", HEAD_LINES)
        check_width(self.file, max(map(lines[0].count, SEPARATORS[:-1])) + 1)
        self.lines = lines if whole and len(lines) <= HEAD_LINES else lines[:-1]

    def candidate_headers(self) -> Iterator[tuple[int, str, list[str]]]:
        """Each way to split each of the first lines: its number from 0, the separator and the cells."""
        for number, line in enumerate(self.lines):
            for separator in SEPARATORS:
                if separator in line:
                    cells = split_cells(line, separator)
                    if line.startswith('"') and self._has_row_names(number, separator):
                        cells.insert(0, "")
                    # Any sentence splits at spaces; a header is followed by a row of its width.
                    if separator != " " or self._width_after(number) == len(cells):
                        yield number, separator, cells

    def _has_row_names(self, header: int, separator: str) -> bool:
        """R's `write.table` starts each row with its quoted number, and gives that column no name."""
        width = len(split_cells(self.lines[header], separator))
        rows = [line for line in self.lines[header + 1 : header + 21] if line]
        names = {found[0] for line in rows if (found := _ROW_NAME.match(line))}
        return 0 < len(names) == len(rows) and len(split_cells(rows[0], separator)) == width + 1

    def _width_after(self, number: int) -> int:
        line = next((line for line in self.lines[number + 1 :] if line.strip()), "")
        return 0 if any(mark in line for mark in "\t;") else len(split_cells(line, " "))

    def blocks(self, skip_lines: int, size: int = BLOCK_BYTES) -> Iterator[bytearray]:
        """The text after the first lines, as UTF-8 in blocks of whole lines. Only the last may end otherwise."""
        skipped = re.compile(rf"(?:\xef\xbb\xbf)?(?:[^\r\n]*(?:{LINE_END}|$)){{{skip_lines}}}".encode())
        rest = bytearray()
        with self.source.open(self._max_bytes) as stream:
            fill = self._filler(stream)
            for number in count():
                block = bytearray(min(size, self.source.likely_size + 2 * HEAD_BYTES))
                block[: len(rest)] = rest
                # A profiler, such as Dask's, can keep the view alive, and the block could then not be cut.
                with memoryview(block)[len(rest) :] as room:
                    n_read, more = fill(room)
                del block[len(rest) + n_read :]
                if not number and (head := skipped.match(block)):
                    del block[: head.end()]
                is_zeroed = ends_in_zeros(block, self.file)
                if not more:
                    self.source.cut_short |= is_zeroed
                    yield block
                    return
                end = block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1
                rest = block[end:]
                if len(rest) > MAX_LINE_BYTES:
                    if not is_zeroed:
                        raise InputError(f"{self.file} has a line of more than 1 MiB. Export it again.")
                    del rest[MAX_LINE_BYTES:]
                del block[end:]
                yield block

    def decode(self, block: bytearray) -> str:
        """A block as text. Where the first lines were plain ASCII, a later block shows the encoding."""
        return decoded(bytes(block), self.file, None if self._encoding == "ascii" else "utf_8")[0]

    def _filler(self, stream: IO[bytes]) -> Callable[[memoryview], tuple[int, bool]]:
        """What reads UTF-8 into a buffer, and tells how many bytes came and whether more may follow."""
        reader = (
            None
            if self._encoding in ("ascii", "utf_8")
            else io.TextIOWrapper(stream, self._encoding, newline="")
        )

        def fill(buffer: memoryview) -> tuple[int, bool]:
            if reader is None:
                n_read = stream.readinto(buffer)  # type: ignore[attr-defined]
                return n_read, n_read == len(buffer)
            try:
                text = reader.read(len(buffer) // 4)
            except UnicodeError:
                raise _not_text(self.file, self._encoding) from None
            data = text.encode()
            buffer[: len(data)] = data
            return len(data), len(text) == len(buffer) // 4

        return fill
