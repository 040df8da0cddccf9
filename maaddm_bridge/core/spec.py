"""Which model to fit or simulate, as plain values."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import signature
from typing import Any, Literal, TypedDict

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.parameters import prior_in_words

GROUP = "group"  # the participant of a result that is the whole group's

Ingredient = Literal["collapse", "leak", "sv", "st", "encoding", "latency", "lean"]
BUILT_IN_UTILITIES = ("expected_value", "power", "prospect", "hyperbolic", "exponential", "reference")


class ModelSpec(BaseModel):
    """A model and its variant. Each field is a keyword of the package's functions."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    model: str = Field(
        default="maaddm",
        description="`maaddm`, `glam` or `gla` (any number of options and attributes), one of the gaze drift "
        "models `value`, `additive`, `interactive` and `full`, or `psychometric`.",
    )
    gamma: Literal["product", "free", "theta", "phi"] = Field(
        default="product",
        description="The weight of the other option's other attribute: theta x phi, a parameter of its own, "
        "theta, or phi.",
    )
    no_omega: bool = Field(default=False, description="Weight all attributes equally.")
    additive: bool = Field(
        default=False,
        description="Estimate `eta`, a bonus in value units for the option that is being looked at.",
    )
    bias: bool = Field(default=False, description="Estimate the start point `z` (0.5 is unbiased).")
    lapse: float | None = Field(
        default=None,
        ge=0,
        lt=1,
        description="The share of trials taken as guesses. By default 0.01 for the exact method and 0 for "
        "the static one.",
    )
    blanks: Literal["pause", "noise"] = Field(
        default="pause",
        description="What the exact method's evidence does between dwells: it waits, or gathers noise with "
        "zero drift.",
    )
    deadline_ms: float | None = Field(
        default=None,
        gt=0,
        description="The task's response deadline. With it, trials with no response are fitted as censored.",
    )
    fixed: dict[str, float] = Field(
        default={}, description="Parameters held at a value, as in `fixed = { theta = 1 }`."
    )
    priors: dict[str, str] = Field(
        default={},
        description='Priors in place of the flat ones, as in `priors = { theta = "beta(2, 2)" }`: '
        "`uniform(low, high)`, `normal(mean, sd)`, `lognormal(median, log_sd)` or `beta(a, b)`. The last "
        "three take `low, high` as two more numbers.",
    )
    condition: tuple[str, ...] = Field(
        default=(), description="Columns of the log whose levels get parameters of their own."
    )
    vary: tuple[str, ...] = Field(
        default=(), description="The parameters that differ by `condition`. By default all do."
    )
    cue: str | None = Field(
        default=None, description="A column of the log whose levels each get their own start point."
    )
    response: Literal["free", "interrogation"] = Field(
        default="free",
        description="Whether participants answer when ready, or after viewing for a time that was set for them.",
    )
    stimulus_sd: float = Field(
        default=0.0, ge=0, description="The SD of the stimulus's own samples, for `interrogation`."
    )
    add: tuple[Ingredient, ...] = Field(
        default=(),
        description="Ingredients to add to the diffusion. They are `collapse` (bounds that close in), `leak`, `sv` "
        "(drift that varies between trials), `st` (a spread of `t_er`), `encoding` (a wait at the start), "
        "`latency` (a wait for each attribute) and, for the joint method, `lean` (gaze follows the evidence).",
    )
    utility: str | Callable[..., Any] | None = Field(
        default=None,
        description="An option's worth, from the raw values of its attributes. It is an expression such as "
        f'`"p * amount**alpha"`, a built-in (`{"`, `".join(BUILT_IN_UTILITIES)}`), or from Python a function.',
    )
    parameters: dict[str, tuple[float, float]] = Field(
        default={},
        description="The range of each new name in `utility`. Write `parameters = { alpha = [0.1, 2] }`.",
    )
    discount: Literal["option", "cell"] = Field(
        default="option",
        description="What gaze discounts under a `utility`. It is the whole `option`'s worth, or each `cell`'s "
        "value before the utility combines them.",
    )
    formulas: tuple[str, ...] = Field(
        default=(),
        description="Regressors on a parameter, as in `theta ~ confidence`. The slope is the parameter "
        "`theta:confidence`.",
    )
    unseen: dict[str, float] = Field(
        default={},
        description="Options that are not on the screen, and their worth. For accept or reject, write "
        "`unseen = { reject = 0 }`.",
    )
    compete: Literal["all", "seen"] = Field(
        default="all",
        description="Which of three or more options take part in a trial. It is `all` that were on offer, or "
        "only those `seen`.",
    )

    @field_validator("condition", "vary", "add", "formulas", mode="before")
    @classmethod
    def _one_or_several(cls, names: Any) -> Any:
        return (names,) if isinstance(names, str) else names

    @field_validator("priors", mode="before")
    @classmethod
    def _in_words(cls, priors: Any) -> Any:
        if not isinstance(priors, Mapping):
            return priors
        return {name: prior_in_words(prior) for name, prior in priors.items()}


class _Options(TypedDict, total=False):
    model: str
    gamma: Literal["product", "free", "theta", "phi"]
    no_omega: bool
    additive: bool
    bias: bool
    lapse: float | None
    blanks: Literal["pause", "noise"]
    deadline_ms: float | None
    fixed: Mapping[str, float]
    priors: Mapping[str, Any]
    condition: str | Sequence[str]
    vary: str | Sequence[str]
    cue: str | None
    response: Literal["free", "interrogation"]
    stimulus_sd: float
    add: Ingredient | Sequence[Ingredient]
    utility: str | Callable[..., Any] | None
    discount: Literal["option", "cell"]
    formulas: str | Sequence[str]
    unseen: Mapping[str, float]
    compete: Literal["all", "seen"]


class ModelOptions(_Options, total=False):
    """The fields of `ModelSpec`, as keywords."""

    parameters: Mapping[str, tuple[float, float]]


class OptionsBesideValues(_Options, total=False):
    """The same, for a function whose `parameters` are values: the spec's `parameters` are then `ranges`."""

    ranges: Mapping[str, tuple[float, float]]


def with_utility_ranges(keywords: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The keywords, with a wide range for each of `names` that the utility reads. Given values need no other."""
    utility = keywords.get("utility") or ""
    read = signature(utility).parameters if callable(utility) else re.findall(r"\w+", str(utility))
    ranges = {name: (-1e9, 1e9) for name in names if name in read}
    return {**keywords, "parameters": ranges | dict(keywords.get("parameters") or {})}


def read_spec(keywords: Mapping[str, Any]) -> ModelSpec:
    """The spec that a function's keywords describe."""
    try:
        return ModelSpec(**keywords)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise ModelError(f"Unknown keyword {name!r}. Use {', '.join(ModelSpec.model_fields)}.") from None
        raise ModelError(f"{name} = {problem['input']!r}: {problem['msg']}.") from None
