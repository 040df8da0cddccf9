"""From a file, whichever program wrote it, to `Recording`s. Formats are told apart by content."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gazeprep.lazy import lazy_exports

if TYPE_CHECKING:
    from gazeprep.readers.loading import companion_files, is_recording, load_recordings, read, read_all
    from gazeprep.readers.tables.names import column_key
    from gazeprep.readers.tables.sheet import find_column, read_sheet, to_labels, to_numbers

__all__ = [
    "column_key",
    "companion_files",
    "find_column",
    "is_recording",
    "load_recordings",
    "read",
    "read_all",
    "read_sheet",
    "to_labels",
    "to_numbers",
]

__getattr__ = lazy_exports(
    __name__,
    dict.fromkeys(["companion_files", "is_recording", "load_recordings", "read", "read_all"], "loading")
    | dict.fromkeys(["find_column", "read_sheet", "to_labels", "to_numbers"], "tables.sheet")
    | {"column_key": "tables.names"},
)
