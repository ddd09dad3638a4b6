"""Breadth-first search of a residual graph, in bounded steps.

A search goes against the arcs from the deficits, or along them `from_excess`. In a dense graph, a frontier
with a large share of the arcs is searched bottom-up, as in Beamer, Asanovic and Patterson,
"Direction-optimizing breadth-first search" (2012).
"""

from collections.abc import Generator, Iterator

import numpy as np

from mpiapp.flow import plan
from mpiapp.flow.residual.arrays import NONE, ResidualArrays
from mpiapp.jit import i64, kernel, prefetch, u32, u64


@kernel
def _spread(
    graph: ResidualArrays,
    from_excess: bool,
    seeds: np.ndarray,
    label: np.ndarray,
    queue: np.ndarray,
    cursor: tuple[int, int, int],
    horizon: int,
    budget: int,
) -> tuple[tuple[int, int, int], bool]:
    """Take the lower of the next seed and the queue's head, and scan it.

    Returns the cursor, and if it ended.
    """
    first, arcs, _ = graph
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
            found = ((arc.residual if from_excess else arc.reverse) > 0) & (known > distance) & (v < owned)
            label[v] = distance if found else known
            queue[u64(end)] = v
            end += found
    return (seed, start, end), budget > 0


def spread(
    graph: ResidualArrays,
    from_excess: bool,
    seeds: np.ndarray,
    label: np.ndarray,
    queue: np.ndarray,
    step: int,
    horizon: int = NONE,
) -> Generator[None, None, tuple[np.ndarray, np.ndarray]]:
    """Lower the labels to the distances to the seeds, or from them. The seeds are in order of label.

    Only the first `len(queue) - 1` vertices can change, and only to labels up to the `horizon`. Returns those
    that do, as a part of `queue`, and the seeds from which to go on past the horizon.
    """
    cursor = 0, 0, 0
    while True:
        cursor, ended = _spread(graph, from_excess, seeds, label, queue, cursor, horizon, step)
        if ended:
            seed, start, end = cursor
            return queue[:end], np.concatenate([seeds[seed:], queue[start:end]])
        yield


@kernel
def _bottom_up(
    graph: ResidualArrays, from_excess: bool, label: np.ndarray, distance: int, v: int, budget: int
) -> int:
    """From v on, label the vertices that are next to the frontier at `distance`. Returns where it stopped."""
    first, arcs, _ = graph
    while v < len(label) and budget > 0:
        if label[v] == NONE:
            for a in range(first[v], first[v + 1]):
                budget -= 1
                if (label[arcs[a].head] == distance) & (
                    (arcs[a].reverse if from_excess else arcs[a].residual) > 0
                ):
                    label[v] = distance + 1
                    break
        v += 1
    return v


@kernel
def _degree_sum(first: np.ndarray, vertices: np.ndarray) -> int:
    total = 0
    for i in range(len(vertices)):
        total += i64(first[vertices[i] + 1]) - i64(first[vertices[i]])
    return total


def search(
    graph: ResidualArrays,
    label: np.ndarray,
    step: int,
    from_excess: bool = False,
    excluded: np.ndarray | None = None,
) -> Iterator[None]:
    """Label with the distance to a deficit, or from an excess, on paths that avoid the `excluded`."""
    size, frontier = len(label), graph.excess > 0 if from_excess else graph.excess < 0
    np.subtract(frontier, np.uint32(1), out=label)  # 0 or NONE
    if excluded is not None:
        label[excluded], frontier = 0, frontier & ~excluded
    seeds, queue = frontier.nonzero()[0].astype(np.uint32), np.empty(size + 1, np.uint32)
    unexplored = len(graph.arcs)
    for distance in range(
        plan.BOTTOM_UP_LEVELS if excluded is None and unexplored > plan.DENSE * size else 0
    ):
        leaving = _degree_sum(graph.first, seeds)
        unexplored -= leaving
        if leaving > plan.BOTTOM_UP_SHARE * (unexplored + 4 * size):
            v = 0
            while (v := _bottom_up(graph, from_excess, label, distance, v, step)) < size:
                yield
            seeds = np.flatnonzero(label == distance + 1).astype(np.uint32)
        elif len(seeds):
            _, seeds = yield from spread(graph, from_excess, seeds, label, queue, step, distance + 1)
    yield from spread(graph, from_excess, seeds, label, queue, step)
    if excluded is not None:
        label[excluded] = NONE
