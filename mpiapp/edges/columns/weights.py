"""Columns as weights or capacities."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mpiapp.edges.chunks import INFINITE
from mpiapp.edges.columns.text import (
    RowError,
    buffers,
    first_refused,
    is_empty,
    matches,
    plain_integers,
    shown,
    to_numbers,
    to_text,
)

#: Given a column of a file, the file's decimal mark: ".", ",", or None if nothing settles it.
DecimalMark = Callable[[Any], str | None]

_GAPS = " \u00a0\u202f'\u2019"  # between thousands, whatever the decimal mark
_EITHER_WAY = r"[+-]?[1-9]\d{0,2}[%s]\d{3}"


def decimal_point(text: Any) -> str:
    """The mark of the formats that prescribe one."""
    return "."


def _grouped(mark: str) -> str:
    """The pattern of a number with marks between its thousands (or its lakhs)."""
    other = "." if mark == "," else ","
    return rf"[+-]?[1-9]\d{{0,2}}(,\d\d)*([{other}{_GAPS}]\d{{3}})+([{mark}]\d*)?"


def mark_shown_by(text: Any, points_may_group: bool = False) -> str | None:
    """The decimal mark that the first telling value shows. 1,250 never tells; 1.250 as a last resort."""
    for part in (text[:100], text):
        clear = matches(part, ".*[.,].*") & ~matches(part, _EITHER_WAY % ".,")
        telling = {}
        for mark in ".,":
            if (rows := clear & matches(part, rf"[+-]?\d*[{mark}]\d*([eE][+-]?\d+)?|{_grouped(mark)}")).any():
                telling[int(rows.argmax())] = mark
        if telling:
            return telling[min(telling)]
    return "." if not points_may_group and matches(text, _EITHER_WAY % ".").any() else None


def to_weights(column: Any, mark: DecimalMark = mark_shown_by, empty_is_infinite: bool = False) -> np.ndarray:
    """A NumPy or Arrow column as `EdgeChunk.weights`. Raises RowError for a value that is no weight."""
    numbers = to_numbers(column)
    if numbers is None:
        numbers = _parse(to_text(column), mark, empty_is_infinite)
    elif empty_is_infinite and numbers.dtype.kind == "f":
        numbers = np.where(np.isnan(numbers), np.inf, numbers)
    if not numbers.min(initial=0) >= 0:
        row = int((numbers >= 0).argmin())
        problem = "empty or NaN" if np.isnan(numbers[row]) else f"negative ({numbers[row]})"
        raise RowError(row, f"the weight or capacity is {problem}")
    return _narrowed(numbers)


def _narrowed(numbers: np.ndarray) -> np.ndarray:
    if numbers.dtype.kind != "f" and numbers.max(initial=0) <= INFINITE:
        return np.ascontiguousarray(numbers, np.int64)
    floats = np.ascontiguousarray(numbers, np.float64)
    finite = np.where(floats == np.inf, 0, floats)
    if np.abs(finite).max(initial=0) >= 2.0**63 or (np.floor(finite) != finite).any():
        return floats
    return np.where(floats == np.inf, INFINITE, finite.astype(np.int64))


def _parse(text: Any, mark: DecimalMark, empty_is_infinite: bool) -> np.ndarray:
    integers, plain = plain_integers(text)
    if plain.all():
        return integers
    import pyarrow as pa
    import pyarrow.compute as pc

    if empty_is_infinite:
        text = pc.if_else(is_empty(text), "inf", text)
    spelled = _with_decimal_points(text, mark)
    try:
        floats = spelled.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        row = first_refused(spelled, lambda part: part.cast(pa.float64())) or 0
        raise RowError(row, _why_no_number(text, row, mark)) from None
    if np.isinf(floats).any() and (huge := np.isinf(floats) & matches(spelled, r".*\d.*")).any():
        raise RowError(
            int(huge.argmax()), f"the weight or capacity {shown(text[huge.argmax()])} is too large"
        )
    if not floats.min() >= 0 or floats.max(initial=0, where=floats < np.inf) < 2.0**53:
        return floats
    # Whole numbers past 2^53 keep every digit, whatever stands beside them.
    integers, plain = plain_integers(pc.replace_substring_regex(spelled, r"^\+?0*(\d+)(\.0*)?$", r"\1"))
    rest = _narrowed(np.where(plain, 0, floats))
    return np.where(plain, integers, rest) if rest.dtype == np.int64 else floats


def _with_decimal_points(text: Any, mark: DecimalMark) -> Any:
    """The column as Arrow reads numbers. A value at odds with the file's mark is left unreadable."""
    import pyarrow.compute as pc

    offsets, data = buffers(text)
    used = data[offsets[0] : offsets[-1]]
    marks = {sign for sign in ".," if (used == ord(sign)).any()}
    settled = mark(text) if marks else "."
    if marks <= {settled} and used.view(np.int8).min(initial=127) > ord("'"):  # nothing between thousands
        return text if settled == "." else pc.replace_substring(text, ",", ".")
    if settled is None:
        text = pc.if_else(matches(text, _EITHER_WAY % ".,"), "?", text)
        settled = "."
    other = "." if settled == "," else ","
    ungrouped = pc.replace_substring_regex(text, f"[{other}{_GAPS}]", "")
    text = pc.if_else(matches(text, _grouped(settled)), ungrouped, text)
    return pc.replace_substring(pc.replace_substring(text, other, "?"), settled, ".")


def _why_no_number(text: Any, row: int, mark: DecimalMark) -> str:
    cell = text[row : row + 1]
    if is_empty(cell)[0]:
        return "the weight or capacity is empty"
    value = f"the weight or capacity {shown(text[row])}"
    if not matches(cell, r"[+-]?\d*[.,]\d+")[0]:
        return f"{value} is not a number"
    if (settled := mark(text)) is not None:
        return f"{value} is at odds with other values, whose decimal mark is {settled!r}"
    return f"{value} is ambiguous: nothing shows whether its mark is a decimal one; write it as 1250 or 1.25"
