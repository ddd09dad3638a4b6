"""The vertices' ids and attributes, sorted, a block of positions on each rank."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mpiapp.bsp import World
from mpiapp.bsp.numberset import NumberSet
from mpiapp.edges.chunks import Ids
from mpiapp.edges.columns import as_integers
from mpiapp.jit import kernel
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Table
from mpiapp.shards.arrays import read_only
from mpiapp.shards.partition import Partition
from mpiapp.shards.textorder import search_text
from mpiapp.shards.transfer import own_vertices, route_to, values_at

#: Fewer positions than this are asked for as they are, repeats included.
_FEW = 4096
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass
class Directory:
    """Rank r holds the positions that the `block` partition gives it. So does every per-vertex result."""

    world: World
    count: int
    ids: Ids
    #: With two id spaces, the number of vertices in the first, which come first; else None.
    left_count: int | None = None
    #: uint16 indices into `type_names` (sorted; "" is no type); None if the input gave no types.
    types: np.ndarray | None = None
    type_names: tuple[str, ...] = ()
    #: int64 or float64, infinite where a vertex has none; None if the input gave no capacities.
    capacities: np.ndarray | None = None
    #: Which capacities were given as `inf`, and not left out; None if none was.
    unlimited: np.ndarray | None = None

    @cached_property
    def blocks(self) -> Partition:
        return Partition("block", self.count, self.world.size)

    @property
    def start(self) -> int:
        """The position of this rank's first vertex."""
        return own_vertices(self.world, self.count).start

    def __len__(self) -> int:
        return len(self.ids)

    def sides(self) -> np.ndarray:
        """The id space of each of this rank's vertices."""
        sides = np.zeros(len(self), np.uint8)
        if self.left_count is not None:
            sides[max(0, self.left_count - self.start) :] = 1
        return sides

    def kinds(self) -> tuple[np.ndarray, tuple[str, ...]] | None:
        """Each vertex's type and the types' names. Plain bipartite input has `left` and `right`."""
        if self.types is not None:
            return self.types, self.type_names
        return None if self.left_count is None else (self.sides().astype(np.uint16), ("left", "right"))

    def columns(self) -> Table:
        """The columns that say which vertex a row of `/vertices` is. Collective."""
        table: Table = {"id": self.ids}
        if self.left_count is not None:
            table["side"] = self.sides()
        if self.types is not None:
            table["type"] = id_columns.pick(self.world, id_columns.as_text(self.type_names), self.types)
        return table

    def columns_at(self, positions: np.ndarray, kind: np.ndarray) -> Table:
        """The columns that name any vertices, whose codes in `kinds` are given. Collective."""
        table = {"id": self.ids_at(positions)}
        if self.left_count is not None:
            table["side"] = (positions >= self.left_count).astype(np.uint8)
        if kinds := self.kinds():
            table["type"] = id_columns.as_text(kinds[1]).take(kind)
        return table

    def values_at(self, column: Ids, positions: np.ndarray) -> Ids:
        """The entries of a per-vertex column at any positions. Collective."""
        if not id_columns.is_text(column):
            return values_at(self.world, self.count, column, positions)
        self.world.reserve(32 * len(positions), "fetching ids")
        route, indices = route_to(self.world, self.blocks, positions)
        return id_columns.reply(route, id_columns.pick(self.world, column, indices))

    def ids_at(self, positions: np.ndarray) -> Ids:
        """Collective. A rank asks for a vertex once, or a hub's owner would answer for each of its arcs."""
        if self.world.size == 1:
            return id_columns.pick(self.world, self.ids, positions)
        if not self.world.any(len(positions) >= _FEW):
            return self.values_at(self.ids, positions)
        self.world.reserve(4 * len(positions) + 8 * min(len(positions), self.count), "fetching ids")
        places, asked = positions.astype(np.uint32), NumberSet(self.count)
        asked.add(places)
        asked.close().replace_by_places(places)
        return id_columns.pick(self.world, self.values_at(self.ids, asked.members()), places)

    def name(self, **columns: np.ndarray) -> Table:
        """Columns of positions as ids. With two id spaces, `NAME_side` columns follow. Collective."""
        table = {name: self.ids_at(positions) for name, positions in columns.items()}
        if self.left_count is not None:
            table |= {
                f"{name}_side": (at >= self.left_count).astype(np.uint8) for name, at in columns.items()
            }
        return table

    def find(self, wanted: Sequence[int | str] | np.ndarray) -> np.ndarray:
        """The positions of ids that every rank passes: a row each, a column for each id space.

        An id that is not in a space has -1 there. An integer id may be given as text. Collective.
        """
        keys, impossible = self._keys(wanted)
        split = len(self) if self.left_count is None else min(len(self), max(0, self.left_count - self.start))
        found = np.full((len(wanted), 2), -1, np.int64)
        for side, (low, high) in enumerate(((0, split), (split, len(self)))):
            if low < high:
                ids = self.ids[low:high]
                if id_columns.is_text(ids):
                    rows = np.maximum(search_text(ids, keys).astype(np.int64) - 1, 0)
                    same = id_columns.equal(id_columns.take(ids, rows), keys)
                    found[:, side] = np.where(same, self.start + low + rows, -1)
                else:
                    _find_integers(read_only(ids), read_only(keys), self.start + low, side, found)
        if impossible:
            found[impossible] = -1
        return self.world.reduce(found, "max")

    def _keys(self, wanted: Sequence[int | str] | np.ndarray) -> tuple[Ids, list[int]]:
        """The ids as a column of the directory's kind, and the rows of those that it could not hold."""
        if id_columns.is_text(self.ids):
            texts = [str(name).strip().encode(errors="backslashreplace").decode() for name in wanted]
            return id_columns.as_text(texts), []
        if isinstance(wanted, np.ndarray) and wanted.dtype.kind == "i":
            return np.ascontiguousarray(wanted, np.int64), []
        integers = [_as_integer(str(name).strip()) for name in wanted]
        impossible = [row for row, number in enumerate(integers) if number is None]
        return np.array([number or 0 for number in integers], np.int64), impossible


@kernel
def _find_integers(ids: np.ndarray, keys: np.ndarray, first: int, side: int, found: np.ndarray) -> None:
    """Give each key that is among the sorted ids its position. Those start from `first`."""
    for i in range(len(keys)):
        low, high = 0, len(ids)
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if ids[middle] <= keys[i] else (low, middle)
        if ids[low] == keys[i]:
            found[i, side] = first + low


def _as_integer(text: str) -> int | None:
    """The integer that this text would be as an id in a file."""
    if _PLAIN_INTEGER.fullmatch(text):
        return int(text)
    integers = as_integers(id_columns.as_text([text])) if text else None
    return None if integers is None else int(integers[0])
