"""What the early stages make of one participant."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gazeprep.core.account import Entry, left_out, used
from gazeprep.core.arrays import changes, order_within
from gazeprep.core.frames import frame_of, named, text_column
from gazeprep.core.recording import Recording
from gazeprep.features import to_dwells
from gazeprep.readers import load_recordings
from gazeprep.settings import GazeSettings
from gazeprep.trials.logs.joining import Joined
from gazeprep.trials.logs.log import Log
from gazeprep.trials.logs.outcomes import Cells, trial_outcomes

# How a message near the start of a made-up recording begins.
SIMULATED = "SIMULATED by gazeprep"
AREA_COLUMNS = ("participant", "trial", "area", "option", "attribute", "wkt")
_FIXATION_COLUMNS = (
    *("participant", "trial", "order", "start_ms", "end_ms", "duration_ms", "x", "y"),
    *("area", "option", "attribute", "clipped", "x_raw", "y_raw", "area_raw"),
)


@dataclass(frozen=True)
class Source:
    """A recording, with the place it came from and the block that its file name gives.

    `origin` is equal for the recordings that one file has under one id.
    """

    recording: Recording
    origin: object
    path: Path | None = None
    block: str | None = None
    is_set_aside: bool = False

    def set_aside(self) -> Source:
        """Without the samples, which are read again when their turn comes. The first and last give the span."""
        ends = self.recording.samples.iloc[[0, -1]].copy()
        return replace(self, recording=replace(self.recording, samples=ends), is_set_aside=True)

    def whole(self, settings: GazeSettings) -> Source:
        if not (self.is_set_aside and self.path):
            return self
        return replace(self, recording=load_recordings(self.path, settings)[0], is_set_aside=False)


@dataclass(frozen=True)
class Gaze:
    """Fixations on cells, timed from their trial's onset, and what was learnt on the way."""

    fixations: pd.DataFrame
    cells: Cells
    recordings: list[dict[str, Any]]
    quality: Mapping[str, Any] = field(default_factory=dict)
    areas: pd.DataFrame | None = None
    warnings: Sequence[str] = ()
    unseen: frozenset[str] = frozenset()
    side_files: Sequence[Path] = ()
    fixed_pixels: bool = False
    account: Sequence[Entry] = ()


@dataclass
class ParticipantTables:
    """`frames` has `trials`, `fixations`, `dwells` and `others`: the log's other columns, as text."""

    participant: str
    frames: dict[str, pd.DataFrame]
    areas: pd.DataFrame | None
    options: tuple[str, ...]
    attributes: tuple[str, ...]
    recordings: list[dict[str, Any]]
    join: dict[str, Any]
    warnings: list[str]
    notes: list[str]
    unseen: frozenset[str]
    fixed_pixels: bool
    account: list[Entry]
    paths: Sequence[Path] = ()
    signatures: Mapping[str, str] = field(default_factory=dict)
    log_key: str | None = None


def participant_tables(
    participant: str,
    joined: Joined,
    gaze: Gaze,
    log: Log | None,
    settings: GazeSettings,
    unseen_options: Sequence[str],
) -> ParticipantTables:
    """Put behaviour and gaze together, and merge the fixations into dwells."""
    table = joined.table
    outcomes = trial_outcomes(participant, joined, gaze.cells, gaze.fixations, settings, unseen_options)
    unknown = np.full(len(table), np.nan)
    onset_ms, response_ms = (np.asarray(table.get(name, unknown)) for name in ("onset_ms", "response_ms"))
    by_trial: dict[str, Any] = {
        "participant": named(np.zeros(len(table), np.int64), [participant]),
        "trial": table["trial"].to_numpy(np.int64),
        "rt_ms": table["rt_ms"].to_numpy(float),
        **outcomes.columns,
        "window_ms": (response_ms - onset_ms).round(6),
        "onset_ms": onset_ms,
        "trial_id": table["trial_id"].astype(str).array,
        "block": table["block"].astype(str).fillna(joined.log.keys["block"]).array,
        "file": named(table["recording"].to_numpy(), [facts["file"] for facts in gaze.recordings]),
        **gaze.quality,
        "exclusion_reason": text_column(outcomes.flags),
    }
    trials = frame_of({name: cells.copy() for name, cells in by_trial.items()})
    order = order_within(changes(gaze.fixations["trial"].to_numpy()))
    columns = {name: column.values.copy() for name, column in gaze.fixations.items()}
    columns |= {"participant": named(np.zeros_like(order), [participant]), "order": order}
    fixations = frame_of({name: columns[name] for name in _FIXATION_COLUMNS if name in columns})
    dwells = to_dwells(frame_of(columns), settings)
    return ParticipantTables(
        participant=participant,
        frames={
            "trials": trials,
            "others": outcomes.others,
            "fixations": fixations,
            "dwells": dwells,
        },
        areas=None if gaze.areas is None else gaze.areas.assign(participant=participant),
        options=gaze.cells.options,
        attributes=gaze.cells.attributes,
        recordings=[{"participant": participant, **facts} for facts in gaze.recordings],
        join={
            "participant": participant,
            "rt_check": joined.rt_check,
            "unmatched_log_rows": joined.unmatched_log_rows,
        },
        warnings=[*joined.warnings, *gaze.warnings, *outcomes.warnings],
        notes=list(joined.log.notes),
        unseen=gaze.unseen | outcomes.unseen,
        fixed_pixels=gaze.fixed_pixels,
        account=[
            entry._replace(participant=participant)
            for entry in (*gaze.account, *(_log_rows(joined, log) if log else ()))
        ],
    )


def _log_rows(joined: Joined, log: Log) -> Iterator[Entry]:
    yield used("log row", joined.log.keys["line"].count(), file=log.label)
    yield left_out(
        "log row",
        "no recorded trial",
        len(joined.unmatched_log_rows),
        joined.unmatched_log_rows,
        file=log.label,
    )


def from_file(recording: Recording, entries: Iterable[Entry]) -> list[Entry]:
    return [entry._replace(file=Path(recording.file).name) for entry in entries]


def describe(recording: Recording, **facts: object) -> dict[str, Any]:
    """A recording's entry in `run.json`."""
    return {
        "file": Path(recording.file).name,
        "format": recording.format,
        "rate_hz": recording.rate_hz,
        "eye": recording.eye,
        "screen": recording.screen and vars(recording.screen),
        "px_per_deg": recording.px_per_deg,
        "details": dict(recording.details),
        "simulated": any(text.startswith(SIMULATED) for text in recording.messages["text"].array[:10]),
        **facts,
    }
