"""Gaze-weighted drift-diffusion models: simulate, fit, compare and recover them from plain tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from maaddm_bridge.errors import ModelError

if TYPE_CHECKING:
    from maaddm_bridge.comparison import Comparison, compare
    from maaddm_bridge.evaluation import log_likelihood
    from maaddm_bridge.fitting import Fit, fit
    from maaddm_bridge.gaze import GazeHabits
    from maaddm_bridge.model_check import check_model
    from maaddm_bridge.recovery import Recovery, recover
    from maaddm_bridge.simulation import simulate
    from maaddm_bridge.spec import ModelSpec

__all__ = [
    "Comparison",
    "Fit",
    "GazeHabits",
    "ModelError",
    "ModelSpec",
    "Recovery",
    "check_model",
    "compare",
    "fit",
    "log_likelihood",
    "recover",
    "simulate",
]
_MODULES = {
    "Comparison": "comparison",
    "Fit": "fitting",
    "GazeHabits": "gaze",
    "ModelSpec": "spec",
    "Recovery": "recovery",
    "check_model": "model_check",
    "compare": "comparison",
    "fit": "fitting",
    "log_likelihood": "evaluation",
    "recover": "recovery",
    "simulate": "simulation",
}


def __getattr__(name: str) -> Any:
    """Import on first use: reading settings must not load numba."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
