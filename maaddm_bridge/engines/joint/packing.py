"""Adding the gaze to packed trials."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from maaddm_bridge.core.observations import BLANK, Flags, Observations
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.engines.engine_density import Packed
from maaddm_bridge.engines.input_layout import LOG_GUESS
from maaddm_bridge.engines.joint.baseline import Hazard, circumstances_of, kinds_of, leads
from maaddm_bridge.engines.joint.looks import Looks, require_two_options
from maaddm_bridge.engines.march import gaze_layout as gaze


def with_gaze(
    packed: Packed, data: Observations, counted: Flags, baseline: Callable[[Observations], Hazard]
) -> Packed:
    """Add each participant's `baseline` as `gaze_layout` says. The dwells packed are those `counted`."""
    require_two_options(data)
    records, tables = np.zeros((len(data.dwell_row), gaze.RECORD_SIZE)), []
    place = gaze.RECORD_SIZE * int(counted.sum())
    for owner in np.unique(data.owner[data.dwell_row[data.dwell_cell != BLANK]]):
        rows = data.owner == owner
        own = data if rows.all() else data.take(np.flatnonzero(rows))
        hazard = baseline(own)
        records[rows[data.dwell_row]] = _records(own, hazard, place)
        areas = np.pad(hazard.tables[:, 1:] + hazard.tables[:, :-1], ((0, 0), (1, 0))) * gaze.BIN_MS / 2
        tables.append(np.hstack([hazard.tables, areas.cumsum(axis=1)]).ravel())
        place += tables[-1].size
    trials = packed.trials.copy()
    trials[:, LOG_GUESS] += np.bincount(data.dwell_row, records[:, gaze.LOG_BASELINE], len(data))
    return replace(packed, trials=trials, extra=np.concatenate([records[counted].ravel(), *tables])[None])


def _records(data: Observations, hazard: Hazard, place: int) -> Floats:
    """One participant's records by dwell, in which a blank has no hazard. Their tables start at `place`."""
    looks, on = Looks.of(data), data.dwell_cell != BLANK
    kind = kinds_of(looks, data)
    scale, look, ms = hazard.scale(circumstances_of(looks, data)), looks.of_dwell, data.dwell_ms[on]
    exposure = scale * hazard.exposure(kind, looks.ms)
    log_baseline = looks.changes * np.log(scale * hazard.rate(kind, looks.ms)) - exposure
    ends_look, elapsed = np.diff(look, append=-1) != 0, ms.cumsum() - ms
    records = np.zeros((len(on), gaze.RECORD_SIZE))
    records[on, gaze.TABLE], records[on, gaze.SCALE] = 2 * gaze.TABLE_SIZE * kind[look], scale[look]
    records[:, gaze.TABLE] += place
    records[on, gaze.LOOK_MS] = elapsed - elapsed[np.searchsorted(look, look)]
    records[on, gaze.OPTION], records[on, gaze.CHANGE] = (
        1 - 2 * looks.option[look],
        ends_look & looks.changes[look],
    )
    records[on, gaze.LOG_BASELINE] = ends_look * log_baseline[look]
    records[on, gaze.EXPOSURE] = ends_look * exposure[look]
    records[:, gaze.LEAD] = records[:, gaze.OPTION] * leads(data, data)[data.dwell_row]
    return records
