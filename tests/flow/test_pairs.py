"""`mincut --pairs` against brute force, igraph and single cuts."""

import os
from collections import Counter
from itertools import permutations

import numpy as np
import pytest

import mpiapp
from mpiapp.errors import InputError
from mpiapp.flow.questions import dealing
from tests.flow import many_cuts
from tests.flow.many_cuts import KINDS, agrees, clustered, some, table_of
from tests.flow.support import cases, graph_of


def rows_of(result, name):
    return list(zip(*(column.tolist() for column in table_of(result, name).values()), strict=True))


def chosen_cut(sides, values, source, sink, cut):
    parting = sides[:, source] & ~sides[:, sink]
    least = values[parting].min()
    minimum = sides[parting & (values == least)]
    near_source, near_sink = minimum.all(axis=0), minimum.any(axis=0)
    is_near_source = cut == "near-source" if cut else near_source.sum() < (~near_sink).sum()
    return least, near_source if is_near_source else near_sink


@pytest.mark.parametrize("kind", some(KINDS))
def test_pairs_have_the_cuts_of_brute_force(world, kind):
    for ranks, seed in cases(world, 1, 3 if kind in ("wide", "huge") else 5):
        vertices, tails, heads, capacities = many_cuts.small_graph(seed, kind)
        sides, values = many_cuts.all_cuts(vertices, tails, heads, capacities, kind)
        cut = (None, None, "near-sink", "near-source")[seed % 4]
        due = {pair: chosen_cut(sides, values, *pair, cut) for pair in permutations(range(vertices), 2)}
        pairs = [pair for pair in due if due[pair][0] < np.inf][:: 7 if kind in ("wide", "huge") else 1]
        graph = graph_of(ranks, tails, heads, capacities, vertices=vertices)
        for pair in [pair for pair in due if due[pair][0] == np.inf][:1]:
            with pytest.raises(InputError, match=f"row {len(pairs) + 1}: the flow is unbounded"):
                mpiapp.mincut(graph, pairs=[*pairs, pair])
        if not pairs:
            continue
        result = mpiapp.mincut(graph, pairs=pairs, cut=cut)
        rows = rows_of(result, "pairs")
        assert [row[:2] for row in rows] == pairs
        assert all(agrees(row[2], due[row[:2]][0], kind) for row in rows), seed
        if not many_cuts.is_rounded(kind):
            crossing = np.array([due[pair][1][tails] & ~due[pair][1][heads] for pair in pairs])
            assert [row[3] for row in rows] == crossing.sum(axis=1).tolist(), seed
            arcs = zip(tails, heads, capacities, crossing.sum(axis=0), strict=True)
            used = sorted((arc for arc in arcs if arc[3]), key=lambda arc: (-arc[3], arc))
            assert rows_of(result, "bottlenecks") == used, seed
        if seed < 2:
            assert mpiapp.verify(result, graph)["verified"]


@pytest.mark.parametrize("widest", some([1, 3, 1000]))
def test_larger_graphs_have_the_flows_of_igraph(world, widest):
    for seed, (tails, heads, capacities) in enumerate(
        [clustered(1, 300, widest), many_cuts.mesh(12, 1, widest)]
    ):
        random, oracle = np.random.default_rng(seed), many_cuts.igraph_of(tails, heads)
        pairs = [random.choice(oracle.vcount(), 2, replace=False).tolist() for _ in range(60)]
        result = mpiapp.mincut(graph_of(world, tails, heads, capacities), pairs=pairs, undirected=True)
        due = [oracle.maxflow_value(*pair, capacities.tolist()) for pair in pairs]
        assert table_of(result, "pairs")["flow_value"].tolist() == due
        assert result.run["cuts_dealt"] == len(pairs)


@pytest.mark.parametrize(("unit", "split"), some([(1, False), (1, True), (0.1, False), (1 / 3, True)]))
def test_spread_cuts_are_the_dealt_ones(world, monkeypatch, unit, split):
    tails, heads, capacities = clustered(2, 12)
    limits = np.random.default_rng(2).integers(1, 9, 12) * unit if split else None
    graph = graph_of(world, tails, heads, capacities * unit, vertices=12, limits=limits)
    pairs = [(0, 5), (7, 2), (0, 5)]
    dealt = mpiapp.mincut(graph, pairs=pairs, undirected=True)
    monkeypatch.setattr(dealing, "need_of_copy", lambda *arguments: 1 << 62)
    spread = mpiapp.mincut(graph, pairs=pairs, undirected=True)
    assert (dealt.run["method"], spread.run["method"]) == ("dealt", "spread")
    for name in ("pairs", "bottlenecks", *["bottleneck_vertices"] * split):
        assert rows_of(dealt, name) == rows_of(spread, name)
    assert mpiapp.verify(dealt, graph)["verified"]


def test_a_cut_that_takes_too_long_goes_to_the_general_solver(world, monkeypatch):
    graph, pairs = graph_of(world, *clustered(3, 40)), [(0, 9), (4, 1), (30, 2)]
    dealt = mpiapp.mincut(graph, pairs=pairs, undirected=True)
    monkeypatch.setattr(dealing, "most_work", lambda graph: 100)
    mixed = mpiapp.mincut(graph, pairs=pairs, undirected=True)
    assert mixed.run["cuts_spread"] and rows_of(dealt, "bottlenecks") == rows_of(mixed, "bottlenecks")


def test_vertex_capacities_bind_as_in_a_single_cut(world):
    for ranks, seed in cases(world, 1, 8):
        vertices, tails, heads, capacities = many_cuts.small_graph(seed, "small")
        limits = np.random.default_rng(seed).integers(0, 5, vertices)
        graph = graph_of(ranks, tails, heads, capacities, vertices=vertices, limits=limits)
        pairs, due, severed = [(0, 1), (vertices - 1, 0)], [], Counter()
        for pair in pairs:
            near, far = (mpiapp.mincut(graph, *pair, cut=cut) for cut in ("near-source", "near-sink"))
            one = (
                near if near.summary["source_side_size"] < vertices - far.summary["source_side_size"] else far
            )
            severed.update(ids := table_of(one, "cut/vertices")["id"].tolist())
            due.append((*pair, one.summary["flow_value"], one.summary["cut_arcs"], len(ids)))
        result = mpiapp.mincut(graph, pairs=pairs)
        assert rows_of(result, "pairs") == due, seed
        assert {row[0]: row[2] for row in rows_of(result, "bottleneck_vertices")} == severed


@pytest.fixture
def named(world):
    return mpiapp.from_arrays(np.array(["a", "b", "c", "a"]), np.array(["b", "c", "d", "c"]), [3, 2, 5, 1])


@pytest.mark.parametrize(
    "text",
    [
        "source,sink\na,d\nb,c\n",
        "note,sink,source\nx,d,a\ny,c,b\n",
        "from\tto\na\td\nb\tc\n",
        "a d\nb c\n",
        "# wanted\r\na d\r\n\r\nb c",
        "a,d\nb,c\n",
    ],
)
def test_tables_of_pairs_are_read(world, named, shared_tmp, text):
    world.on_root(lambda: (shared_tmp / "pairs.txt").write_bytes(text.encode()))
    result = mpiapp.mincut(named, pairs=shared_tmp / "pairs.txt")
    assert rows_of(result, "pairs") == [("a", "d", 3, 2), ("b", "c", 2, 1)]


@pytest.mark.parametrize(("first", "taken"), [("s,t", [("s", "t")]), ("u,v", [])])
def test_a_first_row_above_numbers_is_a_pair_if_it_names_vertices(world, shared_tmp, first, taken):
    graph = mpiapp.from_arrays(["s", "1", "2"], ["1", "2", "t"])
    world.on_root(lambda: (shared_tmp / "p.csv").write_text(f"{first}\n1,2\n"))
    result = mpiapp.mincut(graph, pairs=shared_tmp / "p.csv")
    assert [row[:2] for row in rows_of(result, "pairs")] == [*taken, ("1", "2")]


def test_pairs_may_be_a_pipe_an_array_or_a_data_frame(world, named):
    import pyarrow as pa

    reader, writer = os.pipe()
    os.write(writer, b"a d\nb c\n")
    os.close(writer)
    table = pa.table({"sink": ["d", "c"], "source": ["a", "b"]})
    for pairs in (f"/dev/fd/{reader}", np.array([["a", "d"], ["b", "c"]]), table):
        assert table_of(mpiapp.mincut(named, pairs=pairs), "pairs")["flow_value"].tolist() == [3, 2]
    os.close(reader)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ("source,sink\na,d\nb,x\n", r"p.csv, row 2: unknown sink: .* has no vertex x$"),
        ("a,d\na,c\nx,y\n", r"p.csv, row 3: unknown source: .* has no vertex x$"),
        ("here,there\na,d\n", "row 1: unknown source: .* name the columns source and sink"),
        ("source,sink\na,d\nc,c\n", "p.csv, row 2: vertex c is both a source and a sink"),
        ("source,sink\na,d\nc,\n", "p.csv, line 3: an id is empty"),
        ("source,sink\n", "p.csv: the list of pairs is empty"),
        ("", "p.csv: the list of pairs is empty"),
        ([], "the list of pairs is empty"),
        ([("a", "d"), ("a", "b", "c")], "row 2: expected a source and a sink"),
        (["ad"], "row 1: expected a source and a sink"),
        ([(1, 2)], "row 1: unknown source"),
    ],
)
def test_bad_pairs_are_refused_with_their_row(world, named, shared_tmp, pairs, message):
    if isinstance(text := pairs, str):
        pairs = shared_tmp / "p.csv"
        world.on_root(lambda: pairs.write_text(text))
    with pytest.raises(InputError, match=message):
        mpiapp.mincut(named, pairs=pairs)


def test_the_pairs_are_an_input_and_take_no_other_terminals(world, named, shared_tmp):
    world.on_root(lambda: (shared_tmp / "p.csv").write_text("a,d\n"))
    with pytest.raises(InputError, match="input"):
        mpiapp.mincut(named, pairs=shared_tmp / "p.csv", output=shared_tmp / "p.csv")
    with pytest.raises(InputError, match="source is for one cut"):
        mpiapp.mincut(named, "a", pairs=[("a", "d")])


@pytest.mark.parametrize("header", ["sink_id,source_id", "sinks,sources"])
def test_a_sink_is_known_by_its_name_wherever_it_stands(world, shared_tmp, header):
    world.on_root(lambda: (shared_tmp / "p.csv").write_text(f"{header}\n2,1\n"))
    result = mpiapp.mincut(graph_of(world, [1], [2], [7]), pairs=shared_tmp / "p.csv")
    assert rows_of(result, "pairs") == [(1, 2, 7, 1)]
