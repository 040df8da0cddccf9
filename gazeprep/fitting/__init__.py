"""The models of `maaddm_bridge`, applied to a run's results and kept in its folder."""

from typing import TYPE_CHECKING

from gazeprep.lazy import lazy_exports

if TYPE_CHECKING:
    from gazeprep.fitting.results import compare_study, fit_study, predict
    from gazeprep.fitting.study_fit import StudyFit

__all__ = ["StudyFit", "compare_study", "fit_study", "predict"]
__getattr__ = lazy_exports(
    __name__, {"StudyFit": "study_fit", **dict.fromkeys(("compare_study", "fit_study", "predict"), "results")}
)
