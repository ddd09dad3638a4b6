"""Parquet files, which ranks share out by row groups."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from mpiapp.budget import UNMEASURED
from mpiapp.edges.chunks import Chunk
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, Table, VertexColumns
from mpiapp.edges.columns.roles import edge_roles, vertex_roles
from mpiapp.edges.columns.table import FIRST_ROWS, MORE_ROWS, Sample
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.arrow import ROWS_A_CHUNK, marks_of, rows_of, sample_of
from mpiapp.edges.readers.held import HeldFile
from mpiapp.edges.readers.layout import FileLayout, Piece
from mpiapp.edges.readers.sources import InputFile
from mpiapp.errors import InputError

_SAMPLED_GROUPS = 8
#: The copies of a batch that are held while it is decoded, trimmed and numbered.
_COPIES = 3


@dataclass(kw_only=True)
class ParquetTable(FileLayout):
    columns: EdgeColumns | VertexColumns
    groups: int
    #: The mean bytes of a row's cells as text, among the first rows. The file's own sizes hide repeats.
    row_bytes: float
    _share_read: float = 0

    @property
    def splittable(self) -> bool:
        return self.groups > 1

    def reached(self) -> int:
        return int(self._share_read * (self.source.size or 0))

    def read(self, piece: Piece, maker: ChunkMaker) -> Iterator[Chunk]:
        """A row group goes with the byte that lies as far through the file as its middle row."""
        import pyarrow  # noqa: F401

        # An open file keeps the allocator that Arrow has now, which this changes if memory is short.
        self.budget.held(UNMEASURED + 1)
        size, used = self.source.size or 1, self.columns.used
        rows = self.budget.rows(ROWS_A_CHUNK, _COPIES * (self.row_bytes + 8 * len(used)))
        with _opened(self.source) as file:
            names = [file.schema_arrow.names[at] for at in used]
            counts = [file.metadata.row_group(group).num_rows for group in range(self.groups)]
            total, passed = sum(counts), 0
            mark = marks_of(partial(_first_chunk, file))
            for group, count in enumerate(counts):
                middle = size * (passed + count // 2) // max(total, 1)
                if count and (piece.start or 0) <= middle < (piece.end or size):
                    before = passed
                    for batch in file.iter_batches(rows, [group], names, use_threads=False):
                        self._share_read = (before + len(batch)) / total
                        columns = {at: batch.column(name) for at, name in zip(used, names, strict=True)}
                        yield from maker.chunks(
                            rows_of(columns, self.source.name, before, mark), self.columns
                        )
                        before += len(batch)
                passed += count


def _first_chunk(file: Any, positions: tuple[int, ...]) -> Any:
    names = [file.schema_arrow.names[at] for at in positions]
    return next(file.iter_batches(ROWS_A_CHUNK, None, names, use_threads=False))


def read_parquet_footer(source: InputFile, options: ReadOptions, vertices: bool) -> ParquetTable:
    if source.size is None or source.compression:
        raise InputError(
            f"{source.name}: Parquet cannot be read from a pipe or compressed; save it as a file"
        )
    import pyarrow as pa

    def first_rows(groups: list[int], count: int) -> Sample:
        """So many of each row group."""
        batches = (next(file.iter_batches(count, [group], use_threads=False)) for group in groups)
        return sample_of(pa.Table.from_batches(batches, file.schema_arrow))

    def more() -> Iterator[Sample]:
        groups = filled[:-1][:: len(filled) // _SAMPLED_GROUPS + 1] + filled[-1:]
        yield first_rows(groups, MORE_ROWS // len(groups))

    with _opened(source) as file:
        names = file.schema_arrow.names
        filled = [group for group in range(file.num_row_groups) if file.metadata.row_group(group).num_rows]
        sample = first_rows(filled[:1], FIRST_ROWS)
        table = Table(source.name, names, sample, more, source.constants)
        columns = vertex_roles(table, options) if vertices else edge_roles(table, options)
        if any(names.count(names[at]) > 1 for at in columns.used):
            raise InputError(f"{source.name}: several columns have the same name")
        row_bytes = sum(sum(map(len, sample[at])) / max(1, len(sample[at])) for at in columns.used)
        return ParquetTable(source=source, columns=columns, groups=file.num_row_groups, row_bytes=row_bytes)


@contextmanager
def _opened(source: InputFile) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        settings = {"pre_buffer": False, "buffer_size": 1 << 20, "page_checksum_verification": True}
        stored = (
            pa.BufferReader(source.content)
            if isinstance(source, HeldFile)
            else pa.OSFile(os.fsencode(source.path))
        )
        with stored, parquet.ParquetFile(stored, **settings) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        problem = " ".join(str(error).split())
        raise InputError(f"{source.name}: the Parquet file is truncated or damaged ({problem})") from None
