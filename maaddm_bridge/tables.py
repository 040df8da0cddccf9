"""From plain tables to checked arrays, and back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from maaddm_bridge.checks import check_conditions, check_times, check_values, refuse
from maaddm_bridge.errors import ModelError
from maaddm_bridge.model import Model, build_model
from maaddm_bridge.observations import BLANK, NO_RESPONSE, Ints, Observations
from maaddm_bridge.parameters import Floats
from maaddm_bridge.spec import ModelSpec

ONLY_ATTRIBUTE = "a"
_MOST_CELLS = 100


@dataclass(frozen=True)
class Study:
    model: Model
    participants: list[Observations]  # in the table's order
    warnings: list[str]


def read_study(
    trials: pd.DataFrame, dwells: pd.DataFrame | None, spec: ModelSpec, *, responses: bool = True
) -> Study:
    """Check the tables against each other and the model. Without `responses`, only the design is needed."""
    _require(trials, ["participant", "trial"], "trial")
    if trials.empty:
        raise ModelError("The trial table has no rows.")
    if dwells is not None:
        _require(dwells, ["participant", "trial", "option", "duration_ms"], "dwell")
    value_columns = _value_columns(trials, dwells)
    options, attributes = (tuple(dict.fromkeys(names)) for names in zip(*value_columns, strict=True))
    model = build_model(spec, options, attributes)
    if responses:
        _require(trials, ["choice", "rt_ms"] if model.needs_rt else ["choice"], "trial")
        if dwells is None and model.needs_gaze:
            raise ModelError(f"The model {spec.model!r} needs gaze. Give a table of dwells too.")
    owner, names = pd.factorize(_text(trials["participant"]))
    if (owner < 0).any():
        raise ModelError(f"Row {owner.argmin() + 1} of the trial table names no participant. Fill it in.")
    keys = pd.MultiIndex.from_arrays([names[owner], _trial_numbers(trials, "trial")])
    place = _Places(keys)
    refuse(keys.duplicated(), place, "is in the trial table twice. Give each trial its own number")
    choice = _choices(trials, options, place)
    rt_ms = _numbers(trials, "rt_ms", place) if "rt_ms" in trials else np.full(len(trials), np.nan)
    everyone = Observations(
        "",
        options,
        attributes,
        keys.get_level_values(1).to_numpy(),
        choice,
        np.where(choice == NO_RESPONSE, spec.deadline_ms or np.nan, rt_ms) if "choice" in trials else rt_ms,
        _values(trials, value_columns, options, attributes, place),
        _further_columns(trials, model, place),
        *_dwells(dwells, keys, options, attributes, place),
    )
    check_times(everyone, model, place, responses)
    if responses:
        check_values(everyone)
    check_conditions(everyone, spec)
    order = np.argsort(owner, kind="stable")
    bounds = np.searchsorted(owner[order], np.arange(len(names) + 1))
    participants = [everyone.take(order[bounds[i] : bounds[i + 1]], name) for i, name in enumerate(names)]
    if not responses:
        return Study(model, participants, [])
    warnings = [
        f"{lacking.sum()} of {len(trials)} trials, such as p{place(int(lacking.argmax()))[1:]}, are left out "
        f"of the fit for having {reason}."
        for reason, lacking in _lacking(everyone, model).items()
        if lacking.any()
    ]
    return Study(model, [only_usable(data, model) for data in participants], warnings)


def _lacking(data: Observations, model: Model) -> dict[str, NDArray[np.bool_]]:
    """The trials that have no likelihood, by what they lack."""
    unanswered = (data.choice == NO_RESPONSE) & (model.spec.deadline_ms is None)
    return {
        "no response; set deadline_ms to fit them as censored": unanswered,
        "no gaze on any cell": (data.cell_ms.sum(axis=1) == 0) & model.needs_gaze,
    }


def only_usable(data: Observations, model: Model) -> Observations:
    lacking = np.logical_or(*_lacking(data, model).values())
    return data.take(np.flatnonzero(~lacking)) if lacking.any() else data


@dataclass(frozen=True)
class _Places:
    keys: pd.MultiIndex

    def __call__(self, row: int) -> str:
        return "Participant {}, trial {}".format(*self.keys[row])


def _require(table: pd.DataFrame, columns: Sequence[str], kind: str) -> None:
    if missing := [column for column in columns if column not in table]:
        raise ModelError(
            f"The {kind} table lacks the column {', '.join(missing)}. It has {', '.join(map(str, table.columns))}."
        )


def _text(column: pd.Series) -> pd.Series:
    """Labels as text, where 1.0 and 1 are the same label and an empty one is missing."""
    codes, labels = pd.factorize(column)
    whole = (int(label) if isinstance(label, float) and label.is_integer() else label for label in labels)
    return pd.Series(
        np.array([*(str(label).strip() or None for label in whole), None], dtype=object)[codes], dtype=object
    )


def _indices(column: pd.Series, names: Sequence[str]) -> tuple[Ints, NDArray[np.bool_]]:
    """Each label's position among `names` in any letter case (-1 if missing), and which labels are unknown."""
    codes, labels = pd.factorize(_text(column))
    position = {name.casefold(): i for i, name in enumerate(names)}
    index = np.array([*(position.get(label.casefold(), -1) for label in labels), -1])[codes]
    return index, (index < 0) & (codes >= 0)


def _trial_numbers(table: pd.DataFrame, kind: str) -> Ints:
    numbers = pd.to_numeric(table["trial"], errors="coerce").to_numpy(np.float64, na_value=np.nan)
    wrong = ~np.isfinite(numbers) | (numbers != np.floor(numbers))
    refuse(
        wrong,
        lambda row: f"Row {row + 1} of the {kind} table",
        "has no whole trial number. Number the trials",
    )
    return numbers.astype(np.int64)


def _numbers(table: pd.DataFrame, column: str, place: Any) -> Floats:
    numbers = pd.to_numeric(table[column], errors="coerce").to_numpy(np.float64, na_value=np.nan)
    wrong = ~np.isfinite(numbers) & table[column].notna().to_numpy()
    refuse(
        wrong, place, lambda row: f"has {column} = {table[column].iloc[row]!r}. Write it as a plain number"
    )
    return numbers


def _value_columns(trials: pd.DataFrame, dwells: pd.DataFrame | None) -> dict[tuple[str, str], str]:
    """The column of each option and attribute. Their names may hold underscores, so the data's labels guide."""
    labelled = [
        table[name]
        for table, name in ((trials, "choice"), (dwells, "option"))
        if table is not None and name in table
    ]
    seen = {
        str(label).casefold() for column in labelled for label in _text(column.drop_duplicates()).dropna()
    }
    cells, recognised = {}, set()
    for column in map(str, trials.columns):
        if column.startswith("value_"):
            words = column.split("_")[1:]
            lengths = [n for n in range(1, len(words) + 1) if "_".join(words[:n]).casefold() in seen]
            length = max(lengths, default=1)
            cells["_".join(words[:length]), "_".join(words[length:]) or ONLY_ATTRIBUTE] = column
            recognised |= {"_".join(words[:length])} if lengths else set()
    if len(recognised) > 1:
        # A log may hold other columns, like value_difference, that only look like an option's.
        cells = {cell: column for cell, column in cells.items() if cell[0] in recognised}
    if len({option for option, _ in cells}) < 2:
        raise ModelError(
            "The trial table needs a column value_<option>_<attribute> for each cell of two or more options. "
            f"It has {', '.join(map(str, trials.columns))}."
        )
    if len(cells) > _MOST_CELLS:
        raise ModelError(f"The trial table has {len(cells)} value columns, and the limit is {_MOST_CELLS}.")
    return cells


def _values(
    trials: pd.DataFrame,
    columns: dict[tuple[str, str], str],
    options: Sequence[str],
    attributes: Sequence[str],
    place: Any,
) -> Floats:
    names = [
        columns.get((option, name), f"value_{option}_{name}") for option in options for name in attributes
    ]
    _require(trials, names, "trial")
    values = np.column_stack([_numbers(trials, name, place) for name in names])
    missing = np.isnan(values)
    refuse(
        missing.any(axis=1),
        place,
        lambda row: f"has no {names[missing[row].argmax()]}. Fill it in or drop the trial",
    )
    return values.reshape(len(trials), len(options), len(attributes))


def _choices(trials: pd.DataFrame, options: Sequence[str], place: Any) -> Ints:
    if "choice" not in trials:
        return np.full(len(trials), NO_RESPONSE)
    index, unknown = _indices(trials["choice"], options)
    remedy = f"Write {' or '.join(options)}, or leave it empty for no response"
    refuse(
        unknown,
        place,
        lambda row: f"has the choice '{trials['choice'].iloc[row]}', which names no option. {remedy}",
    )
    return index


def _further_columns(trials: pd.DataFrame, model: Model, place: Any) -> dict[str, NDArray[Any]]:
    labels = [*model.spec.condition, *filter(None, [model.spec.cue])]
    _require(trials, [*labels, *model.columns], "trial")
    columns = {name: _numbers(trials, name, place) for name in model.columns}
    columns |= {name: _text(trials[name]).to_numpy() for name in labels}
    for name, column in columns.items():
        refuse(pd.isna(column), place, f"has no {name}. Fill it in or drop the trial")
    return {name: column.astype(str) if name in labels else column for name, column in columns.items()}


def _dwells(
    dwells: pd.DataFrame | None,
    keys: pd.MultiIndex,
    options: Sequence[str],
    attributes: Sequence[str],
    place: Any,
) -> tuple[Ints, Ints, Floats]:
    """The rows, cells and durations of the dwells that belong to the table's trials."""
    if dwells is None:
        return np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    row = keys.get_indexer(
        pd.MultiIndex.from_arrays([_text(dwells["participant"]), _trial_numbers(dwells, "dwell")])
    )
    if (row < 0).all():
        raise ModelError(
            "No dwell belongs to a trial of the trial table. Both need the same participant and trial."
        )
    within = next(
        (name for name in ("order", "start_ms") if name in dwells and dwells[name].notna().all()), None
    )
    kept = np.lexsort([pd.to_numeric(dwells[within], errors="coerce"), row] if within else [row])
    kept = kept[row[kept] >= 0]
    dwells, row = dwells.iloc[kept], row[kept]

    def where(index: int) -> str:
        return place(row[index])

    def positions(column: str, names: Sequence[str]) -> Ints:
        _require(dwells, [column], "dwell")
        index, unknown = _indices(dwells[column], names)
        known = f"The value columns name {', '.join(names)}"
        refuse(unknown, where, lambda i: f"has a dwell on the {column} '{dwells[column].iloc[i]}'. {known}")
        return index

    option = positions("option", options)
    attribute = positions("attribute", attributes) if len(attributes) > 1 else np.zeros_like(option)
    refuse((option >= 0) & (attribute < 0), where, "has a dwell with an option but no attribute. Give both")
    ms = _numbers(dwells, "duration_ms", where)
    refuse(~(ms >= 0), where, "has a dwell with a missing or negative duration_ms. Correct or drop it")
    return row[ms > 0], np.where(option < 0, BLANK, option * len(attributes) + attribute)[ms > 0], ms[ms > 0]


def write_tables(participants: Sequence[Observations]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trial and dwell tables of simulated trials, whose last dwell ends with the response."""
    options, attributes = participants[0].options, participants[0].attributes
    names = pd.array([data.participant for data in participants], dtype="str")

    def joined(field: str) -> NDArray[Any]:
        return np.concatenate([getattr(data, field) for data in participants])

    def named(labels: Sequence[str], index: Ints) -> Any:
        return pd.array(list(labels), dtype="str").take(index, allow_fill=True)

    sizes = np.array([len(data) for data in participants])
    owner = np.repeat(np.arange(len(sizes)), sizes)
    trial, choice, rt_ms, values = joined("trial"), joined("choice"), joined("rt_ms"), joined("values")
    trials = {"participant": names.take(owner), "trial": trial, "choice": named(options, choice)}
    trials["rt_ms"] = np.where(choice == NO_RESPONSE, np.nan, rt_ms)
    for o, a in np.ndindex(values.shape[1:]):
        trials[f"value_{options[o]}_{attributes[a]}"] = values[:, o, a]
    for name in participants[0].columns:
        trials[name] = np.concatenate([data.columns[name] for data in participants])
    row = joined("dwell_row") + np.repeat(
        sizes.cumsum() - sizes, [len(data.dwell_row) for data in participants]
    )
    cell, ms = joined("dwell_cell"), joined("dwell_ms")
    bounds, blank = np.searchsorted(row, np.arange(len(trial) + 1)), cell == BLANK
    elapsed = np.concatenate([[0.0], ms.cumsum()])
    dwells = {
        "participant": names.take(owner[row]),
        "trial": trial[row],
        "order": np.arange(len(row)) - bounds[row] + 1,
        "kind": named(["dwell", "blank"], blank.astype(np.int64)),
        "option": named(options, np.where(blank, -1, cell // len(attributes))),
        "attribute": named(attributes, np.where(blank, -1, cell % len(attributes))),
        "start_ms": np.maximum(rt_ms[row] - (elapsed[bounds[row + 1]] - elapsed[:-1]), 0.0),
        "duration_ms": ms,
    }
    return pd.DataFrame(trials, copy=False), pd.DataFrame(dwells, copy=False)
