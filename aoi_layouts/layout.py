"""A layout: the areas of a screen, and the option and attribute that each one shows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from aoi_layouts import shapes
from aoi_layouts.errors import LayoutError, located
from aoi_layouts.names import name_key, usual_order
from aoi_layouts.shapes import Shape

FORMAT = 1
MAX_AREAS = 1_000
SOLE_ATTRIBUTE = "a"
# PsychoPy's units count from the centre of the screen, with y up.
Units = Literal[
    "pixels", "fractions", "psychopy-pix", "psychopy-norm", "psychopy-height", "psychopy-cm", "psychopy-deg"
]
# Boxes that were rounded to whole pixels often share a sliver, which no tracker can resolve.
OVERLAP_TOLERANCE = {
    **dict.fromkeys(("pixels", "psychopy-pix"), 1.0),
    **dict.fromkeys(("fractions", "psychopy-norm", "psychopy-height"), 0.0005),
    **dict.fromkeys(("psychopy-cm", "psychopy-deg"), 0.02),
}
Points = NDArray[np.float64]


@dataclass(frozen=True)
class Area:
    """A part of the screen. Without a shape or an outline, it stands for the recording's own area of that name.

    Attributes
    ----------
    outline
        In place of a shape: the keys of one, in which the names of log columns stand for numbers.
    label
        The name of the recording's own area, if it is another. It may name log columns: `{left_item}`.
    when
        The area is shown only in trials in which each of these log columns holds one of its values.
    from_ms, until_ms
        It is shown only for this time from the onset. Each is a number or a log column.
    """

    name: str
    option: str
    attribute: str = SOLE_ATTRIBUTE
    shape: Shape | None = None
    outline: Mapping[str, Any] = field(default_factory=dict, hash=False)
    label: str | None = None
    when: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    from_ms: float | str | None = None
    until_ms: float | str | None = None

    @property
    def is_placed(self) -> bool:
        """Whether the layout says where it lies."""
        return self.shape is not None or bool(self.outline)

    @property
    def is_always_shown(self) -> bool:
        return not self.when and self.from_ms is None and self.until_ms is None


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Areas that map positions to cells, a cell being one attribute of one option.

    Attributes
    ----------
    options, attributes
        In model order: the first option is the upper bound, and the first attribute has the weight omega.
        By default, the order in which the areas name them.
    units
        Shapes are measured from the top left of the screen, in pixels or in fractions of its size, or from its
        centre in one of PsychoPy's units.
    screen
        The width and height of the screen on which pixels were measured, if stated.
    nominal
        True for a preset, whose shapes only say roughly where each cell is.
    deadline_ms
        The task's time limit, if it has one.

    Examples
    --------
    >>> import aoi_layouts
    >>> layout = aoi_layouts.load("clothing").on_screen(1920, 1080)
    >>> layout.areas[layout.locate([500], [800])[0]].name
    'left_clothing'
    """

    name: str
    areas: tuple[Area, ...]
    options: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    units: Units = "pixels"
    screen: tuple[float, float] | None = None
    nominal: bool = False
    deadline_ms: float | None = None
    description: str = ""

    def __post_init__(self) -> None:
        with located(self.name):
            _check_names(self.areas)
            options = _ordered("option", [area.option for area in self.areas], self.options)
            attributes = _ordered("attribute", [area.attribute for area in self.areas], self.attributes)
            object.__setattr__(self, "options", options)
            object.__setattr__(self, "attributes", attributes)
            self._check_shapes()

    def _check_shapes(self) -> None:
        bare = [area.name for area in self.areas if not area.is_placed]
        if len(bare) == len(self.areas):
            return
        if bare:
            raise LayoutError(
                f"area {bare[0]!r} has no shape, but others do. Give every area a shape, or give none "
                "to use the recording's own areas by name."
            )
        # The others are checked in each trial, beside those that are shown with them.
        if fixed := [area for area in self.areas if area.shape is not None and area.is_always_shown]:
            check_apart(fixed, self.units)

    @property
    def shapes(self) -> list[Shape]:
        """The areas' shapes; empty for a layout of names, and for one whose areas the log places."""
        known = [area.shape for area in self.areas if area.shape is not None]
        return known if len(known) == len(self.areas) else []

    @property
    def is_placed(self) -> bool:
        """Whether it says where its areas lie, by shapes or by log columns."""
        return self.areas[0].is_placed

    @property
    def needs_one_screen(self) -> bool:
        """Whether it is in pixels of a screen that it does not state."""
        return self.is_placed and self.units in ("pixels", "psychopy-pix") and self.screen is None

    def to_pixels(
        self,
        width_px: float,
        height_px: float,
        *,
        px_per_cm: float | None = None,
        px_per_deg: float | None = None,
    ) -> Callable[[Points], Points]:
        """The map from rows of x and y in the layout's units to pixels from the top left of that screen."""
        size = np.array([width_px, height_px], dtype=float)
        # Experiments report a screen's last pixel or its size, so two that differ by one are the same.
        if self.units in ("pixels", "psychopy-pix") and self.screen and np.abs(size - self.screen).max() > 1:
            raise LayoutError(
                f"{self.name}: its pixels were measured on a screen of "
                f"{self.screen[0]:g}x{self.screen[1]:g}, but this one is {width_px:g}x{height_px:g}. Write a "
                "layout for this screen, or use fractions."
            )
        if self.units == "pixels":
            return lambda points: points
        scales: dict[str, Any] = {
            "pix": 1,
            "norm": size / 2,
            "height": height_px,
            "cm": px_per_cm,
            "deg": px_per_deg,
        }
        scale = scales.get(self.units.removeprefix("psychopy-"), size)
        if scale is None:
            raise LayoutError(
                f"{self.name} is in {self.units}, which needs the screen's physical size and distance. Set "
                "`screen_mm` and `distance_mm` to those of the PsychoPy monitor."
            )
        origin, direction = (0.0, (1, 1)) if self.units == "fractions" else (size / 2, (1, -1))
        # Rounded, so that an edge at 0.55 of 1920 is 1056 and not a hair more.
        return lambda points: (origin + points * scale * direction).round(6)

    def on_screen(
        self,
        width_px: float,
        height_px: float,
        *,
        px_per_cm: float | None = None,
        px_per_deg: float | None = None,
    ) -> Layout:
        """This layout on a particular screen.

        Parameters
        ----------
        width_px, height_px
            The screen's size.
        px_per_cm, px_per_deg
            Its scale, for a layout in PsychoPy's centimetres or degrees.

        Returns
        -------
        Layout
            With its shapes in pixels from the top left.

        Raises
        ------
        LayoutError
            If its own pixels are of another screen, or its units need a scale that is not given.
        """
        to_pixels = self.to_pixels(width_px, height_px, px_per_cm=px_per_cm, px_per_deg=px_per_deg)
        if self.units == "pixels" or not self.shapes:
            return self
        scaled = shapely.transform(self.shapes, to_pixels)
        areas = tuple(replace(area, shape=shape) for area, shape in zip(self.areas, scaled, strict=True))
        return replace(self, areas=areas, units="pixels", screen=(width_px, height_px))

    def locate(self, x: ArrayLike, y: ArrayLike, *, margin: float = 0.0) -> NDArray[np.intp]:
        """Find the area that each point lies on. Edges are inclusive.

        Parameters
        ----------
        x, y
            The points, in the layout's units.
        margin
            A point outside every area goes to the nearest one within this distance; a tie to the first listed.

        Returns
        -------
        numpy.ndarray
            For each point, its index into `areas`, or -1.

        Raises
        ------
        LayoutError
            If the areas have no shapes.
        """
        if not self.shapes:
            raise LayoutError(f"{self.name}: its areas have no shapes, so it cannot place a point.")
        xs, ys = np.broadcast_arrays(np.array(x, dtype=float, ndmin=1), np.array(y, dtype=float, ndmin=1))
        return shapes.locate_points(self.shapes, xs, ys, margin)

    def grid(self) -> NDArray[np.intp]:
        """The areas' indices by `[column, row]`, for options side by side with their attributes stacked."""
        bounds = shapely.bounds(self.shapes)
        order = shapes.arrange_in_grid(bounds, len(self.options), len(self.attributes))
        if order is None:
            raise LayoutError(
                f"{self.name}: its areas do not stand in a column for each option and a row for each "
                "attribute, as nominal cells must."
            )
        return order

    def to_document(self) -> dict[str, Any]:
        """The keys of a layout file that `load` reads back as this layout. An ellipse becomes a polygon."""
        document = {
            "format": FORMAT,
            "description": self.description,
            "units": self.units if self.is_placed else None,
            "screen": self.screen and f"{self.screen[0]:g}x{self.screen[1]:g}",
            "nominal": self.nominal,
            "deadline_ms": self.deadline_ms,
            "options": list(self.options),
            "attributes": list(self.attributes),
            "area": [_area_keys(area) for area in self.areas],
        }
        return {key: value for key, value in document.items() if value}


def check_count(n_areas: int) -> None:
    """Refuse more areas than any display has."""
    if n_areas > MAX_AREAS:
        raise LayoutError(f"it has more than the limit of {MAX_AREAS:,} areas. Leave some out.")


def check_apart(areas: Sequence[Area], units: str) -> None:
    """Refuse areas that overlap."""
    if pair := next(shapes.overlaps([area.shape for area in areas], OVERLAP_TOLERANCE[units]), None):
        first, second = (areas[index].name for index in pair)
        raise LayoutError(
            f"areas {first!r} and {second!r} overlap, so a fixation could belong to both. Shrink one, or "
            "give a layout that leaves it out. For tolerance, set a margin: there the nearest area wins."
        )


def _area_keys(area: Area) -> dict[str, Any]:
    keys = {
        key: getattr(area, key) for key in ("name", "option", "attribute", "label", "from_ms", "until_ms")
    }
    keys["when"] = {column: list(values) for column, values in area.when.items()} or None
    return {key: value for key, value in keys.items() if value is not None} | {
        **area.outline,
        **_outline(area.shape),
    }


def _outline(shape: Shape | None) -> dict[str, Any]:
    if shape is None:
        return {}
    if shapes.is_rectangle([shape])[0]:
        return {"rectangle": list(shape.bounds)}
    return {"polygon": shapely.get_coordinates(shape.exterior)[:-1].tolist()}


def _check_names(areas: Sequence[Area]) -> None:
    if not areas:
        raise LayoutError("it has no areas. Add at least one.")
    check_count(len(areas))
    first_named: dict[str, Area] = {}
    for area in areas:
        first = first_named.setdefault(name_key(area.name), area)
        if first is not area and (first.is_always_shown or area.is_always_shown):
            raise LayoutError(
                f"two areas are named {area.name!r}. Give each its own name (they may share a cell), or say "
                "with `when` in which trials each is shown."
            )


def _ordered(kind: str, used: list[str], declared: tuple[str, ...]) -> tuple[str, ...]:
    names = usual_order(used)
    if declared and sorted(declared) != sorted(names):
        raise LayoutError(
            f"`{kind}s` lists {', '.join(declared)}, but the areas have {', '.join(names)}. Make them agree."
        )
    return declared or names
