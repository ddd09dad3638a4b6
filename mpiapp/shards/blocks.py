"""Columns spread over the ranks. One that is by vertex is in the `block` partition. All is collective."""

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import fetch

#: Rows that a rank routes at a time.
PIECE = 1 << 18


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


def _pieces(world: World, rows: int) -> list[slice]:
    """As many on every rank."""
    return [slice(start, start + PIECE) for start in range(0, max(world.allgather(rows)), PIECE)]


def values_at(world: World, vertices: int, column: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """As `fetch`, in bounded memory."""
    blocks, values = Partition("block", vertices, world.size), np.empty(len(positions), column.dtype)
    for rows in _pieces(world, len(positions)):
        values[rows] = fetch(world, blocks, column, positions[rows])
    return values


def sums_at(
    world: World, vertices: int, positions: np.ndarray, amounts: np.ndarray | None = None
) -> np.ndarray:
    """By vertex, the sum of the int64 amounts given for it on any rank; with none, how often it is named."""
    blocks = Partition("block", vertices, world.size)
    sums = np.zeros(blocks.size(world.rank), np.int64)
    for rows in _pieces(world, len(positions)):
        owners, indices = blocks.locate(positions[rows])
        route = Route(world, owners)
        np.add.at(sums, route.send(indices), 1 if amounts is None else route.send(amounts[rows]))
    return sums
