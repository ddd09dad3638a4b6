"""The tokenizer of all formats whose fields stand between spaces and tabs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpiapp.edges.columns import Rows
from mpiapp.edges.columns.text import plain_integer, text_array
from mpiapp.edges.readers.blocks import CR, LF, TextBlock, count_lines
from mpiapp.errors import InputError
from mpiapp.jit import i64, inline, kernel, load_word, trailing_zeros, u64

#: Only so many fields of a line can be asked for.
MOST_FIELDS = 62
_SPACE, _TAB, _ZERO = 32, 9, 48
_POWERS_OF_TEN = 10 ** np.arange(9, dtype=np.uint64)


@dataclass
class Tokens:
    """A row for each line that is not a comment."""

    block: TextBlock
    #: The number of fields on the row's line, and the offset of the first.
    counts: np.ndarray
    starts: np.ndarray

    def where(self, row: int | np.integer) -> str:
        return self.block.where(count_lines(self.block.text, int(self.starts[row])))

    def require(self, fitting: np.ndarray, expected: str) -> None:
        """Refuse the first row that does not have a fitting number of fields."""
        if not fitting.all():
            row = fitting.argmin()
            found = f"{self.counts[row]} field{'s' * int(self.counts[row] != 1)}"
            raise InputError(f"{self.where(row)}: found {found}, expected {expected}")


def tokenize_columns(block: TextBlock, fields: Sequence[int], comment: str = "#") -> tuple[Tokens, Rows]:
    """The given fields (ascending) of each line that is not blank. `comment` opens one, as # and % do.

    A column is int64 if it holds only plain integers, and else text. What a short line lacks is undefined.
    """
    wanted = sum(1 << field for field in fields)
    tokens = Tokens(block, np.empty(block.lines, np.int32), np.empty(block.lines, np.int32))
    values = np.empty((len(fields), block.lines), np.int64)
    spelled = 0
    while True:  # a pass ends at the first field that turns out to be text, so each costs little
        rows, unexpected = _tokenize(
            block.text,
            block.size,
            ord(comment),
            wanted,
            spelled,
            values.ravel(),
            tokens.counts,
            tokens.starts,
        )
        if not unexpected:
            break
        spelled |= unexpected
        values.fill(0)  # an empty span
    tokens.counts, tokens.starts = tokens.counts[:rows], tokens.starts[:rows]
    columns = {
        field: _spelled(block, column[:rows]) if spelled >> field & 1 else column[:rows]
        for field, column in zip(fields, values, strict=True)
    }
    return tokens, Rows(columns, tokens.where)


def tokenize_all(block: TextBlock) -> tuple[Tokens, Any]:
    """All fields of all lines, blank ones too, as one column."""
    tokens = Tokens(block, np.empty(block.lines, np.int32), np.empty(block.lines, np.int32))
    values = np.empty(block.size // 2, np.int64)
    for spelled in (0, -1):
        rows, unexpected = _tokenize(
            block.text, block.size, ord("%"), -1, spelled, values, tokens.counts, tokens.starts
        )
        if not unexpected:
            break
    tokens.counts, tokens.starts = tokens.counts[:rows], tokens.starts[:rows]
    values = values[: tokens.counts.sum()]
    return tokens, _spelled(block, values) if spelled else values


def _spelled(block: TextBlock, spans: np.ndarray) -> Any:
    offsets, data = np.empty(len(spans) + 1, np.int64), np.empty(block.size, np.uint8)
    _gather(block.text, spans, offsets, data)
    return text_array(offsets, data[: offsets[-1]])


@inline
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB)


@inline
def _ends_line(byte: int) -> bool:
    return (byte == LF) | (byte == CR)


@inline
def _ends_field(byte: int) -> bool:
    return byte <= _SPACE and (1 << _SPACE | 1 << _TAB | 1 << LF | 1 << CR) >> byte & 1 == 1


@inline
def _digits(text: np.ndarray, at: int) -> tuple[int, int]:
    """The value and the count of the digits that the eight bytes from `at` begin with."""
    text[u64(at + 7)]  # costs nothing, and lets a run with bounds checks see the load
    word = load_word(text, at) ^ u64(0x3030303030303030)
    count = trailing_zeros((word + u64(0x7676767676767676) | word) & u64(0x8080808080808080)) >> 3
    word = word << u64(32 - 4 * count) << u64(32 - 4 * count)  # zeros lead; a shift of 64 is not defined
    word = (word * u64(10 << 8 | 1) >> u64(8)) & u64(0x00FF00FF00FF00FF)
    word = (word * u64(100 << 16 | 1) >> u64(16)) & u64(0x0000FFFF0000FFFF)
    return word * u64(10000 << 32 | 1) >> u64(32), count


@inline
def _integer(text: np.ndarray, start: int) -> tuple[int, int, bool]:
    """The value of the field at `start`, its end, and whether it is a plain integer."""
    value, count = _digits(text, start)
    more = count
    while more == 8 and count < 24:
        low, more = _digits(text, start + count)
        value, count = value * _POWERS_OF_TEN[u64(more)] + low, count + more
    end, fits = start + count, (count < 20) & (i64(value) >= 0)
    if fits and _ends_field(text[u64(end)]) and (text[u64(start)] != _ZERO or count == 1):
        return i64(value), end, True
    while not _ends_field(text[u64(end)]):
        end += 1
    number, plain = plain_integer(text, start, end)
    return number, end, plain


@inline
def _short_pairs(
    text: np.ndarray, size: int, at: int, row: int, values: np.ndarray, counts: np.ndarray, starts: np.ndarray
) -> tuple[int, int]:
    """Take lines while they are of the commonest kind: two numbers of up to 8 digits, one blank apart."""
    while at < size:
        tail, digits = _digits(text, at)
        second = at + digits + 1
        head, more = _digits(text, second)
        end = second + more
        if text[u64(end)] != LF:
            end += 1
            if text[u64(end - 1)] != CR or text[u64(end)] != LF:
                break
        if digits == 0 or more == 0 or not _is_blank(text[u64(second - 1)]):
            break
        if (text[u64(at)] == _ZERO and digits > 1) or (text[u64(second)] == _ZERO and more > 1):
            break
        values[u64(row)], values[u64(row + len(counts))] = tail, head
        counts[u64(row)], starts[u64(row)] = 2, at
        at, row = end + 1, row + 1
    return at, row


@kernel
def _tokenize(
    text: np.ndarray,
    size: int,
    comment: int,
    wanted: int,
    spelled: int,
    values: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
) -> tuple[int, int]:
    """Store field f of each line if bit f of `wanted` is set: by value, or as a span if `spelled` has it.

    `values` gets a column of len(counts) for each; or, if all are wanted (-1), the fields one after another.
    Returns the rows, and 0; or stops at a field that has no value, and returns its bit in second place.
    """
    flat = wanted == -1
    stride, shift = (1, 0) if flat else (len(counts), 1)
    at = row = slot = count = 0
    while at < size:
        if count == 2 and wanted == 0b11 and not spelled:
            at, row = _short_pairs(text, size, at, row, values, counts, starts)
            count = 0
            continue
        byte = text[u64(at)]
        if not _ZERO <= byte <= _ZERO + 9:
            while _is_blank(byte):
                at += 1
                byte = text[u64(at)]
            if byte == ord("#") or byte == ord("%") or byte == comment or (_ends_line(byte) and not flat):
                while not _ends_line(text[u64(at)]):
                    at += 1
                at += 2 if text[u64(at)] == CR and text[u64(at + 1)] == LF else 1
                continue
        starts[u64(row)] = at
        slot = slot if flat else row
        count, bit = 0, 1
        while not _ends_line(byte):
            if wanted & ~spelled & bit:
                value, at, plain = _integer(text, at)
                if not plain:
                    return row, bit
            else:
                start = at
                while not _ends_field(text[u64(at)]):
                    at += 1
                value = start << 32 | at - start
            if wanted & bit:
                values[u64(slot)] = value
                slot += stride
            count, bit = count + 1, bit << shift
            byte = text[u64(at)]
            while _is_blank(byte):
                at += 1
                byte = text[u64(at)]
        at += 1
        if byte == CR and text[u64(at)] == LF:
            at += 1
        counts[u64(row)] = count
        row += 1
    return row, 0


@kernel
def _gather(text: np.ndarray, spans: np.ndarray, offsets: np.ndarray, data: np.ndarray) -> None:
    filled = offsets[0] = 0
    for row in range(len(spans)):
        start, length = spans[row] >> 32, spans[row] & 0xFFFFFFFF
        for place in range(length):
            data[u64(filled + place)] = text[u64(start + place)]
        filled += length
        offsets[row + 1] = filled
