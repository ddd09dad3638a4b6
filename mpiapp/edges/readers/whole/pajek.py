"""Pajek's networks and projects: sections of lines, whose vertices are numbered and may have labels.

NetworkX's reader takes a list of neighbours for a weighted edge, and a title such as `*Edges :2` for an
edge. It refuses two modes, and the files without labels that igraph writes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from mpiapp.edges.columns.sample import is_number
from mpiapp.edges.readers.members import choose
from mpiapp.edges.readers.whole.network import BYTES_A_VERTEX, VERTEX_ATTRIBUTES, Document, Network, words

#: The parts of a project that are no networks. Each has a *Vertices line of its own.
_OTHER_PARTS = ("partition", "vector", "permutation", "cluster", "hierarchy")
_LINKS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")
_NO_ATTRIBUTES: dict[str, str] = {}


@dataclass
class _Section:
    title: str
    #: What follows the title on its line, and that line's number.
    arguments: list[str]
    line: int
    lines: list[tuple[int, str]] = field(default_factory=list)


def _networks(document: Document) -> dict[str, list[_Section]]:
    """By name; or by place, where that is missing or taken."""
    networks: dict[str, list[_Section]] = {}
    sections: list[_Section] = []
    for number, line in document.lines():
        if not (line := line.strip()) or line.startswith(("%", "#", "/*")):
            continue
        if not (found := re.match(r"\*([A-Za-z]*)(.*)", line)):
            if not sections:
                raise document.error(number, "expected *Vertices")
            sections[-1].lines.append((number, line))
            continue
        section = _Section(found[1].lower(), words(found[2]), number)
        if section.title in _OTHER_PARTS:
            sections = []
        elif section.title == "network" or not (networks or sections):
            name = " ".join(section.arguments) if section.title == "network" else ""
            sections = networks[name if name and name not in networks else str(len(networks) + 1)] = []
        sections.append(section)
    return networks


def read_pajek(document: Document) -> Network:
    networks, options = _networks(document), document.options
    name = choose(document.source.name, "network", list(networks), list(networks), options.member)
    sections = [part for part in networks[name] if part.title not in ("network", "description")]
    if not sections or sections[0].title != "vertices":
        raise document.error(sections[0].line if sections else None, "expected *Vertices")
    network, labels, counts = _vertices(document, sections[0])
    network.is_member = True
    numbers, records = {number: number for number in network.vertices}, []
    for section in sections[1:]:
        if section.title not in _LINKS:
            raise document.error(section.line, f"a section *{section.title} is not read")
        is_matrix, relation = section.title == "matrix", _relation(section)
        entries = _cells(document, section, network.vertices, counts) if is_matrix else _links(section)
        for line, fields, record in entries:
            ends = [numbers.get(end) or numbers.get(end.lstrip("0"), "") for end in fields]
            if "" in ends:
                unknown = fields[ends.index("")]
                raise document.error(line, f"{unknown!r} is not the number of one of {counts[0]} vertices")
            if len(ends) < 2 and not section.title.endswith("list"):
                raise document.error(line, "a link needs the numbers of two vertices")
            network.add(ends[0], ends[1:], line, section.title.startswith("edges"))
            records += [relation | record if relation else record] * len(ends[1:])
    network.attributes = document.columns(records)
    if network.attributes.keys() - {"relation"}:
        network.attributes["weight"] = [record.get("weight", "1") for record in records]
    if len(counts) > 1 and options.bipartite is not False:
        network.bipartite = network.turn(set(network.vertices[counts[1] :])) is None
        network.vertex_attributes["side"] = ["0"] * counts[1] + ["1"] * (counts[0] - counts[1])
    _rename(network, labels, counts[1] if network.bipartite else 0)
    return network


def _vertices(document: Document, section: _Section) -> tuple[Network, dict[str, str], list[int]]:
    """A network of the vertices' numbers, their labels, and the counts of all and of any first mode."""
    counts = [int(count) for count in section.arguments[:2] if re.fullmatch("[0-9]{1,10}", count)]
    if not counts or counts[-1] > counts[0]:
        raise document.error(section.line, "expected the number of vertices, and perhaps of the first mode")
    counts = counts if 0 < counts[-1] < counts[0] else counts[:1]
    document.reserve(BYTES_A_VERTEX * counts[0])
    first = int(not section.lines or words(section.lines[0][1])[0] != "0")  # Some programs count from 0.
    network = Network(vertices=list(map(str, range(first, first + counts[0]))), type_attribute="relation")
    labels: dict[str, str] = {}
    for line, text in section.lines:
        number, *rest = words(text)
        place = int(number) - first if re.fullmatch("[0-9]{1,10}", number) else -1
        if not 0 <= place < counts[0] or network.vertices[place] in labels:
            raise document.error(line, f"{number!r} is not a new number of one of the {counts[0]} vertices")
        quoted = re.match(r'\S+\s+"(.*?)"(?!\S)', text)
        if rest and rest[0].startswith('"') and not quoted:
            raise document.error(line, "a quote opens here and is not properly closed")
        # Pajek ends a bare label at a blank, but then only numbers or a shape may follow it.
        is_name = len(rest) > 1 and not quoted and not any(map(is_number, rest[1:]))
        is_name = is_name and rest[1] not in ("ellipse", "box", "diamond", "triangle", "cross", "empty", "ic")
        label = quoted[1] if quoted else " ".join(rest if is_name else rest[:1])
        labels[network.vertices[place]] = label.strip()
        for name, value in pairwise(rest[1:]):  # NetworkX adds attributes so.
            if name in VERTEX_ATTRIBUTES:
                if name not in network.vertex_attributes:
                    network.vertex_attributes[name] = [None] * counts[0]
                network.vertex_attributes[name][place] = value
    return network, labels, counts


def _relation(section: _Section) -> dict[str, str]:
    """The attribute that a title such as `*Arcs :2 "likes"` gives its links."""
    found = re.fullmatch(r":\s*(\d*)\s*(.*)", " ".join(section.arguments))
    return {"relation": found[2] or found[1]} if found else {}


def _links(section: _Section) -> Iterator[tuple[int, list[str], dict[str, str]]]:
    """For each line: its number, a tail with its heads, and their attributes."""
    for line, text in section.lines:
        fields, record = words(re.sub(r"\[[\d\s,*-]*\]", "", text)) or [text], {}
        if fields[0].endswith(":") and len(fields) > 1:
            record["relation"] = fields.pop(0)[:-1]
        if not section.title.endswith("list"):
            fields, rest = fields[:2], fields[2:]
            if rest and (is_number(rest[0]) or not rest[0][:1].isalpha()):
                record["weight"] = rest.pop(0)
            record |= {
                name: value for name, value in zip(rest[::2], rest[1::2], strict=False) if name[:1].isalpha()
            }
        yield line, fields, record or _NO_ATTRIBUTES


def _cells(
    document: Document, section: _Section, vertices: list[str], counts: list[int]
) -> Iterator[tuple[int, list[str], dict[str, str]]]:
    """As `_links`, for a matrix. A row may go on over several lines."""
    tails, heads = (vertices[: counts[1]], vertices[counts[1] :]) if len(counts) > 1 else (vertices, vertices)
    passed, size = 0, len(tails) * len(heads)
    for line, text in section.lines:
        for cell in text.split():
            if cell != "0" and not is_number(cell):
                raise document.error(line, f"the matrix holds {cell!r}, which is no number")
            if passed < size and cell.strip("+-0.,"):
                yield line, [tails[passed // len(heads)], heads[passed % len(heads)]], {"weight": cell}
            passed += 1
    if passed != size:
        raise document.error(section.line, f"the matrix has {passed} cells, not {len(tails)} by {len(heads)}")


def _rename(network: Network, labels: dict[str, str], split: int) -> None:
    """Labels become the ids, unless that makes two vertices one. The second id space begins at `split`."""
    ids = [labels.get(number) or number for number in network.vertices]
    if len(set(ids[:split])) + len(set(ids[split:])) < len(ids):
        network.remarks["ids"] = "the vertices' numbers, since labels repeat"
        return
    renamed = dict(zip(network.vertices, ids, strict=True))
    network.tails, network.heads = ([renamed[end] for end in ends] for ends in (network.tails, network.heads))
    network.vertices = ids
