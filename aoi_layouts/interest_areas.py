"""Data Viewer's interest areas, as `!V IAREA` messages and `.ias` files write them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import takewhile

import shapely

from aoi_layouts import shapes
from aoi_layouts.errors import LayoutError, located
from aoi_layouts.layout import OVERLAP_TOLERANCE, check_count
from aoi_layouts.names import name_key
from aoi_layouts.shapes import Shape

NamedShape = tuple[str, Shape]

_POINT = re.compile(r"[-+.\d]+,[-+.\d]+")
_FORM = "RECTANGLE or ELLIPSE id left top right bottom [label], or FREEHAND id x,y x,y ... [label]"


def parse_interest_area(text: str) -> NamedShape:
    """Read `RECTANGLE 1 510 90 810 390 label`. An area with no label is named by its id."""
    words = re.sub(r"(?<=\d),\s+(?=[-\d])", ",", text).split()
    if words and re.fullmatch(r"[-+]?\d+", words[0]):
        raise LayoutError(
            "the area has a start and end time. Areas that change within a trial are not supported: "
            "give one static shape for each area."
        )
    kind, fields = words[0].upper() if words else "", words[2:]
    if kind in ("RECTANGLE", "ELLIPSE") and len(fields) >= 4:
        x0, y0, x1, y1 = _numbers(fields[:4])
        # Scripts that convert from a y axis pointing up send the corners in either order.
        edges = [min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)]
        shape, label = shapes.BUILDERS[kind.lower()](edges), fields[4:]
    elif kind == "FREEHAND":
        points = list(takewhile(_POINT.fullmatch, fields))
        shape = shapes.polygon([_numbers(point.split(",")) for point in points])
        label = fields[len(points) :]
    else:
        raise LayoutError(f"cannot read {text[:60]!r} as an interest area. The form is {_FORM}.")
    return " ".join(label).strip('"') or name_key(words[1]), shape


def _numbers(words: list[str]) -> list[float]:
    try:
        return [float(word) for word in words]
    except ValueError:
        raise LayoutError(f"{' '.join(words)!r} are not all numbers. The form is {_FORM}.") from None


def parse_ias(text: str) -> list[NamedShape]:
    """Read the lines of an `.ias` file."""
    found = []
    for number, line in enumerate(text.splitlines(), start=1):
        if line.strip() and not line.lstrip().startswith("#"):
            with located(f"line {number}"):
                found.append(parse_interest_area(line))
            check_count(len(found))
    return found


def group_by_name(pieces: Iterable[NamedShape]) -> dict[str, list[Shape]]:
    """The distinct shapes under each name. Neither ids nor labels need be unique."""
    spelling: dict[str, str] = {}
    groups: dict[str, list[Shape]] = {}
    for name, shape in dict.fromkeys(pieces):
        groups.setdefault(spelling.setdefault(name_key(name), name), []).append(shape)
    return groups


def join_pieces(name: str, pieces: list[Shape]) -> Shape:
    """One shape for an area that was sent in pieces."""
    if len(pieces) == 1:
        return pieces[0]
    if any(shapes.overlaps(pieces, OVERLAP_TOLERANCE["pixels"])):
        raise LayoutError(
            f"area {name!r} is given several overlapping shapes. Areas that move within a trial are not "
            "supported: give a layout file with static shapes."
        )
    return shapely.union_all(pieces)
