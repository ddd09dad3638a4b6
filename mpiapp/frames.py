"""Named columns, of NumPy or Arrow, as the tables of other libraries."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from mpiapp.errors import InputError


def optional(library: str) -> Any:
    try:
        return import_module(library)
    except ImportError:
        raise InputError(f"this needs {library}: pip install {library}") from None


def as_arrow_table(columns: Mapping[str, Any]) -> Any:
    """Objects are text here. Numbers are copied, since a result or a graph may still need its own."""
    import pyarrow as pa

    def converted(column: Any) -> Any:
        if not isinstance(column, np.ndarray):
            return column
        return pa.array(column, pa.large_string()) if column.dtype == object else pa.array(column.copy())

    return pa.table({name: converted(column) for name, column in columns.items()})


def as_data_frame(columns: Mapping[str, Any]) -> Any:
    """Objects, such as a caller's tuples, stay as they are."""
    pandas = optional("pandas")
    return pandas.DataFrame(
        {n: c if isinstance(c, np.ndarray) else c.to_pandas() for n, c in columns.items()}
    )
