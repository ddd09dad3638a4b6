"""DIMACS files: `p max`, `p sp` and `p edge`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mpiapp.edges.chunks import EdgeChunk, some_rows
from mpiapp.edges.columns import ChunkMaker, EdgeColumns
from mpiapp.edges.columns.table import labels
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.layout import Head, Line, Piece
from mpiapp.edges.readers.numbered import Numbered, counts_on, has_unequal_mirrors, tally_mirrors
from mpiapp.edges.readers.tokenizer import Tokens, tokenize_columns
from mpiapp.edges.symmetry import PAIRED_ARCS
from mpiapp.errors import InputError

_TERMINAL = re.compile(rb"\s*n\s+(\d{1,30})\s+([stST])\s*")
_LINE = re.compile(rb"[^\r\n]*")


@dataclass(kw_only=True)
class DimacsFile(Numbered):
    #: The terminals named right after the problem line, as ("s" or "t", vertex).
    named: list[tuple[str, int]]
    #: The comment, if there is one, which says that the arcs come in pairs that are undirected records.
    paired: Line | None

    def survey(self, piece: Piece) -> int:
        """The piece's arcs that belong to pairs."""
        chunks = self._listed(Piece(piece.start, piece.end), ChunkMaker(ReadOptions(weights=False)))
        return sum(int((chunk.tails != chunk.heads).sum()) for chunk in chunks) if self.paired else 0

    def edges(self, piece: Piece, maker: ChunkMaker) -> Iterator[EdgeChunk]:
        passed = sum(piece.before)
        for chunk in self._listed(piece, maker):
            if self.paired:
                apart = chunk.tails != chunk.heads
                second = apart & ((passed + np.cumsum(apart)) % 2 == 0)
                passed += int(apart.sum())
                tally_mirrors(piece.tally, chunk)
                # The first arcs of the pairs must also be the same edges as the second ones. The large factor
                # keeps a fault of this kind from cancelling one of the other.
                low, high = np.minimum(chunk.tails, chunk.heads), np.maximum(chunk.tails, chunk.heads)
                low[second], high[second] = high[second], low[second]
                tally_mirrors(piece.tally, replace(chunk, tails=low, heads=high), times=2**32 + 1)
                chunk = some_rows(chunk, np.flatnonzero(~second))
            yield chunk

    def check(self, tally: Counter) -> None:
        super().check(tally)
        if self.paired and (tally["unpaired"] % 2**64 or has_unequal_mirrors(tally)):
            raise InputError(
                f"{self.source.name}, line {self.paired.number}: the arcs are not in the pairs that this "
                "comment declares; remove it to read them as directed"
            )

    def _listed(self, piece: Piece, maker: ChunkMaker) -> Iterator[EdgeChunk]:
        letter, form = ("e", "e FROM TO") if self.columns.simple else ("a", "a FROM TO VALUE")
        for block in self.blocks_of(piece):
            tokens, rows = tokenize_columns(block, self.columns.used, comment="c")
            text = block.text
            is_edge = (text[tokens.starts] == ord(letter)) & (text[1:][tokens.starts] <= ord(" "))
            piece.tally.update(self._late_terminals(tokens, np.flatnonzero(~is_edge), form))
            width = len(form.split())
            tokens.require((tokens.counts == width) | ~is_edge, f"{width}: {form}")
            rows = rows.keep(is_edge)
            self.require_vertices(rows, 1, 2)
            piece.tally["records"] += len(rows)
            yield maker.edges(rows, self.columns)

    def _late_terminals(self, tokens: Tokens, rows: np.ndarray, form: str) -> Iterator[tuple[str, int]]:
        for row in rows:
            line = _LINE.match(tokens.block.buffer, tokens.starts[row])
            if not line or not (terminal := _terminal(bytes(line[0]), self.declared[0])):
                expected = f"'{form}', or 'n ID s' or 'n ID t' with an id from 1 to {self.declared[0]}"
                raise InputError(f"{tokens.where(row)}: expected {expected}")
            yield terminal

    def terminals(self, tally: Counter) -> tuple[set[int], set[int]]:
        named = [*self.named, *(entry for entry in tally if isinstance(entry, tuple))]
        return {vertex for role, vertex in named if role == "s"}, {v for role, v in named if role == "t"}


def _terminal(line: bytes, vertices: int) -> tuple[str, int] | None:
    found = _TERMINAL.fullmatch(line)
    return (found[2].decode().lower(), int(found[1])) if found and 1 <= int(found[1]) <= vertices else None


def _statements(head: Head) -> list[Line]:
    return [line for line in head.records if not line.text.lstrip().startswith("c")]


def is_dimacs(head: Head) -> bool:
    """An edge list may also begin with a vertex named p."""
    statements = _statements(head)
    if statements and re.match(r"\s*p\s+(max|sp|edges?|col|min|asn)\s+\S+\s+\S", statements[0].text, re.I):
        return True
    typical = (re.match(r"n \d+ [st]$|p (max|sp)\b", " ".join(line.text.split())) for line in statements)
    return head.source.suffix in (".max", ".dmx", ".dimacs", ".gr") and any(typical)


def read_dimacs_header(head: Head, options: ReadOptions) -> DimacsFile:
    header, *rest = _statements(head) or [head.end]
    problem, sizes = header.text.lower().split()[:2], counts_on(header, skip=2)
    if not sizes or len(sizes) != 2 or problem[0] != "p":
        raise head.error(header, "expected the DIMACS problem line, such as 'p max VERTICES ARCS'")
    if problem[1] not in ("max", "sp", "edge", "edges", "col"):
        raise head.error(header, f"DIMACS problems of type max, sp and edge are read, not {problem[1]!r}")
    named, last = [], header
    for line in rest:
        if not (terminal := _terminal(line.text.encode(errors="replace"), sizes[0])):
            break
        named.append(terminal)
        last = line
    simple = problem[1] not in ("max", "sp")
    comments = [] if simple else head.lines[: header.number]
    paired = next((line for line in comments if line.text in PAIRED_ARCS), None)
    weight = 3 if options.weights and not simple else None
    names = labels("tail", "head", "arc value" if weight else None)
    return DimacsFile(
        columns=EdgeColumns(1, 2, weight, undirected=simple or bool(paired), simple=simple, labels=names),
        source=head.source,
        first=head.after(last),
        declared=(sizes[0],) * (1 + bool(options.bipartite)),
        header=header,
        records=sizes[1],
        noun="edges" if simple else "arcs",
        symmetric=simple or (paired is not None and paired.text == PAIRED_ARCS[1]),
        paired=paired,
        named=named,
    )
