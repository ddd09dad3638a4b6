"""A nearly maximum matching of a graph on one rank, which leaves the flow solver little to do.

The greedy rule is that of Karp and Sipser, "Maximum matchings in sparse random graphs" (1981). A few
breadth-first searches then take the augmenting paths that are easy to find.
"""

from typing import NamedTuple

import numpy as np

from mpiapp.jit import kernel, prefetch
from mpiapp.matching.pairs import FREE
from mpiapp.shards.grouping import counting_sort

#: So many searches may take augmenting paths. One more then marks the vertices that are left to the solver.
_SEARCHES = 4


class Bipartite(NamedTuple):
    """Vertex v has `neighbours[first[v]:first[v + 1]]`. The left vertices come first. Both are uint32."""

    first: np.ndarray
    neighbours: np.ndarray


@kernel
def _match_greedily(graph: Bipartite, degree: np.ndarray, mate: np.ndarray, queue: np.ndarray) -> None:
    """Karp and Sipser: match a vertex with one free neighbour if there is any, which is never a mistake.

    `degree` counts a free vertex's free neighbours, and is 0 for a matched one.
    """
    first, neighbours = graph
    start = end = guess = 0
    for vertex in range(len(degree)):
        queue[end] = vertex
        end += degree[vertex] == 1
    while start < end or guess < len(degree):
        if start < end:
            prefetch(neighbours, first[queue[min(start + 4, end - 1)]])
            vertex = queue[start]
            start += 1
        else:
            vertex = guess
            guess += 1
        if degree[vertex] == 0:
            continue
        partner, fewest = 0, FREE
        for arc in range(first[vertex], first[vertex + 1]):
            others = (degree[neighbours[arc]] - 1) & FREE
            if others < fewest:
                partner, fewest = neighbours[arc], others
        mate[vertex], mate[partner] = partner, vertex
        degree[vertex] = degree[partner] = 0
        for taken in (np.int64(vertex), np.int64(partner)):
            for arc in range(first[taken], first[taken + 1]):
                neighbour = neighbours[arc]
                count = degree[neighbour]
                degree[neighbour] = count - (count > 0)
                queue[end] = neighbour
                end += count == 2


@kernel
def _search(
    graph: Bipartite, lefts: int, mate: np.ndarray, marked: np.ndarray, tree: np.ndarray, augment: bool
) -> int:
    """Grow an alternating tree from each free right vertex, and mark its vertices.

    With `augment`, a tree that meets a free left vertex takes that path and stops. Returns how many did.
    """
    first, neighbours = graph
    queue, roots, parent = tree[0], tree[1], tree[2]
    end = taken = 0
    for vertex in range(len(mate)):
        marked[vertex] = vertex >= lefts and mate[vertex] == FREE
        queue[end] = roots[end] = vertex
        end += marked[vertex]
    start = 0
    while start < end:
        prefetch(neighbours, first[queue[min(start + 8, end - 1)]])
        right, root = queue[start], roots[start]
        start += 1
        if mate[root] != FREE:
            continue
        for arc in range(first[right], first[right + 1]):
            left = neighbours[arc]
            if marked[left]:
                continue
            marked[left], parent[left] = True, right
            if mate[left] != FREE:
                marked[mate[left]], queue[end], roots[end] = True, mate[left], root
                end += 1
            elif augment:
                while left != FREE:
                    right = parent[left]
                    mate[left], mate[right], left = right, left, mate[right]
                taken += 1
                break
    return taken


def greedy_start(
    vertices: int, left_count: int, lefts: np.ndarray, rights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's mate, and whether an alternating path leads from it to a free right vertex.

    The pairs are distinct and sorted. Only the marked vertices can lie on an augmenting path.
    """
    first, neighbours = np.zeros(vertices + 1, np.uint32), np.empty(2 * len(lefts), np.uint32)
    counting_sort(rights, first[1:], lefts, neighbours[len(lefts) :], None, None)
    first[1:] += len(lefts)  # The right vertices' lists follow those of the left.
    counting_sort(lefts, first[1 : left_count + 1], rights, neighbours, None, None)
    graph, degree, mate = Bipartite(first, neighbours), np.diff(first), np.full(vertices, FREE, np.uint32)
    marked, tree = np.empty(vertices, np.bool_), np.empty((3, vertices + 1), np.uint32)
    _match_greedily(graph, degree, mate, tree[0])
    searches = 0
    while _search(graph, left_count, mate, marked, tree, searches < _SEARCHES):
        searches += 1
    return mate, marked
