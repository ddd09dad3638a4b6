"""Matrix Market coordinate files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mpiapp.edges.chunks import EdgeChunk
from mpiapp.edges.columns import ChunkMaker, EdgeColumns
from mpiapp.edges.columns.table import labels
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.layout import Head, Line, Piece
from mpiapp.edges.readers.numbered import Numbered, counts_on
from mpiapp.edges.readers.tokenizer import tokenize_columns


@dataclass(kw_only=True)
class MatrixMarketFile(Numbered):
    width: int

    def edges(self, piece: Piece, maker: ChunkMaker) -> Iterator[EdgeChunk]:
        for block in self.blocks_of(piece):
            tokens, rows = tokenize_columns(block, self.columns.used)
            tokens.require(tokens.counts == self.width, str(self.width))
            self.require_vertices(rows, 0, 1)
            piece.tally["records"] += len(rows)
            yield maker.edges(rows, self.columns)


def banner(head: Head) -> Line | None:
    before = head.lines[: head.records[0].number] if head.records else head.lines
    return next((line for line in before if re.match(r"\s*%+\s*MatrixMarket", line.text, re.I)), None)


def is_matrix_market(head: Head) -> bool:
    """Some collections spell the banner with one %, or drop it or the size line. No size line, no matrix."""
    found = banner(head)
    if found and found.text.lstrip().startswith("%%"):
        return True
    first, *entries = head.records
    sizes = counts_on(first._replace(text=" ".join(first.text.split()[:3])))
    if not sizes or len(sizes) != 3:
        return False
    widths = {len(line.text.split()) for line in entries}
    fits = sizes[2] == len(entries) if head.is_complete else sizes[2] >= len(entries)
    return (bool(found) or head.source.suffix == ".mtx") and (fits or widths == {2})


def read_matrix_market_header(head: Head, options: ReadOptions) -> MatrixMarketFile:
    found = banner(head)
    words = set(found.text.lower().split()) if found else {"coordinate"}
    if found and "coordinate" not in words:
        raise head.error(found, "only Matrix Market files in coordinate form are read, not dense arrays")
    header = head.records[0] if head.records else head.end
    sizes = counts_on(header)
    if not sizes or len(sizes) != 3:
        raise head.error(header, "expected the Matrix Market size line: rows, columns and entries")
    height, length, entries = sizes
    symmetric = bool(words & {"symmetric", "skew-symmetric", "hermitian"})
    if found and symmetric and height != length:
        raise head.error(header, "a symmetric matrix must be square")
    # Files that say `pattern` and have values exist, so the first entry has a say.
    seen = len(head.records[1].text.split()) if len(head.records) > 1 else 2
    width = 4 if "complex" in words else 3 if words & {"real", "integer", "double"} else min(max(seen, 2), 3)
    odd = words & {"complex", "skew-symmetric", *(["pattern"] if width > 2 else [])}
    fault = (
        f"{head.source.name}: the values of a {min(odd)} matrix are no weights; give --unit" if odd else None
    )
    weight = 2 if width == 3 and options.weights and not fault else None
    marked = any(line.text.split() == ["%", "bipartite"] for line in head.lines[: header.number])
    bipartite = options.bipartite or marked or height != length
    names = labels("row", "column", "value" if weight else None)
    return MatrixMarketFile(
        source=head.source,
        first=head.after(header),
        declared=(height, length) if bipartite else (height,),
        header=header,
        records=entries,
        noun="entries",
        symmetric=symmetric,
        width=width,
        columns=EdgeColumns(weight=weight, undirected=symmetric, weight_fault=fault, labels=names),
    )
