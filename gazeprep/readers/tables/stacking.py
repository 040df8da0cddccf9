"""Joining the tables of a file's blocks as they arrive."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazeprep.readers.tables.grid import LabelRuns, Note, Table, joined


class Stack:
    """Numbers are copied into their final columns at once, so that no block's memory is held for long."""

    def __init__(self, first: Table, expected_blocks: float) -> None:
        self._n_rows = 0
        room = int(len(first.lines) * expected_blocks * 1.1)
        self._lines = np.empty(room, np.int64)
        self._numbers = {name: np.empty(room) for name in first.numbers}
        self._parts: list[tuple[int, Table]] = []
        self.add(first)

    def add(self, part: Table) -> None:
        self._lines = self._extended(self._lines, part.lines)
        for name, values in part.numbers.items():
            self._numbers[name] = self._extended(self._numbers[name], values)
        self._parts.append(
            (self._n_rows, Table(self._lines[:0].copy(), {}, part.texts, part.labels, part.notes))
        )
        self._n_rows += len(part.lines)

    def _extended(self, column: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
        stop = self._n_rows + len(values)
        if stop > len(column):
            column, filled = np.empty(2 * stop, column.dtype), column[: self._n_rows]
            column[: self._n_rows] = filled
        column[self._n_rows : stop] = values
        return column

    def table(self) -> Table:
        parts, n_rows = self._parts, self._n_rows
        table = Table(self._lines[:n_rows], {name: values[:n_rows] for name, values in self._numbers.items()})
        table.notes = [Note(note.row + offset, note.cells) for offset, part in parts for note in part.notes]
        table.texts = {name: joined([part.texts[name] for _, part in parts]) for name in parts[0][1].texts}
        for name in parts[0][1].labels:
            starts = np.concatenate([part.labels[name].starts + offset for offset, part in parts])
            table.labels[name] = LabelRuns(starts, joined([part.labels[name].cells for _, part in parts]))
        return table
