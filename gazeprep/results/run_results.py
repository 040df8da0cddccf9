"""What a run gives: the tables of an output folder."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

import maaddm_bridge
from gazeprep.core.account import account_table
from gazeprep.core.arrays import codes, trial_rows
from gazeprep.core.errors import InputError, Unavailable, listing
from gazeprep.features import ValueScale, scale_values, who_counts
from gazeprep.features.exclusions import SLOW_RT, absent_options, cell_columns, cell_values
from gazeprep.figures.charts import Chart, Panel, with_errors
from gazeprep.results.showing import as_html, as_text, drawn
from gazeprep.results.study_fit import StudyFit
from gazeprep.settings import Settings, load_settings

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure

_MAX_SCANPATHS = 6
_MIN_WAIT_MS = 2500.0
_UNTIMED_MODEL = "`--model gla` needs no times."
TABLES = ("trials", "dwells", "fixations", "transitions", "participants", "areas")
_LONG_TABLES = ("dwells", "fixations", "transitions")
_MANY_FIXATIONS = 200_000


@dataclass(eq=False, repr=False)
class Results:
    """A study's tables, its fit (None without one) and the record of its run, as in `run.json`.

    docs/outputs.md describes every column. A table is an attribute or an item: `results["trials"]`.
    """

    trials: pd.DataFrame
    dwells: pd.DataFrame
    fixations: pd.DataFrame
    transitions: pd.DataFrame
    participants: pd.DataFrame
    areas: pd.DataFrame
    run: dict[str, Any]
    fit: StudyFit | None = None
    account: pd.DataFrame = field(default_factory=lambda: account_table(()))

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(self.run["options"])

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(self.run["attributes"])

    @property
    def group(self) -> list[str]:
        """The participants who count in a group result: those who are not excluded, or a run's only one."""
        return who_counts(self.participants)

    @property
    def verdict(self) -> dict[str, Any]:
        """Whether the run can be used: `level`, `headline`, `findings`, the word on the `fit`, and `advice`."""
        return dict(self.run.get("verdict") or {})

    @property
    def why_no_group(self) -> str | None:
        """A sentence with the cause and the remedy, where nobody counts."""
        if self.group:
            return None
        return (
            f"Every participant is excluded ({listing(self.participants['exclusion_reason'].unique(), 3)}), so "
            "there is no group result. Change the limits under [exclusions] in study.toml, or run again with "
            "`--exclude none`."
        )

    @cached_property
    def settings(self) -> Settings:
        """The settings that were in force."""
        return load_settings(base=self.run["settings"])

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in (*TABLES, "account"):
            raise KeyError(f"There is no table {name!r}. The tables are {listing(TABLES)} and account.")
        return getattr(self, name)

    @property
    def is_large(self) -> bool:
        """Whether the tables take more memory than a recording does."""
        return bool(self.trials["n_fixations"].sum() > _MANY_FIXATIONS)

    @contextmanager
    def long_tables_on_disk(self) -> Iterator[None]:
        """Keep a large study's gaze tables out of memory for a while. Each use of one reads it anew."""
        if not self.is_large:
            yield
            return
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            try:
                with suppress(OSError):  # On a full disk they stay where they are.
                    for name in _LONG_TABLES:
                        self[name].to_pickle(Path(folder, name))
                        vars(self)[f"_{name}_file"] = Path(folder, name)
                        delattr(self, name)
                yield
            finally:
                gc.collect()  # What was made from them holds cycles.
                for name in _LONG_TABLES:
                    setattr(self, name, self[name])
                    vars(self).pop(f"_{name}_file", None)

    if not TYPE_CHECKING:  # which would take any name for an attribute

        def __getattr__(self, name: str) -> pd.DataFrame:
            path = vars(self).get(f"_{name}_file")
            return pd.read_pickle(path) if path else object.__getattribute__(self, name)

    def __repr__(self) -> str:
        return as_text(*self._shown())

    def _repr_html_(self) -> str:
        return as_html(*self._shown())

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        people, trials = self.participants, self.trials
        lines = [
            f"Results of {len(people)} participant(s), {people['excluded'].sum()} excluded; "
            f"{len(trials):,} trials, {trials['excluded'].sum():,} excluded.",
            *([f"Verdict: {self.verdict['headline']}."] if self.verdict else []),
        ]
        if self.fit is None:
            return [*lines, f"Not fitted. {self.run.get('fit_skipped') or ''}"], pd.DataFrame()
        on_fit, table = self.fit._shown()
        return [*lines, *filter(None, map(self.verdict.get, ("fit", "advice"))), *on_fit], table

    def summary(self) -> pd.DataFrame:
        """The main results as one table.

        Returns
        -------
        pandas.DataFrame
            The fit's `summary` or, without a fit, each participant's counts, main measures and exclusion.
        """
        if self.fit:
            return self.fit.summary()
        main = "^(participant|n_trials|n_included|rt_ms|n_dwells|gaze_(option|attribute)_.*|payne_index|exclu.*)$"
        return self.participants.filter(regex=main).dropna(axis="columns", how="all")

    def plot(
        self,
        kind: Literal["estimates", "shares", "heat_map", "scanpaths"] | None = None,
        *,
        participant: str | None = None,
        trials: Sequence[int] = (),
    ) -> Figure:
        """Draw the estimates, or the gaze in the included trials.

        Parameters
        ----------
        kind
            By default `estimates` if there are any, and else `shares`: of the gaze, by cell.
        participant
            Whose gaze. By default the group's.
        trials
            Only these trial numbers, included or not. Of more than six, `scanpaths` shows an even spread.

        Returns
        -------
        matplotlib.figure.Figure
            It shows in a notebook, and saves with `savefig`.

        Raises
        ------
        InputError
            If the results hold nothing of that kind.
        """
        kind = kind or ("estimates" if self.fit and self.fit.group and not participant else "shares")
        if kind != "estimates":
            return drawn(gaze_chart(self, kind, participant=participant, trials=trials))
        if self.fit is None:
            raise InputError(f"There are no estimates to draw. {self.run['fit_skipped'] or ''}")
        rows = self.fit.parameters
        if participant is None:
            return self.fit.plot()
        own = rows[rows["participant"] == str(participant)].assign(excluded=False)
        if own.empty:
            raise InputError(
                f"Participant {participant} has no estimates. These do: {listing(rows['participant'].unique())}."
            )
        return replace(self.fit, parameters=own, tables={}).plot()

    def to_arviz(self, method: str | None = None) -> xarray.DataTree:
        """The fit's draws, for ArviZ's plots and diagnostics.

        Parameters
        ----------
        method
            By default the last that was fitted.

        Returns
        -------
        xarray.DataTree
            As `maaddm_bridge.to_arviz` gives it.

        Raises
        ------
        InputError
            If there is no fit.
        ModelError
            If there are no draws by that method, or ArviZ is not installed.
        """
        if self.fit is None:
            raise InputError(f"There is no fit, and so there are no draws. {self.run['fit_skipped'] or ''}")
        return self.fit.to_arviz(method)

    @property
    def value_scale(self) -> ValueScale | None:
        """The map from the log's values to the model's; None without values."""
        return self.run["value_scale"] and ValueScale.from_record(self.run["value_scale"])

    def with_fit(self, fit: StudyFit | None) -> Results:
        """A copy with another fit."""
        copy = replace(self, fit=fit, run=dict(self.run))
        copy.settings = self.settings
        return copy

    def rescaled(self, settings: Settings) -> Results:
        """A copy with no fit, under settings of the model and the value scale, from which the scale is set anew."""
        trials, scale = scale_values(self.trials, self.group, self.options, self.attributes, settings)
        copy = replace(
            self, trials=trials, fit=None, run=self.run | {"value_scale": scale and scale.record()}
        )
        copy.settings = settings
        return copy

    def missing_for_fit(self) -> str | None:
        """A sentence that names what the model needs and the data lack, or None."""
        values = cell_columns("value", self.options, self.attributes)
        known = self.trials.reindex(columns=["choice", "rt_ms", *values]).notna().any()
        missing = list(known.index[~known])
        durations = self.dwells["duration_ms"]
        only_order = len(durations) > 0 and durations.isna().all()
        wait_ms = self._enforced_wait_ms()
        # Loading a model takes a moment, so it is asked only where its needs decide.
        if missing == ["rt_ms"] or (not missing and (only_order or wait_ms)):
            model = maaddm_bridge.build_model(self.settings, self.options, self.attributes)
            if only_order and model.needs_durations:
                return f"This model needs the looks' durations, and they have only an order. {_UNTIMED_MODEL}"
            if wait_ms and model.needs_rt:
                return (
                    f"This model needs free response times, and these all begin at about {wait_ms:.0f} ms, as when "
                    f"the display sets the viewing time. {_UNTIMED_MODEL} See also `--response interrogation`."
                )
            missing = missing if model.needs_rt else []
        if not missing:
            return None
        return (
            f"A fit needs the columns {listing(missing, most=12)}. Give them in a log with --behavior or as "
            "TRIAL_VARs; other names are mapped under [log.columns] in study.toml."
            + (f" {_UNTIMED_MODEL}" if missing == ["rt_ms"] else "")
        )

    def _enforced_wait_ms(self) -> float | None:
        """Free decisions that take seconds vary widely. These responses came soon after a wait, if there is one."""
        rts = self.trials["rt_ms"].groupby(self.trials["participant"])
        earliest, usual = rts.quantile(0.05), rts.median()
        waits = (earliest > _MIN_WAIT_MS) & (earliest > 0.85 * usual)
        if waits.any():  # Only then is it worth loading the models.
            waits &= rts.count() >= maaddm_bridge.MIN_TRIALS
        return float(earliest.median()) if waits.mean() > 0.5 else None

    def model_tables(self, *, with_slow: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The included trials, with their values on the model's scale, and their dwells.

        Trials without gaze cannot be modelled, nor those without a response unless there is a deadline.
        Excluded participants stay in. A `utility` gets the log's own values.

        Parameters
        ----------
        with_slow
            Keep the trials whose only flag is an RT above `rt_limit_ms`, for a fit that censors them there.

        Returns
        -------
        trials, dwells
            As the functions of `maaddm_bridge` take them.

        Raises
        ------
        InputError
            If the data lack what the model needs, or the value scale is in doubt.
        """
        if problem := self.missing_for_fit() or self.run["value_scale"]["problem"]:
            raise InputError(problem)
        values = cell_values(self.trials, self.options, self.attributes)
        assert values is not None
        absent = absent_options(self.trials, values, self.options)
        raw, scaled = (cell_columns(prefix, self.options, self.attributes) for prefix in ("value", "scaled"))
        unscaled = self.trials[scaled].isna().to_numpy().reshape(values.shape).any(axis=2)
        is_slow = self.trials["exclusion_reason"] == SLOW_RT
        usable = (~self.trials["excluded"] | (is_slow & with_slow)) & (self.trials["n_dwells"] > 0)
        usable &= ~(unscaled & ~absent).any(axis=1)
        if self.settings.deadline_ms is None:
            usable &= self.trials["choice"].notna()
        trials = self.trials[usable].reset_index(drop=True)
        if not self.settings.utility:
            trials[raw] = trials[scaled]
        dwells = self.dwells
        row = trial_rows(dwells, self.trials)
        if absent.any():
            # A look at the place of an option that is not on offer is a blank.
            option = codes(dwells["option"], self.options)
            stray = absent[row, option] & (option >= 0)
            dwells = dwells.assign(
                option=dwells["option"].mask(stray), attribute=dwells["attribute"].mask(stray)
            )
        return trials.drop(columns=scaled), dwells[usable.to_numpy()[row]].reset_index(drop=True)


def gaze_chart(
    results: Results, kind: str, *, participant: str | None = None, trials: Sequence[int] = ()
) -> Chart:
    """What `Results.plot` draws of the gaze, as data."""
    from gazeprep.figures import gaze  # It loads shapely, which a run on labelled tables does not need.

    if kind not in ("shares", "heat_map", "scanpaths"):
        raise InputError(f"There is no plot {kind!r}. Choose from estimates, shares, heat_map and scanpaths.")
    rows = results.trials["participant"].isin(results.group if participant is None else [str(participant)])
    rows = np.flatnonzero(
        rows & (results.trials["trial"].isin(trials) if trials else ~results.trials["excluded"])
    )
    if not len(rows):
        raise Unavailable(
            (participant is None and results.why_no_group)
            or f"There is no such trial to draw. The participants are {listing(results.participants['participant'])}."
        )
    if kind == "shares":
        cells = [f"{option} {attribute}" for option in results.options for attribute in results.attributes]
        columns = cell_columns("gaze", results.options, results.attributes)
        means = results.trials.iloc[rows].groupby("participant")[columns].mean()
        bars = with_errors("bars", range(len(cells)), pd.DataFrame({"y": means.mean(), "se": means.sem()}))
        labels = cells if len(results.attributes) > 1 else results.options
        return Chart("Gaze by cell", [Panel([bars], y_label="Share of the gaze", categories=labels)])
    if kind == "scanpaths":
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MAX_SCANPATHS)).astype(int)]
    fixations = results.fixations[np.isin(trial_rows(results.fixations, results.trials), rows)]
    return (gaze.heat_map if kind == "heat_map" else gaze.scanpath)(fixations, results.areas, results.run)
