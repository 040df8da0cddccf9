"""Exact fits of three and of nine options, on real participants: CPU time, and the error of the density.

    python -m benchmarks.many_options [SET ...] [--before DIR] [--participants N] [--work DIR]

`--before` sets another checkout beside this one, on the same tables. Each fits with its own default priors.
"""

from __future__ import annotations

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import gazeprep
from benchmarks.harness import CHECKOUT, print_table
from replication import group_fits
from replication.context import Context
from tests.maaddm_bridge.engines.race import reference

# Where the density is checked, on so many trials: at about the estimates of one participant with a clear gaze effect.
VALUES = {
    "molter_2022": {"d": 2e-4, "sigma": 0.0064, "urgency": 5e-5, "theta": 0.7, "phi": 0.9, "omega": 0.6},
    "thomas_2021/9": {"d": 1.6e-4, "sigma": 0.007, "urgency": 1e-5, "theta": 0.5},
}
T_ER, CHECKED_TRIALS = 50.0, 30

# Run in a checkout. The first fit only compiles and imports.
WORKER = """
import pickle, sys, time, warnings
import maaddm_bridge
warnings.simplefilter("ignore")
trials, dwells, checked, values = pickle.load(sys.stdin.buffer)
def of(some):
    return some, dwells.merge(some[["participant", "trial"]])
terms = maaddm_bridge.log_likelihood(*of(checked), values, method="exact", lapse=0)["log_likelihood"].to_numpy()
maaddm_bridge.fit(*of(checked.head(12)), method="static")
fits = []
for _, own in trials.groupby("participant", sort=False):
    start = time.process_time()
    rows = maaddm_bridge.fit(*of(own), method="exact").parameters
    fits.append((time.process_time() - start, rows["ess"].min(), rows["converged"].all()))
pickle.dump((terms, fits), sys.stdout.buffer)
"""


def dense_log_density(trial: pd.Series, looks: pd.DataFrame, values: dict[str, float]) -> float:
    """From the tables and the model's definition alone."""
    cells = trial.filter(regex="^value_").astype(float)
    cells.index = cells.index.str.split("_", expand=True).droplevel(0)
    table = cells.unstack(sort=False)
    weights = [values["omega"], 1 - values["omega"]] if "omega" in values else [1.0]
    drifts = []
    for option, attribute in zip(looks["option"], looks["attribute"], strict=True):
        by_attribute = np.where(table.columns == attribute, 1.0, values.get("phi", 1.0)) * weights
        worth = np.where(table.index == option, 1.0, values["theta"]) * (table.to_numpy() @ by_attribute)
        drifts.append(values["urgency"] + values["d"] * (worth - (worth.sum() - worth) / (len(worth) - 1)))
    ms = np.diff(np.minimum(looks["duration_ms"].cumsum(), looks["duration_ms"].sum() - T_ER), prepend=0.0)
    choice = table.index.get_loc(trial["choice"])
    return reference.log_density(np.array(drifts)[ms > 0], ms[ms > 0], values["sigma"], choice)


def rows(name: str, context: Context, participants: int, checkouts: list[Path]) -> Iterator[list[str]]:
    if name == "molter_2022":
        trials, dwells = group_fits.tables(context, name)
    else:
        trials, dwells = gazeprep.load(context.study(name, no_fit=True, value_scale="1-10")).model_tables(
            with_slow=True
        )
    trials = trials[trials["participant"].isin(trials["participant"].unique()[:participants])]
    checked = trials.query("rt_ms <= rt_limit_ms").head(CHECKED_TRIALS)
    looks = dwells.dropna(subset="option").groupby(["participant", "trial"])
    dense = [
        dense_log_density(trial, looks.get_group((trial["participant"], trial["trial"])), VALUES[name])
        for _, trial in checked.iterrows()
    ]
    given, now = pickle.dumps((trials, dwells, checked, VALUES[name] | {"t_er": T_ER})), None
    for checkout in checkouts:
        command, environment = [sys.executable, "-c", WORKER], os.environ | {"PYTHONPATH": str(checkout)}
        done = subprocess.run(
            command, input=given, stdout=subprocess.PIPE, cwd=checkout, env=environment, check=True
        )
        terms, fits = pickle.loads(done.stdout)
        (seconds, ess, converged), errors = np.array(fits).T, np.abs(terms - dense)
        yield [
            name,
            "this" if now is None else checkout.name,
            ", ".join(f"{own:.1f}" for own in seconds),
            "" if now is None else f"{seconds.sum() / now.sum():.1f}x (least {(seconds / now).min():.1f}x)",
            f"{converged.sum():.0f} of {len(fits)}, ESS {ess.min():.0f} to {ess.max():.0f}",
            f"{np.median(errors):.4f}, {errors.mean():.4f}, {errors.max():.3f}",
        ]
        now = seconds if now is None else now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(VALUES))
    parser.add_argument("--before", type=Path, metavar="DIR")
    parser.add_argument("--participants", type=int, default=3, help="the first so many of each set")
    parser.add_argument("--work", type=Path, help="keep the sets' tables here")
    given = parser.parse_args()
    checkouts = [CHECKOUT, given.before.resolve()] if given.before else [CHECKOUT]
    header = ["set", "checkout", "CPU s a fit", "this one's speed", "converged", "error: median, mean, worst"]
    with tempfile.TemporaryDirectory() as scratch:
        context = Context(given.work or Path(scratch), jobs=1)
        print_table(
            header, (row for name in given.sets for row in rows(name, context, given.participants, checkouts))
        )


if __name__ == "__main__":
    main()
