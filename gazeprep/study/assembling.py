"""The study's tables, from those of its participants."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from gazeprep.analysis.measures import trial_measures
from gazeprep.errors import InputError, listing
from gazeprep.features import flag_trials, gaze_features, summarise_participants, value_scale
from gazeprep.features.exclusions import DEADLINE_SLACK
from gazeprep.quality import COLUMNS as QUALITY_COLUMNS
from gazeprep.readers import to_numbers
from gazeprep.results import Results
from gazeprep.settings import Settings
from gazeprep.study.placing import claimed_twice, stack
from gazeprep.study.tables import AREA_COLUMNS, ParticipantTables

_KEYS = ["participant", "trial", "choice", "rt_ms"]
_FLAGS = ["excluded", "exclusion_reason", "rt_limit_ms"]
_PROVENANCE = ["block", "trial_id", "file", "onset_ms", "window_ms"]
_AVERAGED = (
    "gaze_",
    "transitions_",
    "n_dwells",
    "n_fixations",
    "payne_index",
    "off_cell_share",
    "latency_ms",
)


def assemble(people: list[ParticipantTables], settings: Settings) -> Results:
    """Compute features, values and exclusions. `Results.run` holds only what the data say so far."""
    options = list(dict.fromkeys(name for tables in people for name in tables.options))
    attributes = list(dict.fromkeys(name for tables in people for name in tables.attributes))
    trials, others, dwells, fixations = (
        _take_all(people, name) for name in ("trials", "others", "dwells", "fixations")
    )
    _require_distinct(trials)
    features, transitions = gaze_features(
        trials, dwells, fixations, options=options, attributes=attributes, denominator=settings.denominator
    )
    value_columns = [f"value_{option}_{attribute}" for option in options for attribute in attributes]
    values = trials[[name for name in value_columns if name in trials]]
    scale = None
    if len(values.columns) == len(value_columns) and values.notna().any().all():
        scale = value_scale(trials, options, attributes, settings.value_range)
        values = values.assign(**scale.apply(trials, options))

    measures = [
        features,
        trial_measures(trials, dwells, fixations, options),
        trials.reindex(columns=QUALITY_COLUMNS),
    ]
    own = pd.concat([trials[_KEYS], values, *measures, trials[["exclusion_reason", *_PROVENANCE]]], axis=1)
    _require_distinct_names(own.columns)
    extras = _typed(others, taken={*own.columns, *_FLAGS})
    deadline_ms = _deadline_ms(trials, settings)
    flagged = flag_trials(pd.concat([own, extras], axis=1), settings, deadline_ms)
    leading = [name for name in own.columns if name not in (*_FLAGS, *_PROVENANCE)]
    trials = flagged[[*leading, *_FLAGS, *_PROVENANCE, *extras.columns]]

    averaged = ["rt_ms", *(name for name in features.columns if name.startswith(_AVERAGED))]
    participants = summarise_participants(trials, averaged, list(QUALITY_COLUMNS), settings)
    areas = [tables.areas for tables in people if tables.areas is not None]
    run = {
        "options": options,
        "attributes": attributes,
        "value_scale": scale and asdict(scale),
        "deadline_ms": deadline_ms,
    }
    return Results(
        trials=trials,
        dwells=dwells,
        fixations=fixations,
        transitions=transitions,
        participants=participants,
        areas=stack(areas)[list(AREA_COLUMNS)]
        if areas
        else pd.DataFrame(columns=AREA_COLUMNS, dtype=str).astype({"trial": "Int64"}),
        run=run,
    )


def _take_all(people: Sequence[ParticipantTables], name: str) -> pd.DataFrame:
    """Stack one table of every participant and let go of the parts, so that memory never holds all twice."""
    whole = stack([getattr(tables, name) for tables in people]).reset_index(drop=True)
    for tables in people:
        delattr(tables, name)
    return whole


def _require_distinct(trials: pd.DataFrame) -> None:
    claims = trials[trials.duplicated(["participant", "trial"], keep=False)]
    if len(claims):
        first = claims.iloc[0]
        files = claims["file"][
            (claims["participant"] == first["participant"]) & (claims["trial"] == first["trial"])
        ]
        raise claimed_twice(first["participant"], first["trial"], *files.iloc[:2])


def _require_distinct_names(columns: pd.Index) -> None:
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise InputError(
            f"The options' and attributes' names give two columns the name {listing(repeated)}. "
            "Rename one of them in the layout."
        )


def _typed(others: pd.DataFrame, taken: set[str]) -> pd.DataFrame:
    """The log's other columns: numbers where every cell is one, and renamed where a name is taken."""
    columns: dict[str, Any] = {}
    for name, column in others.items():
        name = str(name)
        while name in taken or name in columns or name.startswith(("value_", "scaled_")):
            name = f"log_{name}"
        columns[name] = _numbers_or_text(column.astype(str))
    return pd.DataFrame(columns, index=others.index)


def _numbers_or_text(column: pd.Series) -> Any:
    distinct = pd.Series(column.dropna().unique())
    # Leading zeros and long digit strings are codes, which a number would change.
    if distinct.str.contains(r"^[+-]?0\d|^[+-]?\d{16}").any():
        return column
    try:
        numbers = to_numbers(column)
    except InputError:
        return column
    if np.isnan(numbers).all():
        return column
    return (
        numbers.astype(np.int64)
        if distinct.str.fullmatch(r"[+-]?\d+").all() and not np.isnan(numbers).any()
        else numbers
    )


def _deadline_ms(trials: pd.DataFrame, settings: Settings) -> float | None:
    """The declared deadline, else the layout's, unless the RTs show that this task had none."""
    if settings.deadline_ms is not None or settings.layout is None:
        return settings.deadline_ms
    from gazeprep.cells import chosen_layout

    layout = chosen_layout(settings)
    if layout is None or layout.deadline_ms is None:
        return None
    slowest_choice_ms = trials["rt_ms"][trials["choice"].notna()].max()
    return (
        None if slowest_choice_ms > layout.deadline_ms * (1 + DEADLINE_SLACK) else float(layout.deadline_ms)
    )
