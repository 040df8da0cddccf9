"""A behavioural log, with its columns sorted into roles."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import take

from gazeprep.core.account import Account, left_out, received
from gazeprep.core.array_types import Floats
from gazeprep.core.errors import InputError, listing
from gazeprep.core.frames import frame_of, text_column
from gazeprep.readers import find_column, read_sheet, to_labels
from gazeprep.settings.trials import LogSettings
from gazeprep.trials.logs.cell_numbers import CellNumbers, read_numbers
from gazeprep.trials.logs.column_roles import (
    CLICK_ROLES,
    HEADER_WORDS,
    ROLES,
    candidates,
    find_roles,
    plain,
    unit_in_name,
)
from gazeprep.trials.logs.log_table import Fault, LogTable
from gazeprep.trials.logs.lookups import look_up
from gazeprep.trials.logs.pairing import SKIPPED

# No choice task has a median RT between these, in either unit.
_LONGEST_RT_IN_SECONDS, _SHORTEST_RT_IN_MS = 60, 150
# A smaller code, such as 0 or -1 for no RT, is an ordinary entry of many other columns.
_SMALLEST_CODE_FOR_ALL_COLUMNS = 99
_LIST_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|np\.\w+\(['"]?([^)'"]*)['"]?\)|([^\s,]+)""")
_COLUMNS = "[log.columns]"


@dataclass(frozen=True)
class Log:
    """Rows of behaviour.

    Attributes
    ----------
    keys
        `file, line`, the labels `participant, block, trial_id, choice`, the times `rt_ms, onset_ms, sync_ms`,
        and `fault`. A role that the log lacks is null.
    others
        Every other column, as text or, if computed, as floats. Mapped value columns have their role's name.
    skipped
        The keys of the rows that match `skip`, by which their trials are known.
    choice_is_named
        The user called the column `choice` or mapped it, so a code that names no option is an error.
    """

    label: str
    keys: pd.DataFrame
    others: pd.DataFrame
    skipped: pd.DataFrame
    decimals: Mapping[str, str | None] = field(default_factory=dict)
    choice_is_named: bool = False
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    account: Account = ()

    @classmethod
    def read(
        cls,
        source: Path | pd.DataFrame,
        settings: LogSettings,
        encoding: str | None = None,
        *,
        participant: str | None = None,
        block: str | None = None,
        stem: str | None = None,
        to_join: bool = True,
    ) -> Log:
        """Read a log, leaving out practice and the rows of no trial.

        `participant` and `block` are what its path says, and `stem` is the id if nothing else gives one.
        Only a log `to_join` must number its trials.
        """
        sheet = read_sheet(source, expect=(*HEADER_WORDS, *settings.columns.values()), encoding=encoding)
        has_ids = "participant" in {*settings.columns, *find_roles(sheet.columns, {})}
        table = _extended(sheet, settings, encoding, participant if has_ids else participant or stem, block)
        key_role = "onset" if settings.sync_message else "trial"
        roles = _roles(table.rows, table.file, settings)
        has_key = np.ones(len(sheet), dtype=bool)
        if key_role in roles:
            has_key = table.labels(roles[key_role], _COLUMNS).notna().to_numpy()
        elif to_join:
            raise _no_key(table, key_role)
        skipped = _skipped(table, roles, settings)
        if not has_key.any():
            raise InputError(f"{table.file} has no row with a {key_role}. Check the file.")
        kept, lines = has_key & ~skipped, table.rows.index
        log = cls._from_table(table, kept, settings)
        if block:
            log = replace(log, keys=log.keys.assign(block=block))
        return replace(
            log,
            skipped=frame_of(_labels(table, roles, has_key & skipped, block))
            if skipped.any()
            else log.skipped,
            account=(
                received("log row", len(lines), file=table.file),
                left_out("log row", SKIPPED, skipped.sum(), lines[skipped], file=table.file),
                left_out(
                    "log row",
                    f"no {key_role}",
                    (~kept & ~skipped).sum(),
                    lines[~kept & ~skipped],
                    file=table.file,
                ),
            ),
        )

    @classmethod
    def from_variables(
        cls, variables: pd.DataFrame, label: str, settings: LogSettings, participant: str | None = None
    ) -> Log:
        """A log made of a recording's own trial variables. `line` counts its trials, and `skipped` ones stay."""
        sheet = variables.set_axis(range(1, len(variables) + 1))
        sheet.attrs = {"file": f"the trial variables of {label}"}
        table = _extended(sheet, settings, None, participant, None)
        roles = _roles(table.rows, table.file, settings)
        skipped = _skipped(table, roles, settings)
        log = cls._from_table(table, ~skipped, settings).take(np.where(skipped, -1, (~skipped).cumsum() - 1))
        return replace(
            log,
            skipped=frame_of(_labels(table, roles, skipped)),
            choice_is_named="choice" in {*settings.columns, *settings.compute, *settings.messages},
        )

    @classmethod
    def without_roles(cls, variables: pd.DataFrame, label: str) -> Log:
        """A log that only carries these columns along."""
        table = LogTable(label, variables, pd.Series(dtype="str"), {})
        keys = frame_of(_labels(table, {}, np.ones(len(variables), dtype=bool)))
        keys = keys.assign(rt_ms=np.nan, onset_ms=np.nan, sync_ms=0.0, fault=None)
        return cls(label, keys, variables.reset_index(drop=True), keys[:0])

    @classmethod
    def _from_table(cls, table: LogTable, kept: NDArray[np.bool_], settings: LogSettings) -> Log:
        rows = np.flatnonzero(kept)
        faults = {int(np.searchsorted(rows, row)): fault for row, fault in table.faults.items() if kept[row]}
        table = replace(table, rows=table.rows if kept.all() else table.rows[kept], faults=faults)
        roles = _roles(table.rows, table.file, settings)
        for role in ("choice", "rt", *CLICK_ROLES):
            if column := roles.get(role) or (role in CLICK_ROLES and table.find(role)):
                _take_one_press(table, column, settings)
        times, notes = _times(table, roles, settings)
        by_row = np.array([faults.get(row, np.nan) for row in range(len(rows))], dtype=object)
        keys = frame_of(_labels(table, roles, np.ones(len(rows), dtype=bool)) | times | {"fault": by_row})
        # A column that only looks like the choice may turn out to be something else.
        used = {column for role, column in roles.items() if role in ROLES and role not in ("choice", "onset")}
        sources = {name: name for name in table.rows.columns if name not in used}
        sources |= {table.find(role) or role: column for role, column in roles.items() if role not in ROLES}
        others = frame_of({name: table.rows[own].values.copy() for name, own in sources.items()}, len(rows))
        return cls(
            table.file,
            keys,
            _without_codes(others, settings.missing),
            keys[:0],
            {name: table.decimals.get(column) for name, column in sources.items()},
            choice_is_named="choice" in settings.columns or plain(roles.get("choice", "")) == "choice",
            notes=notes,
            warnings=_undecided_roles(table, roles),
            unseen=tuple(sorted(table.unseen)),
        )

    @classmethod
    def joined(cls, logs: Sequence[Log]) -> Log:
        """Several logs of one participant, one after the other."""
        if len(logs) == 1:
            return logs[0]
        return cls(
            listing(log.label for log in logs),
            pd.concat([log.keys for log in logs], ignore_index=True),
            pd.concat([log.others for log in logs], ignore_index=True),
            pd.concat([log.skipped for log in logs], ignore_index=True),
            {name: mark for log in logs for name, mark in log.decimals.items()},
            any(log.choice_is_named for log in logs),
            tuple(note for log in logs for note in log.notes),
            tuple(warning for log in logs for warning in log.warnings),
            tuple(sentence for sentence in logs[0].unseen if all(sentence in log.unseen for log in logs)),
        )

    @property
    def faults(self) -> list[Fault | None]:
        return [fault if isinstance(fault, Fault) else None for fault in self.keys["fault"].tolist()]

    @property
    def n_rows(self) -> int:
        """How many rows are the log's own, and no nulls that stand for other trials."""
        return int(pd.notna(self.keys["line"].to_numpy()).sum())

    def take(self, rows: NDArray[np.intp]) -> Log:
        """These rows, in this order; -1 gives a row of nulls."""
        if np.array_equal(rows, np.arange(len(self.keys))):
            return self
        keys, others = (
            frame_of(
                {name: take(cells.values, rows, allow_fill=True) for name, cells in table.items()}, len(rows)
            )
            for table in (self.keys, self.others)
        )
        return replace(self, keys=keys, others=others)

    def with_others(self, variables: pd.DataFrame) -> Log:
        """Add those of a recording's own variables that the log does not repeat."""
        known = {*map(plain, self.others.columns), *ROLES, "rt_ms"}
        added = [name for name in variables.columns if plain(name) not in known]
        return replace(self, others=pd.concat([self.others, variables[added]], axis=1)) if added else self

    def numbers(self, name: str, missing: Sequence[float | str] = ()) -> CellNumbers:
        """One of the other columns as numbers."""
        lines = np.nan_to_num(self.keys["line"].to_numpy()).astype(int)
        column = pd.Series(self.others[name].array, lines, name=name, copy=False)
        column.attrs = {"file": self.label, "decimal": self.decimals.get(name)}
        return read_numbers(column, missing)

    def fault_at(self, row: int, reason: str, cause: str) -> Fault:
        file, line = self.keys["file"].iloc[row], self.keys["line"].iloc[row]
        return Fault(
            reason, f"{file}, line {line:.0f}: {cause}" if pd.notna(line) else f"{self.label}: {cause}"
        )


def _extended(
    sheet: pd.DataFrame,
    settings: LogSettings,
    encoding: str | None,
    participant: str | None,
    block: str | None,
) -> LogTable:
    """The sheet with its lookups and computed columns."""
    mapped = settings.columns.get("participant")
    found = find_column(sheet, mapped) if mapped else find_roles(sheet.columns, {}).get("participant")
    table = LogTable.of(sheet, found if settings.lookup or settings.compute else None, participant)
    if block and not candidates("block", sheet.columns):
        table.put("block", pd.Series(block, sheet.index, dtype="str"))
    as_saved = replace(table)
    for lookup in settings.lookup:
        look_up(table, as_saved, lookup, settings.missing, encoding)
    if settings.compute:
        from gazeprep.trials.logs.computing import compute  # Most runs need no evaluator.

        words = set(re.findall(r"\w+", " ".join(map(str, settings.compute.values()))))
        for role, name in settings.columns.items():
            if role in words and table.find(name):
                mapped_column = table.column(name, _COLUMNS)
                table.put(role, mapped_column, mapped_column.attrs["decimal"])
        for name, formula in settings.compute.items():
            compute(table, name, formula, settings.missing)
    return table


def _roles(rows: pd.DataFrame, label: str, settings: LogSettings) -> dict[str, str]:
    """Each role's column. One that the settings make under a role's name comes before the file's own."""
    made = [
        *settings.messages,
        *(name for lookup in settings.lookup for name in lookup.take),
        *settings.compute,
    ]
    try:
        own = find_roles((name for name in rows.columns if plain(name) in map(plain, made)), {})
        mapped = {role: name for role, name in settings.columns.items() if role not in settings.compute}
        roles = find_roles(rows.columns, own | mapped)
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    # PsychoPy logs a keyboard for every screen, and some columns again under their loop's name.
    for role in ("trial", "choice", "rt"):
        if role not in roles and len(rivals := _rivals(rows, role, roles)) == 1:
            roles[role] = rivals[0]
    return roles


def _rivals(rows: pd.DataFrame, role: str, roles: Mapping[str, str]) -> list[str]:
    """The columns that could fill a role, hold something, and differ from each other."""
    rivals: list[str] = []
    for name in candidates(role, (name for name in rows.columns if name not in roles.values())):
        if rows[name].notna().any() and not any(rows[name].equals(rows[other]) for other in rivals):
            rivals.append(name)
    return rivals


def _undecided_roles(table: LogTable, roles: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(
        f"{table.file}: {listing(rivals)} could each be the {role}, so none was read. Set `{role}` under {_COLUMNS}."
        for role in ("choice", "rt")
        if role not in roles and (rivals := _rivals(table.rows, role, roles))
    )


def _no_key(table: LogTable, role: str) -> InputError:
    several = candidates("trial", table.rows.columns) if role == "trial" else []
    counting = ' If the rows are the trials in order, put `trial = "count(1)"` under [log.compute].'
    return InputError(
        f"{table.file}: {'several columns' if several else 'no column'} could be the {role}, and a log is never "
        f"joined by row order unasked. Under {_COLUMNS}, set `{role}` to one of: "
        f"{listing(several or table.rows.columns, most=30)}.{counting if role == 'trial' and not several else ''}"
    )


def _labels(
    table: LogTable, roles: Mapping[str, str], rows: NDArray[np.bool_], block: str | None = None
) -> dict[str, Any]:
    lines = table.rows.index.to_numpy()[rows]

    def constant(text: str | None) -> Any:
        return text_column([text] * len(lines))

    labels = {
        name: to_labels(table.rows[roles[role]]).array[rows] if role in roles else constant(None)
        for name, role in (("participant",) * 2, ("block",) * 2, ("trial_id", "trial"), ("choice",) * 2)
    }
    return {"file": constant(table.file), "line": lines, **labels} | (
        {"block": constant(block)} if block else {}
    )


def _skipped(table: LogTable, roles: Mapping[str, str], settings: LogSettings) -> NDArray[np.bool_]:
    skipped = np.zeros(len(table.rows), dtype=bool)
    is_default = settings.skip == LogSettings.model_fields["skip"].default
    for name, pattern in settings.skip.items():
        if name in roles or table.find(name) or not is_default:
            skipped |= table.matching(roles.get(name, name), pattern, "`skip` under [log]")
    return skipped


def _take_one_press(table: LogTable, name: str, settings: LogSettings) -> None:
    """PsychoPy writes the keys, times and clicks of a response as lists."""
    column = table.rows[name]
    if column.dtype.kind == "f" or not column.str.startswith("[").any():
        return
    cells = column.tolist()
    for row, cell in enumerate(cells):
        if isinstance(cell, str) and cell.startswith("[") and cell.endswith("]"):
            items = ["".join(item) for item in _LIST_ITEM.findall(cell[1:-1])]
            cells[row] = items[-1 if settings.press == "last" else 0] if items else None
            if len(items) > 1 and settings.press is None:
                cause = f'{name} lists several responses, {cell[:60]}. Under [log], set `press` to "first" or "last"'
                table.blame(row, "several responses", cause)
    table.put(name, pd.Series(cells, column.index, dtype="str"), ".")


def _without_codes(others: pd.DataFrame, missing: Sequence[float | str]) -> pd.DataFrame:
    """Empty the cells that hold a code for missing, so that none becomes a regressor's value."""
    codes = [code for code in missing if isinstance(code, str)]
    for code in missing:
        if not isinstance(code, str) and abs(code) >= _SMALLEST_CODE_FOR_ALL_COLUMNS:
            codes += [f"{code:.15g}{zeros}" for zeros in ("", ".0", ",0", ".00", ",00", ".000", ".0000")]
    return others.mask(others.isin(codes)) if codes else others


def _times(
    table: LogTable, roles: Mapping[str, str], settings: LogSettings
) -> tuple[dict[str, Floats], tuple[str, ...]]:
    """RT, onset and sync time in ms, and a note where the unit was inferred."""

    def numbers(name: str, named_by: str) -> Floats:
        read = read_numbers(table.column(name, named_by), settings.missing)
        for row, cause in read.faults.items():
            table.blame(row, "not a number", f"in {name}, {cause}")
        return read.numbers

    unknown = np.full(len(table.rows), np.nan)
    times = {"rt_ms": unknown, "onset_ms": unknown, "sync_ms": np.zeros(len(unknown))}
    if "rt" not in roles:
        return times, ()
    rts = numbers(roles["rt"], _COLUMNS)
    # E-Prime logs 0 for no response, and scripts often -1.
    times["rt_ms"] = np.where(rts > 0, rts, np.nan)
    if settings.sync_message and "onset" in roles:
        times["onset_ms"] = numbers(roles["onset"], _COLUMNS)
    if settings.sync_message and settings.sync_column:
        times["sync_ms"] = numbers(settings.sync_column, "`sync_column` under [log]")
    stated = settings.rt_unit or unit_in_name(roles["rt"])
    unit = stated or _unit_by_size(times["rt_ms"], table.file, roles["rt"])
    notes = () if stated else (f"'{roles['rt']}' is read as {unit}, by the size of its values.",)
    return {
        name: (column * 1000).round(6) if unit == "s" else column for name, column in times.items()
    }, notes


def _unit_by_size(rts: Floats, label: str, column: str) -> str:
    median = np.nanmedian(rts) if np.isfinite(rts).any() else np.inf
    if _LONGEST_RT_IN_SECONDS < median < _SHORTEST_RT_IN_MS:
        raise InputError(
            f"{label}: the median of '{column}' is {median:g}, which could be seconds or ms. "
            "Set `rt_unit` under [log]."
        )
    return "s" if median <= _LONGEST_RT_IN_SECONDS else "ms"
