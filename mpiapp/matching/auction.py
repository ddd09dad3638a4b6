"""Nearly optimal duals and pairs, for graphs on which the Hungarian method's searches grow long.

This is Bertsekas's auction with epsilon-scaling, run forward and then in reverse (Bertsekas, Castañon and
Tsaknakis, 1993). A free vertex takes the neighbour that leaves it the most, and raises that one's dual by
about epsilon or more. The old mate then bids in its turn. Throughout, no edge weighs more than epsilon above
its ends' duals, and a matched edge weighs just their sum. A phase ends when every free vertex has the dual 0,
and the next has a smaller epsilon. Near-ties count as ties, so none of them costs a search.

The Hungarian method then mends what rounding the duals has broken, so no answer rests on these floats.
"""

from collections.abc import Iterator

import numpy as np

from mpiapp.jit import inline, kernel, prefetch
from mpiapp.matching.assignment import Assignment, Offers
from mpiapp.matching.pairs import FREE

#: A vertex's dual is `base + part`, since epsilon falls below 1 and weights may take all 63 bits.
#: Bids change only the part, which stays small enough for a float. `cursor` counts the edges already tried.
VERTEX = np.dtype([("base", np.int64), ("part", np.float64), ("mate", np.uint32), ("cursor", np.uint32)])

#: Each phase divides epsilon by this. It is a power of two, so that the parts add up without error.
SHRINK = 8
#: A bid raises a dual by at most so many epsilons, which keeps the parts small.
_MOST_RAISE = 1024
#: A vertex with more edges than this does not scan them all for each bid.
_LONG_LIST = 16
#: Duals are rounded up from this fraction. Bids favour binary fractions, so it is none of those.
_ROUND_UP_FROM = 0.618


@inline
def _gain(offers: Offers, vertices: np.ndarray, base: int, edge: int) -> float:
    """What an edge leaves for its own end once the other has had its dual, less the own end's `base`."""
    other = vertices[offers.others[edge]]
    return (offers.weights[edge] - base - other.base) - other.part


@kernel
def _release(offers: Offers, vertices: np.ndarray, lefts: int, epsilon: float, queue: np.ndarray) -> int:
    """Derive the left duals from the right ones. Free and queue each left vertex that could gain epsilon."""
    first, others, weights = offers
    count = 0
    for left in range(lefts):
        own, base = vertices[left], 0
        for edge in range(first[left], first[left + 1]):
            prefetch(vertices, others[min(edge + 32, len(others) - 1)])
            base = max(base, weights[edge] - vertices[others[edge]].base)
        best = held = -float(base)
        for edge in range(first[left], first[left + 1]):
            gain = _gain(offers, vertices, base, edge)
            best, held = max(best, gain), gain if others[edge] == own.mate else held
        own.base, own.part, own.cursor = base, held, 0
        if held < best - epsilon:
            if own.mate != FREE:
                vertices[own.mate].mate = FREE
            own.part, own.mate, queue[count] = best, FREE, left
            count += 1
    return count


@inline
def _choose(offers: Offers, vertices: np.ndarray, bidder: int, epsilon: float) -> int:
    """Lower the bidder's dual as far as its other edges allow. Returns the edge that it takes, or -1."""
    own, begin, end = vertices[bidder], offers.first[bidder], offers.first[bidder + 1]
    if end - begin > _LONG_LIST:
        # Any edge that allows half a raise will do, and one that does not will not until the dual falls.
        for edge in range(begin + own.cursor, end):
            if _gain(offers, vertices, own.base, edge) >= own.part + epsilon / 2:
                own.cursor = edge - begin
                return edge
        own.cursor = 0
    chosen, zero = -1, -float(own.base)
    best = second = zero
    for edge in range(begin, end):
        gain = _gain(offers, vertices, own.base, edge)
        chosen = edge if gain > best else chosen
        best, second = max(best, gain), max(second, min(best, gain))
    own.part = max(second - epsilon, best - _MOST_RAISE * epsilon)
    if own.part <= zero or best <= zero + epsilon:
        own.base, own.part = 0, 0.0
    return chosen if best > zero + epsilon else -1


@inline
def _look_ahead(offers: Offers, vertices: np.ndarray, far: int, nearer: int, nearest: int) -> None:
    """Start to fetch what three coming bidders will read. Each stage needs what the one before it fetched."""
    first, others, weights = offers
    prefetch(first, far)
    prefetch(vertices, far)
    for edge in (first[nearer], first[nearer + 1] - 1):
        prefetch(others, edge)
        prefetch(weights, edge)
    for edge in range(first[nearest], min(first[nearest + 1], first[nearest] + _LONG_LIST)):
        prefetch(vertices, others[edge])


@kernel
def _bid(
    offers: Offers, vertices: np.ndarray, epsilon: float, queue: np.ndarray, head: int, tail: int, work: int
) -> tuple[int, int]:
    """Let the queued vertices bid, until about `work` edges were scanned. Returns `head` and `tail` anew.

    The queue is a ring whose length is a power of two. All its vertices are free, and on one side.
    """
    first, others, weights = offers
    mask = len(queue) - 1
    while head < tail and work > 0:
        if head + 24 < tail:
            _look_ahead(
                offers,
                vertices,
                queue[(head + 24) & mask],
                queue[(head + 16) & mask],
                queue[(head + 8) & mask],
            )
        bidder = queue[head & mask]
        head += 1
        edge = _choose(offers, vertices, bidder, epsilon)
        work -= 1 if vertices[bidder].cursor else 1 + first[bidder + 1] - first[bidder]
        if edge >= 0:
            own, taken = vertices[bidder], vertices[others[edge]]
            if taken.mate != FREE:
                vertices[taken.mate].mate, queue[tail & mask] = FREE, taken.mate
                tail += 1
            taken.part = (weights[edge] - own.base - taken.base) - own.part
            own.mate, taken.mate = others[edge], bidder
    return head, tail


def _carry(vertices: np.ndarray, offers: Offers, up_from: float = 1) -> None:
    """Move the parts' integer portions into the bases, which stay between 0 and the largest weight."""
    carried = np.floor(vertices["part"] + (1 - up_from))
    vertices["part"] -= carried
    vertices["base"] = np.clip(vertices["base"] + carried.astype(np.int64), 0, offers.weights.max(initial=0))
    vertices["cursor"] = 0


def _ring(vertices: np.ndarray) -> np.ndarray:
    return np.empty(1 << len(vertices).bit_length(), np.uint32)


def run_phase(offers: Offers, vertices: np.ndarray, lefts: int, epsilon: float, work: int) -> Iterator[bool]:
    """One phase, which yields after each `work` edges. From there, a new call can finish it."""
    queue = _ring(vertices)
    _carry(vertices[lefts:], offers)
    head, tail = 0, _release(offers, vertices, lefts, epsilon, queue)
    for side in ("left", "right"):
        if side == "right":  # Their bids free no left vertex, so nothing is left to do after them.
            rights = vertices[lefts:]
            unsold = lefts + np.flatnonzero((rights["mate"] == FREE) & (rights["base"] + rights["part"] > 0))
            head, tail, queue[: len(unsold)] = 0, len(unsold), unsold
        while head < tail:
            head, tail = _bid(offers, vertices, epsilon, queue, head, tail, work)
            if head < tail:
                yield True


def round_duals(offers: Offers, vertices: np.ndarray, lefts: int) -> tuple[Assignment, int]:
    """Integer duals that cover every edge, the pairs that stay tight, and how many vertices were freed."""
    vertices = vertices.copy()
    _carry(vertices[lefts:], offers, _ROUND_UP_FROM)
    vertices["part"] = 0
    freed = _release(offers, vertices, lefts, 0.0, _ring(vertices))
    return Assignment(vertices["mate"].astype(np.int64), vertices["base"].copy()), freed
