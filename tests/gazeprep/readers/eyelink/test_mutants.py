import os
import subprocess
import sys
from pathlib import Path

from benchmarks import eyelink_fuzz
from benchmarks.eyelink_fuzz import OWN_FILES, fuzz

OUTCOMES = {"EDF read", "EDF refused", "ASC read", "ASC refused"}


def test_a_mutant_gives_a_sound_recording_or_a_clear_error():
    assert set(fuzz(OWN_FILES, range(800))) == OUTCOMES


def test_no_mutant_is_read_out_of_bounds(tmp_path):
    # numba's cache does not tell checked code from unchecked, so the kernels are compiled afresh.
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_OPT": "0"}
    script = (
        "from benchmarks.eyelink_fuzz import *; print(*fuzz(OWN_FILES, range(800, 1600)), sep=',', end='')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(eyelink_fuzz.__file__).parents[1],
        env=os.environ | checked,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert set(done.stdout.split(",")) == OUTCOMES, done.stderr
