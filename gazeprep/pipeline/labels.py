"""The options and attributes of a fixation table that names them itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from gazeprep.core.errors import InputError, listing
from gazeprep.core.frames import named
from gazeprep.core.recording import Recording
from gazeprep.pipeline.paths import natural_order
from gazeprep.settings import GazeSettings
from gazeprep.trials.logs.column_roles import plain
from gazeprep.trials.logs.outcomes import Cells

_POSITIONS = ("left", "middle", "center", "centre", "right", "top", "bottom")
_ONLY_ATTRIBUTE = "a"
# A look at several options or attributes at once, where none has this name.
_ALL_AT_ONCE = ("both", "all")
MAX_CELLS = 400


def labelled_cells(
    recordings: Sequence[Recording], log_columns: Iterable[str], settings: GazeSettings
) -> Cells | None:
    """Name and order the cells as the layout does, else as the log's value columns, else left to right.

    None if the tables give positions or areas, which a layout has to map.
    """
    if not all("option" in recording.fixations for recording in recordings):
        return None
    file = recordings[0].file
    if settings.option_positions or settings.attribute_positions or settings.correct_drift:
        raise InputError(
            f"{file} names each fixation's option itself, so `option_positions`, `attribute_positions` and "
            "`correct_drift` cannot apply. Remove them, or give the positions instead: `x` and `y`, or `area`."
        )
    labels = pd.concat([recording.fixations for recording in recordings]).dropna(subset="option")
    if labels.empty:
        raise InputError(f"{file}: no fixation has an option. Fill in the `option` column.")
    if "attribute" in labels and labels["attribute"].isna().any():
        raise InputError(
            f"{file}: a fixation in trial {labels['trial'][labels['attribute'].isna().to_numpy()].iloc[0]} has an "
            "option but no attribute. Give both, or leave both empty for gaze off the cells."
        )
    log_columns = list(log_columns)
    valued = {
        word for name in map(plain, log_columns) if name.startswith("value_") for word in name.split("_")
    }
    options, attributes = (
        [name for name in _spellings(labels[kind]) if plain(name) not in set(_ALL_AT_ONCE) - valued]
        if kind in labels
        else [_ONLY_ATTRIBUTE]
        for kind in ("option", "attribute")
    )
    if len(options) * len(attributes) > MAX_CELLS:
        raise InputError(
            f"{file} names {len(options)} options and {len(attributes)} attributes; the limit is {MAX_CELLS} cells. "
            "`option` must be the same few names in every trial, such as left and right, not the items."
        )
    if settings.layout is not None:
        from gazeprep.cells import chosen_layout  # Without a layout, a table starts without shapely.

        layout = chosen_layout(settings)
        assert layout is not None
        cells = Cells(layout.options, layout.attributes)
    else:
        cells = _as_in_the_log(options, attributes, log_columns)
    if "attribute" not in labels and len(cells.attributes) > 1:
        raise InputError(
            f"{file} has no `attribute` column, but the attributes are {listing(cells.attributes)}. Add it."
        )
    for kind, seen, known in (
        ("option", options, cells.options),
        ("attribute", attributes, cells.attributes),
    ):
        if strangers := [name for name in seen if _position(name, known, kind) < 0]:
            source = "the layout has" if settings.layout else "the log has values for"
            raise InputError(
                f"{file} has the {kind} '{strangers[0]}', but {source} only {listing(known)}. "
                "Correct it, or leave it empty for gaze off the cells."
            )
    return cells


def relabelled(fixations: pd.DataFrame, cells: Cells) -> pd.DataFrame:
    """Spell each fixation's option and attribute as `cells` does."""
    labels = {}
    on_cell = fixations["option"].notna().to_numpy()
    for kind, known in (("option", cells.options), ("attribute", cells.attributes)):
        codes, seen = (
            pd.factorize(fixations[kind]) if kind in fixations else (np.zeros(len(fixations), int), known)
        )
        known = (*known, *_ALL_AT_ONCE)
        positions = np.array([*(_position(name, known, kind) for name in seen), -1])
        labels[kind] = named(np.where(on_cell, positions[codes], -1), known)
    return fixations.assign(area=fixations.get("area", named(np.full(len(fixations), -1), [])), **labels)


def _position(name: str, known: Sequence[str], kind: str) -> int:
    """An attribute is also known by its letter."""
    keys = [plain(other) for other in known]
    if plain(name) in keys:
        return keys.index(plain(name))
    letters = [chr(ord("a") + position) for position in range(len(known))]
    return (
        letters.index(plain(name)) if kind == "attribute" and plain(name) in set(letters) - set(keys) else -1
    )


def _spellings(labels: pd.Series) -> list[str]:
    """Each name once, in its commonest spelling; words for positions come first, in reading order."""
    commonest: dict[str, str] = {}
    for name, _ in Counter(labels.value_counts().to_dict()).most_common():
        commonest.setdefault(plain(name), plain(name) if plain(name) in _POSITIONS else name)
    rank = {word: position for position, word in enumerate(_POSITIONS)}
    return sorted(commonest.values(), key=lambda name: (rank.get(name, len(rank)), natural_order(name)))


def _as_in_the_log(options: list[str], attributes: list[str], log_columns: Iterable[str]) -> Cells:
    """The log's value columns give the whole grid, also cells that nobody looked at."""
    columns = {
        plain(name).removeprefix("value_"): name for name in log_columns if plain(name).startswith("value_")
    }
    valued = [
        option for option in options if any(f"{name}_".startswith(f"{plain(option)}_") for name in columns)
    ]
    if len(valued) < 2:
        return Cells(tuple(options), tuple(attributes))
    per_option = [
        [name.removeprefix(prefix) for name in columns if name.startswith(prefix)]
        for prefix in (f"{plain(option)}_" for option in valued)
    ]
    seen = set(map(plain, attributes))
    logged = [
        name
        for name in dict.fromkeys(chain(*per_option))
        if name in seen or all(name in own for own in per_option)
    ]
    if len(logged) < 2 or (len(seen) > 1 and seen.isdisjoint(logged)):
        return Cells(tuple(valued), tuple(attributes))
    spelled = {
        plain(name): name
        for name in attributes
        if any(name in column[len("value_") :] for column in columns.values())
    }
    names = [spelled.get(key, key) for key in logged]
    return Cells(tuple(valued), tuple(sorted(names) if all(len(name) == 1 for name in names) else names))
