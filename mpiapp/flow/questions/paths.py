"""A flow without cycles as paths from the sources to the sinks."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from mpiapp.control import Control
from mpiapp.flow import plan
from mpiapp.flow.flows.order import in_order
from mpiapp.flow.network import Network
from mpiapp.flow.questions.root import gather_ends, run_on_root
from mpiapp.jit import kernel
from mpiapp.shards.answer import Answer
from mpiapp.shards.directory import Directory
from mpiapp.shards.fixed_point import Scale
from mpiapp.shards.transfer import own_vertices, respread

#: On rank 0, for an arc that carries flow and for a row of /paths; then for a row, on the rank that names it.
_BYTES_AN_ARC, _BYTES_LISTED, _BYTES_NAMED = 96, 20, 32


class Walk(NamedTuple):
    """Arcs sorted by tail, and the paths found so far. Each path empties an arc, so they are no more."""

    first: np.ndarray
    heads: np.ndarray
    #: What is left on each arc, and each vertex's first arc that may have some.
    flow: np.ndarray
    current: np.ndarray
    #: For each path: its flow, and its number of vertices.
    amounts: np.ndarray
    lengths: np.ndarray


@kernel
def _follow(
    walk: Walk,
    sources: np.ndarray,
    places: np.ndarray,
    listed: np.ndarray,
    cursor: tuple[int, int],
    budget: int,
) -> tuple[int, int]:
    """Take out path after path. A sink is a vertex that no arc leaves.

    The cursor is the source and the path that come next. Given `places`, a path is `listed` from its own on.
    """
    first, heads, flow, current, amounts, lengths = walk
    source, path = cursor
    while source < len(sources) and budget > 0:
        start = v = sources[source]
        if current[v] == first[v + 1]:
            source += 1
            continue
        amount, length = flow[current[v]], 1
        while first[v] < first[v + 1]:
            amount, length, v = min(amount, flow[current[v]]), length + 1, heads[current[v]]
        v = start
        for i in range(length):
            if len(places):
                listed[places[path] + i] = v
            if i < length - 1:
                arc = current[v]
                flow[arc] -= amount
                current[v] += flow[arc] == 0
                v = heads[arc]
        amounts[path], lengths[path] = amount, length
        path, budget = path + 1, budget - length
    return source, path


def as_paths(
    directory: Directory,
    network: Network,
    flow: np.ndarray,
    scale: Scale,
    control: Control,
) -> Answer:
    """`flow` is in integers, on the input arcs. None enters a source or leaves a sink. Collective."""
    world, rows = directory.world, np.flatnonzero(flow)
    control.phase("listing the paths", unit="paths")
    need = _BYTES_AN_ARC * world.total(len(rows))
    world.reserve(need if world.is_root else 16 * len(rows), "listing the paths", spreads=False)
    tails, heads, flow = in_order(
        world, directory.count, network.tails[rows], network.heads[rows], flow[rows]
    )
    world.reserve(need * world.is_root, "listing the paths", spreads=False)
    named, tails, heads = gather_ends(world, directory.count, tails, heads)
    flow, first = world.gatherv(flow), np.searchsorted(tails, np.arange(len(named) + 1))
    sources = np.setdiff1d(tails, heads).astype(np.uint32)
    amounts, lengths = np.empty((2, len(flow)), np.int64)

    def walk(places: np.ndarray, listed: np.ndarray) -> Generator[None, None, int]:
        state, cursor = Walk(first, heads, flow.copy(), first.copy(), amounts, lengths), (0, 0)
        while (cursor := _follow(state, sources, places, listed, cursor, plan.STEP))[0] < len(sources):
            control.advance(cursor[1])
            yield
        return cursor[1]

    # The first walk only measures the paths. The second then writes each in its place.
    count = run_on_root(world, control, "paths", walk(lengths[:0], named[:0]))
    order = np.argsort(lengths[:count], kind="stable")
    sizes = lengths[order]
    total = world.total(sizes.sum())
    need = _BYTES_LISTED * total * world.is_root + _BYTES_NAMED * total // world.size
    world.reserve(need + 24 * len(order), f"listing {count:,} paths, in {total:,} rows,", spreads=False)
    places, listed = np.empty_like(order), np.empty(sizes.sum(), np.uint32)
    places[order] = np.cumsum(sizes) - sizes
    run_on_root(world, control, "paths", walk(places, listed))

    share, carried = len(own_vertices(world, total)), amounts[order]
    carried = carried if network.problem.capacities.dtype == np.int64 else scale.floats(carried)
    table = {"path": respread(world, np.repeat(np.arange(1, len(order) + 1), sizes), share)}
    table |= directory.name(vertex=respread(world, named[listed], share))
    table["flow"] = respread(world, np.repeat(carried, sizes), share)
    return Answer({"paths": count}, {"paths": table})
