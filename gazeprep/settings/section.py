"""The base of every group of settings."""

from __future__ import annotations

from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    """A group of `study.toml` keys. Each field's description is its entry in the manual."""

    # Building a validator takes milliseconds, and a command needs only that of the whole study file.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _choices_in_any_case(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            key: entry.strip().lower() if isinstance(entry, str) and cls._is_choice(key) else entry
            for key, entry in given.items()
        }

    @classmethod
    def _is_choice(cls, key: str) -> bool:
        kind = cls.model_fields[key].annotation if key in cls.model_fields else None
        return any(get_origin(option) is Literal for option in (kind, *get_args(kind)))
