"""Timing and table printing that all benchmarks share.

Times are by the wall clock. On one core, as under `taskset -c 0`, they are CPU time, which load distorts least.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
SHARED = CHECKOUT.parent / "shared"
GAZEPREP = [sys.executable, "-m", "gazeprep"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float


def has_one_core() -> bool:
    return sys.platform == "linux" and len(os.sched_getaffinity(0)) == 1


def best_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest of several calls in this process."""
    clock = time.process_time if has_one_core() else time.perf_counter
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def process_cost(command: Sequence[object], **environment: str) -> Cost:
    """The time of a whole process, and the peak resident memory of it or its largest child."""
    # A child's peak starts at that of the process it was forked from, so a bare interpreter starts it.
    meter = (
        "import resource, subprocess, sys, time\n"
        "start = time.perf_counter()\n"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN)\n"
        "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
    )
    done = subprocess.run(
        [sys.executable, "-c", meter, *map(str, command)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    wall, cpu, peak_mib = map(float, done.stdout.split())
    return Cost(cpu if has_one_core() else wall, peak_mib)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, row by row as the rows are measured."""
    print("| " + " | ".join(header) + " |")
    print("|" + " --- |" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
