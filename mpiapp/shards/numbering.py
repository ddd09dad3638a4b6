"""From ids to positions. Ids get a provisional number where they arrive, and their position at the end."""

from dataclasses import dataclass, field

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.bsp.numberset import NumberSet
from mpiapp.budget import Budget
from mpiapp.edges.chunks import Ids
from mpiapp.edges.columns import as_integers
from mpiapp.errors import InputError
from mpiapp.jit import kernel
from mpiapp.shards import ids as id_columns
from mpiapp.shards.arrays import look_up, read_only
from mpiapp.shards.directory import Directory
from mpiapp.shards.hashing import hashed_ranks
from mpiapp.shards.ordering import number_arrivals, number_ids
from mpiapp.shards.partition import Partition
from mpiapp.shards.text_table import IdTable, id_table

MOST_VERTICES, MOST_VERTICES_A_RANK = 2**32 - 2, 2**31 - 1

#: Ids below this are their own provisional numbers and need only a bit each: 32 MB at most.
_SMALL_BITS = 28
#: Columns are cut from slabs, which the allocator hands back to the system as soon as they are free.
_SLAB = 1 << 24
#: Ids. The first so many get no slab, whose first huge page takes longer than a small graph's job.
_SLABS_FROM = 1 << 14
_READING, _NUMBERING = "reading the first records", "numbering the vertices"


@kernel
def _narrow(ids: np.ndarray, numbers: np.ndarray) -> int:
    """Copy the ids' low words, and return all the bits that any id has."""
    bits = 0
    for i in range(len(ids)):
        numbers[i] = ids[i]
        bits |= ids[i]
    return bits


@dataclass
class _Space:
    """The ids of one id space that this rank has seen, and the columns that refer to them."""

    small: NumberSet = field(default_factory=lambda: NumberSet(0))
    small_columns: list[np.ndarray] = field(default_factory=list)
    #: By whether the ids are text.
    tables: dict[bool, tuple[IdTable, list[np.ndarray]]] = field(default_factory=dict)
    #: What is left of tables that have given up their memory: their ids by number, and their columns.
    listed: list[tuple[Ids, list[np.ndarray]]] = field(default_factory=list)

    def add(self, ids: Ids, numbers: np.ndarray, budget: Budget) -> None:
        text = id_columns.is_text(ids)
        if not text and 0 <= (bits := _narrow(read_only(ids), numbers)) < 1 << _SMALL_BITS:
            budget.reserve(max(0, (1 << bits.bit_length()) // 8 - self.small.words.nbytes), _READING)
            self.small.widen(1 << bits.bit_length())
            self.small.add(numbers)
            self.small_columns.append(numbers)
        else:
            table, columns = self.tables.setdefault(text, (id_table(text), []))
            budget.reserve(table.bytes_to_number(ids), _READING)
            columns.append(table.number(ids, numbers))

    def listed_bytes(self) -> int:
        """What `distinct` adds."""
        small = 8 * self.small.count() + self.small.words.nbytes
        return small + sum(table.distinct_bytes for table, _ in self.tables.values())

    def distinct(self) -> list[Ids]:
        self.listed += [(table.distinct(), columns) for table, columns in self.tables.values()]
        self.tables.clear()
        parts = [self.small.close().members(), *(ids for ids, _ in self.listed)]
        return [part for part in parts if len(part)] or parts[:1]

    def rewrite(self, positions: np.ndarray) -> None:
        """Given the position of each of `distinct()`, put positions in the columns."""
        for column in self.small_columns:
            self.small.replace_by_places(column)
        parts = [(len(self.small), self.small_columns), *((len(ids), cs) for ids, cs in self.listed)]
        for count, columns in parts:
            for column in columns:
                look_up(positions[:count], column, column)
            positions = positions[count:]


class Numbering:
    def __init__(self, world: World, bipartite: bool, text_ids: bool) -> None:
        self.world = world
        self._spaces = [_Space(), _Space()] if bipartite else [_Space()]
        self._text_ids = text_ids
        self._slab, self._added = np.empty(0, np.uint32), 0
        self._positions: list[np.ndarray] | None = None

    def size(self) -> tuple[int, int]:
        """The distinct ids that this rank has seen, and about the bytes that numbering them takes."""
        tables = [table for space in self._spaces for table, _ in space.tables.values()]
        count = sum(table.count for table in tables)
        small = sum(space.small.count() for space in self._spaces)
        return count + small, 64 * count + 3 * sum(table.distinct_bytes for table in tables)

    def add(self, ids: Ids, side: int) -> np.ndarray:
        """A uint32 column that `finish` will fill with the ids' positions. Not collective."""
        self._added += len(ids)
        if len(ids) > len(self._slab):
            self._slab = np.empty(max(len(ids), _SLAB if self._added >= _SLABS_FROM else 0), np.uint32)
        numbers, self._slab = self._slab[: len(ids)], self._slab[len(ids) :]
        if len(ids):
            self._spaces[min(side, len(self._spaces) - 1)].add(ids, numbers, self.world.budget)
        return numbers

    def directory(self) -> Directory:
        """Sort the ids that all ranks have seen so far."""
        if self._text_ids or self.world.any(any(space.tables or space.listed for space in self._spaces)):
            counts, ids = self._sort_any_ids()
        else:
            counts, ids = self._unite_small_ids()
        return Directory(self.world, sum(counts), ids, counts[0] if len(counts) == 2 else None)

    def finish(self) -> None:
        """Turn every column into positions of the last `directory()`. Not collective."""
        first = 0
        for side, space in enumerate(self._spaces):
            if self._positions is not None:
                space.rewrite(self._positions[side])
                continue
            for column in space.small_columns:
                space.small.replace_by_places(column, first)
            first += len(space.small)

    def _unite_small_ids(self) -> tuple[list[int], Ids]:
        words = self.world.maximum(sum(space.small.words.nbytes for space in self._spaces))
        self.world.reserve(2 * words, _NUMBERING)
        sets = [space.small.unite(self.world).close() for space in self._spaces]
        counts = [len(members) for members in sets]
        start, stop = self._blocks(sum(counts)).starts[self.world.rank : self.world.rank + 2].tolist()
        self.world.reserve(8 * len(sets) * (stop - start), _NUMBERING)
        parts = [
            members.members(max(start - first, 0), min(stop - first, len(members)))
            for members, first in zip(sets, (0, counts[0]), strict=False)
        ]
        return counts, id_columns.join(parts)

    def _sort_any_ids(self) -> tuple[list[int], Ids]:
        numbered = [number_ids(self.world, ids) for ids in self._distinct_of_one_kind()]
        counts = [self.world.total(len(run)) for run, _ in numbered]
        blocks = self._blocks(sum(counts))
        self._positions, parts = [], []
        for (run, places), first in zip(numbered, (0, counts[0]), strict=False):
            self.world.reserve(12 * len(places) + 24 * len(run), _NUMBERING)
            self._positions.append((places + first).astype(np.uint32))
            start = first + self.world.exscan(len(run))
            owners = blocks.locate(np.arange(start, start + len(run), dtype=np.uint32))[0]
            parts.append(id_columns.send(Route(self.world, owners), run))
        self.world.reserve(sum(part.nbytes for part in parts) * (len(parts) > 1), _NUMBERING)
        return counts, id_columns.join(parts)

    def _distinct_of_one_kind(self) -> list[Ids]:
        """Each space's ids: integers if every id on every rank is an integer, else text."""
        self.world.reserve(sum(space.listed_bytes() for space in self._spaces), _NUMBERING)
        seen = [space.distinct() for space in self._spaces]
        # Integers may have to be spelled, and a space's parts joined.
        copied = sum(
            ids.nbytes if id_columns.is_text(ids) else 32 * len(ids) for s in seen for ids in s if len(s) > 1
        )
        self.world.reserve(copied + sum(8 * len(ids) for s in seen for ids in s), _NUMBERING)
        if not self._text_ids:
            integers = [[as_integers(ids) if id_columns.is_text(ids) else ids for ids in s] for s in seen]
            if not self.world.any(any(ids is None for parts in integers for ids in parts)):
                return [id_columns.join(parts) for parts in integers]
        return [id_columns.as_text(id_columns.join(parts)) for parts in seen]

    def _blocks(self, vertices: int) -> Partition:
        if vertices > min(MOST_VERTICES, MOST_VERTICES_A_RANK * self.world.size):
            raise InputError(
                f"the graph has {vertices:,} vertices; the limits are {MOST_VERTICES_A_RANK:,} a rank "
                f"and {MOST_VERTICES:,} in all"
            )
        return Partition("block", vertices, self.world.size)


def positions_of(directory: Directory, ids: Ids, side: int = 0) -> np.ndarray:
    """The int64 position of each id in one id space, or -1 if it is not there. Collective.

    The ids asked for and the directory's own meet on the rank that their hash picks.
    """
    world = directory.world
    world.reserve(36 * len(directory), "finding ids")
    rows = np.flatnonzero(directory.sides() == side)
    known = directory.ids[rows[0] : rows[-1] + 1] if len(rows) else directory.ids[:0]
    text = world.any(id_columns.is_text(known) or id_columns.is_text(ids))
    if text:
        known, ids = id_columns.as_text(known), id_columns.as_text(ids)
    table = id_table(text)
    posted = Route(world, hashed_ranks(known, world.size))
    number_arrivals(table, posted, known)
    world.reserve(16 * len(rows) + 16 * table.count + 28 * len(ids), "finding ids")
    positions = np.append(posted.send(rows + directory.start), -1)
    asked = Route(world, hashed_ranks(ids, world.size))
    numbers = number_arrivals(table, asked, ids)
    world.reserve(20 * len(numbers) + 16 * len(ids), "finding ids")
    return asked.reply(positions[np.minimum(numbers, len(positions) - 1)])
