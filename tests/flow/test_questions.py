"""What terminals and vertex capacities are taken to mean, through the Python interface."""

import networkx as nx
import numpy as np
import pytest

import mpiapp
from tests.flow.support import graph_of


def write(world, folder, **files):
    world.on_root(lambda: [(folder / name).write_text(text) for name, text in files.items()])


def read(world, graph):
    return mpiapp.read(graph if world.is_root else None)


def test_unit_arcs_keep_the_vertex_capacities(world, shared_tmp):
    arcs = "".join(f"{u},{v},9\n" for u, v in ("sa", "sb", "am", "bm", "mc", "md", "ct", "dt"))
    write(
        world,
        shared_tmp,
        g="source,target,capacity\n" + arcs,
        v="id,capacity\nm,1\n",
        bad="id,capacity\nm,x\n",
    )
    result = mpiapp.mincut(shared_tmp / "g", "s", "t", vertices=shared_tmp / "v", unit=True)
    assert result.summary["flow_value"] == 1
    assert mpiapp.verify(result, shared_tmp / "g")["verified"]
    with pytest.raises(mpiapp.InputError, match="line 2"):
        mpiapp.mincut(shared_tmp / "g", "s", "t", vertices=shared_tmp / "bad", unit=True)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("capacity", ["1", "", "0", "2", "0.5"])
def test_a_matching_refuses_capacities_that_ask_for_something_else(world, shared_tmp, weighted, capacity):
    write(world, shared_tmp, g="source,target\na,x\nb,x\n", v=f"id,capacity\na,1\nx,{capacity}\n")
    options = {"vertices": shared_tmp / "v", "weighted": weighted}
    if capacity in ("1", ""):
        assert mpiapp.match(shared_tmp / "g", **options).summary["matching_size"] == 1
    else:
        with pytest.raises(mpiapp.InputError, match=f"vertex 'x' has the capacity {capacity},"):
            mpiapp.match(shared_tmp / "g", **options)


@pytest.mark.parametrize(
    ("arc", "vertex", "value"),
    [
        ("7", "0.25", "7.25"),
        ("0.1", "7", "7.1"),
        (2**60 + 1, "0.25", None),
        ("0.25", 2**60 + 1, None),
        (2**60 + 1, "2.0", str(2**60 + 3)),
    ],
)
def test_integers_beside_floats_are_exact_or_refused(world, shared_tmp, arc, vertex, value):
    arcs = f"source,target,capacity\ns,t,{arc}\ns,m,inf\nm,t,inf\n"
    write(world, shared_tmp, g=arcs, v=f"id,capacity\nm,{vertex}\n")
    graph = mpiapp.read(shared_tmp / "g", vertices=shared_tmp / "v")
    if value is None:
        with pytest.raises(mpiapp.InputError, match=f"{2**60 + 1} cannot be held exactly"):
            mpiapp.mincut(graph, "s", "t")
    else:
        assert mpiapp.mincut(graph, "s", "t").summary["flow_value_exact"] == value


@pytest.mark.parametrize("empty", [[], (), set(), np.array([], int)])
def test_no_terminals_are_not_the_files_own(world, shared_tmp, empty):
    write(world, shared_tmp, g="p max 2 1\nn 1 s\nn 2 t\na 1 2 5\n")
    graph = mpiapp.read(shared_tmp / "g")
    assert mpiapp.mincut(graph).summary["flow_value"] == 5
    for role, terminals in ("source", (empty, None)), ("sink", (1, empty)):
        with pytest.raises(mpiapp.InputError, match=f"the list of {role}s is empty"):
            mpiapp.mincut(graph, *terminals)


def test_a_tuple_is_one_node_if_the_graph_has_it_and_else_several(world):
    grid = nx.grid_2d_graph(3, 3)
    graph = read(world, grid)
    for source in (1, 1), [(1, 1)], tuple(np.array([1, 1])), ((0, 0), (0, 2)):
        result = mpiapp.mincut(graph, source, (2, 1))
        assert result.summary["flow_value"] == 3
        assert mpiapp.verify(result, graph)["verified"]
    assert mpiapp.mincut(read(world, nx.star_graph(3)), (1, 2), 0).summary["flow_value"] == 2

    grid.add_edges_from([(0, (2, 1)), (1, (2, 1))])
    graph = read(world, grid)
    with pytest.raises(mpiapp.InputError, match=r"pass \[\(0, 1\)\] for that vertex, or \[0, 1\]"):
        mpiapp.mincut(graph, (0, 1), (2, 1))
    assert [mpiapp.mincut(graph, s, (2, 1)).summary["flow_value"] for s in ([(0, 1)], [0, 1])] == [3, 2]


@pytest.mark.parametrize(
    "text",
    [
        "a\n#b\nc, d\n",
        '\ufeffSource ID;;\r\n a ;;\r\n;;\r\n\r\n"#b";;\r\n"c, d"',
        "# suspects\ra\r#b\ra\rc, d\r",
    ],
)
def test_terminals_from_files_join_those_that_are_named(world, shared_tmp, text):
    (shared_tmp / f"s{world.rank}").write_bytes(text.encode())
    graph = mpiapp.from_arrays(["a", "#b", "c, d", "e", "f"], ["t"] * 5, [1, 2, 4, 8, 16])
    result = mpiapp.mincut(graph, "e", sources=shared_tmp / "s0", sinks=["t"])
    assert result.summary["flow_value"] == 15 and mpiapp.verify(result, graph)["verified"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n\n9\n", "s, line 3: unknown source: .* no vertex '9'"),
        ("node9\n1\n", "s, line 1: unknown source"),
        ("1\n#N/A\n", "s, line 2: unknown source"),
        ("1,2\n", "s, line 1: unknown source"),
        ("1\n3\n", "s, line 2: vertex 3 is both a source and a sink"),
        ("# none\nid\n", "s: the list of sources is empty"),
        ("", "s: the list of sources is empty"),
    ],
)
def test_a_bad_list_of_terminals_is_refused_with_its_line(world, shared_tmp, text, message):
    write(world, shared_tmp, s=text)
    graph = mpiapp.from_arrays([1, 2], [2, 3])
    with pytest.raises(mpiapp.InputError, match=message):
        mpiapp.mincut(graph, sink=3, sources=shared_tmp / "s")
    with pytest.raises(mpiapp.InputError, match="input"):
        mpiapp.mincut(graph, sink=3, sources=shared_tmp / "s", output=shared_tmp / "s")


def test_unit_is_not_ignored_beside_the_costs_of_a_vertex_cut(world):
    graph = graph_of(world, [0, 1], [1, 2], vertices=3, limits=np.array([1, 5, 1]))
    with pytest.raises(mpiapp.InputError, match="leave out"):
        mpiapp.mincut(graph, 0, 2, vertex_cut=True, unit=True, paths=True)


def test_a_column_named_sink_is_the_second_end(world, shared_tmp):
    world.on_root(lambda: (shared_tmp / "g.csv").write_text("sink,source,capacity\nb,a,3\nc,b,2\n"))
    assert mpiapp.mincut(shared_tmp / "g.csv", "a", "c").summary["flow_value"] == 2
