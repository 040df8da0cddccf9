"""EyeLink messages: their text and offsets, and the tracker's own reports among them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gazeprep.core.array_types import Floats
from gazeprep.core.frames import text_column

# A longer number is no delay, but a reading of some clock or an identifier.
OFFSET = re.compile(r"([-+]?[0-9]{1,5})[ \t]+(?=\S)")
_OFFSET_STARTS = frozenset("-+0123456789")

_NUMBER = r"-?\d+(?:\.\d+)?"
_MODEL_AND_EYE = r"(?P<model>\S+)\s+[LR]+\s+(?P<eye>LEFT|RIGHT)\s+(?P<grade>[A-Z]+)"
CALIBRATION = re.compile(rf"!CAL CALIBRATION\s+{_MODEL_AND_EYE}")
VALIDATION = re.compile(
    rf"!CAL VALIDATION\s+{_MODEL_AND_EYE}\s+ERROR\s+(?P<error_deg>{_NUMBER})\s+avg\.\s+"
    rf"(?P<max_error_deg>{_NUMBER})\s+max"
)
_DRIFT_CHECK = re.compile(
    rf"DRIFTCORRECT\s+[LR]+\s+(?P<eye>LEFT|RIGHT)\s+at\s+(?P<target_x>{_NUMBER}),\s*(?P<target_y>{_NUMBER})\s+"
    rf"OFFSET\s+(?P<offset_deg>{_NUMBER})\s+deg\.\s+(?P<offset_x>{_NUMBER}),\s*(?P<offset_y>{_NUMBER})"
)
_WORDS = ("model", "eye", "grade")


def message_table(times_ms: Floats, stored: list[bytes]) -> pd.DataFrame:
    """`time_ms, text, offset_ms` in time order.

    A whole number before more text says how long ago the event happened: it leaves the text and is
    subtracted from the time.
    """
    texts = [_decoded(message.strip(b"\0 \t\r\n")) for message in stored]
    offsets = np.zeros(len(texts))
    for row, text in enumerate(texts):
        if "\n" in text:
            texts[row] = text = "\n".join(filter(None, map(str.strip, text.split("\n"))))
        if text[:1] in _OFFSET_STARTS and (offset := OFFSET.match(text)):
            offsets[row], texts[row] = int(offset[1]), text[offset.end() :]
    times_ms = times_ms - offsets
    order = np.argsort(times_ms, kind="stable")
    column = text_column(pa.array(texts, pa.large_string()).take(order))
    return pd.DataFrame({"time_ms": times_ms[order], "text": column, "offset_ms": offsets[order]}, copy=False)


def _decoded(stored: bytes) -> str:
    try:
        return stored.decode("utf-8")
    except UnicodeDecodeError:
        # The tracker stores whatever bytes each program sends, so one file can hold both encodings.
        return stored.decode("latin-1")


def starting_with(messages: pd.DataFrame, *prefixes: str) -> list[tuple[float, str]]:
    """Time and text of the messages that begin in one of these ways."""
    if messages.empty:
        return []
    rows = messages["text"].str.startswith(prefixes).to_numpy(dtype=bool)
    return list(zip(messages["time_ms"].to_numpy()[rows].tolist(), messages["text"].array[rows], strict=True))


def reports(messages: Iterable[tuple[float, str]], pattern: re.Pattern[str]) -> Iterator[dict[str, Any]]:
    """The time and the named fields of each message that matches."""
    for time_ms, text in messages:
        if found := pattern.match(text):
            fields = {
                name: word if name in _WORDS else float(word) for name, word in found.groupdict().items()
            }
            yield {"time_ms": time_ms, **fields, "eye": found["eye"].lower()}


def _report_table(messages: pd.DataFrame, prefix: str, pattern: re.Pattern[str]) -> pd.DataFrame:
    rows = list(reports(starting_with(messages, prefix), pattern))
    return pd.DataFrame(
        {
            name: pd.array([row[name] for row in rows], dtype="str" if name in _WORDS else np.dtype(float))
            for name in ("time_ms", *pattern.groupindex)
        }
    )


def calibrations(messages: pd.DataFrame) -> pd.DataFrame:
    """From `Recording.messages`, a row per calibration and eye: `time_ms, model, eye, grade`."""
    return _report_table(messages, "!CAL CALIBRATION", CALIBRATION)


def validations(messages: pd.DataFrame) -> pd.DataFrame:
    """From `Recording.messages`, a row per completed validation and eye.

    The columns are `time_ms, model, eye, grade, error_deg, max_error_deg`.
    """
    return _report_table(messages, "!CAL VALIDATION", VALIDATION)


def drift_checks(messages: pd.DataFrame) -> pd.DataFrame:
    """From `Recording.messages`, a row per accepted drift check and eye.

    The columns are `time_ms, eye, target_x, target_y, offset_deg, offset_x, offset_y`. An offset is gaze minus target.
    """
    return _report_table(messages, "DRIFTCORRECT", _DRIFT_CHECK)
