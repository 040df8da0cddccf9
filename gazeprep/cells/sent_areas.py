"""The interest areas that an experiment sent to the tracker, trial by trial."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aoi_layouts.errors import located
from aoi_layouts.interest_areas import NamedShape, parse_interest_area
from aoi_layouts.layout import check_count
from aoi_layouts.loading import read_ias
from gazeprep.recording import Recording
from gazeprep.trials.markers import BOOKKEEPING

_AREA_MESSAGE = re.compile(r"!V\s+IAREA\s+(.*\S)", re.IGNORECASE)
_FILE = re.compile(r"FILE\s+(.*)", re.IGNORECASE)
_OPENING = re.compile("|".join(pattern.removeprefix("(?i)") for pattern in BOOKKEEPING), re.IGNORECASE)


@dataclass(frozen=True)
class SentAreas:
    """The distinct sets of areas, and each trial's index into them (-1 for none).

    `files` are the `.ias` paths that were looked for, and `missing` the names that were found nowhere.
    """

    sets: list[list[NamedShape]]
    of_trial: NDArray[np.intp]
    files: tuple[Path, ...]
    missing: tuple[str, ...]


def sent_areas(recording: Recording, windows: pd.DataFrame, folder: Path) -> SentAreas:
    """Read the `!V IAREA` messages of each trial, and the `.ias` files that they name.

    Without such messages, `session.ias` holds the areas of `session.edf`.
    """
    commands = _commands_by_trial(recording.messages, windows)
    files: dict[Path, bool] = {}
    missing = []

    @cache
    def shapes_of(command: str) -> list[NamedShape] | None:
        named = _FILE.match(command)
        if not named:
            with located(f"{recording.label}, message '!V IAREA {command[:60]}'"):
                return [parse_interest_area(command)]
        for path in _places_to_look(named[1], folder):
            if files.setdefault(path, os.path.isfile(path)):  # noqa: PTH113 - never raises for an odd name
                return read_ias(path)
        missing.append(named[1])
        return None

    if not any(commands):
        beside = folder / f"{Path(Path(recording.file).name.removesuffix('.gz')).stem}.ias"
        if files.setdefault(beside, os.path.isfile(beside)):  # noqa: PTH113
            commands = [(f"FILE {beside.name}",)] * len(commands)
    sets: dict[tuple[str, ...], list[NamedShape]] = {}
    for sent in dict.fromkeys(commands):
        parts = [shapes_of(command) for command in sent]
        if all(part is not None for part in parts) and any(parts):
            sets[sent] = list(dict.fromkeys(piece for part in parts for piece in part or ()))
            with located(f"a trial of {recording.label}"):
                check_count(len(sets[sent]))
    index = {sent: number for number, sent in enumerate(sets)}
    of_trial = np.array([index.get(sent, -1) for sent in commands], dtype=np.intp)
    return SentAreas(list(sets.values()), of_trial, tuple(files), tuple(missing))


def _places_to_look(written: str, folder: Path) -> list[Path]:
    """The path as written, unless it names a drive or server of the lab's PC, and then the bare name."""
    path = PureWindowsPath(written.strip('"'))
    as_written = [] if path.anchor else [folder.joinpath(*path.parts)]
    return list(dict.fromkeys([*as_written, folder / path.name]))


def _commands_by_trial(messages: pd.DataFrame, windows: pd.DataFrame) -> list[tuple[str, ...]]:
    is_area = messages["text"].str.contains("IAREA", regex=False).to_numpy()
    if not is_area.any() or windows.empty:
        return [()] * len(windows)
    texts: list[str] = messages["text"].tolist()
    command_of = {text: _AREA_MESSAGE.match(text) for text in {texts[at] for at in np.flatnonzero(is_area)}}
    sent = {at: found[1] for at in np.flatnonzero(is_area).tolist() if (found := command_of[texts[at]])}
    positions, commands = np.array(list(sent), dtype=np.intp), list(sent.values())
    times = messages["time_ms"].to_numpy(float)
    opens, limits = (_message_positions(times, texts, windows[key]) for key in ("start_ms", "until_ms"))
    first, last = np.searchsorted(positions, opens), np.searchsorted(positions, limits)

    before_any_trial = first[0] > 0 and not any(map(_OPENING.match, texts[: positions[0]]))
    during = np.searchsorted(times[positions], windows["end_ms"].to_numpy(float)) > first
    if before_any_trial and (last[-1] == first[-1] or not during.any()):
        return _sent_ahead(commands, first.tolist())
    by_trial = [tuple(commands[low:high]) for low, high in zip(first, last, strict=True)]
    if len(distinct := set(by_trial) - {()}) == 1:
        # Areas that never change are often sent in the first trial only.
        return [distinct.pop()] * len(windows)
    return by_trial if distinct else _sent_ahead(commands, first.tolist())


def _message_positions(times: NDArray[np.float64], texts: list[str], moments: pd.Series) -> list[int]:
    """Where trials open in the message list. A trial's last message may share a millisecond with TRIALID."""
    lows, highs = (
        np.searchsorted(times, moments.to_numpy(float), side).tolist() for side in ("left", "right")
    )
    return [
        next((at for at in range(low, high) if _OPENING.match(texts[at])), low)
        for low, high in zip(lows, highs, strict=True)
    ]


def _sent_ahead(commands: list[str], ends: list[int]) -> list[tuple[str, ...]]:
    """Areas that are sent before a trial opens hold until others are sent."""
    by_trial: list[tuple[str, ...]] = []
    held: tuple[str, ...] = ()
    for start, end in zip([0, *ends], ends, strict=False):
        # Trials that the log left out lie in between, so only the last sending of each area counts.
        latest: dict[tuple[str, ...], str] = {}
        for command in reversed(commands[start:end]):
            words = command.split()
            key = ("FILE",) if _FILE.match(command) else (*words[1:2], *filter(str.isidentifier, words[2:]))
            if key in latest:
                break
            latest[key] = command
        held = tuple(reversed(latest.values())) or held
        by_trial.append(held)
    return by_trial
