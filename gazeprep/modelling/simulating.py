"""Simulating a study, and recovering its parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

import maaddm_bridge
from gazeprep.core.errors import InputError, listing
from gazeprep.modelling.inputs import ModelInput
from gazeprep.modelling.predicting import choose_method
from gazeprep.parallel import Runner
from gazeprep.results import StudyFit


class TrueValues(NamedTuple):
    study: ModelInput  # the participants for whom there are values
    parameters: dict[str, float] | pd.DataFrame
    method: str | None
    origin: str  # in words


def true_values(
    study: ModelInput, fit: StudyFit | None, chosen: Mapping[str, float], method: str | None = None
) -> TrueValues:
    """What to simulate from: each participant's estimates, or else chosen values over the group's means."""
    given = listing(f"{name} = {value:g}" for name, value in chosen.items())
    if fit is None:
        origin = f"the model's typical values with {given}" if chosen else "the model's typical values"
        return TrueValues(study, dict(chosen), method, origin)
    names = {label.partition("[")[0] for label in chosen}
    if method is None and names & (fit.priors.get("joint", {}).keys() - fit.priors.get("exact", {}).keys()):
        method = "joint"
    method = choose_method(fit, method)
    if not chosen:
        own = fit.parameters[fit.parameters["method"] == method]
        return TrueValues(
            study.only(own["participant"].unique()), own, method, f"each participant's {method} estimates"
        )
    if not fit.group:
        raise InputError(
            "Every fitted participant is excluded, so the study has no means to go with the values that you set. "
            "Run again with milder limits under [exclusions] or with `--exclude none`, or set no value."
        )
    estimated = fit.priors[method].keys() - chosen.keys() - study.settings.fixed.keys()
    if study.settings.no_omega:
        estimated = {name for name in estimated if not name.startswith("omega")}
    if study.settings.gamma != "free":
        estimated.discard("gamma")
    means = fit.overview()
    means = means[(means["method"] == method) & means["parameter"].isin(estimated)]
    parameters = dict(zip(maaddm_bridge.labels_of(means), means["mean"], strict=True)) | dict(chosen)
    return TrueValues(study, parameters, method, f"the study's mean {method} estimates with {given}")


def simulate_study(truth: TrueValues, *, repeats: int, replay: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    study = truth.study
    return maaddm_bridge.simulate(
        study.trials,
        truth.parameters,
        study.dwells,
        replay=replay,
        repeats=repeats,
        method=truth.method,
        **study.simulation_keywords,
    )


def recover_study(
    truth: TrueValues, runner: Runner, *, n_participants: int, lengths: Sequence[int], spread: float | None
) -> maaddm_bridge.Recovery:
    """One recovery for each number of trials, with the column `n_trials`. The group lends its designs."""
    study = truth.study.only(truth.study.group or truth.study.participants)
    wanted: Sequence[int | None] = lengths or (None,)
    found = {
        length or round(len(study.trials) / len(study.participants)): maaddm_bridge.recover(
            study.trials,
            study.dwells,
            truth.parameters,
            n_participants=n_participants,
            n_trials=length,
            spread=spread,
            mapper=runner.map,
            **study.fit_keywords,
            **study.simulation_keywords,
        )
        for length in wanted
    }

    def stacked(name: str) -> pd.DataFrame:
        return pd.concat(
            [getattr(own, name).assign(n_trials=n) for n, own in found.items()], ignore_index=True
        )

    warnings = list(dict.fromkeys(text for own in found.values() for text in own.warnings))
    return maaddm_bridge.Recovery(stacked("summary"), stacked("estimates"), warnings, stacked("power"))


def check_static_against_exact(study: ModelInput, fit: StudyFit | None, runner: Runner) -> pd.DataFrame:
    """The table `model_check`."""
    if "exact" not in study.model.methods:
        raise InputError(
            f"The model check sets the static method against the exact one, which the {study.model.description} lacks."
        )
    if fit is None or study.dwells is None or "exact" not in fit.methods:
        raise InputError(
            "The model check needs a folder with an exact fit. Use `gazeprep fit --method both` first."
        )
    return maaddm_bridge.check_model(
        study.trials,
        study.dwells,
        fit.parameters,
        excluded=study.excluded if study.group else (),
        mapper=runner.map,
        **study.simulation_keywords,
    )
