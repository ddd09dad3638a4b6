"""Which side of the cut each vertex is known to be on."""

from dataclasses import dataclass

import numpy as np

from mpiapp.bsp import World
from mpiapp.flow.common.instance import renumbered
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import respread, values_at

#: The entries of an array of sides, which is uint8. Checkpoints store these numbers.
UNDECIDED, SOURCE, SINK = range(3)


def as_sides(source_side: np.ndarray) -> np.ndarray:
    return np.uint8(SINK) - source_side.view(np.uint8)


def count_undecided(side: np.ndarray) -> int:
    return len(side) - int(np.count_nonzero(side))


def contraction(side: np.ndarray, first: int, total: int) -> np.ndarray:
    """New numbers: the undecided from `first` on, the source side `total`, the sink side one more."""
    number = side.astype(np.uint32) + np.uint32(total) - np.uint32(SOURCE)
    undecided = np.flatnonzero(side == UNDECIDED)
    number[undecided] = np.arange(first, first + len(undecided))
    return number


@dataclass(frozen=True)
class Sides:
    """The sides of all the problem's vertices. The undecided ones, in order, are the present instance's.

    All methods are collective. A column of the instance may be spread over the ranks in any way.
    """

    world: World
    #: By which the problem's vertices were renumbered. It outlives the rank count that it was made for.
    partition: Partition
    #: For this rank's block of the renumbered vertices.
    side: np.ndarray
    #: If a layout renumbered them: the number of each vertex in this rank's block of the problem's own.
    layout: np.ndarray | None = None

    def fill_in(self, column: np.ndarray, decided: np.ndarray) -> np.ndarray:
        """A value for each of this rank's vertices: from the instance's `column`, or else from `decided`."""
        column = respread(self.world, column, count_undecided(self.side))
        if len(column) == len(decided):
            return column
        filled = decided.copy()
        filled[self.side == UNDECIDED] = column
        return filled

    def after(self, side: np.ndarray) -> "Sides":
        """With what has been found about the instance's vertices."""
        return Sides(self.world, self.partition, self.fill_in(side, self.side), self.layout)

    def in_problem_order(self, column: np.ndarray) -> np.ndarray:
        """From this rank's block of the renumbered vertices to its block of the problem's own."""
        if self.layout is not None:
            return values_at(self.world, self.partition.vertices, column, self.layout)
        if self.partition.name == "block":
            return column
        blocks = Partition("block", self.partition.vertices, self.world.size)
        wanted = renumbered(self.partition, blocks.positions(self.world.rank))
        return values_at(self.world, blocks.vertices, column, wanted)
