"""The compiled part of reading an ASC: numbers out of sample and event lines, the rest listed for Python."""

from __future__ import annotations

from dataclasses import dataclass

import numba
import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from gazeprep.core.array_types import Floats
from gazeprep.core.kernels import kernel

FIXATION, SACCADE, BLINK, SAMPLE, MESSAGE, LAYOUT, IGNORED, OTHER, BAD_EVENT, EARLY_SAMPLE = range(10)

# A sample's values are its time, x, y and pupil for one or two eyes, and the head's distance.
DISTANCE = 7
# An event's row holds its kind and eye, then the numbers on its line.
EVENT_KIND, EVENT_EYE, EVENT_NUMBERS = range(3)
_MAX_EVENT_NUMBERS = 9
EVENT_WIDTH = EVENT_NUMBERS + _MAX_EVENT_NUMBERS
_ROWS = 1 << 15

# A line's first word, its kind, and how many of its numbers are read.
_KEYWORDS = [
    (b"MSG", MESSAGE, 1),
    (b"EFIX", FIXATION, 6),
    (b"ESACC", SACCADE, _MAX_EVENT_NUMBERS),
    (b"EBLINK", BLINK, 3),
    (b"START", LAYOUT, 0),
    (b"SAMPLES", LAYOUT, 0),
    *((word, IGNORED, 0) for word in (b"SFIX", b"SSACC", b"SBLINK", b"INPUT", b"BUTTON")),
]
_KEYWORD_CODES = np.array([(int.from_bytes(word), kind, wanted) for word, kind, wanted in _KEYWORDS])
_LONGEST_KEYWORD = max(len(word) for word, _, _ in _KEYWORDS)
_TAB, _LF, _SPACE, _COMMA, _MINUS, _POINT, _ZERO, _NINE, _LEFT, _RIGHT, _N = b"\t\n ,-.09LRn"
_LOWER_CASE = 0x20
_MAX_DIGITS = 18
_TARGET_STATUS_LENGTH = 13


@dataclass(frozen=True)
class Batch:
    """What a stretch of lines holds. The arrays are overwritten by the next batch.

    `lines` lists all other lines, as (kind, line number, start, end); a message's starts after its time.
    """

    end: int
    samples: Floats
    events: Floats
    lines: list[list[int]]
    message_times: list[float]


class LineParser:
    """Parses a file's lines in order. Set `n_eyes` and `remote` whenever the sample layout changes."""

    def __init__(self) -> None:
        self.n_eyes = 0
        self.remote = False
        self.lines_read = 0
        self._last_time = -1.0
        self._buffers = (
            np.empty(_MAX_EVENT_NUMBERS),
            np.empty((DISTANCE + 1, _ROWS)),
            np.empty((_ROWS, EVENT_WIDTH)),
            np.empty((_ROWS, 4), np.int64),
            np.empty(_ROWS),
        )

    def parse(self, text: NDArray[np.uint8], start: int) -> Batch:
        """Parse from `start` to the end of `text`, or up to and including the next LAYOUT line."""
        if text[-1] != _LF or not 0 <= self.n_eyes <= 2:
            raise ValueError("The text must end with a line break, and a sample has at most two eyes.")
        arguments = (
            self.n_eyes,
            self.remote,
            self.lines_read,
            self._last_time,
            _KEYWORD_CODES,
            *self._buffers,
        )
        end, self.lines_read, self._last_time, n_samples, n_events, n_lines = _parse_lines(
            text, start, *arguments
        )
        _, samples, events, lines, times = self._buffers
        return Batch(
            end, samples[:, :n_samples], events[:n_events], lines[:n_lines].tolist(), times[:n_lines].tolist()
        )


# The final line break ends every loop below, so none tests for the end of the text. Indices are cast to
# unsigned so that numba leaves out its test for negative ones.
@kernel
def _parse_lines(
    text: NDArray[np.uint8],
    at: int,
    n_eyes: int,
    remote: bool,
    line: int,
    last_time: float,
    keywords: NDArray[np.int64],
    numbers: Floats,
    samples: Floats,
    events: Floats,
    lines: NDArray[np.int64],
    message_times: Floats,
) -> tuple[int, int, float, int, int, int]:
    n_samples = n_events = n_lines = 0
    kind = OTHER
    while at < text.size and kind != LAYOUT and n_samples + n_events + n_lines < _ROWS:
        start, line = at, line + 1
        if _ZERO <= text[uintp(at)] <= _NINE and n_eyes:
            kind, eye, wanted = SAMPLE, 0, 1 + 3 * n_eyes
        else:
            at, kind, eye, wanted = _read_keyword(text, at, keywords)
        rest, n_valid, distance = _read_numbers(text, at, wanted, remote and kind == SAMPLE, numbers)
        at = rest + 1
        while text[uintp(at - 1)] != _LF:
            at += 1

        if kind == SAMPLE and n_valid == wanted:
            # At 2000 Hz, whole-number times appear twice.
            time = numbers[0] + 0.5 if numbers[0] == last_time else numbers[0]
            if time > last_time:
                samples[0, uintp(n_samples)] = last_time = time
                samples[DISTANCE, uintp(n_samples)] = distance
                _store_gaze(numbers, wanted, samples, n_samples)
                n_samples += 1
                continue
            kind = EARLY_SAMPLE
        elif kind <= BLINK:
            # A saccade's last two numbers, amplitude and velocity, can be printed as 2.3e+06.
            if n_valid >= (wanted - 2 if kind == SACCADE else wanted) and numbers[1] >= 0:
                events[n_events, EVENT_KIND], events[n_events, EVENT_EYE] = kind, eye
                for column in range(wanted):
                    events[n_events, EVENT_NUMBERS + column] = numbers[column]
                n_events += 1
                continue
            kind = BAD_EVENT
        elif kind == IGNORED:
            continue
        elif kind == MESSAGE and n_valid and numbers[0] >= 0:
            start, message_times[n_lines] = rest, numbers[0]
        elif kind == MESSAGE:
            kind = OTHER
        lines[n_lines, 0], lines[n_lines, 1], lines[n_lines, 2], lines[n_lines, 3] = kind, line, start, at
        n_lines += 1
    return at, line, last_time, n_samples, n_events, n_lines


@numba.njit(inline="always")
def _skip_blanks(text: NDArray[np.uint8], at: int) -> int:
    while text[uintp(at)] == _SPACE or text[uintp(at)] == _TAB:
        at += 1
    return at


@numba.njit(inline="always")
def _read_keyword(text: NDArray[np.uint8], at: int, keywords: NDArray[np.int64]) -> tuple[int, int, int, int]:
    """Returns where the line's numbers start, its kind, an event's eye, and how many numbers to read."""
    word, last = 0, at + _LONGEST_KEYWORD
    while text[uintp(at)] > _SPACE and at <= last:
        word = word << 8 | text[uintp(at)]
        at += 1
    kind, wanted = OTHER, 0
    for known in range(len(keywords)):
        if keywords[known, 0] == word:
            kind, wanted = keywords[known, 1], keywords[known, 2]
    eye = 0
    if kind <= BLINK:
        at = _skip_blanks(text, at)
        if text[uintp(at)] == _LEFT or text[uintp(at)] == _RIGHT:
            at, eye = at + 1, int(text[uintp(at)] == _RIGHT)
        else:
            kind, wanted = BAD_EVENT, 0
    return at, kind, eye, wanted


@numba.njit(inline="always")
def _read_numbers(
    text: NDArray[np.uint8], at: int, wanted: int, find_distance: bool, numbers: Floats
) -> tuple[int, int, float]:
    """Fill `numbers`. Returns where they end, how many in a row were valid, and the head's distance.

    In remote mode the distance is the number before the line's last field, a long string of flags.
    """
    n_read = n_valid = 0
    value = distance = np.nan
    while n_read < wanted or find_distance:
        first, previous = _skip_blanks(text, at), value
        if text[uintp(first)] < _SPACE:
            return at, n_valid if n_read >= wanted else 0, distance
        at, value, is_valid = _read_field(text, first)
        if n_read < wanted:
            numbers[uintp(n_read)] = value
            if is_valid and n_valid == n_read:
                n_valid += 1
        elif not is_valid and at - first >= _TARGET_STATUS_LENGTH:
            distance = previous
        n_read += 1
    return at, n_valid, distance


@numba.njit(inline="always")
def _read_field(text: NDArray[np.uint8], first: int) -> tuple[int, float, bool]:
    """Returns where a field ends, its value, and whether it is a decimal number or stands for a missing one."""
    char = text[uintp(first)]
    at = first_digit = first + 1 if char == _MINUS else first
    digits, divisor = 0, 1.0
    while _ZERO <= text[uintp(at)] <= _NINE:
        digits = digits * 10 + text[uintp(at)] - _ZERO
        at += 1
    has_digits = at > first_digit
    # edf2asc follows the computer's locale, which can make the decimal mark a comma.
    if text[uintp(at)] == _POINT or text[uintp(at)] == _COMMA:
        at += 1
        while _ZERO <= text[uintp(at)] <= _NINE:
            digits = digits * 10 + text[uintp(at)] - _ZERO
            divisor *= 10
            at += 1
    if has_digits and text[uintp(at)] <= _SPACE and at - first <= _MAX_DIGITS:
        value, is_valid = (-digits if char == _MINUS else digits) / divisor, True
    else:
        while text[uintp(at)] > _SPACE:
            at += 1
        is_nan = at == first + 3 and char | _LOWER_CASE == _N
        value, is_valid = np.nan, is_nan or (at == first + 1 and char == _POINT)
    return at, value, is_valid


@numba.njit(inline="always")
def _store_gaze(numbers: Floats, n_numbers: int, samples: Floats, sample: int) -> None:
    for column in range(1, n_numbers, 3):
        x, y, pupil = numbers[uintp(column)], numbers[uintp(column + 1)], numbers[uintp(column + 2)]
        # An export can print a number of the user's choice for lost gaze, in both x and y.
        lost = not pupil > 0 and x == y
        samples[uintp(column), uintp(sample)] = np.nan if lost else x
        samples[uintp(column + 1), uintp(sample)] = np.nan if lost else y
        samples[uintp(column + 2), uintp(sample)] = pupil if pupil > 0 else np.nan
