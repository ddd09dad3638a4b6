"""GML: keys and their values, where a value may be a list of more keys in brackets.

NetworkX's parser takes 1e-05 for 1, refuses igraph's Inf and NaN, and is many times slower.
"""

import html
import re
from collections import Counter
from dataclasses import dataclass, field

from mpiapp.edges.readers.whole.network import NOT_UTF8, VERTEX_ATTRIBUTES, Document, Network
from mpiapp.errors import InputError

Record = dict[str, str]

_GAP = r"(?:\s++|#.*+)*+"
#: A key and its value; or the end of a list; or anything else, which is damage; or the end of the text.
_ITEM = re.compile(rf'{_GAP}(?:([^\W\d]\w*+){_GAP}("[^"]*+"|\[|[^\s\[\]"#]++)|(\])|(\S++)|\Z)')
_ENTITY = re.compile(r"&#?\w+;")


@dataclass
class _Graph:
    """The values of the graph's own keys, and those of each node and edge. Deeper lists are left out."""

    own: Record = field(default_factory=dict)
    nodes: list[Record] = field(default_factory=list)
    edges: list[Record] = field(default_factory=list)
    #: The line on which each edge begins.
    lines: list[int] = field(default_factory=list)


def _unquoted(string: str) -> str:
    text = string[1:-1].replace("\n", " ")
    return _ENTITY.sub(lambda found: html.unescape(found[0]), text) if "&" in text else text


def _parsed(document: Document) -> _Graph:
    text = "\n".join(line for _, line in document.lines("surrogateescape"))
    graph = None
    # The record of the list that is open, or None if that list is left out; and those of the lists around it.
    record: Record | None = None
    around: list[Record | None] = []
    line, counted = 1, 0

    def damage(offset: int, cause: str) -> InputError:
        return document.error(text.count("\n", 0, offset) + 1, f"the GML is damaged or cut short: {cause}")

    for item in _ITEM.finditer(text):
        key, value, closing, other = item.groups()
        if value == "[":
            around.append(outer := record)
            record = None
            if key == "graph" and len(around) == 1:
                if graph:
                    raise document.error(None, "the file holds several graphs")
                record = (graph := _Graph()).own
            elif key == "node" and graph and outer is graph.own:
                graph.nodes.append(record := {})
            elif key == "edge" and graph and outer is graph.own:
                graph.edges.append(record := {})
                line, counted = line + text.count("\n", counted, item.start(1)), item.start(1)
                graph.lines.append(line)
        elif key and record is not None:
            value = _unquoted(value) if value[0] == '"' else value
            # A key that recurs keeps all its values, so that none of them passes for the weight.
            record[key] = f"{record[key]}; {value}" if key in record else value
        elif closing and around:
            record = around.pop()
        elif closing or other:
            raise damage(item.end(), f"expected a key and its value, found {(closing or other)[:40]!r}")
    if around:
        raise damage(len(text), "a list is not closed")
    if not graph:
        raise document.error(None, "the file holds no graph")
    return graph


def read_gml(document: Document) -> Network:
    graph = _parsed(document)
    nodes, edges, usual = graph.nodes, graph.edges, graph.own.get("directed", "0")
    # Gephi may mark each edge.
    undirected = [edge.pop("directed", usual).lower() in ("0", "false") for edge in edges]
    network = Network(lines=graph.lines, undirected=undirected, weight_attribute="value")
    network.vertices = [node.get("id", "") for node in nodes]
    network.tails, network.heads = ([edge.pop(end, "") for edge in edges] for end in ("source", "target"))
    network.attributes = document.columns(edges)
    network.vertex_attributes = {name: [node.get(name) for node in nodes] for name in VERTEX_ATTRIBUTES}
    _check(network, document)
    return network


def _check(network: Network, document: Document) -> None:
    """Old files have labels in Latin-1. That matters only in the values that are kept."""
    declared = Counter(network.vertices)
    if "" in declared:
        raise document.error(None, f"node {network.vertices.index('') + 1} has no id")
    if len(declared) < len(network.vertices):
        raise document.error(None, f"two nodes have the id {declared.most_common(1)[0][0]!r}")
    for row, ends in enumerate(zip(network.tails, network.heads, strict=True) if declared else ()):
        if unknown := [end for end in ends if end and end not in declared]:
            raise document.error(
                network.lines[row], f"the edge ends at {unknown[0]!r}, which is no node's id"
            )
    kept = network.tails, network.heads, *network.attributes.values(), *network.vertex_attributes.values()
    if any(re.search("[\udc80-\udcff]", "".join(filter(None, cells))) for cells in (network.vertices, *kept)):
        raise document.error(None, NOT_UTF8)
