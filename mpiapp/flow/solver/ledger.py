"""Which side each vertex is known to be on."""

from dataclasses import dataclass

import numpy as np

from mpiapp.bsp import World
from mpiapp.flow.solver.instance import renumbered
from mpiapp.shards.blocks import values_at
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import respread

#: The entries of a verdict, which is a uint8 array.
OPEN, SOURCE, SINK = range(3)


def sides(source_side: np.ndarray) -> np.ndarray:
    return np.uint8(SINK) - source_side.view(np.uint8)


def numbers(verdict: np.ndarray, first: int, total: int) -> np.ndarray:
    """What each vertex becomes in a remainder of `total` vertices, if the open ones count from `first`."""
    number = verdict.astype(np.uint32) + np.uint32(total) - np.uint32(SOURCE)
    undecided = np.flatnonzero(verdict == OPEN)
    number[undecided] = np.arange(first, first + len(undecided))
    return number


@dataclass(frozen=True)
class Ledger:
    """The open vertices, in order, are those of the instance that is being solved."""

    world: World
    #: By which the problem's vertices were renumbered. It outlives the rank count that it was made for.
    partition: Partition
    #: For this rank's block of the renumbered vertices.
    verdict: np.ndarray

    def widen(self, column: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Put the instance's values, in rank order, among a value for each of this rank's. Collective."""
        undecided = self.verdict == OPEN
        column = respread(self.world, column, int(np.count_nonzero(undecided)))
        if len(column) == len(others):
            return column
        widened = others.copy()
        widened[undecided] = column
        return widened

    def after(self, verdict: np.ndarray) -> "Ledger":
        """With a verdict on the instance's vertices, in rank order. Collective."""
        return Ledger(self.world, self.partition, self.widen(verdict, self.verdict))

    def restore_order(self, column: np.ndarray) -> np.ndarray:
        """From this rank's block of renumbered vertices to its block of the problem's. Collective."""
        if self.partition.name == "block":
            return column
        blocks = Partition("block", self.partition.layout.vertices, self.world.size)
        wanted = renumbered(self.partition, blocks.positions(self.world.rank))
        return values_at(self.world, blocks.layout.vertices, column, wanted)
