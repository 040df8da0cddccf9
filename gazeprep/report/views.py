"""A view is every section of the page on one participant, or on the whole study."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gazeprep.core.account import account_line
from gazeprep.core.errors import listing
from gazeprep.report.estimate_rows import Estimates, EstimateTables
from gazeprep.report.gaze_summary import GazeSummaries
from gazeprep.report.methods import either
from gazeprep.report.run_arrays import Person, RunArrays, known_mean, nullable
from gazeprep.report.screen_drawing import ScreenDrawings
from gazeprep.verdict import assess, no_fit
from gazeprep.verdict.findings import count_reasons
from gazeprep.verdict.on_the_fit import CheckOutcomes, check_outcomes
from gazeprep.verdict.shown_measures import counted

_TILED = (
    "data_loss",
    "effective_rate_hz",
    "validation_error_deg",
    "validation_error_px",
    "drift_deg",
    "off_cell_share",
    "rt_ms",
)
_EXPECTED = {
    "data loss": ["data_loss"],
    "a validation error": ["validation_error_deg", "validation_error_px"],
    "noise in degrees": ["rms_s2s_deg"],
    "drift": ["drift_deg", "drift_px"],
}


class View(NamedTuple):
    """What `templates/scope.html` words, and the data that its charts are drawn from."""

    context: dict[str, Any]
    data: dict[str, Any]


class Views:
    def __init__(self, study: RunArrays) -> None:
        results = study.results
        run, fit = results.run, results.fit
        self._study, self._gazes, self._screens = study, GazeSummaries(study), ScreenDrawings(study)
        self._fits = EstimateTables(fit) if fit else None
        self._checks = check_outcomes(fit) if fit else {}
        self._recordings: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for recording in run["recordings"]:
            self._recordings[recording["participant"]].append(recording)
        self._verdict = assess(results)
        self._accounts = _accounts(results.account)
        self._simulated = " (simulated)" if run["simulated"] else ""
        self.is_study = len(study.people) > 1 or bool(run["failures"])
        self._shared = {
            "study": study,
            "run": run,
            "settings": run["settings"],
            "version": run["versions"]["gazeprep"],
            "is_study": self.is_study,
            "tiled": _TILED,
            "fit": fit,
            "fits": self._fits,
            "value_scale": results.value_scale.description if results.value_scale else "",
            "account_line": account_line(results.account) if len(results.account) else "",
        }

    def of(self, person: Person) -> View:
        view = self._view(
            person, self._screens.of(person), self._fits.of(person.name) if self._fits else None
        )
        context = {
            "title": f"Participant {person.name}{self._simulated}",
            "verdict": self._verdict["participants"][person.name],
            "means": person.means,
        }
        return View(view.context | context, view.data | self._gazes.trials(person))

    def of_all(self) -> View:
        study = self._study
        view = self._view(
            None, self._screens.overview(study.people), self._fits.of_all() if self._fits else None
        )
        counts = np.array([person.counts for person in study.people])
        means = {
            m.column: np.array([person.means[m.column] for person in study.people]) for m in study.measures
        }
        context = {
            "title": f"Study of {counted(len(study.people), 'participant')}{self._simulated}",
            "verdict": self._verdict,
            "means": {column: float(known_mean(values[counts])) for column, values in means.items()},
            "key_estimates": self._fits.columns() if self._fits else {},
        }
        measures = {f"measure.{column}": values for column, values in means.items()}
        return View(view.context | context, view.data | measures | {"excluded": ~counts})

    def _view(self, person: Person | None, screen: dict[str, Any], estimates: Estimates | None) -> View:
        study, name = self._study, person.name if person else None
        people = [person] if person else study.people
        rows = np.concatenate([one.rows for one in people])
        recordings = [recording for one in people for recording in self._recordings[one.name]]
        charted = [
            measure for measure in study.measures if np.isfinite(study.measured[measure.column][rows]).any()
        ]
        known = {measure.column for measure in charted}
        gaze = self._gazes.summary([one for one in people if person or one.counts])
        checks = _check_charts(self._checks[name]) if estimates else []
        context = {
            "person": person,
            "sources": _sources(recordings),
            "geometry": listing(dict.fromkeys(recording["geometry"] for recording in recordings), most=3),
            "n_trials": len(rows),
            "n_included": int(study.included[rows].sum()),
            "exclusions": [
                (study.with_limit(reason), count) for reason, count in count_reasons(study.reasons[rows])
            ],
            "account": self._accounts.get(name if self.is_study else None, {}),
            "charted": charted,
            "unmeasured": [title for title, columns in _EXPECTED.items() if known.isdisjoint(columns)],
            "screen": screen,
            "gaze": gaze,
            "estimates": estimates,
            "no_fit": "" if estimates else no_fit(study.results, name),
            "checks": checks,
        }
        data = {
            "payne": gaze and gaze.payne_counts,
            "checks": checks,
            **(estimates.rows() if estimates else {}),
        }
        return View(self._shared | context, screen | data)


def _check_charts(outcomes: CheckOutcomes) -> list[dict[str, Any]]:
    """A chart for each check, with a series for each method."""
    from gazeprep.modelling import CHECKS  # A run without a fit starts quicker without the models.

    charts = []
    for key, check in CHECKS.items():
        series = [
            {
                "name": method,
                "fits": own[key].fits,
                "text": own[key].text,
                "points": list(map(nullable, own[key].points.tolist())),
            }
            for method, own in outcomes.items()
            if key in own
        ]
        if series:
            charts.append(
                {"title": check.title, "x_label": check.x_label, "y_label": check.y_label, "series": series}
            )
    return charts


def _accounts(account: pd.DataFrame) -> dict[str | None, dict[str, dict[str, float]]]:
    """Amounts by participant (None for all), by unit, and by the reason for leaving out or else the fate."""
    amounts: dict[str | None, dict[str, dict[str, float]]] = defaultdict(dict)
    for entry in account.to_dict("records"):
        label = f"left out: {entry['reason']}" if entry["fate"] == "left out" else entry["fate"]
        for whose in (None, entry["participant"]) if pd.notna(entry["participant"]) else (None,):
            of_unit = amounts[whose].setdefault(entry["unit"], {})
            of_unit[label] = of_unit.get(label, 0) + entry["amount"]
    return amounts


def _sources(recordings: Sequence[dict[str, Any]]) -> str:
    files = list(dict.fromkeys(recording["file"] for recording in recordings))
    trackers = dict.fromkeys(filter(None, (recording["details"].get("tracker") for recording in recordings)))
    rates = either(one["rate_hz"] and round(one["rate_hz"]) for one in recordings)
    parts = [
        listing(files) if len(files) <= 3 else counted(len(files), "file"),
        listing(trackers),
        rates and f"{rates} Hz",
    ]
    return " \N{MIDDLE DOT} ".join(filter(None, parts))
