"""The hierarchical sampler beside its peers, in CPU seconds on one core.

    python -m benchmarks.group [PART...] [--peers DIR] [--set NAME] [--participants N]

The parts are static, exact, joint, nutpie, addm, threads, growth and variability. `--peers` holds the environments
cmdstan (conda-forge) and hssm (with hddm-wfpt); a peer that is not there is left out.
`nutpie` needs that package here.

The peers make a short run that starts inside the posterior with its scales known. Our start, warm-up and
diagnostics are counted, and theirs are not.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import maaddm_bridge
from benchmarks import cmdstan
from benchmarks.group_studies import design, simulate_study
from benchmarks.harness import print_table
from benchmarks.hierarchy_times import Tables, converged_fit, real_tables
from maaddm_bridge.engines.wiener import varied
from maaddm_bridge.inference.estimates import MIN_ESS, summarise
from maaddm_bridge.inference.group.population import Population, SharedLikelihood
from maaddm_bridge.inference.hierarchy.converging import sample
from maaddm_bridge.inference.hierarchy.priors import Hyperpriors
from maaddm_bridge.inference.hierarchy.tuning import Tuner
from tests.maaddm_bridge.single_trials import packed, point

PEER_FILES = Path(__file__).with_name("group_peers")
# Of d, t_er, sigma, theta, phi and omega: the peers centre those that the data pin down.
CENTRED = np.array([1, 1, 1, 1, 0, 0])
PEER_WARM_UP = 19
# A tree of depth 3, which is the least that NUTS builds in tens of dimensions.
LEAST_GRADIENTS_A_DRAW = 7
Row = tuple[str, str, str, str]


class Parts:
    def __init__(self, given: argparse.Namespace) -> None:
        self.given, self.stan_rate = given, np.nan

    @cached_property
    def tables(self) -> Tables:
        return real_tables(self.given.set, self.given.participants)

    def population(self, method: str, count: int | None = None) -> Population:
        study = maaddm_bridge.read_study(*self.tables, maaddm_bridge.ModelSpec())
        people = study.for_method(method)
        copies = [
            replace(people[i % len(people)], participant=f"{i:03}") for i in range(count or len(people))
        ]
        return Population(study.model, copies, method, keep_priors=True)

    def run_peer(self, name: str, **inputs: Any) -> Any:
        command = [self.given.peers / "hssm" / "bin" / "python", PEER_FILES / "run_peer.py", name]
        text = json.dumps(inputs, default=np.ndarray.tolist)
        done = subprocess.run(command, input=text, check=True, stdout=subprocess.PIPE, text=True)
        return json.loads(done.stdout.splitlines()[-1])

    def static(self) -> Iterator[Row]:
        seconds, _, ess = converged_fit(self.tables, method="static")
        yield "smallest group ESS a second, static", _rate(ess, seconds), "", ""
        peers = {"cmdstan": self._stan, "hssm": self._hssm}
        present = [name for name in peers if self.given.peers and (self.given.peers / name).exists()]
        data = self._peer_data() if present else {}
        for name in present:
            own_seconds, raw = peers[name](data)
            least, gap = _judged(raw)
            self.stan_rate = least / own_seconds if name == "cmdstan" else self.stan_rate
            theirs = f"{name}: {_rate(least, own_seconds)}; means within {gap:.2f} SD"
            yield "", "", theirs, f"{ess / seconds * own_seconds / least:.0f}x"

    def exact(self) -> Iterator[Row]:
        yield from self._against_stan("exact")

    def joint(self) -> Iterator[Row]:
        yield from self._against_stan("joint")

    def _against_stan(self, method: str) -> Iterator[Row]:
        seconds, _, ess = converged_fit(self.tables, method=method)
        work, ours = f"a converged {method} fit", f"{seconds:.0f} s (group ESS {ess:.0f})"
        if np.isnan(theirs := MIN_ESS / self.stan_rate):
            yield work, ours, "", ""
        else:
            yield work, ours, f"CmdStan, static: {theirs:.0f} s (extrapolated)", f"{theirs / seconds:.1f}x"

    def threads(self) -> Iterator[Row]:
        one, two = (converged_fit(self.tables, method="exact", threads=count)[1] for count in (1, 2))
        yield (
            "the exact fit on two threads, wall time",
            f"{two:.1f} s",
            f"one: {one:.1f} s",
            f"{one / two:.2f}x",
        )

    def nutpie(self) -> Iterator[Row]:
        """On the same posterior, partly non-centred and scaled. It is charged only the time inside the likelihood."""
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

        seconds, _, ess = converged_fit(self.tables, method="static")
        density = _Unbounded(self.population("static"))
        model = from_pyfunc(
            density.centre.size,
            lambda: density,
            lambda *_: lambda raw: {"raw": raw[:12].copy()},
            [np.dtype("float64")],
            [(12,)],
            ["raw"],
            make_initial_point_fn=lambda _: np.zeros(density.centre.size),
        )
        trace = nutpie.sample(
            model, chains=1, tune=100, draws=self.given.peer_draws, seed=1, progress_bar=False
        )
        gradients = int(trace["sample_stats"]["n_steps"].sum())
        own_seconds = gradients * density.seconds / density.calls
        least = _judged(_halves(trace["posterior"]["raw"].to_numpy().reshape(1, -1, 2, 6)))[0]
        theirs = (
            f"nutpie: {_rate(least, own_seconds)}, {gradients / self.given.peer_draws:.0f} gradients a draw"
        )
        ratio = f"{ess / seconds * own_seconds / least:.1f}x"
        yield "smallest group ESS a second, static", _rate(ess, seconds), theirs, ratio

    def addm(self) -> Iterator[Row]:
        """HSSM would take hours, so it is credited with an independent draw for every shortest trajectory."""
        rng, model = np.random.default_rng(0), {"formulas": "theta ~ rating", "add": "collapse"}
        table = design(10, 200, rng).assign(rating=rng.normal(size=2000))
        people = {"d": (4e-4, 8e-5), "t_er": (100, 30), "sigma": (0.022, 0.002), "theta": (0.4, 0.15)}
        people |= {"theta:rating": (0.1, 0.04), "collapse": (0.2, 0.03)}
        trials, dwells, _ = simulate_study(table, people, rng, **model)
        seconds, _, ess = converged_fit((trials, dwells), method="exact", **model)
        looks = dwells.dropna(subset="option").groupby(["participant", "trial"], sort=False)
        durations = [own.to_numpy() / 1000 for _, own in looks["duration_ms"]]
        gradient = self.run_peer(
            "hssm_addm_gradient",
            rt=[own.sum() for own in durations],
            side=np.where(trials["choice"] == "left", 1, -1),
            drifts=[np.where(own == "left", 1.0, -1.0) for _, own in looks["option"]],
            starts=[own.cumsum() - own for own in durations],
            bound=1.5,
            collapse=0.1,
        )
        most = 1 / (LEAST_GRADIENTS_A_DRAW * gradient)
        theirs = f"HSSM: at most {most:.2g} ({gradient:.2f} s a gradient)"
        work = "smallest group ESS a second: aDDM with a regressor and collapse, 10 x 200 trials"
        yield work, _rate(ess, seconds), theirs, f"over {ess / seconds / most:.0f}x"

    def growth(self) -> Iterator[Row]:
        costs = []
        for count in (40, 400):
            population = self.population("static", count)
            chains = Tuner(population, SharedLikelihood(population), np.random.default_rng(0)).start()
            start = time.process_time()
            chains.run(10)
            costs.append((time.process_time() - start) * 100)
        ours = f"{costs[0]:.1f} ms, {costs[1]:.1f} ms"
        yield (
            "a static sweep of four chains, 40 and 400 participants",
            ours,
            "",
            f"{costs[1] / costs[0]:.1f}x the cost",
        )

    def variability(self) -> Iterator[Row]:
        rng, n = np.random.default_rng(0), 1000
        z = rng.uniform(0.25, 0.75, n)
        trials = {"rt": np.exp(rng.uniform(np.log(0.05), np.log(6), n)), "side": rng.choice([-1.0, 1.0], n)}
        trials |= {"v": rng.uniform(-3, 3, n), "a": rng.uniform(1, 3, n), "z": z, "sv": rng.uniform(0, 2, n)}
        trials["sz"] = rng.uniform(0.01, 1.9 * np.minimum(z, 1 - z))
        theirs = np.log(self.run_peer("hddm_wfpt", **trials))
        ours = [_log_density(*trial) for trial in zip(*trials.values(), strict=True)]
        gap = f"hddm-wfpt: largest gap {np.abs(ours - theirs).max():.0e}"
        yield f"log density with sv and sz, {n:,} random trials", "", gap, ""

    def _peer_data(self) -> dict[str, Any]:
        population = self.population("static")
        density, data = _Unbounded(population), population.whole.data
        sides, seen = np.array([1, -1])[:, None], np.arange(4)
        # By cell looked at, then attribute and role: seen, other option, other attribute, diagonal.
        roles = (np.arange(2)[:, None] != seen[:, None, None] // 2) + 2 * (
            np.arange(2) != seen[:, None, None] % 2
        )
        features = np.einsum("tc,toa,coar->tar", data.shares, sides * data.values, np.eye(4)[roles])
        return {
            "n": len(data),
            "n_people": len(population.members),
            "person": np.repeat(
                np.arange(len(population.members)) + 1, [len(own.data) for own in population.members]
            ),
            "rt_s": data.rt_ms / 1000,
            "side": 1 - 2 * data.choice,
            "features": features.reshape(-1, 8),
            "spread_scale": density.spread_scale,
            "centred": CENTRED,
            "centre": density.centre,
            "scale": density.scale,
        }

    def _stan(self, data: dict[str, Any]) -> tuple[float, np.ndarray]:
        program = cmdstan.compiled(PEER_FILES / "hierarchical_maaddm.stan", self.given.peers / "cmdstan")
        start = os.times().children_user
        run = cmdstan.sample(
            program, data, {"raw": 0 * data["centre"]}, 1, PEER_WARM_UP, self.given.peer_draws
        )
        share = run.sampling_seconds / (run.sampling_seconds + run.warmup_seconds)
        raw = np.array([[run.draws[f"raw.{row}.{k}"] for k in range(1, 7)] for row in (1, 2)])
        return (os.times().children_user - start) * share, _halves(raw.transpose(2, 3, 0, 1))

    def _hssm(self, data: dict[str, Any]) -> tuple[float, np.ndarray]:
        answer = self.run_peer("hssm", **data, warmup=PEER_WARM_UP, draws=self.given.peer_draws)
        return answer["seconds"], _halves(np.array(answer["raw"]))


class _Unbounded:
    """The posterior with its gradient, in rows of means, log spreads and people that our own draws have scaled."""

    def __init__(self, population: Population) -> None:
        self._likelihood, self.spread_scale = SharedLikelihood(population), Hyperpriors(population).scale
        self.seconds, self.calls = 0.0, 0
        draws = next(sample(population, self._likelihood, np.random.default_rng(0)))[0]
        means, spreads = draws.means[:, :, None], draws.spreads[:, :, None]
        people = np.where(CENTRED, draws.points, (draws.points - means) / spreads)
        everything = np.concatenate([means, np.log(spreads), people], axis=2)
        self.centre, self.scale = everything.mean(axis=(0, 1)), everything.std(axis=(0, 1))

    def __call__(self, raw: np.ndarray) -> tuple[float, np.ndarray]:
        x = self.centre + self.scale * raw.reshape(self.centre.shape)
        spread, values = np.exp(x[1]), x[2:]
        values = np.where(CENTRED, values, x[0] + spread * values)
        scores, start = (values - x[0]) / spread, time.process_time()
        totals, (slopes,) = self._likelihood.with_gradient(values[None])
        self.seconds, self.calls = self.seconds + time.process_time() - start, self.calls + 1
        prior = x[1] - 0.5 * (spread / self.spread_scale) ** 2
        density = totals.sum() + prior.sum() - (0.5 * scores**2 + CENTRED * x[1]).sum()
        by_person = np.where(CENTRED, slopes - scores / spread, slopes * spread - scores)
        by_mean = np.where(CENTRED, scores / spread, slopes).sum(axis=0)
        by_spread = np.where(CENTRED, scores**2 - 1, slopes * spread * scores).sum(axis=0)
        by_spread += 1 - (spread / self.spread_scale) ** 2
        gradient = np.vstack([by_mean, by_spread, by_person])
        return float(density), (gradient * self.scale).ravel()


def _rate(ess: float, seconds: float) -> str:
    return f"{ess / seconds:.3g} ({ess:.0f} in {seconds:.1f} s)"


def _judged(raw: np.ndarray) -> tuple[float, float]:
    """The smallest ESS of a peer's means and spreads, and their largest distance from ours."""
    summaries = summarise("", "", {str(place): raw[..., *place] for place in np.ndindex(2, 6)}).summaries
    return min(summary.ess for summary in summaries), max(abs(summary.mean) for summary in summaries)


def _halves(chain: np.ndarray) -> np.ndarray:
    """One chain as two, which the diagnostics need."""
    return chain[0, : chain.shape[1] // 2 * 2].reshape(2, -1, *chain.shape[2:])


def _log_density(rt: float, side: float, v: float, a: float, z: float, sv: float, sz: float) -> float:
    """Per second."""
    per_ms = 0.002 / a
    density = packed([v * per_ms], [1000 * rt], int(side < 0), varied.ENGINE)
    return density.totals(point(2 / a / np.sqrt(1000), z, sv=sv * per_ms, sz=sz))[0] + np.log(1000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["static", "exact", "growth"])
    parser.add_argument("--peers", type=lambda text: Path(text).resolve())
    parser.add_argument("--set", default="yang_krajbich/food")
    parser.add_argument("--participants", type=int)
    parser.add_argument("--peer-draws", type=int, default=400)
    given = parser.parse_args()
    parts = Parts(given)
    print_table(
        ["work", "ours", "peer", "ratio"], (row for part in given.parts for row in getattr(parts, part)())
    )


if __name__ == "__main__":
    main()
