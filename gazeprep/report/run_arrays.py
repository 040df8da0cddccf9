"""A run's tables as arrays, cut by participant once so that a large study stays quick."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeprep.core.array_types import Floats, Ints
from gazeprep.core.arrays import codes, trial_rows
from gazeprep.features.exclusions import SEPARATOR, SLOW_RT
from gazeprep.verdict.shown_measures import MEASURES

if TYPE_CHECKING:
    from gazeprep.results import Results

Columns = dict[str, NDArray[Any]]


def numbers(table: pd.DataFrame, column: str) -> Floats:
    """A column as floats; all NaN if the table lacks it."""
    return table[column].to_numpy(float, na_value=np.nan) if column in table else np.full(len(table), np.nan)


def known_mean(values: Floats) -> Any:
    """The mean over rows of what is not NaN; NaN, without a warning, where all is."""
    count = np.isfinite(values).sum(axis=0)
    return np.nansum(values, axis=0) / np.where(count > 0, count, np.nan)


def nullable(values: Iterable[float]) -> list[float | None]:
    """Numbers for JSON, which has no NaN, to six digits."""
    return [float(f"{value:.6g}") if math.isfinite(value) else None for value in values]


def split(owner: Ints, count: int) -> list[Ints]:
    """For each of `count` owners, the positions that belong to it, in order."""
    order = np.argsort(owner, kind="stable")
    edges = np.searchsorted(owner[order], np.arange(count + 1))
    return [order[edges[i] : edges[i + 1]] for i in range(count)]


def _has_durations(fixations: pd.DataFrame) -> bool:
    return bool(fixations.empty or fixations["duration_ms"].notna().any())


@dataclass(frozen=True)
class Person:
    """`rows` are the participant's rows in `trials`; `means` are those of `participants`, in shown units."""

    index: int
    name: str
    rows: Ints
    n_included: int
    reason: str
    counts: bool  # in group results
    means: dict[str, float]
    shares: Floats
    payne: float


class RunArrays:
    """Cells are numbered option by option; -1 is off the cells."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.options, self.attributes = tuple(results.options), tuple(results.attributes)
        self.cells = [(option, attribute) for option in self.options for attribute in self.attributes]
        self.labels = [f"{o} {a}" if len(self.attributes) > 1 else o for o, a in self.cells]
        self.names: list[str] = results.participants["participant"].tolist()

        trials = results.trials
        self.owner = codes(trials["participant"], self.names)
        self.trial = trials["trial"].to_numpy()
        self.included = ~trials["excluded"].to_numpy(bool)
        self.reasons = trials["exclusion_reason"].fillna("").to_numpy(object)
        self._rt_limit_ms = numbers(trials, "rt_limit_ms")
        self._ids = {
            name.replace("_", " "): np.asarray(pd.Categorical(trials[name].astype("str").fillna("")), object)
            for name in ("trial_id", "block", "file")
            if name in trials
        }
        self.choices = list(dict.fromkeys([*self.options, *results.run["settings"]["unseen"]]))
        self.choice = codes(trials["choice"], self.choices)
        self.has_durations = _has_durations(results.fixations)
        self.payne = numbers(trials, "payne_index")
        self.shares = self.by_cell(trials, "gaze")
        self.values = self.by_cell(trials, "value")
        shown = {measure.column: numbers(trials, measure.column) * measure.factor for measure in MEASURES}
        self.measured = {column: values for column, values in shown.items() if np.isfinite(values).any()}
        for name in ("drift", "validation_error"):  # pixels stand in where degrees are unknown
            if np.isfinite(shown[f"{name}_deg"]).sum() >= np.isfinite(shown[f"{name}_px"]).sum():
                self.measured.pop(f"{name}_px", None)
        self.has_samples = any(one["fixation_source"] == "samples" for one in results.run["recordings"])
        if not self.has_samples:  # a tracker's rate is steady, and data loss says the rest
            self.measured.pop("effective_rate_hz", None)
        if not (shown["off_cell_share"] > 0).any() and results.fixations["x"].isna().all():
            self.measured.pop("off_cell_share", None)  # the table simply does not list such fixations
        self.measures = [measure for measure in MEASURES if measure.column in self.measured]

    def with_limit(self, reason: str, rt_limit_ms: float = math.nan) -> str:
        """A reason for exclusion, with its limit where its name has none."""
        limits = self.results.run["settings"]["exclusions"]
        slow = f"log RT over {limits['max_log_rt_sd']:g} SD above the mean"
        limit = {
            "fast RT": f"under {limits['min_rt_ms']:g} ms",
            SLOW_RT: f"over {rt_limit_ms:,.0f} ms: {slow}" if math.isfinite(rt_limit_ms) else slow,
            "long blank at an edge": f"over {limits['max_edge_blank_ms'] or 0:g} ms",
        }.get(reason)
        return f"{reason} ({limit})" if limit else reason

    def explained(self, row: int) -> str:
        """Why a trial is excluded; empty if it is not."""
        if self.included[row]:
            return ""
        return SEPARATOR.join(
            self.with_limit(reason, self._rt_limit_ms[row]) for reason in self.reasons[row].split(SEPARATOR)
        )

    def own_ids(self, rows: Ints) -> dict[str, list[str]]:
        """What the recording calls these trials, unless that is their number, or a file or block they all share."""
        ids = {title: column[rows].tolist() for title, column in self._ids.items()}
        plain = list(map(str, self.trial[rows].tolist()))
        return {
            title: own
            for title, own in ids.items()
            if own != plain and (title == "trial id" or len(set(own)) > 1)
        }

    def by_cell(self, table: pd.DataFrame, prefix: str) -> Floats:
        columns = [numbers(table, f"{prefix}_{option}_{attribute}") for option, attribute in self.cells]
        return np.array(columns).reshape(len(self.cells), len(table)).T

    def rows_of(self, table: pd.DataFrame) -> Ints:
        return trial_rows(table, self.results.trials) if len(table) else np.zeros(0, np.intp)

    def cell_of(self, table: pd.DataFrame, prefix: str = "") -> Ints:
        option = codes(table[f"{prefix}option"], self.options)
        attribute = codes(table[f"{prefix}attribute"], self.attributes)
        return np.where((option < 0) | (attribute < 0), -1, option * len(self.attributes) + attribute)

    @cached_property
    def people(self) -> list[Person]:
        table = self.results.participants
        means = {measure.column: numbers(table, measure.column) * measure.factor for measure in self.measures}
        reasons, shares = table["exclusion_reason"].fillna("").tolist(), self.by_cell(table, "gaze")
        payne, group = numbers(table, "payne_index"), set(self.results.group)
        return [
            Person(
                index=i,
                name=self.names[i],
                rows=rows,
                n_included=int(self.included[rows].sum()),
                reason=reasons[i],
                counts=self.names[i] in group,
                means={column: float(values[i]) for column, values in means.items()},
                shares=shares[i],
                payne=float(payne[i]),
            )
            for i, rows in enumerate(split(self.owner, len(self.names)))
        ]


class TrialTable:
    """Columns of a table with several rows per trial, served participant by participant."""

    def __init__(self, study: RunArrays, rows: Ints, columns: Columns) -> None:
        self._columns = {"row": rows, **columns}
        self._own = split(study.owner[rows], len(study.names))

    def of(self, person: Person) -> Columns:
        """The participant's rows by trial; `position` counts the participant's trials from 0."""
        own = self._own[person.index]
        own = own[np.argsort(self._columns["row"][own], kind="stable")]
        columns = {name: column[own] for name, column in self._columns.items()}
        return columns | {"position": np.searchsorted(person.rows, columns["row"])}
