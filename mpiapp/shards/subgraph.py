"""A loaded graph, or a part of it, as a stream again: with its own ids, weights and types."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from mpiapp.bsp.numberset import NumberSet
from mpiapp.edges.chunks import (
    Chunk,
    EdgeChunk,
    EdgeStream,
    Ids,
    VertexChunk,
    in_two_spaces,
    numbered_vertices,
    with_own_faults,
)
from mpiapp.errors import InputError
from mpiapp.shards import ids as id_columns
from mpiapp.shards.directory import Directory
from mpiapp.shards.graph import Graph, Links

_CHUNK = 1 << 18


def as_set(directory: Directory, member: np.ndarray) -> NumberSet:
    """The positions of the members, on every rank, from a bool for each of this rank's vertices."""
    directory.world.reserve(12 * np.count_nonzero(member) + directory.count // 4, "a set of vertices")
    members = NumberSet(directory.count)
    members.add((directory.start + np.flatnonzero(member)).astype(np.uint32))
    return members.unite(directory.world)


def ends_of(graph: Graph, blocks: Iterable[Links]) -> NumberSet:
    """The positions that these records name. Not collective."""
    ends = NumberSet(graph.vertices)
    for block in blocks:
        ends.add(block.tails)
        ends.add(block.heads)
    return ends


def own_members(directory: Directory, members: NumberSet) -> np.ndarray:
    """The reverse of `as_set`, for a set that each rank has added to."""
    return members.unite(directory.world).contains(directory.blocks.positions(directory.world.rank))


def _within(graph: Graph, pieces: list[Links], member: np.ndarray) -> Callable[[], Iterator[Links]]:
    """A function that goes through the records between members, and copies only a piece at a time."""
    members = as_set(graph.directory, member)
    graph.world.reserve(sum(map(len, pieces)), "choosing the records")
    chosen = [members.contains(piece.tails) & members.contains(piece.heads) for piece in pieces]
    return lambda: (
        p.take(np.flatnonzero(rows)) for p, rows in zip(pieces, chosen, strict=True) if rows.any()
    )


def links_within(graph: Graph, member: np.ndarray) -> Iterator[Links]:
    """This rank's records that have both ends among the members. Collective."""
    return _within(graph, graph.pieces(graph.world.budget.rows(_CHUNK, 32)), member)()


def _chunk_rows(graph: Graph, ids: Ids) -> int:
    """The rows of a chunk that is named from these ids. Its taker may hold five copies of it."""
    return graph.world.budget.rows(_CHUNK, 5 * (8 + 2 * ids.nbytes / max(1, len(ids))))


def graph_stream(graph: Graph, member: np.ndarray | None = None) -> EdgeStream:
    """The whole graph, or the subgraph on the members. Collective."""
    world, directory = graph.world, graph.directory
    pieces = graph.pieces(-world.maximum(-_chunk_rows(graph, directory.ids)))
    parts = partial(iter, pieces) if member is None else _within(graph, pieces, member)
    named = ends_of(graph, parts()).close()
    # One rank has all the ids already. Others fetch those that their records name.
    names = directory.ids
    if world.size > 1:
        world.reserve(8 * len(named), "naming the records")
        names = directory.values_at(directory.ids, named.members())
    world.reserve(12 * len(directory) + graph.vertices // 4, "finding the isolated vertices")
    declared = np.ones(len(directory), np.bool_)
    if graph.declared is not None or (directory.types is None and directory.capacities is None):
        declared = ~own_members(directory, deepcopy(named))  # it unites the set that it is given
    if graph.declared is not None:
        declared |= graph.declared
    if member is not None:
        declared &= member
    undirected_parts = parts() if any(piece.undirected is not False for piece in pieces) else ()
    directions = world.any(any(np.any(part.undirected) for part in undirected_parts))

    def ids_of(positions: np.ndarray) -> np.ndarray:
        if world.size > 1:
            named.replace_by_places(positions := positions.copy())
        return id_columns.take(names, positions)

    def chunks() -> Iterator[Chunk]:
        yield from map(with_own_faults, _vertex_chunks(graph, declared))
        for part in parts():
            types = None if part.types is None else id_columns.as_text(graph.link_types).take(part.types)
            ends = ids_of(part.tails), ids_of(part.heads)
            undirected = np.full(len(part), part.undirected) if directions else False  # in all, or none
            chunk = EdgeChunk(*ends, part.weights, types, undirected, graph.weight_fault)
            if part.capacities is not None:
                chunk.capacities, chunk.capacity_fault = part.capacities, graph.capacity_fault
            yield with_own_faults(replace(chunk, inexact=graph.inexact))

    return EdgeStream(
        chunks(),
        graph.name,
        bipartite=directory.left_count is not None,
        text_ids=id_columns.is_text(directory.ids),
        sources=graph.sources if member is None else (),
        sinks=graph.sinks if member is None else (),
        files=graph.files,
        nodes=graph.nodes,
        reading=replace(graph.reading, square=graph.reading.square if member is None else range(0)),
    )


def split_in_two(graph: Graph) -> EdgeStream:
    """The graph with its tails in one id space and its heads in another, as its input would give it.

    A file shows which end of an undirected record comes first. An object need not. Collective.
    """
    symmetric, from_files = graph.reading.symmetric, set(graph.files) - {graph.read_options.get("vertices")}
    if graph.world.any(any(np.any(b.undirected) for b in graph.blocks)) and not (symmetric or from_files):
        raise InputError(f"{graph.name} is undirected, so it has no two sides: read it with bipartite=True")
    stream, own = graph_stream(graph), graph.reading.square[graph.world.rank :: graph.world.size]
    halves = (half for chunk in stream.chunks for half in in_two_spaces(chunk, symmetric))
    chunks = chain(numbered_vertices(own, 0), numbered_vertices(own, 1), halves)
    return replace(stream, chunks=chunks, bipartite=True)


def _vertex_chunks(graph: Graph, declared: np.ndarray) -> Iterator[VertexChunk]:
    directory, step = graph.directory, _chunk_rows(graph, graph.directory.ids)
    for side in (0, 1):
        listed = np.flatnonzero(declared & (directory.sides() == side))
        for start in range(0, len(listed), step):
            rows = listed[start : start + step]
            types, capacities = directory.types, directory.capacities
            yield VertexChunk(
                directory.ids.take(rows),
                side,
                None if types is None else id_columns.as_text(directory.type_names).take(types[rows]),
                None if capacities is None else capacities[rows],
                graph.vertex_capacity_fault,
                graph.vertex_inexact,
                None if directory.unlimited is None else directory.unlimited[rows],
            )
