"""The path between a vertex and its root, in a forest of search trees.

`side` is 1 in the forest whose roots have an excess, and -1 in the one whose roots have a deficit. A node has
its `parent`, and the `arc` that leads to it.
"""

import numpy as np

from mpiapp.flow.residual.arrays import NONE, ResidualArrays, push
from mpiapp.jit import inline, u64

#: In place of a parent.
ORPHAN, ROOT = NONE, NONE - 1


@inline
def inward(arc: np.record, side: int) -> int:
    """The room on this arc if its head were the parent of its tail."""
    return arc.reverse if side > 0 else arc.residual


@inline
def bottleneck(graph: ResidualArrays, nodes: np.ndarray, v: int, side: int, amount: int) -> int:
    """How much of `amount` can pass between v and its root."""
    while nodes[v].parent != ROOT:
        v, amount = nodes[v].parent, min(amount, inward(graph.arcs[nodes[v].arc], side))
    return min(amount, side * graph.excess[v])


@inline
def add_orphan(nodes: np.ndarray, orphans: np.ndarray, end: int, v: int) -> int:
    """`orphans` is a ring, whose length is a power of two. Returns its new end."""
    nodes[v].parent, orphans[u64(end & (len(orphans) - 1))] = ORPHAN, v
    return end + 1


@inline
def push_along(
    graph: ResidualArrays, nodes: np.ndarray, v: int, side: int, amount: int, orphans: np.ndarray, end: int
) -> tuple[int, int]:
    """Whatever the push cuts off becomes an orphan.

    Returns the new end of their ring, and the path's arcs.
    """
    length = 0
    while nodes[v].parent != ROOT:
        parent, a = nodes[v].parent, nodes[v].arc
        push(graph.arcs, a, -side * amount)
        if inward(graph.arcs[a], side) == 0:
            end = add_orphan(nodes, orphans, end, v)
        v, length = parent, length + 1
    graph.excess[v] -= side * amount
    return add_orphan(nodes, orphans, end, v) if graph.excess[v] == 0 else end, length
