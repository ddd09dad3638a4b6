"""The local work of peeling. `Peel` in state.py says what each array means."""

import numpy as np

from mpiapp.cores.state import (
    HEAD,
    KEPT,
    LIVE,
    LOWEST,
    NEVER,
    ROUND,
    SCANNED,
    SHORT_LIST,
    TAIL,
    WORK,
    Peel,
    level_for,
    start_level,
)
from mpiapp.jit import copy_run, i64, inline, kernel, prefetch, trailing_zeros, u32, u64
from mpiapp.shards.adjacency import CACHED

#: The removal order that a peel records: none, a round for each vertex, or a round for each onion layer.
UNORDERED, ORDERED, LAYERED = range(3)

#: The live list is scanned in stretches, so that on a mesh each stretch's cascade stays in the cache.
_STRETCH = 2048

# A rank that peels alone goes on to the next level just as the driver does.
_level_for, _start_level = inline(level_for), inline(start_level)


@inline
def _scan(peel: Peel, level: int, gone: int, stop: int, tail: int) -> int:
    """Queue live vertices that are at or below the level, and keep the others. The queue must be empty."""
    remaining, live, queue, counters = peel.remaining, peel.live, peel.queue, peel.counters
    kept, lowest = counters[KEPT], counters[LOWEST]
    for i in range(u64(counters[SCANNED]), u64(stop)):
        if len(remaining) > CACHED:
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
def _decrement(
    peel: Peel, is_batch: bool, weights: np.ndarray | None, begin: int, end: int, level: int, tail: int
) -> int:
    """Take arcs from the vertices that they lead to, and queue those that fall to the level."""
    remaining, touched, queue = peel.remaining, peel.touched, peel.queue
    others = peel.batch if is_batch else peel.neighbours
    is_large, has_ghosts = len(remaining) > CACHED, len(peel.ghosts) > 0
    for arc in range(u64(begin), u64(end)):
        if is_large:
            prefetch(remaining, others[min(arc + u64(24), u64(end - 1))])
        other = others[arc]
        before = i64(remaining[other])
        after = before - (1 if weights is None else weights[arc])
        remaining[other] = after
        falls = after == level if weights is None else (before > level) & (after <= level)
        if falls or is_batch:  # Many fall in a batch, too many for a branch to be predicted.
            queue[u64(tail)] = other
            tail += falls
        if has_ghosts:
            touched[u32(other >> 6)] |= u64(1) << u64(other & 63)
    return tail


@inline
def _remove(
    peel: Peel, weights: np.ndarray | None, head: int, stop: int, level: int, tail: int
) -> tuple[int, int]:
    """Take the arcs of the queue's vertices from `head` up to `stop`. Returns the new tail, and the work.

    A loop over each short list would mostly end in a mispredicted branch. So those are copied end to end into
    a batch, SHORT_LIST entries at a time whatever their length, and the batch takes one loop.
    """
    offsets, neighbours, queue, batch = peel.offsets, peel.neighbours, peel.queue, peel.batch
    size, filled, work = len(offsets) - 1, 0, 0
    for at in range(head, stop):
        if tail == size and not len(peel.ghosts):  # All are queued, as the whole innermost core soon is.
            break
        prefetch(offsets, queue[u64(min(at + 16, tail - 1))])
        soon = offsets[queue[u64(min(at + 8, tail - 1))]]
        prefetch(neighbours, soon)
        prefetch(neighbours, soon + 15)
        vertex = queue[u64(at)]
        begin, end = offsets[vertex], offsets[u64(vertex) + u64(1)]
        work += end - begin
        if weights is None and (end - begin <= SHORT_LIST) & (begin + SHORT_LIST <= len(neighbours)):
            copy_run(batch, filled, neighbours, begin, SHORT_LIST)
            filled += end - begin
            if filled > len(batch) - SHORT_LIST:
                tail, filled = _decrement(peel, True, None, 0, filled, level, tail), 0
        else:
            tail = _decrement(peel, False, weights, begin, end, level, tail)
    return _decrement(peel, True, None, 0, filled, level, tail), work


@inline
def _peel_level(
    peel: Peel, weights: np.ndarray | None, level: int, removal_order: int, together: bool, budget: int
) -> int:
    """Remove the vertices that are at or below the level, or fall to it. Returns the work."""
    queue, counters = peel.queue, peel.counters
    head, tail, this_round, work = counters[HEAD], counters[TAIL], counters[ROUND], 0
    gone = -1 if weights is None else -(1 << 62)  # This is below any live vertex's remaining degree.
    while work < budget and (head < tail or counters[SCANNED] < counters[LIVE]):
        if head == tail:
            stretch = counters[LIVE] if removal_order == LAYERED else _STRETCH
            tail = _scan(peel, level, gone, min(counters[LIVE], counters[SCANNED] + stretch), tail)
        layer_end = tail
        for at in range(u64(head), u64(layer_end)):
            peel.core[queue[at]], peel.remaining[queue[at]] = level, gone
            if removal_order != UNORDERED:
                peel.rounds[queue[at]] = this_round
                this_round += removal_order == ORDERED
        tail, arcs = _remove(peel, weights, head, layer_end, level, tail)
        head, work = layer_end, work + arcs + layer_end - head
        this_round += removal_order == LAYERED
        if removal_order == LAYERED and together:
            break
    counters[HEAD], counters[TAIL], counters[ROUND] = head, tail, this_round
    if work:
        counters[LOWEST] = level + 1
    return work


@kernel
def cascade(
    peel: Peel,
    weights: np.ndarray | None,
    levels: tuple[int, int, int],
    removal_order: int,
    together: bool,
    budget: int,
    counts: np.ndarray,
    messages: np.ndarray,
) -> int:
    """Peel for about `budget` arcs. `levels` are the present one, their step and the last. Returns the level.

    Where other ranks take part (`together`), the next level must wait for their messages, and so must the
    next onion layer. What the ghosts lost is left in `messages`, a row for each, grouped by owner as `counts`
    says.
    """
    level, step, last = levels
    counters, work, scanned = peel.counters, 0, 0
    while True:
        work += _peel_level(peel, weights, level, removal_order, together, budget - work)
        scanned += counters[LIVE]
        if together or work + scanned // 4 >= budget or counters[TAIL] == len(peel.core):
            break
        following = _level_for(counters[LOWEST], step)
        if following > last:
            break
        level, counters[ROUND] = following, 0
        _start_level(counters)
    counters[WORK] += work
    for owner in range(len(counts)):
        counts[owner] = 0
    if work and len(peel.ghosts):
        _pack(peel, counts, messages)
    return level


@inline
def _pack(peel: Peel, counts: np.ndarray, messages: np.ndarray) -> None:
    """A message for each touched ghost: its index on its owner, and what it lost. Both are then reset.

    Ghosts are numbered in order of owner, so the messages come grouped. Most blocks of 32 words are empty.
    """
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
