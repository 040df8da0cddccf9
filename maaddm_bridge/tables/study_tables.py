"""From plain tables to each participant's checked arrays."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.observations import BLANK, NO_RESPONSE, Observations
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.core.spec import ModelSpec
from maaddm_bridge.model import Model, build_model
from maaddm_bridge.tables import columns
from maaddm_bridge.tables.censoring import censor, dwell_starts
from maaddm_bridge.tables.mistakes import (
    Place,
    check_conditions,
    check_offers,
    check_times,
    check_values,
)
from maaddm_bridge.tables.regressors import read_regressors


@dataclass(frozen=True)
class Study:
    """Participants in the table's order. A trial slower than its `rt_limit_ms` is in `with_slow` alone."""

    model: Model
    participants: list[Observations]
    with_slow: list[Observations]  # the slow trials censored at the limit
    warnings: list[str]

    def for_method(self, method: str) -> list[Observations]:
        """The static method drops slow trials, as published. That biases d and sigma, so the exact one does not."""
        return self.participants if method == "static" else self.with_slow

    def without(self, names: Collection[str]) -> Study:
        kept = (
            [data for data in both if data.participant not in names]
            for both in (self.participants, self.with_slow)
        )
        return Study(self.model, next(kept), next(kept), self.warnings)


def read_study(
    trials: pd.DataFrame,
    dwells: pd.DataFrame | None,
    spec: ModelSpec,
    *,
    responses: bool = True,
    whole: bool = True,
) -> Study:
    """Check the tables against each other and the model. Without `responses`, only the design is needed.

    Tables that are not `whole` hold some of a study's participants, so a condition need not vary in them.
    """
    model = _model_for(trials, dwells, spec, responses)
    keys = columns.TrialKeys(trials)
    owner, names, place = keys.owner, keys.names, keys.place

    def split(data: Observations, kept: NDArray[np.bool_]) -> list[Observations]:
        order = np.flatnonzero(kept)[np.argsort(owner[kept], kind="stable")]
        bounds = np.searchsorted(owner[order], np.arange(len(names) + 1))
        return [data.take(order[bounds[i] : bounds[i + 1]], name) for i, name in enumerate(names)]

    terms, regressors = read_regressors(spec.formulas, trials, owner, place)
    model = replace(model, terms=terms)
    recorded, start_ms = _read(trials, dwells, keys, model)
    recorded = replace(recorded, columns=regressors | recorded.columns)
    check_offers(recorded, place)
    deadline_ms = np.where(recorded.choice == NO_RESPONSE, spec.deadline_ms or np.nan, np.nan)
    everyone = censor(recorded, start_ms, deadline_ms)
    check_times(everyone, model, place, responses)
    check_conditions(everyone, spec, whole)
    if not responses:
        participants = split(everyone, np.full(len(trials), True))
        return Study(model, participants, participants, [])
    check_values(everyone)
    lacking = _lacking(everyone, model)
    usable = ~np.logical_or(*lacking.values())
    limit_ms = columns.read_numbers(trials, "rt_limit_ms", place)
    slow = everyone.rt_ms > limit_ms
    censored = censor(recorded, start_ms, np.where(slow, limit_ms, deadline_ms))
    with_slow = split(censored, usable & (censored.cell_ms.any(axis=1) | ~slow))
    del censored, recorded, start_ms  # A large study's peak of memory is here.
    return Study(
        model,
        split(everyone, usable & ~(slow & (everyone.choice != NO_RESPONSE))),
        with_slow,
        [*_left_out(lacking, place), *(_never_seen(everyone) if model.needs_gaze else ())],
    )


def _left_out(lacking: dict[str, NDArray[np.bool_]], place: Place) -> list[str]:
    return [
        f"{rows.sum()} of {len(rows)} trials are left out of the fit for having {what}. "
        f"{place(int(rows.argmax()))} is the first."
        for what, rows in lacking.items()
        if rows.any()
    ]


def _never_seen(data: Observations) -> list[str]:
    cell_ms = data.cell_ms.sum(axis=0)
    names, seen = (
        (*data.options, *data.attributes),
        (*(cell_ms @ data.option_seen), *(cell_ms @ data.attribute_seen)),
    )
    return [
        f"No dwell is on {name!r}, whose values still count in the model. If it was not shown, drop its columns."
        for name, ms in zip(names, seen, strict=True)
        if ms == 0 and name not in data.unseen
    ]


def _model_for(trials: pd.DataFrame, dwells: pd.DataFrame | None, spec: ModelSpec, responses: bool) -> Model:
    columns.require(trials, ["participant", "trial"], "trial")
    if trials.empty:
        raise ModelError("The trial table has no rows, or all its trials are excluded.")
    if dwells is not None:
        columns.require(dwells, ["participant", "trial", "option"], "dwell")
    cells = columns.find_value_columns(trials, dwells, spec.unseen)
    options, attributes = (tuple(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    model = build_model(spec, options, attributes)
    if responses:
        columns.require(trials, ["choice", "rt_ms"] if model.needs_rt else ["choice"], "trial")
        if dwells is None and model.needs_gaze:
            raise ModelError(f"The model {spec.model!r} needs gaze. Give a table of fixations or dwells too.")
    return model


def _read(
    trials: pd.DataFrame, dwells: pd.DataFrame | None, keys: columns.TrialKeys, model: Model
) -> tuple[Observations, Floats]:
    """All participants' trials as one, and when each dwell starts."""
    looks, place = columns.read_dwells(dwells, keys, model), keys.place
    data = Observations(
        "",
        model.options,
        model.attributes,
        keys.trial,
        columns.read_choices(trials, model.options, place),
        columns.read_numbers(trials, "rt_ms", place),
        columns.read_values(trials, model, place),
        columns.read_further_columns(trials, model, place),
        looks.row,
        looks.cell,
        looks.ms,
        looks.fixations,
        keys.owner,
        tuple(model.spec.unseen),
        looks.together,
    )
    if not data.present.all():  # the place of an absent option is empty screen
        data = replace(data, dwell_cell=np.where(data.visible[looks.row, looks.cell], looks.cell, BLANK))
    return data, dwell_starts(data, looks.start_ms)


def _lacking(data: Observations, model: Model) -> dict[str, NDArray[np.bool_]]:
    """The trials that have no likelihood, by what they lack."""
    unanswered = (data.choice == NO_RESPONSE) & (model.spec.deadline_ms is None)
    return {
        "no response (set deadline_ms to fit them as censored)": unanswered,
        "no gaze on any cell": ~data.cell_ms.any(axis=1) & model.needs_gaze,
    }


def only_usable(data: Observations, model: Model) -> Observations:
    lacking = np.logical_or(*_lacking(data, model).values())
    return data.take(np.flatnonzero(~lacking)) if lacking.any() else data
