"""A stored result read back over the ranks, and set against values that are known to be right."""

from typing import Any

import numpy as np

from mpiapp.answer import Answer, Table
from mpiapp.bsp import World
from mpiapp.errors import VerificationError
from mpiapp.results.stored import StoredResult
from mpiapp.results.tables import read_columns
from mpiapp.shards import ids as id_columns
from mpiapp.shards.transfer import respread


def read_answer(world: World, stored: StoredResult, vertices: int) -> Answer:
    """Every table, sliced as the `block` partition would. Collective."""
    tables: dict[str, Table] = {"vertices": {}}
    lengths = {"vertices": vertices}
    for name, column in read_columns(world, stored.path, list(stored.lengths)).items():
        group, _, leaf = name.rpartition("/")
        if leaf not in stored.tables.get(group, [leaf]):
            group += "/"
        if lengths.setdefault(group, stored.lengths[name]) != stored.lengths[name]:
            raise VerificationError(f"/{name} has {stored.lengths[name]:,} rows, not {lengths[group]:,}")
        tables.setdefault(group, {})[leaf] = column
    return Answer(dict(stored.summary), tables)


def require_equal(world: World, claimed: Answer, proven: Answer, names: Any = None) -> None:
    """Every proven value and column must be claimed. `names` are the ids of this rank's vertices."""
    for group in sorted(proven.tables, key=lambda group: group != "vertices"):
        for name, right in proven.tables[group].items():
            column = claimed.tables.get(group, {}).get(name)
            if column is None or id_columns.is_text(column) != id_columns.is_text(right):
                raise VerificationError(f"/{group}/{name} is missing, or of the wrong type")
            _require_same_column(
                world, f"/{group}/{name}", column, right, names if group == "vertices" else None
            )
    for name, value in proven.summary.items():
        if claimed.summary.get(name) != value:
            raise VerificationError(f"{name} is {claimed.summary.get(name)}, but should be {value}")


def _require_same_column(world: World, name: str, column: Any, right: Any, names: Any) -> None:
    held, wanted = np.array(world.everyone((len(column), len(right)))).T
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
