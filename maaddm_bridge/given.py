"""Parameter values that the user gives, as a mapping or as a fit's table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from maaddm_bridge.design import Design, label_of, split_label
from maaddm_bridge.errors import ModelError
from maaddm_bridge.model import Model
from maaddm_bridge.parameters import check_names
from maaddm_bridge.spec import ModelSpec, read_spec

Given = Mapping[str, float] | pd.DataFrame


def spec_for(parameters: Given, keywords: dict[str, Any]) -> ModelSpec:
    """A value for gamma is used as it is, unless a rule for gamma was named."""
    names = parameters.get("parameter", ()) if isinstance(parameters, pd.DataFrame) else parameters
    has_gamma = any(split_label(name)[0] == "gamma" for name in names)
    return read_spec({"gamma": "free"} | keywords if has_gamma else keywords)


class GivenValues:
    """Looks up one participant's values by label."""

    def __init__(self, parameters: Given, model: Model, method: str | None = None) -> None:
        """Unless a method is named, take the model's most faithful one that the table has estimates for."""
        known = set(parameters.get("method", ())) if isinstance(parameters, pd.DataFrame) else set()
        method = method or max(model.methods[::-1], key=known.__contains__)
        self.method = method = model.choose_methods(method)[-1]
        self._shared = None if isinstance(parameters, pd.DataFrame) else dict(parameters)
        self._own: dict[str, dict[str, float]] = {}
        if isinstance(parameters, pd.DataFrame):
            if missing := {"participant", "parameter", "mean"} - set(parameters.columns):
                raise ModelError(f"The parameter table lacks the column {', '.join(sorted(missing))}.")
            rows = parameters[parameters["method"] == method] if "method" in parameters else parameters
            conditions = rows["condition"].fillna("") if "condition" in rows else [""] * len(rows)
            columns = (rows["participant"], rows["parameter"], conditions, rows["mean"])
            for participant, name, condition, value in zip(*columns, strict=True):
                self._own.setdefault(str(participant), {})[label_of(name, str(condition))] = value

    @property
    def shared(self) -> bool:
        return self._shared is not None

    def covers(self, participant: str) -> bool:
        return self.shared or participant in self._own

    def of(self, design: Design) -> dict[str, float]:
        if self._shared is not None:
            check_names([split_label(label)[0] for label in self._shared], design.parameters, "parameters")
            for label in self._shared:
                name, condition = split_label(label)
                if condition and not design.model.varies_by(name):
                    raise ModelError(f"{label} names a level, but {name} varies by no column. Set condition.")
            return self._shared
        if design.data.participant not in self._own:
            raise ModelError(
                f"The parameter table has no {self.method} estimates for participant {design.data.participant}."
            )
        return self._own[design.data.participant]
