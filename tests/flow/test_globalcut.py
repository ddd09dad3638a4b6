"""`globalcut` against brute force, NetworkX and igraph."""

from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

import mpiapp
from mpiapp.errors import InputError
from mpiapp.flow.questions import dealing
from tests.flow import many_cuts
from tests.flow.many_cuts import KINDS, agrees, clustered, some, table_of
from tests.flow.support import cases, graph_of


def require_brute_force(world, seed, kind):
    vertices, tails, heads, capacities = many_cuts.small_graph(seed, kind)
    sides, values = many_cuts.undirected_cuts(vertices, tails, heads, capacities, kind)
    graph, least = graph_of(world, tails, heads, capacities, vertices=vertices), values[1:-1].min()
    if least == np.inf:
        with pytest.raises(InputError, match="every cut is unbounded"):
            mpiapp.globalcut(graph)
        return
    result = mpiapp.globalcut(graph)
    member, cut = table_of(result, "vertices")["member"], table_of(result, "cut")
    (value,) = values[(sides == member).all(axis=1)]
    assert 0 < 2 * member.sum() <= vertices and agrees(result.summary["cut_value"], least, kind), seed
    assert result.summary["cut_value"] == (value if capacities.dtype == np.int64 else float(value))
    assert many_cuts.is_rounded(kind) or Fraction(result.summary["cut_value_exact"]) == least
    assert sorted(cut["capacity"]) == sorted(capacities[member[tails] != member[heads]])
    assert member[cut["from"]].all() and not member[cut["to"]].any()
    assert seed > 1 or mpiapp.verify(result, graph)["verified"]


@pytest.mark.parametrize("kind", some(KINDS))
def test_the_cut_is_the_least_of_all(world, kind):
    for ranks, seed in cases(world, 1, 9):
        require_brute_force(ranks, seed, kind)


def only_fitting(monkeypatch, most):
    monkeypatch.setattr(dealing, "need_of_copy", lambda world, vertices, *more: (vertices > most) << 50)


@pytest.mark.parametrize("kind", some(["small", "scattered", "decimal"]))
def test_contraction_alone_finds_it(world, monkeypatch, kind):
    only_fitting(monkeypatch, 1)
    for seed in range(world.rank, 24, world.size):
        require_brute_force(world.alone(), seed, kind)


@pytest.mark.parametrize("widest", some([1, 3, 1000]))
@pytest.mark.parametrize("most", [1000, 40])
def test_larger_graphs_have_the_value_of_igraph(world, monkeypatch, widest, most):
    only_fitting(monkeypatch, most)
    ring = np.arange(100)
    graphs = [clustered(seed, 60, widest) for seed in range(3)] + [
        (ring, np.roll(ring, 1), 5 + ring % widest)
    ]
    for tails, heads, capacities in graphs + [
        many_cuts.mesh(12, seed, widest) for seed in range(2 * (most > 144))
    ]:
        result = mpiapp.globalcut(graph_of(world, tails, heads, capacities))
        assert result.summary["cut_value"] == many_cuts.igraph_of(tails, heads).mincut_value(
            capacity=capacities.tolist()
        )
        assert (result.run["rounds"] > 0) == (most == 40)


def test_ever_lesser_cuts_behind_each_other(world):
    cliques = nx.disjoint_union_all([nx.complete_graph(5)] * 30)
    nx.set_edge_attributes(cliques, 100, "weight")
    cliques.add_weighted_edges_from((5 * i, 5 * i + 6, 10 + abs(i - 20)) for i in range(29))
    summary = mpiapp.globalcut(cliques).summary
    assert (summary["cut_value"], summary["side_size"]) == (nx.stoer_wagner(cliques)[0], 45)


def test_what_does_not_fit_is_refused_with_its_need(world):
    with pytest.raises(InputError, match=r"needs about .*iB of memory on one rank"):
        mpiapp.globalcut(graph_of(world, *many_cuts.mesh(30, 0)), memory_limit="20K")


def test_the_largest_component_is_cut_alone(world):
    network = nx.disjoint_union_all([nx.path_graph(3), nx.barbell_graph(4, 0), nx.complete_graph(8)])
    assert mpiapp.globalcut(network).summary["cut_value"] == 0
    result = mpiapp.globalcut(network, largest_component=True)
    vertices = table_of(result, "vertices")
    assert (result.summary["cut_value"], result.summary["component_size"]) == (1, 8)
    assert vertices["id"][vertices["in_component"]].tolist() == list(range(3, 11))
    assert vertices["id"][vertices["member"]].tolist() == [7, 8, 9, 10]
    assert mpiapp.verify(result, network)["recomputed"]


def test_a_cut_needs_two_vertices(world):
    with pytest.raises(InputError, match="a cut needs two vertices"):
        mpiapp.globalcut(graph_of(world, [0], [0]))
    with pytest.raises(InputError, match="a cut needs two vertices"):
        mpiapp.globalcut(graph_of(world, [0, 1], [0, 1]), largest_component=True)
