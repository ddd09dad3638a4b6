"""Adjacency lists and Cytoscape's SIF: on each line a vertex, and then any number of its neighbours."""

import re
from collections.abc import Iterable, Iterator

from mpiapp.edges.columns.names import NUMBERED_ENDS, pairing, usual_ends
from mpiapp.edges.readers.dialect import BLANKS, split_records
from mpiapp.edges.readers.layout import Head
from mpiapp.edges.readers.whole.network import Document, Network, words
from mpiapp.edges.refusals import UnclearHeader

Lines = list[tuple[int, str]]
#: What may set a vertex apart from its neighbours.
_LEADS_TO = re.compile(r"\s*([^\s:]+)\s*(?::|->)(?!\S)\s*\[?(.*?)\]?\s*")


def _records(document: Document) -> Lines:
    """A line that begins with # or % is a comment, unless its first word is on another line too."""
    lines = [(number, line) for number, line in document.lines() if line.strip()]
    marked = {word for _, line in lines if line[0] not in "#%" for word in re.findall(r"[#%][^\s,;]+", line)}

    def is_record(line: str) -> bool:
        return line[0] not in "#%" or re.split(r"[\s,;]", line)[0] in marked

    records = [(number, line) for number, line in lines if is_record(line.lstrip())]
    return records[1:] if document.options.header else records


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Empty cells, with which a spreadsheet fills up the rows, are left out, but for the first."""
    for line in lines:
        cells = words(line) if delimiter in (BLANKS, " ") else next(split_records([line], delimiter))[2]
        yield cells[:1] + list(filter(None, cells[1:])) if any(cells) else []


def _is_header(cells: list[str]) -> bool:
    pairs = (pairing(cells[0], cell) for cell in cells[1:3] if not re.search(r"\d", cell))
    listing = len(cells) == 2 and re.fullmatch("(?i)neighbou?rs|adjacen.*|friends|targets", cells[1])
    return bool(listing or usual_ends(cells) or usual_ends(cells, *NUMBERED_ENDS)) or (
        any(pairs) and min(map(len, cells[:3])) > 3
    )


def is_adjacency_list(head: Head) -> bool:
    """Of a file that is named as one. An edge list or a matrix has lines of one length, and tails recur."""
    rows = [re.findall(r"[^\s,;]+", line.text) or [""] for line in head.records]
    is_even = len(set(map(len, rows))) == 1
    return not (is_even and (len({row[0] for row in rows}) < len(rows) or _is_header(rows[0])))


def _delimiter(document: Document, lines: Lines) -> str:
    if document.options.delimiter:
        return document.options.delimiter
    text = re.sub(r'"[^"\n]*"', "q", "\n".join(line.strip() for _, line in lines[:1000]))
    found = [mark for mark in ",;\t" if mark in text]
    if not found or (found == ["\t"] and re.fullmatch(r"[\d\s]*", text)):
        return BLANKS
    # Blanks inside the fields are parts of names only between tabs, of which some line has several.
    if len(found) == 1 and (not re.search(r"[^\s,;] +[^\s,;]", text) or re.search(r"\t.*\t", text)):
        return found[0]
    cause = "cannot tell what separates the neighbours; give --delimiter. Weights among them are not read"
    raise document.error(lines[0][0], cause)


def read_adjacency_list(document: Document) -> Network:
    lines, network = _records(document), Network()
    tails: list[str] = []
    if all(marked := [_LEADS_TO.fullmatch(line) for _, line in lines]):
        tails = [found[1] for found in marked if found]
        lines = [(number, found[2]) for (number, _), found in zip(lines, marked, strict=True) if found]
    are_counted = document.options.format is None
    for at, cells in enumerate(_split((line for _, line in lines), _delimiter(document, lines))):
        if not (cells := tails[at : at + 1] + cells):
            continue
        number, (tail, *heads) = lines[at][0], cells
        if heads and heads[0].startswith("{"):
            raise document.error(number, "a multiline adjacency list is not read; save the graph as GraphML")
        if not network.vertices and document.options.header is None and _is_header(cells):
            problem = f"{document.source.name}, line {number}: this row may be a header"
            raise UnclearHeader(problem, "; give --header or --no-header")
        if not tail:
            raise document.error(number, "an id is empty")
        are_counted = are_counted and (heads[:1] == [str(len(heads) - 1)] or (not heads and not at))
        network.vertices.append(tail)
        network.add(tail, heads, number)
    if are_counted and len(network.vertices) > 3:
        raise document.error(lines[0][0], "each second field seems to count the neighbours; remove them")
    if _has_weights(network):
        raise document.error(network.lines[1], "the neighbours seem to have weights; save the graph as CSV")
    return network


def _has_weights(network: Network) -> bool:
    """As in `a b 0.5 c 1.5` or `a b:2 c:3`, where every second word would be a vertex without a line."""
    seconds = network.heads[1:40:2]
    are_weights = all(re.fullmatch(r"[^:]+:[\d.]+|\d*\.\d+", word) for word in seconds)
    return bool(seconds) and are_weights and set(seconds).isdisjoint(network.vertices)


def _sif_delimiter(lines: Iterable[str]) -> str:
    """By Cytoscape's rule, one tab between fields makes blanks parts of the names."""
    return "\t" if any("\t" in line.strip() for line in lines) else BLANKS


def is_sif(head: Head) -> bool:
    """Of a file that is named as one. A table with a header, or with weights, is read as a table."""
    lines = [line.text for line in head.records]
    rows = list(filter(None, _split(lines, _sif_delimiter(lines))))
    linked = [row for row in rows if len(row) > 2]
    if not linked or (len(rows[0]) > 2 and _is_header(rows[0])):
        return not any(len(row) > 1 or re.search("[,;]", row[0]) for row in rows)
    has_weights = all(len(row) == 3 and re.fullmatch(r"-?\d+[.,]\d+", row[2]) for row in linked)
    seconds = {row[1] for row in linked}
    # A few types such as 1 and -1 may be spelled like nodes.
    are_types = seconds.isdisjoint(row[0] for row in linked) or seconds <= {"-1", "0", "1"}
    return are_types and not has_weights


def read_sif(document: Document) -> Network:
    lines, network = _records(document), Network(type_attribute="interaction")
    texts, kinds = [line for _, line in lines], list[str]()
    for at, cells in enumerate(_split(texts, document.options.delimiter or _sif_delimiter(texts))):
        is_spaced = len(cells) == 1 and len(parts := cells[0].split()) > 2 and parts[1] in kinds[-1:]
        if len(cells) == 2 or cells[:1] == [""] or is_spaced:
            cause = "expected a node, or a node, a type of interaction and more nodes, all set apart alike"
            raise document.error(lines[at][0], cause)
        if len(cells) == 1:
            network.vertices += cells
        elif cells:
            network.add(cells[0], cells[2:], lines[at][0])
            kinds += cells[1:2] * len(cells[2:])
    network.attributes["interaction"] = kinds
    return network
