"""Writing a recording as the text that edf2asc would make of it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gazeprep.core.array_types import Floats
from gazeprep.core.recording import Recording
from gazeprep.readers.eyelink.contents import EVENT_COLUMNS
from gazeprep.readers.eyelink.file_contents import HEADER_LINES, Parts, Pieces, Rank, parts_of

_KEYWORDS = {"fixations": "FIX", "saccades": "SACC", "blinks": "BLINK"}
_FORMATS = {"pupil": "7.0f", "amplitude_deg": "7.2f", "peak_velocity_deg_s": "7.0f"}
_MISSING = "   ."


def write_asc(recording: Recording, path: str | Path) -> None:
    """Write samples, events and messages, with positions to 0.1 px and times to 0.1 ms.

    Parameters
    ----------
    recording
        Such as `gazeprep.demo.simulate_session` makes.
    path
        The file, which is replaced if it exists.
    """
    parts = parts_of(recording)
    header = "".join(f"** {line}\n" for line in ("CONVERTED FROM a gazeprep recording", *HEADER_LINES))
    others = [*_blocks(parts), *_eye_events(parts), _messages(parts)]
    with Path(path).open("wb") as file:
        file.write(f"{header}**\n\n".encode())
        file.writelines(parts.in_file_order(*_samples(parts), others))


def _time(time_ms: float) -> str:
    return f"{time_ms:.1f}".removesuffix(".0")


def _number(value: float, format: str = "7.1f") -> str:
    return _MISSING if math.isnan(value) else f"{value:{format}}"


def _number_column(values: Floats) -> pa.Array:
    """Format each distinct value once."""
    coded = pa.array(np.round(values, 1)).dictionary_encode()
    return pa.array([_number(value) for value in coded.dictionary.to_pylist()], pa.large_string()).take(
        coded.indices
    )


def _samples(parts: Parts) -> tuple[memoryview, NDArray[np.int64]]:
    whole_ms, tenths = np.divmod(np.rint(10 * parts.time_ms).astype(np.int64), 10)

    def joined(*columns: pa.Array | str) -> pa.Array:
        """The last argument separates the others."""
        texts = (
            pa.scalar(c, pa.large_string()) if isinstance(c, str) else c.cast(pa.large_string())
            for c in columns
        )
        return pc.binary_join_element_wise(*texts)

    time = joined(pa.array(whole_ms), pa.array(tenths), ".") if tenths.any() else pa.array(whole_ms)
    gaze = [np.nan_to_num(values) if column % 3 == 2 else values for column, values in enumerate(parts.gaze)]
    status = "." * (1 + 2 * len(parts.eyes))
    _, offsets, text = joined(time, *map(_number_column, gaze), f"{status}\n", "\t").buffers()
    return memoryview(text), np.frombuffer(offsets, np.int64, whole_ms.size + 1)


def _lines(rank: Rank, times: Floats, lines: Iterator[str]) -> Pieces:
    return rank, times, [f"{line}\n".encode() for line in lines]


def _blocks(parts: Parts) -> Iterator[Pieces]:
    eyes = "\t".join(parts.eyes).upper()
    layout = f"GAZE\t{eyes}\tRATE\t{parts.rate_hz:7.2f}\tTRACKING\tCR\tFILTER\t2"
    settings = f"PRESCALER\t1\nVPRESCALER\t1\nPUPIL\tAREA\nEVENTS\t{layout}\nSAMPLES\t{layout}"
    resolution = f"RES\t{parts.px_per_deg:7.2f}\t{parts.px_per_deg:7.2f}"
    starts, ends = parts.block_starts, parts.block_ends
    yield _lines(
        Rank.BLOCK_START, starts, (f"START\t{_time(t)} \t{eyes}\tSAMPLES\tEVENTS\n{settings}" for t in starts)
    )
    yield _lines(Rank.BLOCK_END, ends, (f"END\t{_time(t)} \tSAMPLES\tEVENTS\t{resolution}" for t in ends))


def _eye_events(parts: Parts) -> Iterator[Pieces]:
    for kind, events in parts.events.items():
        labels = [f"{_KEYWORDS[kind]} {'LR'[int(eye)]}  " for eye in events["eye"].tolist()]
        columns = [
            [
                _time(v) if name.endswith("_ms") else _number(v, _FORMATS.get(name, "7.1f"))
                for v in events[name].tolist()
            ]
            for name in EVENT_COLUMNS[kind]
        ]
        rows = list(zip(labels, *columns, strict=True))
        opening, closing = Rank.of_event(kind)
        yield _lines(opening, events["start_ms"], (f"S{label} {start}" for label, start, *_ in rows))
        yield _lines(closing, events["end_ms"], (f"E{label} " + "\t".join(values) for label, *values in rows))


def _messages(parts: Parts) -> Pieces:
    lines = [
        f"MSG\t{_time(time)} ".encode() + text + b"\n"
        for time, text in zip(parts.message_times.tolist(), parts.message_texts, strict=True)
    ]
    return Rank.MESSAGE, parts.message_times, lines
