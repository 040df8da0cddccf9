"""The main commands and public functions, on one participant of 35, 350 and 3,500 trials."""

from __future__ import annotations

import shlex
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import aoi_layouts
import gazeprep
import maaddm_bridge
from benchmarks.harness import GAZEPREP, best_seconds, print_table, process_cost
from gazeprep.demo import TRUTH, simulate_session, write_session

SIZES = (35, 350, 3500)
COMMANDS = (
    "--help",
    "layout list",
    "inspect session.edf",
    "convert session.edf --out tables",
    "layout show clothing session.edf",
    "layout propose session.edf --layout clothing",
    "run session.edf --layout clothing --no-fit --no-report --out features --exclude none",
    "run session.edf --layout clothing --out out --exclude none",
    "fit out --maximum-likelihood --out best",
    "compare out",
    "simulate out",
    "recover out --participants 6",
    "analyze out --no-compare",
    "robustness features",
    "export out --to hssm",
)


def command_cost(line: str, folder: Path, **environment: str) -> str:
    shutil.rmtree(folder / "cache", ignore_errors=True)
    with chdir(folder):
        cost = process_cost([*GAZEPREP, *shlex.split(line)], GAZEPREP_CACHE="cache", **environment)
    return f"{cost.seconds:.2f} s, {cost.peak_mib:.0f} MiB"


def command_rows(folders: list[Path], with_cold: bool) -> Iterator[list[str]]:
    for number, line in enumerate(COMMANDS):
        warm = [command_cost(line, folder) for folder in folders]
        empty = str(folders[0] / f"nothing compiled {number}")
        cold = [command_cost(line, folders[1], NUMBA_CACHE_DIR=empty).partition(",")[0]] if with_cold else []
        yield [f"`{line.partition(' --out')[0]}`", *warm, *cold]


def functions(folder: Path) -> dict[str, Callable[[], object]]:
    recording = gazeprep.read(folder / "session.edf")
    trials, dwells = gazeprep.load(folder / "out").model_tables()
    values = {name: value for name, value in TRUTH.items() if name != "gamma"}
    return {
        "gazeprep.read": lambda: gazeprep.read(folder / "session.edf"),
        "gazeprep.detect_fixations": lambda: gazeprep.detect_fixations(recording.samples, recording.screen),
        "gazeprep.run(no_fit=True)": lambda: gazeprep.run(folder / "session.edf", "clothing", no_fit=True),
        "gazeprep.load": lambda: gazeprep.load(folder / "out"),
        "aoi_layouts.load": lambda: aoi_layouts.load("clothing"),
        "maaddm_bridge.simulate": lambda: maaddm_bridge.simulate(trials, values, dwells),
        "maaddm_bridge.log_likelihood": lambda: maaddm_bridge.log_likelihood(trials, dwells, values),
        "maaddm_bridge.fit": lambda: maaddm_bridge.fit(trials, dwells),
    }


def function_rows(folders: list[Path]) -> Iterator[list[str]]:
    by_size = [functions(folder) for folder in folders]
    for name in by_size[0]:
        yield [f"`{name}`", *(f"{1000 * best_seconds(calls[name], 2):,.1f} ms" for calls in by_size)]


def main() -> None:
    warnings.simplefilter("ignore", gazeprep.DataWarning)
    sizes, with_cold = [f"{size:,} trials" for size in SIZES], "--warm-only" not in sys.argv
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, str(size)) for size in SIZES]
        for size, folder in zip(SIZES, folders, strict=True):
            folder.mkdir()
            write_session(simulate_session(n_trials=size, seed=size), folder)
        print_table(
            ["command", *sizes, *["350, nothing compiled"] * with_cold], command_rows(folders, with_cold)
        )
        print_table(["function, warm", *sizes], function_rows(folders))


if __name__ == "__main__":
    main()
