"""After any series of changes, a FlowNetwork gives the cut that a fresh solve gives."""

import networkx as nx
import numpy as np
import pytest

import mpiapp
from mpiapp.flow import plan
from mpiapp.flow.questions import changing, incremental
from tests.flow.networks import CAPACITIES, grid_case, random_case, rows_of
from tests.flow.support import cases, graph_of

_FLOATS = [1 / 3, 2 / 3, 1 / 7, 1.0, 1e-19, np.pi, 0, np.inf]


def outcome(ask, *terminals, **options):
    try:
        result = ask(*terminals, **options)
    except mpiapp.InputError as error:
        return str(error), None
    tables = {name: rows_of(result, name) for name in result.tables if not name.startswith("run/")}
    return (result.summary, tables), result


def follow(world, case, seed, values, steps, limits=None):
    """Change terminals and capacities at random. Yields each result of the network, and its arcs then."""
    random = np.random.default_rng(seed)
    network = mpiapp.FlowNetwork(case.graph(world, limits), undirected=case.undirected)
    arcs = list(zip(case.tails.tolist(), case.heads.tolist(), case.capacities.tolist(), strict=True))
    arcs += [(v, u, capacity) for u, v, capacity in arcs if u != v and case.undirected]
    roles = dict.fromkeys(case.sources, 1) | dict.fromkeys(case.sinks, -1)
    for _ in range(steps):
        terminals = [[v for v, role in roles.items() if role == wanted] for wanted in (1, -1)]
        cut = random.choice(["near-sink", "near-source"]).item()
        graph = graph_of(world, *zip(*arcs, strict=True), vertices=case.vertices, limits=limits)
        if all(terminals):
            found, result = outcome(network.mincut, *terminals, cut=cut)
            assert found == outcome(mpiapp.mincut, graph, *terminals, cut=cut)[0]
            if result:
                yield result, arcs, network.graph
        if (move := random.random()) < 0.1 or not all(terminals):
            roles = dict(zip(random.choice(case.vertices, 2, False).tolist(), (1, -1), strict=True))
        elif move < 0.5:
            roles |= {int(v): random.integers(-1, 2) for v in random.choice(case.vertices, 2)}
        if move > 0.3:
            changes = [
                (*arcs[i][:2], values[random.integers(len(values))]) for i in random.choice(len(arcs), 3)
            ]
            network.set_capacities(*zip(*changes, strict=True))
            for change in changes:
                arcs = [arc for arc in arcs if arc[:2] != change[:2]] + [change]


def test_any_series_of_changes_gives_the_fresh_cut(world, monkeypatch):
    kinds, methods = [*CAPACITIES, _FLOATS], []
    for ranks, seed in cases(world, 1, 17):
        monkeypatch.setattr(plan, "STEP", 16 if seed % 4 == 3 else 1 << 16)
        monkeypatch.setattr(incremental, "FOREST_PASSES", 0.1)
        first, later = kinds[seed % 6], kinds[seed % 6] + ([4, 2.5, 1 / 3, 2**40] if seed % 6 < 3 else [])
        limits = np.array([1, 2, 3, 50] * 4) if seed % 5 == 1 else None
        results = follow(ranks, random_case(seed, 16, 60, first), seed, later, 8, limits)
        methods += [result.run["method"] for result, _, _ in results]
    assert methods.count("incremental") > 0.5 * len(methods)


def test_deep_forests_are_mended_and_agree_with_networkx(world):
    for ranks, seed in cases(world, 0, 3):
        results = list(follow(ranks, grid_case(14, seed, (1, 2, 2, 5)), seed, [0, 1, 9], 20))
        assert all(result.run["method"] == "incremental" for result, _, _ in results)
        result, arcs, _ = results[-1]
        asked, network = result.identity(), nx.DiGraph()
        network.add_weighted_edges_from(arcs, "capacity")
        network.add_edges_from(
            [("s", int(v)) for v in asked["sources"]] + [(int(v), "t") for v in asked["sinks"]]
        )
        assert result.summary["flow_value"] == nx.maximum_flow_value(network, "s", "t")


@pytest.mark.parametrize("is_spread", [False, True])
def test_each_result_verifies_against_the_network_as_it_was(world, monkeypatch, is_spread):
    monkeypatch.setattr(changing, "_BYTES_AN_ARC", 1 << 50 if is_spread else 1)
    case = random_case(6, 10, 40, [1, 2, 3])
    results = list(follow(world, case, 2, [0, 4, 0.25], 3))
    assert all((result.run["method"] == "incremental") != is_spread for result, _, _ in results)
    assert mpiapp.verify(results[0][0], case.graph(world))["verified"]
    assert all(mpiapp.verify(result, graph)["verified"] for result, _, graph in results)
    with pytest.raises(mpiapp.VerificationError, match="another graph"):
        mpiapp.verify(results[-1][0], case.graph(world))


def test_a_stopped_cut_goes_on_after_further_changes(world, monkeypatch):
    monkeypatch.setattr(plan, "STEP", 64)
    case = grid_case(8, 0, (1, 2, 3))
    network = mpiapp.FlowNetwork(case.graph(world), undirected=True)
    for sinks in (case.sinks[:1], [*case.sinks, *sorted(set(range(20)) - set(case.sources))]):
        with pytest.raises(mpiapp.Stopped):
            network.mincut(case.sources, sinks, stop_reason=lambda: "a signal")
        network.set_capacities(case.tails[:9], case.heads[:9], len(sinks))
        fresh = outcome(mpiapp.mincut, network.graph, case.sources, sinks)[0]
        assert outcome(network.mincut, case.sources, sinks)[0] == fresh


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ((["a", "b"], ["b", "a"], [9, 9]), "row 1: .* has no arc from b to a"),
        ((["a", "x"], ["b", "c"], [9, 9]), "row 1: .* has no arc from x to c"),
        ((["a", "b"], ["b", "c"], [9, -1]), "row 1: .* negative"),
        ((["a", "b"], ["b", "c"], [9, np.nan]), "row 1: .* NaN"),
        ((["a", "b"], ["b"], [9, 9]), "differ in length: 2, 1 and 2"),
        ((["a", "b"], ["b", "c"], [0.5, 2**60 + 1]), "cannot be held exactly"),
    ],
)
def test_a_refused_change_changes_nothing(world, change, message):
    network = mpiapp.FlowNetwork(mpiapp.from_arrays(["a", "a", "b"], ["b", "b", "c"], [1, 2, 5]))
    with pytest.raises(mpiapp.InputError, match=message):
        network.set_capacities(*change)
    assert rows_of(network.mincut("a", "c"), "cut") == [("a", "b", 1), ("a", "b", 2)]
    network.set_capacities("a", "b", 4)
    assert rows_of(network.mincut("a", "c"), "cut") == [("a", "b", 4)]


def test_an_arc_between_two_id_spaces_is_found_either_way(world):
    network = mpiapp.FlowNetwork(
        graph_of(world, [1, 2, 2], [1, 1, 7], [5, 5, 5], bipartite=True), undirected=True
    )
    network.set_capacities([1, 7], [1, 2], [3, 0])
    assert network.mincut(1, 7).summary["flow_value"] == 3
    assert rows_of(network.mincut(1, 7, critical=True), "critical") == [(1, 1, 0, 1, 3, True)]
    assert network.mincut(7, 1).summary["flow_value"] == 0


def test_one_tail_may_have_many_heads_and_idle_options_keep_the_flow(world):
    network = mpiapp.FlowNetwork(mpiapp.from_arrays(["s", "s", "a", "b"], ["a", "b", "t", "t"], [1, 1, 9, 9]))
    network.set_capacities("s", ["a", "b"], [3, 4])
    cut = network.mincut("s", "t", method="auto", trace=None, paths=False)
    assert (cut.summary["flow_value"], cut.run["method"]) == (7, "incremental")
