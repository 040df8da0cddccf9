"""What is said of a fit, and that every way of asking says the same."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import gazeprep
from gazeprep.analysis.discounts import for_a_paper
from gazeprep.report import render
from gazeprep.verdict import assess, cautions
from tests.gazeprep.report.pages import section
from tests.gazeprep.report.test_models import tables

QUICK = ("--method", "static", "--maximum-likelihood", "--jobs", "1")


@pytest.fixture(scope="module")
def results():
    looks, log = tables()
    with pytest.warns(gazeprep.DataWarning) as warned:
        results = gazeprep.run(
            looks,
            behavior=log,
            method="static",
            maximum_likelihood=True,
            jobs=1,
            exclusions={"min_trials": 99},
        )
    assert [str(one.message) for one in warned] == cautions(results.verdict)
    return results


def with_fit(results, *, misses=(), converged=True):
    checks = results.fit.tables["checks"]
    is_missed = checks["check"].isin(misses)
    checks = checks.assign(fits=~is_missed, low=0.4, high=0.6, data=0.5 + 0.1004 * is_missed)
    parameters = results.fit.parameters.assign(converged=converged)
    fit = replace(results.fit, parameters=parameters, tables={"checks": checks}, warnings=[])
    return replace(results, fit=fit, participants=results.participants.assign(excluded=False))


def test_a_fit_that_passes_its_checks_fits(results):
    verdict = assess(with_fit(results))
    assert verdict["level"] == "good"
    assert "and the model fits: it passes 5 of 5 checks" in verdict["fit"]
    assert verdict["advice"].startswith("Report the static fit: theta =")


def test_a_converged_fit_that_misses_a_check_does_not_read_as_fitting(results):
    missing = with_fit(results, misses=["last_look"])
    verdict = assess(missing)
    assert (verdict["level"], verdict["headline"]) == (
        "check",
        "The data are usable, but the model does not fit them",
    )
    assert verdict["fit"].endswith("the model does not fit. It misses 1 of 5 checks: the last look.")
    assert "depart from the model in the last look" in cautions(verdict)[0]
    assert "static: misses (data 0.6004, model 0.4000 to 0.6000)" in section(render(missing), "checks")


def test_a_fit_that_did_not_converge_shows_nothing_about_the_model(results):
    verdict = assess(with_fit(results, misses=["last_look"], converged=False))
    assert verdict["headline"] == "The static fit did not converge"
    assert verdict["fit"] == "The static fit did not converge, so it cannot show whether the model fits."
    assert verdict["advice"].startswith("Do not report it.")


def test_terminal_record_python_and_page_agree_after_a_run_and_a_refit(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    looks, log = tables(n=120)
    looks.to_csv("looks.csv", index=False)
    log.assign(choice=["left"] * 114 + ["right"] * 6).to_csv("log.csv", index=False)
    for arguments in (
        ("run", "looks.csv", "--behavior", "log.csv", "--out", "out", "--no-fit"),
        ("fit", "out", *QUICK),
    ):
        _, printed = command(*arguments, "--no-report")
        stored = json.loads(Path("out/run.json").read_text(encoding="utf-8"))["verdict"]
        loaded = gazeprep.load("out")
        assert stored == loaded.verdict == assess(loaded)
        assert any("of the choices are left" in text for text in cautions(stored))
        for text in (stored["headline"], stored["fit"], stored["advice"], *cautions(stored)):
            assert text in printed
            assert text.replace("`", "") in section(render(loaded), "verdict")
    assert stored["fit"]


def test_a_folder_of_format_1_gets_a_verdict_and_a_page(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "store/format-1/out", tmp_path / "out")
    loaded = gazeprep.load(folder)
    assert loaded.verdict["fit"].startswith("Whether the model fits was not checked")
    page = render(loaded)
    assert loaded.verdict["headline"] in section(page, "verdict")
    assert "Values were rescaled linearly" in section(page, "methods")


def test_a_table_of_estimates_says_which_fit_did_not_converge(results):
    for converged, heading in ((True, "static"), (False, "static (not converged)")):
        fit = with_fit(results, converged=converged).fit
        assert list(for_a_paper(fit).table) == list(fit.side_by_side()) == ["parameter", heading]


def test_the_page_sets_commands_as_code_and_still_escapes_names(results):
    warned = with_fit(results)
    page = render(replace(warned, fit=replace(warned.fit, warnings=["Set `<b>` for <i>."])))
    assert "Set <code>&lt;b&gt;</code> for &lt;i&gt;." in page
