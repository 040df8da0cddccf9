"""Reading the columns of the plain tables. Each refusal names the trial."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.observations import BLANK, NO_RESPONSE, TOGETHER, Ints, cell_places
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.core.spec import BUILT_IN_UTILITIES
from maaddm_bridge.model import Model
from maaddm_bridge.tables.mistakes import Place, refuse

ONLY_ATTRIBUTE = "a"
_MAX_CELLS = 100


class Dwells(NamedTuple):
    """The dwells that belong to the trial table's trials, as `Observations` has them."""

    row: Ints
    cell: Ints
    ms: Floats
    fixations: Floats
    start_ms: Floats
    together: bool = False


def require(table: pd.DataFrame, columns: Sequence[str], kind: str) -> None:
    if missing := [column for column in columns if column not in table]:
        raise ModelError(
            f"The {kind} table lacks the column {', '.join(missing)}. It has {', '.join(map(str, table.columns))}."
        )


def as_labels(column: pd.Series) -> pd.Series:
    """Labels as text, where 1.0 and 1 are the same label and an empty one is missing."""
    codes, labels = _coded(column)
    return pd.Series(np.array(labels, dtype=object)[codes], dtype=object)


def _coded(column: pd.Series) -> tuple[Ints, list[str | None]]:
    """Each cell's position among the labels of `as_labels`, which may repeat."""
    codes, cells = column.array.factorize()
    whole = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells.tolist())
    return codes, [*(str(cell).strip() or None for cell in whole), None]


def _indices(column: pd.Series, names: Sequence[str]) -> tuple[Ints, NDArray[np.bool_]]:
    """Each label's position among `names` in any letter case (-1 if missing), and which labels are unknown."""
    codes, labels = _coded(column)
    position = {name.casefold(): i for i, name in enumerate(names)}
    index = np.array([position.get(label.casefold(), -1) if label else -1 for label in labels])
    return index[codes], ((index < 0) & np.array(labels, dtype=bool))[codes]


def _floats(column: pd.Series) -> Floats:
    """NaN where a cell is no number."""
    numeric = column if column.dtype.kind in "iuf" else pd.to_numeric(column, errors="coerce")
    return numeric.to_numpy(np.float64, na_value=np.nan)


class TrialKeys:
    """The participant and number of each row of the trial table. `owner` is a position in `names`."""

    def __init__(self, trials: pd.DataFrame) -> None:
        codes, labels = _coded(trials["participant"])
        self.names = list(dict.fromkeys(filter(None, labels)))
        self.owner = self._owners(codes, labels)
        refuse(
            self.owner < 0,
            lambda row: f"Row {row + 1} of the trial table",
            "names no participant. Fill it in",
        )
        self.trial = _read_trial_numbers(trials, "trial")
        self._numbers = pd.Index(np.unique(self.trial))
        self._keys = pd.Index(self._combined(self.owner, self.trial))
        refuse(
            self._keys.duplicated(), self.place, "is in the trial table twice. Give each trial its own number"
        )

    def place(self, row: int) -> str:
        return f"Participant {self.names[self.owner[row]]}, trial {self.trial[row]}"

    def rows_of(self, dwells: pd.DataFrame) -> Ints:
        """Each dwell's row in the trial table; -1 if it has none."""
        owner = self._owners(*_coded(dwells["participant"]))
        return self._keys.get_indexer(self._combined(owner, _read_trial_numbers(dwells, "dwell")))

    def _owners(self, codes: Ints, labels: list[str | None]) -> Ints:
        position: dict[str | None, int] = {name: at for at, name in enumerate(self.names)}
        return np.array([position.get(label, -1) for label in labels])[codes]

    def _combined(self, owner: Ints, trial: Ints) -> Ints:
        number = self._numbers.get_indexer(trial)
        return np.where((owner < 0) | (number < 0), -1, owner * len(self._numbers) + number)


def _read_trial_numbers(table: pd.DataFrame, kind: str) -> Ints:
    numbers = _floats(table["trial"])
    wrong = ~np.isfinite(numbers) | (numbers != np.floor(numbers))
    refuse(
        wrong,
        lambda row: f"Row {row + 1} of the {kind} table",
        "has no whole trial number. Number the trials",
    )
    return numbers.astype(np.int64)


def read_numbers(table: pd.DataFrame, column: str, place: Place) -> Floats:
    """A column as floats: NaN where a cell is empty, or there is no such column."""
    if column not in table:
        return np.full(len(table), np.nan)
    cells = table[column]
    numbers = _floats(cells)
    wrong = ~np.isfinite(numbers) & ~pd.isna(cells.array)
    refuse(wrong, place, lambda row: f"has {column} = {cells.iloc[row]!r}. Write it as a plain number")
    return numbers


def find_value_columns(
    trials: pd.DataFrame, dwells: pd.DataFrame | None, unseen: Collection[str]
) -> list[tuple[str, str]]:
    """The option and attribute of each value column. Names may hold underscores, so the data's labels guide."""
    seen: set[str] = set()
    for table, column in ((trials, "choice"), (dwells, "option")):
        if table is not None and column in table:
            seen |= {label.casefold() for label in _coded(table[column])[1] if label}
    named = {
        column: _split(column, seen) for column in map(str, trials.columns) if column.startswith("value_")
    }
    known = [cell for cell in named.values() if cell[0].casefold() in seen]
    cells = list(named.values())
    if len({option for option, _ in known} | {*unseen}) > 1 and known:
        # A log may hold other columns, like value_difference, that only look like an option's. One that nobody
        # chose or looked at is an option if it is spelled like the others.
        suffixes = tuple(f"_{attribute}" for _, attribute in known)
        cells = [
            cell
            for column, cell in named.items()
            if cell in known or column.endswith(suffixes) or dwells is None
        ]
    cells = [cell for cell in cells if cell[0] not in unseen]
    if not cells or len({option for option, _ in cells}) + len(unseen) < 2:
        raise ModelError(
            "The trial table needs a column value_<option>_<attribute> for each cell of two or more options. "
            f"It has {', '.join(map(str, trials.columns))}. If one option is to reject the other, name it in `unseen`."
        )
    if len(cells) > _MAX_CELLS:
        raise ModelError(f"The trial table has {len(cells)} value columns, and the limit is {_MAX_CELLS}.")
    return cells


def _split(column: str, options: set[str]) -> tuple[str, str]:
    """The longest known option that a value column begins with, or else its first word; and the rest."""
    words = column.split("_")[1:]
    length = max(
        (n for n in range(1, len(words) + 1) if "_".join(words[:n]).casefold() in options), default=1
    )
    return "_".join(words[:length]), "_".join(words[length:]) or ONLY_ATTRIBUTE


def read_values(trials: pd.DataFrame, model: Model, place: Place) -> Floats:
    """By trial, option and attribute. An unseen option has its worth throughout, and an absent one NaN."""
    values = np.empty((len(trials), len(model.options), len(model.attributes)))
    for index, option in enumerate(model.options):
        names = [_value_column(trials, model, option, attribute) for attribute in model.attributes]
        own = np.column_stack([read_numbers(trials, name, place) for name in names])
        missing = np.isnan(own)
        if option in model.spec.unseen:
            worth = model.spec.unseen[option]
            problem = f"has values for {option}, whose worth `unseen` sets to {worth:g}. Keep one of the two"
            refuse((~missing & (own != worth)).any(axis=1), place, problem)
            values[:, index] = worth
            continue
        require(trials, names, "trial")
        lacking = missing & ~(missing.all(axis=1, keepdims=True) & model.allows_absent)
        for name, rows in zip(names, lacking.T, strict=True):
            refuse(rows, place, f"has no {name}. Fill it in or drop the trial")
        values[:, index] = own
    return values


def _value_column(trials: pd.DataFrame, model: Model, option: str, attribute: str) -> str:
    """A utility reads the values as they were logged, where the table has those beside the rescaled ones."""
    cells = (
        [f"{option}_{attribute}", option]
        if model.attributes == (ONLY_ATTRIBUTE,)
        else [f"{option}_{attribute}"]
    )
    names = [
        f"{kind}_{cell}"
        for kind in (("raw", "value") if model.spec.utility else ("value",))
        for cell in cells
    ]
    return next((name for name in names if name in trials), f"value_{cells[-1]}")


def read_choices(trials: pd.DataFrame, options: Sequence[str], place: Place) -> Ints:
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


def read_further_columns(trials: pd.DataFrame, model: Model, place: Place) -> dict[str, NDArray[Any]]:
    labels = [*model.spec.condition, *filter(None, [model.spec.cue])]
    if model.spec.utility:
        labels += _text_for_utility(trials, model)
    require(trials, [*labels, *model.columns], "trial")
    columns = {name: read_numbers(trials, name, place) for name in model.columns if name not in labels}
    columns |= {name: as_labels(trials[name]).to_numpy() for name in labels}
    for name, column in columns.items():
        refuse(pd.isna(column), place, f"has no {name}. Fill it in or drop the trial")
    return {name: column.astype(str) if name in labels else column for name, column in columns.items()}


def _text_for_utility(trials: pd.DataFrame, model: Model) -> list[str]:
    """The utility's columns that hold no numbers. A name that is no column is refused here."""
    known = [*BUILT_IN_UTILITIES, *model.attributes, *model.spec.parameters, *map(str, trials.columns)]
    for name in model.columns:
        if name not in trials:
            nearest = "".join(f" The nearest is `{other}`." for other in get_close_matches(name, known, n=1))
            raise ModelError(
                f"The utility reads `{name}`, which is unknown.{nearest} It may read the attributes "
                f"({', '.join(model.attributes)}), the trials' columns, and names given a range in `parameters`."
            )
    return [name for name in model.columns if pd.to_numeric(trials[name], errors="coerce").isna().all()]


def read_dwells(dwells: pd.DataFrame | None, keys: TrialKeys, model: Model) -> Dwells:
    if dwells is None:
        return Dwells(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty(0))
    row = keys.rows_of(dwells)
    if (row < 0).all():
        raise ModelError(
            "No dwell belongs to a trial of the trial table. Both need the same participant and trial."
        )
    within = next(
        (name for name in ("order", "start_ms") if name in dwells and dwells[name].notna().all()), None
    )
    order = _floats(dwells[within]) if within else np.zeros(len(row))
    steps = np.diff(row)
    if row[0] < 0 or not ((steps > 0) | ((steps == 0) & (np.diff(order) >= 0))).all():
        kept = np.lexsort([order, row])
        kept = kept[row[kept] >= 0]
        dwells, row = dwells.iloc[kept], row[kept]

    def where(index: int) -> str:
        return keys.place(row[index])

    def positions(column: str, names: Sequence[str]) -> Ints:
        require(dwells, [column], "dwell")
        own = {name.casefold() for name in names}
        index, unknown = _indices(dwells[column], [*names, *(word for word in TOGETHER if word not in own)])
        known = f"The value columns name {', '.join(names)}"
        refuse(unknown, where, lambda i: f"has a dwell on the {column} '{dwells[column].iloc[i]}'. {known}")
        return np.minimum(index, len(names))

    n_options, n_attributes = len(model.options), len(model.attributes)
    option = positions("option", model.options)
    attribute = positions("attribute", model.attributes) if n_attributes > 1 else np.zeros_like(option)
    refuse((option >= 0) & (attribute < 0), where, "has a dwell with an option but no attribute. Give both")
    for name in model.spec.unseen:
        problem = f"has a dwell on {name}, which `unseen` says is not on the screen. Correct either"
        refuse(option == model.options.index(name), where, problem)
    together = bool(((option == n_options) | ((attribute == n_attributes) & (option >= 0))).any())
    cells, places = (
        np.full((n_options + 1, n_attributes + 1), BLANK),
        cell_places(n_options, n_attributes, together),
    )
    cells[*places.T] = np.arange(len(places))
    cell, ms = np.where(option < 0, BLANK, cells[option, attribute]), _read_durations(dwells, model, where)
    fixations = np.fmax(read_numbers(dwells, "n_fixations", where), 1.0)
    start_ms, real = read_numbers(dwells, "start_ms", where), slice(None) if (ms > 0).all() else ms > 0
    return Dwells(row[real], cell[real], ms[real], fixations[real], start_ms[real], together)


def _read_durations(dwells: pd.DataFrame, model: Model, where: Place) -> Floats:
    ms = read_numbers(dwells, "duration_ms", where)
    if not model.needs_durations and not (ms < 0).any():
        return np.where(np.isnan(ms), 1.0, ms)
    if np.isnan(ms).all():
        raise ModelError(
            f"The dwell table lacks the column duration_ms, or it is empty, and the {model.description} needs it. "
            "For the order of looks alone, choose a model that needs no durations."
        )
    refuse(~(ms >= 0), where, "has a dwell with a missing or negative duration_ms. Correct or drop it")
    return ms
