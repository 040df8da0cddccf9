"""A fitted study, and how it was fitted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from maaddm_bridge.api.reprs import Shown, to_arviz
from maaddm_bridge.core.spec import GROUP
from maaddm_bridge.inference.estimates import MAX_R_HAT, MIN_ESS
from maaddm_bridge.inference.individual.participant import Estimator, Failure
from maaddm_bridge.model import Model

if TYPE_CHECKING:
    import xarray

Method = Literal["all", "both", "static", "exact", "joint"]


@dataclass(frozen=True)
class Plan:
    """How to fit, as the arguments of `fit` describe it."""

    method: str
    hierarchical: bool = False
    estimator: Estimator = "chains"
    criteria: bool = False
    seed: int = 0
    excluded: frozenset[str] = frozenset()
    threads: int = 1
    pooled: bool = True  # whether participants who were fitted one by one get group estimates


@dataclass(frozen=True, repr=False)
class Fit(Shown):
    """What `fit` returns.

    Attributes
    ----------
    parameters
        A row per `participant`, `method`, `parameter` and, if any is set, `condition`.
    draws
        By participant and method, and then by label: an array by chain and draw.
    tables
        `group`, and for a hierarchy `spreads` and `contrasts`.
    pointwise
        Each trial's share of WAIC, LOO and DIC, if they were asked for.
    priors
        In words, by method and parameter.
    failures
        Who could not be fitted, and why.
    skipped
        By method: why it could not be fitted to anyone.
    """

    model: Model
    plan: Plan
    parameters: pd.DataFrame
    draws: dict[tuple[str, str], dict[str, NDArray[np.float32]]]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    pointwise: pd.DataFrame | None = None
    priors: dict[str, dict[str, str]] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def group(self) -> pd.DataFrame | None:
        """The table of `group_estimates`; None unless two or more participants count."""
        return self.tables.get("group")

    def summary(self) -> pd.DataFrame:
        """`mean`, `low`, `high` and `at_bound` by method and parameter: the group's, else each participant's."""
        if self.group is not None:
            rows = self.group.drop(columns=["factor"])
        else:
            rows = self.parameters.rename(columns={"hdi_low": "low", "hdi_high": "high"})
        shown = ("participant", "method", "parameter", "condition", "at", "mean", "low", "high", "at_bound")
        return rows[[name for name in shown if name in rows]].dropna(axis=1, how="all")

    def to_arviz(self, method: str | None = None) -> xarray.DataTree:
        """The draws of one method, by default the last, as `maaddm_bridge.to_arviz` gives them."""
        return to_arviz(self.draws, method)

    def _headline(self) -> str:
        count = self.parameters["participant"][self.parameters["participant"] != GROUP].nunique()
        return f"Fit of the {self.model.description} to {count} participant{'' if count == 1 else 's'}"

    def _overview(self) -> pd.DataFrame:
        table = self.summary()
        return table.assign(at_bound=np.where(table["at_bound"], "yes", ""))

    @property
    def estimation(self) -> str:
        """How the estimates were made, for a methods section."""
        unsettled = self.parameters[~self.parameters["converged"]].drop_duplicates(["participant", "method"])
        if self.plan.estimator == "maximum_likelihood":
            sentences = ["Estimates are maximum-likelihood values per participant, found by L-BFGS-B."]
            if len(unsettled):
                sentences.append(f"{len(unsettled)} of the searches did not settle.")
        else:
            rule = f"R-hat under {MAX_R_HAT:g} and bulk and tail ESS of {MIN_ESS:g} or more"
            sentences = [
                *self._sampling(),
                f"{len(unsettled)} of {len(self.draws)} fits did not reach {rule}."
                if len(unsettled)
                else f"Every estimate had {rule}.",
                "Estimates are posterior means with 95% highest-density intervals.",
            ]
        return " ".join([*sentences, *self._pooling()])

    def _sampling(self) -> list[str]:
        together = [key for key in self.draws if key[0] == GROUP]
        alone = [key for key in self.draws if not together or key[0] in self.plan.excluded]
        sentences = []
        if together:
            sentences.append(
                "Participants were fitted together. Each parameter was normal in the population on its own scale, "
                "with its prior on the population's mean and a half-normal prior on the SD, scaled to a quarter of "
                "its range. Default ranges were extended by their width at each end, as far as the model allows. "
                f"The posterior was sampled by blocked Metropolis-Hastings, in {self._chains(together)}."
            )
        if alone:
            whose = "Each excluded participant's" if together else "Each participant's"
            sentences.append(
                f"{whose} posterior was sampled by adaptive importance sampling, followed where needed by "
                "Metropolis-Hastings steps, and its draws were arranged "
                f"in {self._chains(alone)}."
            )
        return sentences

    def _chains(self, keys: Sequence[tuple[str, str]]) -> str:
        shapes = [next(iter(self.draws[key].values())).shape for key in keys]
        chains, length = (
            f"{min(own)}" if min(own) == max(own) else f"{min(own)} to {max(own)}"
            for own in zip(*shapes, strict=True)
        )
        return f"{chains} chains of {length} draws"

    def _pooling(self) -> list[str]:
        if self.group is None or self.plan.hierarchical:
            return []
        means, sentences = self.group[self.group["kind"] == "mean"], []
        if (means["basis"] == "likelihood").any():
            sentences.append(
                "Group estimates are from the participants' likelihoods, without priors, in a nonlinear mixed model "
                "(Lindstrom & Bates, 1990), with 95% confidence intervals from a jackknife over participants."
            )
        averaged = means[means["basis"] == "estimates"].groupby("method", sort=False)["parameter"].unique()
        if len(averaged):
            names = " and ".join(f"{', '.join(own)} ({method})" for method, own in averaged.items())
            sentences.append(
                f"The group's {names} averaged the participants' estimates, with 95% t intervals."
            )
        return sentences
