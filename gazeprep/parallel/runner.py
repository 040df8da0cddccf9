"""One `map` over local cores or a cluster, with progress and a cache."""

from __future__ import annotations

import html
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from typing import Any, Self, TypeVar

from gazeprep.parallel.cache import Cache
from gazeprep.parallel.cluster import ClusterWorkers
from gazeprep.parallel.fingerprints import fingerprint
from gazeprep.parallel.local import LocalWorkers

Task = TypeVar("Task")
Result = TypeVar("Result")
OnProgress = Callable[[str, int, int], None]


def import_all(modules: Iterable[str]) -> None:
    for module in modules:
        import_module(module)


class _NotebookBar:
    """A progress bar in plain HTML, which needs no widget library. Outside a notebook it shows nothing."""

    def __init__(self) -> None:
        self._ipython = sys.modules.get("IPython")
        self._output: Any = None

    def show(self, label: str, done: int, total: int) -> None:
        if self._ipython and hasattr(self._ipython.get_ipython(), "kernel"):
            text = f"{label}: {done} of {total}"
            bar = f'<progress value="{done}" max="{total}"></progress> {html.escape(text)}'
            content = {"text/plain": text, "text/html": bar}
            if self._output:
                self._output.update(content, raw=True)
            else:
                self._output = self._ipython.display.display(content, raw=True, display_id=True)

    def clear(self) -> None:
        if self._output:
            self._output.update({"text/plain": "", "text/html": ""}, raw=True)


class Runner:
    """Runs pure functions over tasks. The results do not depend on where they ran.

    Parameters
    ----------
    jobs
        How many local cores to use; all by default.
    scheduler
        The address of a Dask scheduler, to use its workers instead.
    on_progress
        Called with a label, the number of tasks done and their total. By default a notebook shows a bar.
    """

    def __init__(
        self,
        jobs: int | None = None,
        scheduler: str | None = None,
        cache: Cache | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        self._cache = cache
        self._bar = _NotebookBar()
        self._on_progress = on_progress or self._bar.show
        self._workers = ClusterWorkers(scheduler) if scheduler else LocalWorkers(jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the workers, and take the progress bar away."""
        self._workers.close()
        self._bar.clear()

    def start(self, function: Callable[[Task], None], tasks: Iterable[Task]) -> Callable[[], None]:
        """Begin tasks on this computer's other cores. Returns the function that finishes them."""
        if isinstance(self._workers, ClusterWorkers):
            return lambda: None
        return self._workers.start(function, dict(enumerate(tasks)), lambda *_: None)

    def prepare(self, modules: Sequence[str], n_workers: int) -> None:
        """Have up to so many of this computer's other cores import what their next tasks will need."""
        self.start(import_all, [modules] * n_workers)

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Iterable[Task],
        label: str = "Working",
        *,
        cached: bool = True,
    ) -> list[Result]:
        """Return `function(task)` for each task, in order."""
        waiting = dict(enumerate(tasks))
        total = len(waiting)
        results: dict[int, Result] = {}
        keys = {}
        cache = self._cache if cached else None
        if cache:
            for position, task in list(waiting.items()):
                keys[position] = fingerprint(function, task)
                try:
                    results[position] = cache.get(keys[position])
                except KeyError:
                    continue
                del waiting[position]

        def on_result(position: int, result: Result) -> None:
            if cache and getattr(result, "worth_keeping", True):
                cache.put(keys[position], result)
            results[position] = result
            self._on_progress(label, len(results), total)

        self._on_progress(label, len(results), total)
        self._workers.run(function, waiting, on_result)
        return [results[position] for position in range(total)]
