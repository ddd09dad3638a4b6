"""GML, parsed by NetworkX."""

import re
from collections import Counter
from typing import Any

from mpiapp.edges.readers.held import library
from mpiapp.edges.readers.whole.network import NOT_UTF8, VERTEX_ATTRIBUTES, Document, Network

#: What NetworkX refuses or misreads: line breaks in strings, quotes in comments, 1e-05 (which it takes for
#: 1), igraph's Inf and NaN, and keys that begin with an underscore.
_AWKWARD = re.compile(
    r'(?P<string>"[^"]*")|(?P<comment>#.*)'
    r"|(?<![^\s\[])(?:(?P<number>[+-]?(?:\d+[eE][+-]?\d+|Inf|inf|NaN|nan))(?![^\s\]])|_+(?=[A-Za-z]))"
)


def _plain(found: re.Match[str]) -> str:
    if text := found["string"]:
        return text.replace("\n", " ") + "\n" * text.count("\n")
    return f'"{found["number"]}"' if found["number"] else ""


def _listed(value: Any) -> list:
    """A key that occurs once has its value, and one that recurs has a list."""
    return value if isinstance(value, list) else [value]


def _record(element: Any) -> dict[str, str]:
    """Nested parts, such as `graphics`, are left out."""
    values = element.items() if isinstance(element, dict) else ()
    return {
        name: "; ".join(map(str, _listed(value))) for name, value in values if not isinstance(value, dict)
    }


def _parsed(document: Document) -> Any:
    """Inside another graph the file is a mere attribute, which keeps its edges' order, ends and repeats."""
    networkx = library("networkx", document.source, "GML")
    text = _AWKWARD.sub(_plain, "\n".join(line for _, line in document.lines("surrogateescape")))
    try:
        return networkx.parse_gml(f"graph [ file [ {text} ] ]".split("\n"), None).graph.get("file", {})
    except (networkx.NetworkXError, ValueError, IndexError, RecursionError) as error:
        found = re.fullmatch(r"(.*) at \((\d+), \d+\)", str(error))
        cause = f"the GML is damaged or cut short: {(found[1] if found else str(error))[:100]}"
        raise document.error(found and int(found[2]), cause) from None


def read_gml(document: Document) -> Network:
    graph = _parsed(document).get("graph")
    if not isinstance(graph, dict):
        raise document.error(None, "the file holds several graphs" if graph else "the file holds no graph")
    nodes, edges = (list(map(_record, _listed(graph.pop(kind, [])))) for kind in ("node", "edge"))
    directed = (edge.pop("directed", graph.get("directed", 0)) for edge in edges)  # Gephi may mark each.
    undirected = [str(mark).lower() in ("0", "false") for mark in directed]
    network = Network(undirected=undirected, weight_attribute="value")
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
            raise document.error(None, f"edge {row + 1} ends at {unknown[0]!r}, which is the id of no node")
    kept = network.tails, network.heads, *network.attributes.values(), *network.vertex_attributes.values()
    if any(re.search("[\udc80-\udcff]", "".join(filter(None, cells))) for cells in (network.vertices, *kept)):
        raise document.error(None, NOT_UTF8)
