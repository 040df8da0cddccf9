"""The page in headless Chromium. The `show` fixture fails on any console message or request."""

import pandas as pd
import pytest
from PIL import Image

from gazeprep.report import render
from tests.gazeprep.report.pages import MARKUP, labelled, people, recorded, run
from tests.sessions import CELLS, CROSS, Session, Trial

LEFT_A, LEFT_B, RIGHT_A, RIGHT_B = CELLS


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


def attributes(page, selector, name):
    return [float(node.get_attribute(name).rstrip("%")) for node in page.locator(selector).all()]


def test_the_trial_browser_draws_each_trial_where_and_when_it_happened(show, tmp_path):
    trials = [
        Trial(3, [(CROSS, 170), (LEFT_A, 370), (RIGHT_B, 370)], "right"),
        Trial(7, [(LEFT_B, 100)]),
        Trial(9, [(RIGHT_A, 970)]),
    ]
    page = show(render(recorded(tmp_path, {"p": Session(trials)}, exclude="paper")))
    heading = page.locator("#browser > h3")
    expect(heading).to_have_text("Trial 3: chose right, 1,000 ms")
    assert attributes(page, ".fixation", "cx") == [50, 25, 75]
    assert attributes(page, ".fixation", "cy") == pytest.approx([50, 27.78, 72.22])
    assert attributes(page, ".timeline rect", "x") == [23, 63]
    assert attributes(page, ".timeline rect", "width") == [37, 37]
    expect(page.locator(".timeline g").last).to_contain_text("right b = 1050% of gaze")

    page.get_by_label("Next trial").click()
    expect(page.locator("#browser .flag")).to_have_text("Excluded: fast RT (under 300 ms)")
    page.get_by_label("Which trials").select_option("included")
    page.get_by_label("Next trial").click()
    expect(heading).to_contain_text("Trial 9")
    page.get_by_label("Trial number").fill("6")
    page.keyboard.press("Enter")
    expect(heading).to_contain_text("Trial 7")
    page.locator("[data-measure=rt_ms] circle").first.click()
    expect(heading).to_contain_text("Trial 3")


def test_the_heat_map_lies_under_the_gaze_and_over_the_screenshot(show, tmp_path):
    Image.new("RGB", (1920, 1080), "teal").save(shot := tmp_path / "shot.png")
    sessions = {"p": Session([Trial(1, [(LEFT_B, 400), (RIGHT_A, 400)])])}
    page = show(render(recorded(tmp_path / "data", sessions, screenshot=shot)))
    opacity = """canvas => {
        const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const at = (x, y) => data[4 * (Math.floor(y * height) * width + Math.floor(x * width)) + 3];
        return [at(0.25, 0.72) > 200, at(0.75, 0.28) > 200, at(0.25, 0.28) > 0];
    }"""
    assert page.locator("#layout canvas").evaluate(opacity) == [True, True, False]
    assert (
        page.locator("#layout img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 1600
    )
    assert sorted(page.locator("#layout .label").all_text_contents()) == [
        "left a",
        "left b",
        "right a",
        "right b",
    ]


def test_swapped_rows_are_labelled_trial_by_trial(show, tmp_path):
    session = Session([Trial(number, [(LEFT_A, 300), (RIGHT_B, 300)]) for number in (1, 2)])
    swap = {"swap": {"column": "flipped", "when": 1}}
    log = session.log("p").assign(flipped=[0, 1])
    page = show(
        render(run(session.write(tmp_path / "p.asc"), behavior=log, layout="2x2", attribute_positions=swap))
    )
    top_left = page.locator('#browser .label[x="25.00%"][y="5.00%"]')
    expect(top_left).to_have_text("left a")
    page.get_by_label("Next trial").click()
    expect(top_left).to_have_text("left b")


def test_the_participant_table_sorts_and_leads_to_each_participant(show, fitted):
    results, markup = fitted
    page = show(markup)
    names = page.locator(".people tbody th")
    page.get_by_role("button", name="Trials included").click()
    expect(names).to_have_text(["p3", "p2", "p1"])
    page.get_by_role("button", name="Trials included").click()
    expect(names).to_have_text(["p1", "p2", "p3"])
    for _ in range(2):
        page.get_by_role("button", name="theta").click()
        expect(names.last).to_have_text("p3")  # no estimate

    page.locator(".people").get_by_role("link", name="p2").click()
    expect(page.locator("h1")).to_have_text("Participant p2")
    own = results.fit.parameters.query("participant == 'p2' and parameter == 't_er'")
    shown = page.locator("[data-parameter=t_er] .mean").all_text_contents()
    assert [float(text.replace(",", "")) for text in shown] == pytest.approx(own["mean"].tolist(), abs=0.5)
    expect(page.locator("#checks circle").first).to_be_visible()

    page.locator("#who").select_option(label="p3")
    expect(page.locator("#fits")).to_contain_text("No model was fitted to this participant")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Participant p2")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Study of 3 participants")


@pytest.mark.parametrize("width", [360, 1280])
def test_no_view_is_wider_than_the_window(show, fitted, width):
    page = show(fitted[1], width)
    for name in ("All participants", "p1"):
        page.locator("#who").select_option(label=name)
        expect(page.locator("h1")).to_contain_text("Study" if name[0] == "A" else name)
        page.wait_for_selector("#scope[data-ready]")
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_filter_goes_to_the_nearest_trial_that_passes_it(show):
    results = labelled(people(12))
    results.trials.loc[[0, 9], ["excluded", "exclusion_reason"]] = [True, "fast RT"]
    page = show(render(results), at="#trial=8")
    page.get_by_label("Which trials").select_option("excluded")
    expect(page.locator("#browser > h3")).to_contain_text("Trial 10:")


def test_a_trial_shows_the_recordings_own_id_and_the_limit_that_excluded_it(show):
    results = labelled(people(3))
    results.trials["trial_id"] = ["warm-up", "A7", "A8"]
    results.trials.loc[1, ["excluded", "exclusion_reason", "rt_limit_ms"]] = [True, "slow RT", 3120.4]
    page = show(render(results), at="#trial=2")
    expect(page.locator("#browser .ids")).to_have_text("In the recording: trial id A7")
    expect(page.locator("#browser .flag")).to_contain_text("slow RT (over 3,120 ms")


def test_on_a_phone_a_wide_table_keeps_its_names_and_says_that_it_scrolls(show, fitted):
    page = show(fitted[1], 360)
    name, table = page.locator(".people tbody th").first, page.locator(".people")
    left = name.bounding_box()["x"]
    assert table.evaluate("table => (table.scrollLeft = 999, table.scrollLeft)") > 0
    assert name.bounding_box()["x"] == pytest.approx(left, abs=1)
    expect(page.locator("#participants .sideways")).to_be_visible()


def test_keyboard_focus_never_hides_behind_a_heading(show):
    page = show(render(labelled(people(*[2] * 16))))
    page.get_by_label("Whose trials").focus()
    is_on_top = """() => {
        const { x, y, width } = document.activeElement.getBoundingClientRect();
        return document.activeElement.contains(document.elementFromPoint(x + width / 2, y + 4));
    }"""
    for _ in range(20):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(is_on_top)


def test_every_printed_page_says_whose_data_it_shows(show, fitted):
    import pypdfium2

    sheets = pypdfium2.PdfDocument(show(fitted[1], at="#participant=p2").pdf())
    assert len(sheets) > 2
    for sheet in sheets:
        top = sheet.get_textpage().get_text_bounded(bottom=sheet.get_height() - 70)
        assert "Participant p2" in top


def test_the_theme_follows_the_system_or_the_button_and_prints_light(show, fitted):
    page = show(fitted[1], at="#participant=p2")
    expect(page.locator("h1")).to_have_text("Participant p2")
    body, dark, light = page.locator("body"), "rgb(20, 23, 27)", "rgb(247, 247, 244)"
    expect(body).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)
    for colour in (light, dark):
        page.get_by_role("button", name="Theme").click()
        expect(body).to_have_css("background-color", colour)
    page.emulate_media(media="print")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")


def test_users_text_stays_text(show):
    results = labelled({MARKUP: Session.random(3), "=1+1": Session.random(3)})
    results.run["warnings"].append(MARKUP)
    results.run["failures"].append({"file": "x.edf", "message": MARKUP})
    results.run["recordings"][0]["details"]["tracker"] = MARKUP
    results.trials[["excluded", "exclusion_reason"]] = [True, MARKUP]
    page = show(render(results))
    expect(page.locator(".findings")).to_contain_text([MARKUP, MARKUP])
    page.locator(".people").get_by_role("link", name=MARKUP).click()
    expect(page.locator("h1")).to_have_text(f"Participant {MARKUP}")
    expect(page.locator("#browser .flag")).to_have_text(f"Excluded: {MARKUP}")
    expect(page.locator("#methods")).to_contain_text(MARKUP)
    assert page.locator("img, main script").count() == 0


def test_the_policy_allows_no_source_but_the_page_itself(fitted):
    assert "default-src 'none'; img-src data:; style-src 'sha256-" in fitted[1]
    assert "unsafe" not in fitted[1].partition("</title>")[0]


def one_trial(folder):
    return recorded(folder, people(1), exclude="paper", no_fit=False)


def no_gaze_on_a_cell(folder):
    return recorded(folder, {"p": Session([Trial(1, [(CROSS, 500)])])}, exclude="paper", geometry="nominal")


def no_onsets(_):
    return labelled(people(2))


def no_durations(_):
    return run(pd.DataFrame({"participant": "p", "trial": 1, "option": ["a", "b", "a"], "order": [1, 2, 3]}))


def two_cells_at_once(_):
    looks = {"option": ["a", "both", "b", "a"], "attribute": ["x", "y", "y", "both"], "duration_ms": 200}
    return run(pd.DataFrame(looks).assign(participant="p", trial=1))


def no_shapes(_):
    hits = {"participant": "p", "trial": 1, "area": ["one", "two", "three"], "x": [9, 500, 900], "y": 90}
    return run(pd.DataFrame(hits).assign(duration_ms=200))


@pytest.mark.parametrize(
    ("make", "sentence"),
    [
        (one_trial, "No model was fitted"),
        (no_gaze_on_a_cell, "No gaze fell on a cell in this trial"),
        (no_onsets, "the input has no onsets"),
        (no_durations, "the input has no durations"),
        (two_cells_at_once, "a x38% of gaze"),
        (no_shapes, "No outlines"),
    ],
)
def test_the_page_opens_and_says_what_is_missing(show, tmp_path, make, sentence):
    page = show(render(make(tmp_path)))
    expect(page.locator("main")).to_contain_text(sentence)
    assert "NaN" not in page.locator("main").inner_html()
