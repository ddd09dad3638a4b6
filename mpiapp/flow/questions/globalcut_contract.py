"""Contracting a spread, undirected graph without losing its cuts of less than a bound.

An edge may go if its ends are joined by that much in any subgraph, so each rank looks at the edges that it
holds, with the scan of Nagamochi and Ibaraki, "Computing edge-connectivity in multigraphs and capacitated
graphs" (1992). A vertex may also follow an edge that has half of its degree, as Padberg and Rinaldi show in
"An efficient algorithm for the minimum capacity cut problem" (1990). All functions are collective.
"""

import numpy as np

from mpiapp.bsp import World
from mpiapp.flow.heap import lift, pop
from mpiapp.flow.problem import Arcs
from mpiapp.flow.questions.edges import undirected_graph
from mpiapp.flow.residual.arrays import NONE, ResidualArrays
from mpiapp.jit import i64, kernel
from mpiapp.shards.ordering import distinct_rows, sum_by_key
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import route_to, values_at

#: The bytes for each of a rank's edges while it scans them, if no two share a vertex.
SCAN_BYTES = 200


def renumbered(world: World, vertices: int, edges: Arcs, numbers: np.ndarray) -> Arcs:
    """The edges between the new numbers of their ends, without loops."""
    tails, heads = (values_at(world, vertices, numbers, ends) for ends in edges[:2])
    return Arcs(tails, heads, edges.capacities).take(np.flatnonzero(tails != heads))


def merged(world: World, edges: Arcs) -> Arcs:
    """Parallel edges as one, and the edges of nearby vertices on one rank."""
    ends = [np.minimum(edges.tails, edges.heads), np.maximum(edges.tails, edges.heads)]
    return Arcs(*sum_by_key(world, ends, edges.capacities))


@kernel
def _scan(graph: ResidualArrays, lacking: np.ndarray, lists: np.ndarray) -> None:
    """Take next the vertex most attached to those taken. An edge that brings one to the bound may go.

    `lacking` is the bound, less the capacity by which each vertex is attached. `lists` are a heap with each
    vertex's place in it, both in order at first, and each one's neighbour across such an edge.
    """
    first, arcs, _ = graph
    heap, place, partner = lists[0], lists[1], lists[2]
    for size in range(len(heap) - 1, -1, -1):
        u = pop(heap, place, lacking, size)
        place[u] = NONE
        for a in range(first[u], first[u + 1]):
            v = arcs[a].head
            if place[v] != NONE and lacking[v] > 0:
                lacking[v] = max(lacking[v] - arcs[a].residual, 0)
                lift(heap, place, lacking, v, i64(place[v]))
                if lacking[v] == 0:
                    partner[v] = u


def needless_edges(
    world: World, vertices: int, edges: Arcs, degrees: np.ndarray, bound: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of edges that some least cut spares, if it is below the bound. No degree is below that."""
    (own,), places = distinct_rows([np.concatenate(edges[:2])])
    tails, heads = np.split(places.astype(np.uint32), 2)
    local = Arcs(tails, heads, edges.capacities)
    lists = np.tile(np.arange(len(own), dtype=np.uint32), (3, 1))
    _scan(undirected_graph(local, len(own))[0], np.full(len(own), bound, np.int64), lists)

    # Each vertex follows at most one edge: of two halves, it can be sure to keep only one.
    blocks = Partition("block", vertices, world.size)
    followed = np.full(len(degrees), NONE, np.uint32)
    for ours, theirs in (edges[:2], edges[1::-1]):
        is_half = 2 * edges.capacities >= values_at(world, vertices, degrees, ours)
        route, indices = route_to(world, blocks, ours[is_half])
        np.minimum.at(followed, indices, route.send(theirs[is_half]))
    followers = blocks.positions(world.rank).astype(np.uint32)[followed != NONE]
    return np.concatenate([own, followers]), np.concatenate([own[lists[2]], followed[followed != NONE]])
