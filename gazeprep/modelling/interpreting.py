"""What a fit says in plain words: which estimate to report, and what a look is worth."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gazeprep.features.exclusions import cell_columns
from gazeprep.modelling.inputs import ModelInput
from gazeprep.results import Results, StudyFit
from maaddm_bridge import GROUP

# On gaze unlike the model's, the joint theta is about .01 too low. A large study's interval is narrower than that.
_JOINT_BIAS = 0.02
_WORTH_COLUMNS = ["participant", "method", "condition", "mean", "low", "high", "at_value", "scale"]


def look_worth(study: ModelInput, fit: StudyFit) -> pd.DataFrame:
    """By participant and for the group: the lead in value that makes up for not being looked at.

    Between options whose mean value is V, it is `2 ((1 - theta) V + eta) / (1 + theta)`. Moving the zero of the
    scale changes theta, but not this. A utility has its own units, so it has none.
    """
    if study.settings.utility or study.settings.unseen or "theta" not in set(fit.parameters["parameter"]):
        return pd.DataFrame(columns=_WORTH_COLUMNS)
    counted = study.trials[study.trials["participant"].isin(study.group or study.participants)]
    value = float(np.nanmean(counted[cell_columns("value", study.options, study.attributes)]))
    (worst, _), *others = set(study.scale.ranges.values())
    slope, unit, at_value = 1.0, "the model's scale", value
    if not others:
        slope, unit = study.scale.slope(study.attributes[0]), "the log's scale"
        at_value = worst + (value - study.scale.apply(worst)[0]) / slope
    rows = [
        (*key, *(np.array(_worth(own, value, len(study.attributes))) / abs(slope)), at_value, unit)
        for key, own in _by_condition(_estimates(fit)).items()
    ]
    table = pd.DataFrame(rows, columns=_WORTH_COLUMNS)
    return table if table["condition"].notna().any() else table.drop(columns="condition")


def _estimates(fit: StudyFit) -> pd.DataFrame:
    people = fit.parameters[fit.parameters["participant"] != GROUP]
    people = people.rename(columns={"hdi_low": "low", "hdi_high": "high"})
    group = fit.group_means().assign(participant=GROUP) if len(fit.group) > 1 else None
    return pd.concat([people, group], ignore_index=True)


def _by_condition(estimates: pd.DataFrame) -> dict[tuple[Any, ...], dict[str, Mapping[Any, Any]]]:
    """The rows of the gaze parameters by participant, method and condition. One that never varies serves all."""
    found: dict[tuple[Any, ...], dict[str, Mapping[Any, Any]]] = {}
    for row in estimates[estimates["parameter"].isin(["theta", "phi", "eta"])].to_dict("records"):
        condition = row.get("condition") if pd.notna(row.get("condition")) else None
        found.setdefault((row["participant"], row["method"], condition), {})[row["parameter"]] = row
    split = {key[:2] for key in found if key[2]}
    merged = {
        key: found.get((*key[:2], None), {}) | own
        for key, own in found.items()
        if key[2] or key[:2] not in split
    }
    return {key: own for key, own in merged.items() if "theta" in own}


def _worth(
    rows: Mapping[str, Mapping[Any, Any]], value: float, n_attributes: int
) -> tuple[float, float, float]:
    """The interval is that of theta or of eta, carried over. It has none where both are estimated."""
    theta, eta = (
        np.array([rows.get(name, {}).get(end, 0.0) for end in ("mean", "low", "high")])
        for name in ("theta", "eta")
    )
    varies = [bool(one[1] < one[2]) for one in (theta, eta)]
    theta, eta = (one if free else one[:1] for one, free in zip((theta, eta), varies, strict=True))
    # The bonus goes to a whole option, whose attributes are discounted while another is looked at.
    mean_weight = (1 + (n_attributes - 1) * rows.get("phi", {}).get("mean", 1.0)) / n_attributes
    with np.errstate(divide="ignore", invalid="ignore"):
        worth = 2 * ((1 - theta) * value + eta / mean_weight) / np.maximum(1 + theta, 0)
    return worth[0], *(np.sort(worth[1:]) if sum(varies) == 1 else (np.nan, np.nan))


def which_to_report(results: Results, participant: str | None = None) -> str:
    """Say which estimate to report, and how much of the gaze effect is left once late gaze is allowed for.

    Parameters
    ----------
    results
        A run's results.
    participant
        Whose estimates. By default the group's.

    Returns
    -------
    str
        A few plain sentences; none without estimates. They say that gaze drives choice only where the joint fit
        has converged, finds an effect, and predicts the last look.
    """
    fit = results.fit
    if fit is None or (participant is None and not fit.group):
        return ""
    whose = participant or (fit.group[0] if len(fit.group) == 1 else GROUP)
    estimates = _estimates(fit)
    if (own := estimates[estimates["participant"] == whose]).empty:
        return ""
    method = [name for name in fit.methods if name in set(own["method"])][-1]
    effects = _gaze_effects(own[own["method"] == method], results.settings.fixed)
    if effects.empty:
        return f"Report the {method} estimates."
    sentences = [f"Report the {method} fit: {'; '.join(map(_in_words, effects.to_dict('records')))}."]
    if method == "joint":
        sentences += [_left_after_late_gaze(own), _cause(fit, whose, effects)]
    else:
        sentences.append(
            "It takes gaze as given, so it cannot show whether gaze drives the choice or follows it."
        )
    return " ".join(filter(None, [*sentences, _worth_in_words(fit, whose, method)]))


def _gaze_effects(rows: pd.DataFrame, fixed: Mapping[str, float]) -> pd.DataFrame:
    """With `null`, the value at which gaze does nothing."""
    null = rows["parameter"].map({"theta": 1.0, "eta": 0.0})
    return rows.assign(null=null)[null.notna() & ~rows["parameter"].isin(list(fixed))]


def _in_words(row: Mapping[Any, Any]) -> str:
    where = f" in {row['condition']}" if pd.notna(row.get("condition")) else ""
    interval = f" [{row['low']:.2f}, {row['high']:.2f}]" if row["low"] < row["high"] else ""
    return f"{row['parameter']}{where} = {row['mean']:.2f}{interval}"


def _left_after_late_gaze(own: pd.DataFrame) -> str:
    theta = own[own["parameter"] == "theta"].groupby("method", sort=False)["mean"].mean()
    if len(theta) < 2 or theta.iloc[-2] > 0.95:
        return ""
    left = max(1 - theta["joint"], 0) / (1 - theta.iloc[-2])
    share = f"{left:.0%}" if left < 1 else "all"
    return (
        f"Once gaze may follow the choice, {share} of the {theta.index[-2]} fit's discount "
        f"(theta = {theta.iloc[-2]:.2f}) is left."
    )


def _cause(fit: StudyFit, whose: str, effects: pd.DataFrame) -> str:
    if not (effects["low"] < effects["high"]).all():
        return "Without intervals, it cannot show whether gaze drives the choice."
    favours = np.where(effects["null"] == 1, effects["high"] < 1 - _JOINT_BIAS, effects["low"] > 0)
    if not favours.any():
        return "These data do not show that gaze drives the choice."
    rows = fit.parameters[fit.parameters["method"] == "joint"]
    behind = rows[rows["participant"].isin([GROUP, *fit.group] if whose == GROUP else [whose])]
    if not behind["converged"].all():
        return "It has not converged, so it does not show that gaze drives the choice."
    checks = fit.tables.get("checks", pd.DataFrame(columns=["participant", "method", "check", "fits"]))
    last_look = checks[(checks["participant"] == whose) & (checks["method"] == "joint")]
    last_look = last_look["fits"][last_look["check"] == "last_look"]
    if last_look.empty or not last_look.all():
        return "It does not account for the last look, so what is left may still be gaze that follows the choice."
    where = "" if favours.all() or "condition" not in effects else ", where the interval leaves out no effect"
    return f"Under this model, looking at an option makes choosing it more likely{where}."


def _worth_in_words(fit: StudyFit, whose: str, method: str) -> str:
    table = fit.tables.get("look_worth", pd.DataFrame(columns=_WORTH_COLUMNS))
    rows = table[(table["participant"] == whose) & (table["method"] == method)].to_dict("records")
    if not rows:
        return ""
    amounts = " and ".join(
        f"{row['mean']:.3g}"
        + (f" [{row['low']:.3g}, {row['high']:.3g}]" if row["low"] < row["high"] else "")
        + (f" ({row['condition']})" if pd.notna(row.get("condition")) else "")
        for row in rows
    )
    at_value, scale = rows[0]["at_value"], rows[0]["scale"]
    return (
        f"At the study's mean value of {at_value:.3g}, a look is worth {amounts} units of value on {scale}."
    )
