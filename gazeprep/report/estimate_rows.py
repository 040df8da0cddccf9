"""A fit's estimates, laid out as rows of intervals on one axis per parameter."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gazeprep.report.run_arrays import nullable
from gazeprep.results import StudyFit
from gazeprep.results.showing import decimals, is_share
from gazeprep.verdict.on_the_fit import group_differences
from gazeprep.verdict.shown_measures import number
from maaddm_bridge import GROUP

Row = Mapping[Any, Any]

_KEY = ("method", "parameter", "condition")
_TABULATED = ("theta", "phi", "omega", "discount", "threshold", "pull")


class EstimateRow(NamedTuple):
    """`label` is its condition or contrast; `dots` are the participants behind it."""

    method: str
    label: str
    mean: float
    low: float
    high: float
    r_hat: float
    ess: float
    converged: bool
    at_bound: bool
    p: float
    differs: bool
    spread: float
    dots: Sequence[float]

    @property
    def is_fixed(self) -> bool:
        return self.low == self.high and not self.at_bound


@dataclass
class ParameterRows:
    """A parameter's estimates, with the axis and the number of decimals that they share."""

    parameter: str
    meaning: str
    lines: list[EstimateRow]
    is_contrast: bool
    start: float = field(init=False)
    end: float = field(init=False)
    digits: int = field(init=False)

    def __post_init__(self) -> None:
        estimates = [x for line in self.lines for x in (line.mean, line.low, line.high) if math.isfinite(x)]
        largest = max(map(abs, estimates), default=0) or 1
        self.digits = decimals(self.parameter, estimates)
        reach = [-largest, largest] if self.is_contrast else [0.0, float(is_share(self.parameter))]
        shown = [*reach, *estimates, *(x for line in self.lines for x in line.dots if math.isfinite(x))]
        step = 10 ** math.floor(math.log10((max(shown) - min(shown)) or 1)) / 2
        self.start = math.floor(min(shown) / step) * step
        self.end = max(math.ceil(max(shown) / step) * step, self.start + step)
        # A discount of 1 is no effect of gaze, and the mark to read its interval against.
        self.mark = 1 if self.parameter in ("theta", "phi", "gamma") and not self.is_contrast else 0

    def place(self, value: float) -> str:
        return f"{(value - self.start) / (self.end - self.start):.1%}"

    def text(self, value: float) -> str:
        return number(value, self.digits)


@dataclass(frozen=True)
class Estimates:
    """`kind` says what they are: own, or the group's from a hierarchy or from `count` separate fits."""

    kind: str
    blocks: list[ParameterRows]
    count: int = 1
    contrasts: Sequence[ParameterRows] = ()
    model_check: Sequence[Row] = ()

    @property
    def lines(self) -> list[EstimateRow]:
        return [line for block in self.blocks for line in block.lines]

    def rows(self) -> dict[str, list[list[Any]]]:
        """The data that the two tables save as CSV."""
        figures = ("mean", "low", "high", "p", "r_hat", "ess")

        def entries(line: EstimateRow) -> list[Any]:
            return [
                line.method,
                line.label,
                *nullable(getattr(line, name) for name in figures),
                line.converged,
                line.at_bound,
            ]

        header = ["parameter", "method", "condition", *figures, "converged", "at_bound"]
        return {
            name: [header, *([block.parameter, *entries(line)] for block in blocks for line in block.lines)]
            for name, blocks in (("estimates", self.blocks), ("contrasts", self.contrasts))
        }

    def only(self, parameter: str, method: str) -> EstimateRow | None:
        """A parameter's estimate, unless it is absent, fixed, unconverged, on a bound or split by condition."""
        lines = [x for b in self.blocks if b.parameter == parameter for x in b.lines if x.method == method]
        is_plain = len(lines) == 1 and lines[0].converged and not (lines[0].is_fixed or lines[0].at_bound)
        return lines[0] if is_plain else None


class EstimateTables:
    def __init__(self, fit: StudyFit) -> None:
        self._fit = fit
        self.is_timed = "t_er" in set(fit.parameters["parameter"])
        self._rows = _grouped(_records(fit.parameters), "participant")
        self._checks = _grouped(self._table("model_check"), "participant")

    def of(self, name: str) -> Estimates | None:
        """None for a participant who was not fitted."""
        if name not in self._rows:
            return None
        blocks = self._blocks(
            row | {"low": row["hdi_low"], "high": row["hdi_high"]} for row in self._rows[name]
        )
        return Estimates("own", blocks, model_check=self._checks.get(name, ()))

    def of_all(self) -> Estimates | None:
        """None if every fitted participant is excluded."""
        group = self._fit.group
        if len(group) < 2:
            return self.of(group[0]) if group else None
        members = _grouped((row for name in group for row in self._rows[name]), *_KEY)
        # A hierarchy has chains of its own. Separate fits are as good as the worst of them.
        sampled = _grouped(self._rows[GROUP], *_KEY) if GROUP in self._rows else members
        spreads = {_key(row): row["mean"] for row in self._table("spreads")}
        means = (
            row
            | _worst(sampled.get(_key(row), []), row["basis"])
            | {
                "dots": [own["mean"] for own in members.get(_key(row), [])],
                "spread": spreads.get(_key(row), math.nan),
            }
            for row in _records(self._fit.group_means())
        )
        return Estimates(
            "hierarchy" if GROUP in self._rows else "separate",
            self._blocks(means),
            len(group),
            self._blocks(_records(group_differences(self._fit)), is_contrast=True),
            self._checks.get(GROUP, ()),
        )

    def columns(self) -> dict[str, dict[str, EstimateRow]]:
        """The last method's main estimates for the participant table, by heading and participant."""
        method = self._fit.methods[-1]
        rows = (row for own in self._rows.values() for row in own if row["method"] == method)
        by_parameter = _grouped(rows, "parameter")
        return {
            f"{name} ({', '.join(filter(None, (condition, method)))})": {
                row["participant"]: _line(row) for row in own
            }
            for name in _TABULATED
            for condition, own in _grouped(by_parameter.get(name, ()), "condition").items()
        }

    def _table(self, name: str) -> list[dict[Any, Any]]:
        return _records(self._fit.tables[name]) if name in self._fit.tables else []

    def _blocks(self, rows: Iterable[Row], *, is_contrast: bool = False) -> list[ParameterRows]:
        return [
            ParameterRows(name, self._fit.meanings.get(name, ""), list(map(_line, own)), is_contrast)
            for name, own in _grouped(rows, "parameter").items()
        ]


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Rows in which a missing condition is the empty text."""
    return table.assign(condition=table["condition"].fillna("") if "condition" in table else "").to_dict(
        "records"
    )


def _key(row: Row) -> tuple[str, ...]:
    return tuple(row[name] for name in _KEY)


def _grouped(rows: Iterable[Row], *names: str) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in names) if names[1:] else row[names[0]]].append(row)
    return dict(groups)


def _worst(rows: Sequence[Row], basis: str) -> dict[str, Any]:
    """An estimate that is pooled from the likelihoods does not rest on the participants' chains."""
    return {
        "ess": float(np.fmin.reduce([row["ess"] for row in rows], initial=np.nan)),
        "r_hat": float(np.fmax.reduce([row["r_hat"] for row in rows], initial=np.nan)),
        "converged": basis == "likelihood" or all(row["converged"] for row in rows),
    }


def _line(row: Row) -> EstimateRow:
    return EstimateRow(
        row["method"],
        row["condition"],
        **{name: row.get(name, math.nan) for name in ("mean", "low", "high", "r_hat", "ess", "p", "spread")},
        converged=bool(row.get("converged", True)),
        at_bound=bool(row.get("at_bound", False)),
        differs=bool(row.get("differs", False)),
        dots=row.get("dots", ()),
    )
