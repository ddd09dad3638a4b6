"""Critical arcs and vertex cuts against brute force, and strong components against NetworkX."""

from itertools import combinations

import igraph
import networkx as nx
import numpy as np
import pytest

import mpiapp
from mpiapp.control import Control
from mpiapp.flow.questions import strong
from tests.flow.networks import exactly, grid_case, random_case, rows_of
from tests.flow.support import cases, graph_of
from tests.flow.test_questions import write


def test_critical_arcs_are_those_of_some_and_of_every_minimum_cut(world):
    for ranks, seed in cases(world, 2, 30):
        case = random_case(seed)
        (value, cuts), pairs = case.minimum_cuts(), case.pairs()
        if value == np.inf:
            continue
        graph, method = case.graph(ranks), ("auto", "sharded")[seed % 2]
        result = mpiapp.mincut(
            graph, case.sources, case.sinks, undirected=case.undirected, critical=True, method=method
        )
        some, every = set.union(*cuts), set.intersection(*cuts)
        found = [(u, v, exactly(capacity), always) for u, v, capacity, always in rows_of(result, "critical")]
        assert found == [(*pair, pairs[pair], pair in every) for pair in sorted(some)]
        assert [result.summary[f"arcs_in_{n}_cut"] for n in ("some", "every")] == [len(some), len(every)]
        assert seed > 2 or mpiapp.verify(result, graph)["verified"]


def test_critical_streets_are_those_of_all_the_cuts_that_igraph_lists(world):
    case = grid_case(6, 4)
    arcs, (source, *_), (sink, *_) = sorted(case.pairs()), case.sources, case.sinks
    cuts = [
        {arcs[arc] for arc in cut.cut}
        for cut in igraph.Graph(arcs, directed=True).all_st_mincuts(source, sink)
    ]
    result = mpiapp.mincut(case.graph(world), source, sink, undirected=True, critical=True)
    assert len(cuts) > 1 and {row[:2] for row in rows_of(result, "critical")} == set.union(*cuts)


def test_vertex_cuts_are_the_cheapest_sets_that_part_the_terminals(world):
    for ranks, seed in cases(world, 1, 12):
        case = random_case(seed, 9, 22, [0, 5])
        costs = np.random.default_rng(seed).choice([1, 2, 2, 3] if seed % 2 else [0.1, 0.2, 0.3], 9)
        network = nx.MultiGraph() if case.undirected else nx.MultiDiGraph()
        case.heads = np.where(
            np.isin(case.tails, case.sources) & np.isin(case.heads, case.sinks), case.tails, case.heads
        )
        case.heads = np.where(
            np.isin(case.tails, case.sinks) & np.isin(case.heads, case.sources), case.tails, case.heads
        )
        network.add_edges_from([*zip(case.tails, case.heads, strict=True), *(("s", v) for v in case.sources)])
        network.add_edges_from((v, "t") for v in case.sinks)
        inner = set(range(9)) - {*case.sources, *case.sinks}
        parting = {
            frozenset(removed): sum(exactly(costs[v]) for v in removed)
            for size in range(len(inner) + 1)
            for removed in combinations(inner, size)
            if not nx.has_path(nx.restricted_view(network, removed, ()), "s", "t")
        }
        cuts = [removed for removed, cost in parting.items() if cost == min(parting.values())]
        graph = case.graph(ranks, costs)
        result = mpiapp.mincut(
            graph, case.sources, case.sinks, undirected=case.undirected, vertex_cut=True, critical=True
        )
        assert exactly(result.summary["flow_value"]) == parting[cuts[0]] and not result.summary["cut_arcs"]
        assert {vertex for (vertex,) in rows_of(result, "cut/vertices")} in cuts
        due = [(v, costs[v], all(v in cut for cut in cuts)) for v in sorted(frozenset.union(*cuts))]
        assert rows_of(result, "critical_vertices") == due
        assert seed > 2 or mpiapp.verify(result, graph)["verified"]


@pytest.mark.parametrize("copy", [None, "copy.h5", "copy.csv"])
def test_a_vertex_costs_1_without_a_capacity_and_cannot_be_removed_with_inf(world, shared_tmp, copy):
    arcs = "".join(f"{u},{v},x\n" for u, v in ("sa", "at", "sb", "bt", "sk", "kc", "ct"))
    write(world, shared_tmp, g="source,target,capacity\n" + arcs, v="id,capacity\ns,0\na,\nk,inf\nc,7\n")
    graph = mpiapp.read(shared_tmp / "g", vertices=shared_tmp / "v")
    if copy:
        mpiapp.convert(graph, shared_tmp / copy, unit=True)
        graph = mpiapp.read(
            shared_tmp / copy, vertices=shared_tmp / "copy.vertices.csv" if "csv" in copy else None
        )
    result = mpiapp.mincut(graph, "s", "t", vertex_cut=True)
    assert result.summary["flow_value"] == 9 and rows_of(result, "cut/vertices") == [("a",), ("b",), ("c",)]
    with pytest.raises(mpiapp.InputError, match=r"unbounded.*: s -> k -> c$"):
        mpiapp.mincut(graph, "s", "c", vertex_cut=True)


def test_a_long_unbounded_path_is_shown_by_its_ends(world):
    graph = graph_of(world, [*range(20), 0], [*range(1, 21), 20], [np.inf] * 20 + [0.5])
    with pytest.raises(mpiapp.InputError, match=r": 0 -> 1 .* 5 -> \(9 more\) -> 15 .* -> 20$"):
        mpiapp.mincut(graph, 0, 20)


def test_strong_components_where_only_a_part_fits_one_rank(world):
    for seed, limit in enumerate([1 << 30, 6000, 6000, 0]):
        network = nx.gnm_random_graph(200, 330, seed, directed=True)
        tails, heads = np.array(network.edges, np.uint32)[world.rank :: world.size].T.copy()
        asked = world, 200, tails, heads
        found = strong.strong_components(*asked, limit, Control())
        whole = world.allgatherv(found)
        assert {frozenset(np.flatnonzero(whole == name).tolist()) for name in whole} == set(
            map(frozenset, nx.strongly_connected_components(network))
        )
    strong.require_components(*asked, found, 1 << 30, Control())
    for wrong in (found * 0, np.array_split(np.arange(200), world.size)[world.rank]):
        with pytest.raises(mpiapp.VerificationError):
            strong.require_components(*asked, wrong, 1 << 30, Control())
    pairs = np.arange(400, dtype=np.uint32)[world.rank :: world.size].copy()
    with pytest.raises(mpiapp.InputError, match="finding the critical arcs needs about"):
        strong.strong_components(world, 400, pairs, pairs ^ 1, 6000, Control())
