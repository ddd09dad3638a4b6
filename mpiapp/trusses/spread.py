"""The lean way to peel: a rank holds only its share of the edges, and no triangle is stored.

To find an edge's triangles, its end of lower degree asks the other end's owner about each of its neighbours.
All methods are collective.
"""

from collections.abc import Iterator

import numpy as np

from mpiapp.bsp import Route
from mpiapp.jit import kernel, u32, u64
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import PIECE, in_pieces, route_to
from mpiapp.trusses.edges import packed, unpacked
from mpiapp.trusses.state import LIVE, Removals
from mpiapp.trusses.stored import may_fit

#: An edge's number is its rank and its row, packed. Its key is that number while it is being removed, has
#: this bit added before, and is `_GONE` after. Of a triangle's edges, the one of least key deals with it.
_STAYING, _GONE = 1 << 62, -1
_NO_SUPPORT = 2**31 - 1
#: The bytes for each edge or question of a piece, on its sender and on a rank that all send theirs to.
_ROW_BYTES = 128
_PURPOSE = "peeling edges"


@kernel
def _search(first: np.ndarray, arcs: np.ndarray, wanted: np.ndarray, found: np.ndarray) -> None:
    """The place of each wanted arc, or -1."""
    for i in range(len(wanted)):
        tail = wanted[i] >> u64(32)
        low, count = u64(first[tail]), u64(first[tail + u64(1)] - first[tail])
        while count > 1:
            half = count >> u64(1)
            low += half * u64(arcs[low + half] <= wanted[i])
            count -= half
        found[i] = -1
        if count and arcs[low] == wanted[i]:
            found[i] = low


@kernel
def _ask(lists: tuple, leads: np.ndarray, others: np.ndarray, cursor: np.ndarray, asked: tuple) -> int:
    """For each lead's edge, list the arcs beside it with greater keys, and the arcs that would close them.

    `others` are the indices of the leads' heads at their owners. `cursor` is the next lead, and how much of
    its list has been seen. Returns the number of rows written.
    """
    first, arcs, keys = lists
    askers, sides, wanted = asked
    count = 0
    while cursor[0] < len(leads):
        lead = cursor[0]
        tail, key, other = arcs[leads[lead]] >> u64(32), keys[leads[lead]], u64(others[lead]) << u64(32)
        start = first[tail] + cursor[1]
        stop = min(first[tail + u64(1)], start + len(askers) - count)
        for arc in range(u64(start), u64(stop)):
            at = u64(count)
            askers[at], sides[at], wanted[at] = lead, keys[arc], other | u64(u32(arcs[arc]))
            count += keys[arc] > key
        if stop < first[tail + u64(1)]:
            cursor[1] += stop - start
            break
        cursor[0], cursor[1] = lead + 1, 0
    return count


class SpreadPeel:
    def __init__(self, removals: Removals) -> None:
        self.removals, self.world, self.edges = removals, removals.world, removals.edges
        world = self.world
        self.partition = Partition("even", self.edges.vertices, world.size)
        self.step = world.budget.rows(PIECE, _ROW_BYTES * world.size)
        counts = np.zeros(world.size, np.int64)
        for rows in self._live_pieces():
            for end in self.edges.by_degree(rows):
                counts += np.bincount(self.partition.locate(end)[0], minlength=world.size)
        size = int(world.reduce(counts)[world.rank])
        world.reserve(16 * size + 10 * len(self.edges) + 24 * self.partition.size(world.rank), _PURPOSE)
        #: Both arcs of each live edge, sorted: the tail's index here and the head's position, packed.
        self.arcs, filled = np.empty(size, np.uint64), 0
        for rows in self._live_pieces():
            arrived = self._send_arcs(rows)[1]
            self.arcs[filled : filled + len(arrived)] = arrived
            filled += len(arrived)
        self.arcs.sort()
        #: The key of each arc's edge. One more entry stands for the arcs that are not there.
        self.keys = np.full(size + 1, _GONE, np.int64)
        self._index()
        #: For each row of the table. Once its edge is queued or removed, `_NO_SUPPORT`.
        self.support = np.where(removals.times == LIVE, np.int32(0), np.int32(_NO_SUPPORT))

    def _index(self) -> None:
        tails = np.arange(self.partition.size(self.world.rank) + 1, dtype=np.uint64)
        self.first = np.searchsorted(self.arcs, tails << np.uint64(32))

    def _live_pieces(self) -> Iterator[np.ndarray]:
        for piece in in_pieces(self.world, len(self.edges), 0, self.step):
            yield piece.start + np.flatnonzero(self.removals.times[piece] == LIVE)

    def _send_arcs(self, rows: np.ndarray) -> tuple[Route, np.ndarray]:
        """First each edge's lead, the arc from its end of lower degree, and then the opposite arcs."""
        lower, higher = self.edges.by_degree(rows)
        route, tails = route_to(self.world, self.partition, np.concatenate([lower, higher]))
        return route, packed(tails, route.send(np.concatenate([higher, lower])))

    def _places(self, wanted: np.ndarray) -> np.ndarray:
        places = np.empty(len(wanted), np.int64)
        _search(self.first, self.arcs, wanted, places)
        return places

    def _mark(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give these edges their numbers as keys. Returns all their arcs that are here, and the leads."""
        route, arrived = self._send_arcs(rows)
        arcs = self._places(arrived)
        self.keys[arcs] = route.send(np.tile(rows + (self.world.rank << 32), 2))
        return arcs, arcs[route.send(np.arange(2 * len(rows)) < len(rows))]

    def _triangles(self, leads: np.ndarray) -> Iterator[list[np.ndarray]]:
        """The keys of the triangles in which a lead's edge has the least, a superstep's worth at a time."""
        owners, others = self.partition.locate(unpacked(self.arcs[leads])[1])
        order = np.lexsort((others, owners))
        leads, owners, others = leads[order], owners[order], others[order]
        own_keys, cursor = self.keys[leads], np.zeros(2, np.int64)
        room = np.empty(self.step, np.int64), np.empty(self.step, np.int64), np.empty(self.step, np.uint64)
        while True:
            count = _ask((self.first, self.arcs, self.keys), leads, others, cursor, room)
            askers, sides, wanted = (column[:count] for column in room)
            route, least = Route(self.world, owners[askers]), own_keys[askers]
            closing = route.reply(self.keys[self._places(route.send(wanted))])
            closed = np.flatnonzero(closing > least)
            yield [least[closed], sides[closed], closing[closed]]
            if not self.removals.vote(cursor[0] < len(leads))[0]:
                return

    def _rows_of(self, keys: list[np.ndarray]) -> np.ndarray:
        """Send keys to the ranks that have their edges in the table. Returns the rows that arrive here."""
        ranks, rows = unpacked((np.concatenate(keys) & ~_STAYING).view(np.uint64))
        return Route(self.world, ranks).send(rows)

    def _count(self) -> None:
        control, triangles = self.removals.control, 0
        control.phase("counting triangles", len(self.edges) * self.world.size, "edges")
        for rows in self._live_pieces():
            self._mark(rows)
        for done, rows in enumerate(self._live_pieces()):
            control.advance(done * self.step * self.world.size)
            for keys in self._triangles(self._mark(rows)[1]):
                np.add.at(self.support, self._rows_of(keys), np.int32(1))
                triangles += len(keys[0])
        self.keys |= _STAYING
        self.removals.counted(self.world.total(triangles))

    def _remove(self, rows: np.ndarray) -> list[np.ndarray]:
        """Remove these edges at once. Returns the rows that this brings down to the level."""
        removals, support, fallen = self.removals, self.support, []
        removals.times[rows] = removals.clock
        removals.clock += 1
        removals.control.worked()
        arcs, leads = self._mark(rows)
        for _, *keys in self._triangles(leads):
            losers = self._rows_of(keys)
            losers = losers[support[losers] != _NO_SUPPORT]
            np.subtract.at(support, losers, np.int32(1))
            fallen.append(np.unique(losers[support[losers] <= removals.level]))
            support[fallen[-1]] = _NO_SUPPORT
        self.keys[arcs] = _GONE
        return fallen

    def _compact(self) -> None:
        """Drop the arcs of removed edges, if there is room to."""
        if self.world.has_room(10 * len(self.arcs) + 8 * len(self.first)):
            kept = self.keys != _GONE
            self.arcs = self.arcs[kept[:-1]]
            kept[-1] = True
            self.keys = self.keys[kept]
            self._index()

    def run(self) -> None:
        """Peel to the end, or until what is left may fit the faster way."""
        removals, world, support = self.removals, self.world, self.support
        self._count()
        live = reviewed = total = removals.live_edges()
        removals.control.phase("peeling", total, "edges")
        queue = np.empty(0, np.uint32)
        while live:
            if not (removed := world.total(len(queue[: self.step]))):
                removals.reach(-world.maximum(-int(support.min(initial=_NO_SUPPORT))))
                queue = np.flatnonzero(support <= removals.level).astype(np.uint32)
                support[queue] = _NO_SUPPORT
                continue
            fallen = self._remove(queue[: self.step].astype(np.int64))
            queue, live = np.concatenate([queue[self.step :], *fallen]), live - removed
            removals.control.advance(total - live)
            if 0 < 4 * live <= 3 * reviewed:
                triangles = world.total(support.sum(where=support != _NO_SUPPORT)) // 3
                if may_fit(removals, live, triangles, self.arcs.nbytes + self.keys.nbytes):
                    return
                reviewed = live
                self._compact()
