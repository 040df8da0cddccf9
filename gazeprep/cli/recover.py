"""`gazeprep recover`: how well a design gives the parameters back, and the model check."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from gazeprep.cli import model_options as shared
from gazeprep.cli import options
from gazeprep.cli.display import say, show_table

if TYPE_CHECKING:
    from gazeprep.fitting.sources import Source


def recover(
    context: typer.Context,
    source: shared.Input,
    participants: Annotated[int, typer.Option(metavar="N", help="How many participants to simulate.")] = 30,
    lengths: Annotated[
        list[int] | None,
        typer.Option(
            "--trials",
            metavar="N",
            help="Trials each; repeat to compare lengths. By default, the study's own.",
        ),
    ] = None,
    values: shared.Values = None,
    spread: Annotated[
        float | None,
        typer.Option(metavar="X", min=0, max=5, help="Scale the differences between participants."),
    ] = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="Instead, test whether the exact fit predicts the static estimates."),
    ] = False,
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
    condition: shared.Condition = None,
    cue: shared.Cue = None,
    response: shared.Response = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = None,
) -> None:
    """Simulate on a study's own design, refit, and show bias, correlation and coverage."""
    import pandas as pd

    import maaddm_bridge
    from gazeprep.fitting.actions import true_values

    opened = shared.open_input(context, as_fitted=True)
    if check:
        _check(opened)
        return
    design, parameters, _, origin = true_values(opened, shared.pairs(values or ()))
    plan = (
        opened.settings.model_dump(include={"method", "hierarchical", "maximum_likelihood"}) | opened.keywords
    )
    design = design[~design["participant"].isin(opened.excluded)] if opened.anyone_included else design
    own_length = round(len(design) / design["participant"].nunique()) if "participant" in design else 0
    with shared.running(opened) as runner:
        found = {
            count or own_length: maaddm_bridge.recover(
                design,
                opened.dwells,
                parameters,
                n_participants=participants,
                n_trials=count,
                spread=spread,
                mapper=runner.map,
                **plan,
            )
            for count in lengths or [None]
        }
    say(f"Simulated {participants} participants around {origin}.")
    for count, recovery in found.items():
        show_table(recovery.summary.drop(columns="n"), f"With {count} trials each:")
        shared.show_warnings(recovery.warnings)
    if any(set(recovery.summary["method"]) > {"exact"} for recovery in found.values()):
        say(
            "\nThe static t_er includes the time off the cells, so it lies above the simulated value by design."
        )
    tables = {
        name: pd.concat(
            {count: getattr(own, name) for count, own in found.items()}, names=["n_trials"]
        ).reset_index(level=0)
        for name in ("summary", "estimates")
    }
    shared.save_tables(opened, "recover", tables)


def _check(opened: Source) -> None:
    from gazeprep.fitting.actions import check_source, save_fit

    with shared.running(opened) as runner:
        fitted = check_source(opened, runner)
    save_fit(opened, fitted)
    table = fitted.tables["model_check"]
    # The mean over participants comes last, if there are several.
    overall = table[table["participant"] == table["participant"].iloc[-1]]
    show_table(overall, "The real static estimates, and the 95% range of those simulated from the exact fit:")
    outside = ", ".join(overall["parameter"][~overall["inside"]].unique())
    say(
        f"\nOutside that range: {outside}. Gaze may not work here as the model assumes; late gaze may follow the choice."
        if outside
        else "\nAll lie inside it: the exact fit accounts for the static estimates."
    )
    say(f"Each participant's rows are in {opened.out / 'fit' / 'model_check.csv'}.")
