"""The study's tables, from those of its participants."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd

from gazeprep.core.errors import InputError, listing
from gazeprep.core.process import release_free_memory
from gazeprep.features import (
    flag_trials,
    gaze_features,
    scale_values,
    summarise_participants,
    trial_measures,
    who_counts,
)
from gazeprep.features.exclusions import DEADLINE_SLACK, cell_columns
from gazeprep.pipeline.other_columns import personal_columns, typed_columns
from gazeprep.pipeline.participant_tables import AREA_COLUMNS, ParticipantTables
from gazeprep.pipeline.placing import stack
from gazeprep.quality import COLUMNS as QUALITY_COLUMNS
from gazeprep.results import Results
from gazeprep.settings import Settings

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
# Enough participants to spread pandas' cost per call, and few enough for small working arrays.
_BATCH_SIZE = 16


def assemble(people: list[ParticipantTables], settings: Settings) -> Results:
    """Compute features, values and exclusions. `Results.run` holds only what the data say so far."""
    options = list(dict.fromkeys(name for tables in people for name in tables.options))
    attributes = list(dict.fromkeys(name for tables in people for name in tables.attributes))
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for first in range(0, len(people), _BATCH_SIZE):
        for name, table in _measured(
            people[first : first + _BATCH_SIZE], options, attributes, settings
        ).items():
            parts[name].append(table)
        release_free_memory()
    # One table at a time, so that memory never holds them all twice.
    whole = {}
    for name in list(parts):
        release_free_memory()
        whole[name] = stack(parts.pop(name))
    release_free_memory()

    values = whole["trials"].filter(items=cell_columns("value", options, attributes))
    deadline_ms = _deadline_ms(whole["trials"], settings)
    withheld = personal_columns(whole["others"], settings)
    others = whole["others"].drop(columns=withheld)
    webcam = [
        own.participant for own in people if any(facts["details"].get("webcam") for facts in own.recordings)
    ]
    unflagged, order = _trial_table(whole["trials"], values, whole["features"], others)
    trials = flag_trials(
        unflagged, settings, deadline_ms, options=options, attributes=attributes, webcam=webcam
    )[order]
    averaged = [name for name in whole["features"] if name.startswith(_AVERAGED)]
    participants = summarise_participants(
        trials, ["rt_ms", *averaged], list(QUALITY_COLUMNS), settings, webcam=webcam
    )
    trials, scale = scale_values(trials, who_counts(participants), options, attributes, settings)
    areas = [tables.areas for tables in people if tables.areas is not None]
    return Results(
        trials=trials,
        dwells=whole["dwells"],
        fixations=whole["fixations"],
        transitions=whole["transitions"],
        participants=participants,
        areas=stack(areas)[list(AREA_COLUMNS)] if areas else _no_areas(),
        run={
            "options": options,
            "attributes": attributes,
            "value_scale": scale and scale.record(),
            "deadline_ms": deadline_ms,
            "withheld_columns": withheld,
        },
    )


def _no_areas() -> pd.DataFrame:
    return pd.DataFrame(columns=AREA_COLUMNS, dtype=str).astype({"trial": "Int64"})


def _measured(
    people: Sequence[ParticipantTables], options: list[str], attributes: list[str], settings: Settings
) -> dict[str, pd.DataFrame]:
    """Take over some participants' tables, and add their features and transitions."""
    tables = {name: stack([own.frames.pop(name) for own in people]) for name in list(people[0].frames)}
    trials, dwells, fixations = tables["trials"], tables["dwells"], tables["fixations"]
    features, transitions = gaze_features(
        trials,
        dwells,
        fixations,
        options=options,
        attributes=attributes,
        denominator=settings.denominator,
        refixation=settings.refixation,
    )
    features = pd.concat([features, trial_measures(trials, dwells, fixations, options, attributes)], axis=1)
    return tables | {"features": features, "transitions": transitions}


def _trial_table(
    trials: pd.DataFrame, values: pd.DataFrame, features: pd.DataFrame, others: pd.DataFrame
) -> tuple[pd.DataFrame, list[str]]:
    """The trials, and the order of their columns once they are flagged."""
    measures = pd.concat([trials[_KEYS], values, features, trials.reindex(columns=QUALITY_COLUMNS)], axis=1)
    names = [*measures.columns, *_FLAGS, *_PROVENANCE]
    _require_distinct_names(names)
    extras = typed_columns(others, taken=set(names))
    unflagged = pd.concat([measures, trials[["exclusion_reason", *_PROVENANCE]], extras], axis=1)
    return unflagged, [*names, *extras.columns]


def _require_distinct_names(columns: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise InputError(
            f"The options' and attributes' names give two columns the name {listing(repeated)}. "
            "Rename one of them in the layout."
        )


def _deadline_ms(trials: pd.DataFrame, settings: Settings) -> float | None:
    """The declared deadline, else the layout's, unless the RTs show that this task had none."""
    if settings.deadline_ms is not None or settings.layout is None:
        return settings.deadline_ms
    from gazeprep.cells import chosen_layout  # Labelled tables start without shapely.

    layout = chosen_layout(settings)
    if layout is None or layout.deadline_ms is None:
        return None
    slowest_choice_ms = trials["rt_ms"][trials["choice"].notna()].max()
    return (
        None if slowest_choice_ms > layout.deadline_ms * (1 + DEADLINE_SLACK) else float(layout.deadline_ms)
    )
