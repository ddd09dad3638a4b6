"""From lists of arcs to the arrays of a residual graph, with parallel and opposite arcs merged.

A counting sort files each arc under its lower end. One pass over those lists then finds every vertex's
distinct neighbours, and a second writes each pair of mates. Arcs at a terminal never get that far: they are
added to the excess of their other end.
"""

from typing import NamedTuple

import numpy as np

from mpiapp.flow.problem import Arcs, join_arcs
from mpiapp.flow.residual.arrays import ResidualArrays, arc_type, record_type
from mpiapp.jit import i64, inline, kernel, prefetch, u32, u64

#: Residual capacities take 32 bits if none can pass this.
NARROW = np.iinfo(np.int32).max
#: How many arcs ahead memory is fetched.
_AHEAD = 24


class VertexRange(NamedTuple):
    """The vertices from `low` up to `high`, of a problem with these terminals."""

    low: int
    high: int
    source: int
    sink: int


@inline
def is_inner(own: VertexRange, tail: int, head: int) -> bool:
    """Whether an arc joins two vertices that are no terminals."""
    source, sink = own.source, own.sink
    return (tail != head) & (tail != source) & (tail != sink) & (head != source) & (head != sink)


@inline
def _lower_end(block: Arcs, own: VertexRange, i: int) -> int:
    """For fetching memory early: the index of arc i's lower end, with both clipped to their ranges."""
    i = u64(max(0, min(i, len(block.tails) - 1)))
    return min(u64(i64(min(block.tails[i], block.heads[i])) - own.low), u64(own.high - own.low))


@inline
def _is_scattered(block: Arcs, own: VertexRange) -> bool:
    """Whether successive arcs are mostly far apart. If not, fetching early only costs time."""
    jumps = 0
    for i in range(0, len(block.tails), len(block.tails) // 64 + 1):
        jumps += abs(i64(_lower_end(block, own, i)) - i64(_lower_end(block, own, i + 1))) > 4096
    return jumps > 16


@kernel
def _count(
    block: Arcs, own: VertexRange, least: int, ends: np.ndarray, excess: np.ndarray, border: np.ndarray
) -> tuple[int, int]:
    """Count arcs at their lower ends, turn terminal arcs into excess, and list the border's rows.

    Returns all bits of the counted capacities together, and the number of border arcs.
    """
    tails, heads, capacities = block
    low, size = own.low, u64(own.high - own.low)
    bits = crossing = 0
    for i in range(len(tails)):
        tail, head, capacity = i64(tails[i]), i64(heads[i]), capacities[i]
        u, v = u64(tail - low), u64(head - low)
        if is_inner(own, tail, head):
            if max(u, v) < size:
                ends[min(u, v)] += capacity >= least
                bits |= capacity
            elif min(u, v) < size:
                border[crossing] = i
                crossing += 1
        elif tail == own.source:
            if v < size and head != own.sink and head != tail:
                excess[v] += capacity
        elif head == own.sink and u < size and head != tail:
            excess[u] -= capacity
    return bits, crossing


@kernel
def _group(block: Arcs, own: VertexRange, least: int, ends: np.ndarray, entries: np.ndarray) -> None:
    """File each arc under its lower end, counting `ends` down. An arc towards that end is negative."""
    tails, heads, capacities = block
    low, size = own.low, u64(own.high - own.low)
    is_scattered = _is_scattered(block, own)
    for i in range(len(tails) - 1, -1, -1):
        if is_scattered:
            prefetch(ends, _lower_end(block, own, i - 2 * _AHEAD))
            prefetch(entries, i64(ends[_lower_end(block, own, i - _AHEAD)]) - 1)
        tail, head, capacity = i64(tails[u64(i)]), i64(heads[u64(i)]), capacities[u64(i)]
        u, v = u64(tail - low), u64(head - low)
        if is_inner(own, tail, head) & (max(u, v) < size) & (capacity >= least):
            place = u32(ends[min(u, v)] - 1)
            ends[min(u, v)] = place
            entries[place].upper = max(u, v)
            entries[place].amount = capacity if u < v else -capacity


@kernel
def _measure(starts: np.ndarray, entries: np.ndarray, rows: np.ndarray, first: np.ndarray) -> tuple[int, int]:
    """Find where each vertex's arcs start. Returns their number, and a bound on any pair's capacity.

    A vertex's row has the last lower neighbour `seen`, plus one, and the `place` for its next arc.
    """
    total = widest = 0
    for u in range(len(rows)):
        degree, weight = i64(rows[u].place), 0
        for part in range(len(starts)):
            for s in range(starts[u64(part), u], starts[u64(part), u + 1]):
                row = rows[entries[s].upper]
                fresh = row.seen != u + 1
                row.seen = u + 1
                row.place += fresh
                degree += fresh
                weight += abs(entries[s].amount)
        first[u], rows[u].place, rows[u].seen = total, total, 0
        total += degree
        widest = max(widest, weight)
    first[len(rows)] = total
    return total, widest


@kernel
def _link(starts: np.ndarray, entries: np.ndarray, rows: np.ndarray, arcs: np.ndarray) -> None:
    """Write a pair of mates for each new neighbour, and add to that pair if the neighbour comes again."""
    last = len(entries) - 1
    for u in range(len(rows)):
        a = rows[u].place
        for part in range(len(starts)):
            for s in range(starts[u64(part), u], starts[u64(part), u + 1]):
                prefetch(rows, entries[u64(min(i64(s) + 2 * _AHEAD, last))].upper)
                prefetch(arcs, rows[entries[u64(min(i64(s) + _AHEAD, last))].upper].place)
                v, amount = entries[s].upper, entries[s].amount
                up, down = max(amount, 0), max(-amount, 0)
                row = rows[v]
                if row.seen != u + 1:
                    b = row.place
                    row.seen, row.place = u + 1, b + 1
                    arc, mate = arcs[a], arcs[b]
                    arc.head, arc.mate, arc.residual, arc.reverse = v, b, up, down
                    mate.head, mate.mate, mate.residual, mate.reverse = u, a, down, up
                    a = u32(a + 1)
                else:
                    mate = arcs[u32(row.place - 1)]
                    arc = arcs[mate.mate]
                    arc.residual = mate.reverse = mate.reverse + up
                    arc.reverse = mate.residual = mate.residual + down


class Counted(NamedTuple):
    #: uint32: where each vertex's list ends, and then their total.
    ends: np.ndarray
    excess: np.ndarray
    #: All bits of the counted capacities together.
    bits: int
    #: The arcs with only one end among the vertices.
    border: Arcs


def count(blocks: list[Arcs], own: VertexRange, least: int = 1) -> Counted:
    """The first of `build`'s three steps, which ranks can also share."""
    size = own.high - own.low
    ends, excess = np.zeros(size + 1, np.uint32), np.zeros(size, np.int64)
    bits, borders = 0, []
    for block in blocks:
        rows = np.empty(len(block.tails), np.int64)  # only the pages that are written take memory
        seen, crossing = _count(block, own, least, ends, excess, rows)
        bits |= seen
        borders.append(block.take(rows[:crossing]))
    return Counted(ends.cumsum(out=ends), excess, bits, join_arcs(borders))


def empty_entries(length: int, bits: int) -> np.ndarray:
    return np.empty(length, np.dtype([("upper", "u4"), ("amount", np.int32 if bits <= NARROW else np.int64)]))


def group(
    blocks: list[Arcs], own: VertexRange, ends: np.ndarray, entries: np.ndarray, least: int = 1
) -> None:
    """Fill the lists, whose `ends` become their starts. Each block is dropped once it is filed."""
    while blocks:
        _group(blocks.pop(), own, least, ends, entries)


def link(starts: np.ndarray, entries: np.ndarray, excess: np.ndarray) -> ResidualArrays:
    """`starts` has a row for each part of the entries that was grouped apart."""
    rows, first = np.zeros(len(excess), record_type("seen place")), np.empty(len(excess) + 1, np.uint32)
    total, widest = _measure(starts, entries, rows, first)
    arcs = np.empty(total, arc_type(np.int32 if widest <= NARROW else np.int64))
    _link(starts, entries, rows, arcs)
    return ResidualArrays(first, arcs, excess)


def build(blocks: list[Arcs], own: VertexRange, least: int = 1) -> tuple[ResidualArrays, Arcs]:
    """The graph on a range of vertices, numbered from 0, and the arcs with only one end among them.

    `blocks` is emptied, so that their memory is free before the graph takes its own. Arcs of less
    than the `least` capacity are left out.
    """
    starts, excess, bits, border = count(blocks, own, least)
    entries = empty_entries(starts[-1], bits)
    group(blocks, own, starts, entries, least)
    return link(starts[np.newaxis], entries, excess), border
