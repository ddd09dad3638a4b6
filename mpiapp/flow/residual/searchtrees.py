"""Incremental breadth-first search: the best where paths are short, or the cut is close to a terminal.

See Goldberg, Hed, Kaplan, Tarjan and Werneck, "Maximum flows by incremental breadth-first search" (2011). One
forest grows from the excesses and one from the deficits, a level at a time. Where they meet there is a path
from root to root, which is filled. A vertex whose tree arc is then full, or a root that has nothing left, is
an orphan, and must find a new parent.

A forest's `side` is 1 for the excesses and -1 for the deficits, and a label is the side times the depth, or 0
outside both. Invariant: no residual arc leaves the first forest, or enters the second, at a vertex that has
been scanned. So the graph is solved once either forest has nothing left to scan.
"""

from typing import NamedTuple

import numpy as np

from mpiapp.flow.residual.arrays import ResidualArrays, Steps, push, record_type
from mpiapp.flow.residual.treepaths import ROOT, add_orphan, bottleneck, inward, push_along
from mpiapp.jit import i64, inline, kernel, prefetch, u32, u64

#: A node's flags. The last is doubled for the second forest.
_EXCLUDED, _QUEUED = 1, 2
#: The entries of `Forests.counters`. The first three are pairs, for the two forests: the depth of the next
#: level, its vertices, and all vertices scanned so far. The others say where the present level's scan stands.
_DEPTH, _WAITING, _SCANNED, _SIDE, _AT, _END = 0, 2, 4, 6, 7, 8


class Forests(NamedTuple):
    label: np.ndarray
    #: For each vertex: its `parent`, the `arc` to it, the `current` arc to try for another, and its `flags`.
    nodes: np.ndarray
    #: The next level of each forest, and then the level that is being scanned.
    levels: np.ndarray
    #: A ring, whose length is a power of two.
    orphans: np.ndarray
    counters: np.ndarray


@inline
def _enqueue(forests: Forests, v: int, side: int) -> None:
    which, node = i64(side < 0), forests.nodes[v]
    if not node.flags & (_QUEUED << which):
        node.flags |= _QUEUED << which
        forests.levels[u64(which), u64(forests.counters[u64(_WAITING + which)])] = v
        forests.counters[u64(_WAITING + which)] += 1


@inline
def _adopt(graph: ResidualArrays, forests: Forests, v: int, side: int, end_of_ring: int) -> tuple[int, int]:
    """Find an orphan a parent, at its old depth if possible.

    Returns the new end of the ring, and the work.
    """
    first, arcs, _ = graph
    label, nodes, _, orphans, counters = forests
    node, depth, deepest = nodes[v], label[v] * side, counters[u64(_DEPTH + (side < 0))]
    a, end, work = node.current if depth > 1 else first[v + 1], first[v + 1], 2
    while a < end and not (label[arcs[a].head] == label[v] - side) & (inward(arcs[a], side) > 0):
        a = u32(a + 1)
    if a == end:  # it goes deeper, so its children become orphans
        least, work = deepest, work + i64(end) - i64(first[v])
        for b in range(first[v], end):
            w = arcs[b].head
            other = i64(label[w]) * side
            if (other > 0) & (other < least) & (inward(arcs[b], side) > 0):
                least, a = other, b
            if other == depth + 1 and nodes[w].parent == v:
                end_of_ring = add_orphan(nodes, orphans, end_of_ring, w)
        if a == end:
            label[v] = 0
            return end_of_ring, work
        label[v] = side * (least + 1)
        if least + 1 == deepest:
            _enqueue(forests, v, side)
    node.parent, node.arc, node.current = arcs[a].head, a, a
    return end_of_ring, work


@inline
def _augment(graph: ResidualArrays, forests: Forests, v: int, side: int, amount: int) -> int:
    """Push `amount` between v and its root, and find parents for the orphans. Returns the work."""
    orphans = forests.orphans
    end, length = push_along(graph, forests.nodes, v, side, amount, orphans, 0)
    start, work = 0, 2 * length
    for i in range(end // 2):  # those nearest the root go first, since the others may hang on them
        orphans[i], orphans[end - 1 - i] = orphans[end - 1 - i], orphans[i]
    while start < end:
        end, more = _adopt(graph, forests, orphans[u64(start & (len(orphans) - 1))], side, end)
        start, work = start + 1, work + more
    return work


@kernel
def _make_roots(graph: ResidualArrays, forests: Forests, excluded: np.ndarray) -> None:
    first, _, excess = graph
    forests.counters[_DEPTH] = forests.counters[_DEPTH + 1] = 1
    for v in range(len(excess)):
        node = forests.nodes[v]
        node.parent, node.current = ROOT, first[v]
        node.flags = _EXCLUDED * (len(excluded) > 0 and excluded[v])
        forests.label[v] = 0 if node.flags else i64(excess[v] > 0) - i64(excess[v] < 0)
        if forests.label[v] != 0:
            _enqueue(forests, v, i64(forests.label[v]))


@inline
def _scan(graph: ResidualArrays, forests: Forests, v: int, side: int) -> int:
    """Take in the free neighbours of v, and push to those in the other forest. Returns the work."""
    first, arcs, _ = graph
    label, nodes = forests[:2]
    level, a, work = label[v], first[v], 0
    while a < first[v + 1] and label[v] == level:
        arc = arcs[a]
        w, amount = arc.head, i64(inward(arc, -side))
        if (amount > 0) & (label[w] * side < 0):
            amount = bottleneck(graph, nodes, w, -side, bottleneck(graph, nodes, v, side, amount))
            push(arcs, a, side * amount)
            for u, its_side in ((w, -side), (v, side)):
                work += _augment(graph, forests, u, its_side, amount)
            continue
        if (amount > 0) & (label[w] == 0) and not nodes[w].flags & _EXCLUDED:
            label[w], nodes[w].parent, nodes[w].arc, nodes[w].current = level + side, v, arc.mate, first[w]
            _enqueue(forests, w, side)
        a = u32(a + 1)
    return work


@kernel
def _grow(graph: ResidualArrays, forests: Forests, budget: int) -> bool:
    """Scan level after level, of whichever forest has cost less so far. Says whether the graph is solved."""
    first, arcs, _ = graph
    label, nodes, levels, _, counters = forests
    side, at, end = counters[_SIDE], counters[_AT], counters[_END]
    while budget > 0:
        if at == end:
            if counters[_WAITING] == 0 or counters[_WAITING + 1] == 0:
                return True
            which = i64(
                counters[_SCANNED] + counters[_WAITING] > counters[_SCANNED + 1] + counters[_WAITING + 1]
            )
            side, at, end = 1 - 2 * which, 0, counters[_WAITING + which]
            for i in range(end):
                levels[2, i] = levels[which, i]
                nodes[levels[2, i]].flags &= ~(_QUEUED << which)
            counters[_DEPTH + which] += 1
            counters[_SCANNED + which] += end
            counters[_WAITING + which] = 0
        if at + 16 < end:
            prefetch(first, levels[2, u64(at + 16)])
            prefetch(arcs, first[levels[2, u64(at + 8)]])
        v, at = levels[2, u64(at)], at + 1
        budget -= 2 + i64(first[v + 1]) - i64(first[v])
        if label[v] == side * (counters[u64(_DEPTH + (side < 0))] - 1):  # It may have moved since.
            budget -= _scan(graph, forests, v, side)
    counters[_SIDE], counters[_AT], counters[_END] = side, at, end
    return False


def search_trees(
    graph: ResidualArrays,
    label: np.ndarray,
    step: int,
    excluded: np.ndarray | None,
    most_levels: float = np.inf,
) -> Steps:
    """It gives up once the forests have `most_levels` together."""
    size, counters = len(label), np.zeros(9, np.int64)
    nodes, levels = np.empty(size, record_type("parent arc current flags")), np.empty((3, size), np.uint32)
    orphans = np.empty(1 << size.bit_length(), np.uint32)
    forests = Forests(np.empty(size, np.int32), nodes, levels, orphans, counters)
    _make_roots(graph, forests, np.empty(0, np.bool_) if excluded is None else excluded)
    while not _grow(graph, forests, step):
        if counters[_DEPTH] + counters[_DEPTH + 1] > most_levels:
            return False
        yield None
    return True
