"""Getting to know a recording: what it holds, its tables, and where its stimuli seem to lie."""

from typing import TYPE_CHECKING

from gazeprep.lazy import lazy_exports

if TYPE_CHECKING:
    from gazeprep.inspection.converting import convert
    from gazeprep.inspection.inspecting import inspect
    from gazeprep.inspection.pictures import propose_layout, show_layout

__all__ = ["convert", "inspect", "propose_layout", "show_layout"]
__getattr__ = lazy_exports(
    __name__,
    {
        "convert": "converting",
        "inspect": "inspecting",
        "propose_layout": "pictures",
        "show_layout": "pictures",
    },
)
