"""Matchings and their verifier, against SciPy and NetworkX."""

from collections import Counter
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from mpiapp.budget import Budget
from mpiapp.control import Control
from mpiapp.errors import InputError, Stopped, VerificationError
from mpiapp.flow.problem import FlowSettings
from mpiapp.matching import driver, largest, maximum_matching, start
from mpiapp.matching.verify import verify_matching
from scripts.bench import cliffs
from scripts.bench.matching import scipy_matching_weight
from tests.flow.support import Interrupter, as_stored, cases, graph_of, roomy, single_changes, whole_tables

WEIGHTS = {
    "ties": lambda random, m: random.integers(0, 4, m),
    "huge": lambda random, m: random.integers(1 << 57, size=m),
    "money": lambda random, m: random.integers(300, size=m) / 100,
    "wide": lambda random, m: 10.0 ** random.uniform(-30, 3, m),
}


def random_pairs(seed, most):
    random = np.random.default_rng(seed)
    side = random.integers(2, most)
    return random.integers([[side], [side + 1]], size=(2, int(side * random.uniform(1, 4))))


def solved(graph, control=None, weighted=False):
    answer = maximum_matching(graph, roomy(), control or Control(), weighted=weighted)
    return answer.summary, whole_tables(graph.world, answer)


def verify(graph, summary, tables):
    stored = as_stored(graph, summary, tables)
    verify_matching(graph, stored, roomy(), Control(), weighted="matching_weight" in summary)


def matched_pairs(tables, edges):
    pairs = list(zip(tables["matching"]["from"].tolist(), tables["matching"]["to"].tolist(), strict=True))
    assert set(pairs) <= set(edges)
    assert len({left for left, _ in pairs}) == len({right for _, right in pairs}) == len(pairs)
    return pairs


def test_size_agrees_with_scipy_and_every_route_gives_one_cover(world, monkeypatch):
    for ranks, seed in cases(world, 2, 40):
        lefts, rights = random_pairs(seed, 400)
        edges = set(zip(lefts.tolist(), rights.tolist(), strict=True))
        size = (maximum_bipartite_matching(csr_array((np.ones(len(lefts)), (lefts, rights)))) >= 0).sum()
        graph, covers = graph_of(ranks, lefts, rights, bipartite=True), []
        for module, name, value in (
            (start, "_SEARCHES", 4),
            (start, "_SEARCHES", 0),
            (largest, "_BYTES_A_RECORD", 1 << 40),
        ):
            monkeypatch.setattr(module, name, value)
            summary, tables = solved(graph)
            assert (summary["edges"], summary["matching_size"]) == (len(edges), size)
            assert len(matched_pairs(tables, edges)) == size
            covers.append(tables["vertices"]["cover"].tolist())
        monkeypatch.undo()
        assert covers[0] == covers[1] == covers[2]
        verify(graph, summary, tables)


def test_the_flow_mends_a_poor_start(world, monkeypatch):
    def poor_start(graph, degree, mate, queue):
        mate[[0, 2][: len(mate)]] = [2, 0][: len(mate)]

    monkeypatch.setattr(start, "_match_greedily", poor_start)
    monkeypatch.setattr(start, "_SEARCHES", 0)
    _, tables = solved(graph_of(world, [1, 1, 2], [1, 2, 1], bipartite=True))
    assert matched_pairs(tables, [(1, 1), (1, 2), (2, 1)]) == [(1, 2), (2, 1)]


@pytest.mark.parametrize("share_first", [0, 1000], ids=["auction", "hungarian"])
@pytest.mark.parametrize("kind", WEIGHTS)
def test_weight_agrees_with_networkx(world, monkeypatch, kind, share_first):
    monkeypatch.setattr(driver, "HUNGARIAN_SHARE", share_first)
    for ranks, seed in cases(world, 1, 30):
        lefts, rights = random_pairs(seed, 14)
        weights, edges = WEIGHTS[kind](np.random.default_rng(seed), len(lefts)), Counter()
        for left, right, weight in zip(lefts.tolist(), rights.tolist(), weights.tolist(), strict=True):
            edges[left, right] += Fraction(repr(weight) if kind == "money" else weight)
        scale = 100 << 200  # NetworkX is exact for integers
        peer = nx.Graph((u, ~v, {"weight": int(weight * scale)}) for (u, v), weight in edges.items())
        best = Fraction(sum(peer.edges[pair]["weight"] for pair in nx.max_weight_matching(peer)), scale)
        graph = graph_of(ranks, lefts, rights, weights, bipartite=True)
        summary, tables = solved(graph, weighted=True)
        weight = sum(edges[pair] for pair in matched_pairs(tables, edges))
        assert best * (1 - Fraction(kind == "wide", 10**12)) <= weight <= best
        assert summary["matching_weight"] == type(weights[0].item())(weight)
        assert summary["edges"] == len(edges)
        verify(graph, summary, tables)


@pytest.mark.parametrize(
    "weights", [None, [9, 2, 3, 5, 1], [0.9, 0.2, 0.3, 0.5, 0.1], np.array([9, 2, 3, 5, 1]) / 7e9]
)
def test_verifier_rejects_any_one_change(world, weights):
    graph = graph_of(world.alone(), [1, 1, 2, 3, 3], [1, 2, 1, 3, 2], weights, bipartite=True)
    summary, tables = solved(graph, weighted=weights is not None)
    for seed in range(world.rank, 4, world.size):
        for what, *changed in single_changes(summary, tables, np.random.default_rng(seed), ["run/subgraphs"]):
            with pytest.raises(VerificationError):
                verify(graph, *changed)
                print("accepted", seed, what)


def test_verifier_rejects_a_smaller_matching_and_another_cover(world):
    graph = graph_of(world, [1, 2], [1, 2], bipartite=True)
    summary, tables = solved(graph)
    with pytest.raises(VerificationError, match="cover is wrong"):
        verify(graph, summary, {**tables, "vertices": {"cover": ~tables["vertices"]["cover"]}})
    tables["matching"] = {key: column[:1] for key, column in tables["matching"].items()}
    with pytest.raises(VerificationError, match="cover has 2 vertices"):
        verify(graph, {**summary, "matching_size": 1}, tables)


def test_weights_near_the_largest_integer(world):
    graph = graph_of(world, [1, 2, 2], [1, 1, 2], [2**63 - 9, 2**63 - 2, 8], bipartite=True)
    summary, tables = solved(graph, weighted=True)
    assert summary["matching_weight"] == 2**63 - 1
    verify(graph, summary, tables)


@pytest.mark.parametrize(
    ("rights", "weights", "memory_limit", "fault"),
    [
        ([1, 2], [1, 1], 100, "needs about .* bytes"),
        ([1, 2], [1.5, np.inf], 1 << 30, "unbounded"),
        ([1, 1], [1 << 62, 1 << 62], 1 << 30, "too large"),
        ([1, 2], [1 << 62, 1 << 62], 1 << 30, "too large"),
        ([1, 1], [1e308, 1e308], 1 << 30, "too large"),
    ],
)
def test_refusals(world, monkeypatch, rights, weights, memory_limit, fault):
    graph = graph_of(world, rights, rights, weights, bipartite=True)
    monkeypatch.setattr(world, "budget", Budget(memory_limit))
    with pytest.raises(InputError, match=fault):
        maximum_matching(graph, FlowSettings(memory_limit), Control(), weighted=True)


def test_weighted_matching_resumes_at_another_rank_count(world, monkeypatch):
    lefts, rights = random_pairs(3, 60)
    records = lefts, rights, np.arange(len(lefts))
    first = Interrupter(world.alone())
    first.wants_pause = lambda: True
    with monkeypatch.context() as patch, pytest.raises(Stopped):
        patch.setattr(driver, "SLICE", 40)
        solved(graph_of(first.world, *records, bipartite=True), first, weighted=True)
    graph, second = graph_of(world, *records, bipartite=True), Interrupter(world, first.saved)
    verify(graph, *solved(graph, second, weighted=True))
    assert second.resumed == ["cut-assignment"]


@pytest.mark.parametrize("few_freed", [0, 10**6])
@pytest.mark.parametrize("shape", [cliffs.outbidder, cliffs.prices, cliffs.ratings])
def test_an_auction_agrees_with_scipy_however_early_it_ends(world, monkeypatch, shape, few_freed):
    monkeypatch.setattr(driver, "HUNGARIAN_SHARE", 0)
    monkeypatch.setattr(driver, "FEW_FREED", few_freed)
    monkeypatch.setattr(driver, "_FIRST_ROUNDING", 10**6)
    lefts, rights, weights = shape(2000, world.size)
    for ends in (lefts, rights), (rights, lefts):
        graph = graph_of(world, *ends, weights, bipartite=True)
        summary, tables = solved(graph, weighted=True)
        assert summary["matching_weight"] == scipy_matching_weight(*ends, weights)
        verify(graph, summary, tables)


@pytest.mark.parametrize("shape", [cliffs.outbidder, cliffs.prices, cliffs.ratings])
def test_ten_times_the_edges_take_under_twenty_times_the_work(world, monkeypatch, shape):
    monkeypatch.setattr(driver, "SLICE", 1 << 12)  # Each superstep then stands for so much work.
    alone, supersteps = world.alone(), []
    for edges in 8_000, 80_000:
        graph = graph_of(alone, *shape(edges, 1), bipartite=True)
        before = len(alone.superstep_log)
        solved(graph, weighted=True)
        supersteps.append(len(alone.superstep_log) - before)
    assert supersteps[1] < 20 * supersteps[0]


def test_an_auction_finishes_over_stops_at_every_slice(world, monkeypatch):
    monkeypatch.setattr(driver, "HUNGARIAN_SHARE", 0.05)
    monkeypatch.setattr(driver, "SLICE", 150)
    records, saved, epsilons = cliffs.prices(120, 1), None, set()
    graph = graph_of(world, *records, bipartite=True)
    for _ in range(100):
        control = Interrupter(world, saved)
        control.wants_pause = lambda: True
        try:
            summary, tables = solved(graph, control, weighted=True)
            break
        except Stopped:
            saved = control.saved
            epsilons.add(saved["cut-assignment"].values["epsilon"])
    assert {None, 1, 0} <= epsilons
    assert summary["matching_weight"] == scipy_matching_weight(*records)
    verify(graph, summary, tables)
