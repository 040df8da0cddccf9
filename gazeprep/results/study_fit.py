"""A study's estimates, by every method that was fitted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import maaddm_bridge
from gazeprep.core.errors import InputError
from gazeprep.features import who_counts
from gazeprep.figures.charts import estimates_chart
from gazeprep.results.showing import as_html, as_text, drawn, side_by_side
from maaddm_bridge import GROUP

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure

Draws = dict[str, NDArray[np.float32]]  # by label: chain, draw
DrawsKey = tuple[str, str]  # participant, method


@dataclass(eq=False, repr=False)
class StudyFit:
    """docs/fitting.md describes the columns of `parameters`."""

    parameters: pd.DataFrame
    draws: Mapping[DrawsKey, Draws]  # by participant and method
    tables: dict[str, pd.DataFrame]  # any of group, checks, look_worth, spreads, contrasts, model_check
    model: str
    description: str  # the model, in a line
    estimation: str  # how it was fitted, in a sentence or two
    meanings: dict[str, str]  # by parameter
    priors: dict[str, dict[str, str]]  # by method and parameter, in words
    failures: list[dict[str, str]]  # participant, method, message
    warnings: list[str]
    skipped: dict[str, str] = field(default_factory=dict)  # by method: why it was not fitted

    def __repr__(self) -> str:
        return as_text(*self._shown())

    def _repr_html_(self) -> str:
        return as_html(*self._shown())

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        whose = f"Means of {len(self.group)} participants" if len(self.group) > 1 else "Estimates"
        estimates = f"{whose}, with 95% intervals:" if self.group else "Every fitted participant is excluded."
        warnings = [f"{len(self.warnings)} warning(s) are in `.warnings`."] if self.warnings else []
        return [f"Fit of the {self.description}.", *warnings, estimates], self.side_by_side()

    @property
    def methods(self) -> list[str]:
        return list(self.parameters["method"].unique())

    @property
    def group(self) -> list[str]:
        """The fitted participants who count in a group result, by the rule of `Results.group`."""
        return who_counts(self.parameters[self.parameters["participant"] != GROUP])

    def overview(self) -> pd.DataFrame:
        """Describe the estimates, as papers do: `method, parameter, [condition,] mean, n`, and `low, high` or `sd`.

        These are a hierarchy's group means or a lone participant's estimates, with their HDIs, and otherwise the
        average of the group's estimates, with the SD between them. Priors pull such an average, so take intervals
        and tests from `group_means`.
        """
        rows = self.parameters
        keys = [key for key in ("method", "parameter", "condition") if key in rows]
        people = rows[rows["participant"].isin(self.group)]
        count = people["participant"].nunique()
        for single in (rows[rows["participant"] == GROUP], people):
            if single["participant"].nunique() == 1:
                table = single[[*keys, "mean", "hdi_low", "hdi_high"]].assign(n=max(count, 1))
                return table.rename(columns={"hdi_low": "low", "hdi_high": "high"}).reset_index(drop=True)
        means = people.groupby(keys, sort=False, dropna=False)["mean"]
        return means.agg(mean="mean", sd="std", n="size").reset_index()

    def group_means(self) -> pd.DataFrame:
        """The group's estimate of each parameter, with a 95% interval that keeps its error rate.

        Returns
        -------
        pandas.DataFrame
            `method, parameter, [condition,] mean, low, high, n`; `at_bound`; `average`, the plain mean of the
            participants' estimates; and `basis`, as in docs/fitting.md. A lone participant has their own
            estimates. It is empty if nobody counts, and has no intervals for a fit without the table `group`.
        """
        table = self.overview()
        keys = [key for key in ("method", "parameter", "condition") if key in table]
        people = self.parameters[self.parameters["participant"].isin(self.group)]
        if "group" in self.tables:
            claims = self.tables["group"]
            claims = claims[claims["kind"] == "mean"].astype(table.dtypes[keys].to_dict()).set_index(keys)
            # A slope between participants is the group's alone, and a fixed value is no claim.
            table = table.set_index(keys).assign(average=lambda own: own["mean"], basis="estimates")
            order = table.index.union(claims.index, sort=False)
            table = pd.concat([table[~table.index.isin(claims.index)], claims]).loc[order].reset_index()
            table = table.iloc[np.argsort(table["method"].map(self.methods.index), kind="stable")]
        else:
            basis = "estimates" if "sd" in table else "hierarchy" if len(self.group) > 1 else "participant"
            marks = people.reindex(columns=[*keys, "mean", "at_bound"]).groupby(keys, dropna=False)
            marks = marks.agg(average=("mean", "mean"), at_bound=("at_bound", "min")).reset_index()
            table = table.merge(marks, how="left", on=keys).assign(basis=basis)
        table = table.reindex(columns=[*keys, "mean", "low", "high", "n", "at_bound", "average", "basis"])
        return table.assign(at_bound=table["at_bound"].eq(True)).reset_index(drop=True)

    def summary(self) -> pd.DataFrame:
        """The `group_means`, with whether all the fits behind each `converged`."""
        counted = self.parameters[self.parameters["participant"].isin([GROUP, *self.group])]
        means = self.group_means()
        return means.assign(converged=means["method"].map(counted.groupby("method")["converged"].all()))

    def side_by_side(self) -> pd.DataFrame:
        """The `group_means` as text, `mean [low, high]`: a row per parameter and a column per method.

        A method's heading says if its estimates rest on a fit that did not converge.
        """
        means = self.summary()
        # An estimate that is pooled from the likelihoods does not rest on the participants' chains.
        unsettled = means["method"][means["converged"].eq(False) & (means["basis"] != "likelihood")]
        return side_by_side(means).rename(
            columns={method: f"{method} (not converged)" for method in unsettled}
        )

    def plot(self) -> Figure:
        """Draw the `group_means`, a panel for each parameter, with the participants' estimates beside them.

        Returns
        -------
        matplotlib.figure.Figure

        Raises
        ------
        InputError
            If every fitted participant is excluded.
        """
        if not self.group:
            raise InputError("Every fitted participant is excluded, so there are no group estimates to draw.")
        members = self.parameters[self.parameters["participant"].isin(self.group)]
        return drawn(estimates_chart(self.group_means(), members if len(self.group) > 1 else None))

    def to_arviz(self, method: str | None = None) -> xarray.DataTree:
        """The draws of one method, for ArviZ's plots and diagnostics.

        Parameters
        ----------
        method
            By default the last that was fitted.

        Returns
        -------
        xarray.DataTree
            As `maaddm_bridge.to_arviz` gives it.

        Raises
        ------
        ModelError
            If there are no draws by that method, or ArviZ is not installed.
        """
        return maaddm_bridge.to_arviz(self.draws, method)
