"""Cuts, flows and their verifier, against NetworkX on exact fractions."""

import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from ortools.graph.python.max_flow import SimpleMaxFlow

from mpiapp.control import Control
from mpiapp.edges.numbers import INFINITE
from mpiapp.errors import InputError, Stopped, VerificationError
from mpiapp.flow.mincut import minimum_cut
from mpiapp.flow.verify import verify_cut
from tests.flow.support import Interrupter, as_stored, cases, graph_of, roomy, single_changes, whole_tables

CAPACITIES = {
    "small": lambda random, m: random.integers(0, 4, m),
    "huge": lambda random, m: (random.integers(0, 3, m) << 60) + random.integers(0, 3, m),
    "infinite": lambda random, m: random.choice([0, 1, 2, 1 << 61, INFINITE], m),
    "money": lambda random, m: random.choice([0, 0.1, 0.2, 0.3, 1.05, np.inf], m),
    "floats": lambda random, m: random.random(m),
    "wide": lambda random, m: np.where(random.random(m) < 0.1, np.inf, 10.0 ** random.uniform(-320, 308, m)),
}
ROUNDED = ("floats", "wide")


def exactly(capacity, kind):
    if capacity == np.inf or (isinstance(capacity, int) and capacity == INFINITE):
        return math.inf
    return Fraction(repr(capacity) if kind == "money" else capacity)


def oracle(arcs, sources, sinks, cut):
    """The flow value and the source side, for (tail, head, capacity) triples; inf and None if unbounded."""
    network, endless = nx.DiGraph(), 1 + sum(c for _, _, c in arcs if c != math.inf)
    for u, v, c in [*arcs, *(("s", s, math.inf) for s in sources), *((t, "t", math.inf) for t in sinks)]:
        known = network.get_edge_data(u, v, {"capacity": 0})["capacity"]
        network.add_edge(u, v, capacity=known + (endless if c == math.inf else c))
    residual = nx.algorithms.flow.edmonds_karp(network, "s", "t")
    if residual.graph["flow_value"] >= endless:
        return math.inf, None
    room = nx.DiGraph((u, v) for u, v, arc in residual.edges(data=True) if arc["flow"] < arc["capacity"])
    room.add_nodes_from("st")
    reach, reaching = nx.descendants(room, "s"), nx.ancestors(room, "t")
    return residual.graph["flow_value"], (lambda v: v in reach) if cut == "near-source" else (
        lambda v: v not in reaching
    )


class Case:
    """A random graph with loops, parallel arcs and many ties, and what its answer must be."""

    def __init__(self, world, kind, seed):
        random = np.random.default_rng([seed, len(kind)])
        self.n = n = int(random.integers(4, 12))
        m = int(random.integers(n, 4 * n))
        tails, heads, weights = *random.integers(n, size=(2, m)), CAPACITIES[kind](random, m)
        limits = CAPACITIES[kind](random, n) if seed % 3 == 1 else None
        both_ways = random.random(m) < 0.2 * (seed % 2)
        self.graph = graph_of(world, tails, heads, weights, vertices=n, limits=limits, undirected=both_ways)
        self.sources, self.sinks = ([0, 2], [1, 3]) if seed % 4 == 0 else ([0], [1])
        self.settings = roomy(cut=str(random.choice(["near-sink", "near-source"])))
        self.options = {"undirected": seed % 5 == 4}

        records = list(zip(tails.tolist(), heads.tolist(), weights.tolist(), strict=True))
        twice = both_ways | self.options["undirected"]
        self.arcs = sorted(
            records + [(v, u, c) for (u, v, c), back in zip(records, twice, strict=True) if back and u != v]
        )
        self.limits = [math.inf] * n if limits is None else [exactly(c, kind) for c in limits.tolist()]
        split = [((u, 1), (v, 0), exactly(c, kind)) for u, v, c in self.arcs]
        split += [((v, 0), (v, 1), c) for v, c in enumerate(self.limits)]
        terminals = [(s, 0) for s in self.sources], [(t, 1) for t in self.sinks]
        self.value, self.inside = oracle(split, *terminals, self.settings.cut)

    def solve(self, control=None, **options):
        arguments = self.graph, self.sources, self.sinks, self.settings, control or Control()
        answer, _ = minimum_cut(*arguments, **self.options, **options)
        return answer.summary, whole_tables(self.graph.world, answer)

    def verify(self, summary, tables):
        stored = as_stored(self.graph, summary, tables)
        verify_cut(self.graph, stored, self.sources, self.sinks, self.settings, Control(), **self.options)


def rows(table):
    return list(zip(*(column.tolist() for column in table.values()), strict=True))


def assert_maximum_flow(case, kind, flows):
    assert [row[:2] for row in flows] == [arc[:2] for arc in case.arcs]
    arriving, leaving = [0] * case.n, [0] * case.n
    for (u, v, flow), (_, _, capacity) in zip(flows, case.arcs, strict=True):
        assert 0 <= flow <= capacity
        leaving[u] += exactly(flow, kind)
        arriving[v] += exactly(flow, kind)
    slack = case.value / 10**9 if kind in ROUNDED else 0
    for v in range(case.n):
        assert v in case.sources + case.sinks or abs(arriving[v] - leaving[v]) <= slack
        assert max(arriving[v], leaving[v]) - slack <= case.limits[v]
    assert abs(sum(leaving[s] - arriving[s] for s in case.sources) - case.value) <= slack
    assert nx.is_directed_acyclic_graph(nx.DiGraph((u, v) for u, v, flow in flows if flow))


@pytest.mark.parametrize("kind", CAPACITIES)
def test_cuts_and_flows_agree_with_networkx(world, kind):
    for ranks, seed in cases(world, 2, 24):
        case = Case(ranks, kind, seed)
        if case.value > (INFINITE if kind in ("huge", "infinite") else np.finfo(float).max.item()):
            with pytest.raises(InputError, match="unbounded" if case.value == math.inf else "too large"):
                case.solve()
            continue
        summary, tables = case.solve(flows=True)
        cut_vertices = tables.get("cut/", {"vertices": np.array([])})["vertices"].tolist()
        side = tables["vertices"]["source_side"]
        cut = [
            (u, v, c)
            for u, v, c in case.arcs
            if side[u] and u not in cut_vertices and not side[v] and v not in cut_vertices
        ]
        capacity = sum(exactly(c, kind) for _, _, c in cut) + sum(case.limits[v] for v in cut_vertices)
        assert rows(tables["cut"]) == cut
        assert [summary[key] for key in ("arcs", "cut_arcs", "source_side_size")] == [
            len(case.arcs),
            len(cut),
            side.sum(),
        ]
        assert summary["flow_value"] == type(case.arcs[0][2])(capacity)
        if kind in ROUNDED:
            assert case.value <= capacity <= case.value * (1 + Fraction(1, 10**9))
        else:
            assert Fraction(summary["flow_value_exact"]) == capacity == case.value
            assert side.tolist() == [case.inside((v, 0)) and v not in case.sinks for v in range(case.n)]
        assert_maximum_flow(case, kind, rows(tables["flows"]))
        if seed % 2:
            del tables["flows"]
        if ranks is not world or seed == 1:
            case.verify(summary, tables)


@pytest.mark.parametrize("kind", ["small", "money", "floats"])
def test_verifier_rejects_any_one_change(world, kind):
    for ranks, seed in cases(world, 0, 8):
        case = Case(ranks, kind, seed)
        if case.value == math.inf:
            continue
        summary, tables = case.solve(flows=seed % 2 == 0)
        for what, *changed in single_changes(summary, tables, np.random.default_rng(seed), ["run/subgraphs"]):
            with pytest.raises(VerificationError):
                case.verify(*changed)
                print("accepted", seed, what)


def test_verifier_rejects_the_other_tied_cut_and_a_flow_with_a_cycle(world):
    graph = graph_of(world, [0, 1, 2, 2], [1, 2, 1, 3], [2, 5, 5, 2])
    answer, _ = minimum_cut(graph, [0], [3], roomy(), Control(), flows=True)
    tables = whole_tables(world, answer)
    with pytest.raises(VerificationError, match="vertex 1 is on the wrong side of the near-source"):
        verify_cut(
            graph, as_stored(graph, answer.summary, tables), [0], [3], roomy(cut="near-source"), Control()
        )
    for flow, fault in ([2, 3, 1, 2], "cycle"), ([1, 1, 0, 1], "not maximum"):
        tables["flows"]["flow"] = np.array(flow)
        with pytest.raises(VerificationError, match=fault):
            verify_cut(graph, as_stored(graph, answer.summary, tables), [0], [3], roomy(), Control())


def test_larger_graph_agrees_with_or_tools(world):
    random = np.random.default_rng(1)
    tails, heads = random.integers(300, size=(2, 3000))
    tails[:150], heads[150:300] = 0, 1
    weights = random.integers(0, 5, len(tails))
    peer = SimpleMaxFlow()
    peer.add_arcs_with_capacity(tails, heads, weights)
    assert peer.solve(0, 1) == peer.OPTIMAL
    answer, _ = minimum_cut(
        graph_of(world, tails, heads, weights), [0], ["1"], roomy(cut="near-source"), Control()
    )
    assert answer.summary["flow_value"] == peer.optimal_flow()
    side = whole_tables(world, answer)["vertices"]["source_side"]
    assert np.flatnonzero(side).tolist() == sorted(peer.get_source_side_min_cut())


@pytest.mark.parametrize(
    ("sources", "sinks", "weights", "fault"),
    [
        ([0], [7], [1, 1, 1], "unknown sink.* 7"),
        ([], [2], [1, 1, 1], "no source"),
        ([0, 1], [2, "1"], [1, 1, 1], "1 is both a source and a sink"),
        ([0], [2], [1.7e308, 1.7e308, 1.7e308], "too large"),
        ([0], [2], [1 << 62, 1 << 62, 1 << 62], "too large"),
    ],
)
def test_refusals(world, sources, sinks, weights, fault):
    with pytest.raises(InputError, match=fault):
        minimum_cut(graph_of(world, [0, 1, 0], [1, 2, 2], weights), sources, sinks, roomy(), Control())


@pytest.mark.parametrize("bottleneck", [np.inf, 1.5])
def test_long_decimals_whose_units_pass_int64(world, bottleneck):
    count, capacity = 6000, 1.999999999999999
    graph = graph_of(
        world, [0] * count + [1, 0], [1] * count + [2, 2], [capacity] * count + [bottleneck, 0.5]
    )
    answer, _ = minimum_cut(graph, [0], [2], roomy(), Control(), flows=True)
    assert answer.summary["flow_value"] == pytest.approx(min(count * capacity, bottleneck) + 0.5, rel=1e-15)
    verify_cut(
        graph, as_stored(graph, answer.summary, whole_tables(world, answer)), [0], [2], roomy(), Control()
    )


def test_unit_ignores_unusable_weights(world):
    graph = graph_of(world, [0, 0, 1], [1, 1, 2], [0, 9, 9])
    graph.weight_fault = "g.txt, line 1: a negative capacity"
    assert minimum_cut(graph, [0], [2], roomy(), Control(), unit=True)[0].summary["flow_value"] == 1
    with pytest.raises(InputError, match="negative"):
        minimum_cut(graph, [0], [2], roomy(), Control())


def test_an_id_in_both_spaces_is_a_left_source_and_a_right_sink(world):
    graph = graph_of(world, [1, 2, 2, 1], [2, 2, 1, 1], [4, 3, 9, 1], bipartite=True)
    answer, _ = minimum_cut(graph, [1], [1], roomy(), Control(), undirected=True, flows=True)
    tables = whole_tables(world, answer)
    assert rows(tables["cut"]) == [(1, 1, 0, 1, 1), (2, 2, 1, 0, 3)]  # ids, their spaces, the capacity
    verify_cut(graph, as_stored(graph, answer.summary, tables), [1], [1], roomy(), Control(), undirected=True)


@pytest.mark.parametrize(
    ("weights", "stage"),
    [
        ([(1 << 61) + 3, (1 << 61) + 2, (1 << 61) + 2, (1 << 61) + 3, 1 << 61], "cut-scaling"),
        ([1e300, 1e-30 / 3, 1e-31 / 3, 1e300, 1e-35], "cut-rounding"),
    ],
)
def test_later_solves_resume_at_another_rank_count(world, weights, stage):
    records = [0, 1, 1, 2, 0], [1, 2, 2, 3, 2], weights
    first = Interrupter(world.alone(), stop_at_step=1)
    with pytest.raises(Stopped):
        minimum_cut(graph_of(first.world, *records), [0], [3], roomy(), first, flows=True)
    graph, second = graph_of(world, *records), Interrupter(world, first.saved)
    answer, _ = minimum_cut(graph, [0], [3], roomy(), second, flows=True)
    assert stage in second.resumed
    verify_cut(
        graph, as_stored(graph, answer.summary, whole_tables(world, answer)), [0], [3], roomy(), Control()
    )
