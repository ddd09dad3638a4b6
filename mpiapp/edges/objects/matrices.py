"""SciPy's sparse matrices. `stored` is one in coordinate form, or None on a rank that has no part."""

from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, Rows
from mpiapp.edges.columns.table import labels
from mpiapp.edges.symmetry import imbalance


def is_symmetric(world: World, stored: Any) -> bool:
    """Of the matrix that the ranks' parts make up. Collective."""
    rows, columns = (np.asarray(getattr(stored, axis, ()), np.int64) for axis in ("row", "col"))
    if world.total(rows.sum() - columns.sum()):
        return False
    values = np.empty(0) if stored is None else stored.data.real
    values = np.ascontiguousarray(values, np.float64 if values.dtype.kind == "f" else np.int64)
    return world.total(imbalance(rows, columns, values)) % 2**64 == 0


def entry_chunks(
    stored: Any, symmetric: bool, maker: ChunkMaker, name: str
) -> tuple[EdgeColumns, list[Chunk]]:
    """A symmetric matrix is an undirected graph that has each edge twice, so half of it is taken."""
    columns = {0: stored.row, 1: stored.col, 2: stored.data}
    rows = Rows(columns, lambda at: f"{name}, entry ({stored.row[at]}, {stored.col[at]})")
    roles = EdgeColumns(weight=2, undirected=symmetric, labels=labels("row", "column", "value"))
    rows = rows.keep(stored.row >= stored.col) if symmetric else rows
    return roles, [maker.refine(maker.edges(rows, roles), name)]
