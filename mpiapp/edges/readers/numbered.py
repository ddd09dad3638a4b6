"""What Matrix Market, METIS and DIMACS share: a header that declares vertices 1 to n and a binding count."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mpiapp.budget import refuse_unless_fits
from mpiapp.edges.chunks import Chunk, EdgeChunk, numbered_vertices
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, Rows
from mpiapp.edges.columns.ids import to_ids
from mpiapp.edges.numbers import INFINITE
from mpiapp.edges.readers.layout import FileLayout, Line, Piece
from mpiapp.edges.symmetry import imbalance
from mpiapp.errors import InputError

VERTICES_A_RANK, VERTICES_IN_ALL = 2**31 - 1, 2**32 - 2
#: No command takes less for a vertex, so a header alone can show that a graph will not fit.
BYTES_A_VERTEX = 40


def counts_on(line: Line, skip: int = 0) -> list[int] | None:
    """The fields of a header line, if all are counts."""
    fields = line.text.split()[skip:]
    if all(field.isascii() and field.isdigit() and len(field) < 40 for field in fields):
        return list(map(int, fields))
    return None


def tally_mirrors(tally: Counter, chunk: EdgeChunk, times: int = 1) -> None:
    """For a file that lists each edge from both ends: add the sums that cancel if the listings agree."""
    tally["unpaired"] += times * imbalance(chunk.tails, chunk.heads)
    if chunk.weights is None or chunk.weight_fault:
        tally["unweighted"] += 1
    else:  # Chunks differ in the type of their weights.
        floats = np.where(chunk.weights == INFINITE, np.inf, chunk.weights)
        tally["unequal"] += times * imbalance(chunk.tails, chunk.heads, floats)


def has_unequal_mirrors(tally: Counter) -> bool:
    """If some weight is unusable, its own fault says more, and stops only the commands that need weights."""
    return bool(tally["unequal"] % 2**64) and not tally["unweighted"]


def check_declared(layout: FileLayout, ranks: int) -> None:
    vertices = sum(layout.declared)
    claim = f"{layout.source.name} declares {vertices} vertices"
    if vertices > VERTICES_IN_ALL:
        raise InputError(f"{claim}; the limit is {VERTICES_IN_ALL}")
    if vertices > ranks * VERTICES_A_RANK:
        raise InputError(f"{claim}; the limit is {VERTICES_A_RANK} a rank, so use more ranks")
    refuse_unless_fits(vertices * BYTES_A_VERTEX // ranks, layout.budget.limit, f"{claim}, which")


@dataclass(kw_only=True)
class Numbered(FileLayout):
    header: Line
    #: The number of records that the header declares, and what the format calls them.
    records: int
    noun: str
    columns: EdgeColumns

    def __post_init__(self) -> None:
        self.bipartite = len(self.declared) > 1
        size = self.source.size
        if self.source.seekable and size is not None and self.records > max(size, 1 << 16):
            raise self.miscount(f"is only {size} bytes long")

    def edges(self, piece: Piece, maker: ChunkMaker) -> Iterator[EdgeChunk]:
        """Also counts the records, in `piece.tally["records"]`."""
        raise NotImplementedError

    def read(self, piece: Piece, maker: ChunkMaker) -> Iterator[Chunk]:
        yield from self.edges(piece, maker)
        size = self.source.size or 1
        for side, count in enumerate(self.declared):
            first, last = count * (piece.start or 0) // size, count * (piece.end or size) // size
            yield from numbered_vertices(range(first + 1, last + 1), side)

    def check(self, tally: Counter) -> None:
        if tally["records"] != self.records:
            raise self.miscount(f"holds {tally['records']}")

    def miscount(self, found: str, declared: str = "") -> InputError:
        claim = f"line {self.header.number}: the header declares {declared or f'{self.records} {self.noun}'}"
        return InputError(f"{self.source.name}, {claim}, but the file {found}")

    def require_vertices(self, rows: Rows, *columns: int) -> None:
        """Make the columns integers, and refuse one that is no vertex. The second is in the last id space."""
        for at, count in zip(columns, (self.declared[0], self.declared[-1]), strict=False):
            ids = rows.columns[at] = rows.read(at, to_ids, "integer")
            if len(ids) and not 1 <= ids.min() <= ids.max() <= count:
                row = ((ids < 1) | (ids > count)).argmax()
                raise rows.error(row, f"the id {ids[row]} is outside the declared range, 1 to {count}")
