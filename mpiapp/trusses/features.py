"""What follows from the edges' truss numbers: a result, or the records of one truss. All is collective."""

from dataclasses import replace
from typing import Any

import numpy as np

from mpiapp.control import Control
from mpiapp.cores.shard import CoreShard
from mpiapp.shards.answer import Answer
from mpiapp.shards.graph import Graph
from mpiapp.shards.transfer import PIECE, combine_at, in_pieces
from mpiapp.trusses.decompose import decompose
from mpiapp.trusses.edges import EdgeTable, edge_table, unpacked


def vertex_trusses(edges: EdgeTable, truss: np.ndarray) -> np.ndarray:
    """For this rank's block of vertices, the largest of each one's edges, or 0."""
    largest = np.zeros(len(edges.degree), np.int32)
    for rows in in_pieces(edges.world, len(edges), largest.nbytes):
        for end in unpacked(edges.ends[rows]):
            combine_at(edges.world, edges.vertices, np.maximum, largest, end, truss[rows])
    return largest


def describe_trusses(shard: CoreShard, edges: EdgeTable, truss: np.ndarray, triangles: int) -> Answer:
    world, by_vertex = edges.world, vertex_trusses(edges, truss)
    top = world.maximum(truss.max(initial=0))
    world.reserve(max(16 * len(edges), 8 * len(by_vertex)), "the result")
    exactly = [world.reduce(np.bincount(values, minlength=top + 1)) for values in (by_vertex, truss)]
    vertices, inside = (counts[::-1].cumsum()[::-1] for counts in exactly)
    levels = np.flatnonzero(exactly[1])[::-1][: None if world.is_root else 0]
    ends = dict(zip(("from", "to"), unpacked(edges.ends), strict=True))
    summary = shard.summary | {"triangles": triangles, "max_truss": top}
    summary |= {"max_truss_size": int(vertices[top]) if top else 0, "max_truss_edges": int(inside[top])}
    tables = {
        "vertices": {"truss": by_vertex, "degree": edges.degree},
        "edges": shard.graph.directory.name(**ends) | {"truss": truss},
        "trusses": {"truss": levels, "vertices": vertices[levels], "edges": inside[levels]},
    }
    return Answer(summary, tables)


def truss_part(shard: CoreShard, graph: Graph, level: Any, control: Control) -> tuple[Graph, np.ndarray]:
    """The graph with only the records of a truss, and which of this rank's vertices are in that.

    `level` may be "max". A truss is a set of edges: two of its vertices may have an edge that is not in it.
    """
    edges = edge_table(shard)
    truss = decompose(edges, control)[0].trusses()
    level = max(2, graph.world.maximum(truss.max(initial=0)) if level == "max" else level)
    return _records_on(graph, edges, truss >= level), vertex_trusses(edges, truss) >= level


def _records_on(graph: Graph, edges: EdgeTable, chosen: np.ndarray) -> Graph:
    world, nothing = graph.world, graph.blocks[0].take(slice(0))
    pieces = graph.pieces(world.budget.rows(PIECE, 64 * world.size))
    pieces += [nothing] * (world.maximum(len(pieces)) - len(pieces))
    world.reserve(len(chosen) + sum(map(len, pieces)), "choosing the records")
    chosen, masks = np.append(chosen, False), []
    for piece in pieces:
        route, rows = edges.find(piece.tails, piece.heads)
        masks.append(route.reply(chosen[rows]))
    kept = list(zip(pieces, masks, strict=True))
    world.reserve(
        sum(piece.nbytes * mask.mean() for piece, mask in kept if len(piece)), "choosing the records"
    )
    return replace(graph, blocks=[piece.take(mask) for piece, mask in kept])
