"""Sampling a hierarchy until it has converged, and tabulating it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from maaddm_bridge.core.errors import ModelError
from maaddm_bridge.core.observations import Observations, random_stream
from maaddm_bridge.core.parameters import Floats
from maaddm_bridge.core.spec import GROUP
from maaddm_bridge.inference.estimates import MAX_R_HAT, Estimate, Summary, summarise, with_bounds
from maaddm_bridge.inference.group.claims import Claim, Interval, claims_of, claims_table
from maaddm_bridge.inference.group.population import Population, SharedLikelihood, check_levels
from maaddm_bridge.inference.hierarchy.sweeps import Draws
from maaddm_bridge.inference.hierarchy.tuning import Tuner
from maaddm_bridge.inference.individual.participant import with_criteria
from maaddm_bridge.inference.mapper import one_blas_thread
from maaddm_bridge.model import Model

# Of one participant. The sampler's cost grows with the cube of this.
MAX_PARAMETERS = 64
_WARM_UP, _FIRST_ROUND, _ROUND, _MIN_DRAWS = (10, 14, 20, 40), 120, 40, 240
# Past this many draws a chain, every second one is dropped; the last round keeps one sweep in _MAX_THINNING.
_MAX_DRAWS, _MAX_THINNING = 2000, 8
_STATISTICS = ("mean", "sd", "hdi_low", "hdi_high", "ess", "r_hat", "ess_tail", "converged")


@dataclass(frozen=True)
class Hierarchy:
    model: Model
    participants: Sequence[Observations]
    method: str
    seed: int
    criteria: bool = False
    threads: int = 1


@one_blas_thread()
def fit_hierarchy(task: Hierarchy) -> tuple[list[Estimate], dict[str, pd.DataFrame]]:
    """The group's estimate, then each participant's; and the tables `group`, `spreads` and `contrasts`."""
    population = checked_population(task)
    with ThreadPoolExecutor(task.threads) as threads:
        likelihood = SharedLikelihood(population, threads, task.threads)
        for draws, last in sample(population, likelihood, random_stream(task.seed, "hierarchy", task.method)):
            if estimates := _summarise_all(population, draws, insist=not last):
                break
    group, spreads, *members = estimates
    group = with_bounds(group, population.whole.cells, population.mean_priors, draws.means)
    if not spreads.converged:
        group = replace(group, warnings=("the spreads have not converged. Do not report them as they are.",))
    finished = {}
    for i, (member, estimate) in enumerate(zip(population.members, members, strict=True)):
        points, ranges = population.points_of(i, draws.points[:, :, i]), population.places[i]
        estimate = with_bounds(estimate, member.cells, [population.priors[p] for p in ranges], points)
        finished[member.data.participant] = (
            with_criteria(member, estimate, points) if task.criteria else estimate
        )
    tables = _claim_tables(population, population.whole.report(draws.means), group, members)
    tables["spreads"] = pd.DataFrame(spreads.summaries).drop(columns="at_bound")
    return [group, *(finished[data.participant] for data in task.participants)], tables


def checked_population(task: Hierarchy) -> Population:
    if len(task.participants) < 2:
        present = f"only {task.participants[0].participant}" if task.participants else "none"
        raise ModelError(
            f"A hierarchical fit needs at least two participants who are not excluded, and there is {present}: "
            "one person shows nothing of the spread between people. Add participants, or fit without "
            "`hierarchical`."
        )
    if all(own.fixed is not None for own in task.model.parameters(task.participants[0], task.method)):
        raise ModelError("Every parameter is fixed, so there is nothing to fit. Free at least one.")
    population = Population(task.model, task.participants, task.method, keep_priors=True)
    check_levels(population)
    population.whole.check_identified()
    if len(population.own.cells) > MAX_PARAMETERS:
        raise ModelError(
            f"The conditions and formulas give each participant {len(population.own.cells)} parameters, and a "
            f"hierarchical fit takes at most {MAX_PARAMETERS}. Merge levels, or name in `vary` only the "
            "parameters that should differ."
        )
    for member in population.members:
        terms = member.pointwise(np.array([[prior.start for prior in member.priors]]))[0]
        if not np.isfinite(terms).all():
            raise ModelError(
                f"{member.data.place(int(np.isfinite(terms).argmin()))} is impossible under the fixed values "
                "and priors, as when t_er outlasts the trial. Change them, or allow for guesses with `lapse`."
            )
    return population


def sample(
    population: Population, likelihood: SharedLikelihood, rng: np.random.Generator
) -> Iterator[tuple[Draws, bool]]:
    """Ever longer runs of draws, and whether each is the last. The caller stops on convergence."""
    tuner = Tuner(population, likelihood, rng)
    chains, windows, thin = tuner.start(), [], 1
    for length in _WARM_UP:
        windows.append(chains.run(length, warming_up=length < _WARM_UP[-1]))
        tuner.retune(chains, _joined(windows[-2:]), windows[-1], thin)
    # The joint likelihood is costly, and its emulator takes many points to learn.
    growth, first = (1.4, _ROUND) if population.own.method == "joint" else (2.5, _FIRST_ROUND)
    kept, tuned_at = chains.run(first), 0
    while True:
        length = kept.spreads.shape[1]
        last = length >= _MAX_DRAWS and thin == _MAX_THINNING
        if length >= _MIN_DRAWS:
            yield kept, last
        if last:
            return
        if length >= 2 * _MIN_DRAWS:
            # The first draws had the poorest tuning, and one long stay among them would be slow to wash out.
            yield Draws(*(own[:, length // 3 :] for own in kept)), False
        # Tuning comes ever more rarely, so that the draws keep their distribution.
        if length * thin >= growth * tuned_at:
            tuner.retune(chains, kept, Draws(*(own[:, tuned_at // thin :] for own in kept)), thin)
            tuned_at = length * thin
        if length >= _MAX_DRAWS:
            kept, thin = Draws(*(own[:, 1::2] for own in kept)), 2 * thin
        kept = _joined([kept, chains.run(max(length // 8, _ROUND), thin)])


def _joined(parts: Sequence[Draws]) -> Draws:
    return Draws(*map(np.hstack, zip(*parts, strict=True)))


def _summarise_all(population: Population, draws: Draws, insist: bool) -> list[Estimate]:
    """The means, the spreads and each participant. With `insist`, nothing as soon as one has not converged."""
    unsettled = _plain_r_hat(draws.points).max(axis=1, where=population.observed, initial=0)
    if insist and unsettled.max() > MAX_R_HAT + 0.002:
        return []
    method, found = population.own.method, {}
    for i in [-2, -1, *np.argsort(-unsettled)]:
        if i < 0:
            values = (
                population.whole.report(draws.means) if i == -2 else population.cell_spreads(draws.spreads)
            )
            found[i] = summarise(GROUP, method, values)
        else:
            member = population.members[i]
            values = member.report(population.points_of(i, draws.points[:, :, i]))
            found[i] = summarise(member.data.participant, method, values)
        if insist and not found[i].converged:
            return []
    return [found[i] for i in sorted(found)]


def _plain_r_hat(draws: Floats) -> Floats:
    """Split R-hat without ranks, which is quick enough to tell when the full diagnostics are worth a try."""
    halves = draws[:, : draws.shape[1] // 2 * 2].reshape(2 * len(draws), -1, *draws.shape[2:])
    between, within = halves.mean(axis=1).var(axis=0, ddof=1), halves.var(axis=1, ddof=1).mean(axis=0)
    return np.sqrt(1 - 1 / halves.shape[1] + between / (within + 1e-300))


def _claim_tables(
    population: Population, draws: Mapping[str, Floats], group: Estimate, members: Sequence[Estimate]
) -> dict[str, pd.DataFrame]:
    claims, intervals, contrasts = claims_of(population.whole), [], []
    bounded = {summary.label for summary in group.summaries if summary.at_bound}
    holders = {cell: population.holders(cell) for cell in population.whole.reported}
    for claim in claims:
        values = claim.of(draws)
        (summary,) = summarise(GROUP, "", {"": values}).summaries
        n, above = (
            int(np.any([holders[cell] for cell in claim.weights], axis=0).sum()),
            np.mean(values > claim.null),
        )
        p = math.nan if math.isnan(claim.null) else max(2 * min(above, 1 - above), 1 / values.size)
        at_bound = any(cell.label in bounded for cell in claim.weights)
        intervals.append(
            Interval(n, summary.mean, summary.sd, summary.hdi_low, summary.hdi_high, p, at_bound, "hierarchy")
        )
        if claim.kind == "contrast":
            contrasts.append(_contrast_row(claim, summary, above))
    estimates = [{summary.label: summary.mean for summary in member.summaries} for member in members]
    tables = {"group": claims_table(claims, intervals, estimates)}
    return tables | {"contrasts": pd.DataFrame(contrasts)} if contrasts else tables


def _contrast_row(claim: Claim, summary: Summary, above: float) -> dict[str, object]:
    return (
        {"parameter": claim.parameter, "factor": claim.factor, "contrast": claim.condition, "at": claim.at}
        | {name: getattr(summary, name) for name in _STATISTICS}
        | {"p_positive": above, "credible": not summary.hdi_low <= 0 <= summary.hdi_high}
    )
