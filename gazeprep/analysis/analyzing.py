"""Every analysis of a study, in one call."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

import maaddm_bridge
from gazeprep import store
from gazeprep.analysis import behaviour, discounts, dynamics, predictions, search
from gazeprep.analysis.predictive import Checks
from gazeprep.analysis.trial_selection import Sample
from gazeprep.analysis.writing import FOLDER, FORMATS, Analysis, Exhibit, check_formats
from gazeprep.core.errors import Unavailable, listing
from gazeprep.figures.charts import Chart
from gazeprep.modelling.checks import predictive_table
from gazeprep.modelling.inputs import ModelInput
from gazeprep.modelling.predicting import attribute_weights, choose_method, require_fit
from gazeprep.parallel import Cache, OnProgress, Runner, fingerprint
from gazeprep.results import gaze_chart
from gazeprep.settings import load_settings
from maaddm_bridge import ModelError

if TYPE_CHECKING:
    from gazeprep.results import Results, StudyFit

# The group's simulated curves are steady at about this many trials, however many the study has.
_SIMULATED_TRIALS = 50_000
_MIN_REPEATS, _MAX_REPEATS = 2, 100
_CURVE_FIGURES = {
    "fig05_choice": "choice_by_value",
    "fig06_rt": "rt_by_value",
    "fig07_first_dwell": "choice_by_first_dwell",
    "fig08_option_gaze": "choice_by_option_gaze",
    "fig09_last_dwell": "choice_by_last_dwell",
    "fig10_attribute_gaze": "choice_by_attribute_gaze",
}


def analyze(
    source: Results | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    condition: str | Sequence[str] = (),
    method: str | None = None,
    no_compare: bool = False,
    formats: str | Sequence[str] = FORMATS,
    seed: int | None = None,
    jobs: int | None = None,
    on_progress: OnProgress | None = None,
) -> Analysis:
    """Make the tables and figures of Yang & Krajbich (2023) and Pleskac et al. (2022) from a run.

    Parameters
    ----------
    source
        What `gazeprep.run` returned, or its output folder.
    out
        A folder in which to write `analysis/`, with figures in `formats`. Without it nothing is written.
    condition
        Columns of the log that split the gaze analyses of Pleskac et al. and enter their regressions.
    method
        Whose estimates to simulate: `exact` (the default, if it was fitted), `static` or `joint`.
    no_compare
        Leave out Figure 3, which fits every variant of the model and takes most of the time.
    seed, jobs
        By default the run's seed, and all cores.
    on_progress
        Called with a label, the number of tasks done and their total.

    Returns
    -------
    Analysis
        Tables and charts by name. What the data cannot give is in `skipped`, with the reason.

    Raises
    ------
    InputError
        If an argument names what the run lacks, or every trial or participant is excluded.

    Examples
    --------
    >>> import gazeprep, maaddm_bridge
    >>> design = pd.DataFrame({"participant": "p1", "trial": range(200), "value_left": [1, 10] * 100, "value_right": 5})
    >>> log, looks = maaddm_bridge.simulate(design, {"theta": 0.2})
    >>> results = gazeprep.run(looks.dropna(), behavior=log, method="exact", maximum_likelihood=True, jobs=1)
    >>> analyze(results, no_compare=True, jobs=1).tables["fig05_choice"]["source"].unique().tolist()
    ['data', 'model']
    """
    formats = check_formats(formats)
    checked = load_settings(seed=seed, jobs=jobs)
    sample = Sample(store.open_results(source))
    conditions = list(dict.fromkeys([condition] if isinstance(condition, str) else condition))
    dynamics.check_conditions(sample, conditions)
    if method is not None:
        choose_method(require_fit(sample.results), method)
    if out is not None:
        store.check_writable(Path(out))
    with Runner(checked.jobs, on_progress=on_progress) as runner:
        cache = None if out is None else Cache(Path(out) / FOLDER)
        seed = sample.results.run["seed"] if seed is None else checked.seed
        analysis = _Study(sample, conditions, method, no_compare, seed, runner, cache).analyze()
        if out is not None:
            analysis.write(out, formats=formats, runner=runner)
    return analysis


@dataclass
class _Study:
    """The analyses, and the costly steps that several of them share."""

    sample: Sample
    conditions: Sequence[str]
    method: str | None
    no_compare: bool
    seed: int
    runner: Runner
    cache: Cache | None
    notes: list[str] = field(default_factory=list)

    def analyses(self) -> dict[str, Callable[[], Exhibit]]:
        sample = self.sample
        on_fit = {"estimates": lambda: discounts.for_a_paper(self.fit), "model_fit": self.model_fit}
        pictures = {kind: partial(self.picture, kind) for kind in ("heat_map", "scanpaths")}
        return {
            "table1": self.table1,
            "table2": lambda: discounts.table2(self.fits),
            "fig03_model_comparison": self.model_comparison,
            "fig04_discounts": self.within_participant,
            **{figure: partial(self.curve, name) for figure, name in _CURVE_FIGURES.items()},
            "fig11_value_by_gaze": self.value_by_gaze,
            "fig12_weight_by_gaze": lambda: search.weight_by_gaze(sample, self.weights()),
            "fig13_transitions": partial(search.transitions, sample),
            "fig14_payne_index": partial(search.payne_index, sample),
            "fig15_weight_by_payne": lambda: search.weight_by_payne(sample, self.weights()),
            "gaze_variability": partial(dynamics.gaze_variability, sample, self.conditions),
            "relative_dwell": partial(dynamics.relative_dwell, sample, self.conditions),
            "gaze_cascade": partial(dynamics.cascade, sample, self.conditions),
            "last_250_ms": partial(dynamics.late_gaze, sample, self.conditions),
            "rt_quantiles": lambda: predictions.rt_quantiles(self.checks),
            "gaze_regressions": partial(dynamics.regressions, sample, self.conditions),
            **(on_fit if sample.results.fit else {}),
            **(pictures if sample.results.fixations["x"].notna().any() else {}),
        }

    def analyze(self) -> Analysis:
        analysis = Analysis(notes=self.notes)
        self._note_who_counts()
        for name, find in self.analyses().items():
            try:
                exhibit = find()
            except Unavailable as reason:
                analysis.skipped[name] = str(reason)
                continue
            if exhibit.table is not None:
                analysis.tables[name] = exhibit.table
            if exhibit.caption:
                analysis.captions[name] = exhibit.caption
            analysis.tables |= {f"{name}_{suffix}": table for suffix, table in exhibit.details.items()}
            if exhibit.chart:
                analysis.charts[name] = _naming(exhibit.chart, self.sample.results.options[0])
            self.notes += [f"[{name}] {note}" for note in exhibit.notes]
        return analysis

    def _note_who_counts(self) -> None:
        people, fit = self.sample.results.participants, self.sample.results.fit
        n_people = self.sample.table["participant"].nunique()
        if n_people == 1:
            self.notes.append("There is one participant: errors are over trials, with no random effects.")
            if fit:
                self.notes.append("Figures 3 and 4 have no error bars, which need several participants.")
        else:
            self.notes.append(f"There are {n_people} participants: errors are clustered by participant.")
        if len(excluded := people["participant"][people["excluded"]]):
            fate = "Analysed although excluded" if len(people) == 1 else "Excluded and left out"
            self.notes.append(f"{fate}: {listing(excluded)}.")
        if fit and len(unsettled := fit.parameters["participant"][fit.parameters["converged"].eq(False)]):
            self.notes.append(
                f"The fits of {listing(unsettled.unique())} did not converge, and are used as they are."
            )

    @cached_property
    def omega_star(self) -> pd.DataFrame:
        return behaviour.omega_star(self.sample)

    def table1(self) -> Exhibit:
        self.sample.require(choices=True, values=True, two_options=True)
        try:
            weights = self.omega_star
        except Unavailable as reason:
            weights = None
            self.notes.append(f"[table1] omega* is left out. {reason}")
        return behaviour.table1(self.sample, weights)

    def weights(self) -> search.Weights:
        self.sample.require_attributes()
        results, people = self.sample.results, self.sample.table["participant"].unique()
        found = {
            f"omega, {method} fit{'' if fit is self.fit else ', gamma free'}": weights.reindex(
                people
            ).dropna()
            for fit in (self.fits.values() if results.fit else ())
            for method in fit.methods
            if (weights := attribute_weights(fit, method, results.attributes)) is not None
        }
        try:
            found["omega*"] = self.omega_star.pivot(
                index="participant", columns="attribute", values="omega_star"
            )
        except Unavailable as reason:
            if not found:
                raise Unavailable(f"There are no fitted attribute weights, and no omega*. {reason}") from None
        return found

    @cached_property
    def comparison(self) -> discounts.Variants | str:
        """The static fits of the model's variants, or why there are none."""
        require_fit(self.sample.results)
        if self.no_compare:
            return "The comparison was switched off."
        study = self.study
        key = fingerprint(study.trials, study.dwells, study.excluded, study.keywords)
        with suppress(KeyError):
            if self.cache:
                return self.cache.get(key)
        try:
            comparison = discounts.fit_variants(study, self.runner)
        except ModelError as reason:
            return f"{reason} See `gazeprep compare`."
        if self.cache:
            self.cache.put(key, comparison)
            self.cache.drop_unused()
        return comparison

    def model_comparison(self) -> Exhibit:
        if isinstance(self.comparison, str):
            raise Unavailable(self.comparison)
        return discounts.model_comparison(self.comparison)

    @cached_property
    def study(self) -> ModelInput:
        study = ModelInput.of(self.sample.results)
        return replace(study, settings=study.settings.model_copy(update={"seed": self.seed}))

    @cached_property
    def fit(self) -> StudyFit:
        """The run's fit, with the tables that a folder of format 1 lacks."""
        fit, study = require_fit(self.sample.results), self.study
        tables = dict(fit.tables)
        if "group" not in tables and len(fit.group) > 1 and not study.settings.hierarchical:
            keywords = {key: value for key, value in study.simulation_keywords.items() if key != "seed"}
            tables["group"] = maaddm_bridge.group_estimates(
                study.trials,
                study.dwells,
                fit.parameters,
                excluded=study.excluded,
                mapper=self.runner.map,
                **keywords,
            )
        return replace(fit, tables=tables)

    @cached_property
    def fits(self) -> dict[str, StudyFit]:
        """The run's fit by the name of its variant, and the paper's full model if that is another."""
        fit = self.fit
        name = f"gamma={self.study.settings.gamma}"
        fits = {name if name in self.study.model.variants() else fit.model: fit}
        if not isinstance(self.comparison, str) and (full := self.comparison.full_model(fit)):
            fits.setdefault(discounts.FULL_MODEL, full)
        return fits

    def within_participant(self) -> Exhibit:
        self.sample.require_attributes()
        return discounts.within_participant(self.fits)

    def model_fit(self) -> Exhibit:
        fit = self.fit
        table = (
            fit.tables["checks"] if "checks" in fit.tables else predictive_table(self.study, fit, self.runner)
        )
        return predictions.model_fit(table, fit.group[0] if len(fit.group) == 1 else maaddm_bridge.GROUP)

    def picture(self, kind: str) -> Exhibit:
        return Exhibit(None, gaze_chart(self.sample.results, kind))

    def _simulated(self, gamma: str | None = None) -> Checks:
        repeats = min(max(_SIMULATED_TRIALS // int(self.sample.included.sum()), _MIN_REPEATS), _MAX_REPEATS)
        return Checks.of_fit(self.sample, self.method, repeats, self.seed, self.runner, gamma)

    @cached_property
    def checks(self) -> Checks:
        try:
            checks = self._simulated()
        except (Unavailable, ModelError) as reason:
            self.notes.append(f"Figures 5-11 and the RT quantiles show the data alone. {reason}")
            return Checks(self.sample, self.sample.decisions)
        self.notes.append(
            f"The {checks.method} fit is simulated. In its figures, options have their fitted worth."
        )
        return checks

    def curve(self, name: str) -> Exhibit:
        return predictions.curve(self.checks, name)

    def value_by_gaze(self) -> Exhibit:
        self.sample.require_attributes()
        self.sample.require(directions=True)
        checks, results = self.checks, self.sample.results
        if checks.model is None:
            return predictions.value_by_gaze(checks, {})
        if f"gamma={results.settings.gamma}" not in self.study.model.variants():
            return predictions.value_by_gaze(checks, {"model": checks})
        rivals = {f"model, gamma = {results.settings.gamma} (fitted)": checks}
        for rule in ("product", "theta", "phi"):
            if rule != results.settings.gamma:
                with suppress(ModelError):  # a prior or a fixed value for gamma leaves no other rule
                    rivals[f"model, gamma = {rule}"] = self._simulated(gamma=rule)
        return predictions.value_by_gaze(checks, rivals)


def _naming(chart: Chart, first_option: str) -> Chart:
    def named(label: str) -> str:
        return label.replace("the first option", "first option").replace("first option", first_option)

    panels = [replace(p, x_label=named(p.x_label), y_label=named(p.y_label)) for p in chart.panels]
    return replace(chart, panels=panels)
