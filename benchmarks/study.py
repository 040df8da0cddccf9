"""Whole runs through the command line, beside pymovements: pip install pymovements"""

from __future__ import annotations

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.eyelink import READ_AND_DETECT
from benchmarks.harness import GAZEPREP, Cost, print_table, process_cost
from gazeprep.demo import simulate_session
from gazeprep.readers.eyelink import write_asc, write_edf

N_PARTICIPANTS = 28
N_PEER_FILES = 4
CORES = 2


def write_studies(folder: Path) -> None:
    """28 different participants, and a study ten times that size that links each of them ten times."""
    for study in ("usual", "large"):
        (folder / study).mkdir()
    for number in range(N_PARTICIPANTS):
        recording, log = simulate_session(seed=100 + number)
        edf, csv = folder / f"usual/p{number}.edf", folder / f"usual/p{number}.csv"
        write_edf(recording, edf)
        log.drop(columns="participant").to_csv(csv, index=False)
        if number < N_PEER_FILES:
            write_asc(recording, folder / f"p{number}.asc")
        for copy in range(10):
            for file in (edf, csv):
                (folder / f"large/p{number * 10 + copy}{file.suffix}").hardlink_to(file)


def run(folder: Path, data: str, *flags: object, fresh: bool = True, **environment: str) -> Cost:
    if fresh:
        for earlier in ("out", "cache"):
            shutil.rmtree(folder / earlier, ignore_errors=True)
    inputs = folder / data
    logs = inputs / "{participant}.csv" if inputs.is_dir() else inputs.with_suffix(".csv")
    command = [*GAZEPREP, "run", inputs, "--behavior", logs, "--layout", "clothing", "--out", folder / "out"]
    return process_cost([*command, *flags], GAZEPREP_CACHE=str(folder / "cache"), **environment)


def peer(asc: Path, **environment: str) -> Cost:
    return process_cost([sys.executable, "-c", READ_AND_DETECT, asc], **environment)


def peer_study_seconds(folder: Path) -> float:
    """A file on each core at a time, scaled up from four files."""
    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as threads:
        list(threads.map(lambda asc: peer(asc, POLARS_MAX_THREADS="1"), folder.glob("*.asc")))
    return (time.perf_counter() - start) * N_PARTICIPANTS / N_PEER_FILES


def row(work: str, ours: float, beside: str, other: float, target: str, unit: str = "s") -> list[str]:
    ratio = other / ours if target.startswith(">") else ours / other
    return [work, f"{ours:.4g} {unit}", f"{beside}: {other:.4g} {unit}", f"{ratio:.3g}x", target]


def fastest(*arguments: object, **options: bool) -> Cost:
    return min((run(*arguments, **options) for _ in range(3)), key=lambda cost: cost.seconds)


def rows(folder: Path) -> Iterator[list[str]]:
    one, features = "usual/p0.edf", ("--no-fit", "--no-report")
    theirs = min(peer(folder / "p0.asc").seconds for _ in range(2))
    cold = run(folder, one, NUMBA_CACHE_DIR=str(folder / "nothing compiled"))
    yield row("one participant, the first run after install", cold.seconds, "pymovements", theirs, "<= 4x")
    yield row(
        "one participant, with both fits and the report",
        fastest(folder, one).seconds,
        "pymovements",
        theirs,
        "<= 1x",
    )
    usual = fastest(folder, "usual", *features)
    yield row(
        "28 participants, to features", usual.seconds, "pymovements", peer_study_seconds(folder), ">= 30x"
    )
    large = run(folder, "large", *features)
    yield row("280 participants, to features", large.seconds, "28", usual.seconds, "<= 11x")
    yield row("280 participants, to features: memory", large.peak_mib, "28", usual.peak_mib, "<= 1.5x", "MiB")
    serial, both = fastest(folder, "usual", "--jobs", 1), fastest(folder, "usual", "--jobs", CORES)
    yield row("28 participants with fits, two cores", both.seconds, "one core", serial.seconds, ">= 1.7x")
    rerun = fastest(folder, "usual", "--jobs", CORES, fresh=False)
    yield row("the same again, nothing changed", rerun.seconds, "first run", both.seconds, "<= 0.05x")
    if "--large-fits" in sys.argv:
        large = run(folder, "large", "--jobs", CORES)
        yield row("280 participants with fits", large.seconds, "28", both.seconds, "<= 11x")
        yield row("280 participants with fits: memory", large.peak_mib, "28", both.peak_mib, "<= 1.5x", "MiB")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        write_studies(Path(name))
        print_table(["work", "gazeprep", "beside", "ratio", "target"], rows(Path(name)))


if __name__ == "__main__":
    main()
