"""Breadth-first search of the residual network."""

import numpy as np

from mpiapp.flow.solver.local.network import NONE, Network
from mpiapp.jit import kernel, prefetch, u32, u64


@kernel
def spread(network: Network, forward: bool, seeds: np.ndarray, label: np.ndarray, queue: np.ndarray) -> int:
    """Lower the labels to the distances to the seeds (or, `forward`, from them), which are in label order.

    Only the first `len(queue) - 1` vertices can change. Lists those that do in `queue`; returns their number.
    """
    first, arcs, _ = network
    owned = len(queue) - 1
    seed = start = end = 0
    while seed < len(seeds) or start < end:
        if start == end or (seed < len(seeds) and label[seeds[seed]] <= label[queue[u64(start)]]):
            u = seeds[u64(seed)]
            seed += 1
        else:
            if start + 16 < end:
                prefetch(first, queue[u64(start + 16)])
                prefetch(arcs, first[queue[u64(start + 8)]])
            u = queue[u64(start)]
            start += 1
        distance = u32(label[u] + 1)
        for a in range(first[u], first[u + 1]):
            arc = arcs[a]
            v = arc.head
            known = label[v]
            found = ((arc.residual if forward else arc.reverse) > 0) & (known > distance) & (v < owned)
            label[v] = distance if found else known
            queue[u64(end)] = v
            end += found
    return end


def distances(network: Network, forward: bool = False, dead: np.ndarray | None = None) -> np.ndarray:
    """Each vertex's distance to a deficit or, `forward`, from an excess, on paths that avoid the `dead`."""
    excess = network.excess
    is_seed = excess > 0 if forward else excess < 0
    label = np.subtract(is_seed if dead is None else is_seed | dead, np.uint32(1))  # 0 or NONE
    seeds = np.flatnonzero(is_seed if dead is None else is_seed & ~dead).astype(np.uint32)
    spread(network, forward, seeds, label, np.empty(len(excess) + 1, np.uint32))
    if dead is not None:
        label[dead] = NONE
    return label
