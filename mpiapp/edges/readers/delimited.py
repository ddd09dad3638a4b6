"""Blocks of CSV and its kin, parsed by Arrow."""

import re
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mpiapp.edges.columns import EdgeColumns, Rows, VertexColumns, to_text
from mpiapp.edges.columns.gaps import WAY_ON
from mpiapp.edges.columns.text import is_empty
from mpiapp.edges.readers.blocks import TextBlock
from mpiapp.edges.readers.dialect import split_records
from mpiapp.edges.readers.layout import FileLayout
from mpiapp.edges.readers.quotes import one_byte, scan_quotes, stand_in
from mpiapp.errors import InputError

_COMMENT = re.compile(rb"(?<![^\r\n])[#%][^\r\n]*")


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    width: int
    #: Whether comments may stand among the records.
    comments: bool

    def whole_records(self, buffer: bytearray, size: int) -> int:
        return size if buffer.find(b'"', 0, size) < 0 else scan_quotes(buffer, size, self.delimiter).last_end


def survey_quotes(layout: FileLayout, start: int, end: int | None, dialect: Dialect) -> tuple[bool, bool]:
    """Whether the lines end inside quotes if they begin outside, and if they begin inside."""
    states = (False, start > layout.first.offset)
    for block in layout.blocks(start, end):
        if block.holds(b'"'):
            after = {
                state: scan_quotes(block.buffer[:], block.size, dialect.delimiter, state).inside
                for state in set(states)
            }
            states = (after[states[0]], after[states[1]])
    return states


def record_start(layout: FileLayout, offset: int, dialect: Dialect) -> int:
    """Where the next record begins, after a line start that lies inside quotes."""
    inside = True
    for block in layout.blocks(offset, None, small=True):
        first_end, _, inside = scan_quotes(block.buffer, block.size, dialect.delimiter, inside)
        offset += first_end or block.size
        if first_end:
            break
    return offset


def parse_block(block: TextBlock, dialect: Dialect, columns: EdgeColumns | VertexColumns) -> Rows:
    """Empty rows are left out."""
    import pyarrow as pa

    if dialect.comments and block.holds(b"#", b"%"):
        block = block.replaced(_COMMENT, b"")
    try:
        rows = _parse(block, dialect, columns.used)
    except pa.ArrowInvalid:
        block = _without_misfits(block, dialect, columns)
        try:
            rows = _parse(block, dialect, columns.used)
        except pa.ArrowInvalid as error:
            raise InputError(f"{block.where(0)} or later: {error}") from None
    first = (*columns.ids, *columns.used)[0]
    ids = rows.columns[first] = rows.read(first, to_text)
    if (empty := is_empty(ids)).any():
        suspects = _parse(block, dialect, list(range(dialect.width))).keep(empty)
        empty[empty.copy()] = np.all([is_empty(suspects.read(at, to_text)) for at in suspects.columns], 0)
    return rows.keep(~empty)


def _parse(block: TextBlock, dialect: Dialect, used: list[int]) -> Rows:
    import pyarrow as pa
    from pyarrow import csv

    names, delimiter, quoted = [str(at) for at in used], dialect.delimiter, block.holds(b'"')
    text, is_long = memoryview(block.buffer)[: block.size], one_byte(delimiter) != delimiter
    if is_long:
        short = stand_in(delimiter) if quoted else one_byte(delimiter)
        text = memoryview(bytes(text).replace(delimiter.encode(), short.encode()))
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(
            use_threads=False,
            block_size=block.size + 1,
            column_names=[str(at) for at in range(dialect.width)],
        ),
        csv.ParseOptions(delimiter=one_byte(delimiter), newlines_in_values=quoted),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_binary()), include_columns=names),
    )

    def where(row: int) -> str:
        firsts = (first for first, _, cells in split_records(_lines(block), dialect.delimiter) if cells)
        return block.where(next(islice(firsts, row, None), 0))

    columns = table.columns
    if is_long and quoted:
        import pyarrow.compute as pc

        columns = [pc.replace_substring(column, stand_in(delimiter), delimiter) for column in columns]
    return Rows(dict(zip(used, columns, strict=True)), where)


def _lines(block: TextBlock) -> list[str]:
    return [line.decode(errors="surrogateescape") for line in block.split()]


def _without_misfits(block: TextBlock, dialect: Dialect, columns: EdgeColumns | VertexColumns) -> TextBlock:
    """The slow way, for a block that Arrow balks at. A misfit row is refused, unless it is empty.

    One that is to be skipped as incomplete is filled up with empty cells.
    """
    lines = _lines(block)
    for first, after, cells in split_records(lines.copy(), dialect.delimiter):
        if not any(cells):
            lines[first:after] = ["\r\n"] * (after - first)
        elif len(cells) < columns.least_fields and columns.skips:
            last = lines[after - 1].rstrip("\r\n")
            lines[after - 1] = last + dialect.delimiter * (dialect.width - len(cells)) + "\r\n"
        elif len(cells) != dialect.width:
            expected = f"{dialect.width} separated by {dialect.delimiter!r}"
            found = f"{len(cells)} field{'s' * (len(cells) > 1)}"
            advice = f"; {WAY_ON}" * (len(cells) < columns.least_fields)
            raise InputError(f"{block.where(first)}: found {found}, expected {expected}{advice}")
    return block.with_text("".join(lines).encode(errors="surrogateescape"))
