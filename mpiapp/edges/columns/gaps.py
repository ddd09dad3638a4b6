"""Cells that hold no value, for --skip-incomplete and --where."""

from typing import Any

import numpy as np

from mpiapp.edges.columns.text import flags, is_empty, matches, to_arrow, to_text

#: What R, databases and spreadsheets write for a missing number or date. Among ids these are names.
NO_VALUE = r"(?i:|-|#?n/?a|nan|nat|null|none|\\N)"
WAY_ON = "give --skip-incomplete to leave out such rows"


def gaps_in(column: Any, is_amount: bool = False) -> np.ndarray:
    """Which cells of a NumPy or Arrow column are empty, null or NaN. Raises RowError for invalid text."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return np.isnan(column) if column.dtype.kind == "f" else np.zeros(len(column), np.bool_)
    import pyarrow as pa

    column = to_arrow(column)
    if pa.types.is_integer(column.type) and not column.null_count:
        return np.zeros(len(column), np.bool_)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return flags(column.is_null(nan_is_null=True))
    return matches(to_text(column), NO_VALUE) if is_amount else is_empty(to_text(column))
