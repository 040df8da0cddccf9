"""The facts that `templates/methods.html` words into a methods paragraph."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from gazeprep.report.study import Study, known_mean, numbers

_QUALITY = ("validation_error_deg", "rms_s2s_deg", "data_loss")


def methods_facts(study: Study) -> dict[str, Any]:
    """A fact on which recordings differ is given as "a or b", and an unknown one as ""."""
    results = study.results
    recordings = results.run["recordings"]
    details = [recording["details"] for recording in recordings]
    screens = [recording["screen"] for recording in recordings if recording["screen"]]
    kept = [person for person in study.people if not person.reason]
    rows = np.concatenate([person.rows for person in kept] or [np.zeros(0, np.intp)])
    return {
        **{
            key: _either(known.get(key) for known in details)
            for key in ("tracker", "host_software", "tracking", "calibration")
        },
        "rate_hz": _either(one["rate_hz"] and round(one["rate_hz"]) for one in recordings),
        "eyes": sorted({one["eye"] for one in recordings if one["eye"]}),
        "screen_px": _either(
            f"{one['width_px']:g} \N{MULTIPLICATION SIGN} {one['height_px']:g}" for one in screens
        ),
        "width_mm": _either(one["width_mm"] and round(one["width_mm"]) for one in screens),
        "distance_mm": _either(one["distance_mm"] and round(one["distance_mm"]) for one in screens),
        "fixation_sources": sorted({one["fixation_source"] for one in recordings}),
        "quality": {column: float(known_mean(numbers(results.participants, column))) for column in _QUALITY},
        "n_kept": len(kept),
        "n_kept_trials": int(study.included[rows].sum()),
        "n_their_trials": len(rows),
        "reasons": study.exclusions(rows),
    }


def _either(facts: Iterable[object]) -> str:
    known = list(dict.fromkeys(fact for fact in facts if fact))
    if len(known) > 3 and all(isinstance(fact, int) for fact in known):
        ordered = sorted(known, key=lambda fact: int(str(fact)))
        return f"{ordered[0]} to {ordered[-1]}"
    return " or ".join(map(str, known))
