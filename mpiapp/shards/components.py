"""Connected components: union-find within each rank, then contraction across ranks. All is collective."""

import numpy as np

from mpiapp.bsp import World
from mpiapp.jit import inline, kernel
from mpiapp.shards.adjacency import Adjacency
from mpiapp.shards.ordering import distinct_rows, number_members, run_starts
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import combine_at, values_at

_PURPOSE = "finding components"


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


def _local_roots(shard: Adjacency, member: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least local number that this rank's arcs join each to, and which own members are such."""
    shard.world.reserve(24 * shard.span, _PURPOSE)
    parent, size = np.arange(shard.span, dtype=np.uint32), shard.size
    _join_locally((shard.offsets, shard.neighbours), member, shard.symmetric, parent)
    return parent, member[:size] & (parent[:size] == np.arange(size, dtype=np.uint32))


def _local_pieces(
    shard: Adjacency, member: np.ndarray
) -> tuple[np.ndarray, int, tuple[np.ndarray, np.ndarray]]:
    """A piece is a set of members that their owner's arcs join. Pieces are numbered in order of rank.

    Returns each own member's piece, how many this rank has, and the pairs of pieces that its arcs join.
    """
    world, size = shard.world, shard.size
    parent, is_root = _local_roots(shard, member)
    pieces = shard.with_ghosts(number_members(world, is_root).take(parent[:size]))
    world.reserve(24 * np.count_nonzero(parent[size:] < size), _PURPOSE)
    joined = size + np.flatnonzero(parent[size:] < size)
    ours, theirs = pieces.take(parent.take(joined)), pieces.take(joined)
    if shard.symmetric:  # The other rank has the same pair.
        ours, theirs = ours[ours < theirs], theirs[ours < theirs]
    return pieces[:size], int(np.count_nonzero(is_root)), (ours, theirs)


def count_components(shard: Adjacency, member: np.ndarray) -> int:
    """Of the subgraph on the members, ignoring direction. `member` covers the ghosts too."""
    if shard.world.size == 1:
        return int(np.count_nonzero(_local_roots(shard, member)[1]))
    _, own, pairs = _local_pieces(shard, member)
    return _hook(shard.world, shard.world.total(own), *pairs)[1]


def join_pieces(shard: Adjacency) -> tuple[np.ndarray, np.ndarray, int]:
    """Each own vertex's piece among this rank's, each such piece's component, and the number of components.

    The components' numbers start from 0, and depend on the ranks.
    """
    world = shard.world
    pieces, own, pairs = _local_pieces(shard, np.ones(shard.span, np.bool_))
    first, total = world.exscan(own), world.total(own)
    numbers, count = join_ends(world, total, *pairs)
    labels = values_at(world, total, numbers, np.arange(first, first + own, dtype=np.uint32))
    return pieces - np.uint32(first), labels, count


def join_ends(world: World, vertices: int, tails: np.ndarray, heads: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the components of edges that any rank may hold, by their least vertex.

    Returns this rank's block of the numbers, and how many.
    """
    parent, count = _hook(world, vertices, tails, heads)
    is_root = parent == Partition("block", vertices, world.size).positions(world.rank)
    _flatten(world, vertices, parent, np.flatnonzero(~is_root))
    return _at(world, vertices, number_members(world, is_root), parent), count


def _at(world: World, vertices: int, column: np.ndarray, positions: np.ndarray) -> np.ndarray:
    if world.size == 1:
        return column.take(positions)
    (asked,), places = distinct_rows([positions])  # Repeats would flood the owner of a giant component.
    return values_at(world, vertices, column, asked).take(places)


def _flatten(world: World, vertices: int, parent: np.ndarray, moving: np.ndarray) -> None:
    """Point these rows at their roots."""
    while world.any(len(moving) > 0):
        current = parent.take(moving)
        parent[moving] = further = _at(world, vertices, parent, current)
        moving = moving[further != current]


def _hook(world: World, vertices: int, ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, int]:
    """Each vertex hooks on to its least neighbour, the trees become single vertices, and so on.

    Returns this rank's block of parents, in which each component's root is its least vertex, and the roots.
    """
    blocks = Partition("block", vertices, world.size)
    world.reserve(56 * (len(ours) + blocks.size(world.rank)), _PURPOSE)
    parent, merges = blocks.positions(world.rank), 0
    while True:
        pairs = (np.maximum(ours, theirs).astype(np.uint64) << np.uint64(32)) | np.minimum(ours, theirs)
        pairs = np.sort(pairs[ours != theirs])
        pairs = pairs[run_starts([pairs])]
        if not world.any(len(pairs) > 0):
            return parent, vertices - world.total(merges)
        high, low = (pairs >> np.uint64(32)).astype(np.uint32), pairs.astype(np.uint32)
        before, is_least = parent.copy(), run_starts([high])
        combine_at(world, vertices, np.minimum, parent, high[is_least], low[is_least])
        moving = np.flatnonzero(parent != before)
        merges += len(moving)
        _flatten(world, vertices, parent, moving)
        ours, theirs = values_at(world, vertices, parent, high), _at(world, vertices, parent, low)
