"""Measuring an instance for its plan, from a sample of each rank's arcs."""

import numpy as np

from mpiapp.bsp import World
from mpiapp.flow import plan
from mpiapp.flow.common.instance import Instance
from mpiapp.flow.plan import Load, Statistics
from mpiapp.flow.residual.build import NARROW
from mpiapp.shards.locality import is_balanced, owners_of, sample_rows


def measure(world: World, instance: Instance, regions: np.ndarray, held: int, limit: int) -> Statistics:
    """`regions` are the starts of the tree's next level, and `held` the bytes in this rank's lists of arcs.

    Collective. All ranks get the same statistics, and so make the same plan.
    """
    count = len(instance.arcs.tails)
    sample = instance.arcs.take(sample_rows(count))
    weight = count / max(1, len(sample.tails))
    from_terminal, to_terminal = ((ends == instance.source) | (ends == instance.sink) for ends in sample[:2])
    inner, terminal = sample.take(~(from_terminal | to_terminal)), from_terminal != to_terminal
    terminal_ends = np.where(from_terminal, sample.heads, sample.tails)[terminal]

    def load_of(starts: np.ndarray) -> tuple[Load, np.ndarray]:
        """And which of the sample's inner arcs join two runs."""
        tails, heads, terminals = (
            owners_of(starts, ends) for ends in (inner.tails, inner.heads, terminal_ends)
        )
        crossing = tails != heads
        groups = tails[~crossing], np.concatenate([tails[crossing], heads[crossing]]), terminals
        counts = np.array([np.bincount(owners, minlength=world.size) for owners in groups], float)
        leaving = counts.sum(axis=0) * (np.arange(world.size) != world.rank)
        return Load(np.diff(starts), *world.reduce(np.vstack([counts, leaving]) * weight)), crossing

    even = instance.even_runs(world)
    shards, crossing = load_of(even)
    groups = inner.capacities, inner.capacities[crossing], sample.capacities[terminal]
    near = np.abs(inner.tails.astype(np.int64) - inner.heads) <= plan.NEAR_SHARE * instance.vertices
    sums = np.array([*(group.sum(dtype=float) for group in groups), np.count_nonzero(near), len(near)])
    inner_capacity, border_capacity, terminal_capacity, near_arcs, inner_arcs = world.reduce(
        sums * weight
    ).tolist()
    arcs, bytes_held = np.array(world.allgather((count, held))).T
    # Finding the largest capacity takes a pass, which is spared where even wide arcs leave ample room.
    ample = 2 * plan.BALL_COPIES * (plan.WIDE_BYTES * int(arcs.sum()) + plan.VERTEX_BYTES * instance.vertices)
    is_wide = ample + bytes_held.max() <= limit or world.any(
        instance.arcs.capacities.max(initial=0) > NARROW // 8
    )
    return Statistics(
        instance.vertices,
        arcs,
        bytes_held,
        is_wide,
        shards,
        shards if np.array_equal(regions, even) else load_of(regions)[0],
        is_balanced(2 * shards.inner + shards.border),
        inner_capacity,
        border_capacity,
        terminal_capacity,
        near=near_arcs / inner_arcs if inner_arcs else 1,
    )
