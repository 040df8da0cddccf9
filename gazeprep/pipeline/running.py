"""A run from end to end: its settings, what can be reused, and saving."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from gazeprep import store
from gazeprep.core.errors import DataWarning, InputError, listing
from gazeprep.parallel import Cache, OnProgress, Runner, fingerprint
from gazeprep.pipeline.input_files import Sources, find_sources
from gazeprep.settings import Settings, load_settings

if TYPE_CHECKING:
    import pandas as pd

    from aoi_layouts import Layout
    from gazeprep.results import Results
    from gazeprep.settings.keywords import RunOptions

    Input: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def run(
    inputs: Input | Sequence[Input] = (),
    layout: str | os.PathLike[str] | Layout | Mapping[str, Any] | None = None,
    *,
    behavior: Input | None = None,
    config: str | os.PathLike[str] | None = None,
    **settings: Unpack[RunOptions],
) -> Results:
    """Do what `gazeprep run` does, and return its tables.

    Parameters
    ----------
    inputs
        Recordings, folders, globs, or DataFrames of samples or fixations.
    layout
        A preset's name, a layout file or an `aoi_layouts.Layout`.
    behavior
        The behavioural log: a file, a folder, a pattern or a DataFrame.
    config
        A study file. Arguments win over it.
    **settings
        Any other key of `study.toml`. A folder is written only if `out` is set.

    Returns
    -------
    Results
        The tables, the fit and the record of the run. Where the fit stopped, `fit` is None and
        `run["fit_skipped"]` has the cause.

    Raises
    ------
    InputError, aoi_layouts.LayoutError
        If a setting or the layout is wrong, or no file can be used. The message has the remedy.

    Warns
    -----
    DataWarning
        For each warning that the command would print, each file that failed, and a fit that stopped.

    Examples
    --------
    >>> import pandas as pd
    >>> looks = pd.DataFrame({"trial": 1, "option": ["left", "right"], "duration_ms": [300, 100]})
    >>> run(looks, exclude="none").trials["gaze_option_left"].tolist()
    [0.75]
    """
    # The command line, which shares this module, starts hashing its files before it needs these.
    import pandas as pd

    from gazeprep import verdict

    given = [inputs] if isinstance(inputs, str | os.PathLike | pd.DataFrame) else list(inputs)
    tables = [item for item in given if isinstance(item, pd.DataFrame)]
    paths = [item for item in given if not isinstance(item, pd.DataFrame)]
    log_table = behavior if isinstance(behavior, pd.DataFrame) else None
    chosen = load_settings(
        config,
        inputs=paths if given else None,
        layout=layout,
        behavior=behavior if log_table is None else None,
        **settings,
    )
    results = run_study(chosen, find_sources(chosen, tables, log_table))
    for sentence in verdict.cautions(results.run["verdict"]):
        warnings.warn(sentence, DataWarning, stacklevel=2)
    return results


def run_study(
    settings: Settings, sources: Sources | None = None, on_progress: OnProgress | None = None
) -> Results:
    """Run every stage and write `settings.out`, if set. Whatever is unchanged since its last run is reused."""
    sources = sources or find_sources(settings)
    out = settings.out
    cache = None
    if out is not None:
        store.check_writable(out)
        cache = Cache(out)
        deciding = settings.model_copy(update={"jobs": None, "scheduler": None})
        run_key = fingerprint(deciding, sources, _own_models(settings))
        if run_key in cache:
            results = store.load(out)
            results.settings = settings.model_copy(
                update={"deadline_ms": results.run["settings"]["deadline_ms"]}
            )
            return results
        _protect_inputs(sources, out)
    with Runner(settings.jobs, settings.scheduler, cache, on_progress) as runner:
        runner.prepare(["gazeprep.pipeline.jobs"], len(sources.recordings) - 1)
        # A run with nothing to redo has returned by now, without loading the stages.
        from gazeprep.pipeline.chaining import run_stages

        results = run_stages(sources, settings, runner)
    if out is not None and cache is not None:
        if not results.run["failures"]:
            written = {out / name: known for name, known in store.own_files(out).items() if known}
            cache.mark_done(run_key, inputs_of(results, besides=sources.hashes) | written)
        cache.drop_unused()
    return results


def inputs_of(results: Results, besides: Collection[Path] = ()) -> dict[Path, str | None]:
    """The hash of each file that a run read. None for one that a recording referred to, and that was not there."""
    read = {Path(entry["file"]): entry["sha256"] for entry in results.run["inputs"]}
    inputs = read | dict.fromkeys(map(Path, results.run["absent_inputs"]))
    return {path: known for path, known in inputs.items() if path not in besides}


def _own_models(settings: Settings) -> list[Any]:
    """The user's classes behind the model's name. They can only have been added to registries that are loaded."""
    loaded = sys.modules.get("maaddm_bridge.model")
    places = (getattr(loaded, name, {}).get(settings.model) for name in ("MODELS", "MANY_OPTION_MODELS"))
    return [
        resolve_name(place) if isinstance(place, str) else place
        for place in places
        if place is not None and not str(place).startswith("maaddm_bridge.")
    ]


def _protect_inputs(sources: Sources, out: Path) -> None:
    replaced = {(out / name).resolve() for name in store.own_files(out)}
    if inside := [path for path in sources.hashes if path.resolve() in replaced]:
        raise InputError(
            f"{listing(inside)} is an input, and this run would replace it. Choose another --out."
        )
