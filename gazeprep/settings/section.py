"""The base of every group of settings."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A group of `study.toml` keys. Each field's description is its entry in the manual."""

    # Building a validator takes milliseconds, and a command needs only that of the whole study file.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)
