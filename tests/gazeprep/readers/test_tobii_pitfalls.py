"""The faults that people meet when reading Tobii data, each on a small file."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gazeprep import InputError

nan = np.nan
PRO_LAB = "Recording timestamp|Gaze point X|Gaze point Y"
CLASSIFIED = PRO_LAB + "|Eye movement type|Eye movement type index|Gaze event duration"
STUDIO_2 = "Timestamp|Number|GazePointXLeft|GazePointYLeft|CamXLeft|PupilLeft|GazePointX|GazePointY"
TITTA = "system_time_stamp|left_gaze_point_on_display_area_x|left_gaze_point_on_display_area_y"
E_PRIME = "TETTime|XGazePosLeftEye|YGazePosLeftEye|ValidityLeftEye"
PYGAZE = [
    "pygaze initiation report start",
    "display resolution: 1000x800",
    "display size in cm: 40.0x32.0",
    "distance between participant and display: 60.0 cm",
    "TimeStamp|Event|GazePointXLeft|GazePointYLeft|ValidityLeft|GazePointXRight|GazePointYRight|ValidityRight"
    "|GazePointX|GazePointY",
]


def test_time_and_gaze_are_enough(one):
    recording = one(PRO_LAB, "0|100|200", "17||", "33|102|204")
    assert recording.format == "Tobii Pro Lab"
    assert_array_equal(
        recording.samples[["time_ms", "x", "y"]], [[0, 100, 200], [17, nan, nan], [33, 102, 204]]
    )


@pytest.mark.parametrize(
    ("header", "named"),
    [
        (
            "Sensor|Gaze point X|Gaze point Y|Event value",
            r"time \(Recording timestamp\).*Sensor, Gaze point X",
        ),
        ("Recording timestamp|Sensor|Gaze point X|Event", r"gaze \(Gaze point X and Gaze point Y\).*Sensor"),
    ],
)
def test_a_missing_column_is_named_with_those_found(one, header, named):
    with pytest.raises(InputError, match=named):
        one(header, "1|2|3|4")


@pytest.mark.parametrize("unit", ["", " [DACS px]", " (DACSpx)", " (RCSpx)"])
def test_headers_of_every_version_give_the_same_fields(one, unit):
    header = f"Gaze point X [MCS norm]|Recording timestamp [\u03bcs]|Gaze point X{unit}|Gaze point Y{unit}"
    samples = one(header, "0.5|0|100|200", "0.5|150|101|201").samples
    assert_array_equal(samples[["time_ms", "x"]], [[0, 100], [0.15, 101]])


@pytest.mark.parametrize(("scale", "unit"), [(1, "ms"), (1000, "us")])
def test_an_unnamed_time_unit_is_told_by_the_step_and_reported(one, scale, unit):
    recording = one(PRO_LAB, *([round(n * 10 / 3) * scale, 500, 300] for n in range(31)))
    assert recording.samples.time_ms.iloc[-1] == 100
    assert (recording.details["time_unit"], recording.rate_hz) == (unit, 300)


@pytest.mark.parametrize("names", [("Rec1", "Rec2"), ("", "")])
def test_every_recording_is_read_and_no_fixation_spans_two(write, load, names):
    rows = [[time, 500, 300, "Fixation", 1, 40, name] for name in names for time in (0, 10, 20, 30)]
    recordings = load(write(CLASSIFIED + "|Recording name", *rows))
    assert [recording.fixations.duration_ms.tolist() for recording in recordings] == [[40], [40]]
    assert [recording.name for recording in recordings] == [names[0] or "part 1", names[1] or "part 2"]


def test_messages_go_by_their_time_and_not_their_row(one):
    sample = "||400|300|1|400|300|1|400|300"
    recording = one(
        *PYGAZE, "0" + sample, "40.5|go", "17" + sample, "34" + sample, "20|early", "45|", "51" + sample
    )
    assert recording.messages.to_numpy().tolist() == [[20, "early"], [40.5, "go"]]
    assert recording.samples.time_ms.tolist() == [0, 17, 34, 51]
    assert (recording.screen.width_px, recording.screen.width_mm, recording.screen.distance_mm) == (
        1000,
        400,
        600,
    )


def test_eyes_that_were_added_are_averaged(one):
    rows = [
        "0||0.4|0.5|1|0.6|0.5|1|1.0|1.0",
        "17||0.2|0.25|1|0.4|0.25|1|0.6|0.5",
        "34||0.3|0.5|1|-1|-1|0|0.3|0.5",
    ]
    assert_allclose(one(*PYGAZE, *rows).samples[["x", "y"]], [[500, 400], [300, 200], [300, 400]])


def test_gaze_off_the_screen_stays_and_does_not_change_the_unit(one):
    xs = [0.5, -0.3, 0.4, 7.5, 0.6, 0.5, 0.5, 0.4]
    recording = one(E_PRIME, *([17 * n, x, 0.5, 0] for n, x in enumerate(xs)), screen="1000x800")
    assert_allclose(recording.samples.x, np.multiply(xs, 1000))


def test_centred_units_become_pixels_from_the_top_left_or_are_asked_for(write, load):
    def session(x, y):
        top = ["Recording resolution|1600 x 1200", "Event recording mode:|Separated", ""]
        header = "TimeStamp|GazePointXLeft|GazePointYLeft|ValidityLeft|GazePointX|GazePointY"
        block = ["Session Start", header, [0, x, y, 1, x, y], [16.7, x, y, 1, x, y], [33.3, x, y, 1, x, y]]
        events = [["TimeStamp|Event", f"5.0|trial {n}", "Session End", ""] for n in (1, 2)]
        return write(*top, *block, *events[0], *block, *events[1])

    recordings = load(session(-300, 100))
    assert [recording.messages.text.tolist() for recording in recordings] == [["trial 1"], ["trial 2"]]
    assert recordings[1].samples[["x", "y"]].iloc[0].tolist() == [500, 500]
    with pytest.raises(InputError, match="--gaze-unit"):
        load(session(-0.25, 0.25))
    assert load(session(-0.25, 0.25), gaze_unit="psychopy-height")[0].samples.x[0] == 500
    assert load(session(-0.25, 0.25), gaze_unit="psychopy-norm")[0].samples.x[0] == 600


def test_gaze_within_the_media_needs_the_media_place(one):
    header = "Recording timestamp|Gaze point X (MCSnorm)|Gaze point Y (MCSnorm)"
    place = "|Presented Media position X (DACSpx)|Presented Media position Y (DACSpx)"
    size = "|Presented Media width|Presented Media height"
    placed = one(header + place + size, "0|0.5|0.25|260|-160|1400|1400")
    assert placed.samples[["x", "y"]].iloc[0].tolist() == [960, 190]
    with pytest.raises(InputError, match="where that lay on the screen"):
        one(header, "0|0.5|0.25")
    assert one(header, "0|0.5|0.25", gaze_unit="fraction", screen="800x600").samples.x[0] == 400


def test_fractions_without_a_screen_ask_for_it(one):
    with pytest.raises(InputError, match="--screen"):
        one(TITTA, "0|0.5|0.5", "16666|0.5|0.5")


def test_codes_for_lost_data_are_not_positions(one):
    samples = one(STUDIO_2, "0|1|600|400|0.5|-1|600|400", "20|2|-1280|-1024|-1|-1|0|0").samples
    assert_array_equal(samples[["x", "y", "pupil"]], [[600, 400, nan], [nan, nan, nan]])
    samples = one(
        E_PRIME, "0|0.5|0.5|0", "17|-1|-1|0", "33|0|0|0", "50|1.#INF|0.5|0", screen="800x600"
    ).samples
    assert_array_equal(samples.x, [400, nan, nan, nan])


def test_nothing_to_analyse_comes_with_its_likely_cause(one):
    assert "None of the 2 samples has valid gaze" in one(PRO_LAB, "0||", "17||").warnings[0]
    assert "set `time_unit`" in one(PRO_LAB, "0|1|1", "16666|1|1", time_unit="ms").warnings[0]
    with pytest.raises(InputError, match="may be in another file"):
        one(TITTA, screen="800x600")


def test_the_dialect_and_the_first_line_come_from_the_content(write, load):
    top = ["Data properties:", "", "Participant:| Ada Lovelace", "Recording resolution:| 1280 x 1024", ""]
    (recording,) = load(write(*top, STUDIO_2, "0|1|600|400|0.5|3|600|400", name="session.asc"))
    assert (recording.format, recording.screen.height_px) == ("Tobii Studio 1/2 or ClearView", 1024)
    assert "Ada" not in repr(vars(recording))


def test_validity_has_opposite_meanings(one):
    rows = ["0|0.5|0.5|0", "17|0.5|0.5|1"]
    codes = one(E_PRIME, *rows, "33|0.5|0.5|2", "50|0.5|0.5|4", screen="800x600")
    flags = one(TITTA + "|left_gaze_point_validity", *rows, "33|0.5|0.5|1.0", screen="800x600")
    assert_array_equal(codes.samples.x, [400, 400, nan, nan])
    assert_array_equal(flags.samples.x, [nan, 400, 400])


@pytest.mark.parametrize("pupils", [("2,84", "3,087"), ("2,840", "3,087")])
def test_a_decimal_comma(one, pupils):
    recording = one(PRO_LAB + "|Pupil diameter left", f"0|1|2|{pupils[0]}", f"17|1|2|{pupils[1]}")
    assert recording.samples.pupil.tolist() == [2.84, 3.087]


@pytest.mark.parametrize(
    ("column", "sample", "mouse"),
    [
        ("Sensor", "Eye Tracker", "Mouse"),
        ("Validity left", "Valid", ""),
        ("Eyetracker timestamp", "5", ""),
        ("Mouse position X", "", "640"),
    ],
)
def test_mouse_and_event_rows_are_neither_samples_nor_loss(one, column, sample, mouse):
    recording = one(
        f"{CLASSIFIED}|Event|Event value|{column}",
        f"0|500|300|Fixation|1|20|||{sample}",
        f"4|||Fixation|1|20|||{mouse}",
        "5|||Fixation|1|20|MouseEvent|Down, Left|",
        f"10|500|300|Fixation|1|20|||{sample}",
    )
    assert recording.samples.time_ms.tolist() == [0, 10]
    assert recording.messages.to_numpy().tolist() == [[5, "MouseEvent Down, Left"]]


def test_a_fixation_counts_once_and_ends_midway_between_samples(one):
    kinds = ["Fixation|1|30"] * 3 + ["Saccade|1|10"] + ["Fixation|2|20"] * 2
    recording = one(CLASSIFIED, *(f"{10 * n}|{100 * n}|300|{kind}" for n, kind in enumerate(kinds)))
    assert_array_equal(recording.fixations[["start_ms", "end_ms", "x"]], [[-5, 25, 100], [35, 55, 450]])
    assert_array_equal(recording.saccades[["start_ms", "duration_ms"]], [[25, 10]])


def test_rows_with_equal_times_are_both_kept(one):
    recording = one(PRO_LAB, "0|1|1", "8|2|2", "8|3|3", "17|4|4", "25|5|5")
    assert recording.samples.x.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_cut_off_last_row_is_dropped_with_a_warning(write, load, end):
    (recording,) = load(write(E_PRIME, "0|0.5|0.5|0", "17|0.5|0.5|0", "33|0.5|0.", end=end), screen="800x600")
    assert len(recording.samples) == 2
    assert "cut off" in recording.warnings[0]


def test_a_pause_is_a_gap_and_not_a_long_fixation(one):
    recording = one(CLASSIFIED, *([time, 500, 300, "Fixation", 1, 0] for time in (0, 10, 20, 5000, 5010)))
    assert recording.fixations.duration_ms.tolist() == [30, 20]
    assert recording.blocks.to_numpy().tolist() == [[0, 20], [5000, 5010]]
    assert recording.rate_hz == 100


def test_tables_without_samples_are_named_as_such(one):
    with pytest.raises(InputError, match="metrics export"):
        one("Recording|Participant|TOI|Interval|AOI|Duration", "Rec1|p1|cake|1|buy|317")
    with pytest.raises(InputError, match="Titta message table"):
        one("|system_time_stamp|msg", "0|1000|go")
    header = "FixationIndex|Timestamp|FixationDuration|MappedFixationPointX|MappedFixationPointY"
    rows = [header, "1|154|550|500|453", "2|703|200|616|453"]
    listed = one(*rows)
    assert listed.samples.empty
    assert "fixation list" in listed.warnings[0]
    assert_array_equal(listed.fixations[["start_ms", "duration_ms", "x"]], [[154, 550, nan], [703, 200, nan]])
    assert one(*rows, gaze_unit="px").fixations.x.tolist() == [500, 616]
