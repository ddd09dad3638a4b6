"""Rows grouped by vertex, in linear time."""

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.jit import kernel
from mpiapp.shards.partition import Partition

#: What a search takes on the rank that has gathered its graph.
_BYTES_AN_ARC, _BYTES_A_VERTEX = 48, 40


@kernel
def _group(positions: np.ndarray, start: int, first: np.ndarray, order: np.ndarray) -> None:
    for i in range(len(positions)):
        first[positions[i] - start] += 1
    for vertex in range(1, len(first)):
        first[vertex] += first[vertex - 1]
    for i in range(len(positions) - 1, -1, -1):
        vertex = positions[i] - start
        first[vertex] -= 1
        order[first[vertex]] = i


def _group_by(positions: np.ndarray, own: range) -> tuple[np.ndarray, np.ndarray]:
    """`first` and `order`: the rows that name the i-th vertex of `own` are `order[first[i]:first[i + 1]]`."""
    first, order = np.zeros(len(own) + 1, np.int64), np.empty(len(positions), np.int64)
    _group(positions, own.start, first, order)
    return first, order


def can_gather(vertices: int, arcs: int, memory_limit: int) -> bool:
    """Whether one rank can search a graph of this size in half of its memory."""
    return _BYTES_AN_ARC * arcs + _BYTES_A_VERTEX * vertices <= memory_limit // 2


class ByTail:
    """Arcs, moved to the owners of their tails and grouped by tail there. All is collective."""

    def __init__(self, world: World, vertices: int, tails: np.ndarray, *, gathered: bool) -> None:
        """The vertices are in blocks or, if `gathered`, all on rank 0."""
        blocks = Partition("block", vertices, 1 if gathered else world.size)
        self.starts = np.pad(blocks.starts, (0, world.size + 1 - len(blocks.starts)), "edge")
        self.own = range(*self.starts[world.rank : world.rank + 2].tolist())
        self._route = Route(world, blocks.locate(tails)[0])
        self.first, self._order = _group_by(self._route.send(tails), self.own)

    def send(self, column: np.ndarray) -> np.ndarray:
        return self._route.send(column).take(self._order)

    def reply(self, column: np.ndarray) -> np.ndarray:
        """The inverse of `send`."""
        arrived = np.empty_like(column)
        arrived[self._order] = column
        return self._route.reply(arrived)
