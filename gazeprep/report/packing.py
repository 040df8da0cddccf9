"""Data for the page, packed small. `assets/unpack.js` is the reverse."""

from __future__ import annotations

import base64
import json
import math
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def pack(data: Mapping[str, Any]) -> str:
    """Deflate a line of JSON, followed by each array as 32-bit floats, and give that in base 64."""
    arrays = {name: value for name, value in data.items() if isinstance(value, np.ndarray)}
    facts = {name: value for name, value in data.items() if name not in arrays}
    header = {"facts": facts, "lengths": {name: array.size for name, array in arrays.items()}}
    # Rounded numbers have bytes in common, which deflate finds once like bytes stand together.
    planes = (
        array.astype("<f4").ravel().view(np.uint8).reshape(-1, 4).T.tobytes() for array in arrays.values()
    )
    line = json.dumps(header, separators=(",", ":"), allow_nan=False).encode("ascii")
    return base64.b64encode(zlib.compress(b"".join([line, b"\n", *planes]), 3)).decode("ascii")


def nullable(numbers: Iterable[float]) -> list[float | None]:
    """Numbers for JSON, which has no NaN, to six digits."""
    return [float(f"{number:.6g}") if math.isfinite(number) else None for number in numbers]
