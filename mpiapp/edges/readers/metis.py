"""METIS files: after the header, line i lists the neighbours of vertex i."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mpiapp.edges.chunks import EdgeChunk, some_rows
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, Rows
from mpiapp.edges.columns.table import labels
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.layout import Head, Line, Piece
from mpiapp.edges.readers.numbered import Numbered, counts_on, has_unequal_mirrors, tally_mirrors
from mpiapp.edges.readers.tokenizer import Tokens, tokenize_all
from mpiapp.errors import InputError


@dataclass(kw_only=True)
class Metis(Numbered):
    #: The fields before a line's neighbours (vertex size and weights), and the fields for each neighbour.
    leading: int
    step: int

    def survey(self, piece: Piece) -> int:
        """The piece's vertices."""
        return sum(len(tokenize_all(block)[0].counts) for block in self.blocks_of(piece))

    def edges(self, piece: Piece, maker: ChunkMaker) -> Iterator[EdgeChunk]:
        passed = sum(piece.before)
        for block in self.blocks_of(piece):
            tokens, fields = tokenize_all(block)
            rows = self._entries(tokens, fields, passed)
            self.require_vertices(rows, 1)
            chunk = maker.edges(rows, self.columns)
            passed += len(tokens.counts)
            tails, heads = chunk.tails, chunk.heads
            loops = int((tails == heads).sum())
            piece.tally.update(lines=len(tokens.counts), records=len(tails), loops=loops)
            tally_mirrors(piece.tally, chunk)
            yield some_rows(chunk, np.flatnonzero(tails <= heads))

    def _entries(self, tokens: Tokens, fields: np.ndarray, passed: int) -> Rows:
        """A row for each neighbour on these lines, of which the first is vertex `passed + 1`."""
        counts, vertices = tokens.counts, self.declared[0]
        ids = np.arange(passed + 1, passed + 1 + len(counts))
        if (surplus := (ids > vertices) & (counts > 0)).any():
            place = tokens.where(surplus.argmax())
            raise InputError(f"{place}: the header declares only {vertices} vertices")
        degrees, left_over = np.divmod(np.maximum(counts - self.leading, 0), self.step)
        form = f"{self.leading} for the vertex and then {self.step} for each neighbour"
        tokens.require(((counts >= self.leading) & (left_over == 0)) | (ids > vertices), form)
        tails = np.repeat(ids, degrees)
        entries = {0: tails, 1: fields}
        if self.leading or self.step > 1:
            skipped = np.cumsum(counts) - np.cumsum(degrees) * self.step
            places = np.arange(len(tails)) * self.step + np.repeat(skipped, degrees)
            entries[1] = fields.take(places)
            if self.columns.weight:
                entries[self.columns.weight] = fields.take(places + 1)
        return Rows(entries, lambda row: tokens.where(tails[row] - passed - 1))

    def check(self, tally: Counter) -> None:
        if tally["lines"] < self.declared[0] - 1:  # an empty last line with no end is not seen
            raise self.miscount(f"has lines for {tally['lines']}", f"{self.declared[0]} vertices")
        if 2 * self.records not in (tally["records"], tally["records"] + tally["loops"]):
            raise self.miscount(f"lists {tally['records']} neighbours, not twice that")
        if tally["unpaired"] % 2**64:
            raise InputError(
                f"{self.source.name}: some edge is not listed from both of its ends, as METIS requires"
            )
        if has_unequal_mirrors(tally):
            raise InputError(f"{self.source.name}: some edge has another weight at each of its ends")


def _header(line: Line) -> tuple[int, int, int, int] | None:
    """Vertices, edges, `leading` and `step`."""
    numbers = counts_on(line)
    if not numbers or not 2 <= len(numbers) <= 4:
        return None
    vertices, edges, flags, constraints = [*numbers, 0, 0][:4]
    if flags not in (0, 1, 10, 11, 100, 101, 110, 111):
        return None
    return vertices, edges, flags // 100 + flags // 10 % 10 * max(constraints, 1), 1 + flags % 10


def is_metis(head: Head) -> bool:
    """METIS has no signature. Its lines differ in length, and list each edge from both ends."""
    if not (header := _header(head.records[0])):
        return False
    named = head.source.suffix in (".graph", ".metis", ".mgraph", ".chaco")
    ragged = len({len(line.text.split()) for line in head.records}) > 1
    vertices, edges, leading, step = header
    width = len(head.records[0].text.split())
    regular = vertices > 3 and 2 * edges * step == vertices * (width - leading)  # such as a cycle
    if named == ragged and (named or not regular):
        return named
    lines = [line for line in head.lines[head.records[0].number :] if not line.is_comment]
    lists = [counts_on(line._replace(text=" ".join(line.text.split()[leading::step]))) for line in lines]
    if (
        None in lists
        or any(lists[vertices:])
        or (not named and head.is_complete and len(lists) < vertices - 1)
    ):
        return False
    entries = {(tail, other) for tail, found in enumerate(lists, 1) for other in found or ()}
    seen = {(tail, other) for tail, other in entries if other <= len(lists)}
    mutual = all((other, tail) in seen for tail, other in seen)
    return mutual and all(other <= vertices for _, other in entries) and (named or ragged or len(seen) > 5)


def read_metis_header(head: Head, options: ReadOptions) -> Metis:
    line = head.records[0] if head.records else head.end
    if not (header := _header(line)):
        raise head.error(
            line, "expected the METIS header: vertices, edges, and optionally a format such as 011"
        )
    vertices, edges, leading, step = header
    if leading >= 2**20:
        raise head.error(line, f"the header declares {leading} weights a vertex; the limit is {2**20 - 1}")
    weight = 2 if step == 2 and options.weights else None
    names = labels("line", "neighbour", "edge weight" if weight else None)
    return Metis(
        columns=EdgeColumns(weight=weight, undirected=True, labels=names),
        source=head.source,
        first=head.after(line),
        declared=(vertices,) * (1 + bool(options.bipartite)),
        header=line,
        records=edges,
        noun="edges",
        symmetric=True,
        leading=leading,
        step=step,
    )
