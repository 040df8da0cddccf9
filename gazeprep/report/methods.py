"""The facts that `templates/methods.html` words into a methods paragraph, and the works that it may cite."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gazeprep.features.exclusions import SLOW_RT
from gazeprep.report.run_arrays import RunArrays, known_mean, numbers
from gazeprep.results import Results, StudyFit
from gazeprep.verdict.findings import count_reasons
from maaddm_bridge import EXACT_LAPSE, GLAM_LAPSE

_QUALITY = ("validation_error_deg", "validation_error_px", "validation_in_roi", "rms_s2s_deg", "data_loss")
_REFERENCES = (
    "Engbert, R., & Kliegl, R. (2003). Microsaccades uncover the orientation of covert attention. "
    "Vision Research, 43(9), 1035-1045.",
    "Krajbich, I., Armel, C., & Rangel, A. (2010). Visual fixations and the computation and comparison of value "
    "in simple choice. Nature Neuroscience, 13(10), 1292-1298.",
    "Lindstrom, M. J., & Bates, D. M. (1990). Nonlinear mixed effects models for repeated measures data. "
    "Biometrics, 46(3), 673-687.",
    "Molter, F., Thomas, A. W., Huettel, S. A., Heekeren, H. R., & Mohr, P. N. C. (2022). Gaze-dependent evidence "
    "accumulation predicts multi-alternative risky choice behaviour. PLOS Computational Biology, 18(7), e1010283.",
    "Pleskac, T. J., Yu, S., Grunevski, S., & Liu, T. (2023). Attention biases preferential choice by enhancing "
    "an option's value. Journal of Experimental Psychology: General, 152(4), 993-1010.",
    "Salvucci, D. D., & Goldberg, J. H. (2000). Identifying fixations and saccades in eye-tracking protocols. "
    "Proceedings of the Symposium on Eye Tracking Research & Applications, 71-78.",
    "Thomas, A. W., Molter, F., Krajbich, I., Heekeren, H. R., & Mohr, P. N. C. (2019). Gaze bias differences "
    "capture individual choice behaviour. Nature Human Behaviour, 3(6), 625-635.",
    "Yang, X., & Krajbich, I. (2023). A dynamic computational model of gaze and choice in multi-attribute "
    "decisions. Psychological Review, 130(1), 52-70.",
)
_SOURCES = {
    "maaddm": "Yang & Krajbich, 2023",
    "glam": "Thomas et al., 2019",
    "gla": "Molter et al., 2022",
    **dict.fromkeys(("value", "additive", "interactive", "full"), "Pleskac et al., 2023"),
}


def methods_facts(study: RunArrays) -> dict[str, Any]:
    """A fact on which recordings differ is given as "a or b", and an unknown one as ""."""
    results = study.results
    recordings, trials = results.run["recordings"], results.trials
    details = [recording["details"] for recording in recordings]
    screens = [recording["screen"] for recording in recordings if recording["screen"]]
    kept = [person for person in study.people if not person.reason]
    pooled = [person.index for person in kept or study.people]
    rows = np.concatenate([person.rows for person in kept] or [np.zeros(0, np.intp)])
    lacks = (
        np.isnan(study.values[study.included])
        .reshape(-1, len(study.options), len(study.attributes))
        .all(axis=2)
    )
    widths, heights = (either(round(one[side]) for one in screens) for side in ("width_px", "height_px"))
    sizes = dict.fromkeys(
        f"{one['width_px']:g} \N{MULTIPLICATION SIGN} {one['height_px']:g}" for one in screens
    )
    return {
        **{
            key: either(known.get(key) for known in details)
            for key in ("tracker", "host_software", "tracking", "calibration")
        },
        "format": either(one["format"] for one in recordings),
        "is_webcam": all(known.get("webcam") for known in details),
        "is_mouse": all(one["format"] == "MouselabWEB" for one in recordings),
        "rate_hz": either(one["rate_hz"] and round(one["rate_hz"]) for one in recordings),
        "eyes": sorted({one["eye"] for one in recordings if one["fixation_source"] != "table"}),
        "screen_px": either(sizes) if len(sizes) <= 3 else f"{widths} by {heights}",
        "width_mm": either(one["width_mm"] and round(one["width_mm"]) for one in screens),
        "distance_mm": either(one["distance_mm"] and round(one["distance_mm"]) for one in screens),
        "fixation_sources": sorted({one["fixation_source"] for one in recordings}),
        "quality": {
            column: float(known_mean(numbers(results.participants, column)[pooled])) for column in _QUALITY
        },
        "has_absent": (lacks.any(axis=0) & ~lacks.all(axis=0)).any(),
        "has_choices": trials["choice"].notna().any(),
        "has_rts": trials["rt_ms"].notna().any(),
        "has_onsets": any((one.get("markers") or {}).get("onset") for one in recordings),
        "has_slow_trials": (trials["exclusion_reason"] == SLOW_RT).any(),
        "has_unanswered": trials["choice"][study.included].isna().any(),
        "is_drift_corrected": "area_raw" in results.fixations,
        "n_kept": len(kept),
        "n_kept_trials": int(study.included[rows].sum()),
        "n_their_trials": len(rows),
        "reasons": count_reasons(study.reasons[rows]),
        **(_on_fit(results.fit, results) if results.fit else {}),
    }


def references(prose: str) -> list[str]:
    """The works that a text cites by first author and year."""
    cited = re.findall(r"(\w+) (?:et al\.|(?:and|&amp;) \w+),? \(?(\d{4})", prose)
    return [
        work
        for work in _REFERENCES
        if any(work.startswith(f"{name},") and f"({year})" in work for name, year in cited)
    ]


def _on_fit(fit: StudyFit, results: Results) -> dict[str, Any]:
    """Parameters by their prior, the share of guesses by method, and the model's source."""
    settings = results.run["settings"]
    methods: dict[tuple[str, str], list[str]] = {}
    for method, own in fit.priors.items():
        for name, prior in own.items():
            methods.setdefault((prior, name), []).append(method)
    priors: dict[str, list[str]] = {}
    for (prior, name), whose in methods.items():
        priors.setdefault(prior, []).append(
            name if len(whose) == len(fit.priors) else f"{name} ({', '.join(whose)})"
        )
    is_default = "lapse" not in (*settings["fixed"], *settings["priors"])
    lapses = {method: _lapse(fit.model, method, settings) for method in fit.methods}
    is_addm = fit.model == "maaddm" and "phi" not in fit.meanings
    return {
        "priors": priors,
        "lapses": {method: share for method, share in lapses.items() if share and is_default},
        "source": "Krajbich et al., 2010" if is_addm else _SOURCES.get(fit.model),
        "is_race": fit.model == "maaddm" and len(results.options) + len(settings["unseen"]) > 2,
    }


def _lapse(model: str, method: str, settings: Mapping[str, Any]) -> float:
    if settings["lapse"] is not None:
        return float(settings["lapse"])
    if model == "glam":
        return GLAM_LAPSE
    return EXACT_LAPSE if method != "static" or settings["compete"] == "seen" else 0.0


def either(facts: Iterable[object]) -> str:
    known = list(dict.fromkeys(fact for fact in facts if fact))
    if len(known) > 3 and all(isinstance(fact, int) for fact in known):
        ordered = sorted(known, key=lambda fact: int(str(fact)))
        return f"{ordered[0]} to {ordered[-1]}"
    return " or ".join(map(str, known))
