"""Mixed regressions beside lme4, and the cost of a study's analyses as the study grows."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import gazeprep
from benchmarks.harness import GAZEPREP, SHARED, best_seconds, print_table, process_cost
from benchmarks.lme4 import FORMULAS, lme4_fit, seeded_trials
from gazeprep.analysis import regress


def regressions(rscript: str, folder: Path) -> Iterator[list[object]]:
    small, large = (40, 150), (400, 150)
    runs = [
        *((small, name) for name in FORMULAS),
        *((large, name) for name in FORMULAS if "intercepts" in name),
    ]
    for size, name in runs:
        trials, table = seeded_trials(*size), folder / "trials.csv"
        trials.to_csv(table, index=False)
        theirs = lme4_fit(rscript, table, FORMULAS[name])
        seconds = best_seconds(partial(regress, trials, FORMULAS[name]), repeats=3)
        ours = regress(trials, FORMULAS[name]).coefficients
        gap = ((ours["estimate"] - theirs["estimate"]) / theirs["se"]).abs().max()
        peer = theirs["seconds"].iloc[0]
        yield [
            f"{name}, {len(trials):,} trials",
            f"{seconds:.3f} s",
            f"{peer:.2f} s",
            f"{peer / seconds:.0f}x",
            "2x",
            f"{gap:.4f}",
        ]


def whole_command(rscript: str, folder: Path) -> list[object]:
    table, formula = folder / "trials.csv", FORMULAS["logistic, random slopes"]
    seeded_trials(40, 150).to_csv(table, index=False)
    ours = min(process_cost([*GAZEPREP, "regress", table, formula]).seconds for _ in range(2))
    peer = best_seconds(partial(lme4_fit, rscript, table, formula), repeats=1)
    return [
        "logistic, random slopes, as a whole command",
        f"{ours:.2f} s",
        f"{peer:.2f} s",
        f"{peer / ours:.1f}x",
        "2x",
        "",
    ]


def studies(folder: Path) -> Iterator[list[object]]:
    """The GDA set, once and ten times over."""
    data = SHARED / "choice" / "yang_krajbich" / "gda"
    for copies in (1, 10):
        fixations, log = (
            pd.concat(table.assign(participant=table["participant"] + 1000 * copy) for copy in range(copies))
            for table in (pd.read_csv(data / f"{name}.csv.gz") for name in ("fixations", "trials"))
        )
        out = folder / f"study{copies}"
        results = gazeprep.run(fixations, behavior=log, out=out, no_fit=True, no_report=True, exclude="none")
        costs = [
            process_cost([*GAZEPREP, "analyze", out, "--formats", formats])
            for formats in ("none", "png,svg,pdf")
        ]
        size = f"{len(results.participants)} participants, {len(results.trials):,} trials"
        yield [size, *(f"{cost.seconds:.1f} s, {cost.peak_mib:.0f} MiB" for cost in costs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = os.environ.get("RSCRIPT") or shutil.which("Rscript")
    parser.add_argument("--rscript", default=default, help="an Rscript that has lme4 and lmerTest")
    rscript = parser.parse_args().rscript or sys.exit("Give --rscript, or set RSCRIPT.")
    with tempfile.TemporaryDirectory() as scratch:
        header = ["regression", "gazeprep", "lme4", "ratio", "target", "largest gap (SEs)"]
        print_table(header, [*regressions(rscript, Path(scratch)), whole_command(rscript, Path(scratch))])
        if SHARED.is_dir():
            print_table(
                ["`gazeprep analyze`, with no fit", "tables", "tables and figures"], studies(Path(scratch))
            )


if __name__ == "__main__":
    main()
