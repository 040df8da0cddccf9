"""Tables with a row for each fixation that are already cut into trials, Data Viewer's reports among them."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gazeprep.errors import InputError, listing
from gazeprep.readers.dialects.dialect import position_of
from gazeprep.readers.dialects.rows import run_starts
from gazeprep.readers.screens import screen_in_force
from gazeprep.readers.tables.grid import Floats, Rows
from gazeprep.readers.tables.names import column_key
from gazeprep.readers.tables.sheet import find_column, place_of, to_labels, to_numbers
from gazeprep.readers.units import (
    FIXATION_DURATIONS_MS,
    UNIT_SUFFIX,
    fitting_unit,
    guess_gaze_unit,
    to_ms,
    to_pixels,
    typical,
    unit_in_name,
)
from gazeprep.recording import Recording
from gazeprep.settings.reading import ReadSettings

_FIX = "(?:currentfix|fixation|fix|dwell)?"
_ROLES = {
    "participant": "participant participantid subject subjectid subj recordingsessionlabel",
    "block": "block",
    "trial": "trial trialindex trial(?:id|number|nr)",
    "order": "order currentfixindex fix(?:ation)?(?:index|number|num|nr)",
    "option": "option",
    "attribute": "attribute",
    "area": "area aoi roi currentfixinterestarealabel",
    "start": f"start {_FIX}(?:start|onset)(?:time)?{UNIT_SUFFIX}",
    "end": f"end {_FIX}(?:end|offset)(?:time)?{UNIT_SUFFIX}",
    "duration": f"duration {_FIX}dur(?:ation)?{UNIT_SUFFIX}",
    "x": f"x {_FIX}x(?:px)?",
    "y": f"y {_FIX}y(?:px)?",
    "eye": "eye eyeused",
}
_NEEDS = (
    "A fixation table needs trial, duration_ms, and option or area or x and y. "
    "Rename the columns, or map them in study.toml under [gaze_columns]."
)


def roles_of(keys: Sequence[str]) -> dict[str, int]:
    """The column of each role that a header has."""
    found = {role: position_of(patterns, keys) for role, patterns in _ROLES.items()}
    return {role: position for role, position in found.items() if position is not None}


def is_fixation_table(keys: Sequence[str]) -> bool:
    """Whether a header says how long each look lasted and where it went."""
    roles = roles_of(keys).keys()
    return ("duration" in roles or {"start", "end"} <= roles) and bool({"option", "area", "x"} & roles)


def read_fixation_table(sheet: pd.DataFrame, keys: Sequence[str], settings: ReadSettings) -> list[Recording]:
    """One recording for each participant. `keys` are those of the sheet's columns, after any mapping."""
    file = sheet.attrs["file"]
    names = {role: sheet.columns[position] for role, position in roles_of(keys).items()}
    for name in names.values():
        find_column(sheet, column_key(name))  # refuses a column that is there twice
    if "trial" not in names or ("x" in names) != ("y" in names):
        missing = "trial" if "trial" not in names else "x" if "y" in names else "y"
        raise InputError(f"{file} has no column {missing}; it has {listing(sheet.columns, 30)}. {_NEEDS}")
    if sheet.empty:
        raise InputError(f"{file} has a header but no rows. Export the table again.")
    warnings: list[str] = []
    table = _Fixations({role: sheet[name] for role, name in names.items()}, settings, warnings)
    order, trial_starts = table.viewing_order()
    fixations = pd.DataFrame(table.columns).take(order).reset_index(drop=True)
    variables = _trial_variables(sheet.drop(columns=list(names.values())), order, trial_starts)
    trial_keys = fixations[[key for key in ("block", "trial") if key in names]].take(trial_starts)
    variables = pd.concat([trial_keys.reset_index(drop=True), variables], axis=1)
    shared: dict[str, Any] = {
        "file": file,
        "format": "Data Viewer fixation report" if "currentfix" in "".join(keys) else "fixation table",
        "screen": screen_in_force(None, settings),
    }
    starts = run_starts(table.participants[order])
    return [
        Recording(
            fixations=fixations.iloc[start:stop].reset_index(drop=True),
            trial_variables=variables.iloc[slice(*np.searchsorted(trial_starts, [start, stop]))].reset_index(
                drop=True
            ),
            participant=table.participant_names[table.participants[order[start]]],
            eye=fixations["eye"].iloc[start],
            warnings=() if start else tuple(warnings),
            **shared,
        )
        for start, stop in zip(starts, [*starts[1:], len(order)], strict=True)
    ]


class _Fixations:
    """The rows of a fixation table, checked and in gazeprep's units."""

    def __init__(self, cells: dict[str, pd.Series], settings: ReadSettings, warnings: list[str]) -> None:
        self._cells, self._settings, self._warnings = cells, settings, warnings
        self._n_rows = len(cells["trial"])
        labels = {role: self._key(role) for role in ("participant", "block", "trial") if role in cells}
        self.participants, self.participant_names = np.zeros(self._n_rows, np.intp), [None]
        if "participant" in labels:
            self.participants, names = labels.pop("participant").factorize()
            self.participant_names = list(names)
        self._trials = self.participants
        for column in labels.values():
            codes, names = column.factorize()
            self._trials = pd.factorize(self._trials * len(names) + codes)[0]
        labels |= {role: self._one_spelling(role) for role in ("option", "attribute") if role in cells}
        labels |= {"area": to_labels(cells["area"])} if "area" in cells else {}
        self.columns: dict[str, Any] = {"eye": self._eyes(), **self._times(), **self._positions()}
        self.columns |= {role: column.array for role, column in labels.items()}

    def _refuse(self, role: str, faulty: Any, fault: str) -> None:
        if faulty.any():
            raise InputError(f"{place_of(self._cells[role], int(np.argmax(faulty)))}: {fault}")

    def _key(self, role: str) -> pd.Series:
        labels = self._one_spelling(role) if role == "participant" else to_labels(self._cells[role])
        advice = "Fill it in on every row, and delete totals or notes below the table."
        self._refuse(role, labels.isna().to_numpy(), f"the {role} is missing. {advice}")
        return labels

    def _one_spelling(self, role: str) -> pd.Series:
        """Take "Left" and "left." for the commoner "left", not for further options."""
        labels = to_labels(self._cells[role])
        usual: dict[str, str] = {}
        slips = {}
        for name, _ in Counter(labels.value_counts(sort=False).to_dict()).most_common():
            spelling = usual.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
            if spelling != name:
                slips[name] = spelling
                self._warnings.append(f"The {role} {name!r} was taken to be {spelling!r}.")
        return labels.replace(slips) if slips else labels

    def _eyes(self) -> Any:
        names = np.full(self._n_rows, "both", object)
        if "eye" in self._cells:
            initials = self._cells["eye"].str[:1].str.lower()
            names[(initials == "l").to_numpy()] = "left"
            names[(initials == "r").to_numpy()] = "right"
        return pd.array(names, dtype="str")

    def _times(self) -> dict[str, Floats]:
        cells = self._cells
        times = {role: to_numbers(cells[role]) for role in ("start", "end", "duration") if role in cells}
        lasting = "duration" if "duration" in times else "end"
        usual = typical(times["duration"] if "duration" in times else times["end"] - times["start"])
        unit = self._settings.time_unit or unit_in_name(str(cells[lasting].name))
        unit = unit or fitting_unit(usual, FIXATION_DURATIONS_MS) or "ms"
        if unit != "ms" and not self._settings.time_unit and not unit_in_name(str(cells[lasting].name)):
            self._warnings.append(f"Times were taken to be in {unit}, since the usual duration is {usual:g}.")
        elif usual and not np.isnan(usual) and not fitting_unit(usual, FIXATION_DURATIONS_MS, [unit]):
            self._warnings.append(
                f"The usual duration is {usual:g} {unit}. If the unit is another, set `time_unit`."
            )
        for role, values in times.items():
            times[role] = to_ms(
                values, self._settings.time_unit or unit_in_name(str(cells[role].name)) or unit
            )
        duration = times["duration"] if "duration" in times else times["end"] - times["start"]
        self._refuse(
            lasting, ~(duration >= 0), "the duration is missing or negative. Mend or delete the row."
        )
        start = times["start"] if "start" in times else times.get("end", np.nan) - duration
        if not np.isnan(start).all():
            fault = "the time is missing, though other rows have one. Fill it in, or delete the column."
            self._refuse("start" if "start" in times else "end", np.isnan(start), fault)
        return {"start_ms": start, "end_ms": start + duration, "duration_ms": duration}

    def _positions(self) -> dict[str, Floats]:
        if "x" not in self._cells:
            return {axis: np.full(self._n_rows, np.nan) for axis in "xy"}
        x, y = to_numbers(self._cells["x"]), to_numbers(self._cells["y"])
        file = self._cells["x"].attrs["file"]
        unit = self._settings.gaze_unit or guess_gaze_unit(x, y, "px", None, file)
        return dict(
            zip("xy", to_pixels(unit, screen_in_force(None, self._settings), file)(x, y), strict=True)
        )

    def viewing_order(self) -> tuple[Rows, Rows]:
        """The rows to keep, by participant, trial and moment; and where among them each trial starts."""
        rows, start = self._rows_of_one_eye(), self.columns["start_ms"]
        role, moment = "trial", np.arange(self._n_rows, dtype=float)
        if "order" in self._cells:
            role, moment = "order", to_numbers(self._cells["order"])
            self._refuse(role, np.isnan(moment), "the order is missing. Fill it in, or delete the column.")
        elif not np.isnan(start).any():
            role, moment = "start" if "start" in self._cells else "end", start
        order = rows[np.lexsort((moment[rows], self._trials[rows], self.participants[rows]))]
        earlier, later = order[:-1], order[1:]
        if role == "trial":
            clash = np.diff(np.searchsorted(rows, order)) != 1
        else:
            duration = self.columns["duration_ms"]
            clash = start[later] < start[earlier] + duration[earlier] / 2
            clash |= (role == "order") & (moment[later] == moment[earlier])
        faulty = np.zeros(self._n_rows, bool)
        faulty[later] = clash & (self._trials[later] == self._trials[earlier])
        what = "goes on after other trials" if role == "trial" else "already has a fixation at this moment"
        advice = "Delete repeated rows, or add a participant or block column that tells the trials apart."
        self._refuse(role, faulty, f"this trial {what}. {advice}")
        return order, run_starts(self._trials[order])

    def _rows_of_one_eye(self) -> Rows:
        """Where a trial lists both eyes, keep the chosen one, or else the one seen longer."""
        left, right = (np.asarray(self.columns["eye"] == eye) for eye in ("left", "right"))
        left_ms, right_ms = (
            np.bincount(self._trials, self.columns["duration_ms"] * eye) for eye in (left, right)
        )
        both = ((left_ms > 0) & (right_ms > 0))[self._trials]
        if not both.any():
            return np.arange(self._n_rows)
        keep_left = (
            (left_ms > right_ms)[self._trials]
            if self._settings.eye == "auto"
            else self._settings.eye == "left"
        )
        return np.flatnonzero(~(both & np.where(keep_left, right, left)))


def _trial_variables(others: pd.DataFrame, order: Rows, trial_starts: Rows) -> pd.DataFrame:
    """The columns that have one value in each trial, a row for each trial."""
    variables = {}
    for name in others.columns:
        codes, values = others[name].factorize()
        codes = codes[order]
        highest = np.maximum.reduceat(codes, trial_starts)
        lowest = np.minimum.reduceat(np.where(codes < 0, len(values), codes), trial_starts)
        # Data Viewer's own columns describe fixations, even in trials that have only one.
        if (lowest >= highest).all() and not column_key(name).startswith(("currentfix", "next", "previous")):
            variables[name] = values.array.take(highest, allow_fill=True)
    return pd.DataFrame(variables, index=range(len(trial_starts)))
