"""How results show themselves: as text, in a notebook, and as figures."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from textwrap import fill
from typing import TYPE_CHECKING, Any

import pandas as pd

from gazeprep.figures.charts import Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_ROWS = 16
_SHARES = ("theta", "phi", "gamma", "omega", "z", "discount")


def is_share(parameter: str) -> bool:
    """Whether a parameter, or a difference of two, is read against the range from 0 to 1."""
    return parameter.partition(" - ")[0] in _SHARES or parameter.startswith(("weight_", "omega_"))


def decimals(parameter: str, figures: Iterable[float]) -> int:
    """For all of a parameter's figures alike: two for a share, else enough for three digits of the largest."""
    largest = max((abs(x) for x in figures if math.isfinite(x)), default=0) or 1
    return 2 if is_share(parameter) else max(0, 2 - math.floor(math.log10(largest)))


def side_by_side(means: pd.DataFrame) -> pd.DataFrame:
    """Rows of `method, parameter, [condition,] mean, low, high, at_bound`, as text in a column per method."""
    keys = [key for key in ("parameter", "condition") if key in means]
    digits = {
        name: decimals(str(name), own[["mean", "low", "high"]].to_numpy(float).flat)
        for name, own in means.groupby("parameter")
    }
    texts = [_estimate(row, digits[row["parameter"]]) for row in means.to_dict("records")]
    means = means.fillna({"condition": ""}).assign(text=texts)
    table = means[keys].drop_duplicates()
    for method, own in means.groupby("method", sort=False):
        table = table.merge(own[[*keys, "text"]].rename(columns={"text": method}), how="left")
    return table.fillna("")


def _estimate(row: Mapping[Any, Any], digits: int) -> str:
    mean, low, high = (f"{row[name]:z.{digits}f}" for name in ("mean", "low", "high"))
    text = f"{mean} [{low}, {high}]" if row["low"] < row["high"] else mean
    return f"{text} at a bound" if row["at_bound"] else text


def as_text(lines: Sequence[str], table: pd.DataFrame) -> str:
    return "\n".join(
        [
            *(fill(line, 110) for line in lines),
            *([table.to_string(index=False, max_rows=_MAX_ROWS)] if len(table) else []),
        ]
    )


def as_html(lines: Sequence[str], table: pd.DataFrame) -> str:
    """The classes keep a notebook from typesetting a name with dollar signs as mathematics."""
    text = "".join(f"<p>{escape(line)}</p>" for line in lines)
    rows = table.to_html(index=False, max_rows=_MAX_ROWS) if len(table) else ""
    return f'<div class="tex2jax_ignore mathjax_ignore">{text}{rows}</div>'


def drawn(chart: Chart) -> Figure:
    from gazeprep.figures.drawing import draw  # matplotlib is slow to import

    return draw(chart)
