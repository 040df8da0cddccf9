"""Load each export in the package it is for, and read the output folder with the manual's R recipe.

The data are the food set of Yang & Krajbich. Under a model in which value attracts choice, each package's
own likelihood must prefer the export to the same data with every choice reversed.

    python -m benchmarks.exports --peers DIR

DIR holds an environment per package: hssm, hddm, glambox, exports (PyDDM and aDDM-Toolbox) and r.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gazeprep
from benchmarks.harness import SHARED, print_table
from gazeprep.exports import export

# Each runs after the export's load.py, and prints the log-likelihood as exported and reversed.
CHECKS = {
    "hssm": (
        "hssm",
        """
from hssm.likelihoods.analytical import logp_ddm
drift = 0.3 * (data["attended"] + 0.4 * data["unattended"]).to_numpy()
for sign in (1, -1):
    print(logp_ddm((data[["rt", "response"]] * [1, sign]).to_numpy(), drift, 1.3, 0.5, 0.2).eval().sum())
""",
    ),
    "hssm-addm": (
        "hssm",
        """
from hssm.addm.likelihoods.builder import make_addm_logp_func
rows = model.data.iloc[:100]
extra = model._addm_extra_fields_data(rows)
for sign in (1, -1):
    observed = (rows[["rt", "response"]] * [1, sign]).to_numpy()
    print(make_addm_logp_func()(observed, 0.4, 0.15, 1.8, 0.0, 0.0, 0.0, *extra).sum())
""",
    ),
    "hddm": (
        "hddm",
        """
hddm.HDDMStimCoding(data.dropna(subset=["stim"]), stim_col="stim", split_param="v")
drift = 0.3 * (data["attended"] + 0.4 * data["unattended"]).values
signed = hddm.utils.flip_errors(data)["rt"].values
for sign in (1, -1):
    trials = zip(signed[:, None] * sign, drift)
    print(sum(hddm.wfpt.wiener_like(rt, v, 0, 2.6, 0.5, 0, 0.2, 0, 1e-8) for rt, v in trials))
""",
    ),
    "pyddm": (
        "exports",
        """
model.set_model_parameters([0.15, 0.4, 0.6])
for rows in (data[:30], data[:30].assign(choice=1 - data["choice"])):
    some = pyddm.Sample.from_pandas_dataframe(rows, "rt", "choice", choice_names=("upper", "lower"))
    print(-pyddm.get_model_loss(model, some))
""",
    ),
    "glambox": (
        "glambox",
        """
import numpy as np, theano
theano.config.cxx = ""
for rows in (data, data.assign(choice=1 - data["choice"])):
    model = glambox.GLAM(data=rows[rows["subject"] == 0])
    model.make_model(kind="individual")
    print(model.model[0].observed_RVs[0].logp(model.model[0].test_point))
""",
    ),
    "addm-toolbox": (
        "exports",
        """
import numpy as np
trials = next(iter(data.values()))[:60]
for _ in range(2):
    print(sum(np.log(model.get_trial_likelihood(trial)) for trial in trials))
    for trial in trials:
        trial.choice *= -1
""",
    ),
}


def in_packages(
    results: gazeprep.Results, folder: Path, peers: Path, names: list[str]
) -> Iterator[list[str]]:
    for name in names:
        environment, check = CHECKS[name]
        loader = export(results, name).write(folder) / "load.py"
        program = f"import runpy\nglobals().update(runpy.run_path({str(loader)!r}))\n{check}"
        printed = _run([peers / environment / "bin" / "python", "-c", program], folder)
        exported, reversed_ = map(float, re.findall(r"^-?\d+\.\d+$", printed, re.MULTILINE)[-2:])
        yield [name, f"{exported:.0f}", f"{reversed_:.0f}", "yes" if exported > reversed_ else "NO"]


def r_recipe(folder: Path, peers: Path) -> str:
    manual = (Path(__file__).parents[1] / "docs" / "exports.md").read_text(encoding="utf-8")
    script = folder.parent / "recipe.R"
    script.write_text("\n".join(re.findall(r"```r\n(.*?)```", manual, re.DOTALL)), encoding="utf-8")
    return _run([peers / "r" / "bin" / "Rscript", script], folder.parent)


def _run(command: list[str | Path], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=[*CHECKS, "r"], default=[*CHECKS, "r"])
    arguments = parser.parse_args()
    food, peers = SHARED / "choice" / "yang_krajbich" / "food", arguments.peers.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "gazeprep-out"
        results = gazeprep.run(
            food / "fixations.csv.gz",
            behavior=food / "trials.csv.gz",
            out=folder,
            no_fit=True,
            no_report=True,
        )
        # Some of the packages take minutes to build a model of everyone.
        results.participants.loc[3:, ["excluded", "exclusion_reason"]] = [True, "not needed here"]
        names = [name for name in arguments.only if name in CHECKS]
        header = ["format", "log-likelihood as exported", "choices reversed", "coding right"]
        print_table(header, in_packages(results, folder, peers, names))
        if "r" in arguments.only:
            print(r_recipe(folder, peers))


if __name__ == "__main__":
    main()
