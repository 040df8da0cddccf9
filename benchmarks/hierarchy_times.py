"""Hierarchies on the real sets and on a large study, in CPU seconds on one core, beside another version.

    python -m benchmarks.hierarchy_times [PART...] [--before DIR] [--sets NAME...] [--participants N] [--methods M...]

The parts are sets, food and drift. `--before` is a checkout of the other version, which is stopped once it has
taken `--patience` times as long as this one.
"""

from __future__ import annotations

import argparse
import math
import os
import pickle
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gazeprep
import maaddm_bridge
from benchmarks.group_studies import design, simulate_study
from benchmarks.group_validation import RECOVERIES
from benchmarks.harness import SHARED, print_table

Tables = tuple[pd.DataFrame, pd.DataFrame | None]

_FOR_THE_GOAL = {
    name: f"where(frame == 'dislike', 3 - {name}, {name})" for name in ("value_left", "value_right")
}
# Every set with RTs and dwells, and the settings that it needs. The copies hold only those whom their papers kept.
SETS: dict[str, dict[str, Any]] = {
    **{f"yang_krajbich/{name}": {} for name in ("food", "gda", "tl", "compassion", "envy")},
    **{name: {} for name in ("krajbich_2010", "tavares_2017", "froemer_2025", "lupkin_2023")},
    "sepulveda_2020": {"log": {"compute": _FOR_THE_GOAL}},
    "krajbich_rangel_2011": {},
    "molter_2022_all": {"value_range": {"m": [2, 62], "p": [0.16, 0.89]}},
    **{f"thomas_2021/{size}": {"value_scale": "1-10"} for size in (9, 16, 25, 36)},
}
_EARLIER_FIT = """
import pickle, signal, sys, time, maaddm_bridge
(trials, dwells), keywords, limit = pickle.load(sys.stdin.buffer)
maaddm_bridge.fit(trials.head(60), dwells, **keywords | {"hierarchical": False, "maximum_likelihood": True})
signal.setitimer(signal.ITIMER_PROF, limit)
start = time.process_time()
maaddm_bridge.fit(trials, dwells, **keywords)
print(time.process_time() - start)
"""


def real_tables(name: str, participants: int | None = None) -> Tables:
    folder, everyone = SHARED / "choice" / name, {"min_trials": 0, "min_dwells_per_trial": 0}
    with warnings.catch_warnings(action="ignore", category=gazeprep.DataWarning):
        results = gazeprep.run(
            folder / "fixations.csv.gz",
            behavior=folder / "trials.csv.gz",
            no_fit=True,
            jobs=1,
            exclusions=everyone,
            **SETS[name],
        )
    trials, dwells = results.model_tables(with_slow=True)
    chosen = trials["participant"].unique()[:participants]
    return trials[trials["participant"].isin(chosen)], dwells[dwells["participant"].isin(chosen)]


def converged_fit(tables: Tables, **keywords: Any) -> tuple[float, float, float]:
    """The CPU and the wall seconds to convergence, and the smallest ESS of the group's means and spreads."""
    trials, dwells = tables
    maaddm_bridge.fit(trials.head(60), dwells, maximum_likelihood=True, **keywords)  # compiles the density
    choices, _ = maaddm_bridge.simulate(design(2, 30, np.random.default_rng(0)), {}, model="psychometric")
    maaddm_bridge.fit(choices, hierarchical=True, model="psychometric", fixed={"lower": 0, "upper": 0})
    start = time.process_time(), time.perf_counter()
    fitted = maaddm_bridge.fit(trials, dwells, hierarchical=True, **keywords)
    seconds, table = (time.process_time() - start[0], time.perf_counter() - start[1]), fitted.parameters
    group = pd.concat([table[table["participant"] == "group"], fitted.tables["spreads"]])
    if not (table["converged"].all() and group["converged"].all()):
        raise RuntimeError(f"Not converged after {seconds[0]:.0f} s: {fitted.warnings}")
    return *seconds, group["ess"].min()


def earlier_seconds(checkout: Path, tables: Tables, limit: float, **keywords: Any) -> float:
    """Infinite if the fit was stopped at the limit."""
    done = subprocess.run(
        [sys.executable, "-c", _EARLIER_FIT],
        input=pickle.dumps((tables, keywords, limit)),
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout)},
        stdout=subprocess.PIPE,
    )
    return math.inf if done.returncode < 0 else float(done.stdout)


def _row(given: argparse.Namespace, work: str, tables: Tables, together: bool, **keywords: Any) -> list[str]:
    seconds, trials = converged_fit(tables, **keywords)[0], tables[0]
    row = [work, f"{trials['participant'].nunique()}, {len(trials):,}", f"{seconds:.0f} s"]
    if not given.before or (keywords["method"] != "exact" and not together):
        return [*row, "", ""]
    limit, kind = given.patience * seconds, "hierarchy" if together else "separate fits"
    earlier = earlier_seconds(given.before, tables, limit, hierarchical=together, **keywords)
    over, earlier = "over " if math.isinf(earlier) else "", min(earlier, limit)
    return [*row, f"{kind}: {over}{earlier:.0f} s", f"{over}{earlier / seconds:.1f}x"]


def sets(given: argparse.Namespace) -> Iterator[list[str]]:
    for name in given.sets:
        tables = real_tables(name, given.participants)
        for method in given.methods:
            yield _row(given, f"{name}, {method}", tables, False, method=method)


def food(given: argparse.Namespace) -> Iterator[list[str]]:
    yield _row(given, "food, exact", real_tables("yang_krajbich/food"), True, method="exact")


def drift(given: argparse.Namespace) -> Iterator[list[str]]:
    (population, n_trials, _, model), rng = RECOVERIES["full"], np.random.default_rng(0)
    trials, dwells, _ = simulate_study(design(61, n_trials, rng), population, rng, **model)
    yield _row(given, "the full drift model with a cue, static", (trials, dwells), True, **model)


def main() -> None:
    parts = {part.__name__: part for part in (sets, food, drift)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--before", type=lambda text: Path(text).resolve())
    parser.add_argument("--patience", type=float, default=20)
    parser.add_argument("--sets", nargs="+", default=list(SETS))
    parser.add_argument("--methods", nargs="+", default=["static", "exact"])
    parser.add_argument("--participants", type=int)
    given = parser.parse_args()
    header = ["a converged hierarchy", "people, trials", "time", "before", "speed against it"]
    print_table(header, (row for name in given.parts for row in parts[name](given)))


if __name__ == "__main__":
    main()
