"""Whole runs through the command line, beside pymovements: pip install pymovements

    python -m benchmarks.study [peer] [cores] [first-run] [robustness] [large] [--method M] [--before DIR] [--repeats N]

By default `peer` and `cores`. `first-run` and `robustness` are timed beside release 0.1.0, checked out in DIR, with its
two methods. `large` is a study of 280 participants, whose recordings take 7 GB of disk.
"""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.eyelink import READ_AND_DETECT
from benchmarks.harness import CHECKOUT, GAZEPREP, Cost, print_table, process_cost
from gazeprep.demo import simulate_session
from gazeprep.readers.eyelink import write_asc, write_edf

N_FEW, N_PARTICIPANTS = 6, 28
N_PEER_FILES = 4
CORES = 2
ONE = "usual/p0.edf"
FEATURES, CONDITIONS = ("--no-fit", "--no-report"), ("--condition", "half", "--vary", "theta")


def write_studies(folder: Path, n_participants: int, n_for_peer: int) -> None:
    """The study `large` has everyone, `usual` the first 28 and `few` six. Every log has a condition."""
    for study in ("few", "usual", "large"):
        (folder / study).mkdir()
    for number in range(n_participants):
        recording, log = simulate_session(seed=100 + number)
        edf, csv = folder / f"large/p{number}.edf", folder / f"large/p{number}.csv"
        write_edf(recording, edf)
        log.drop(columns="participant").assign(half=log["trial"] % 2).to_csv(csv, index=False)
        if number < n_for_peer:
            write_asc(recording, folder / f"p{number}.asc")
        for study, size in {"few": N_FEW, "usual": N_PARTICIPANTS}.items():
            for file in (edf, csv) if number < size else ():
                (folder / study / file.name).hardlink_to(file)


@dataclass(frozen=True)
class Bench:
    folder: Path
    method: str
    repeats: int
    before: Path | None

    def command(self, *words: object, **environment: str) -> Cost:
        with chdir(self.folder):  # Python would import from the working folder before any other checkout.
            environment = {"GAZEPREP_CACHE": "cache", "PYTHONPATH": str(CHECKOUT)} | environment
            return process_cost([*GAZEPREP, *words], **environment)

    def run(self, data: str, *flags: object, fresh: bool = True, **environment: str) -> Cost:
        if fresh:
            for earlier in ("out", "cache"):
                shutil.rmtree(self.folder / earlier, ignore_errors=True)
        logs = Path(data).with_suffix(".csv") if data == ONE else f"{data}/{{participant}}.csv"
        return self.command(
            "run", data, "--behavior", logs, "--layout", "clothing", "--out", "out", *flags, **environment
        )

    def fitted(self, data: str, *flags: object, fresh: bool = True) -> Cost:
        return self.fastest(lambda: self.run(data, "--method", self.method, *flags, fresh=fresh))

    def fastest(self, work: Callable[[], Cost]) -> Cost:
        return min((work() for _ in range(self.repeats)), key=lambda cost: cost.seconds)

    def first_run(self, *flags: object, **environment: str) -> Cost:
        with tempfile.TemporaryDirectory() as empty:
            return self.run(ONE, *flags, NUMBA_CACHE_DIR=empty, **environment)

    def robustness(self, data: str, *flags: object, **environment: str) -> Cost:
        self.run(data, "--method", "both", **environment)
        return self.command("robustness", "out", *flags, **environment)

    def beside_before(self, work: str, cost: Callable[..., Cost], target: str) -> list[str]:
        now, before = (
            self.fastest(partial(cost, PYTHONPATH=str(own))).seconds for own in (CHECKOUT, self.before)
        )
        return row(work, now, "0.1.0", before, target)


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


def peer_rows(bench: Bench) -> Iterator[list[str]]:
    theirs = bench.fastest(partial(peer, bench.folder / "p0.asc")).seconds
    cold, warm = bench.first_run("--method", bench.method), bench.fitted(ONE)
    yield row("one participant, the first run after install", cold.seconds, "pymovements", theirs, "<= 4x")
    yield row("one participant, with the fits and the report", warm.seconds, "pymovements", theirs, "<= 0.5x")
    usual, theirs = bench.fastest(partial(bench.run, "usual", *FEATURES)), peer_study_seconds(bench.folder)
    yield row("28 participants, to features", usual.seconds, "pymovements", theirs, ">= 30x")


def core_rows(bench: Bench) -> Iterator[list[str]]:
    bench.run(ONE, "--method", bench.method)  # so that all is compiled
    serial, both = (bench.fitted("usual", "--jobs", jobs) for jobs in (1, CORES))
    yield row("28 participants with fits, two cores", both.seconds, "one core", serial.seconds, ">= 1.8x")
    rerun = bench.fitted("usual", "--jobs", CORES, fresh=False)
    yield row("the same again, nothing changed", rerun.seconds, "first run", both.seconds, "<= 0.05x")


def first_run_rows(bench: Bench) -> Iterator[list[str]]:
    work = partial(bench.first_run, "--method", "both")
    yield bench.beside_before("one participant, two fits, nothing compiled", work, ">= 1.3x")


def robustness_rows(bench: Bench) -> Iterator[list[str]]:
    for checkout in (CHECKOUT, bench.before):  # so that all detectors are compiled
        bench.robustness(ONE, "--no-fit", PYTHONPATH=str(checkout))
    yield bench.beside_before("robustness, one participant", partial(bench.robustness, ONE), ">= 3x")
    yield bench.beside_before("robustness, six participants", partial(bench.robustness, "few"), ">= 3x")


def large_rows(bench: Bench) -> Iterator[list[str]]:
    bench.run(ONE, "--method", bench.method)
    usual, large = (bench.run(study, "--method", bench.method, *CONDITIONS) for study in ("usual", "large"))
    yield row("280 participants, with fits and conditions", large.seconds, "28", usual.seconds, "<= 11x")
    yield row("the same, peak memory", large.peak_mib, "28", usual.peak_mib, "<= 1.5x", "MiB")


# Each part's rows, and how many participants it needs.
PARTS = {
    "peer": (peer_rows, N_PARTICIPANTS),
    "cores": (core_rows, N_PARTICIPANTS),
    "first-run": (first_run_rows, 1),
    "robustness": (robustness_rows, N_FEW),
    "large": (large_rows, 10 * N_PARTICIPANTS),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["peer", "cores"])
    parser.add_argument("--method", default="all")
    parser.add_argument("--before", type=lambda name: Path(name).resolve(), metavar="DIR")
    parser.add_argument("--repeats", type=int, default=1, metavar="N")
    given = parser.parse_args()
    if not set(given.parts) <= PARTS.keys():
        parser.error(f"The parts are {', '.join(PARTS)}.")
    if {"first-run", "robustness"} & set(given.parts) and not given.before:
        parser.error("first-run and robustness need --before.")
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(Path(name), given.method, given.repeats, given.before)
        n_participants = max(PARTS[part][1] for part in given.parts)
        write_studies(bench.folder, n_participants, N_PEER_FILES if "peer" in given.parts else 0)
        rows = (own for part in given.parts for own in PARTS[part][0](bench))
        print_table(["work", "gazeprep", "beside", "ratio", "target"], rows)


if __name__ == "__main__":
    main()
