"""Taking the cycles out of a flow.

Lowering the flow all round a cycle changes no vertex's balance. Each rank first cancels the cycles among its
own vertices, which are all of them if the flow fits one rank. Those that cross ranks are cancelled in rounds.
"""

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.flow.problem import Arcs, FlowProblem
from mpiapp.jit import kernel
from mpiapp.shards.gathering import can_gather
from mpiapp.shards.grouping import ByTail
from mpiapp.shards.searches import leads_to_cycle
from mpiapp.shards.transfer import own_vertices, sums_at, values_at

_UNSEEN, _FINISHED = -1, -2


@kernel
def _cancel_within(
    first: np.ndarray,
    heads: np.ndarray,
    flow: np.ndarray,
    start: int,
    current: np.ndarray,
    depth: np.ndarray,
    path: np.ndarray,
) -> None:
    """Search depth first. An arc back into the path closes a cycle, whose narrowest arc is then emptied.

    `depth` is a vertex's place in `path`. Its arcs before `current` are empty, or lead to no cycle here.
    """
    for root in range(len(depth)):
        if depth[root] != _UNSEEN:
            continue
        top, path[0], depth[root] = 0, root, 0
        while top >= 0:
            vertex = path[top]
            arc = current[vertex]
            if arc == first[vertex + 1]:
                depth[vertex] = _FINISHED
                top -= 1
                continue
            head = heads[arc] - start
            if flow[arc] == 0 or head < 0 or head >= len(depth) or depth[head] == _FINISHED:
                current[vertex] += 1
            elif depth[head] == _UNSEEN:
                top += 1
                path[top], depth[head] = head, top
            else:
                narrowest = top
                for i in range(top, depth[head] - 1, -1):
                    if flow[current[path[i]]] <= flow[current[path[narrowest]]]:
                        narrowest = i
                amount = flow[current[path[narrowest]]]
                for i in range(depth[head], top + 1):
                    flow[current[path[i]]] -= amount
                # All roots so far are finished, so these vertices' own turns are still to come.
                for i in range(narrowest + 1, top + 1):
                    depth[path[i]] = _UNSEEN
                top = narrowest


def _cancel_across(world: World, vertices: int, arcs: Arcs, memory_limit: int, control: Control) -> None:
    """Each vertex that leads to a cycle picks one such arc. The picks form disjoint cycles.

    An arc of each is emptied, until none is left. The arcs are with their tails' owners, and have their
    flows in place of capacities.
    """
    tails, heads, flow = arcs
    own, random = own_vertices(world, vertices), np.random.default_rng(world.rank)
    live = np.flatnonzero(flow)
    while True:
        cyclic = leads_to_cycle(world, vertices, tails[live], heads[live], memory_limit, control)
        live = live[values_at(world, vertices, cyclic, heads[live])]
        world.reserve(40 * len(live) + 48 * len(own), "removing cycles")
        shuffled = random.permutation(live)
        pickers, where = np.unique(tails[shuffled] - own.start, return_index=True)
        picks = shuffled[where]
        count, pause = world.end_superstep(np.array([len(picks), control.wants_pause()], np.int64), "sum")
        if not count:
            return
        if pause:
            control.pause("cycles", None)
        # Pointer doubling: after `count` steps or more, a walk is on a cycle, and has been all around it.
        ahead, least = np.zeros(len(own), np.uint32), np.zeros(len(own), np.int64)
        ahead[pickers], least[pickers] = heads[picks], flow[picks]
        for _ in range(int(count - 1).bit_length()):
            least[pickers] = np.minimum(least[pickers], values_at(world, vertices, least, ahead[pickers]))
            ahead[pickers] = values_at(world, vertices, ahead, ahead[pickers])
        on_cycle = sums_at(world, vertices, ahead[pickers])[pickers] > 0
        flow[picks[on_cycle]] -= least[pickers[on_cycle]]
        live = live[flow[live] > 0]


def cancel_cycles(
    world: World, problem: FlowProblem, flows: np.ndarray, memory_limit: int, control: Control
) -> None:
    """Lower `flows`, keeping the value, until there is no cycle and none enters a source or leaves a sink."""
    world.reserve(32 * np.count_nonzero(flows), "removing cycles")
    rows = np.flatnonzero(flows)
    tails, heads = problem.tails[rows], problem.heads[rows]
    # With the sources merged, and the sinks, a path between two of a kind counts as a cycle.
    for ends in (tails, heads):
        problem.merge_terminals(ends)
    gathered = can_gather(world, problem.vertices, len(rows), memory_limit)
    arcs = ByTail(world, problem.vertices, tails, gathered=gathered)
    world.reserve(24 * (len(rows) + arcs.first[-1] + len(arcs.own)), "removing cycles")
    heads, flow = arcs.send(heads), arcs.send(flows[rows])
    depth, path = np.full(len(arcs.own), _UNSEEN, np.int64), np.empty(len(arcs.own), np.int64)
    _cancel_within(arcs.first, heads, flow, arcs.own.start, arcs.first.copy(), depth, path)
    if not gathered:
        _cancel_across(world, problem.vertices, Arcs(arcs.send(tails), heads, flow), memory_limit, control)
    flows[rows] = arcs.reply(flow)
