"""Draw charts with matplotlib, away from pyplot's global state."""

from __future__ import annotations

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.image import imread
from matplotlib.text import Text
from scipy.ndimage import gaussian_filter

from gazeprep.core.array_types import Floats
from gazeprep.figures.charts import Chart, Layer, Panel, Scene

# Okabe and Ito's colours, which stay apart under the common colour-vision deficiencies.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_GREY = "#777777"
_MARKERS = "os^Dv<>P"
_PANEL_INCHES = (3.3, 2.8)
_SCENE_INCHES = 5.5
_MOST_NUMBERED = 60  # the numbers of more fixations would hide each other
# Rising in lightness and opacity, as in the report, so that it reads without colour too.
_HEAT = LinearSegmentedColormap.from_list(
    "heat", ["#5427a000", "#9c2ea090", "#d6566ceb", "#f79840eb", "#fae846eb"]
)
# matplotlib's own font has no Chinese, Japanese or Korean. Those of these that are installed stand in.
_EAST_ASIAN_FONTS = ("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Arial Unicode MS", "Noto Sans CJK JP")
_STYLE: dict[Any, Any] = {
    "font.family": [
        "sans-serif",
        *(name for name in _EAST_ASIAN_FONTS if name in fontManager.get_font_names()),
    ],
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "text.usetex": False,
    "pdf.fonttype": 42,  # journals refuse the default Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "gazeprep",
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def _house_style() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # A letter that every font lacks shows as a box; the SVG keeps the letter itself.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class _NotebookFigure(Figure):
    """Jupyter shows a plain figure only once pyplot has been set up."""

    def _repr_png_(self) -> bytes:
        return render(self, ["png"], dpi=100)["png"]


def new_figure(n_panels: int, columns: int = 3, *, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    """An empty figure with its panels in rows."""
    columns = min(columns, n_panels)
    rows = math.ceil(n_panels / columns)
    width, height = _PANEL_INCHES
    with _house_style():
        figure = _NotebookFigure(
            figsize=(max(width * columns, 4.4), height * rows + 0.4), layout="constrained"
        )
        axes = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    for spare in axes[n_panels:]:
        spare.remove()
    return figure, axes[:n_panels]


def draw(chart: Chart) -> Figure:
    figure, axes = new_figure(len(chart.panels), chart.columns, share_y=chart.share_y)
    if scene := chart.panels[0].scene:
        columns = min(chart.columns, len(axes))
        height = _SCENE_INCHES * np.clip(scene.size[1] / scene.size[0], 0.3, 1.5) + 0.3
        figure.set_size_inches(_SCENE_INCHES * columns + 0.8, height * math.ceil(len(axes) / columns) + 0.3)
    legend: dict[str, Any] = {}
    with _house_style():
        for panel, ax in zip(chart.panels, axes, strict=True):
            legend |= _draw_panel(panel, ax)
        figure.suptitle(_wrapped(chart.title, figure.get_figwidth()), fontsize=11)
        if legend:
            inches_each = 0.6 + 0.065 * min(max(map(len, legend)), 40)
            columns = max(1, int(figure.get_figwidth() / inches_each))
            figure.set_figheight(figure.get_figheight() + 0.19 * math.ceil(len(legend) / columns))
            figure.legend(
                list(legend.values()),
                [_wrapped(label, 3.0) for label in legend],
                loc="outside lower center",
                ncols=columns,
            )
    # Options and attributes are named by the user, and "$" in a name is no formula.
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    return figure


def render(figure: Figure, formats: Sequence[str], dpi: int = 200) -> dict[str, bytes]:
    """The figure's file in each format. The same figure always gives the same bytes."""
    files = {}
    with _house_style():
        for suffix in formats:
            file = io.BytesIO()
            figure.savefig(file, format=suffix, dpi=dpi, metadata=_UNDATED.get(suffix))
            files[suffix] = file.getvalue()
            # Laying out costs as much as drawing, and once is enough.
            figure.set_layout_engine(None)
    return files


def _draw_panel(panel: Panel, ax: Axes) -> dict[str, Any]:
    if panel.scene:
        _draw_scene(panel.scene, ax)
    if panel.level is not None:
        ax.axhline(panel.level, color="#bbbbbb", linewidth=0.8, zorder=0)
    handles = [(layer.label, _MARKS[layer.kind](ax, layer)) for layer in panel.layers]
    ax.set_title(_wrapped(panel.title, 3.0))
    ax.set_xlabel(_wrapped(panel.x_label, 3.0))
    ax.set_ylabel(_wrapped(panel.y_label, 2.5))
    ax.locator_params(nbins=5, steps=[1, 2, 2.5, 5, 10])
    if panel.categories:
        crowded = len(panel.categories) > 4
        room = 1.6 if crowded else 2.7 / len(panel.categories)
        slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        ax.set_xticks(
            range(len(panel.categories)), [_wrapped(name, room) for name in panel.categories], **slant
        )
        ax.set_xlim(-0.6, len(panel.categories) - 0.4)
    if panel.y_range:
        low, high = panel.y_range
        ax.set_ylim(low - 0.03 * (high - low), high + 0.03 * (high - low))
    return {label: handle for label, handle in handles if label}


def _draw_scene(scene: Scene, ax: Axes) -> None:
    width, height = scene.size
    if scene.jpeg:
        ax.imshow(imread(io.BytesIO(scene.jpeg), "jpeg"), extent=(0, width, height, 0), alpha=0.7)
    if scene.heat is not None:
        _draw_heat(scene.heat, scene.size, ax)
    for rings, x, y, label in scene.outlines:
        for ring in rings:
            ax.plot(*ring.T, color=_GREY, linewidth=0.8)
        under: dict[str, Any] = {
            "xytext": (0, -2),
            "textcoords": "offset points",
            "ha": "center",
            "va": "top",
        }
        ax.annotate(_wrapped(label, 2.0), (x, y), fontsize=7, **under)
    if scene.fixations is not None:
        _draw_fixations(scene.fixations, ax)
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.spines[:].set(visible=True, color="#bbbbbb")


def _draw_heat(heat: Floats, size: tuple[float, float], ax: Axes) -> None:
    smooth = gaussian_filter(heat, 1.8, mode="constant", radius=4)
    # The scale ends below the very top, or the fixation cross would outshine everything else.
    peak = np.quantile(smooth[smooth > 0], 0.99) if smooth.any() else 1.0
    image = ax.imshow(
        smooth, _HEAT, PowerNorm(0.5, 0, peak), extent=(0, size[0], size[1], 0), interpolation="bilinear"
    )
    bar = ax.figure.colorbar(image, ax=ax, shrink=0.6, label="Fixation time")
    bar.set_ticks([0, peak], labels=["none", "most"])


def _draw_fixations(fixations: pd.DataFrame, ax: Axes) -> None:
    colours = [
        _GREY if pd.isna(index) else PALETTE[int(index) % len(PALETTE)] for index in fixations["colour"]
    ]
    ax.plot(fixations["x"], fixations["y"], color="#999999", linewidth=0.7)
    areas = 0.6 * fixations["duration_ms"].clip(upper=3000)
    fills = mpl.colors.to_rgba_array(colours, 0.35)
    ax.scatter(fixations["x"], fixations["y"], areas, fills, edgecolors=colours, zorder=3)
    numbered = fixations if len(fixations) <= _MOST_NUMBERED else fixations[:0]
    for order, x, y in numbered[["order", "x", "y"]].itertuples(index=False):
        ax.annotate(str(order), (x, y), ha="center", va="center", fontsize=6.5, zorder=4)


def _wrapped(text: str, inches: float) -> str:
    printable = "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)
    return "\n".join(textwrap.fill(line, int(13 * inches), max_lines=4) for line in printable.splitlines())


def _colour(layer: Layer) -> str:
    return _GREY if layer.colour is None else PALETTE[layer.colour % len(PALETTE)]


def _marker(layer: Layer) -> str:
    return _MARKERS[(layer.colour or 0) % len(_MARKERS)]


def _errors(layer: Layer) -> Any:
    if layer.low is None or layer.high is None:
        return None
    return np.subtract(layer.y, layer.low), np.subtract(layer.high, layer.y)


def _points(ax: Axes, layer: Layer) -> Any:
    style: dict[str, Any] = {"color": _colour(layer), "markersize": 4.5, "linewidth": 1, "zorder": 3}
    return ax.errorbar(layer.x, layer.y, _errors(layer), fmt=_marker(layer), **style)


def _dots(ax: Axes, layer: Layer) -> Any:
    return ax.plot(layer.x, layer.y, _marker(layer), color=_colour(layer), markersize=3.5, alpha=0.6, mew=0)[
        0
    ]


def _line(ax: Axes, layer: Layer) -> Any:
    if layer.low is not None and layer.high is not None:
        ax.fill_between(layer.x, layer.low, layer.high, color=_colour(layer), alpha=0.18, linewidth=0)
    style = "--" if layer.kind == "dashes" else "-"
    return ax.plot(layer.x, layer.y, style, color=_colour(layer), linewidth=1.4)[0]


def _bars(ax: Axes, layer: Layer) -> Any:
    return ax.bar(
        layer.x, layer.y, 0.62, yerr=_errors(layer), color=_colour(layer), error_kw={"linewidth": 1}
    )


def _box(ax: Axes, layer: Layer) -> Any:
    return ax.boxplot(
        np.asarray(layer.y),
        positions=np.ravel(layer.x),
        widths=0.5,
        patch_artist=True,
        manage_ticks=False,
        boxprops={"facecolor": mpl.colors.to_rgba(_colour(layer), 0.45)},
        medianprops={"color": "black"},
        flierprops={"markersize": 3},
    )["boxes"][0]


_MARKS: dict[str, Callable[[Axes, Layer], Any]] = {
    "points": _points,
    "dots": _dots,
    "line": _line,
    "dashes": _line,
    "bars": _bars,
    "box": _box,
}
