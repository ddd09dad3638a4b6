"""The Hungarian method on a sparse graph, by shortest augmenting paths. A vertex may stay unmatched.

Left vertices are added one at a time. An edge's length is what its ends' duals exceed its weight by, so
Dijkstra's search finds the cheapest way to make room. See Kuhn, "The Hungarian method for the assignment
problem" (1955), and Jonker and Volgenant (1987) for this form of it.
"""

from typing import NamedTuple

import numpy as np

from mpiapp.flow.heap import lift, pop
from mpiapp.jit import kernel, prefetch
from mpiapp.matching.pairs import FREE

UNSEEN, _SETTLED = -1, -2
#: The unit of work is an edge scanned. Visiting a vertex misses the cache, and costs about as much as this.
VISIT = 100


class Offers(NamedTuple):
    """The weighted edges of each left vertex, perhaps followed by those of each right one."""

    first: np.ndarray
    others: np.ndarray
    weights: np.ndarray


class Assignment(NamedTuple):
    """By vertex. For the left vertices added so far, an edge weighs at most the sum of its ends' duals, and a
    matched edge exactly that. Duals are between 0 and the largest weight, and 0 where a vertex is free."""

    mate: np.ndarray
    dual: np.ndarray


class Dijkstra(NamedTuple):
    """Its state, for matched right vertices. `slot` is a place in `heap`, UNSEEN between searches."""

    distance: np.ndarray
    parent: np.ndarray
    slot: np.ndarray
    heap: np.ndarray
    seen: np.ndarray
    #: Vertices as near as the one being scanned. They skip the heap, which makes ties cheap and paths short.
    queue: np.ndarray


@kernel
def add_vertices(
    offers: Offers, state: Assignment, search: Dijkstra, root: int, work: int
) -> tuple[int, int]:
    """Add free vertices from `root` on, for about so much `work`. Returns the next root, and the work done.

    The names are those for a root on the left. A root on the right works alike, and frees no left vertex.
    """
    allowed = work
    first, rights, weights = offers
    mate, dual = state
    distance, parent, slot, heap, seen, queue = search
    while root < len(first) - 1 and work > 0:
        if mate[root] != FREE:
            root += 1
            continue
        for edge in range(first[root], first[root + 1]):
            dual[root] = max(dual[root], weights[edge] - dual[rights[edge]])
        # The shortest path so far has length `best`, and makes `end`, a free vertex or FREE, `last`'s mate.
        best, last, end = dual[root], root, FREE
        left, reach, size, count, start, stop = root, 0, 0, 0, 0, 0
        while True:
            if dual[left] < best - reach:
                best, last, end = reach + dual[left], left, FREE
            work -= VISIT + first[left + 1] - first[left]
            for edge in range(first[left], first[left + 1]):
                right, lack = rights[edge], dual[left] - weights[edge]
                if lack >= best - reach - dual[right]:  # In this form no term overflows.
                    continue
                length = reach + (lack + dual[right])
                if mate[right] == FREE:
                    best, last, end = length, left, right
                elif slot[right] == UNSEEN:
                    distance[right], parent[right], seen[count] = length, left, right
                    count += 1
                    prefetch(first, mate[right])
                    prefetch(dual, mate[right])
                    if length == reach:
                        queue[stop], slot[right] = right, _SETTLED
                        stop += 1
                    else:
                        lift(heap, slot, distance, right, size)
                        size += 1
                elif length < distance[right]:
                    distance[right], parent[right] = length, left
                    lift(heap, slot, distance, right, slot[right])
            if start < stop and reach < best:
                right = queue[start]
                start += 1
                soon = first[mate[queue[min(start + 1, stop - 1)]]]
                prefetch(rights, soon)
                prefetch(weights, soon)
            elif size and distance[heap[0]] < best:
                size -= 1
                right = pop(heap, slot, distance, size)
                slot[right] = _SETTLED
            else:
                break
            left, reach = mate[right], distance[right]

        dual[root] -= best
        for i in range(count):
            right = seen[i]
            if slot[right] == _SETTLED:
                dual[right] += best - distance[right]
                dual[mate[right]] -= best - distance[right]
            slot[right] = UNSEEN
        while True:
            given_up, mate[last] = mate[last], end
            if end != FREE:
                mate[end] = last
            if last == root:
                break
            last, end = parent[given_up], given_up
        root += 1
    return root, allowed - work
