"""How far a peel of edges has come. It is all that a checkpoint holds, since supports can be counted anew.

An edge's *support* is the number of its triangles whose other edges are still there. At level s, a peel
removes the edges whose support is at most s. Their truss number is s + 2.
"""

from collections.abc import Callable

import numpy as np

from mpiapp.control import Control, State
from mpiapp.shards.transfer import respread
from mpiapp.trusses.edges import EdgeTable

STAGE = "trusses"
#: A removal's time has its level above so many bits, and its round within the level in them.
ROUND_BITS = 40
#: The time of an edge that has not been removed.
LIVE = -1


def truss_numbers(times: np.ndarray) -> np.ndarray:
    return (times >> ROUND_BITS).astype(np.int32) + 2


class Removals:
    """All but `times` is the same on every rank. Every method is collective unless it says otherwise."""

    def __init__(self, edges: EdgeTable, control: Control) -> None:
        self.edges, self.world, self.control = edges, edges.world, control
        self.world.reserve(8 * len(edges), "peeling edges")
        #: When each row's edge was removed. The removals that brought its support down have earlier times.
        self.times = np.full(len(edges), LIVE, np.int64)
        #: No removal so far is this late.
        self.clock = 0
        #: Of the whole graph, once they have been counted.
        self.triangles: int | None = None
        if saved := control.resume(STAGE):
            self.times = respread(self.world, saved.tables["edges"]["time"], len(edges))
            self.clock, self.triangles = saved.values["clock"], saved.values["triangles"]

    @property
    def level(self) -> int:
        return self.clock >> ROUND_BITS

    def reach(self, level: int) -> None:
        """Go on to this level, unless the peel is past it. Not collective."""
        self.clock = max(self.clock, level << ROUND_BITS)

    def counted(self, triangles: int) -> None:
        """The first count is that of the whole graph. Not collective."""
        if self.triangles is None:
            self.triangles = triangles

    def live_edges(self) -> int:
        return self.world.total(np.count_nonzero(self.times == LIVE))

    def trusses(self) -> np.ndarray:
        """Each row's truss number, once all are removed."""
        self.world.reserve(12 * len(self.times), "the result")
        return truss_numbers(self.times)

    def snapshot(self) -> State:
        return State({"clock": self.clock, "triangles": self.triangles}, {"edges": {"time": self.times}})

    def vote(self, *values: int, clock: int = 0, update: Callable[[], None] | None = None) -> list[int]:
        """End a superstep, and return each value's maximum. Before a pause, `update` brings `times` level."""
        votes = np.array([self.control.wants_pause(), max(clock, self.clock), *values], np.int64)
        pausing, self.clock, *most = self.world.end_superstep(votes).tolist()
        if pausing:
            if update is not None:
                update()
            self.control.pause(STAGE, self.snapshot if self.clock else None)
        return most
