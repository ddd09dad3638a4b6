"""The arcs that cross a cut, kept up to date as vertices change sides. Nothing is collective."""

import numpy as np

from mpiapp.jit import kernel
from mpiapp.shards.grouping import group_rows

#: If more than this share of the vertices have moved, a scan of all arcs is faster than a visit to theirs.
_MOVED_SHARE = 1 / 16


@kernel
def _look_at_all(ends: tuple, side: np.ndarray, crosses: np.ndarray) -> None:
    tails, heads = ends
    for row in range(len(crosses)):
        crosses[row] = side[tails[row]] > side[heads[row]]


@kernel
def _look_around(ends: tuple, side: np.ndarray, crosses: np.ndarray, moved: np.ndarray, lists: tuple) -> None:
    (tails, heads), (first, rows) = ends, lists
    for v in moved:
        for place in range(first[v], first[v + 1]):
            crosses[rows[place]] = side[tails[rows[place]]] > side[heads[rows[place]]]


class Crossing:
    def __init__(self, tails: np.ndarray, heads: np.ndarray, vertices: int) -> None:
        self._ends, self._side = (tails, heads), np.zeros(vertices, np.bool_)
        self._crosses = np.zeros(len(tails), np.bool_)
        #: The rows of the arcs by tail, and by head.
        self._lists = [group_rows(ends, vertices, np.uint32) for ends in self._ends]

    def rows(self, side: np.ndarray) -> np.ndarray:
        """Of the arcs that leave this side, in order."""
        has_moved, self._side = side != self._side, side.copy()
        if np.count_nonzero(has_moved) > _MOVED_SHARE * len(side):
            _look_at_all(self._ends, side, self._crosses)
        else:
            moved = np.flatnonzero(has_moved)
            for lists in self._lists:
                _look_around(self._ends, side, self._crosses, moved, lists)
        return np.flatnonzero(self._crosses)
