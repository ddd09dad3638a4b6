"""A numbering in which neighbours lie close together, found from the arcs alone. All is collective.

Names and hashes say nothing about a mesh's geometry. Numbered by them, a shard is all border and a solver
misses the cache at every arc. So small cells are grown at once from random seeds, as in Miller, Peng and Xu,
"Parallel graph decompositions using random shifts" (2013), and contracted, again and again. METIS bisects the
last, small graph recursively. Each cell then gets a run of numbers inside its parent's run.
"""

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.bsp.numberset import NumberSet, add_member, is_member
from mpiapp.jit import inline, kernel, prefetch, u32, u64
from mpiapp.shards.arrays import look_up
from mpiapp.shards.locality import sample_rows
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import own_vertices, sums_at

#: In each round, one in so many of the vertices that have no cell yet starts its own; 0 for none. A mesh gets
#: cells of about 50 vertices, whose arcs fill a few pages.
_SEEDS = (80, 0, 0, 24, 4)
#: The vertices of a graph that goes to METIS as it is, for each rank.
_COARSEST = 2048
#: Parts for each rank. A rank's run then ends between two parts, or cuts into a small one.
_PARTS = 8
#: Balls that `has_geometry` grows, and their radius.
_PROBES, _RADIUS = 16, 4
#: The last shell of a ball over the one before: 1.3 in a square grid, 1.7 in a cubic one, and 3 or more in a
#: random graph of degree 4.
_MOST_GROWTH = 2.5
#: Arcs at a mean arc's tail that rule out a mesh, and so spare the balls. A cubic grid with corners has 26.
_HUB_DEGREE = 100
#: In place of a cell: the vertex has none yet, or is kept out of its neighbours' cells.
_FREE, _APART = 0xFFFFFFFF, 0xFFFFFFFE
#: Arcs. The cells of an arc's ends are fetched so far ahead.
_AHEAD = 32


class _Named:
    """The vertices that this rank's columns name. Their values live on the owners of the blocks."""

    def __init__(self, world: World, vertices: int, *columns: np.ndarray) -> None:
        starts = Partition("block", vertices, world.size).starts
        #: The columns, with each vertex as its place among those that are named.
        self.columns = list(columns)
        if sum(map(len, columns)) >= vertices:  # naming all costs no more, and spares renumbering the columns
            named = np.arange(vertices, dtype=np.uint32)
        else:
            members = NumberSet(vertices)
            self.columns = [column.copy() for column in columns]
            for column in columns:
                members.add(column)
            named = members.close().members().astype(np.uint32)
            for column in self.columns:
                members.replace_by_places(column)
        self.count = len(named)
        owners = np.repeat(np.arange(world.size, dtype=np.uint32), np.diff(np.searchsorted(named, starts)))
        self.route = Route(world, owners)
        #: For each value that `route.send` brings here, its vertex's index in this rank's block.
        self.wanted = self.route.send(named) - np.uint32(starts[world.rank])

    def values(self, own: np.ndarray) -> np.ndarray:
        asked = np.empty(len(self.wanted), own.dtype)
        look_up(own, self.wanted, asked)
        return self.route.reply(asked)


def has_geometry(
    world: World, vertices: int, tails: np.ndarray, heads: np.ndarray, apart: np.ndarray
) -> bool:
    """Whether balls round a few vertices grow as in a mesh. In a social or random graph they multiply."""
    if world.any(_has_hubs(tails, apart)):
        return False
    starts = tails[sample_rows(len(tails), 4 * _PROBES)]
    starts = np.setdiff1d(world.allgatherv(starts), apart)
    ball = NumberSet(vertices)
    ball.add(starts[sample_rows(len(starts), min(_PROBES, 1 + vertices // 4096))].astype(np.uint32))
    sizes = [len(ball.close())]
    for radius in range(1, _RADIUS + 1):
        _add_neighbours(tails, heads, ball.words.copy(), ball.words)
        for vertex in apart.tolist():
            ball.discard_range(vertex, vertex + 1)
        sizes.append(len(ball.unite(world).close()))
        if 8 * sizes[-1] > vertices or (radius > 1 and sizes[-1] > 8 * sizes[-2]):
            return False
    return 0 < sizes[-1] - sizes[-2] < _MOST_GROWTH * (sizes[-2] - sizes[-3])


def _has_hubs(tails: np.ndarray, apart: np.ndarray) -> bool:
    """Two arcs of a sample share their tail as often as a mean arc's tail has arcs. Not collective."""
    sample = tails[sample_rows(len(tails))]
    repeats = np.unique(sample[~np.isin(sample, apart)], return_counts=True)[1]
    return bool((repeats * (repeats - 1)).sum() * len(tails) > _HUB_DEGREE * len(sample) ** 2)


def renumber(world: World, vertices: int, number: np.ndarray, *columns: np.ndarray) -> list[np.ndarray]:
    """The columns with each vertex replaced by its `number`, which is given for this rank's block."""
    named = _Named(world, vertices, *columns)
    numbers = named.values(number)
    renumbered = [np.empty_like(column) for column in columns]
    for column, new in zip(named.columns, renumbered, strict=True):
        look_up(numbers, column, new)
    return renumbered


def find_layout(
    world: World, vertices: int, tails: np.ndarray, heads: np.ndarray, apart: np.ndarray
) -> np.ndarray:
    """A new number for each vertex of this rank's block. Arcs at those that are `apart` count for nothing."""
    own = own_vertices(world, vertices)
    cell = np.full(len(own), _FREE, np.uint32)
    cell[apart[(own.start <= apart) & (apart < own.stop)] - own.start] = _APART
    return _first_numbers(world, vertices, tails, heads, cell, np.ones(len(own), np.int64)).astype(np.uint32)


def _first_numbers(
    world: World, vertices: int, tails: np.ndarray, heads: np.ndarray, cell: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Where each vertex's run begins, if it stands for `sizes` of the original ones."""
    cells, tails, heads = _contract(world, vertices, tails, heads, cell)
    members = _Named(world, cells, cell)
    held = np.bincount(members.columns[0], sizes, members.count).astype(np.int64)
    arriving = members.route.send(held)
    count = len(own_vertices(world, cells))
    cell_sizes = np.bincount(members.wanted, arriving, count).astype(np.int64)
    if cells <= _COARSEST * world.size:
        firsts = _bisected(world, tails, heads, cell_sizes)
    else:  # cells that have no neighbour would never merge, so they are set apart and go together
        lonely = sums_at(world, cells, np.concatenate([tails, heads])) == 0
        marks = np.where(lonely, np.uint32(_APART), np.uint32(_FREE))
        firsts = _first_numbers(world, cells, tails, heads, marks, cell_sizes)
    # A cell's run is divided among the ranks that own its vertices, and then among those vertices.
    _allot(members.wanted, arriving, firsts)
    numbers = sizes.copy()
    _allot(members.columns[0], numbers, members.route.reply(arriving))
    return numbers


def _contract(
    world: World, vertices: int, tails: np.ndarray, heads: np.ndarray, cell: np.ndarray
) -> tuple[int, np.ndarray, np.ndarray]:
    """Give each vertex its `cell`.

    Returns the number of cells, and this rank's distinct arcs between them.
    """
    named, cells = _Named(world, vertices, tails, heads), 0
    tails, heads = named.columns
    if vertices > _COARSEST * world.size:
        for turn, one_in in enumerate(_SEEDS):
            if one_in:
                free = np.flatnonzero(cell == _FREE)
                random = np.random.default_rng([turn, world.rank])
                chosen = random.integers(one_in, size=len(free), dtype=np.uint8) == 0
                cells = _start_cells(world, cell, free[chosen], cells, 1)
            seen = named.values(cell)
            _spread_cells(tails, heads, seen)
            _accept(named.wanted, named.route.send(seen), cell)
    cells = _start_cells(world, cell, np.flatnonzero(cell == _FREE), cells, 1)
    pairs = np.empty(len(tails), np.uint64)  # only the pages that are written take memory
    pairs = pairs[: _list_pairs(tails, heads, named.values(cell), pairs)]
    pairs.sort()
    pairs = pairs[np.append(True, pairs[1:] != pairs[:-1])[: len(pairs)]]
    cells = _start_cells(world, cell, np.flatnonzero(cell == _APART), cells, _SEEDS[0])
    return cells, (pairs >> np.uint64(32)).astype(np.uint32), pairs.astype(np.uint32)


def _start_cells(world: World, cell: np.ndarray, rows: np.ndarray, cells: int, each: int) -> int:
    """Put the rows in new cells of `each` vertices, after the first `cells`. Returns the new total."""
    counts = world.allgather(-(-len(rows) // each))
    cell[rows] = cells + sum(counts[: world.rank]) + np.arange(len(rows)) // each
    return cells + sum(counts)


def _bisected(world: World, tails: np.ndarray, heads: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """As `_first_numbers`, for a graph so small that rank 0 can partition it."""
    counts = np.array(world.allgather(len(sizes))) * world.is_root
    tails, heads, sizes = (world.gatherv(column).astype(np.int64) for column in (tails, heads, sizes))
    order, count = np.arange(len(sizes)), len(sizes)
    if len(tails):
        import pymetis

        tails, heads = np.divmod(
            np.unique(np.concatenate([tails * count + heads, heads * count + tails])), count
        )
        graph = pymetis.CSRAdjacency(np.searchsorted(tails, np.arange(count + 1)), heads)
        parts = max(1, min(_PARTS * world.size, count // 4))
        weights = 1 + sizes // (1 + sizes.sum() // 2**30)  # METIS may sum them in 32 bits
        # A cell that outweighs a part leaves others empty, and METIS complains of that on standard output.
        while weights.max() > (most := max(1, weights.sum() // (2 * parts))) * 2:
            weights = np.minimum(weights, most)
        order = np.argsort(
            pymetis.part_graph(parts, graph, vweights=weights, recursive=True)[1], kind="stable"
        )
    firsts = np.empty_like(sizes)
    firsts[order] = np.cumsum(sizes[order]) - sizes[order]
    return world.exchange(firsts, counts)[0]


@kernel
def _add_neighbours(tails: np.ndarray, heads: np.ndarray, ball: np.ndarray, grown: np.ndarray) -> None:
    for i in range(len(tails)):
        if is_member(ball, tails[i]) | is_member(ball, heads[i]):
            add_member(grown, tails[i])
            add_member(grown, heads[i])


@inline
def _cells_of_arc(tails: np.ndarray, heads: np.ndarray, cell: np.ndarray, i: int) -> tuple[int, int]:
    ahead = u64(min(i + _AHEAD, len(tails) - 1))
    prefetch(cell, tails[ahead])
    prefetch(cell, heads[ahead])
    return cell[tails[i]], cell[heads[i]]


@kernel
def _spread_cells(tails: np.ndarray, heads: np.ndarray, cell: np.ndarray) -> None:
    """A vertex without a cell joins that of a neighbour, which may have joined it in this same pass."""
    for i in range(len(tails)):
        one, other = _cells_of_arc(tails, heads, cell, i)
        offered = min(one, other) if min(one, other) < _APART else u32(_FREE)
        cell[tails[i]] = offered if one == _FREE else one
        cell[heads[i]] = offered if other == _FREE else other


@kernel
def _accept(vertices: np.ndarray, offers: np.ndarray, cell: np.ndarray) -> None:
    for i in range(len(vertices)):
        known = cell[vertices[i]]
        cell[vertices[i]] = offers[i] if known == _FREE else known


@kernel
def _list_pairs(tails: np.ndarray, heads: np.ndarray, cell: np.ndarray, pairs: np.ndarray) -> int:
    count = 0
    for i in range(len(tails)):
        one, other = _cells_of_arc(tails, heads, cell, i)
        pairs[u64(count)] = u64(min(one, other)) << u64(32) | u64(max(one, other))
        count += (one != other) & (max(one, other) < _APART)
    return count


@kernel
def _allot(groups: np.ndarray, sizes: np.ndarray, next_free: np.ndarray) -> None:
    """Replace each size by the start of a run of that size, taken from its group's."""
    for i in range(len(groups)):
        start = next_free[groups[i]]
        next_free[groups[i]], sizes[i] = start + sizes[i], start
