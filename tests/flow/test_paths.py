"""A flow as paths, against NetworkX's minimum-cost flow."""

import re
from collections import Counter
from contextlib import nullcontext, suppress
from functools import partial
from itertools import groupby, pairwise

import networkx as nx
import numpy as np
import pytest

import mpiapp
from mpiapp.control import Progress
from mpiapp.flow.questions import corridor, shortening
from mpiapp.shards.ids import as_text
from tests.flow.networks import exactly, grid_case, random_case, rows_of
from tests.flow.support import cases, graph_of


def ask(world, case, **options):
    graph = case.graph(world)
    return graph, mpiapp.mincut(
        graph, case.sources, case.sinks, undirected=case.undirected, paths=True, **options
    )


def paths_of(result):
    """Each path's vertices and exact flow."""
    paths = [list(rows) for _, rows in groupby(rows_of(result, "paths"), lambda row: row[0])]
    assert [rows[0][0] for rows in paths] == list(range(1, result.summary["paths"] + 1))
    return [([row[1] for row in rows], exactly(rows[0][-1])) for rows in paths]


def hops_of(case, result):
    """Once the paths are seen to be a flow of the result's value, shortest first."""
    paths, loads, pairs = paths_of(result), Counter(), case.pairs()
    for path, flow in paths:
        assert path[0] in case.sources and path[-1] in case.sinks and len(set(path)) == len(path) and flow > 0
        loads.update(dict.fromkeys(pairwise(path), flow))
    assert all(load <= pairs[pair] for pair, load in loads.items())
    assert [len(path) for path, _ in paths] == sorted(len(path) for path, _ in paths)
    assert sum(flow for _, flow in paths) == exactly(result.summary["flow_value"])
    return sum(loads.values())


def fewest_hops(case):
    network = nx.DiGraph([("s", v) for v in case.sources] + [(v, "t") for v in case.sinks])
    for pair, total in case.pairs().items():
        network.add_edge(*pair, weight=1, **{"capacity": int(10 * total)} if total < np.inf else {})
    return exactly(nx.cost_of_flow(network, nx.max_flow_min_cost(network, "s", "t")) * 1.0) / 10


def test_paths_are_a_maximum_flow_with_the_fewest_hops(world):
    for ranks, seed in cases(world, 2, 24):
        case = random_case(
            seed, 14, 45, [[1], [0, 1, 2, 7], [0.1, 0.2, 1.5], [1, 2, 3, 4, 5, np.inf]][seed % 4]
        )
        try:
            graph, result = ask(ranks, case, flows=True, cut=("near-sink", "near-source")[seed % 2])
        except mpiapp.InputError as error:
            assert "unbounded" in str(error)
            continue
        assert hops_of(case, result) == fewest_hops(case) and result.run["fewest_hops"]
        assert sum(exactly(row[-1]) for row in rows_of(result, "flows")) == fewest_hops(case)
        assert seed > 3 or mpiapp.verify(result, graph)["verified"]


@pytest.mark.parametrize("capacities", [[2**59, 2**59 + 1, 2**58], [1 / 3, 2 / 7, 1e-14, np.pi]])
def test_paths_of_huge_integers_and_of_rounded_floats(world, capacities):
    graph, result = ask(world, case := random_case(3, 12, 40, capacities))
    assert sum(float(flow) for _, flow in paths_of(result)) == pytest.approx(
        result.summary["flow_value"], 1e-9
    )
    assert result.summary["paths"] > 1 and mpiapp.verify(result, graph)["verified"]
    assert isinstance(capacities[0], float) or hops_of(case, result)


def test_vertex_disjoint_paths_are_as_many_as_networkx_finds(world):
    for ranks, seed in cases(world, 1, 3):
        network = nx.gnm_random_graph(14, 34, seed)
        source, sink = next(nx.non_edges(network))
        graph = graph_of(ranks, *np.array(network.edges).T, vertices=14, undirected=True)
        result = mpiapp.mincut(graph, source, sink, vertex_cut=True, paths=True)
        inner = [vertex for path, _ in paths_of(result) for vertex in path[1:-1]]
        assert len(inner) == len(set(inner)) and all(
            nx.is_path(network, path) for path, _ in paths_of(result)
        )
        assert result.summary["paths"] == nx.node_connectivity(network, source, sink)
        assert mpiapp.verify(result, graph)["verified"]


def test_paths_cross_between_two_id_spaces(world):
    graph = graph_of(world, [1, 2, 2], [1, 1, 2], bipartite=True)
    result = mpiapp.mincut(graph, 1, 2, undirected=True, paths=True)
    assert rows_of(result, "paths") == [(1, 1, 0, 1), (1, 1, 1, 1), (1, 2, 0, 1), (1, 2, 1, 1)]
    assert mpiapp.verify(result, graph)["verified"]


def test_without_room_or_time_for_the_least_the_paths_are_still_a_maximum_flow(world, monkeypatch):
    case = grid_case(24, 1, (1, 2, 3))
    least = fewest_hops(case)
    monkeypatch.setattr(corridor, "_BYTES_AN_ARC", 1 << 20)
    _, near = ask(world, case, memory_limit=1500 << 20)
    assert least <= hops_of(case, near) <= 1.1 * least and not near.run["fewest_hops"]
    with pytest.raises(mpiapp.InputError, match="shortening the paths needs about") as refusal:
        ask(world, case, memory_limit=20 << 20)
    assert hops_of(case, ask(world, case, memory_limit=re.search("about (.*) of", str(refusal.value))[1])[1])
    monkeypatch.undo()
    monkeypatch.setattr(shortening, "SPARE_WORK", 1)
    monkeypatch.setattr(shortening, "MOST_PASSES", 1)
    _, hasty = ask(world, case)
    assert least <= hops_of(case, hasty) and not hasty.run["fewest_hops"]


@pytest.mark.parametrize(
    ("paths", "fault"),
    [
        ({"sat": 1, "sbt": 2}, None),
        ({"sbt": 2, "sabt": 1}, "from vertex b follow no arc, or pass a capacity"),
        ({"st": 1, "sbt": 2}, "from vertex s follow no arc"),
        ({"sat": 1, "sbt": 1}, "do not carry the cut's value"),
        ({"sabt": 1, "sbt": 1, "sat": 1}, "not shortest first"),
        ({"sbt": 2, "sabat": 1}, "visits a vertex twice"),
        ({"at": 1, "sbt": 2}, "row 0 of /paths is a source or starts a path"),
        ({"sat": 1, "sb": 2}, "row 4 of /paths is a sink or ends a path"),
        ({"sat": -1, "sbt": 4}, "row 0 of /paths does not have its path's flow"),
        ({"sxt": 3}, "row 1 of /paths names an unknown vertex"),
    ],
)
def test_only_paths_of_a_maximum_flow_are_proved(world, paths, fault):
    graph = mpiapp.from_arrays(list("ssabab"), list("abbatt"), [5, 5, 5, 5, 1, 2])
    result = mpiapp.mincut(graph, "s", "t", paths=True)
    rows = [(number, name, paths[path]) for number, path in enumerate(paths, 1) for name in path]
    number, names, flow = (
        np.array(column)[: None if world.is_root else 0] for column in zip(*rows, strict=True)
    )
    result.tables["paths"] = {"path": number, "vertex": as_text(names.tolist()), "flow": flow}
    with pytest.raises(mpiapp.VerificationError, match=fault) if fault else nullcontext():
        assert mpiapp.verify(result, graph)["verified"]


class AfterOneSweep(Progress):
    name = reason = None

    def phase(self, name, total=None, unit=""):
        self.name = name

    def advance(self, done):
        self.reason = "a signal" if self.name == "shortening the paths" else None


@pytest.mark.parametrize("bytes_an_arc", [1, 3 << 20])
def test_shortening_goes_on_from_its_checkpoint_on_other_ranks(world, shared_tmp, monkeypatch, bytes_an_arc):
    monkeypatch.setattr(corridor, "_BYTES_AN_ARC", bytes_an_arc)
    case = grid_case(10, 2, (1, 2, 3, 5))
    for stops in range(30):
        ranks, outcome, watch = world.alone() if stops % 2 else world, None, AfterOneSweep()
        options = {
            "checkpoint": shared_tmp / "c",
            "progress": watch,
            "stop_reason": partial(getattr, watch, "reason"),
        }
        if world.is_root or ranks is world:
            with suppress(mpiapp.Stopped):
                outcome = hops_of(case, result := ask(ranks, case, memory_limit="850M", **options)[1])
        if (outcome := world.broadcast(outcome)) is not None:
            break
    assert outcome == fewest_hops(case) and stops > 3
    assert not world.is_root or result.run["fewest_hops"] == (bytes_an_arc == 1)
