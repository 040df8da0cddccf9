"""Trials from a recording's messages, and the fixations inside them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeprep.core.account import Account, left_out
from gazeprep.core.errors import InputError, listing
from gazeprep.core.frames import frame_of, text_column
from gazeprep.core.recording import Recording
from gazeprep.settings.trials import TrialSettings
from gazeprep.trials.boundaries import Boundaries, find_boundaries
from gazeprep.trials.markers import (
    BOOKKEEPING,
    STIMULUS_START,
    SYNCTIME,
    Markers,
    choose_markers,
    first_found,
    no_such_message,
    search,
)
from gazeprep.trials.variables import captured_variables, message_column, sent_variables, trial_variables

TIMES = ("start_ms", "onset_ms", "response_ms", "end_ms", "until_ms")
_BLOCK_START, _BLOCK_END = "start of recording", "end of recording"


@dataclass(frozen=True)
class Segments:
    """A recording's trials, in time order.

    Attributes
    ----------
    table
        `trial_id` and `block` (the experiment's own, as text, or null), `flag` (why a trial is doubtful,
        or "") and the times. `response_ms` is NaN without a response marker.
        Messages from `start_ms` up to `until_ms` are the trial's.
    onset_is_marked
        False where `onset_ms` is only a bookkeeping message such as TRIALID.
    left_out
        The trials that the messages show and `table` lacks.
    """

    table: pd.DataFrame
    variables: pd.DataFrame
    markers: Markers
    onset_is_marked: bool
    warnings: tuple[str, ...]
    left_out: Account = ()


def segment(recording: Recording, settings: TrialSettings) -> pd.DataFrame:
    """The trials' windows and variables, as far as the messages alone give them."""
    segments = cut(recording, settings)
    times = segments.table[list(TIMES)].fillna({"response_ms": segments.table["end_ms"]})
    windows = pd.concat([times, segments.variables.drop(columns=["trial", *TIMES], errors="ignore")], axis=1)
    windows.insert(0, "trial", np.arange(1, len(windows) + 1))
    return windows


def cut(recording: Recording, settings: TrialSettings) -> Segments:
    """Find the trials of a recording."""
    if settings.trials == "blocks":
        recording = _with_block_markers(recording)
        settings = settings.model_copy(
            update={"trial_start": f"^{_BLOCK_START}$", "trial_end": f"^{_BLOCK_END}$"}
        )
    markers = choose_markers(recording, settings)
    texts: list[str] = recording.messages["text"].tolist()
    sendings = sent_variables(texts)
    bounds = find_boundaries(
        texts, markers, ([position for position, _ in sent] for sent in sendings.values())
    )
    times = _times(recording, texts, markers, bounds)

    columns = trial_variables(sendings, bounds)
    columns |= captured_variables(texts, markers, bounds, columns, has_codes=bool(settings.log.choices))
    for name, pattern in settings.log.messages.items():
        columns[name] = message_column(pattern, recording.messages, bounds, times["onset_ms"])
        if not any(columns[name]):
            raise no_such_message(
                recording, f"no message of a trial matches '{pattern}'", f"log.messages.{name}"
            )
    variables = frame_of({name: text_column(cells) for name, cells in columns.items()}, len(bounds.starts))
    trial_ids = _named_key(columns, settings, recording) or [trial for trial, _ in bounds.keys]
    table = frame_of(
        {
            "trial_id": text_column(trial_ids),
            "block": text_column([block for _, block in bounds.keys]),
            "flag": text_column(_flags(bounds).tolist()),
            **times,
        }
    )
    lost = [
        "before the first trial" if trial < 0 else f"after trial {bounds.keys[trial][0] or trial + 1}"
        for trial in bounds.lost
    ]
    account = [left_out("trial", "no start marker", len(lost), lost)]
    if markers.start == STIMULUS_START:
        wanted = _is_trial_stimulus(table["trial_id"], recording)
        account.append(left_out("trial", "not a trial stimulus", (~wanted).sum(), table["trial_id"][~wanted]))
        table, variables = (frame[wanted].reset_index(drop=True) for frame in (table, variables))
    marked = markers.onset is not None or not first_found(BOOKKEEPING, [texts[bounds.starts[0]]])
    warnings = _on_odd_markers(recording, table["flag"], bounds.n_repeated_starts, lost)
    return Segments(
        table, variables, markers, marked, warnings, tuple(entry for entry in account if entry.amount)
    )


def clip_to_windows(
    fixations: pd.DataFrame, windows: pd.DataFrame, *, drop_early: bool = False
) -> pd.DataFrame:
    """Keep the part of each fixation between a trial's `onset_ms` and `response_ms`.

    Fixations must be in time order. One that spans two trials gives a row in each. The result gains `trial`
    and `clipped`, and its `end_ms` is `start_ms + duration_ms`.
    """
    start = fixations["start_ms"].to_numpy(float)
    end = start + fixations["duration_ms"].to_numpy(float)
    onset, response = windows["onset_ms"].to_numpy(float), windows["response_ms"].to_numpy(float)
    first = np.searchsorted(start if drop_early else np.maximum.accumulate(end), onset, side="right")
    counts = (np.searchsorted(start, response) - first).clip(0)
    window = np.repeat(np.arange(len(windows)), counts)
    row = np.arange(counts.sum()) + np.repeat(first - (counts.cumsum() - counts), counts)
    new_start, new_end = np.maximum(start[row], onset[window]), np.minimum(end[row], response[window])
    inside = new_end > new_start
    row, window, new_start, new_end = row[inside], window[inside], new_start[inside], new_end[inside]
    columns = {name: column.values[row] for name, column in fixations.items()}
    return frame_of(
        columns
        | {
            "trial": windows["trial"].to_numpy()[window],
            "start_ms": new_start,
            "end_ms": new_end,
            "duration_ms": new_end - new_start,
            "clipped": (new_start > start[row]) | (new_end < end[row]),
        }
    )


def _times(
    recording: Recording, texts: Sequence[str], markers: Markers, bounds: Boundaries
) -> dict[str, NDArray[np.float64]]:
    # One more entry, so that "no such message" (-1) reads as NaN.
    times = np.append(recording.messages["time_ms"].to_numpy(float), np.nan)
    until_ms = np.append(times[:-1], np.inf)[bounds.limits]
    for trial in bounds.lost:
        if trial >= 0 and bounds.ends[trial] >= 0:
            until_ms[trial] = times[bounds.ends[trial]] + 1
    onset_ms = np.fmax(
        times[bounds.onsets] - _drawing_delays(markers, texts, bounds.onsets), times[bounds.starts]
    )
    unmarked_end_ms = np.minimum(until_ms, _recorded_until(recording, until_ms))
    end_ms = np.maximum(np.where(np.array(bounds.ends) >= 0, times[bounds.ends], unmarked_end_ms), onset_ms)
    return dict(
        zip(TIMES, (times[bounds.opens], onset_ms, times[bounds.responses], end_ms, until_ms), strict=True)
    )


def _flags(bounds: Boundaries) -> NDArray[np.str_]:
    has_no_end = np.array(bounds.ends) < 0
    holds_two = [bounds.intruders.get(trial, close) < close for trial, close in enumerate(bounds.closes)]
    return np.select(
        [np.array(bounds.onsets) < 0, has_no_end & ~has_no_end.all(), holds_two],
        ["no onset marker", "no end marker", "markers of two trials"],
        "",
    )


def _drawing_delays(
    markers: Markers, texts: Sequence[str], onset_at: list[int]
) -> NDArray[np.float64] | float:
    """SR Research's templates send `SYNCTIME n` n ms after the screen changed. Some labs count trials there."""
    if markers.onset != SYNCTIME:
        return 0.0
    found = search(SYNCTIME, (texts[at] for at in onset_at))
    delays = np.array([float(found[texts[at]]["delay"] or np.nan) if at >= 0 else np.nan for at in onset_at])
    counts_up = np.sum(np.diff(delays) == 1) > 0.7 * np.isfinite(delays).sum()
    return 0.0 if counts_up else np.nan_to_num(delays)


def _on_odd_markers(recording: Recording, flags: pd.Series, repeats: int, lost: list[str]) -> tuple[str, ...]:
    sentences = [
        f"{count} of {len(flags)} trials have {flag}, and are flagged."
        for flag, count in Counter(flags.tolist()).items()
        if flag
    ]
    if repeats:
        sentences.append(f"{repeats} start markers repeat within a trial; the last one counts.")
    if lost:
        sentences.append(f"{len(lost)} trials have no start marker, and are left out: {listing(lost)}.")
    return tuple(f"{recording.label}: {sentence}" for sentence in sentences)


def _with_block_markers(recording: Recording) -> Recording:
    edges = (
        recording.blocks[["start_ms", "end_ms"]].to_numpy(float)
        if len(recording.blocks)
        else [recording.span_ms]
    )
    if np.isnan(edges).any():
        raise InputError(
            f"{recording.label} holds no gaze, so it has no trial. Check that the tracker recorded."
        )
    marks = pd.DataFrame({"time_ms": np.ravel(edges), "text": [_BLOCK_START, _BLOCK_END] * len(edges)})
    messages = pd.concat([marks, recording.messages]).sort_values("time_ms", kind="stable", ignore_index=True)
    return replace(recording, messages=messages)


def _recorded_until(recording: Recording, moments: NDArray[np.float64]) -> NDArray[np.float64]:
    """The end of the last block that began before each moment."""
    if len(recording.blocks):
        latest = np.searchsorted(recording.blocks["start_ms"].to_numpy(), moments) - 1
        return np.asarray(recording.blocks["end_ms"].to_numpy(float)[latest.clip(0)])
    return np.full(len(moments), np.fmax(recording.span_ms[1], recording.messages["time_ms"].max()))


def _named_key(
    variables: Mapping[str, list[str | None]], settings: TrialSettings, recording: Recording
) -> list[str | None] | None:
    if settings.trial_key is None:
        return None
    if settings.trial_key not in variables:
        raise InputError(
            f"{recording.label} has no TRIAL_VAR '{settings.trial_key}'. "
            f"Set `trial_key` to one of: {listing(variables, most=30) or '(it has none)'}."
        )
    return variables[settings.trial_key]


def _is_trial_stimulus(names: pd.Series, recording: Recording) -> pd.Series:
    """Where areas were drawn on some stimuli, the others are instructions and fixation crosses."""
    with_areas = names.isin(recording.area_stimuli)
    return with_areas if with_areas.any() else names != "Eyetracker Calibration"
