"""Reading Tobii exports and other tables, beside `pandas.read_csv` of the same file.

Large files are made by repeating the rows of the real exports. pandas only parses the cells, while gazeprep
also builds samples, fixations, area hits and messages.
"""

from __future__ import annotations

import argparse
import gzip
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import gazeprep
from benchmarks.harness import SHARED, best_seconds, print_table, process_cost

FILES = SHARED / "tobii" / "files"
MB = 10**6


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
    Case("PsychoPy controller", "psychopy_controller_blocks.tsv.gz", 6, ()),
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
    size = path.stat().st_size
    ours = process_cost([sys.executable, "-c", f"import gazeprep; gazeprep.read_all({str(path)!r})"])
    peer = process_cost([sys.executable, "-c", f"import pandas; pandas.read_csv({str(path)!r}, sep='\\t')"])
    work, ratio = f"{size / MB:,.0f} MB Pro Lab export, whole process", peer.seconds / ours.seconds
    memory = [f"{cost.peak_mib * 2**20 / MB:,.0f} MB" for cost in (ours, peer)]
    print_table(
        ["work", "ours", "pandas.read_csv", "ratio", "target"],
        [
            [work, f"{ours.seconds:.2f} s", f"{peer.seconds:.1f} s", f"{ratio:.1f}x", ">= 5x"],
            ["its peak memory", *memory, f"{peer.peak_mib / ours.peak_mib:.1f}x", "under the file's size"],
        ],
    )
    path.unlink()


def compared(path: Path, peer_reads: object, repeats: int) -> list[str]:
    ours = best_seconds(lambda: gazeprep.read_all(path, screen="1920x1080"), repeats)
    cells = [f"{path.stat().st_size / MB:.1f}", f"{1000 * ours:.0f}"]
    if not callable(peer_reads):
        return [*cells, "-", "-"]
    peer = best_seconds(peer_reads, repeats)
    return [*cells, f"{1000 * peer:.0f}", f"{peer / ours:.1f}x"]


def dialect_rows(folder: Path, large_mb: int) -> Iterator[list[str]]:
    for case in CASES:
        options = {"sep": case.separator, "skiprows": max(case.header_line, 0)}
        row = [case.label]
        for size, repeats in ((0, 5), (large_mb * MB, 2)):
            path = lengthened(case, size, folder / "export.txt")
            row += compared(path, lambda: pd.read_csv(path, **options), repeats)  # noqa: B023
        yield row


def other_rows() -> Iterator[list[str]]:
    workbook, table = (
        FILES / "studio3_fixations_only.xlsx",
        SHARED / "choice/yang_krajbich/food/fixations.csv.gz",
    )
    yield ["ioHub HDF5", *compared(FILES / "iohub_2013.hdf5", None, 3)]
    yield ["Studio 3 XLSX", *compared(workbook, lambda: pd.read_excel(workbook, engine="calamine"), 3)]
    yield ["SMI events", *compared(min((SHARED / "choice/molter_2022/events").iterdir()), None, 3)]
    yield ["fixation table, 42 people", *compared(table, lambda: pd.read_csv(table), 3)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["project", "dialects"])
    parser.add_argument("--large-mb", type=int, default=40)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    columns = ["MB", "ours, ms", "pandas, ms", "ratio"]
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "dialects":
            whole_project(Path(folder))
        if arguments.only != "project":
            print_table(["dialect, warm", *columns, *columns], dialect_rows(Path(folder), arguments.large_mb))
            print_table(["other input, warm", *columns], other_rows())


if __name__ == "__main__":
    main()
