import gzip
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gazeprep import InputError
from gazeprep.readers import companion_files

PRO_LAB = [
    "Recording timestamp|Participant name|Presented Stimulus name|Gaze point X|Gaze point Y|Pupil diameter left"
    "|Eye movement type|Eye movement type index|AOI hit [K\u00e4se - 2 - price]|AOI hit [tea - left - top]",
    "0|7|K\u00e4se - 2|100|200|3.5|Fixation|1|1|",
    "10|7|K\u00e4se - 2|102|200|3.25|Fixation|1|1|",
    "20|7|tea|104|200|3|Fixation|1||0",
    "30|7|tea|500|200|3|Saccade|1||0",
    "40|7|tea|900|200|3|Fixation|2||1",
]
TITTA = (
    "device_time_stamp|system_time_stamp|left_gaze_point_on_display_area_x|left_gaze_point_on_display_area_y"
)


def assert_same(one, other):
    for table in ("samples", "fixations", "messages", "area_hits"):
        pd.testing.assert_frame_equal(getattr(one, table), getattr(other, table))
    assert one.participant == other.participant


def test_area_hits_are_split_from_their_stimulus(one):
    recording = one(*PRO_LAB)
    assert recording.area_hits.to_numpy().tolist() == [
        [0, 0, 10, "K\u00e4se - 2", "price"],
        [1, 40, 40, "tea", "left - top"],
    ]
    assert (recording.area_names, recording.area_stimuli) == (
        ("price", "left - top"),
        ("K\u00e4se - 2", "tea"),
    )


def test_a_stimulus_column_becomes_messages(one):
    assert one(*PRO_LAB).messages.to_numpy().tolist() == [
        [0, "StimulusStart K\u00e4se - 2"],
        [20, "StimulusEnd K\u00e4se - 2"],
        [20, "StimulusStart tea"],
        [50, "StimulusEnd tea"],
    ]


@pytest.mark.parametrize(
    "saved",
    [
        {"encoding": "utf-16"},
        {"encoding": "utf-16-le"},
        {"encoding": "utf-8-sig"},
        {"encoding": "cp1252"},
        {"separator": ";"},
        {"separator": ","},
        {"end": ""},
    ],
    ids=str,
)
def test_an_export_saved_another_way_is_the_same(write, load, one, saved):
    assert_same(load(write(*PRO_LAB, name="other.txt", **saved))[0], one(*PRO_LAB))


def test_an_export_as_workbook_frame_parquet_or_gzip_is_the_same(write, write_workbook, load, one, tmp_path):
    frame = pd.read_csv(write(*PRO_LAB), sep="\t")
    frame.to_parquet(tmp_path / "export.parquet")
    (tmp_path / "packed").write_bytes(gzip.compress(write(*PRO_LAB).read_bytes()))
    cells = [list(frame), *frame.astype(object).fillna("").to_numpy().tolist()]
    book = write_workbook({"Notes": [["made on Monday"]], "Data": cells})
    for source in (frame, book, tmp_path / "export.parquet", tmp_path / "packed"):
        assert_same(load(source)[0], one(*PRO_LAB))


def test_studio_3_geometry_events_and_hits(one):
    header = (
        "RecordingTimestamp|RecordingResolution|MediaName|KeyPressEvent|GazePointIndex|FixationIndex|AOI[dog]Hit|"
        "GazePointLeftX (ADCSpx)|GazePointLeftY (ADCSpx)|GazePointLeftX (ADCSmm)|GazePointLeftY (ADCSmm)|"
        "EyePosLeftX (ADCSmm)|EyePosLeftY (ADCSmm)|EyePosLeftZ (ADCSmm)|"
    )
    rows = [
        [8 * n, "1000 x 800", "a.jpg", "", n, 1, hit, at, at, at / 2, 400 - at / 2, 250, 300, 600, ""]
        for n, (at, hit) in enumerate([(100, 1), (300, 1), (500, -1)])
    ]
    recording = one(header, *rows, "17|1000 x 800|a.jpg|None" + "|" * 11)
    assert tuple(vars(recording.screen).values()) == (1000, 800, 500, 400, 600)
    assert_allclose(recording.samples[["eye_x_mm", "eye_y_mm"]].iloc[0], [250, 100])
    assert "KeyPressEvent None" in recording.messages.text.tolist()
    assert recording.area_hits.to_numpy().tolist() == [[0, 0, 8, "a.jpg", "dog"]]
    assert recording.eye == "left"


def test_the_eye_setting_picks_one_eye(one):
    header = "Recording timestamp|Gaze point left X|Gaze point left Y|Gaze point right X|Gaze point right Y"
    rows = [header, "0|100|10|200|20", "10|||300|30"]
    assert one(*rows).samples.x.tolist() == [150, 300]
    assert_array_equal(one(*rows, eye="left").samples.x, [100, np.nan])
    with pytest.raises(InputError, match="no gaze of the left eye"):
        one(header, rows[2], eye="left")


def test_clearview_without_a_header(one):
    lost = "-1280|-1024|-1.000|-1.000|-1.000|-1.000|4"
    recording = one("16|1|674|356|0.8|0.4|667.2|3.8|0|710|384|0.5|0.4|667.2|4.2|0", f"36|2|{lost}|{lost}")
    assert_array_equal(recording.samples[["x", "y", "pupil"]], [[692, 370, 4], [np.nan] * 3])


def test_clearview_fixations(one):
    recording = one(
        "Fix number|Timestamp|Duration|GazepointX|GazepointY", "1|30|200|500|300", "2|250|90|20|40"
    )
    assert_array_equal(recording.fixations[["start_ms", "end_ms", "x"]], [[30, 230, 500], [250, 340, 20]])


def test_sdk_tuples_use_the_device_clock_and_drop_a_cut_tuple(write, load):
    header = "system_time_stamp|device_time_stamp|left_gaze_point_on_display_area"
    rows = ['1e+15|0|"(0.25, 0.5)"', '1e+15|11111|"(nan, nan)"', '1e+15|22222|"(0.25, 0.']
    (recording,) = load(write(header, *rows, separator=",", end=""), screen="800x600")
    assert_array_equal(recording.samples[["time_ms", "x", "y"]], [[0, 200, 300], [11.111, np.nan, np.nan]])


def test_titta_messages_come_from_the_side_file_even_if_its_clock_is_rounded(write, load):
    messages = write("|system_time_stamp|msg", "0|5020000|stim on", name="p1_msg.tsv")
    rows = [[16666 * n, round(5_000_000 + 16666 * n, -4), 0.5, 0.5] for n in range(30)]
    path = write(TITTA, *rows, name="p1.tsv")
    (recording,) = load(path, screen="800x600")
    assert companion_files(path) == [messages]
    assert recording.messages.to_numpy().tolist() == [[5020, "stim on"]]
    assert_allclose(recording.samples.time_ms.diff()[1:], 16.666)
    assert recording.samples.time_ms[0] == pytest.approx(5000, abs=1)


@pytest.mark.parametrize(
    ("header", "valid"),
    [
        ("TETTime|XGazePosLeftEye|YGazePosLeftEye|ValidityLeftEye", 0),
        (
            "RTTime|GazePointPositionDisplayXLeftEye|GazePointPositionDisplayYLeftEye|GazePointValidityLeftEye",
            1,
        ),
    ],
)
def test_e_prime_trials_become_markers_and_variables(one, header, valid):
    phases = [(0, 1, "cat", "Cross"), (10, 1, "cat", "Choice"), (900, 2, "big dog", "Choice")]
    rows = [[time, 0.5, 0.5, valid, *rest, "001"] for time, *rest in [*phases, (910, *phases[2][1:])]]
    recording = one(header + "|TrialId|Target|Object|Subject", *rows, screen="800x600")
    assert (recording.participant, recording.samples.x[0]) == ("001", 400)
    assert recording.messages.to_numpy().tolist() == [
        [0, "TRIALID 1"],
        [0, "!V TRIAL_VAR Target cat"],
        [0, "Object Cross"],
        [10, "Object Choice"],
        [20, "TRIAL_RESULT"],
        [900, "TRIALID 2"],
        [900, "!V TRIAL_VAR Target big dog"],
        [900, "!V TRIAL_VAR Object Choice"],
        [920, "TRIAL_RESULT"],
    ]


def test_imotions_lost_gaze_is_lost_even_where_marked_valid(write, load):
    top = '"#Tracker : Screen Size(cms)-{Width=33.7, Height=27}, Screen Res-{Width=1920, Height=1080}"'
    header = "StudyName|EventSource|TimeSignal|GazeLeftx|GazeLefty|ValidityLeft"
    (recording,) = load(write(top, header, "s|ET|0|900|500|0", "s|GSR||||", "s|ET|8|-1|-1|0", separator=","))
    assert_array_equal(recording.samples.x, [900, np.nan])
    assert (recording.screen.width_px, recording.screen.width_mm) == (1920, 337)


def test_plain_samples_whose_clock_restarts_each_trial_stay_one_recording(one):
    rows = [[trial, time, 500, 300] for trial in (1, 2) for time in (0, 0.002, 0.004)]
    recording = one("trial|time|x|y", *rows)
    assert recording.samples.time_ms.tolist() == [0, 2, 4, 1004, 1006, 1008]
    assert recording.messages.time_ms.tolist() == [0, 6, 1004, 1010]


def test_plain_samples_in_an_unnamed_unit_ask_for_it(one):
    rows = ["time_ms|x|y", "0|0.5|0.25", "2|0.5|0.25"]
    with pytest.raises(InputError, match="--gaze-unit"):
        one(*rows)
    assert one(*rows, gaze_unit="fraction", screen="800x600").samples.y[0] == 150
    with pytest.raises(InputError, match="--gaze-unit"):
        one("time_ms|x|y", "0|-300|200", "2|300|-200")


def test_participants_whose_rows_alternate_are_kept_apart(write, load):
    rows = [[name, time, x, 300] for time in (0, 2) for name, x in (("a", 100), ("b", 200))]
    recordings = load(write("participant|time_ms|x|y", *rows))
    assert {one.participant: one.samples.x.tolist() for one in recordings} == {"a": [100] * 2, "b": [200] * 2}


def test_a_clock_that_a_spreadsheet_rounded_is_refused(one):
    with pytest.raises(InputError, match="spreadsheet may have rounded"):
        one("TETTime|XGazePosLeftEye|YGazePosLeftEye", *["1.35091E+12|0.5|0.5"] * 9, screen="800x600")


def test_iohub_samples_by_status_and_named_units(tmp_path, load):
    gaze = [f"{eye}_{name}" for eye in ("left", "right") for name in ("gaze_x", "gaze_y", "pupil_measure1")]
    samples = np.zeros(
        3, [("session_id", "u1"), ("time", "f8"), ("status", "u1"), *((n, "f4") for n in gaze)]
    )
    samples[:] = [(1, 1 + n / 100, status, -1, -1, 3, 9, 19, 4) for n, status in enumerate([0, 20, 44])]
    text = b"Stimulus Screen ID: 1, Size (pixels): [800, 600], CoordType: pix"
    messages = [(1, 0.5, 0, text), (1, 1.5, -0.25, b"TRIAL_START")]
    with h5py.File(tmp_path / "events.hdf5", "w") as store:
        store["data_collection/events/eyetracker/BinocularEyeSampleEvent"] = samples
        store["data_collection/events/experiment/MessageEvent"] = np.array(
            messages, [("session_id", "u1"), ("time", "f8"), ("msg_offset", "f4"), ("text", "S128")]
        )
    (recording,) = load(tmp_path / "events.hdf5")
    assert_allclose(recording.samples[["x", "y"]], [[404, 291], [409, 281], [np.nan] * 2])
    assert recording.messages.iloc[1].tolist() == [1250, "TRIAL_START"]


class Intruder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def write_titta_hdf5(path, texts):
    """The layout that `DataFrame.to_hdf` writes, in which a column of text is a pickle."""
    gaze = {
        TITTA.split("|")[n]: values
        for n, values in enumerate([[0, 1e4], [1e6, 1.01e6], [0.5] * 2, [0.25] * 2])
    }
    with h5py.File(path, "w") as store:
        for name, columns in (
            ("gaze", gaze),
            ("msg", {"system_time_stamp": 1e6 + 1000 * np.arange(len(texts))}),
        ):
            store[f"{name}/axis0"] = store[f"{name}/block0_items"] = np.array(list(columns), "S")
            store[f"{name}/block0_values"] = np.transpose(list(columns.values()))
        store["gaze"].attrs["nblocks"], store["msg"].attrs["nblocks"] = 1, 2
        store["msg/block1_items"] = np.array(["msg"], "S")
        pickled = np.frombuffer(pickle.dumps(np.array([texts], object).T, 5), np.uint8)
        store.create_dataset("msg/block1_values", (1,), h5py.vlen_dtype(np.uint8))[0] = pickled
    return path


def test_titta_hdf5_messages_are_read_without_unpickling(tmp_path, load):
    (recording,) = load(write_titta_hdf5(tmp_path / "p1.h5", ["on", "off", "on", 7]), screen="800x600")
    assert recording.messages.to_numpy().tolist() == [[1000, "on"], [1001, "off"], [1002, "on"], [1003, "7"]]
    assert recording.samples.y.tolist() == [150, 150]


def test_no_pickle_is_ever_run(tmp_path, load):
    intruder = Intruder(tmp_path / "ran")
    (tmp_path / "p1.pkl").write_bytes(pickle.dumps(intruder))
    for path in (tmp_path / "p1.pkl", write_titta_hdf5(tmp_path / "p1.h5", ["on", intruder])):
        with pytest.raises(InputError, match="never loads"):
            load(path, screen="800x600")
    assert not intruder.path.exists()


def test_a_lone_quote_is_a_key_press_but_a_quoted_cell_is_one_cell(one):
    header = "Recording timestamp|Event|Event value|Gaze point X|Gaze point Y"
    pressed = one(header, '0|KeyboardEvent|"||', "5|||500|300", '9|KeyboardEvent|"||', "15|||500|300")
    assert (pressed.messages.text.tolist(), len(pressed.samples)) == (['KeyboardEvent "'] * 2, 2)
    assert one(header, '0|Note|"a|b"||', "5|||500|300").messages.text.tolist() == ["Note a\tb"]


def test_a_row_cut_within_its_last_cell_is_dropped_if_that_is_the_clock(write, load):
    path = write("x|y|time_us", "500|300|4919999", "500|300|4929999", "500|300|49", end="")
    (recording,) = load(path)
    assert (len(recording.samples), "cut off" in recording.warnings[0]) == (2, True)


def test_the_stimulus_of_a_fixation_list_lasts_through_long_fixations(one):
    header = "RecordingTimestamp|MediaName|FixationIndex|GazeEventType|GazeEventDuration"
    recording = one(
        header, "0|a|1|Fixation|200", "220|a|2|Fixation|3000", "3250|a|3|Fixation|900", "4200|b|4|Fixation|90"
    )
    assert recording.messages.to_numpy().tolist()[:2] == [[0, "StimulusStart a"], [4200, "StimulusEnd a"]]


def test_without_an_index_a_new_position_is_a_new_fixation(one):
    header = (
        "Recording timestamp|Gaze point X|Gaze point Y|Eye movement type|Fixation point X|Fixation point Y"
    )
    recording = one(header, *([10 * n, x, 5, "Fixation", x, 5] for n, x in enumerate([100, 100, 700])))
    assert recording.fixations[["x", "duration_ms"]].to_numpy().tolist() == [[100, 20], [700, 10]]


def test_a_damaged_export_gives_a_result_or_an_input_error(write, load):
    path, random = write(*PRO_LAB), np.random.default_rng(0)
    whole, outcomes = path.read_bytes(), set()
    for _ in range(150):
        at, junk = (
            random.integers(len(whole)),
            random.choice(list(b'\t\n\r"-,9e\0\xff'), 2).astype("u1").tobytes(),
        )
        path.write_bytes(whole[:at] + (junk + whole[at + 1 :] if random.random() < 0.7 else b""))
        try:
            assert all(recording.samples.time_ms.is_monotonic_increasing for recording in load(path))
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_samples_with_a_duration_column_are_not_taken_for_fixations(one):
    recording = one("trial|time_ms|x|y|duration", *([1, 2 * n, 500, 300, 3000] for n in range(20)))
    assert (len(recording.samples), len(recording.fixations)) == (20, 0)
