"""First-in first-out push-relabel, with frequent global relabelling.

See Goldberg and Tarjan, "A new approach to the maximum-flow problem" (1988). The queue tells which vertices
will be read next, so their memory can be fetched early. That suits graphs with no locality.
"""

import numpy as np

from mpiapp.flow import plan
from mpiapp.flow.residual.arrays import NONE, ResidualArrays, Steps, push
from mpiapp.flow.residual.search import search
from mpiapp.jit import i64, kernel, prefetch, u64


@kernel
def _discharge(
    graph: ResidualArrays, label: np.ndarray, queue: np.ndarray, start: int, end: int, budget: int
) -> tuple[int, int, int]:
    """`queue` is a ring, whose length is a power of two. Returns its new ends, and the work done."""
    first, arcs, excess = graph
    mask, work = len(queue) - 1, 0
    while start < end and work < budget:
        if start + 24 < end:
            far, near, nearest = (
                queue[u64((start + 24) & mask)],
                queue[u64((start + 12) & mask)],
                queue[u64((start + 4) & mask)],
            )
            prefetch(first, far)
            prefetch(excess, far)
            prefetch(label, far)
            prefetch(arcs, first[near])
            prefetch(arcs, first[near] + 3)
            for a in range(i64(first[nearest]), min(i64(first[nearest + 1]), first[nearest] + 8)):
                prefetch(label, arcs[a].head)
        # Discharge v: push along arcs that go down, and relabel it if excess is left.
        v = queue[u64(start & mask)]
        start += 1
        left, height = excess[v], i64(label[v])
        while left > 0 and height != NONE:
            lowest = NONE
            work += 4 + i64(first[v + 1]) - i64(first[v])
            for a in range(first[v], first[v + 1]):
                w = arcs[a].head
                offered = i64(label[w]) if arcs[a].residual > 0 else NONE
                if offered >= height:
                    lowest = min(lowest, offered)
                    continue
                amount, before = min(left, arcs[a].residual), excess[w]
                push(arcs, a, amount)
                left, excess[w] = left - amount, before + amount
                queue[u64(end & mask)] = w
                end += (before <= 0) & (before + amount > 0)
                if left == 0:
                    break
            if left > 0:
                height = lowest + 1 if lowest < len(excess) else NONE
        label[v], excess[v] = height, left
    return start, end, work


def fifo(graph: ResidualArrays, label: np.ndarray, step: int, excluded: np.ndarray | None) -> Steps:
    queue = np.empty(1 << len(label).bit_length(), np.uint32)
    while True:
        yield from search(graph, label, step, excluded=excluded)
        active = np.flatnonzero((graph.excess > 0) & (label != NONE))
        queue[: len(active)] = active
        start, end, until_relabel = 0, len(active), int(plan.FIFO_PASSES * graph.size) + 1
        while until_relabel > 0:
            start, end, work = _discharge(graph, label, queue, start, end, min(step, until_relabel))
            if start == end:
                return True
            until_relabel -= work
            yield None
