import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=HealthCheck,
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the folder of real recordings, ../shared, is absent")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["GAZEPREP_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def command(capsys):
    """Run a `gazeprep` command line in this process; gives (exit status, what it printed, on one line)."""
    from gazeprep.cli import main

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return stop.value.code or 0, " ".join((printed.out + printed.err).split())

    return call
