"""Building small tables quickly. A participant needs dozens, and pandas' checks cost more than the work on them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from gazeprep.core.array_types import Ints

_TEXT = pd.StringDtype("pyarrow", na_value=np.nan)


def text_column(texts: Sequence[str | None] | pa.Array) -> pd.arrays.ArrowStringArray:
    """A column of the dtype `str`."""
    cells = (
        texts.cast(pa.large_string()) if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())
    )
    return pd.arrays.ArrowStringArray(cells, dtype=_TEXT)


def named(positions: Ints, known: Sequence[str | None]) -> pd.arrays.ArrowStringArray:
    """The name at each position, and null for -1."""
    names = pa.array([None, *known], pa.large_string())
    return text_column(names.take(pa.array(np.maximum(positions, -1) + 1)))


def frame_of(columns: Mapping[str, Any], n_rows: int = 0) -> pd.DataFrame:
    """A data frame around NumPy or pandas arrays of one length, uncopied and unchecked. `n_rows` is for none."""
    blocks = [
        (values[None] if isinstance(values, np.ndarray) else values, np.array([place]))
        for place, values in enumerate(columns.values())
    ]
    n_rows = next(map(len, columns.values()), n_rows)
    return create_dataframe_from_blocks(blocks, pd.RangeIndex(n_rows), _column_index(tuple(columns)).copy())


@lru_cache(maxsize=256)
def _column_index(names: tuple[str, ...]) -> pd.Index:
    """Its copies share the lookup table."""
    return pd.Index(names, dtype=_TEXT)
