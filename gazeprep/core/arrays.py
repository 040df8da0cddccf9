"""Array helpers for tables whose rows are grouped by trial and in viewing order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gazeprep.core.array_types import Flags, Ints


def codes(names: pd.Series, known: Sequence[str]) -> Ints:
    """The position of each name among the known ones; -1 for any other, and for null."""
    positions = pc.index_in(pa.array(names.astype(str)), pa.array(list(known), pa.large_string()))
    return np.asarray(positions.fill_null(-1)).astype(np.intp)


def changes(*columns: NDArray[Any]) -> Flags:
    """True on the first row, and wherever any column differs from the row before."""
    changed = np.ones(len(columns[0]), dtype=bool)
    changed[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return changed


def trial_starts(table: pd.DataFrame) -> Flags:
    """True on each trial's first row."""
    return changes(pd.factorize(table["participant"])[0], table["trial"].to_numpy())


def trial_rows(table: pd.DataFrame, trials: pd.DataFrame) -> Ints:
    """For each row of a table, the row of its trial in `trials`."""
    names = trials["participant"].astype(str).unique()
    numbers = pd.Index(trials["trial"].unique())

    def keys(rows: pd.DataFrame) -> Ints:
        return np.asarray(
            codes(rows["participant"], names) * len(numbers) + numbers.get_indexer(rows["trial"])
        )

    found = pd.Index(keys(trials)).get_indexer(keys(table))
    assert (found >= 0).all()
    return np.asarray(found)


def is_last(starts: Flags) -> Flags:
    """True on the last row of each run."""
    return np.roll(starts, -1)


def order_within(starts: Flags) -> Ints:
    """Number the rows of each run from 1."""
    return np.arange(1, len(starts) + 1) - np.flatnonzero(starts)[starts.cumsum() - 1]
