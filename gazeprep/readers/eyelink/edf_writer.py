"""Writing a recording as an EDF that SR Research's own library reads."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from gazeprep.core.array_types import Floats, Ints
from gazeprep.core.errors import InputError
from gazeprep.core.recording import Recording
from gazeprep.readers.eyelink import edf_format as layout
from gazeprep.readers.eyelink.contents import Columns
from gazeprep.readers.eyelink.edf_format import Event, Tag
from gazeprep.readers.eyelink.file_contents import HEADER_LINES, Parts, Pieces, Rank, parts_of

_SCALE = 10
_FULL_TIME_EVERY = 10
_GAZE_RESOLUTION_PUPIL_STATUS = 0x0780
_BLINKS_FIXATIONS_SACCADES_MESSAGES = 0x3600
_EVENTS_HOLD_VELOCITY_PUPIL_RESOLUTION_GAZE = 0xE400
_CORNEAL_REFLECTION_FILTERED = 0x01210000
_PUPIL_AREA = 1
_EVENT_TYPES = {
    "fixations": (Event.STARTFIX, Event.ENDFIX),
    "saccades": (Event.STARTSACC, Event.ENDSACC),
    "blinks": (Event.STARTBLINK, Event.ENDBLINK),
}


def write_edf(recording: Recording, path: str | Path) -> None:
    """Write samples, events and messages, at the format's precision: 0.1 px, and whole or half milliseconds.

    Parameters
    ----------
    recording
        Such as `gazeprep.demo.simulate_session` makes.
    path
        The file, which is replaced if it exists.

    Raises
    ------
    InputError
        If a number is too large for the format.
    """
    parts = parts_of(recording)
    others = [*_blocks(parts), *_eye_events(parts), _messages(parts)]
    records = parts.in_file_order(*_samples(parts), others)
    preamble = b"\n".join([layout.MAGIC_LINES[0], *map(str.encode, HEADER_LINES)]) + layout.PREAMBLE_END
    Path(path).write_bytes(b"".join([preamble, *records, layout.END_MARK]))


def _words(values: Floats, scale: float = _SCALE) -> Ints:
    stored = np.rint(values * scale)
    if np.any(np.abs(stored) >= layout.MISSING):
        raise InputError(
            f"An EDF cannot hold {np.nanmax(np.abs(values)):g}; its limit is {0x7FFF / scale:g}."
        )
    return np.nan_to_num(stored, nan=layout.MISSING).astype(np.int64) & 0xFFFF


def _pupil(values: Floats) -> Ints:
    return _words(np.nan_to_num(values), scale=1)


def _sample_flags(parts: Parts) -> int:
    return _GAZE_RESOLUTION_PUPIL_STATUS | sum(layout.SAMPLE_EYE_BITS[eye] for eye in parts.eyes)


def _samples(parts: Parts) -> tuple[memoryview, Ints]:
    whole_ms, half = np.divmod(np.rint(2 * parts.time_ms).astype(np.int64), 2)
    step = np.diff(whole_ms, prepend=0)
    full = step > 0xFF
    full[::_FULL_TIME_EVERY] = True
    firsts = np.searchsorted(parts.time_ms, parts.block_starts)
    full[firsts[firsts < full.size]] = True

    n_eyes = len(parts.eyes)
    records = np.zeros(full.size, [("lead", ">u2"), ("time", ">u4"), ("words", ">u2", 3 * n_eyes + 3)])
    records["lead"] = (
        _sample_flags(parts) | layout.IS_SAMPLE | full * layout.FULL_TIME | half * layout.HALF_MS_LATER
    )
    records["time"] = np.where(full, whole_ms, step)
    for eye in range(n_eyes):
        x, y, pupil = parts.gaze[3 * eye : 3 * eye + 3]
        records["words"][:, 2 * eye], records["words"][:, 2 * eye + 1] = _words(x), _words(y)
        records["words"][:, 2 * n_eyes + 2 + eye] = _pupil(pupil)
    records["words"][:, 2 * n_eyes : 2 * n_eyes + 2] = _words(np.array(parts.px_per_deg))
    # A step is the last of the time's four bytes.
    kept = np.ones((full.size, records.itemsize), bool)
    kept[:, 2:5] = full[:, None]
    offsets = np.append(0, np.cumsum(records.itemsize - 3 * ~full))
    return records.view(np.uint8)[kept.ravel()].data, offsets


def _events(
    first_bytes: ArrayLike, second_byte: int, times: Floats, tags: dict[Tag, ArrayLike]
) -> list[bytes]:
    """One event for each of `times`, with the values of these tags."""
    fields = [("first", "u1"), ("second", "u1")]
    for tag in tags:
        fields += [(f"tag {tag}", "u1"), (f"value {tag}", f">u{layout.tag_width(tag)}")]
    records = np.zeros(times.size, [*fields, ("end", "u1")])
    records["first"], records["second"] = first_bytes, second_byte
    for tag, values in tags.items():
        records[f"tag {tag}"], records[f"value {tag}"] = tag, values
    return records.view(f"V{records.itemsize}").tolist()


def _blocks(parts: Parts) -> Iterator[Pieces]:
    starts, ends, gaze = parts.block_starts, parts.block_ends, layout.PARSED_FROM_GAZE
    shared: dict[Tag, ArrayLike] = {
        Tag.START: starts,
        Tag.RATE: round(parts.rate_hz * 65536),
        Tag.POSITION_SCALE: _SCALE,
        Tag.VELOCITY_SCALE: _SCALE,
        Tag.TRACKING: _CORNEAL_REFLECTION_FILTERED,
        Tag.PUPIL_MEASURE: _PUPIL_AREA,
        Tag.HEAD_SCALE: 1,
    }
    of_samples = shared | {Tag.PUPIL_SCALE: 1, Tag.FLAGS: _sample_flags(parts) | layout.FULL_TIME}
    of_events = shared | {
        Tag.STORED_EVENTS: _BLINKS_FIXATIONS_SACCADES_MESSAGES
        | sum(map(layout.EVENT_EYE_BITS.__getitem__, parts.eyes)),
        Tag.FLAGS: _EVENTS_HOLD_VELOCITY_PUPIL_RESOLUTION_GAZE | gaze,
    }
    yield Rank.BLOCK_START, starts, _events(Event.STARTSAMPLES, 0, starts, of_samples)
    yield Rank.BLOCK_START, starts, _events(Event.STARTEVENTS, gaze, starts, of_events)
    yield Rank.BLOCK_END, ends, _events(Event.ENDEVENTS, gaze, ends, {Tag.END: ends})
    yield Rank.BLOCK_END, ends, _events(Event.ENDSAMPLES, 0, ends, {Tag.END: ends})


def _eye_events(parts: Parts) -> Iterator[Pieces]:
    for kind, events in parts.events.items():
        eye = np.where(events["eye"], layout.RIGHT_EVENT, layout.LEFT_EVENT)
        start, end = events["start_ms"], events["end_ms"]
        (start_rank, end_rank), (start_type, end_type) = Rank.of_event(kind), _EVENT_TYPES[kind]
        tags = {Tag.START: start, Tag.END: end, **_measures(kind, events, parts.px_per_deg)}
        yield start_rank, start, _events(eye | start_type, layout.PARSED_FROM_GAZE, start, {Tag.START: start})
        yield end_rank, end, _events(eye | end_type, layout.PARSED_FROM_GAZE, end, tags)


def _measures(kind: str, events: Columns, px_per_deg: float) -> dict[Tag, ArrayLike]:
    def pair(x: Floats, y: Floats) -> Ints:
        return _words(x) << 16 | _words(y)

    if kind == "blinks":
        return {}
    resolution = pair(np.array(px_per_deg), np.array(px_per_deg))
    tags: dict[Tag, ArrayLike] = {Tag.START_RESOLUTION: resolution, Tag.END_RESOLUTION: resolution}
    if kind == "fixations":
        return tags | {Tag.MEAN_GAZE: pair(events["x"], events["y"]), Tag.MEAN_PUPIL: _pupil(events["pupil"])}
    return tags | {
        Tag.START_GAZE: pair(events["start_x"], events["start_y"]),
        Tag.END_GAZE: pair(events["end_x"], events["end_y"]),
        Tag.PEAK_VELOCITY: _words(events["peak_velocity_deg_s"]),
    }


def _messages(parts: Parts) -> Pieces:
    times = np.rint(parts.message_times)
    records = [
        bytes([Event.MESSAGE, 0, Tag.START, *int(time).to_bytes(4), Tag.TEXT, *(len(text) + 1).to_bytes(2)])
        + text
        + b"\0\0"
        for time, text in zip(times.tolist(), parts.message_texts, strict=True)
    ]
    return Rank.MESSAGE, times, records
