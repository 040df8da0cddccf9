"""Layouts: where the areas of a screen lie, and which option and attribute each one shows."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aoi_layouts.errors import LayoutError

if TYPE_CHECKING:
    from aoi_layouts.layout import Area, Layout
    from aoi_layouts.loading import load, preset_names

__all__ = ["Area", "Layout", "LayoutError", "load", "preset_names"]

# The command line catches LayoutError, and should not load shapely to do so.
_MODULES = {"Area": "layout", "Layout": "layout", "load": "loading", "preset_names": "loading"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
