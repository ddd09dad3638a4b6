"""Columns as weights or capacities."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from mpiapp.edges.columns.currency import without_signs
from mpiapp.edges.columns.text import (
    RowError,
    buffers,
    is_empty,
    matches,
    plain_integers,
    shown,
    to_arrow,
    to_numbers,
    to_text,
    with_nulls,
)
from mpiapp.edges.numbers import (
    FLOAT_INTEGERS,
    INFINITE,
    MISSING,
    as_floats,
    inexact_rows,
    is_usable,
    narrowed,
    why_inexact,
)

#: Given some cells of a column, the whole column's decimal mark: ".", ",", or None if nothing settles it.
DecimalMark = Callable[[Any], str | None]

_GAPS = " \u00a0\u202f'\u2019"  # between thousands, whatever the decimal mark
_EITHER_WAY = r"[+-]?[1-9]\d{0,2}[%s]\d{3}"
#: What Arrow reads as a float, NaN aside.
_FLOAT = r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))"


def decimal_point(text: Any) -> str:
    """The mark of the formats that prescribe one."""
    return "."


def _grouped(mark: str) -> str:
    """The pattern of a number with marks between its thousands (or its lakhs)."""
    other = "." if mark == "," else ","
    return rf"[+-]?[1-9]\d{{0,2}}(,\d\d)*([{other}{_GAPS}]\d{{3}})+([{mark}]\d*)?"


def mark_shown_by(text: Any, points_may_group: bool = False) -> str | None:
    """The decimal mark that the first telling value shows. 1,250 never tells; 1.250 as a last resort."""
    for cells in (text[:100], text):
        part = without_signs(cells)[0]
        clear = matches(part, ".*[.,].*") & ~matches(part, _EITHER_WAY % ".,")
        telling = {}
        for mark in ".,":
            if (rows := clear & matches(part, rf"[+-]?\d*[{mark}]\d*([eE][+-]?\d+)?|{_grouped(mark)}")).any():
                telling[int(rows.argmax())] = mark
        if telling:
            return telling[min(telling)]
    return "." if not points_may_group and matches(part, _EITHER_WAY % ".").any() else None


def first_mark_shown_by(parts: Iterable[Any], points_may_group: bool = False) -> str | None:
    """As `mark_shown_by`, for text that comes in parts. No more of them are taken than is needed."""
    return next(filter(None, (mark_shown_by(text, points_may_group) for text in parts)), None)


class Parsed(NamedTuple):
    #: As `mpiapp.edges.numbers` describes them. A cell that is no number is missing.
    values: np.ndarray
    #: The first cell that is no weight, whatever stands beside it.
    fault: RowError | None = None
    #: The first integer that a float64 cannot hold.
    inexact: RowError | None = None
    #: The first row of each currency sign, up to two.
    signs: dict[str, int] = {}  # noqa: RUF012


def to_weights(column: Any) -> np.ndarray:
    """A NumPy or Arrow column as `EdgeChunk.weights`. Raises RowError for a value that is no weight."""
    values, fault, inexact, signs = parse_weights(column, mark_shown_by, empty_is_infinite=False)
    if len(signs) > 1:
        raise RowError(max(signs.values()), f"the amounts have two currencies, {' and '.join(signs)}")
    if error := fault or (inexact if values.dtype.kind == "f" else None):
        raise error
    return values


def parse_weights(column: Any, mark: DecimalMark, empty_is_infinite: bool) -> Parsed:
    """As `to_weights`, but the other values outlast a bad one, wherever the column was cut from its table."""
    numbers = to_numbers(column)
    if numbers is None:
        import pyarrow as pa

        column = to_arrow(column)
        if pa.types.is_floating(column.type):
            numbers = column.to_numpy(zero_copy_only=False)
        elif pa.types.is_decimal(column.type):
            mark = decimal_point
    if numbers is None or (numbers.dtype == np.uint64 and numbers.max(initial=0) > INFINITE):
        try:
            text = to_text(column)
        except RowError as error:
            return _from_garbled(column, error, mark, empty_is_infinite)
        numbers, plain = plain_integers(text)
        if not plain.all():
            bare, signs = without_signs(text)
            return _from_text(bare, mark, empty_is_infinite)._replace(signs=signs)
    if numbers.dtype.kind != "f":
        values = np.ascontiguousarray(numbers, np.int64)
    else:
        floats = np.ascontiguousarray(numbers, np.float64)
        values = narrowed(np.where(np.isnan(floats), np.inf, floats) if empty_is_infinite else floats)
    fault = inexact = None
    if not is_usable(values):
        row = int((values >= 0).argmin())
        problem = "empty or NaN" if np.isnan(numbers[row]) else f"negative ({numbers[row]})"
        fault = RowError(row, f"the weight or capacity is {problem}")
    if numbers.dtype.kind != "f" and len(rows := inexact_rows(values)):
        inexact = RowError(rows[0], why_inexact(int(values[rows[0]])))
    return Parsed(values, fault, inexact)


def _from_garbled(column: Any, error: RowError, mark: DecimalMark, empty_is_infinite: bool) -> Parsed:
    """For a column that is not valid text. Its cells that are still count."""
    import pyarrow as pa

    try:
        cells = column.cast(pa.large_binary()).fill_null(b"").to_pylist()
    except pa.ArrowException:
        return Parsed(np.full(len(column), MISSING), error)
    mended = pa.array([cell.decode(errors="replace").replace("\0", "?") for cell in cells])
    return parse_weights(mended, mark, empty_is_infinite)


def to_floats(text: Any, mark: DecimalMark) -> np.ndarray:
    """Trimmed text as the nearest floats, negative ones too. A cell that is no number is NaN."""
    return _floats(_with_decimal_points(text, mark))


def _floats(spelled: Any) -> np.ndarray:
    import pyarrow as pa

    try:
        floats = with_nulls(spelled, missing := is_empty(spelled)).cast(pa.float64())
    except pa.ArrowInvalid:
        floats = with_nulls(spelled, missing := ~matches(spelled, _FLOAT)).cast(pa.float64())
    values = np.frombuffer(floats.buffers()[1] or b"", np.float64, len(floats), 8 * floats.offset)
    return np.where(missing, np.nan, values) if floats.null_count else values


def _from_text(text: Any, mark: DecimalMark, empty_is_infinite: bool) -> Parsed:
    import pyarrow.compute as pc

    if empty_is_infinite:
        text = pc.if_else(is_empty(text), "inf", text)
    spelled = _with_decimal_points(text, mark)
    floats = _floats(spelled)
    if floats.min() >= 0 and floats.max() < FLOAT_INTEGERS:
        return Parsed(narrowed(floats))
    if np.isinf(floats).any():
        floats = np.where(np.isinf(floats) & matches(spelled, r".*\d.*"), np.nan, floats)
    sizes = np.abs(floats)
    if len(large := np.flatnonzero((sizes >= FLOAT_INTEGERS) & (sizes < np.inf))):
        floats = floats.copy()
        values, inexact = _with_large_integers(floats, large, spelled.take(large))
    else:
        values, inexact = narrowed(floats), None
    if is_usable(floats):
        return Parsed(values, None, inexact)
    row = int((floats >= 0).argmin())
    return Parsed(values, RowError(row, _why_no_weight(text, spelled, row, mark)), inexact)


def _with_large_integers(
    floats: np.ndarray, rows: np.ndarray, text: Any
) -> tuple[np.ndarray, RowError | None]:
    """`Parsed.values` and `inexact`, given the text of the rows whose floats may have lost digits.

    An integer that neither type holds becomes NaN in `floats`.
    """
    digits = _digits(text)
    integers, fits = plain_integers(digits)
    beyond = np.flatnonzero(matches(digits, r"-?\d+") & ~fits)
    pairs = zip(digits.take(beyond).to_pylist(), floats[rows[beyond]].tolist(), strict=True)
    lost = beyond[np.array([int(exact) != rounded for exact, rounded in pairs], np.bool_)]
    others = floats.copy()
    others[rows[fits]] = 0
    values = narrowed(others)
    if values.dtype.kind == "f":
        values[rows[fits]] = as_floats(integers[fits])
        values[rows[lost]] = floats[rows[lost]] = np.nan
    else:
        values[rows[fits]] = integers[fits]
    if not len(inexact := np.append(lost, inexact_rows(np.where(fits, integers, 0)))):
        return values, None
    return values, RowError(rows[inexact.min()], why_inexact(int(digits[inexact.min()].as_py())))


def _digits(spelled: Any) -> Any:
    """With +007 and 7.00 as 7."""
    import pyarrow.compute as pc

    return pc.replace_substring_regex(spelled, r"^(?:\+|(-?))0*(\d+)(\.0*)?$", r"\1\2")


def _with_decimal_points(text: Any, mark: DecimalMark) -> Any:
    """The column as Arrow reads numbers. A value at odds with its mark is left unreadable."""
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


def _why_no_weight(text: Any, spelled: Any, row: int, mark: DecimalMark) -> str:
    cell, number = text[row : row + 1], spelled[row : row + 1]
    if is_empty(cell)[0]:
        return "the weight or capacity is empty"
    value = f"the weight or capacity {shown(text[row])}"
    if matches(number, _FLOAT)[0]:
        digits = _digits(number)[0].as_py()
        if digits.startswith("-"):
            return f"the weight or capacity is negative ({digits[:40]})"
        return f"{value} is too large" if np.isinf(float(digits)) else why_inexact(int(digits))
    if matches(cell, "(?i:[+-]?nan)")[0]:
        return "the weight or capacity is empty or NaN"
    if not matches(cell, r"[+-]?\d*[.,]\d+")[0]:
        return f"{value} is not a number"
    if (settled := mark(text)) is not None:
        return f"{value} is at odds with other values, whose decimal mark is {settled!r}"
    return f"{value} is ambiguous: nothing shows whether its mark is a decimal one; write it as 1250 or 1.25"
