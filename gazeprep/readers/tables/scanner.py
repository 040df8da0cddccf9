"""A compiled parser for large exports with plain, unquoted cells.

An export has over a hundred columns, of which most are unwanted and most of the rest repeat the row above.
A general parser stores every cell before it converts any. This one finds separators 64 bytes at a time,
converts the wanted numbers where they lie, and records a label only where it changes.
"""

from __future__ import annotations

import math
import mmap
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numba.extending
import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba.cpython.unsafe import numbers as bit_counts
from numpy.typing import NDArray

from gazeprep.core.array_types import Floats, Ints
from gazeprep.core.kernels import helper, kernel
from gazeprep.readers.tables.grid import Column, LabelRuns, Note, Table

Bytes = NDArray[np.uint8]
_LANES = 64
_LF, _CR, _MINUS, _PLUS, _ZERO = b"\n\r-+0"
_LOWER_CASE, _E, _N, _A, _SLASH, _HASH = b" ena/#"
_POWERS = 10.0 ** np.arange(23)
_MAX_DIGITS = 18
_NO_NUMBER = np.inf
# Lines of another width are recorded like the changes of one more label column.
_NOTES = -1
_thread = threading.local()
# Callers of an intrinsic leave out its first argument, which type checkers do not know.
_intrinsic: Any = numba.extending.intrinsic
_trailing_zeros: Any = bit_counts.trailing_zeros


def scan(
    block: bytes | bytearray,
    wanted: Mapping[str, Column],
    separator: str,
    decimal: str,
    width: int,
    notes: bool,
) -> tuple[Table, int] | None:
    """A block's table, with lines counted from 0, and its number of lines. None if the block is irregular."""
    if any(column.position >= width for column in wanted.values()):
        return None
    numbers = {name: column.position for name, column in wanted.items() if column.kind != "label"}
    labels = sorted({column.position for column in wanted.values() if column.kind == "label"})
    most_rows = len(block) // width + 2
    lines = _scratch("lines", np.int64, most_rows)
    values = _scratch("values", np.float64, len(numbers), most_rows)
    changes = _scratch("changes", np.int32, most_rows * (len(labels) + 1), 4)
    n_rows, n_lines, n_changes = _scan(
        np.frombuffer(memoryview(block).toreadonly(), np.uint8),
        ord(separator),
        ord(decimal),
        notes,
        np.array(list(numbers.values()), np.int64),
        np.array(labels, np.int64),
        np.empty(width + 2 * _LANES, np.int64),
        np.full((len(labels), 2), -1, np.int64),
        lines,
        values,
        changes,
    )
    runs = _label_runs(block, changes[:n_changes], [*labels, _NOTES]) if n_rows > 0 else None
    if runs is None:
        return None
    table = Table(lines[:n_rows].copy(), dict(zip(numbers, values[:, :n_rows].copy(), strict=True)))
    table.labels = {name: runs[column.position] for name, column in wanted.items() if name not in numbers}
    if _NOTES in runs:
        rows, texts = runs[_NOTES].starts.tolist(), runs[_NOTES].cells.to_pylist()
        table.notes = [Note(row, line.split(separator)) for row, line in zip(rows, texts, strict=True)]
    return table, n_lines


def _scratch(name: str, dtype: type, *shape: int) -> NDArray[Any]:
    """An array that this thread uses again for each block. Room for the worst case is mostly never touched."""
    size = math.prod(shape)
    if len(getattr(_thread, name, ())) <= size:
        setattr(_thread, name, np.frombuffer(mmap.mmap(-1, 2 * (size + 1) * np.dtype(dtype).itemsize), dtype))
    return getattr(_thread, name)[:size].reshape(shape)


def _label_runs(
    block: bytes | bytearray, changes: NDArray[np.int32], positions: list[int]
) -> dict[int, LabelRuns] | None:
    """Each label column from its changes: rows of label, row, first byte and end. None if not UTF-8."""
    if not len(changes):
        return {}
    # Seen as one array of strings, the block has the changed cells at every other place.
    buffers = [None, pa.py_buffer(changes[:, 2:].flatten()), pa.py_buffer(block)]
    order = np.argsort(changes[:, 0], kind="stable")
    try:
        cells = (
            pa.Array.from_buffers(pa.binary(), 2 * len(changes) - 1, buffers)
            .take(2 * order)
            .cast(pa.string())
        )
    except pa.ArrowInvalid:
        return None
    starts = changes[order, 1].astype(np.intp)
    edges = np.searchsorted(changes[order, 0], np.arange(len(positions) + 1)).tolist()
    return {
        position: LabelRuns(starts[first:stop], cells.slice(first, stop - first))
        for position, first, stop in zip(positions, edges, edges[1:], strict=False)
    }


@_intrinsic
def _matching(context: Any, data: Any, at: Any, byte: Any) -> tuple[Any, Callable[..., Any]]:
    """A bit for each of the 64 bytes from `at` that equals `byte`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(ir.IntType(8), _LANES)
        first = builder.gep(context.make_array(data)(context, builder, arguments[0]).data, [arguments[1]])
        loaded = builder.load(builder.bitcast(first, lanes.as_pointer()), align=1)
        one = builder.insert_element(
            lanes(None), builder.trunc(arguments[2], ir.IntType(8)), ir.IntType(32)(0)
        )
        every = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), _LANES)(None))
        return builder.bitcast(builder.icmp_unsigned("==", loaded, every), ir.IntType(64))

    return numba.int64(data, numba.int64, numba.int64), generate


@_intrinsic
def _word(context: Any, data: Any, at: Any) -> tuple[Any, Callable[..., Any]]:
    """The eight bytes from `at` as one number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.gep(context.make_array(data)(context, builder, arguments[0]).data, [arguments[1]])
        return builder.load(builder.bitcast(first, ir.IntType(64).as_pointer()), align=1)

    return numba.int64(data, numba.int64), generate


# Indices are cast to unsigned in the hot loops, which spares numba's test for negative ones.
_at = np.uint64


@helper
def _split(data: Bytes, start: int, separator: int, edges: Ints) -> tuple[int, int]:
    """Put a line's separators in `edges` from place 1; gives its number of cells and its end."""
    cells, at = 1, start
    while at + _LANES <= len(data) and cells < len(edges) - _LANES:
        found, ends = _matching(data, at, separator), _matching(data, at, _LF)
        found &= (ends & -ends) - 1
        while found:
            edges[_at(cells)] = at + _trailing_zeros(found)
            cells += 1
            found &= found - 1
        if ends:
            return cells, at + _trailing_zeros(ends)
        at += _LANES
    while at < len(data) and data[at] != _LF and cells < len(edges):
        if data[at] == separator:
            edges[cells] = at
            cells += 1
        at += 1
    return cells, at


@helper
def _same(data: Bytes, one: int, other: int, length: int) -> bool:
    """Whether two stretches hold the same bytes. `other` is the later one."""
    while length > 0 and other + 8 <= len(data):
        difference = _word(data, one) ^ _word(data, other)
        if difference and _trailing_zeros(difference) < 8 * length:
            return False
        one, other, length = one + 8, other + 8, length - 8
    return length <= 0


@helper
def _number(data: Bytes, at: int, end: int, decimal: int) -> float:
    """A cell's number: NaN if it is missing, and `_NO_NUMBER` if it is anything else."""
    if at == end:
        return np.nan
    first = data[_at(at)]
    digits, whole, point = 0, 0, -1
    place = at + (first == _MINUS)
    while place < end:
        digit = data[_at(place)] - _ZERO
        if 0 <= digit <= 9:
            whole = 10 * whole + digit
            digits += 1
        elif data[_at(place)] == decimal and point < 0:
            point = digits
        else:
            break
        place += 1
    power = digits - point if point >= 0 else 0
    if place == end and 0 < digits <= _MAX_DIGITS:
        return (-whole if first == _MINUS else whole) / _POWERS[_at(power)]
    return _rare_number(data, at, place, end, decimal)


@kernel
def _rare_number(data: Bytes, at: int, digits_end: int, end: int, decimal: int) -> float:
    """A spelling of NA, or a number with many digits or an exponent."""
    if digits_end == at:
        if not 2 <= end - at <= 3 or data[at] | _LOWER_CASE != _N:
            return _NO_NUMBER
        last, middle = data[end - 1] | _LOWER_CASE, data[at + 1] | _LOWER_CASE
        missing = (middle == _A and last == _N) or (last == _A and (end - at == 2 or middle == _SLASH))
        return np.nan if missing else _NO_NUMBER
    if digits_end < end and data[digits_end] == _HASH:  # 1.#INF and its kin
        return np.nan
    whole, power, digits, after_point = 0, 0, 0, 0
    for place in range(at + (data[at] == _MINUS), digits_end):
        if data[place] == decimal:
            after_point = 1
        elif whole < 10 ** (_MAX_DIGITS - 1):
            whole, power, digits = 10 * whole + data[place] - _ZERO, power - after_point, digits + 1
        else:
            power += 1 - after_point
    if digits_end < end:
        # Programs write an exponent as e, a sign and two or three digits.
        if not 4 <= end - digits_end <= 5 or data[digits_end] | _LOWER_CASE != _E:
            return _NO_NUMBER
        sign, exponent = data[digits_end + 1], 0
        for place in range(digits_end + 2, end):
            if not 0 <= data[place] - _ZERO <= 9 or (sign != _MINUS and sign != _PLUS):
                return _NO_NUMBER
            exponent = 10 * exponent + data[place] - _ZERO
        power += -exponent if sign == _MINUS else exponent
    if digits == 0 or abs(power) >= len(_POWERS):
        return _NO_NUMBER
    size = whole / _POWERS[-power] if power < 0 else whole * _POWERS[power]
    return -size if data[at] == _MINUS else size


@kernel
def _scan(
    data: Bytes,
    separator: int,
    decimal: int,
    notes: bool,
    number_columns: Ints,
    label_columns: Ints,
    edges: Ints,
    latest: Ints,
    lines: Ints,
    values: Floats,
    changes: NDArray[np.int32],
) -> tuple[int, int, int]:
    """Fill `lines`, `values` and `changes`; gives the numbers of rows (-1 on failure), lines and changes."""
    width = len(edges) - 2 * _LANES
    rows, line, changed, start = 0, 0, 0, np.int64(0)
    while start < len(data):
        cells, line_end = _split(data, start, separator, edges)
        end = line_end
        while end > start and data[end - 1] == _CR:
            end -= 1
        if changed + len(label_columns) >= len(changes) or cells >= len(edges):
            return -1, 0, 0
        if end > start and cells != width:
            if not notes:
                return -1, 0, 0
            changes[changed, 0], changes[changed, 1] = len(label_columns), rows
            changes[changed, 2], changes[changed, 3] = start, end
            changed += 1
        elif end > start:
            edges[0], edges[width] = start - 1, end
            for slot in range(len(number_columns)):
                column = number_columns[slot]
                value = _number(data, edges[_at(column)] + 1, edges[_at(column + 1)], decimal)
                if value == _NO_NUMBER:
                    return -1, 0, 0
                values[slot, _at(rows)] = value
            for slot in range(len(label_columns)):
                first = edges[_at(label_columns[slot])] + 1
                length = edges[_at(label_columns[slot] + 1)] - first
                if length != latest[slot, 1] or not _same(data, latest[slot, 0], first, length):
                    latest[slot, 0], latest[slot, 1] = first, length
                    changes[changed, 0], changes[changed, 1] = slot, rows
                    changes[changed, 2], changes[changed, 3] = first, first + length
                    changed += 1
            lines[rows] = line
            rows += 1
        line, start = line + 1, line_end + 1
    return rows, line, changed
