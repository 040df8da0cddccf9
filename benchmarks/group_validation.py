"""Recovery of group means, choice between the drift models, and the accuracy of the N-option likelihood.

python -m benchmarks.group_validation [recovery] [selection] [race] [--only NAME...] [--studies N] [--jobs N]
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import maaddm_bridge
from benchmarks.group_studies import Population, design, simulate_study
from benchmarks.harness import print_table
from gazeprep.parallel import Runner
from maaddm_bridge.core.observations import random_stream
from tests.maaddm_bridge.engines.race import reference

DRIFTS: dict[str, Population] = {
    "value": {"v0": (0, 0.1), "v1": (0.25, 0.05)},
    "additive": {"v0": (0, 0.1), "v1": (0.25, 0.05), "v2": (0.9, 0.25)},
    "interactive": {"v0": (0, 0.1), "v1": (0.34, 0.05), "v2": (0.16, 0.04)},
    "full": {"v0": (0, 0.1), "v1": (0.34, 0.05), "v2": (0.16, 0.04), "v3": (0.8, 0.25)},
}
BOUNDS = {"a": (2.2, 0.3), "t_er": (350, 60), "sv": (0.6, 0.12), "sz": (0.25, 0.04)}
CUES = {"z[left]": (0.56, 0.03), "z[neutral]": (0.5, 0.03), "z[right]": (0.44, 0.03)}
GAZE = {"t_er": (300, 60), "theta": (0.35, 0.12), "phi": (0.6, 0.12), "omega": (0.65, 0.08)}
MAADDM = GAZE | {"d": (4e-4, 8e-5), "sigma": (0.028, 0.003)}
RACE = GAZE | {"d": (2.5e-4, 5e-5), "sigma": (0.018, 0.002), "urgency": (5e-4, 1e-4)}
PSYCHOMETRIC = {
    f"threshold[{cue}]": (mean, 0.5) for cue, mean in (("left", -0.5), ("neutral", 0), ("right", 0.5))
}
PSYCHOMETRIC |= {"slope": (1.3, 0.3), "lower": (0.03, 0.01), "upper": (0.02, 0.007)}
FIXED_VIEWING = {"response": "interrogation"}
TWO, THREE = (("left", "right"), ("a", "b")), (("left", "middle", "right"), ("a", "b"))

# By name: the population, trials a person, the layout, and the model.
RECOVERIES: dict[str, tuple[Population, int, tuple[Any, ...], dict[str, Any]]] = {
    **{
        name: (drift | BOUNDS | CUES, 450, (), {"model": name, "cue": "cue", "method": "static"})
        for name, drift in DRIFTS.items()
    },
    **{
        f"{name}, fixed viewing": (own, 240, (), FIXED_VIEWING | {"model": name})
        for name, own in DRIFTS.items()
    },
    "psychometric": (
        PSYCHOMETRIC,
        450,
        (),
        {"model": "psychometric", "condition": "cue", "vary": "threshold"},
    ),
    "maaDDM, static": (MAADDM, 450, TWO, {"method": "static"}),
    "maaDDM with bonus, static": (
        MAADDM | {"eta": (1.5, 0.5)},
        450,
        TWO,
        {"method": "static", "additive": True},
    ),
    "three options, static": (RACE, 450, THREE, {"method": "static"}),
    "maaDDM, exact": (MAADDM, 450, TWO, {"method": "exact", "lapse": 0}),
    "three options, exact": (RACE, 450, THREE, {"method": "exact", "lapse": 0}),
}
# Of free and fixed viewing: trials a person, the factor on every gaze effect, and the rest of the model.
SELECTIONS: dict[str, tuple[int, float, Population, dict[str, Any]]] = {
    "free": (150, 1.7, BOUNDS | CUES, {"cue": "cue"}),
    "fixed": (240, 1.5, {}, FIXED_VIEWING),
}


def _chains(short: bool) -> ExitStack:
    """Means and sums over thousands of trials settle long before every parameter has converged."""
    patches = ExitStack()
    if short:
        lengths = {"_MIN_DRAWS": 0, "_FIRST_ROUND": 150, "_MAX_DRAWS": 150, "_MAX_THINNING": 1}
        patches.enter_context(mock.patch.multiple("maaddm_bridge.inference.hierarchy.converging", **lengths))
        patches.enter_context(mock.patch("maaddm_bridge.inference.hierarchy.tuning.N_CHAINS", 2))
        patches.enter_context(
            mock.patch("maaddm_bridge.inference.individual.participant._CRITERIA_DRAWS", 200)
        )
    return patches


def _recover(name: str, n_participants: int, short: bool) -> list[str]:
    population, n_trials, layout, model = RECOVERIES[name]
    rng = random_stream(0, name)
    trials, dwells, truth = simulate_study(
        design(n_participants, n_trials, rng, *layout), population, rng, **model
    )
    with _chains(short):
        table = maaddm_bridge.fit(trials, dwells, hierarchical=True, **model).parameters
    table = table.assign(label=maaddm_bridge.labels_of(table))
    group = table[table["participant"] == "group"].set_index("label").loc[list(population)]
    true = truth.mean()
    inside = (group["hdi_low"] <= true) & (true <= group["hdi_high"])
    estimates = "; ".join(
        f"{label} {group.at[label, 'mean']:.3g} ({true[label]:.3g})" for label in population
    )
    missed = ", ".join(inside.index[~inside])
    covered = f"{inside.sum()} of {len(inside)}" + (f" (not {missed})" if missed else "")
    return [
        name,
        f"{n_participants} x {n_trials}",
        estimates,
        covered,
        "yes" if table["converged"].all() else "no",
    ]


def recovery(runner: Runner, arguments: argparse.Namespace) -> None:
    names = arguments.only or RECOVERIES
    work = partial(_recover, n_participants=arguments.participants, short=arguments.short)
    header = ["model", "participants x trials", "group mean (true)", "inside the 95% HDI", "converged"]
    print_table(header, (row for name in names for row in runner.map(work, [name], label=name)))


def _with_more_gaze(name: str, factor: float) -> Population:
    """A drift with its gaze effects scaled, and the mean weight of value as it was."""
    drift = dict(DRIFTS[name])
    if name in ("interactive", "full"):
        drift |= {"v1": (0.25 + 0.09 * factor, 0.05), "v2": (0.25 - 0.09 * factor, 0.04)}
    if bonus := {"additive": "v2", "full": "v3"}.get(name):
        drift[bonus] = (drift[bonus][0] * factor * (1.6 if name == "additive" else 1), drift[bonus][1])
    return drift


def _select(task: tuple[str, str, int, bool]) -> tuple[str, str, float]:
    """The preferred model, the one with the lowest DIC, and the DIC by which the nearest wrong model trails."""
    viewing, name, index, short = task
    n_trials, factor, rest, model = SELECTIONS[viewing]
    rng, model = random_stream(index, viewing, name), model | {"model": name, "method": "static"}
    trials, dwells, _ = simulate_study(
        design(31, n_trials, rng), {**_with_more_gaze(name, factor), **rest}, rng, **model
    )
    with _chains(short):
        summary = maaddm_bridge.compare(trials, dwells, hierarchical=True, **model).summary.set_index(
            "variant"
        )
    holding = {"value": DRIFTS, "full": ["full"]}.get(name, [name, "full"])
    gap = summary["dic"].drop(list(holding)).min() - summary.at[name, "dic"]
    return summary["preferred"].idxmax(), summary["dic"].idxmin(), gap


def selection(runner: Runner, arguments: argparse.Namespace) -> None:
    def rows() -> Iterator[list[str]]:
        for viewing in arguments.only or SELECTIONS:
            for name in DRIFTS:
                tasks = [(viewing, name, index, arguments.short) for index in range(arguments.studies)]
                preferred, lowest, gaps = zip(*runner.map(_select, tasks, label=name), strict=True)
                gap = "" if name == "value" else f"{np.mean(gaps):.0f}"
                yield [
                    viewing,
                    name,
                    gap,
                    *(f"{own.count(name)} of {len(own)}" for own in (preferred, lowest)),
                ]

    print_table(["viewing", "generating model", "mean DIC gap", "preferred", "lowest DIC"], rows())


def _best_against_next(
    table: pd.DataFrame, theta: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, ...]:
    """The rule of Krajbich & Rangel (2011), in 1 ms steps: an option wins when it leads all others by 1."""
    values = table.filter(like="value_").to_numpy()
    n, options = len(values), np.array(THREE[0])
    looks = np.cumsum(rng.integers(1, 3, (n, 100)), axis=1) % 3
    ends = np.cumsum(np.ceil(rng.lognormal(6.0, 0.5, (n, 100))), axis=1)
    evidence, look, rt_ms, rows = np.zeros((n, 3)), np.zeros(n, int), np.zeros(n), np.arange(n)
    while rows.size:
        weights = np.where(np.arange(3) == looks[rows, look[rows], None], 1, theta)
        evidence[rows] += rng.normal(0.0002 * weights * values[rows], 0.02 / np.sqrt(2))
        rt_ms[rows] += 1
        look[rows] += rt_ms[rows] >= ends[rows, look[rows]]
        rows = rows[np.diff(np.sort(evidence[rows]))[:, -1] < 1]
    durations = np.diff(np.minimum(ends, rt_ms[:, None]), prepend=0)
    row, order = np.nonzero(durations)
    dwells = table.loc[row, ["participant", "trial"]].assign(
        option=options[looks[row, order]], duration_ms=durations[row, order]
    )
    return table.assign(choice=options[evidence.argmax(axis=1)], rt_ms=rt_ms), dwells


def race(runner: Runner, arguments: argparse.Namespace) -> None:
    def rows() -> Iterator[list[str]]:
        rng = np.random.default_rng(0)
        trials = [reference.random_trial(rng, int(rng.integers(3, 6)), 16) for _ in range(200)]
        errors = np.abs([reference.kernel_log_density(*own) - reference.log_density(*own) for own in trials])
        summary = "median {:.4f}, 95% under {:.3f}, worst {:.2f}".format(*np.quantile(errors, [0.5, 0.95, 1]))
        yield ["exact log density against dense quadrature, 200 trials", summary]
        truth = {name: mean for name, (mean, _) in RACE.items()}
        tables = maaddm_bridge.simulate(design(1, 6000, rng, *THREE), truth)
        yield ["6,000 simulated trials: true", "; ".join(f"{name} {x:.3g}" for name, x in truth.items())]
        other = _best_against_next(design(1, 5000, rng, THREE[0]), 0.3, rng)
        for label, data, names in (
            ("the same", tables, truth),
            ("best against next, theta 0.3", other, ["theta"]),
        ):
            fitted = maaddm_bridge.fit(*data, maximum_likelihood=True, lapse=0, mapper=runner.map).parameters
            for method, own in fitted.groupby("method"):
                means = own.set_index("parameter")["mean"]
                yield [f"{label}: {method}", "; ".join(f"{name} {means[name]:.3g}" for name in names)]

    print_table(["check", "result"], rows())


def main() -> None:
    parts = {part.__name__: part for part in (recovery, selection, race)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--only", nargs="+", help="rows of one part, by their first column")
    parser.add_argument("--participants", type=int, default=61, help="in each recovery")
    parser.add_argument("--studies", type=int, default=5, help="for each generating model")
    parser.add_argument(
        "--short", action="store_true", help="two chains of 150 draws, not run to convergence"
    )
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    with Runner(arguments.jobs) as runner:
        for name in arguments.parts:
            parts[name](runner, arguments)


if __name__ == "__main__":
    main()
