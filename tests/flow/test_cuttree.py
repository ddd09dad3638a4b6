"""`cuttree` against brute force, NetworkX and igraph."""

import tracemalloc
from fractions import Fraction
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import mpiapp
from mpiapp.bsp import connect
from mpiapp.errors import InputError
from mpiapp.flow.problem import Arcs
from mpiapp.flow.questions import dealing
from mpiapp.flow.questions.cuttree_values import tree_cuts
from tests.flow import many_cuts
from tests.flow.many_cuts import KINDS, agrees, clustered, some, table_of
from tests.flow.support import cases, graph_of


def tree_of(result):
    tree = nx.Graph()
    tree.add_weighted_edges_from(zip(*(c.tolist() for c in table_of(result, "tree").values()), strict=True))
    assert nx.is_tree(tree) and len(tree) == result.summary["vertices"]
    return tree


def require_brute_force(world, seed, kind):
    vertices, tails, heads, capacities = many_cuts.small_graph(seed, kind)
    sides, values = many_cuts.undirected_cuts(vertices, tails, heads, capacities, kind)
    graph = graph_of(world, tails, heads, capacities, vertices=vertices)
    if values.max() == np.inf:
        with pytest.raises(InputError, match=r"unbounded: an edge of infinite capacity joins \d and \d"):
            mpiapp.cuttree(graph)
        return None
    result, weight = mpiapp.cuttree(graph), 0
    tree = tree_of(result)
    for one, other, value in tree.edges(data="weight"):
        side = nx.node_connected_component(nx.restricted_view(tree, [], [(one, other)]), one)
        (cut,) = values[(sides == np.isin(range(vertices), list(side))).all(axis=1)]
        assert value == (cut if capacities.dtype == np.int64 else float(cut)), seed
        assert agrees(value, values[sides[:, one] & ~sides[:, other]].min(), kind), seed
        weight += cut
    assert agrees(result.summary["tree_weight"], weight, kind)
    assert many_cuts.is_rounded(kind) or Fraction(result.summary["tree_weight_exact"]) == weight
    assert seed > 1 or mpiapp.verify(result, graph)["verified"]
    return result


@pytest.mark.parametrize("kind", some(KINDS))
def test_each_edge_of_the_tree_is_a_minimum_cut(world, kind):
    for ranks, seed in cases(world, *((1, 2) if kind in ("wide", "huge") else (1, 7))):
        require_brute_force(ranks, seed, kind)


@pytest.mark.parametrize("kind", some(["small", "float"]))
def test_a_graph_that_does_not_fit_is_cut_while_spread(world, monkeypatch, kind):
    monkeypatch.setattr(dealing, "need_of_copy", lambda *arguments: 1 << 62)
    for ranks, seed in cases(world, 1, 2):
        assert require_brute_force(ranks, seed, kind).run["cuts_dealt"] == 0


@pytest.mark.parametrize("widest", some([1, 3, 1000]))
def test_larger_trees_have_the_values_of_igraph(world, widest):
    for tails, heads, capacities in (
        clustered(4, 200, widest),
        clustered(5, 90, widest),
        many_cuts.mesh(10, 1, widest),
    ):
        graph = graph_of(world, tails, heads, capacities)
        result = mpiapp.cuttree(graph)
        due = many_cuts.igraph_of(tails, heads).gomory_hu_tree(capacities.tolist()).es["flow"]
        assert sorted(table_of(result, "tree")["value"]) == sorted(due)
        assert result.run["cuts_spread"] == 0 and mpiapp.verify(result, graph)["verified"]


def test_a_cut_that_takes_too_long_goes_to_the_general_solver(world, monkeypatch):
    graph = graph_of(world, *clustered(6, 16))
    weight = mpiapp.cuttree(graph).summary["tree_weight"]
    monkeypatch.setattr(dealing, "most_work", lambda graph: 150)
    mixed = mpiapp.cuttree(graph)
    assert mixed.run["cuts_spread"] and mixed.run["cuts_dealt"] and mixed.summary["tree_weight"] == weight


def test_no_flow_crosses_a_bridge(world, monkeypatch):
    """Triangles in a row, a long path and a piece apart: a flow from end to end would be given up."""
    corners, path = np.arange(300), np.arange(299, 400)
    tails = np.r_[corners, corners[2:-1:3], path[:-1], 400]
    heads = np.r_[corners // 3 * 3 + (corners + 1) % 3, corners[3::3], path[1:], 401]
    capacities = np.random.default_rng(0).integers(1, 9, len(tails))
    monkeypatch.setattr(dealing, "most_work", lambda graph: 1000)
    result = mpiapp.cuttree(graph_of(world, tails, heads, capacities))
    due = many_cuts.igraph_of(tails, heads).gomory_hu_tree(capacities.tolist()).es["flow"]
    assert sorted(table_of(result, "tree")["value"]) == sorted(due) and result.run["cuts_spread"] == 0


def test_between_gives_the_minimum_cuts_of_networkx(world, shared_tmp):
    network = nx.relabel_nodes(nx.karate_club_graph(), "m{}".format)
    network.add_edge("apart", "too", weight=2)
    mpiapp.cuttree(network, output=shared_tmp / "tree.h5")
    stored = mpiapp.load_result(shared_tmp / "tree.h5")
    for one, other in list(combinations(network, 2))[world.rank :: 40]:
        shown = mpiapp.show(stored, between=(one, other), top=40)
        assert shown["cut_value"] == nx.minimum_cut_value(network, one, other, capacity="weight")
        side = {vertex["id"] for vertex in shown["tables"]["smaller_side"]}
        assert nx.cut_size(network, side, weight="weight") == shown["cut_value"]
        assert (one in side) != (other in side) and shown["side_sizes"][other in side] == len(side)
    for between, message in ((("m1", "m1"), "m1 twice"), (("m1", "x"), "no vertex x"), (("m1",), "two ids")):
        with pytest.raises(InputError, match=message):
            mpiapp.show(stored, between=between)


def test_a_weight_past_64_bits_is_refused(world):
    for capacity, what in ((2**62, "maximum flow"), (2**61, "tree weight")):
        with pytest.raises(InputError, match=f"the {what} is too large"):
            mpiapp.cuttree(graph_of(world, [0, 1, 2], [1, 2, 0], [capacity] * 3))


def test_floats_are_added_up_without_a_long_integer_for_each_edge():
    random, count = np.random.default_rng(0), 50_000
    edges = Arcs(*random.integers(9, size=(2, count), dtype=np.uint32), random.random(count))
    asked = connect().alone(), np.zeros(9, np.uint32), edges
    tree_cuts(*asked)  # It may have to compile.
    tracemalloc.start()
    tree_cuts(*asked)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * count
