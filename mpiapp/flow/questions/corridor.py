"""The arcs among which rank 0 looks for shorter paths: all, or as wide a corridor as it has room for."""

from collections.abc import Callable

import numpy as np

from mpiapp.bsp import World
from mpiapp.budget import refuse_unless_fits
from mpiapp.flow.plan import MOST_ARCS
from mpiapp.flow.problem import FlowProblem
from mpiapp.shards.grouping import ByTail, rows_of_runs
from mpiapp.shards.partition import Partition
from mpiapp.shards.transfer import arcs_from, route_to, sums_at

#: On rank 0, and at least for each input arc that a rank holds meanwhile.
_BYTES_AN_ARC, _BYTES_A_VERTEX, _BYTES_HELD = 104, 96, 64
#: A corridor has the vertices that are at most its reach, in arcs, from those of the flow. These two reaches
#: stand for the whole graph, and for only the arcs that carry the flow.
WHOLE, _OWN_ARCS = -2, -1
#: Each further arc of reach takes a superstep.
_WIDEST = 4096


def within_reach(
    world: World, problem: FlowProblem, flow: np.ndarray, memory_limit: int, fixed: int | None
) -> tuple[int, np.ndarray | slice]:
    """The greatest reach that fits, unless a checkpoint has `fixed` it, and this rank's rows. Collective."""
    for_all = _BYTES_AN_ARC * world.total(len(flow))
    # A reach that fitted once stands, although a resumed run holds a little more.
    held = world.maximum(max(_BYTES_HELD * len(flow), world.budget.held(for_all) if fixed is None else 0))

    def need(arcs: int) -> int:
        return held + _BYTES_AN_ARC * arcs + _BYTES_A_VERTEX * min(problem.vertices, 2 * arcs)

    def fits(reach: int, arcs: int) -> bool:
        if fixed is None:
            return need(arcs) <= memory_limit and arcs <= MOST_ARCS and reach <= _WIDEST
        return reach == fixed or _OWN_ARCS < reach < fixed

    reach, rows = WHOLE, None
    if not fits(WHOLE, arcs := world.total(len(flow))):
        rows = np.flatnonzero(flow)
        reach, inside = _widen(world, problem, rows, fits)
        if reach != _OWN_ARCS:
            ends = problem.tails, problem.heads
            rows = arcs_from(world, problem.vertices, *ends, inside, memory_limit, staying=True)
        arcs = world.total(len(rows))
    refuse_unless_fits(need(arcs), memory_limit, "shortening the paths", spreads=False)
    return reach, slice(None) if rows is None else rows


def _widen(
    world: World, problem: FlowProblem, rows: np.ndarray, fits: Callable[[int, int], bool]
) -> tuple[int, np.ndarray]:
    """A breadth-first search from the ends of these arcs, while the arcs out of its vertices would fit."""
    vertices, blocks = problem.vertices, Partition("block", problem.vertices, world.size)
    frontier = np.flatnonzero(
        sums_at(world, vertices, np.concatenate([problem.tails[rows], problem.heads[rows]]))
    )
    lists = ByTail(world, vertices, problem.tails, gathered=False)
    world.reserve(24 * lists.first[-1] + 12 * len(problem.heads), "shortening the paths")
    heads, inside = lists.send(problem.heads), np.zeros(len(lists.own), np.bool_)
    reach, arcs = _OWN_ARCS, 0
    while True:
        degrees = lists.first[frontier + 1] - lists.first[frontier]
        found, more = world.end_superstep(np.array([len(frontier), degrees.sum()]), "sum").tolist()
        if not found or not fits(reach + 1, arcs + more):
            return reach, inside
        reach, arcs, inside[frontier] = reach + 1, arcs + more, True
        met = route_to(world, blocks, heads[rows_of_runs(lists.first[frontier], degrees)])[1]
        frontier = np.unique(met[~inside[met]])
