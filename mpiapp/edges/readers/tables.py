"""Text tables: edge lists, KONECT, CSV and its kin, and vertex tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mpiapp.edges.chunks import Chunk
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, Rows, VertexColumns, to_text
from mpiapp.edges.columns.text import rows_equal_to, text_array
from mpiapp.edges.columns.weights import mark_shown_by
from mpiapp.edges.readers.blocks import CR, LF, Block
from mpiapp.edges.readers.delimited import Dialect, parse_block, record_start, survey_quotes
from mpiapp.edges.readers.layout import Layout, Piece
from mpiapp.edges.readers.numbered import require_fields
from mpiapp.edges.readers.tokenizer import Tokens, tokenize_columns


@dataclass(kw_only=True)
class TextTable(Layout):
    columns: EdgeColumns | VertexColumns
    dialect: Dialect
    names: list[str] | None
    first_weights: list[str]
    #: The decimal mark, once it has been looked for.
    _mark: tuple[str | None, ...] = ()

    def rows(self, piece: Piece) -> Iterator[Rows]:
        raise NotImplementedError

    def read(self, piece: Piece, maker: ChunkMaker) -> Iterator[Chunk]:
        for rows in self.rows(piece):
            yield from maker.chunks(
                replace(self._without_headers(rows), mark=self._decimal_mark), self.columns
            )

    def _without_headers(self, rows: Rows) -> Rows:
        if self.names is None or any(isinstance(rows.columns[at], np.ndarray) for at in self.columns.ids):
            return rows
        repeats = None
        for at in self.columns.ids:
            rows.columns[at] = rows.read(at, to_text)
            equal = rows_equal_to(rows.columns[at], self.names[at].encode(errors="surrogateescape"))
            repeats = equal if repeats is None else np.intersect1d(repeats, equal)
            if not len(repeats):
                return rows
        wanted = np.ones(len(rows), np.bool_)
        wanted[repeats] = False
        return rows.keep(wanted)

    def _decimal_mark(self, text: Any) -> str | None:
        """The first values that show a mark settle it, for every rank. A pipe cannot be read ahead."""
        if not self._mark:
            shown = (mark_shown_by(values, self.dialect.delimiter == ";") for values in self._weights(text))
            mark = next(filter(None, shown), None)
            if mark is None and self.source.size is None:
                return None
            self._mark = (mark,)
        return self._mark[0]

    def _weights(self, current: Any) -> Iterator[Any]:
        cells = [cell.encode(errors="replace") for cell in self.first_weights]
        yield to_text(text_array(np.cumsum([0, *map(len, cells)]), b"".join(cells)))
        if self.source.size is None:
            yield current
        elif (at := self.columns.weight) is not None:
            for rows in self.rows(Piece()):
                if not isinstance(rows.columns[at], np.ndarray):
                    yield rows.read(at, to_text)


@dataclass(kw_only=True)
class DelimitedTable(TextTable):
    def survey(self, piece: Piece) -> tuple[bool, bool]:
        return survey_quotes(self, *self.line_range(piece), self.dialect)

    def rows(self, piece: Piece) -> Iterator[Rows]:
        start, end = self.line_range(piece)
        inside = False
        for survey in piece.before:
            inside = survey[inside]
        if inside:
            start = record_start(self, start, self.dialect)
        if end is not None and piece.survey[inside]:
            end = record_start(self, end, self.dialect)
        for block in self.blocks(start, end, whole_records=self.dialect.whole_records):
            yield parse_block(block, self.dialect, self.columns)


@dataclass(kw_only=True)
class SpacedTable(TextTable):
    """Fields between blanks. The dialect's delimiter, if any, splits the lines that blanks do not."""

    #: Whether lines may differ in what follows the ids: in KONECT's optional columns, or in a dictionary.
    ragged: bool = False

    def rows(self, piece: Piece) -> Iterator[Rows]:
        width = self.dialect.width
        for block in self.blocks(*self.line_range(piece)):
            tokens, rows = tokenize_columns(block, self.columns.used)
            fitting = tokens.counts == width
            if fitting.all():
                yield rows
            elif self.ragged:
                require_fields(
                    tokens, tokens.counts > max(self.columns.ids), f"{max(self.columns.ids) + 1} or more"
                )
                yield self._ragged(tokens, rows)
            elif self.dialect.delimiter:
                yield parse_block(_only(tokens, ~fitting), self.dialect, self.columns)
                yield rows.keep(fitting)
            else:
                require_fields(
                    tokens, fitting, f"{width}; if ids hold spaces, quote them or give --delimiter"
                )

    def _ragged(self, tokens: Tokens, rows: Rows) -> Rows:
        """Fields that a line lacks are empty."""
        for at, column in rows.columns.items():
            if isinstance(column, np.ndarray) and (lacking := tokens.counts <= at).any():
                import pyarrow as pa

                rows.columns[at] = pa.array(column, mask=lacking)
        return rows


def _only(tokens: Tokens, rows: np.ndarray) -> Block:
    """The block with all lines emptied but those of some rows."""
    text = tokens.block.text[: tokens.block.size]
    ends = np.flatnonzero((text == LF) | (text == CR))
    kept = np.zeros(len(ends), np.bool_)
    kept[np.searchsorted(ends, tokens.starts[rows])] = True
    wanted = np.repeat(kept, np.diff(ends, prepend=-1))
    wanted[ends] = True
    return tokens.block.with_text(text[wanted].tobytes())
