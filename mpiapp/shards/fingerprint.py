"""Fingerprints of a graph as a command sees it. Each is a sum of hashes, so order and ranks do not matter.

Results and checkpoints store them: the arithmetic here may never change.
"""

import numpy as np

from mpiapp.jit import i64, kernel, u64
from mpiapp.shards import ids as id_columns
from mpiapp.shards.adjacency import Adjacency, look_ahead
from mpiapp.shards.arrays import read_only
from mpiapp.shards.directory import Directory
from mpiapp.shards.graph import Graph
from mpiapp.shards.hashing import hash_ids, mix


@kernel
def _sum_lists(lists: tuple, weights: np.ndarray | None, positions: np.ndarray) -> int:
    offsets, neighbours = lists
    total = u64(0)
    for vertex in range(len(offsets) - 1):
        own = u64(positions[vertex]) << u64(32)
        for arc in range(u64(offsets[vertex]), u64(offsets[vertex + 1])):
            look_ahead(positions, neighbours, arc)
            pair = mix(own | u64(positions[neighbours[arc]]))
            total += pair if weights is None else mix(pair + u64(weights[arc]))
    return total


@kernel
def _sum_arcs(tails: np.ndarray, heads: np.ndarray, weights: np.ndarray | None) -> int:
    total = u64(0)
    for i in range(len(tails)):
        total += mix(mix((i64(tails[i]) << 32) | heads[i]) + u64(1 if weights is None else weights[i]))
    return total


def _with_vertices(directory: Directory, links: int, capacities: bool) -> str:
    directory.world.reserve(24 * len(directory), "the fingerprint")
    hashes = hash_ids(directory.ids)
    hashes += np.arange(directory.start, directory.start + len(directory), dtype=np.uint64)
    columns = [directory.sides()] if directory.left_count is not None else []
    if directory.types is not None:
        columns.append(hash_ids(id_columns.as_text(directory.type_names))[directory.types])
    if capacities and directory.capacities is not None:
        columns.append(directory.capacities.view(np.uint64))
    for column in columns:
        hashes = hash_ids(hashes.view(np.int64)) + column
    sums = (int(hash_ids(hashes.view(np.int64)).sum()), links)
    return "".join(
        f"{sum(parts) % 2**64:016x}" for parts in zip(*directory.world.allgather(sums), strict=True)
    )


def simple_fingerprint(directory: Directory, shard: Adjacency) -> str:
    """Of the vertices, their types, and the simple graph. Collective."""
    links = _sum_lists((shard.offsets, shard.neighbours), shard.weights, shard.with_ghosts(shard.positions))
    return _with_vertices(directory, links, capacities=False)


def arc_fingerprint(graph: Graph, *, weighted: bool, undirected: bool = False) -> str:
    """Of the vertices, their types and capacities, and every arc. Collective."""
    links = 0
    for piece in graph.pieces(graph.world.budget.rows(1 << 20, 64)):
        arcs = piece.arcs(undirected)
        weights = read_only(arcs.weights.view(np.int64)) if weighted and arcs.weights is not None else None
        links += _sum_arcs(arcs.tails, arcs.heads, weights)
    return _with_vertices(graph.directory, links, capacities=True)
