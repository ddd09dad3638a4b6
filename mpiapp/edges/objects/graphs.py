"""NetworkX and igraph graphs, as lists of vertices and of edges with their attributes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mpiapp.edges.chunks import Chunk, Ids
from mpiapp.edges.columns import ChunkMaker, Rows, VertexColumns, pick_edge_columns, to_ids, whole_numbers
from mpiapp.edges.columns.names import key
from mpiapp.edges.objects.arrays import to_column
from mpiapp.errors import InputError

_SAMPLE = 100


@dataclass
class Attributed:
    """Attributes are lists, with None where a vertex or an edge has no value."""

    names: list
    #: A row for each edge: the places of its ends in `names`.
    ends: np.ndarray
    directed: bool
    vertex_attributes: dict[str, list]
    edge_attributes: dict[str, list]
    #: The vertex attribute by which the library marks the two sides of a bipartite graph.
    side_attribute: str


def _by_attribute(records: list[dict]) -> dict[str, list]:
    names = dict.fromkeys(name for record in records for name in record)
    return {str(name): [record.get(name) for record in records] for name in names}


def from_networkx(graph: Any) -> Attributed:
    place = {node: index for index, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    ends = np.array([(place[tail], place[head]) for tail, head, _ in edges], np.int64).reshape(-1, 2)
    attributes = _by_attribute(list(graph.nodes.values())), _by_attribute([data for _, _, data in edges])
    return Attributed(list(place), ends, graph.is_directed(), *attributes, "bipartite")


def from_igraph(graph: Any) -> Attributed:
    vertices, edges = ({name: rows[name] for name in rows.attributes()} for rows in (graph.vs, graph.es))
    ends = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
    names = vertices.get("name", list(range(graph.vcount())))
    return Attributed(names, ends, graph.is_directed(), vertices, edges, "type")


def graph_chunks(graph: Attributed, maker: ChunkMaker, name: str) -> Iterator[Chunk]:
    if not graph.names:
        return
    ids, ends = _ids(graph.names, maker.options.ids, name), graph.ends
    columns = {0: ids}
    for at, attribute in enumerate(("type", "capacity"), 1):
        if attribute in graph.vertex_attributes:
            columns[at] = to_column(graph.vertex_attributes[attribute], attribute)
    sides = _sides(graph, name) if maker.options.bipartite else None
    if sides is not None:
        columns[3], ends = sides, np.where(sides[ends[:, :1]] == 1, ends[:, ::-1], ends)
    vertices = Rows(columns, lambda row: f"{name}, vertex {graph.names[row]!r}")
    yield from maker.chunks(vertices, VertexColumns(0, *(at if at in columns else None for at in (1, 2, 3))))
    if len(ends):
        yield _edges(graph, ids.take(ends[:, 0]), ids.take(ends[:, 1]), maker, name)


def _ids(names: list, kind: str, name: str) -> Ids:
    """Names that are neither integers nor text, such as tuples, are spelled by `str`."""
    plain = [
        vertex if vertex is None or isinstance(vertex, int | np.integer) else str(vertex) for vertex in names
    ]
    ids = Rows({0: to_column(plain, name)}, lambda row: f"{name}, vertex {names[row]!r}").read(
        0, to_ids, kind
    )
    whole = None if isinstance(ids, np.ndarray) or kind == "text" else whole_numbers(ids)
    first: dict[Any, int] = {}
    for place, spelling in enumerate((ids if whole is None else whole).tolist()):
        if (earlier := first.setdefault(spelling, place)) != place:
            raise InputError(f"{name}: the vertices {names[earlier]!r} and {names[place]!r} have the same id")
    return ids


def _sides(graph: Attributed, name: str) -> np.ndarray | None:
    """Each vertex's id space; None if the direction of the edges is to tell."""
    marks = graph.vertex_attributes.get(graph.side_attribute, [None])
    if all(mark in (0, 1) for mark in marks):
        sides = np.array(marks, np.int64)
        if (sides[graph.ends[:, 0]] == sides[graph.ends[:, 1]]).any():
            raise InputError(f"{name} has an edge between vertices with the same `{graph.side_attribute}`")
        return sides
    if not graph.directed:
        raise InputError(f"{name} is undirected: give each vertex a `{graph.side_attribute}` of 0 or 1")
    return None


def _edges(graph: Attributed, tails: Ids, heads: Ids, maker: ChunkMaker, name: str) -> Chunk:
    names, values = ["tail", "head", *graph.edge_attributes], [[], [], *graph.edge_attributes.values()]
    sample = [["" if value is None else str(value) for value in column[:_SAMPLE]] for column in values]
    type_column = maker.options.type_column or ("type" if "type" in names else None)
    options = replace(maker.options, from_column=1, to_column=2, type_column=type_column)
    picked = pick_edge_columns(name, names, sample, options)
    if picked.weight is not None:  # as in NetworkX, a missing capacity is infinite and a missing weight is 1
        missing = {"capacity": np.inf, "weight": 1}.get(key(names[picked.weight]))
        values[picked.weight] = [missing if value is None else value for value in values[picked.weight]]
    picked = replace(picked, direction=None, undirected=not graph.directed)
    columns = {0: tails, 1: heads, **{at: to_column(values[at], names[at]) for at in picked.used[2:]}}
    rows = Rows(columns, lambda row: f"{name}, edge {tuple(graph.names[end] for end in graph.ends[row])}")
    return maker.edges(rows, picked)
