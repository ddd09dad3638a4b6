"""Arrays, matrices, graphs and tables in memory become the records that they hold."""

import subprocess
import sys
from collections import Counter
from math import inf

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import mpiapp
from mpiapp.edges.objects import array_stream, object_stream
from mpiapp.edges.options import ReadOptions
from mpiapp.errors import InputError
from tests.edges.streams import contents


def on_last(world, value):
    return value if world.rank == world.size - 1 else None


def taken(world, source, **options):
    return contents(world, object_stream(world, on_last(world, source), ReadOptions(**options)))


def test_int64_arrays_are_not_copied(world):
    tails, heads, weights = np.arange(9).reshape(3, 3)
    (chunk,) = array_stream(world, tails, heads, weights).chunks
    assert all(map(np.shares_memory, (chunk.tails, chunk.heads, chunk.weights), (tails, heads, weights)))


def test_integer_arrays_need_no_arrow():
    code = """if True:
        import sys, numpy as np
        from mpiapp.bsp import connect
        from mpiapp.edges.objects import array_stream
        (chunk,) = array_stream(connect(), np.arange(3), [1, 2, 3], np.ones(3)).chunks
        print(len(chunk), "pyarrow" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["3", "False"]


def test_kinds_of_column(world):
    numbers = [[1, 2], range(1, 3), np.array([1, 2], np.uint8), np.array([1.0, 9, 2])[::2], pa.array([1, 2])]
    numbers += [
        pd.Series([1, 2], dtype="Int32"),
        pd.Index([1, 2]),
        pl.Series([1, 2]),
        pa.chunked_array([[1], [2]]),
    ]
    names = [
        ["a", 7],
        np.array(["a", " 7"]),
        np.array(["a", "7"], "T"),
        pd.Series(["a", "7"]),
        pl.Series(["a", "7"]),
    ]
    names += [
        pd.Series(["a", "7"], dtype="category"),
        pd.Categorical(["a", "7"]),
        pd.Index(["a", "7"]),
        (b"a", b"7"),
    ]
    for number, name in zip(numbers, names, strict=True):
        stream = array_stream(
            world, *(on_last(world, part) for part in (number, name, number)), undirected=True
        )
        assert contents(world, stream)[0] == Counter([("1", "a", 1, None, True), ("2", "7", 2, None, True)])


def test_large_numbers_stay_exact(world):
    stream = array_stream(
        world, [2**70, 1], np.array([2**64 - 1, 2], np.uint64), [2**62 + 1, inf], link_types=["a", None]
    )
    expected = {(str(2**70), str(2**64 - 1), 2**62 + 1, "a", False), ("1", "2", inf, "", False)}
    assert set(contents(world, stream)[0]) == expected


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (([1, 2], [1]), "2 tails, 1 heads"),
        (([1], None), "one length"),
        (([1, 2], [1, 2], np.array([1, -1])), r"weights\[1\].*negative"),
        (([1], [1], [np.nan]), "empty"),
        (([1, None], [1, 2]), r"tails\[1\].*empty"),
        ((np.array([1.5]), [1]), "exact integer"),
        ((np.ones((2, 2)), [1, 2]), "one dimension"),
        ((np.array(1), [1]), "one dimension"),
        (("ab", "cd"), "array or a list"),
        ((np.ma.array([1], mask=True), [1]), "masked"),
        (([[1, 2]], [1]), "neither numbers nor text"),
    ],
)
def test_bad_arrays_are_refused_on_every_rank(world, columns, message):
    with pytest.raises(InputError, match=message):
        array_stream(world, *(on_last(world, columns) or ([], [])))


def test_matrices(world):
    square = sparse.csr_array(([0, 2.5], ([0, 1], [1, 0])), shape=(3, 3))
    edges, vertices = taken(world, square)
    assert edges == Counter([("0", "1", 0, None, False), ("1", "0", 2.5, None, False)])
    assert vertices == {(name, 0, None, None) for name in "012"}
    wide = sparse.coo_matrix(np.array([[False, True]]))
    assert taken(world, wide)[1] == {("0", 0, None, None), ("0", 1, None, None), ("1", 1, None, None)}
    (chunk,) = (c for c in object_stream(world, -square, ReadOptions()).chunks if hasattr(c, "tails"))
    assert "entry (1, 0)" in chunk.weight_fault


def test_networkx(world):
    graph = nx.MultiDiGraph([("s", "a", {"capacity": 3, "type": "pipe"}), ("s", "a", {"type": "road"})])
    graph.add_node((0, 1), type="depot", capacity=2)
    edges, vertices = taken(world, graph)
    assert edges == Counter([("s", "a", 3, "pipe", False), ("s", "a", inf, "road", False)])
    assert vertices == {("s", 0, "", inf), ("a", 0, "", inf), ("(0, 1)", 0, "depot", 2)}
    assert list(taken(world, graph, link_type=("pipe",), weights=False)[0]) == [
        ("s", "a", None, "pipe", False)
    ]
    assert list(taken(world, nx.path_graph(2))[0]) == [("0", "1", None, None, True)]


def test_igraph(world):
    graph = igraph.Graph(3, [(0, 1)], edge_attrs={"weight": [0.5], "cost": [4]})
    assert taken(world, graph) == (
        {("0", "1", 0.5, None, True): 1},
        {(name, 0, None, None) for name in "012"},
    )
    graph.vs["name"] = ["x", "y", "z"]
    assert list(taken(world, graph, weight_column="cost")[0]) == [("x", "y", 4, None, True)]


def test_bipartite_graphs_are_turned_left_to_right(world):
    graph = nx.Graph([("shop", "ann")])
    nx.set_node_attributes(graph, {"ann": 0, "shop": 1}, "bipartite")
    for source, ends in (graph, (["ann"], ["shop"])), (igraph.Graph.Bipartite([1, 0], [(0, 1)]), ([1], [0])):
        *_, chunk = object_stream(world, source, ReadOptions(bipartite=True)).chunks
        assert (chunk.tails.tolist(), chunk.heads.tolist()) == ends


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame, pl.DataFrame, pa.record_batch])
def test_tables(world, make):
    table = make({"kind": ["a", "b"], "to": ["x", "y"], "from": [1, 2], "weight": [1.5, 2]})
    assert taken(world, table, type_column="kind", link_type=("a",))[0] == {("1", "x", 1.5, "a", False): 1}


def test_a_frame_with_no_names_and_a_vertex_table(world, shared_tmp):
    world.on_root(lambda: (shared_tmp / "v.csv").write_text("id,type\n9,shop\n"))
    found = taken(world, pd.DataFrame([(1, 2, 3), ("a", 2, 4)]), vertices=str(shared_tmp / "v.csv"))
    assert found == ({("1", "2", 3, None, False): 1, ("a", "2", 4, None, False): 1}, {("9", 0, "shop", None)})


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (np.eye(4), {}, r"cannot take an array of shape \(4, 4\)"),
        (nx.to_pandas_adjacency(nx.path_graph("ab")), {}, "adjacency matrix"),
        (nx.to_pandas_adjacency(nx.DiGraph([(0, 1), (1, 2)])), {}, "adjacency matrix"),
        (pd.DataFrame(np.ones((3, 3))), {}, "adjacency matrix"),
        (pl.DataFrame(1 - np.eye(3)), {}, "adjacency matrix"),
        (pa.table({"a": [1], "b": [2]}), {"format": "matrix"}, "adjacency matrix"),
        (pd.DataFrame({"u": [1], "v": [2], "n": [3], "m": [4]}).groupby(["u", "v"]).sum(), {}, "reset_index"),
        (pd.DataFrame({"user": [1], "movie": [2], "stars": [3]}).set_index("user"), {}, "index, 'user'"),
        ([(1, 2)], {"from_column": 2}, "from_column does not apply to the list of edges"),
        (sparse.eye(2), {"weight_column": 1}, "weight_column does not apply to the matrix"),
        (nx.Graph([(1, "1")]), {}, "have the same id"),
        (nx.Graph([("1.0", "1")]), {}, "have the same id"),
        (nx.path_graph(2), {"bipartite": True}, "`bipartite` of 0 or 1"),
        (nx.path_graph(2), {"weight_column": "cost"}, "names no column"),
        (pd.DataFrame({"source": [1, None], "target": [1, 2]}), {}, "row 2.*empty"),
    ],
)
def test_bad_objects_are_refused_on_every_rank(world, source, options, message):
    with pytest.raises(InputError, match=message):
        object_stream(world, on_last(world, source), ReadOptions(**options))


def test_a_frame_that_is_square_or_has_a_named_index_may_hold_edges(world):
    for index, tail, head in (("id", "u", "v"), ("payment", "payer", "payee")):
        assert len(taken(world, pd.DataFrame({index: [7], tail: [1], head: [2]}).set_index(index))[0]) == 1
    assert len(taken(world, pd.DataFrame([(0, 1, 5), (1, 2, 5), (2, 0, 5)]))[0]) == 3
    assert len(taken(world, pd.DataFrame(1 - np.eye(3)), from_column=1, to_column=2)[0]) == 3


def test_a_result_of_a_table_is_verified_with_a_list_which_has_no_columns(world):
    result = mpiapp.kcore(pd.DataFrame({"a": [1], "b": [2]}), from_column="a", to_column="b")
    assert mpiapp.verify(result, [(1, 2)])["verified"]


def test_the_same_object_on_every_rank_counts_once(world):
    frame = pd.DataFrame({"from": ["s", "a", "a"], "to": ["a", "t", "t"], "weight": [9, 1.5, 2]})
    turned = [("s", "a", {"weight": 9}), ("a", "t", {"weight": 3.5})]
    if world.rank % 2:
        frame, turned = frame[::-1], [(v, u, data) for u, v, data in reversed(turned)]
    for source in (frame, nx.Graph(turned)):
        assert mpiapp.mincut(source, "s", "t").summary["flow_value"] == 3.5
        assert mpiapp.mincut(source, "s", "t", parts=True).summary["flow_value"] == 3.5 * world.size
    own = pd.DataFrame({"from": ["s"], "to": ["t"], "weight": [2**60 // 4 + world.rank]})
    assert mpiapp.mincut(own, "s", "t").summary["flow_value"] == world.total(own["weight"][0])


def test_a_symmetric_matrix_has_each_edge_once(world):
    graph = nx.karate_club_graph()
    matrix = nx.to_scipy_sparse_array(graph).tocoo()
    mine = matrix.row % world.size == world.rank
    part = sparse.coo_array((matrix.data[mine], (matrix.row[mine], matrix.col[mine])), matrix.shape)
    expected = mpiapp.kcore(graph, weighted=True).summary
    for source in (matrix, part):
        assert mpiapp.kcore(source, weighted=True).summary == expected
        assert mpiapp.mincut(source, 0, 33).summary["flow_value"] == nx.maximum_flow_value(
            graph, 0, 33, "weight"
        )
    matrix.data[0] += 1
    assert "undirected" not in mpiapp.kcore(matrix).run["reading"]


def test_an_igraph_graph_from_networkx_keeps_its_names_and_gains_no_weights(world):
    graph = igraph.Graph.from_networkx(nx.MultiDiGraph([("x", "y"), ("x", "y")]))
    assert taken(world, graph)[0] == {("x", "y", None, None, False): 2}
