"""Formats with a header of their own, archives, folders, pipes and limits."""

import bz2
import gzip
import io
import os
import subprocess
import sys
import tarfile
import threading

import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse

from mpiapp.edges.readers import blocks
from mpiapp.errors import InputError
from tests.edges.reading import read, write

BANNER = "%%MatrixMarket matrix coordinate"
COMPRESSORS = [gzip.compress, bz2.compress, lambda data: pa.compress(data, "zstd", asbytes=True)]


def declared(found):
    return [(side, int(name)) for side, name, *_ in found.vertices]


def test_matrix_market_as_scipy_writes_it(tmp_path):
    matrix = scipy.sparse.random_array((7, 9), density=0.4, rng=1).tocoo()
    scipy.io.mmwrite(tmp_path / "g.mtx", matrix)
    found = read(str(tmp_path / "g.mtx"))
    entries = zip(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), strict=True)
    assert found.edges == sorted((str(row + 1), str(column + 1), value) for row, column, value in entries)
    assert found.stream.bipartite
    assert declared(found) == [(side, name + 1) for side in (0, 1) for name in range(matrix.shape[side])]


def test_a_symmetric_matrix_is_undirected_or_mirrored(tmp_path):
    path = write(tmp_path, f"{BANNER} integer symmetric\n%\n3 3 2\n2 1 0\n2 2 4\n")
    found = read(path)
    assert (found.edges, found.undirected) == ([("2", "1", 0), ("2", "2", 4)], 2)
    found = read(path, bipartite=True)
    assert (found.edges, found.undirected) == ([("1", "2", 0), ("2", "1", 0), ("2", "2", 4)], 0)


def test_matrices_with_a_careless_header(tmp_path):
    for text in (
        f"{BANNER[1:]} pattern general\n3 3 1\n2 1\n",
        f"{BANNER[1:]} pattern\n2 1\n",
        "3 3 1\n2 1\n",
    ):
        assert read(write(tmp_path, text, "g.mtx")).pairs == [("2", "1")]
    assert "--unit" in read(write(tmp_path, f"{BANNER} complex general\n2 2 1\n2 1 1 1\n")).fault


def test_konect(tmp_path):
    found = read(write(tmp_path, "% sym positive\n% 2 3 3\n1 2 4 1999\n2 3 5 2000\n"))
    assert (found.edges, found.undirected, found.fault) == ([("1", "2", 4), ("2", "3", 5)], 2, None)
    assert read(write(tmp_path, "% bip unweighted\n1 1 \n")).stream.bipartite


@pytest.mark.parametrize(
    ("name", "text", "edges"),
    [
        ("g.txt", "% c\n4 2\n2\n% c\n1 4\n\n2\n\n", [("1", "2", 1), ("2", "4", 1)]),
        ("g.txt", "4 1 011 2\n9 9 2 5\n9 9 1 5\n9 9\n9 9", [("1", "2", 5)]),
        (
            "g.graph",
            "4 4\n2 4\n1 3\n2 4\n1 3\n",
            [("1", "2", 1), ("1", "4", 1), ("2", "3", 1), ("3", "4", 1)],
        ),
    ],
)
def test_metis(tmp_path, name, text, edges):
    found = read(write(tmp_path, text, name))
    assert (found.edges, found.undirected, len(found.vertices)) == (edges, len(edges), 4)


def test_a_metis_cycle_is_told_from_an_edge_list(tmp_path):
    lines = "".join(f"{(vertex - 1) % 900 + 1} {(vertex + 1) % 900 + 1}\n" for vertex in range(900))
    assert read(write(tmp_path, f"900 900\n{lines}")).undirected == 900
    assert read(write(tmp_path, f"900 901\n{lines}")).undirected == 0


def test_an_edge_list_with_a_misleading_name(tmp_path):
    for name in ("g.graph", "g.mtx", "g.max", "g.csv", "g.parquet", "g.gz", "g.h5"):
        assert read(write(tmp_path, "1 2\n2 3\n", name)).pairs == [("1", "2"), ("2", "3")]


def test_dimacs(tmp_path):
    found = read(write(tmp_path, "c x\n" * 900 + "p max 4 2\nn 1 s\nc\na 1 2 5\n\n a  2 3 2.5\nn 3 t\nc end"))
    assert (found.edges, found.undirected) == ([("1", "2", 5), ("2", "3", 2.5)], 0)
    assert (found.stream.sources, found.stream.sinks, len(found.vertices)) == ((1,), (3,), 4)
    assert read(write(tmp_path, "p edge 2 1\ne 1 2\n")).undirected == 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.mtx", f"{BANNER} pattern general\n3 3 2\n1 2\n0 3\n", "line 4: the id 0 is outside"),
        ("g.mtx", f"{BANNER} pattern general\n3 3 2\n1 2\n", "declares 2 entries, but the file holds 1"),
        ("g.mtx", f"{BANNER} real general\n3 3 2\n1 2 1\n1 3\n", "line 4: found 2 fields"),
        ("g.mtx", f"{BANNER} real general\n", "size line"),
        ("g.mtx", "%%MatrixMarket matrix array real general\n1 1\n1\n", "coordinate"),
        ("g.mtx", f"{BANNER} real general\n{2**32} {2**32} 0\n", "the limit is 4294967294"),
        ("g.max", f"p max {2**31} 0\n", "2147483647 a rank"),
        ("g.max", "p max 1000000000 0\n", "--memory-limit"),
        ("g.max", f"p max 3 {10**15}\n", "only 25 bytes"),
        ("g.max", "p max 3 17\na 1 2 4\n", "17 arcs"),
        ("g.max", "p max 3 1\na 1 2 4\na 2 3 4\n", "holds 2"),
        ("g.max", "p max 3 1\nn 4 s\na 1 2 4\n", "line 2"),
        ("g.max", "p max 3 1\na 1 2\n", "line 2: found 3 fields"),
        ("g.max", "p max 3 1\na 1 x 2\n", "line 2: the id 'x'"),
        ("g.max", "n 1 s\na 1 2 2\n", "problem line"),
        ("g.min", "p min 3 1\n", "not 'min'"),
        ("g.graph", "5 2\n2\n1 3\n2\n", "5 vertices"),
        ("g.graph", "3 3\n2\n1 3\n2\n", "3 edges"),
        ("g.graph", "3 2\n2\n1 3\n1\n", "both of its ends"),
        ("g.graph", "2 1 1\n2 4\n1 5\n", "another weight"),
        ("g.graph", "2 1\n2\n1\n1\n", "line 4"),
        ("g.graph", "2 1\n2\n3\n", "line 3: the id 3"),
    ],
)
def test_a_file_at_odds_with_its_header_is_refused(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, text, name), memory_limit=1 << 30)


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_archives_whole_joined_and_cut(tmp_path, compress):
    packed = compress("".join(f"{row} {row * row}\n" for row in range(20_000)).encode())
    assert len(read(write(tmp_path, packed + compress(b"1 2\n"))).edges) == 20_001
    for kept in (len(packed) // 2, len(packed) - 2):
        with pytest.raises(InputError, match="truncated"):
            read(write(tmp_path, packed[:kept]))


def test_a_tar_archive_is_not_taken_for_text(tmp_path):
    with tarfile.open(tmp_path / "g.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("g.txt"), io.BytesIO())
    with pytest.raises(InputError, match="holds no file with anything in it"):
        read(str(tmp_path / "g.tar.gz"))


def test_a_folder_of_parts(tmp_path):
    (tmp_path / "day=2").mkdir()
    parts = {"a.csv": "from,to\n1,2", "day=2/b.csv": "to,from\n3,2\n", "c.csv": "", "d.csv": "from,to\n"}
    for name, text in {**parts, "_SUCCESS": "x", ".hidden": "x", "a.csv.crc": "x"}.items():
        write(tmp_path, text, name)
    found = read(str(tmp_path))
    assert (found.pairs, len(found.stream.files)) == ([("1", "2"), ("2", "3")], 4)
    with pytest.raises(InputError, match=r"cannot read .*absent: No such file"):
        read(str(tmp_path / "absent"))


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_pipe(tmp_path, compress):
    text = "from;to;weight\n" + "".join(f"u{row};v{row};{row}\n" for row in range(20_000)) + "z;z;2,5\n"
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=write, args=(tmp_path, compress(text.encode()), "pipe"))
    writer.start()
    found = read(str(tmp_path / "pipe"))
    writer.join()
    assert found == read(write(tmp_path, text))
    assert found.edges[-1] == ("z", "z", 2.5)


def test_integers_from_standard_input_need_no_arrow():
    program = (
        "import sys; from tests.edges.reading import read;print(read('-').edges, 'pyarrow' in sys.modules)"
    )
    root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    job = subprocess.run([sys.executable, "-c", program], input=b"1\t2\t3\n", capture_output=True, cwd=root)
    assert job.stdout.strip() == b"[('1', '2', 3)] False", job.stderr


def test_a_line_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "LINE_LIMIT", 1 << 16)
    assert len(read(write(tmp_path, f"1 2\n3 {'x' * 60_000}\n")).edges) == 2
    with pytest.raises(InputError, match="line 2: the line is longer than the limit"):
        read(write(tmp_path, f"1 2\n3 {'x' * 70_000}\n"))
