"""Comparing a stored result with values that are known to be right.

Every rank makes each call, and all raise VerificationError if one does. Summaries and the types of columns
are the same on every rank, so those checks need no message.
"""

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
#: Columns that come from logarithms, whose last bit differs between processors, and the error allowed.
_LOGARITHMS = {"anomaly_score": 1e-13, "score": TOLERANCE}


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
            raise VerificationError(fault.format(_cell(directory.ids, holds.argmin())))


def require_summary(stored: Answer, **expected: Any) -> dict[str, Any]:
    """Types count too, since Python takes 1, 1.0 and True for equal. Returns what it has proved."""
    for name, value in expected.items():
        found, due = (v.item() if isinstance(v, np.generic) else v for v in (stored.summary.get(name), value))
        if type(found) is not type(due) or found != due:
            raise VerificationError(
                f"{name} is {'missing' if found is None else repr(found)}, but should be {due!r}"
            )
    return expected


def _path(table: str, name: str) -> str:
    return "/" + f"{table.rstrip('/')}/{name}".lstrip("/")


def _type(column: Any) -> np.dtype:
    return np.dtype(str) if id_columns.is_text(column) else column.dtype


def stored_column(stored: Answer, table: str, name: str, dtype: Any, *, any_width: bool = False) -> Any:
    """A float is never taken for an integer, though NumPy would round one to compare them."""
    column = stored.tables.get(table, {}).get(name)
    if column is None or (_type(column).kind != dtype.kind if any_width else _type(column) != dtype):
        raise VerificationError(f"{_path(table, name)} is missing, or of the wrong type")
    return column


def stored_ids(directory: Directory, stored: Answer, table: str, name: str) -> Any:
    """A column that is of the type of the graph's ids."""
    return stored_column(stored, table, name, _type(directory.ids))


def lined_up(world: World, column: np.ndarray, count: int, path: str) -> np.ndarray:
    """A stored column, with `count` rows on this rank."""
    found, expected = world.total(len(column)), world.total(count)
    if found != expected:
        raise VerificationError(f"{path} has {found:,} rows, but should have {expected:,}")
    return respread(world, column, count) if world.any(len(column) != count) else column


def require_table(world: World, stored: Answer, table: str, proven: Table, ids: Any = None) -> Table:
    """The stored table has these columns, row for row. Returns them without their rows.

    A wrong row is named by its number or, given the `ids` of this rank's rows, as a vertex.
    """
    for name, right in proven.items():
        path = _path(table, name)
        column = stored_column(stored, table, name, _type(right), any_width=True)
        column, start = lined_up(world, column, len(right), path), world.exscan(len(right))
        world.reserve((24 if name in _LOGARITHMS else 3) * len(right), f"checking {path}")
        if name in _LOGARITHMS:
            same = np.abs(column - right) <= _LOGARITHMS[name] * np.maximum(np.abs(right), 1)
        else:
            same = id_columns.equal(column, right)
        with world.agree():
            for row in np.flatnonzero(~same)[:1]:
                where = f"row {start + row}" if ids is None else f"vertex {_cell(ids, row)!r}"
                found, due = _cell(column, row), _cell(right, row)
                raise VerificationError(f"{path} of {where} is {found!r}, but should be {due!r}")
    return {name: id_columns.take(right, np.empty(0, np.int64)) for name, right in proven.items()}


def _cell(column: Any, row: int | np.integer) -> Any:
    return id_columns.to_list(column[row : row + 1])[0]


def require_equal(world: World, stored: Answer, proven: Answer, ids: Any = None) -> None:
    """Every proven value and column is stored. `ids` are those of this rank's vertices."""
    for table in sorted(proven.tables, key=lambda table: table != "vertices"):
        require_table(world, stored, table, proven.tables[table], ids if table == "vertices" else None)
    require_summary(stored, **proven.summary)


def require_nothing_else(stored: Answer, proven: Answer) -> None:
    """What is stored is just what was proven, with its types and in its order. Rows are not compared."""
    require_summary(stored, **proven.summary)
    extra = [name for name in stored.summary if name not in proven.summary]
    for table, columns in stored.tables.items():
        extra += [_path(table, name) for name in columns if name not in proven.tables.get(table, ())]
    if extra:
        raise VerificationError(f"it has {extra[0]}, which is no part of the answer to what /input asks")
    for table, columns in proven.tables.items():
        for name, right in columns.items():
            stored_column(stored, table, name, _type(right), any_width=True)
        if list(stored.tables[table]) != list(columns):
            raise VerificationError(f"the columns of /{table} should be in the order {', '.join(columns)}")
