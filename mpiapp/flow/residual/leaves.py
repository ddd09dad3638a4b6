"""Sweeps from the leaves of a spanning forest to its roots, for trees, paths and rings.

Labels rise one at a time, so on a long path the other algorithms take more than linear time. Here each vertex
in turn hands its excess to its parent, or draws its deficit from there, as far as the arc between them
allows. That solves a forest. The next sweep has its root at the last one's deepest leaf, so it breaks a cycle
elsewhere.
"""

import numpy as np

from mpiapp.flow import plan
from mpiapp.flow.residual.arrays import NONE, ResidualArrays, Steps, push
from mpiapp.jit import i64, kernel, u64

#: In place of the arc to a parent: a root, or an excluded vertex.
_NO_PARENT = NONE - 1


@kernel
def _sweep(graph: ResidualArrays, roots: np.ndarray, upward: np.ndarray, order: np.ndarray) -> None:
    """`upward` is NONE for the vertices to visit, and gets the arc from each to its parent.

    A tree's root is the last of its vertices among the `roots`.
    """
    first, arcs, excess = graph
    start = end = 0
    for i in range(len(roots) - 1, -1, -1):
        root = roots[u64(i)]
        if upward[root] == NONE:
            upward[root], order[u64(end)] = _NO_PARENT, root
            end += 1
        while start < end:
            v = order[u64(start)]
            start += 1
            for a in range(first[v], first[v + 1]):
                arc = arcs[a]
                if upward[arc.head] == NONE:
                    upward[arc.head], order[u64(end)] = arc.mate, arc.head
                    end += 1
    for i in range(end - 1, -1, -1):
        v = order[u64(i)]
        a = upward[v]
        if a != _NO_PARENT:
            amount = max(-i64(arcs[a].reverse), min(excess[v], i64(arcs[a].residual)))
            push(arcs, a, amount)
            excess[v] -= amount
            excess[arcs[a].head] += amount


def from_leaves(graph: ResidualArrays, label: np.ndarray, step: int, excluded: np.ndarray | None) -> Steps:
    """A sweep is not divided into steps. It never says that the graph is solved."""
    unvisited = np.full(len(label), NONE, np.uint32)
    if excluded is not None:
        unvisited[excluded] = _NO_PARENT
    order = np.flatnonzero(unvisited == NONE).astype(np.uint32)
    for _ in range(plan.SWEEPS):
        roots, order = order, np.empty_like(order)
        _sweep(graph, roots, unvisited.copy(), order)
        yield None
    return False
