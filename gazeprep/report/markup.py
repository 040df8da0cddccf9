"""The templates, and the style sheet and script that go into every page."""

from __future__ import annotations

import base64
import hashlib
import math
from functools import cache
from pathlib import Path

import jinja2

from gazeprep.report.measures import counted, number

_HERE = Path(__file__).parent
_SCRIPTS = ("dom", "unpack", "charts", "screen", "browser", "page")


@cache
def template(name: str) -> jinja2.Template:
    return _environment().get_template(name)


@cache
def assets() -> dict[str, str]:
    """The style and the script, with the hashes by which the page's security policy allows them alone."""
    style = (_HERE / "assets" / "report.css").read_text(encoding="utf-8")
    script = "\n".join((_HERE / "assets" / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    return {"style": style, "style_hash": _hash(style), "script": script, "script_hash": _hash(script)}


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode("ascii")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.tests["known"] = math.isfinite
    environment.filters |= {
        "number": number,
        "counted": counted,
        "plain": lambda value: f"{value:.10g}",
        "significant": lambda value: number(value) if abs(value) >= 100 else f"{value:.3g}",
        "percent": lambda share: f"{share:.1%}",
        "clause": lambda sentence: sentence[:1].lower() + sentence[1:].rstrip("."),
    }
    return environment
