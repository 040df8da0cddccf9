import os
import shutil

import pytest

from gazeprep.report import render
from tests.gazeprep.report.pages import people, recorded
from tests.gazeprep.report.tabs import Chromium, Firefox


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """Two fitted participants, one too short to fit, and a file that cannot be read."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "broken.edf").write_bytes(b"SR_RESEARCH_1000FILE\nnothing more")
    rules = {"exclude": "paper", "exclusions": {"min_trials": 20, "min_rt_ms": 1000}}
    results = recorded(folder, people(80, 60, 5), no_fit=False, method="both", **rules)
    return results, render(results)


@pytest.fixture(scope="session")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
    # Windows and macOS keep their browsers off the PATH.
    installed = (
        r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    )
    path = next(filter(None, map(shutil.which, (*names, *installed))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium, Chrome or Edge is installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield started
        started.close()


@pytest.fixture
def show(browser, tmp_path):
    """Open a page. The test fails if the page logs anything, throws, or asks for another file."""
    context, complaints = browser.new_context(offline=True), []
    path = tmp_path / "report.html"

    def open_page(markup, width=1280, at=""):
        path.write_text(markup, encoding="utf-8")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda asked: asked.url.startswith(path.as_uri()) or complaints.append(asked.url))
        page.goto(path.as_uri() + at)
        page.wait_for_selector("#scope[data-ready]")
        return page

    yield open_page
    context.close()
    assert complaints == []


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp(request.param) / "downloads"
    downloads.mkdir()
    if request.param == "chromium":
        opened = Chromium(request.getfixturevalue("browser"), downloads)
    elif program := shutil.which("firefox-esr") or shutil.which("firefox"):
        pytest.importorskip("marionette_driver")
        opened = Firefox(program, downloads)
    else:
        pytest.skip("no Firefox on PATH")
    yield opened
    opened.close()
