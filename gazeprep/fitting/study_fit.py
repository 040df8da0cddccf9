"""A study's fit, and the `fit/` folder that holds it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gazeprep.errors import InputError
from gazeprep.fitting.draws import Draws, Key, StoredDraws, file_names, write_draws
from gazeprep.output import write_table
from maaddm_bridge.spec import GROUP

_RECORD, _DRAWS, _PARAMETERS = "fit.json", "draws", "parameters"
_FACTS = ("model", "description", "estimation", "meanings", "priors", "failures", "warnings")


@dataclass(eq=False, repr=False)
class StudyFit:
    """docs/fitting.md describes the columns of `parameters`."""

    parameters: pd.DataFrame
    draws: Mapping[Key, Draws]  # by participant and method
    tables: dict[str, pd.DataFrame]  # where they exist: spreads, contrasts, model_check
    model: str
    description: str  # the model, in a line
    estimation: str  # how it was fitted, in a sentence or two
    meanings: dict[str, str]  # by parameter
    priors: dict[str, dict[str, str]]  # by method and parameter, in words
    failures: list[dict[str, str]]  # participant, method, message
    warnings: list[str]

    def __repr__(self) -> str:
        return f"<StudyFit: {self.description}; {', '.join(self.methods)}>"

    @property
    def methods(self) -> list[str]:
        return list(self.parameters["method"].unique())

    def overview(self) -> pd.DataFrame:
        """`method, parameter, [condition,] mean, n`, and either `low, high` or `sd`.

        These are a hierarchy's group means or a lone participant's estimates, with their HDIs, and otherwise
        the mean over the participants who are not excluded, with the SD between them.
        """
        rows = self.parameters
        keys = [key for key in ("method", "parameter", "condition") if key in rows]
        people = rows[(rows["participant"] != GROUP) & ~rows["excluded"]]
        count = people["participant"].nunique()
        for single in (rows[rows["participant"] == GROUP], people if count else rows):
            if single["participant"].nunique() == 1:
                table = single[[*keys, "mean", "hdi_low", "hdi_high"]].assign(n=max(count, 1))
                return table.rename(columns={"hdi_low": "low", "hdi_high": "high"}).reset_index(drop=True)
        means = people.groupby(keys, sort=False, dropna=False)["mean"]
        return means.agg(mean="mean", sd="std", n="size").reset_index()

    def group_means(self) -> pd.DataFrame:
        """The `overview`, in which a mean over participants also has its 95% confidence interval."""
        table = self.overview()
        if "sd" not in table:
            return table
        from scipy.special import stdtrit

        margin = stdtrit(table["n"] - 1, 0.975) * table["sd"] / table["n"] ** 0.5
        return table.assign(low=table["mean"] - margin, high=table["mean"] + margin, n=table.pop("n"))

    def write(self, folder: Path) -> None:
        for name, table in {_PARAMETERS: self.parameters, **self.tables}.items():
            write_table(table, folder / name)
        names = file_names(self.draws)
        for key, name in names.items():
            (folder / _DRAWS).mkdir(exist_ok=True)
            write_draws(self.draws[key], folder / _DRAWS / name)
        record = {name: getattr(self, name) for name in _FACTS} | {
            "tables": list(self.tables),
            "draws": [{"participant": key[0], "method": key[1], "file": name} for key, name in names.items()],
        }
        (folder / _RECORD).write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> StudyFit:
        try:
            record = json.loads((folder / _RECORD).read_text(encoding="utf-8"))
            return cls(
                pd.read_parquet(folder / f"{_PARAMETERS}.parquet"),
                StoredDraws(
                    folder / _DRAWS, [(own["participant"], own["method"]) for own in record["draws"]]
                ),
                {name: pd.read_parquet(folder / f"{Path(name).name}.parquet") for name in record["tables"]},
                **{name: record[name] for name in _FACTS},
            )
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(
                f"{folder} is incomplete or damaged. Delete it, and run `gazeprep fit` again."
            ) from None
