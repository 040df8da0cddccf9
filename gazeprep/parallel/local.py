"""Tasks shared between this process and spawned ones."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import Any

from gazeprep.core.errors import InputError
from gazeprep.core.process import ONE_THREAD, tune_own_process

_IDLE_SECONDS = 300


class LocalWorkers:
    """This process starts on the tasks at once; each further job joins in when its imports are done.

    So a short list of tasks never waits for a worker to start.
    """

    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs
        self._pools: list[
            Any
        ] = []  # by worker. More workers get a pool of their own, so that no task is lost.

    def run(
        self, function: Callable[[Any], Any], tasks: dict[int, Any], on_result: Callable[[int, Any], None]
    ) -> None:
        self.start(function, tasks, on_result, n_own=1)()

    def start(
        self,
        function: Callable[[Any], Any],
        tasks: dict[int, Any],
        on_result: Callable[[int, Any], None],
        n_own: int = 0,
    ) -> Callable[[], None]:
        """Set other jobs going on all but `n_own` tasks. Returns what this process calls to join in and wait."""
        waiting = deque(tasks.items())
        finished: SimpleQueue[tuple[int, Future[Any]]] = SimpleQueue()
        for pool in self._workers_for(len(tasks) - n_own):
            threading.Thread(target=_feed, args=(pool, function, waiting, finished), daemon=True).start()

        def finish() -> None:
            try:
                for _ in tasks:
                    if finished.empty() and (own := _take(waiting)):
                        on_result(own[0], function(own[1]))
                    else:
                        position, future = finished.get()
                        on_result(position, _result(future))
            finally:
                waiting.clear()

        return finish

    def _workers_for(self, n_tasks: int) -> list[Any]:
        if n_tasks < 1 or self._jobs == 1:
            return []
        import loky  # A run on one core starts without it.

        others = (self._jobs or loky.cpu_count()) - 1
        wanted = min(others, n_tasks)
        if (added := wanted - len(self._pools)) > 0:
            pool = loky.ProcessPoolExecutor(
                added, timeout=_IDLE_SECONDS, initializer=_serve, initargs=(os.getpid(),), env=ONE_THREAD
            )
            self._pools += [pool] * added
        return self._pools[:wanted]

    def close(self) -> None:
        for pool in set(self._pools):
            pool.shutdown(wait=True, kill_workers=True)
        self._pools = []


def _take(waiting: deque[tuple[int, Any]]) -> tuple[int, Any] | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _feed(
    pool: Any,
    function: Callable[[Any], Any],
    waiting: deque[tuple[int, Any]],
    finished: SimpleQueue[tuple[int, Future[Any]]],
) -> None:
    """Keep one worker busy. Whatever happens to a task, its outcome reaches `finished`."""
    # A pool that is closed or broken by now has taken no task, and the main process does them all.
    with suppress(RuntimeError, CancelledError):
        pool.submit(_warm_up, getattr(function, "func", function).__module__).result()
        while taken := _take(waiting):
            outcome: Future[Any] = Future()
            try:
                outcome.set_result(pool.submit(function, taken[1]).result())
            except BaseException as error:
                outcome.set_exception(error)
            finished.put((taken[0], outcome))


def _result(future: Future[Any]) -> Any:
    from loky import BrokenProcessPool

    try:
        return future.result()
    except BrokenProcessPool:
        raise InputError(
            "A worker process was killed, most likely for lack of memory. "
            "Run again with fewer --jobs; finished work is kept."
        ) from None


def _warm_up(module: str) -> None:
    import_module(module)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_own_process()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    # Windows goes on reporting a dead parent's id; there the pool's idle timeout ends the worker.
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
