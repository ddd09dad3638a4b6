"""Distributed searches along arcs, which any rank may hold. Results are a bool by vertex, in blocks."""

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.control import Control
from mpiapp.flow.columns import own_vertices, sums_at
from mpiapp.flow.grouping import group_by
from mpiapp.jit import kernel
from mpiapp.shards.partition import Partition


@kernel
def _cascade(
    first: np.ndarray,
    heads: np.ndarray,
    start: int,
    missing: np.ndarray,
    signalled: np.ndarray,
    stack: np.ndarray,
    outbox: np.ndarray,
) -> int:
    """Count each signal. A vertex that misses no more signals its heads; returns how many are remote."""
    top = sent = 0
    for position in signalled:
        missing[position - start] -= 1
        if missing[position - start] == 0:
            stack[top] = position - start
            top += 1
    while top:
        top -= 1
        vertex = stack[top]
        for arc in range(first[vertex], first[vertex + 1]):
            head = heads[arc] - start
            if head < 0 or head >= len(missing):
                outbox[sent] = heads[arc]
                sent += 1
                continue
            missing[head] -= 1
            if missing[head] == 0:
                stack[top] = head
                top += 1
    return sent


def _close(
    world: World, vertices: int, tails: np.ndarray, heads: np.ndarray, needed: np.ndarray, control: Control
) -> np.ndarray:
    """The smallest set that holds each vertex with at least its `needed` arcs from the set."""
    blocks, own = Partition("block", vertices, world.size), own_vertices(world, vertices)
    route = Route(world, blocks.locate(tails)[0])
    first, order = group_by(route.send(tails), own)
    heads = route.send(heads)[order]
    signalled = (own.start + np.flatnonzero(needed == 0)).astype(np.uint32)
    missing = np.maximum(needed, 1).astype(np.int64)
    stack, outbox = np.empty(len(own), np.uint32), np.empty(len(heads), np.uint32)
    while True:
        sent = _cascade(first, heads, own.start, missing, signalled, stack, outbox)
        busy, pause = world.end_superstep(np.array([sent, control.wants_pause()], np.int64))
        if not busy:
            return missing <= 0
        if pause:
            control.pause("search", None)
        remote = np.sort(outbox[:sent])
        signalled = world.exchange(remote, np.diff(np.searchsorted(remote, blocks.starts)))[0]


def reached(
    world: World, vertices: int, tails: np.ndarray, heads: np.ndarray, starts: np.ndarray, control: Control
) -> np.ndarray:
    """The vertices with a path from one for which `starts` is true."""
    return _close(world, vertices, tails, heads, (~starts).astype(np.int64), control)


def leads_to_cycle(
    world: World, vertices: int, tails: np.ndarray, heads: np.ndarray, control: Control
) -> np.ndarray:
    """The vertices that are left when those with no outgoing arc are removed, again and again."""
    return ~_close(world, vertices, heads, tails, sums_at(world, vertices, tails), control)
