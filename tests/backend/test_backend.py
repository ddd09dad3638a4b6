"""The NetworkX backend, against NetworkX's own code and its own tests."""

import json
import math
import os
import random
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from mpiapp.backend import CORES, CUTS, FLOWS

THEIR_TESTS = (
    "networkx.algorithms.tests.test_core",
    "networkx.algorithms.flow.tests.test_maxflow",
    "networkx.algorithms.flow.tests.test_gomory_hu",
    "networkx.algorithms.connectivity.tests.test_stoer_wagner",
)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def both(name, *arguments, **keywords):
    """What the backend and NetworkX each give, or raise."""
    outcomes = []
    for backend in ("mpiapp", "networkx"):
        try:
            outcomes.append(getattr(nx, name)(*arguments, backend=backend, **keywords))
        except nx.NetworkXException as error:
            outcomes.append((type(error), str(error)))
    return outcomes


def random_graph(seed, values=(1,), attribute="capacity", directed=False):
    """With nodes of several kinds, of which some have the same spelling, and some no edge."""
    rng = random.Random(seed)
    nodes = [0, "0", (1, 2), frozenset("ab"), 2.5, object(), "", " x", *range(7, 7 + rng.randrange(8))]
    rng.shuffle(nodes)
    graph = (nx.DiGraph if directed else nx.Graph)(name="random")
    graph.add_nodes_from(nodes, colour="red")
    for _ in range(rng.randrange(6 * len(nodes))):
        value = rng.choice(values)
        graph.add_edge(*rng.sample(nodes, 2), **({} if value is None else {attribute: value}))
    return graph


def test_networkxs_own_tests_pass_and_reach_the_backend(tmp_path):
    environment = os.environ | {
        "NETWORKX_TEST_BACKEND": "mpiapp",
        "NETWORKX_FALLBACK_TO_NX": "True",  # for the functions that are not the backend's
        "MPIAPP_TEST_CALLS": str(tmp_path / "calls.json"),
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *map(os.path.abspath, sys.path)]),
    }
    line = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "counting", "--pyargs"]
    job = subprocess.run([*line, *THEIR_TESTS], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert job.returncode == 0, job.stdout[-5000:] + job.stderr
    assert int(re.findall(r"(\d+) passed", job.stdout)[-1]) >= 50 and "xfailed" not in job.stdout
    reached, declined = json.loads((tmp_path / "calls.json").read_text())
    assert sorted(reached) == sorted([*CORES, *CUTS])
    assert [reason.split()[0] for reason in declined] == ["cutoff", "residual"]


def test_importing_networkx_loads_next_to_nothing():
    script = "import sys, networkx; print(*sys.modules, *networkx.core_number.backends)"
    job = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    loaded = {name for name in job.stdout.split() if name.startswith(("mpi", "numpy", "numba"))}
    assert loaded == {"mpiapp", "mpiapp.backend", "mpiapp.errors", "mpiapp.version"} and not job.stderr


@pytest.mark.parametrize("directed", [False, True])
def test_cores_and_trusses(directed):
    for seed in range(30):
        graph = random_graph(seed, directed=directed)
        if seed % 10 == 0:
            graph.add_edge(0, 0)
        elif seed % 10 == 1:
            graph = graph.subgraph(list(graph)[2:])
        for name in ("core_number", "onion_layers"):
            ours, theirs = both(name, graph)
            assert ours == theirs
        for name in ("k_core", "k_shell", "k_crust", "k_corona", "k_truss"):
            for k in (0, 2, 3, 4):
                ours, theirs = both(name, graph, k)
                assert type(ours) is type(theirs)
                assert ours == theirs if isinstance(ours, tuple) else nx.utils.graphs_equal(ours, theirs)
    assert both("core_number", nx.Graph()) == both("onion_layers", nx.Graph()) == [{}, {}]


CAPACITIES = [
    (1, 2, 3, 0, -1),
    (1, 2, 3, 4, None, math.inf),
    (0.5, 1.25, 2, 3.0, None, -2.0, math.nan),
    (2**60 + 1, 1, 1, 1, 1, 1, 7, True),
    (np.int32(3), np.int64(2), 5),
]


@pytest.mark.parametrize("values", CAPACITIES)
@pytest.mark.parametrize("directed", [False, True])
def test_flows_and_cuts(values, directed):
    for seed in range(12):
        graph = random_graph(seed, values, directed=directed)
        graph.add_edge(0, 0, capacity=5)
        for name in ("minimum_cut", "minimum_cut_value", "maximum_flow_value"):
            ours, theirs = both(name, graph, "0", (1, 2))
            assert ours == theirs
        (value, flows), theirs = both("maximum_flow", graph, "0", (1, 2))
        assert value == theirs[0]
        if value is not nx.NetworkXUnbounded:
            assert {u: list(flows[u]) for u in flows} == {u: list(graph[u]) for u in graph}
            net = dict.fromkeys(graph, 0)
            for u, v, flow in ((a, b, f) for a in flows for b, f in flows[a].items() if f):
                assert 0 < flow <= graph[u][v].get("capacity", math.inf) and not flows[v].get(u)
                net[u], net[v] = net[u] - flow, net[v] + flow
            assert net == dict.fromkeys(graph, 0) | {"0": -value, (1, 2): value}
        ours, theirs = both("gomory_hu_tree", graph)
        assert ours == theirs if isinstance(ours, tuple) else nx.utils.graphs_equal(ours, theirs)


@pytest.mark.parametrize("values", [(1, 2, 0, None), (0.5, 2.25, None), (1,) * 30 + (-1,)])
def test_global_cuts(values):
    for seed in range(25):
        graph = random_graph(seed, values, "cost")
        (value, sides), theirs = both("stoer_wagner", graph, "cost")
        assert value == theirs[0]
        if value is nx.NetworkXError:
            assert sides == theirs[1]
        else:
            assert nx.cut_size(graph, *sides, weight="cost") == value
            assert all(sides) and len(sides[0] + sides[1]) == len({*sides[0], *sides[1]}) == len(graph)


@pytest.mark.parametrize("name", FLOWS)
def test_the_same_refusals(name):
    path = nx.path_graph(3)
    for arguments, keywords in [
        ((path, 0, 9), {}),
        ((path, 1, 1), {}),
        ((path, 0, 2), {}),
        ((nx.MultiGraph(path), 0, 2), {}),
        ((path, 0, 2), {"flow_func": "fast"}),
        ((path, 0, 2), {"two_phase": True}),
        ((path, 0, 2), {"flow_func": nx.flow.preflow_push, "global_relabel_freq": -1}),
    ]:
        ours, theirs = both(name, *arguments, **keywords)
        assert ours == theirs and issubclass(ours[0], nx.NetworkXException)


class Thin(nx.Graph):
    """All edges share one dict of attributes, as in NetworkX's manual."""

    def edge_attr_dict_factory(self, shared={"capacity": 2}):  # noqa: B006
        return shared


def test_views_and_subclasses_that_keep_their_attributes_otherwise():
    for seed in range(10):
        directed = random_graph(seed, directed=True)
        looped = nx.DiGraph([(0, 0), (0, "0"), ("0", 0), ("0", "0"), ((1, 2), "0")])
        nx.set_edge_attributes(looped, 1, "capacity")
        thin = Thin()
        thin.add_nodes_from(directed)
        thin.add_edges_from(directed.edges)
        for graph in (
            *(g.to_undirected(as_view=True) for g in (directed, looped)),
            directed.reverse(False),
            thin,
        ):
            for name, ends in (("core_number", ()), ("minimum_cut", (0, (1, 2)))):
                ours, theirs = both(name, graph, *ends)
                assert ours == theirs


def test_an_edit_is_seen_and_types_are_kept():
    graph = nx.DiGraph([(0, 1, {"capacity": 3}), (1, 2, {"capacity": 10**30})])
    for capacity in (3, 4.0, 0.1):
        graph[0][1]["capacity"] = capacity
        value = nx.maximum_flow_value(graph, 0, 2, backend="mpiapp")
        assert (value, type(value)) == (capacity, type(capacity))


@pytest.mark.parametrize(
    ("capacity", "keywords"),
    [
        (Fraction(1, 3), {}),
        (10**30, {}),
        (5, {"flow_func": nx.flow.edmonds_karp, "cutoff": 1}),
        (5, {"flow_func": lambda *arguments, **keywords: nx.flow.dinitz(*arguments, **keywords)}),
    ],
)
def test_what_it_cannot_honour_goes_to_networkx(capacity, keywords):
    graph = nx.DiGraph([(0, 1, {"capacity": capacity})])
    with pytest.raises(NotImplementedError):
        nx.maximum_flow_value(graph, 0, 1, backend="mpiapp", **keywords)
    with nx.config.backend_priority(algos=["mpiapp"]):
        assert nx.maximum_flow_value(graph, 0, 1, **keywords) == capacity


def test_each_rank_makes_its_own_calls(world):
    for _ in range(world.rank + 1):
        cores = nx.core_number(nx.complete_graph(world.rank + 2), backend="mpiapp")
        assert set(cores.values()) == {world.rank + 1}
