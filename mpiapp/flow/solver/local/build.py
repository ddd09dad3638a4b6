"""From lists of arcs to a network, with parallel and opposite arcs merged."""

from typing import NamedTuple

import numpy as np

from mpiapp.flow.solver.local.network import Arcs, Network, arc_type, join, record_type
from mpiapp.jit import i64, inline, kernel, prefetch, u32, u64

#: Residuals take 32 bits if none can pass this.
NARROW = np.iinfo(np.int32).max
_AHEAD = 24


class Window(NamedTuple):
    """The vertices from `low` up to `high`, of a problem with these terminals."""

    low: int
    high: int
    source: int
    sink: int


@inline
def is_inner(window: Window, tail: int, head: int) -> bool:
    """Whether an arc joins two vertices that are no terminals."""
    source, sink = window.source, window.sink
    return (tail != head) & (tail != source) & (tail != sink) & (head != source) & (head != sink)


@kernel
def _count(
    block: Arcs, window: Window, ends: np.ndarray, excess: np.ndarray, border: np.ndarray
) -> tuple[int, int]:
    """Count arcs at their lower ends, fold terminal arcs, and list those that leave the window."""
    tails, heads, capacities = block
    low, size = window.low, u64(window.high - window.low)
    bits = crossing = 0
    for i in range(len(tails)):
        tail, head, capacity = i64(tails[i]), i64(heads[i]), capacities[i]
        u, v = u64(tail - low), u64(head - low)
        if is_inner(window, tail, head):
            if max(u, v) < size:
                ends[min(u, v)] += capacity > 0
                bits |= capacity
            elif min(u, v) < size:
                border[crossing] = i
                crossing += 1
        elif tail == window.source:
            if v < size and head != window.sink and head != tail:
                excess[v] += capacity
        elif head == window.sink and u < size and head != tail:
            excess[u] -= capacity
    return bits, crossing


@kernel
def _group(block: Arcs, window: Window, ends: np.ndarray, slots: np.ndarray) -> None:
    """File each arc under its lower end, counting `ends` down. An arc towards that end is negative."""
    tails, heads, capacities = block
    low, size = window.low, u64(window.high - window.low)
    for i in range(len(tails) - 1, -1, -1):
        tail, head, capacity = i64(tails[u64(i)]), i64(heads[u64(i)]), capacities[u64(i)]
        u, v = u64(tail - low), u64(head - low)
        if is_inner(window, tail, head) & (max(u, v) < size) & (capacity > 0):
            place = u32(ends[min(u, v)] - 1)
            ends[min(u, v)] = place
            slots[place].upper = max(u, v)
            slots[place].amount = capacity if u < v else -capacity


@kernel
def _measure(starts: np.ndarray, slots: np.ndarray, rows: np.ndarray, first: np.ndarray) -> tuple[int, int]:
    """Find where each vertex's arcs start. Returns their number, and a bound on any pair's capacity."""
    total = heaviest = 0
    for u in range(len(rows)):
        degree, weight = i64(rows[u].place), 0
        for s in range(starts[u], starts[u + 1]):
            row = rows[slots[s].upper]
            fresh = row.seen != u + 1
            row.seen = u + 1
            row.place += fresh
            degree += fresh
            weight += abs(slots[s].amount)
        first[u], rows[u].place, rows[u].seen = total, total, 0
        total += degree
        heaviest = max(heaviest, weight)
    first[len(rows)] = total
    return total, heaviest


@kernel
def _link(starts: np.ndarray, slots: np.ndarray, rows: np.ndarray, arcs: np.ndarray) -> None:
    last = len(slots) - 1
    for u in range(len(rows)):
        a = rows[u].place
        for s in range(starts[u], starts[u + 1]):
            prefetch(arcs, rows[slots[u64(min(i64(s) + _AHEAD, last))].upper].place)
            v, amount = slots[s].upper, slots[s].amount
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


def build(blocks: list[Arcs], window: Window) -> tuple[Network, Arcs]:
    """The network on a window's vertices, numbered from 0, and the arcs with only one end among them.

    `blocks` is emptied, so that their memory is free before the network takes its own.
    """
    size = window.high - window.low
    starts, excess = np.zeros(size + 1, np.uint32), np.zeros(size, np.int64)
    bits, borders = 0, []
    for block in blocks:
        rows = np.empty(len(block.tails), np.int64)  # only the pages that are written take memory
        seen, crossing = _count(block, window, starts, excess, rows)
        bits |= seen
        borders.append(block.take(rows[:crossing]))
    np.cumsum(starts, out=starts)
    amount = np.int32 if bits <= NARROW else np.int64
    slots = np.empty(starts[-1], np.dtype([("upper", "u4"), ("amount", amount)]))
    del block
    while blocks:
        _group(blocks.pop(), window, starts, slots)
    rows, first = np.zeros(size, record_type("seen place")), np.empty(size + 1, np.uint32)
    total, heaviest = _measure(starts, slots, rows, first)
    arcs = np.empty(total, arc_type(np.int32 if heaviest <= NARROW else np.int64))
    _link(starts, slots, rows, arcs)
    return Network(first, arcs, excess), join(borders)
