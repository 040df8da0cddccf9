"""A recording from trials that each have their own clock, as a browser logs webcam gaze."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gazeprep.core.account import Account
from gazeprep.core.array_types import Floats, Ints
from gazeprep.core.frames import frame_of, text_column
from gazeprep.core.recording import Recording
from gazeprep.core.screen import Screen

# A name, and the left, top, right and bottom edge.
Target = tuple[str, float, float, float, float]
_BETWEEN_TRIALS_MS = 1000.0


@dataclass(frozen=True, kw_only=True)
class WebcamTrials:
    """One person's trials.

    Attributes
    ----------
    trial, time_ms, x, y
        For each sample: its trial's place in `ids`, its time from that trial's onset, and window pixels.
    lasted_ms
        How long each trial is known to have lasted, besides what its samples show.
    variables
        The log's columns: a cell for each trial, or None.
    validations
        By the place of the trial that follows it: a validation's `error_px` and `in_roi`.
    """

    ids: Sequence[str]
    trial: Ints
    time_ms: Floats
    x: Floats
    y: Floats
    screen: Screen | None
    targets: Sequence[Sequence[Target]]
    lasted_ms: Floats | None = None
    variables: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    validations: Mapping[int, dict[str, float]] = field(default_factory=dict)

    def recording(
        self,
        *,
        file: str,
        format: str,
        participant: str | None,
        name: str | None = None,
        warnings: tuple[str, ...] = (),
        left_out: Account = (),
    ) -> Recording:
        """Lay the trials end to end, a second apart, and mark them as an EyeLink experiment would."""
        trial, time_ms, n_trials = self.trial, self.time_ms, len(self.ids)
        first_ms, last_ms = np.zeros((2, n_trials))
        np.minimum.at(first_ms, trial, time_ms)
        np.maximum.at(last_ms, trial, time_ms)
        last_ms = last_ms if self.lasted_ms is None else np.fmax(last_ms, self.lasted_ms)
        rooms_ms = np.ceil(last_ms) - np.floor(first_ms) + _BETWEEN_TRIALS_MS
        onsets_ms = rooms_ms.cumsum() - np.ceil(last_ms)
        time_ms = time_ms + onsets_ms[trial]
        order = np.argsort(time_ms, kind="stable")
        samples = {"time_ms": time_ms[order], "x": self.x[order], "y": self.y[order]}
        steps_ms = np.diff(samples["time_ms"])[np.diff(trial[order]) == 0]
        validations = [
            {"time_ms": float(onsets_ms[place]), **errors}
            for place, errors in sorted(self.validations.items())
            if place < n_trials
        ]
        return Recording(
            samples=frame_of(samples | {"pupil": np.full(len(order), np.nan)}),
            messages=frame_of(self._messages(onsets_ms, onsets_ms + last_ms)),
            blocks=frame_of({"start_ms": onsets_ms + first_ms, "end_ms": onsets_ms + last_ms}),
            screen=self.screen,
            rate_hz=round(1000 / float(steps_ms.mean()), 1) if steps_ms.any() else None,
            details={"webcam": True, "validations": validations},
            file=file,
            format=format,
            participant=participant,
            name=name,
            warnings=warnings,
            left_out=left_out,
        )

    def _messages(self, onsets_ms: Floats, ends_ms: Floats) -> dict[str, Any]:
        variables = [
            ("!V TRIAL_VAR {} ".format("_".join(name.replace("=", " ").split())), cells)
            for name, cells in self.variables.items()
        ]
        texts: list[str] = []
        times_ms: list[float] = []
        for place, (onset_ms, end_ms) in enumerate(zip(onsets_ms.tolist(), ends_ms.tolist(), strict=True)):
            texts += [f"TRIALID {self.ids[place]}", "stimulus_onset"]
            texts += [
                f"!V IAREA RECTANGLE {number} {left:.1f} {top:.1f} {right:.1f} {bottom:.1f} {name}"
                for number, (name, left, top, right, bottom) in enumerate(self.targets[place], 1)
            ]
            texts += [start + cell for start, cells in variables if (cell := cells[place]) is not None]
            times_ms += [*[onset_ms] * (len(texts) - len(times_ms)), end_ms]
            texts.append("TRIAL_RESULT")
        return {"time_ms": np.array(times_ms), "text": text_column(texts)}
