"""Truss numbers against NetworkX, by each way of peeling, and their proof."""

import itertools

import networkx as nx
import numpy as np
import pytest

import mpiapp
from mpiapp.trusses import decompose, stored
from mpiapp.trusses.state import ROUND_BITS
from tests.cluster.support import after
from tests.graphs import PARTITIONS, by_id, load, random_records, simple_graph, table


def clustered(seed):
    """Random records with some near-cliques among them. Small ones leave ranks empty."""
    tails, heads = random_records(seed, 40)
    rng, more = np.random.default_rng(seed), []
    for size in rng.integers(3, 12, seed % 4):
        group = rng.choice(30, size, replace=False)
        more += [pair for pair in itertools.combinations(group, 2) if rng.random() < 0.85]
    return tuple(np.concatenate([[tails, heads], np.array(more, np.int64).reshape(-1, 2).T], axis=1))


def check(result, tails, heads):
    graph = simple_graph(tails, heads)
    truss, inner = {}, graph
    for k in itertools.count(2):
        if not (inner := nx.k_truss(inner, k)):
            break
        truss |= {tuple(sorted(edge)): k for edge in inner.edges}
    assert list(zip(*table(result, "edges").values(), strict=True)) == [(*e, truss[e]) for e in sorted(truss)]
    largest = {v: max((k for edge, k in truss.items() if v in edge), default=0) for v in graph}
    assert by_id(result, "truss") == largest
    assert result.summary["triangles"] == sum(nx.triangles(graph).values()) // 3
    assert result.summary["max_truss"] == max(largest.values())
    sizes = [
        (k, sum(v >= k for v in largest.values()), sum(e >= k for e in truss.values()))
        for k in sorted(set(truss.values()), reverse=True)
    ]
    assert list(zip(*table(result, "trusses").values(), strict=True)) == sizes


@pytest.fixture(params=["one rank", "shared", "thin", "spread", "both"])
def way(request, monkeypatch):
    """Small graphs take the ways that large ones would, in many small steps."""
    monkeypatch.setattr("mpiapp.trusses.listing.SLICE_PAIRS", 100)
    monkeypatch.setattr(stored, "SLICE_PAIRS", 60)
    if request.param in ("shared", "thin"):
        monkeypatch.setattr(stored, "sharing_pays", lambda *sizes: True)
        monkeypatch.setattr(stored, "gathering_pays", lambda thin, *_: request.param == "thin" and thin > 3)
    if request.param in ("spread", "both"):
        monkeypatch.setattr("mpiapp.trusses.spread.PIECE", 48)
        monkeypatch.setattr(stored, "OWN_BOUND", 40 if request.param == "both" else 0)
    return request.param


def test_every_way_agrees_with_networkx_and_is_proved(world, way):
    methods = set()
    for seed in (0, 3, 7) if world.size > 2 else range(8):
        records = clustered(seed)
        graph = load(world, *records, partition=PARTITIONS[seed % 3])
        check(result := mpiapp.truss(graph), *records)
        methods.add(result.run["method"])
    assert mpiapp.verify(result, graph)["verified"]
    assert {"spread": "spread", "both": "spread, then stored triangles"}.get(
        way, "stored triangles"
    ) in methods


def test_every_way_resumes_with_a_sound_witness(world, way, shared_tmp):
    records = clustered(7)
    graph, saved = load(world, *records), {"checkpoint": shared_tmp / "saved"}

    def until_finished(command):
        for stops in range(30):
            try:
                return command(stop_reason=after(5 + 4 * stops**2), **saved), stops
            except mpiapp.Stopped:
                pass
        pytest.fail("it never finished")

    result, stops = until_finished(lambda **options: mpiapp.truss(graph, **options))
    check(result, *records)
    assert stops and result.run["resumed"]
    assert until_finished(lambda **options: mpiapp.verify(result, graph, **options))[0]["verified"]


def test_a_graph_of_loops_has_no_truss(world):
    graph = load(world, np.array([1, 2]), np.array([1, 2]))
    result = mpiapp.truss(graph)
    assert (result.summary["max_truss"], result.summary["max_truss_size"], table(result)["truss"]) == (
        0,
        0,
        [0, 0],
    )
    assert mpiapp.verify(result, graph)["verified"]


def test_triangles_that_do_not_fit_are_not_stored(world):
    """A clique of 120 has 7,140 edges and 280,840 triangles."""
    graph = load(world, *np.triu_indices(120, 1))
    result = mpiapp.truss(graph, memory_limit="1M")
    assert (result.summary["max_truss"], result.summary["triangles"]) == (120, 280_840)
    assert result.run["method"] == "spread"


@pytest.mark.parametrize(
    ("change", "complaint"),
    [(1 << ROUND_BITS, "is in too few triangles"), (-1 << ROUND_BITS, "too many triangles")],
)
def test_the_proof_does_not_trust_the_solver(world, monkeypatch, change, complaint):
    """The solver errs for the result and for the witness alike."""

    def wrong(edges, control, right=decompose.decompose):
        removals, method = right(edges, control)
        removals.times += change
        return removals, method

    monkeypatch.setattr(decompose, "decompose", wrong)
    graph = load(world, *np.triu_indices(5, 1))
    with pytest.raises(mpiapp.VerificationError, match=f"the edge of .*{complaint}"):
        mpiapp.verify(mpiapp.truss(graph), graph)


@pytest.mark.parametrize("level", [0, 3, 4, "max"])
def test_an_extracted_truss_has_its_own_records(world, shared_tmp, level):
    """Two cliques of four, joined by two edges that are in no triangle; a repeat, a loop and a triangle."""
    records = [(a + shift, b + shift) for shift in (0, 4) for a, b in itertools.combinations(range(4), 2)]
    records += [(0, 4), (5, 1), (1, 0), (2, 2), (3, 8), (8, 2), (9, 9)]
    tails, heads = np.array(records).T
    graph = load(world, tails, heads, np.arange(len(records)))
    written = mpiapp.extract(graph, shared_tmp / "part.csv", truss=level)
    part = nx.k_truss(simple_graph(tails, heads), 4 if level == "max" else level)
    rows = np.loadtxt(shared_tmp / "part.csv", np.int64, delimiter=",", skiprows=1).tolist()
    assert sorted(rows) == sorted([*ends, n] for n, ends in enumerate(records) if part.has_edge(*ends))
    assert written["vertices"] == len(part)


@pytest.mark.parametrize("options", [{"weighted": True}, {"direction": "in"}, {"core": 2}])
def test_a_truss_takes_no_option_of_cores(options):
    with pytest.raises(mpiapp.InputError, match="truss"):
        mpiapp.extract(mpiapp.from_arrays([1], [2]), truss=3, **options)
