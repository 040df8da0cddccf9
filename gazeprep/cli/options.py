"""Flags that several commands share. None means "not given", so that the study file's key holds."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[Path | None, typer.Option(metavar="study.toml", help="A study file; flags win over it.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write.")]
Layout = Annotated[
    str | None,
    typer.Option(metavar="NAME|FILE", help="A preset (see `gazeprep layout list`) or a layout file."),
]
Behavior = Annotated[
    Path | None,
    typer.Option(metavar="LOG", help="The behavioural log: a file, folder or {participant} pattern."),
]
Screen = Annotated[
    str | None, typer.Option(metavar="WxH", help="The screen in pixels, if the file lacks it.")
]
TimeUnit = Annotated[str | None, typer.Option(metavar="UNIT", help="The time unit, if the file lacks it.")]
GazeUnit = Annotated[str | None, typer.Option(metavar="UNIT", help="The gaze unit, if the file lacks it.")]
EdfReader = Annotated[
    str | None, typer.Option(metavar="builtin|pyedfread", help="pyedfread needs SR Research's SDK.")
]
TrialStart = Annotated[str | None, typer.Option(metavar="REGEX", help="The message that starts a trial.")]
TrialEnd = Annotated[str | None, typer.Option(metavar="REGEX", help="The message that ends a trial.")]
Method = Annotated[str | None, typer.Option(metavar="both|exact|static", help="Which likelihood to fit.")]
Model = Annotated[str | None, typer.Option(metavar="NAME", help="The model to fit; by default the maaDDM.")]
Gamma = Annotated[
    str | None, typer.Option(metavar="product|free|theta|phi", help="The discount on the diagonal cell.")
]
NoOmega = Annotated[bool | None, typer.Option("--no-omega", help="Weight the attributes equally.")]
NoReport = Annotated[bool | None, typer.Option("--no-report", help="Write no report.html.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="How many cores to use; by default all.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The seed of every random draw.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
