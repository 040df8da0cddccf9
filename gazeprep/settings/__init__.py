"""The keys of `study.toml`."""

from typing import TYPE_CHECKING

from gazeprep.lazy import lazy_exports

if TYPE_CHECKING:
    from gazeprep.settings.loading import load_settings
    from gazeprep.settings.study import GazeSettings, Settings

__all__ = ["GazeSettings", "Settings", "load_settings"]
__getattr__ = lazy_exports(
    __name__, {"GazeSettings": "study", "Settings": "study", "load_settings": "loading"}
)
