"""Distributed searches along arcs, which any rank may hold. Results are a bool by vertex, in blocks."""

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.jit import kernel
from mpiapp.shards.gathering import can_gather, gathering_pays
from mpiapp.shards.grouping import ByTail
from mpiapp.shards.transfer import respread, sums_at

#: The seconds that it takes to send an arc to rank 0 and to group it there.
_GATHER_AN_ARC = 25e-9
#: So many supersteps are not counted as thin, since most searches end within them.
_FEW_SUPERSTEPS = 32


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


def _signal(
    world: World, arcs: ByTail, heads: np.ndarray, needed: np.ndarray, fits: bool, control: Control
) -> np.ndarray | None:
    """As `_close`, for the vertices that `arcs` gives this rank; None if it `fits` and gathering pays."""
    world.reserve(12 * arcs.first[-1] + 4 * len(heads) + 24 * len(needed), "a search")
    start, heads, count = arcs.own.start, arcs.send(heads), world.total(len(heads))
    signalled = (start + np.flatnonzero(needed == 0)).astype(np.uint32)
    missing, thin_supersteps = np.maximum(needed, 1, dtype=np.int64), -_FEW_SUPERSTEPS
    stack, outbox = np.empty(len(needed), np.uint32), np.empty(len(heads), np.uint32)
    while not (fits and gathering_pays(thin_supersteps, count, _GATHER_AN_ARC)):
        sent = _cascade(arcs.first, heads, start, missing, signalled, stack, outbox)
        busy, pause = world.end_superstep(np.array([sent, control.wants_pause()], np.int64))
        if not busy:
            return missing <= 0
        if pause:
            control.pause("search", None)
        remote = np.sort(outbox[:sent])
        signalled = world.exchange(remote, np.diff(np.searchsorted(remote, arcs.starts)))[0]
        thin_supersteps += 1
    return None


def _close(
    world: World, vertices: int, arcs: tuple, needed: np.ndarray, memory_limit: int, control: Control
) -> np.ndarray:
    """The smallest set that holds each vertex with at least its `needed` arcs from the set.

    `arcs` are tails and heads. A path takes a superstep for each change of rank. Once gathering pays, the
    search starts again on one rank, if it fits there.
    """
    tails, heads = arcs
    fits = can_gather(world, vertices, len(tails), memory_limit)
    found = _signal(world, ByTail(world, vertices, tails, gathered=False), heads, needed, fits, control)
    if found is None:
        gathered = ByTail(world, vertices, tails, gathered=True)
        found = _signal(world, gathered, heads, world.gatherv(needed), False, control)
        found = respread(world, found, len(needed))
    return found


def reached(
    world: World,
    vertices: int,
    tails: np.ndarray,
    heads: np.ndarray,
    starts: np.ndarray,
    memory_limit: int,
    control: Control,
) -> np.ndarray:
    """The vertices with a path from one for which `starts` is true."""
    return _close(world, vertices, (tails, heads), ~starts, memory_limit, control)


def leads_to_cycle(
    world: World, vertices: int, tails: np.ndarray, heads: np.ndarray, memory_limit: int, control: Control
) -> np.ndarray:
    """The vertices that are left when those with no outgoing arc are removed, again and again."""
    return ~_close(world, vertices, (heads, tails), sums_at(world, vertices, tails), memory_limit, control)
