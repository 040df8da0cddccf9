"""Fixation detection: agreement with human coders and with Tobii, drift recovery, and speed beside peers.

pip install pymovements remodnav
python -m benchmarks.detection
"""

from __future__ import annotations

import logging
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.detection_drift import COURSES, recovery_errors_deg
from benchmarks.detection_sets import NAMES, CodedSet, load_set, print_scores, score
from benchmarks.detection_tobii import EXPORTS, agreement_with_pro_lab
from benchmarks.harness import best_seconds, print_table
from gazeprep import DataWarning, Screen, detect_fixations
from gazeprep.demo import simulate_session
from gazeprep.detection import DetectionSettings

SIZE = 1_500_000
# pymovements' I-DT is too slow to wait for on the full size.
IDT_SIZE = 150_000


def ours(samples: pd.DataFrame, screen: Screen, detector: str = "adaptive") -> pd.DataFrame:
    return detect_fixations(samples, screen, DetectionSettings(detector=detector))


def coder_scores(coded: CodedSet, detector: str) -> tuple[float, float]:
    def detect(samples: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        fixations = ours(samples, coded.screen, detector)
        start_ms, end_ms = fixations["start_ms"].to_numpy(), fixations["end_ms"].to_numpy()
        # The scorer would count touching fixations, which I-DT can give, as one.
        step_ms = np.diff(samples["time_ms"]).min()
        return start_ms + step_ms / 2 * (start_ms - np.append(-np.inf, end_ms[:-1]) < 1.5 * step_ms), end_ms

    return score(coded, detect)


def repeated(coded: CodedSet, size: int) -> pd.DataFrame:
    gaze = {axis: np.resize(coded.samples[axis], size) for axis in "xy"}
    return pd.DataFrame({"time_ms": np.arange(size, dtype=float), **gaze})


def pymovements(samples: pd.DataFrame, screen: Screen, method: str) -> Callable[[], object]:
    """Its plain-array functions, which are its quickest route from pixels to events."""
    from pymovements import events
    from pymovements.transforms.numpy import pix2deg, pos2vel

    pixels = samples[["x", "y"]].to_numpy()
    size_px, size_cm = (screen.width_px, screen.height_px), (screen.width_mm / 10, screen.height_mm / 10)

    def work() -> object:
        degrees = pix2deg(pixels, size_px, size_cm, screen.distance_mm / 10, "upper left")
        if method == "idt":
            return events.idt(degrees)
        return getattr(events, method)(pos2vel(degrees, sampling_rate=1000, method="smooth"))

    return work


def remodnav(samples: pd.DataFrame, screen: Screen) -> Callable[[], object]:
    from remodnav import EyegazeClassifier

    logging.getLogger("remodnav").setLevel(logging.ERROR)
    # With current scipy it refuses lost samples, so it gets them filled in, outside the timing.
    gaze = samples[["x", "y"]].interpolate(limit_direction="both").to_records(index=False)
    classifier = EyegazeClassifier(px2deg=1 / screen.px_per_deg, sampling_rate=1000)
    return lambda: classifier(classifier.preproc(gaze))


def speed_rows(coded: CodedSet) -> Iterator[list[str]]:
    samples, screen = repeated(coded, SIZE), coded.screen
    few = samples[:IDT_SIZE]
    ivt_seconds = best_seconds(pymovements(samples, screen, "ivt"), 3)
    races = [
        ("adaptive", samples, "pymovements I-VT", ivt_seconds, 3),
        ("adaptive", samples, "REMoDNaV", best_seconds(remodnav(samples, screen), 1), 25),
        ("ivt", samples, "pymovements I-VT", ivt_seconds, 2),
        ("idt", few, "pymovements I-DT", best_seconds(pymovements(few, screen, "idt"), 1), 2),
        (
            "engbert-kliegl",
            samples,
            "pymovements",
            best_seconds(pymovements(samples, screen, "microsaccades"), 3),
            2,
        ),
    ]
    for detector, data, peer, theirs, target in races:
        seconds = best_seconds(partial(ours, data, screen, detector))
        work = f"{detector}, {len(data):,} samples"
        yield [
            work,
            f"{seconds * 1000:.1f} ms",
            f"{peer} {theirs * 1000:,.0f} ms",
            f"{theirs / seconds:.1f}x",
            f"{target}x",
        ]


def growth_rows(coded: CodedSet) -> Iterator[list[str]]:
    for size in (SIZE // 10, SIZE, SIZE * 10):
        work = partial(ours, repeated(coded, size), coded.screen)
        seconds = best_seconds(work, 3)
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield [f"{size:,}", f"{seconds * 1000:.1f} ms", f"{seconds / size * 1e9:.1f}", f"{peak / size:.0f}"]


def main() -> None:
    warnings.simplefilter("ignore", DataWarning)
    sets = {name: load_set(name) for name in NAMES}
    print_table(["work", "gazeprep", "peer", "ratio", "target"], speed_rows(sets["irf"]))
    print_table(
        ["samples", "default detector", "ns per sample", "bytes allocated per sample"],
        growth_rows(sets["irf"]),
    )
    detectors = ("adaptive", "ivt", "idt", "engbert-kliegl")
    print_scores(
        {detector: {name: coder_scores(sets[name], detector) for name in NAMES} for detector in detectors}
    )
    rows = ((name, "{:.1%} | {} | {}".format(*agreement_with_pro_lab(name))) for name in EXPORTS)
    print_table(["export", "samples that agree", "fixations", "Pro Lab's"], rows)
    recording = simulate_session().recording
    rows = (
        (course, source, "{:.2f} | {:.2f}".format(*recovery_errors_deg(recording, course, source)))
        for course in COURSES
        for source in ("vendor", "detect")
    )
    print_table(["injected drift", "fixations", "mean error, degrees", "largest"], rows)


if __name__ == "__main__":
    main()
