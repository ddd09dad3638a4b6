"""Where a text table's titles end, whether a header follows, and where its records begin."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, permutations
from typing import NamedTuple

from mpiapp.edges.columns.gaps import NO_VALUE
from mpiapp.edges.columns.names import DESCRIBING, MEASURES, are_two_kinds, ends_in, key, pairing, usual_ends
from mpiapp.edges.columns.sample import is_number
from mpiapp.edges.columns.table import is_position
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers.blocks import LINE_LIMIT, read_blocks
from mpiapp.edges.readers.dialect import BLANKS, delimiter_line, split_records
from mpiapp.edges.readers.layout import Head, Line
from mpiapp.edges.readers.sources import InputFile
from mpiapp.edges.refusals import UnclearHeader, UnknownColumn

#: The most rows of titles above a table.
MOST_TITLES = 30
#: A gap, or a spreadsheet's error such as #REF!.
_MISSING = re.compile(f"{NO_VALUE}|#.*[!?]")


class Row(NamedTuple):
    cells: list[str]
    line: Line
    #: Whether an empty row comes before it.
    set_apart: bool


@dataclass
class Shape:
    width: int
    first: Line
    names: list[str] | None
    #: The first cells of each column.
    sample: list[list[str]]
    #: Whether the names are a row of the table, which may recur, and not a comment.
    has_header: bool = False


def find_shape(
    head: Head, delimiter: str, comments: bool, options: ReadOptions, others: Sequence[InputFile]
) -> Shape:
    """`comments` says whether they may follow the first record. `others` are the other parts of the graph."""
    rows = _rows(head, delimiter, comments)
    if not rows:
        return Shape(0, head.end, None, [])
    widths = Counter(len(row.cells) for row in rows)
    width = len(rows[0].cells) if _has_number(rows[0]) and len(rows[0].cells) > 1 else 0
    if not width or widths[width] == 1 < len(rows) - 1:
        width = max(reversed(widths), key=lambda width: widths[width] + (width > 1) / 2)
    if options.format == "konect" and all(map(_has_number, rows)):  # its last columns are optional
        width = max(widths)
    by_name = [column for column in options.named_columns if not is_position(column)]
    # A condition may also name folders' columns, or those of a table without a header. So it only hints.
    hinted = by_name or _tested_names(options, head)
    commented = _commented_names(head, rows[0].line, delimiter, width, hinted)
    top, *below = rows[_count_titles(rows, width, hinted, options.header) :]
    is_header = options.header
    if is_header is None and not commented:
        is_named = bool(by_name) or (_has_all(top.cells, hinted) and not _has_number(top))
        is_header = is_named or _is_header(head, top, below, options, delimiter, others)
    if not is_header:
        return Shape(width, top.line, commented, _columns([top, *below], width))
    while below and below[0].line.is_comment and len(below[0].cells) != len(top.cells):
        del below[0]
    if below and all(re.fullmatch("--+", cell) for cell in below[0].cells[:2]):  # a rule under the names
        del below[0]
    first = below[0].line if below else head.end
    below = [row for row in below if row.cells != top.cells]
    width = Counter(len(row.cells) for row in [*below[:1], top, *below[1:]]).most_common(1)[0][0]
    sample = _columns(below, width)
    return Shape(width, first, _fitted_names(head, top, sample), sample, True)


def _tested_names(options: ReadOptions, head: Head) -> list[str]:
    """The columns that --where names, and that only a header could have."""
    if not options.where:
        return []
    from mpiapp.edges.columns.condition import header_names

    return [name for name in header_names(options.where) if key(name) not in map(key, head.source.constants)]


def _rows(head: Head, delimiter: str, comments: bool) -> list[Row]:
    """The rows that are not empty, from the first that is not a comment."""
    start = head.after(line) if (line := delimiter_line(head)) else head.records[0]
    lines = [line for line in head.lines[start.number - 1 :] if not (comments and line.is_comment)]
    rows: list[Row] = []
    set_apart = False
    for first, _, cells in split_records((line.text + "\n" for line in lines), delimiter):
        if any(cells) and (rows or not lines[first].is_comment):
            rows.append(Row(cells, lines[first], set_apart))
        set_apart = not any(cells)
    return rows if head.is_complete or len(rows) < 2 else rows[:-1]  # the last may be cut inside its quotes


def _columns(rows: list[Row], width: int) -> list[list[str]]:
    return [[row.cells[at] for row in rows if len(row.cells) == width] for at in range(width)]


def _has_number(row: Row) -> bool:
    return any(is_number(cell) and (at > 1 or not cell.isalpha()) for at, cell in enumerate(row.cells))


def _counts_rows(cells: list[str]) -> bool:
    return bool(cells) and any(cells == [str(first + row) for row in range(len(cells))] for first in (0, 1))


def _is_above_numbers(top: Row, below: list[Row]) -> bool:
    for at, name in enumerate(top.cells):
        cells = [row.cells[at] for row in below if at < len(row.cells) and row.cells != top.cells]
        cells = [cell for cell in cells if not _MISSING.fullmatch(cell)]
        if cells and not _MISSING.fullmatch(name) and all(map(is_number, cells)):
            return True
    return False


def _count_titles(rows: list[Row], width: int, by_name: list, header: bool | None) -> int:
    """Rows are passed over only where they cannot be edges."""

    def is_full(row: Row) -> bool:
        filled = sum(map(bool, row.cells))
        return len(row.cells) == width and filled >= min(2, width) and not row.line.is_comment

    def is_named(row: Row) -> bool:
        return _has_all(row.cells, by_name) or (not _has_number(row) and usual_ends(row.cells) is not None)

    def could_be_edge(row: Row) -> bool:
        return is_full(row) and (all(row.cells[:2]) or _has_number(row))

    top = rows[:MOST_TITLES]
    first_number = next((at for at, row in enumerate(top) if is_number(row.cells[0])), len(top))
    if (
        header is not False
        and (at := next((at for at, row in enumerate(top) if is_named(row)), None)) is not None
    ):
        is_apart = top[at].set_apart and at <= first_number and at < len(rows) / 2
        if is_apart or not any(map(could_be_edge, top[:at])):
            return at
    at = next((at for at, row in enumerate(top) if is_full(row)), 0)
    if not 0 < at <= first_number:
        return 0
    is_header = not _has_number(top[at]) and _is_above_numbers(top[at], rows[at + 1 :])
    return at if top[at].set_apart or is_header else 0


def _has_all(cells: list[str], wanted: list) -> bool:
    """Whether options name some columns, and the cells have all those names."""
    return bool(wanted) and set(map(key, wanted)) <= set(map(key, cells))


def _commented_names(head: Head, first: Line, delimiter: str, width: int, by_name: list) -> list[str] | None:
    """The last comment is a header if the options need it, or if it names a pair of ends."""
    comments = [line.text for line in head.lines[: first.number - 1] if line.is_comment]
    for _, _, names in split_records([text.lstrip("#% ") for text in comments[-1:]], delimiter):
        plain = [name for name in names[:20] if not re.search(r"\d", name)]  # user2 may be an id
        pairs = ([*pair] for pair in permutations(plain, 2) if pairing(*pair) or are_two_kinds(*pair))
        ends = [names[at] for at in usual_ends(names) or ()] or next(pairs, [])
        others = (name for name in names if name not in ends)
        is_prose = delimiter == BLANKS and not all(ends_in(name, f"{MEASURES} id") for name in others)
        if len(names) == width and (_has_all(names, by_name) or (ends and not is_prose)):
            return names
    return None


def _is_header(
    head: Head, top: Row, below: list[Row], options: ReadOptions, delimiter: str, others: Sequence[InputFile]
) -> bool:
    if not top.cells[0] and len(top.cells) > 2 and _counts_rows([row.cells[0] for row in below]):
        return True  # pandas leaves its row numbers without a name, and numbers the columns that have none
    if _has_number(top):
        return False
    has_ends = usual_ends(top.cells) or usual_ends([*top.cells, *head.source.constants])
    if has_ends or _is_above_numbers(top, below):
        return True
    if len(top.cells) < 2 or any(len(row.cells) != len(top.cells) for row in below[:1]):
        return False  # reading it as an edge names what is wrong
    ends = int(options.from_column or 1) - 1, int(options.to_columns[0] or 2) - 1
    ids = {top.cells[at] for at in ends if 0 <= at < len(top.cells)} - {""}

    def names_one(cells: list[str]) -> bool:
        return cells != top.cells and any(cells[at] in ids for at in ends if 0 <= at < len(cells))

    if any(names_one(row.cells) for row in below):
        return False
    if key(top.cells[0]) == "id" and ends_in(top.cells[1], DESCRIBING):
        return True  # of a table of vertices
    for pair in permutations(top.cells[:20], 2):
        if pairing(*pair) == "directions" or (pairing(*pair) == "roles" and set(pair) == set(top.cells[:2])):
            stem = re.sub(r"\d", "", pair[0])  # node1 is a column's name, unless node7 stands below it
            if stem == pair[0] or all(re.sub(r"\d", "", row.cells[0]) != stem for row in below):
                return True
    for source in [head.source, *(other for other in others if other is not head.source and other.size)]:
        if any(map(names_one, _rows_holding(source, ids, delimiter))):
            return False
    problem = f"{head.place(top.line)}: cannot tell whether this row is a header or an edge"
    raise UnclearHeader(problem, "; give --header or --no-header")


def _rows_holding(source: InputFile, ids: set[str], delimiter: str) -> Iterator[list[str]]:
    """The lines of a whole file on which one of `ids` may be a cell. Of a pipe, only those of its start."""
    end = rf'"? *[\r\n{re.escape(delimiter or " ")}\t]'
    patterns = [re.compile((re.escape(id[-200:]) + end).encode(errors="surrogateescape")) for id in ids]
    source.look()
    for block in read_blocks(source, 0, None if source.size else LINE_LIMIT // 2, 0):
        if any(pattern.search(block.buffer, 0, block.size) for pattern in patterns):
            lines = (line for line in block.split() if any(pattern.search(line) for pattern in patterns))
            for line in lines:
                text = line.decode(errors="surrogateescape").lstrip("\ufeff")
                yield from (cells for _, _, cells in islice(split_records([text], delimiter), 1))


def _fitted_names(head: Head, top: Row, sample: list[list[str]]) -> list[str]:
    """A name for each column, where the header has more or fewer."""
    names, width = top.cells, len(sample)
    if len(names) >= width and not any(names[width:]):
        return names[:width]
    if len(names) < width and not any(any(column) for column in sample[len(names) :]):
        return names + [""] * (width - len(names))
    counted = len(sample[0]) > 4 and _counts_rows(sample[0])
    if len(names) == width - 1 and (counted or top.line.text.startswith('"')):
        return ["", *names]  # R's write.table leaves its row names without one
    problem = f"the header has {len(names)} fields, but the records have {width}"
    raise UnknownColumn(problem).at(head.place(top.line))
