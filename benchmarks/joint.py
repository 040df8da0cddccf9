"""The joint method: its speed, its accuracy, and what it finds where the truth is known.

    python -m benchmarks.joint [speed] [grid] [generators] [null] [calibration] [controls] [form] [--jobs N]

Takes about eight core-minutes in all, and exits with status 1 if a target is missed. `generators`, `null` and
`controls` fit by maximum likelihood. `python -m replication gaze_and_choice` has the predictive checks on real data.
"""

from __future__ import annotations

import argparse
import sys
import time
import timeit
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import maaddm_bridge
from benchmarks.harness import SHARED, print_table
from gazeprep.parallel import Runner
from maaddm_bridge.core.observations import Observations, end_to_end
from maaddm_bridge.model import build_model
from maaddm_bridge.tables.study_tables import read_study
from tests.maaddm_bridge.engines.joint import calibration as sbc
from tests.maaddm_bridge.engines.joint import fine_grid
from tests.maaddm_bridge.engines.joint.generators import GENERATORS, generate

Row = tuple[str, str, str, bool]

_SETS = {"food": "yang_krajbich/food", "snack": "krajbich_2010"}
_CONTROLS = 8
_USUAL = {"d": 0.0003, "t_er": 400.0, "st": 150.0, "sigma": 0.025, "z": 0.5, "lapse": 0.01, "theta": 0.6}
_USUAL |= {
    "phi": 0.6,
    "gamma": 0.0,
    "omega": 0.5,
    "eta": 0.0,
    "pull": 0.9,
    "t_pull": 400.0,
    "lean": 0.8,
    "appeal": 0.0,
}


def speed(_: Runner) -> Iterator[Row]:
    for name, folder in _SETS.items():
        data, times = _observations(folder), {}
        for method, add in (("exact", ()), ("joint", ()), ("joint", ("lean",))):
            density = _model(data, add).density(data, method)
            times[method, add] = (
                min(timeit.repeat(partial(density.totals, _USUAL), timer=time.process_time, number=1))
                / len(data)
                * 1e6
            )
        exact = times.pop(("exact", ()))
        for (_, add), most in zip(times, (15, 40), strict=True):
            own = times["joint", add]
            result = f"{own:.1f} us, {own / exact:.1f}x the exact {exact:.2f} us"
            yield (
                f"density of a {name} trial{', with lean' if add else ''}",
                result,
                f"<= {most}x",
                own <= most * exact,
            )


def grid(_: Runner) -> Iterator[Row]:
    """100 real trials of each set, against a grid of 241 points and 1 ms steps."""
    for add in ((), ("lean",)):
        errors = []
        for folder in _SETS.values():
            whole = _observations(folder)
            for owner in range(10):
                data = whole.take(np.flatnonzero(whole.owner == owner))
                model, values = _model(data, add), _USUAL | ({} if add else {"lean": 0.0})
                found = model.density(data, "joint").pointwise(values)[0]
                trials = fine_grid.stretches(
                    data, model.drift(data, "joint", values)[:, :, 0], appeal=0.0 if add else None
                )
                errors += [
                    abs(found[i] - fine_grid.log_likelihood(trials[i], data.choice[i], values))
                    for i in range(10)
                ]
        result = f"median {np.median(errors):.0e}, worst {max(errors):.1e}"
        yield (
            f"log density against a fine grid{', with lean' if add else ''}",
            result,
            "<= 1e-3",
            max(errors) <= 1e-3,
        )


def generators(_: Runner) -> Iterator[Row]:
    """60 participants of 150 trials each time, who share their parameters but not their baselines."""
    cases = [(generator, theta, 0.0) for generator in GENERATORS for theta in (0.35, 0.6, 1.0)]
    for seed, (generator, theta, lean) in enumerate([*cases, ("hazard", 0.35, 0.8), ("hazard", 1.0, 0.8)]):
        tables = generate(generator, theta, 150, 24 if lean else 60, lean=lean, seed=seed)
        found = _pooled(tables, {"theta": theta} | ({"lean": 0.5, "appeal": 0.1} if lean else {}))
        result = ", ".join(
            f"{name} {found[name][0]:.3f} +- {found[name][1]:.3f}"
            for name in ("theta", "pull", "lean")
            if name in found
        )
        check = f"`{generator}` gaze{' of 24, with a lean of .8' if lean else ''}"
        yield check, result, f"theta {theta} +- .05", abs(found["theta"][0] - theta) <= 0.05
    for seed, generator in enumerate(("hazard", "linger"), 20):
        pull, error = _pooled(
            generate(generator, 0.35, 150, 60, False, seed=seed), {"theta": 0.35, "pull": 0.1}
        )["pull"]
        yield (
            f"`{generator}` gaze that ignores the decision",
            f"pull {pull:.3f} +- {error:.3f}",
            "0 +- .05",
            abs(pull) <= 0.05,
        )


def _pooled(
    tables: tuple[pd.DataFrame, pd.DataFrame], start: dict[str, float]
) -> dict[str, tuple[float, float]]:
    """Maximum-likelihood values and their standard errors, by the method of Berndt, Hall, Hall & Hausman."""
    data = end_to_end(read_study(*tables, maaddm_bridge.ModelSpec()).participants)
    density, values = (
        _model(data, ("lean",) if "lean" in start else ()).density(data, "joint"),
        _USUAL | start,
    )
    names = list(dict.fromkeys(["t_pull", "d", "sigma", "t_er", "st", "pull", *start]))
    # A step can be far too long where t_pull hardly matters, or where the model is not the data's.
    brake, lengths = np.diag(np.eye(len(names))[0]) / 100**2, np.array([[0.1], [0.4], [1.0]])
    for _ in range(40):
        terms, slopes = density.slopes(values, names)
        scores = np.array([slopes[name][0] for name in names])
        covariance = np.linalg.inv(scores @ scores.T + brake)
        step = covariance @ scores.sum(axis=1)
        tried = {name: values[name] + lengths * own for name, own in zip(names, step, strict=True)}
        gains = density.totals(values | tried) - terms.sum()
        if gains.max() < 0.1:
            return {name: (values[name], np.sqrt(covariance[i, i])) for i, name in enumerate(names)}
        values |= {name: own[gains.argmax(), 0] for name, own in tried.items()}
    raise RuntimeError("The search did not settle.")


def null(runner: Runner) -> Iterator[Row]:
    """For each generator, 80 participants of 100 trials: as one study, and as ten of 8."""
    held = {}
    for seed, generator in enumerate(GENERATORS, 100):
        tables = generate(generator, 1.0, 100, 80, seed=seed)
        fitted = maaddm_bridge.fit(*tables, method="joint", maximum_likelihood=True, mapper=runner.map)
        mean, low, high = _group_theta(fitted.group)
        result = f"{mean:.3f} [{low:.3f}, {high:.3f}]"
        yield f"the group's theta in 80 people with `{generator}` gaze", result, "holds 1", low <= 1 <= high
        studies = [
            [table[table["participant"].isin(members)] for table in (*tables, fitted.parameters)]
            for members in np.split(tables[0]["participant"].unique(), 10)
        ]
        held[generator] = sum(runner.map(_holds_one, studies, label="Pooling"))
    each, total = ", ".join(f"`{name}` {count}" for name, count in held.items()), sum(held.values())
    yield (
        "the group interval of 8 people holds a theta of 1",
        f"{total} of 30 ({each})",
        ">= 90%",
        total >= 27,
    )


def _group_theta(group: pd.DataFrame) -> tuple[float, ...]:
    return tuple(group.query("kind == 'mean' and parameter == 'theta'")[["mean", "low", "high"]].iloc[0])


def _holds_one(tables: list[pd.DataFrame]) -> bool:
    _, low, high = _group_theta(maaddm_bridge.group_estimates(*tables))
    return low <= 1 <= high


def calibration(runner: Runner) -> Iterator[Row]:
    """60 participants of 100 trials."""
    for name, ranks in sbc.ranks(60, 100, runner.map).items():
        p = stats.kstest(ranks, "uniform").pvalue
        result = f"p = {p:.2f}; 95% intervals cover {ranks.between(0.025, 0.975).mean():.0%}"
        yield f"calibration of {name}", result, "p > .01", p > 0.01


def controls(runner: Runner) -> Iterator[Row]:
    """Gaze that the display set, and gaze that ends on the chosen option in 94% of trials: 8 people of each."""
    tables = _tables("froemer_2025")
    joint, exact = (
        _estimates(*tables, runner, method="joint"),
        _estimates(*tables, runner, method="exact", add=["st"]),
    )
    pull = joint["pull"]
    yield (
        "froemer_2025: mean pull",
        f"{pull.mean():.3f} +- {pull.sem():.3f}",
        "within .1 of 0",
        abs(pull.mean()) < 0.1,
    )
    for name in ("d", "sigma", "t_er"):
        ratio = joint[name].mean() / exact[name].mean()
        yield (
            f"froemer_2025: mean {name}, joint over exact with st",
            f"{ratio:.3f}",
            "0.8 to 1.2",
            abs(ratio - 1) <= 0.2,
        )
    trials, dwells = _tables("sepulveda_2020")
    pull = _estimates(trials[trials["frame"] == "like"], dwells, runner, method="joint")["pull"]
    yield (
        "sepulveda_2020, `like`: mean pull",
        f"{pull.mean():.2f} +- {pull.sem():.2f}",
        "> 1",
        pull.mean() > 1,
    )


def form(runner: Runner) -> Iterator[Row]:
    """8 people of each set, in two folds. With so long a `t_pull`, the pull is constant from the decision on."""
    variants = {"rising": {}, "constant": {"fixed": {"t_pull": 1e5}}}
    for name, folder in (_SETS | {"GDA": "yang_krajbich/gda"}).items():
        trials, dwells = _tables(folder)
        trials = trials[trials["participant"].isin(trials["participant"].unique()[:_CONTROLS])]
        trials = trials[trials["rt_ms"].between(300, 10_000)]
        tables = trials, dwells.merge(trials[["participant", "trial"]])
        found = maaddm_bridge.compare(*tables, variants, method="joint", folds=2, mapper=runner.map)
        held_out = found.participants.pivot(index="participant", columns="variant", values="held_out")
        gains = held_out["rising"] - held_out["constant"]
        result = f"{gains.sum():.0f} +- {gains.sem() * len(gains):.0f}"
        yield f"{name}: held-out gain of a rising pull over a constant one", result, "> 0", gains.sum() > 0


def _tables(folder: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A real set, with values from 1 to 10."""
    trials, dwells = (
        pd.read_csv(SHARED / "choice" / folder / f"{name}.csv.gz") for name in ("trials", "fixations")
    )
    values = trials.filter(like="value_")
    low, high = values.min(axis=None), values.max(axis=None)
    return trials.assign(**(1 + 9 * (values - low) / (high - low))), dwells


def _observations(folder: str) -> Observations:
    return end_to_end(read_study(*_tables(folder), maaddm_bridge.ModelSpec()).participants)


def _model(data: Observations, add: tuple[Any, ...]) -> Any:
    return build_model(maaddm_bridge.ModelSpec(add=add), data.options, data.attributes)


def _estimates(trials: pd.DataFrame, dwells: pd.DataFrame, runner: Runner, **options: Any) -> pd.DataFrame:
    """The first participants' values by parameter. Each is fitted alone, which spares the group's estimates."""
    dwells = dwells.merge(trials[["participant", "trial"]])
    tasks = [
        (own, dwells[dwells["participant"] == name], options)
        for name, own in list(trials.groupby("participant"))[:_CONTROLS]
    ]
    return pd.DataFrame(runner.map(_maximum, tasks, label="Fitting"))


def _maximum(task: tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]) -> pd.Series:
    fitted = maaddm_bridge.fit(*task[:2], maximum_likelihood=True, **task[2])
    return fitted.parameters.set_index("parameter")["mean"]


def main() -> None:
    parts = {part.__name__: part for part in (speed, grid, generators, null, calibration, controls, form)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--jobs", type=int)
    arguments, verdicts = parser.parse_args(), []

    def rows(runner: Runner) -> Iterator[tuple[str, ...]]:
        for name in arguments.parts:
            for *texts, met in parts[name](runner):
                verdicts.append(met)
                yield *texts, "yes" if met else "NO"

    with Runner(arguments.jobs) as runner:
        print_table(["check", "result", "target", "met"], rows(runner))
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
