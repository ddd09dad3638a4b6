"""First-in first-out push-relabel with frequent global relabelling.

The queue tells what will be read next, which suits networks of unit capacities and no locality.
"""

import numpy as np

from mpiapp.flow.solver.local.network import NONE, Network, Steps, push
from mpiapp.flow.solver.local.search import search
from mpiapp.jit import i64, kernel, prefetch, u64


@kernel
def _discharge(
    network: Network, label: np.ndarray, queue: np.ndarray, start: int, end: int, budget: int
) -> tuple[int, int, int]:
    """`queue` is a ring, whose length is a power of two. Returns its new ends, and the work done."""
    first, arcs, excess = network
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


def fifo(network: Network, label: np.ndarray, step: int, dead: np.ndarray | None) -> Steps:
    queue = np.empty(1 << len(label).bit_length(), np.uint32)
    while True:
        yield from search(network, label, step, dead=dead)
        active = np.flatnonzero((network.excess > 0) & (label != NONE))
        queue[: len(active)] = active
        start, end, until_relabel = 0, len(active), network.size * 3 // 4 + 1
        while until_relabel > 0:
            start, end, work = _discharge(network, label, queue, start, end, min(step, until_relabel))
            if start == end:
                return
            until_relabel -= work
            yield None
