"""A whole simulated session: the tracker's recording and the experiment's log."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import aoi_layouts
from gazeprep.core.recording import Recording
from gazeprep.demo.scanpath import AREAS, CROSS_MS, PAUSE_MS, SCREEN, Scanpath
from gazeprep.demo.task import LAYOUT, simulate_choices
from gazeprep.demo.tracking import EYE, PX_PER_DEG, track
from gazeprep.pipeline.participant_tables import SIMULATED

NOTICE = f"{SIMULATED} demo: no person was recorded"

_FIRST_TRIAL_MS = 1_000_000
_BETWEEN_BLOCKS_MS = 80
_LAST_PIXEL = f"{SCREEN.width_px - 1:.0f} {SCREEN.height_px - 1:.0f}"
_SETUP_MESSAGES = [
    (900_000, NOTICE),
    (900_001, f"DISPLAY_COORDS 0 0 {_LAST_PIXEL}"),
    (950_000, "!CAL CALIBRATION HV9 R RIGHT   GOOD"),
    (980_000, "!CAL VALIDATION HV9 R RIGHT GOOD ERROR 0.31 avg. 0.58 max  OFFSET 0.10 deg. 2.9,-3.0 pix."),
]


class Session(NamedTuple):
    """`log` has `participant, trial, choice, rt_ms` and the values; a missed deadline leaves choice and RT empty."""

    recording: Recording
    log: pd.DataFrame


def simulate_session(participant: str = "demo", n_trials: int = 350, seed: int = 0) -> Session:
    """Simulate one participant in the clothing task with the parameters `TRUTH`, tracked at 1000 Hz.

    Parameters
    ----------
    participant
        Names the log's rows and the recording's file.
    n_trials
        How many choices are made.
    seed
        The same one gives the same session.

    Returns
    -------
    Session
        The tracker's `recording` and the experiment's `log`.

    Examples
    --------
    >>> simulate_session("p1", n_trials=3).log["trial"].tolist()
    [1, 2, 3]
    """
    rng = np.random.default_rng(seed)
    deadline_ms = aoi_layouts.load(LAYOUT).deadline_ms
    assert deadline_ms is not None
    trials, dwells = simulate_choices(participant, n_trials, rng)
    looks = _looks_by_trial(dwells)
    scanpath, messages, blocks, rows = Scanpath(rng), list(_SETUP_MESSAGES), [], trials.to_dict("records")
    start_ms = _FIRST_TRIAL_MS
    for row in rows:
        own, answered = looks[row["trial"]], pd.notna(row["choice"])
        shown_ms = scanpath.add_trial(
            start_ms, own, own[-1][2] if answered else round(deadline_ms), deadline_ms
        )
        row["rt_ms"] = shown_ms if answered else np.nan
        messages += _trial_messages(row, start_ms, shown_ms)
        blocks.append((start_ms, start_ms + CROSS_MS + shown_ms + PAUSE_MS))
        start_ms = blocks[-1][1] + _BETWEEN_BLOCKS_MS
    recording = Recording(
        file=f"{participant}.edf",
        format="simulated",
        **track(np.array(scanpath.fixations), np.array(blocks, float), rng),
        messages=pd.DataFrame(messages, columns=["time_ms", "text"]).astype({"time_ms": float}),
        blocks=pd.DataFrame(blocks, columns=["start_ms", "end_ms"], dtype=float),
        screen=SCREEN,
        tracker_px_per_deg=PX_PER_DEG,
        rate_hz=1000.0,
        eye=EYE,
    )
    return Session(recording, pd.DataFrame(rows))


def _looks_by_trial(dwells: pd.DataFrame) -> dict[int, list[tuple[str, int, int]]]:
    """Each trial's dwells as (area, start, stop), in the tracker's whole milliseconds."""
    looks = defaultdict(list)
    columns = (dwells[name].tolist() for name in ("trial", "option", "attribute", "start_ms", "duration_ms"))
    for trial, option, attribute, start_ms, duration_ms in zip(*columns, strict=True):
        looks[trial].append(
            (f"{option}_{attribute}", round(start_ms), round(start_ms) + max(round(duration_ms), 1))
        )
    return looks


def _trial_messages(row: dict[str, Any], start_ms: int, shown_ms: int) -> list[tuple[int, str]]:
    onset_ms = start_ms + CROSS_MS
    offset_ms, end_ms = onset_ms + shown_ms, onset_ms + shown_ms + PAUSE_MS
    answered = pd.notna(row["choice"])
    # Data Viewer writes a missing value as a full stop.
    variables = {
        name: value if pd.notna(value) else "." for name, value in row.items() if name != "participant"
    }
    return [
        (start_ms - 10, f"TRIALID {variables.pop('trial')}"),
        (start_ms - 1, "RECCFG CR 1000 2 1 R"),
        (start_ms - 1, f"GAZE_COORDS 0 0 {_LAST_PIXEL}"),
        (start_ms, "fixation_cross"),
        (onset_ms, "stimulus_onset"),
        *(
            (onset_ms, f"!V IAREA RECTANGLE {number} {' '.join(map(str, box))} {area}")
            for number, (area, box) in enumerate(AREAS.items(), 1)
        ),
        (offset_ms, "response" if answered else "timeout"),
        *((end_ms + 2, f"!V TRIAL_VAR {name} {value}") for name, value in variables.items()),
        (end_ms + 5, "TRIAL_RESULT 0"),
    ]
