"""Tell the user why the first run is slow."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _: event.Event) -> None:
        if not self.announced:
            self.announced = True
            print(
                "Compiling for this computer. This happens once; later runs start at once.", file=sys.stderr
            )

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Print one line when numba compiles, which it does not for code that it finds in its cache."""
    with event.install_listener("numba:run_pass", _Announcer()):
        yield
