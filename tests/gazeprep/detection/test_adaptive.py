import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.detection_sets import NAMES, Scorer, load_set, score
from gazeprep import DataWarning, Screen, detect_fixations
from gazeprep.detection import DetectionSettings, detect_events
from tests.gazeprep.detection.signals import DEG, PLACES, SCREEN, assert_finds_the_looks, lose, scanpath


@pytest.mark.parametrize("noise_deg", [0, 0.02, 0.15, 0.4])
@pytest.mark.parametrize("rate_hz", [60, 120, 300, 1000, 2000])
def test_one_setting_serves_every_rate_and_noise(rate_hz, noise_deg):
    fixations = detect_fixations(scanpath(rate_hz, noise_deg), SCREEN)
    assert_finds_the_looks(fixations, within_ms=25 + 1500 / rate_hz, within_deg=0.02 + noise_deg)


def test_times_are_those_of_samples_and_the_position_is_their_mean():
    samples = scanpath()
    for fixation in detect_fixations(samples, SCREEN).itertuples():
        own = samples[samples["time_ms"].between(fixation.start_ms, fixation.end_ms)]
        assert (fixation.start_ms, fixation.end_ms) == (own["time_ms"].min(), own["time_ms"].max())
        assert (fixation.duration_ms, fixation.x) == pytest.approx((2 * len(own), own["x"].mean()))


def test_small_saccades_in_heavy_noise_at_60_hz_still_part_fixations():
    words = np.array([(400 + 2.5 * DEG * k, 500) for k in range(10)])
    fixations = detect_fixations(scanpath(60, 0.45, words), SCREEN)
    assert_finds_the_looks(fixations, within_ms=60, within_deg=0.5, places=words)


def test_noise_that_changes_along_the_recording():
    clean = scanpath(500, 0.02, np.array([(900 + DEG * (k % 2), 500) for k in range(20)]))
    noisy = scanpath(500, 0.4).assign(time_ms=lambda table: table["time_ms"] + 10_000)
    fixations = detect_fixations(pd.concat([clean, noisy]), SCREEN)
    assert fixations["start_ms"].between(1650, 5050).sum() == 10
    assert (fixations["start_ms"] >= 10_000).sum() == len(PLACES)


def test_post_saccadic_oscillation_belongs_to_no_fixation():
    plain, ringing = (detect_fixations(scanpath(1000, oscillation_deg=size), SCREEN) for size in (0, 1.5))
    assert len(ringing) == len(PLACES)
    assert (ringing["start_ms"][1:] % 340 > 20).all()
    assert (ringing["start_ms"][1:] > plain["start_ms"][1:]).all()


def test_a_short_loss_is_bridged_whether_its_rows_are_empty_absent_or_coded():
    empty = lose(scanpath(), 100, 160)
    for samples in (
        empty,
        empty.dropna(),
        empty.fillna(0),
        empty.fillna(-1),
        empty.fillna(1e8),
        empty.fillna(np.inf),
    ):
        assert_finds_the_looks(detect_fixations(samples, SCREEN), within_ms=25, within_deg=0.02)


def test_a_blink_and_the_eyelids_drag_are_left_out():
    samples = scanpath(1000, places=PLACES[[3, 3, 3, 0]])
    samples["y"] += np.interp(samples["time_ms"], [370, 400, 550, 610], [0, 6 * DEG, 6 * DEG, 0])
    events = detect_events(lose(samples, 400, 550), SCREEN)
    np.testing.assert_allclose(events.fixations["y"], [540, 540, 300], atol=0.5)
    (blink,), (saccade,) = events.blinks.itertuples(), events.saccades.itertuples()
    assert 350 < blink.start_ms <= 372 and 608 <= blink.end_ms < 650
    assert (saccade.start_x, saccade.end_x, saccade.end_y) == pytest.approx((960, 800, 300), abs=5)


def test_a_pause_ends_a_fixation_and_is_neither_blink_nor_saccade():
    samples = scanpath(places=PLACES[:1])
    events = detect_events(pd.concat([samples, samples.assign(time_ms=samples["time_ms"] + 600)]), SCREEN)
    assert events.fixations[["start_ms", "end_ms"]].to_numpy().tolist() == [[0, 298], [600, 898]]
    assert events.blinks.empty and events.saccades.empty


@pytest.mark.parametrize(
    "clock",
    [np.round, lambda t: t // 8 * 8, lambda t: t + np.sin(t * 37), lambda t: t + 1.7e12],
    ids=["rounded", "repeated", "jittered", "since 1970"],
)
def test_imperfect_clocks(clock):
    samples = scanpath(300)
    samples["time_ms"] = clock(samples["time_ms"])
    fixations = detect_fixations(samples, SCREEN)
    fixations[["start_ms", "end_ms"]] -= samples["time_ms"][0]
    assert_finds_the_looks(fixations, within_ms=30, within_deg=0.03)


@pytest.mark.parametrize("detector", ["adaptive", "ivt", "idt"])
def test_losing_one_eye_makes_no_saccade(detector):
    gaze = scanpath(120)
    eyes = gaze.assign(x_left=gaze["x"] - DEG, x_right=gaze["x"] + DEG, y_left=gaze["y"], y_right=gaze["y"])
    eyes = lose(eyes, 140, 900, ("x_left", "y_left"))
    eyes["x"] = eyes[["x_left", "x_right"]].mean(axis=1)
    fixations = detect_fixations(eyes, SCREEN, DetectionSettings(detector=detector))
    assert_finds_the_looks(fixations, within_ms=30, within_deg=0.05)


@pytest.mark.parametrize(
    ("screen", "assumption"),
    [
        (Screen(1920, 1080, width_mm=531), "650 mm"),
        (Screen(1920, 1080), "26 degrees high"),
        (None, "unknown"),
    ],
)
def test_unknown_geometry_is_a_stated_assumption(screen, assumption):
    with pytest.warns(DataWarning, match=assumption):
        assert_finds_the_looks(detect_fixations(scanpath(), screen), within_ms=25, within_deg=0.02)


def test_the_trackers_own_distance_needs_no_assumption():
    fixations = detect_fixations(scanpath().assign(distance_mm=650), Screen(1920, 1080, width_mm=531))
    assert fixations.attrs["warnings"] == ()


def test_fast_pursuit_is_no_fixation():
    samples = scanpath(places=PLACES[[3] * 5])
    samples["x"] += np.interp(samples["time_ms"], [500, 1100], [0, 18 * DEG])
    fixations = detect_fixations(samples, SCREEN)
    assert not ((fixations["end_ms"] > 700) & (fixations["start_ms"] < 980)).any()
    assert fixations["duration_ms"].sum() > 900


def test_gaze_scattered_over_the_screen_is_no_fixation():
    scatter = np.random.default_rng(0).uniform(0, 1000, (2, 2000))
    with pytest.warns(DataWarning, match="never rests"):
        assert detect_fixations(
            pd.DataFrame({"time_ms": range(2000), "x": scatter[0], "y": scatter[1]}), SCREEN
        ).empty


@pytest.mark.filterwarnings("ignore::gazeprep.DataWarning")
@given(
    st.lists(
        st.tuples(
            st.integers(1, 90), st.floats(100, 1000) | st.just(np.nan), st.sampled_from([0, 0, 3, 500])
        ),
        max_size=25,
    ),
    st.sampled_from([0.5, 2, 1000 / 60]),
    st.sampled_from([0, 1, 15]),
)
def test_fixations_are_ordered_never_touch_and_mirror_with_the_screen(looks, step_ms, noise_px):
    counts, places, pauses = np.reshape([(90, 500, 0), *looks], (-1, 3)).T
    counts = counts.astype(int)
    time_ms = np.arange(counts.sum()) * step_ms + np.repeat(np.cumsum(pauses * (counts > 80)), counts)
    # Whole pixels add up exactly, so mirroring can tip no threshold.
    x, y = np.round(
        np.repeat(places, counts) + np.random.default_rng(0).normal(0, noise_px, (2, len(time_ms)))
    )
    samples = pd.DataFrame({"time_ms": time_ms, "x": x, "y": y})
    fixations = detect_fixations(samples, SCREEN)
    first, last = (np.searchsorted(time_ms, fixations[name]) for name in ("start_ms", "end_ms"))
    assert (first < last).all() and np.isfinite(x[first] + x[last]).all()
    assert ((first[1:] > last[:-1] + 1) | (time_ms[first[1:]] > time_ms[last[:-1]] + 500)).all()
    mirrored = detect_fixations(samples.assign(x=1920 - x), SCREEN)
    pd.testing.assert_frame_equal(mirrored.assign(x=1920 - mirrored["x"]), fixations)


# Kappa and F1 of the best published detector on each set.
BEST_PEER = dict(
    zip(
        NAMES,
        [(0.77, 0.94), (0.69, 0.89), (0.69, 0.87), (0.88, 0.96), (0.62, 0.91), (0.42, 0.85)],
        strict=True,
    )
)


@pytest.mark.filterwarnings("ignore:.*lies off")
def test_agreement_with_human_coders(shared):
    scores = []
    for name, (kappa, f1) in BEST_PEER.items():
        coded, rows = load_set(name), []

        def detect(samples, coded=coded, rows=rows):
            times = detect_fixations(samples, coded.screen)[["start_ms", "end_ms"]].to_numpy().T
            rows.append(samples.index[0] + np.searchsorted(samples["time_ms"], times))
            return times

        scores.append(score(coded, detect))
        assert scores[-1][0] >= kappa and scores[-1][1] >= f1 - 0.01, name
        first, last = np.hstack(rows)
        assert Scorer(coded)(first, last + 1) == pytest.approx(scores[-1], abs=0.003)
    assert (np.mean(scores, axis=0) >= (0.78, 0.93)).all()
