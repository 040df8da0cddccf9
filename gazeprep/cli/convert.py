"""`gazeprep convert`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from gazeprep.cli import options
from gazeprep.cli.display import say, warn


def convert(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    screen: options.Screen = None,
    time_unit: options.TimeUnit = None,
    gaze_unit: options.GazeUnit = None,
    edf_reader: options.EdfReader = None,
    config: options.Config = None,
) -> None:
    """Write a file's samples, events and messages as Parquet and CSV."""
    from gazeprep import inspection
    from gazeprep.settings import load_settings

    settings = load_settings(
        config, screen=screen, time_unit=time_unit, gaze_unit=gaze_unit, edf_reader=edf_reader
    )
    recordings = inspection.convert(file, out, settings)
    for recording in recordings:
        for sentence in recording.warnings:
            warn(sentence)
    counts = (
        f"{sum(len(getattr(recording, name)) for recording in recordings):,} {name}"
        for name in ("samples", "fixations", "saccades", "blinks", "messages")
    )
    say(f"Wrote {', '.join(counts)} to {out}.")
