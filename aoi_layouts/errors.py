"""What aoi_layouts raises when the fault lies in a layout."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class LayoutError(ValueError):
    """A problem that the user can mend. The message gives file, place, cause and remedy."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the file, line or area in front of any LayoutError raised inside."""
    try:
        yield
    except LayoutError as error:
        raise LayoutError(f"{place}: {error}") from None
