"""Layouts drawn on their screen."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import shapely
from numpy.typing import ArrayLike

from aoi_layouts.layout import Area, Layout

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_OPTION_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_MAX_DOTS = 20_000
_MAX_CONDITIONS = 4


def draw_layouts(
    layouts: Mapping[str, Layout], screen: tuple[float, float], x: ArrayLike = (), y: ArrayLike = ()
) -> bytes:
    """A PNG with a titled panel for each layout, drawn over the fixations at `x` and `y` (pixels).

    A layout whose areas change has a panel for each of its first few conditions.
    """
    from matplotlib.figure import Figure  # Only a picture needs it, and it is slow to import.

    panels = [
        (f"{title}\n{condition}".strip(), layout, areas)
        for title, given in layouts.items()
        for layout in [given.on_screen(*screen)]
        for condition, areas in list(_by_condition(layout).items())[:_MAX_CONDITIONS]
    ]
    height = 7 * min(screen[1] / screen[0], 1.5) + 0.9
    figure = Figure(figsize=(7.6 * len(panels), height), layout="constrained")
    dots = np.column_stack([x, y])
    dots = dots[:: len(dots) // _MAX_DOTS + 1]
    opacity = float(np.clip(15 / np.sqrt(len(dots) + 1), 0.1, 0.7))
    for axes, (title, layout, areas) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        axes.scatter(*dots.T, s=7, color="#222222", alpha=opacity, linewidths=0, zorder=2)
        _draw_areas(axes, layout, areas)
        axes.set(xlim=(0, screen[0]), ylim=(screen[1], 0), aspect="equal", xlabel="x (px)", ylabel="y (px)")
        axes.set_title(title, parse_math=False)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return png.getvalue()


def _by_condition(layout: Layout) -> dict[str, list[Area]]:
    """The areas that are shown together, under words for when they are."""
    lasting = [area for area in layout.areas if area.is_always_shown]
    groups: dict[str, list[Area]] = {}
    for area in (area for area in layout.areas if not area.is_always_shown):
        words = [f"{column} = {', '.join(values)}" for column, values in area.when.items()]
        words += [
            f"{key} = {time}" for key in ("from_ms", "until_ms") if (time := getattr(area, key)) is not None
        ]
        groups.setdefault("; ".join(words), list(lasting)).append(area)
    return groups or {"": lasting}


def _draw_areas(axes: Axes, layout: Layout, areas: list[Area]) -> None:
    for area in areas:
        shape = area.shape
        assert shape is not None
        colour = _OPTION_COLOURS[layout.options.index(area.option) % len(_OPTION_COLOURS)]
        for part in shapely.get_parts(shape):
            outline = shapely.get_coordinates(part.exterior).T
            axes.fill(*outline, facecolor=(colour, 0.12), edgecolor=colour, linewidth=1.5, zorder=1)
        label = f"{area.option}, {area.attribute}" if len(layout.attributes) > 1 else area.option
        axes.annotate(
            label,
            shape.bounds[:2],
            xytext=(4, -4),
            textcoords="offset points",
            va="top",
            fontsize=9,
            parse_math=False,
            zorder=3,
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1.5},
        )
