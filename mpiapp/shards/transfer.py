"""Columns that are spread over the ranks: reading them at any vertex, adding to them, and moving them.

A column has a row for each vertex. Unless a partition is named, it is spread in blocks of positions.
Every function is collective unless it says otherwise.
"""

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.edges.chunks import Ids
from mpiapp.jit import kernel, u32, u64
from mpiapp.shards import ids as id_columns
from mpiapp.shards.partition import Partition

#: The rows that a rank routes at a time, which bounds the memory that routing takes.
PIECE = 1 << 18


def own_vertices(world: World, vertices: int) -> range:
    """The positions in this rank's block. Not collective."""
    share, extra = divmod(int(vertices), world.size)
    start = world.rank * share + min(world.rank, extra)
    return range(start, start + share + (world.rank < extra))


def marks(world: World, vertices: int, positions: np.ndarray) -> np.ndarray:
    """A column that is true at `positions`, which every rank passes. Not collective."""
    own = own_vertices(world, vertices)
    marked = np.zeros(len(own), np.bool_)
    if world.size > 1:
        positions = positions[(positions >= own.start) & (positions < own.stop)] - own.start
    marked[positions] = True
    return marked


def route_to(world: World, partition: Partition, positions: np.ndarray) -> tuple[Route, np.ndarray]:
    """The route to the owners of `positions`, and for each row that arrives here, its vertex's index."""
    owners, indices = partition.locate(positions)
    route = Route(world, owners)
    return route, route.send(indices)


def fetch(world: World, partition: Partition, column: Ids, positions: np.ndarray) -> Ids:
    """The entries, at any positions, of a column of numbers or text that is spread as the partition says."""
    route, indices = route_to(world, partition, positions)
    return id_columns.reply(route, id_columns.take(column, indices))


def in_pieces(world: World, rows: int, kept: int, step: int | None = None) -> list[slice]:
    """Slices that cover the rows. Every rank gets as many, so that all take part in each exchange.

    The outcome will take `kept` bytes. Supersteps ask for few rows, and are spared the reservation.
    """
    # A hub's owner may get the rows of all ranks.
    step = step or world.budget.rows(PIECE, 32 + 16 * world.size)
    most, most_kept = world.reduce(np.array([rows, kept]), "max").tolist()
    if most_kept > PIECE:
        world.reserve(kept, "a column for the arcs or the vertices")
    return [slice(start, start + step) for start in range(0, most, step)]


def values_at(world: World, vertices: int, column: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """As `fetch`, in bounded memory."""
    blocks, values = Partition("block", vertices, world.size), np.empty(len(positions), column.dtype)
    for rows in in_pieces(world, len(positions), values.nbytes):
        values[rows] = fetch(world, blocks, column, positions[rows])
    return values


def sums_at(
    world: World, vertices: int, positions: np.ndarray, amounts: np.ndarray | None = None
) -> np.ndarray:
    """By vertex, the sum of the int64 amounts given for it on any rank; with none, how often it is named."""
    sums = np.zeros(len(own_vertices(world, vertices)), np.int64)
    combine_at(world, vertices, np.add, sums, positions, amounts)
    return sums


def combine_at(
    world: World,
    vertices: int,
    how: np.ufunc,
    column: np.ndarray,
    positions: np.ndarray,
    values: np.ndarray | None,
) -> None:
    """Combine each value, or 1 if there are none, into the column at its position."""
    blocks = Partition("block", vertices, world.size)
    for rows in in_pieces(world, len(positions), column.nbytes):
        route, indices = route_to(world, blocks, positions[rows])
        how.at(column, indices, 1 if values is None else route.send(values[rows]))


def to_owners(world: World, partition: Partition, table: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The other columns of a table with a row for each `position`, as the partition orders them."""
    rows = max(len(table["position"]), partition.size(world.rank))
    world.reserve(rows * (24 + sum(column.itemsize for column in table.values())), "moving a table")
    route, indices = route_to(world, partition, table["position"])
    placed = {name: route.send(column) for name, column in table.items() if name != "position"}
    if (indices[1:] < indices[:-1]).any():
        for name, arrived in placed.items():
            placed[name] = np.empty_like(arrived)
            placed[name][indices] = arrived
    return placed


def respread(world: World, column: Ids, count: int) -> Ids:
    """The same rows in the same order, with `count` of them here. Rows past the last rank's are dropped."""
    world.reserve(0 if id_columns.is_text(column) else count * column.itemsize, "moving a table")
    if world.size == 1:
        return column[:count] if id_columns.is_text(column) else column[:count].copy()
    held, wanted = np.array(world.allgather((len(column), count))).T
    ends = np.clip(np.cumsum(wanted) - held[: world.rank].sum(), 0, len(column))
    return id_columns.deliver(world, column, world.announce(np.diff(ends, prepend=0)))


@kernel
def _select(bits: np.ndarray, tails: np.ndarray, heads: np.ndarray, head_side: int, rows: np.ndarray) -> int:
    """List the arcs whose tail's bit is set and whose head's bit is `head_side`. Returns their number."""
    count = 0
    for i in range(len(tails)):
        tail, head = tails[i], heads[i]
        tail_bit, head_bit = bits[u32(tail >> 3)] >> (tail & 7), bits[u32(head >> 3)] >> (head & 7)
        rows[u64(count)] = i
        count += tail_bit & ~(head_bit ^ head_side) & 1
    return count


def arcs_from(
    world: World,
    vertices: int,
    tails: np.ndarray,
    heads: np.ndarray,
    side: np.ndarray,
    memory_limit: int,
    *,
    staying: bool = False,
) -> np.ndarray:
    """The rows of this rank's arcs that leave `side`, a bool by vertex; or of those that stay in it."""
    if vertices > memory_limit // 2:
        ends_inside = values_at(world, vertices, side, heads)
        return np.flatnonzero(values_at(world, vertices, side, tails) & (ends_inside == staying))
    # A bit for every vertex takes at most a sixteenth of the limit, and spares an exchange for each arc.
    first_byte, skipped = divmod(own_vertices(world, vertices).start, 8)
    own = np.packbits(
        np.concatenate([np.zeros(skipped, np.bool_), side]) if skipped else side, bitorder="little"
    )
    bits = np.zeros(vertices // 8 + 1, np.uint8)
    bits[first_byte : first_byte + len(own)] = own
    world.reduce(bits, "or")
    if not world.has_room(8 * len(tails)):
        # There is no room for every row, so those that are chosen are counted first.
        scratch = np.empty(PIECE, np.int64)
        pieces = [slice(at, at + PIECE) for at in range(0, len(tails), PIECE)]
        count = sum(_select(bits, tails[piece], heads[piece], int(staying), scratch) for piece in pieces)
        world.reserve(8 * count, "choosing arcs")
    rows = np.empty(len(tails), np.int64)  # Only the pages that are written take memory.
    return rows[: _select(bits, tails, heads, int(staying), rows)]
