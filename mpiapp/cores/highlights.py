"""Small tables, held by rank 0, that stand for a large graph: its top vertices, and edges to draw."""

import numpy as np

from mpiapp.cores.shard import CoreShard
from mpiapp.jit import kernel
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Table
from mpiapp.shards.directory import Directory
from mpiapp.shards.ordering import FEW_ROWS, local_order

TOP_VERTICES = 10
DRAWN_VERTICES, DRAWN_EDGES = 150, 3000
_PURPOSE = "finding the top vertices"


def shortlist(rows: np.ndarray, keys: list[np.ndarray], limit: int) -> np.ndarray:
    """The first `limit` rows by falling keys, then by place, found without sorting them all."""
    if len(rows) <= limit or not keys:
        return rows[:limit]
    key = keys[0].take(rows)
    bar = np.sort(key)[-limit]
    above = rows[key > bar]
    return np.sort(np.concatenate([above, shortlist(rows[key == bar], keys[1:], limit - len(above))]))


def _ranking(kind: np.ndarray, keys: list[np.ndarray], limit: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `limit` rows of each kind, in order, and their places within their kinds."""
    if not np.count_nonzero(kind):
        order = local_order([-key for key in keys])[:limit]
        return order, np.arange(len(order))
    order = local_order([kind, *(-key for key in keys)])
    kinds = kind[order]
    places = np.arange(len(order)) - kinds.searchsorted(kinds)
    return order[kept := places < limit], places[kept]


def _best(directory: Directory, rows: np.ndarray, keys: list[np.ndarray], limit: int) -> list[np.ndarray]:
    """On rank 0, for the best of each kind among all ranks' rows: place, position, kind, and the keys."""
    kinds = directory.kinds()
    directory.world.reserve(
        len(rows) * ((10 if kinds is None else 36) + 2 * sum(key.itemsize for key in keys)), _PURPOSE
    )
    if kinds is None and len(rows) > FEW_ROWS:
        rows = shortlist(rows, keys, limit)
    kind = np.zeros(len(rows), np.uint16) if kinds is None else kinds[0][rows]
    columns = [directory.start + rows, kind, *(key[rows] for key in keys)]
    best, places = _ranking(kind, columns[2:], limit)
    if directory.world.size > 1:
        columns = [directory.world.gatherv(column[best]) for column in columns]
        best, places = _ranking(columns[1], columns[2:], limit)
    return [places, *(column[best] for column in columns)]


def top_vertices(directory: Directory, core: np.ndarray, degree: np.ndarray) -> Table:
    """Of each type, by core and then degree. Collective."""
    directory.world.reserve(8 * len(core), _PURPOSE)
    _, positions, kind, core, degree = _best(directory, np.arange(len(core)), [core, degree], TOP_VERTICES)
    kinds = directory.kinds()
    table = {} if kinds is None else {"type": id_columns.as_text(kinds[1]).take(kind)}
    return table | {"id": directory.ids_at(positions), "core": core, "degree": degree}


@kernel
def _join_seats(lists: tuple, vertices: np.ndarray, seats: np.ndarray, joined: np.ndarray) -> None:
    """Mark each pair of seats that one of these vertices' arcs joins, in the row of the later one."""
    offsets, neighbours = lists
    for vertex in vertices:
        for arc in range(offsets[vertex], offsets[vertex + 1]):
            seat, other = seats[vertex], seats[neighbours[arc]]
            if other >= 0:
                joined[max(seat, other), min(seat, other)] = 1


def drawing(shard: CoreShard, member: np.ndarray, degree: np.ndarray) -> Table:
    """The edges among the members of highest degree, taken from each type in turn. Collective."""
    directory, lists, world = shard.graph.directory, shard.adjacency, shard.graph.world
    world.reserve(8 * np.count_nonzero(member), _PURPOSE)
    places, positions, *_ = _best(directory, member.nonzero()[0], [degree], DRAWN_VERTICES)
    chosen = world.broadcast(positions[places.argsort(kind="stable")][:DRAWN_VERTICES])
    owners, indices = shard.partition.locate(chosen)
    own = (owners == world.rank).nonzero()[0]
    # A chosen vertex's seat is its place in `chosen`. The others have -1.
    seats = np.full(lists.size, -1, np.int16)
    seats[indices[own]] = own
    seats = lists.with_ghosts(seats)
    joined = np.zeros((len(chosen), len(chosen)), np.uint8)
    _join_seats((lists.offsets, lists.neighbours), indices[own], seats, joined)
    world.reduce(joined, "max")
    drawn = DRAWN_EDGES if world.is_root else 0
    later, earlier = (
        chosen[end] for end in divmod(joined.view(np.bool_).ravel().nonzero()[0][:drawn], len(chosen))
    )
    return directory.name(**{"from": np.minimum(earlier, later), "to": np.maximum(earlier, later)})
