"""The order of a run's stages, and what happens when the fit cannot go on."""

from __future__ import annotations

from contextlib import nullcontext

import maaddm_bridge
from gazeprep import modelling, verdict
from gazeprep.core.errors import USER_ERRORS
from gazeprep.core.process import release_free_memory
from gazeprep.parallel import Runner
from gazeprep.pipeline.accounting import study_account
from gazeprep.pipeline.assembling import assemble
from gazeprep.pipeline.gathering import Gathered, gather
from gazeprep.pipeline.input_files import Sources
from gazeprep.pipeline.record import run_record
from gazeprep.pipeline.saving import save_results
from gazeprep.results import Results
from gazeprep.settings import Settings


def run_stages(sources: Sources, settings: Settings, runner: Runner) -> Results:
    """Everything after finding the files. It ends the runner's work, and saves to `settings.out` if that is set."""
    if settings.no_fit or settings.jobs == 1:
        results = features(sources, settings, runner)
    else:
        # Features alone may need no numba.
        from gazeprep.pipeline.compiling import FIT_MODULES, compiling_ahead

        with compiling_ahead(settings, runner) as finish_compiling:
            gathered = gather(sources, settings, runner)
        runner.prepare(FIT_MODULES, len(gathered.participants) - 1)
        results = _assembled(gathered, sources, settings)
        if len(results.options) == 2 and not why_no_fit(results):
            finish_compiling()
    with nullcontext() if why_no_fit(results) else results.long_tables_on_disk():
        release_free_memory()
        add_fit(results, runner)
        runner.close()
        release_free_memory()
        results.run["verdict"] = verdict.assess(results)
        if settings.out is not None:
            save_results(results, settings.out, with_report=not settings.no_report)
            release_free_memory()
    return results


def features(sources: Sources, settings: Settings, runner: Runner) -> Results:
    """The tables, with the account and the record."""
    return _assembled(gather(sources, settings, runner), sources, settings)


def _assembled(gathered: Gathered, sources: Sources, settings: Settings) -> Results:
    results = assemble(gathered.participants, settings)
    results.account = study_account(results, sources, gathered)
    results.settings = settings.model_copy(update={"deadline_ms": results.run["deadline_ms"]})
    results.run = run_record(results, results.settings, sources, gathered)
    return results


def add_fit(results: Results, runner: Runner, *, with_checks: bool = True) -> None:
    """A fit that stops leaves the features standing, with the cause in the record."""
    results.run["fit_skipped"] = why_no_fit(results)
    if results.run["fit_skipped"]:
        return
    try:
        results.fit = modelling.fit_study(results, runner, with_checks=with_checks)
    except USER_ERRORS as error:
        results.run |= {"fit_skipped": str(error), "fit_stopped": True}


def why_no_fit(results: Results) -> str | None:
    if results.settings.no_fit:
        return "The run was told not to fit."
    if missing := results.missing_for_fit():
        return missing
    trials = results.trials
    usable = ~trials["excluded"] & trials["choice"].notna() & (trials["n_dwells"] > 0)
    most = usable.groupby(trials["participant"]).sum().max()
    if most < (needed := maaddm_bridge.MIN_TRIALS):
        return f"A fit needs {needed} included trials with gaze and a choice; no participant has over {most}."
    return None
