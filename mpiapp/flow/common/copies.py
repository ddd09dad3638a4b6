"""A residual graph of a whole instance on each of the first ranks, which share the work of building it."""

import numpy as np

from mpiapp.bsp import World
from mpiapp.flow.common.instance import Instance
from mpiapp.flow.problem import Arcs
from mpiapp.flow.residual import build
from mpiapp.flow.residual.graph import ResidualGraph


def build_copies(world: World, instance: Instance, copies: int) -> ResidualGraph | None:
    """None on the ranks from `copies` on. Collective.

    Each of a few ranks sorts a part of the arcs into lists, which take half the bytes of the arcs. Only the
    last step, which links the lists, is done for each copy: sending its outcome would cost as much.
    """
    parts, own = min(world.size, max(2, copies)), instance.all_vertices()
    blocks, is_sorter, has_copy = [instance.arcs], world.rank < parts, world.rank < copies
    if parts < world.size:
        rows = slice(0) if is_sorter else slice(None)
        blocks.append(Arcs(*(world.gatherv(column[rows], world.rank % parts) for column in instance.arcs)))
    if not is_sorter:
        blocks, own = blocks[1:], own._replace(high=0)
    ends, excess, bits, _ = build.count(blocks, own)
    lengths, all_bits = zip(*world.allgather((int(ends[-1]), bits)), strict=True)
    entries = build.empty_entries(sum(lengths) if has_copy else ends[-1], max(all_bits))
    build.group(blocks, own, ends, entries)

    # A rank's own lists come first among its entries, and then those of the ranks before it, in a ring.
    starts, filled = np.empty((parts if has_copy else 1, len(ends)), np.uint32), lengths[world.rank]
    starts[0], own_entries = ends, entries[:filled].view(np.uint8)
    others = np.zeros(len(excess), excess.dtype)
    for shift in range(1, parts):
        target, row = (world.rank + shift) % parts, starts[shift] if has_copy else None
        sent = slice(None) if is_sorter and target < copies else slice(0)
        arrived = world.gatherv(own_entries[sent], target, entries[filled:].view(np.uint8))
        world.gatherv(ends[sent], target, row)
        more = world.gatherv(excess[sent], target)
        if has_copy:
            starts[shift] += np.uint32(filled)
            others += more
            filled += len(arrived) // entries.itemsize
    return ResidualGraph(build.link(starts, entries, excess + others)) if has_copy else None
