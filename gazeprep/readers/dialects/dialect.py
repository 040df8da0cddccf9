"""How a kind of export is described, and how its description finds the columns of a file."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, Literal

from gazeprep.readers.tables.cell_values import column_key

EYES = ("left", "right")
Validity = Literal["codes", "flags"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Dialect:
    """A kind of export. Patterns match whole column keys: names in lower case, letters and digits only.

    Attributes
    ----------
    signature
        Patterns that must each match a column, or a line above the table.
    columns
        Role to patterns, separated by spaces, best first. `{eye}` and `{axis}` expand on both sides.
    time_units
        The units that a time column without one in its name can have.
    gaze_units
        The unit of positions that run into the hundreds, and of those near 1. None: ask.
    validity
        "codes" run from 0 (sure) to 4 (lost); in "flags", 1 is valid. Words are understood in both.
    lost
        A position whose x and y both equal one of these is lost.
    events
        Groups of columns whose cells, joined by spaces, are a message. A word in quotes is put in as it is.
    hits
        The names of area-hit columns, with a group `area`, and `stimulus - area` if `prefixed_hits`.
    notes
        Where lines of another width lie between the rows: a message among them, with its cells joined by
        tabs, as a pattern with the groups `time` and `text`.
    message_columns
        The columns of time and text in a file of messages that lies beside the samples.
    blanks
        What the format writes for no label, besides the usual spellings of NA.
    min_confidence
        Samples whose `confidence` is lower are lost.
    own_columns
        Where an experiment adds columns: the pattern of those that are not the experiment's.
    has_capitals
        Whether the format's own names are in capitals, which tells them from the experiment's like names.
    """

    name: str
    signature: tuple[str, ...]
    columns: Mapping[str, str]
    eye_words: tuple[str, str] = EYES
    time_units: tuple[str, ...] = ("ms",)
    gaze_units: tuple[str | None, str | None] = ("px", "px")
    validity: Validity = "codes"
    lost: tuple[float, ...] = ()
    events: tuple[tuple[str, ...], ...] = ()
    hits: str | None = None
    prefixed_hits: bool = False
    media_in_fractions: bool = False
    notes: str | None = None
    message_columns: tuple[str, str] | None = None
    blanks: tuple[str, ...] = ()
    min_confidence: float = 0.0
    has_capitals: bool = False
    own_columns: str | None = None
    usual_names: Mapping[str, str] = field(default_factory=lambda: {"time": "time", "gaze": "x and y"})

    def fits(self, keys: str) -> bool:
        """Whether a header, as keys on separate lines, is of this dialect."""
        return fits(self.signature, keys)

    def is_own(self, key: str) -> bool:
        """Whether a column is the format's, and not one that the experiment added."""
        return self.own_columns is not None and bool(re.fullmatch(self.own_columns, key))

    def keys(self, names: Sequence[str]) -> list[str]:
        """The columns' keys. An experiment's `Trial_Index_` gives way to the format's `TRIAL_INDEX`."""
        keys = [column_key(name) for name in names]
        if self.has_capitals:
            own: dict[str, str] = {}
            for name in sorted(names, key=lambda name: (name.endswith("_"), not name.isupper())):
                own.setdefault(column_key(name), name)
            keys = [
                key if own[key] == name else f"{key}variable" for key, name in zip(keys, names, strict=True)
            ]
        return keys

    def positions(self, keys: Sequence[str], mapped: Mapping[str, int]) -> dict[str, int]:
        """The column of each role that the file has. A column that the user `mapped` has only that role."""
        free = ["" if position in mapped.values() else key for position, key in enumerate(keys)]
        found = {role: position_of(patterns, free) for role, patterns in self._patterns.items()}
        return {role: position for role, position in found.items() if position is not None} | dict(mapped)

    @cached_property
    def _patterns(self) -> dict[str, str]:
        return {
            role.format(eye=eye, axis=axis): patterns.format(eye=word, axis=axis)
            for role, patterns in self.columns.items()
            for (eye, word), axis in product(zip(EYES, self.eye_words, strict=True), "xy")
        }


def without(pattern: str) -> str:
    """A part of a signature that fits if no column matches."""
    return rf"\A(?![\s\S]*^(?:{pattern})$).*"


def fits(signature: Sequence[str], keys: str) -> bool:
    """Whether each pattern matches one of the lines of `keys`."""
    return all(re.search(f"^(?:{pattern})$", keys, re.MULTILINE) for pattern in signature)


def position_of(patterns: str, keys: Sequence[str]) -> int | None:
    """The first column that matches the best of the space-separated patterns."""
    lines = "\n".join(keys)
    for pattern in patterns.split():
        if pattern.isalnum():  # spares compiling most patterns
            if pattern in keys:
                return keys.index(pattern)
        elif found := re.search(f"^(?:{pattern})$", lines, re.MULTILINE):
            return lines.count("\n", 0, found.start())
    return None


def mapped_positions(names: Sequence[str], mapping: Mapping[Any, str | int]) -> dict[str, int]:
    """The columns that [gaze_columns] gives by name or number, as far as the table has them."""
    keys = [column_key(name) for name in names]
    positions = {}
    for role, name in mapping.items():
        if isinstance(name, int) and name <= len(names):
            positions[role] = name - 1
        elif isinstance(name, str) and column_key(name) in keys:
            positions[role] = names.index(name) if name in names else keys.index(column_key(name))
    return positions
