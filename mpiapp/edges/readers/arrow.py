"""Tables whose columns have types: Parquet files, and Arrow tables in memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from mpiapp.edges.chunks import Chunk, EdgeChunk
from mpiapp.edges.columns import (
    ChunkMaker,
    EdgeColumns,
    Rows,
    VertexColumns,
    pick_edge_columns,
    pick_vertex_columns,
)
from mpiapp.edges.columns.text import to_arrow, to_text
from mpiapp.edges.columns.weights import DecimalMark, mark_shown_by
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.layout import Layout, Piece
from mpiapp.edges.readers.sources import Source
from mpiapp.errors import InputError

ROWS_A_CHUNK = 1 << 19
_SAMPLE_ROWS = 100


def table_chunks(
    table: Any, options: ReadOptions, name: str, maker: ChunkMaker | None = None
) -> Iterator[EdgeChunk]:
    """The edges of an Arrow table. Give a `maker` to call its `finish` afterwards."""
    maker = maker or ChunkMaker(options)
    columns = _edge_columns(table, options, name)
    mark = _mark_of(lambda: table.column(columns.weight)[:ROWS_A_CHUNK])
    for start in range(0, len(table), ROWS_A_CHUNK):
        part = table.slice(start, ROWS_A_CHUNK)
        yield maker.edges(_rows({at: part.column(at) for at in columns.used}, name, start, mark), columns)


def _edge_columns(table: Any, options: ReadOptions, name: str) -> EdgeColumns:
    import pyarrow as pa

    sample = []
    for column in table.slice(0, _SAMPLE_ROWS).columns:
        try:
            sample.append([(cell or "").strip() for cell in column.cast(pa.large_string()).to_pylist()])
        except (pa.ArrowException, UnicodeError):
            sample.append([])
    return pick_edge_columns(name, table.schema.names, sample, options)


def _mark_of(first_weights: Callable[[], Any]) -> DecimalMark:
    """Where weights are stored as text, the table's first chunk settles the decimal mark for all."""
    settled = cache(lambda: mark_shown_by(to_text(first_weights())))
    return lambda text: settled()


def _rows(columns: dict[int, Any], name: str, before: int, mark: DecimalMark) -> Rows:
    plain = {at: to_arrow(column) for at, column in columns.items()}
    return Rows(plain, lambda row: f"{name}, row {before + row + 1}", mark)


@dataclass(kw_only=True)
class Parquet(Layout):
    columns: EdgeColumns | VertexColumns
    groups: int

    @property
    def splittable(self) -> bool:
        return self.groups > 1

    def read(self, piece: Piece, maker: ChunkMaker) -> Iterator[Chunk]:
        """A row group goes with the byte that lies as far through the file as its middle row."""
        size, used = self.source.size or 1, self.columns.used
        with _opened(self.source) as file:
            names = [file.schema_arrow.names[at] for at in used]
            counts = [file.metadata.row_group(group).num_rows for group in range(self.groups)]
            total, passed = sum(counts), 0
            weight = [file.schema_arrow.names[self.columns.weight or 0]]
            mark = _mark_of(lambda: next(file.iter_batches(ROWS_A_CHUNK, None, weight, use_threads=False))[0])
            for group, count in enumerate(counts):
                if count and (piece.start or 0) <= size * (passed + count // 2) // total < (
                    piece.end or size
                ):
                    before = passed
                    for batch in file.iter_batches(ROWS_A_CHUNK, [group], names, use_threads=False):
                        columns = {at: batch.column(name) for at, name in zip(used, names, strict=True)}
                        yield from maker.chunks(_rows(columns, self.source.name, before, mark), self.columns)
                        before += len(batch)
                passed += count


def read_parquet_footer(source: Source, options: ReadOptions, vertices: bool) -> Parquet:
    if source.size is None or source.compression:
        raise InputError(
            f"{source.name}: Parquet cannot be read from a pipe or an archive; save it as a file"
        )
    with _opened(source) as file:
        names = file.schema_arrow.names
        columns: EdgeColumns | VertexColumns
        if vertices:
            columns = pick_vertex_columns(source.name, names, options)
        else:
            first = next(file.iter_batches(_SAMPLE_ROWS, use_threads=False), None)
            columns = _edge_columns(first or file.schema_arrow.empty_table(), options, source.name)
        if any(names.count(names[at]) > 1 for at in columns.used):
            raise InputError(f"{source.name}: several columns have the same name")
        return Parquet(source=source, columns=columns, groups=file.num_row_groups)


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        settings = {"pre_buffer": False, "buffer_size": 1 << 20, "page_checksum_verification": True}
        with pa.OSFile(source.path) as stored, parquet.ParquetFile(stored, **settings) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        problem = " ".join(str(error).split())
        raise InputError(f"{source.name}: the Parquet file is truncated or damaged ({problem})") from None
