"""Fit the default detector's constants to human coding, and cross-validate by participant.

    python -m benchmarks.detection_fit

Prints the out-of-fold scores, then the constants for gazeprep/detection/constants.py. About 3 minutes.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.detection_sets import NAMES, CodedSet, Scorer, degraded, load_set, print_scores, score
from gazeprep.detection.adaptive import find_fixations
from gazeprep.detection.constants import Constants
from gazeprep.detection.trace import make_trace

FOLDS, GENERATIONS, POPULATION = 5, 150, 32
# The Lund recordings make three of the six sets, so the two other adult sources count double.
WEIGHTS = {"hooge_adult": 2.0, "irf": 2.0}
DEGRADED_WEIGHT = 0.3
# The cost, in kappa plus F1, of moving one constant by a factor of e from its starting value.
PULL = 0.0005

# Round guesses, from which every fold starts afresh.
START = Constants(
    noise_memory_ms=200,
    find_window_ms=6,
    find_window_per_noise=40,
    find_sds=5,
    compare_ms=50,
    shift_sds=4,
    shift_jitters=2,
    hidden_window_ms=120,
    hidden_deg=1,
    hidden_sds=4,
    edge_window_ms=4,
    edge_window_per_noise=15,
    onset_deg_s=20,
    onset_sds=1.5,
    offset_deg_s=15,
    offset_sds=2,
    settle_ms=8,
    onset_smear=0.5,
    offset_smear=0.5,
    onset_margin_ms=2,
    offset_margin_ms=4,
    lead_ms=5,
    tail_ms=10,
    longest_gap_ms=100,
    after_loss_ms=20,
    shortest_fixation_ms=40,
    fastest_glide_deg_s=15,
)


class Case:
    """A set's recordings end to end with pauses between, so that one call detects in them all."""

    def __init__(self, coded: CodedSet) -> None:
        number = pd.factorize(coded.samples["recording"])[0]
        joined = coded.samples.assign(time_ms=coded.samples["time_ms"] + 1e6 * number)
        self.trace = make_trace(joined, coded.screen)
        self.rows = np.searchsorted(self.trace.time_ms, self.trace.seen_ms)
        self.px_per_deg = coded.screen.px_per_deg
        self.scorer = Scorer(coded)
        self.weight = WEIGHTS.get(coded.name, 1.0 if coded.name in NAMES else DEGRADED_WEIGHT)

    def merit(self, constants: Constants) -> float:
        first, last = find_fixations(self.trace, self.px_per_deg, constants)
        return self.scorer(self.rows[first], self.rows[last] + 1).sum()


def fit(sets: list[CodedSet]) -> Constants:
    """Maximise kappa plus F1 by an evolution strategy on the constants' logarithms."""
    cases = [Case(coded) for coded in sets]
    start = np.log(START)

    def merit(point: np.ndarray) -> float:
        constants = Constants(*np.exp(point).tolist())
        merits = [case.merit(constants) for case in cases]
        return np.average(merits, weights=[case.weight for case in cases]) - PULL * np.sum(
            (point - start) ** 2
        )

    rng, centres, spread = np.random.default_rng(0), [start], np.full(len(start), 0.3)
    ranks = np.log(POPULATION / 2 + 0.5) - np.log(np.arange(1, POPULATION // 2 + 1))
    ranks /= ranks.sum()
    for _ in range(GENERATIONS):
        draws = rng.normal(size=(POPULATION // 2, len(start)))
        draws = np.vstack([draws, -draws])
        best = draws[np.argsort([-merit(centres[-1] + spread * draw) for draw in draws])[: len(ranks)]]
        centres.append(centres[-1] + spread * (ranks @ best))
        # The spread stays wide: a broad optimum carries over to other people, and a sharp one does not.
        spread = np.clip(0.99 * spread * np.exp(0.12 * (ranks @ best**2 - 1)), 0.06, 0.5)
    return Constants(
        *(float(f"{value:.3g}") for value in np.exp(np.mean(centres[-GENERATIONS // 3 :], axis=0)))
    )


def fold_of(coded: CodedSet) -> np.ndarray:
    """Lund's names begin with the participant. IRF has one recording each; Hooge's files name nobody."""
    names = coded.samples["recording"].astype(str)
    return pd.factorize(names.str[:4] if coded.name.startswith("lund") else names)[0] % FOLDS


def main() -> None:
    sets = [load_set(name) for name in NAMES]
    lund, adult, infant = sets[:3]
    sets += [
        degraded(lund, every=8, noise_deg=0.15),
        degraded(lund, every=8, noise_deg=0.4),
        degraded(lund, every=4, noise_deg=0.25),
        degraded(lund, every=2, noise_deg=0.1, smoothing=3),
        degraded(adult, every=5, noise_deg=0.05),
        degraded(infant, every=3, noise_deg=0.05),
    ]
    folds = [fold_of(coded) for coded in sets]
    fitted = [
        fit(
            [
                replace(coded, samples=coded.samples[fold != held])
                for coded, fold in zip(sets, folds, strict=True)
            ]
        )
        for held in range(FOLDS)
    ]

    def held_out(coded: CodedSet, fold: np.ndarray) -> tuple[float, float]:
        def detect(samples: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
            trace = make_trace(samples, coded.screen)
            first, last = find_fixations(trace, coded.screen.px_per_deg, fitted[fold[samples.index[0]]])
            return trace.seen_ms[first], trace.seen_ms[last]

        return score(coded, detect)

    scores = {coded.name: held_out(coded, fold) for coded, fold in zip(sets, folds, strict=True)}
    print_scores({"cross-validated": scores})
    print("FITTED =", fit(sets))


if __name__ == "__main__":
    main()
