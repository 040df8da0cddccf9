"""Each trial's gaze measures: shares, transitions, the Payne index, and those of Pleskac et al."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gazeprep.core.array_types import Floats, Ints
from gazeprep.core.arrays import changes, codes, trial_rows
from gazeprep.core.frames import named
from gazeprep.features.dwell_arrays import EVERY, DwellArrays, floats, ratio
from gazeprep.features.exclusions import cell_values

TRANSITION_KINDS = ("within_option", "within_attribute", "diagonal")
CASCADE_MS = 250.0


def gaze_features(
    trials: pd.DataFrame,
    dwells: pd.DataFrame,
    fixations: pd.DataFrame,
    *,
    options: Sequence[str],
    attributes: Sequence[str],
    denominator: str = "gaze",
    refixation: str = "ignore",
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the features, row for row with `trials`, and the non-zero entries of each transition matrix.

    `trials` needs `participant, trial, rt_ms, window_ms`. What is undefined for a trial is NaN.
    """
    looks = DwellArrays.of(trials, dwells, options, attributes)
    n_trials, cell_ms = len(trials), looks.cell_ms()
    gaze_ms = cell_ms.sum(axis=(1, 2))
    window_ms = trials["window_ms"].to_numpy(float)
    rt_ms = trials["rt_ms"].fillna(trials["window_ms"]).to_numpy(float)
    shares = ratio(cell_ms, (gaze_ms if denominator == "gaze" else rt_ms)[:, None, None])

    returns = np.zeros(len(looks.row), int)
    if refixation == "within_option":
        returns = looks.n_fixations - changes(looks.row, looks.cell)
    counts, transitions = _transitions(looks, returns, trials, options, attributes)
    within_option, within_attribute, _ = counts.T
    fixation_trial = trial_rows(fixations, trials)
    fixated_ms = fixations["duration_ms"].to_numpy(float)
    off_cell_ms = np.bincount(fixation_trial, fixated_ms * fixations["option"].isna().to_numpy(), n_trials)
    features = {
        **{f"gaze_{o}_{a}": shares[:, i, j] for i, o in enumerate(options) for j, a in enumerate(attributes)},
        **{f"gaze_option_{o}": shares[:, i].sum(axis=1) for i, o in enumerate(options)},
        **{f"gaze_attribute_{a}": shares[:, :, j].sum(axis=1) for j, a in enumerate(attributes)},
        "gaze_ms": gaze_ms,
        "gaze_share_of_rt": ratio(gaze_ms, rt_ms),
        "n_fixations": np.bincount(fixation_trial, minlength=n_trials),
        "n_dwells": looks.count(),
        **{f"transitions_{kind}": counts[:, k] for k, kind in enumerate(TRANSITION_KINDS)},
        "payne_index": ratio(within_option - within_attribute, within_option + within_attribute),
        **_edges(looks, window_ms, options, attributes),
        "off_cell_share": ratio(off_cell_ms, np.bincount(fixation_trial, fixated_ms, n_trials)),
    }
    return pd.DataFrame(features, index=trials.index), transitions


def trial_measures(
    trials: pd.DataFrame,
    dwells: pd.DataFrame,
    fixations: pd.DataFrame,
    options: Sequence[str],
    attributes: Sequence[str],
) -> pd.DataFrame:
    """Return four measures, row-aligned with `trials`; each is NaN where it is undefined.

    `gaze_sd_px` is the duration-weighted root-mean-square distance of the fixations from their centre.
    `relative_dwell` is the first option's share of the gaze minus the mean share of the others.
    `chosen_gaze_share` is the chosen option's share of the gaze, and `last_250_chosen_share` is that share
    in the last 250 ms before the response (in the last 250 ms of gaze, for input without onsets).
    """
    looks, choice = DwellArrays.of(trials, dwells, options, attributes), codes(trials["choice"], options)
    n_options: int | Ints = len(options)
    if (values := cell_values(trials, options, attributes)) is not None:
        n_options = (~np.isnan(values).all(axis=2)).sum(axis=1)
        n_options = np.where(n_options >= 2, n_options, len(options))
    late_ms = looks.timeline(floats(trials["rt_ms"])).before_response(CASCADE_MS, 0.0)
    return pd.DataFrame(
        {
            "gaze_sd_px": _gaze_sd(trials, fixations),
            "relative_dwell": advantage_of_share(looks.share(looks.duration_ms, 0), n_options),
            "chosen_gaze_share": looks.share(looks.duration_ms, choice),
            "last_250_chosen_share": looks.share(late_ms, choice),
        },
        index=trials.index,
    )


def advantage_of_share(share: Floats, n_parts: int | Ints) -> Floats:
    """A part's share minus the mean share of the other parts."""
    return share - ratio(1 - share, np.asarray(n_parts) - 1)


def _gaze_sd(trials: pd.DataFrame, fixations: pd.DataFrame) -> Floats:
    row = trial_rows(fixations, trials)
    x, y, weight = (floats(fixations[name]) for name in ("x", "y", "duration_ms"))
    kept = np.isfinite(x + y + weight)
    row, weight = row[kept], weight[kept]
    total = np.bincount(row, weight, len(trials))

    def mean(values: Floats) -> Floats:
        return ratio(np.bincount(row, weight * values, len(trials)), total)

    return np.sqrt(sum(mean((axis - mean(axis)[row]) ** 2) for axis in (x[kept], y[kept])))


def _transitions(
    looks: DwellArrays, returns: Ints, trials: pd.DataFrame, options: Sequence[str], attributes: Sequence[str]
) -> tuple[Ints, pd.DataFrame]:
    """Counts per trial and kind, and per pair of cells. `returns` counts each dwell's moves within its cell."""
    cell = looks.cell
    moved = np.flatnonzero(~looks.is_first & changes(cell) & (cell != EVERY) & (np.roll(cell, 1) != EVERY))
    stayed = np.repeat(np.arange(len(cell)), returns * (cell != EVERY))
    origin, to = np.append(moved - 1, stayed), np.append(moved, stayed)
    shape = (len(trials), *(len(options), len(attributes)) * 2)
    cells = (looks.option[origin], looks.attribute[origin], looks.option[to], looks.attribute[to])
    moves, count = np.unique(np.ravel_multi_index((looks.row[to], *cells), shape), return_counts=True)
    trial, from_option, from_attribute, to_option, to_attribute = np.unravel_index(moves, shape)
    kind = np.select([from_option == to_option, from_attribute == to_attribute], [0, 1], 2)
    table = pd.DataFrame(
        {
            "participant": trials["participant"].array.take(trial),
            "trial": trials["trial"].to_numpy()[trial],
            "from_option": named(from_option, options),
            "from_attribute": named(from_attribute, attributes),
            "to_option": named(to_option, options),
            "to_attribute": named(to_attribute, attributes),
            "kind": named(kind, TRANSITION_KINDS),
            "count": count,
        },
        copy=False,
    )
    return np.bincount(trial * 3 + kind, count, 3 * len(trials)).astype(np.intp).reshape(-1, 3), table


def _edges(
    looks: DwellArrays, window_ms: Floats, options: Sequence[str], attributes: Sequence[str]
) -> dict[str, Any]:
    """The first and the last dwell, and the blanks outside them."""
    first, last, per_trial = looks.is_first, looks.is_last, looks.per_trial
    edges = {}
    for edge, rows in (("first", first), ("last", last)):
        edges[f"{edge}_option"] = named(per_trial(rows, looks.option, -1), options)
        edges[f"{edge}_attribute"] = named(per_trial(rows, looks.attribute, -1), attributes)
        edges[f"{edge}_dwell_ms"] = per_trial(rows, looks.duration_ms, np.nan)
    edges["latency_ms"] = per_trial(first, looks.start_ms, np.nan)
    edges["end_blank_ms"] = (
        (window_ms - per_trial(last, looks.start_ms + looks.span_ms, np.nan)).round(6).clip(0)
    )
    return edges
