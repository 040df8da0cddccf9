"""The rows of a fixation table, checked and in gazeprep's units, and their viewing order."""

from __future__ import annotations

import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from gazeprep.core.account import Account, left_out
from gazeprep.core.array_types import Floats
from gazeprep.core.errors import InputError, listing
from gazeprep.core.frames import text_column
from gazeprep.readers.dialects.dialect import Dialect
from gazeprep.readers.dialects.fixation_catalogue import PLAIN_FIXATIONS, TIMED_FROM_ONSET
from gazeprep.readers.dialects.rows import Mask, run_starts, trial_number
from gazeprep.readers.tables.cell_values import column_key
from gazeprep.readers.tables.grid import Rows
from gazeprep.readers.tables.sheet import place_of, to_labels, to_numbers
from gazeprep.readers.units import (
    FIXATION_DURATIONS_MS,
    fitting_unit,
    guess_gaze_unit,
    is_lost,
    to_ms,
    to_pixels,
    typical,
    unit_in_name,
)
from gazeprep.settings.reading import ReadSettings

_MAX_IMPOSSIBLE_SHARE = 0.01
_SAME_MOMENT_MS = 4.0


class FixationRows:
    """The columns of `Recording.fixations`, a row for each of the table's.

    `is_look` is false on rows that hold no fixation, such as Data Viewer's for a trial without any.
    """

    def __init__(self, cells: dict[str, pd.Series], dialect: Dialect, settings: ReadSettings) -> None:
        self._cells, self._dialect, self._settings = cells, dialect, settings
        self._n_rows = len(cells["trial"])
        self.warnings: list[str] = []
        self.participants, self.participant_names = np.zeros(self._n_rows, np.intp), [None]
        if "participant" in cells:
            self.participants, self.participant_names = self._key("participant").factorize()
        labels = self._trial_labels()
        self._trials = self.participants
        for column in labels.values():
            codes, names = column.factorize()
            self._trials = pd.factorize(self._trials * len(names) + codes)[0]
        labels |= {role: self._one_spelling(role) for role in ("option", "attribute") if role in cells}
        if "area" in cells:
            labels["area"] = self._areas()
        self.is_look = np.ones(self._n_rows, bool)
        self.starts_from_onset = dialect in TIMED_FROM_ONSET
        self.columns: dict[str, Any] = {"eye": self._eyes(), **self._times(), **self._positions()}
        self.columns |= {role: column.array for role, column in labels.items()}
        repeated = self._repeated_rows()
        self._dropped = {"a repeated row": repeated, "the other eye": self._rows_of_other_eye() & ~repeated}
        self._dropped_ms = {
            reason: np.bincount(self.participants, rows * self._weights())
            for reason, rows in self._dropped.items()
        }

    def left_out(self, participant: int) -> Account:
        """What the table holds of a participant and the recording does not."""
        amounts = (
            (reason, by_participant[participant]) for reason, by_participant in self._dropped_ms.items()
        )
        return tuple(left_out("fixation ms", reason, amount) for reason, amount in amounts if amount)

    def _repeated_rows(self) -> Mask:
        """A row with the times and place of the one above it is that fixation written twice."""
        start = self.columns["start_ms"]
        rows = np.flatnonzero((start[1:] == start[:-1]) & (self._trials[1:] == self._trials[:-1])) + 1
        repeated = np.zeros(self._n_rows, bool)
        repeated[rows] = True
        for values in self.columns.values() if len(rows) else ():
            here, above = (pd.Series(values.take(at)) for at in (rows, rows - 1))
            repeated[rows] &= ((here == above) | (here.isna() & above.isna())).to_numpy()
        return repeated

    def _trial_labels(self) -> dict[str, pd.Series]:
        labels: dict[str, pd.Series] = {
            role: self._key(role) for role in ("block", "trial") if role in self._cells
        }
        if self._dialect is PLAIN_FIXATIONS:
            return labels
        labels["trial"] = labels["trial"].map({name: trial_number(name) for name in labels["trial"].unique()})
        if "recording" in self._cells:
            recording = self._key("recording")
            if "block" in labels and labels["block"].nunique() == 1:
                del labels["block"]
            elif "block" in labels and labels["trial"].nunique() == 1:  # a time of interest for each stimulus
                labels["trial"] = labels.pop("block")
            if recording.groupby(self.participants).nunique().max() > 1:
                labels["block"] = recording + " " + labels["block"] if "block" in labels else recording
        return labels

    def _areas(self) -> pd.Series:
        areas = to_labels(self._cells["area"])
        if column_key(str(areas.name)) == "currentfixinterestareas":  # a list, such as "[ 3]"
            areas = areas.str.strip("[] ")
        return areas.mask(areas.isin(["", *self._dialect.blanks]))

    def _refuse(self, role: str, faulty: Mask, fault: str) -> None:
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
                self.warnings.append(f"The {role} {name!r} was taken to be {spelling!r}.")
        return labels.replace(slips) if slips else labels

    def _eyes(self) -> ExtensionArray:
        codes = np.zeros(self._n_rows, np.intp)
        if "eye" in self._cells:
            initials = self._cells["eye"].str[:1].str.lower()
            codes += (initials == "l").to_numpy() + 2 * (initials == "r").to_numpy()
        return text_column(["both", "left", "right"]).take(codes)

    def _times(self) -> dict[str, Floats]:
        cells = self._cells
        raw: dict[str, Floats] = {
            role: to_numbers(cells[role]) for role in ("start", "end", "duration") if role in cells
        }
        if "duration" not in raw and len(raw) < 2:
            self.warnings.append("The looks have an order but no durations, so they give no shares of gaze.")
            return {name: np.full(self._n_rows, np.nan) for name in ("start_ms", "end_ms", "duration_ms")}
        stated = {role: self._settings.time_unit or unit_in_name(str(cells[role].name)) for role in raw}
        lasting = "duration" if "duration" in raw else "end"
        unit = self._time_unit(stated[lasting], typical(_durations(raw)))
        times = {role: to_ms(values, stated[role] or unit) for role, values in raw.items()}
        duration = _durations(times)
        if self._dialect is not PLAIN_FIXATIONS:
            is_only_row = np.bincount(self._trials)[self._trials] == 1
            self.is_look = ~(is_only_row & np.isnan(list(times.values())).all(axis=0))
        self._drop_impossible_blanks(~(duration >= 0) & self.is_look)
        fault = "the duration is missing or negative. Mend or delete the row."
        self._refuse(lasting, ~(duration >= 0) & self.is_look, fault)
        start = times["start"] if "start" in times else times.get("end", np.nan) - duration
        if not np.isnan(start).all():
            fault = "the time is missing, though other rows have one. Fill it in, or delete the column."
            self._refuse("start" if "start" in times else "end", np.isnan(start) & self.is_look, fault)
        start = start - self._onsets_ms()
        return {"start_ms": start, "end_ms": start + duration, "duration_ms": duration}

    def _drop_impossible_blanks(self, impossible: Mask) -> None:
        """A row on no cell adds to no look, so a few of those without a duration do no harm."""
        role = next((role for role in ("option", "area") if role in self._cells), None)
        if role is None or "x" in self._cells or not 0 < impossible.mean() <= _MAX_IMPOSSIBLE_SHARE:
            return
        blanks = impossible & to_labels(self._cells[role]).isna().to_numpy()
        if blanks.any():
            self.is_look &= ~blanks
            self.warnings.append(
                f"{blanks.sum()} rows on no cell have a missing or negative duration, and were left out: "
                f"line {listing(self._cells[role].index[blanks], 100)}."
            )

    def _onsets_ms(self) -> Floats | float:
        """Data Viewer times fixations from the start of the trial, also within an interest period."""
        if "period_start" not in self._cells or "trial_start" not in self._cells:
            return 0.0
        onsets = to_numbers(self._cells["period_start"]) - to_numbers(self._cells["trial_start"])
        # The period of a whole trial starts with the recording, and says nothing of the stimulus.
        self.starts_from_onset = bool((onsets > _SAME_MOMENT_MS).any())
        if not self.starts_from_onset:
            return 0.0
        fault = "the interest period has no start. Leave out the trials that lack its message."
        self._refuse("period_start", np.isnan(onsets) & self.is_look, fault)
        return onsets

    def _time_unit(self, stated: str | None, usual_duration: float) -> str:
        fitting = fitting_unit(usual_duration, FIXATION_DURATIONS_MS, self._dialect.time_units)
        unit = stated or fitting or "ms"
        if fitting not in (None, stated or "ms"):
            self.warnings.append(
                f"Times were taken to be in {unit}; the usual duration is {usual_duration:g}. "
                "If the unit is another, set `time_unit`."
            )
        return unit

    def _positions(self) -> dict[str, Floats]:
        if "x" not in self._cells:
            return {axis: np.full(self._n_rows, np.nan) for axis in "xy"}
        x, y = to_numbers(self._cells["x"]), to_numbers(self._cells["y"])
        file = self._cells["x"].attrs["file"]
        # From the centre, 0 and -1 are places like any other.
        is_centred = (self._settings.gaze_unit or "").startswith("psychopy")
        x, y = np.where(is_lost(x, y, () if is_centred else (0, -1)), np.nan, (x, y))
        try:
            unit = self._settings.gaze_unit or guess_gaze_unit(x, y, *self._dialect.gaze_units, file)
            x, y = to_pixels(unit, self._settings.screen_in_force(), file)(x, y)
        except InputError as error:
            if self._settings.gaze_unit or not self._cells.keys() & {"area", "option"}:
                raise
            self.warnings.append(f"Fixations have no x and y, and are placed by their labels alone. {error}")
            x, y = np.full((2, self._n_rows), np.nan)
        return {"x": x, "y": y}

    def viewing_order(self) -> tuple[Rows, Rows]:
        """The rows to keep, by participant, trial and moment; and where among them each trial starts."""
        rows, start = np.flatnonzero(~np.logical_or(*self._dropped.values())), self.columns["start_ms"]
        role, moment = "trial", np.arange(self._n_rows, dtype=float)
        if "order" in self._cells:
            role, moment = "order", to_numbers(self._cells["order"])
            fault = "the order is missing. Fill it in, or delete the column."
            self._refuse(role, np.isnan(moment) & self.is_look, fault)
        elif not np.isnan(start[self.is_look]).any():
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

    def _weights(self) -> Floats:
        return np.nan_to_num(self.columns["duration_ms"])

    def _rows_of_other_eye(self) -> Mask:
        """Where a trial lists both eyes, the chosen one is kept, or else the one seen longer."""
        left, right = (np.asarray(self.columns["eye"] == eye) for eye in ("left", "right"))
        duration, eye = self._weights(), self._settings.eye
        left_ms, right_ms = (
            np.bincount(self._trials, duration * rows)[self._trials] for rows in (left, right)
        )
        keep_left = left_ms > right_ms if eye == "auto" else eye == "left"
        return (left_ms > 0) & (right_ms > 0) & np.where(keep_left, right, left)


def _durations(times: dict[str, Floats]) -> Floats:
    return times["duration"] if "duration" in times else times["end"] - times["start"]
