"""What is left of a peel, moved to rank 0. A long chain of removals then needs no messages."""

import numpy as np

from mpiapp.cores.state import Peel
from mpiapp.shards.adjacency import Adjacency


class Remainder:
    """The live vertices as a shard that rank 0 owns whole; the other ranks' shards are empty. Collective."""

    @staticmethod
    def bytes_needed(shard: Adjacency, vertices: int, arcs: int, all_arcs: int) -> int:
        """On rank 0, beside its own shard."""
        arc_bytes = 4 if shard.weights is None else 12
        return 96 * vertices + arc_bytes * (arcs + 4 * all_arcs // shard.world.size)

    def __init__(self, shard: Adjacency, peel: Peel) -> None:
        world, alive = shard.world, peel.core < 0
        self._peel, self._live = peel, np.flatnonzero(alive)
        self._counts = np.array(world.allgather(len(self._live))) * world.is_root
        self.vertices = world.total(len(self._live))
        inner = shard.within(alive.astype(np.int64) - 1)[0]
        lengths = world.gatherv(np.diff(inner.offsets)[self._live].astype(np.uint32))
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=offsets[1:])
        self.shard = Adjacency(
            world,
            world.gatherv(shard.positions[self._live]),
            offsets,
            world.gatherv(shard.number_by_rank(alive).astype(np.uint32).take(inner.neighbours)),
            None if inner.weights is None else world.gatherv(inner.weights),
            np.empty((0, 2), np.uint32),
            shard.symmetric,
        )
        self.degrees = world.gatherv(peel.remaining[self._live])

    def hand_back(self, rest: Peel) -> None:
        """Copy the progress made on rank 0 to the vertices' owners."""
        for name in ("remaining", "core", "stamp"):
            values = self.shard.world.exchange(getattr(rest, name), self._counts)[0]
            getattr(self._peel, name)[self._live] = values
