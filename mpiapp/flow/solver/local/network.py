"""The residual network on which every kernel works.

It has no terminals. An arc from the source is its head's excess, and an arc to the sink its tail's deficit,
a negative excess. Pushing any amount along any arc changes every cut's cost by the same constant, so a
network keeps its minimum cuts at every moment. It is *solved* when no excess can reach a deficit.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mpiapp.jit import inline, kernel

#: No vertex, no arc, and the label of a vertex that can reach no deficit.
NONE = 0xFFFFFFFF

#: Work in bounded steps. If a step leaves the network's residuals stale, it yields what updates them.
Steps = Iterator[Callable[[], None] | None]


class Arcs(NamedTuple):
    tails: np.ndarray  # uint32
    heads: np.ndarray
    capacities: np.ndarray  # int64

    def reversed(self) -> "Arcs":
        return Arcs(self.heads, self.tails, self.capacities)

    def take(self, rows: np.ndarray | slice) -> "Arcs":
        return Arcs(*(column[rows] for column in self))


def join(blocks: list[Arcs]) -> Arcs:
    return blocks[0] if len(blocks) == 1 else Arcs(*map(np.concatenate, zip(*blocks, strict=True)))


def empty_arcs(count: int) -> Arcs:
    return Arcs(np.empty(count, np.uint32), np.empty(count, np.uint32), np.empty(count, np.int64))


def arc_type(amount: type) -> np.dtype:
    """`mate` is the opposite arc, and `reverse` a copy of its residual."""
    return np.dtype([("head", "u4"), ("mate", "u4"), ("residual", amount), ("reverse", amount)], align=True)


def record_type(names: str) -> np.dtype:
    return np.dtype([(name, "u4") for name in names.split()], align=True)


class Network(NamedTuple):
    #: uint32: the arcs from v are `first[v]` up to `first[v + 1]`.
    first: np.ndarray
    #: One arc each way between two neighbours. A vertex's lower neighbours come first, in order.
    arcs: np.ndarray
    #: int64
    excess: np.ndarray

    @property
    def size(self) -> int:
        """What one pass over the network costs, in the kernels' units of work."""
        return 4 * len(self.excess) + len(self.arcs)


@inline
def push(arcs: np.ndarray, a: int, amount: int) -> None:
    """Change the residuals. The excess is left to the caller."""
    arc = arcs[a]
    mate = arcs[arc.mate]
    arc.residual = mate.reverse = arc.residual - amount
    arc.reverse = mate.residual = arc.reverse + amount


@kernel
def reverse(network: Network) -> None:
    """Turn every arc round, and swap the terminals."""
    _, arcs, excess = network
    for a in range(len(arcs)):
        arc = arcs[a]
        arc.residual, arc.reverse = arc.reverse, arc.residual
    for v in range(len(excess)):
        excess[v] = -excess[v]
