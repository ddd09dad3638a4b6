"""Connected components against NetworkX, and their proof."""

import networkx as nx
import numpy as np
import pytest

import mpiapp
from tests.graphs import PARTITIONS, by_id, load, random_records, simple_graph, table


def check(result, graph, max_degree=None):
    hubs = [v for v, degree in graph.degree if max_degree is not None and degree > max_degree]
    graph = nx.restricted_view(graph, [], list(graph.edges(hubs)))
    groups = sorted(nx.connected_components(graph), key=lambda group: (-len(group), min(group)))
    assert by_id(result, "component") == {v: n for n, group in enumerate(groups, 1) for v in group}
    sizes = [(n, len(group), graph.subgraph(group).number_of_edges()) for n, group in enumerate(groups, 1)]
    assert list(zip(*table(result, "components").values(), strict=True)) == sizes
    assert (result.summary["components"], result.summary.get("hubs", 0)) == (len(groups), len(hubs))


@pytest.mark.parametrize("max_degree", [None, 0, 3])
def test_components_agree_with_networkx_and_are_proved(world, max_degree):
    for seed in range(6):
        records = [column[::2] for column in random_records(seed, 120)]
        graph = load(world, *records, partition=PARTITIONS[seed % 3])
        check(result := mpiapp.components(graph, max_degree=max_degree), simple_graph(*records), max_degree)
    assert mpiapp.verify(result, graph)["verified"]


def test_long_paths_in_any_order_of_ids(world):
    ids = np.random.default_rng(1).permutation(900).reshape(3, -1)
    records = ids[:, :-1].ravel(), ids[:, 1:].ravel()
    check(mpiapp.components(load(world, *records, partition="even")), simple_graph(*records))


@pytest.mark.parametrize(
    ("numbers", "complaint"),
    [
        ([1, 1, 1, 1, 1, 2, 2], "vertex 3 has no path to the first"),
        ([1, 1, 4, 2, 2, 3, 3], "vertex 1 has a neighbour in another"),
        ([1, 1, 1, 2, 2, 4, 4], "gap"),
        ([1, 1, 1, 3, 3, 2, 2], "of vertex 3 is 3, but should be 2"),
        ([1, 1, 1, 2, 2, 0, 0], "vertex 5 has no possible component"),
    ],
)
def test_wrong_components_are_refused(world, numbers, complaint):
    graph = load(world, np.array([0, 1, 3, 5]), np.array([1, 2, 4, 6]))
    result = mpiapp.components(graph)
    vertices = result.tables["vertices"]
    vertices["component"] = np.array(numbers)[vertices["id"]]
    with pytest.raises(mpiapp.VerificationError, match=complaint):
        mpiapp.verify(result, graph)


@pytest.mark.parametrize("max_degree", [-1, 2.5, float("nan"), float("inf"), 2**31])
def test_a_degree_is_a_count(max_degree):
    with pytest.raises(mpiapp.InputError, match="max_degree"):
        mpiapp.components(mpiapp.from_arrays([1], [2]), max_degree=max_degree)
