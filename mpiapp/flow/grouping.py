"""Rows grouped by vertex, in linear time."""

import numpy as np

from mpiapp.jit import kernel


@kernel
def _group(positions: np.ndarray, start: int, first: np.ndarray, order: np.ndarray) -> None:
    for i in range(len(positions)):
        first[positions[i] - start] += 1
    for vertex in range(1, len(first)):
        first[vertex] += first[vertex - 1]
    for i in range(len(positions) - 1, -1, -1):
        vertex = positions[i] - start
        first[vertex] -= 1
        order[first[vertex]] = i


def group_by(positions: np.ndarray, own: range) -> tuple[np.ndarray, np.ndarray]:
    """`first` and `order`: the rows that name the i-th vertex of `own` are `order[first[i]:first[i + 1]]`."""
    first, order = np.zeros(len(own) + 1, np.int64), np.empty(len(positions), np.int64)
    _group(positions, own.start, first, order)
    return first, order
