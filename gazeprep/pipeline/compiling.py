"""On the first run after an install, compile the models on another core while this one reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
from numba.core import event

import maaddm_bridge
from gazeprep.parallel import Runner
from gazeprep.parallel.runner import import_all
from gazeprep.settings import Settings
from maaddm_bridge import Method

# The exact method's engine is also the static one's.
_TO_COMPILE: dict[str, tuple[Method, ...]] = {
    "all": ("exact", "joint"),
    "exact": ("exact",),
    "joint": ("joint",),
}
# These take over a second to import, which a process does best while it would otherwise wait.
FIT_MODULES = ("scipy.optimize", "arviz_stats.base", "gazeprep.modelling.fitting")
_N_TRIALS, _N_LOOKS = 24, 5
_VALUES = {"d": 0.0005, "sigma": 0.03, "t_er": 300.0, "theta": 0.5}


class _FirstCompilation(event.Listener):
    """If a reader has to be compiled, nothing has been."""

    def __init__(self, start: Callable[[], Callable[[], None]]) -> None:
        self._start = start
        self.finish: Callable[[], None] | None = None

    def on_start(self, _: event.Event) -> None:
        self.finish = self.finish or self._start()

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def compiling_ahead(settings: Settings, runner: Runner) -> Iterator[Callable[[], None]]:
    """Gives a function that compiles what is left, and waits for the others."""
    listener = _FirstCompilation(
        partial(runner.start, _compile, _TO_COMPILE.get(settings.method, _TO_COMPILE["exact"]))
    )

    def finish() -> None:
        if listener.finish:
            import_all(FIT_MODULES)
            listener.finish()

    with event.install_listener("numba:compile", listener):
        yield finish


def _compile(method: Method) -> None:
    """Use an engine once, so that numba's cache holds it for every process."""
    rng = np.random.default_rng(0)
    looks = rng.uniform(200, 500, (_N_TRIALS, _N_LOOKS))
    left, right = rng.integers(1, 11, (2, _N_TRIALS))
    trials = pd.DataFrame({"trial": range(_N_TRIALS), "value_left": left, "value_right": right})
    trials = trials.assign(choice=np.where(left > right, "left", "right"), rt_ms=looks.sum(axis=1))
    dwells = pd.DataFrame({"trial": trials["trial"].repeat(_N_LOOKS), "duration_ms": looks.ravel()})
    dwells["option"] = np.resize(["left", "right"], len(dwells))
    trials["participant"] = dwells["participant"] = "p"
    values = _VALUES | {"pull": 0.5, "t_pull": 400.0, "st": 100.0} if method == "joint" else _VALUES
    maaddm_bridge.log_likelihood(trials, dwells, values, method=method)
