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
from gazeprep.settings import Settings

# The simulators serve the checks. The slowest steps come first, since the other core has a head start.
_EXACT, _JOINT = ("fit exact", "simulate exact"), ("fit joint", "simulate joint")
_STEPS = {
    "static": _EXACT[1:],
    "exact": _EXACT,
    "both": _EXACT,
    "joint": _JOINT,
    "all": sorted(_EXACT + _JOINT),
}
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
    """Gives a function that does the steps that are left, and waits for the others."""
    listener = _FirstCompilation(partial(runner.start, _compile, _STEPS[settings.method]))
    with event.install_listener("numba:compile", listener):
        yield lambda: listener.finish() if listener.finish else None


def _compile(step: str) -> None:
    """Use a part of the usual model once, so that numba's cache holds it for every process."""
    rng = np.random.default_rng(0)
    looks = rng.uniform(200, 500, (_N_TRIALS, _N_LOOKS))
    left, right = rng.integers(1, 11, (2, _N_TRIALS))
    trials = pd.DataFrame({"trial": range(_N_TRIALS), "value_left": left, "value_right": right})
    trials = trials.assign(choice=np.where(left > right, "left", "right"), rt_ms=looks.sum(axis=1))
    dwells = pd.DataFrame({"trial": trials["trial"].repeat(_N_LOOKS), "duration_ms": looks.ravel()})
    dwells["option"] = np.resize(["left", "right"], len(dwells))
    trials["participant"] = dwells["participant"] = "p"
    method: maaddm_bridge.Method = "joint" if step in _JOINT else "exact"
    values = _VALUES | {"pull": 0.5, "t_pull": 400.0, "st": 100.0} if method == "joint" else _VALUES
    if step.startswith("simulate"):
        maaddm_bridge.simulate(trials, values, dwells, method=method)
    elif method == "joint":
        maaddm_bridge.log_likelihood(trials, dwells, values, method=method)
    else:
        maaddm_bridge.fit(trials, dwells, method=method, maximum_likelihood=True)
