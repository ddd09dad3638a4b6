"""Of all maximum flows, one with the fewest hops: the least sum of the flows on all arcs.

Every maximum flow fills the minimum cut, so each side is a problem of its own. With the sink side turned
round, both have one root, which must supply the ends of the cut's arcs. That is a minimum-cost flow in which
an arc costs 1, and the primal-dual method of Ford and Fulkerson finds it. Vertices have potentials, such that
no residual arc has a negative reduced cost. Dijkstra's search moves them until each deficit has a path of
reduced cost 0, and those paths are filled.
"""

from collections.abc import Generator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.edges.numbers import INFINITE
from mpiapp.flow.capacities.rounding import Solution
from mpiapp.flow.flows.order import from_saved, in_order
from mpiapp.flow.plan import STEP
from mpiapp.flow.problem import FlowProblem, FlowSettings
from mpiapp.flow.questions.corridor import WHOLE, within_reach
from mpiapp.flow.questions.root import gather_ends, run_on_root
from mpiapp.flow.residual.arrays import ResidualArrays, arc_type, push
from mpiapp.flow.residual.graph import ResidualGraph
from mpiapp.flow.residual.schedule import Attempt
from mpiapp.jit import i64, inline, kernel, u32, u64
from mpiapp.shards.sums import integer_sum
from mpiapp.shards.transfer import arcs_from

#: The work after which push-relabel sends the rest of the flow: so many passes, and so many arcs more.
#: Routes across a city's roads take a fortieth of it.
MOST_PASSES, SPARE_WORK = 64, 1 << 29
_FAR = (1 << 31) - 1


class Prices(NamedTuple):
    """The costs and potentials, with room for the searches that use them."""

    #: For each arc: 1, or -1 for the mate of an input arc.
    cost: np.ndarray
    potential: np.ndarray
    #: For each vertex: its reduced distance in Dijkstra's search, and its next arc in a sweep.
    distance: np.ndarray
    #: The vertices that the search has finished; then the arcs of a sweep's path.
    queue: np.ndarray
    #: Each entry has a distance above a vertex.
    heap: np.ndarray
    on_path: np.ndarray


@kernel
def _link(
    graph: ResidualArrays, ends: tuple, capacities: np.ndarray, cost: np.ndarray, own: np.ndarray
) -> None:
    """Give each input arc its `own` arc and a mate. None are merged, since opposite arcs differ in cost."""
    first, arcs, _ = graph
    tails, heads = ends
    for i in range(len(tails)):
        first[tails[i]] += 1
        first[heads[i]] += 1
    for v in range(1, len(first)):
        first[v] += first[v - 1]
    for i in range(len(tails) - 1, -1, -1):
        u, v = tails[i], heads[i]
        first[u] -= 1
        first[v] -= 1
        arc, mate = arcs[first[u]], arcs[first[v]]
        arc.head, arc.mate, arc.residual, arc.reverse = v, first[v], capacities[i], 0
        mate.head, mate.mate, mate.residual, mate.reverse = u, first[u], 0, capacities[i]
        cost[first[u]], cost[first[v]], own[i] = 1, -1, first[u]


@inline
def _add(heap: np.ndarray, size: int, entry: int) -> None:
    while size and heap[u64((size - 1) >> 1)] > entry:
        heap[u64(size)], size = heap[u64((size - 1) >> 1)], (size - 1) >> 1
    heap[u64(size)] = entry


@inline
def _take_least(heap: np.ndarray, size: int) -> int:
    """`size` is that of the heap afterwards."""
    least, last, at = heap[0], heap[u64(size)], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += heap[u64(child + 1)] < heap[u64(child)]
        if heap[u64(child)] >= last:
            break
        heap[u64(at)], at = heap[u64(child)], child
    heap[u64(at)] = last
    return least


@kernel
def _reprice(graph: ResidualArrays, prices: Prices) -> int:
    """Dijkstra's search from the excess, until it has met every deficit. Returns the work.

    Most arcs have a reduced cost of 0, and their heads skip the heap.
    """
    first, arcs, excess = graph
    cost, potential, distance, queue, heap, _ = prices
    start = end = size = deficits = level = 0
    for v in range(len(excess)):
        distance[v] = 0 if excess[v] > 0 else _FAR
        queue[u64(end)] = v
        end, deficits = end + (excess[v] > 0), deficits + (excess[v] < 0)
    work = len(excess) // 4
    while deficits and (start < end or size):
        if start == end:
            size -= 1
            entry = _take_least(heap, size)
            if entry >> 32 != distance[u32(entry)]:
                continue
            level, queue[u64(end)], end = entry >> 32, u32(entry), end + 1
        u, start = queue[u64(start)], start + 1
        deficits -= excess[u] < 0
        work += 4 + i64(first[u + 1]) - i64(first[u])
        for a in range(first[u], first[u + 1]):
            v = arcs[a].head
            offered = level + cost[a] + potential[u] - potential[v]
            if (arcs[a].residual > 0) & (offered < distance[v]):
                distance[v] = offered
                if offered == level:
                    queue[u64(end)], end = v, end + 1
                else:
                    _add(heap, size, offered << 32 | v)
                    size += 1
    for i in range(start):
        potential[queue[i]] += distance[queue[i]] - level
    return work


@kernel
def _sweep(graph: ResidualArrays, prices: Prices, budget: int) -> tuple[int, int]:
    """Search back from each deficit, depth first, along arcs of reduced cost 0, and fill the paths found.

    A vertex tries each arc once, so a path may be missed; the next sweep finds it. Returns the work, and the
    number of paths.
    """
    first, arcs, excess = graph
    cost, potential, current, path, _, on_path = prices
    for v in range(len(excess)):
        current[v], on_path[v] = first[v], False
    work, paths = len(excess) // 4, 0
    for goal in range(len(excess)):
        v, depth = u32(goal), 0
        while excess[goal] < 0:
            on_path[v] = True
            if excess[v] > 0:
                amount, kept = min(excess[v], -excess[goal]), depth
                for i in range(depth):
                    amount = min(amount, arcs[path[i]].reverse)
                for i in range(depth - 1, -1, -1):
                    push(arcs, path[i], -amount)
                    kept = i if arcs[path[i]].reverse == 0 else kept
                excess[v] -= amount
                excess[goal] += amount
                work, paths, kept = work + 2 * depth, paths + 1, kept if excess[goal] else 0
                if work > budget:
                    return work, paths
            else:
                a = current[v]
                while a < first[v + 1]:
                    w = arcs[a].head
                    is_free = (arcs[a].reverse > 0) & (potential[w] - cost[a] == potential[v])
                    if is_free and not on_path[w] and current[w] < first[w + 1]:
                        break
                    a = u32(a + 1)
                work, current[v] = work + 2 + i64(a) - i64(current[v]), a
                if a < first[v + 1]:
                    path[depth], depth, v = a, depth + 1, arcs[a].head
                    continue
                if depth == 0:
                    break
                kept = depth - 1
            while depth > kept:
                on_path[v], depth = False, depth - 1
                v = arcs[arcs[path[depth]].mate].head
        on_path[goal] = False
    return work, paths


class _Router:
    """The problem of both sides. Only rank 0 has any vertices."""

    def __init__(self, ends: tuple, capacities: np.ndarray, excess: np.ndarray) -> None:
        size, count = len(excess), 2 * len(capacities)
        self.graph = ResidualArrays(
            np.zeros(size + 1, np.uint32), np.empty(count, arc_type(np.int64)), excess
        )
        self.prices = Prices(
            np.empty(count, np.int8),
            np.zeros(size, np.int64),
            np.empty(size, np.uint32),
            np.empty(size + 1, np.uint32),
            np.empty(count + 1, np.int64),  # Only the pages that are written take memory.
            np.empty(size, np.bool_),
        )
        self._own, self.work = np.empty(len(capacities), np.uint32), 0
        _link(self.graph, ends, capacities, self.prices.cost, self._own)

    def flow(self) -> np.ndarray:
        return self.graph.arcs["reverse"][self._own]

    def restore(self, flow: np.ndarray, excess: np.ndarray, potential: np.ndarray) -> None:
        arcs, own = self.graph.arcs, self._own
        mates = arcs["mate"][own]
        arcs["residual"][own] = arcs["reverse"][mates] = arcs["residual"][own] - flow
        arcs["reverse"][own] = arcs["residual"][mates] = flow
        self.graph.excess[:], self.prices.potential[:] = excess, potential

    def steps(self, control: Control) -> Generator[None, None, bool]:
        """Returns whether the flow is sure to have the fewest hops."""
        graph, most = self.graph, MOST_PASSES * self.graph.size + SPARE_WORK
        while self.work < most and graph.excess.any():
            self.work += _reprice(graph, self.prices)
            paths = 2
            while paths > 1 and self.work < most:  # After a lone path, another sweep would seldom find one.
                work, paths = _sweep(graph, self.prices, 4 * graph.size)
                self.work += work
                control.advance(self.work)
                yield
        if self.work >= most:
            yield from ResidualGraph(graph).solve([Attempt("push-relabel")], STEP)
        return self.work < most


def shorten(
    world: World, problem: FlowProblem, solution: Solution, settings: FlowSettings, control: Control
) -> tuple[np.ndarray, bool]:
    """Another maximum flow on this rank's arcs, and whether it is sure to have the fewest hops.

    Collective.
    """
    assert solution.cut.flows is not None
    world.reserve(solution.cut.flows.nbytes, "shortening the paths")
    flow, cut, stage = solution.cut.flows.copy(), solution.rows, settings.substage("shortening").stage
    if not 0 < (value := integer_sum(world, flow[cut])) <= INFINITE:
        return flow, value == 0
    control.phase("shortening the paths", unit="arcs")
    saved = control.resume(stage)
    rows, sides, cut_ends = _both_sides(world, problem, solution, settings.memory_limit)
    reach, near = within_reach(
        world, sides, flow[rows], settings.memory_limit, saved.values["reach"] if saved else None
    )
    rows, sides = rows[near], _some_arcs(sides, near)

    tails, heads, capacities = in_order(world, sides.vertices, sides.tails, sides.heads, sides.capacities)
    roots = np.array([problem.sources[0], problem.sinks[0]] * world.is_root, np.uint32)
    named, tails, heads, cut_ends, roots = gather_ends(world, sides.vertices, tails, heads, cut_ends, roots)
    excess = np.zeros(len(named), np.int64)
    excess[roots] = value
    np.subtract.at(excess, cut_ends, world.gatherv(np.tile(flow[cut], 2)))
    router = _Router((tails, heads), world.gatherv(capacities), excess)
    del tails, heads, capacities
    if saved:
        columns = (
            saved.tables["arcs"]["flow"],
            *(saved.tables["vertices"][n] for n in ("excess", "potential")),
        )
        router.restore(*map(world.gatherv, columns))
        router.work = saved.values["work"]

    def state(found: np.ndarray, potential: np.ndarray, work: int) -> State:
        tables = {"arcs": {"flow": found}, "vertices": {"excess": excess, "potential": potential}}
        return State({"reach": reach, "work": world.broadcast(work)}, tables)

    def so_far() -> tuple[np.ndarray, np.ndarray, int]:
        return router.flow(), router.prices.potential, router.work

    is_least = run_on_root(world, control, stage, router.steps(control), lambda: state(*so_far()))
    found, potential, work = so_far()
    control.complete(stage, partial(state, found, potential, work))
    flow[:] = 0
    flow[cut], flow[rows] = solution.capacities[cut], from_saved(world, sides, found)
    return flow, is_least and reach == WHOLE


def _some_arcs(problem: FlowProblem, rows: np.ndarray | slice) -> FlowProblem:
    columns = {name: getattr(problem, name)[rows] for name in ("tails", "heads", "capacities")}
    return replace(problem, **columns)


def _both_sides(
    world: World, problem: FlowProblem, solution: Solution, memory_limit: int
) -> tuple[np.ndarray, FlowProblem, np.ndarray]:
    """The rows of the arcs within a side, those arcs as they lead away from the roots, and the cut's ends."""
    side, ends = solution.cut.source_side, (problem.tails, problem.heads)
    ahead, behind = (
        arcs_from(world, problem.vertices, *ends, members, memory_limit, staying=True)
        for members in (side, ~side)
    )
    world.reserve(52 * (len(ahead) + len(behind)) + 24 * len(solution.rows), "shortening the paths")
    rows = np.concatenate([ahead, behind])
    tails, heads = (np.concatenate([one[ahead], other[behind]]) for one, other in (ends, ends[::-1]))
    cut_ends = np.concatenate([column[solution.rows] for column in ends])
    useful = (tails != heads) & (solution.capacities[rows] > 0)
    for terminals in (problem.sources, problem.sinks):
        useful &= ~np.isin(heads, terminals)
    problem.merge_terminals(tails)
    problem.merge_terminals(cut_ends)
    sides = replace(problem, tails=tails, heads=heads, capacities=solution.capacities[rows])
    return rows[useful], _some_arcs(sides, useful), cut_ends
