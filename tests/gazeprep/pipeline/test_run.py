"""`gazeprep run` and `gazeprep.run` as a lab uses them."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gazeprep
from gazeprep import InputError
from gazeprep.demo import simulate_session
from gazeprep.pipeline import jobs
from gazeprep.readers.eyelink import write_edf
from gazeprep.results import TABLES
from tests.sessions import Session, snapshot, write_study

pytestmark = pytest.mark.filterwarnings("ignore::gazeprep.DataWarning")
QUICK = ("--no-fit", "--no-report", "--jobs", 1)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_command_and_python_give_the_same_tables(tmp_path, command):
    study = write_study(tmp_path, 2)
    status, printed = command("run", *study, *QUICK)
    assert status == 0
    assert "payne_index" in printed
    results = gazeprep.run("data", layout="2x2", behavior="logs", no_fit=True, jobs=1)
    for name in TABLES:
        pd.testing.assert_frame_equal(pd.read_parquet(f"gazeprep-out/{name}.parquet"), results[name])
        assert list(pd.read_csv(f"gazeprep-out/{name}.csv")) == list(results[name])
    record = json.loads((tmp_path / "gazeprep-out/run.json").read_text(encoding="utf-8"))
    assert (record["format_version"], len(record["inputs"]), record["settings"]["blank_within"]) == (
        2,
        4,
        "merge",
    )


def test_a_default_run_fits_every_method_and_writes_the_report(tmp_path, command):
    Session.random(90, with_variables=True).write(tmp_path / "session.asc")
    status, printed = command("run", "session.asc", "--layout", "2x2", "--out", "Résultats de l'étude")
    out = tmp_path / "Résultats de l'étude"
    assert status == 0
    assert set(pd.read_csv(out / "fit/parameters.csv")["method"]) == {"exact", "joint", "static"}
    assert "fewer than 80" not in printed
    assert (out / "report.html").stat().st_size > 0


def test_without_behaviour_the_features_are_written_and_the_missing_columns_named(tmp_path, command):
    Session.random().write(tmp_path / "session.asc")
    status, printed = command("run", "session.asc", "--layout", "clothing", "--no-report")
    assert status == 0
    assert "choice, rt_ms, value_left_clothing" in printed
    shares = pd.read_csv("gazeprep-out/trials.csv")["gaze_left_clothing"]
    assert np.allclose(shares, Session.random().shares()["gaze_left_b"])


@settings(max_examples=5)
@given(seed=st.integers(0, 10_000))
def test_mirroring_the_screen_changes_nothing(tmp_path, seed):
    session = Session.random(seed=seed)
    plain = gazeprep.run(session.write(tmp_path / "a" / "s.asc"), "2x2")
    swap = {"swap": {"column": "participant", "when": "s"}}
    mirrored = gazeprep.run(
        session.write(tmp_path / "b" / "s.asc", mirrored=True), "2x2", option_positions=swap
    )
    pd.testing.assert_frame_equal(plain.trials, mirrored.trials)
    pd.testing.assert_frame_equal(plain.transitions, mirrored.transitions)


def test_a_labelled_table_enters_at_the_dwell_stage():
    session = Session.random()
    table = session.fixation_table().query("trial != 5")
    table = table.assign(option=np.where(table["trial"] % 2, table["option"].str.upper(), table["option"]))
    trials = gazeprep.run(table, behavior=session.log(), no_fit=True).trials.set_index("trial").sort_index()
    assert np.allclose(trials[session.shares().columns].drop(5), session.shares().drop(4))
    assert "no gaze" in trials["exclusion_reason"][5]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table.assign(option=["lefft", *table["option"][1:]]), "the option 'lefft'"),
        (lambda table: table.drop(columns="attribute"), "no `attribute` column"),
        (lambda table: table.assign(participant="someone"), "no log matches participant 'someone'"),
    ],
)
def test_a_labelled_table_that_does_not_fit_its_log(spoil, cause):
    with pytest.raises(InputError, match=cause):
        gazeprep.run(spoil(Session.random().fixation_table()), behavior=Session.random().log(), no_fit=True)


def test_one_log_never_serves_two_participants_with_the_same_number(tmp_path, command):
    session = Session.random()
    for name in ("A1", "B1"):
        session.write(tmp_path / "data" / f"{name}.asc")
    session.log("A1").to_csv(tmp_path / "log.csv", index=False)
    options = ["--file-pattern", "{participant}.asc", "--behavior", tmp_path / "log.csv", "--no-fit"]
    status, printed = command("run", "data", "--layout", "2x2", "--out", "out", *options)
    assert status == 2
    assert "no log matches participant 'B1'" in printed
    assert list(gazeprep.load("out").participants["participant"]) == ["A1"]


def test_a_missing_value_column_is_named_and_the_features_are_kept():
    session = Session.random()
    results = gazeprep.run(session.fixation_table(), behavior=session.log().drop(columns="value_right_b"))
    assert results.attributes == ("a", "b")
    assert "needs the columns value_right_b." in results.run["fit_skipped"]


def test_a_fit_that_stops_leaves_the_features_and_the_cause(tmp_path, command):
    study = write_study(tmp_path, 2, 30)
    log = pd.read_csv("logs/p2.csv")
    log.assign(value_left_a=log["value_left_a"].mask(log["trial"] == 4, -999)).to_csv(
        "logs/p2.csv", index=False
    )
    for _ in ("first", "from the cache"):
        status, printed = command("run", *study, "--exclude", "none", "--jobs", 1)
        assert (status, "-999" in printed) == (2, True)
    results = gazeprep.load("gazeprep-out")
    assert (len(results.trials), results.fit) == (60, None)
    assert "-999" in results.run["fit_skipped"]


def test_a_trial_without_a_response_is_censored_at_the_presets_deadline(tmp_path):
    session = Session.random()
    log = session.log().astype({"rt_ms": float})
    log.loc[2, ["choice", "rt_ms"]] = None
    file = session.write(tmp_path / "s.asc")
    for layout, kept in (("clothing", True), ("2x2", False)):
        trials, _ = gazeprep.run(file, layout, behavior=log, no_fit=True).model_tables()
        assert (3 in trials["trial"].tolist()) == kept


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.edf"], "absent.edf"),
        (["empty.edf"], "empty"),
        (["notes.txt"], "notes.txt"),
        (["data/p1.asc", "--trial-start", "begin"], "'TRIALID N' (12)"),
        (["data/p1.asc", "--trial-start", "("], "not a regular expression"),
        (["data/p1.asc", "--layout", "clothes"], "food-gamble"),
        (["data/p1.asc", "--behavior", "logs/p2.csv"], "p2.csv"),
        (["data/p1.asc", "--behavior", "absent.csv"], "no behavioural log"),
        (["data/p1.asc", "--out", "notes.txt/out"], "Cannot write"),
        (["data/p1.asc", "--gamma", "sum"], "'product'"),
        (["data/p1.asc", "--config", "absent.toml"], "absent.toml"),
        (["out/fixations.csv"], "is an input"),
        (["logs"], "no recording"),
        ([], "No recording was given"),
    ],
)
def test_bad_input_is_one_message_and_leaves_the_earlier_output(tmp_path, command, arguments, cause):
    assert command("run", *write_study(tmp_path, 2), "--out", "out", *QUICK)[0] == 0
    (tmp_path / "empty.edf").touch()
    (tmp_path / "notes.txt").write_text("Dear diary\n")
    before = snapshot(tmp_path)
    status, printed = command("run", "--layout", "2x2", "--out", "out", *QUICK, *arguments)
    assert (status, printed.count("Error:")) == (2, 1)
    assert cause in printed
    assert snapshot(tmp_path) == before


def test_a_bad_file_is_reported_and_spoils_no_other(tmp_path, command):
    study = write_study(tmp_path, 3)
    assert command("run", *study, "--out", "clean", *QUICK)[0] == 0
    (tmp_path / "data/p2.asc").write_bytes(b"\x00\x01 not a recording")
    status, printed = command("run", *study, "--out", "out", *QUICK)
    assert status == 2
    assert "p2.asc" in printed.rpartition("Results are in")[2]
    others = gazeprep.load("clean").trials.query("participant != 'p2'").reset_index(drop=True)
    pd.testing.assert_frame_equal(gazeprep.load("out").trials, others)


def test_two_files_that_claim_one_trial_are_an_error_unless_they_are_blocks(tmp_path):
    for block in (1, 2):
        Session.random(seed=block).write(tmp_path / f"data/sub-07_run-{block}.asc")
    with pytest.raises(InputError, match=r"run-1\.asc and .*run-2\.asc both claim trial 1 of participant 07"):
        gazeprep.run("data", "2x2", file_pattern="sub-{participant}_*")
    log = pd.concat([Session.random(seed=block).log("7").assign(block=block) for block in (2, 1)])
    trials = gazeprep.run(
        "data/*.asc", "2x2", behavior=log, file_pattern="sub-{participant}_run-{block}.asc", no_fit=True
    ).trials
    assert trials["rt_ms"].tolist() == log.sort_values(["block", "trial"])["rt_ms"].tolist()
    assert (set(trials["participant"]), trials["trial"].tolist()) == ({"07"}, list(range(1, 25)))


def test_two_tables_that_claim_one_trial_are_an_error(tmp_path):
    for seed, name in enumerate(["one.csv", "two.csv"]):
        Session.random(seed=seed).fixation_table().to_csv(name, index=False)
    with pytest.raises(InputError, match=r"one\.csv and .*two\.csv both claim trial 1 of participant p1"):
        gazeprep.run(["one.csv", "two.csv"])


def test_an_output_folder_among_the_inputs_is_not_read_back(tmp_path, command):
    study = write_study(tmp_path, 1)
    for exclude in ("paper", "none"):
        assert command("run", *study, "--out", "data/results", "--exclude", exclude, *QUICK)[0] == 0
    assert len(gazeprep.load("data/results").trials) == 12


def test_cells_that_do_not_fit_stop_the_run_with_a_picture_and_a_layout_that_works(tmp_path, command):
    session = Session.random(80)
    rng = np.random.default_rng(0)
    for trial in session.trials:
        places = [(600 + 700 * (o == "right"), 530 + 300 * (a == "b")) for (o, a), _ in trial.looks]
        trial.looks = [
            (tuple(place + rng.normal(0, 25, 2)), ms)
            for place, (_, ms) in zip(places, trial.looks, strict=True)
        ]
    session.write(tmp_path / "s.asc")
    assert command("run", "s.asc", "--layout", "2x2", "--out", "out", *QUICK)[0] == 2
    assert sorted(path.suffix for path in (tmp_path / "out").iterdir()) == [".png", ".toml"]
    proposal = shutil.copy(next((tmp_path / "out").glob("*.toml")), "mine.toml")
    assert command("run", "s.asc", "--layout", proposal, "--out", "out", *QUICK)[0] == 0
    assert np.allclose(
        gazeprep.load("out").trials["gaze_left_a"], Session.random(80).shares()["gaze_left_a"], atol=0.2
    )


def imported_by(*arguments):
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import gazeprep.cli as c; c.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True, check=True
    )
    return set(done.stdout.splitlines()[-1].split())


def test_help_imports_no_heavy_library():
    modules = imported_by("--help")
    assert "typer" in modules
    assert not modules & {"numpy", "numba", "pandas", "pydantic"}


def test_no_report_imports_no_plotting_library(tmp_path):
    modules = imported_by("run", *write_study(tmp_path, 1, 30), "--no-report", "--method", "static")
    assert "numba" in modules
    assert not modules & {"matplotlib", "jinja2"}


def test_ids_that_no_file_may_be_named_and_a_long_path(tmp_path):
    names = ["CON", "nul", "COM1.txt", "a:b*?", "../up", "ends in a dot.", "x" * 300, "x" * 300 + "y"]
    sessions = {name: Session.random(30, seed=seed) for seed, name in enumerate(names)}
    table = pd.concat(session.fixation_table(name) for name, session in sessions.items())
    log = pd.concat(session.log(name) for name, session in sessions.items())
    out = tmp_path / ("x" * (240 - len(str(tmp_path))))  # so that its files pass Windows' 260 characters
    made = gazeprep.run(table, behavior=log, out=out, method="static", exclude="none", no_report=True, jobs=1)
    stored = gazeprep.load(out)
    for name in names:
        own, expected = stored.fit.draws[name, "static"], made.fit.draws[name, "static"]
        assert list(own) == list(expected)
        assert all(np.array_equal(own[label], expected[label]) for label in own)


def test_long_recordings_that_are_read_twice_give_the_same_tables(tmp_path, monkeypatch):
    for block in (1, 2):
        write_edf(simulate_session(n_trials=5, seed=block).recording, tmp_path / f"p1_{block}.edf")
    study = {"layout": "clothing", "file_pattern": "{participant}_{block}.edf", "no_fit": True, "jobs": 1}
    held = gazeprep.run(tmp_path, **study)
    monkeypatch.setattr(jobs, "MAX_SAMPLES_HELD", 0)
    again = gazeprep.run(tmp_path, **study)
    assert held.trials["rms_s2s_deg"].notna().all()
    for name in (*TABLES, "account"):
        pd.testing.assert_frame_equal(again[name], held[name])


def test_every_cell_of_a_lone_participants_tables_can_be_changed(tmp_path):
    write_study(tmp_path, 1)
    results = gazeprep.run("data", layout="2x2", behavior="logs", no_fit=True, jobs=1)
    for name in TABLES:
        table = results[name]
        for column in range(table.shape[1]):
            table.iloc[0, column] = table.iloc[-1, column]
        assert table.iloc[0].equals(table.iloc[-1].rename(0))


@pytest.mark.parametrize("is_disk_full", [False, True])
def test_a_study_whose_long_tables_wait_on_disk_gives_the_same(
    simulated_run, tmp_path, monkeypatch, is_disk_full
):
    small = {"n_people": 2, "n_trials": 60, "method": "static", "no_report": False, "out": tmp_path / "out"}
    expected, files = simulated_run(**small), snapshot(tmp_path / "out")
    shutil.rmtree(tmp_path / "out")
    written, write = [], pd.DataFrame.to_pickle

    def to_pickle(table, path):
        if is_disk_full and written:
            raise OSError("No space left on device")
        written.append(write(table, path) or path)

    monkeypatch.setattr(pd.DataFrame, "to_pickle", to_pickle)
    monkeypatch.setattr("gazeprep.results.run_results._MANY_FIXATIONS", 0)
    results = simulated_run(**small)
    assert len(written) == (1 if is_disk_full else 3) and not written[0].parent.exists()
    assert snapshot(tmp_path / "out") == files
    for name in TABLES:
        pd.testing.assert_frame_equal(results[name], expected[name])
