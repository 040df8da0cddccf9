"""Telling EyeLink files by their first bytes."""

from __future__ import annotations

import re

# Three header fields of fixed width: version, two 80-byte labels, then start date and time.
_EUROPEAN_DATA_FORMAT = re.compile(rb"(?s)0 {7}.{160}(?:..[.:]..[.:]..){2}|0 {7}[ -~]{248}")
_ASC_LINE = re.compile(
    rb"(?m)^(?:\xef\xbb\xbf)?(?:\*\* (?:CONVERTED FROM|TYPE: EDF_FILE|VERSION: EYELINK)"
    rb"|START\s+[\d.]+\s+(?:LEFT|RIGHT)|EFIX\s+[LR]\s+\d)"
    rb"|\AMSG\s+\d"
)
_ASC_WORDS = (b"** ", b"START", b"EFIX", b"MSG")  # far quicker to rule out


def is_european_data_format(head: bytes) -> bool:
    """Whether a file is in the EEG format that shares the extension .edf."""
    return _EUROPEAN_DATA_FORMAT.match(head) is not None


def is_edf(head: bytes) -> bool:
    """Whether a file that starts with these bytes is an .edf of either kind."""
    return head.startswith(b"SR_RESEARCH") or is_european_data_format(head)


def is_asc(head: bytes) -> bool:
    """Whether a file that starts with these bytes is the text export of an EDF."""
    return any(word in head for word in _ASC_WORDS) and _ASC_LINE.search(head) is not None
