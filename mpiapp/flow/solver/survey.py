"""What a sample of an instance's arcs says about its structure, and about the memory that it needs."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mpiapp.bsp import World
from mpiapp.errors import InputError
from mpiapp.flow.solver.instance import Instance, owners_of
from mpiapp.flow.solver.local.build import NARROW
from mpiapp.flow.solver.local.network import Arcs

_SAMPLES = 1 << 14
#: 2^32 over the golden ratio: its multiples fall evenly, in step with no period of the arcs.
_GOLDEN = 0x9E3779B9

#: Bytes for an arc in a list, for a vertex with a kernel's state, and for the messages of a border arc.
LISTED, VERTEX, BORDER = 16, 64, 64
#: Bytes for an arc of a network while that is built, with 32-bit and with 64-bit residuals.
NARROW_ARC, WIDE_ARC = 40, 60
#: Arcs are numbered in 32 bits, one each way.
MOST_ARCS = (1 << 31) - (1 << 27)


class Structure(NamedTuple):
    #: Few arcs join different runs of vertices.
    local: bool
    #: Also, the runs' own terminal arcs outweigh their borders, so that each can decide most of its vertices.
    separable: bool
    #: No run has many more arcs than its share.
    balanced: bool


class Survey:
    """Making one is collective, and so is each method. All ranks get the same answers."""

    def __init__(self, world: World, instance: Instance, held: int) -> None:
        """`held` is the memory that this rank's lists of arcs take already."""
        self._world, self._instance = world, instance
        count = len(instance.arcs.tails)
        rows = np.arange(min(count, _SAMPLES))
        rows = rows if count <= _SAMPLES else ((rows * _GOLDEN & 0xFFFFFFFF) * (count / 2**32)).astype(int)
        sample, self._weight = instance.arcs.take(rows), count / max(1, len(rows))
        from_terminal, to_terminal = (
            (ends == instance.source) | (ends == instance.sink) for ends in sample[:2]
        )
        self._inner = sample.take(~(from_terminal | to_terminal))
        ends = np.where(from_terminal, sample.heads, sample.tails)
        self._fed = Arcs(ends, ends, sample.capacities).take(from_terminal != to_terminal)
        self._counts, self._held = np.array(world.allgather((count, held))).T
        self.arcs = int(self._counts.sum())

    @cached_property
    def _arc_bytes(self) -> int:
        wide = self._world.any(self._instance.arcs.capacities.max(initial=0) > NARROW // 8)
        return WIDE_ARC if wide else NARROW_ARC

    def _owners(self, starts: np.ndarray) -> list[np.ndarray]:
        """Of the tails and heads of the inner arcs, and of the terminal arcs' other ends."""
        return [owners_of(starts, ends) for ends in (*self._inner[:2], self._fed.tails)]

    def structure(self, starts: np.ndarray) -> Structure:
        tails, heads, _ = self._owners(starts)
        groups = self._inner.capacities, self._inner.capacities[tails != heads], self._fed.capacities
        sums = self._world.reduce(np.array([(len(g), g.sum(dtype=float)) for g in groups]) * self._weight)
        (inner, inner_capacity), (border, border_capacity), (fed, fed_capacity) = sums.tolist()
        local, vertices = 8 * border <= inner, self._instance.vertices
        weak_links = inner_capacity * fed <= 4 * fed_capacity * inner
        outweigh = 4 * fed >= vertices and (weak_links or 12 * border_capacity <= fed_capacity)
        load = np.bincount(np.concatenate([tails, heads]), minlength=self._world.size) * self._weight
        load = self._world.reduce(load)
        return Structure(local, local and outweigh, bool(load.max() <= 1.3 * load.mean()))

    def fits_whole(self, limit: int, copies: int = 1) -> bool:
        def need(arc_bytes: int) -> int:
            listed = self._held + LISTED * (self.arcs - self._counts)
            return int(listed.max()) + copies * (arc_bytes * self.arcs + VERTEX * self._instance.vertices)

        return self.arcs <= MOST_ARCS and (need(WIDE_ARC) <= limit or need(self._arc_bytes) <= limit)

    def need(self, starts: np.ndarray, *, ghosts: bool = False) -> int:
        """The most bytes on any rank, if each builds the network on its run, perhaps with its border."""
        tails, heads, fed = self._owners(starts)
        crossing = tails != heads
        groups = tails[~crossing], np.concatenate([tails[crossing], heads[crossing]]), fed
        counts = np.array([np.bincount(owners, minlength=self._world.size) for owners in groups], float)
        foreign = counts.sum(axis=0)
        foreign[self._world.rank] = 0
        inside, border, fed, foreign = self._world.reduce(np.vstack([counts, foreign]) * self._weight)
        vertices = np.diff(starts)
        if ghosts:
            vertices = np.minimum(vertices + border, self._instance.vertices)
            foreign, inside = inside + border + fed, inside + border
        # The arcs that arrive are sorted, and freed, before the network is made.
        sorting, solving = LISTED * (foreign + inside), self._arc_bytes * inside + VERTEX * vertices
        need = self._held + np.maximum(sorting, solving) + BORDER * border
        if inside.max() > MOST_ARCS and (ghosts or len(np.unique(starts)) > self._world.size):
            raise InputError(f"a rank can hold at most {MOST_ARCS:,} arcs of a flow network; use more ranks")
        return int(need.max()) if inside.max() <= MOST_ARCS else 1 << 62
