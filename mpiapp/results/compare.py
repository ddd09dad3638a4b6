"""A stored result read back over the ranks, and set against values that are known to be right."""

from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.errors import VerificationError
from mpiapp.results.stored import StoredResult
from mpiapp.results.tables import read_columns
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Answer, Table
from mpiapp.shards.transfer import respread


def read_answer(world: World, stored: StoredResult, vertices: int) -> Answer:
    """Every table but the record of the run, sliced as the `block` partition would. Collective."""
    listed = [f"{table}/{name}" for table, names in stored.tables.items() for name in names]
    paths = [
        path
        for path in dict.fromkeys([*listed, *stored.lengths])
        if not path.startswith("run/") or path.startswith("run/duals/")
    ]
    tables: dict[str, Table] = {"vertices": {}}
    lengths = {"vertices": vertices}
    for path, column in read_columns(world, stored.path, paths).items():
        group, _, leaf = path.rpartition("/")
        if path not in listed:
            group += "/"
        if lengths.setdefault(group, stored.lengths[path]) != stored.lengths[path]:
            raise VerificationError(f"/{path} has {stored.lengths[path]:,} rows, not {lengths[group]:,}")
        tables.setdefault(group, {})[leaf] = column
    return Answer(dict(stored.summary), tables)


def _path(group: str, name: str) -> str:
    return "/" + f"{group.rstrip('/')}/{name}".lstrip("/")


def _claimed_column(claimed: Answer, group: str, name: str, right: Any) -> Any:
    """Integers may have any width. A float is no integer, though NumPy would round to compare them."""
    column: Any = claimed.tables.get(group, {}).get(name)
    kinds = {"text" if id_columns.is_text(c) else c.dtype.kind for c in (column, right)}
    if column is None or len(kinds) > 1:
        raise VerificationError(f"{_path(group, name)} is missing, or of the wrong type")
    return column


def require_equal(world: World, claimed: Answer, proven: Answer, names: Any = None) -> None:
    """Every proven value and column must be claimed. `names` are the ids of this rank's vertices."""
    for group in sorted(proven.tables, key=lambda group: group != "vertices"):
        for name, right in proven.tables[group].items():
            column = _claimed_column(claimed, group, name, right)
            _require_same_column(
                world, _path(group, name), column, right, names if group == "vertices" else None
            )
    _require_same_summary(claimed, proven)


def _require_same_summary(claimed: Answer, proven: Answer) -> None:
    for name, value in proven.summary.items():
        found, due = claimed.summary.get(name), value.item() if isinstance(value, np.generic) else value
        if type(found) is not type(due) or found != due:
            raise VerificationError(
                f"{name} is {'missing' if found is None else repr(found)}, but should be {due!r}"
            )


def require_nothing_else(claimed: Answer, proven: Answer) -> None:
    """The claims must be just those proven, with their types and in their order. Rows are not compared."""
    _require_same_summary(claimed, proven)
    extra = [name for name in claimed.summary if name not in proven.summary]
    for group, table in claimed.tables.items():
        extra += [_path(group, name) for name in table if name not in proven.tables.get(group, ())]
    if extra:
        raise VerificationError(f"it has {extra[0]}, which is no part of the answer to what /input asks")
    for group, table in proven.tables.items():
        for name, right in table.items():
            _claimed_column(claimed, group, name, right)
        if list(claimed.tables[group]) != list(table):
            raise VerificationError(f"the columns of /{group} should be in the order {', '.join(table)}")


def _require_same_column(world: World, name: str, column: Any, right: Any, names: Any) -> None:
    held, wanted = np.array(world.allgather((len(column), len(right)))).T
    if held.sum() != wanted.sum():
        raise VerificationError(f"{name} has {held.sum():,} rows, but should have {wanted.sum():,}")
    right = respread(world, right, len(column))
    with world.agree():
        if len(wrong := np.flatnonzero(_differs(name, column, right))[:1]):
            found, due = (id_columns.to_list(x.take(wrong))[0] for x in (column, right))
            where = f"row {held[: world.rank].sum() + wrong[0]}"
            if names is not None:
                where = f"vertex {id_columns.to_list(names.take(wrong))[0]!r}"
            raise VerificationError(f"{name} of {where} is {found!r}, but should be {due!r}")


def _differs(name: str, column: Any, right: Any) -> np.ndarray:
    if name.endswith("anomaly_score"):  # logarithms differ in their last bit between processors
        return ~(np.abs(column - right) <= 1e-13)
    return ~id_columns.equal(column, right)
