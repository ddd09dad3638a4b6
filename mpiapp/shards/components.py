"""Counting connected components: union-find within each rank, then contraction across ranks."""

import numpy as np

from mpiapp.bsp import World
from mpiapp.jit import inline, kernel
from mpiapp.shards.adjacency import Adjacency
from mpiapp.shards.ordering import distinct_rows, number_members, run_starts
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import fetch, route_to


@inline
def _root(parent: np.ndarray, vertex: int) -> int:
    while parent[vertex] != vertex:
        parent[vertex] = parent[parent[vertex]]
        vertex = parent[vertex]
    return vertex


@kernel
def _join_locally(lists: tuple, member: np.ndarray, symmetric: bool, parent: np.ndarray) -> None:
    """Point each local number at the smallest in its set: an own vertex, unless the set has no arc."""
    offsets, neighbours = lists
    sets = 0
    for vertex in range(len(member)):
        sets += member[vertex]
    for vertex in range(len(offsets) - 1):
        if member[vertex] and sets > 1:  # A dense core is one set after its first few lists.
            ours = _root(parent, parent[vertex])
            for arc in range(offsets[vertex], offsets[vertex + 1]):
                other = neighbours[arc]
                # Most arcs of a dense core lead into the same set, so this branch is predicted well.
                if member[other] & (parent[other] != ours) & ((other > vertex) | (not symmetric)):
                    theirs = _root(parent, other)
                    sets -= ours != theirs
                    parent[max(ours, theirs)] = ours = min(ours, theirs)
    for vertex in range(len(parent)):
        parent[vertex] = parent[parent[vertex]]


def count_components(shard: Adjacency, member: np.ndarray) -> int:
    """Of the subgraph on the members, ignoring direction. `member` covers the ghosts too. Collective."""
    world, size = shard.world, shard.size
    world.reserve(24 * shard.span, "counting components")
    parent = np.arange(shard.span, dtype=np.uint32)
    _join_locally((shard.offsets, shard.neighbours), member, shard.symmetric, parent)
    is_root = member[:size] & (parent[:size] == np.arange(size, dtype=np.uint32))
    pieces = shard.with_ghosts(number_members(world, is_root).take(parent[:size]))
    world.reserve(
        56 * np.count_nonzero(parent[size:] < size) + 16 * np.count_nonzero(is_root), "counting components"
    )
    joined = size + np.flatnonzero(parent[size:] < size)
    ours, theirs = pieces.take(parent.take(joined)), pieces.take(joined)
    count = world.total(np.count_nonzero(is_root))
    if shard.symmetric:  # The other rank has the same pair.
        ours, theirs = ours[ours < theirs], theirs[ours < theirs]
    return count - _count_merges(world, Partition("block", max(count, 1), world.size), ours, theirs)


def _count_merges(world: World, blocks: Partition, ours: np.ndarray, theirs: np.ndarray) -> int:
    """Each piece hooks on to its smallest neighbour, the trees become single pieces, and so on."""
    parent, merges = blocks.positions(world.rank), 0

    def parents_of(pieces: np.ndarray) -> np.ndarray:
        (asked,), places = distinct_rows([pieces])  # Repeats would flood the owner of a giant piece.
        return fetch(world, blocks, parent, asked).take(places)

    while True:
        pairs = (np.maximum(ours, theirs).astype(np.uint64) << np.uint64(32)) | np.minimum(ours, theirs)
        pairs = np.sort(pairs[ours != theirs])
        pairs = pairs[run_starts([pairs])]
        if not world.any(len(pairs) > 0):
            return world.total(merges)
        high, low = (pairs >> np.uint64(32)).astype(np.uint32), pairs.astype(np.uint32)
        route, indices = route_to(world, blocks, high)
        before = parent.copy()
        np.minimum.at(parent, indices, route.send(low))
        moving = np.flatnonzero(parent != before)
        merges += len(moving)
        while world.any(len(moving) > 0):
            current = parent.take(moving)
            parent[moving] = further = parents_of(current)
            moving = moving[further != current]
        ours, theirs = fetch(world, blocks, parent, high), parents_of(low)
