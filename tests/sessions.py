"""Small sessions whose right answers are known, written as the files that a lab would have."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

CENTRES = {
    ("left", "a"): (480, 300),
    ("left", "b"): (480, 780),
    ("right", "a"): (1440, 300),
    ("right", "b"): (1440, 780),
}
CELLS = list(CENTRES)
CROSS = (960, 540)
SACCADE_MS = 30


@dataclass
class Trial:
    """`looks` is a list of (cell or position, duration in ms)."""

    number: object
    looks: list
    choice: str = "left"
    values: tuple = (1, 4, 7, 10)

    @property
    def rt_ms(self):
        return sum(duration + SACCADE_MS for _, duration in self.looks)


@dataclass
class Session:
    trials: list
    cross_ms: int = 0
    feedback_ms: int = 0
    onset_message: str | None = None
    response_message: str | None = None
    with_variables: bool = False
    onsets_ms: list = field(default_factory=list)

    @classmethod
    def random(cls, n_trials=12, seed=0, first=1, **design):
        rng = np.random.default_rng(seed)
        trials = []
        for number in range(first, first + n_trials):
            cells = np.cumsum(rng.integers(1, 4, rng.integers(3, 9))) % 4
            looks = [(CELLS[cell], int(rng.integers(120, 600))) for cell in cells]
            values = tuple(int(value) for value in rng.integers(1, 11, 4))
            lead = values[0] + values[1] - values[2] - values[3] + rng.normal(0, 3)
            trials.append(Trial(number, looks, "left" if lead > 0 else "right", values))
        return cls(trials, **design)

    def log(self, participant="p1"):
        return pd.DataFrame(
            {"participant": participant, "trial": trial.number, "choice": trial.choice, "rt_ms": trial.rt_ms}
            | {f"value_{o}_{a}": value for (o, a), value in zip(CELLS, trial.values, strict=True)}
            for trial in self.trials
        )

    def shares(self):
        rows = [
            {f"gaze_{o}_{a}": sum(ms for cell, ms in trial.looks if cell == (o, a)) for o, a in CELLS}
            for trial in self.trials
        ]
        return pd.DataFrame(rows).pipe(lambda table: table.div(table.sum(axis=1), axis=0))

    def fixation_table(self, participant="p1"):
        return pd.DataFrame(
            {
                "participant": participant,
                "trial": trial.number,
                "option": o,
                "attribute": a,
                "duration_ms": ms,
            }
            for trial in self.trials
            for (o, a), ms in trial.looks
        )

    def write(self, path, start_ms=10_000, mirrored=False):
        """Write an events-only ASC file at 1000 Hz."""
        lines, now = [], start_ms
        self.onsets_ms = []

        def send(text):
            lines.append(f"MSG\t{now} {text}")

        def fixate(place, duration):
            nonlocal now
            x, y = CENTRES.get(place, place)
            x = 1920 - x if mirrored else x
            lines.append(f"EFIX R {now}\t{now + duration - 1}\t{duration}\t{x:.1f}\t{y:.1f}\t900")
            now += duration

        send("DISPLAY_COORDS 0 0 1919 1079")
        lines += [
            f"START\t{now} \tRIGHT\tEVENTS",
            "EVENTS\tGAZE\tRIGHT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2",
        ]
        for trial, row in zip(self.trials, self.log().to_dict("records"), strict=True):
            send(f"TRIALID {trial.number}")
            if self.cross_ms:
                fixate(CROSS, self.cross_ms)
            self.onsets_ms.append(now)
            if self.onset_message:
                send(self.onset_message)
            for place, duration in trial.looks:
                now += SACCADE_MS
                fixate(place, duration)
            if self.response_message:
                send(self.response_message)
            if self.feedback_ms:
                fixate(CELLS[0], self.feedback_ms)
            for name in list(row)[2:] if self.with_variables else ():
                send(f"!V TRIAL_VAR {name} {row[name]}")
            send("TRIAL_RESULT 0")
            now += 500
        lines.append(f"END\t{now} \tEVENTS\tRES\t40.00\t40.00")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("** CONVERTED FROM session.edf\n**\n\n" + "\n".join(lines) + "\n", encoding="utf-8")
        return path


def write_study(folder, n_participants, n_trials=12):
    """Recordings `data/p<n>.asc` and logs `logs/p<n>.csv`; gives the matching flags of `gazeprep run`."""
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    for number in range(1, n_participants + 1):
        session = Session.random(n_trials, seed=number)
        session.write(folder / "data" / f"p{number}.asc")
        session.log(f"p{number}").to_csv(folder / "logs" / f"p{number}.csv", index=False)
    return [folder / "data", "--layout", "2x2", "--behavior", folder / "logs" / "{participant}.csv"]


def snapshot(folder):
    """The content of every file in a folder that a user sees."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        path.as_posix(): (folder / path).read_bytes() for path in files if not path.parts[0].startswith(".")
    }
