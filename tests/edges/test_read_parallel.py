"""Where the ranks' ranges are cut changes nothing."""

import csv
import gzip
import io
import random

import networkx as nx
import pyarrow as pa
import pytest
from pyarrow import parquet

from mpiapp.edges.readers import shares
from mpiapp.errors import InputError
from tests.edges.reading import read, write


@pytest.mark.parametrize("seed", range(6))
def test_quoted_line_breaks(world, shared_tmp, seed):
    rng = random.Random(seed)
    parts = ["a", "b,c", "\n", '"', "\r\n", "x,y\n" * 9]
    edges = [tuple(f"<{''.join(rng.choices(parts, k=3))}>" for _ in "uv") for _ in range(1 + 4 * seed)]
    text = io.StringIO()
    csv.writer(text, lineterminator=["\n", "\r\n"][seed % 2]).writerows([("from", "to"), *edges])
    path = write(shared_tmp, text.getvalue() + '5" disk,z\n', "g.csv", world)
    assert read(path, world, load="parallel").pairs == sorted([*edges, ('5" disk', "z")])


def test_a_quoted_line_break_far_down_among_numbers(world, shared_tmp):
    name = "a\n" + "3\t4\n" * 900 + "b"
    path = write(shared_tmp, "1\t2\n" * 400 + f'5\t"{name}"\n', world=world)
    assert read(path, world, load="parallel").pairs == [("1", "2")] * 400 + [("5", name)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_every_format(world, shared_tmp, end):
    graph = nx.relabel_nodes(nx.gnm_random_graph(30, 40, seed=1), lambda vertex: vertex + 1)
    pairs = [(min(edge), max(edge)) for edge in graph.edges]
    records = [f"{u} {v} {u + v}" for u, v in pairs]
    files = [
        ["# note", *records],
        ["%%MatrixMarket matrix coordinate integer general", "30 30 40", *records],
        ["p max 30 40", "n 1 s", *(f"a {record}" for record in records), "n 2 t"],
        ["30 40 1", *(" ".join(f"{v} {u + v}" for v in graph[u]) + f"{end}% note" * (u % 2) for u in graph)],
    ]
    for number, lines in enumerate(files):
        found = read(write(shared_tmp, end.join(lines) + end, world=world), world, load="parallel")
        assert found.edges == sorted((str(u), str(v), u + v) for u, v in pairs)
        assert sorted(int(vertex[1]) for vertex in found.vertices) == list(range(1, 31 if number else 1))
        assert found.stream.sinks == ((2,) if number == 2 else ())


def test_row_groups_and_mixed_files(world, shared_tmp):
    table = pa.table({"src": range(100), "dst": range(1, 101)})
    world.on_root(lambda: parquet.write_table(table, shared_tmp / "a.parquet", row_group_size=7))
    write(shared_tmp, gzip.compress(b"100 101\n"), "b.gz", world)
    write(shared_tmp, "".join(f"{row},{row + 1}\n" for row in range(101, 900)), "c.csv", world)
    found = read(str(shared_tmp), world, load="parallel")
    assert found.pairs == sorted((str(row), str(row + 1)) for row in range(900))


def test_messages_have_true_line_numbers(world, shared_tmp):
    path = write(shared_tmp, "# c\n" + "1 2\r\n" * 500 + "3\n1 2\n", world=world)
    with pytest.raises(InputError, match="line 502:"):
        read(path, world, load="parallel")
    path = write(shared_tmp, "from,to,weight\n" + '"a\nb",c,1\n' * 500 + "a,b,-1\n", world=world)
    assert "line 1002:" in read(path, world, load="parallel").fault


def test_the_decimal_mark_is_the_whole_files(world, shared_tmp):
    path = write(shared_tmp, "a;b;1.250\n" * 500 + "a;b;2,5\n", world=world)
    assert read(path, world, load="parallel").weights == [2.5, *[1250] * 500]


def test_auto_reads_large_splittable_files_on_all_ranks(world, shared_tmp, monkeypatch):
    monkeypatch.setattr(shares, "PARALLEL_BYTES", 20)
    large = b"1 2\n" * 50
    for content, split in ((b"1 2\n", False), (large, True), (gzip.compress(large), False)):
        found = read(write(shared_tmp, content, world=world), world)
        assert found.stream.master == (world.size == 1 or not split)


def test_a_part_for_each_rank(world, shared_tmp):
    write(shared_tmp, f"{world.rank} 9\n", f"part-{world.rank:02}.txt")
    pattern = str(shared_tmp / "part-{rank:02d}.txt")
    assert read(pattern, world).pairs == sorted((str(rank), "9") for rank in range(world.size))
    write(shared_tmp, "1 2\n", f"part-{world.size:02}.txt", world)
    with pytest.raises(InputError, match="no rank would read"):
        read(pattern, world)
