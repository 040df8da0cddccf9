"""The unit of parallel work: the files of one participant, or one file that holds several."""

from __future__ import annotations

import hashlib
import traceback
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache as computed_once
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gazeprep.core.errors import USER_ERRORS, InputError, listing
from gazeprep.core.ids import find_participant, id_key
from gazeprep.core.recording import Recording
from gazeprep.parallel import Cache, file_hash, fingerprint
from gazeprep.pipeline.from_recordings import cut_and_join
from gazeprep.pipeline.from_tables import join_tables
from gazeprep.pipeline.labels import labelled_cells
from gazeprep.pipeline.logbook import ANYONE, Logbook
from gazeprep.pipeline.participant_tables import ParticipantTables, Source, participant_tables
from gazeprep.pipeline.paths import StudyFile
from gazeprep.pipeline.shared_stages import SharedStages
from gazeprep.readers import load_recordings
from gazeprep.settings import GazeSettings
from gazeprep.settings.areas import AreaSettings
from gazeprep.trials.logs.log import Log
from gazeprep.trials.logs.outcomes import Cells

UNNAMED = "participant"
# Beyond this, a participant's further files are read twice, so that memory follows one recording.
MAX_SAMPLES_HELD = 4_000_000
# Fewer fixations or samples than this could be alike by chance.
_MIN_FOR_SIGNATURE = 10


@dataclass(frozen=True)
class Job:
    """All that a result depends on, so that it can be its cache key.

    Attributes
    ----------
    hashes
        The content of the files, of their companions and of the layout.
    unseen_options
        What can be chosen though it is not on the screen.
    logs
        None without logs. Only the expected participant's, unless `has_all_logs`.
    is_alone
        No other job could claim a log whose participant matches no recording.
    contested_logs
        Logs whose id resembles that of several participants.
    """

    files: tuple[StudyFile | pd.DataFrame, ...]
    hashes: tuple[str | None, ...]
    settings: GazeSettings
    unseen_options: tuple[str, ...] = ()
    logs: Logbook | None = None
    has_all_logs: bool = False
    is_alone: bool = False
    contested_logs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Failure:
    file: str
    error: Exception
    paths: tuple[Path, ...] = ()
    participant: str | None = None

    @property
    def message(self) -> str:
        if isinstance(self.error, USER_ERRORS):
            return str(self.error)
        return (
            f"{self.file}: gazeprep failed on this file ({type(self.error).__name__}: {self.error}). "
            "Run it alone to see where, and please report it."
        )

    def __post_init__(self) -> None:
        # The traceback's frames would keep the whole recording in memory.
        traceback.clear_frames(self.error.__traceback__)


@dataclass
class Outcome:
    """`names` has everyone in the files, those who failed too. `copies` repeat a recording of the same person."""

    names: list[str] = field(default_factory=list)
    copies: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    participants: list[ParticipantTables] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    side_files: dict[Path, str | None] = field(default_factory=dict)
    log_of: dict[str, str] = field(default_factory=dict)
    needs_all_logs: bool = False

    @property
    def worth_keeping(self) -> bool:
        """A failure can come from the moment, such as a locked file, so it is tried again."""
        return not self.failures


@dataclass
class _Participant:
    """`is_file_name`: nothing but the file's name gives the id, so the log's id is the better one."""

    stages: SharedStages
    sources: list[Source] = field(default_factory=list)
    signatures: dict[str, str] = field(default_factory=dict)
    is_file_name: bool = False


def do_job(job: Job) -> Outcome:
    """Take files to dwells. A bad file or participant is recorded, and the others go on."""
    outcome = Outcome()
    return _process(job, _read(job, outcome), outcome)


def do_alike(jobs: Sequence[Job], cache: Cache) -> None:
    """Do jobs that read the same files in the same way, sharing what they can. `do_job` then finds each cached."""
    keys = [fingerprint(do_job, job) for job in jobs]
    if waiting := {key: job for key, job in zip(keys, jobs, strict=True) if key not in cache}:
        reading = Outcome()
        people = _read(jobs[0], reading, for_several=True)
        for key, job in waiting.items() if reading.worth_keeping else ():
            if (outcome := _process(job, people, deepcopy(reading))).worth_keeping:
                cache.put(key, outcome)


def _process(job: Job, people: Mapping[str, _Participant], outcome: Outcome) -> Outcome:
    outcome.names = list(people)
    log_keys = {name: _log_key(name, person, job, len(people)) for name, person in people.items()}
    if job.logs is not None and not job.has_all_logs and None in log_keys.values():
        return Outcome(outcome.names, needs_all_logs=True)
    outcome.log_of = {name: key for name, key in log_keys.items() if key is not None}

    @computed_once
    def cells_of_tables() -> Cells | None:
        recordings = [source.recording for person in people.values() for source in person.sources]
        logs = [log for key in outcome.log_of.values() if isinstance(log := (job.logs or {})[key], Log)]
        columns = [log.others for log in logs] or [recording.trial_variables for recording in recordings]
        return labelled_cells(
            recordings, (name for table in columns[:1] if table is not None for name in table), job.settings
        )

    for name, person in people.items():
        files = listing(dict.fromkeys(source.recording.file for source in person.sources))
        paths = tuple(dict.fromkeys(source.path for source in person.sources if source.path))
        try:
            log = _log(name, files, log_keys[name], job)
            participant = log_keys[name] or name if person.is_file_name else name
            if _are_tables(person.sources):
                work = partial(join_tables, participant, person.sources, log, cells_of_tables(), job.settings)
            else:
                work = partial(cut_and_join, participant, person.sources, log, job.settings, person.stages)
            joined, gaze = person.stages.result(AreaSettings, job.settings, work)
            tables = participant_tables(participant, joined, gaze, log, job.settings, job.unseen_options)
            outcome.participants.append(
                replace(tables, paths=paths, signatures=person.signatures, log_key=log_keys[name])
            )
            outcome.side_files |= {path: file_hash(path) for path in gaze.side_files}
        except Exception as error:
            outcome.failures.append(Failure(files, error, paths, name))
    return outcome


def _read(job: Job, outcome: Outcome, *, for_several: bool = False) -> dict[str, _Participant]:
    """Each participant's recordings, under the first spelling of their id."""
    people: dict[str, _Participant] = {}
    spellings: dict[object, str] = {}
    for source, file, stated, signature in _sources(job, outcome):
        written = stated or (file.stem if file else UNNAMED)
        name = spellings.setdefault(id_key(written), written)
        if name != written:
            outcome.notes.append(f"The participant '{written}' was taken to be '{name}'.")
        person = people.setdefault(name, _Participant(SharedStages(keep=for_several)))
        if signature in person.signatures:
            outcome.copies += [file.path] if file else []
            continue
        if signature:
            person.signatures[signature] = source.recording.label
        person.sources.append(source)
        person.is_file_name = not stated
    return people


def _sources(job: Job, outcome: Outcome) -> Iterator[tuple[Source, StudyFile | None, str | None, str | None]]:
    """Each recording, with its file, the id that the file or its pattern states, and its signature."""
    n_samples = 0
    for position, given in enumerate(job.files):
        file = given if isinstance(given, StudyFile) else None
        try:
            recordings = load_recordings(file.path if file else given, job.settings)
        except Exception as error:
            paths = (file.path,) if file else ()
            outcome.failures.append(Failure(str(file.path) if file else "the table", error, paths))
            continue
        holds_one_person = len({recording.participant for recording in recordings}) == 1
        only_in = file if len(recordings) == 1 else None
        while recordings:
            recording = recordings.pop(0)
            stated = (file and holds_one_person and file.participant) or recording.participant
            signature = _signature(recording, only_in)
            origin = (position, recording.participant)
            source = Source(recording, origin, file.path, file.block) if file else Source(recording, origin)
            n_samples += len(recording.samples)
            if only_in and len(job.files) > 1 and len(recording.samples) and n_samples > MAX_SAMPLES_HELD:
                source = source.set_aside()
            del recording
            yield source, file, stated, signature


def _signature(recording: Recording, only_in: StudyFile | None) -> str | None:
    """Equal for one recording in any format, as an EDF and its ASC export are."""
    if "trial" in recording.fixations:
        # Where the display sets the gaze, different people's looks are alike, so only a whole file tells.
        return file_hash(only_in.path) if only_in else None
    events, time = (
        (recording.fixations, "start_ms") if len(recording.fixations) else (recording.samples, "time_ms")
    )
    times, x, y = (events[name].to_numpy(float)[:100_000] for name in (time, "x", "y"))
    if (seen := np.isfinite(x + y)).sum() < _MIN_FOR_SIGNATURE:
        return None
    return hashlib.sha256(
        np.append(np.sort(times), [x[seen].mean(), y[seen].mean()]).round().tobytes()
    ).hexdigest()


def _are_tables(sources: Sequence[Source]) -> bool:
    kinds = {"trial" in source.recording.fixations for source in sources}
    if len(kinds) > 1:
        raise InputError(
            f"{listing(source.recording.file for source in sources)} mix recordings and fixation tables for one "
            "participant. Give only one kind."
        )
    return kinds.pop()


def _log_key(name: str, person: _Participant, job: Job, n_people: int) -> str | None:
    logs = job.logs or {}
    found = find_participant(name, logs.keys() - {ANYONE}, job.contested_logs)
    if (
        found is None
        and job.is_alone
        and n_people == len(logs) == 1
        and (ANYONE in logs or person.is_file_name)
    ):
        return next(iter(logs))
    return found


def _log(name: str, files: str, key: str | None, job: Job) -> Log | None:
    if job.logs is None:
        return None
    if key is None and ANYONE in job.logs:
        raise InputError(
            f"{files}: the run has several participants, and the log does not say whose rows it holds. "
            "Add a `participant` column, or give a log each, as in --behavior 'logs/{participant}.csv'."
        )
    if key is None:
        raise InputError(
            f"{files}: no log matches participant '{name}'; the logs have {listing(job.logs)}. "
            "Add the log, or set `file_pattern` so that the file's name gives the same id."
        )
    log = job.logs[key]
    if isinstance(log, InputError):
        raise log
    return log
