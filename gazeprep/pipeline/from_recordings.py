"""The early stages for recordings that still have to be cut into trials."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeprep.core.account import Entry, received
from gazeprep.core.errors import InputError, listing
from gazeprep.core.recording import Recording
from gazeprep.detection import GazeEvents, gaze_events, merge_sample_looks
from gazeprep.pipeline.fixation_time import as_read, of_the_other_eye, outside_windows
from gazeprep.pipeline.participant_tables import Gaze, Source, describe, from_file
from gazeprep.pipeline.placing import merged, place, require_distinct_trials, stacked, windows_of
from gazeprep.pipeline.shared_stages import SharedStages
from gazeprep.quality import assess
from gazeprep.settings import GazeSettings
from gazeprep.settings.detection import DetectionSettings
from gazeprep.settings.trials import TrialSettings
from gazeprep.trials import Segments, clip_to_windows, cut
from gazeprep.trials.logs.joining import Joined, Recorded, join
from gazeprep.trials.logs.log import Log
from gazeprep.trials.logs.syncing import join_by_clock


class _Trials(NamedTuple):
    joined: Joined
    windows: pd.DataFrame
    markers: list[dict[str, Any]]  # by recording
    account: list[Entry]


class _Measured(NamedTuple):
    """One recording's fixations, clipped to its trials but not yet on cells."""

    fixations: pd.DataFrame
    events: GazeEvents
    quality: dict[str, Any]
    account: list[Entry]
    warnings: list[str]


def cut_and_join(
    participant: str, sources: Sequence[Source], log: Log | None, settings: GazeSettings, shared: SharedStages
) -> tuple[Joined, Gaze]:
    """Find a participant's trials over all their recordings, and the gaze in them."""
    trials = shared.result(TrialSettings, settings, partial(_trials, participant, sources, log, settings))
    recording_of_trial = trials.joined.table["recording"].to_numpy()

    def gaze_in(position: int, source: Source) -> Gaze:
        source, windows = source.whole(settings), trials.windows
        if len(sources) > 1:
            windows = windows[recording_of_trial == position].reset_index(drop=True)
        measure = partial(_measured, source.recording, windows, settings)
        measured = shared.result(DetectionSettings, settings, measure, position)
        return _on_cells(measured, source, windows, settings, trials.markers[position])

    gaze = merged([gaze_in(*own) for own in enumerate(sources)], recording_of_trial)
    return trials.joined, replace(gaze, account=[*trials.account, *gaze.account])


def _trials(participant: str, sources: Sequence[Source], log: Log | None, settings: GazeSettings) -> _Trials:
    markers: list[dict[str, Any]] = [{"sync": settings.log.sync_message}] * len(sources)
    if settings.log.sync_message:
        if log is None:
            raise InputError("`sync_message` is set, but there is no log. Give it with --behavior.")
        joined = join_by_clock([source.recording for source in sources], log, settings)
        found = [received("trial", len(log.keys) - len(joined.unmatched_log_rows))]
    else:
        segments = [cut(source.recording, settings) for source in sources]
        found = [received("trial", len(own.table)) for own in segments]
        for own, source in zip(segments, sources, strict=True):
            lost = [received("trial", entry.amount) for entry in own.left_out]
            found += from_file(source.recording, [*lost, *own.left_out])
        markers = [
            own.markers.examples(source.recording.messages)
            for own, source in zip(segments, sources, strict=True)
        ]
        joined = join(_recorded(participant, sources, segments), log, settings)
        joined = replace(
            joined, warnings=(*(text for own in segments for text in own.warnings), *joined.warnings)
        )
    return _Trials(joined, windows_of(participant, joined), markers, found)


def _recorded(participant: str, sources: Sequence[Source], segments: Sequence[Segments]) -> Recorded:
    table, variables = stacked(sources, [own.table for own in segments], [own.variables for own in segments])
    require_distinct_trials(participant, table, sources)
    marked = all(own.onset_is_marked for own in segments)
    label = listing(source.recording.label for source in sources)
    return Recorded(label, table, variables, marked, sources[0].recording.messages, participant)


def _measured(recording: Recording, windows: pd.DataFrame, settings: GazeSettings) -> _Measured:
    if windows.empty:
        raise InputError(f"{recording.label} holds none of the log's trials. Leave it out, or check the log.")
    events = gaze_events(recording, settings)
    assessment = assess(recording, events, windows, settings)
    drop_early = settings.early_fixation == "drop"
    if events.source == "vendor":
        account = [*as_read(recording, recording.fixations), of_the_other_eye(recording, events.fixations)]
    else:
        account = as_read(recording, events.fixations)
    account += outside_windows(events.fixations, windows, drop_early=drop_early)
    return _Measured(
        clip_to_windows(assessment.fixations, windows, drop_early=drop_early),
        events,
        {name: column.to_numpy() for name, column in assessment.trials.items() if name != "trial"},
        from_file(recording, account),
        [
            *recording.warnings,
            *(f"{recording.label}: {text}" for text in (*events.warnings, *assessment.warnings)),
        ],
    )


def _on_cells(
    measured: _Measured,
    source: Source,
    windows: pd.DataFrame,
    settings: GazeSettings,
    markers: dict[str, Any],
) -> Gaze:
    events = measured.events
    facts = describe(source.recording, eye=events.eye, fixation_source=events.source, markers=markers)
    gaze = place(measured.fixations, windows, source, settings, facts)
    fixations = merge_sample_looks(gaze.fixations) if events.source == "samples" else gaze.fixations
    start_ms, end_ms = (fixations[name].to_numpy() for name in ("start_ms", "end_ms"))
    onset_ms = windows["onset_ms"].to_numpy()[pd.Index(windows["trial"]).get_indexer(fixations["trial"])]
    return replace(
        gaze,
        fixations=fixations.assign(
            start_ms=(start_ms - onset_ms).round(6),
            end_ms=(end_ms - onset_ms).round(6),
            duration_ms=(end_ms - start_ms).round(6),
            lost_ms=_lost_until(start_ms, events.blinks) - _lost_until(np.roll(end_ms, 1), events.blinks),
        ),
        quality=measured.quality,
        account=measured.account,
        warnings=[*measured.warnings, *gaze.warnings],
    )


def _lost_until(moments_ms: NDArray[np.float64], blinks: pd.DataFrame) -> NDArray[np.float64]:
    """The time lost to blinks from the recording's start up to each moment."""
    start, duration = (
        np.append(-np.inf, blinks[name].to_numpy(float)) for name in ("start_ms", "duration_ms")
    )
    duration[0] = 0.0
    latest = np.searchsorted(start, moments_ms, side="right") - 1
    return np.asarray(duration.cumsum()[latest] - (start[latest] + duration[latest] - moments_ms).clip(0))
