"""Reading Tobii exports and other tables, beside `pandas.read_csv` of the same file.

Large files are made by repeating the rows of the real exports. pandas only parses the cells, while gazeprep
also builds samples, fixations, area hits and messages. It needs pandas 3.1, whose reader uses all cores.
"""

from __future__ import annotations

import argparse
import gzip
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import gazeprep
from benchmarks.harness import SHARED, best_seconds, print_table, process_cost

FILES = SHARED / "tobii" / "files"
MB = 10**6
LARGE_BYTES = 40 * MB


class Case(NamedTuple):
    """A real file, its header's line, and the columns that hold its clocks."""

    label: str
    file: str
    header_line: int
    clocks: tuple[int, ...]
    separator: str = "\t"


CASES = [
    Case("Pro Lab, 140 columns", "prolab_food_decision.tsv.gz", 0, (0,)),
    Case("Pro Lab, decimal comma", "prolab_units_comma_300hz.tsv.gz", 0, (0,)),
    Case("Pro Lab, 8 columns", "prolab_eight_columns.tsv.gz", 0, (0,)),
    Case("Studio 3", "studio3_media_aoi.tsv.gz", 0, (26,)),
    Case("Studio 2", "studio2_no_header_block.tsv.gz", 0, (0,)),
    Case("ClearView", "clearview_gzd_headerless.txt.gz", -1, (0,)),
    Case("Pro SDK", "sdk_tuples.csv.gz", 0, (0, 1), ","),
    Case("Titta", "titta_gaze.tsv.gz", 0, (1, 2)),
    Case("Analytics SDK", "analytics_sdk_300hz.tsv.gz", 0, (0,)),
    Case("E-Prime", "eprime_two_images.gazedata.gz", 0, (3, 4)),
    Case("PyGaze", "pygaze_slideshow.tsv.gz", 17, (0,)),
    Case("PsychoPy controller (300 samples a recording)", "psychopy_controller_blocks.tsv.gz", 6, ()),
    Case("iMotions", "imotions_tobii_x3.csv.gz", 6, (11,), ","),
]


def lengthened(case: Case, size: int, path: Path) -> Path:
    """Write the file with its rows repeated up to about `size` bytes, and its clocks running on."""
    lines = gzip.decompress((FILES / case.file).read_bytes()).decode().splitlines()
    head, body = lines[: case.header_line + 1], lines[case.header_line + 1 :]
    rows = [line.split(case.separator, max(case.clocks, default=-1) + 1) for line in body]
    times = {clock: [float(row[clock]) for row in rows] for clock in case.clocks}
    period = max((round(max(values) - min(values)) + 20 for values in times.values()), default=0)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(line + "\n" for line in head)
        for repeat in range(max(1, round(size / sum(map(len, body))))):
            for clock, values in times.items():
                for row, time in zip(rows, values, strict=True):
                    row[clock] = f"{time + repeat * period:.15g}"
            file.write("\n".join(map(case.separator.join, rows)) + "\n")
    return path


def one_gigabyte(path: Path) -> Path:
    """A whole project in one export: the three real recordings under ever new names."""
    header, body = gzip.decompress((FILES / CASES[0].file).read_bytes()).split(b"\n", 1)
    with path.open("wb") as file:
        file.write(header + b"\n")
        for repeat in range(-(-1000 * MB // len(body))):
            file.write(re.sub(rb"\tRecording(?=\d\t)", b"\tRecording%d-" % repeat, body))
    return path


def whole_project(folder: Path) -> None:
    path = one_gigabyte(folder / "project.tsv")
    ours, peer = f"gazeprep.read_all({str(path)!r})", f"pandas.read_csv({str(path)!r}, sep='\\t')"
    costs = [
        min((process_cost([sys.executable, "-c", code]) for _ in range(2)), key=lambda cost: cost.seconds)
        for code in (f"import gazeprep; {ours}", f"import pandas; {peer}")
    ]
    calls = [
        best_seconds(work, 2)
        for work in (lambda: gazeprep.read_all(path), lambda: pd.read_csv(path, sep="\t"))
    ]
    with pd.option_context("mode.max_threads", 1):
        one_thread = best_seconds(lambda: pd.read_csv(path, sep="\t"), 2)
    rows = [
        (f"{path.stat().st_size / MB:,.0f} MB Pro Lab export, the call, s", calls, ">= 5x"),
        ("the same, with pandas held to one thread", [calls[0], one_thread], ""),
        ("the whole process, s", [cost.seconds for cost in costs], ""),
        ("its peak memory, GB", [cost.peak_mib * 2**20 / 10**9 for cost in costs], "under the file's size"),
    ]
    print_table(
        ["work", "ours", "pandas.read_csv", "ratio", "target"],
        (
            [work, f"{own:.2f}", f"{other:.2f}", f"{other / own:.1f}x", target]
            for work, (own, other), target in rows
        ),
    )
    path.unlink()


def compared(path: Path, peer: Callable[[Path], object] | None, repeats: int) -> list[str]:
    ours = best_seconds(lambda: gazeprep.read_all(path, screen="1920x1080"), repeats)
    cells = [f"{path.stat().st_size / MB:.1f}", f"{1000 * ours:.0f}"]
    return [*cells, f"{1000 * best_seconds(lambda: peer(path), repeats):.0f}" if peer else "-"]


def dialect_rows(folder: Path) -> Iterator[list[str]]:
    for case in CASES:
        peer = partial(pd.read_csv, sep=case.separator, skiprows=max(case.header_line, 0))
        small = compared(lengthened(case, 0, folder / "export.txt"), peer, 5)
        yield [case.label, *small, *compared(lengthened(case, LARGE_BYTES, folder / "export.txt"), peer, 2)]


def other_rows(folder: Path) -> Iterator[list[str]]:
    yield ["ioHub HDF5", *compared(FILES / "iohub_2013.hdf5", None, 3)]
    excel = partial(pd.read_excel, engine="calamine")
    yield ["Studio 3 XLSX", *compared(FILES / "studio3_fixations_only.xlsx", excel, 3)]
    yield ["SMI events", *compared(min((SHARED / "choice/molter_2022/events").iterdir()), None, 3)]
    table = pd.read_csv(SHARED / "choice/yang_krajbich/food/fixations.csv.gz")
    for copies in (1, 10):
        study = pd.concat(
            table.assign(participant=table["participant"] + 1000 * copy) for copy in range(copies)
        )
        study.to_csv(folder / "fixations.csv", index=False)
        yield [f"{len(study):,} labelled fixations", *compared(folder / "fixations.csv", pd.read_csv, 3)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["project", "dialects"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    columns = ["MB", "ours, ms", "pandas, ms"]
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "dialects":
            whole_project(Path(folder))
        if arguments.only != "project":
            print_table(["dialect, warm", *columns, *columns], dialect_rows(Path(folder)))
            print_table(["other input, warm", *columns], other_rows(Path(folder)))


if __name__ == "__main__":
    main()
