"""Types, made uniform across chunks and ranks, and what a vertex table says about each vertex."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.edges.columns.kinds import kinds_of
from mpiapp.edges.numbers import INFINITE, MISSING
from mpiapp.errors import InputError
from mpiapp.shards import ids as id_columns
from mpiapp.shards.amounts import AmountColumn
from mpiapp.shards.directory import Directory

MOST_TYPES = 65_535


class TypeCodes:
    """Turns columns of type names into uint16 codes, which `unite` makes the same on all ranks."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._codes: dict[str, int] = {}
        self._columns: list[np.ndarray] = []

    def encode(self, names: Any) -> np.ndarray:
        encoded = names.dictionary_encode()
        self._check(len(encoded.dictionary))
        return self._keep(self._lookup(encoded.dictionary.to_pylist())[encoded.indices.to_numpy()])

    def blank(self, rows: int) -> np.ndarray:
        return self._keep(np.repeat(self._lookup([""] if rows else []), rows))

    def unite(self, world: World) -> tuple[str, ...]:
        """The sorted names that all the columns now index. Collective."""
        names = sorted(set().union(*world.allgather(set(self._codes))))
        self._check(len(names))
        place = {name: code for code, name in enumerate(names)}
        final = np.array([place[name] for name in self._codes], np.uint16)
        for column in self._columns:
            column[:] = final[column]
        return tuple(names)

    def _lookup(self, names: list[str]) -> np.ndarray:
        codes = [self._codes.setdefault(name, len(self._codes)) for name in names]
        self._check(len(self._codes))
        return np.array(codes, np.uint16)

    def _keep(self, column: np.ndarray) -> np.ndarray:
        self._columns.append(column)
        return column

    def _check(self, count: int) -> None:
        if count > MOST_TYPES:
            raise InputError(
                f"there are more than {MOST_TYPES:,} {self._what} types; is that the right column?"
            )


@dataclass
class VertexRows:
    """Rows of a vertex table, numbered."""

    positions: np.ndarray
    types: np.ndarray | None
    capacities: np.ndarray | None
    unlimited: np.ndarray | None

    def __len__(self) -> int:
        return len(self.positions)


def attach_types(
    directory: Directory, tables: list[VertexRows], codes: TypeCodes, kinds: Sequence[str]
) -> None:
    """Give the directory its types: those of the tables, or else the `kinds` that ids begin with.

    Collective.
    """
    world = directory.world
    typed = [table for table in tables if table.types is not None]
    if world.any(bool(typed or kinds)):
        with world.agree():  # These names may be too many on one rank alone.
            untyped = codes.blank(1)
            known = codes.encode(id_columns.as_text(["", *kinds]))
        names = codes.unite(world)
        types, torn = _place(directory, typed, "types", untyped)
        if fault := _first_torn(directory, torn, "types"):
            raise InputError(fault)
        if kinds and id_columns.is_text(directory.ids):
            types = np.where(types == untyped, known[kinds_of(directory.ids, kinds)], types)
        used = world.reduce(np.bincount(types, minlength=len(names))) > 0
        directory.types = (np.cumsum(used) - 1).astype(np.uint16)[types]
        directory.type_names = tuple(name for name, keep in zip(names, used, strict=True) if keep)


def attach_capacities(directory: Directory, tables: list[VertexRows], column: AmountColumn) -> None:
    """Give the directory its capacities. A vertex that has two is a fault of the column. Collective."""
    limited = [table for table in tables if table.capacities is not None]
    column.unite(limited)
    if column.dtype:
        unlimited, missing = (np.inf, np.nan) if column.dtype is np.float64 else (INFINITE, MISSING)
        capacities, torn = _place(directory, limited, "capacities", np.array([unlimited]))
        capacities[torn] = missing
        directory.capacities = capacities
        stated = [table for table in limited if table.unlimited is not None]
        if directory.world.any(bool(stated)):
            directory.unlimited = _place(directory, stated, "unlimited", np.array([False]))[0]
        column.fault = column.fault or _first_torn(directory, torn, "capacities")


def _place(
    directory: Directory, tables: list[VertexRows], field: str, blank: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A value for each of this rank's vertices, and the indices of those that were given different ones."""
    # A row's position and value are held here, on their way, and where they arrive.
    directory.world.reserve((32 + 5 * blank.itemsize) * sum(map(len, tables)), "the vertex table")
    positions = np.concatenate([np.empty(0, np.uint32), *(table.positions for table in tables)])
    column = np.concatenate([blank[:0], *(getattr(table, field) for table in tables)])
    given = column != blank
    owners, indices = directory.blocks.locate(positions[given])
    route = Route(directory.world, owners)
    directory.world.reserve(32 * (route.received.sum() + len(directory)), "the vertex table")
    indices, values = route.send(indices), route.send(column[given])
    placed = np.repeat(blank, len(directory))
    placed[indices] = values
    return placed, indices[placed[indices] != values]


def _first_torn(directory: Directory, torn: np.ndarray, what: str) -> str | None:
    own = id_columns.to_list(directory.ids.take(np.sort(torn)[:1]))
    names = [name for part in directory.world.allgather(own) for name in part]
    return f"the vertex table gives vertex {names[0]!r} two different {what}" if names else None
