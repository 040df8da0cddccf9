"""Simulated trials as plain tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from maaddm_bridge.core.observations import BLANK, NO_RESPONSE, TOGETHER, Ints, Observations


def write_tables(participants: Sequence[Observations]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trial and dwell tables of simulated trials, whose last dwell ends with the response."""
    options, attributes = participants[0].options, participants[0].attributes
    names = pd.array([data.participant for data in participants], dtype="str")

    def joined(field: str) -> NDArray[Any]:
        return np.concatenate([getattr(data, field) for data in participants])

    def named(labels: Sequence[str], index: Ints) -> Any:
        return pd.array(list(labels), dtype="str").take(index, allow_fill=True)

    sizes = np.array([len(data) for data in participants])
    owner = np.repeat(np.arange(len(sizes)), sizes)
    trial, choice, rt_ms, values = joined("trial"), joined("choice"), joined("rt_ms"), joined("values")
    trials = {"participant": names.take(owner), "trial": trial, "choice": named(options, choice)}
    trials["rt_ms"] = np.where(choice == NO_RESPONSE, np.nan, rt_ms)
    for o, a in np.ndindex(values.shape[1:]):
        if options[o] not in participants[0].unseen:
            trials[f"value_{options[o]}_{attributes[a]}"] = values[:, o, a]
    # A regressor may be `trial` or `rt_ms`, whose old values must not replace the simulated ones.
    for name in [name for name in participants[0].columns if name not in trials]:
        trials[name] = np.concatenate([data.columns[name] for data in participants])
    row = joined("dwell_row") + np.repeat(
        sizes.cumsum() - sizes, [len(data.dwell_row) for data in participants]
    )
    cell, ms = joined("dwell_cell"), joined("dwell_ms")
    bounds, blank = np.searchsorted(row, np.arange(len(trial) + 1)), cell == BLANK
    places = np.where(blank[:, None], -1, participants[0].cell_places[cell])
    elapsed = np.concatenate([[0.0], ms.cumsum()])
    dwells = {
        "participant": names.take(owner[row]),
        "trial": trial[row],
        "order": np.arange(len(row)) - bounds[row] + 1,
        "kind": named(["dwell", "blank"], blank.astype(np.int64)),
        "option": named((*options, TOGETHER[-1]), places[:, 0]),
        "attribute": named((*attributes, TOGETHER[-1]), places[:, 1]),
        "start_ms": np.maximum(rt_ms[row] - (elapsed[bounds[row + 1]] - elapsed[:-1]), 0.0),
        "duration_ms": ms,
    }
    return pd.DataFrame(trials, copy=False), pd.DataFrame(dwells, copy=False)
