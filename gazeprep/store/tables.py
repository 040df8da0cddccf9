"""Tables as Parquet, with every value unchanged, and as CSV that a spreadsheet cannot run."""

from __future__ import annotations

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

_ROWS_AT_ONCE = 32_768
_FORMULA_START = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def read_table(path: Path) -> pd.DataFrame:
    """Read a Parquet file."""
    file = parquet.ParquetFile(pa.BufferReader(path.read_bytes()), pre_buffer=False)
    is_long = (
        file.metadata.num_rows > _ROWS_AT_ONCE
    )  # Threads take longer to start than a short table to read.
    return file.read(use_threads=is_long).to_pandas(use_threads=is_long)


def write_table(frame: pd.DataFrame, path_without_suffix: Path) -> None:
    """Write `<path>.parquet` and `<path>.csv`."""
    table = _to_arrow(frame)
    text_columns = [field.name for field in table.schema if _is_text(field.type)]
    with Path(f"{path_without_suffix}.parquet").open("wb") as file:
        parquet.write_table(table, file, _ROWS_AT_ONCE, use_dictionary=text_columns, write_statistics=False)
    _write_csv(table, Path(f"{path_without_suffix}.csv"))


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    _write_csv(_to_arrow(frame), path)


def _to_arrow(frame: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)


def _write_csv(table: pa.Table, path: Path) -> None:
    names = _defused(pa.chunked_array([table.column_names], pa.string())).to_pylist()
    columns = [_defused(column) if _is_text(column.type) else column for column in table.columns]
    with path.open("wb") as file:
        csv.write_csv(pa.table(columns, names=names), file, csv.WriteOptions(batch_size=_ROWS_AT_ONCE // 8))


def _is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _defused(text: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(text.type):
        text = text.cast(text.type.value_type)
    distinct = text.unique()
    formulas = distinct.filter(
        pc.and_not(
            pc.match_substring_regex(distinct, _FORMULA_START), pc.match_substring_regex(distinct, _NUMBER)
        )
    )
    if not len(formulas):
        return text
    return pc.if_else(pc.is_in(text, formulas), pc.utf8_replace_slice(text, 0, 0, "'"), text)
