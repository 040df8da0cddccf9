"""Gaze signals whose fixations are known."""

import numpy as np
import pandas as pd

from gazeprep import Screen

SCREEN = Screen(1920, 1080, width_mm=531, height_mm=299, distance_mm=650)
DEG = SCREEN.px_per_deg
PLACES = np.array([(800, 300), (1150, 320), (1130, 650), (960, 540), (700, 560), (580, 820)], float)
LOOK_MS, SACCADE_MS = 300, 40


def scanpath(rate_hz=500, noise_deg=0.02, places=PLACES, oscillation_deg=0.0):
    """A look of LOOK_MS at each place; look k starts at k * (LOOK_MS + SACCADE_MS)."""
    period = LOOK_MS + SACCADE_MS
    time_ms = np.arange(0, len(places) * period - SACCADE_MS, 1000 / rate_hz)
    look, since = (time_ms // period).astype(int), time_ms % period
    progress = (1 - np.cos(np.pi * np.clip((since - LOOK_MS) / SACCADE_MS, 0, 1))) / 2
    gaze = places[look] + progress[:, None] * (places[np.minimum(look + 1, len(places) - 1)] - places[look])
    gaze[:, 0] += (look > 0) * oscillation_deg * DEG * np.sin(2 * np.pi * since / 20) * np.exp(-since / 12)
    gaze += np.random.default_rng(1).normal(0, noise_deg * DEG, gaze.shape)
    return pd.DataFrame({"time_ms": time_ms, "x": gaze[:, 0], "y": gaze[:, 1]})


def lose(samples, from_ms, to_ms, columns=("x", "y")):
    lost = samples["time_ms"].between(from_ms, to_ms, inclusive="left")
    return samples.assign(**{name: samples[name].mask(lost) for name in columns})


def assert_finds_the_looks(fixations, *, within_ms, within_deg, places=PLACES):
    starts_ms = np.arange(len(places)) * (LOOK_MS + SACCADE_MS)
    np.testing.assert_allclose(fixations[["x", "y"]], places, atol=within_deg * DEG)
    np.testing.assert_allclose(fixations["start_ms"], starts_ms, atol=within_ms)
    np.testing.assert_allclose(fixations["end_ms"], starts_ms + LOOK_MS, atol=within_ms)
