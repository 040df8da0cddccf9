"""The clothing task of Yang & Krajbich (2023), and how the simulated participant looks and chooses."""

from __future__ import annotations

import numpy as np
import pandas as pd

import aoi_layouts
import maaddm_bridge

LAYOUT = "clothing"
# The group means of the paper's Table 2 for this task. `t_er` is in ms of on-cell time.
TRUTH = {"d": 0.00073, "t_er": 512.0, "sigma": 0.030, "omega": 0.71, "theta": 0.41, "phi": 0.61}
# After deciding, the participant tends to look at the choice, so the last look is on it in three trials of four.
AFTER_DECIDING = {"pull": 0.85, "t_pull": 450.0, "st": 120.0}
# A gap between fixations this long is a blink; shorter ones are plain saccades.
BLINK_MS = 110

_RATINGS = 7
_BRANDS = 24
_BRANDS_PER_GROUP = 10
_HABIT_DRAWS = 2000


def simulate_choices(
    participant: str, n_trials: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The participant's trials and dwells, from the model in which gaze drives the choice and then follows it."""
    offers = pd.DataFrame(
        {"participant": participant, "trial": np.arange(1, n_trials + 1), **_values(n_trials, rng)}
    )
    trials, dwells = maaddm_bridge.simulate(
        offers,
        TRUTH | AFTER_DECIDING,
        method="joint",
        gaze=_gaze_habits(rng),
        deadline_ms=aoi_layouts.load(LAYOUT).deadline_ms,
        seed=int(rng.integers(2**31)),
    )
    return trials[["participant", "trial", "choice", "rt_ms", *offers.columns[2:]]], dwells[
        dwells["kind"] == "dwell"
    ]


def _values(n_trials: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each difference in rating from -3 to 3 is equally frequent; a liked brand faces a disliked one."""
    difference = rng.permutation(np.arange(n_trials) % _RATINGS) - _RATINGS // 2
    right = rng.integers(np.maximum(-difference, 0), _RATINGS - np.maximum(difference, 0))
    disliked, liked = rng.integers(_BRANDS_PER_GROUP, size=(2, n_trials))
    brands = rng.permuted(np.column_stack([disliked, _BRANDS - 1 - liked]), axis=1)

    def from_1_to_10(level: np.ndarray, n_levels: int) -> np.ndarray:
        return np.round(1 + 9 * level / (n_levels - 1), 2)

    return {
        "value_left_clothing": from_1_to_10(right + difference, _RATINGS),
        "value_left_brand": from_1_to_10(brands[:, 0], _BRANDS),
        "value_right_clothing": from_1_to_10(right, _RATINGS),
        "value_right_brand": from_1_to_10(brands[:, 1], _BRANDS),
    }


def _gaze_habits(rng: np.random.Generator) -> maaddm_bridge.GazeHabits:
    """As in the paper, most moves stay within an attribute, and diagonal ones are rare."""

    def durations(median_ms: float, spread: float) -> np.ndarray:
        return np.round(median_ms * rng.lognormal(0, spread, _HABIT_DRAWS))

    is_blink = rng.random(_HABIT_DRAWS) < 0.02
    # The cells are left clothing, left brand, right clothing, right brand.
    return maaddm_bridge.GazeHabits(
        first=np.array([0.45, 0.2, 0.25, 0.1]),
        transitions=np.array(
            [[0, 0.33, 0.64, 0.03], [0.42, 0, 0.05, 0.53], [0.64, 0.03, 0, 0.33], [0.05, 0.53, 0.42, 0]]
        ),
        first_ms=durations(270, 0.35),
        later_ms=durations(320, 0.5),
        gap_ms=np.where(is_blink, BLINK_MS + durations(60, 0.3), durations(45, 0.12)),
        latency_ms=durations(230, 0.15),
    )
