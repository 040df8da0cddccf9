"""Whether the fits can be trusted: recovery, calibration, and the paper's five sets.

    python -m benchmarks.model_validation [recovery] [calibration] [real] [paper] [--jobs N]

Takes about ten core-minutes in all, and exits with status 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import gazeprep
import maaddm_bridge
from benchmarks.harness import print_table
from gazeprep.parallel import Runner
from replication.context import Context
from tests.maaddm_bridge.studies import PAPER_TABLE_2, calibration_ranks, design

Row = tuple[str, str, str, bool]


def recovery(runner: Runner, _: Context) -> Iterator[Row]:
    """100 participants of 330 trials at the paper's clothing values, and 100 more to measure coverage closely."""
    for method, count in (("static", 100), ("exact", 200)):
        found = maaddm_bridge.recover(
            design(330, 100), n_participants=count, spread=0, method=method, mapper=runner.map
        )
        converged = found.estimates["converged"].all()
        yield f"recovery, {method}: all {count} fits converged", str(converged), "True", converged
        for name, rows in found.estimates.groupby("parameter", sort=False):
            covered = rows["truth"].between(rows["hdi_low"], rows["hdi_high"])
            relative = name in ("d", "sigma", "t_er")
            error = ((rows["mean"] - rows["truth"]) / (rows["truth"] if relative else 1))[:100].mean()
            figure = f"{error:{'+.1%' if relative else '+.3f'}}; coverage {covered[:100].mean():.0%}"
            if method == "static":
                yield f"recovery, static {name}", figure, "none", True
                continue
            met = abs(error) <= (0.05 if relative else 0.03) and 0.9 <= covered.mean() <= 0.99
            target = f"{'5%' if relative else '.03'}; 90-99% of {count}"
            yield f"recovery, exact {name}", f"{figure} ({covered.mean():.0%} of {count})", target, met


def calibration(runner: Runner, _: Context) -> Iterator[Row]:
    """Simulation-based calibration: the rank of the truth among its posterior's draws must be uniform."""
    for method, count in (("static", 500), ("exact", 200)):
        ranks = calibration_ranks(method, n_participants=count, n_trials=60, mapper=runner.map)
        p_values = ranks.apply(lambda column: stats.kstest(column, "uniform").pvalue)
        least = 0.05 / len(p_values)
        figure = ", ".join(f"{name} {p:.3f}" for name, p in p_values.items())
        yield (
            f"calibration, {method}: KS p of {count} ranks",
            figure,
            f"all over {least:.3f}",
            p_values.min() > least,
        )


def real(runner: Runner, context: Context) -> Iterator[Row]:
    for name in ("food", "gda", "tl", "compassion", "envy"):
        results = gazeprep.load(context.study(name, method="both"))
        assert results.fit is not None
        fits = results.fit.parameters.groupby(["participant", "method"])
        done, wanted = fits["converged"].all().sum(), 2 * len(results.participants)
        yield f"{name}: static and exact fits that converged", str(done), str(wanted), done == wanted


def paper(runner: Runner, context: Context) -> Iterator[Row]:
    for name in PAPER_TABLE_2:
        results = gazeprep.load(context.study(name, no_fit=True))
        yield from _against_paper(name, *results.model_tables(), runner)


def _against_paper(name: str, trials: pd.DataFrame, dwells: pd.DataFrame, runner: Runner) -> Iterator[Row]:
    """The paper tests omega with gamma free, and the discounts without omega where that won."""
    suffix = ",no_omega" if name == "food" else ""
    variants = [
        "gamma=free",
        "gamma=free,no_omega",
        *(f"{v}{suffix}" for v in ("gamma=product", "theta=1", "phi=1")),
    ]
    ranking = maaddm_bridge.compare(trials, dwells, variants, mapper=runner.map)
    means = ranking.parameters.query("variant == 'gamma=free'").groupby("parameter")["mean"].mean()
    for parameter, published in PAPER_TABLE_2[name].items():
        margin = 20 if parameter == "t_er" else 0.05
        close = abs(means[parameter] - published) <= margin
        yield (
            f"{name}: Table 2, {parameter}",
            f"{means[parameter]:.3g}",
            f"{published:g} +- {margin:g}",
            close,
        )
    full, plain, best, *restricted = ranking.summary.set_index("variant")["waic"][variants]
    sign = -1 if name == "food" else 1
    yield (
        f"{name}: WAIC without - with omega",
        f"{plain - full:.0f}",
        "< 0" if sign < 0 else "> 0",
        np.sign(plain - full) == sign,
    )
    for variant, waic in zip(variants[3:], restricted, strict=True):
        yield f"{name}: WAIC {variant} - {variants[2]}", f"{waic - best:.0f}", "> 0", waic > best


def main() -> None:
    parts = {part.__name__: part for part in (recovery, calibration, real, paper)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--work", type=Path, help="keep the real sets' runs here, for the replication too")
    arguments = parser.parse_args()
    verdicts = []

    def rows(runner: Runner, context: Context) -> Iterator[tuple[str, ...]]:
        for name in arguments.parts:
            for *texts, met in parts[name](runner, context):
                verdicts.append(met)
                yield *texts, "yes" if met else "NO"

    with Runner(arguments.jobs) as runner, tempfile.TemporaryDirectory() as scratch:
        context = Context(arguments.work or Path(scratch), arguments.jobs)
        print_table(["check", "result", "target", "met"], rows(runner, context))
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
