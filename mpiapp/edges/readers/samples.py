"""Rows from further down a text table, for doubts that its first rows leave open."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from mpiapp.edges.columns.table import MORE_ROWS, Sample
from mpiapp.edges.readers.blocks import BLOCK_BYTES, LINE_LIMIT, TextBlock, next_line_start, read_blocks
from mpiapp.edges.readers.delimited import Dialect
from mpiapp.edges.readers.dialect import split_records
from mpiapp.edges.readers.layout import Head, Line

_PLACES = 8


def more_samples(head: Head, first: Line, dialect: Dialect) -> Iterator[Sample]:
    """The first few thousand rows, and then as many from each of several places.

    Those span the file. If it cannot seek, as a pipe or an archive cannot, they span its first 32 MiB.
    """
    if head.is_complete:
        return
    source = head.source
    span = (source.size or 0) - first.offset if source.seekable else LINE_LIMIT // 2

    def blocks() -> Iterator[TextBlock]:
        if not source.seekable or span <= BLOCK_BYTES:
            yield from islice(read_blocks(source, first.offset), _PLACES)
            return
        length = BLOCK_BYTES // _PLACES
        for place in range(_PLACES):
            start = first.offset + (span - length) * place // (_PLACES - 1)
            start, end = (next_line_start(source, at) if at else 0 for at in (start, start + length))
            with closing(read_blocks(source, start, end)) as read:
                yield from islice(read, 1)

    def columns(lines: list[bytes]) -> Sample:
        records = (line.decode(errors="surrogateescape") for line in lines if line[:1] not in b"#%")
        rows = (
            cells for *_, cells in split_records(records, dialect.delimiter) if len(cells) == dialect.width
        )
        return list(zip(*rows, strict=True)) or [()] * dialect.width

    sampled: list[bytes] = []
    for place, block in enumerate(blocks()):
        lines = block.split()
        if place == 0:
            yield columns(lines[: MORE_ROWS // _PLACES // 2])
        # A small file is one block, and all of it is sampled evenly.
        sampled += (
            lines[:: len(lines) // MORE_ROWS + 1] if span <= BLOCK_BYTES else lines[: MORE_ROWS // _PLACES]
        )
    yield columns(sampled)
