"""What is written reads back as the same graph, or is refused."""

import os
import random
import resource
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io

import mpiapp
from mpiapp.edges.chunks import EdgeChunk, EdgeStream, VertexChunk, some_rows
from mpiapp.edges.numbers import INFINITE
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers import open_graph
from mpiapp.edges.writers import output_format, source, write_graph
from mpiapp.errors import InputError, Stopped
from mpiapp.shards.load import load_graph
from mpiapp.shards.subgraph import graph_stream
from tests.edges.reading import write
from tests.edges.streams import contents, text

TAILS, HEADS = np.array([1, 2, 3, 3, 4]), np.array([2, 3, 1, 3, 1])
AWKWARD = text(
    "#a", "%b", "x,y", 'say "hi"', "a;b|c", "two\nlines", "tab\tbed", "商户 1", "007", "NA", "sep=;"
)
WORDS = text("source", "007", "a,b", "x;y", '"q"', "商户", "shop#1", "p")
TABLES = ["csv", "tsv", "parquet", "h5"]
ALL = [*TABLES, "txt", "mtx", "max"]

GRAPHS = {
    "unweighted": (EdgeChunk(TAILS, HEADS), [*TABLES, "txt", "mtx"]),
    "integers": (EdgeChunk(TAILS, HEADS, np.array([0, 2**62 + 1, INFINITE, 1250, 7])), ALL),
    "floats": (EdgeChunk(TAILS, HEADS, np.array([0.1, 5e-324, np.inf, 1e300, 1 / 3])), ALL),
    "like-thousands": (EdgeChunk(TAILS, HEADS, np.full(5, 1.125)), ALL),
    "compressed": (EdgeChunk(TAILS, HEADS, TAILS), ["txt.gz", "csv.bz2", "mtx.zst", "max.gz"]),
    "wide-ids": (
        EdgeChunk(np.array([-(2**63), -1, 2**31]), np.array([2**63 - 1, 0, 2**32])),
        [*TABLES, "txt"],
    ),
    "awkward": (EdgeChunk(AWKWARD, AWKWARD[::-1], link_types=AWKWARD.dictionary_encode()), TABLES),
    "dashes": (EdgeChunk(text("-", "--", "a\\", 'b\\"c'), text("-", "x,\\", "--", '\\"')), [*TABLES, "txt"]),
    "times": (EdgeChunk(TAILS, HEADS, TAILS + 1082040961), [*TABLES, "mtx", "max"]),
    "words": (EdgeChunk(WORDS, text("target", *WORDS.tolist()[:-1])), [*TABLES, "txt"]),
    "headers": (EdgeChunk(text("source", "from"), text("target", "to"), np.array([1, 2])), [*TABLES, "txt"]),
    "undirected": (EdgeChunk(TAILS, HEADS, TAILS, undirected=True), ALL),
    "mixed": (EdgeChunk(TAILS, HEADS, None, text("a", "", "b", "a", "a"), TAILS > 2), TABLES),
}


def stream_of(world, *chunks, **fields):
    """Chunks of two rows each, dealt out from the last rank, so that rank 0 often has none."""
    pieces = [some_rows(chunk, slice(at, at + 2)) for chunk in chunks for at in range(0, len(chunk), 2)]
    return EdgeStream(iter(pieces[world.size - 1 - world.rank :: world.size]), "test", **fields)


def read(world, path, **options):
    return open_graph(world, [str(path)], ReadOptions(**options))


@pytest.mark.parametrize("name", GRAPHS)
def test_round_trip(world, shared_tmp, name):
    chunk, extensions = GRAPHS[name]
    expected = contents(world, stream_of(world, chunk))[0]
    for extension in extensions:
        path = shared_tmp / f"g.{extension}"
        report = write_graph(world, stream_of(world, chunk), path)
        assert (report["records"], report["files"], report["notes"]) == (len(chunk), [str(path)], [])
    alone = world.alone()  # reading together is tested elsewhere, and takes many more exchanges
    for extension in extensions[world.rank :: world.size]:
        assert contents(alone, read(alone, shared_tmp / f"g.{extension}"))[0] == expected, extension


def test_other_libraries_read_the_files(world, shared_tmp, monkeypatch):
    monkeypatch.setattr(source, "MOST_ROWS", 1)
    for name in ("g.csv.gz", "g.parquet"):
        write_graph(world, stream_of(world, GRAPHS["awkward"][0]), shared_tmp / name)
    for table in (
        pd.read_csv(shared_tmp / "g.csv.gz", na_filter=False),
        pd.read_parquet(shared_tmp / "g.parquet"),
    ):
        assert sorted(table["source"]) == sorted(AWKWARD.tolist())
    write_graph(world, stream_of(world, GRAPHS["undirected"][0]), shared_tmp / "g.mtx")
    expected = [[0, 1, 3, 4], [1, 0, 2, 0], [3, 2, 3, 0], [4, 0, 0, 0]]
    assert scipy.io.mmread(shared_tmp / "g.mtx").toarray().tolist() == expected


@pytest.mark.parametrize("extension", [*TABLES, "txt", "mtx"])
def test_two_id_spaces_and_the_vertex_table(world, shared_tmp, extension):
    left = VertexChunk(np.array([1, 5]), 0, text("user", ""), np.array([2.5, np.inf]))
    right = VertexChunk(np.array([1]), 1, text("a, shop"), np.array([0.0]))
    chunks, path = (left, right, EdgeChunk(TAILS, HEADS)), shared_tmp / f"g.{extension}"
    report = write_graph(world, stream_of(world, *chunks, bipartite=True), path)
    assert report["files"][1:] == ([] if extension == "h5" else [str(shared_tmp / "g.vertices.csv")])
    stream = read(world, path, vertices=next(iter(report["files"][1:]), None))
    edges, vertices = contents(world, stream)
    assert stream.bipartite
    described = {vertex for vertex in vertices if vertex[2] is not None}
    assert (edges, described) == contents(world, stream_of(world, *chunks, bipartite=True))


@pytest.mark.parametrize("extension", [*TABLES, "txt", "mtx"])
def test_two_id_spaces_with_the_same_ids(world, shared_tmp, extension):
    chunk = EdgeChunk(np.array([1, 2]), np.array([2, 1]))
    write_graph(world, stream_of(world, chunk, bipartite=True), shared_tmp / f"g.{extension}")
    assert mpiapp.read(shared_tmp / f"g.{extension}").vertices == 4
    edgeless = stream_of(world, VertexChunk(np.array([1]), 0), VertexChunk(np.array([1]), 1), bipartite=True)
    path, *tables = write_graph(world, edgeless, shared_tmp / f"g.{extension}")["files"]
    assert mpiapp.read(path, vertices=next(iter(tables), None)).vertices == 2


def test_any_ids_read_back_or_are_refused(world, shared_tmp):
    pieces = [*'-#%\\",\t\n ;a1\u2028', "--", '\\"', "->", "source", "id"]
    rng, alone, written = random.Random(world.rank), world.alone(), 0
    for _ in range(40):
        names = ["".join(rng.choices(pieces, k=rng.randint(1, 3))).strip(" \t\n") or "b" for _ in range(3)]
        weights = rng.choice([None, np.array([1082040961, 1082155839])])
        edges = EdgeChunk(text(*rng.choices(names, k=2)), text(*rng.choices(names, k=2)), weights)
        graph = load_graph(alone, stream_of(alone, VertexChunk(text(names[0])), edges))
        for extension in ("csv", "tsv", "txt"):
            try:
                path, *tables = mpiapp.convert(graph, shared_tmp / f"g{world.rank}.{extension}")["files"]
            except InputError as error:
                assert "cannot hold" in str(error)
                continue
            back = load_graph(alone, read(alone, path, vertices=next(iter(tables), None)))
            assert contents(alone, graph_stream(back)) == contents(alone, graph_stream(graph))
            written += 1
    assert written > 80


def test_isolated_vertices(world, shared_tmp):
    chunks = VertexChunk(text("id", "New York", "#1")), EdgeChunk(text("a"), text("b"))
    table = write_graph(world, stream_of(world, *chunks), shared_tmp / "g.csv")["files"][1]
    assert contents(world, read(world, shared_tmp / "g.csv", vertices=table)) == contents(
        world, stream_of(world, *chunks)
    )
    report = write_graph(
        world, stream_of(world, VertexChunk(np.array([5])), EdgeChunk(TAILS, HEADS)), shared_tmp / "g.mtx"
    )
    assert (len(report["files"]), (shared_tmp / "g.mtx").read_text().splitlines()[1]) == (1, "5 5 5")


def test_no_input_is_replaced(world, shared_tmp):
    table = shared_tmp / "g.vertices.csv"
    world.on_root(lambda: table.write_text("mine"))
    chunks = VertexChunk(np.array([9])), EdgeChunk(TAILS, HEADS)
    report = write_graph(world, stream_of(world, *chunks, files=(str(table),)), shared_tmp / "g.txt")
    assert report["files"][1] == str(shared_tmp / "g.txt.vertices.csv")
    with pytest.raises(InputError, match="is an input"):
        write_graph(world, stream_of(world, *chunks, files=(str(table),)), table)
    assert table.read_text() == "mine"


def test_terminals(world, shared_tmp):
    for extension in ("max", "h5", "csv"):
        stream = stream_of(world, GRAPHS["integers"][0], sources=(1, 2), sinks=(4,))
        notes = write_graph(world, stream, shared_tmp / f"g.{extension}")["notes"]
        back = read(world, shared_tmp / f"g.{extension}")
        if extension == "csv":
            assert notes[0].endswith("-s 1 -s 2 -t 4")
        else:
            assert (back.sources, back.sinks, notes) == ((1, 2), (4,), [])


def test_undirected_records_as_arcs(world, shared_tmp):
    chunk = EdgeChunk(np.array([1, 2, 2]), np.array([2, 3, 2]), undirected=np.array([True, False, True]))
    assert "two arcs" in write_graph(world, stream_of(world, chunk), shared_tmp / "g.gr")["notes"][0]
    arcs = Counter((tail, head, 1, None, False) for tail, head in ("12", "21", "23", "22"))
    assert contents(world, read(world, shared_tmp / "g.gr"))[0] == arcs
    two_spaces = load_graph(world, stream_of(world, GRAPHS["undirected"][0], bipartite=True))
    for name in ("g.txt", "g.mtx", "g.max"):
        with pytest.raises(InputError, match="two id spaces"):
            mpiapp.convert(two_spaces, shared_tmp / name)


def test_pairs_of_arcs_are_undirected_records_until_they_are_edited(world, shared_tmp):
    chunk, path = (
        EdgeChunk(*np.random.default_rng(0).integers(1, 6, (3, 99)), None, True),
        shared_tmp / "g.gr",
    )
    write_graph(world, stream_of(world, chunk), path)
    assert (
        contents(world, read(world, path, load="parallel"))[0] == contents(world, stream_of(world, chunk))[0]
    )
    comment, problem, *arcs = world.on_root(lambda: path.read_text().splitlines())
    assert len(arcs) == 99 + (chunk.tails != chunk.heads).sum()
    at = next(at for at, arc in enumerate(arcs) if arc[2] != arc[4])
    for edited in (sorted(arcs), [*arcs[:at], arcs[at] + "0", *arcs[at + 1 :]]):
        with pytest.raises(InputError, match="line 1: the arcs are not in the pairs"):
            mpiapp.read(write(shared_tmp, "\n".join([comment, problem, *edited]), "edited.gr", world))


def test_numpy_reads_a_weighted_edge_list(world, shared_tmp):
    write_graph(world, stream_of(world, EdgeChunk(TAILS, HEADS, TAILS)), shared_tmp / "g.txt")
    assert sorted(map(tuple, np.loadtxt(shared_tmp / "g.txt"))) == sorted(
        zip(TAILS, HEADS, TAILS, strict=True)
    )


def test_a_checkpoint_does_not_put_off_the_time_limit(world, shared_tmp):
    path = write(shared_tmp, "1 2\n", world=world)
    options = {"time_limit": 1e-9, "checkpoint": shared_tmp / "c.ckpt"}
    for function, *arguments in (
        (mpiapp.read, path),
        (mpiapp.convert, path, shared_tmp / "g.csv"),
        (mpiapp.generate, "path", shared_tmp / "g.csv"),
    ):
        with pytest.raises(Stopped, match="time limit"):
            function(*arguments, **options)


def test_renumbering(world, shared_tmp):
    original = np.array([0, -70, -7, 57, 2_000_000])
    stream = stream_of(world, EdgeChunk(original[TAILS], original[HEADS], TAILS), sources=(-70,), sinks=(57,))
    report = write_graph(world, stream, shared_tmp / "g.max", renumbered_ok=True)
    assert report["files"][1] == str(shared_tmp / "g.ids.csv")
    assert (shared_tmp / "g.ids.csv").read_text() == "id,original\n1,-70\n2,-7\n3,57\n4,2000000\n"
    back = read(world, shared_tmp / "g.max")
    assert contents(world, back)[0] == contents(world, stream_of(world, EdgeChunk(TAILS, HEADS, TAILS)))[0]
    assert (back.sources, back.sinks) == ((1,), (3,))


def test_renumbering_two_id_spaces(world, shared_tmp):
    chunks = VertexChunk(np.array([3]), 1), EdgeChunk(np.array([9]), np.array([9]))
    write_graph(world, stream_of(world, *chunks, bipartite=True), shared_tmp / "g.mtx", renumbered_ok=True)
    assert (shared_tmp / "g.mtx").read_text().splitlines()[1:] == ["1 2 1", "1 2"]
    assert (shared_tmp / "g.ids.csv").read_text().split() == ["id,original,side", "1,9,0", "1,3,1", "2,9,1"]


def test_text_ids_that_look_like_numbers(world, shared_tmp):
    chunk = EdgeChunk(text("1", "1.0"), text("2", "3"))
    with pytest.raises(InputError, match=r"'1\.0'.*\.h5"):
        write_graph(world, stream_of(world, chunk), shared_tmp / "g.csv")
    plain = stream_of(world, EdgeChunk(text("1", "10"), text("2", "3")))
    assert "--ids text" in write_graph(world, plain, shared_tmp / "g.csv")["notes"][0]
    assert not write_graph(world, stream_of(world, chunk), shared_tmp / "g.h5")["notes"]
    assert read(world, shared_tmp / "g.h5").text_ids


def test_a_graph_with_no_edges(world, shared_tmp):
    paths = [shared_tmp / f"g.{extension}" for extension in ALL]
    for path in paths:
        write_graph(world, stream_of(world), path)
    for path in paths[world.rank :: world.size]:
        assert contents(world.alone(), read(world.alone(), path)) == (Counter(), set())


@pytest.mark.parametrize(
    ("chunk", "extension", "message"),
    [
        (EdgeChunk(TAILS - 1, HEADS), "mtx", "the id 0.*--renumber"),
        (EdgeChunk(TAILS << 31, HEADS), "max", "the id .*--renumber"),
        (EdgeChunk(TAILS + 5, HEADS), "mtx", "2 unused.*--renumber"),
        (EdgeChunk(WORDS, WORDS), "max", "text ids"),
        (EdgeChunk(text("a", "b", "#c"), text("a", "b", "c")), "txt", "'#c'.*csv"),
        (EdgeChunk(text("a"), text("b c")), "txt", "'b c'.*csv"),
        (EdgeChunk(text("a"), text("%")), "txt", "'%'.*csv"),
        (EdgeChunk(text("--"), text("---")), "csv", "'--,---'.*h5"),
        (EdgeChunk(text('a\\"\tb'), text("c")), "tsv", "cannot hold the text.*h5"),
        (GRAPHS["mixed"][0], "txt", "link types"),
        (GRAPHS["mixed"][0], "mtx", "link types"),
        (EdgeChunk(TAILS, HEADS, undirected=TAILS > 2), "txt", "both directed and undirected.*csv"),
        (EdgeChunk(TAILS, HEADS, TAILS, capacities=HEADS), "txt", "weights and capacities.*csv"),
        (EdgeChunk(TAILS, HEADS, TAILS, capacities=HEADS), "max", "weights and capacities.*csv"),
    ],
)
def test_a_refusal_leaves_the_earlier_file(world, shared_tmp, chunk, extension, message):
    path = shared_tmp / f"g.{extension}"
    world.on_root(lambda: path.write_text("earlier"))
    with pytest.raises(InputError, match=message):
        write_graph(
            world, stream_of(world, VertexChunk(chunk.heads, types=pa.repeat("t", len(chunk))), chunk), path
        )
    assert world.on_root(lambda: (os.listdir(shared_tmp), path.read_text())) == ([path.name], "earlier")


@pytest.mark.parametrize("extension", ["txt", "mtx", "parquet", "h5"])
def test_running_out_of_room(world, shared_tmp, extension):
    ids = np.random.default_rng(0).integers(1, 10**5, 10**5)
    stream = EdgeStream(iter([EdgeChunk(ids, ids)] * 3), "test")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(InputError, match=r"cannot write.*too large"):
            write_graph(world, stream, shared_tmp / f"g.{extension}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert world.on_root(lambda: os.listdir(shared_tmp)) == []


def test_output_formats():
    assert [output_format(name) for name in ("a.b.TXT", "g.csv.zst", "g.h5")] == ["edgelist", "csv", "h5"]
    assert output_format("graph", "mtx") == "mtx"
    for name, format in (("graph", None), ("g.gz", None), ("g.h5.gz", None), ("g.txt", "metis")):
        with pytest.raises(InputError):
            output_format(name, format)


def test_a_loaded_graph_keeps_directions_that_only_a_later_file_has(world, shared_tmp):
    parts = {"a.txt": "1 2 5\n", "b.txt": "% sym posweighted\n2 3 6\n"}
    world.on_root(lambda: [(shared_tmp / name).write_text(lines) for name, lines in parts.items()])
    graph = load_graph(world, open_graph(world, [str(shared_tmp / name) for name in parts], ReadOptions()))
    write_graph(world, graph_stream(graph), shared_tmp / "g.csv")
    edges = contents(world, read(world, shared_tmp / "g.csv"))[0]
    assert edges == Counter([("1", "2", 5, None, False), ("2", "3", 6, None, True)])
