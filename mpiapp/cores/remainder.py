"""What is left of a peel, moved to rank 0. A long chain of removals then needs no messages."""

import numpy as np

from mpiapp.bsp import World
from mpiapp.cores.state import HEAD, Peel
from mpiapp.jit import kernel
from mpiapp.shards.adjacency import Adjacency
from mpiapp.shards.ordering import number_members


@kernel
def _rename(neighbours: np.ndarray, names: np.ndarray, renamed: np.ndarray) -> None:
    for arc in range(len(neighbours)):
        renamed[arc] = names[neighbours[arc]]


def _gather_renamed(world: World, neighbours: np.ndarray, names: np.ndarray) -> np.ndarray:
    """All ranks' lists under new names, on rank 0, whose own are written straight into their place."""
    own, total = len(neighbours), world.total(len(neighbours))
    renamed, counts = np.empty(total if world.is_root else own, np.uint32), np.zeros(world.size, np.int64)
    _rename(neighbours, names, renamed)
    counts[0] = 0 if world.is_root else own
    world.exchange(renamed[: counts[0]], counts, renamed[own:])
    return renamed if world.is_root else renamed[:0].copy()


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
        counts, sizes = np.array(world.allgather((shard.size - peel.counters[HEAD], shard.size))).T
        #: On rank 0, the number of vertices from each rank; zeros on the others.
        self._counts, self.vertices = counts * world.is_root, int(counts.sum())
        self._live: np.ndarray | slice = slice(shard.size)
        # The new numbers follow the ranks, so no checkpoint may hold them.
        if self.vertices == sizes.sum():  # No arc is left out, and a ghost's address gives its number.
            inner, starts = shard, (sizes.cumsum() - sizes).astype(np.uint32)
            own = starts[world.rank] + np.arange(shard.size, dtype=np.uint32)
            numbers = np.concatenate([own, starts[shard.ghosts[:, 0]] + shard.ghosts[:, 1]])
        else:
            alive = peel.core < 0
            inner, self._live = shard.induced(alive), np.flatnonzero(alive)
            numbers = shard.with_ghosts(number_members(world, alive)).astype(np.uint32)
        ends = world.gatherv(inner.offsets[1:][self._live] + world.exscan(len(inner.neighbours)))
        self.shard = Adjacency(
            world,
            np.empty(len(ends), np.uint32),  # A peel asks for no positions.
            np.insert(ends, 0, 0),
            _gather_renamed(world, inner.neighbours, numbers),
            None if inner.weights is None else world.gatherv(inner.weights),
            np.empty((0, 2), np.uint32),
            shard.symmetric,
        )
        self.degrees = world.gatherv(peel.remaining[self._live])

    def hand_back(self, rest: Peel, with_rounds: bool) -> None:
        """Copy the progress made on rank 0 to the vertices' owners."""
        for name in ("remaining", "core", "rounds")[: 2 + with_rounds]:
            values = self.shard.world.exchange(getattr(rest, name), self._counts)[0]
            getattr(self._peel, name)[self._live] = values
