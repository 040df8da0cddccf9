"""Areas that the vendor's software has already tested the fixations against."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aoi_layouts import Layout
from aoi_layouts.names import name_key
from gazeprep.errors import InputError
from gazeprep.recording import Recording


def hits_in_trials(fixations: pd.DataFrame, windows: pd.DataFrame, recording: Recording) -> pd.DataFrame:
    """The vendor's hits (`stimulus`, `area`) on each `row` of the clipped fixations.

    A fixation can outlast its stimulus, so a hit counts only in the trial during which it was marked.
    """
    source = fixations["fixation"].to_numpy()
    if (source < 0).any():
        raise InputError(
            f"{recording.label}: its AOI hits belong to the vendor's fixations, and the export holds no "
            "shapes to test detected ones against. Use `--fixations vendor`, or give a layout file with "
            "shapes."
        )
    window = pd.Index(windows["trial"]).get_indexer(fixations["trial"])
    onset_ms, response_ms = (windows[key].to_numpy(float)[window] for key in ("onset_ms", "response_ms"))
    rows = pd.DataFrame({"fixation": source, "row": np.arange(len(source))})
    hits = recording.area_hits.astype({"fixation": source.dtype}).merge(rows, on="fixation")
    row = hits["row"].to_numpy()
    # Samples mark a hit, but a fixation reaches half a sample further: the response may fall in that half.
    half_sample_ms = 500 / recording.rate_hz if recording.rate_hz else 0.0
    shown_until = np.clip(
        windows["end_ms"].to_numpy(float)[window], response_ms, response_ms + half_sample_ms
    )
    return hits[
        (hits["end_ms"].to_numpy() >= onset_ms[row]) & (hits["start_ms"].to_numpy() < shown_until[row])
    ]


def hit_areas(hits: pd.DataFrame, n_fixations: int, layout: Layout, recording: Recording) -> NDArray[np.intp]:
    """Each fixation's index in a layout that names areas as `name` or as `stimulus - name`."""
    index = {name_key(area.name): number for number, area in enumerate(layout.areas)}
    found = np.full(n_fixations, -1, dtype=np.intp)
    columns = (hits[key].tolist() for key in ("row", "stimulus", "area", "start_ms"))
    for row, stimulus, name, start_ms in zip(*columns, strict=True):
        number = index.get(name_key(f"{stimulus} - {name}"), index.get(name_key(name), -1))
        if number < 0:
            continue
        first, second = layout.areas[found[row] if found[row] >= 0 else number], layout.areas[number]
        if (first.option, first.attribute) != (second.option, second.attribute):
            raise InputError(
                f"{recording.label}: the fixation at {start_ms:.0f} ms hits both {first.name!r} and "
                f"{second.name!r}, so these areas overlap. Give a layout that names only areas which do not; "
                "`gazeprep inspect` prints one."
            )
        found[row] = number
    return found
