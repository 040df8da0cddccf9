"""`gazeprep fit`: fit a model to an output folder or to plain tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

import typer

from gazeprep.cli import model_options as shared
from gazeprep.cli import options
from gazeprep.cli.display import say, show_table

if TYPE_CHECKING:
    from gazeprep.fitting import StudyFit


def fit(
    context: typer.Context,
    source: shared.Input,
    behavior: options.Behavior = None,
    config: options.Config = None,
    out: options.Out = None,
    method: options.Method = None,
    hierarchical: shared.Hierarchical = None,
    maximum_likelihood: shared.MaximumLikelihood = None,
    model: options.Model = None,
    gamma: options.Gamma = None,
    no_omega: options.NoOmega = None,
    additive: shared.Additive = None,
    bias: shared.Bias = None,
    lapse: shared.Lapse = None,
    blanks: shared.Blanks = None,
    deadline_ms: shared.Deadline = None,
    fixed: shared.Fixed = None,
    priors: shared.Priors = None,
    condition: shared.Condition = None,
    vary: shared.Vary = None,
    cue: shared.Cue = None,
    response: shared.Response = None,
    stimulus_sd: shared.StimulusSd = None,
    no_report: options.NoReport = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = None,
) -> None:
    """Fit a model, and replace the folder's fit and report."""
    from gazeprep.fitting.actions import fit_source, save_fit

    opened = shared.open_input(context)
    with shared.running(opened) as runner:
        fitted = fit_source(opened, runner)
    save_fit(opened, fitted)
    show_fit(fitted)
    say(f"\nEstimates are in {opened.out / 'fit' / 'parameters.csv'}.")
    if fitted.failures:
        raise typer.Exit(2)


def show_fit(fitted: StudyFit) -> None:
    """The study's estimates with the methods side by side, and whatever went wrong."""
    means = fitted.group_means()
    keys = [key for key in ("parameter", "condition") if key in means]
    means["text"] = [_estimate(*row) for row in zip(means["mean"], means["low"], means["high"], strict=True)]
    means[keys] = means[keys].fillna("")
    table = means[keys].drop_duplicates()
    for method, own in means.groupby("method", sort=False):
        table = table.merge(own[[*keys, "text"]].rename(columns={"text": method}), how="left")
    count = means["n"].max()
    whose = "Estimates" if count == 1 else f"Means of {count} participants"
    intervals = ", with 95% intervals" if means["low"].notna().any() else ""
    show_table(table, f"The {fitted.description}.\n{whose}{intervals}:")
    if "contrasts" in fitted.tables:
        show_table(fitted.tables["contrasts"], "Contrasts between conditions:")
    shared.show_warnings(fitted.warnings)


def _estimate(mean: float, low: float, high: float) -> str:
    mean_text, *ends = (f"{x:.0f}" if abs(x) >= 100 else f"{x:.3g}" for x in (mean, low, high))
    return f"{mean_text} [{ends[0]}, {ends[1]}]" if low < high else mean_text
