"""How far a study's results move when its detector, area margin or blank rule is changed."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Unpack, get_args

import pandas as pd

from gazeprep import store
from gazeprep.core.errors import USER_ERRORS, InputError, listing
from gazeprep.parallel import Cache, OnProgress, Runner, file_hash
from gazeprep.pipeline.chaining import add_fit, features, why_no_fit
from gazeprep.pipeline.compiling import FIT_MODULES
from gazeprep.pipeline.gathering import read_once
from gazeprep.pipeline.input_files import Sources, find_sources
from gazeprep.pipeline.running import inputs_of
from gazeprep.results import Results, StudyFit
from gazeprep.settings import Settings, load_settings
from gazeprep.settings.detection import Detector
from gazeprep.settings.keywords import RunOptions

FOLDER = "robustness"
AS_RUN = "as run"
_ANOTHER_SEED = "another seed"
_FEW_PARTICIPANTS = 4
_MARGINS_DEG = (0.5, 1.0)
_MARGINS_PX = (20.0, 40.0)


class Variant(NamedTuple):
    name: str
    changes: dict[str, Any]


class _Repeat(NamedTuple):
    measures: pd.Series
    remarks: list[str]
    fit_stopped_by: str | None


@dataclass(frozen=True, eq=False)
class Robustness:
    """docs/quality.md describes the tables. `notes` say what could not be varied, and why."""

    summary: pd.DataFrame
    participants: pd.DataFrame
    notes: list[str]

    def write(self, folder: Path) -> Path:
        with store.updating(folder, replaces=[FOLDER]) as stage:
            (stage / FOLDER).mkdir()
            store.write_table(self.summary, stage / FOLDER / "summary")
            store.write_table(self.participants, stage / FOLDER / "participants")
        return folder / FOLDER


def check_robustness(
    run: Results | str | os.PathLike[str],
    *,
    on_progress: OnProgress | None = None,
    **settings: Unpack[RunOptions],
) -> Robustness:
    """Repeat a run, or the one in an output folder, with one convention changed at a time.

    Parameters
    ----------
    run
        Results, or an output folder. Its input files must be as they were.
    on_progress
        Called with a label, the number of tasks done and their total.
    **settings
        Keys of `study.toml` that replace the run's own in every repeat. The model is fitted each time, unless
        `no_fit=True` or the run has no behaviour.

    Returns
    -------
    Robustness
        The tables `summary` and `participants`, and `notes` on what could not be varied.

    Raises
    ------
    InputError
        If an input is new, changed or gone, or was a table in memory.
    """
    earlier = store.open_results(run)
    kept = dict(earlier.settings) | {"out": None, "no_fit": False, "screenshot": None, "scheduler": None}
    base = load_settings(base=kept, **settings)
    sources = _same_sources(earlier, base)
    notes: list[str] = []
    variants = {AS_RUN: base} | {
        name: base.model_copy(update=changes) for name, changes in _variants(earlier, base, notes)
    }
    with TemporaryDirectory() as temporary:
        # A folder's own cache has the run itself, and every fit that a variant leaves as it was.
        cache = Cache(Path(), root=Path(temporary)) if isinstance(run, Results) else Cache(Path(run))
        with Runner(base.jobs, base.scheduler, cache, on_progress) as runner:
            if not base.no_fit and len(earlier.participants) <= _FEW_PARTICIPANTS:
                runner.prepare([__name__, *FIT_MODULES], len(variants) - 1)
            read_once(sources, list(variants.values()), runner, cache)
            first = features(sources, base, runner)
            _require_same_trials(earlier, first)
            people = _people_compared(first, notes)
            if (why_not := why_no_fit(first)) or base.maximum_likelihood:
                del variants[_ANOTHER_SEED]
            if why_not and not base.no_fit:
                notes.insert(0, f"Theta is left out. {why_not}")
            outcomes = _repeat_each(variants, first, sources, people, runner, cache)
    notes += [f"Left out {name}: {cause}" for name, cause in outcomes.items() if isinstance(cause, str)]
    repeats = {name: repeat for name, repeat in outcomes.items() if isinstance(repeat, _Repeat)}
    remarks_as_run = repeats[AS_RUN].remarks
    notes += [f"Theta is left out. {cause}" for cause in filter(None, [repeats[AS_RUN].fit_stopped_by])]
    for name, repeat in repeats.items():
        notes += [f"With {name}: {text}" for text in repeat.remarks if text not in remarks_as_run]
    measured = {name: repeat.measures for name, repeat in repeats.items()}
    participants = pd.concat(measured, names=["variant"]).rename("value").reset_index()
    as_run = measured[AS_RUN].reindex(pd.MultiIndex.from_frame(participants[["participant", "measure"]]))
    participants["change"] = participants["value"] - as_run.to_numpy()
    return Robustness(_summary(participants), participants, notes)


def _repeat_each(
    variants: Mapping[str, Settings],
    first: Results,
    sources: Sources,
    people: pd.Index,
    runner: Runner,
    cache: Cache,
) -> dict[str, _Repeat | str]:
    """The cores share out a large study's participants, and a small study's variants."""
    tasks = [
        _unchanged(first, own) if name in (AS_RUN, _ANOTHER_SEED) else own for name, own in variants.items()
    ]
    if len(people) > _FEW_PARTICIPANTS or first.settings.scheduler:
        repeats = [_repeat(task, sources, people, runner) for task in tasks]
    else:
        alone = partial(_repeat_alone, sources=sources, people=people, cache=cache)
        repeats = runner.map(alone, tasks, "Variants", cached=False)
    return dict(zip(variants, repeats, strict=True))


def _unchanged(first: Results, settings: Settings) -> Results:
    """The same features, to be fitted with these settings' seed."""
    results = first.with_fit(None)
    results.settings = first.settings.model_copy(update={"seed": settings.seed})
    return results


def _repeat_alone(
    variant: Results | Settings, sources: Sources, people: pd.Index, cache: Cache
) -> _Repeat | str:
    return _repeat(variant, sources, people, Runner(1, cache=cache, on_progress=lambda *_: None))


def _repeat(variant: Results | Settings, sources: Sources, people: pd.Index, runner: Runner) -> _Repeat | str:
    """What a variant gives, or why it has no features."""
    try:
        results = variant if isinstance(variant, Results) else features(sources, variant, runner)
    except USER_ERRORS as error:
        return str(error)
    return _measure(results, people, runner)


def _measure(results: Results, people: pd.Index, runner: Runner) -> _Repeat:
    add_fit(results, runner, with_checks=False)
    stopped_by = results.run["fit_skipped"] if results.run["fit_stopped"] else None
    results.fit, fit = None, results.fit  # Some results stay in memory, and their draws need not.
    failures = [*results.run["failures"], *(fit.failures if fit else ())]
    remarks = [
        *results.run["warnings"],
        *(fit.warnings if fit else ()),
        *(own["message"] for own in failures),
    ]
    return _Repeat(_measures(results, fit, people), [*remarks, *filter(None, [stopped_by])], stopped_by)


def _same_sources(earlier: Results, settings: Settings) -> Sources:
    if not settings.inputs:
        raise InputError(
            "This run was made from tables in memory, so it cannot be repeated. Run it on files."
        )
    known = inputs_of(earlier)
    if missing := [path for path in known if known[path] and not path.is_file()]:
        raise InputError(
            f"{listing(missing)}: not found. The run is repeated from its inputs, so start where it was started."
        )
    sources = find_sources(settings)
    now = {path: sources.hashes.get(path) or file_hash(path) for path in (*known, *sources.hashes)}
    if changed := [path for path in now if known.get(path) != now[path]]:
        raise InputError(
            f"{listing(changed)}: new or changed since this run. Run `gazeprep run` again first."
        )
    return sources


def _require_same_trials(earlier: Results, repeated: Results) -> None:
    """Equal files are not enough: a log may have been a table in memory, or a file may have failed."""
    before, now = (
        results.trials.groupby("participant")[["trial", "choice"]].count().apply(tuple, axis=1).to_dict()
        for results in (earlier, repeated)
    )
    if differing := [name for name in before | now if before.get(name) != now.get(name)]:
        raise InputError(
            f"The run's files no longer give the trials or choices that it has for participant {listing(differing)}. "
            "Run `gazeprep run` again first, with every input as a file."
        )


def _people_compared(results: Results, notes: list[str]) -> pd.Index:
    """The same people in every variant, so that a change in the mean is no change of sample."""
    if results.group:
        return pd.Index(results.group, name="participant")
    notes.append("The rules exclude every participant, so all of them are compared.")
    return pd.Index(results.participants["participant"])


def _variants(first: Results, base: Settings, notes: list[str]) -> Iterator[Variant]:
    if first.areas["wkt"].notna().any():
        yield from _detectors(first, notes)
        yield from _margins(base, in_degrees=all(facts["px_per_deg"] for facts in first.run["recordings"]))
    else:
        notes.append(
            "Detectors and margins were not varied: the fixations came with their areas named, and no shapes. "
            "A run on gaze positions with a layout file can vary them."
        )
    for rule in get_args(Settings.model_fields["blank_within"].annotation):
        if rule != base.blank_within:
            yield Variant(f"blank_within={rule}", {"blank_within": rule})
    # The sampler's own scatter, against which to read the other changes in theta.
    yield Variant(_ANOTHER_SEED, {"seed": base.seed + 1})


def _detectors(first: Results, notes: list[str]) -> Iterator[Variant]:
    trials = first.trials
    known = (
        trials[["effective_rate_hz", "detector_agreement"]].notna().groupby(trials["participant"]).any().all()
    )
    if not known["effective_rate_hz"]:
        notes.append("Detectors were not varied, as that needs gaze samples for every participant.")
        return
    used = {facts["fixation_source"] for facts in first.run["recordings"]}
    if "vendor" not in used and known["detector_agreement"]:
        yield Variant("fixations=vendor", {"fixations": "vendor"})
    for name in get_args(Detector):
        if name not in used:
            yield Variant(f"detector={name}", {"fixations": "detect", "detector": name})


def _margins(base: Settings, *, in_degrees: bool) -> Iterator[Variant]:
    key, sizes = ("margin_deg", _MARGINS_DEG) if in_degrees else ("margin_px", _MARGINS_PX)
    none = {"margin_px": None, "margin_deg": None}
    if base.margin_px or base.margin_deg:
        yield Variant("no margin", none)
    for size in sizes:
        if size != getattr(base, key):
            yield Variant(f"{key}={size:g}", none | {key: size})


def _measures(results: Results, fit: StudyFit | None, people: pd.Index) -> pd.Series:
    """Each participant's value of each measure, indexed by both."""
    names = [f"gaze_option_{option}" for option in results.options]
    if len(results.attributes) > 1:
        names += [*(f"gaze_attribute_{attribute}" for attribute in results.attributes), "payne_index"]
    table = results.participants.set_index("participant")[[*names, "n_dwells", "n_included"]]
    if fit:
        rows = fit.parameters[fit.parameters["parameter"].isin(["theta", "phi"])]
        label = rows["parameter"] + "_" + rows["method"]
        if "condition" in rows:
            label += ("_" + rows["condition"].astype(str)).where(rows["condition"].notna(), "")
        table = table.join(
            rows.assign(label=label).pivot(index="participant", columns="label", values="mean")
        )
    return table.reindex(people).astype(float).rename_axis(columns="measure").stack()


def _summary(participants: pd.DataFrame) -> pd.DataFrame:
    groups = participants.assign(size=participants["change"].abs()).groupby(
        ["variant", "measure"], sort=False
    )
    return groups.agg(
        mean=("value", "mean"),
        change=("change", "mean"),
        largest_change=("size", "max"),
        n=("change", "count"),
    ).reset_index()
