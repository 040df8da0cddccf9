import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gazeprep import InputError
from gazeprep.readers import find_column, read_sheet, to_labels, to_numbers

LOG = ["participant|trial|rt_ms", "Jos\u00e9|1|950.5", "Jos\u00e9|2|"]


@pytest.mark.parametrize("expect", [(), ("Trial", "RT (ms)")])
@pytest.mark.parametrize("separator", [",", ";", "\t", ", "])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_title_rows_and_empty_rows_and_columns_are_left_out(write, separator, encoding, expect):
    rows = ["Snack study|||", "Participant:|3", "", LOG[0] + "|", LOG[1] + "|", "|||", "  ", LOG[2]]
    sheet = read_sheet(write(*rows, separator=separator, encoding=encoding), expect=expect)
    assert sheet.fillna("null").to_dict("index") == {
        5: {"participant": "Jos\u00e9", "trial": "1", "rt_ms": "950.5"},
        8: {"participant": "Jos\u00e9", "trial": "2", "rt_ms": "null"},
    }


def test_columns_aligned_with_spaces(write):
    sheet = read_sheet(write("trial   rt_ms", "    1   950.5", "   12  1200.0"), expect=["trial", "rt_ms"])
    assert to_numbers(sheet["rt_ms"]).tolist() == [950.5, 1200]


def test_lines_are_counted_past_a_line_break_in_a_cell(write):
    sheet = read_sheet(write("trial|note", '1|"two\nlines"', "x|", separator=","))
    with pytest.raises(InputError, match=r"export\.tsv, line 4, column trial: 'x' is not a number"):
        to_numbers(sheet["trial"])


def test_the_workbook_sheet_with_the_expected_columns_is_read(write_workbook):
    data = [[""], ["", "trial", "rt_ms"], ["", 1, 0]]
    sheet = read_sheet(write_workbook({"About": [["a", "b"]], "Data": data}), expect=["trial"])
    assert sheet.to_dict("index") == {3: {"trial": "1", "rt_ms": "0"}}
    with pytest.raises(InputError, match="sheets One, Two have the same columns"):
        read_sheet(write_workbook({"One": data, "Two": data}))


def test_another_encoding_can_be_named(write):
    path = write("name|trial", "\u7530\u4e2d|1", encoding="shift_jis")
    assert read_sheet(path, encoding="shift_jis")["name"].tolist() == ["\u7530\u4e2d"]


@pytest.mark.parametrize(
    ("rows", "fault"),
    [(["a|b", "1|2", "1|2|3"], "line 3 has 3 cells"), (["a|b", '1|"2', "3|4"], "line 2.*stray quote")],
)
def test_a_broken_row_is_refused_by_line(write, rows, fault):
    with pytest.raises(InputError, match=fault):
        read_sheet(write(*rows, separator=","), expect=["a", "b"])


def numbers_of(write, cells, other="1"):
    return to_numbers(read_sheet(write("a|b", *([cell, other] for cell in cells), separator=";"))["a"])


@pytest.mark.parametrize(
    ("cells", "other", "numbers"),
    [
        (["1,5", "NA", "n/a", "", "1,234"], "1", [1.5, np.nan, np.nan, np.nan, 1.234]),
        (["1,234.5", "2,000"], "1", [1234.5, 2000]),
        (["1.234,5", "1\u00a0234", "1.200"], "1", [1234.5, 1234, 1200]),
        (["1.200"], "0,5", [1200]),
        (["1,200"], "0.5", [1200]),
        (["1.200", "\u22121e-2", "\uff11\uff12"], "1", [1.2, -0.01, 12]),
    ],
)
def test_numbers_in_any_style(write, cells, other, numbers):
    assert_array_equal(numbers_of(write, cells, other), numbers)


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        ("1,234", "could be 1234 or 1.234"),
        ("12 ms", "not a number"),
        ("inf", "not a number"),
        ("#DIV/0!", "not a"),
    ],
)
def test_a_bad_or_ambiguous_number_is_refused(write, cell, fault):
    with pytest.raises(InputError, match=f"line 3, column a: .*{fault}"):
        numbers_of(write, ["7", cell])


def test_columns_are_found_in_any_spelling_but_never_guessed(write):
    sheet = read_sheet(write("RT (ms)|key|key|Trial", "1|a|b|7.0"))
    assert (find_column(sheet, "absent", "rt_ms"), find_column(sheet, "absent")) == ("RT (ms)", None)
    assert to_labels(sheet["Trial"]).tolist() == ["7"]
    with pytest.raises(InputError, match="more than one column 'key'"):
        find_column(sheet, "key")


def test_a_table_is_read_while_a_profiler_holds_on_to_frames(tmp_path):
    (tmp_path / "log.csv").write_text("trial,choice\n1,left\n", encoding="utf-8")
    frames, earlier = [], sys.getprofile()
    sys.setprofile(lambda frame, *_: frames.append(frame))
    try:
        sheet = read_sheet(tmp_path / "log.csv")
    finally:
        sys.setprofile(earlier)
    assert sheet["choice"].tolist() == ["left"]
