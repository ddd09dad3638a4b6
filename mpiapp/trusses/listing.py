"""Listing triangles, for a graph whose edges every rank can hold.

Vertices are numbered by rising degree, and an edge points to its higher end, which keeps every list short.
A triangle u < v < w is found at v, whose list is marked, in the part of u's list that follows v. See Latapy,
"Main-memory triangle computations for very large (sparse (power-law)) graphs" (2008).
"""

from typing import NamedTuple

import numpy as np

from mpiapp.bsp.numberset import NumberSet
from mpiapp.jit import i64, kernel, prefetch, u32, u64
from mpiapp.shards.grouping import counting_sort
from mpiapp.trusses.edges import unpacked
from mpiapp.trusses.state import LIVE, Removals

#: The pairs of edges that a rank tests between two chances to pause.
SLICE_PAIRS = 1 << 27


class Oriented(NamedTuple):
    """An edge's number is its place in `heads`."""

    #: Vertex u's edges are `first[u]:first[u + 1]`, in order of their heads.
    first: np.ndarray
    heads: np.ndarray
    #: The edges that point to v, and their tails, are the entries `first_in[v]:first_in[v + 1]`.
    first_in: np.ndarray
    edges_in: np.ndarray
    tails_in: np.ndarray


def _grouped(keys: np.ndarray, bound: int, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each key's run starts, and in that order the rows' numbers and their values."""
    first, rows, ordered = np.zeros(bound + 1, np.int64), np.empty_like(keys), np.empty_like(keys)
    counting_sort(keys, first[1:], None, rows, values, ordered)
    return first, rows, ordered


def oriented_copy(removals: Removals) -> tuple[Oriented, np.ndarray]:
    """The live edges of all ranks, and each one's place among the live rows of the table. Collective."""
    table = removals.edges
    own = table.ends[removals.times == LIVE] if removals.clock else table.ends
    ones, others = unpacked(table.world.allgatherv(own))
    named = NumberSet(table.vertices)
    named.add(ones)
    named.add(others)
    vertices = len(named.close())
    named.replace_by_places(ones)
    named.replace_by_places(others)

    degree = (np.bincount(ones, minlength=vertices) + np.bincount(others, minlength=vertices)).astype(
        np.uint32
    )
    numbers = np.empty(vertices, np.uint32)
    numbers[_grouped(degree, int(degree.max()) + 1, degree)[1]] = np.arange(vertices, dtype=np.uint32)
    ones, others = numbers.take(ones), numbers.take(others)
    tails, heads = np.minimum(ones, others), np.maximum(ones, others)
    del own, ones, others, degree, numbers

    first_in, rows, tails = _grouped(heads, vertices, tails)
    first, entries, rows = _grouped(tails, vertices, rows)
    edges_in = np.empty_like(entries)
    edges_in[entries] = np.arange(len(entries), dtype=np.uint32)
    return Oriented(first, heads.take(rows), first_in, edges_in, tails), rows


@kernel
def _list(
    graph: Oriented, course: tuple, marks: np.ndarray, found: np.ndarray, ends: np.ndarray, pairs: np.ndarray
) -> int:
    """Advance each edge's entry of `ends` once for each triangle. Returns the vertex to go on from.

    Unless `pairs` is empty, the triangle's other two edges are packed into it where the entry pointed.
    """
    first, heads, first_in, edges_in, tails_in = graph
    start, stride, budget = course
    for v in range(start, len(first) - 1, stride):
        if budget <= 0:
            return v
        if first[v] == first[v + 1]:
            continue
        for vw in range(first[v], first[v + 1]):
            marks[heads[vw]] = vw + 1
        for entry in range(u64(first_in[v]), u64(first_in[v + 1])):
            soon = edges_in[min(entry + u64(4), u64(len(edges_in) - 1))]
            prefetch(heads, soon)
            prefetch(ends, soon)
            uv, stop, count = u64(edges_in[entry]), u64(first[u64(tails_in[entry]) + u64(1)]), 0
            for uw in range(uv + u64(1), stop):
                found[u64(count)] = uw
                count += marks[heads[uw]] != 0
            budget -= i64(stop - uv)
            at = u64(ends[uv])
            ends[uv] += count
            for i in range(u64(count)):
                uw = u64(found[i])
                closing = u64(u32(marks[heads[uw]] - 1))
                if len(pairs):
                    pairs[at + i] = (uw << u64(32)) | closing
                    pairs[u64(ends[uw])] = (uv << u64(32)) | closing
                    pairs[u64(ends[closing])] = (uv << u64(32)) | uw
                ends[uw] += 1
                ends[closing] += 1
        for vw in range(first[v], first[v + 1]):
            marks[heads[vw]] = 0
    return len(first) - 1


def list_triangles(
    removals: Removals, graph: Oriented, ranks: int, ends: np.ndarray, pairs: np.ndarray
) -> None:
    """As `_list`. The first `ranks` ranks take the middle vertices in turn. Collective."""
    vertices, rank = len(graph.first) - 1, removals.world.rank
    marks, found = np.zeros(vertices, np.uint32), np.empty(vertices, np.uint32)
    done = rank if rank < ranks else vertices
    removals.control.phase("listing triangles", vertices, "vertices")
    while True:
        done = _list(graph, (done, ranks, SLICE_PAIRS), marks, found, ends, pairs)
        removals.control.advance(done)
        if not removals.vote(done < vertices)[0]:
            return
