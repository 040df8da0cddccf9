"""Tables with a row for each fixation that are already cut into trials, Data Viewer's reports among them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from gazeprep.core.errors import InputError, listing
from gazeprep.core.frames import frame_of
from gazeprep.core.recording import Recording
from gazeprep.readers.dialects.dialect import Dialect, mapped_positions
from gazeprep.readers.dialects.fixation_catalogue import MOUSELAB, PLAIN_FIXATIONS
from gazeprep.readers.dialects.rows import Mask, in_period, run_starts
from gazeprep.readers.fixation_rows import FixationRows
from gazeprep.readers.tables.cell_values import column_key
from gazeprep.readers.tables.grid import Rows
from gazeprep.readers.tables.sheet import is_any, to_labels
from gazeprep.settings.reading import ReadSettings

_KEYS = ("participant", "block", "trial")
_OF_SAMPLES = ("time", "pupil", "message", "valid", "stimulus", "x_left", "y_left", "x_right", "y_right")
_MIN_TRIALS_TO_JUDGE = 5
_COUNT = re.compile("(?:n|num|numberof|total)(?:fix|fixations|visits|dwells)|(?:fix|fixation|visit)count")


def useful_columns(names: Sequence[str], dialect: Dialect, settings: ReadSettings) -> set[int]:
    """All but a format's own columns that have no role, of which a report can have hundreds."""
    keys = dialect.keys(names)
    roles = dialect.positions(keys, mapped_positions(names, settings.gaze_columns))
    is_numbered = any(isinstance(name, int) for name in settings.gaze_columns.values())
    return {*roles.values(), *(at for at, key in enumerate(keys) if is_numbered or not dialect.is_own(key))}


def read_fixation_table(sheet: pd.DataFrame, dialect: Dialect, settings: ReadSettings) -> list[Recording]:
    """One recording for each participant."""
    names = _columns_by_role(sheet, dialect, settings)
    n_rows, sheet = len(sheet), _wanted_rows(sheet, names, settings)
    table = FixationRows({role: sheet[name] for role, name in names.items()}, dialect, settings)
    if dialect is PLAIN_FIXATIONS and len(sheet) < n_rows:
        table.warnings.append(
            f"{n_rows - len(sheet):,} rows whose {names['kind']} is not `fixation` were left out."
        )
    order, trial_starts = table.viewing_order()
    _refuse_totals(sheet, names, table.columns, order, trial_starts)
    variables: dict[str, Any] = {
        key: table.columns[key].take(order[trial_starts])
        for key in ("block", "trial")
        if key in table.columns
    }
    constant = _trial_variables(sheet.drop(columns=list(set(names.values()))), order, trial_starts)
    variables |= {f"{name}_variable" if name in _KEYS else name: values for name, values in constant.items()}
    details = {"starts_from_onset": True} if table.starts_from_onset else {}
    is_look = table.is_look[order]
    fixations = {name: values.take(order[is_look]) for name, values in table.columns.items()}
    looks_before = np.append(0, is_look.cumsum())
    recordings: list[Recording] = []
    for start, stop in pairwise([*run_starts(table.participants[order]), len(order)]):
        trials = slice(*np.searchsorted(trial_starts, [start, stop]))
        participant, rows = table.participants[order[start]], slice(looks_before[start], looks_before[stop])
        recordings.append(
            Recording(
                file=sheet.attrs["file"],
                format=dialect.name,
                fixations=frame_of({name: values[rows] for name, values in fixations.items()}),
                trial_variables=frame_of({name: values[trials] for name, values in variables.items()}),
                participant=table.participant_names[participant],
                screen=settings.screen_in_force(),
                eye=table.columns["eye"][order[start]],
                details=details,
                warnings=() if recordings else tuple(table.warnings),
                left_out=table.left_out(participant),
            )
        )
    return recordings


def _columns_by_role(sheet: pd.DataFrame, dialect: Dialect, settings: ReadSettings) -> dict[str, str]:
    """The user's mapping comes first, then the format's own columns, then the names of a plain table."""
    file, columns = sheet.attrs["file"], list(sheet.columns)
    keys, mapped = dialect.keys(columns), mapped_positions(columns, settings.gaze_columns)
    own = dialect.positions(keys, {role: at for role, at in mapped.items() if role not in _OF_SAMPLES})
    positions = PLAIN_FIXATIONS.positions(keys, own)
    for role, at in positions.items():
        if role not in (*mapped, "kind") and (
            keys.count(keys[at]) > 1 or columns[at] in sheet.attrs["repeated"]
        ):
            raise InputError(f"{file} has more than one column {columns[at]!r}. Rename or delete one.")
    names = {role: columns[at] for role, at in positions.items()}
    if sheet.empty:
        raise InputError(f"{file} has a header but no rows. Export the table again.")
    is_guessed = dialect is PLAIN_FIXATIONS or "kind" not in own
    if "kind" in names and is_guessed and _is_fixation(sheet[names["kind"]].iloc[:2000]).mean() < 0.2:
        del names["kind"]
    if dialect is MOUSELAB and "trial" not in mapped and "id" in keys and "participant" in names:
        # Where all pages have one name, each is known by its row in the database.
        pages = sheet.groupby([names["participant"], names["trial"]])[columns[keys.index("id")]]
        if pages.nunique().max() > 1:
            names["trial"] = columns[keys.index("id")]
    if "trial" in names:
        # A trial's variable can have the name of a role, but it never changes within the trial.
        doubtful = (
            {"order", "kind"} - mapped.keys() if dialect is PLAIN_FIXATIONS else positions.keys() - own.keys()
        )
        for role in doubtful.intersection(names).difference(_KEYS):
            if _is_constant_in_trials(sheet, names[role], [names[key] for key in _KEYS if key in names]):
                del names[role]
    roles = names.keys()
    lacking = {
        "trial": "trial" not in roles,
        "duration": not (roles & {"duration", "order"} or {"start", "end"} <= roles),
        "place": ("x" in roles) != ("y" in roles) or not roles & {"option", "area", "x"},
    }
    if absent := next((role for role, lacks in lacking.items() if lacks), None):
        raise InputError(
            f"{file} has no column {dialect.usual_names[absent]}; it has {listing(columns, 30)}. "
            "Export it again with that included, or map its name in study.toml under [gaze_columns]."
        )
    return names


def _is_constant_in_trials(sheet: pd.DataFrame, name: str, keys: list[str]) -> bool:
    def changes(column: str, rows: int) -> Mask:
        return np.diff(sheet[column].array[:rows].factorize()[0]) != 0

    for rows in (100, len(sheet)):  # the first rows mostly settle it
        new_trial = np.logical_or.reduce([changes(key, rows) for key in keys])
        if (changes(name, rows) & ~new_trial).any():
            return False
    return bool(new_trial.any() and not new_trial.all())


def _wanted_rows(sheet: pd.DataFrame, names: dict[str, str], settings: ReadSettings) -> pd.DataFrame:
    """Leave out saccades, blinks and other interest periods."""
    wanted = np.ones(len(sheet), bool)
    if "kind" in names:
        wanted &= _is_fixation(sheet[names["kind"]])
    # Pro Lab's times of interest need not overlap, and each can be a block.
    if "period" in names and (settings.interest_period or names["period"] != names.get("block")):
        codes, periods = to_labels(sheet[names["period"]]).fillna("").factorize()
        wanted &= in_period(list(periods), sheet.attrs["file"], settings)[codes]
    if not wanted.any():
        raise InputError(
            f"{sheet.attrs['file']} has no row that is a fixation. Export it with its fixations."
        )
    return sheet if wanted.all() else sheet[wanted]


def _is_fixation(kinds: pd.Series) -> Mask:
    return is_any(kinds, "fixation", "visualintake")


def _refuse_totals(
    sheet: pd.DataFrame, names: dict[str, str], columns: dict[str, Any], order: Rows, trial_starts: Rows
) -> None:
    """Rows that count fixations, and never return to an area, say nothing of the order of looks."""
    counts = [name for name in sheet if _COUNT.fullmatch(column_key(name))]
    if not counts or names.keys() & {"order", "start", "x"} or len(trial_starts) == len(order):
        return
    places = {role: columns[role].take(order) for role in ("option", "attribute", "area") if role in columns}
    rows = pd.DataFrame(places).assign(trial=np.searchsorted(trial_starts, np.arange(len(order)), "right"))
    if not rows.duplicated().any() and len(trial_starts) >= _MIN_TRIALS_TO_JUDGE:
        raise InputError(
            f"{sheet.attrs['file']} holds only totals: a row for each area of a trial, with its {counts[0]}. "
            "Export the single fixations, in their order, instead."
        )


def _trial_variables(others: pd.DataFrame, order: Rows, trial_starts: Rows) -> dict[str, ExtensionArray]:
    """The columns that have one value in each trial, a row for each trial."""
    variables = {}
    for name in others.columns:
        codes, values = others[name].factorize()
        codes = codes[order]
        highest = np.maximum.reduceat(codes, trial_starts)
        lowest = np.minimum.reduceat(np.where(codes < 0, len(values), codes), trial_starts)
        if (lowest >= highest).all():
            variables[name] = values.array.take(highest, allow_fill=True)
    return variables
