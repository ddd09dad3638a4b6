"""Seeded random graphs, and their answers by other libraries."""

import networkx as nx
import numpy as np

import mpiapp

PARTITIONS = ("even", "random", "block")


def random_records(seed, most=60):
    """Tails and heads with hubs, chains, loops and repeats. Small ones leave ranks empty."""
    rng = np.random.default_rng(seed)
    vertices = int(rng.integers(2, most)) if seed % 4 else 3
    records = int(rng.integers(1, 4 * vertices))
    tails = (vertices * rng.random(records) ** rng.integers(1, 4)).astype(np.int64)
    return tails, np.where(rng.random(records) < 0.3, tails + 1, rng.integers(0, vertices, records))


def load(world, *columns, **options):
    """Each rank passes every P-th record."""
    return mpiapp.from_arrays(
        *(column[world.rank :: world.size] for column in columns), parts=True, **options
    )


def simple_graph(tails, heads, kind=nx.Graph):
    graph = kind(zip(np.asarray(tails).tolist(), np.asarray(heads).tolist(), strict=True))
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


def table(result, name="vertices"):
    """A table of a result as lists, on every rank."""
    return {key: column.tolist() for key, column in result.world.broadcast(result.gather(name)).items()}


def by_id(result, column):
    vertices = table(result)
    return dict(zip(vertices["id"], vertices[column], strict=True))


def slow_peel(vertices, arcs):
    """Cores and onion layers by the definition. An arc (u, v, w) gives v the degree w while u is there."""
    alive, cores, layers, level, layer = set(vertices), {}, {}, 0, 0
    while alive:
        degree = dict.fromkeys(alive, 0)
        for tail, head, weight in arcs:
            if tail in alive and head in alive:
                degree[head] += weight
        level, layer = max(level, min(degree.values())), layer + 1
        for vertex in [vertex for vertex in alive if degree[vertex] <= level]:
            cores[vertex], layers[vertex] = level, layer
            alive.remove(vertex)
    return cores, layers
