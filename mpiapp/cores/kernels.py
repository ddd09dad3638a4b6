"""The local work of peeling. `Peel` in state.py says what each array means."""

import numpy as np

from mpiapp.cores.state import HEAD, KEPT, LIVE, LOWEST, NEVER, ROUND, SCANNED, TAIL, WORK, Peel
from mpiapp.jit import i64, inline, kernel, prefetch, trailing_zeros, u32, u64

#: The removal order that a peel records: none, a round for each vertex, or a round for each onion layer.
UNORDERED, ORDERED, LAYERED = range(3)

#: The live list is scanned in stretches, so that on a mesh each stretch's cascade stays in the cache.
_STRETCH = 2048


@inline
def _scan(peel: Peel, level: int, gone: int, stop: int, tail: int) -> int:
    """Queue live vertices that are at or below the level, and keep the others. The queue must be empty."""
    remaining, live, queue, counters = peel.remaining, peel.live, peel.queue, peel.counters
    kept, lowest = counters[KEPT], counters[LOWEST]
    for i in range(u64(counters[SCANNED]), u64(stop)):
        prefetch(remaining, live[min(i + u64(32), u64(stop - 1))])
        vertex = live[i]
        degree = i64(remaining[vertex])
        live[u64(kept)] = queue[u64(tail)] = vertex
        kept += degree > level
        tail += (degree > gone) & (degree <= level)
        lowest = min(lowest, degree if degree > level else NEVER)
    counters[SCANNED], counters[KEPT], counters[LOWEST] = stop, kept, lowest
    return tail


@inline
def _remove(peel: Peel, weights: np.ndarray | None, begin: int, end: int, level: int, tail: int) -> int:
    """Take a vertex's arcs from its neighbours, and queue those that fall to the level."""
    neighbours, remaining, touched = peel.neighbours, peel.remaining, peel.touched
    for arc in range(begin, end):
        prefetch(remaining, neighbours[min(arc + u64(24), end - u64(1))])
        other = neighbours[arc]
        before = i64(remaining[other])
        after = before - (1 if weights is None else weights[arc])
        remaining[other] = after
        touched[u32(other >> 6)] |= u64(1) << u64(other & 63)
        if after == level if weights is None else (before > level) & (after <= level):
            peel.queue[u64(tail)] = other
            tail += 1
    return tail


@kernel
def cascade(
    peel: Peel,
    weights: np.ndarray | None,
    level: int,
    removal_order: int,
    together: bool,
    budget: int,
    counts: np.ndarray,
    messages: np.ndarray,
) -> None:
    """Remove the vertices that are at or below the level, or fall to it, for about `budget` arcs.

    Layers that other ranks take part in (`together`) must wait for their messages, so only one is removed.
    What the ghosts lost is left in `messages`, a row for each, grouped by owner as `counts` says.
    """
    offsets, neighbours, queue, counters = peel.offsets, peel.neighbours, peel.queue, peel.counters
    head, tail, this_round, work = counters[HEAD], counters[TAIL], counters[ROUND], 0
    gone = -1 if weights is None else -(1 << 62)  # This is below any live vertex's remaining degree.
    while work < budget and (head < tail or counters[SCANNED] < counters[LIVE]):
        if head == tail:
            stretch = counters[LIVE] if removal_order == LAYERED else _STRETCH
            tail = _scan(peel, level, gone, min(counters[LIVE], counters[SCANNED] + stretch), tail)
        layer_end = tail
        while head < layer_end:
            prefetch(offsets, queue[u64(min(head + 8, tail - 1))])
            soon = offsets[queue[u64(min(head + 4, tail - 1))]]
            for line in range(3):
                prefetch(neighbours, soon + 16 * line)
            vertex = queue[u64(head)]
            head += 1
            peel.core[vertex], peel.remaining[vertex] = level, gone
            if removal_order != UNORDERED:
                peel.rounds[vertex] = this_round
                this_round += removal_order == ORDERED
            begin, end = u64(offsets[vertex]), u64(offsets[u64(vertex) + u64(1)])
            work += 1 + i64(end - begin)
            tail = _remove(peel, weights, begin, end, level, tail)
        this_round += removal_order == LAYERED
        if removal_order == LAYERED and together:
            break
    counters[HEAD], counters[TAIL], counters[ROUND] = head, tail, this_round
    counters[WORK] += work
    for owner in range(len(counts)):
        counts[owner] = 0
    if work:
        counters[LOWEST] = level + 1
        _pack(peel, counts, messages)


@inline
def _pack(peel: Peel, counts: np.ndarray, messages: np.ndarray) -> None:
    remaining, touched, addresses = peel.remaining, peel.touched, peel.ghosts
    size, sent = len(peel.offsets) - 1, 0
    touched[size >> 6] &= ~((u64(1) << u64(size & 63)) - u64(1))
    for block in range(size >> 6, len(touched) - 32, 32):
        any_bits = u64(0)
        for word in range(32):
            any_bits |= touched[u64(block + word)]
        for word in range(block, block + 32 * (any_bits != 0)):
            bits, touched[u64(word)] = touched[u64(word)], 0
            while bits:
                messages[u64(sent), 0] = 64 * word + trailing_zeros(bits) - size
                bits &= bits - u64(1)
                sent += 1
    for i in range(sent):  # This pass has no branch, so that its cache misses overlap.
        soon = u32(messages[u64(min(i + 16, sent - 1)), 0])
        prefetch(remaining, size + soon)
        prefetch(addresses, 2 * soon)
        ghost = u32(messages[i, 0])
        counts[addresses[ghost, 0]] += 1
        messages[i, 0], messages[i, 1] = addresses[ghost, 1], -remaining[u64(size + ghost)]
        remaining[u64(size + ghost)] = 0


@kernel
def absorb(
    remaining: np.ndarray, queue: np.ndarray, counters: np.ndarray, messages: np.ndarray, level: int
) -> int:
    """Apply what other ranks' removals took. Returns a lower bound on the remaining degrees here."""
    tail = counters[TAIL]
    for i in range(len(messages)):
        prefetch(remaining, messages[u64(min(i + 24, len(messages) - 1)), 0])
        vertex = u32(messages[i, 0])
        before = i64(remaining[vertex])
        after = before - messages[i, 1]
        remaining[vertex] = after
        if (before > level) & (after <= level):
            queue[u64(tail)] = vertex
            tail += 1
    counters[TAIL] = tail
    if len(messages):
        counters[LOWEST] = level + 1
    if counters[HEAD] < tail or counters[SCANNED] < counters[LIVE]:
        return level
    return counters[LOWEST] if tail < len(queue) - 1 else NEVER
