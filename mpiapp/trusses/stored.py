"""The fast way to peel: every rank holds all the edges, and the triangles are stored beside them.

A removed edge then has its triangles at hand, and no lists are intersected. All functions are collective.
"""

import numpy as np

from mpiapp.shards.gathering import gathering_pays
from mpiapp.shards.transfer import respread
from mpiapp.trusses import kernels
from mpiapp.trusses.kernels import CLOCK, FOREIGN, HEAD, LIVE_COUNT, OWN_BOUND, StoredPeel
from mpiapp.trusses.listing import list_triangles, oriented_copy
from mpiapp.trusses.state import LIVE, Removals

#: Bytes on a rank: for each edge and vertex while they are oriented, and for each triangle that it stores.
_ORIENTING_AN_EDGE, _A_VERTEX, _A_TRIANGLE = 48, 32, 24
#: The further bytes for each edge while it is peeled, and for its messages if ranks share the peel.
_PEELING_AN_EDGE, _MESSAGES_AN_EDGE = 32, 36
#: The stored pairs that a rank visits between two chances to pause.
SLICE_PAIRS = 1 << 25
#: Triangles. With fewer, the supersteps of a shared peel cost more than it saves.
LEAST_SHARED = 1 << 22
#: A superstep is thin if no rank visits this many pairs in it.
_THIN_PAIRS = 2048
#: The seconds that it takes one rank to start again, for each edge and each triangle.
_RESTART = 30e-9


def may_fit(removals: Removals, edges: int, triangles: int = 0, freed: int = 0) -> bool:
    """Whether so many edges fit each rank, with an even share of the triangles, once it has `freed` bytes."""
    world, vertices = removals.world, removals.edges.vertices
    need = _ORIENTING_AN_EDGE * edges + _A_VERTEX * min(vertices, 2 * edges) + vertices // 4
    if triangles:
        need += _peeling_bytes(edges, triangles // world.size, world.size)
    return edges < OWN_BOUND and world.has_room(max(0, need - freed))


def sharing_pays(edges: int, triangles: int) -> bool:
    """Ranks share only the work on triangles. Each still removes every edge. Not collective."""
    return triangles >= max(LEAST_SHARED, 2 * edges)


def _peeling_bytes(edges: int, triangles: int, ranks: int) -> int:
    return edges * (_PEELING_AN_EDGE + _MESSAGES_AN_EDGE * (ranks > 1)) + triangles * _A_TRIANGLE


def peel_stored(removals: Removals, *, alone: bool = False) -> bool:
    """Returns False, with nothing removed, if the triangles do not fit. The edges must.

    If a shared peel's supersteps are thin, it ends early, so that rank 0 can do the rest `alone`.
    """
    world = removals.world
    graph, rows = oriented_copy(removals)
    edges = len(rows)
    first = np.zeros(edges + 1, np.int64)
    list_triangles(removals, graph, world.size, first[1:], np.empty(0, np.uint64))
    support = world.reduce(first[1:].astype(np.int32))
    own = int(first.sum()) // 3
    triangles = world.total(own)
    removals.counted(triangles)

    fits_one_rank = world.has_room(_peeling_bytes(edges, triangles, 1) * world.is_root)
    ranks = 1 if fits_one_rank and (alone or not sharing_pays(edges, triangles)) else world.size
    if ranks > 1 and not world.has_room(_peeling_bytes(edges, own, ranks)):
        ranks = 1
    if ranks == 1 and not fits_one_rank:
        return False
    if world.rank >= ranks:
        first, support = np.zeros(1, np.int64), support[:0]

    # Each entry of `first[1:]` starts where its edge's list does, and listing moves it to the list's end.
    lengths = support if ranks == 1 else first[1:].astype(np.int32)
    first[1:2] = 0
    np.cumsum(lengths[:-1], out=first[2:])
    pairs, longest = np.empty(int(lengths.sum()), np.uint64), int(lengths.max(initial=0))
    if triangles:
        list_triangles(removals, graph, ranks, first[1:], pairs)
    del graph, lengths

    live = np.arange(world.rank, len(support), ranks, dtype=np.uint32)
    for other in set(range(ranks)) - {world.rank}:
        support[other::ranks] = FOREIGN
    queue, touched = np.empty((2, len(support) + 1), np.uint32)
    found, counters = np.empty(2 * longest + 2, np.uint32), np.zeros(5, np.int64)
    counters[LIVE_COUNT] = len(live)
    times = np.full(len(support), LIVE, np.int64)
    peel = StoredPeel(first, pairs, support, times, live, queue, touched, found, counters)
    _Supersteps(removals, peel, rows, ranks).run(edges + triangles if ranks > 1 and fits_one_rank else None)
    return True


class _Supersteps:
    """The first `ranks` ranks peel. Any others have no edges, and only vote."""

    def __init__(self, removals: Removals, peel: StoredPeel, rows: np.ndarray, ranks: int) -> None:
        self.removals, self.world = removals, removals.world
        self.peel, self.rows, self.ranks = peel, rows, ranks
        self.was_live = removals.times == LIVE
        # A superstep's removals are limited, so that the messages of all of them fit.
        self.most_removed = len(rows) // ranks + 1
        self.counts = np.zeros(ranks, np.int64)
        self.outbox, self.inbox = np.empty((2, 2 * (len(rows) + ranks) * (ranks > 1), 2), np.uint32)

    def run(self, restart_size: int | None) -> None:
        """`restart_size` is the edges and triangles that rank 0 would have to list, if it has the room."""
        removals, counters, thin = self.removals, self.peel.counters, 0
        removals.control.phase("peeling", len(self.rows), "edges")
        level = removals.level
        while (least := -self.world.maximum(-kernels.start_level(self.peel, level))) < FOREIGN:
            if least > level:
                level = least
                continue
            removals.reach(level)
            is_busy = True
            while is_busy:
                is_busy, work = self._superstep(level)
                thin += work < _THIN_PAIRS
                if restart_size is not None and gathering_pays(thin, restart_size, _RESTART):
                    return self._hand_back()
            removals.control.advance(int(counters[HEAD]))
            level += 1
        return self._hand_back()

    def _superstep(self, level: int) -> tuple[bool, int]:
        """Returns whether any rank has more to remove at this level, and the most work that one did."""
        removals, peel, counters = self.removals, self.peel, self.peel.counters
        counters[CLOCK] = removals.clock
        kernels.cascade(
            peel, (level, self.world.rank, SLICE_PAIRS, self.most_removed), self.counts, self.outbox
        )
        if self.ranks > 1:
            messages = self.world.exchange(self.outbox, self.counts, self.inbox)[0]
            kernels.absorb(peel.support, peel.queue, counters, messages, level)
        head, tail, clock, _, work = counters.tolist()
        if clock > removals.clock:
            removals.control.worked()
        waiting, work = removals.vote(tail - head, work, clock=clock, update=self._hand_back)
        return waiting > 0, work

    def _hand_back(self) -> None:
        """Put the times in the table of edges."""
        world, times = self.world, self.peel.times
        if self.ranks > 1:
            times = world.reduce(times.copy(), "max")
        by_row = np.empty(len(times) * world.is_root, np.int64)
        if world.is_root:
            by_row[self.rows] = times
        self.removals.times[self.was_live] = respread(world, by_row, int(np.count_nonzero(self.was_live)))
