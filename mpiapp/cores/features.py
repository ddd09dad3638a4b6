"""The main features of a graph, read off its core numbers."""

import numpy as np

from mpiapp.cores.decompose import Cores
from mpiapp.cores.highlights import drawing, top_vertices
from mpiapp.cores.shard import CoreShard
from mpiapp.jit import kernel, u64
from mpiapp.shards import ids as id_columns
from mpiapp.shards.adjacency import Adjacency, look_ahead
from mpiapp.shards.answer import Answer, Table
from mpiapp.shards.components import count_components
from mpiapp.shards.graph import Graph
from mpiapp.shards.ordering import dense_ranks, sum_by_key
from mpiapp.shards.subgraph import links_within


def describe_cores(shard: CoreShard, cores: Cores, *, onion: bool = False, order: bool = False) -> Answer:
    """A `kcore` result. Collective."""
    graph, adjacency, world, as_given = shard.graph, shard.adjacency, shard.graph.world, shard.as_given
    core = adjacency.with_ghosts(cores.core)
    levels, sizes, edges = shells(adjacency, core)
    innermost = [world.allgatherv(column[-1:])[-1:] for column in (levels, sizes, edges)]
    top_level, size, inner_edges = (x.item() for x in innermost)

    columns = {"core": cores.core, "degree": cores.degree}
    if onion:
        columns["layer"] = 1 + dense_ranks(world, [cores.core, cores.rounds])
    if order:
        columns["order"] = dense_ranks(world, [cores.core, cores.rounds, adjacency.positions])
    vertices = shard.to_directory(**columns)
    tables = {"shells": {"core": as_given(levels), "vertices": sizes, "edges": edges}}
    member = vertices["core"] == top_level
    tables["drawing"] = drawing(shard, member, vertices["degree"])
    if graph.link_types:
        tables["core_links"] = _links_by_type(graph, member)
    world.reserve(16 * len(member) * (shard.scale is not None), "the result")
    vertices["core"], vertices["degree"] = as_given(vertices["core"]), as_given(vertices["degree"])
    tables |= {
        "vertices": vertices,
        "top": top_vertices(graph.directory, vertices["core"], vertices["degree"]),
    }
    summary = shard.summary | {
        "max_core": as_given(innermost[0]).item(),
        "max_core_size": size,
        "max_core_edges": inner_edges,
        "max_core_density": inner_edges / size,
        "max_core_components": count_components(adjacency, core == top_level),
    }
    return Answer(summary, tables)


@kernel
def _count_held(lists: tuple, core: np.ndarray, symmetric: bool, held: np.ndarray) -> None:
    """Count each edge twice, at the end that has the lower core, or once at each if they tie."""
    offsets, neighbours = lists
    for vertex in range(len(offsets) - 1):
        own, higher, equal = core[vertex], 0, 0
        for arc in range(u64(offsets[vertex]), u64(offsets[vertex + 1])):
            look_ahead(core, neighbours, arc)
            other = core[neighbours[arc]]
            higher += other > own
            equal += other == own
            if not symmetric:
                held[neighbours[arc]] += 2 * (other < own)
        held[vertex] += 2 * higher + (equal if symmetric else 2 * equal)


def shells(adjacency: Adjacency, core: np.ndarray) -> list[np.ndarray]:
    """Sorted across ranks: each core number, its vertices, and the edges that are in no deeper core.

    `core` covers the ghosts too.
    """
    adjacency.world.reserve(8 * adjacency.span, "counting the shells")
    held = np.zeros(adjacency.span, np.int64)
    _count_held((adjacency.offsets, adjacency.neighbours), core, adjacency.symmetric, held)
    held = held[: adjacency.size] if adjacency.symmetric else adjacency.sum_at_owners(held)
    ones = np.ndarray(adjacency.size, np.int64, np.ones(1, np.int64), strides=[0])  # one number, repeated
    levels, sizes, twice = sum_by_key(adjacency.world, [core[: adjacency.size]], ones, held)
    return [levels, sizes, twice // 2]


def _links_by_type(graph: Graph, member: np.ndarray) -> Table:
    """The input's records, loops aside, between members."""
    counts = np.zeros(len(graph.link_types), np.int64)
    for block in links_within(graph, member):
        assert block.types is not None
        counts += np.bincount(block.types[block.tails != block.heads], minlength=len(counts))
    rows = np.arange(len(counts) if graph.world.is_root else 0)
    return {
        "type": id_columns.as_text(graph.link_types).take(rows),
        "links": graph.world.reduce(counts)[rows],
    }
