"""The compiled part of reading an EDF: find the records, then pull words out of the samples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numba
import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from gazeprep.core.array_types import Floats, Ints
from gazeprep.core.kernels import kernel
from gazeprep.readers.eyelink.contents import check_event_count
from gazeprep.readers.eyelink.edf_format import (
    COUNTED,
    FULL_TIME,
    HALF_MS_LATER,
    HAS_HEAD,
    IS_SAMPLE,
    LEFT,
    MAX_HEAD_WORDS,
    MISSING,
    RIGHT,
    UNKNOWN_FIELDS,
    Event,
    Tag,
    sample_layout,
    tag_width,
)

Bytes = NDArray[np.uint8]
# Gives the bytes between two offsets.
Fetch = Callable[[int, int], bytes | memoryview]

_STRETCH_BYTES = 1 << 20
_MAX_ROWS_AT_FIRST = 250_000

# Why a scan stopped.
AT_END_MARK, OUT_OF_BYTES, BAD_SAMPLE, BAD_HEAD, NO_TIME, BACKWARDS, BAD_TYPE, BAD_TAG = range(8)

# A run is a series of samples with one layout and no event among them. Its row holds:
RUN_OFFSET, RUN_FIRST_SAMPLE, RUN_FLAGS, RUN_HEAD, RUN_SIZE, RUN_EVENTS_BEFORE = range(6)
# An event's row holds these, then the value of each known tag (-1 if absent). TEXT's value is its offset.
_OFFSET, _FIRST_BYTE, _SAMPLES_BEFORE, _TEXT_LENGTH, _UNUSED_TAG = range(5)
_COLUMN_OF = {tag: _UNUSED_TAG + 1 + place for place, tag in enumerate(Tag)}

_TAG_COLUMNS = np.full(256, _UNUSED_TAG)
_TAG_COLUMNS[list(_COLUMN_OF)] = list(_COLUMN_OF.values())
_TAG_WIDTHS = np.array([tag_width(tag) for tag in range(256)])
_TEXT_COLUMN = _COLUMN_OF[Tag.TEXT]
_SAMPLE_SIZES = sample_layout(np.arange(0, 1 << 16, 32))[1]
_FIRST_BYTES = np.zeros(256, np.int64)
_FIRST_BYTES[
    [kind | eye for kind in Event for eye in ((0x40, 0x80) if kind <= Event.FIXUPDATE else (0,))]
] = 1


@dataclass(frozen=True)
class Records:
    """Every whole record of `data` before byte `stop_offset`, where the scan ended for the reason `stop`."""

    data: bytes
    runs: Ints
    events: Ints
    n_samples: int
    stop: int
    stop_offset: int

    @property
    def types(self) -> Ints:
        return self.events[:, _FIRST_BYTE] & 0x3F

    @property
    def eyes(self) -> Ints:
        """0 for the left eye's events, 1 for the right's."""
        return self.events[:, _FIRST_BYTE] >> 6 & 1

    @property
    def offsets(self) -> Ints:
        return self.events[:, _OFFSET]

    @property
    def samples_before(self) -> Ints:
        return self.events[:, _SAMPLES_BEFORE]

    def tag(self, tag: Tag) -> Ints:
        """Each event's value for a tag, unsigned; -1 where the event lacks it."""
        return self.events[:, _COLUMN_OF[tag]]

    def texts(self, rows: Ints) -> list[bytes]:
        starts = self.tag(Tag.TEXT)[rows]
        stops = starts + np.maximum(self.events[rows, _TEXT_LENGTH], 0)
        return [self.data[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]


@dataclass(frozen=True)
class Word:
    """A 16-bit value to take from every sample. `offset` (-1 if absent) and `divisor` go by run."""

    offset: Ints
    divisor: Floats | float = 1.0
    signed: bool = True
    missing: int = MISSING


def scan(data: bytes, start: int, end: int, file: str) -> Records:
    """Walk the records in `data[start:end]` as far as they are whole and understood."""
    body = np.frombuffer(data, np.uint8)[:end]
    rows = min(body.size // 200 + 2000, _MAX_ROWS_AT_FIRST)
    while True:
        runs = np.empty((rows, RUN_EVENTS_BEFORE + 1), np.int64)
        events = np.empty((rows, _UNUSED_TAG + 1 + len(_COLUMN_OF)), np.int64)
        stop, offset, n_runs, n_events, n_samples = _scan(
            body, start, _SAMPLE_SIZES, _FIRST_BYTES, _TAG_WIDTHS, _TAG_COLUMNS, runs, events
        )
        if max(n_runs, n_events) < rows:
            return Records(data, runs[:n_runs], events[:n_events], n_samples, stop, offset)
        check_event_count(max(n_runs, n_events), file)
        rows = max(n_runs, n_events) + 1


def read_samples(
    records: Records, words: Sequence[Word], summed: Ints, fetch: Fetch
) -> tuple[Floats, Floats]:
    """Decode all samples into a row of times and a row for each word, with NaN where it is missing.

    `summed` gives, by run, the offset of a pair of words (-1 for none) whose sum over the run is returned too.
    The bytes are fetched a stretch at a time.
    """
    runs = records.runs
    offsets = np.empty((len(runs), len(words)), np.int64)
    divisors = np.empty(offsets.shape)
    for column, word in enumerate(words):
        offsets[:, column], divisors[:, column] = word.offset, word.divisor
    if np.any(offsets + 2 > runs[:, [RUN_SIZE]]) or np.any((summed >= 0) & (summed + 4 > runs[:, RUN_SIZE])):
        raise ValueError("A word lies outside its sample.")
    codes = np.array([(0x8000 * word.signed, word.missing) for word in words], np.int64).reshape(-1, 2)
    values, sums = np.empty((1 + len(words), records.n_samples)), np.zeros(len(runs))
    byte_at = np.append(runs[:, RUN_OFFSET], records.stop_offset)
    sample_at = np.append(runs[:, RUN_FIRST_SAMPLE], records.n_samples)
    starts = np.flatnonzero(np.diff(runs[:, RUN_OFFSET] // _STRETCH_BYTES, prepend=-1))
    time = -1
    for first, stop in pairwise([*starts, len(runs)]):
        part, start = slice(first, stop), int(byte_at[first])
        body = np.frombuffer(fetch(start, int(byte_at[stop])), np.uint8)
        by_run = runs[part], offsets[part], divisors[part], summed[part], sums[part]
        time = _read_samples(body, start, time, int(sample_at[stop]), *by_run, codes, values)
    return values, sums


# Records that find no room in `runs` or `events` overwrite the last row, and are still counted.
# Indices are cast to unsigned so that numba leaves out its test for negative ones.
@kernel
def _scan(
    body: Bytes,
    at: int,
    sample_sizes: Ints,
    first_bytes: Ints,
    tag_widths: Ints,
    tag_columns: Ints,
    runs: Ints,
    events: Ints,
) -> tuple[int, int, int, int, int]:
    n_runs = n_events = n_samples = size = 0
    time = run_flags = run_head = -1
    stop = OUT_OF_BYTES
    while at + 2 <= body.size:
        lead = _unsigned(body, at, 2)
        if lead & IS_SAMPLE:
            flags = lead & ~(FULL_TIME | HALF_MS_LATER)
            if flags != run_flags:
                if flags & UNKNOWN_FIELDS or not flags & (LEFT | RIGHT):
                    stop = BAD_SAMPLE
                    break
                size = sample_sizes[flags >> 5]
            fields = at + (6 if lead & FULL_TIME else 3)
            after, head = fields + size, 0
            if flags & HAS_HEAD:
                if after >= body.size:
                    break
                head = body[uintp(after)]
                if head & 0x0F > MAX_HEAD_WORDS:
                    stop = BAD_HEAD
                    break
                after += 1 + 2 * (head & 0x0F)
            if after > body.size:
                break
            if lead & FULL_TIME:
                stated = _unsigned(body, at + 2, 4)
                if stated < time:
                    stop = BACKWARDS
                    break
                time = stated
            elif time < 0:
                stop = NO_TIME
                break
            else:
                time += body[uintp(at + 2)]
            if flags != run_flags or head != run_head:
                row = min(n_runs, len(runs) - 1)
                runs[row, RUN_OFFSET] = at
                runs[row, RUN_FIRST_SAMPLE] = n_samples
                runs[row, RUN_FLAGS] = run_flags = flags
                runs[row, RUN_HEAD] = run_head = head
                runs[row, RUN_SIZE] = after - fields
                runs[row, RUN_EVENTS_BEFORE] = n_events
                n_runs += 1
            n_samples += 1
            at = after
            continue

        if not first_bytes[lead >> 8]:
            stop = BAD_TYPE if lead else AT_END_MARK
            break
        event = events[min(n_events, len(events) - 1)]
        after = _read_tags(body, at + 2, tag_widths, tag_columns, event)
        if after >= body.size:
            break
        if body[after]:
            stop, at = BAD_TAG, after
            break
        event[_OFFSET], event[_FIRST_BYTE], event[_SAMPLES_BEFORE] = at, lead >> 8, n_samples
        n_events += 1
        run_flags = -1
        at = after + 1
    return stop, at, n_runs, n_events, n_samples


@numba.njit(inline="always")
def _read_tags(body: Bytes, at: int, tag_widths: Ints, tag_columns: Ints, event: Ints) -> int:
    """Fill an event's row. Returns the offset of its closing zero or an unknown tag, or one past the end."""
    for column in range(event.size):
        event[column] = -1
    while at < body.size and tag_widths[body[at]]:
        width, column, first = tag_widths[body[at]], tag_columns[body[at]], at + 1
        at = first + (2 if width == COUNTED else width)
        if at > body.size:
            break
        event[column] = _unsigned(body, first, at - first)
        if width == COUNTED:
            length, event[column] = event[column], at
            if column == _TEXT_COLUMN:
                event[_TEXT_LENGTH] = length
            at += length
    return at


@numba.njit(inline="always")
def _unsigned(body: Bytes, at: int, n_bytes: int) -> int:
    value = 0
    for byte in range(n_bytes):
        value = value << 8 | body[uintp(at + byte)]
    return value


@kernel
def _read_samples(
    body: Bytes,
    body_offset: int,
    time: int,
    end_sample: int,
    runs: Ints,
    offsets: Ints,
    divisors: Floats,
    summed: Ints,
    sums: Floats,
    codes: Ints,
    values: Floats,
) -> int:
    """Goes on from the sample at `time`, and returns the time of the last."""
    for run in range(len(runs)):
        at, size, pair, total = runs[run, RUN_OFFSET] - body_offset, runs[run, RUN_SIZE], summed[run], 0
        last = runs[run + 1, RUN_FIRST_SAMPLE] if run + 1 < len(runs) else end_sample
        for sample in range(runs[run, RUN_FIRST_SAMPLE], last):
            previous, lead = time, _unsigned(body, at, 2)
            if lead & FULL_TIME:
                time = _unsigned(body, at + 2, 4)
                at += 6
            else:
                time += body[uintp(at + 2)]
                at += 3
            values[0, uintp(sample)] = time + 0.5 if lead & HALF_MS_LATER or time == previous else time
            for word in range(len(codes)):
                value, place = np.nan, at + offsets[run, word]
                if place >= at:
                    stored = _unsigned(body, place, 2)
                    sign_bit, missing = codes[word, 0], codes[word, 1]
                    if stored != missing:
                        value = ((stored ^ sign_bit) - sign_bit) / divisors[run, word]
                values[word + 1, uintp(sample)] = value
            if pair >= 0:
                both = _unsigned(body, at + pair, 4)
                total += (both >> 16) + (both & 0xFFFF)
            at += size
        sums[run] = total
    return time
