"""The lines of an ASC that open, describe and close recording blocks."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gazeprep.readers.eyelink.contents import EYES, Block, Contents, select

_KEYWORDS = (b"START", b"END", b"SAMPLES", b"EVENTS", b"PUPIL", b"PRESCALER", b"VPRESCALER")
_POSITIONS = ("x", "y", "start_x", "start_y", "end_x", "end_y")


@dataclass
class _Units:
    samples: str = "GAZE"
    events: str = "GAZE"
    position_scale: float = 1.0
    velocity_scale: float = 1.0


class BlockLines:
    """Collects the blocks of a file, and knows the layout of the sample lines that come next."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.sample_eyes: tuple[str, ...] = ()
        self.remote = False
        self._units: list[_Units] = []

    def take(self, line: bytes, n_samples: int) -> bool:
        """Apply a line if it is a block's. Raises ValueError with the cause if it is one, but malformed."""
        if not line.startswith(_KEYWORDS):
            return False
        keyword, *words = line.decode("latin-1").split()
        if keyword.encode("latin-1") not in _KEYWORDS:
            return False
        if keyword == "START":
            self.blocks.append(Block(_number(words, 0, keyword), n_samples, _eyes(words, keyword)))
            self._units.append(_Units())
            self.sample_eyes, self.remote = self.blocks[-1].eyes, False
        elif not self.blocks:
            raise ValueError(f"{keyword} comes before any START line")
        elif keyword == "END":
            self._end(words)
        elif keyword in ("SAMPLES", "EVENTS"):
            self._layout(keyword, words)
        elif keyword == "PUPIL":
            self.blocks[-1].pupil_measure = next(
                (w.lower() for w in words if w in ("AREA", "DIAMETER")), None
            )
        elif keyword == "PRESCALER":
            self._units[-1].position_scale = _number(words, 0, keyword, least=1)
        else:
            self._units[-1].velocity_scale = _number(words, 0, keyword, least=1)
        return True

    def _end(self, words: list[str]) -> None:
        block, units = self.blocks[-1], self._units[-1]
        block.end_ms = _number(words, 0, "END")
        if "RES" in words and units.samples == units.events == "GAZE":
            # The resolution is missing or meaningless in a block with no data.
            try:
                place = words.index("RES")
                both = _number(words, place + 1, "RES", least=1) + _number(words, place + 2, "RES", least=1)
            except ValueError:
                return
            block.px_per_deg = both / 2 / units.position_scale

    def _layout(self, keyword: str, words: list[str]) -> None:
        block, eyes = self.blocks[-1], _eyes(words, keyword)
        if words[0] not in ("GAZE", "HREF", "PUPIL"):
            raise ValueError(f"{keyword} names none of the position types GAZE, HREF and PUPIL")
        if keyword == "SAMPLES":
            block.eyes = self.sample_eyes = eyes
            self._units[-1].samples, self.remote = words[0], "HTARGET" in words
        else:
            block.eyes, self._units[-1].events = eyes, words[0]
        if "RATE" in words:
            block.rate_hz = _number(words, words.index("RATE") + 1, "RATE", least=1)
        if "FILTER" in words:
            block.filter_level = int(_number(words, words.index("FILTER") + 1, "FILTER"))
        if "TRACKING" in words:
            block.corneal_reflection = "CR" in words

    def apply_units(self, contents: Contents) -> None:
        """Divide by the prescalers, and keep what is not in pixels from being taken for pixels."""
        if any(units.position_scale != 1 or units.velocity_scale != 1 for units in self._units):
            self._apply_prescalers(contents)
        fault = "units, not screen pixels, so areas cannot be applied to them"
        remedy = "Export gaze positions, or give the EDF itself."
        if others := {units.samples for units in self._units} - {"GAZE"}:
            contents.samples_in_pixels = False
            contents.warnings.append(f"The samples are in {min(others)} {fault}. {remedy}")
        if others := {units.events for units in self._units} - {"GAZE"}:
            for kind in ("fixations", "saccades"):
                contents.events[kind] = select(contents.events[kind], np.empty(0, np.intp))
            contents.warnings.append(
                f"Fixations and saccades are in {min(others)} {fault}; they were left out. {remedy}"
            )

    def _apply_prescalers(self, contents: Contents) -> None:
        for units, rows in zip(self._units, contents.sample_ranges(), strict=True):
            for name, values in contents.samples.items():
                if name.startswith(("x_", "y_")) and units.samples == "GAZE":
                    values[rows] /= units.position_scale
        scales = dict.fromkeys(_POSITIONS, np.array([units.position_scale for units in self._units]))
        scales["peak_velocity_deg_s"] = np.array([units.velocity_scale for units in self._units])
        for events in contents.events.values():
            for name in scales.keys() & events.keys():
                events[name] /= scales[name][contents.block_at(events["end_ms"])]


def _number(words: list[str], place: int, keyword: str, least: float = 0) -> float:
    try:
        number = float(words[place].replace(",", "."))
    except (IndexError, ValueError):
        number = math.nan
    if not least <= number <= 2**32:
        raise ValueError(f"{keyword} is not followed by a valid number")
    return number


def _eyes(words: list[str], keyword: str) -> tuple[str, ...]:
    if eyes := tuple(eye for eye in EYES if eye.upper() in words):
        return eyes
    raise ValueError(f"{keyword} names no eye")
