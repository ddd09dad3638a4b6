"""The edges of a simple graph as one sorted table, of which each rank holds a run of rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.cores.shard import CoreShard
from mpiapp.jit import kernel, u64
from mpiapp.shards.ordering import sort_words
from mpiapp.shards.transfer import in_pieces, values_at


def packed(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Two uint32 columns as one uint64 column, which sorts by the first and then by the second."""
    return (high.astype(np.uint64) << np.uint64(32)) | low


def unpacked(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (words >> np.uint64(32)).astype(np.uint32), words.astype(np.uint32)


@dataclass
class EdgeTable:
    """The table's order is the same at any rank count. Every method is collective unless it says so."""

    world: World
    vertices: int
    #: Each edge's two positions, packed, the lesser first.
    ends: np.ndarray
    #: For each vertex in this rank's block of positions.
    degree: np.ndarray

    def __len__(self) -> int:
        return len(self.ends)

    @cached_property
    def _splitters(self) -> np.ndarray:
        """For each rank but the first, the least edge that it or a later rank holds."""
        firsts = self.world.allgather(int(self.ends[0]) if len(self) else 2**64 - 1)
        return np.minimum.accumulate(np.array(firsts, np.uint64)[::-1])[::-1][1:]

    def find(self, ones: np.ndarray, others: np.ndarray) -> tuple[Route, np.ndarray]:
        """The route to where these pairs' edges would be, and the row of each that arrives here, or -1."""
        wanted = packed(np.minimum(ones, others), np.maximum(ones, others))
        route = Route(self.world, np.searchsorted(self._splitters, wanted, "right"))
        wanted = route.send(wanted)
        if not len(self):
            return route, np.full(len(wanted), -1)
        rows = np.searchsorted(self.ends, wanted, "right") - 1
        return route, np.where(self.ends[rows] == wanted, rows, -1)

    @cached_property
    def is_turned(self) -> np.ndarray:
        """For each edge, whether its greater position has the lower degree."""
        turned = np.empty(len(self), np.bool_)
        for rows in in_pieces(self.world, len(self), turned.nbytes):
            lesser, greater = (
                values_at(self.world, self.vertices, self.degree, end) for end in unpacked(self.ends[rows])
            )
            turned[rows] = greater < lesser
        return turned

    def by_degree(self, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """The ends of these edges: first the one of lower degree or, of equals, the lesser."""
        (lesser, greater), turned = unpacked(self.ends[rows]), self.is_turned[rows]
        return np.where(turned, greater, lesser), np.where(turned, lesser, greater)


@kernel
def _list_edges(lists: tuple, positions: np.ndarray, ends: np.ndarray) -> int:
    """Of an edge's two arcs, the parity of its ends picks one, so each rank lists about half of its arcs."""
    offsets, neighbours = lists
    count = 0
    for vertex in range(len(offsets) - 1):
        own = u64(positions[vertex])
        for arc in range(offsets[vertex], offsets[vertex + 1]):
            other = u64(positions[neighbours[arc]])
            ends[count] = (min(own, other) << u64(32)) | max(own, other)
            count += (own < other) == ((own ^ other) & u64(1) == 0)
    return count


def edge_table(shard: CoreShard) -> EdgeTable:
    """Collective."""
    lists, world = shard.adjacency, shard.graph.world
    degree = shard.to_directory(degree=lists.degrees())["degree"]
    positions = lists.with_ghosts(lists.positions)
    world.reserve(8 * min(len(lists.neighbours), shard.summary["edges"]), "the table of edges")
    ends = np.empty(len(lists.neighbours) + 1, np.uint64)  # Only the pages that are written take memory.
    count = _list_edges((lists.offsets, lists.neighbours), positions, ends)
    return EdgeTable(world, shard.graph.vertices, sort_words(world, ends[:count]), degree)
