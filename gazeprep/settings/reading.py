"""Settings for reading a recording."""

from __future__ import annotations

import codecs
import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from gazeprep.settings.section import Section

GazeUnit = Literal[
    "px", "fraction", "psychopy-pix", "psychopy-norm", "psychopy-height", "psychopy-cm", "psychopy-deg"
]
TableRole = Literal[
    "participant",
    "block",
    "trial",
    "order",
    "option",
    "attribute",
    "area",
    "start",
    "end",
    "duration",
    "time",
    "x",
    "y",
    "pupil",
    "message",
]


def width_and_height(size: str) -> tuple[float, float]:
    """Split a size such as "1920x1080" into its two numbers."""
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*[xX\u00d7*,]\s*(\d+(?:\.\d+)?)\s*", size)
    if not found or not float(found[1]) or not float(found[2]):
        raise ValueError(f"{size!r} is not a size; write width x height, as in 1920x1080")
    return float(found[1]), float(found[2])


def _size_text(size: object) -> str:
    text = "x".join(map(str, size)) if isinstance(size, list | tuple) else str(size)
    return "{:g}x{:g}".format(*width_and_height(text))


Size = Annotated[str, BeforeValidator(_size_text)]


class ReadSettings(Section):
    """What a file may not say about itself."""

    screen: Size | None = Field(
        default=None, description='The screen in pixels, as "1920x1080". By default, what the file states.'
    )
    screen_mm: Size | None = Field(
        default=None,
        description='The size of the picture in millimetres, as "531x299", for degrees of visual angle.',
    )
    distance_mm: float | None = Field(
        default=None, gt=0, description="From the eye to the screen. By default, what the tracker measured."
    )
    eye: Literal["auto", "left", "right"] = Field(
        default="auto",
        description="The eye to analyse. `auto` takes the better eye of an EyeLink recording, "
        "and the combined gaze of a Tobii one.",
    )
    edf_reader: Literal["builtin", "pyedfread"] = Field(
        default="builtin", description="What reads EDF files. `pyedfread` needs SR Research's SDK."
    )
    time_unit: Literal["s", "ms", "us"] | None = Field(
        default=None,
        description="The unit of a table's times. By default, the unit in the column's name, "
        "else the only one that gives a possible sampling rate.",
    )
    gaze_unit: GazeUnit | None = Field(
        default=None,
        description="The unit of a table's positions, where the file leaves it open. `px` and `fraction` "
        "count from the top left of the screen; PsychoPy's units count from its centre, with y up.",
    )
    encoding: str | None = Field(
        default=None,
        description='The encoding of text tables, such as "shift_jis", if it is not Unicode or Western.',
    )
    gaze_columns: dict[TableRole, str] = Field(
        default_factory=dict,
        description="Your names for the columns of a plain table of fixations or samples, "
        'as in `{ duration = "FixDur", area = "ROI" }`.',
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding; try utf-8, utf-16 or cp1252") from None
