"""Labelled matrices: a row of labels, and then on each row a label and its cells."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

from mpiapp.edges.columns.names import MEASURES, are_two_kinds, ends_in, key, pairing, usual_ends
from mpiapp.edges.columns.sample import is_number
from mpiapp.edges.columns.text import shown
from mpiapp.edges.readers.dialect import BLANKS, delimiter_line, find_delimiter, split_records
from mpiapp.edges.readers.header import MOST_TITLES
from mpiapp.edges.readers.layout import Head
from mpiapp.edges.readers.whole.network import Document, Network, words
from mpiapp.edges.readers.workbooks import Sheet

Row = tuple[int, list[str]]
_NO_EDGE = re.compile(r"(?i)[+-]?0*([.,]0*)?((?<=[0.])e[+-]?\d+)?|n/?a|nan|false|[-\u2013]")
_TOTAL = re.compile(r"(?i)(grand |row |column )?(totals?|sum)|all")
#: The rows and the columns by which a matrix is recognised.
_SAMPLED = 60
_BYTES_AN_EDGE = 150


def _rows(lines: Iterable[tuple[int, str]], delimiter: str) -> Iterator[Row]:
    """The rows that have anything in them."""
    if delimiter == BLANKS:
        return ((number, cells) for number, line in lines if (cells := words(line)))
    first, *_ = opening = list(islice(lines := iter(lines), 1)) or [(0, "")]
    records = split_records((line + "\n" for _, line in chain(opening, lines)), delimiter)
    return ((first[0] + start, cells) for start, _, cells in records if any(cells))


class _Grid(NamedTuple):
    #: None if the row of labels has no cell above the first column, as from R.
    corner: str | None
    line: int
    labels: list[str]
    rows: Iterator[Row]


def _grid(lines: Iterable[tuple[int, str]], head: Head, delimiter: str) -> _Grid:
    """Titles and empty margins are left out."""
    start = head.records[0].number + bool(delimiter_line(head))
    rows = _rows((line for line in lines if line[0] >= start), delimiter)
    top = list(islice(rows, MOST_TITLES))
    filled = [sum(map(bool, cells)) for _, cells in top]
    at = next((at for at, count in enumerate(filled) if count >= max(*filled, 3) - 1), 0)
    (line, labels), *below = top[at:] or [(start, [""])]
    corner, margin = None, 0
    if not below or len(below[0][1]) != len(labels) + 1:
        margin = min((list(map(bool, cells)).index(True) for _, cells in below), default=0)
        corner, labels = "".join(labels[: margin + 1]), labels[margin + 1 :]
    while labels and not labels[-1]:
        labels = labels[:-1]
    return _Grid(corner, line, labels, ((number, cells[margin:]) for number, cells in chain(below, rows)))


def _as_r_spells(label: str) -> str:
    """R's read.csv makes X7 of 7, and a.b of `a b`. pandas may write 7 as 7.0."""
    return key(re.sub(r"^X(?=[\d.])|(?<=\d)\.0$", "", label))


def is_grid(head: Head, delimiter: str) -> bool:
    """Whether the file is a labelled matrix, and no other reading is plausible."""
    corner, _, labels, rows = _grid(((line.number, line.text) for line in head.lines), head, delimiter)
    if len(set(labels)) < 2 or (corner and is_number(corner)):
        return False
    table = [cells for _, cells in islice(rows, _SAMPLED)]
    side, width = [cells[0] for cells in table], len(labels)
    body = [cells[1 : min(width, _SAMPLED) + 1] for cells in table]
    if not 1 < len(side) == len(set(side)) or any(len(cells) <= width for cells in table):
        return False
    fitting = [_is_cell(cell) for cells in body for cell in cells]
    if 2 * sum(fitting) <= len(fitting):
        return False
    if len(side) >= min(width, 30) and set(map(_as_r_spells, side)) <= set(map(_as_r_spells, labels)):
        # pandas saves three weighted edges so, and a list of numbers may happen to begin so.
        return width > 3 or not all(map(is_number, labels)) or (bool(corner) and width > 2)
    return (
        all(fitting)
        and width > 2
        and not _names_ends(corner, labels)
        and _holds_no_ids(corner, labels, side, body)
    )


def _names_ends(corner: str | None, labels: list[str]) -> bool:
    """Whether the labels could be the header of a table of edges."""
    names, is_narrow = [corner or "", *labels], len(labels) < 6
    if usual_ends(names) or (is_narrow and any(ends_in(name, MEASURES) for name in labels)):
        return True
    pairs = pairwise(names[:3] if corner or is_narrow else ())
    return any(are_two_kinds(*pair) or pairing(*pair) in ("roles", "directions") for pair in pairs)


def _holds_no_ids(corner: str | None, labels: list[str], side: list[str], body: list[list[str]]) -> bool:
    """Of the first two columns of cells. Ids are not fractions, nor zero or empty on every fourth row."""
    are_numbered, width = all(map(is_number, labels)), len(labels)
    if are_numbered and corner is None:
        return False
    firsts = [[cells[at] for cells in body] for at in (0, 1)]
    is_sparse = all(4 * len(list(filter(_NO_EDGE.fullmatch, column))) >= len(side) for column in firsts)
    is_binary = width > 3 and all(cell in ("", "0", "1") for cells in body for cell in cells)
    if all(map(is_number, side)) or (corner and are_numbered):
        return is_binary or (is_sparse and width > 9)
    has_fractions = all(any(re.search(r"[.,]\d*[1-9]", cell) for cell in column) for column in firsts)
    return is_sparse or is_binary or (not corner and (has_fractions or width > 5))


def _is_cell(cell: str) -> bool:
    return is_number(cell) or bool(_NO_EDGE.fullmatch(cell)) or cell.lower() == "true"


def read_grid(document: Document) -> Network:
    source, options = document.source, document.options
    if isinstance(source, Sheet) and source.has_errors:
        cause = "the workbook has cells with errors, or formulas without a result, which would pass for zeros"
        raise document.error(None, f"{cause}; mend them, or save the sheet as CSV")
    if not (head := Head(source)).records:
        return Network()
    delimiter = find_delimiter(head, options)
    _, top, labels, rows = _grid(document.lines(), head, delimiter)
    network = Network(ends=("row", "column"), points_may_group=delimiter == ";")
    side: dict[str, int] = {}  # the line of each row, by its label
    weights: list[str] = []
    for line, (label, *cells) in rows:
        if len(cells) < len(labels) or any(cells[len(labels) :]):
            raise document.error(line, f"found {len(cells)} cells after the label, expected {len(labels)}")
        if not label or label in side:
            raise document.error(line, f"each row needs a label of its own, and this has {shown(label)}")
        side[label] = line
        kept = [at for at, cell in enumerate(cells) if cell != "0" and not _NO_EDGE.fullmatch(cell)]
        for cell in (cells[at] for at in kept if not _is_cell(cells[at])):
            raise document.error(line, f"the matrix holds {shown(cell)}, which is no number")
        document.reserve(_BYTES_AN_EDGE * len(kept))
        network.add(label, [labels[at] for at in kept], line)
        weights += ["1" if cells[at].lower() == "true" else cells[at] for at in kept]
    if not labels or "" in labels or len(set(labels)) < len(labels):
        raise document.error(top, "each column of a matrix needs a label of its own")
    for label, line in [(labels[-1], top), *list(side.items())[-1:]]:
        if _TOTAL.fullmatch(label) and options.format is None:
            advice = "remove them, or give --format matrix if it is a vertex"
            raise document.error(line, f"{shown(label)} seems to label totals; {advice}")
    network.attributes["weight"] = weights
    _name_vertices(network, list(side), labels, document)
    return network


def _name_vertices(network: Network, side: list[str], labels: list[str], document: Document) -> None:
    """One id space if the rows and the columns have the same labels, and otherwise two."""
    bipartite = document.options.bipartite
    if (
        not bipartite
        and set(side) != set(labels)
        and list(map(_as_r_spells, side)) == list(map(_as_r_spells, labels))
    ):
        renamed = dict(zip(labels, side, strict=True))
        network.heads, labels = [renamed[head] for head in network.heads], side
    if bipartite is None and len(side) == len(labels) and set() < set(side) & set(labels) < set(side):
        odd = next(label for label in side if label not in set(labels))
        cause = f"the matrix is square, but no column is labelled {shown(odd)}"
        raise document.error(None, f"{cause}; give --bipartite or --no-bipartite")
    network.bipartite = set(side) != set(labels) if bipartite is None else bipartite
    if network.bipartite:
        network.vertices = side + labels
        network.vertex_attributes["side"] = ["0"] * len(side) + ["1"] * len(labels)
        return
    network.vertices = list(dict.fromkeys(side + labels))
    document.reserve(_BYTES_AN_EDGE * len(network.tails))
    weights = network.attributes["weight"]
    cells = dict(zip(zip(network.tails, network.heads, strict=True), weights, strict=True))
    if all(cells.get((head, tail)) == weight for (tail, head), weight in cells.items()):
        place = {label: at for at, label in enumerate(network.vertices)}
        half = [place[tail] <= place[head] for tail, head in cells]
        for column in (network.tails, network.heads, network.lines, weights):
            column[:] = [cell for cell, kept in zip(column, half, strict=True) if kept]  # type: ignore[misc]
        network.undirected, network.symmetric = [True] * len(weights), True
