"""Put the page together: the opening view as markup, and every participant's view packed for later."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gazeprep.errors import listing
from gazeprep.report.gaze import Gazes
from gazeprep.report.markup import assets, template
from gazeprep.report.measures import counted
from gazeprep.report.methods import methods_facts
from gazeprep.report.packing import pack
from gazeprep.report.screen import Screens, Screenshot, read_screenshot
from gazeprep.report.study import Person, Study, known_mean
from gazeprep.report.verdict import judge, participant_verdict, run_findings, status, study_verdict

if TYPE_CHECKING:
    from gazeprep.results import Results

_TILED = ("data_loss", "validation_error_deg", "drift_deg", "off_cell_share", "rt_ms")
_EXPECTED = {
    "data loss": ["data_loss"],
    "a validation error": ["validation_error_deg"],
    "noise in degrees": ["rms_s2s_deg"],
    "drift": ["drift_deg", "drift_px"],
}

# A view's markup, and the data that its charts are drawn from.
View = tuple[str, dict[str, Any]]


def render(results: Results) -> str:
    """Return the report on a run as one HTML page that needs no other file and no network."""
    study = Study(results)
    path = results.run["settings"]["screenshot"]
    screenshot = read_screenshot(path and Path(path))
    views = _Views(study, screenshot)
    packs = {}
    for person in study.people:
        home, data = views.of(person)
        packs[str(person.index)] = pack(data | {"html": home} if views.is_study else data)
    if views.is_study:
        home, data = views.of_all()
        packs["all"] = pack(data)
    return template("page.html").render(
        views.shared | assets(),
        title=views.study_title if views.is_study else study.names[0],
        home=home,
        packs=packs,
        screenshot=screenshot,
        methods=methods_facts(study),
        facts={
            "participants": study.names,
            "options": study.options,
            "cells": [
                {"label": label, "option": i // len(study.attributes)} for i, label in enumerate(study.labels)
            ],
            "measures": [asdict(measure) for measure in study.measures],
            "home": "all" if views.is_study else "0",
        },
    )


class _Views:
    def __init__(self, study: Study, screenshot: Screenshot) -> None:
        run = study.results.run
        self._study, self._screens, self._gazes = study, Screens(study), Gazes(study)
        self._on_run = run_findings(study, screenshot)
        self._findings = [judge(study, person) for person in study.people]
        self._recordings: dict[str, list[dict[str, Any]]] = {}
        for recording in run["recordings"]:
            self._recordings.setdefault(recording["participant"], []).append(recording)
        self.is_study = len(study.people) != 1 or bool(run["failures"])
        self.study_title = f"Study of {counted(len(study.people), 'participant')}"
        self.shared = {
            "study": study,
            "run": run,
            "settings": run["settings"],
            "version": run["versions"]["gazeprep"],
            "is_study": self.is_study,
            "tiled": _TILED,
            "no_fit": "No fit.",
        }

    def of(self, person: Person) -> View:
        findings = [*self._findings[person.index], *([] if self.is_study else self._on_run)]
        html, data = self._view(
            [person],
            [person],
            self._screens.of(person),
            person=person,
            title=f"Participant {person.name}",
            verdict=participant_verdict(person, findings),
            means=person.means,
        )
        return html, data | self._gazes.trials(person)

    def of_all(self) -> View:
        study = self._study
        means = {
            m.column: np.array([person.means[m.column] for person in study.people]) for m in study.measures
        }
        html, data = self._view(
            study.people,
            [person for person in study.people if not person.reason],
            self._screens.of_all(),
            person=None,
            title=self.study_title,
            verdict=study_verdict(study, self._findings, self._on_run),
            means={column: float(known_mean(values)) for column, values in means.items()},
            statuses=[status(findings) for findings in self._findings],
            key_estimates={},
        )
        excluded = [bool(person.reason) for person in study.people]
        return html, data | {"excluded": excluded} | {
            f"measure.{column}": values for column, values in means.items()
        }

    def _view(
        self, people: Sequence[Person], pooled: Sequence[Person], screen: dict[str, Any], **context: Any
    ) -> View:
        study = self._study
        rows = np.concatenate([person.rows for person in people])
        recordings = [recording for person in people for recording in self._recordings.get(person.name, [])]
        charted = [
            measure for measure in study.measures if np.isfinite(study.measured[measure.column][rows]).any()
        ]
        known = {measure.column for measure in charted}
        gaze = self._gazes.summary(pooled)
        html = template("scope.html").render(
            self.shared | context,
            sources=_sources(recordings),
            geometry=listing(dict.fromkeys(recording["geometry"] for recording in recordings), most=3),
            n_trials=len(rows),
            n_included=int(study.included[rows].sum()),
            exclusions=study.exclusions(rows),
            charted=charted,
            unmeasured=[name for name, columns in _EXPECTED.items() if known.isdisjoint(columns)],
            screen=screen,
            gaze=gaze,
        )
        return html, screen | {"payne": gaze and gaze.payne_counts}


def _sources(recordings: Sequence[dict[str, Any]]) -> str:
    files = list(dict.fromkeys(recording["file"] for recording in recordings))
    trackers = dict.fromkeys(filter(None, (recording["details"].get("tracker") for recording in recordings)))
    rates = dict.fromkeys(f"{one['rate_hz']:.0f} Hz" for one in recordings if one["rate_hz"])
    parts = [
        listing(files) if len(files) <= 3 else counted(len(files), "file"),
        listing(trackers),
        listing(rates, 3),
    ]
    return " \N{MIDDLE DOT} ".join(filter(None, parts))
