"""The same numbers on one core, on several, and on a real Dask scheduler."""

import os
import subprocess
import sys
import time
from unittest.mock import Mock

import pandas as pd
import pytest

import gazeprep
from gazeprep import InputError
from gazeprep.parallel import Runner
from gazeprep.pipeline import run_study
from gazeprep.settings import load_settings
from tests.sessions import write_study

pytestmark = pytest.mark.filterwarnings("ignore::gazeprep.DataWarning")


def wait_for_another_process(task):
    """Holds the main process until a worker has taken a task, however slowly workers start."""
    main, marker, fate = task
    if os.getpid() != main:
        marker.touch()
        if fate == "die":
            os._exit(1)
        if fate == "raise":
            raise InputError("from a worker")
    deadline = time.monotonic() + 60
    while not marker.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return os.getpid()


@pytest.mark.parametrize(("fate", "message"), [("raise", "from a worker"), ("die", "fewer --jobs")])
def test_what_goes_wrong_in_a_worker_reaches_the_caller(tmp_path, fate, message):
    with Runner(2) as runner, pytest.raises(InputError, match=message):
        runner.map(wait_for_another_process, [(os.getpid(), tmp_path / "taken", fate)] * 2)


def test_tasks_are_shared_and_progress_is_told(tmp_path):
    told = []
    with Runner(2, on_progress=lambda *step: told.append(step)) as runner:
        processes = runner.map(
            wait_for_another_process, [(os.getpid(), tmp_path / "taken", "")] * 3, "Waiting"
        )
    assert len(set(processes)) == 2
    assert told == [("Waiting", done, 3) for done in range(4)]


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two worker processes on loopback; gives its address and the workers."""
    from distributed import Client, LocalCluster

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as scheduler:
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            scheduler.scheduler_address,
            "--nthreads",
            "1",
        ]
        command += [
            "--host",
            "127.0.0.1",
            "--no-nanny",
            "--no-dashboard",
            "--local-directory",
            tmp_path / "dask",
        ]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(scheduler) as client:
                client.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_one_job_two_jobs_and_a_cluster_that_loses_a_worker_agree(tmp_path, monkeypatch, cluster):
    address, workers = cluster
    write_study(tmp_path, 4, 30)
    monkeypatch.chdir(tmp_path)
    study = {"inputs": "data", "layout": "2x2", "behavior": "logs", "seed": 5, "method": "static"}

    def kill_a_worker(label, done, total):
        if label.startswith("Fit") and 0 < done < total:
            workers[0].kill()

    alone = gazeprep.run(**study, jobs=1)
    on_cluster = run_study(load_settings(**study, scheduler=address), on_progress=kill_a_worker)
    assert workers[0].poll() is not None
    for other in (gazeprep.run(**study, jobs=2), on_cluster):
        pd.testing.assert_frame_equal(alone.trials, other.trials, check_exact=True)
        pd.testing.assert_frame_equal(alone.fit.parameters, other.fit.parameters, check_exact=True)


def test_a_notebook_gets_one_bar_that_is_updated_and_cleared(monkeypatch):
    ipython = Mock()
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    with Runner(1) as runner:
        runner.map(abs, [1, 2], "<b>")
    draw = ipython.display.display
    shown = [
        call.args[0]["text/html"] for call in (*draw.call_args_list, *draw.return_value.update.call_args_list)
    ]
    assert shown == [f'<progress value="{n}" max="2"></progress> &lt;b&gt;: {n} of 2' for n in range(3)] + [
        ""
    ]


def test_a_task_that_is_under_way_survives_the_start_of_more_workers(tmp_path):
    started, released = tmp_path / "started", tmp_path / "released"
    wait = f"import pathlib, time\npathlib.Path({str(started)!r}).touch()\n"
    wait += f"while not pathlib.Path({str(released)!r}).exists(): time.sleep(0.01)"
    with Runner(3) as runner:
        finish = runner.start(exec, [wait])
        while not started.exists():
            time.sleep(0.01)
        assert runner.map(abs, [-1, -2, -3]) == [1, 2, 3]
        released.touch()
        finish()
