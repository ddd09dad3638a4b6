"""A layout numbers each vertex once, and keeps the neighbours of a mesh together whatever their ids."""

import ctypes

import networkx as nx
import numpy as np
import pytest

from mpiapp.shards.layout import _bisected, find_layout, has_geometry, renumber

NONE = np.empty(0, np.int64)


def shuffled(world, graph):
    """The vertex count, all edges, and this rank's. The first of several ranks has none."""
    rng = np.random.default_rng(1)
    edges = np.array(nx.convert_node_labels_to_integers(graph).edges).reshape(-1, 2)
    edges = rng.permutation(len(graph)).astype(np.uint32)[rng.permutation(edges).astype(int)]
    own = np.array_split(edges, max(1, world.size - 1))[world.rank - 1]
    own = own[:0] if world.size > 1 and world.is_root else own
    return len(graph), edges, (own[:, 0].copy(), own[:, 1].copy())


@pytest.mark.parametrize(
    ("make", "border"),
    [
        (lambda: nx.grid_2d_graph(130, 130), 0.04),
        (lambda: nx.path_graph(60_000), 0.002),
        (lambda: nx.disjoint_union(nx.grid_2d_graph(60, 60), nx.empty_graph(30_000)), 0.1),
        (lambda: nx.Graph((2 * v, 2 * v + 1) for v in range(20_000)), 0.02),
        (lambda: nx.empty_graph(3), 0),
    ],
)
def test_shards_are_compact(world, make, border):
    vertices, edges, own = shuffled(world, make())
    number = find_layout(world, vertices, *own, NONE)
    numbers = world.allgatherv(number)
    assert np.array_equal(np.sort(numbers), np.arange(vertices))
    assert all(map(np.array_equal, renumber(world, vertices, number, *own), (numbers[ends] for ends in own)))
    quarters = numbers[edges].astype(int) * max(2, world.size) // vertices
    assert np.count_nonzero(quarters[:, 0] != quarters[:, 1]) <= border * len(edges)


def test_only_a_mesh_has_geometry(world):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(90, 90))
    for graph, expected in (
        (grid, True),
        (nx.grid_graph([20, 20, 20]), True),
        (nx.random_regular_graph(4, 8000, seed=1), False),
        (nx.barabasi_albert_graph(8000, 3, seed=1), False),
        (nx.empty_graph(8000), False),
    ):
        vertices, _, own = shuffled(world, graph)
        assert has_geometry(world, vertices, *own, NONE) == expected
    grid.add_edges_from((-1, vertex) for vertex in range(len(grid)))
    vertices, edges, own = shuffled(world, grid)
    hub = np.bincount(edges.ravel()).argmax(keepdims=True)
    assert [has_geometry(world, vertices, *own, apart) for apart in (hub, NONE)] == [True, False]


@pytest.mark.parametrize("heavy", [10**3, 10**6])
def test_a_huge_cell_prints_nothing(world, capfd, heavy):
    tails, heads = np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(20, 20)).edges).T
    sizes = np.where(np.arange(400) % 150 == 5, heavy, 1)
    firsts = _bisected(world.alone(), tails, heads, sizes)
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == ""
    assert np.array_equal(np.diff(np.sort(firsts)), sizes[np.argsort(firsts)][:-1])
