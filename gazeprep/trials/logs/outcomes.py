"""Choices and values by option and attribute, whether the log gives them by meaning or by position."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeprep.core.array_types import Floats
from gazeprep.core.errors import InputError, listing
from gazeprep.core.frames import text_column
from gazeprep.core.ids import find_participant, id_key
from gazeprep.settings.trials import LogSettings, TrialSettings
from gazeprep.trials.logs.column_roles import plain
from gazeprep.trials.logs.joining import Joined
from gazeprep.trials.logs.log import Log
from gazeprep.trials.logs.log_table import Fault, flagged, tolerate

EVERYONE = "*"
_NO_RESPONSE = {"none", "[]", "timeout", "time out", "miss", "missed", "no response", "no_response"}


@dataclass(frozen=True)
class Cells:
    """The names of a design, and what each area showed in each trial.

    `shown` has `trial, area, option, attribute, place_option, place_attribute`, and perhaps the area's `label`
    in that trial and whether it was `clicked` (null in a trial without a click). It is None without areas.
    """

    options: tuple[str, ...]
    attributes: tuple[str, ...]
    shown: pd.DataFrame | None = None


@dataclass(frozen=True)
class Outcomes:
    """`choice` and the `value_` columns that were found, and the log's remaining columns.

    `flags` has every reason so far to exclude each trial. `unseen` are sentences about names in the settings
    that this participant lacks; they are true where every participant agrees.
    """

    columns: dict[str, Any]
    others: pd.DataFrame
    flags: list[str]
    warnings: tuple[str, ...]
    unseen: frozenset[str]


def trial_outcomes(
    participant: str,
    joined: Joined,
    cells: Cells,
    fixations: pd.DataFrame,
    settings: TrialSettings,
    unseen: Iterable[str] = (),
) -> Outcomes:
    """Resolve a participant's log. A choice may also name one of the `unseen` options, which have no cells."""
    log, table = joined.log, joined.table
    trials = table["trial"].tolist()
    values, used, faults = _values(log, trials, cells, settings.log)
    choices, choice_faults = _choices(log, trials, cells, (*cells.options, *unseen), settings.log)
    warnings = []
    try:
        tolerate(choice_faults.values(), log.n_rows)
        faults |= choice_faults
        used |= {name for name in log.others.columns if plain(name) == "choice"}
    except InputError as error:
        if log.choice_is_named or settings.log.choices:
            raise
        choices, warnings = [None] * len(trials), [f"No choices were read. {error}"]
    by_row = [faults.get(row) for row in range(len(trials))]
    warnings += tolerate(by_row, log.n_rows)
    table = flagged(table, [fault.reason if fault else "" for fault in by_row])
    if "gaze_ms" in table:
        outlasts, warning = _gaze_after_the_response(participant, table, fixations, settings.rt_tolerance_ms)
        table, warnings = flagged(table, np.where(outlasts, "more gaze than RT", "")), [*warnings, *warning]
    named, absent = _named_trials(participant, trials, settings)
    return Outcomes(
        {"choice": text_column(choices), **values},
        log.others.drop(columns=list(used)),
        flagged(table, np.where(named, "excluded by name", ""))["flag"].tolist(),
        tuple(warnings),
        absent.union(log.unseen),
    )


def plain_log(
    source: Path | pd.DataFrame, settings: LogSettings, encoding: str | None = None
) -> pd.DataFrame:
    """A log without recordings, under the plain names. Of the roles, it has those that the file has."""
    log = Log.read(source, settings, encoding, to_join=False)
    value_names = [name for name in log.others.columns if plain(name).startswith("value_")]
    values = {name: log.numbers(name, settings.missing) for name in value_names}
    faults = [*filter(None, log.faults)] + [
        log.fault_at(row, "", f"in {name}, {cause}")
        for name, read in values.items()
        for row, cause in read.faults.items()
    ]
    if faults:
        raise InputError(f"{faults[0].message}.")
    keys = log.keys[["participant", "block", "trial_id", "choice", "rt_ms"]].rename(
        columns={"trial_id": "trial"}
    )
    keys = keys.assign(choice=pd.array(_decoded_choices(log, settings), dtype="str")).dropna(
        axis=1, how="all"
    )
    others = log.others.assign(**{name: read.numbers for name, read in values.items()})
    return pd.concat([keys, others.drop(columns=[name for name in others if plain(name) in keys])], axis=1)


def _decoded_choices(log: Log, settings: LogSettings) -> list[str | None]:
    """What `choices` makes of each code; None for no response."""
    meanings = {id_key(code): meaning for code, meaning in settings.choices.items()}
    nothing = {
        "",
        *_NO_RESPONSE,
        *(id_key(code) if isinstance(code, str) else code for code in settings.missing),
    }
    codes = (code.strip("'\"") if isinstance(code, str) else "" for code in log.keys["choice"].tolist())
    return [meanings.get(id_key(code), None if id_key(code) in nothing else code) or None for code in codes]


def _choices(
    log: Log, trials: Sequence[int], cells: Cells, options: Sequence[str], settings: LogSettings
) -> tuple[list[str | None], dict[int, Fault]]:
    names = _decoded_choices(log, settings)
    if not any(names) and cells.shown is not None and "clicked" in cells.shown:
        return _clicked_options(log, trials, cells.shown)
    by_name = {id_key(option): option for option in options}
    by_position: dict[tuple[int, int | str], str] | None = None
    choices, faults = [name and by_name.get(id_key(name)) for name in names], {}
    for row, (trial, name) in enumerate(zip(trials, names, strict=True)):
        if name and not choices[row]:
            by_position = _options_by_position(cells) if by_position is None else by_position
            choices[row] = by_position.get((trial, id_key(name)))
        if name and not choices[row]:
            logged = log.keys["choice"].iloc[row]
            faults[row] = log.fault_at(
                row,
                "unknown choice",
                f"the choice '{name}' of trial {trial} names no option. The options are {listing(options)}. Under "
                f'[log], say what each code means: choices = {{"{logged}" = "<option>", ...}}',
            )
    return choices, faults


def _clicked_options(
    log: Log, trials: Sequence[int], shown: pd.DataFrame
) -> tuple[list[str | None], dict[int, Fault]]:
    hits = shown[shown["clicked"].fillna(False)]
    options = dict(zip(hits["trial"], hits["option"], strict=True))
    missed = set(shown["trial"][shown["clicked"].notna()]) - options.keys()
    cause = "the click is on no area. Check that `click_x` and `click_y` are in the layout's units"
    faults = {
        row: log.fault_at(row, "click on no area", cause)
        for row, trial in enumerate(trials)
        if trial in missed
    }
    return [options.get(trial) for trial in trials], faults


def _options_by_position(cells: Cells) -> dict[tuple[int, int | str], str]:
    """The option of each place, area and label in each trial, unless it showed several."""
    if cells.shown is None:
        return {}
    shown = cells.shown.dropna(subset="option")
    options: dict[tuple[int, int | str], set[str]] = {}
    for column in filter(shown.columns.__contains__, ("label", "place_option", "area")):
        own: dict[tuple[int, int | str], set[str]] = {}
        for trial, position, option in zip(shown["trial"], shown[column], shown["option"], strict=True):
            if isinstance(position, str):
                own.setdefault((trial, id_key(position)), set()).add(option)
        options |= own
    return {key: found.pop() for key, found in options.items() if len(found) == 1}


def _gaze_after_the_response(
    participant: str, table: pd.DataFrame, fixations: pd.DataFrame, tolerance_ms: float
) -> tuple[NDArray[np.bool_], list[str]]:
    """The trials of a table whose looks at the cells outlast the RT. Without starts, nothing says which to cut."""
    rows = pd.Index(table["trial"].to_numpy()).get_indexer(fixations["trial"].to_numpy())
    on_cells_ms = np.where(fixations["option"].array.isna(), 0, fixations["duration_ms"].to_numpy(float))
    gaze_ms = np.bincount(rows, on_cells_ms, len(table))
    outlasts = gaze_ms > table["viewing_ms"].to_numpy() + tolerance_ms
    if not outlasts.any():
        return outlasts, []
    finding = (
        f"Participant {participant}: in {outlasts.sum()} of {len(table)} trials "
        f"({listing(table['trial'][outlasts])}) the looks at the cells last longer than the RT"
    )
    if outlasts.sum() > max(2, table["rt_ms"].count() / 3):
        raise InputError(
            f"{finding}. Give the table the fixations' starts, so that they can be cut at the response. If the "
            'RT counts from a prompt, set `viewing_ms`, and `rt_from = "prompt"` under [log].'
        )
    return outlasts, [
        f"{finding}, so they are flagged. With a column of starts, they would be cut at the response."
    ]


def _named_trials(
    participant: str, trials: list[int], settings: TrialSettings
) -> tuple[NDArray[np.bool_], frozenset[str]]:
    """The trials that `exclude_trials` names, and sentences about the entries that are not this participant's."""
    named = settings.exclude_trials
    found = find_participant(participant, named.keys() - {EVERYONE})
    own = [name for name in named if found and id_key(name) == id_key(found)]
    if lacking := sorted({trial for name in own for trial in named[name]} - set(trials)):
        raise InputError(
            f"`exclude_trials` names trial {listing(lacking)} of participant {participant}, whose trials run from "
            f"{min(trials)} to {max(trials)} without it. Give the numbers of the output's column `trial`."
        )
    absent = [
        f"`exclude_trials` names participant {name}, who is not in this run."
        for name in named
        if name not in (*own, EVERYONE)
    ]
    absent += [
        f"`exclude_trials` names trial {trial}, which nobody has."
        for trial in named.get(EVERYONE, ())
        if trial not in trials
    ]
    return np.isin(trials, [trial for name in (*own, EVERYONE) for trial in named.get(name, ())]), frozenset(
        absent
    )


def _value_column(
    columns: dict[str, str], option: str, attribute: str, attributes: Sequence[str]
) -> str | None:
    """An attribute is also known by its letter, and a single one needs no name."""
    position = attributes.index(attribute) if attribute in attributes else len(ascii_lowercase)
    letter = ascii_lowercase[position : position + 1]
    names = [f"{option}_{attribute}"]
    if letter and letter not in map(plain, attributes):
        names.append(f"{option}_{letter}")
    if len(attributes) == 1:
        names.append(option)
    return next((columns[key] for name in names if (key := plain(f"value_{name}")) in columns), None)


def _values(
    log: Log, trials: Sequence[int], cells: Cells, settings: LogSettings
) -> tuple[dict[str, Floats], set[str], dict[int, Fault]]:
    """The values by cell, the columns that they came from, and the rows with a cell that is no number."""
    columns = {plain(name): name for name in log.others.columns if plain(name).startswith("value_")}
    read: dict[str, Floats] = {}
    faults: dict[int, Fault] = {}

    def numbers(column: str) -> Floats:
        if column not in read:
            found = log.numbers(column, settings.missing)
            read[column] = found.numbers
            for row, cause in found.faults.items():
                faults.setdefault(row, log.fault_at(row, "not a number", f"in {column}, {cause}"))
        return read[column]

    values = {
        f"value_{option}_{attribute}": numbers(column)
        for option in cells.options
        for attribute in cells.attributes
        if (column := _value_column(columns, option, attribute, cells.attributes))
    }
    if values or not columns or cells.shown is None:
        return values, set(read), faults

    row_of = pd.Index(trials)
    keys = ["area", "place_option", "place_attribute", "option", "attribute"]
    for (area, place, row, option, attribute), shown in cells.shown.groupby(keys):
        column = columns.get(plain(f"value_{area}")) or _place_column(columns, place, row, attribute, cells)
        if column:
            rows = row_of.get_indexer(shown["trial"])
            target = values.setdefault(f"value_{option}_{attribute}", np.full(len(trials), np.nan))
            target[rows] = numbers(column)[rows]
    return values, set(read), faults


def _place_column(columns: dict[str, str], place: str, row: str, attribute: str, cells: Cells) -> str | None:
    """The column for an option's place, with the attribute by its name or else by its own place."""
    by_row = columns.get(plain(f"value_{place}_{row}")) if row not in cells.attributes else None
    return (
        columns.get(plain(f"value_{place}_{attribute}"))
        or by_row
        or _value_column(columns, place, attribute, cells.attributes)
    )
