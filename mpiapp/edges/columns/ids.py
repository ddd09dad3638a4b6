"""Columns as vertex ids."""

import re
from typing import Any

import numpy as np

from mpiapp.edges.chunks import Ids
from mpiapp.edges.columns.text import (
    RowError,
    first_refused,
    is_empty,
    matches,
    plain_integers,
    shown,
    to_arrow,
    to_numbers,
    to_text,
)

# 12.0, 1e+05 and 1.200000000000000000e+01. The exponent's sign sets them apart from names like 2310009E13.
_AS_A_FLOAT = r"-?(0|[1-9]\d*)\.0+|-?\d(\.\d{1,15}0*)?[eE]\+\d{1,3}"
_GLANCE = 16  # most columns of names show it in their first few


def to_ids(column: Any, kind: str = "auto") -> Ids:
    """A NumPy or Arrow column as `Ids`. `kind` is the value of --ids. Raises RowError."""
    if isinstance(column, np.ndarray) and column.dtype == object:
        column = to_arrow(column)
    numbers = to_numbers(column)
    if numbers is not None and (numbers.dtype != np.uint64 or numbers.max(initial=0) < 2**63):
        return _from_numbers(numbers)
    text = to_text(_without_decimal_places(column))
    if (empty := is_empty(text)).any():
        raise RowError(int(empty.argmax()), "an id is empty")
    if kind == "integer":
        return _forced_integers(text)
    if kind == "auto" and plain_integers(text[:_GLANCE])[1].all():
        values, plain = plain_integers(text)
        if plain.all():
            return values
    return text


def as_integers(text_ids: Any) -> np.ndarray | None:
    """The values, if every id is a plain integer or an integer below 2^53 spelled like 1.0 or 1e+05."""
    if not all(re.fullmatch(r"[-+.eE\d]+", name) for name in text_ids[:_GLANCE].to_pylist()):
        return None
    values, fits = _spelled_integers(text_ids)
    return values if fits.all() else None


def _spelled_integers(text: Any) -> tuple[np.ndarray, np.ndarray]:
    values, fits = plain_integers(text)
    if not fits.all():
        rows = np.flatnonzero(matches(text, _AS_A_FLOAT))
        if len(rows):
            floats = text.take(rows).cast("float64").to_numpy()
            exact = _is_exact(floats)
            values[rows[exact]], fits[rows[exact]] = floats[exact], True
    return values, fits


def _without_decimal_places(column: Any) -> Any:
    """Databases store integers as decimal(38,10), which Arrow would spell as 0E-10."""
    import pyarrow as pa

    column = to_arrow(column)
    if not pa.types.is_decimal(column.type):
        return column
    if (row := first_refused(column, lambda part: part.cast(pa.decimal256(76, 0)))) is not None:
        raise RowError(row, f"the id {column[row]} is not an integer; store ids as integers or text")
    return column.cast(pa.decimal256(76, 0))


def _is_exact(floats: np.ndarray) -> np.ndarray:
    """Which floats are integers that no other integer rounds to."""
    return (np.abs(floats) < 2.0 ** (np.finfo(floats.dtype).nmant + 1)) & (np.floor(floats) == floats)


def _from_numbers(numbers: np.ndarray) -> np.ndarray:
    if numbers.dtype.kind == "f" and not (exact := _is_exact(numbers)).all():
        row = int(exact.argmin())
        if np.isnan(numbers[row]):
            raise RowError(row, "an id is empty (NaN)")
        raise RowError(row, f"the id {numbers[row]} is not an exact integer; store ids as integers or text")
    return np.ascontiguousarray(numbers, np.int64)


def _forced_integers(text: Any) -> np.ndarray:
    """Here 007 and +7 are 7."""
    values, fits = plain_integers(text)
    if not fits.all():
        import pyarrow.compute as pc

        bare = pc.replace_substring_regex(text, r"^(?:\+|(-?))0*([1-9].*)$|^[+-]?0*(0)$", r"\1\2\3")
        values, fits = _spelled_integers(bare)
    if not fits.all():
        row = int(fits.argmin())
        raise RowError(row, f"the id {shown(text[row])} is not a 64-bit integer")
    return values
