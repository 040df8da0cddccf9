"""What an EyeLink file says of the screen and the tracker."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeVar

from gazeprep.readers.eyelink.contents import Contents
from gazeprep.readers.eyelink.messages import CALIBRATION, reports
from gazeprep.screen import Screen

SETUP_MESSAGES = ("DISPLAY_COORDS", "GAZE_COORDS", "ELCLCFG", "!CAL CALIBRATION", "!CAL VALIDATION")

_COORDS = re.compile(r"(DISPLAY|GAZE)_COORDS[\s=]*" + r"[\s,]+".join([r"(-?\d{1,6}(?:\.\d*)?)"] * 4))
_MOUNT = re.compile(r"ELCLCFG\s+([A-Z]+)$")
# The VERSION line is the same on every model; the host software's version tells them apart.
_HOST_SOFTWARE = re.compile(rb"(?m)^(?:\*\* )?EYELINK (?:II )?(?:CL )?v((\d+)\.\d+)")
_MODELS = {b"2": "EyeLink II", b"4": "EyeLink 1000", b"5": "EyeLink 1000 Plus", b"6": "EyeLink Portable Duo"}

_Value = TypeVar("_Value")


def commonest(values: Iterable[_Value | None]) -> _Value | None:
    """The most frequent value other than None."""
    counts = Counter(value for value in values if value is not None)
    return max(counts, key=counts.__getitem__, default=None)


def find_screen(messages: list[tuple[float, str]]) -> tuple[Screen | None, list[str]]:
    """The screen that the experiment declared, or else the range in which the tracker reported gaze."""
    boxes: dict[str, Counter[tuple[float, ...]]] = {"DISPLAY": Counter(), "GAZE": Counter()}
    for text, count in Counter(text for _, text in messages).items():
        if found := _COORDS.match(text):
            left, top, right, bottom = map(float, found.groups()[1:])
            if left != right and top != bottom:
                boxes[found[1]][left, top, _extent(left, right), _extent(top, bottom)] += count
    distinct = list(boxes["DISPLAY"] | boxes["GAZE"])
    if not distinct:
        return None, []
    box = (boxes["DISPLAY"] or boxes["GAZE"]).most_common(1)[0][0]
    screen = Screen(abs(box[2]), abs(box[3]))
    if len(distinct) == 1 and box[:2] == (0, 0):
        return screen, []
    ranges = " and ".join(
        f"{width:g} x {height:g} from ({x:g}, {y:g})" for x, y, width, height in distinct[:4]
    )
    return screen, [
        f"DISPLAY_COORDS and GAZE_COORDS give the screen as {ranges}. It is taken to be "
        f"{screen.width_px:g} x {screen.height_px:g}, and positions stay as recorded: check the areas against them."
    ]


def _extent(first: float, last: float) -> int:
    """Bounds are meant to be inclusive, but many programs send the size, which is even, as the last pixel."""
    span = round(last - first)
    return span + span % 2 if span > 0 else span - span % 2


def describe_tracker(contents: Contents, messages: list[tuple[float, str]]) -> dict[str, Any]:
    """Facts for a methods section. Only known fields are taken from the header, which can name a person."""
    host = _HOST_SOFTWARE.search(contents.header)
    blocks = contents.blocks
    reflection = commonest(block.corneal_reflection for block in blocks)
    facts = {
        "tracker": _MODELS.get(host[2], "EyeLink") if host else "EyeLink",
        "host_software": host[1].decode() if host else None,
        "mount": commonest(found[1] for _, text in messages if (found := _MOUNT.match(text))),
        "tracking": {True: "pupil and corneal reflection", False: "pupil only", None: None}[reflection],
        "pupil_measure": commonest(block.pupil_measure for block in blocks),
        "filter_level": commonest(block.filter_level for block in blocks),
        "calibration": commonest(report["model"] for report in reports(messages, CALIBRATION)),
    }
    return {name: fact for name, fact in facts.items() if fact is not None}
