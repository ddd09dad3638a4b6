"""Text tables: edge lists, KONECT, CSV and its kin, and vertex tables."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from mpiapp.edges.chunks import Chunk
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, Rows, VertexColumns, to_text
from mpiapp.edges.columns.gaps import WAY_ON
from mpiapp.edges.columns.text import rows_equal_to, texts, to_arrow
from mpiapp.edges.columns.weights import first_mark_shown_by
from mpiapp.edges.readers.blocks import TextBlock, count_lines
from mpiapp.edges.readers.comments import Comment, marked_among
from mpiapp.edges.readers.delimited import Dialect, parse_block, record_start, survey_quotes
from mpiapp.edges.readers.dialect import split_records
from mpiapp.edges.readers.layout import FileLayout, Line, Piece
from mpiapp.edges.readers.tokenizer import Tokens, tokenize_columns
from mpiapp.errors import InputError

_QUOTED = re.compile(rb'"(?<![^ \t\r\n]")((?:\\"|[^"\r\n]|"")*)"(?![^ \t\r\n])')
#: What stands for a quoted blank while a line is split. No UTF-8 text holds these bytes.
_MASKS = {b" ": b"\xff\xf8\xff", b"\t": b"\xff\xf9\xff"}
_REMOVAL = re.compile(rb"(?<![^\r\n])[ \t]*[^\s#%]\S*[ \t]+\S+[ \t]+-")
_TABBED_COMMENT = re.compile(rb"[#%](?<![^\r\n].)[^\r\n\t]*\t")


@dataclass(kw_only=True)
class TextTable(FileLayout):
    columns: EdgeColumns | VertexColumns
    dialect: Dialect
    #: Of a header row, which may recur where files were joined.
    names: list[str] | None
    #: The sample's weights and capacities, which mostly settle their decimal mark.
    first_amounts: list[str]
    #: The decimal marks that the sample's columns of numbers show, whether or not those are read.
    sample_marks: set[str]
    #: The comments before the first record.
    opening: list[Line]
    #: By columns, the decimal marks that have been looked for.
    _marks: dict[tuple[int, ...], str | None] = field(default_factory=dict)

    def parse(self, block: TextBlock) -> Rows:
        raise NotImplementedError

    def read(self, piece: Piece, maker: ChunkMaker) -> Iterator[Chunk]:
        for line in self.opening if piece.start is None else ():
            place = partial(str, f"{self.source.name}, line {line.number}")
            self._set_aside(piece, line.text.encode(errors="surrogateescape"), place)
        for block in self.blocks_of(piece):
            rows = self.parse(block)
            if self.dialect.comments and len(rows) < block.lines and block.holds(b"#", b"%"):
                for number, text in enumerate(block.split()):
                    if text.lstrip(b" \t").startswith((b"#", b"%")):
                        self._set_aside(piece, text, partial(block.where, number))
            yield from self._chunks(rows, maker)

    def read_comments(self, comments: list[Comment], maker: ChunkMaker) -> Iterable[Chunk]:
        """A byte-order mark keeps each line from opening a comment again, and is trimmed from its id."""
        text = b"".join("\ufeff".encode() + comment.line.strip(b" \t\r\n") + b"\n" for comment in comments)
        block = TextBlock(bytearray(), 0, len(comments), lambda line: comments[line].where()).with_text(text)
        return self._chunks(self.parse(block), maker)

    def _chunks(self, rows: Rows, maker: ChunkMaker) -> Iterable[Chunk]:
        rows, options = replace(self._without_headers(rows), mark=self._decimal_mark), maker.options
        if maker.marked is not None and (options.where or options.skip_incomplete or options.to_columns[1:]):
            # The chunks will not show the ids of the rows that are left out, nor any without their kind.
            spelled = [at for at in self.columns.ids if not isinstance(rows.columns[at], np.ndarray)]
            maker.marked.update(*(marked_among(rows.read(at, to_text)) for at in spelled))
        return maker.chunks(rows, self.columns)

    def _set_aside(self, piece: Piece, line: bytes, where: Callable[[], str]) -> None:
        for _, _, cells in split_records([line.decode(errors="surrogateescape")], self.dialect.delimiter):
            if len(cells) == self.dialect.width:
                piece.comments.append(Comment(cells[0], line, where))

    def _without_headers(self, rows: Rows) -> Rows:
        ids = self.columns.ids
        if not (self.names and ids) or any(isinstance(rows.columns[at], np.ndarray) for at in ids):
            return rows
        repeats = None
        for at in ids:
            rows.columns[at] = rows.read(at, to_text)
            equal = rows_equal_to(rows.columns[at], self.names[at].encode(errors="surrogateescape"))
            repeats = equal if repeats is None else np.intersect1d(repeats, equal)
            if not len(repeats):
                return rows
        wanted = np.ones(len(rows), np.bool_)
        wanted[repeats] = False
        return rows.keep(wanted)

    def _decimal_mark(self, columns: tuple[int, ...], current: Any) -> str | None:
        """The first values that show a mark settle it, for every rank. A pipe cannot be read ahead."""
        if columns not in self._marks:
            points_may_group = self.dialect.delimiter == ";" or "," in self.sample_marks
            mark = first_mark_shown_by(self._values(columns, current), points_may_group) or self._usual_mark()
            if mark is None and self.source.size is None:
                return None
            self._marks[columns] = mark
        return self._marks[columns]

    def _usual_mark(self) -> str | None:
        """For a column whose own values leave it open. Other columns can only confirm the delimiter's mark.

        Without semicolons, 1,2 may as well be a list. Between them, 01.2026 may be a month.
        """
        mark = "," if self.dialect.delimiter == ";" else "."
        return mark if self.sample_marks == {mark} else None

    def _values(self, columns: tuple[int, ...], current: Any) -> Iterator[Any]:
        if columns == self.columns.amounts:
            yield to_text(texts(self.first_amounts))
        if self.source.size is None:
            yield current
            return
        for rows in map(self.parse, self.blocks_of(Piece())):
            yield from (
                rows.read(at, to_text) for at in columns if not isinstance(rows.columns[at], np.ndarray)
            )


@dataclass(kw_only=True)
class DelimitedTable(TextTable):
    #: The file begins with numbers between tabs, which the tokenizer splits faster than Arrow.
    numeric: bool = False

    def survey(self, piece: Piece) -> tuple[bool, bool]:
        return survey_quotes(self, *self.line_range(piece), self.dialect)

    def blocks_of(self, piece: Piece) -> Iterator[TextBlock]:
        start, end = self.line_range(piece)
        inside = False
        for survey in piece.before:
            inside = survey[inside]
        if inside:
            start = record_start(self, start, self.dialect)
        if end is not None and piece.survey[inside]:
            end = record_start(self, end, self.dialect)
        return self.blocks(start, end, whole_records=self.dialect.whole_records)

    def parse(self, block: TextBlock) -> Rows:
        rows = self._numbers(block) if self.numeric and not block.holds(b'"') else None
        return parse_block(block, self.dialect, self.columns) if rows is None else rows

    def _numbers(self, block: TextBlock) -> Rows | None:
        """None unless the ids are integers and the tokenizer sees the rows that Arrow would."""
        commented = not self.dialect.comments and block.holds(b"#", b"%")
        if commented and _TABBED_COMMENT.search(block.buffer, 0, block.size):
            return None
        tokens, rows = tokenize_columns(block, self.columns.used)
        integers = all(isinstance(rows.columns[at], np.ndarray) for at in self.columns.ids)
        return rows if integers and (tokens.counts == self.dialect.width).all() else None


@dataclass(kw_only=True)
class SpacedTable(TextTable):
    """Fields between blanks."""

    #: KONECT's rules: lines may differ in what follows the ids, and quotes are ordinary characters.
    konect: bool = False
    #: KONECT's logs of events, in which a third field of -1 removes an edge.
    dynamic: bool = False

    def parse(self, block: TextBlock) -> Rows:
        if self.dynamic and (removal := _REMOVAL.search(block.buffer, 0, block.size)):
            place = block.where(count_lines(block.text, removal.start()))
            raise InputError(
                f"{place}: this dynamic network removes an edge here, and events are not replayed; "
                "save the edges that stand at the time you want"
            )
        quoted = not self.konect and block.holds(b'"')
        block = block.replaced(_QUOTED, _masked) if quoted else block
        tokens, rows = tokenize_columns(block, self.columns.used)
        if not (fitting := tokens.counts == self.dialect.width).all():
            expected = f"{self.dialect.width}; if ids hold spaces, quote them or give --delimiter"
            if self.konect and self.dialect.width > 2:
                least = max(self.columns.ids) + 1
                fitting, expected = tokens.counts >= least, f"{least} or more"
            elif not self.names and len(np.unique(tokens.counts)) > 2:
                expected += ". If each line lists a vertex's neighbours, give --format adjlist"
            short = tokens.counts < self.columns.least_fields
            if self.columns.skips:
                fitting |= short
            elif short[fitting.argmin()]:
                expected += f"; if it is incomplete, {WAY_ON}"
            tokens.require(fitting, expected)
            _empty_what_lacks(tokens, rows)
        if quoted:
            _unmask(rows)
        return rows


def _empty_what_lacks(tokens: Tokens, rows: Rows) -> None:
    for at, column in rows.columns.items():
        if isinstance(column, np.ndarray) and (lacking := tokens.counts <= at).any():
            import pyarrow.compute as pc

            rows.columns[at] = pc.if_else(lacking, "", to_arrow(column).cast("large_string"))


def _masked(quoted: re.Match[bytes]) -> bytes:
    """A quoted field as one word. It gains a leading blank, which is trimmed, so it opens no comment."""
    word = b" " + re.sub(rb'["\\]"', b'"', quoted[1])
    for blank, mask in _MASKS.items():
        word = word.replace(blank, mask)
    return word


def _unmask(rows: Rows) -> None:
    import pyarrow.compute as pc

    for at in rows.columns:
        for blank, mask in () if isinstance(rows.columns[at], np.ndarray) else _MASKS.items():
            rows.columns[at] = pc.replace_substring(rows.columns[at], mask, blank)
