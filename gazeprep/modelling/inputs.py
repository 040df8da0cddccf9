"""A study as the functions of `maaddm_bridge` take it."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

import maaddm_bridge
from gazeprep.core.arrays import trial_rows
from gazeprep.core.errors import InputError, listing
from gazeprep.features import ValueScale, scale_values
from gazeprep.features.exclusions import SLOW_RT, cell_columns
from gazeprep.results import Results
from gazeprep.settings import Settings

if TYPE_CHECKING:
    from maaddm_bridge import Model

_UNMODELLED = ["kind", "span_ms", "off_cell_ms", "lost_ms", "censored"]


@dataclass(frozen=True)
class ModelInput:
    """The trials that a model can use, with `value_*` on its scale and `raw_*` as in the log, and their dwells."""

    trials: pd.DataFrame
    dwells: pd.DataFrame | None  # None for a log alone
    options: tuple[str, ...]
    attributes: tuple[str, ...]
    settings: Settings
    scale: ValueScale
    excluded: Sequence[str] = ()  # fitted, but out of group results
    warnings: Sequence[str] = ()  # what is left out, though no rule excludes it

    @classmethod
    def of(cls, results: Results) -> ModelInput:
        trials, dwells = results.model_tables(with_slow=True)
        dwells = dwells.drop(columns=_UNMODELLED, errors="ignore")
        assert results.value_scale is not None
        keys, cells = ["participant", "trial"], (results.options, results.attributes)
        raw = dict(zip(cell_columns("value", *cells), cell_columns("raw", *cells), strict=True))
        logged = results.trials[[*keys, *raw]].rename(columns=raw)
        trials = trials.drop(columns=list(raw.values()), errors="ignore").merge(logged, on=keys)
        group = set(results.group)
        excluded = [name for name in results.participants["participant"] if name not in group]
        whole = cls(
            trials, dwells, *cells, results.settings, results.value_scale, excluded, _unscaled(results)
        )
        return whole._with_known_regressors()

    @classmethod
    def of_log(cls, log: pd.DataFrame, settings: Settings) -> ModelInput:
        """A log with no gaze, which no rule excludes from. A model that reads no gaze keeps its units."""
        options, attributes = _cells_of(log, settings)
        if len(attributes) == 1:
            log = log.rename(columns={f"value_{name}": f"value_{name}_{attributes[0]}" for name in options})
        scaling = settings
        reads_gaze = maaddm_bridge.build_model(settings, options, attributes).needs_gaze
        if not (reads_gaze or settings.value_scale or settings.value_range):
            scaling = settings.model_copy(update={"value_scale": "raw"})
        flagged = log.assign(choice=log.get("choice", pd.Series(None, log.index, "str")), excluded=False)
        scaled, scale = scale_values(flagged, (), options, attributes, scaling)
        value, on_scale, raw = (
            cell_columns(kind, options, attributes) for kind in ("value", "scaled", "raw")
        )
        if scale is None:
            raise InputError(f"The log needs values in each of the columns {listing(value, most=12)}.")
        if scale.problem:
            raise InputError(scale.problem)
        trials = log.copy()
        trials[raw] = log[value]
        if not settings.utility:
            trials[value] = scaled[on_scale]
        whole = cls(trials, None, options, attributes, settings, scale)
        lacking = log[value].isna().to_numpy().reshape(len(log), len(options), -1)
        is_absent = lacking.all(axis=2) & ((~lacking.all(axis=2)).sum(axis=1, keepdims=True) >= 2)
        incomplete = pd.Series((lacking.any(axis=2) & ~is_absent).any(axis=1), log.index)
        return whole._without_trials(incomplete, "a missing value")._with_known_regressors()

    @cached_property
    def model(self) -> Model:
        return maaddm_bridge.build_model(self.spec, self.options, self.attributes)

    @property
    def fit_keywords(self) -> dict[str, Any]:
        """How to fit."""
        keywords = self.settings.model_dump(include={"method", "hierarchical", "maximum_likelihood"})
        return keywords | {
            "threads": 1 if self.settings.scheduler else self.settings.jobs or os.cpu_count() or 1
        }

    @property
    def keywords(self) -> dict[str, Any]:
        """The seed and the model."""
        return dict(self.spec) | {"seed": self.settings.seed}

    @property
    def spec(self) -> maaddm_bridge.ModelSpec:
        """An unseen option's worth goes on the scale of the values."""
        keywords = self.settings.model_keywords()
        if not self.settings.utility:
            keywords["unseen"] = {
                option: float(self.scale.apply(worth)[0]) for option, worth in self.settings.unseen.items()
            }
        return maaddm_bridge.read_spec(keywords)

    @property
    def simulation_keywords(self) -> dict[str, Any]:
        """For the functions whose argument `parameters` holds values, and which call that setting `ranges`."""
        return {"ranges" if key == "parameters" else key: value for key, value in self.keywords.items()}

    @cached_property
    def participants(self) -> list[str]:
        return list(self.trials["participant"].unique())

    @property
    def group(self) -> list[str]:
        return [name for name in self.participants if name not in self.excluded]

    def only(self, participants: Collection[str]) -> ModelInput:
        trials, dwells = (
            table if table is None else table[table["participant"].isin(participants)]
            for table in (self.trials, self.dwells)
        )
        return replace(self, trials=trials, dwells=dwells)

    def _with_known_regressors(self) -> ModelInput:
        """One skipped rating should cost its trial, and not the participant's fit."""
        known = self
        for name in maaddm_bridge.columns_read(self.settings, self.trials):
            lacking = known.trials[name].isna()
            if not lacking.all():
                known = known._without_trials(lacking, f"no {name}")
        return known

    def _without_trials(self, left_out: pd.Series, cause: str) -> ModelInput:
        if not left_out.any():
            return self
        warnings = [*self.warnings, _left_out(self.trials[left_out], cause)]
        kept, dwells = ~left_out.to_numpy(), self.dwells
        if dwells is not None:
            dwells = dwells[kept[trial_rows(dwells, self.trials)]]
        return replace(
            self, trials=self.trials[kept].reset_index(drop=True), dwells=dwells, warnings=warnings
        )


def _cells_of(log: pd.DataFrame, settings: Settings) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The options on the screen and their attributes, by the names of the value columns."""
    design = log.filter(regex="^(participant|trial|choice|value_.*)$")
    design = design.fillna(dict.fromkeys(design.filter(regex="^value_").columns, 0.0))
    spec = maaddm_bridge.ModelSpec(unseen=settings.unseen)
    model = maaddm_bridge.read_study(design, None, spec, responses=False).model
    return tuple(name for name in model.options if name not in settings.unseen), model.attributes


def _unscaled(results: Results) -> list[str]:
    trials = results.trials
    scaled, raw = (
        trials[cell_columns(kind, results.options, results.attributes)] for kind in ("scaled", "value")
    )
    far = scaled.isna().all(axis=1) & raw.notna().any(axis=1) & trials["exclusion_reason"].isin(["", SLOW_RT])
    return [_left_out(trials[far], "a value far from the group's scale")] if far.any() else []


def _left_out(trials: pd.DataFrame, cause: str) -> str:
    first = trials.iloc[0]
    return (
        f"{len(trials)} trial(s) are left out of the model for having {cause}. "
        f"Participant {first['participant']}, trial {first['trial']} is the first."
    )
