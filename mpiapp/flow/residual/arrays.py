"""A residual graph as kernels see it: compressed sparse rows of arcs, and an excess for each vertex."""

from collections.abc import Callable, Generator
from functools import cache
from typing import NamedTuple

import numpy as np

from mpiapp.jit import inline

#: No vertex, no arc, and the label of a vertex that can reach no deficit.
NONE = 0xFFFFFFFF

#: An algorithm at work, in bounded steps. If a step leaves residual capacities out of date in the arrays, it
#: yields the function that writes them back. It returns whether the graph is solved.
Steps = Generator[Callable[[], None] | None, None, bool]


@cache
def arc_type(amount: type) -> np.dtype:
    """`mate` is the opposite arc. `reverse` is a copy of its residual capacity, which saves a cache miss."""
    return np.dtype([("head", "u4"), ("mate", "u4"), ("residual", amount), ("reverse", amount)], align=True)


@cache
def record_type(names: str) -> np.dtype:
    return np.dtype([(name, "u4") for name in names.split()], align=True)


class ResidualArrays(NamedTuple):
    #: uint32: the arcs from v are `first[v]` up to `first[v + 1]`.
    first: np.ndarray
    #: Two neighbours have one arc each way, whatever the input had. A vertex's lower neighbours come first,
    #: in order.
    arcs: np.ndarray
    #: int64, negative for a deficit.
    excess: np.ndarray

    @property
    def size(self) -> int:
        """The work of one pass, in arcs scanned. Visiting a vertex counts as four."""
        return 4 * len(self.excess) + len(self.arcs)


@inline
def push(arcs: np.ndarray, a: int, amount: int) -> None:
    """Change the residual capacities of arc a and its mate. The caller moves the excess."""
    arc = arcs[a]
    mate = arcs[arc.mate]
    arc.residual = mate.reverse = arc.residual - amount
    arc.reverse = mate.residual = arc.reverse + amount
