"""What the modelling commands work on: an output folder, a fixation table with its log, or a log alone."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gazeprep import output
from gazeprep.errors import InputError, listing
from gazeprep.fitting.results import excluded_participants
from gazeprep.fitting.study_fit import StudyFit
from gazeprep.results import Results
from gazeprep.settings import Settings, load_settings
from gazeprep.settings.features import DwellSettings, FeatureSettings
from gazeprep.settings.fitting import FitSettings
from gazeprep.settings.study import DEFAULT_OUT

# The run's own fit settings, kept in run.json once a refit has put others in force.
AS_RUN = "fit_settings_of_run"
ADJUSTABLE = (*FitSettings.model_fields, "seed", "jobs", "scheduler", "no_report")


@dataclass(frozen=True)
class Source:
    trials: pd.DataFrame
    dwells: pd.DataFrame | None
    excluded: list[str]
    settings: Settings
    out: Path
    results: Results | None = None  # None for a log alone
    in_place: bool = False  # `out` is the folder that the results came from

    @property
    def keywords(self) -> dict[str, Any]:
        """The seed and the model, for the functions of `maaddm_bridge`."""
        return self.settings.model_keywords() | {"seed": self.settings.seed}

    @property
    def fit(self) -> StudyFit | None:
        """The folder's fit, unless it is of another model."""
        fit = self.results.fit if self.results else None
        return fit if fit and fit.model == self.settings.model else None

    @property
    def anyone_included(self) -> bool:
        return bool(self.excluded) and not self.trials["participant"].isin(self.excluded).all()


def open_source(path: Path, config: Path | None, *, as_fitted: bool = False, **flags: Any) -> Source:
    """Open an input under the study file and flags.

    In a folder these change the settings of its run, so that one refit's flags do not leak into the next; or,
    if `as_fitted`, the settings of its present fit.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist. Give an output folder of `gazeprep run`, or a table.")
    if path.is_dir() and flags.get("behavior") is None:
        results = output.load(path)
        settings = _settings_of_folder(results, config, as_fitted, flags)
        out = flags.get("out") or path
    else:
        settings = load_settings(config, base={"out": DEFAULT_OUT}, inputs=[path], **flags)
        out = settings.out or DEFAULT_OUT
        if settings.behavior is None or settings.behavior.resolve() == path.resolve():
            output.check_writable(out)
            return Source(_read_log(path), None, [], settings, out)
        from gazeprep.study import run_study

        results = run_study(settings.model_copy(update={"out": None, "no_fit": True}))
        settings = settings.model_copy(update={"deadline_ms": results.settings.deadline_ms})
    output.check_writable(out)
    in_place = out.resolve() == path.resolve()
    return Source(
        *results.model_tables(with_slow=True),
        excluded_participants(results),
        settings,
        out,
        results,
        in_place,
    )


def _settings_of_folder(
    results: Results, config: Path | None, as_fitted: bool, flags: dict[str, Any]
) -> Settings:
    base = results.run["settings"] | ({} if as_fitted else results.run.get(AS_RUN, {}))
    before, after = load_settings(base=base), load_settings(config, base=base, **flags)
    earlier = [*FeatureSettings.model_fields, *DwellSettings.model_fields]
    if results.trials["choice"].isna().any() and before.deadline_ms is None:
        earlier.append("deadline_ms")
    if changed := [key for key in earlier if getattr(before, key) != getattr(after, key)]:
        raise InputError(
            f"{listing(changed)} decides the trials and values that the folder holds, so it cannot change here. "
            "Set it in study.toml and use `gazeprep run` again."
        )
    return before.model_copy(update={key: getattr(after, key) for key in ADJUSTABLE})


def _read_log(path: Path) -> pd.DataFrame:
    """A log with the plain column names. Its values are taken as they are."""
    from gazeprep.readers import read_sheet, to_numbers

    log = read_sheet(path, expect=("participant", "trial", "choice")).rename(
        columns=lambda name: str(name).strip().lower()
    )
    if "option" in log and "duration_ms" in log:
        raise InputError(f"{path} is a table of fixations. Give its log too, with --behavior.")
    for name in log.columns.difference(["participant", "choice"]):
        with suppress(InputError):
            log[name] = to_numbers(log[name])
    return log
