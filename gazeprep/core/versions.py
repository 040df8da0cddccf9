"""The versions of gazeprep and of what it stores: output folders and study files."""

from __future__ import annotations

from gazeprep.core.errors import InputError

__version__ = "0.2.0"
FORMAT_VERSION = 2


def require_known_format(found: object, file: object) -> None:
    """Refuse a file that a later release wrote."""
    if isinstance(found, bool) or not isinstance(found, int) or found < 1:
        raise InputError(f"{file}: the format version is {found!r}. It must be from 1 to {FORMAT_VERSION}.")
    if found > FORMAT_VERSION:
        raise InputError(
            f"{file} is in format {found}, and this gazeprep reads formats up to {FORMAT_VERSION}. "
            "Upgrade gazeprep to open it."
        )
