"""From a solved residual graph to a feasible maximum flow on the problem's own arcs.

A solved graph holds a pseudoflow: excess is stranded on the source side, and deficits on the sink side. Both
are sent back to the terminal arcs that they came from, as in the second phase of push-relabel. The net flow
between each two neighbours is then shared out among the input arcs that were merged there.
"""

import numpy as np

from mpiapp.bsp import Route
from mpiapp.flow.common.instance import Instance, to_owners
from mpiapp.flow.plan import VERTEX_BYTES
from mpiapp.flow.problem import FORWARD, Arcs, join_arcs
from mpiapp.flow.residual.arrays import ResidualArrays
from mpiapp.flow.residual.build import VertexRange, build, is_inner
from mpiapp.flow.residual.changes import find_arcs
from mpiapp.flow.residual.schedule import Attempt
from mpiapp.flow.sharded.shard import Shard
from mpiapp.jit import kernel
from mpiapp.shards.locality import owners_of

_PURPOSE = "a flow for every arc"


def recover_flows(shard: Shard, original: Instance, source_side: np.ndarray) -> np.ndarray:
    """The flow on each of this rank's arcs of `original`, which has the shards' vertices. Collective."""
    graph, world, span = shard.graph, shard.context.world, shard.ghosts.span
    shard.ghosts.apart = original.source, original.sink  # a resumed instance has other numbers for them
    supply = _supply(shard, original)
    for direction in (graph.direction, -graph.direction):
        graph.set_direction(direction)
        _return_surplus(shard, direction * supply, source_side if direction == FORWARD else ~source_side)
    graph.set_direction(FORWARD)
    world.reserve(8 * len(original.arcs.tails), _PURPOSE)
    flows, done = np.empty(len(original.arcs.tails), np.int64), 0
    for block in original.blocks(world):
        # An arc is with the owner of its tail, or of its head if the tail is the source.
        keepers = np.where(block.tails == original.source, block.heads, block.tails)
        route = Route(world, owners_of(shard.starts, keepers))
        asked = Arcs(*map(route.send, block))
        shard.ghosts.localise(asked.tails, asked.heads)
        merged = find_arcs(graph.arrays, asked.tails, asked.heads)
        _share_out(graph.arrays, VertexRange(0, span, span, span + 1), asked, merged)
        flows[done : done + len(keepers)] = route.reply(asked.capacities)
        done += len(keepers)
    return flows


def _supply(shard: Shard, original: Instance) -> np.ndarray:
    """Each owned vertex's excess before any push."""
    world, source, sink = shard.context.world, original.source, original.sink
    tails, heads, _ = original.arcs
    world.reserve(16 * (np.count_nonzero(tails == source) + np.count_nonzero(heads == sink)), _PURPOSE)
    arcs = [b.take(np.flatnonzero((b.tails == source) | (b.heads == sink))) for b in original.blocks(world)]
    owned, terminal = shard.graph.owned, sum(len(block.tails) for block in arcs)
    world.reserve(
        16 * terminal + 16 * min(world.total(terminal), 2 * owned) * (world.size > 1) + 32 * owned, _PURPOSE
    )
    blocks = to_owners(world, Instance(original.vertices, join_arcs(arcs), source, sink), shard.starts)
    return build(blocks, original.run_of(shard.starts, world.rank))[0].excess


def _return_surplus(shard: Shard, supply: np.ndarray, side: np.ndarray) -> None:
    """On the side that has the excess, leave no vertex more than its own arcs from the terminal brought.

    The surplus came from vertices that now have less, so it can all go back there; none can cross the cut.
    """
    graph, excess = shard.graph, shard.graph.arrays.excess
    shard.context.world.reserve(VERTEX_BYTES * len(excess), _PURPOSE)
    graph.set_boundary_excess(
        -np.where(side, np.maximum(supply, 0), excess[: graph.owned]), slice(graph.owned)
    )
    shard.solve_inside([Attempt("pseudoflow")], ~side)
    if shard.context.world.any((excess > 0).any()):
        shard.solve()
    graph.clear_boundary_excess()


@kernel
def _share_out(graph: ResidualArrays, local: VertexRange, block: Arcs, merged: np.ndarray) -> None:
    """Turn capacities into flows: each arc in turn takes what it can of its pair's unused capacity."""
    _, arcs, excess = graph
    tails, heads, capacities = block
    for i in range(len(tails)):
        u, v, capacity = tails[i], heads[i], capacities[i]
        unused = capacity
        if is_inner(local, u, v):
            if capacity == 0:  # the graph may have no such arc
                continue
            unused = min(capacity, arcs[merged[i]].residual)
            arcs[merged[i]].residual -= unused
        elif u == local.source and v == local.sink:
            unused = 0
        elif u == local.source and v != u:
            unused = min(capacity, max(excess[v], 0))
            excess[v] -= unused
        elif v == local.sink and v != u:
            unused = min(capacity, max(-excess[u], 0))
            excess[u] += unused
        capacities[i] = capacity - unused
