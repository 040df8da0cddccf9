"""Only what changed is redone, and the result is that of a fresh run."""

import os

import pandas as pd
import pytest

import gazeprep
import maaddm_bridge
from gazeprep.parallel.local import LocalWorkers
from gazeprep.pipeline import jobs
from gazeprep.results import TABLES
from maaddm_bridge.model import MANY_OPTION_MODELS, MODELS
from tests.sessions import Session, snapshot, write_study

pytestmark = pytest.mark.filterwarnings("ignore::gazeprep.DataWarning")


class Study:
    """Runs a study, and notes which files each run read and how many fits it made."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.read, self.n_fits = folder, [], 0
        load_recordings, run_tasks = jobs.load_recordings, LocalWorkers.run

        def reading(path, settings):
            self.read.append(path.name)
            return load_recordings(path, settings)

        def running(workers, function, tasks, on_result):
            self.n_fits += len(tasks) if function.__name__.startswith("fit") else 0
            run_tasks(workers, function, tasks, on_result)

        monkeypatch.setattr(jobs, "load_recordings", reading)
        monkeypatch.setattr(LocalWorkers, "run", running)

    def run(self, out="out", **settings):
        self.read, self.n_fits = [], 0
        settings = {
            "layout": "2x2",
            "behavior": self.folder / "logs",
            "method": "static",
            "jobs": 1,
        } | settings
        return gazeprep.run(self.folder / "data", out=out and self.folder / out, no_report=True, **settings)


@pytest.fixture
def study(tmp_path, monkeypatch):
    write_study(tmp_path, 2, n_trials=30)
    return Study(tmp_path, monkeypatch)


def assert_same(first, second):
    for name in TABLES:
        pd.testing.assert_frame_equal(first[name], second[name], check_exact=True)
    if first.fit or second.fit:
        pd.testing.assert_frame_equal(first.fit.parameters, second.fit.parameters, check_exact=True)


def test_a_rerun_with_nothing_changed_does_nothing(study):
    first = study.run()
    before = snapshot(study.folder / "out")
    (study.folder / "data/p1.asc").touch()
    second = study.run()
    assert (study.read, study.n_fits) == ([], 0)
    assert_same(first, second)
    assert snapshot(study.folder / "out") == before


def test_a_new_participant_reads_one_file_and_makes_one_fit(study):
    study.run()
    write_study(study.folder, 3, n_trials=30)
    rerun = study.run()
    assert (study.read, study.n_fits) == (["p3.asc"], 1)
    assert_same(rerun, study.run(out=None))


def test_the_same_holds_with_one_log_for_the_whole_study(study):
    def run_with(n_participants):
        write_study(study.folder, n_participants, n_trials=30)
        logs = [pd.read_csv(path) for path in sorted((study.folder / "logs").iterdir())]
        pd.concat(logs).to_csv(study.folder / "all.csv", index=False)
        study.run(behavior=study.folder / "all.csv", no_fit=True)

    run_with(2)
    run_with(3)
    assert study.read == ["p3.asc"]


def test_everyone_is_refitted_when_the_value_scale_moves(study):
    study.run()
    log = Session.random(30, seed=2).log("p2")
    log.loc[0, "value_left_a"] = 12
    log.to_csv(study.folder / "logs/p2.csv", index=False)
    rerun = study.run()
    assert (study.read, study.n_fits) == (["p2.asc"], 2)
    assert_same(rerun, study.run(out=None))


def test_a_changed_file_is_noticed_by_its_content(study):
    study.run(no_fit=True)
    file = study.folder / "data/p1.asc"
    status = file.stat()
    file.write_text(file.read_text().replace("300.0", "780.0", 3))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    rerun = study.run(no_fit=True)
    assert study.read == ["p1.asc"]
    assert_same(rerun, study.run(out=None, no_fit=True))


def test_a_setting_redoes_only_the_stages_after_it(study):
    study.run(no_fit=True)
    assert not study.run(no_fit=True, exclude="none").participants["excluded"].any()
    assert study.read == []
    study.run(no_fit=True, blank_within="credit")
    assert study.read == ["p1.asc", "p2.asc"]


def test_a_changed_layout_or_interest_area_file_is_noticed(study):
    for recording in (study.folder / "data").iterdir():
        recording.write_text(recording.read_text().replace("TRIAL_RESULT 0", "!V IAREA FILE areas.ias"))
    areas = study.folder / "data/areas.ias"
    for layout in (None, areas):
        shares = []
        for first, second in (("left", "right"), ("right", "left")):
            areas.write_text(f"RECTANGLE 1 0 0 900 1080 {first}\nRECTANGLE 2 1000 0 1920 1080 {second}\n")
            shares.append(study.run(layout=layout, behavior=None).trials["gaze_option_left"])
        assert (sum(shares) - 1).abs().max() < 1e-12


def test_a_new_version_redoes_everything(study, monkeypatch):
    study.run(no_fit=True)
    monkeypatch.setitem(gazeprep.parallel.library_versions(), "gazeprep", "99")
    study.run(no_fit=True)
    assert study.read == ["p1.asc", "p2.asc"]


def test_damaged_output_and_a_damaged_cache_are_rebuilt(study, tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEPREP_CACHE", str(tmp_path / "cache"))
    study.run(no_fit=True)
    before = snapshot(study.folder / "out")
    (study.folder / "out/trials.csv").write_text("edited")
    study.run(no_fit=True)
    assert snapshot(study.folder / "out") == before
    for entry in (tmp_path / "cache").glob("results/*/*"):
        entry.write_bytes(entry.read_bytes()[:-5])
    study.run(no_fit=True)
    assert study.read == ["p1.asc", "p2.asc"]
    assert snapshot(study.folder / "out") == before


def test_an_edited_utility_function_is_refitted_and_an_unchanged_one_is_not(study):
    def fitted(weight):
        return study.run(utility=lambda a, b: a + weight * b, maximum_likelihood=True).fit.parameters

    first = fitted(1.0)
    assert fitted(1.0).equals(first) and study.n_fits == 0
    assert not fitted(0.2).equals(first) and study.n_fits == 2


@pytest.mark.parametrize("registry", [MODELS, MANY_OPTION_MODELS], ids=["two", "many"])
def test_an_edited_model_class_is_refitted(study, monkeypatch, registry):
    def fitted(theta):
        class Own(maaddm_bridge.Maaddm):
            def derived(self, values):
                return {"own": values["theta"] * theta}

        monkeypatch.setitem(registry, "own", Own)
        return study.run(model="own", maximum_likelihood=True).fit.parameters.query("parameter == 'own'")[
            "mean"
        ]

    assert fitted(2).tolist() == (2 * fitted(1)).tolist()
    assert study.n_fits == 2
