"""Comparing models by WAIC, PSIS-LOO, DIC and held-out likelihood."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack, get_args

import numpy as np
import pandas as pd

from maaddm_bridge.api.fitted import Fit, Method
from maaddm_bridge.api.fitting import checked_priors, fit_planned, plan_for
from maaddm_bridge.api.held_out import MAX_FOLDS, held_out_terms
from maaddm_bridge.api.reprs import Shown
from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.spec import GROUP, Ingredient, ModelOptions, ModelSpec, read_spec
from maaddm_bridge.inference.mapper import Mapper, serial
from maaddm_bridge.model import MANY_OPTION_MODELS, MODELS, Model, build_model
from maaddm_bridge.tables.study_tables import Study, read_study

Changes = Mapping[str, Any]
Variants = Mapping[str, str | Changes] | Sequence[str | Changes]

_TRIAL = ["method", "participant", "trial"]
# What turns each criterion into a deviance.
_CRITERIA = {"waic": 1.0, "loo": 1.0, "dic": 1.0, "held_out": -2.0}
_UNRELIABLE_K = 0.7
# A difference in deviance this small is no evidence, however small its standard error.
_TRIVIAL = 4.0


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """What `compare` returns.

    WAIC, LOO and DIC are deviances, so lower is better; `held_out` is a log-likelihood, so higher is. `delta_*` is
    the difference from the best variant of the same method.

    Attributes
    ----------
    summary
        A row per method and variant, the best first.
    participants
        The same per participant.
    parameters, group
        Every variant's estimates, and its `group_estimates`; the latter is None for one participant.
    """

    summary: pd.DataFrame
    participants: pd.DataFrame
    parameters: pd.DataFrame
    warnings: list[str]
    group: pd.DataFrame | None = None

    def _headline(self) -> str:
        return f"Comparison of {self.summary['variant'].nunique()} variants, each method on its own"

    def _overview(self) -> pd.DataFrame:
        deltas = [
            f"delta_{name}{se}" for name in ("waic", "held_out") if name in self.summary for se in ("", "_se")
        ]
        return self.summary[["method", "variant", "n_parameters", *deltas, "n_best", "preferred"]]


def compare(
    trials: pd.DataFrame,
    dwells: pd.DataFrame | None = None,
    variants: Variants | None = None,
    *,
    method: Method = "static",
    folds: int | None = None,
    hierarchical: bool = False,
    maximum_likelihood: bool = False,
    excluded: Collection[str] = (),
    seed: int = 0,
    mapper: Mapper = serial,
    threads: int = 1,
    **model: Unpack[ModelOptions],
) -> Comparison:
    """Fit several models to the same trials, and rank them.

    Parameters
    ----------
    variants
        Changes to the model's keywords by name, as in `{"plain": {}, "bias": {"bias": True}}`. Or a list of such
        changes and of names: a model, one of the model's own variants, `plain`, ingredients as in `collapse+st`,
        or a formula. By default all of the model's own variants: for the maaDDM, the family of Yang & Krajbich.
    method
        The methods condition on different things, so each is ranked on its own.
    folds
        Also fit without each of this many parts of every participant's trials, and predict that part.
    maximum_likelihood
        Rank by the held-out likelihood of the best values alone, which is much quicker. It needs `folds`.
    excluded
        Participants who are left out.
    trials, dwells, hierarchical, seed, mapper, threads, **model
        As in `fit`.

    Returns
    -------
    Comparison
        `preferred` marks the variant with the fewest parameters among those within two standard errors of the
        best WAIC, or with `maximum_likelihood` of the best held-out likelihood.

    Raises
    ------
    ModelError
        Before any fit, if a variant is unknown or refused, or explains other data than the rest.

    Examples
    --------
    >>> from maaddm_bridge import simulate
    >>> design = pd.DataFrame({"participant": "p1", "trial": range(300), "value_left": [2, 8] * 150, "value_right": 5})
    >>> ranking = compare(*simulate(design, {"theta": 0.2}), folds=2, maximum_likelihood=True)
    >>> ranking.summary["variant"].tolist()
    ['theta free', 'theta=1']
    """
    if folds is not None and not 2 <= folds <= MAX_FOLDS:
        raise ModelError(f"folds must be from 2 to {MAX_FOLDS}, not {folds}.")
    if maximum_likelihood and not folds:
        raise ModelError(
            "Maximum-likelihood fits are compared by their predictions. Set folds, as in `folds=2`."
        )
    base, left_out = read_study(trials, dwells, read_spec(model)), set(map(str, excluded))
    plan = replace(
        plan_for(method, hierarchical, maximum_likelihood, seed, threads), criteria=not maximum_likelihood
    )
    if not any(len(data) and data.participant not in left_out for data in base.participants):
        raise ModelError(
            "Every participant is excluded or has no usable trial, so there is nothing to compare. "
            "Relax the exclusion rules, or add participants."
        )
    studies = {
        name: read_study(trials, dwells, _changed(base, changes)).without(left_out)
        for name, changes in _choose(base.model, variants).items()
    }
    for study in studies.values():
        for own in study.model.choose_methods(method):
            checked_priors(study, own)
    pointwise, parameters, groups, sizes, warnings = {}, {}, {}, {}, list(base.warnings)
    for name, study in studies.items():
        fitted = fit_planned(plan, study, mapper, f"Fitting {name}")
        parts = [fitted.pointwise, held_out_terms(fitted, study, folds, mapper, name) if folds else None]
        pointwise[name] = pd.concat(
            [own.set_index(_TRIAL) for own in parts if own is not None], axis=1, join="inner"
        )
        parameters[name], sizes[name] = fitted.parameters, _count_free(fitted)
        if fitted.group is not None:
            groups[name] = fitted.group
        warnings += [f"{name}: {text}" for text in fitted.warnings if text not in base.warnings]
        warnings += [f"{name}: the {own} method was skipped. {why}" for own, why in fitted.skipped.items()]
    terms = _on_common_trials(pointwise, warnings)
    participants = _ranked(terms, ["method", "participant"])
    summary = _summary(terms, participants, sizes)
    return Comparison(
        summary, participants, _by_variant(parameters), warnings, _by_variant(groups) if groups else None
    )


def _by_variant(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["variant"]).reset_index(level=0).reset_index(drop=True)


def _choose(model: Model, variants: Variants | None) -> Mapping[str, Changes]:
    if not isinstance(variants, Mapping):
        variants = dict(_named(model, variant) for variant in variants or model.variants())
    if len(variants) < 2:
        raise ModelError("A comparison needs two variants or more.")
    return {name: _named(model, variant)[1] for name, variant in variants.items()}


def _named(model: Model, variant: str | Changes) -> tuple[str, Changes]:
    if not isinstance(variant, str):
        words = (f"{key}={getattr(value, '__name__', value)}" for key, value in variant.items())
        return ",".join(words) or "plain", variant
    models = MODELS | MANY_OPTION_MODELS if len(model.options) == 2 else MANY_OPTION_MODELS
    known: dict[str, Changes] = {
        "plain": {},
        **{name: {"model": name} for name in models},
        **model.variants(),
    }
    ingredients = [word.strip() for word in variant.strip("+ ").split("+")]
    if variant in known:
        return variant, known[variant]
    if "~" in variant:
        return variant, {"formulas": (*model.spec.formulas, variant)}
    if set(ingredients) <= set(get_args(Ingredient)):
        return variant, {"add": tuple(dict.fromkeys((*model.spec.add, *ingredients)))}
    raise ModelError(
        f"There is no variant {variant!r}. Choose from {'; '.join(known)}; a formula; or any of "
        f"{', '.join(get_args(Ingredient))}, joined by +."
    )


def _changed(base: Study, changes: Mapping[str, Any]) -> ModelSpec:
    """A variant keeps the study's fixed values, priors, formulas and `vary` for the parameters that it still has."""
    old, data = base.model, max(base.participants, key=len)
    old.parameters(data, old.methods[-1])  # refuses a misspelt name, which would otherwise just be dropped
    keywords: dict[str, Any] = dict(old.spec) | {"fixed": {}, "priors": {}, "vary": ()} | dict(changes)
    model = build_model(read_spec(keywords), old.options, old.attributes)
    if (model.needs_rt, model.spec.deadline_ms) != (old.needs_rt, old.spec.deadline_ms):
        raise ModelError(
            "Variants must explain the same data, so they cannot differ in using RTs or a deadline."
        )
    names = {p.name for p in model.declare(data, model.methods[-1]) if not p.unused} - model.spec.fixed.keys()
    if "formulas" not in changes:
        keywords["formulas"] = [text for text in old.spec.formulas if text.partition("~")[0].strip() in names]
        names |= {term.name for term in old.terms if term.parameter in names}
    for key in ("fixed", "priors"):
        kept = (names - model.spec.priors.keys()) & getattr(old.spec, key).keys()
        keywords[key] = {name: getattr(old.spec, key)[name] for name in sorted(kept)} | keywords[key]
    if old.spec.vary and model.spec.condition and "vary" not in changes:
        keywords["vary"] = [name for name in old.spec.vary if name in names]
        # An empty `vary` would mean all parameters.
        keywords["condition"] = model.spec.condition if keywords["vary"] else ()
    return read_spec(keywords)


def _count_free(fitted: Fit) -> dict[str, int]:
    """By method: the most parameters that one participant has."""
    rows = fitted.parameters[fitted.parameters["participant"] != GROUP]
    return {
        method: int(
            own["participant"][own["parameter"].isin(fitted.priors[str(method)])].value_counts().max()
        )
        for method, own in rows.groupby("method")
    }


def _on_common_trials(pointwise: dict[str, pd.DataFrame], warnings: list[str]) -> pd.DataFrame:
    """The trials that all variants of a method have. A method that only one variant has ranks nothing."""
    terms = pd.concat(pointwise, names=["variant"]).reset_index()
    rivals = terms.groupby("method")["variant"].transform("nunique")
    for method, own in terms.groupby("method", sort=False)["variant"].unique().items():
        if lacking := [name for name in pointwise if name not in own]:
            warnings.append(
                f"The {method} method's ranking is without {', '.join(lacking)}, which it cannot fit."
            )
    everywhere = terms.groupby(_TRIAL)["variant"].transform("size") == rivals
    if not (everywhere & (rivals > 1)).any():
        raise ModelError(
            " ".join(["No trial could be fitted by two variants with the same method.", *warnings])
        )
    if not everywhere.all():
        names = ", ".join(terms["participant"][~everywhere].unique())
        warnings.append(f"Trials that some variant could not fit are left out for all of them (of {names}).")
    terms = terms[everywhere & (rivals > 1)]
    if "held_out" in terms:
        impossible = np.isinf(terms["held_out"]).groupby([terms[key] for key in _TRIAL]).transform("any")
        if count := len(terms[impossible].drop_duplicates(_TRIAL)):
            warnings.append(
                f"{count} trials are left out of `held_out` for all variants: a fit without them makes them "
                "impossible, as when t_er outlasts a participant's fastest response. Set `lapse` to keep them."
            )
        terms = terms.assign(held_out=terms["held_out"].mask(impossible, 0.0))
    if "pareto_k" not in terms:
        return terms
    terms = terms.assign(unreliable=terms["pareto_k"] > _UNRELIABLE_K)
    if most := terms.groupby(["method", "variant"])["unreliable"].sum().max():
        warnings.append(
            f"LOO is unreliable for some trials, at most {most} of a variant's (Pareto k over {_UNRELIABLE_K}; see "
            "`n_high_k`). A participant's fastest trial is often one, since it alone bounds t_er."
        )
    return terms


def _ranked(terms: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    """Totals with standard errors, and differences from the best variant, paired trial by trial."""
    keys, criteria = [*within, "variant"], [name for name in _CRITERIA if name in terms]
    groups = terms.groupby(keys, sort=False)
    table = groups.size().to_frame("n_trials")
    for name in criteria:
        deviances = groups[name].sum() * _CRITERIA[name]
        best = pd.MultiIndex.from_tuples(deviances.groupby(within, sort=False).idxmin(), names=keys)
        of_best = terms[pd.MultiIndex.from_frame(terms[keys]).isin(best)].set_index(_TRIAL)[name]
        excess = terms[name] - of_best.reindex(pd.MultiIndex.from_frame(terms[_TRIAL])).to_numpy()
        for column, values in ((name, terms[name]), (f"delta_{name}", excess)):
            own = values.groupby([terms[key] for key in keys], sort=False)
            table[column], table[f"{column}_se"] = own.sum(), np.sqrt(table["n_trials"] * own.var())
    if "waic" in terms:
        table["p_waic"], table["n_high_k"] = groups["p_waic"].sum(), groups["unreliable"].sum()
    table = table.reset_index()
    order = np.lexsort(
        [table[criteria[0]] * _CRITERIA[criteria[0]], table.groupby(within, sort=False).ngroup()]
    )
    return table.iloc[order].reset_index(drop=True)


def _summary(
    terms: pd.DataFrame, participants: pd.DataFrame, sizes: dict[str, dict[str, int]]
) -> pd.DataFrame:
    summary = _ranked(terms, ["method"])
    rows = pd.MultiIndex.from_frame(summary[["method", "variant"]])
    summary.insert(2, "n_parameters", [sizes[variant][method] for method, variant in rows])
    wins = participants.drop_duplicates(["method", "participant"]).value_counts(["method", "variant"])
    summary["n_best"] = wins.reindex(rows, fill_value=0).to_numpy()
    name = next(name for name in _CRITERIA if name in summary)
    margin = np.maximum(2 * summary[f"delta_{name}_se"], _TRIVIAL / abs(_CRITERIA[name]))
    close = summary[summary[f"delta_{name}"].abs() <= margin]
    summary["preferred"] = summary.index.isin(close.groupby("method")["n_parameters"].idxmin())
    return summary
