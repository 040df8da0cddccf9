"""Trial variables that an experiment wrote into the recording."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

_VARIABLE = re.compile(r"(?:(?:!V\s+)?TRIAL_VAR|var)\s+([^\s=]+)\s*=?\s*(.*)", re.DOTALL)
_LABELS = re.compile(r"(?:!V\s+)?TRIAL_VAR_LABELS\s")
_DATA = re.compile(r"(?:!V\s+)?TRIAL_VAR_DATA\s")
_NO_VALUE = {"", ".", "none", "nan", "na", "null", "undefined", "[]"}


def trial_variables(
    texts: Sequence[str], opens: Sequence[int], closes: Sequence[int]
) -> dict[str, list[str | None]]:
    """Give each variable's value in each trial; trials open and close at these positions in `texts`.

    A variable sent between two trials usually belongs to the one before. One that is first sent before
    any trial, and never after the last has opened, is being sent ahead and holds until it changes.
    """
    columns: dict[str, list[str | None]] = {}
    for name, sent in _sendings(texts).items():
        values: list[str | None] = [None] * len(opens)
        if sent[0][0] < opens[0] and sent[-1][0] < opens[-1]:
            positions = [position for position, _ in sent]
            values = [sent[bisect_right(positions, close) - 1][1] for close in closes]
        else:
            for position, value in sent:
                if position > opens[0]:
                    values[bisect_right(opens, position) - 1] = value
        columns[name] = values
    return columns


def _sendings(texts: Sequence[str]) -> dict[str, list[tuple[int, str | None]]]:
    sendings: dict[str, list[tuple[int, str | None]]] = defaultdict(list)
    labels: list[str] = []
    for position, text in enumerate(texts):
        pairs: list[tuple[str, str]] = []
        if found := _VARIABLE.match(text):
            pairs = [(found[1], found[2].strip())]
        elif found := _LABELS.match(text):
            labels = text[found.end() :].split()
        elif found := _DATA.match(text):
            pairs = list(zip(labels, text[found.end() :].split(), strict=False))
        for name, value in pairs:
            sendings[name].append((position, None if value.lower() in _NO_VALUE else value))
    return sendings
