"""Settings for reading a recording."""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal, TypedDict

from pydantic import BeforeValidator, Field, PositiveInt, field_validator

from gazeprep.core.screen import Screen
from gazeprep.settings.section import Section

GazeUnit = Literal[
    "px",
    "fraction",
    "fraction-up",
    "psychopy-pix",
    "psychopy-norm",
    "psychopy-height",
    "psychopy-cm",
    "psychopy-deg",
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
    "valid",
    "eye",
    "stimulus",
    "x_left",
    "y_left",
    "x_right",
    "y_right",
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
        "count from the top left of the screen, and `fraction-up` from the bottom left; "
        "PsychoPy's units count from its centre, with y up.",
    )
    interest_period: Annotated[str, BeforeValidator(str)] | None = Field(
        default=None,
        description="The period to read where an export holds several: a Data Viewer interest period, "
        "a Pro Lab time of interest, or the number of a Gorilla screen.",
    )
    encoding: str | None = Field(
        default=None,
        description='The encoding of text tables, such as "shift_jis", if it is not Unicode or Western.',
    )
    gaze_columns: dict[TableRole, str | PositiveInt] = Field(
        default_factory=dict,
        description="Your names for the columns of a plain table of fixations or samples, "
        'as in `{ duration = "FixDur", area = "ROI" }`. In a table with no header, their numbers from 1.',
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding; try utf-8, utf-16 or cp1252") from None

    def screen_in_force(self, stated: Screen | None = None) -> Screen | None:
        """The screen that a file states, with each size that these settings give in place of its own."""
        screen = stated
        if self.screen:
            width, height = (
                int(size) if size.is_integer() else size for size in width_and_height(self.screen)
            )
            screen = replace(stated, width_px=width, height_px=height) if stated else Screen(width, height)
        if screen and self.screen_mm:
            width, height = width_and_height(self.screen_mm)
            screen = replace(screen, width_mm=width, height_mm=height)
        if screen and self.distance_mm:
            screen = replace(screen, distance_mm=self.distance_mm)
        return screen

    def screen_warnings(self, stated: Screen | None) -> tuple[str, ...]:
        """Say so if the setting's resolution is not the file's."""
        if (
            not stated
            or not self.screen
            or width_and_height(self.screen) == (stated.width_px, stated.height_px)
        ):
            return ()
        return (
            f"The file states a screen of {stated.width_px:g}x{stated.height_px:g} pixels, but `screen` is "
            f"{self.screen}. The setting was used; positions in pixels were not rescaled.",
        )


class ReadOptions(TypedDict, total=False):
    """The reading keys of `study.toml`, as keywords."""

    screen_mm: str | tuple[float, float] | None
    distance_mm: float | None
    eye: Literal["auto", "left", "right"]
    edf_reader: Literal["builtin", "pyedfread"]
    time_unit: Literal["s", "ms", "us"] | None
    gaze_unit: GazeUnit | None
    interest_period: str | int | None
    encoding: str | None
    gaze_columns: Mapping[TableRole, str | int]
