"""The three methods' theta on five sets, and what the joint method makes of their gaze."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

import gazeprep
from gazeprep.analysis.predictive import predictive_checks
from replication.context import Context
from replication.figures import misfit
from replication.markdown import interval, table

_SETS = {"food": "Food", "gda": "GDA", "tl": "TL", "krajbich_2010": "Snacks", "tavares_2017": "Lines"}
_METHODS = ("static", "exact", "joint")
_CURVES = {"choice_by_last_dwell": "the last look", "choice_by_option_gaze": "option gaze"}


def write(context: Context) -> str:
    runs = {
        title: gazeprep.load(context.study(name, maximum_likelihood=True)) for name, title in _SETS.items()
    }
    estimates = [[title, *_estimates(results)] for title, results in runs.items()]
    gaps = [[title, *_gaps(results)] for title, results in runs.items()]
    return f"""\
## Does gaze drive the choice, or follow it?

The group's estimates from maximum-likelihood fits, on three of the sets above, the snack choices of Krajbich, Armel &
Rangel (2010) and the line orientations of Tavares, Perona & Rangel (2017). A theta of 1 means that gaze has no effect
on the choice, and a `pull` of 0 that gaze ignores the decision. `t_pull` is in ms before the response.
[The joint method](joint.md) says what it assumes and cannot show.

{table(["set", *(f"theta, {method}" for method in _METHODS), "pull", "t_pull"], estimates)}

The next table gives the mean distance between data and model over a curve's bins, in percentage points, as
exact / joint. In brackets is the sampling noise: the same distance for studies that the joint fit has itself made.

{table(["set", *(f"choice by {name}" for name in _CURVES.values())], gaps)}

The joint method accounts for the last look. On all sets but the snacks, choice still follows option gaze more steeply
than it predicts.
"""


def _estimates(results: gazeprep.Results) -> list[str]:
    assert results.fit is not None
    group: pd.DataFrame = results.fit.tables["group"]
    means = group[group["kind"] == "mean"].set_index(["method", "parameter"]).sort_index()
    wanted = [*((method, "theta") for method in _METHODS), ("joint", "pull")]
    shown = [interval(*means.loc[key, ["mean", "low", "high"]]) for key in wanted]
    return [*shown, f"{means['mean']['joint', 't_pull']:.0f}"]


def _gaps(results: gazeprep.Results) -> list[str]:
    exact, joint = (predictive_checks(results, method=method) for method in ("exact", "joint"))
    # Studies that the joint fit itself has made, in the place of the data.
    made = [predictive_checks(results, method="joint", repeats=1, seed=seed).model for seed in range(1, 5)]
    noise = [replace(joint, data=own) for own in made if own is not None]
    return [
        f"{misfit(exact, curve):.1f} / {misfit(joint, curve):.1f} "
        f"({np.mean([misfit(own, curve) for own in noise]):.1f})"
        for curve in _CURVES
    ]
