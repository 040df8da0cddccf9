"""Messages from an export's events, and from columns that label its samples."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from gazeprep.core.array_types import Floats
from gazeprep.core.frames import frame_of, text_column
from gazeprep.readers.dialects.clock import Clock
from gazeprep.readers.dialects.rows import Export, Labels, run_starts, trial_number
from gazeprep.readers.tables.grid import Rows
from gazeprep.readers.units import to_ms

Message = tuple[float, str]
_NOT_STIMULI = {"", "eyetracker calibration", "no media"}
_STIMULUS_EVENT = re.compile(r"\w*(?:Stimulus|Image|Movie)Start\b")
_NUMBER = re.compile(r"\s*-?\d+(?:[.,]\d*)?\s*")
# A column that changes more often than this within a trial is a signal, not the trial's phases.
_MAX_PHASES = 20
# A stimulus that is shown again after this long without samples is a new showing.
_BREAK_MS = 1000.0


def message_table(messages: Iterable[Message]) -> pd.DataFrame:
    """Messages in time order. Those at one time keep their order."""
    ordered = sorted(messages, key=lambda message: message[0])
    times, texts = zip(*ordered, strict=True) if ordered else ((), ())
    return frame_of({"time_ms": np.array(times, float), "text": text_column(texts)})


def messages_of(export: Export, clock: Clock) -> list[Message]:
    """Everything that marks a moment in a recording."""
    events = [*_events(export), *_notes(export)]
    marked = any(_STIMULUS_EVENT.match(text) for _, text in events)
    stimuli = [] if marked or "stimulus" not in export else list(_stimulus_changes(export, clock))
    return [*(_trials(export, clock) if "trial" in export else ()), *stimuli, *events]


def _events(export: Export) -> Iterator[Message]:
    time = export.numbers["time"]
    for group, parts in enumerate(export.dialect.events):
        columns = [export.labels.get(f"event {group} {part}") for part in range(len(parts))]
        present = [labels for labels in columns if labels]
        if not present:
            continue
        rows = np.flatnonzero(
            np.logical_or.reduce([labels.codes > 0 for labels in present]) & ~np.isnan(time)
        )
        if len(parts) == 1:  # a script may repeat its latest message on every sample
            rows = rows[run_starts(present[0].codes[rows], rows - np.arange(len(rows)))]
        words = [part.strip("'") for part in parts if part.startswith("'")]
        for at, *cells in zip(time[rows].tolist(), *(labels.at(rows) for labels in present), strict=True):
            text = " ".join([*words, *filter(None, cells)])
            # Data Viewer joins the messages that fall on one sample.
            yield from ((at, part) for part in (text.split(";") if export.dialect.has_capitals else [text]))


def _notes(export: Export) -> Iterator[Message]:
    pattern = re.compile(export.dialect.notes or "", re.DOTALL)
    per_ms = 1 / to_ms(np.array(1.0), export.time_unit).item()
    for _, cells in export.notes:
        found = pattern.fullmatch("\t".join(cells))
        if found and _NUMBER.fullmatch(found["time"]) and (text := found["text"].replace("\t", " ").strip()):
            yield float(found["time"].replace(",", ".")) / per_ms, text


def _spans(clock: Clock, starts: Rows) -> tuple[Floats, Floats]:
    """From the first sample of each run to the next run's, or to one interval after its own last."""
    last = np.append(starts, len(clock.times))[1:] - 1
    following = np.append(clock.times[starts[1:]], np.inf)[: len(starts)]
    own_end = clock.times[last] + clock.interval_ms
    return clock.times[starts], np.where(following < own_end + clock.interval_ms, following, own_end)


def _stimulus_changes(export: Export, clock: Clock) -> Iterator[Message]:
    shown = export.labels["stimulus"].take(clock.rows)
    starts = np.union1d(
        run_starts(shown.codes), np.flatnonzero(np.diff(clock.times) > _BREAK_MS + clock.interval_ms) + 1
    )
    for name, start, end in zip(shown.at(starts), *_spans(clock, starts), strict=True):
        if name.casefold() not in _NOT_STIMULI:
            yield start, f"StimulusStart {name}"
            yield end, f"StimulusEnd {name}"


def _trials(export: Export, clock: Clock) -> Iterator[Message]:
    """Write a trial column, and the experiment's other columns, as an EyeLink experiment would."""
    trials = export.labels["trial"].take(clock.rows)
    starts = run_starts(trials.codes)
    stops = np.append(starts, len(clock.rows))[1:]
    variables = {
        "_".join(export.headers[role].split()): labels.take(clock.rows)
        for role, labels in export.labels.items()
        if role.startswith("variable ")
    }
    for trial, start, stop, start_ms, end_ms in zip(
        trials.at(starts), starts, stops, *_spans(clock, starts), strict=True
    ):
        if trial:
            yield start_ms, f"TRIALID {trial_number(trial)}"
            if _period_follows_start(export, clock.rows[start]):
                yield start_ms, "stimulus_onset"
            for name, labels in variables.items():
                yield from _variable(name, labels.take(slice(start, stop)), clock.times[start:stop])
            yield end_ms, "TRIAL_RESULT"


def _period_follows_start(export: Export, row: int) -> bool:
    """A report of an interest period holds only that period's samples, so its first is at the onset."""
    if "period_start" not in export or "trial_start" not in export:
        return False
    return bool(export.numbers["period_start"][row] > export.numbers["trial_start"][row])


def _variable(name: str, labels: Labels, times: Floats) -> Iterator[Message]:
    """A column's one value in a trial, and the moments at which it changes."""
    changes = run_starts(labels.codes)
    if len(changes) > _MAX_PHASES:
        return
    phases = [
        (at, value) for at, value in zip(times[changes].tolist(), labels.at(changes), strict=True) if value
    ]
    if len({value for _, value in phases}) == 1:
        yield times[0], f"!V TRIAL_VAR {name} {phases[0][1]}"
    if len(changes) > 1:
        yield from ((at, f"{name} {value}") for at, value in phases)
