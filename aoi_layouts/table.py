"""Layouts kept as a table, with a row for each area."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

from aoi_layouts.errors import LayoutError, located

Rows = Sequence[Sequence[str]]

_HEADINGS = {
    "name": ("aoi", "area", "name", "label", "roi", "aoiname", "aoilabel", "areaname", "ialabel"),
    "option": ("option", "alternative"),
    "attribute": ("attribute",),
    "shape": ("shape",),
    "left": ("left", "xmin", "minx", "xleft", "ialeft", "x1"),
    "top": ("top", "ymin", "miny", "ytop", "iatop", "y1"),
    "right": ("right", "xmax", "maxx", "xright", "iaright", "x2"),
    "bottom": ("bottom", "ymax", "maxy", "ybottom", "iabottom", "y2"),
    "width": ("width",),
    "height": ("height",),
}
_ROLES = {heading: role for role, headings in _HEADINGS.items() for heading in headings}
_SHAPES = {"rectangle": "rectangle", "rect": "rectangle", "ellipse": "ellipse", "circle": "ellipse"}
_EDGES = ("left", "top", "right", "bottom")
_MEASURES = (*_EDGES, "width", "height")
_REMEDY = "Name the columns aoi, left, top, right, bottom and, if wanted, option and attribute."


def table_document(text: str) -> dict[str, Any]:
    """The layout keys of a CSV or TSV table, read with the separator that reveals its header."""
    try:
        readings = [list(csv.reader(io.StringIO(text, newline=None), delimiter=mark)) for mark in ",;\t|"]
    except csv.Error as error:
        raise LayoutError(f"it is not a readable table ({error}). {_REMEDY}") from None
    return _document(readings)


def _heading(cell: str) -> str:
    return re.sub(r"[^a-z0-9]|px\W*$|pixels\W*$", "", cell.lower())


def _document(readings: Iterable[Rows]) -> dict[str, Any]:
    def known_headings(candidate: tuple[Rows, int]) -> int:
        return len({_ROLES.get(_heading(cell)) for cell in candidate[0][candidate[1]]} - {None})

    candidates = [(rows, index) for rows in readings for index in range(min(len(rows), 50))]
    if not any(map(known_headings, candidates)):
        raise LayoutError(f"no row names the columns of a layout. {_REMEDY}")
    rows, start = max(candidates, key=known_headings)
    header, columns = rows[start], _columns(rows[start])
    records = {}
    for number, row in enumerate(rows[start + 1 :], start=start + 2):
        if any(cell.strip() for cell in row[len(header) :]):
            raise LayoutError(
                f"row {number} has more cells than the header. Quote any cell with a separator."
            )
        record = {role: row[at].strip() for role, at in columns.items() if at < len(row) and row[at].strip()}
        if record and row != header:
            records[number] = record
    measures = [text for record in records.values() for role, text in record.items() if role in _MEASURES]
    in_pixels = any(re.match(r"\d\d", text) or text[0] in "3456789" for text in measures)
    names_options = any("option" in record for record in records.values())
    areas = []
    for number, record in records.items():
        with located(f"row {number}"):
            # Merged cells and a row of totals both leave a blank where other rows name their option.
            if "option" not in record and names_options:
                raise LayoutError("it has no option, though other rows do. Give it one, or delete the row.")
            areas.append(_area(record, [role for role in _MEASURES if role in columns], in_pixels))
    return {"area": areas}


def _columns(header: Sequence[str]) -> dict[str, int]:
    headings = [_heading(cell) for cell in header]
    columns: dict[str, int] = {}
    for role, spellings in _HEADINGS.items():
        heading = next((spelling for spelling in spellings if spelling in headings), None)
        if heading and headings.count(heading) > 1:
            raise LayoutError(f"two columns are headed {heading!r}. Remove one.")
        if heading:
            columns[role] = headings.index(heading)
        elif role in ("option", "attribute") and (close := get_close_matches(role, headings, cutoff=0.8)):
            raise LayoutError(f"a column is headed {close[0]!r}. If it holds the {role}, head it {role!r}.")
    if {"x0", "y0"} & set(headings):
        raise LayoutError(f"it is unclear which edges x0, y0, x1 and y1 are. {_REMEDY}")
    for far_edge, size in (("right", "width"), ("bottom", "height")):
        if far_edge in columns:
            columns.pop(size, None)
    measures = columns.keys() & _MEASURES
    if (measures or {"x", "y"} & set(headings)) and not (len(measures) == 4 and {"left", "top"} <= measures):
        raise LayoutError(f"the columns {', '.join(header)} do not give all four edges of a box. {_REMEDY}")
    return columns


def _area(record: dict[str, str], measures: list[str], in_pixels: bool) -> dict[str, Any]:
    area: dict[str, Any] = {key: record[key] for key in ("name", "option", "attribute") if key in record}
    if not measures:
        return area
    size = {role: _number(record.get(role, ""), role, in_pixels) for role in measures}
    right = size["right"] if "right" in size else size["left"] + size["width"]
    bottom = size["bottom"] if "bottom" in size else size["top"] + size["height"]
    kind = _SHAPES.get(record.get("shape", "rectangle").lower())
    if kind is None:
        raise LayoutError(
            f"the shape is {record['shape']!r}. A table holds rectangles and ellipses; "
            "write polygons in a TOML or .ias file."
        )
    return area | {kind: [size["left"], size["top"], right, bottom]}


def _number(text: str, role: str, in_pixels: bool) -> float:
    if in_pixels and re.fullmatch(r"-?[1-9][.,]\d{3}", text):
        raise LayoutError(
            f"{role} is {text!r}, which could hold a thousands separator or a decimal mark. "
            "Write it without a thousands separator."
        )
    try:
        return float(
            "".join(text.removesuffix("px").split()).replace(",", ".").replace("\N{MINUS SIGN}", "-")
        )
    except ValueError:
        raise LayoutError(f"{role} is {text!r}. Give a number.") from None
