"""Where gaze went: the dwells of each trial, and shares, transitions and the Payne index over trials."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazeprep.core.array_types import Floats
from gazeprep.core.arrays import changes
from gazeprep.features import DwellArrays
from gazeprep.report.run_arrays import Columns, Person, RunArrays, TrialTable, known_mean, numbers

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


class GazeSummaries:
    def __init__(self, study: RunArrays) -> None:
        self._study = study
        results = study.results
        dwells = DwellArrays.of(results.trials, results.dwells, study.options, study.attributes)
        columns: Columns = {
            "start_ms": dwells.start_ms,
            "span_ms": dwells.span_ms,
            "option": dwells.option,
            "attribute": dwells.attribute,
        }
        self._dwells = TrialTable(study, dwells.row, columns)

        moves = results.transitions
        start, end = study.cell_of(moves, "from_"), study.cell_of(moves, "to_")
        kept = (start >= 0) & (end >= 0)  # not to or from several cells at once
        columns = {"pair": (start * len(study.cells) + end)[kept], "count": numbers(moves, "count")[kept]}
        self._moves = TrialTable(study, study.rows_of(moves)[kept], columns)

    def summary(self, people: Sequence[Person]) -> GazeSummary | None:
        """Over included trials, each participant with the same weight. None if there is no such gaze."""
        study = self._study
        moves, n_moves = self._mean_moves(people)
        if not n_moves and not any(np.isfinite(person.shares).any() for person in people):
            return None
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
            n_moves=n_moves,
            payne=float(known_mean(payne)),
            payne_counts=np.histogram(payne[np.isfinite(payne)], _PAYNE_BINS, (-edge, edge))[0].tolist(),
        )

    def _mean_moves(self, people: Sequence[Person]) -> tuple[Floats, int]:
        """The mean of the participants' transition matrices in percent, and the count of moves behind it."""
        n_cells = len(self._study.cells)
        shares, n_moves = np.zeros(n_cells**2), 0
        for person in people:
            moves = self._moves.of(person)
            counts = np.bincount(
                moves["pair"], moves["count"] * self._study.included[moves["row"]], n_cells**2
            )
            shares += counts / max(counts.sum(), 1)
            n_moves += int(counts.sum())
        return 100 * shares.reshape(n_cells, n_cells) / max(shares.sum(), 1), n_moves

    def trials(self, person: Person) -> dict[str, Any]:
        """What the trial browser shows. Dwells are whole ms, each timed from the end of the one before."""
        study, rows = self._study, person.rows
        dwells = self._dwells.of(person)
        start, span = dwells["start_ms"].round(), dwells["span_ms"].round()
        previous_end = np.where(changes(dwells["position"]), 0, np.roll(start + span, 1))
        return {
            "trial": study.trial[rows].tolist(),
            "participant": person.name,
            "ids": study.own_ids(rows),
            "reason": [study.explained(row) for row in rows.tolist()],
            "choice": study.choice[rows],
            **{f"value.{cell}": values for cell, values in enumerate(study.values[rows].T)},
            "onsets": bool(np.isfinite(start).any()),
            **{f"share.{cell}": (100 * shares).round() for cell, shares in enumerate(study.shares[rows].T)},
            **{f"measure.{m.column}": study.measured[m.column][rows].round(m.digits) for m in study.measures},
            "dwell.count": np.bincount(dwells["position"], minlength=len(rows)),
            "dwell.gap": np.nan_to_num(start - previous_end),
            "dwell.span": span if study.has_durations else np.ones(len(span)),
            "dwell.option": dwells["option"],
            "dwell.attribute": dwells["attribute"],
        }
