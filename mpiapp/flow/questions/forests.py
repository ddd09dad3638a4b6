"""Two search forests that outlast a solve, so that a small change costs only the work near it.

This is the method of Boykov and Kolmogorov (2004), with the repairs of Kohli and Torr, "Dynamic graph cuts
for efficient inference in Markov random fields" (2007). The trees of `residual/searchtrees.py` are much
alike, but they rest on exact depths, which a change would spoil. So the two share only `treepaths.py`.

The roots of one forest are the vertices with an excess, and those of the other have a deficit. Invariant: a
residual arc leaves the first forest, or enters the second, only at a vertex that is in the queue. So once
that is empty the graph is solved, and the forests are the smallest source side and the smallest sink side.

A terminal is in neither forest. All arcs out of a source are kept full, and all into a sink, so no search
meets one. Its own excess counts again once it is a terminal no longer.
"""

from typing import NamedTuple

import numpy as np

from mpiapp.flow.residual.arrays import NONE, ResidualArrays, push
from mpiapp.flow.residual.treepaths import ORPHAN, ROOT, add_orphan, bottleneck, inward, push_along
from mpiapp.jit import i64, inline, kernel, u32, u64

#: A vertex's `side` is 1 in the excesses' forest and -1 in the deficits'; else 0, or one of these.
SOURCE, SINK = 2, -2
#: The entries of `KeptForests.counters`: where the queue and the orphans start and end, and the clock.
_QUEUE, _ORPHANS, _CLOCK = 0, 2, 4
#: The `arc` leads to the `parent`. At the time `checked`, the vertex had a root at that `depth`.
_NODE = np.dtype([("parent", "u4"), ("arc", "u4"), ("depth", "u4"), ("queued", "u4"), ("checked", "i8")])


class KeptForests(NamedTuple):
    side: np.ndarray
    nodes: np.ndarray
    #: Two rings, whose length is a power of two.
    queue: np.ndarray
    orphans: np.ndarray
    counters: np.ndarray


def empty_forests(vertices: int) -> KeptForests:
    queue, orphans = np.empty((2, 1 << vertices.bit_length()), np.uint32)
    return KeptForests(
        np.zeros(vertices, np.int8), np.zeros(vertices, _NODE), queue, orphans, np.zeros(5, np.int64)
    )


@inline
def _pop(ring: np.ndarray, counters: np.ndarray, which: int) -> int:
    counters[which] += 1
    return ring[u64((counters[which] - 1) & (len(ring) - 1))]


@inline
def _enqueue(forests: KeptForests, v: int) -> None:
    if not forests.nodes[v].queued:
        forests.nodes[v].queued = 1
        forests.queue[u64(forests.counters[_QUEUE + 1] & (len(forests.queue) - 1))] = v
        forests.counters[_QUEUE + 1] += 1


@inline
def _orphan(forests: KeptForests, v: int) -> None:
    counters = forests.counters
    counters[_ORPHANS + 1] = add_orphan(forests.nodes, forests.orphans, counters[_ORPHANS + 1], v)


@inline
def _leave(graph: ResidualArrays, forests: KeptForests, v: int) -> None:
    """Take v out of its forest.

    Its children become orphans, and whoever could take it back must look again.
    """
    first, arcs, _ = graph
    side, forests.side[v] = forests.side[v], 0
    for a in range(first[v], first[v + 1]):
        w = arcs[a].head
        if forests.side[w] == side:
            if inward(arcs[a], side) > 0:
                _enqueue(forests, w)
            if forests.nodes[w].parent == v:
                _orphan(forests, w)


@inline
def _fill(graph: ResidualArrays, forests: KeptForests, v: int, a: int) -> None:
    """Fill arc a from v, or its mate, if that leaves a source or enters a sink.

    Both ends are then touched.
    """
    _, arcs, excess = graph
    w = arcs[a].head
    slope = int(forests.side[v] / 2) - int(forests.side[w] / 2)
    amount = arcs[a].residual if slope > 0 else -arcs[a].reverse if slope < 0 else 0
    push(arcs, a, amount)
    excess[v] -= amount
    excess[w] += amount
    _enqueue(forests, v)
    _enqueue(forests, w)


@kernel
def set_roles(graph: ResidualArrays, forests: KeptForests, vertices: np.ndarray, roles: np.ndarray) -> None:
    """Make each vertex a SOURCE, a SINK or, with 0, no terminal."""
    for i in range(len(vertices)):
        if abs(forests.side[vertices[i]]) == 1:
            _leave(graph, forests, vertices[i])
        forests.side[vertices[i]] = roles[i]
    for v in vertices:
        _enqueue(forests, v)
        for a in range(graph.first[v], graph.first[v + 1]):
            _fill(graph, forests, v, a)


@kernel
def touch_arcs(graph: ResidualArrays, forests: KeptForests, tails: np.ndarray, changed: np.ndarray) -> None:
    """These arcs have other capacities now."""
    for i in range(len(changed)):
        _fill(graph, forests, tails[i], changed[i])


@kernel
def clear(graph: ResidualArrays, forests: KeptForests) -> None:
    """Keep only the terminals, and touch the vertices that will be roots."""
    forests.counters[:_CLOCK] = 0
    for v in range(len(forests.side)):
        forests.nodes[v].queued = 0
        if abs(forests.side[v]) < 2:
            forests.side[v] = 0
            if graph.excess[v]:
                _enqueue(forests, v)


@kernel
def repair(graph: ResidualArrays, forests: KeptForests) -> None:
    """Of the touched vertices, which are in the queue, make roots and orphans as is now due."""
    _, arcs, excess = graph
    sides, nodes, queue, _, counters = forests
    counters[_CLOCK] += 1
    for place in range(counters[_QUEUE], counters[_QUEUE + 1]):
        v = queue[u64(place & (len(queue) - 1))]
        node, side, sign = nodes[v], sides[v], i64(excess[v] > 0) - i64(excess[v] < 0)
        if sign and abs(side) < 2:
            if side == -sign:
                _leave(graph, forests, v)
            sides[v], node.parent, node.depth, node.checked = sign, ROOT, 1, counters[_CLOCK]
        elif abs(side) != 1 or node.parent == ORPHAN:
            continue
        elif node.parent == ROOT or inward(arcs[node.arc], side) == 0:
            _orphan(forests, v)


@inline
def _depth(nodes: np.ndarray, v: int, now: int) -> tuple[int, int]:
    """The depth of v, or 0 if it hangs on an orphan; and the work. A way to a root is marked as checked."""
    u, steps = v, 0
    while nodes[u].checked != now and nodes[u].parent < ROOT:
        u, steps = nodes[u].parent, steps + 1
    if nodes[u].parent == ORPHAN:
        return 0, steps
    depth = steps + (1 if nodes[u].parent == ROOT else i64(nodes[u].depth))
    for left in range(depth, depth - steps, -1):
        nodes[v].depth, nodes[v].checked, v = left, now, nodes[v].parent
    return depth, steps


@inline
def _adopt(graph: ResidualArrays, forests: KeptForests, v: int) -> int:
    """Give an orphan the parent that is nearest to a root, or take it out. Returns the work."""
    first, arcs, _ = graph
    sides, nodes, now = forests.side, forests.nodes, forests.counters[_CLOCK]
    node, side, least, work = nodes[v], sides[v], i64(NONE), 4 + i64(first[v + 1]) - i64(first[v])
    if abs(side) != 1 or node.parent != ORPHAN:
        return 1
    for a in range(first[v], first[v + 1]):
        if (sides[arcs[a].head] == side) & (inward(arcs[a], side) > 0):
            depth, steps = _depth(nodes, arcs[a].head, now)
            work += steps
            if 0 < depth < least:
                least, node.arc = depth, a
    if least == NONE:
        _leave(graph, forests, v)
    else:
        node.parent, node.depth, node.checked = arcs[node.arc].head, least + 1, now
    return work


@kernel
def grow(graph: ResidualArrays, forests: KeptForests, budget: int) -> bool:
    """Go on from a `repair`, for about so much work. Says whether the graph is solved."""
    first, arcs, _ = graph
    sides, nodes, queue, orphans, counters = forests
    v = a = end = u32(0)
    side = 0
    while True:
        while counters[_ORPHANS] < counters[_ORPHANS + 1] and budget > 0:
            budget -= _adopt(graph, forests, _pop(orphans, counters, _ORPHANS))
        if budget <= 0:
            if a < end:
                _enqueue(forests, v)
            return False
        while a == end or sides[v] != side:
            if counters[_QUEUE] == counters[_QUEUE + 1]:
                return True
            v = _pop(queue, counters, _QUEUE)
            nodes[v].queued, side = 0, i64(sides[v])
            a, end = first[v], first[v + 1] if abs(side) == 1 else first[v]
            budget -= 4 + i64(end) - i64(a)
        node = nodes[v]
        while a < end:
            if inward(arcs[a], -side) > 0:
                w = arcs[a].head
                if sides[w] == -side:
                    amount = bottleneck(graph, nodes, v, side, i64(inward(arcs[a], -side)))
                    amount = bottleneck(graph, nodes, w, -side, amount)
                    push(arcs, a, side * amount)
                    for u, its_side in ((v, side), (w, -side)):
                        counters[_ORPHANS + 1], length = push_along(
                            graph, nodes, u, its_side, amount, orphans, counters[_ORPHANS + 1]
                        )
                        budget -= 3 * length
                    counters[_CLOCK] += 1
                    break
                child = nodes[w]
                if sides[w] == 0:
                    _enqueue(forests, w)
                is_nearer = (
                    (sides[w] == side) & (child.checked <= node.checked) & (child.depth > node.depth + 1)
                )
                if sides[w] == 0 or is_nearer:
                    sides[w], child.parent, child.arc = side, v, arcs[a].mate
                    child.depth, child.checked = node.depth + 1, node.checked
            a = u32(a + 1)
