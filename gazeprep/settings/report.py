"""Settings of the report page."""

from __future__ import annotations

from pathlib import Path

from pydantic import Field

from gazeprep.settings.section import Section


class ReportSettings(Section):
    screenshot: Path | None = Field(
        default=None,
        description="A full-screen picture of one trial (PNG, JPEG, BMP or TIFF). The report draws the areas, "
        "the heat map and the scanpaths over it.",
    )
