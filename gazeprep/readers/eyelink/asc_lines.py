"""The compiled part of reading an ASC: numbers out of sample and event lines, the rest listed for Python."""

from __future__ import annotations

from dataclasses import dataclass

import numba
import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from gazeprep.readers.eyelink.contents import Floats

FIXATION, SACCADE, BLINK, SAMPLE, MESSAGE, LAYOUT, IGNORED, OTHER, BAD_EVENT, EARLY_SAMPLE = range(10)

# A sample's values are its time, x, y and pupil for one or two eyes, and the head's distance.
DISTANCE = 7
# An event's row holds its kind and eye, then the numbers on its line.
EVENT_KIND, EVENT_EYE, EVENT_NUMBERS = range(3)
_MOST_EVENT_NUMBERS = 9
EVENT_WIDTH = EVENT_NUMBERS + _MOST_EVENT_NUMBERS
_ROWS = 1 << 15

_KEYWORDS = {
    b"MSG": MESSAGE,
    b"EFIX": FIXATION,
    b"ESACC": SACCADE,
    b"EBLINK": BLINK,
    b"START": LAYOUT,
    b"SAMPLES": LAYOUT,
    **dict.fromkeys([b"SFIX", b"SSACC", b"SBLINK", b"INPUT", b"BUTTON"], IGNORED),
}
_KEYWORD_CODES = np.array([(int.from_bytes(word), kind) for word, kind in _KEYWORDS.items()])
_TAB, _LF, _SPACE, _COMMA, _MINUS, _POINT, _ZERO, _NINE, _LEFT, _RIGHT, _N = b"\t\n ,-.09LRn"
_LOWER_CASE = 0x20
_MOST_DIGITS = 18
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
            np.empty(_MOST_EVENT_NUMBERS),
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


# The final line break ends every loop, so none tests for the end of the text. Indices are cast to unsigned
# so that numba leaves out its test for negative ones.
@numba.njit(cache=True, nogil=True, error_model="numpy")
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
    n_samples = n_events = n_lines = eye = 0
    kind = OTHER
    while at < text.size and kind != LAYOUT and n_samples + n_events + n_lines < _ROWS:
        start = at
        line += 1
        if _ZERO <= text[uintp(at)] <= _NINE and n_eyes:
            kind, wanted = SAMPLE, 1 + 3 * n_eyes
        else:
            word, kind = 0, OTHER
            while text[uintp(at)] > _SPACE and at - start < 8:
                word = word << 8 | text[uintp(at)]
                at += 1
            for known in range(len(keywords)):
                if keywords[known, 0] == word:
                    kind = keywords[known, 1]
            wanted = 1 if kind == MESSAGE else 0
            if kind <= BLINK:
                while text[uintp(at)] == _SPACE or text[uintp(at)] == _TAB:
                    at += 1
                eye = 0 if text[uintp(at)] == _LEFT else 1 if text[uintp(at)] == _RIGHT else -1
                if eye < 0:
                    kind = BAD_EVENT
                else:
                    at += 1
                    wanted = 6 if kind == FIXATION else 9 if kind == SACCADE else 3

        # In remote mode the whole line is read, since the head's distance is its last number.
        found = read = 0
        value = distance = np.nan
        while read < wanted or (remote and kind == SAMPLE):
            while text[uintp(at)] == _SPACE or text[uintp(at)] == _TAB:
                at += 1
            char, first, before = text[uintp(at)], at, value
            if char < _SPACE:
                break
            if char == _MINUS:
                at += 1
            digits, divisor, first_digit = 0, 1.0, at
            while _ZERO <= text[uintp(at)] <= _NINE:
                digits = digits * 10 + text[uintp(at)] - _ZERO
                at += 1
            is_number = at > first_digit
            # edf2asc follows the computer's locale, which can make the decimal mark a comma.
            if text[uintp(at)] == _POINT or text[uintp(at)] == _COMMA:
                at += 1
                while _ZERO <= text[uintp(at)] <= _NINE:
                    digits = digits * 10 + text[uintp(at)] - _ZERO
                    divisor *= 10
                    at += 1
            if is_number and text[uintp(at)] <= _SPACE and at - first <= _MOST_DIGITS:
                value = (-digits if char == _MINUS else digits) / divisor
            else:
                while text[uintp(at)] > _SPACE:
                    at += 1
                value = np.nan
                is_number = (at == first + 1 and char == _POINT) or (
                    at == first + 3 and char | _LOWER_CASE == _N
                )
                if at - first >= _TARGET_STATUS_LENGTH:
                    distance = before
            if read < wanted:
                numbers[uintp(read)] = value
                if is_number and found == read:
                    found += 1
            read += 1
        rest = at
        while text[uintp(at)] != _LF:
            at += 1
        at += 1

        if kind == SAMPLE and found == wanted:
            # At 2000 Hz, whole-number times appear twice.
            time = numbers[0] + 0.5 if numbers[0] == last_time else numbers[0]
            if time > last_time:
                samples[0, uintp(n_samples)] = last_time = time
                for column in range(1, wanted, 3):
                    x, y, pupil = (
                        numbers[uintp(column)],
                        numbers[uintp(column + 1)],
                        numbers[uintp(column + 2)],
                    )
                    # An export can print a number of the user's choice for lost gaze, in both x and y.
                    lost = not pupil > 0 and x == y
                    samples[uintp(column), uintp(n_samples)] = np.nan if lost else x
                    samples[uintp(column + 1), uintp(n_samples)] = np.nan if lost else y
                    samples[uintp(column + 2), uintp(n_samples)] = pupil if pupil > 0 else np.nan
                samples[DISTANCE, uintp(n_samples)] = distance
                n_samples += 1
                continue
            kind = EARLY_SAMPLE
        elif kind <= BLINK:
            # A saccade's amplitude and velocity, its last two numbers, can be printed as 2.3e+06.
            if read == wanted and found >= (7 if kind == SACCADE else wanted) and numbers[1] >= 0:
                events[n_events, EVENT_KIND], events[n_events, EVENT_EYE] = kind, eye
                for column in range(wanted):
                    events[n_events, EVENT_NUMBERS + column] = numbers[column]
                n_events += 1
                continue
            kind = BAD_EVENT
        elif kind == IGNORED:
            continue
        elif kind == MESSAGE:
            if found and numbers[0] >= 0:
                start, message_times[n_lines] = rest, numbers[0]
            else:
                kind = OTHER
        lines[n_lines, 0], lines[n_lines, 1], lines[n_lines, 2], lines[n_lines, 3] = kind, line, start, at
        n_lines += 1
    return at, line, last_time, n_samples, n_events, n_lines
