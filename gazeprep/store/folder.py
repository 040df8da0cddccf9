"""The output folder of a run."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from gazeprep.core.errors import InputError
from gazeprep.core.process import release_free_memory
from gazeprep.core.versions import require_known_format
from gazeprep.results import TABLES, Results, StudyFit
from gazeprep.store.draws import StoredDraws, file_names, write_draws
from gazeprep.store.migrating import upgraded_record
from gazeprep.store.replacing import of_any_length, settled, updating
from gazeprep.store.tables import read_table, write_table

RUN_RECORD, REPORT, FIT, _ACCOUNT = "run.json", "report.html", "fit", "account"
_FIT_RECORD, _DRAWS, _PARAMETERS = "fit.json", "draws", "parameters"
_FACTS = [field.name for field in fields(StudyFit) if field.name not in (_PARAMETERS, _DRAWS, "tables")]
Renderer = Callable[[Results], str]  # makes the report page


def save(results: Results, folder: Path, *, render: Renderer | None) -> None:
    """Replace whatever gazeprep wrote in the folder before."""
    with updating(folder, replaces=None) as stage, ThreadPoolExecutor(1) as thread:
        writes = [
            thread.submit(lambda name: write_table(results[name], stage / name), name) for name in TABLES
        ]
        if results.is_large:  # Memory would hold the long tables twice.
            wait(writes)
            release_free_memory()
        _write_fit_and_record(results, stage, render=render)
        for write in writes:
            write.result()


def save_fit(results: Results, folder: Path, *, render: Renderer | None) -> None:
    """Replace a folder's fit, with the record and the report that describe it. Analyses of the old fit go."""
    with updating(folder, replaces=[FIT, REPORT, "analysis"]) as stage:
        _write_fit_and_record(results, stage, render=render)


def _write_fit_and_record(results: Results, stage: Path, *, render: Renderer | None) -> None:
    if results.fit:
        (stage / FIT).mkdir()
        write_fit(results.fit, stage / FIT)
    write_table(results.account, stage / _ACCOUNT)
    if render:
        (stage / REPORT).write_text(render(results), encoding="utf-8")
    (stage / RUN_RECORD).write_text(json.dumps(results.run, indent=1, ensure_ascii=False), encoding="utf-8")


def open_results(source: Results | str | os.PathLike[str]) -> Results:
    """Results as they are, or those of an output folder."""
    return source if isinstance(source, Results) else load(source)


def load(folder: str | os.PathLike[str]) -> Results:
    """Open an output folder that this or an earlier release wrote."""
    folder = Path(folder)
    with settled(folder):
        stored = _read_record(folder)
        names = [*TABLES, _ACCOUNT] if stored["format_version"] > 1 else TABLES
        tables = {name: _read_table(folder / f"{name}.parquet") for name in names}
        results = Results(**tables, run=(run := upgraded_record(stored)))
        if not run["fit_skipped"]:
            results.fit = _read_fit(of_any_length(folder) / FIT)
    return results


def _read_record(folder: Path) -> dict[str, Any]:
    path = folder / RUN_RECORD
    try:
        run = json.loads((of_any_length(folder) / RUN_RECORD).read_text(encoding="utf-8"))
    except OSError:
        raise InputError(
            f"{folder} is not an output folder: it has no {RUN_RECORD}. Give the folder that `gazeprep run` wrote."
        ) from None
    except ValueError as error:
        raise InputError(
            f"{path} is damaged ({error}). Run `gazeprep run` again to rebuild the folder."
        ) from None
    require_known_format(run.get("format_version") if isinstance(run, dict) else None, path)
    return dict(run)


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return read_table(of_any_length(path.parent) / path.name)
    except (OSError, ValueError):
        raise InputError(
            f"{path} is missing or damaged. Run `gazeprep run` again to rebuild the folder."
        ) from None


def write_fit(fit: StudyFit, folder: Path) -> None:
    for name, table in {_PARAMETERS: fit.parameters, **fit.tables}.items():
        write_table(table, folder / name)
    names = file_names(fit.draws)
    for key, name in names.items():
        (folder / _DRAWS).mkdir(exist_ok=True)
        write_draws(fit.draws[key], folder / _DRAWS / name)
    record = {name: getattr(fit, name) for name in _FACTS} | {
        "tables": list(fit.tables),
        "draws": [{"participant": key[0], "method": key[1], "file": name} for key, name in names.items()],
    }
    (folder / _FIT_RECORD).write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")


def _read_fit(folder: Path) -> StudyFit:
    try:
        record = json.loads((folder / _FIT_RECORD).read_text(encoding="utf-8"))
        return StudyFit(
            read_table(folder / f"{_PARAMETERS}.parquet"),
            StoredDraws(folder / _DRAWS, [(own["participant"], own["method"]) for own in record["draws"]]),
            {name: read_table(folder / f"{Path(name).name}.parquet") for name in record["tables"]},
            **{name: record[name] for name in _FACTS if name in record},
        )
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder} is incomplete or damaged. Delete it, and run `gazeprep fit` again."
        ) from None
