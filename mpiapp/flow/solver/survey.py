"""What a sample of an instance's arcs says about its structure, and about the memory that it needs."""

from functools import cached_property

import numpy as np

from mpiapp.bsp import World
from mpiapp.errors import InputError
from mpiapp.flow.solver.instance import Instance
from mpiapp.flow.solver.local.build import NARROW

_SAMPLES = 4096
_GOLDEN = (5**0.5 - 1) / 2

#: Bytes for an arc in a list, for a vertex with a kernel's state, and for the messages of a border arc.
LISTED, VERTEX, BORDER = 16, 80, 64
#: Bytes for an arc of a network while that is built, with 32-bit and with 64-bit residuals.
NARROW_ARC, WIDE_ARC = 40, 60
#: Arcs are numbered in 32 bits, one each way.
MOST_ARCS = (1 << 31) - (1 << 27)


class Survey:
    """Making one is collective, and so is each method. All ranks get the same answers."""

    def __init__(self, world: World, instance: Instance, held: int) -> None:
        """`held` is the memory that this rank's lists of arcs take already."""
        self._world, self._instance = world, instance
        count = len(instance.arcs.tails)
        rows = np.arange(min(count, _SAMPLES))
        rows = rows if count <= _SAMPLES else (rows * _GOLDEN % 1 * count).astype(np.int64)
        tails, heads = instance.arcs.tails[rows], instance.arcs.heads[rows]
        terminals = [instance.source, instance.sink]
        loose_tail, loose_head = ((ends == terminals[0]) | (ends == terminals[1]) for ends in (tails, heads))
        inner = ~(loose_tail | loose_head)
        self._weight = count / max(1, len(rows))
        self._tails, self._heads = tails[inner], heads[inner]
        self._fed = np.where(loose_tail, heads, tails)[loose_tail != loose_head]
        counts, self._held = np.array(world.everyone((count, held))).T
        self.arcs, self._counts = int(counts.sum()), counts

    @cached_property
    def _arc_bytes(self) -> int:
        wide = self._world.any(self._instance.arcs.capacities.max(initial=0) > NARROW // 8)
        return WIDE_ARC if wide else NARROW_ARC

    def _census(self, starts: np.ndarray) -> np.ndarray:
        """For each rank's run: arcs inside it, across its border, at a terminal, and not yet on the rank."""
        tails, heads, fed = (
            np.searchsorted(starts, ends, "right") - 1 for ends in (self._tails, self._heads, self._fed)
        )
        crossing = tails != heads
        groups = tails[~crossing], np.concatenate([tails[crossing], heads[crossing]]), fed
        counts = np.array([np.bincount(owners, minlength=self._world.size) for owners in groups], float)
        foreign = counts.sum(axis=0)
        foreign[self._world.rank] = 0
        return self._world.reduce(np.vstack([counts, foreign]) * self._weight)

    def structure(self, starts: np.ndarray) -> tuple[bool, bool]:
        """Whether few arcs join different runs, and whether many vertices have an arc at a terminal."""
        inside, border, fed, _ = self._census(starts).sum(axis=1)
        return bool(border <= inside / 4), bool(4 * fed >= self._instance.vertices)

    def fits_whole(self, limit: int, copies: int = 1) -> bool:
        def need(arc_bytes: int) -> int:
            listed = self._held + LISTED * (self.arcs - self._counts)
            return int(listed.max()) + copies * (arc_bytes * self.arcs + VERTEX * self._instance.vertices)

        return self.arcs <= MOST_ARCS and (need(WIDE_ARC) <= limit or need(self._arc_bytes) <= limit)

    def need(self, starts: np.ndarray, *, ghosts: bool = False) -> int:
        """The most bytes on any rank, if each builds the network on its run, perhaps with its border."""
        inside, border, fed, foreign = self._census(starts)
        vertices = np.diff(starts)
        if ghosts:
            vertices = np.minimum(vertices + border, self._instance.vertices)
            foreign, inside = inside + border + fed, inside + border
        need = self._held + LISTED * foreign + self._arc_bytes * inside + BORDER * border + VERTEX * vertices
        if inside.max() > MOST_ARCS and (ghosts or len(np.unique(starts)) > self._world.size):
            raise InputError(f"a rank can hold at most {MOST_ARCS:,} arcs of a flow network; use more ranks")
        return int(need.max()) if inside.max() <= MOST_ARCS else 1 << 62
