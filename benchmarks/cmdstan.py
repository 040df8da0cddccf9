"""Running a Stan program with the CmdStan of a conda environment."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class StanRun:
    draws: dict[str, np.ndarray]  # chain, draw
    warmup_seconds: float  # summed over the chains, which run one after another
    sampling_seconds: float


def compiled(program: Path, environment: Path) -> Path:
    """The executable, built once and kept in the environment."""
    source = environment / "programs" / program.name
    if not source.exists() or source.read_bytes() != program.read_bytes():
        source.parent.mkdir(exist_ok=True)
        shutil.copy(program, source)
    make = ["make", "-C", environment / "bin" / "cmdstan", source.with_suffix("")]
    subprocess.run(["micromamba", "run", "-p", environment, *make], check=True, capture_output=True)
    return source.with_suffix("")


def sample(
    executable: Path, data: dict[str, Any], inits: dict[str, Any], chains: int, warmup: int, draws: int
) -> StanRun:
    tables, seconds = [], np.zeros(2)
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (("data", data), ("inits", inits)):
            Path(folder, f"{name}.json").write_text(
                json.dumps(content, default=np.ndarray.tolist), encoding="utf-8"
            )
        for chain in range(chains):
            arguments = f"sample num_warmup={warmup} num_samples={draws} data file=data.json init=inits.json"
            command = [executable, *arguments.split(), "random", f"seed={chain + 1}"]
            printed = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
            seconds += [
                float(text) for text in re.findall(r"([\d.e-]+) seconds \((?:Warm-up|Sampling)\)", printed)
            ]
            tables.append(pd.read_csv(Path(folder, "output.csv"), comment="#"))
    names = [name for name in tables[0] if not name.endswith("__")]
    return StanRun({name: np.array([table[name] for table in tables]) for name in names}, *seconds)
