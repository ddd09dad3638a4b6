"""That stored paths are a maximum flow: they follow arcs, overfill none, and carry the cut's value."""

from fractions import Fraction

import numpy as np

from mpiapp.bsp import World
from mpiapp.flow.network import Network
from mpiapp.shards import checks
from mpiapp.shards.answer import Answer
from mpiapp.shards.directory import Directory
from mpiapp.shards.fixed_point import Scale, rounded
from mpiapp.shards.numbering import positions_of
from mpiapp.shards.ordering import sum_by_key
from mpiapp.shards.sums import integer_sum
from mpiapp.shards.transfer import arcs_from, sums_at

_BYTES_A_ROW = 256


def prove_paths(
    directory: Directory,
    network: Network,
    stored: Answer,
    capacities: np.ndarray,
    scale: Scale,
    value: Fraction,
    memory_limit: int,
) -> Answer:
    """`capacities` are the network's in integers, and `value` is its maximum flow. Collective."""
    world, problem, width = directory.world, network.problem, 2 if network.split else 1
    path = checks.stored_column(stored, "paths", "path", np.int64)
    world.reserve(_BYTES_A_ROW * len(path), "checking the paths")
    table = {"path": path, "vertex": checks.stored_ids(directory, stored, "paths", "vertex")}
    vertex = positions_of(directory, table["vertex"])
    if directory.left_count is not None:
        side = table["vertex_side"] = checks.stored_column(stored, "paths", "vertex_side", np.uint8)
        vertex = np.select([side == 0, side == 1], [vertex, positions_of(directory, table["vertex"], 1)], -1)
    flow = table["flow"] = checks.stored_column(stored, "paths", "flow", problem.capacities.dtype)

    def require(holds: np.ndarray, fault: str) -> None:
        checks.require_of_rows(world, holds, f"row {{}} of /paths {fault}")

    require(vertex >= 0, "names an unknown vertex")
    require((path > 0) & np.isin(step := path - _before(world, path, 0), (0, 1)), "is not numbered in order")
    is_first, is_last = step == 1, _after(world, step, 1) == 1
    require(
        is_first == np.isin(vertex, problem.sources // width), "is a source or starts a path, but not both"
    )
    require(is_last == np.isin(vertex, problem.sinks // width), "is a sink or ends a path, but not both")
    require((flow > 0) & (is_first | (flow == _before(world, flow, 0))), "does not have its path's flow")
    visits = sum_by_key(world, [path, vertex], np.ones(len(path), np.int64))[-1]
    checks.require(world, (visits == 1).all(), "a path visits a vertex twice")
    ends = world.exscan(len(path)) + np.flatnonzero(is_last)
    lengths = ends - _before(world, ends, -1)
    checks.require(world, (lengths >= _before(world, lengths, 0)).all(), "the paths are not shortest first")

    # Integers and short decimals must be exact. Rounded floats may be out by a share of the value.
    if scale.places is None:
        units, due = rounded(flow, scale.exponent, np.floor), value / Fraction(2) ** scale.exponent
        allowed = due * Fraction(checks.TOLERANCE)
    else:
        units, due, allowed = flow, value * 10**scale.places, Fraction(0)
        if flow.dtype != np.int64:
            units = rounded(flow * 10.0**scale.places, 0, np.rint)
            require(scale.floats(units) == flow, "has too many decimal places")
    carried = integer_sum(world, units[is_first])
    checks.require(world, abs(carried - due) <= allowed, "the paths do not carry the cut's value")
    entries = (width * vertex).astype(np.uint32)
    exits = entries + np.uint32(width - 1)
    hops = [(_before(world, exits, 0)[~is_first], entries[~is_first], units[~is_first])]
    hops += [(entries, exits, units)] * network.split
    used = map(np.concatenate, zip(*hops, strict=True))
    _require_room(directory, network, capacities, *used, allowed=float(allowed), memory_limit=memory_limit)
    return Answer(checks.require_summary(stored, paths=world.total(len(ends))), {"paths": table})


def _before(world: World, column: np.ndarray, first: int) -> np.ndarray:
    """Each row's predecessor, counted over all ranks."""
    earlier = np.concatenate([np.array([first], column.dtype), *world.allgather(column[-1:])[: world.rank]])
    return np.concatenate([earlier[-1:], column])[:-1]


def _after(world: World, column: np.ndarray, last: int) -> np.ndarray:
    later = np.concatenate([*world.allgather(column[:1])[world.rank + 1 :], np.array([last], column.dtype)])
    return np.concatenate([column, later[:1]])[1:]


def _require_room(
    directory: Directory,
    network: Network,
    capacities: np.ndarray,
    tails: np.ndarray,
    heads: np.ndarray,
    loads: np.ndarray,
    *,
    allowed: float,
    memory_limit: int,
) -> None:
    """The arcs from one vertex to another can together carry the loads of all hops between the two."""
    world, problem = directory.world, network.problem
    visited = sums_at(world, problem.vertices, np.concatenate([tails, heads])) > 0
    rows = arcs_from(
        world, problem.vertices, problem.tails, problem.heads, visited, memory_limit, staying=True
    )
    world.reserve(56 * (len(rows) + len(tails)), "checking the paths")
    rows = rows[capacities[rows] > 0]
    ends = [np.concatenate([problem.tails[rows], tails]), np.concatenate([problem.heads[rows], heads])]
    room = np.concatenate([capacities[rows], -loads])
    # The amounts are added in halves, so that no sum overflows.
    tails, _, high, low, arcs = sum_by_key(world, ends, room >> 32, room & 0xFFFFFFFF, np.sign(room).clip(0))
    left = (high + (low >> 32)) * 2.0**32 + (low & 0xFFFFFFFF)
    faulty = tails[(arcs == 0) | (left < -allowed)] // (2 if network.split else 1)
    fault = "the paths from vertex {} follow no arc, or pass a capacity"
    checks.require_of_vertices(directory, sums_at(world, directory.count, faulty) == 0, fault)
