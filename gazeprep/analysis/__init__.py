"""The analyses of Yang & Krajbich (2023) and of Pleskac et al. (2022), on any study."""

from typing import TYPE_CHECKING

from gazeprep.errors import InputError
from gazeprep.lazy import lazy_exports

if TYPE_CHECKING:
    from gazeprep.analysis.matching import Matching, match_participants
    from gazeprep.analysis.regression import Regression, regress
    from gazeprep.analysis.study import analyze
    from gazeprep.analysis.writing import Analysis


class Unavailable(InputError):
    """An analysis that these data cannot give. The message is the reason."""


__all__ = ["Analysis", "Matching", "Regression", "Unavailable", "analyze", "match_participants", "regress"]
__getattr__ = lazy_exports(
    __name__,
    {
        "Analysis": "writing",
        "analyze": "study",
        **dict.fromkeys(("Matching", "match_participants"), "matching"),
        **dict.fromkeys(("Regression", "regress"), "regression"),
    },
)
