"""Where the records of a delimited file end, given that quoted fields may hold line breaks."""

from typing import NamedTuple

import numpy as np

from mpiapp.edges.readers.blocks import CR, LF, SLACK
from mpiapp.jit import inline, kernel, load_word, u64

_QUOTE, _SPACE, _BACKSLASH = 34, 32, 92
_MARK_AND_QUOTE = int.from_bytes('\ufeff"'.encode(), "little")


#: Parsers split at one byte. This one, ASCII's unit separator, stands in for a longer delimiter.
_STAND_IN = "\x1f"


def one_byte(delimiter: str) -> str:
    """What a parser is to split at."""
    return delimiter if len(delimiter.encode()) == 1 else _STAND_IN


def stand_in(delimiter: str) -> str:
    """What replaces a delimiter among quotes. It is padded so that offsets hold, and cells are trimmed."""
    return one_byte(delimiter).ljust(len(delimiter.encode()))


class Scan(NamedTuple):
    #: The offset after the first whole record, or 0.
    first_end: int
    #: The offset after the last whole record before any that a stray quote has run together, or 0.
    last_end: int
    #: Whether the bytes end inside quotes.
    inside: bool


def scan_quotes(buffer: bytearray, size: int, delimiter: str, inside: bool = False) -> Scan:
    """Scan whole lines, which begin `inside` quotes or not.

    Spaces before an opening quote are moved behind it, since Arrow would take it for an ordinary character.
    A byte-order mark there, as where files were joined, becomes spaces. A quote that Spark or R has escaped
    with a backslash becomes a doubled one. A delimiter of several bytes becomes its `stand_in`.
    """
    if one_byte(delimiter) != delimiter:
        buffer[:size] = buffer[:size].replace(delimiter.encode(), stand_in(delimiter).encode())
    return Scan(*_scan(np.frombuffer(buffer, np.uint8), size, ord(one_byte(delimiter)), inside))


def with_doubled_quotes(line: str, delimiter: str) -> str:
    """One line, as `scan_quotes` leaves it."""
    if '\\"' not in line:
        return line
    buffer = bytearray(line.encode(errors="surrogateescape") + b"\n" * SLACK)
    scan_quotes(buffer, len(buffer) - SLACK, delimiter)
    return buffer[:-SLACK].decode(errors="surrogateescape")


@inline
def _ends_field(text: np.ndarray, at: int, delimiter: int) -> bool:
    while text[u64(at)] == _SPACE and delimiter != _SPACE:
        at += 1
    return text[u64(at)] == delimiter or text[u64(at)] in (LF, CR)


@inline
def _is_escaped(text: np.ndarray, quote: int, delimiter: int, doubled: bool) -> bool:
    """Whether a field's first quote behind a backslash is escaped: if RFC 4180 would hardly mean it."""
    if text[u64(quote + 1)] == _QUOTE:
        return not doubled and _ends_field(text, quote + 2, delimiter)
    return not _ends_field(text, quote + 1, delimiter)


@kernel
def _scan(text: np.ndarray, size: int, delimiter: int, inside: bool) -> tuple[int, int, bool]:
    first_end = last_end = at = 0
    field = 0  # where the field began, while it holds only spaces; else -1
    broken = stray = False
    doubled = escaping = False  # how the field has spelled its quotes so far
    while at < size:
        byte = text[u64(at)]
        at += 1
        if inside:
            if (
                byte == _BACKSLASH
                and text[u64(at)] == _QUOTE
                and (escaping or _is_escaped(text, at, delimiter, doubled))
            ):
                text[u64(at - 1)], at, escaping = _QUOTE, at + 1, True
            elif byte == _BACKSLASH and escaping and text[u64(at)] == _BACKSLASH:
                at += 1
            elif byte != _QUOTE:
                broken |= byte in (LF, CR)
            elif text[u64(at)] == _QUOTE:
                at, doubled = at + 1, True
            else:
                following = text[u64(at)]
                stray |= broken and following != delimiter and following > _SPACE
                inside = broken = doubled = escaping = False
                field = -1
        elif byte == delimiter:
            field = at
        elif byte == LF or (byte == CR and text[u64(at)] != LF):
            field, first_end, last_end = at, first_end or at, last_end if stray else at
        elif byte == _QUOTE and field >= 0:
            text[u64(at - 1)] = _SPACE
            text[u64(field)] = _QUOTE
            inside = True
        elif (
            byte == 0xEF and field >= 0 and load_word(text, at - 1) & u64(0xFFFFFFFF) == u64(_MARK_AND_QUOTE)
        ):
            text[u64(at - 1)] = text[u64(at)] = text[u64(at + 1)] = _SPACE
            at += 2
        elif byte != _SPACE:
            field = -1
    return first_end, last_end, inside
