"""The local work of peeling. `Peel` in state.py says what each array means."""

import numpy as np

from mpiapp.cores.state import CLOCK, HEAD, LIVE, LOWEST, NEVER, TAIL, WORK, Peel
from mpiapp.jit import i64, inline, kernel, prefetch, u32, u64

#: How removals are stamped: not at all, one by one (a removal order), or a round at a time (onion layers).
UNTIMED, ORDERED, LAYERED = range(3)


@inline
def _start_level(peel: Peel, level: int) -> None:
    """Queue the live vertices that are at or below the level, and shorten the live list to the others."""
    remaining, core, live, queue, counters = peel.remaining, peel.core, peel.live, peel.queue, peel.counters
    kept, tail, lowest, last = 0, counters[TAIL], NEVER, counters[LIVE] - 1
    for i in range(last + 1):
        vertex = live[i]
        degree, present = i64(remaining[vertex]), core[vertex] < 0
        live[u64(kept)] = queue[u64(tail)] = vertex
        kept += degree > level
        tail += present & (degree <= level)
        lowest = min(lowest, degree if degree > level else NEVER)
    counters[LIVE], counters[TAIL], counters[LOWEST] = kept, tail, lowest


@kernel
def cascade(
    peel: Peel,
    weights: np.ndarray | None,
    level: int,
    fresh: bool,
    timing: int,
    together: bool,
    budget: int,
    counts: np.ndarray,
    messages: np.ndarray,
) -> None:
    """Remove the queued vertices, and those that this brings down to the level, for about `budget` arcs.

    Layers that other ranks take part in (`together`) must wait for their messages, so only one is removed.
    What the ghosts lost is left in `messages`, a row for each, grouped by owner as `counts` says.
    """
    offsets, neighbours, remaining, queue = peel.offsets, peel.neighbours, peel.remaining, peel.queue
    touched, counters = peel.touched, peel.counters
    if fresh:
        _start_level(peel, level)
    size, clock, work, ghosts = len(offsets) - 1, counters[CLOCK], 0, 0
    head, tail = counters[HEAD], counters[TAIL]
    while True:
        layer_end = tail
        while head < layer_end and (work < budget or timing == LAYERED):
            vertex = queue[u64(head)]
            prefetch(offsets, queue[u64(min(head + 12, tail - 1))])
            prefetch(neighbours, offsets[queue[u64(min(head + 6, tail - 1))]])
            head += 1
            peel.core[vertex] = level
            if timing != UNTIMED:
                peel.stamp[vertex] = clock
                clock += timing == ORDERED
            begin, end = u64(offsets[vertex]), u64(offsets[u64(vertex) + u64(1)])
            work += 1 + i64(end - begin)
            for arc in range(begin, end):
                # No branches: the lists always take the neighbour, and keep it only if it counts.
                other = neighbours[arc]
                before = i64(remaining[other])
                after = before - (1 if weights is None else weights[arc])
                remaining[other] = after
                queue[u64(tail)] = touched[u64(ghosts)] = other
                if weights is None:
                    tail += after == level
                    ghosts += before == 0
                else:
                    tail += (before > level) & (after <= level)
                    ghosts += (other >= size) & (before == 0) & (after != 0)
        clock += timing == LAYERED
        if head == tail or work >= budget or (timing == LAYERED and together):
            break
    counters[HEAD], counters[TAIL], counters[CLOCK] = head, tail, clock
    counters[WORK] += work
    if work:
        counters[LOWEST] = level + 1
    _pack(peel, ghosts, counts, messages)


@inline
def _pack(peel: Peel, ghosts: int, counts: np.ndarray, messages: np.ndarray) -> None:
    remaining, touched, addresses, cursors = peel.remaining, peel.touched, peel.ghosts, peel.cursors
    size = len(peel.offsets) - 1
    for owner in range(len(counts)):
        counts[owner] = 0
    for i in range(ghosts):
        counts[addresses[u32(touched[i] - size), 0]] += 1
    total = 0
    for owner in range(len(counts)):
        cursors[owner] = total
        total += counts[owner]
    for i in range(ghosts):
        ghost = touched[i]
        owner, number = addresses[u32(ghost - size), 0], addresses[u32(ghost - size), 1]
        at = u64(cursors[owner])
        cursors[owner] += 1
        messages[at, 0], messages[at, 1] = number, -remaining[ghost]
        remaining[ghost] = 0


@kernel
def absorb(
    remaining: np.ndarray, queue: np.ndarray, counters: np.ndarray, messages: np.ndarray, level: int
) -> int:
    """Apply what other ranks' removals took. Returns a lower bound on the remaining degrees here."""
    tail = counters[TAIL]
    for i in range(len(messages)):
        vertex = u32(messages[i, 0])
        before = i64(remaining[vertex])
        after = before - messages[i, 1]
        remaining[vertex] = after
        queue[u64(tail)] = vertex
        tail += (before > level) & (after <= level)
    counters[TAIL] = tail
    if len(messages):
        counters[LOWEST] = level + 1
    if counters[HEAD] < tail:
        return level
    return counters[LOWEST] if tail < len(queue) - 1 else NEVER
