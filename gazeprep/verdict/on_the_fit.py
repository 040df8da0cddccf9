"""What may be said of a fit: how it fares in each predictive check, and what differs in the group."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazeprep.core.array_types import Floats
from gazeprep.results import StudyFit
from gazeprep.verdict.shown_measures import counted
from maaddm_bridge import GROUP


class CheckOutcome(NamedTuple):
    """One check of one fit. `points` has a row of x, data, model, low and high for each bin."""

    title: str
    fits: bool
    points: Floats

    @property
    def text(self) -> str:
        """For a miss, the point that lies furthest outside its range."""
        if self.fits:
            return "fits"
        _, data, _, low, high = self.points.T
        worst = np.argmax(np.maximum(data - high, low - data) / (high - low))
        shown = (data[worst], low[worst], high[worst])
        least = 0 if high[worst] > 10 else 2  # ms, or else a probability
        # Rounding must not put the data inside the range.
        digits = next((n for n in range(least, 5) if len({round(x, n) for x in shown}) == 3), 5)
        return "misses (data {:z.{n}f}, model {:z.{n}f} to {:z.{n}f})".format(*shown, n=digits)


CheckOutcomes = dict[str, dict[str, CheckOutcome]]  # by method and check


def check_outcomes(fit: StudyFit) -> dict[str | None, CheckOutcomes]:
    """By participant, and under None for the study."""
    outcomes: dict[str | None, CheckOutcomes] = defaultdict(dict)
    if "checks" not in fit.tables:
        return outcomes
    from gazeprep.modelling import CHECKS  # A run without a fit starts quicker without the models.

    table = fit.tables["checks"]
    points, fits = table[["x", "data", "model", "low", "high"]].to_numpy(float), table["fits"].to_numpy(bool)
    groups = table.groupby(["participant", "method", "check"], sort=False).indices
    for (whose, method, check), rows in sorted(groups.items(), key=lambda group: group[1][0]):
        outcome = CheckOutcome(CHECKS[check].title, bool(fits[rows[0]]), points[rows])
        outcomes[whose].setdefault(method, {})[check] = outcome
    outcomes[None] = outcomes[fit.group[0] if len(fit.group) == 1 else GROUP]
    return outcomes


def missed_checks(outcomes: CheckOutcomes) -> list[str]:
    """Those of the last method, which is the one to report."""
    last: Mapping[str, CheckOutcome] = next(reversed(outcomes.values()), {})
    return [
        one.title.replace("Choice", "choice").replace("The", "the") for one in last.values() if not one.fits
    ]


def whether_it_fits(outcomes: CheckOutcomes, unconverged: Sequence[str], n_fits: int = 1) -> str:
    """To converge is not to fit, so the sentence says both. `unconverged` has the method of each such fit."""
    if not outcomes:
        return "Whether the model fits was not checked: there are too few trials, or the fit is of an earlier release."
    method, missed = list(outcomes)[-1], missed_checks(outcomes)
    n_checks, n_converged = len(outcomes[method]), n_fits - unconverged.count(method)
    if n_converged < 1:
        return f"The {method} fit did not converge, so it cannot show whether the model fits."
    whose = f" for {n_converged} of {n_fits} participants" if n_converged < n_fits else ""
    start, checks = f"The {method} fit converged{whose}", counted(n_checks, "check")
    if missed:
        return (
            f"{start}, but the model does not fit. It misses {len(missed)} of {checks}: {', '.join(missed)}."
        )
    return f"{start}, and the model fits: it passes {n_checks} of {checks}."


def group_differences(fit: StudyFit) -> pd.DataFrame:
    """The group's contrasts and differences between discounts, each with its whole label as `condition`.

    The columns are `method, parameter, condition, mean, low, high, p, differs, at_bound`.
    """
    columns = ["method", "parameter", "condition", "mean", "low", "high", "p", "differs", "at_bound"]
    if "group" in fit.tables:
        rows = fit.tables["group"].query("kind != 'mean'")
    elif "contrasts" in fit.tables:  # all that a hierarchy in a folder of format 1 has
        rows = fit.tables["contrasts"].rename(
            columns={"contrast": "condition", "hdi_low": "low", "hdi_high": "high", "credible": "differs"}
        )
    else:
        return pd.DataFrame(columns=columns)
    factor, levels, at = (
        rows[name].astype("str").replace("", None) for name in ("factor", "condition", "at")
    )
    label = (factor + ": ").fillna("") + levels.fillna("") + (", at " + at).fillna("")
    return rows.assign(condition=label, at_bound=rows.get("at_bound", False)).reindex(columns=columns)
