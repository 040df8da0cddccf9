"""Exclusion rules. They flag trials and participants with every reason, and delete nothing."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from gazeprep.core.array_types import Flags, Floats
from gazeprep.core.arrays import codes
from gazeprep.core.errors import InputError, listing, nearest
from gazeprep.core.frames import frame_of, text_column
from gazeprep.core.ids import id_key
from gazeprep.features.dwell_arrays import floats
from gazeprep.settings.features import FeatureSettings
from gazeprep.trials.logs.pairing import SKIPPED

SEPARATOR = "; "
SLOW_RT = "slow RT"
# A deadline falls on a screen refresh, so logged times miss it by up to this share.
DEADLINE_SLACK = 0.01


def cell_columns(prefix: str, options: Sequence[str], attributes: Sequence[str]) -> list[str]:
    return [f"{prefix}_{option}_{attribute}" for option in options for attribute in attributes]


def cell_values(trials: pd.DataFrame, options: Sequence[str], attributes: Sequence[str]) -> Floats | None:
    """The log's values by trial, option and attribute; None unless every cell has some."""
    values = floats(trials.reindex(columns=cell_columns("value", options, attributes)))
    if not values.size or np.isnan(values).all(axis=0).any():
        return None
    return values.reshape(len(trials), len(options), len(attributes))


def absent_options(trials: pd.DataFrame, values: Floats, options: Sequence[str]) -> Flags:
    """By trial and option: whether it was not on offer, as opposed to on offer with its values missing.

    An absent option has no value at all and is not chosen, and two others remain. A stray look may fall on its
    place, but an option that is mostly looked at when it has no values was there.
    """
    empty = np.isnan(values).all(axis=2)
    empty &= (~empty).sum(axis=1, keepdims=True) >= 2
    seen = floats(trials.reindex(columns=[f"gaze_option_{option}" for option in options])) > 0
    was_there = (empty & seen).sum(axis=0) > 0.5 * empty.sum(axis=0)
    return np.asarray(empty & ~was_there & (codes(trials["choice"], options)[:, None] != range(len(options))))


def flag_trials(
    trials: pd.DataFrame,
    settings: FeatureSettings,
    deadline_ms: float | None = None,
    *,
    options: Sequence[str] = (),
    attributes: Sequence[str] = (),
    webcam: Collection[str] = (),
) -> pd.DataFrame:
    """Add `excluded` and `rt_limit_ms`, and extend `exclusion_reason`, which holds what joining found.

    A trial that ran into the deadline stays in, because the model censors it there. `webcam` names the
    participants who were tracked by one.
    """
    limits = settings.exclusions
    rt_ms, has_choice = trials["rt_ms"], trials["choice"].notna()
    sound = trials["exclusion_reason"] == ""

    def as_in_other_trials(present: pd.Series) -> pd.Series:
        return sound & present.groupby(trials["participant"]).transform("any")

    unanswered = as_in_other_trials(has_choice) & ~has_choice
    rules = {"choice without an RT": as_in_other_trials(rt_ms.notna()) & has_choice & rt_ms.isna()}
    if deadline_ms is not None:
        rules["RT without a choice"] = unanswered & (rt_ms < deadline_ms * (1 - DEADLINE_SLACK))
    set_size = np.zeros(len(trials))
    if (values := cell_values(trials, options, attributes)) is not None:
        offered, known = ~absent_options(trials, values, options), ~np.isnan(values)
        has_values = as_in_other_trials(pd.Series(known.any(axis=(1, 2)), trials.index))
        rules["missing value"] = has_values & (offered & ~known.all(axis=2)).any(axis=1)
        set_size = offered.sum(axis=1)
    rt_limit_ms = np.nan
    if settings.exclude == "paper":
        # More options take longer, so a trial is slow only beside those with as many.
        peers = [trials["participant"], set_size]
        log_rts = np.log(rt_ms.where(sound & ~unanswered & (rt_ms > 0))).groupby(peers)
        rt_limit_ms = np.exp(
            log_rts.transform("mean") + limits.max_log_rt_sd * log_rts.transform("std")
        ).round(6)
        rules |= {
            "no gaze": trials["n_dwells"] == 0,
            "no response": unanswered & (deadline_ms is None),
            "fast RT": rt_ms < limits.min_rt_ms,
            SLOW_RT: sound & ~unanswered & (rt_ms > rt_limit_ms),
            **_webcam_rules(trials, webcam, limits.webcam_min_rate_hz),
        }
    if limits.max_edge_blank_ms is not None:
        longest = np.fmax(trials["latency_ms"], trials["end_blank_ms"])
        rules["long blank at an edge"] = longest > limits.max_edge_blank_ms
    rules |= _limit_rules(trials, limits.trial_min, limits.trial_max, "trials")
    return _with_reasons(trials, rules).assign(rt_limit_ms=rt_limit_ms)


def summarise_participants(
    trials: pd.DataFrame,
    measures: Sequence[str],
    quality: Sequence[str],
    settings: FeatureSettings,
    *,
    webcam: Collection[str] = (),
) -> pd.DataFrame:
    """A row per participant, with flags. `measures` are means over included trials, `quality` over unskipped ones."""
    included = ~trials["excluded"]
    counts = included.groupby(trials["participant"], sort=False).agg(n_trials="size", n_included="sum")
    means = trials.loc[included, ["participant", *measures]].groupby("participant").mean()
    if "payne_index" in means:
        within, between = (means[f"transitions_within_{kind}"] for kind in ("option", "attribute"))
        after = list(means.columns).index("payne_index") + 1
        means.insert(after, "payne_index_pooled", (within - between) / (within + between))
    is_trial = ~trials["exclusion_reason"].str.contains(SKIPPED, regex=False)
    mean_quality = trials.loc[is_trial, ["participant", *quality]].groupby("participant").mean()
    participants = counts.join([means, mean_quality]).reset_index().assign(exclusion_reason="")
    limits = settings.exclusions
    rules = {}
    if settings.exclude == "paper":
        # With one offer of one attribute on the screen, there is nowhere else to look.
        is_one_cell = sum(name.startswith(("gaze_option_", "gaze_attribute_")) for name in measures) == 2
        few_dwells = (participants["n_dwells"] < limits.min_dwells_per_trial) & (not is_one_cell)
        rules = {
            f"fewer than {limits.min_trials} trials": participants["n_included"] < limits.min_trials,
            f"fewer than {limits.min_dwells_per_trial:g} dwells a trial": few_dwells,
            **_webcam_rules(participants, webcam, limits.webcam_min_rate_hz),
        }
    rules["named in the study file"] = _named(participants["participant"], limits.participants)
    rules |= _limit_rules(participants, limits.participant_min, limits.participant_max, "participants")
    return _with_reasons(participants, rules)


def who_counts(table: pd.DataFrame) -> list[str]:
    """Of a table with `participant` and `excluded`, those who count in a group result. A lone one always does."""
    names = table["participant"]
    return list((names if names.nunique() == 1 else names[~table["excluded"]]).unique())


def _webcam_rules(table: pd.DataFrame, webcam: Collection[str], min_rate_hz: float) -> dict[str, pd.Series]:
    if not webcam:
        return {}
    too_sparse = table["participant"].isin(webcam) & (table["effective_rate_hz"] < min_rate_hz)
    return {f"webcam under {min_rate_hz:g} Hz": too_sparse}


def _named(participants: pd.Series, names: Sequence[str]) -> pd.Series:
    """An id that is spelled exactly names that participant alone; otherwise `P01` is `p1`."""
    found, keys = pd.Series(False, participants.index), participants.map(id_key)
    for name in names:
        same = participants == name if (participants == name).any() else keys == id_key(name)
        if not same.any():
            raise InputError(
                f"[exclusions] names the participant {name!r}, who is not in this run. It has "
                f"{listing(participants)}. Correct or remove the name."
            )
        found |= same
    return found


def _limit_rules(
    table: pd.DataFrame, lowest: Mapping[str, float], highest: Mapping[str, float], name: str
) -> dict[str, pd.Series]:
    numeric = table.select_dtypes("number").columns if lowest or highest else []
    for column in (*lowest, *highest):
        if column not in numeric:
            raise InputError(
                f"[exclusions] limits `{column}`, which is not a column of numbers in `{name}`. "
                f"Did you mean `{nearest(column, numeric)}`?"
            )
        if table[column].isna().all():
            raise InputError(
                f"[exclusions] limits `{column}`, which these files do not give, so the rule would exclude "
                "nothing. Remove it, or give what the measure needs (see docs/quality.md)."
            )
    return {f"{column} under {limit:g}": table[column] < limit for column, limit in lowest.items()} | {
        f"{column} over {limit:g}": table[column] > limit for column, limit in highest.items()
    }


def _with_reasons(table: pd.DataFrame, rules: Mapping[str, pd.Series]) -> pd.DataFrame:
    reasons = table["exclusion_reason"].to_numpy(object, copy=True)
    for reason, applies in rules.items():
        for row in np.flatnonzero(applies):
            reasons[row] = f"{reasons[row]}{SEPARATOR}{reason}".removeprefix(SEPARATOR)
    flags = frame_of({"excluded": reasons != "", "exclusion_reason": text_column(reasons.tolist())})
    return pd.concat([table.drop(columns="exclusion_reason"), flags.set_axis(table.index)], axis=1)
