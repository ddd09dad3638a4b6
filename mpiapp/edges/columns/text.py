"""Columns of text: making them, trimming them, and reading plain integers from them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from mpiapp.edges.chunks import as_arrow
from mpiapp.errors import InputError
from mpiapp.jit import i64, inline, kernel, u64

#: What is trimmed from a cell. A byte-order mark lands in one where files were joined.
SPACES = " \t\r\n\v\f\u00a0\u2007\u202f\u3000\ufeff"


class RowError(InputError):
    """A bad value. Whoever knows where the column came from turns `row` into a file and a line."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = int(row), cause

    def __str__(self) -> str:
        return f"row {self.row + 1}: {self.cause}"


def shown(value: object) -> str:
    """A value as a message quotes it."""
    text = str(value)
    return repr(text if len(text) <= 40 else f"{text[:40]}...")


def to_arrow(column: Any) -> Any:
    """One plain Arrow array, neither chunked nor encoded."""
    import pyarrow as pa

    if isinstance(column, np.ndarray) and column.dtype == np.int64:
        return as_arrow(column)
    if isinstance(column, np.ndarray):
        try:
            column = pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # numbers among names, or numbers past 64 bits
            column = pa.array([None if cell is None or cell != cell else str(cell) for cell in column])
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        return to_arrow(column.dictionary).take(column.indices)
    if column.type == pa.binary_view():
        return column.cast(pa.large_binary())
    return column.cast(pa.large_string()) if column.type in (pa.string(), pa.string_view()) else column


def is_spelled(column: Any) -> bool:
    """Whether a column has no type but text. The tokenizer gives a block of plain integers as NumPy's."""
    if isinstance(column, np.ndarray):
        return column.dtype == np.int64 or column.dtype.kind in "SU"
    import pyarrow as pa

    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return bool(re.fullmatch("null|(large_)?(string|binary)(_view)?|extension<arrow.uuid>", str(kind)))


def to_numbers(column: Any) -> np.ndarray | None:
    """A column of a numeric type with no nulls, in NumPy; None for any other."""
    if isinstance(column, np.ndarray):
        return column if column.dtype.kind in "biuf" else None
    import pyarrow as pa

    numeric = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    if column.null_count or not any(test(column.type) for test in numeric):
        return None
    if pa.types.is_boolean(column.type):
        return to_arrow(column).to_numpy(zero_copy_only=False)
    return np.from_dlpack(to_arrow(column))  # `to_numpy` would import pandas, if it is installed


def to_text(column: Any) -> Any:
    """Any column as a trimmed, valid large_string array, with "" for null."""
    import pyarrow as pa

    column = to_arrow(column)
    if getattr(column.type, "extension_name", None) == "arrow.uuid":
        column = _spelled_uuids(column.storage)
    if pa.types.is_binary(column.type) or pa.types.is_fixed_size_binary(column.type):
        column = column.cast(pa.large_binary())
    if column.type == pa.large_binary():
        column = column.view(pa.large_string())
    elif column.type != pa.large_string():
        try:
            column = column.cast(pa.large_string())
        except pa.ArrowException:
            raise RowError(0, f"a column of type {column.type} holds neither numbers nor text") from None
    if column.null_count:
        column = column.fill_null("")
    offsets, data = buffers(column)
    used = data[offsets[0] : offsets[-1]]
    if not len(used) or used.view(np.int8).min() > ord(" "):  # only visible ASCII
        return column
    if not used.all():
        row = np.searchsorted(offsets, offsets[0] + used.argmin(), "right") - 1
        raise RowError(int(row), "a value holds a NUL byte; if the text is not UTF-8, give its --encoding")
    if (bad := first_refused(column, lambda part: part.validate(full=True))) is not None:
        raise RowError(bad, "the text is not valid UTF-8; give its --encoding, such as cp1252 or gbk")
    firsts, lasts = data.take(offsets[:-1], mode="clip"), data.take(offsets[1:] - 1, mode="clip")
    if not (_space_bytes(0).take(firsts).any() or _space_bytes(-1).take(lasts).any()):
        return column
    import pyarrow.compute as pc

    return pc.utf8_trim(column, SPACES)


def _space_bytes(end: int) -> np.ndarray:
    """For each byte, whether a space can start (0) or end (-1) with it."""
    table = np.zeros(256, np.bool_)
    table[[space.encode()[end] for space in SPACES]] = True
    return table


def _spelled_uuids(stored: Any) -> Any:
    import pyarrow.compute as pc

    offsets, raw = buffers(stored.fill_null(bytes(16)).cast("large_binary"))
    digits = np.frombuffer(raw[offsets[0] : offsets[-1]].data.hex().encode(), np.uint8).reshape(-1, 32)
    spelled = np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1)
    return pc.if_else(stored.is_valid(), text_array(36 * np.arange(len(stored) + 1), spelled.ravel()), None)


def first_refused(column: Any, attempt: Any, *errors: type[Exception]) -> int | None:
    """The first row that makes an Arrow operation fail, or another with its `errors`, found by halving."""
    import pyarrow as pa

    def fails(start: int, end: int) -> bool:
        try:
            attempt(column[start:end])
        except (pa.ArrowInvalid, *errors):
            return True
        return False

    start, end = 0, len(column)
    if not fails(start, end):
        return None
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (start, middle) if fails(start, middle) else (middle, end)
    return start


def buffers(text: Any) -> tuple[np.ndarray, np.ndarray]:
    """Read-only `offsets` and `data` of large strings: value i is `data[offsets[i]:offsets[i + 1]]`."""
    _, starts, characters = text.buffers()
    offsets = (
        np.frombuffer(starts, np.int64, len(text) + 1, 8 * text.offset) if len(text) else np.zeros(1, i64)
    )
    data = np.frombuffer(characters or b"", np.uint8)
    offsets.flags.writeable = data.flags.writeable = False  # one compiled version for all columns
    return offsets, data


def is_empty(text: Any) -> np.ndarray:
    offsets = buffers(text)[0]
    return offsets[1:] == offsets[:-1]


def matches(text: Any, pattern: str) -> np.ndarray:
    """Which values match `pattern` as a whole."""
    import pyarrow.compute as pc

    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def with_nulls(column: Any, missing: np.ndarray) -> Any:
    """An Arrow column that is also null where `missing`. Its values are not copied."""
    import pyarrow as pa

    if not missing.any():
        return column
    valid = ~missing & flags(column.is_valid()) if column.null_count else ~missing
    bits = np.packbits(np.append(np.zeros(column.offset, np.bool_), valid), bitorder="little")
    parts = [pa.py_buffer(bits), *column.buffers()[1:]]
    return pa.Array.from_buffers(column.type, len(column), parts, offset=column.offset)


def flags(booleans: Any) -> np.ndarray:
    """An Arrow column of booleans, in NumPy. A null may become either."""
    booleans = to_arrow(booleans)
    bits, start = np.frombuffer(booleans.buffers()[1] or b"", np.uint8), booleans.offset
    return np.unpackbits(bits, count=start + len(booleans), bitorder="little")[start:].view(np.bool_)


def plain_integers(text: Any) -> tuple[np.ndarray, np.ndarray]:
    """The values of a column's plain integers, and which cells those are."""
    values, plain = np.empty(len(text), np.int64), np.empty(len(text), np.bool_)
    _read_integers(*buffers(text), values, plain)
    return values, plain


@inline
def plain_integer(data: np.ndarray, start: int, end: int) -> tuple[int, bool]:
    """The value of `data[start:end]`, and whether that is an int64 spelled just as `str` would spell it."""
    negative = start < end and data[u64(start)] == ord("-")
    first = start + negative
    if not 0 < end - first <= 19 or (data[u64(first)] == ord("0") and end - start > 1):
        return 0, False
    magnitude = u64(0)
    for at in range(first, end):
        digit = u64(data[u64(at)]) - u64(ord("0"))
        if digit > u64(9):
            return 0, False
        magnitude = magnitude * u64(10) + digit
    fits = magnitude <= u64(2**63 - 1) + u64(negative)
    return i64(u64(0) - magnitude if negative else magnitude), fits


@kernel
def _read_integers(offsets: np.ndarray, data: np.ndarray, values: np.ndarray, plain: np.ndarray) -> None:
    for row in range(len(values)):
        values[row], plain[row] = plain_integer(data, offsets[row], offsets[row + 1])


def text_array(offsets: np.ndarray, data: np.ndarray | bytes) -> Any:
    """The inverse of `buffers`, as large_binary: the bytes have yet to pass `to_text`."""
    import pyarrow as pa

    parts = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, parts)


def texts(values: Sequence[str]) -> Any:
    """A few values as large strings. `pa.array` would import pandas."""
    encoded = [value.encode(errors="replace") for value in values]
    return text_array(np.cumsum([0, *map(len, encoded)]), b"".join(encoded)).view("large_string")


def rows_equal_to(text: Any, value: bytes) -> np.ndarray:
    offsets, data = buffers(text)
    rows = np.flatnonzero(np.diff(offsets) == len(value))
    for place, byte in enumerate(value):
        if len(rows):
            rows = rows[data[offsets[rows] + place] == byte]
    return rows
