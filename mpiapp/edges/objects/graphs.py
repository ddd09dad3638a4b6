"""NetworkX and igraph graphs, and lists of edges, as lists of vertices and of edges with their attributes."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mpiapp.edges.chunks import Chunk, Ids
from mpiapp.edges.columns import ChunkMaker, EdgeColumns, Rows, Table, VertexColumns
from mpiapp.edges.columns.roles import edge_roles
from mpiapp.edges.columns.table import FIRST_ROWS
from mpiapp.edges.objects.arrays import to_column
from mpiapp.edges.objects.classes import is_a
from mpiapp.edges.objects.nodes import node_ids
from mpiapp.errors import InputError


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
    #: Whether the vertices are listed in their own right, and not only as the ends of edges.
    declares: bool = True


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
    names = vertices.get("name") or vertices.get("_nx_name") or list(range(graph.vcount()))
    return Attributed(names, ends, graph.is_directed(), vertices, edges, "type")


def from_edges(edges: Any) -> Attributed:
    """Each edge is two nodes and, as in NetworkX, perhaps a weight or a dict of attributes."""
    # In NetworkX's views, undirected edges are in no order, and a multigraph's keys are no weights.
    views = "EdgeView", "EdgeDataView", "MultiEdgeView", "MultiEdgeDataView"
    directed = not any(is_a(edges, "networkx", view) for view in views)
    if is_a(edges, "networkx", "OutMultiEdgeView") or (
        is_a(edges, "networkx", "OutMultiEdgeDataView") and edges.keys
    ):
        edges = ((tail, head, *data) for tail, head, _, *data in edges)
    place: dict[Any, int] = {}
    ends: list[int] = []
    records: dict[int, Any] = {}
    for row, edge in enumerate(edges):
        try:
            tail, head, *more = edge
            if len(more) > 1 or isinstance(edge, str | bytes | dict) or hasattr(edge, "columns"):
                raise ValueError
            ends += place.setdefault(tail, len(place)), place.setdefault(head, len(place))
        except (TypeError, ValueError):
            raise InputError(
                f"the list of edges, row {row + 1}: expected (tail, head) or (tail, head, weight), not "
                f"{reprlib.repr(edge)}; columns go to from_arrays, and records to one data frame"
            ) from None
        if not row and getattr(edge, "_fields", ())[:1] == ("Index",):
            raise InputError("the rows of itertuples() begin with their index; pass the data frame itself")
        if more:
            records[row] = more[0] if isinstance(more[0], Mapping) else {"weight": more[0]}
    attributes = _by_attribute([records.get(row, {}) for row in range(len(ends) // 2)]) if records else {}
    return Attributed(
        list(place), np.array(ends, np.int64).reshape(-1, 2), directed, {}, attributes, "bipartite", False
    )


def graph_chunks(
    graph: Attributed, maker: ChunkMaker, name: str, nodes: dict[str, Any]
) -> tuple[EdgeColumns, list[Chunk]]:
    """The roles of the edges' attributes, and the graph's chunks."""
    if not graph.names:
        return EdgeColumns(), []

    def where(row: int) -> str:
        return f"{name}, vertex {graph.names[row]!r}"

    ids, ends = node_ids(graph.names, maker.options.ids, name, where, nodes), graph.ends
    columns = {0: ids}
    for at, attribute in enumerate(("type", "capacity"), 1):
        if attribute in graph.vertex_attributes:
            columns[at] = to_column(graph.vertex_attributes[attribute], attribute)
    sides = _sides(graph, name) if maker.options.bipartite else None
    if sides is not None:
        columns[3], ends = sides, np.where(sides[ends[:, :1]] == 1, ends[:, ::-1], ends)
    vertices = Rows(columns, where)
    described = VertexColumns.in_order(columns)
    chunks = [*maker.chunks(vertices, described)] if graph.declares else []
    if not len(ends):
        return EdgeColumns(), chunks
    roles, rows = _edges(graph, ids.take(ends[:, 0]), ids.take(ends[:, 1]), maker, name)
    return roles, [*chunks, maker.edges(rows, roles)]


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


def _edges(
    graph: Attributed, tails: Ids, heads: Ids, maker: ChunkMaker, name: str
) -> tuple[EdgeColumns, Rows]:
    # Each library marks what it converts from the other with numbers of its own, which are no weights.
    own = {n: column for n, column in graph.edge_attributes.items() if not n.startswith(("_nx_", "_igraph_"))}
    ends_called = ["source", "target"] if own.keys().isdisjoint(("source", "target")) else ["tail", "head"]
    names, values = [*ends_called, *own], [tails[:FIRST_ROWS].tolist(), heads[:FIRST_ROWS].tolist()]
    values += own.values()
    sample = [["" if value is None else str(value) for value in column[:FIRST_ROWS]] for column in values]
    type_column = maker.options.type_column or ("type" if "type" in names else None)
    options = replace(maker.options, from_column=1, to_column=2, type_column=type_column)
    roles = edge_roles(Table(name, names, sample), options)
    for at in roles.used[2:]:
        if unset := roles.unset(at):
            values[at] = [unset if value is None else value for value in values[at]]
    labels = {role: label for role, label in roles.labels.items() if role in ("weight", "capacity", "type")}
    roles = replace(roles, direction=None, undirected=not graph.directed, labels=labels)
    columns = {0: tails, 1: heads, **{at: to_column(values[at], names[at]) for at in roles.used[2:]}}
    ends = graph.ends
    return roles, Rows(columns, lambda row: f"{name}, edge {tuple(graph.names[end] for end in ends[row])}")
