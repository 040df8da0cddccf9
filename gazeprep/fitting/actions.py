"""What the modelling commands do with their input."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

import maaddm_bridge
from gazeprep import output
from gazeprep.errors import InputError, listing
from gazeprep.fitting.results import fit_study, fit_tables
from gazeprep.fitting.sources import ADJUSTABLE, AS_RUN, Source
from gazeprep.fitting.study_fit import StudyFit
from gazeprep.results import TABLES, Results
from gazeprep.running import Runner
from gazeprep.settings import Settings
from gazeprep.settings.fitting import FitSettings
from maaddm_bridge.given import labels_of


def fit_source(source: Source, runner: Runner) -> StudyFit:
    settings = source.settings
    if source.results is None:
        return fit_tables(source.trials, None, [], settings, seed=settings.seed, runner=runner)
    return fit_study(source.results, settings, seed=settings.seed, runner=runner)


def check_source(source: Source, runner: Runner) -> StudyFit:
    """The folder's fit, with the table `model_check` added."""
    fit = source.fit
    if fit is None or source.results is None or source.dwells is None or "exact" not in fit.methods:
        raise InputError(
            "The model check needs a folder with an exact fit. Use `gazeprep fit --method both` first."
        )
    if source.settings.model_keywords() != source.results.settings.model_keywords():
        raise InputError(
            "The model check is of the fit as it stands. Drop the model's flags, or refit with them."
        )
    excluded = source.excluded if source.anyone_included else []
    table = maaddm_bridge.check_model(
        source.trials, source.dwells, fit.parameters, excluded=excluded, mapper=runner.map, **source.keywords
    )
    return replace(fit, tables=fit.tables | {"model_check": table})


def save_fit(source: Source, fit: StudyFit) -> None:
    """Write a fit, with the record and the report that describe it."""
    if source.results is None:
        if (source.out / "run.json").exists():
            raise InputError(f"{source.out} holds a run of other data. Choose another --out.")
        with output.updating(source.out, replaces=["fit"]) as stage:
            (stage / "fit").mkdir()
            fit.write(stage / "fit")
        return
    results = _with_record(source.results, source.settings)
    results.fit = fit
    save = output.save_fit if source.in_place else output.save
    save(results, source.out, report=not source.settings.no_report)


class TrueValues(NamedTuple):
    design: pd.DataFrame  # the trials that there are values for
    parameters: dict[str, float] | pd.DataFrame
    method: str | None
    origin: str  # in words


def true_values(source: Source, chosen: dict[str, str]) -> TrueValues:
    """What to simulate from: each participant's estimates, or else chosen values over the study's means."""
    try:
        values = {name: float(text) for name, text in chosen.items()}
    except ValueError as error:
        raise InputError(f"--set needs NAME=NUMBER, as in theta=0.4: {error}.") from None
    given = listing(f"{name} = {value:g}" for name, value in values.items())
    if (fit := source.fit) is None:
        origin = "the model's typical values" + f" with {given}" * bool(values)
        return TrueValues(source.trials, values, None, origin)
    method = fit.methods[-1]
    if not values:
        own = fit.parameters[fit.parameters["method"] == method]
        design = source.trials[source.trials["participant"].isin(own["participant"])]
        return TrueValues(design, own, method, f"each participant's {method} estimates")
    means = fit.group_means()
    dropped = {*values, *["omega"] * source.settings.no_omega, *["gamma"] * (source.settings.gamma != "free")}
    means = means[(means["method"] == method) & means["parameter"].isin(fit.priors[method].keys() - dropped)]
    parameters = dict(zip(labels_of(means), means["mean"], strict=True)) | values
    return TrueValues(source.trials, parameters, method, f"the study's mean {method} estimates with {given}")


def _with_record(results: Results, settings: Settings) -> Results:
    """The same tables, with a record that names the settings of a new fit."""
    run = results.run
    as_run = run.get(AS_RUN) or {key: run["settings"][key] for key in FitSettings.model_fields}
    in_force = (
        run["settings"] | settings.model_dump(mode="json", include={*ADJUSTABLE, "out"}) | {"no_fit": False}
    )
    changes = {"settings": in_force, "seed": settings.seed, "fit_skipped": None, AS_RUN: as_run}
    return Results(**{name: results[name] for name in TABLES}, run=run | changes)
