"""Types, weights and capacities, made uniform across chunks and ranks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.edges.chunks import INFINITE
from mpiapp.errors import InputError
from mpiapp.shards import ids as id_columns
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
        names = sorted(set().union(*world.everyone(set(self._codes))))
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


def common_weight_type(world: World, columns: list[np.ndarray | None]) -> type | None:
    """float64 if any rank has such a column, else int64 if any has a column at all."""
    kinds = set().union(*world.everyone({column.dtype.kind for column in columns if column is not None}))
    return np.float64 if "f" in kinds else np.int64 if kinds else None


def as_weights(column: np.ndarray | None, rows: int, dtype: type, missing: int) -> np.ndarray:
    column = np.full(rows, missing, np.int64) if column is None else column
    return column if column.dtype == dtype else np.where(column == INFINITE, np.inf, column)


@dataclass
class VertexRows:
    """Rows of a vertex table, numbered."""

    positions: np.ndarray
    types: np.ndarray | None
    capacities: np.ndarray | None


def attach_vertex_rows(directory: Directory, tables: list[VertexRows], codes: TypeCodes) -> None:
    """Give the directory its types and capacities. Collective."""
    world = directory.world
    typed = [table for table in tables if table.types is not None]
    if world.any(bool(typed)):
        untyped = codes.blank(1)
        names = codes.unite(world)
        column = np.concatenate([untyped[:0], *(table.types for table in typed)])
        types = _place(directory, typed, column, untyped[0], "types")
        used = world.reduce(np.bincount(types, minlength=len(names))) > 0
        directory.types = (np.cumsum(used) - 1).astype(np.uint16)[types]
        directory.type_names = tuple(name for name, keep in zip(names, used, strict=True) if keep)
    limited = [table for table in tables if table.capacities is not None]
    if dtype := common_weight_type(world, [table.capacities for table in limited]):
        unlimited = as_weights(None, 1, dtype, INFINITE)
        column = np.concatenate([unlimited[:0], *(as_weights(t.capacities, 0, dtype, 0) for t in limited)])
        directory.capacities = _place(directory, limited, column, unlimited[0], "capacities")


def _place(directory: Directory, tables: list[VertexRows], column: np.ndarray, blank: Any, what: str) -> Any:
    """A value for each of this rank's vertices. A vertex may be listed again, but not with another value."""
    positions = np.concatenate([np.empty(0, np.uint32), *(table.positions for table in tables)])
    given = column != blank
    owners, indices = directory.blocks.locate(positions[given])
    route = Route(directory.world, owners)
    indices, values = route.send(indices), route.send(column[given])
    placed = np.full(len(directory), blank, column.dtype)
    placed[indices] = values
    with directory.world.agree():
        if len(torn := indices[placed[indices] != values]):
            name = id_columns.to_list(directory.ids.take(torn.min(keepdims=True)))[0]
            raise InputError(f"the vertex table gives vertex {name!r} two different {what}")
    return placed
