"""Fitting, comparing and simulating a run's results."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

import maaddm_bridge
from gazeprep.errors import InputError
from gazeprep.fitting.study_fit import StudyFit

if TYPE_CHECKING:
    from gazeprep.results import Results
    from gazeprep.running import Runner
    from gazeprep.settings.fitting import FitSettings


def fit_study(results: Results, settings: FitSettings, *, seed: int, runner: Runner) -> StudyFit:
    """Fit every participant. Those whom the rules exclude are marked, and stay out of group results."""
    fitted = fit_tables(
        *results.model_tables(with_slow=True),
        excluded_participants(results),
        settings,
        seed=seed,
        runner=runner,
    )
    known = {*fitted.parameters["participant"], *(failure["participant"] for failure in fitted.failures)}
    fitted.warnings += [
        f"Participant {name} was not fitted: all their trials are excluded."
        for name in results.participants["participant"]
        if name not in known
    ]
    return fitted


def fit_tables(
    trials: pd.DataFrame,
    dwells: pd.DataFrame | None,
    excluded: Collection[str],
    settings: FitSettings,
    *,
    seed: int,
    runner: Runner,
) -> StudyFit:
    fitted = maaddm_bridge.fit(
        trials,
        dwells,
        method=settings.method,
        hierarchical=settings.hierarchical,
        maximum_likelihood=settings.maximum_likelihood,
        excluded=excluded,
        seed=seed,
        mapper=runner.map,
        **settings.model_keywords(),
    )
    reported = set(fitted.parameters["parameter"])
    return StudyFit(
        fitted.parameters.assign(excluded=fitted.parameters["participant"].isin(excluded)),
        fitted.draws,
        fitted.tables,
        settings.model,
        fitted.model.description,
        fitted.estimation,
        {name: meaning for name, meaning in fitted.model.meanings.items() if name in reported},
        fitted.priors,
        [failure._asdict() for failure in fitted.failures],
        fitted.warnings,
    )


def excluded_participants(results: Results) -> list[str]:
    return list(results.participants["participant"][results.participants["excluded"]])


def predict(
    results: Results, *, method: str | None = None, repeats: int = 10, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Trials and dwells simulated from each fitted participant's estimates, on their own trials and gaze habits.

    The estimates are the exact ones if there are any. Values are on the 1-10 scale. With several repeats,
    `source_trial` names the real trial.
    """
    if results.fit is None:
        raise InputError("There is no fit to simulate from. Run `gazeprep fit` first.")
    trials, dwells = results.model_tables()
    parameters = results.fit.parameters
    method = method or results.fit.methods[-1]
    fitted = trials["participant"].isin(parameters["participant"][parameters["method"] == method])
    keywords = results.settings.model_keywords()
    return maaddm_bridge.simulate(
        trials[fitted], parameters, dwells, repeats=repeats, method=method, seed=seed, **keywords
    )


def compare_study(
    results: Results, variants: Sequence[str] | None = None, *, runner: Runner, **keywords: Any
) -> maaddm_bridge.Comparison:
    """`maaddm_bridge.compare` on a run's included trials and participants, with the run's model settings."""
    keywords = results.settings.model_keywords() | {"seed": results.settings.seed} | keywords
    trials, dwells = results.model_tables(with_slow=True)
    excluded = excluded_participants(results)
    return maaddm_bridge.compare(trials, dwells, variants, excluded=excluded, mapper=runner.map, **keywords)
