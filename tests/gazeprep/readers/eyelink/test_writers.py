import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gazeprep
from gazeprep import InputError, Recording, Screen
from gazeprep.readers.eyelink import write_asc, write_edf

WRITERS = pytest.mark.parametrize("write", [write_edf, write_asc])
POSITIONS = st.integers(-32767, 32767).map(lambda tenths: tenths / 10)
GAZE = st.just((np.nan,) * 3) | st.tuples(POSITIONS, POSITIONS, st.integers(1, 32767).map(float))
TEXTS = st.text("aZ 019-!\tóЖ", max_size=12).map(str.strip)


@st.composite
def recordings(draw):
    rate_hz = draw(st.sampled_from([250.0, 500.0, 1000.0, 2000.0]))
    period, eyes = 1000 / rate_hz, draw(st.sampled_from([["left"], ["right"], ["left", "right"]]))
    start, times, blocks = draw(st.integers(0, 2**32 - 10**6)), [], []
    events = {"fixations": [], "saccades": [], "blinks": []}
    for _ in range(draw(st.integers(1, 3))):
        own = start + period * np.arange(draw(st.integers(1, 24)))
        edges = sorted(draw(st.sets(st.sampled_from(own[own % 1 == 0].tolist()))))
        for first, last in zip(edges[::2], edges[1::2], strict=False):
            event = [draw(st.sampled_from(eyes)), first, last, last - first + period]
            kind, n_positions = draw(st.sampled_from([("fixations", 2), ("saccades", 4), ("blinks", 0)]))
            events[kind].append(event + [draw(POSITIONS) for _ in range(n_positions)])
        times += own.tolist()
        blocks.append((start, own[-1] // 1 + 1))
        start = blocks[-1][1] + draw(st.integers(0, 1000))
    samples = pd.DataFrame({"time_ms": np.array(times, float)})
    for eye in eyes:
        names = [f"{name}_{eye}" if len(eyes) == 2 else name for name in ("x", "y", "pupil")]
        samples[names] = draw(st.lists(GAZE, min_size=len(times), max_size=len(times)))
    empty = Recording(file="", format="")
    moments = sorted(draw(st.lists(st.integers(int(blocks[0][0]), int(start)), max_size=5)))
    return Recording(
        file="drawn",
        format="drawn",
        samples=samples,
        **{kind: pd.DataFrame(rows, columns=getattr(empty, kind).columns) for kind, rows in events.items()},
        messages=pd.DataFrame({"time_ms": moments, "text": pd.array([draw(TEXTS) for _ in moments], "str")}),
        blocks=pd.DataFrame(blocks, columns=["start_ms", "end_ms"]),
        rate_hz=rate_hz,
        eye=eyes[0],
    )


@WRITERS
@given(recording=recordings())
def test_a_recording_written_and_read_again_is_the_same(tmp_path, write, recording):
    write(recording, tmp_path / "file")
    again = gazeprep.read(tmp_path / "file")
    for name in ("samples", "fixations", "saccades", "blinks", "messages", "blocks"):
        table = getattr(recording, name)
        pd.testing.assert_frame_equal(
            getattr(again, name)[table.columns], table, check_dtype=False, check_exact=True
        )
    assert (again.rate_hz, again.warnings) == (recording.rate_hz, ())


def bare(time_ms=(10.0, 11.0), x=1.0, rate_hz=1000, **more):
    samples = pd.DataFrame({"time_ms": time_ms, "x": x, "y": 2.0, "pupil": 3.0})
    return Recording(file="bare", format="", samples=samples, rate_hz=rate_hz, **more)


@WRITERS
def test_samples_alone_get_a_block_and_the_screen_a_message(tmp_path, write):
    write(bare(screen=Screen(800, 600), tracker_px_per_deg=33.3), tmp_path / "file")
    again = gazeprep.read(tmp_path / "file")
    assert (again.screen, again.tracker_px_per_deg) == (Screen(800, 600), 33.3)
    assert again.blocks[["start_ms", "end_ms"]].to_numpy().tolist() == [[10, 12]]


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        (bare(x=4000.0), "cannot hold 4000"),
        (bare((2.0, 1.0)), "rising times"),
        (bare(rate_hz=None), "no sampling rate"),
    ],
)
def test_what_an_edf_cannot_hold_is_refused(tmp_path, recording, cause):
    with pytest.raises(InputError, match=cause):
        write_edf(recording, tmp_path / "file")
    assert not (tmp_path / "file").exists()
