"""Settings for processes that are gazeprep's own: the command and its workers, never a user's Python."""

from __future__ import annotations

import atexit
import gc
import os

# Work is shared out by participant, and the matrices are too small to gain from threads.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def tune_own_process() -> None:
    """Call before the heavy imports."""
    for name, setting in ONE_THREAD.items():
        os.environ.setdefault(name, setting)
    # pandas and numba create many lasting objects, and the collector would walk them again and again.
    gc.set_threshold(200_000, 50, 100)
    atexit.register(gc.freeze)
