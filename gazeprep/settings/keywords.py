"""The settings as typed keywords, for editors and type checkers. A test holds them to `Settings`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from gazeprep.settings.detection import Detector
from gazeprep.settings.reading import ReadOptions
from maaddm_bridge import Method, ModelOptions

# What stands under a heading of `study.toml`, such as [log].
Table = Mapping[str, Any]
Pair = tuple[float, float]


class RunOptions(ModelOptions, ReadOptions, total=False):
    """docs/settings.md describes each."""

    file_pattern: str | None
    out: str | os.PathLike[str] | None
    keep_columns: str | Sequence[str]
    no_fit: bool
    no_report: bool
    seed: int
    jobs: int | None
    scheduler: str | None

    screen: str | Pair | None

    trials: Literal["messages", "blocks"]
    trial_start: str | None
    trial_onset: str | None
    trial_response: str | None
    trial_end: str | None
    trial_key: str | None
    onset_delay_ms: float | str | None
    viewing_ms: float | str | None
    exclude_trials: Mapping[str, Sequence[int]]
    rt_tolerance_ms: float
    log: Table

    fixations: Literal["auto", "vendor", "detect", "samples"]
    detector: Detector | None
    ivt: Table
    idt: Table
    engbert_kliegl: Table
    correct_drift: bool
    cross_px: Pair | None
    drift_trials: int
    max_drift_deg: float

    geometry: Literal["auto", "nominal"]
    margin_px: float | None
    margin_deg: float | None
    option_positions: Table | None
    attribute_positions: Table | None

    blank_within: Literal["merge", "bridge", "credit", "split"]
    max_blank_ms: float | None
    blank_between: Literal["keep", "drop"]
    early_fixation: Literal["clip", "drop"]
    denominator: Literal["gaze", "rt"]
    refixation: Literal["ignore", "within_option"]
    exclude: Literal["paper", "none"]
    exclusions: Table
    value_scale: Literal["1-10", "keep-zero", "raw"] | None
    value_range: Pair | Mapping[str, Pair] | None

    method: Method
    hierarchical: bool
    variants: Mapping[str, Table]
    maximum_likelihood: bool
    screenshot: str | os.PathLike[str] | None
