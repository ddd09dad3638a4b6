"""Columns spread over the ranks. One that is by vertex is in the `block` partition. All is collective."""

from collections.abc import Iterator

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.shards.partition import Partition

#: Rows that a rank routes at a time.
PIECE = 1 << 20


def own_vertices(world: World, vertices: int) -> range:
    """This rank's block. Not collective."""
    starts = Partition("block", vertices, world.size).starts
    return range(int(starts[world.rank]), int(starts[world.rank + 1]))


def marks(world: World, vertices: int, positions: np.ndarray) -> np.ndarray:
    """True at those of `positions` that are in this rank's block. Not collective."""
    own = own_vertices(world, vertices)
    marked = np.zeros(len(own), np.bool_)
    marked[positions[(positions >= own.start) & (positions < own.stop)] - own.start] = True
    return marked


def _visits(world: World, vertices: int, positions: np.ndarray) -> Iterator[tuple[slice, Route, np.ndarray]]:
    """Piece by piece: the rows, their route to the owners, and the indices that arrive here."""
    blocks = Partition("block", vertices, world.size)
    for start in range(0, max(world.everyone(len(positions))), PIECE):
        rows = slice(start, start + PIECE)
        owners, indices = blocks.locate(positions[rows])
        route = Route(world, owners)
        yield rows, route, route.send(indices)


def values_at(world: World, vertices: int, column: np.ndarray, positions: np.ndarray) -> np.ndarray:
    values = np.empty(len(positions), column.dtype)
    for rows, route, indices in _visits(world, vertices, positions):
        values[rows] = route.reply(column.take(indices))
    return values


def sums_at(
    world: World, vertices: int, positions: np.ndarray, amounts: np.ndarray | None = None
) -> np.ndarray:
    """By vertex, the sum of the int64 amounts given for it on any rank; with none, how often it is named."""
    sums = np.zeros(len(own_vertices(world, vertices)), np.int64)
    for rows, route, indices in _visits(world, vertices, positions):
        np.add.at(sums, indices, 1 if amounts is None else route.send(amounts[rows]))
    return sums
