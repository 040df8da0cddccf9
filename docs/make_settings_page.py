"""Write docs/settings.md from the settings' own descriptions: python docs/make_settings_page.py"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from gazeprep.settings.areas import AreaSettings
from gazeprep.settings.combined import RunSettings
from gazeprep.settings.detection import DetectionSettings
from gazeprep.settings.features import DwellSettings, FeatureSettings
from gazeprep.settings.fit import FitSettings
from gazeprep.settings.reading import ReadSettings
from gazeprep.settings.report import ReportSettings
from gazeprep.settings.trials import TrialSettings

PAGE = Path(__file__).with_name("settings.md")
GROUPS = {
    "Files and running": RunSettings,
    "Reading": ReadSettings,
    "Trials and logs": TrialSettings,
    "Fixations and drift": DetectionSettings,
    "Areas": AreaSettings,
    "Dwells": DwellSettings,
    "Shares, exclusions and values": FeatureSettings,
    "The model": FitSettings,
    "The report": ReportSettings,
}
INTRODUCTION = """# Settings

Every key of a study file is a keyword of `gazeprep.run` and, unless it takes a table, a flag (`trial_start` is
`--trial-start`). The flag of a list is repeated, and is singular (`--prior`, `--formula`).
A flag wins over the file, and `run.json` records every setting in force.

A study file is UTF-8 TOML of at most 1 MB. Its paths start at its own folder. It may state `format = 1` or `2`; a
newer format is refused. Keys with a dot below go under a heading: `log.rt_unit` is `rt_unit` under `[log]`. Put
patterns and Windows paths in 'single quotes'. `gazeprep inspect FILE` prints a study file to start from.
"""


def alternatives(field: FieldInfo) -> tuple[object, ...]:
    return (
        field.annotation,
        *(get_args(field.annotation) if get_origin(field.annotation) is not dict else ()),
    )


def keys(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for key, field in model.model_fields.items():
        inner = [
            kind for kind in alternatives(field) if isinstance(kind, type) and issubclass(kind, BaseModel)
        ]
        choices = [
            choice for kind in alternatives(field) if get_origin(kind) is Literal for choice in get_args(kind)
        ]
        meaning = field.description or ""
        if not all(f"`{choice}`" in meaning for choice in choices):
            meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
        default = None if inner or field.is_required() else field.get_default(call_default_factory=True)
        shown = "" if default in (None, (), {}) else f"`{json.dumps(default)}`".replace('": ', '" = ')
        yield f"`{prefix}{key}`", shown, meaning.replace("|", "&#124;")
        for section in inner:
            yield from keys(section, f"{prefix}{key}.")


def rows(model: type[BaseModel]) -> Iterator[str]:
    """Keys of one meaning share a row, and their defaults follow in order if they differ."""
    defaults: dict[str, dict[str, str]] = {}
    for key, default, meaning in keys(model):
        defaults.setdefault(meaning, {})[key] = default
    for meaning, own in defaults.items():
        shown = own.values() if len(set(own.values())) > 1 else set(own.values())
        yield f"| {', '.join(own)} | {', '.join(shown)} | {meaning} |"


def page() -> str:
    tables = (
        "\n".join([f"## {title}", "", "| key | default | meaning |", "| --- | --- | --- |", *rows(model), ""])
        for title, model in GROUPS.items()
    )
    return "\n".join([INTRODUCTION, *tables])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
