"""Doing a stage once for several runs whose settings differ only in the stages after it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from gazeprep.settings import GazeSettings
from gazeprep.settings.areas import AreaSettings
from gazeprep.settings.detection import DetectionSettings
from gazeprep.settings.features import DwellSettings
from gazeprep.settings.section import Section
from gazeprep.settings.trials import TrialSettings

Result = TypeVar("Result")

_STAGES = (TrialSettings, DetectionSettings, AreaSettings, DwellSettings)


class SharedStages:
    """What one participant's stages gave. A stage is known by its section of the settings."""

    def __init__(self, *, keep: bool) -> None:
        self._keep = keep
        self._done: list[tuple[object, Any]] = []

    def result(
        self, stage: type[Section], settings: GazeSettings, work: Callable[[], Result], recording: int = 0
    ) -> Result:
        """What `work` returns, or returned under the same settings of this stage and the earlier ones."""
        if not self._keep:
            return work()
        later = {key for section in _STAGES[_STAGES.index(stage) + 1 :] for key in section.model_fields}
        own = {key: entry for key, entry in settings if key not in later or key in stage.model_fields}
        for known, result in self._done:
            if known == (stage, recording, own):
                return result
        self._done.append(((stage, recording, own), result := work()))
        return result
