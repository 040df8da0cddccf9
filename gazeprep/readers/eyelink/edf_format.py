"""The byte layout of an EDF: a text preamble, then big-endian samples and tagged events, back to back."""

from __future__ import annotations

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

MAGIC_LINES = (b"SR_RESEARCH_1000FILE", b"SR_RESEARCH_COMBFILE")
COMPRESSED_SUFFIX = b" ZIP"
TYPE_LINE = b"TYPE: EDF_FILE BINARY EVENT SAMPLE TAGGED"
PREAMBLE_END = b"\nENDP:\n"
END_MARK = b"\0\0"
MISSING = 0x8000

# Bits of a sample's first word.
IS_SAMPLE = 0x0001
HALF_MS_LATER = 0x0002
UNKNOWN_FIELDS = 0x000C
HAS_HEAD = 0x0010
FULL_TIME = 0x2000
RIGHT = 0x4000
LEFT = 0x8000

# What follows a sample's time, in file order: the bit that announces a field, and its 16-bit words.
SAMPLE_FIELDS = (
    (0x1000, ("raw_x_left", "raw_y_left", "raw_x_right", "raw_y_right")),
    (0x0800, ("href_x_left", "href_y_left", "href_x_right", "href_y_right")),
    (0x0400, ("x_left", "y_left", "x_right", "y_right")),
    (0x0200, ("resolution_x", "resolution_y")),
    (0x0100, ("pupil_left", "pupil_right")),
    (0x0080, ("status",)),
    (0x0040, ("input",)),
    (0x0020, ("buttons",)),
)
# Head data come last: one byte whose low four bits count the words after it.
MAX_HEAD_WORDS = 8
REMOTE_HEAD = 0xB6
REMOTE_DISTANCE_WORD = 2

# Bits of an event's first byte; the low six are its type.
LEFT_EVENT = 0x80
RIGHT_EVENT = 0x40
PARSED_FROM_GAZE = 0xC0
# In a block header, the eyes of events are the other way round from the eyes of samples.
EVENT_EYE_BITS = {"left": 0x4000, "right": 0x8000}
SAMPLE_EYE_BITS = {"left": LEFT, "right": RIGHT}
PUPIL_MEASURES = {0x0001: "area", 0x0080: "diameter"}


class Event(IntEnum):
    STARTPARSE = 1
    ENDPARSE = 2
    STARTBLINK = 3
    ENDBLINK = 4
    STARTSACC = 5
    ENDSACC = 6
    STARTFIX = 7
    ENDFIX = 8
    FIXUPDATE = 9
    STARTSAMPLES = 15
    ENDSAMPLES = 16
    STARTEVENTS = 17
    ENDEVENTS = 18
    MESSAGE = 24
    BUTTON = 25
    INPUT = 28


UNSUPPORTED_EVENTS = {10: "BREAKPARSE", 63: "LOST_DATA"}


class Tag(IntEnum):
    """What a value in an event is. Block headers give some tags a second meaning."""

    START = 0x21
    END = 0x41
    START_RAW = 0x28
    END_RAW = 0x48
    MEAN_RAW = 0x68
    START_HREF = 0x29
    END_HREF = 0x49
    MEAN_HREF = 0x69
    START_GAZE = 0x2A
    END_GAZE = 0x4A
    MEAN_GAZE = 0x6A
    START_RESOLUTION = 0x2B
    END_RESOLUTION = 0x4B
    START_PUPIL = 0x30
    END_PUPIL = 0x51
    MEAN_PUPIL = 0x72
    START_VELOCITY = 0x33
    END_VELOCITY = 0x53
    MEAN_VELOCITY = 0x73
    PEAK_VELOCITY = 0x93
    FLAGS = 0xB4
    INPUT = 0x55
    BUTTONS = 0x56
    TEXT = 0x5E

    RATE = END
    POSITION_SCALE = START_PUPIL
    VELOCITY_SCALE = END_PUPIL
    PUPIL_SCALE = MEAN_PUPIL
    HEAD_SCALE = PEAK_VELOCITY
    TRACKING = END_RESOLUTION
    PUPIL_MEASURE = BUTTONS
    STORED_EVENTS = INPUT


COUNTED = -1


def tag_width(tag: int) -> int:
    """The bytes in a tag's value: COUNTED if a length precedes it, 0 if unknown."""
    kind = tag & 0x1F
    if 0x01 <= kind <= 0x0F:
        return 4
    if 0x10 <= kind <= 0x17:
        return 2
    return COUNTED if kind == 0x1E else 0


def sample_layout(flags: NDArray[np.int64]) -> tuple[dict[str, NDArray[np.int64]], NDArray[np.int64]]:
    """For samples with these flags, each word's offset from the time's end (-1 if absent), and their size."""
    offsets, size = {}, np.zeros_like(flags)
    for bit, words in SAMPLE_FIELDS:
        for word in words:
            needed = bit | SAMPLE_EYE_BITS.get(word.rpartition("_")[2], 0)
            present = flags & needed == needed
            offsets[word] = np.where(present, size, -1)
            size = size + 2 * present
    return offsets, size
