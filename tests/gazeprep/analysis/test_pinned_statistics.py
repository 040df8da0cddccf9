"""Each statistic that an analysis prints, against SciPy or a value worked by hand."""

import io
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gazeprep
from gazeprep.analysis.behaviour import _weight_rows
from gazeprep.analysis.discounts import Variants, for_a_paper, model_comparison, table2, within_participant
from gazeprep.analysis.dynamics import cascade
from gazeprep.analysis.predictive import QUANTILES, Checks, _predicted
from gazeprep.analysis.search import _regression_line
from gazeprep.analysis.trial_selection import Sample
from gazeprep.analysis.typesetting import as_latex, as_word
from gazeprep.results import StudyFit


def test_figure_3_sums_the_waic_and_takes_its_error_over_participants():
    criteria = pd.DataFrame({"participant": list("abc") * 2, "variant": list("xxxyyy"), "method": "static"})
    found = model_comparison(Variants(criteria.assign(waic=[10.0, 20, 30, 14, 19, 39]), criteria, None, []))
    row = found.table.iloc[0]
    assert (row["variant"], row["baseline"], row["n_better"]) == ("y", "x", 1)
    assert [row["delta_waic"], row["se"]] == pytest.approx([12, 5 * 3**0.5])


def test_table_2_and_figure_4_describe_the_estimates_and_claim_only_what_is_pooled(study):
    people = study.fit.parameters.query("method == 'exact'").pivot(index="participant", columns="parameter")[
        "mean"
    ]
    claims = study.fit.tables["group"].query("method == 'exact'").set_index("parameter")
    row = table2({"fit": study.fit}).table.query("method == 'exact' and parameter == 'theta'").iloc[0]
    assert [row["mean"], row["sd"]] == pytest.approx([people["theta"].mean(), people["theta"].std()])
    assert (
        row[["estimate", "ci_low", "ci_high"]].tolist()
        == claims.loc["theta", ["mean", "low", "high"]].tolist()
    )
    row = within_participant({"fit": study.fit}).table.query("method == 'exact'").iloc[0]
    assert (
        row[["estimate", "ci_low", "p"]].tolist() == claims.loc["theta - phi", ["mean", "low", "p"]].tolist()
    )
    own = people["theta"] - people["phi"]
    described = [own.mean(), *np.percentile(own, [25, 50, 75]), (own < 0).mean()]
    assert row[["average", "q1", "median", "q3", "share_below_0"]].tolist() == pytest.approx(described)


def test_a_stored_fit_without_pooled_claims_gets_them_in_the_analysis(study):
    tables = [
        gazeprep.analyze(study.with_fit(fit), no_compare=True, jobs=1).tables["table2"]
        for fit in (study.fit, replace(study.fit, tables={}))
    ]
    np.testing.assert_allclose(tables[0]["ci_high"], tables[1]["ci_high"], rtol=0.01)


def test_omega_star_is_tested_against_equal_weights():
    stars = [0.5, 0.6, 0.2, 0.55]
    weights = pd.DataFrame(
        {"attribute": list("aaaabc"), "omega_star": [*stars, 0.3, 0.3], "sd": 0.1, "n_trials": 9}
    )
    several, lone, _ = _weight_rows(weights)
    assert several["p"] == pytest.approx(stats.ttest_1samp(stars, 1 / 3).pvalue)
    assert (lone["ci_low"], lone["ci_high"]) == pytest.approx(stats.norm.interval(0.95, 0.3, 0.1), abs=1e-4)


def test_the_band_of_a_regression_line():
    x, y = np.random.default_rng(2).normal(size=(2, 12))
    x -= x.min()
    fit, line = stats.linregress(x, y), _regression_line(x, y, 0)
    assert (line.low[0], line.high[0]) == pytest.approx(
        stats.t.interval(0.95, 10, fit.intercept, fit.intercept_stderr)
    )
    assert line.y[-1] == pytest.approx(fit.intercept + fit.slope * x.max())


def test_the_band_of_an_rt_quantile_is_wilsons():
    model, low, high = _predicted(np.linspace(0, 1, 1_000_001), 50)
    wilson = [stats.binomtest(round(50 * share), 50).proportion_ci(method="wilson") for share in QUANTILES]
    np.testing.assert_allclose([model, low, high], [QUANTILES, *np.transpose(wilson)], atol=1e-4)


@pytest.fixture(scope="module")
def by_hand():
    looks = [(1, "l", "a", 0, 150), (1, "r", "a", 150, 100), (1, "r", "b", 250, 150), (2, "l", "b", 0, 400)]
    fixations = pd.DataFrame(looks, columns=["trial", "option", "attribute", "start_ms", "duration_ms"])
    values = {"value_l_a": [1, 10], "value_l_b": [4, 6], "value_r_a": [7, 3], "value_r_b": [2, 5]}
    log = pd.DataFrame({"participant": "p", "trial": [1, 2], "choice": ["r", "l"], "rt_ms": 400, **values})
    return Sample(
        gazeprep.run(fixations.assign(participant="p"), behavior=log, no_fit=True, exclude="none", jobs=1)
    )


def test_derived_columns_by_hand(by_hand):
    assert by_hand.derived.to_dict("list") == {
        **{
            "chose_l": [0, 1],
            "chose_r": [1, 0],
            "value_advantage": [-2, 4],
            "advantage_a": [-6, 7],
            "advantage_b": [2, 1],
        },
        **{"chose_first_seen": [0, 1], "first_seen_advantage": [-2, 4], "first_seen_share": [0.375, 1]},
        **{"n_switches": [1, 0], "last_250_on_chosen": [1, 1]},
    }


def test_the_cascade_by_hand(by_hand):
    table = cascade(by_hand, ()).table.dropna(subset="chosen_share").set_index(["anchor", "time_ms"])
    assert table["chosen_share"]["onset"].to_dict() == {50: 0.5, 150: 0.75, 250: 1, 350: 1}
    assert table["chosen_share"]["response"].to_dict() == {-350: 0.5, -250: 0.75, -150: 1, -50: 1}
    assert table["se"]["onset", 50] == pytest.approx(stats.sem([0, 1]))


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("choice_by_value", [["", -2, 0], ["", 4, 1]]),
        ("rt_by_value", [["", -2, 400], ["", 4, 400]]),
        ("choice_by_first_dwell", [["", 150, 0], ["", 400, 1]]),
        ("choice_by_option_gaze", [["", -0.25, 0], ["", 1, 1]]),
        ("choice_by_last_dwell", [["l", 4, 1], ["r", -2, 0]]),
        ("choice_by_attribute_gaze", [["a", -1, 1], ["a", 0.25, 1], ["b", -0.25, 0], ["b", 1, 1]]),
    ],
)
def test_curves_by_hand(by_hand, name, points):
    assert Checks(by_hand, by_hand.decisions).curve(name)[["series", "x", "y"]].to_numpy().tolist() == points


def test_a_typeset_table_keeps_names_as_text():
    table = pd.DataFrame({"parameter": ["t_er", r"\input{x} & <b>50%"], "exact": ["1 [0, 2]", "$"]})
    assert rb"\textbackslash{}input\{x\} \& \textless{}b\textgreater{}50\% & \$ \\" in as_latex(table, "A")
    with zipfile.ZipFile(io.BytesIO(as_word(table, "A & B\nNote"))) as archive:
        texts = list(ElementTree.fromstring(archive.read("word/document.xml")).itertext())
    assert texts == ["A & B", "parameter", "exact", "t_er", "1 [0,\xa02]", *table.iloc[1], "Note"]


def test_latex_gets_minus_signs_and_symbols_as_mathematics_and_breaks_a_long_table():
    table = pd.DataFrame({"parameter": ["Δλ--x, λ≥Ω"], "exact": ["-0.07 [-0.21, 0.10]"]})
    assert (
        r"{}Δλ-{}-{}x, $\lambda$$\geq$$\Omega$ & $-$0.07 [$-$0.21,~0.10] \\" in as_latex(table, "A").decode()
    )
    assert [b"{longtable}" in as_latex(pd.concat([table] * n), "A") for n in (9, 40)] == [False, True]


def test_a_papers_table_has_even_decimals_and_no_tiny_numbers():
    rows = [
        ("d", None, 0.00045, 0.0000835, 0.0007),
        ("theta", "gain", 0.3, -0.001, 0.612),
        ("t_er", None, 99.6, 80, 120),
    ]
    columns = ["parameter", "condition", "mean", "hdi_low", "hdi_high"]
    parameters = pd.DataFrame(rows, columns=columns).assign(
        participant="p1", method="exact", converged=True, at_bound=False, excluded=False
    )
    fit = StudyFit(parameters, {}, {}, "maaddm", "aDDM", "", {}, {}, [], [])
    assert for_a_paper(fit).table.to_numpy().tolist() == [
        ["d \N{MULTIPLICATION SIGN} 10,000", "4.50 [0.83, 7.00]"],
        ["theta, gain", "0.30 [0.00, 0.61]"],
        ["t_er", "100 [80, 120]"],
    ]
