"""Fitting a study."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Unpack

import pandas as pd

from maaddm_bridge.api.fitted import Fit, Method, Plan
from maaddm_bridge.api.group import pooled_table
from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.observations import Observations, end_to_end
from maaddm_bridge.core.spec import GROUP, ModelOptions, read_spec
from maaddm_bridge.inference.estimates import MAX_R_HAT, MIN_ESS, Estimate, Summary
from maaddm_bridge.inference.individual.participant import (
    Estimator,
    Failure,
    Task,
    check_fittable,
    fit_or_fail,
)
from maaddm_bridge.inference.mapper import Mapper, serial
from maaddm_bridge.inference.parameter_map import ParameterMap
from maaddm_bridge.tables.study_tables import Study, read_study


def fit(
    trials: pd.DataFrame,
    dwells: pd.DataFrame | None = None,
    *,
    method: Method = "all",
    hierarchical: bool = False,
    maximum_likelihood: bool = False,
    criteria: bool = False,
    excluded: Collection[str] = (),
    seed: int = 0,
    mapper: Mapper = serial,
    threads: int = 1,
    **model: Unpack[ModelOptions],
) -> Fit:
    """Fit each participant, sampling until R-hat is under 1.01 and bulk and tail ESS are 400 or more.

    Parameters
    ----------
    trials
        `participant`, `trial`, `choice` (an option's name; empty for no response), `rt_ms`, and a
        `value_<option>_<attribute>` per cell. The first option in column order is the upper bound. Values are
        used as they are; the default priors suit values from 1 to 10. A trial slower than an optional
        `rt_limit_ms` is dropped by the static method, and censored at the limit by the others.
    dwells
        `participant`, `trial`, `option`, `attribute` and `duration_ms`, in viewing order. A row with no option
        is a blank.
    method
        `static`, `exact` or `joint`; `both` for the first two; or `all` that apply to the model and the data.
    hierarchical
        Fit the participants together.
    maximum_likelihood
        Only find the best-fitting values, which are reported as `mean`.
    criteria
        Also compute each trial's WAIC, LOO and DIC.
    excluded
        Participants who are fitted on their own, and stay out of group results.
    seed
        Results depend on it, and not on `mapper` or `threads`.
    mapper
        Spreads participants over processes, as `gazeprep.parallel.Runner.map` does.
    threads
        How many threads share a hierarchy's participants.
    **model
        The model and its variant, as in `ModelSpec`.

    Returns
    -------
    Fit
        Estimates, draws and the group's table. Whoever cannot be fitted is in its `failures`.

    Raises
    ------
    ModelError
        If the tables or the keywords cannot be used, or nobody can be fitted.

    Examples
    --------
    >>> from maaddm_bridge import simulate
    >>> design = pd.DataFrame({"participant": "p1", "trial": range(200), "value_left": [2, 8] * 100, "value_right": 5})
    >>> fitted = fit(*simulate(design, {"theta": 0.4}), method="static", maximum_likelihood=True)
    >>> fitted.summary()["parameter"].tolist()
    ['d', 't_er', 'sigma', 'theta']
    """
    plan = plan_for(method, hierarchical, maximum_likelihood, seed, threads)
    plan = replace(plan, criteria=criteria, excluded=frozenset(map(str, excluded)))
    return fit_planned(plan, read_study(trials, dwells, read_spec(model)), mapper)


def plan_for(method: str, hierarchical: bool, maximum_likelihood: bool, seed: int, threads: int) -> Plan:
    if threads < 1:
        raise ModelError(f"threads must be 1 or more, not {threads}.")
    estimator: Estimator = "maximum_likelihood" if maximum_likelihood else "chains"
    return Plan(method, hierarchical, estimator, seed=seed, threads=threads)


def fit_planned(plan: Plan, study: Study, mapper: Mapper, label: str = "Fitting") -> Fit:
    if plan.estimator == "maximum_likelihood" and (plan.hierarchical or plan.criteria):
        raise ModelError("Hierarchical fits, WAIC and LOO need posteriors. Drop maximum_likelihood.")
    if not any(map(len, study.participants)):
        raise ModelError(" ".join(["No trial can be fitted.", *study.warnings]))
    people, skipped, notes = _who_is_fitted(study, plan.method)
    priors = {method: checked_priors(study, method) for method in people}
    results: list[Estimate | Failure] = []
    tables: dict[str, pd.DataFrame] = {}
    if plan.hierarchical:
        results, tables = _fit_hierarchies(plan, study, people, mapper)
    done = {(result.participant, result.method) for result in results}
    tasks = [
        Task(study.model, own[name], method, plan.seed, plan.estimator, plan.criteria)
        for name in (data.participant for data in study.participants)
        for method, own in people.items()
        if name in own and (name == GROUP or (name, method) not in done)
    ]
    # The methods come in order of cost. With the slow ones first, no core is left waiting for a long last fit.
    order = sorted(range(len(tasks)), key=lambda k: -list(people).index(tasks[k].method))
    fitted = (
        dict(zip(order, mapper(fit_or_fail, [tasks[k] for k in order], label=label), strict=True))
        if tasks
        else {}
    )
    results += [fitted[k] for k in range(len(tasks))]
    estimates = [result for result in results if isinstance(result, Estimate)]
    failures = [result for result in results if isinstance(result, Failure)]
    if not estimates:
        raise ModelError(
            f"Nobody could be fitted. Participant {failures[0].participant}: {failures[0].message}"
        )
    parameters = _parameter_table(estimates)
    if plan.pooled and not plan.hierarchical:
        try:
            group = pooled_table(study, parameters, plan.excluded, mapper)
            tables = {} if group is None else {"group": group}
        except ModelError as error:
            notes.append(str(error))  # The participants' own fits stand.
    pointwise = [
        pd.DataFrame({"participant": e.participant, "method": e.method, **e.pointwise})
        for e in estimates
        if e.pointwise is not None
    ]
    return Fit(
        study.model,
        plan,
        parameters,
        {(e.participant, e.method): e.draws for e in estimates if e.draws},
        tables,
        pd.concat(pointwise, ignore_index=True) if pointwise else None,
        priors,
        failures,
        [*study.warnings, *notes, *_warnings(estimates, failures), *_held_back(estimates)],
        skipped,
    )


def _who_is_fitted(
    study: Study, word: str
) -> tuple[dict[str, dict[str, Observations]], dict[str, str], list[str]]:
    """Participants by method and name; the methods that suit nobody, with the reason; and notes on the others."""
    people, skipped, notes = {}, {}, []
    for method in study.model.choose_methods(word):
        everyone = {data.participant: data for data in study.for_method(method)}
        tried = [data for data in everyone.values() if len(data)]
        # Some reasons, such as last dwells that a source has removed, show only in the study as a whole.
        of_all = study.model.why_not(method, end_to_end(tried)) if len(tried) > 1 else None
        reasons = {
            data.participant: why for data in tried if (why := of_all or study.model.why_not(method, data))
        }
        if len(reasons) == len(tried):
            skipped[method] = next(iter(reasons.values()))
        elif method == word or not reasons:
            people[method] = (
                everyone  # Whoever it does not suit is a failure, since it was asked for by name.
            )
        else:
            people[method] = {name: data for name, data in everyone.items() if name not in reasons}
            notes.append(
                f"The {method} method was skipped for {_whom(reasons)}. {next(iter(reasons.values()))}"
            )
    if not people:
        raise ModelError(
            " ".join(f"The {method} method cannot be fitted. {why}" for method, why in skipped.items())
        )
    return people, skipped, notes


def checked_priors(study: Study, method: str) -> dict[str, str]:
    """The priors in words. This also refuses a wrong name or a useless regressor once, before any work starts."""
    model, people = study.model, [data for data in study.for_method(method) if len(data)]
    mapping = ParameterMap(model, max(people, key=len), method)
    if model.terms:
        ParameterMap(model, end_to_end(people), method, mapping.all_terms).check_identified(
            across_participants=True
        )
    # A range that follows the trials differs between any two participants.
    first, last = ({own.name: own.describe() for own in model.parameters(people[k], method)} for k in (0, -1))
    scaled = f" for participant {mapping.data.participant}, and scaled to the trials of each other one"
    return {
        prior.name: prior.describe() + ("" if first.get(prior.name) == last.get(prior.name) else scaled)
        for prior in mapping.priors
    }


def _fit_hierarchies(
    plan: Plan, study: Study, people: dict[str, dict[str, Observations]], mapper: Mapper
) -> tuple[list[Estimate | Failure], dict[str, pd.DataFrame]]:
    from maaddm_bridge.inference.hierarchy.converging import Hierarchy, fit_hierarchy  # imports scipy

    estimates: list[Estimate | Failure] = []
    parts: dict[str, list[pd.DataFrame]] = {}
    for method, everyone in people.items():
        members = [
            data
            for name, data in everyone.items()
            if name not in plan.excluded and _fits(study, data, method)
        ]
        task = Hierarchy(study.model, members, method, plan.seed, plan.criteria, plan.threads)
        ((own, tables),) = mapper(fit_hierarchy, [task], label=f"Hierarchy ({method})")
        estimates += own
        for name, table in tables.items():
            parts.setdefault(name, []).append(table.assign(method=method)[["method", *table.columns]])
    return estimates, {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def _fits(study: Study, data: Observations, method: str) -> bool:
    try:
        check_fittable(data)
    except ModelError:
        return False  # The attempt to fit them alone reports why.
    return study.model.why_not(method, data) is None


def _parameter_table(estimates: Sequence[Estimate]) -> pd.DataFrame:
    rows = [(e.participant, e.method, *summary) for e in estimates for summary in e.summaries]
    parameters = pd.DataFrame(rows, columns=["participant", "method", *Summary._fields])
    condition = parameters.pop("condition")
    if condition.notna().any():
        parameters.insert(3, "condition", condition)
    return parameters


def _warnings(estimates: Sequence[Estimate], failures: Sequence[Failure]) -> list[str]:
    warnings = [f"Participant {f.participant} was not fitted. {f.message}" for f in failures]
    warnings += [f"Participant {e.participant}, {e.method}: {text}" for e in estimates for text in e.warnings]
    if unsettled := [f"{e.participant} ({e.method})" for e in estimates if not e.converged]:
        warnings.append(
            f"These fits did not converge to R-hat under {MAX_R_HAT:g} and ESS of {MIN_ESS:g} or more, and are "
            f"marked in the column `converged`: {', '.join(unsettled)}. Do not report them as they are."
        )
    return list(dict.fromkeys(warnings))


def _whom(names: Collection[str]) -> str:
    return f"participant{'' if len(names) == 1 else 's'} {', '.join(names)}"


def _held_back(estimates: Sequence[Estimate]) -> list[str]:
    """One warning for each method and end of a range."""
    whose: dict[tuple[str, str, str], dict[str, str]] = {}
    for estimate in estimates:
        for label, (side, end) in estimate.held_back.items():
            whose.setdefault((estimate.method, label, side), {})[estimate.participant] = end
    return [
        f"{label} is held back by the {side} of its prior, {next(iter(ends.values()))}, in the {method} fit of "
        f"{_whom(ends)} (marked in the column `at_bound`). To see where it lies, give it a wider prior."
        for (method, label, side), ends in whose.items()
    ]
