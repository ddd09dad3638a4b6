"""The kernels that peel edges whose triangles are stored.

Each triangle is stored on one rank, and each edge has one owner, which knows its support. An owner tells all
ranks that an edge is removed. They drop its triangles, and tell the other edges' owners what those have lost.
"""

from typing import NamedTuple

import numpy as np

from mpiapp.jit import i64, kernel, prefetch, u32, u64

#: The support of another rank's edge that has lost nothing since its owner was last told.
FOREIGN = 2**31 - 1
#: An own edge's support is below this, and that of another rank's live edge is above it.
OWN_BOUND = 2**30

# Entries of `StoredPeel.counters`.
HEAD = 0  # queue[:HEAD] are removed
TAIL = 1  # queue[HEAD:TAIL] wait to be removed
CLOCK = 2  # the time of the next removal of an own edge
LIVE_COUNT = 3  # the length of `live`
WORK = 4  # the edges and the pairs that the last cascade visited


class StoredPeel(NamedTuple):
    #: For each triangle here of edge e, `pairs[first[e]:first[e + 1]]` has its other two edges, packed.
    first: np.ndarray
    pairs: np.ndarray
    #: int32. Own edges: as far as this rank has heard. Others: `FOREIGN`, less their loss. Once removed, -1.
    support: np.ndarray
    #: As `Removals.times`, for own edges.
    times: np.ndarray
    #: Includes every own edge that is above the level.
    live: np.ndarray
    #: Each edge enters once. This and the next two have spare entries, to write without branching.
    queue: np.ndarray
    #: The other ranks' edges that have lost something.
    touched: np.ndarray
    #: Room for the edges of one list.
    found: np.ndarray
    counters: np.ndarray


@kernel
def start_level(peel: StoredPeel, level: int) -> int:
    """Queue the own edges that are at or below the level. Returns the least support of a live one."""
    support, live, queue, counters = peel.support, peel.live, peel.queue, peel.counters
    tail, kept, least = counters[TAIL], 0, u32(FOREIGN)
    for i in range(counters[LIVE_COUNT]):
        edge = live[i]
        left = support[edge]
        live[u64(kept)] = queue[u64(tail)] = edge
        kept += left > level
        tail += (left >= 0) & (left <= level)
        least = min(least, u32(left))
    counters[TAIL], counters[LIVE_COUNT] = tail, kept
    return i64(least)


@kernel
def cascade(peel: StoredPeel, course: tuple, counts: np.ndarray, outbox: np.ndarray) -> None:
    """Remove queued edges, and write the messages, which `counts` has an entry for each owner to count.

    A message is an edge and its loss, or 0 if it is removed. Edge e belongs to rank e modulo the owners.
    """
    first, pairs, support, times, _, queue, touched, found, counters = peel
    level, rank, budget, most_removed = course
    head, tail, clock = counters[HEAD], counters[TAIL], counters[CLOCK]
    start, touches, work = head, 0, 0
    while head < tail and work < budget and clock - counters[CLOCK] < most_removed:
        prefetch(first, queue[u64(min(head + 8, tail - 1))])
        prefetch(pairs, first[queue[u64(min(head + 3, tail - 1))]])
        edge = u64(queue[u64(head)])
        head += 1
        if support[edge] < OWN_BOUND:
            times[edge] = clock
            clock += 1
        support[edge], count = -1, 0
        for i in range(u64(first[edge]), u64(first[edge + u64(1)])):
            one, other = u32(pairs[i] >> u64(32)), u32(pairs[i])
            found[u64(count)], found[u64(count + 1)] = one, other
            count += 2 * ((support[one] | support[other]) >= 0)
        for i in range(count):
            other = found[i]
            left = support[other]
            support[other] = left - 1
            queue[u64(tail)] = touched[u64(touches)] = other
            tail += left == level + 1
            touches += left == FOREIGN
        work += 1 + first[edge + u64(1)] - first[edge]

    removed, owners = clock - counters[CLOCK], len(counts)
    counters[HEAD], counters[TAIL], counters[CLOCK], counters[WORK] = head, tail, clock, work
    if owners == 1:
        return
    for owner in range(owners):
        counts[owner] = removed * (owner != rank)
    for i in range(touches):
        counts[u32(touched[i]) % u32(owners)] += support[touched[i]] >= 0
    # Until the messages are written, each count is where its owner's next one goes.
    total = 0
    for owner in range(owners):
        counts[owner], total = total, total + counts[owner]
    for i in range(touches):
        other = touched[i]
        if support[other] >= 0:
            to = u32(other) % u32(owners)
            outbox[counts[to], 0], outbox[counts[to], 1] = other, FOREIGN - support[other]
            counts[to] += 1
            support[other] = FOREIGN
    for i in range(start, head):
        if times[queue[i]] >= 0:
            for owner in range(owners):
                if owner != rank:
                    outbox[counts[owner], 0], outbox[counts[owner], 1] = queue[i], 0
                    counts[owner] += 1
    for owner in range(owners - 1, 0, -1):
        counts[owner] -= counts[owner - 1]


@kernel
def absorb(
    support: np.ndarray, queue: np.ndarray, counters: np.ndarray, messages: np.ndarray, level: int
) -> None:
    tail = counters[TAIL]
    for i in range(len(messages)):
        edge, loss = messages[i, 0], i64(messages[i, 1])
        left = support[edge]
        # An edge at or below the level is queued or removed already, and stays as it is.
        support[edge] = left - loss * (left > level)
        queue[u64(tail)] = edge
        tail += (loss == 0) | ((left > level) & (left - loss <= level))
    counters[TAIL] = tail
