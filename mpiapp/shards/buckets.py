"""A rank's arcs, sorted by row as they arrive, with repeats merged.

The sort has two passes, so that each stays in the cache. Arcs first land in a bucket of neighbouring rows,
at 6 bytes each. Then each bucket is sorted and compacted in place.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from mpiapp.bsp import World
from mpiapp.jit import kernel, prefetch, u32, u64
from mpiapp.shards.adjacency import look_ahead
from mpiapp.shards.grouping import counting_sort


class Lists(NamedTuple):
    """Row r has the heads, and any weights, from `offsets[r]` up to `offsets[r + 1]`."""

    offsets: np.ndarray
    heads: np.ndarray
    weights: np.ndarray | None


class Buckets:
    """A row's bucket is `row >> shift`. `sizes` are the arcs that each bucket will get."""

    def __init__(self, sizes: np.ndarray, shift: int, weighted: bool) -> None:
        self._bounds, self._shift = list(accumulate(sizes.tolist(), initial=0)), shift
        total = self._bounds[-1]
        self._cursors, self._low_rows = np.array(self._bounds[:-1], np.int64), np.empty(total, np.uint16)
        self.heads = np.empty(total, np.uint32)
        self.weights = np.empty(total, np.int64) if weighted else None

    def add(self, arcs: np.ndarray, weights: np.ndarray | None) -> None:
        """An arc is a uint64: its row above its head. Not collective."""
        _deposit(arcs, weights, self._shift, (self._cursors, self._low_rows, self.heads), self.weights)

    def merge(self, world: World, rows: int, span: int) -> Lists:
        """The lists of so many rows, whose heads are below `span`. It uses up the buckets. Collective."""
        heads, weights, widest = self.heads, self.weights, max(b - a for a, b in pairwise(self._bounds))
        world.reserve(widest * (4 if weights is None else 12) + 8 * rows + 4 * span, "the graph")
        sorted_heads, row_ends = np.empty(widest, np.uint32), np.empty(1 << self._shift, np.int64)
        sorted_weights = None if weights is None else np.empty(widest, np.int64)
        offsets, marks = np.zeros(rows + 1, np.int64), np.zeros(span, np.uint32)
        for bucket in range(len(self._cursors)):
            part, first_row = slice(*self._bounds[bucket : bucket + 2]), bucket << self._shift
            part_weights = None if weights is None else weights[part]
            counting_sort(
                self._low_rows[part], row_ends, heads[part], sorted_heads, part_weights, sorted_weights
            )
            ends = row_ends[: max(0, rows - first_row)]
            _merge(ends, sorted_heads, sorted_weights, first_row, marks, (offsets, heads), weights)
        del self._low_rows, self.heads, self.weights
        return Lists(offsets, heads[: offsets[-1]], None if weights is None else weights[: offsets[-1]])


@kernel
def _deposit(
    arcs: np.ndarray,
    weights: np.ndarray | None,
    shift: int,
    buckets: tuple,
    bucket_weights: np.ndarray | None,
) -> None:
    cursors, rows, heads = buckets
    for i in range(len(arcs)):
        row, head = u32(arcs[i] >> u64(32)), u32(arcs[i])
        at = u64(cursors[u32(row >> shift)])
        cursors[u32(row >> shift)] += 1
        prefetch(heads, at + u64(32))  # There are too many streams for the processor to follow by itself.
        prefetch(rows, at + u64(64))
        rows[at], heads[at] = row & ((1 << shift) - 1), head
        if weights is not None and bucket_weights is not None:
            prefetch(bucket_weights, at + u64(16))
            bucket_weights[at] = weights[i]


@kernel
def _merge(
    row_ends: np.ndarray,
    heads: np.ndarray,
    weights: np.ndarray | None,
    first_row: int,
    marks: np.ndarray,
    lists: tuple,
    list_weights: np.ndarray | None,
) -> None:
    """Append a sorted bucket to the lists, without repeats, whose weights add.

    Without weights, a vertex's mark is the last row that listed it, plus one. With them, it is its place in
    that row, which is believed only if the vertex is really there.
    """
    offsets, neighbours = lists
    kept, start = offsets[min(first_row, len(offsets) - 1)], 0
    for row in range(len(row_ends)):
        row_start, mark = kept, u32(first_row + row + 1)
        for i in range(u64(start), u64(row_ends[row])):
            look_ahead(marks, heads, i)
            head = heads[i]
            if weights is not None and list_weights is not None:
                at = row_start + marks[head]
                if at < kept and neighbours[at] == head:
                    list_weights[at] += weights[i]
                else:
                    neighbours[kept], list_weights[kept], marks[head] = head, weights[i], kept - row_start
                    kept += 1
            else:
                neighbours[u64(kept)] = head
                kept += marks[head] != mark
                marks[head] = mark
        offsets[first_row + row + 1], start = kept, row_ends[row]
