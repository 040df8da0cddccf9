"""Feed damaged files to the EyeLink readers: each must give a sound recording or an InputError.

    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=an/empty/folder python -m benchmarks.eyelink_fuzz --seconds 600

The empty cache makes numba compile the kernels again, with their bounds checks on.
"""

from __future__ import annotations

import argparse
import gzip
import io
import itertools
import random
import time
import warnings
from collections import Counter
from collections.abc import Iterable

import numpy as np

from benchmarks.harness import SHARED, print_table
from gazeprep import InputError, Recording
from gazeprep.readers.eyelink import read_asc, read_edf
from tests.gazeprep.readers.eyelink.small_files import VARIED_ASC, VARIED_RECORDS, edf

OWN_FILES = [edf(*VARIED_RECORDS), edf(*VARIED_RECORDS, compressed=True), VARIED_ASC]
_TELLING = [
    b"\0",
    b"\0\0",
    b"\xff" * 4,
    b"\x80\0",
    b"\n",
    b".",
    b"-",
    b" ",
    b"9" * 25,
    b"4294967295",
    b"nan",
    b"0",
]
_SLOWEST_SECONDS = 5


def real_files() -> list[bytes]:
    """The start and the end of each real recording, where those are at hand."""
    files = []
    for path in sorted(SHARED.glob("eyelink/edf/*")):
        files.append(path.read_bytes()[:20_000])
    for path in sorted(SHARED.glob("eyelink/asc/*")):
        lines = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
        files.append(b"".join(lines[:250] + lines[250:][-60:]))
    return files


def mutate(original: bytes, rng: random.Random) -> bytes:
    data = bytearray(original)
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        at, span = rng.randrange(len(data) + 1), rng.choice([1, 1, 2, 4, 16, 200])
        match rng.randrange(7):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + span]
            case 2:
                data[at : at + span] = rng.randbytes(span)
            case 3:
                data[at : at + 1] = bytes(byte ^ 1 << rng.randrange(8) for byte in data[at : at + 1])
            case 4:
                data[at:at] = original[(source := rng.randrange(len(original))) : source + span]
            case 5:
                telling = rng.choice(_TELLING)
                data[at : at + len(telling)] = telling
            case 6:
                lines = data.splitlines(keepends=True) or [bytearray()]
                lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))))
                data = bytearray().join(lines)
    return bytes(data)


def check(recording: Recording) -> None:
    """What later stages rely on."""
    for times in recording.samples["time_ms"], recording.messages["time_ms"], recording.blocks["start_ms"]:
        assert np.isfinite(times.to_numpy()).all() and times.is_monotonic_increasing
    for events in recording.fixations, recording.saccades, recording.blinks:
        assert (events["duration_ms"].to_numpy() >= 0).all() and events["start_ms"].is_monotonic_increasing
    assert np.isfinite(recording.blocks["end_ms"].to_numpy()).all()


def fuzz(files: list[bytes], seeds: Iterable[int]) -> Counter[str]:
    """Read one mutant for each seed, and count the outcomes. A failure names its seed."""
    outcomes: Counter[str] = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        original = rng.choice(OWN_FILES if rng.random() < 0.5 else files)
        is_edf, stream = original.startswith(b"SR_"), io.BytesIO(mutate(original, rng))
        start, outcome = time.process_time(), "read"
        try:
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                check(read_edf(stream, "mutant", max_bytes=2**24) if is_edf else read_asc(stream, "mutant"))
        except InputError:
            outcome = "refused"
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        # The first read of each format compiles its kernels.
        kind = "EDF" if is_edf else "ASC"
        assert not outcomes[f"{kind} read"] or time.process_time() - start < _SLOWEST_SECONDS, f"seed {seed}"
        outcomes[f"{kind} {outcome}"] += 1
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    stop = time.monotonic() + options.seconds
    seeds = itertools.takewhile(lambda _: time.monotonic() < stop, itertools.count(options.first_seed))
    print_table(["outcome", "mutants"], sorted(fuzz(real_files() or OWN_FILES, seeds).items()))


if __name__ == "__main__":
    main()
