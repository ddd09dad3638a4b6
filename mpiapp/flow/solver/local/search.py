"""Breadth-first search of the residual network, in bounded steps."""

from collections.abc import Generator, Iterator

import numpy as np

from mpiapp.flow.solver.local.network import NONE, Network
from mpiapp.jit import i64, kernel, prefetch, u32, u64

#: Arcs to a vertex.
DENSE = 12


def is_dense(network: Network) -> bool:
    """Whether a vertex finds a large frontier sooner than the frontier finds it."""
    return len(network.arcs) > DENSE * len(network.excess)


@kernel
def _spread(
    network: Network,
    forward: bool,
    seeds: np.ndarray,
    label: np.ndarray,
    queue: np.ndarray,
    cursor: tuple[int, int, int],
    horizon: int,
    budget: int,
) -> tuple[tuple[int, int, int], bool]:
    first, arcs, _ = network
    owned = len(queue) - 1
    seed, start, end = cursor
    while (seed < len(seeds) or start < end) and budget > 0:
        if start == end or (seed < len(seeds) and label[seeds[seed]] <= label[queue[u64(start)]]):
            u = seeds[u64(seed)]
            if label[u] >= horizon:
                break
            seed += 1
        else:
            if start + 16 < end:
                prefetch(first, queue[u64(start + 16)])
                ahead = queue[u64(start + 8)]
                prefetch(arcs, first[ahead])
                prefetch(arcs, first[ahead + 1] - 1)
            u = queue[u64(start)]
            if label[u] >= horizon:
                break
            start += 1
        distance = u32(label[u] + 1)
        budget -= 4 + i64(first[u + 1]) - i64(first[u])
        for a in range(first[u], first[u + 1]):
            arc = arcs[a]
            v = arc.head
            known = label[v]
            found = ((arc.residual if forward else arc.reverse) > 0) & (known > distance) & (v < owned)
            label[v] = distance if found else known
            queue[u64(end)] = v
            end += found
    return (seed, start, end), budget > 0


def spread(
    network: Network,
    forward: bool,
    seeds: np.ndarray,
    label: np.ndarray,
    queue: np.ndarray,
    step: int,
    horizon: int = NONE,
) -> Generator[None, None, tuple[np.ndarray, np.ndarray]]:
    """Lower the labels to the distances to the seeds (or, `forward`, from them), which are in label order.

    Only the first `len(queue) - 1` vertices can change, and only to labels up to the `horizon`. Returns those
    that do, as a part of `queue`, and the seeds from which to go on past the horizon.
    """
    cursor = 0, 0, 0
    while True:
        cursor, ended = _spread(network, forward, seeds, label, queue, cursor, horizon, step)
        if ended:
            seed, start, end = cursor
            return queue[:end], np.concatenate([seeds[seed:], queue[start:end]])
        yield


@kernel
def _look_back(network: Network, forward: bool, label: np.ndarray, distance: int, v: int, budget: int) -> int:
    """From v on, label the vertices that are next to the frontier at `distance`. Returns where it stopped."""
    first, arcs, _ = network
    while v < len(label) and budget > 0:
        if label[v] == NONE:
            for a in range(first[v], first[v + 1]):
                budget -= 1
                if (label[arcs[a].head] == distance) & (
                    (arcs[a].reverse if forward else arcs[a].residual) > 0
                ):
                    label[v] = distance + 1
                    break
        v += 1
    return v


def search(
    network: Network, label: np.ndarray, step: int, forward: bool = False, dead: np.ndarray | None = None
) -> Iterator[None]:
    """Label with the distance to a deficit or, `forward`, from an excess, on paths that avoid the `dead`."""
    size, frontier = len(label), network.excess > 0 if forward else network.excess < 0
    np.subtract(frontier, np.uint32(1), out=label)  # 0 or NONE
    if dead is not None:
        label[dead], frontier = 0, frontier & ~dead
    distance = 0
    if dead is None and is_dense(network):
        while 32 * np.count_nonzero(frontier) > size:
            v = 0
            while (v := _look_back(network, forward, label, distance, v, step)) < size:
                yield
            distance += 1
            frontier = label == distance
    seeds = np.flatnonzero(frontier).astype(np.uint32)
    yield from spread(network, forward, seeds, label, np.empty(size + 1, np.uint32), step)
    if dead is not None:
        label[dead] = NONE
