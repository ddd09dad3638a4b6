"""What is left of a peel, moved to rank 0. A long chain of removals then needs no messages."""

import numpy as np

from mpiapp.cores.state import Peel
from mpiapp.shards.adjacency import Adjacency
from mpiapp.shards.ordering import number_members


class Remainder:
    """The live vertices as a shard that rank 0 owns alone; the other ranks' shards are empty. Collective."""

    @staticmethod
    def bytes_needed(shard: Adjacency, vertices: int, arcs: int, all_arcs: int) -> int:
        """What rank 0 needs for a remainder of this size, beside its own shard."""
        arc_bytes = 4 if shard.weights is None else 12
        return 96 * vertices + arc_bytes * (arcs + 4 * all_arcs // shard.world.size)

    def __init__(self, shard: Adjacency, peel: Peel) -> None:
        world, alive = shard.world, peel.core < 0
        self._peel, self._live = peel, np.flatnonzero(alive)
        #: On rank 0, the number of vertices from each rank; zeros on the others.
        self._counts = np.where(world.is_root, world.allgather(len(self._live)), 0)
        self.vertices = world.total(len(self._live))
        # These numbers follow the ranks, so no checkpoint may hold them.
        numbers = number_members(world, alive)
        inner = shard.induced(alive)
        lengths = world.gatherv(np.diff(inner.offsets)[self._live].astype(np.uint32))
        self.shard = Adjacency(
            world,
            world.gatherv(shard.positions[self._live]),
            np.insert(np.cumsum(lengths, dtype=np.int64), 0, 0),
            world.gatherv(shard.with_ghosts(numbers).take(inner.neighbours)),
            None if inner.weights is None else world.gatherv(inner.weights),
            np.empty((0, 2), np.uint32),
            shard.symmetric,
        )
        self.degrees = world.gatherv(peel.remaining[self._live])

    def hand_back(self, rest: Peel) -> None:
        """Copy the progress made on rank 0 to the vertices' owners."""
        for name in ("remaining", "core", "rounds"):
            values = self.shard.world.exchange(getattr(rest, name), self._counts)[0]
            getattr(self._peel, name)[self._live] = values
