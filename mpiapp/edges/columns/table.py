"""The one form of every table, whether it is text, Parquet or a data frame."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mpiapp.edges.columns.text import RowError
from mpiapp.edges.columns.weights import DecimalMark, decimal_point
from mpiapp.errors import InputError


@dataclass(frozen=True)
class Rows:
    """Some columns of a run of rows."""

    #: NumPy or Arrow columns, by position.
    columns: dict[int, Any]
    #: The place of a row, such as "a.csv, line 7". It may be slow.
    where: Callable[[int], str]
    mark: DecimalMark = decimal_point

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def keep(self, wanted: np.ndarray) -> "Rows":
        if wanted.all():
            return self
        rows = np.flatnonzero(wanted)
        columns = {at: column.take(rows) for at, column in self.columns.items()}
        return replace(self, columns=columns, where=lambda row: self.where(int(rows[row])))

    def error(self, row: int | np.integer, cause: str) -> InputError:
        return InputError(f"{self.where(int(row))}: {cause}")

    def read(self, at: int, convert: Callable[..., Any], *arguments: Any) -> Any:
        """`convert` a column, and give its complaint a place."""
        try:
            return convert(self.columns[at], *arguments)
        except RowError as error:
            raise self.error(error.row, error.cause) from None
