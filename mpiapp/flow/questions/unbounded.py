"""Why a flow is unbounded: a shortest path of infinite capacity from a source to a sink."""

import numpy as np

from mpiapp.control import Control
from mpiapp.flow.network import Network
from mpiapp.flow.questions.root import gather_ends
from mpiapp.jit import kernel
from mpiapp.shards import ids as id_columns
from mpiapp.shards.directory import Directory
from mpiapp.shards.gathering import can_gather
from mpiapp.shards.grouping import group_rows
from mpiapp.shards.searches import reached
from mpiapp.shards.sums import is_infinite
from mpiapp.shards.transfer import marks, values_at

#: Of a long path, so many vertices at each end are named.
_NAMED = 6


@kernel
def _search(
    first: np.ndarray, heads: np.ndarray, is_sink: np.ndarray, parent: np.ndarray, queue: np.ndarray, end: int
) -> int:
    """The queue starts with the sources, which are their own parents. Leaves the path in it, backwards."""
    start = 0
    while not is_sink[queue[start]]:
        for arc in range(first[queue[start]], first[queue[start] + 1]):
            if parent[heads[arc]] < 0:
                parent[heads[arc]], queue[end], end = queue[start], heads[arc], end + 1
        start += 1
    queue[0], length = queue[start], 1
    while parent[queue[length - 1]] != queue[length - 1]:
        queue[length], length = parent[queue[length - 1]], length + 1
    return length


def endless_path(directory: Directory, network: Network, memory_limit: int, control: Control) -> str | None:
    """The path, for people. None if the infinite arcs that the sources reach are too many. Collective."""
    world, problem = directory.world, network.problem
    rows, vertices = np.flatnonzero(is_infinite(problem.capacities)), problem.vertices
    tails, heads, starts = problem.tails[rows], problem.heads[rows], marks(world, vertices, problem.sources)
    near = reached(world, vertices, tails, heads, starts, memory_limit, control)
    rows = np.flatnonzero(values_at(world, vertices, near, tails))
    if not can_gather(world, world.total(len(rows)), len(rows), memory_limit):
        return None
    named, tails, heads = gather_ends(world, vertices, tails[rows], heads[rows])
    path = named[:0]
    if world.is_root:
        order = np.argsort(heads, kind="stable")  # The same path is found at any rank count.
        first, rows = group_rows(tails[order], len(named))
        parent, queue = np.full(len(named), -1), np.empty(len(named), np.int64)
        sources = np.flatnonzero(np.isin(named, problem.sources))
        parent[sources] = queue[: len(sources)] = sources
        length = _search(
            first, heads[order[rows]], np.isin(named, problem.sinks), parent, queue, len(sources)
        )
        path = named[queue[:length][::-1]]
        path = path[::2] // 2 if network.split else path
    left_out = max(0, len(path) - 2 * _NAMED)
    shown = directory.ids_at(np.concatenate([path[:_NAMED], path[_NAMED + left_out :]]))
    names = list(map(str, id_columns.to_list(shown)))
    names[_NAMED:_NAMED] = [f"({left_out:,} more)"] * bool(left_out)
    return world.broadcast(" -> ".join(names))
