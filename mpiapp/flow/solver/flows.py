"""From solved shards to a feasible maximum flow on the problem's own arcs."""

import numpy as np

from mpiapp.bsp import Route
from mpiapp.flow.solver.instance import Instance, owner_of, to_owners
from mpiapp.flow.solver.local.build import Window, build, is_inner
from mpiapp.flow.solver.local.network import Arcs, Network, join
from mpiapp.flow.solver.sharded import Shard
from mpiapp.jit import i64, kernel, prefetch, u32, u64

_BATCH = 64


def maximum_flow(shard: Shard, original: Instance, source_side: np.ndarray) -> np.ndarray:
    """The flow on each of this rank's arcs of `original`, which has the shards' vertices. Collective."""
    supply = _supply(shard, original)
    for flipped in (shard.part.flipped, not shard.part.flipped):
        shard.part.face(flipped)
        _return_surplus(shard, -supply if flipped else supply, source_side != flipped)
    shard.part.face(False)
    world, window = shard.job.world, original.window(shard.starts, shard.job.world.rank)
    flows, done = np.empty(len(original.arcs.tails), np.int64), 0
    for block in original.blocks(world):
        owners = np.empty(len(block.tails), np.uint32)
        _find_keepers(block, window, shard.starts, owners)
        route = Route(world, owners)
        asked = Arcs(*map(route.send, block))
        shard.ghosts.localise(asked, window)
        pairs, spans = np.empty((2, len(asked.tails)), np.uint32)
        _find_pairs(shard.part.network, shard.ghosts.local, asked, pairs, spans)
        _deal_out(shard.part.network, shard.ghosts.local, asked, pairs)
        flows[done : done + len(owners)] = route.reply(asked.capacities)
        done += len(owners)
    return flows


def _supply(shard: Shard, original: Instance) -> np.ndarray:
    """Each owned vertex's excess before any push."""
    world, source, sink = shard.job.world, original.source, original.sink
    arcs = [b.take(np.flatnonzero((b.tails == source) | (b.heads == sink))) for b in original.blocks(world)]
    blocks = to_owners(world, Instance(original.vertices, join(arcs), source, sink), shard.starts)
    return build(blocks, original.window(shard.starts, world.rank))[0].excess


def _return_surplus(shard: Shard, supply: np.ndarray, side: np.ndarray) -> None:
    """On the side that has the excess, leave no vertex more than its own arcs from the terminal brought.

    The surplus came from vertices that now have less, so it can all go back there; none can cross the cut.
    """
    job, part = shard.job, shard.part
    loan = np.zeros(len(part.network.excess), np.int64)
    loan[: part.owned] = -np.where(side, np.maximum(supply, 0), part.network.excess[: part.owned])
    part.lend(loan)
    shard.drain_inside(job.run["kernel"], ~side)
    if job.world.any((part.network.excess > 0).any()):
        shard.drain()
    part.lend(0)


@kernel
def _find_keepers(block: Arcs, window: Window, starts: np.ndarray, owners: np.ndarray) -> None:
    for i in range(len(owners)):
        owners[i] = owner_of(starts, block.heads[i] if block.tails[i] == window.source else block.tails[i])


@kernel
def _find_pairs(network: Network, window: Window, block: Arcs, pairs: np.ndarray, spans: np.ndarray) -> None:
    """For each inner arc, the network's arc from its higher end to its lower one.

    A batch of binary searches goes in step, so that their cache misses overlap.
    """
    first, arcs, _ = network
    tails, heads, capacities = block
    for start in range(0, len(tails), _BATCH):
        end, longest = min(start + _BATCH, len(tails)), 0
        for i in range(u64(start), u64(end)):
            higher = max(tails[i], heads[i])
            pairs[i] = spans[i] = 0
            if is_inner(window, tails[i], heads[i]) and capacities[i] > 0:
                pairs[i], spans[i] = first[higher], first[higher + 1] - first[higher]
            longest = max(longest, i64(spans[i]))
        while longest > 1:
            longest -= longest >> 1
            for i in range(u64(start), u64(end)):
                half = spans[i] >> 1
                pairs[i] += half * (arcs[u32(pairs[i] + half)].head <= min(tails[i], heads[i]))
                spans[i] -= half
                prefetch(arcs, pairs[i] + (spans[i] >> 1))


@kernel
def _deal_out(network: Network, window: Window, block: Arcs, pairs: np.ndarray) -> None:
    """Turn capacities into flows: each arc in turn takes what it can of its pair's unused capacity."""
    _, arcs, excess = network
    tails, heads, capacities = block
    for i in range(len(tails)):
        u, v, capacity = tails[i], heads[i], capacities[i]
        unused = capacity
        if is_inner(window, u, v):
            if capacity > 0:
                arc = arcs[pairs[i]]
                unused = min(capacity, arc.residual if u > v else arc.reverse)
                arc.residual -= unused if u > v else 0
                arc.reverse -= 0 if u > v else unused
        elif u == window.source and v == window.sink:
            unused = 0
        elif u == window.source and v != u:
            unused = min(capacity, max(excess[v], 0))
            excess[v] -= unused
        elif v == window.sink and v != u:
            unused = min(capacity, max(-excess[u], 0))
            excess[u] += unused
        capacities[i] = capacity - unused
