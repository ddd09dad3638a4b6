"""Arrow tables, whose columns have types: those in memory, and the batches of a Parquet file."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from mpiapp.edges.chunks import Chunk
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, Rows, Table
from mpiapp.edges.columns.roles import edge_roles, vertex_roles
from mpiapp.edges.columns.table import FIRST_ROWS, MORE_ROWS, MarkOfColumns, Sample
from mpiapp.edges.columns.text import RowError, to_arrow, to_numbers, to_text
from mpiapp.edges.columns.weights import first_mark_shown_by

ROWS_A_CHUNK = 1 << 19


def table_chunks(table: Any, name: str, maker: ChunkMaker) -> tuple[EdgeColumns, list[Chunk]]:
    """The roles of an Arrow table's columns, and its edges."""

    def more() -> Iterator[Sample]:
        yield sample_of(table.take(np.arange(0, len(table), len(table) // MORE_ROWS + 1)))

    columns = edge_roles(Table(name, table.schema.names, sample_of(table[:FIRST_ROWS]), more), maker.options)
    mark = marks_of(lambda positions: table.select(positions)[:ROWS_A_CHUNK])
    chunks: list[Chunk] = []
    for start in range(0, len(table), ROWS_A_CHUNK):
        part = {at: table.column(at).slice(start, ROWS_A_CHUNK) for at in columns.used}
        chunks.append(maker.edges(rows_of(part, name, start, mark), columns))
    return columns, chunks


def vertex_table_chunks(table: Any, name: str, maker: ChunkMaker) -> Iterator[Chunk]:
    """The vertices of an Arrow table."""
    columns = vertex_roles(Table(name, table.schema.names, sample_of(table[:1])), maker.options)
    rows = rows_of({at: table.column(at) for at in columns.used}, name, 0, marks_of(table.select))
    yield from maker.chunks(rows, columns)


def sample_of(table: Any) -> Sample:
    """A column that is neither numbers nor text, such as one of lists, seems empty."""
    sample = []
    for column in table.columns:
        try:
            sample.append(to_text(column).to_pylist())
        except RowError:
            sample.append([""] * len(column))
    return sample


def marks_of(first_chunk: Callable[[tuple[int, ...]], Any]) -> MarkOfColumns:
    """Where numbers are stored as text, the first chunk of their columns settles the decimal mark for all."""

    @cache
    def settled(positions: tuple[int, ...]) -> str | None:
        columns = first_chunk(positions).columns
        return first_mark_shown_by(to_text(column) for column in columns if to_numbers(column) is None)

    return lambda positions, text: settled(positions)


def rows_of(columns: dict[int, Any], name: str, before: int, mark: MarkOfColumns) -> Rows:
    """`before` is the number of the table's rows above these."""
    plain = {at: to_arrow(column) for at, column in columns.items()}
    return Rows(plain, lambda row: f"{name}, row {before + row + 1}", mark)
