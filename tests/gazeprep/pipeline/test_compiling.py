"""What is compiled ahead on a first run."""

import numba
import pytest

from gazeprep.parallel import Runner
from gazeprep.pipeline import compiling
from gazeprep.settings import Settings


@pytest.mark.parametrize("is_first_run", [True, False])
def test_the_models_are_used_once_if_something_has_to_be_compiled(monkeypatch, is_first_run):
    done, use = [], compiling._compile
    monkeypatch.setattr(compiling, "_compile", lambda step: done.append(use(step) or step))
    with Runner(1) as runner:
        with compiling.compiling_ahead(Settings(), runner) as finish:
            if is_first_run:
                numba.njit(lambda: 1)()
        finish()
    assert done == (["exact", "joint"] if is_first_run else [])
