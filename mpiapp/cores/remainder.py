"""What is left of a peel, moved to rank 0. A long chain of removals then needs no messages."""

import numpy as np

from mpiapp.cores.state import HEAD, Peel
from mpiapp.shards.adjacency import Adjacency
from mpiapp.shards.arrays import look_up
from mpiapp.shards.buckets import Lists
from mpiapp.shards.build import gather_lists
from mpiapp.shards.ordering import number_members


class Remainder:
    """The live vertices as a shard that rank 0 owns alone; the other ranks' shards are empty. Collective."""

    @staticmethod
    def fits(shard: Adjacency, vertices: int, arcs: int) -> bool:
        """Whether there is room for a remainder of this size, which each rank first cuts from its shard."""
        arc_bytes = 4 if shard.weights is None else 12
        own = 2 * arc_bytes * len(shard.neighbours) + 48 * shard.span
        return shard.world.has_room(own + (72 * vertices + arc_bytes * arcs) * shard.world.is_root)

    def __init__(self, shard: Adjacency, peel: Peel) -> None:
        world, self._peel = shard.world, peel
        counts = np.array(world.allgather(shard.size - peel.counters[HEAD]))
        #: On rank 0, the number of vertices from each rank; zeros on the others.
        self._counts, self.vertices = counts * world.is_root, int(counts.sum())
        alive = peel.core < 0
        inner, self._live = shard.induced(alive), np.flatnonzero(alive)
        # The new numbers follow the ranks, so no checkpoint may hold them.
        look_up(shard.with_ghosts(number_members(world, alive)), inner.neighbours, inner.neighbours)
        lists = Lists(np.append(0, inner.offsets[1:][self._live]), inner.neighbours, inner.weights)
        no_positions = np.empty(self._counts.sum(), np.uint32)  # A peel asks for none.
        self.shard = gather_lists(world, no_positions, lists, shard.symmetric)
        self.degrees = world.gatherv(peel.remaining[self._live])

    def hand_back(self, rest: Peel, with_rounds: bool) -> None:
        """Copy the progress made on rank 0 to the vertices' owners."""
        for name in ("remaining", "core", "rounds")[: 2 + with_rounds]:
            values = self.shard.world.exchange(getattr(rest, name), self._counts)[0]
            getattr(self._peel, name)[self._live] = values
