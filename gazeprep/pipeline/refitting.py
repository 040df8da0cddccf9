"""What the modelling commands and functions do with an opened input, and what they write."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

import aoi_layouts
from gazeprep import modelling, store, verdict
from gazeprep.core.errors import InputError
from gazeprep.modelling.comparing import (
    Sensitivity,
    Variants,
    compare_study,
    drops_the_utility,
    theta_by_ingredient,
)
from gazeprep.modelling.inputs import ModelInput
from gazeprep.modelling.simulating import (
    check_static_against_exact,
    recover_study,
    simulate_study,
    true_values,
)
from gazeprep.parallel import Runner
from gazeprep.pipeline.model_input import AS_RUN, PER_FIT, SCALE, Source
from gazeprep.pipeline.saving import save_results
from gazeprep.results import Results, StudyFit
from maaddm_bridge import Comparison, Method, ModelSpec, Recovery


def refit(source: Source, runner: Runner) -> Results:
    """The results with a new fit, and a record of the settings that are now in force."""
    assert source.results is not None
    settings = source.results.settings.model_copy(update={"no_fit": False})
    results = source.results.with_fit(modelling.fit_study(source.results, runner))
    run = results.run
    as_run = {key: run["settings"][key] for key in PER_FIT} | run.get(AS_RUN, {})
    in_force = run["settings"] | settings.model_dump(mode="json", include={*PER_FIT, *SCALE, "no_fit"})
    # The run's word on the old scale no longer holds.
    old = (source.stored or results).value_scale
    outdated = {old.problem, old.description} if old and old != results.value_scale else set()
    run |= {name: [text for text in run[name] if text not in outdated] for name in ("notes", "warnings")}
    run |= {
        "settings": in_force,
        "seed": settings.seed,
        "fit_skipped": None,
        "fit_stopped": False,
        AS_RUN: as_run,
    }
    results.settings = settings
    run["verdict"] = verdict.assess(results)
    if source.out:
        keeps_tables = (
            source.in_place and source.stored is not None and source.stored.trials.equals(results.trials)
        )
        save_results(results, source.out, with_report=not settings.no_report, fit_only=keeps_tables)
    return results


def fit_log(source: Source, runner: Runner) -> StudyFit:
    fitted = modelling.fit_input(source.study, runner)
    if source.out:
        with store.updating(source.out, replaces=["fit"]) as stage:
            (stage / "fit").mkdir()
            store.write_fit(fitted, stage / "fit")
    return fitted


def compare_source(
    source: Source, runner: Runner, variants: Variants | None, *, method: Method | None, folds: int | None
) -> Comparison:
    study, settings = source.study, source.study.settings
    if source.results and not study.group:
        raise InputError(source.results.why_no_group or "No included participant has a trial to compare on.")
    if settings.utility and any(map(drops_the_utility, (variants, settings.variants))):
        plain = settings.model_copy(update={"utility": None, "parameters": {}, "discount": "option"})
        raw = study.trials.drop(columns=study.trials.filter(regex="^raw_").columns)
        study = (
            ModelInput.of(source.results.rescaled(plain)) if source.results else ModelInput.of_log(raw, plain)
        )
        study = replace(study, settings=settings)
    found = compare_study(study, variants, runner, method=method, folds=folds)
    _write(
        source,
        "compare",
        {name: getattr(found, name) for name in ("summary", "participants", "parameters", "group")},
    )
    return found


def simulate_source(
    source: Source, values: Mapping[str, float], *, repeats: int, replay: bool, method: str | None
) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """The trials, their fixations, and what they were simulated from."""
    truth = true_values(source.study, source.fit, values, method)
    trials, dwells = simulate_study(truth, repeats=repeats, replay=replay)
    fixations = dwells[dwells["kind"] == "dwell"].drop(columns=["kind", "order"]).reset_index(drop=True)
    study_file = _study_file(truth.study.spec).encode()
    _write(source, "simulated", {"trials": trials, "fixations": fixations}, {"study.toml": study_file})
    return trials, fixations, truth.origin


def _study_file(spec: ModelSpec) -> str:
    """Runs the simulated tables under their model. They lack a formula's columns, and a function has no text."""
    keys: dict[str, object] = {"inputs": "fixations.csv", "behavior": "trials.csv", "value_scale": "raw"}
    if not (spec.formulas or callable(spec.utility)):
        keys |= spec.model_dump(mode="json", exclude_defaults=True)
    return "".join(f"{key} = {aoi_layouts.toml_value(entry)}\n" for key, entry in keys.items())


def recover_source(
    source: Source,
    runner: Runner,
    values: Mapping[str, float],
    *,
    n_participants: int,
    lengths: Sequence[int],
    spread: float | None,
) -> tuple[Recovery, str]:
    """The recovery, and what was simulated from."""
    is_joint = source.study.settings.method == "joint" and (
        source.fit is None or "joint" in source.fit.methods
    )
    truth = true_values(source.study, source.fit, values, "joint" if is_joint else None)
    found = recover_study(truth, runner, n_participants=n_participants, lengths=lengths, spread=spread)
    _write(source, "recover", {name: getattr(found, name) for name in ("summary", "estimates", "power")})
    return found, truth.origin


def check_source(source: Source, runner: Runner) -> pd.DataFrame:
    """Run the model check, and save it with the folder's fit as its table `model_check`."""
    stored = source.stored
    if stored and stored.fit and source.study.settings.model_keywords() != stored.settings.model_keywords():
        raise InputError(
            "The model check is of the fit as it stands. Drop the model's flags, or refit with them."
        )
    table = check_static_against_exact(source.study, source.fit, runner)
    if stored and stored.fit and source.out:
        checked = stored.with_fit(replace(stored.fit, tables=stored.fit.tables | {"model_check": table}))
        save_results(
            checked, source.out, with_report=not source.study.settings.no_report, fit_only=source.in_place
        )
    return table


def sensitivity_of_source(
    source: Source, runner: Runner, ingredients: Sequence[str], *, method: Method, folds: int
) -> Sensitivity:
    found = theta_by_ingredient(source.study, runner, ingredients=ingredients, method=method, folds=folds)
    if source.out:
        from gazeprep.figures.drawing import render  # matplotlib is slow to import

        pictures = {
            f"theta.{suffix}": content for suffix, content in render(found.plot(), ("png", "svg")).items()
        }
        _write(source, "sensitivity", {"summary": found.table, "participants": found.participants}, pictures)
    return found


def _write(
    source: Source,
    part: str,
    tables: Mapping[str, pd.DataFrame | None],
    files: Mapping[str, bytes] | None = None,
) -> None:
    """Replace one subfolder of the output folder, if there is one."""
    if source.out is None:
        return
    with store.updating(source.out, replaces=[part]) as stage:
        (stage / part).mkdir()
        for name, table in tables.items():
            if table is not None:
                store.write_table(table, stage / part / name)
        for name, content in (files or {}).items():
            (stage / part / name).write_bytes(content)
