"""The proof of truss numbers. It finds the triangles by itself, and trusts nothing that the peel did.

Lower bound: if each edge of number k is in k - 2 triangles of edges of number k or more, those are a k-truss.
Upper bound: in an order by number, an edge that is in at most k - 2 triangles of edges not before it is in no
deeper truss, since the first edge of that truss would be in more.
"""

from collections.abc import Iterator

import numpy as np

from mpiapp.control import Control
from mpiapp.errors import VerificationError
from mpiapp.shards import ids as id_columns
from mpiapp.shards.directory import Directory
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import PIECE, route_to
from mpiapp.trusses.edges import EdgeTable, packed, unpacked
from mpiapp.trusses.state import truss_numbers

_PURPOSE = "checking the trusses"


def _wedges(edges: EdgeTable, tails: np.ndarray, control: Control) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Every two rows that have the same of the sorted `tails`, a superstep's worth at a time."""
    world = edges.world
    ends = np.cumsum(np.searchsorted(tails, tails, "right") - np.arange(1, len(tails) + 1))
    count, step = int(ends[-1]) if len(ends) else 0, world.budget.rows(PIECE, 128 + 64 * world.size)
    control.phase("verifying", most := world.maximum(count), "pairs of edges")
    for start in range(0, most, step):
        numbers = np.arange(start, min(start + step, count))
        ones = np.searchsorted(ends, numbers, "right")
        yield ones, ones + ends[ones] - numbers
        control.advance(start)
        if world.end_superstep(np.array([control.wants_pause()], np.int64))[0]:
            control.pause("proof", None)


def _tally(counts: np.ndarray, rows: np.ndarray, own: np.ndarray, earliest: np.ndarray) -> None:
    """Count a triangle for these edges, whose times are `own`, in each bound that it bears on."""
    np.add.at(counts[0], rows[truss_numbers(own) == truss_numbers(earliest)], np.int32(1))
    np.add.at(counts[1], rows[own == earliest], np.int32(1))


def prove_trusses(directory: Directory, edges: EdgeTable, times: np.ndarray, control: Control) -> int:
    """That these times of removal hold the right truss numbers. Returns the triangles. Collective.

    Each edge is copied to its end of lower degree. A triangle has just one vertex that gets two of its edges.
    """
    world, triangles = edges.world, 0
    world.reserve(36 * len(edges), _PURPOSE)
    lower, higher = edges.by_degree(slice(None))
    copying, tails = route_to(world, Partition("even", edges.vertices, world.size), lower)
    world.reserve(52 * len(tails) + 16 * len(edges), _PURPOSE)
    heads = copying.send(higher)
    order = np.argsort(packed(tails, heads))
    tails, heads, copied_times = tails[order], heads[order], copying.send(times)[order]
    del lower, higher
    counts, copied_counts = np.zeros((2, len(edges)), np.int32), np.zeros((2, len(tails)), np.int32)
    for ones, others in _wedges(edges, tails, control):
        route, rows = edges.find(heads[ones], heads[others])
        earliest = route.send(np.minimum(copied_times[ones], copied_times[others]))
        is_closed = rows >= 0
        rows, closed = rows[is_closed], route.reply(is_closed)
        earliest[is_closed] = np.minimum(earliest[is_closed], times[rows])
        _tally(counts, rows, times[rows], earliest[is_closed])
        earliest, triangles = route.reply(earliest)[closed], triangles + len(rows)
        for side in ones[closed], others[closed]:
            _tally(copied_counts, side, copied_times[side], earliest)
    for own, copied in zip(counts, copied_counts, strict=True):
        copied[order] = copied.copy()
        own += copying.reply(copied)

    def require(holds: np.ndarray, complaint: str) -> None:
        if len(failing := world.allgatherv(edges.ends[~holds][:1])):
            one, other = id_columns.to_list(directory.ids_at(np.concatenate(unpacked(failing[:1]))))
            raise VerificationError(f"the edge of {one!r} and {other!r} {complaint}")

    needed = truss_numbers(times) - 2
    require(counts[0] >= needed, "is in too few triangles for its truss number")
    require(counts[1] <= needed, "is removed while in too many triangles")
    return world.total(triangles)
