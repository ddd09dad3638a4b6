"""Comparisons that fail on every rank if they fail on one. All are collective."""

from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.errors import VerificationError
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Answer, Table
from mpiapp.shards.directory import Directory
from mpiapp.shards.transfer import respread

#: The relative error allowed where floats are not exact.
TOLERANCE = 1e-9


def require(world: World, holds: bool | np.bool_, fault: str) -> None:
    if world.any(not holds):
        raise VerificationError(fault)


def require_of_rows(world: World, holds: np.ndarray, fault: str) -> None:
    """`fault` has a place for the number of the first row, counted over all ranks, that fails."""
    start = world.exscan(len(holds))
    with world.agree():
        if not holds.all():
            raise VerificationError(fault.format(start + int(holds.argmin())))


def require_of_vertices(directory: Directory, holds: np.ndarray, fault: str) -> None:
    """`fault` has a place for the id of the first vertex that fails."""
    with directory.world.agree():
        if not holds.all():
            row = int(holds.argmin())
            raise VerificationError(fault.format(id_columns.to_list(directory.ids[row : row + 1])[0]))


def require_summary(stored: Answer, **expected: Any) -> dict[str, Any]:
    """Returns the values that it has proved."""
    for name, value in expected.items():
        found = stored.summary.get(name)
        if (found.item() if isinstance(found, np.generic) else found) != value:
            raise VerificationError(f"{name} is {found}, but should be {value}")
    return expected


def stored_column(stored: Answer, table: str, name: str, dtype: Any = None) -> Any:
    column = stored.tables.get(table, {}).get(name)
    path = f"/{table.rstrip('/')}/{name}"
    if column is None:
        raise VerificationError(f"the result has no {path}")
    if dtype is not None and (id_columns.is_text(column) or column.dtype != dtype):
        raise VerificationError(f"{path} should be of type {np.dtype(dtype)}")
    return column


def lined_up(world: World, column: np.ndarray, count: int, path: str) -> np.ndarray:
    """A stored column, with `count` rows on this rank."""
    found, expected = world.total(len(column)), world.total(count)
    if found != expected:
        raise VerificationError(f"{path} has {found} rows, but should have {expected}")
    return respread(world, column, count)


def stored_ids(directory: Directory, stored: Answer, table: str, name: str) -> Any:
    """A column that is of the type of the graph's ids."""
    text = id_columns.is_text(directory.ids)
    column = stored_column(stored, table, name, None if text else np.int64)
    if text != id_columns.is_text(column):
        raise VerificationError(f"/{table.rstrip('/')}/{name} should be text")
    return column


def require_ids(directory: Directory, stored: Answer, table: str, **positions: np.ndarray) -> Table:
    """The columns hold the ids of these positions, in this order. Returns them, without their rows."""
    proved: Table = {}
    for name, places in positions.items():
        for column, right in directory.name(**{name: places}).items():
            path = f"/{table.rstrip('/')}/{column}"
            if column == name:
                found = stored_ids(directory, stored, table, name)
            else:
                found = stored_column(stored, table, column, right.dtype)
            same = id_columns.equal(lined_up(directory.world, found, len(places), path), right)
            require_of_rows(directory.world, same, f"row {{}} of {path} names the wrong vertex")
            proved[column] = found[:0]
    return {name: proved[name] for name in positions} | proved
