"""Comparing models of a study, and how far theta depends on a model's ingredients."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

import maaddm_bridge
from gazeprep.core.errors import InputError
from gazeprep.figures.charts import METHOD_COLOURS, Chart, Layer, Panel
from gazeprep.modelling.inputs import ModelInput
from gazeprep.parallel import Runner
from maaddm_bridge import Comparison, Method, ModelError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Changes = Mapping[str, Any]
Variants = Mapping[str, str | Changes] | Sequence[str | Changes]

PLAIN = "plain"
INGREDIENTS = ("st", "encoding", "collapse", "leak", "bonus", "pull", "lean")


def compare_study(
    study: ModelInput,
    variants: Variants | None,
    runner: Runner,
    *,
    method: Method | None = None,
    folds: int | None = None,
) -> Comparison:
    """Rank variants on the group's trials. Names are those of `maaddm_bridge.compare`, or of `variants` settings."""
    variants = _resolved(study, variants)
    options = study.fit_keywords
    options["method"] = method or _first_shared_method(study, variants)
    options["maximum_likelihood"] = options["maximum_likelihood"] and bool(folds)
    found = maaddm_bridge.compare(
        study.trials,
        study.dwells,
        variants,
        folds=folds,
        excluded=study.excluded,
        mapper=runner.map,
        **options,
        **study.keywords,
    )
    return replace(found, warnings=[*study.warnings, *found.warnings])


def _resolved(study: ModelInput, variants: Variants | None) -> Variants | None:
    own = study.settings.variants
    if not (variants := variants or own):
        return None
    if not isinstance(variants, Mapping):
        if not own.keys() & {name for name in variants if isinstance(name, str)}:
            return [*([PLAIN] if len(variants) == 1 else []), *(_on_scale(study, one) for one in variants)]
        variants = {str(name): own.get(name, name) if isinstance(name, str) else name for name in variants}
    resolved = {name: _on_scale(study, changes) for name, changes in variants.items()}
    return resolved if len(resolved) > 1 else {PLAIN: {}, **resolved}


def _on_scale(study: ModelInput, variant: str | Changes) -> str | Changes:
    """A variant with another utility has its own parameters, and takes an unseen option's worth on its own scale."""
    if isinstance(variant, str):
        return variant
    if unknown := variant.keys() - maaddm_bridge.ModelSpec.model_fields.keys():
        raise InputError(
            f"A variant sets `{min(unknown)}`, which is no key of a model. See docs/settings.md."
        )
    changes = dict(variant)
    if "utility" in changes:
        inherited: dict[str, Any] = {"parameters": {}} if study.settings.parameters else {}
        changes = inherited | changes | {"utility": changes["utility"] or None}
    if study.settings.unseen:
        changed = study.settings.model_copy(
            update={key: changes[key] for key in changes.keys() & {"utility", "unseen"}}
        )
        changes["unseen"] = replace(study, settings=changed).spec.unseen
    return changes


def drops_the_utility(variants: Variants | None) -> bool:
    """Whether one of them needs the values on a scale."""
    listed = variants.values() if isinstance(variants, Mapping) else variants or ()
    return any(not isinstance(one, str) and not one.get("utility", True) for one in listed)


def _first_shared_method(study: ModelInput, variants: Variants | None) -> str:
    """The paper's static method, unless a variant has an ingredient that needs the order of events."""
    listed = variants.values() if isinstance(variants, Mapping) else variants or ()
    added: set[str] = set(study.settings.add)
    for one in listed:
        words = one if isinstance(one, str) else one.get("add", ())
        added |= set(words.replace(" ", "").split("+") if isinstance(words, str) else words)
    methods = study.model.methods
    wanted = "joint" if "lean" in added else "exact" if added & {"encoding", "latency", "leak"} else "static"
    return wanted if wanted in methods else methods[0]


@dataclass(frozen=True, repr=False)
class Sensitivity(maaddm_bridge.Shown):
    """What `gazeprep.sensitivity` returns.

    Attributes
    ----------
    table
        A row per `method` and `ingredient`: the group's `theta` with its 95% interval `low` to `high`, and the
        `gain` in held-out log-likelihood over the row named in `against`, with `gain_se`.
    participants
        Each participant's `theta` and `gain`.
    warnings
        Among them, each ingredient that was skipped, and why.
    """

    table: pd.DataFrame
    participants: pd.DataFrame
    warnings: list[str]

    def _headline(self) -> str:
        return f"Theta runs from {self.table['theta'].min():.2f} to {self.table['theta'].max():.2f} by ingredient"

    def _overview(self) -> pd.DataFrame:
        return self.table

    @property
    def chart(self) -> Chart:
        table = self.table.reset_index(drop=True)
        names = list(table["ingredient"])
        theta, gains = [], []
        for method, own in table.groupby("method", sort=False):
            at, colour, gain, se = own.index, METHOD_COLOURS.get(str(method), 3), own["gain"], own["gain_se"]
            theta.append(Layer("points", at, own["theta"], own["low"], own["high"], str(method), colour))
            gains.append(Layer("bars", at, gain.fillna(0), gain - se, gain + se, colour=colour))
        panels = [
            Panel(theta, y_label="Theta, with its 95% interval", categories=names, level=1.0),
            Panel(gains, y_label="Gain in held-out log-likelihood (SE)", categories=names, level=0.0),
        ]
        return Chart("Theta by ingredient", panels, columns=1)

    def plot(self) -> Figure:
        """Draw theta and the held-out gain by ingredient."""
        from gazeprep.figures.drawing import draw  # matplotlib is slow to import

        return draw(self.chart)


class _Step(NamedTuple):
    method: Method
    ingredient: str
    changes: Changes
    against: str | None


def theta_by_ingredient(
    study: ModelInput, runner: Runner, *, ingredients: Sequence[str], method: Method, folds: int
) -> Sensitivity:
    """Add each ingredient alone to the model, and fit it by maximum likelihood with and without each fold."""
    if unknown := [name for name in ingredients if name not in INGREDIENTS]:
        raise InputError(f"There is no ingredient {unknown[0]!r}. Choose from {', '.join(INGREDIENTS)}.")
    if method not in ("exact", "joint"):
        raise InputError(f"Ingredients are added to the exact or the joint method, not to {method!r}.")
    data = max(maaddm_bridge.read_study(study.trials, study.dwells, study.spec).participants, key=len)
    if "theta" not in {
        p.name for p in study.model.parameters(data, study.model.methods[0]) if p.fixed is None
    }:
        raise InputError(
            f"The {study.model.description} does not estimate theta, so there is nothing to follow."
        )
    steps, reasons = [], {}
    for step in _steps(study, ingredients or INGREDIENTS, method):
        try:
            spec = maaddm_bridge.read_spec(dict(study.spec) | dict(step.changes))
            model = maaddm_bridge.build_model(spec, study.options, study.attributes)
            reason = model.why_not(model.choose_methods(step.method)[0], data)
        except ModelError as error:
            reason = str(error)
        if reason:
            reasons[step.ingredient] = reason
        else:
            steps.append(step)
    skips = [f"{name} is skipped. {reason}" for name, reason in reasons.items()]
    if len(reasons) > 1 and not ingredients:
        names = ", ".join(name for name in reasons if name in INGREDIENTS)
        skips = [f"These do not apply, and are skipped: {names}. Name one as an ingredient to see why."]
    warnings = [*study.warnings, *skips]
    quick = study.settings.model_copy(update={"maximum_likelihood": True, "hierarchical": False})
    tables, people = [], []
    for name in dict.fromkeys(step.method for step in steps):
        own = [step for step in steps if step.method == name]
        if len(own) > 1:
            variants = {step.ingredient: step.changes for step in own}
            found = compare_study(replace(study, settings=quick), variants, runner, method=name, folds=folds)
            people.append(_by_participant(found, own))
            tables += [_row(found, step, people[-1]) for step in own]
            warnings += found.warnings
    if not tables:
        raise InputError(" ".join(["No ingredient can be added to this model.", *warnings]))
    return Sensitivity(
        pd.DataFrame(tables), pd.concat(people, ignore_index=True), list(dict.fromkeys(warnings))
    )


def _steps(study: ModelInput, ingredients: Sequence[str], method: Method) -> Iterator[_Step]:
    settings = study.settings
    base = "pull" if method == "joint" else PLAIN
    wanted = set(ingredients) - {*settings.add, *(["st"] if method == "joint" else [])}
    if base == PLAIN:
        yield _Step(method, PLAIN, {}, None)
    for name in ("st", "encoding", "collapse", "leak"):
        if name in wanted:
            yield _Step(method, name, {"add": (*settings.add, name)}, base)
    if "bonus" in wanted and not settings.additive:
        yield _Step(method, "bonus", {"additive": True}, base)
    if method == "joint" or {"pull", "lean"} & set(ingredients):
        yield _Step("joint", "no pull", {"fixed": settings.fixed | {"pull": 0.0}}, None)
        yield _Step("joint", "pull", {}, "no pull")
    if "lean" in ingredients and "lean" not in settings.add:
        yield _Step("joint", "lean", {"add": (*settings.add, "lean")}, "pull")


def _by_participant(found: Comparison, steps: Sequence[_Step]) -> pd.DataFrame:
    held_out = found.participants.pivot(index="participant", columns="variant", values="held_out")
    rows = found.parameters[found.parameters["parameter"] == "theta"]
    theta = rows.groupby(["variant", "participant"])["mean"].mean()
    tables = [
        pd.DataFrame({"method": step.method, "ingredient": step.ingredient, "theta": theta[step.ingredient]})
        .assign(gain=held_out[step.ingredient] - held_out.get(step.against, np.nan))
        .reset_index()
        for step in steps
    ]
    return pd.concat(tables, ignore_index=True)


def _row(found: Comparison, step: _Step, people: pd.DataFrame) -> dict[str, Any]:
    """Where theta differs by condition, it is their mean, with no interval."""
    own = people[people["ingredient"] == step.ingredient]
    theta = {"theta": own["theta"].mean(), "low": np.nan, "high": np.nan}
    if found.group is not None:
        rows = found.group[
            (found.group["variant"] == step.ingredient) & (found.group["parameter"] == "theta")
        ]
        rows = rows[rows["kind"] == "mean"]
        theta["theta"] = rows["mean"].mean()
        if len(rows) == 1:
            theta |= {end: rows[end].item() for end in ("low", "high")}
    gain = {"gain": own["gain"].sum(min_count=1), "gain_se": own["gain"].std() * np.sqrt(own["gain"].count())}
    return {"method": step.method, "ingredient": step.ingredient, **theta, **gain, "against": step.against}
