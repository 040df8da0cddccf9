"""The way in: any file or data frame to its recordings.

Each format's modules are imported only once a file proves to be of that format.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Unpack

from pydantic import ValidationError

from gazeprep.core.errors import DataWarning, InputError, listing, nearest
from gazeprep.core.screen import Screen
from gazeprep.readers import eyelink, side_files
from gazeprep.readers.files import MAX_IN_MEMORY_BYTES, MAX_RECORDING_BYTES, InputFile, OtherContentError
from gazeprep.settings.reading import ReadOptions, ReadSettings

if TYPE_CHECKING:
    import pandas as pd

    from gazeprep.core.recording import Recording

    Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
    ScreenLike: TypeAlias = Screen | str | tuple[float, float] | None

_HDF5 = b"\x89HDF\r\n\x1a\n"
_RECORDING_SUFFIXES = {".edf", ".asc", ".gazedata"}
_PICKLE = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")


def read(path: Source, screen: ScreenLike = None, **settings: Unpack[ReadOptions]) -> Recording:
    """Read the one recording in a file or a data frame. The format is told from the content.

    Parameters
    ----------
    path, screen, **settings
        As for `read_all`.

    Returns
    -------
    Recording

    Raises
    ------
    InputError
        If the file cannot be read, or holds several recordings.

    Examples
    --------
    >>> import pandas as pd
    >>> read(pd.DataFrame({"time_ms": [0, 2, 4], "x": [500, 501, 503], "y": [300, 299, 301]})).rate_hz
    500.0
    """
    recordings = load_recordings(path, _settings(screen, settings))
    if len(recordings) > 1:
        names = listing(" ".join(filter(None, [one.participant, one.name])) for one in recordings)
        raise InputError(f"{recordings[0].file} holds {len(recordings)} recordings: {names}. Use read_all.")
    _warn(recordings)
    return recordings[0]


def read_all(path: Source, screen: ScreenLike = None, **settings: Unpack[ReadOptions]) -> list[Recording]:
    """Read every recording in a file or a data frame. The format is told from the content.

    What the reader dropped or assumed is raised as a `DataWarning`, and kept in `Recording.warnings`.

    Parameters
    ----------
    path
        A file in one of the formats of the manual, gzipped or not, or a table of samples or fixations.
    screen
        A `Screen`, "1920x1080" or a pair of pixel counts, for files that do not state theirs.
    **settings
        `eye`, `time_unit`, `gaze_unit` and the other reading keys of `study.toml`.

    Returns
    -------
    list of Recording
        One for each participant and clock, in the file's order.

    Raises
    ------
    InputError
        If the file is damaged or of no known format, or needs a setting. The message says which.

    Examples
    --------
    >>> import pandas as pd
    >>> read_all(pd.DataFrame({"time_ms": [0, 2, 4], "x": [500, 501, 503], "y": [300, 299, 301]}))
    [<Recording the data frame: sample table, 3 samples, 0 fixations, 0 messages>]
    """
    recordings = load_recordings(path, _settings(screen, settings))
    _warn(recordings)
    return recordings


def _settings(screen: ScreenLike, options: ReadOptions) -> ReadSettings:
    given: dict[str, Any] = dict(options)
    if isinstance(screen, Screen):
        size = screen.mm_per_px
        size_mm = size and (size * screen.width_px, screen.height_mm or size * screen.height_px)
        given = {"screen_mm": size_mm, "distance_mm": screen.distance_mm} | given
        screen = (screen.width_px, screen.height_px)
    for key in given.keys() - ReadSettings.model_fields.keys():
        meant = nearest(key, ReadSettings.model_fields)
        raise InputError(f"There is no reading setting {key!r}. The nearest is {meant!r}.")
    try:
        return ReadSettings.model_validate({"screen": screen, **given})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}.") from None


def _warn(recordings: list[Recording]) -> None:
    for recording in recordings:
        for text in recording.warnings:
            warnings.warn(f"{recording.label}: {text}", DataWarning, stacklevel=3)


def load_recordings(source: Source, settings: ReadSettings) -> list[Recording]:
    """The recordings in a file or a data frame, with their warnings attached and not raised."""
    if not isinstance(source, str | os.PathLike):
        from gazeprep.readers.recognition import read_grid
        from gazeprep.readers.tables.grid import FrameGrid

        return read_grid(FrameGrid(source), settings)
    file = InputFile(source)
    recordings = _format_of(file).read(file, settings)
    if file.cut_short:
        cut = "The file ends early, as after a crash or a failed copy; what comes before that was read."
        return [replace(recording, warnings=(cut, *recording.warnings)) for recording in recordings]
    return recordings


def is_recording(path: str | os.PathLike[str], settings: ReadSettings | None = None) -> bool:
    """Whether a file in a folder is one to read, judged by its first lines.

    Logs, notes, metrics tables and side files are not. Of a BIDS run, only the first eye's file is.
    A file that cannot be opened or unpacked is an `InputError`, since it may be a damaged recording.
    """
    try:
        file = InputFile(path)
        return _format_of(file).holds_gaze(file, settings or ReadSettings())
    except OtherContentError:
        # An empty or ruined recording must be reported by reading it, not passed over.
        return not _RECORDING_SUFFIXES.isdisjoint(Path(str(path).lower()).suffixes)


def companion_files(path: str | os.PathLike[str]) -> list[Path]:
    """The other files that reading this one uses."""
    path = Path(path)
    if side_files.is_bids(path):
        return side_files.bids_companions(path)
    return [messages] if (messages := side_files.message_file(path)) else []


class _Format(NamedTuple):
    holds_gaze: Callable[[InputFile, ReadSettings], bool]
    read: Callable[[InputFile, ReadSettings], list[Recording]]


def _format_of(file: InputFile) -> _Format:
    if eyelink.is_edf(file.head) or eyelink.is_asc(file.head[:32_768]):
        return _Format(lambda *_: True, _read_eyelink)
    if file.head.startswith(_PICKLE):
        raise OtherContentError(
            f"{file.name} is a Python pickle, which can run code when it is opened, so gazeprep never "
            "loads one. If you trust it, load it yourself and save it as <name>.tsv and <name>_msg.tsv."
        )
    if file.head.startswith(_HDF5):
        from gazeprep.readers import hdf5

        return _Format(hdf5.holds_gaze, hdf5.read_hdf5)
    if side_files.is_bids(file.path):
        from gazeprep.readers import bids

        return _Format(bids.is_first_eye, bids.read_bids)
    from gazeprep.readers import recognition

    return _Format(recognition.holds_recording, recognition.read_tables)


def _read_eyelink(file: InputFile, settings: ReadSettings) -> list[Recording]:
    is_edf = eyelink.is_edf(file.head)
    with file.open(MAX_IN_MEMORY_BYTES if is_edf else MAX_RECORDING_BYTES) as stream:
        if not is_edf:
            recording = eyelink.read_asc(stream, file.name, eye=settings.eye)
        elif settings.edf_reader == "pyedfread":
            recording = eyelink.read_edf_with_pyedfread(stream, file.name, eye=settings.eye)
        else:
            limit = file.unpacked_limit(MAX_IN_MEMORY_BYTES)
            recording = eyelink.read_edf(stream, file.name, eye=settings.eye, max_bytes=limit)
    said = recording.warnings + settings.screen_warnings(recording.screen)
    return [replace(recording, screen=settings.screen_in_force(recording.screen), warnings=said)]
