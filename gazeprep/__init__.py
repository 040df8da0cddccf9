"""From eye-tracker files to gaze features and a fitted attentional drift-diffusion model."""

from typing import TYPE_CHECKING

from gazeprep.errors import DataWarning, InputError
from gazeprep.lazy import lazy_exports

if TYPE_CHECKING:
    from gazeprep.analysis import analyze, match_participants, regress
    from gazeprep.detection import detect_events, detect_fixations
    from gazeprep.exports import export
    from gazeprep.output import load
    from gazeprep.readers import read, read_all
    from gazeprep.recording import Recording
    from gazeprep.results import Results
    from gazeprep.screen import Screen
    from gazeprep.study import run

__version__ = "0.1.0"
__all__ = [
    "DataWarning",
    "InputError",
    "Recording",
    "Results",
    "Screen",
    "analyze",
    "detect_events",
    "detect_fixations",
    "export",
    "load",
    "match_participants",
    "read",
    "read_all",
    "regress",
    "run",
]
__getattr__ = lazy_exports(
    __name__,
    {
        "Recording": "recording",
        "Results": "results",
        "Screen": "screen",
        **dict.fromkeys(("analyze", "match_participants", "regress"), "analysis"),
        **dict.fromkeys(("detect_events", "detect_fixations"), "detection"),
        "export": "exports",
        "load": "output",
        "read": "readers",
        "read_all": "readers",
        "run": "study",
    },
)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
