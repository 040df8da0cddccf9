"""The three parsers must agree, wherever the blocks break."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from gazeprep import InputError
from gazeprep.readers.tables import delimited, scanner
from gazeprep.readers.tables.grid import Column
from gazeprep.readers.tables.text import InMemory, Text

WANTED = {"number": Column(0, "number"), "label": Column(2, "label")}
sizes = st.floats(-1e15, 1e15).filter(lambda size: abs(size) > 1e-4)
numbers = st.one_of(sizes.map(repr), sizes.map("{:.3E}".format), st.integers(-(10**16), 10**16).map(str))
cells = st.text("ab \u00e9", max_size=70)


def labels_of(table):
    runs = table.labels["label"]
    return np.repeat(runs.cells.to_pylist(), np.diff(runs.starts, append=len(table.lines))).tolist()


@given(
    st.lists(st.tuples(numbers | st.sampled_from(["", "nan", "NaN"]), cells, cells), min_size=1),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(".,"),
)
def test_the_scanner_reads_what_python_does(rows, line_end, decimal):
    text = line_end.join("\t".join(row).replace(".", decimal) for row in rows)
    table, n_lines = scanner.scan(text.encode(), WANTED, "\t", decimal, 3, False)
    assert_allclose(table.numbers["number"], [float(row[0] or "nan") for row in rows], rtol=5e-16)
    assert (labels_of(table), n_lines) == ([row[2] for row in rows], len(rows))


@pytest.mark.parametrize(
    "line", [b"1\ta", b"1\ta\tb\tc", b"\t" * 500, b"1.2.3\ta\tb", b"no\ta\tb", b"1\ta\t\xe9"]
)
def test_the_scanner_leaves_irregular_blocks_to_the_other_parsers(line):
    assert scanner.scan(b"1\ta\tb\n" + line, WANTED, "\t", ".", 3, False) is None


def test_the_scanner_stays_in_bounds_on_random_bytes(tmp_path):
    script = (
        "import numpy as np\n"
        "from gazeprep.readers.tables.grid import Column\n"
        "from gazeprep.readers.tables.scanner import scan\n"
        "random, alphabet, read = np.random.default_rng(0), list(b'\\t\\t\\n\\r-.e+n0159'), 0\n"
        "wanted = {'a': Column(0, 'number'), 'b': Column(1, 'label')}\n"
        "for _ in range(4000):\n"
        "    block = bytearray(b'-12.5e-03\\tlabel of some length\\n' * random.integers(1, 9))\n"
        "    at = random.integers(len(block))\n"
        "    block[at : at + random.integers(40)] = bytes(random.choice(alphabet, random.geometric(0.2)).tolist())\n"
        "    read += scan(block, wanted, '\\t', '.', 2, bool(at % 2)) is not None\n"
        "assert 0 < read < 4000"
    )
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=os.environ | checked, check=True)


@pytest.fixture(params=["arrow", "scanner"])
def read_in_blocks(request, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
    monkeypatch.setattr(delimited, "_SCAN_BLOCK_BYTES", 256)
    if request.param == "scanner":
        monkeypatch.setattr(delimited, "SCAN_FROM_BYTES", 0)

    def read(lines, encoding="utf-8"):
        data = "\r\n".join(["a,b,c", *lines]).encode(encoding)
        source = InMemory("t.csv", data)
        source.head, source.likely_size = data[:300], 10  # so that the columns must grow
        text = Text(source, None)
        return delimited.TextGrid(text, ["a", "b", "c"], ",", 1, by_tracker=True).read(WANTED)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_blocks_of_every_kind_join_up(read_in_blocks, encoding):
    labels = [f"trial {n // 7}" for n in range(400)]
    labels[200], labels[300] = "K\u00e4se", "one,\ntwo"
    lines = [f'{n},x,"{label}"' if "," in label else f"{n},x,{label}" for n, label in enumerate(labels)]
    lines[100] += ",,"
    table = read_in_blocks(lines, encoding)
    assert table.numbers["number"].tolist() == list(range(400))
    assert labels_of(table) == labels


def test_a_bad_cell_in_a_late_block_is_reported_at_its_line(read_in_blocks):
    lines = ["1,x,y", ""] * 200 + ["oops,x,y", "1,x,y"]
    with pytest.raises(InputError, match="line 402, column a: 'oops'"):
        read_in_blocks(lines)
