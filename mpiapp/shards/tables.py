"""Columns for a Python caller: gathered on rank 0, with the caller's own nodes in place of their ids."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.edges.numbers import INFINITE, MISSING, as_floats
from mpiapp.errors import InputError
from mpiapp.frames import optional
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Table

if TYPE_CHECKING:
    from mpiapp.shards.graph import Graph

#: The columns, in any table, that name vertices.
ID_COLUMNS = "id", "from", "to", "source", "sink", "vertex"


def gathered(world: World, table: Table, limit: int | None = None) -> Table:
    """On rank 0 all ranks' rows, or the first of them; on the others, none. Collective."""
    columns = {}
    for name, column in table.items():
        if limit is not None:
            column = column[: max(0, limit - world.exscan(len(column)))]
        columns[name] = id_columns.send(Route(world, np.zeros(len(column), np.uint8)), column)
    return columns


def with_nodes(world: World, table: Table, nodes: Mapping[str, Any]) -> Table:
    """A `gathered` table in which ids have become objects, if any rank has `nodes`. Collective."""
    if not world.any(bool(nodes)):
        return table
    ids = {name: id_columns.to_list(table[name]) for name in ID_COLUMNS if name in table}
    if world.size > 1:
        # Only what rank 0 lacks is pickled. Where all ranks passed one graph, that is nothing.
        lacking = world.broadcast({str(name) for column in ids.values() for name in column} - nodes.keys())
        parts = world.allgather({name: nodes[name] for name in lacking if name in nodes})
        nodes = {name: node for part in (*parts, nodes) for name, node in part.items()}
    return table | {
        name: np.fromiter((nodes.get(str(one), one) for one in column), object, len(column))
        for name, column in ids.items()
    }


def graph_table(graph: "Graph", table: str) -> Table:
    """A graph's "edges" or "vertices", `gathered`, with the column names that `read` knows. Collective."""
    directory = graph.directory
    if table == "vertices":
        columns = directory.columns()
        if directory.capacities is not None:
            columns["capacity"] = _amounts(graph.world, directory.capacities)
            # As in a vertex table, an empty cell is no capacity, and `inf` is one that cannot be removed.
            if graph.world.any((absent := np.isinf(columns["capacity"])).any()):
                absent &= True if directory.unlimited is None else ~directory.unlimited
                columns["capacity"] = np.where(absent, np.nan, columns["capacity"])
    elif table == "edges":
        links = graph.links()
        columns = {"from": directory.ids_at(links.tails), "to": directory.ids_at(links.heads)}
        amounts = zip(_amount_names(graph), (links.weights, links.capacities), strict=True)
        columns |= {name: _amounts(graph.world, values) for name, values in amounts if values is not None}
        if links.types is not None:
            columns["link_type"] = id_columns.take(id_columns.as_text(graph.link_types), links.types)
        if "undirected" in graph.reading.directions:
            columns["directed"] = ~np.full(len(links), links.undirected)
        if directory.left_count is not None:
            columns["bipartite"] = np.ones(len(links), np.bool_)
    else:
        raise InputError(f"a graph has no table {table!r}; it has edges and vertices")
    return gathered(graph.world, columns)


def _amount_names(graph: "Graph") -> tuple[str, str]:
    """NetworkX's flows need a lone column of capacities to keep that name."""
    labels = graph.reading.columns.get("weight", ())
    is_capacity = bool(labels) and all("capacity" in label.casefold() for label in labels)
    return "capacity" if is_capacity and graph.blocks[0].capacities is None else "weight", "capacity"


def _amounts(world: World, values: np.ndarray) -> np.ndarray:
    """Integers stand for inf and NaN only inside this package."""
    has_stand_ins = values.dtype.kind == "i" and world.any(((values == INFINITE) | (values == MISSING)).any())
    return as_floats(values) if has_stand_ins else values


def as_networkx(graph: "Graph") -> Any:
    """See `Graph.to_networkx`."""
    nx, world = optional("networkx"), graph.world
    vertices, edges = (with_nodes(world, graph_table(graph, t), graph.nodes) for t in ("vertices", "edges"))
    links = graph.links()
    tails, heads = world.gatherv(links.tails), world.gatherv(links.heads)
    if not world.is_root:
        return None
    nodes, sides = id_columns.to_list(vertices.pop("id")), vertices.pop("side", None)
    if sides is not None:
        vertices["bipartite"] = sides
        if len(set(nodes)) < len(nodes):
            nodes = list(zip(sides.tolist(), nodes, strict=True))
    directed = edges.get("directed", np.ones(len(tails), np.bool_))
    attributes = _attributes(
        {n: edges[n] for n in ("weight", "capacity", "link_type") if n in edges}, len(tails)
    )
    ends = list(zip(tails.tolist(), heads.tolist(), attributes, strict=True))
    if is_directed := graph.reading.directions != "undirected":
        ends += [
            (ends[row][1], ends[row][0], ends[row][2]) for row in np.flatnonzero(~directed & (tails != heads))
        ]
    repeats = len({(u, v) if is_directed or u < v else (v, u) for u, v, _ in ends}) < len(ends)
    made = getattr(nx, "Multi" * repeats + "Di" * is_directed + "Graph")()
    made.add_nodes_from(zip(nodes, _attributes(vertices, len(nodes)), strict=True))
    made.add_edges_from((nodes[u], nodes[v], data) for u, v, data in ends)
    return made


def _attributes(table: Table, rows: int) -> list[dict[str, Any]]:
    """A dict for each row, without its empty cells."""
    records: list[dict[str, Any]] = [{} for _ in range(rows)]
    for name, column in table.items():
        for record, value in zip(records, id_columns.to_list(column), strict=True):
            if value != "" and value == value:
                record[name] = value
    return records
