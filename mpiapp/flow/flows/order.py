"""The order of arcs by tail, head and capacity, which no rank count changes. All is collective."""

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.flow.problem import FlowProblem
from mpiapp.shards.ordering import FEW_ROWS, local_order, run_starts, sort_rows
from mpiapp.shards.transfer import respread


def in_order(
    world: World, vertices: int, tails: np.ndarray, heads: np.ndarray, *columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arcs' ends and last column, sorted over all ranks by tail, head and the first column.

    One short key sorts several times as fast as three, and few arcs are parallel.
    """
    if world.size == 1 and len(tails) <= FEW_ROWS:
        order = local_order([tails, heads, columns[0]])
        return tails[order], heads[order], columns[-1][order]
    world.reserve(8 * len(tails), "sorting the arcs")
    base = np.uint64(vertices)
    pairs, *ordered = sort_rows(world, [tails * base + heads], *columns)
    world.reserve(16 * len(pairs), "sorting the arcs")
    starts = run_starts([pairs])
    starts[:-1] &= starts[1:]
    parallel = (~starts).nonzero()[0]
    world.reserve(12 * len(pairs) + 40 * len(parallel), "sorting the arcs")
    values = ordered[-1]
    values[parallel] = values[parallel[local_order([pairs[parallel], ordered[0][parallel]])]]
    tails = (pairs // base).astype(np.uint32)
    pairs -= tails * base
    return tails, pairs.astype(np.uint32), values


def to_saved(world: World, problem: FlowProblem, column: np.ndarray) -> np.ndarray:
    """A value for each of this rank's arcs, as a checkpoint holds them. Equal arcs may swap theirs."""
    return in_order(world, problem.vertices, problem.tails, problem.heads, problem.capacities, column)[-1]


def from_saved(world: World, problem: FlowProblem, saved: np.ndarray) -> np.ndarray:
    """The inverse of `to_saved`, however the arcs and the saved rows are spread now."""
    arcs = len(problem.tails)
    world.reserve(8 * arcs, "restoring the flow")
    rows, ranks = np.divmod(to_saved(world, problem, np.arange(arcs) * world.size + world.rank), world.size)
    world.reserve(16 * arcs + 32 * len(rows), "restoring the flow")
    route, column = Route(world, ranks), np.empty(arcs, saved.dtype)
    column[route.send(rows)] = route.send(respread(world, saved, len(rows)))
    return column
