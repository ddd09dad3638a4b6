"""What the first lines of a file say about the rest, and the share of a file that one rank reads."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mpiapp.budget import Budget
from mpiapp.edges.chunks import Chunk
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, VertexColumns
from mpiapp.edges.columns.table import FIRST_ROWS
from mpiapp.edges.readers.blocks import LINE_LIMIT, TextBlock, next_line_start, read_blocks
from mpiapp.edges.readers.comments import Comment
from mpiapp.edges.readers.held import HeldFile
from mpiapp.edges.readers.sources import InputFile
from mpiapp.errors import InputError

#: The most lines, blank or comments, that may come before the first record.
COMMENT_LIMIT = 200_000
_HEAD_BYTES = 1 << 20
#: The bytes that parsing takes for each byte of short lines.
_PARSED_BYTES = 8
_BOM = b"\xef\xbb\xbf"


class Line(NamedTuple):
    #: Without its end. Bytes that are not UTF-8 are kept as surrogates.
    text: str
    #: From 1.
    number: int
    offset: int

    @property
    def is_comment(self) -> bool:
        return self.text.lstrip(" \t").startswith(("#", "%"))

    @property
    def is_record(self) -> bool:
        return bool(self.text.strip()) and not self.is_comment


class Head:
    """The first few hundred lines of a file, and all comments among them."""

    def __init__(self, source: InputFile) -> None:
        self.source = source
        self.lines: list[Line] = []
        #: Whether the file ends with these lines.
        self.is_complete = True
        offset = records = record_bytes = 0
        for raw in (raw for block in read_blocks(source, line=0, small=True) for raw in block.split()):
            enough = records >= FIRST_ROWS or (records > 2 and record_bytes > _HEAD_BYTES)
            if enough or len(self.lines) >= COMMENT_LIMIT or offset > LINE_LIMIT:
                self.is_complete = False
                break
            mark = len(_BOM) if not offset and raw.startswith(_BOM) else 0
            text = raw[mark:].rstrip(b"\r\n").decode(errors="surrogateescape")
            self.lines.append(Line(text, len(self.lines) + 1, offset + mark))
            offset += len(raw)
            if self.lines[-1].is_record and text[:2].strip() != "c":  # DIMACS opens a comment with c
                records, record_bytes = records + 1, record_bytes + len(raw)
        #: Where the next line would begin.
        self.end = Line("", len(self.lines) + 1, offset)
        self.records = [line for line in self.lines if line.is_record]

    def after(self, line: Line) -> Line:
        return self.lines[line.number] if line.number < len(self.lines) else self.end

    def place(self, line: Line) -> str:
        return f"{self.source.name}, line {line.number}"

    def error(self, line: Line, cause: str) -> InputError:
        return InputError(f"{self.place(line)}: {cause}")


@dataclass
class Piece:
    """The records of a file that begin in a range of its bytes. None is the file's own start, or end."""

    start: int | None = None
    end: int | None = None
    #: The surveys of the file's earlier pieces, in order, and that of this one.
    before: list[Any] = field(default_factory=list)
    survey: Any = None
    #: What reading found. The sum over a file's pieces goes to `FileLayout.check`.
    tally: Counter = field(default_factory=Counter)
    #: The comments that may yet turn out to be records.
    comments: list[Comment] = field(default_factory=list)


@dataclass(kw_only=True)
class FileLayout:
    """How to read one file. It is made on one rank and sent to the others."""

    source: InputFile
    #: Where the records begin.
    first: Line = Line("", 1, 0)  # noqa: RUF009
    #: None for a file with no records.
    columns: EdgeColumns | VertexColumns | None = None
    #: Whether the records are one half of a symmetric matrix.
    symmetric: bool = False
    #: Whether there are two id spaces; None for a file that has no say.
    bipartite: bool | None = None
    #: The number of vertices that the file declares in each id space, with ids from 1.
    declared: tuple[int, ...] = ()
    #: That of the rank which reads the file.
    budget: Budget = field(default_factory=Budget)

    @property
    def splittable(self) -> bool:
        return self.source.seekable

    @property
    def is_held(self) -> bool:
        """Whether only the rank that made this layout has the records."""
        return isinstance(self.source, HeldFile)

    @property
    def is_member(self) -> bool:
        """Whether the records were chosen from a file that could hold several graphs."""
        return isinstance(self.source, HeldFile)

    def survey(self, piece: Piece) -> Any:
        """What the readers of later pieces must know about this one."""
        return None

    def read(self, piece: Piece, maker: ChunkMaker) -> Iterator[Chunk]:
        """This class itself stands for a file with no records."""
        return iter(())

    def reached(self) -> int:
        """While a piece is read: about the offset, in the file as stored, that reading has come to."""
        return self.source.reached()

    def check(self, tally: Counter) -> None:
        """Refuse a file that, as a whole, is not what it declared."""

    def terminals(self, tally: Counter) -> tuple[set[int], set[int]]:
        """The sources and sinks that the file names."""
        return set(), set()

    def line_range(self, piece: Piece) -> tuple[int, int | None]:
        """The piece's bounds, each moved on to the start of a line."""

        def moved(cut: int) -> int:
            return self.first.offset if cut <= self.first.offset else next_line_start(self.source, cut)

        return moved(piece.start or 0), None if piece.end is None else moved(piece.end)

    def blocks_of(self, piece: Piece) -> Iterator[TextBlock]:
        return self.blocks(*self.line_range(piece))

    def blocks(self, start: int, end: int | None, **options: Any) -> Iterator[TextBlock]:
        line = self.first.number - 1 if start == self.first.offset else None
        most = self.budget.rows(LINE_LIMIT, _PARSED_BYTES)
        return read_blocks(self.source, start, end, line, most_bytes=most, **options)
