"""Rows grouped by vertex in linear time: the counting sort that makes compressed sparse rows (CSR)."""

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.jit import kernel, u64
from mpiapp.shards.partition import Partition


@kernel
def counting_sort(
    keys: np.ndarray,
    ends: np.ndarray,
    values: np.ndarray | None,
    sorted_values: np.ndarray,
    weights: np.ndarray | None,
    sorted_weights: np.ndarray | None,
) -> None:
    """Sort values, and any weights beside them, by keys that are below `len(ends)`. The sort is stable.

    Without values, the rows' numbers are sorted.
    The run of key k will end at `ends[k]`. So for CSR offsets, pass all but the first of an array of zeros.
    """
    for key in range(len(ends)):
        ends[key] = 0
    for i in range(len(keys)):
        ends[keys[i]] += 1
    total = 0
    for key in range(len(ends)):
        ends[key], total = total, total + ends[key]
    for i in range(len(keys)):
        at = u64(ends[keys[i]])
        ends[keys[i]] += 1
        sorted_values[at] = i if values is None else values[i]
        if weights is not None and sorted_weights is not None:
            sorted_weights[at] = weights[i]


def group_rows(tails: np.ndarray, vertices: int, dtype: type = np.int64) -> tuple[np.ndarray, np.ndarray]:
    """`first` and `rows`, such that the arcs from v are `rows[first[v]:first[v + 1]]`."""
    first, rows = np.zeros(vertices + 1, np.int64), np.empty(len(tails), np.dtype(dtype))
    counting_sort(tails, first[1:], None, rows, None, None)
    return first, rows


def rows_of_runs(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """So many rows from each start, one run after another."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


class ByTail:
    """Arcs, moved to the owners of their tails and grouped by tail there. All is collective."""

    def __init__(self, world: World, vertices: int, tails: np.ndarray, *, gathered: bool) -> None:
        """The vertices are in blocks or, if `gathered`, all on rank 0."""
        blocks = Partition("block", vertices, 1 if gathered else world.size)
        self.starts = np.pad(blocks.starts, (0, world.size + 1 - len(blocks.starts)), "edge")
        self.own = range(*self.starts[world.rank : world.rank + 2].tolist())
        world.reserve(20 * len(tails), "grouping arcs")
        owners, indices = blocks.locate(tails)
        self._route = Route(world, owners)
        del owners
        world.reserve(8 * len(tails) + 12 * self._route.received.sum() + 8 * len(self.own), "grouping arcs")
        indices = self._route.send(indices)
        #: After `send`, the arcs of the i-th vertex of `own` are the rows `first[i]:first[i + 1]`.
        self.first, self._order = np.zeros(len(self.own) + 1, np.int64), np.empty(len(indices), np.int64)
        counting_sort(indices, self.first[1:], None, self._order, None, None)

    def send(self, column: np.ndarray) -> np.ndarray:
        """A value for each arc given here, moved to where the arc now is."""
        return self._route.send(column).take(self._order)

    def reply(self, column: np.ndarray) -> np.ndarray:
        """The inverse of `send`."""
        arrived = np.empty_like(column)
        arrived[self._order] = column
        return self._route.reply(arrived)
