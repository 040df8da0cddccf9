"""Reading EyeLink files, beside eyelinkio (SR Research's own library) and pymovements.

pip install eyelinkio pymovements
"""

from __future__ import annotations

import gzip
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import gazeprep
from benchmarks.harness import GAZEPREP, SHARED, best_seconds, print_table, process_cost
from gazeprep.demo import simulate_session, write_session
from gazeprep.readers.eyelink import write_asc

LARGER_EDF = ["bino-remote-video", "mri-gamble", "mono-one-block", "mri-psychtoolbox", "mri-noisy-250hz"]
LARGER_ASC = ["antisaccade-one-block", "opensesame", "builder-pictures", "bino-track-loss", "freeview-bino"]

READ_AND_DETECT = """
import sys
import pymovements as pm
experiment = pm.Experiment(1920, 1080, 53, 30, distance_cm=66, origin="upper left", sampling_rate=1000)
gaze = pm.gaze.from_asc(sys.argv[1], experiment=experiment)
gaze.pix2deg()
gaze.pos2vel()
gaze.detect("ivt")
"""


@contextmanager
def silenced() -> Iterator[None]:
    """The vendor's library prints from C, past sys.stdout."""
    sys.stdout.flush()
    terminal = os.dup(1)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(terminal, 1)
        os.close(terminal)


def reading_row(path: Path, peer: Callable[[Path], object], target: int) -> list[object]:
    n_samples = len(gazeprep.read(path).samples)
    ours = best_seconds(lambda: gazeprep.read(path), 9)
    row = [path.name, f"{n_samples:,}", f"{ours * 1e3:.1f} ms"]
    try:
        with silenced():
            theirs = best_seconds(lambda: peer(path), 1 if n_samples > 10**6 else 2)
    except Exception as error:
        return [*row, f"fails ({type(error).__name__})", "-", f"{target}x"]
    return [*row, f"{theirs * 1e3:,.0f} ms", f"{theirs / ours:.0f}x", f"{target}x"]


def process_rows(asc: Path, folder: Path) -> Iterator[list[object]]:
    def ours(attempt: int, *flags: str) -> tuple[float, float]:
        # A new cache folder each time, so that no earlier result is reused.
        command = [*GAZEPREP, "run", asc, "--layout", "clothing", "--no-fit", "--no-report", *flags]
        cost = process_cost(
            [*command, "--out", folder / "out"], GAZEPREP_CACHE=str(folder / f"{flags}{attempt}")
        )
        return cost.seconds, cost.peak_mib

    theirs = process_cost([sys.executable, "-W", "ignore", "-c", READ_AND_DETECT, asc])
    for work, flags in ("the tracker's fixations", ()), ("detected fixations", ("--fixations", "detect")):
        seconds, peak_mib = min(ours(attempt, *flags) for attempt in range(3))
        yield [
            f"time, {work}",
            f"{seconds:.2f} s",
            f"{theirs.seconds:.1f} s",
            f"{theirs.seconds / seconds:.1f}x",
            "8x",
        ]
        memory = f"{peak_mib:.0f} MiB", f"{theirs.peak_mib:.0f} MiB", f"{theirs.peak_mib / peak_mib:.1f}x"
        yield [f"peak memory, {work}", *memory, "2x"]


def main() -> None:
    import eyelinkio
    import pymovements

    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        folder, session = Path(name), simulate_session()
        edf, _ = write_session(session, folder)
        write_asc(session.recording, asc := folder / "session.asc")
        edfs, ascs = [], []
        if SHARED.is_dir():
            edfs = [SHARED / f"eyelink/edf/{stem}.edf" for stem in LARGER_EDF]
            ascs = [folder / f"{stem}.asc" for stem in LARGER_ASC]
            for path in ascs:
                path.write_bytes(gzip.decompress((SHARED / f"eyelink/asc/{path.name}.gz").read_bytes()))

        def from_asc(path: Path) -> object:
            return pymovements.gaze.from_asc(path, events=True, messages=True, encoding="latin-1")

        print_table(
            ["EDF to tables", "samples", "gazeprep", "eyelinkio", "ratio", "target"],
            (reading_row(path, eyelinkio.read_edf, 100 if path == edf else 40) for path in [*edfs, edf]),
        )
        print_table(
            ["ASC to tables", "samples", "gazeprep", "pymovements", "ratio", "target"],
            (reading_row(path, from_asc, 30 if path == asc else 20) for path in [*ascs, asc]),
        )
        print_table(
            [
                "whole process, session.asc",
                "gazeprep, to features",
                "pymovements, to fixations",
                "ratio",
                "target",
            ],
            process_rows(asc, folder),
        )


if __name__ == "__main__":
    main()
