"""Every command and public function, at a small size, a usual one and ten times that.

    python -m benchmarks.sweep [--before DIR] [--only REGEX] [--sizes small usual large] [--warm-only]

One simulated participant has 35, 350 or 3,500 trials. The real study is the choices of a liked snack in Sepulveda
et al. (2020), with 3, 31 or 310 participants. A real EDF and a real Pro Lab export are the same at every size.
`--before` times another checkout beside this one, on the same files.
"""

from __future__ import annotations

import argparse
import gzip
import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import typer

import aoi_layouts
import gazeprep
import maaddm_bridge
from benchmarks.harness import CHECKOUT, GAZEPREP, SHARED, Cost, has_one_core, print_table, process_cost
from gazeprep.cli import build_app
from gazeprep.demo import simulate_session, write_session

PACKAGES = (gazeprep, maaddm_bridge, aoi_layouts)
N_TRIALS = {"small": 35, "usual": 350, "large": 3500}
N_PARTICIPANTS = {"small": 3, "usual": 31, "large": 310}
SNACKS = SHARED / "choice/sepulveda_2020"
REAL_EDF, REAL_EXPORT = (
    SHARED / "eyelink/edf/mri-gamble.edf",
    SHARED / "tobii/files/prolab_food_decision.tsv.gz",
)

SESSION, STUDY = "session.edf --layout clothing --exclude none", "fixations.csv --behavior trials.csv"
# The output folders that commands start from.
FOLDERS = {
    "features": f"run {SESSION} --no-fit --no-report",
    "fitted": f"run {SESSION} --method both",
    "study": f"run {STUDY} --method static",
}
COMMANDS = (
    "--help",
    "demo --out new",
    "layout list",
    "layout show clothing session.edf --out new.png",
    "layout propose session.edf --layout clothing --out new.toml",
    "inspect session.edf",
    "inspect lab",
    "inspect real.edf",
    "inspect real.tsv",
    "convert session.edf --out new",
    "convert real.tsv --out new",
    f"run {SESSION} --no-fit --no-report --out new",
    f"run {SESSION} --method both --out new",
    f"run {SESSION} --out new",
    "fit fitted --maximum-likelihood --out new",
    "compare fitted",
    "sensitivity fitted",
    "simulate fitted",
    "recover fitted --participants 6",
    "analyze fitted --no-compare",
    "robustness features --no-fit",
    "robustness features --method both",
    "robustness features",
    "export fitted --to hssm",
    f"run {STUDY} --no-fit --no-report --out new",
    f"run {STUDY} --method both --out new",
    f"run {STUDY} --out new",
    "fit study --hierarchical --method static --out new",
    "robustness study --no-fit",
    "analyze study --no-compare",
    "regress study 'log(rt_ms) ~ abs(value_advantage)'",
    "match study --group half --on rt_ms",
    "export study --to hssm",
)

SETUP = """
import aoi_layouts, gazeprep, maaddm_bridge, gazeprep.report, gazeprep.robustness
from gazeprep.demo import TRUTH, simulate_session
recording, results = gazeprep.read("session.edf"), gazeprep.load("fitted")
trials, dwells = results.model_tables()
values = {name: TRUTH[name] for name in ("d", "t_er", "sigma", "omega", "theta", "phi")}
estimates, layout = results.fit.parameters, aoi_layouts.load("clothing").on_screen(1920, 1080)
"""
CALLS = (
    "gazeprep.read('session.edf')",
    "gazeprep.read_all('session.edf')",
    "gazeprep.detect_fixations(recording.samples, recording.screen)",
    "gazeprep.detect_events(recording.samples, recording.screen)",
    "gazeprep.run('session.edf', 'clothing', no_fit=True)",
    "gazeprep.load('fitted')",
    "gazeprep.fit(results, jobs=1)",
    "gazeprep.compare(results, jobs=1)",
    "gazeprep.sensitivity(results, jobs=1)",
    "gazeprep.simulate(results)",
    "gazeprep.recover(results, participants=3, jobs=1)",
    "gazeprep.analyze(results, no_compare=True)",
    "gazeprep.regress(gazeprep.load('study'), 'log(rt_ms) ~ abs(value_advantage)')",
    "gazeprep.match_participants(gazeprep.load('study'), group='half', on=['rt_ms'])",
    "gazeprep.export(results, 'hssm')",
    "gazeprep.robustness.check_robustness(results, no_fit=True, jobs=1)",
    "gazeprep.report.render(results)",
    "simulate_session(n_trials=len(results.trials))",
    "aoi_layouts.preset_names()",
    "aoi_layouts.load('clothing')",
    "layout.locate(recording.fixations['x'], recording.fixations['y'])",
    "maaddm_bridge.simulate(trials, values, dwells)",
    "maaddm_bridge.log_likelihood(trials, dwells, values)",
    "maaddm_bridge.log_posteriors(trials, dwells)",
    "maaddm_bridge.option_worth(trials, values)",
    "maaddm_bridge.fit(trials, dwells, method='both')",
    "maaddm_bridge.fit(trials, dwells)",
    "maaddm_bridge.compare(trials, dwells)",
    "maaddm_bridge.check_model(trials, dwells, estimates)",
    "maaddm_bridge.recover(trials, dwells, values, n_participants=3, method='both')",
    "maaddm_bridge.group_estimates(*(s := gazeprep.load('study')).model_tables(), s.fit.parameters)",
)
# Runs in the checkout that is timed, so it imports nothing from this one.
TIMER = """
import json, sys, time, timeit, warnings
warnings.simplefilter("ignore")
exec(sys.argv[2])
seconds = {}
for call in sys.argv[3:]:
    timer = timeit.Timer(call, timer=getattr(time, sys.argv[1]), globals=globals())
    try:
        times = timer.repeat(2, 1)
        seconds[call] = min(times + timer.repeat(min(int(0.3 / (times[1] + 1e-6)), 20), 1))
    except Exception as error:
        print(call, repr(error), file=sys.stderr)
print(json.dumps(seconds))
"""


class Bench(NamedTuple):
    """A checkout, and a folder with the inputs of one size."""

    checkout: Path
    folder: Path

    def prepare(self, text: str) -> None:
        """Make the output folders that a command or call names."""
        for name, line in FOLDERS.items():
            if re.search(rf"(?<![-.]){name}\b", text) and not (self.folder / name).exists():
                self.cost(f"{line} --out {name}", prepare=False)

    def cost(self, line: str, *, prepare: bool = True, **environment: str) -> Cost | None:
        """None where it fails, as in a checkout that has no such command."""
        if prepare:
            self.prepare(line)
        for earlier in ("cache", "new"):
            shutil.rmtree(self.folder / earlier, ignore_errors=True)
        environment |= {"GAZEPREP_CACHE": "cache", "PYTHONPATH": str(self.checkout)}
        try:
            with chdir(self.folder):
                return process_cost([*GAZEPREP, *shlex.split(line)], **environment)
        except RuntimeError as error:
            if self.checkout == CHECKOUT:
                print(line, error, file=sys.stderr)
            return None

    def warm_cost(self, line: str) -> Cost | None:
        """A run that had to compile is repeated."""
        self.prepare(line)
        start = time.time()
        cost = self.cost(line)
        indexes = (path for package in PACKAGES for path in (self.checkout / package.__name__).rglob("*.nbi"))
        return self.cost(line) if any(path.stat().st_mtime > start for path in indexes) else cost

    def seconds(self, calls: list[str]) -> dict[str, float]:
        self.prepare(" ".join([SETUP, *calls]))
        environment = os.environ | {"PYTHONPATH": str(self.checkout)}
        clock = "process_time" if has_one_core() else "perf_counter"
        command = [sys.executable, "-c", TIMER, clock, SETUP, *calls]
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        if self.checkout == CHECKOUT and done.stderr.strip():
            print(done.stderr, file=sys.stderr)
        return json.loads(done.stdout)


def write_inputs(folder: Path, size: str) -> None:
    edf, log = write_session(simulate_session(n_trials=N_TRIALS[size], seed=N_TRIALS[size]), folder)
    (folder / "lab").mkdir()
    for file in (edf, log):
        (folder / "lab" / file.name).hardlink_to(file)
    shutil.copyfile(REAL_EDF, folder / "real.edf")
    (folder / "real.tsv").write_bytes(gzip.decompress(REAL_EXPORT.read_bytes()))
    liked = pd.read_csv(SNACKS / "trials.csv.gz").query("frame == 'like'")
    looks = pd.read_csv(SNACKS / "fixations.csv.gz").merge(liked[["participant", "trial"]])
    for name, table in {"trials": liked, "fixations": looks}.items():
        number, names = pd.factorize(table["participant"], sort=True)
        copies = pd.concat(table.assign(participant=number + copy * len(names)) for copy in range(10))
        chosen = copies[copies["participant"] < N_PARTICIPANTS[size]]
        chosen = chosen.assign(half=chosen["participant"] % 2) if name == "trials" else chosen
        chosen.to_csv(folder / f"{name}.csv", index=False)


def beside(text: str, now: float | None, before: list[float | None]) -> str:
    """A figure and, with another checkout, how many times as fast this one is."""
    return f"{text} ({before[0] / now:.2f}x)" if now and before and before[0] else text


def command_cell(benches: list[Bench], line: str, *, is_cold: bool = False) -> str:
    costs = []
    for bench in benches:
        with tempfile.TemporaryDirectory() as empty:
            bench.prepare(line)
            costs.append(bench.cost(line, NUMBA_CACHE_DIR=empty) if is_cold else bench.warm_cost(line))
    now, *before = costs
    if now is None:
        return "fails"
    text = beside(f"{now.seconds:.2f} s", now.seconds, [cost and cost.seconds for cost in before])
    memory = "".join(f" (was {cost.peak_mib:.0f})" for cost in before if cost)
    return text if is_cold else f"{text}, {now.peak_mib:.0f} MiB{memory}"


def command_rows(by_size: dict[str, list[Bench]], lines: list[str], with_cold: bool) -> Iterator[list[str]]:
    first = next(iter(by_size.values()))
    for line in lines:
        cells = [command_cell(benches, line) for benches in by_size.values()]
        if with_cold:
            cells.append(command_cell(by_size.get("usual", first), line, is_cold=True))
        yield [f"`{line.partition(' --out')[0].replace(' --exclude none', '')}`", *cells]


def call_rows(by_size: dict[str, list[Bench]], calls: list[str]) -> Iterator[list[str]]:
    timed = [[bench.seconds(calls) for bench in benches] for benches in by_size.values()]
    for call in calls:
        cells = [
            beside(f"{1000 * now[call]:,.1f} ms", now[call], [own.get(call) for own in before])
            if call in now
            else "fails"
            for now, *before in timed
        ]
        yield [f"`{call}`", *cells]


def not_swept() -> list[str]:
    """The commands and the packages' functions that no line here names."""
    commands = set(typer.main.get_group(build_app(None)).commands) - {line.split()[0] for line in COMMANDS}
    functions = [
        f"{package.__name__}.{name}("
        for package in PACKAGES
        for name in package.__all__
        if inspect.isfunction(getattr(package, name))
    ]
    return [*commands, *(name for name in functions if not any(name in call for call in CALLS))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--before", type=Path, metavar="DIR")
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--sizes", nargs="+", choices=N_TRIALS, default=list(N_TRIALS))
    parser.add_argument("--warm-only", action="store_true")
    given = parser.parse_args()
    if missing := not_swept():
        parser.error(f"COMMANDS and CALLS lack {missing}.")
    checkouts = [CHECKOUT, given.before.resolve()] if given.before else [CHECKOUT]
    lines, calls = ([text for text in texts if re.search(given.only, text)] for texts in (COMMANDS, CALLS))
    with tempfile.TemporaryDirectory() as name:
        by_size = {}
        for size in given.sizes:
            by_size[size] = [
                Bench(own, Path(name, f"{size}-{number}")) for number, own in enumerate(checkouts)
            ]
            write_inputs(by_size[size][0].folder, size)
            for other in by_size[size][1:]:
                shutil.copytree(by_size[size][0].folder, other.folder)
        if lines:
            cold = [] if given.warm_only else ["nothing compiled"]
            print_table(["command", *by_size, *cold], command_rows(by_size, lines, bool(cold)))
        if calls:
            print_table(["function, warm", *by_size], call_rows(by_size, calls))


if __name__ == "__main__":
    main()
