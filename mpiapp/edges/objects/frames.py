"""Data frames, and arrays with a row for each edge, as Arrow tables."""

from contextlib import suppress
from typing import Any

import numpy as np

from mpiapp.edges.columns.names import TIMES, has_word, key, pairing, usual_ends
from mpiapp.edges.columns.text import shown, to_arrow
from mpiapp.edges.objects.classes import is_a
from mpiapp.edges.objects.nodes import has_nodes, spell_nodes
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.refusals import UnclearEnds
from mpiapp.errors import InputError

#: Names of an index that only tells the rows apart.
_ROW_LABELS = "", "id", "index", "edge", "edgeid", "rowid"


def portable_table(table: Any) -> Any:
    """A table that holds none of the caller's own objects, for another process."""
    return arrow_table(table)[0] if is_a(table, "pandas", "DataFrame") else table


def is_table(source: Any) -> bool:
    is_arrow = hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema")
    return is_arrow or is_a(source, "pandas", "DataFrame")


def _may_be_matrix(square: np.ndarray) -> bool:
    return bool((square == square.T).all() or (square.diagonal() == 0).all())


def refuse_matrix(table: Any, options: ReadOptions) -> None:
    """Refuse an adjacency matrix that would pass for a few edges, or for a table whose ends are unclear.

    A frame has its rows' labels in its index, which is no column, so `edge_roles` cannot see them.
    """
    is_matrix = options.format == "matrix"
    is_open = is_a(table, "pandas", "DataFrame") and options.from_column is options.to_column is None
    if is_open and 1 < len(table) == len(table.columns) and set(table.index) == set(table.columns):
        # Any frame that was made without labels has those numbers, so there only the cells can tell.
        is_labelled = list(table.columns) != list(range(len(table)))
        is_numeric = all(kind.kind in "biuf" for kind in table.dtypes)
        is_matrix |= is_numeric and (
            is_labelled or (len(table) > 2 and _may_be_matrix(table.to_numpy(float, na_value=0)))
        )
    if is_matrix:
        raise InputError(
            "the table seems an adjacency matrix, and a table in memory must have a row for each edge; pass "
            "it through networkx.from_pandas_adjacency or scipy.sparse.coo_array. If its rows are edges, "
            "give from_column and to_column"
        )


def refuse_ends_in_index(table: Any, options: ReadOptions) -> None:
    """groupby and set_index move the ends out of a frame's columns, and the amounts would pass for them."""
    if not is_a(table, "pandas", "DataFrame") or (options.from_column and options.to_column):
        return
    own = list(map(str, table.columns))
    if usual_ends(own) or (len(own) > 1 and pairing(*own[:2])):
        return
    levels = [str(name) for name in table.index.names if name is not None]
    if len(levels) > 1 or any(key(name) not in _ROW_LABELS and not has_word(name, TIMES) for name in levels):
        raise UnclearEnds(
            f"the frame's index, {' and '.join(map(shown, levels))}, may hold ends, but is not read. ",
            "Pass frame.reset_index(), or give from_column and to_column",
        )


def _array_columns(array: np.ndarray) -> dict[str, np.ndarray]:
    """A row is an edge: its tail, its head and perhaps its weight."""
    may_be_matrix = array.shape == (3, 3) and _may_be_matrix(array)
    if array.ndim != 2 or array.shape[1] not in (2, 3) or may_be_matrix or np.ma.is_masked(array):
        raise InputError(
            f"cannot take an array of shape {array.shape} for edges, which are N x 2, or N x 3 with weights, "
            "and unmasked; give columns to from_arrays, and an adjacency matrix to scipy.sparse.coo_array"
        )
    return dict(zip(("from", "to", "weight"), np.asarray(array).T, strict=False))


def _frame_column(column: Any) -> Any:
    import pyarrow as pa

    # Arrow takes pandas' own types, but for sparse columns and categories of tuples or of mixed kinds.
    categories = np.asarray(column.dtype.categories) if str(column.dtype) == "category" else None
    if not (isinstance(column.dtype, np.dtype) or has_nodes(categories)):
        with suppress(pa.ArrowException):
            return pa.array(column)
    return np.asarray(column)


def arrow_table(source: Any) -> tuple[Any, dict[int, dict[str, Any]]]:
    """The table and, by position, the `nodes` of the columns that have any."""
    import pyarrow as pa

    if isinstance(source, np.ndarray) or is_a(source, "pandas", "DataFrame"):
        named = list((_array_columns(source) if isinstance(source, np.ndarray) else source).items())
        arrays = [_frame_column(column) for _, column in named]
        nodes_at: dict[int, dict[str, Any]] = {at: {} for at, array in enumerate(arrays) if has_nodes(array)}
        for at, nodes in nodes_at.items():
            arrays[at] = spell_nodes(arrays[at], nodes)
        return pa.table(list(map(to_arrow, arrays)), names=[str(name) for name, _ in named]), nodes_at
    table = pa.table(source)
    kinds = [pa.large_string() if kind == pa.string_view() else kind for kind in table.schema.types]
    return table.cast(pa.schema(zip(table.schema.names, kinds, strict=True))), {}
