"""A binary heap of vertices, with the least key on top, in which a vertex's key may fall.

`heap[:size]` holds the vertices, and `place[v]` is where v stands in it. The caller keeps the size.
"""

import numpy as np

from mpiapp.jit import inline


@inline
def lift(heap: np.ndarray, place: np.ndarray, key: np.ndarray, v: int, at: int) -> None:
    """Put v where it belongs, at `at` or above: its own place if its key has fallen, or the heap's end."""
    while at and key[heap[(at - 1) >> 1]] > key[v]:
        heap[at] = heap[(at - 1) >> 1]
        place[heap[at]], at = at, (at - 1) >> 1
    heap[at], place[v] = v, at


@inline
def pop(heap: np.ndarray, place: np.ndarray, key: np.ndarray, size: int) -> int:
    """Take the top vertex from a heap that is left with `size`. Its `place` means nothing afterwards."""
    top, at = heap[0], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and key[heap[child + 1]] < key[heap[child]]
        heap[at] = heap[child]
        place[heap[at]], at = at, child
    lift(heap, place, key, heap[size], at)
    return top
