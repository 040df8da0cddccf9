"""`gazeprep run`: recordings in, features, fit and report out."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gazeprep.cli.display import progress
from gazeprep.cli.flags import (
    EVERY_SETTING,
    Config,
    GivenFlags,
    setting_flags,
)

if TYPE_CHECKING:
    from gazeprep.results import Results


@setting_flags(EVERY_SETTING)
def run(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="INPUT...", help="Recordings, fixation tables, folders or globs."),
    ] = None,
    config: Config = None,
    *,
    flags: GivenFlags,
) -> None:
    """Turn recordings into gaze features, a fitted model and a report."""
    results = run_and_summarise(inputs or (), config, **flags)
    if results.run["failures"] or results.run["fit_stopped"] or (results.fit and results.fit.failures):
        raise typer.Exit(2)


def run_and_summarise(inputs: Sequence[Path], config: Path | None = None, **flags: Any) -> Results:
    """Run with a progress display, and print the summary."""
    from gazeprep.pipeline import run_study
    from gazeprep.settings import load_settings
    from gazeprep.settings.combined import DEFAULT_OUT

    settings = load_settings(config, base={"out": DEFAULT_OUT}, inputs=inputs or None, **flags)
    with progress() as on_progress:
        results = run_study(settings, on_progress=on_progress)
    from gazeprep.cli.summary import summarise_run  # Only now, so that pandas loads while files are hashed.

    summarise_run(results)
    return results
