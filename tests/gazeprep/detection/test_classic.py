import numpy as np
import pandas as pd
import pytest

from benchmarks.detection_tobii import agreement_with_pro_lab
from gazeprep import InputError, detect_fixations
from gazeprep.detection import DetectionSettings
from gazeprep.settings import load_settings
from tests.gazeprep.detection.signals import DEG, SCREEN, assert_finds_the_looks, lose, scanpath

CLASSICS = ["ivt", "idt", "engbert-kliegl"]


def spans(samples, detector, **steps):
    settings = DetectionSettings(detector=detector, **{detector.replace("-", "_"): steps})
    return detect_fixations(samples, SCREEN, settings)[["start_ms", "end_ms"]].to_numpy().tolist()


def held(*looks, step_ms=10):
    """Noise-free gaze: each look is (number of samples, degrees right of the centre)."""
    x = 960 + DEG * np.repeat([place for _, place in looks], [count for count, _ in looks])
    return pd.DataFrame({"time_ms": np.arange(len(x)) * step_ms, "x": x, "y": 540.0})


@pytest.mark.parametrize("detector", CLASSICS)
@pytest.mark.parametrize("rate_hz", [60, 250, 1000])
def test_each_finds_plain_fixations(detector, rate_hz):
    fixations = detect_fixations(scanpath(rate_hz), SCREEN, DetectionSettings(detector=detector))
    assert_finds_the_looks(fixations, within_ms=12 + 2000 / rate_hz, within_deg=0.05)


def test_ivt_threshold_is_30_degrees_a_second():
    def after_a_glide(deg_s):
        glide = [(1, deg_s * k / 100) for k in range(1, 11)]
        return spans(held((20, 0), *glide, (20, deg_s / 10)), "ivt")

    assert after_a_glide(29) == [[0, 490]]
    assert after_a_glide(31) == [[0, 190], [290, 490]]


def test_ivt_takes_the_angle_at_the_tracked_eye():
    samples = held((20, 0), (20, 0.7))
    assert len(spans(samples, "ivt")) == 2
    assert len(spans(samples.assign(distance_mm=900), "ivt")) == 1
    assert len(spans(samples.assign(distance_mm=650, eye_x_mm=700), "ivt")) == 1


def test_median_removes_a_lone_spike():
    samples = held((20, 0), (1, 3), (20, 0))
    assert spans(samples, "ivt", merge_ms=0) == [[0, 400]]
    assert spans(samples, "ivt", merge_ms=0, median_samples=1) == [[0, 180], [220, 400]]
    assert spans(held((20, 0), (2, 3), (20, 0)), "ivt", merge_ms=0, median_samples=5) == [[0, 410]]


@pytest.mark.parametrize(("lost", "shift_deg", "count"), [(7, 0.4, 1), (8, 0.4, 2), (7, 0.6, 2)])
def test_ivt_merges_within_75_ms_and_half_a_degree(lost, shift_deg, count):
    assert len(spans(held((20, 0), (lost, np.nan), (20, shift_deg)), "ivt")) == count


def test_ivt_discards_fixations_under_60_ms():
    assert spans(held((5, 0), (10, np.nan), (6, 5), (10, np.nan), (40, 0)), "ivt") == [[150, 200], [310, 700]]


@pytest.mark.parametrize("detector", CLASSICS)
def test_gap_fill_is_shared(detector):
    samples = lose(held((60, 0)), 200, 270)
    assert spans(samples, detector, merge_ms=0, gap_fill_ms=60) == [[0, 190], [270, 590]]
    assert spans(samples, detector, merge_ms=0, gap_fill_ms=75) == [[0, 590]]


def test_idt_by_hand():
    samples = held((12, 0), (3, 0.9), (9, 3), (10, 6))
    assert spans(samples, "idt") == [[0, 140], [240, 330]]
    samples.loc[12:14, "y"] += 0.2 * DEG
    assert spans(samples, "idt") == [[0, 110], [240, 330]]


def test_engbert_kliegl_threshold_follows_the_noise():
    places = np.array([(960, 540), (960 + DEG, 540)])
    assert len(spans(scanpath(250, 0.01, places), "engbert-kliegl")) == 2
    assert len(spans(scanpath(250, 0.2, places), "engbert-kliegl")) == 1


def test_an_even_median_is_refused():
    with pytest.raises(InputError, match=r"ivt\.median_samples.*odd"):
        load_settings(ivt={"median_samples": 4})


@pytest.mark.parametrize(
    ("name", "least"), [("prolab_units_comma_300hz", 0.99), ("prolab_food_decision", 0.97)]
)
def test_ivt_gives_pro_labs_own_labels(shared, name, least):
    assert agreement_with_pro_lab(name)[0] >= least
