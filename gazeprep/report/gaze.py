"""Where gaze went: the dwells of each trial, and shares, transitions and the Payne index over trials."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazeprep.features.runs import changes
from gazeprep.report.packing import nullable
from gazeprep.report.study import Floats, Person, Study, TrialTable, known_mean, numbers

_PAYNE_BINS = 11


@dataclass(frozen=True)
class GazeSummary:
    """Percentages. `shares` is options by attributes, `moves` is from-cell by to-cell."""

    shares: Floats
    moves: Floats
    kinds: dict[str, float]
    n_moves: int
    payne: float
    payne_counts: list[int]


class Gazes:
    def __init__(self, study: Study) -> None:
        self._study = study
        dwells, moves = study.results.dwells, study.results.transitions
        columns = {name: numbers(dwells, name) for name in ("start_ms", "span_ms")}
        self._dwells = TrialTable(study, dwells, columns | {"cell": study.cell_of(dwells)})

        rows, n_cells = study.rows_in(moves), len(study.cells)
        place = (study.owner[rows] * n_cells + study.cell_of(moves, "from_")) * n_cells + study.cell_of(
            moves, "to_"
        )
        counts = np.bincount(
            place, numbers(moves, "count") * study.included[rows], len(study.names) * n_cells**2
        )
        self._moves = counts.reshape(len(study.names), n_cells, n_cells)

    def summary(self, people: Sequence[Person]) -> GazeSummary | None:
        """Over included trials, each participant with the same weight. None if there is no such gaze."""
        study = self._study
        if not any(np.isfinite(person.shares).any() for person in people):
            return None
        counts = self._moves[[person.index for person in people]]
        totals = counts.sum(axis=(1, 2), keepdims=True)
        moves = 100 * known_mean(counts / np.where(totals > 0, totals, np.nan))
        option, attribute = np.divmod(np.arange(len(study.cells)), len(study.attributes))
        same_option, same_attribute = option[:, None] == option, attribute[:, None] == attribute
        rows = people[0].rows[study.included[people[0].rows]]
        payne = study.payne[rows] if len(people) == 1 else np.array([person.payne for person in people])
        edge = 1 + 1 / (_PAYNE_BINS - 1)
        shares = 100 * known_mean(np.array([person.shares for person in people]))
        return GazeSummary(
            shares=shares.reshape(len(study.options), len(study.attributes)),
            moves=moves,
            kinds={
                "within an option": moves[same_option].sum(),
                "within an attribute": moves[same_attribute].sum(),
                "diagonal": moves[~same_option & ~same_attribute].sum(),
            },
            n_moves=int(totals.sum()),
            payne=float(known_mean(payne)),
            payne_counts=np.histogram(payne[np.isfinite(payne)], _PAYNE_BINS, (-edge, edge))[0].tolist(),
        )

    def trials(self, person: Person) -> dict[str, Any]:
        """What the trial browser shows. Dwells are whole ms, each timed from the end of the one before."""
        study, rows = self._study, person.rows
        dwells = self._dwells.of(person)
        dwells = {name: column[dwells["cell"] >= 0] for name, column in dwells.items()}
        start, span = dwells["start_ms"].round(), dwells["span_ms"].round()
        previous_end = np.where(changes(dwells["position"]), 0, np.roll(start + span, 1))
        return {
            "trial": study.trial[rows].tolist(),
            "reason": study.reasons[rows].tolist(),
            "choice": study.choice[rows],
            "values": [nullable(values) for values in study.values[rows].T.tolist()],
            "onsets": bool(np.isfinite(start).any()),
            **{f"share.{cell}": (100 * shares).round() for cell, shares in enumerate(study.shares[rows].T)},
            **{f"measure.{m.column}": study.measured[m.column][rows].round(m.digits) for m in study.measures},
            "dwell.count": np.bincount(dwells["position"], minlength=len(rows)),
            "dwell.gap": np.nan_to_num(start - previous_end),
            "dwell.span": span,
            "dwell.cell": dwells["cell"],
        }
