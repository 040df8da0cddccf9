"""Each fixation's area, option and attribute."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from gazeprep.cells.geometry import chosen_layout, place_layout, to_pixels
from gazeprep.cells.placement import Parts, Placement
from gazeprep.cells.positions import Meanings, read_meanings, with_places
from gazeprep.cells.trial_columns import TrialColumns
from gazeprep.core.errors import InputError
from gazeprep.core.frames import frame_of, named, text_column
from gazeprep.core.recording import Recording
from gazeprep.settings.areas import AreaSettings


@dataclass(frozen=True)
class CellAssignment:
    """One recording's fixations on their cells.

    Attributes
    ----------
    fixations
        The input with `area`, `option` and `attribute`, null off every cell. Drift-corrected fixations also
        get `area_raw`, the area of their uncorrected position. A fixation during which its area changes is split.
    cell_map
        `trial, area, option, attribute`, and the layout's own `place_option` and `place_attribute`. Where they
        apply, also the area's `label` in that trial, and whether it was `clicked` (null in a trial without a click).
    areas
        `trial` (null for all trials), `area`, `option` and `attribute` (null where they vary), and `wkt`.
    geometry
        Where the shapes came from, as a phrase.
    files
        The `.ias` files that were looked for.
    unseen
        Sentences about names in the settings that this recording lacks; true where every recording agrees.
    """

    fixations: pd.DataFrame
    cell_map: pd.DataFrame
    areas: pd.DataFrame
    options: tuple[str, ...]
    attributes: tuple[str, ...]
    geometry: str
    warnings: tuple[str, ...]
    files: tuple[Path, ...]
    unseen: frozenset[str]


def assign_cells(
    fixations: pd.DataFrame,
    windows: pd.DataFrame,
    recording: Recording,
    settings: AreaSettings,
    *,
    folder: Path | None = None,
) -> CellAssignment:
    """Give each fixation its area, and that area's option and attribute in the fixation's trial.

    `fixations` are clipped to the trials in `windows`, which also holds the log's columns. `.ias` files are
    looked for in `folder`. Raises `GeometryMismatch` where a preset's nominal cells do not fit the gaze.
    """
    placement = place_layout(fixations, windows, recording, settings, folder or Path(recording.file).parent)
    placement = replace(placement, layout=with_places(placement.layout, settings))
    meanings = read_meanings(placement.layout, windows, settings, recording.label)
    trial = pd.Index(windows["trial"]).get_indexer(fixations["trial"])
    onset_ms = windows["onset_ms"].to_numpy(float)
    start_ms = end_ms = np.zeros(len(fixations))
    if placement.changes_within_trials:
        start_ms, end_ms = (
            fixations[name].to_numpy(float) - onset_ms[trial] for name in ("start_ms", "end_ms")
        )
        if np.isnan(start_ms).any():
            raise InputError(
                f"{recording.label} does not say when its fixations start, and the areas of {placement.layout.name} "
                "change within a trial. Add a column `start_ms`, from the stimulus onset."
            )
    parts = placement.parts(trial, start_ms, end_ms)
    found = _areas_of(
        fixations, parts, placement, _margin_px(settings, recording) if placement.labels is None else 0.0
    )
    if len(parts.row) > len(fixations):
        fixations, trial, found = _split(fixations, parts, found, onset_ms)
    notes = _about_the_fit(fixations, found["area"], placement, recording, settings)
    names, area = [area.name for area in placement.layout.areas], found["area"]
    columns = {column: named(indices, names) for column, indices in found.items()} | {
        "option": named(np.where(area < 0, -1, meanings.option[trial, area]), meanings.options),
        "attribute": named(np.where(area < 0, -1, meanings.attribute[trial, area]), meanings.attributes),
    }
    shown, clicked = placement.shown, _clicked_areas(placement, windows, recording, settings)
    return CellAssignment(
        fixations=fixations.assign(**columns),
        cell_map=_cell_map(placement, meanings, windows["trial"].to_numpy(), shown, clicked),
        areas=_area_table(placement, meanings, windows["trial"].to_numpy(), shown),
        options=meanings.options,
        attributes=meanings.attributes,
        geometry=placement.source,
        warnings=(*placement.warnings, *notes, *meanings.warnings),
        files=placement.files,
        unseen=placement.unseen | meanings.unseen,
    )


def _areas_of(
    fixations: pd.DataFrame, parts: Parts, placement: Placement, margin_px: float
) -> dict[str, NDArray[np.intp]]:
    """Indices into the layout's areas for `area` and, after drift correction, `area_raw`."""
    found = {}
    for suffix in ["", "_raw"] if "x_raw" in fixations else [""]:
        x, y = (np.asarray(fixations.get(f"{axis}{suffix}", np.nan), dtype=float) for axis in "xy")
        found[f"area{suffix}"] = placement.locate(parts, x, y, margin_px)
    return found


def _split(
    fixations: pd.DataFrame, parts: Parts, found: dict[str, NDArray[np.intp]], onset_ms: NDArray[np.float64]
) -> tuple[pd.DataFrame, NDArray[np.intp], dict[str, NDArray[np.intp]]]:
    """A row for each run of a fixation's parts on one area, with its trial and its areas."""
    firsts = np.flatnonzero((np.diff(parts.row, prepend=-1) != 0) | (np.diff(found["area"], prepend=-1) != 0))
    start_ms, end_ms, trial = (
        parts.start_ms[firsts],
        np.maximum.reduceat(parts.end_ms, firsts),
        parts.trial[firsts],
    )
    rows = fixations.take(parts.row[firsts]).reset_index(drop=True)
    return (
        rows.assign(
            start_ms=start_ms + onset_ms[trial],
            end_ms=end_ms + onset_ms[trial],
            duration_ms=end_ms - start_ms,
        ),
        trial,
        {column: areas[firsts] for column, areas in found.items()},
    )


def _about_the_fit(
    fixations: pd.DataFrame,
    area: NDArray[np.intp],
    placement: Placement,
    recording: Recording,
    settings: AreaSettings,
) -> list[str]:
    if placement.labels is not None:
        is_moot = settings.margin_px or settings.margin_deg or "x_raw" in fixations
        return (
            [f"{recording.label}: margins and drift correction do not alter {placement.source}."]
            if is_moot
            else []
        )
    duration_ms = fixations["duration_ms"].to_numpy(float)
    outside_ms, total_ms = duration_ms[area < 0].sum(), duration_ms.sum()
    if not outside_ms > total_ms / 2:
        return []
    return [
        f"{recording.label}: {outside_ms / total_ms:.0%} of the fixation time in trials is on none of "
        f"{placement.source}. Check the areas and the trial markers, or set a margin."
    ]


def _clicked_areas(
    placement: Placement, windows: pd.DataFrame, recording: Recording, settings: AreaSettings
) -> NDArray[np.float64] | None:
    """The index of the area under each trial's click: -1 off every area, and NaN without a click."""
    if placement.labels is not None or not {"click_x", "click_y"} <= set(windows.columns):
        return None
    log = TrialColumns(windows, recording.label)
    points = np.array(
        [[next(iter(own), np.nan) for own in log.numbers(name)] for name in ("click_x", "click_y")]
    ).T
    layout = chosen_layout(settings)
    # Beside a preset, or another layout in fractions, clicks are usually logged in pixels.
    if layout and not (layout.units == "fractions" and (np.abs(points) > 2).any()):
        points = to_pixels(layout, recording)(points)
    trials = np.arange(len(windows))
    last_ms = (windows["response_ms"] - windows["onset_ms"]).to_numpy(float) - 1
    found = placement.locate(Parts(trials, trials, last_ms, last_ms), points[:, 0], points[:, 1], 0.0)
    return np.where(np.isnan(points).any(axis=1), np.nan, found)


def _margin_px(settings: AreaSettings, recording: Recording) -> float:
    if not settings.margin_deg:
        return settings.margin_px or 0.0
    if recording.px_per_deg is None:
        raise InputError(
            f"{recording.label} does not say how many pixels a degree is, which `margin_deg` needs. "
            "Set `screen_mm` and `distance_mm`, or use `margin_px`."
        )
    return settings.margin_deg * recording.px_per_deg


def _cell_map(
    placement: Placement,
    meanings: Meanings,
    trials: NDArray[np.int64],
    shown: NDArray[np.bool_],
    clicked: NDArray[np.float64] | None,
) -> pd.DataFrame:
    trial, area = np.nonzero(shown & (meanings.option >= 0))
    areas = placement.layout.areas
    columns = {
        "trial": trials[trial],
        "area": named(area, [each.name for each in areas]),
        "option": named(meanings.option[trial, area], meanings.options),
        "attribute": named(meanings.attribute[trial, area], meanings.attributes),
        "place_option": named(area, [each.option for each in areas]),
        "place_attribute": named(area, [each.attribute for each in areas]),
    }
    if any(each.label for each in areas):
        labels = np.full((len(placement.displays), len(areas)), None)
        for own, display in zip(labels, placement.displays, strict=True):
            own[[piece.area for piece in display]] = [piece.label for piece in display]
        columns["label"] = text_column(labels[placement.of_trial[trial], area].tolist())
    if clicked is not None:
        columns["clicked"] = pd.arrays.BooleanArray(clicked[trial] == area, np.isnan(clicked[trial]))
    return frame_of(columns)


def _area_table(
    placement: Placement, meanings: Meanings, trials: NDArray[np.int64], shown: NDArray[np.bool_]
) -> pd.DataFrame:
    # An area that moves within a trial is kept where it was first.
    firsts = [{piece.area: piece.shape for piece in reversed(display)} for display in placement.displays]
    outlines = [
        dict(zip(shapes, shapely.to_wkt(list(shapes.values()), rounding_precision=2), strict=True))
        for shapes in firsts
    ]
    is_static = all(own == outlines[0] for own in outlines)
    if is_static:
        area = np.flatnonzero(shown.any(axis=0))
        row = np.zeros_like(area)
        option, attribute = (_where_constant(codes)[area] for codes in (meanings.option, meanings.attribute))
        wkt = [outlines[0].get(index) for index in area.tolist()]
    else:
        row, area = np.nonzero(shown)
        option, attribute = meanings.option[row, area], meanings.attribute[row, area]
        wkt = [outlines[display][index] for display, index in zip(placement.of_trial[row], area, strict=True)]
    columns = {
        "trial": pd.arrays.IntegerArray(trials[row].astype(np.int64), np.full(len(row), is_static)),
        "area": named(area, [each.name for each in placement.layout.areas]),
        "option": named(option, meanings.options),
        "attribute": named(attribute, meanings.attributes),
        "wkt": text_column(wkt),
    }
    return frame_of(columns)


def _where_constant(codes: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each area, the code that it has in every known trial, else -1."""
    highest = codes.max(axis=0, initial=-1)
    return np.where(((codes == highest) | (codes < 0)).all(axis=0), highest, -1)
