"""Table 2 and Figures 3-4 of Yang & Krajbich: the estimates, and which variant of the model fits."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gazeprep.analysis.writing import Exhibit
from gazeprep.core.errors import Unavailable
from gazeprep.figures.charts import Chart, Layer, Panel, estimates_chart, with_errors
from gazeprep.modelling.comparing import compare_study
from gazeprep.modelling.inputs import ModelInput
from gazeprep.modelling.predicting import estimates
from gazeprep.results import side_by_side

if TYPE_CHECKING:
    from gazeprep.parallel import Runner
    from gazeprep.results import StudyFit

FULL_MODEL = "gamma=free"
_NO_OMEGA = ",no_omega"
_RULES = ("gamma=product", "gamma=theta", "gamma=phi")
_NO_DISCOUNT = ("theta=1", "phi=1")
_CRITERIA = ["participant", "method", "variant", "n_trials", "waic", "waic_se", "p_waic"]


@dataclass(frozen=True)
class Variants:
    """Static fits of a model's variants: their criteria and estimates per participant."""

    criteria: pd.DataFrame
    parameters: pd.DataFrame
    group: pd.DataFrame | None
    warnings: list[str]

    @cached_property
    def waic(self) -> pd.DataFrame:
        """A column per variant, for the participants whom all could fit."""
        return self.criteria.pivot(index="participant", columns="variant", values="waic").dropna()

    def full_model(self, fit: StudyFit) -> StudyFit | None:
        """The fit with gamma free, which is the one that the paper tabulates."""

        def own(table: pd.DataFrame) -> pd.DataFrame:
            return table[table["variant"] == FULL_MODEL].drop(columns="variant")

        tables = {} if self.group is None else {"group": own(self.group)}
        rows = own(self.parameters).assign(excluded=False)
        return replace(fit, parameters=rows, tables=tables) if len(rows) else None


def fit_variants(study: ModelInput, runner: Runner) -> Variants:
    """As in the paper, first test omega, and then compare the discounts without it if it is not needed."""
    separate = study.settings.model_copy(update={"hierarchical": False, "variants": {}})
    study = replace(study, settings=separate)
    if FULL_MODEL + _NO_OMEGA not in study.model.variants() or separate.no_omega:
        steps = [compare_study(study, None, runner)]
    else:
        steps = [compare_study(study, [FULL_MODEL, FULL_MODEL + _NO_OMEGA], runner)]
        family = "" if steps[0].summary["variant"].iloc[0] == FULL_MODEL else _NO_OMEGA
        steps.append(compare_study(study, [name + family for name in (*_RULES, *_NO_DISCOUNT)], runner))
    return Variants(
        pd.concat([step.participants[_CRITERIA] for step in steps], ignore_index=True),
        pd.concat([step.parameters for step in steps], ignore_index=True),
        steps[0].group,
        # The figure rests on WAIC alone, under the paper's priors.
        [
            text
            for step in steps
            for text in step.warnings
            if not (text.startswith("LOO") or "`at_bound`" in text)
        ],
    )


def table2(fits: Mapping[str, StudyFit]) -> Exhibit:
    """`fits` are by variant. `mean` and `sd` describe the participants' estimates, as in the paper."""
    tables = {}
    for variant, fit in fits.items():
        means = fit.group_means().rename(columns={"mean": "estimate", "low": "ci_low", "high": "ci_high"})
        keys = [key for key in ("method", "parameter", "condition") if key in means]
        people = fit.parameters[fit.parameters["participant"].isin(fit.group)]
        described = people.groupby(keys, dropna=False)["mean"].agg(mean="mean", sd="std").reset_index()
        tables[variant] = (
            means[keys].merge(described, how="left").join(means.drop(columns=[*keys, "average"]))
        )
    table = pd.concat(tables, names=["variant"]).reset_index(level=0).reset_index(drop=True)
    note = (
        "`mean` is the paper's average of the estimates, a description. Report `estimate` with its interval."
    )
    return Exhibit(table, notes=[note] if (table["n"] > 1).any() else [])


def for_a_paper(fit: StudyFit) -> Exhibit:
    if not fit.group:
        raise Unavailable("None of the included participants was fitted.")
    whose = f"Group estimates from {len(fit.group)} participants" if len(fit.group) > 1 else "Estimates"
    members = fit.parameters[fit.parameters["participant"].isin(fit.group)] if len(fit.group) > 1 else None
    means, table = fit.group_means(), fit.side_by_side()
    names, figures = table["parameter"], ["mean", "low", "high"]
    # Leading zeros would make the table wider than a page.
    is_tiny = means[figures].abs().max(axis=1).groupby(means["parameter"]).max().between(0, 0.01, "neither")
    factor = np.where(means["parameter"].map(is_tiny), 10_000, 1)
    scaled = side_by_side(means.assign(**means[figures].mul(factor, axis=0))).set_axis(table.columns, axis=1)
    labels = names.mask(names.map(is_tiny), names + " \N{MULTIPLICATION SIGN} 10,000")
    if "condition" in table:
        labels = labels.mask(table["condition"] != "", labels + ", " + table["condition"])
    meanings = " ".join(f"{name}: {fit.meanings[name]}." for name in names.unique() if name in fit.meanings)
    intervals = ", with 95% intervals" if means["low"].notna().any() else ""
    return Exhibit(
        scaled.drop(columns="condition", errors="ignore").assign(parameter=labels),
        estimates_chart(means, members),
        caption=f"{whose} for the {fit.description}, by method{intervals}.\n{meanings}\n{fit.estimation}",
    )


def model_comparison(variants: Variants) -> Exhibit:
    """Each contrast is a variant's summed WAIC minus its baseline's, so above zero the variant is worse."""
    waic, rows = variants.waic, []
    for question, variant, baseline in _contrasts(waic.sum()):
        excess = waic[variant] - waic[baseline]
        se = excess.std() * np.sqrt(len(waic))
        rows.append((question, variant, baseline, excess.sum(), se, (excess < 0).sum(), len(waic)))
    table = pd.DataFrame(rows, columns=["question", "variant", "baseline", "y", "se", "n_better", "n"])
    panels = [
        Panel(
            [with_errors("bars", range(len(own)), own, colour=colour)],
            y_label="WAIC difference (above 0: worse)",
            title=f"{question}\nagainst {_spoken(own['baseline'].iloc[0])}",
            categories=[_spoken(name) for name in own["variant"]],
            level=0.0,
        )
        for colour, (question, own) in enumerate(table.groupby("question", sort=False))
    ]
    chart = Chart(f"Model comparison ({variants.criteria['method'].iloc[0]} fits)", panels)
    details = {"participants": variants.criteria}
    return Exhibit(table.rename(columns={"y": "delta_waic"}), chart, details, variants.warnings)


def _contrasts(waic: pd.Series) -> Iterator[tuple[str, str, str]]:
    if FULL_MODEL not in waic:
        yield from (("Variants", name, waic.idxmin()) for name in waic.sort_values().index[1:])
        return
    if FULL_MODEL + _NO_OMEGA in waic:
        yield "Attribute weights", FULL_MODEL + _NO_OMEGA, FULL_MODEL
    family = "" if _RULES[0] in waic else _NO_OMEGA
    yield from (("The diagonal discount", rule + family, FULL_MODEL + family) for rule in _RULES)
    best = waic[[name + family for name in (FULL_MODEL, *_RULES)]].idxmin()
    yield from (("No discount", name + family, best) for name in _NO_DISCOUNT)


def _spoken(variant: str) -> str:
    return variant.replace(_NO_OMEGA, ", no omega").replace("=free", " free").replace("=", " = ")


def within_participant(fits: Mapping[str, StudyFit]) -> Exhibit:
    """theta - phi, and theta - gamma where gamma was estimated. `fits` are by variant.

    The boxes describe the participants' estimates, as in the paper. Priors pull theta and phi by unequal amounts,
    so the interval and the test are the group's own.
    """
    rows, panels, people = [], [], []
    for variant, fit in fits.items():
        for method in fit.methods:
            means = estimates(fit, method).reindex(fit.group).dropna(how="all")
            others = ["phi", "gamma"] if variant == FULL_MODEL else ["phi"]
            if means.empty or not {"theta", *others} <= set(means):
                continue
            differences = means[others].rsub(means["theta"], axis=0).add_prefix("theta - ")
            keys, layers = {"variant": variant, "method": method}, []
            people.append(differences.reset_index().assign(**keys))
            for at, name in enumerate(differences):
                claims = _claims(fit, method, name, differences[name])
                rows.append(
                    pd.DataFrame({**keys, "difference": name, **claims, **_described(differences[name])})
                )
                beside = at + 0.35 * (len(means) > 1) + 0.05 * np.arange(len(claims))
                layers.append(
                    Layer(
                        "points", beside, claims["estimate"], claims["ci_low"], claims["ci_high"], colour=at
                    )
                )
                if len(means) > 1:
                    layers.append(Layer("box", [at], differences[name], colour=at))
            title = f"{method} fit, {_spoken(variant)}"
            panels.append(Panel(layers, "", "Difference", title, list(differences), level=0.0))
    if not rows:
        raise Unavailable("The fit has no theta and phi of an included participant.")
    is_group = any(len(own) > 1 for own in people)
    title = "Discounts within participant" + (" (box), and in the group (95% interval)" if is_group else "")
    chart = Chart(title, panels, share_y=True)
    table = pd.concat(rows, ignore_index=True)
    table = table if table["condition"].notna().any() else table.drop(columns="condition")
    return Exhibit(table, chart, {"participants": pd.concat(people, ignore_index=True)})


def _claims(fit: StudyFit, method: str, name: str, differences: pd.Series) -> pd.DataFrame:
    """The group's rows on one difference. A lone participant, or a fixed discount, has only the value."""
    group = fit.tables.get("group", pd.DataFrame(columns=["method", "parameter"]))
    rows = group[(group["method"] == method) & (group["parameter"] == name)]
    rows = rows if len(rows) else pd.DataFrame({"mean": [differences.mean()], "n": len(differences)})
    rows = rows.reindex(columns=["condition", "mean", "se", "low", "high", "p", "n"]).reset_index(drop=True)
    return rows.rename(columns={"mean": "estimate", "low": "ci_low", "high": "ci_high"})


def _described(differences: pd.Series) -> dict[str, float]:
    quartiles = dict(zip(("q1", "median", "q3"), differences.quantile([0.25, 0.5, 0.75]), strict=True))
    return {"average": differences.mean(), **quartiles, "share_below_0": (differences < 0).mean()}
