"""Choosing a partition from the graph's structure."""

import numpy as np

from mpiapp.bsp import World
from mpiapp.shards.partition import Partition

_SAMPLES = 20_000


def choose_partition(
    world: World, name: str, vertices: int, blocks: list[tuple[np.ndarray, np.ndarray]]
) -> Partition:
    """The partition named or, for `auto`, one to suit this rank's blocks of tails and heads. Collective.

    Runs of ids are kept together if that balances the arcs and cuts under half as many as a hash would.
    """
    runs = Partition("block", vertices, world.size)
    if name != "auto":
        return Partition(name, vertices, world.size)
    stride = max(1, world.total(sum(len(tails) for tails, _ in blocks)) // (_SAMPLES * world.size)) | 1
    ends = [runs.locate(np.concatenate([block[end][::stride] for block in blocks]))[0] for end in (0, 1)]
    load = world.reduce(np.bincount(np.concatenate(ends), minlength=world.size))
    crossing = world.total(np.count_nonzero(ends[0] != ends[1]))
    local = 2 * crossing <= 0.5 * (1 - 1 / world.size) * load.sum()
    return runs if local and load.max() <= 1.3 * load.mean() else Partition("even", vertices, world.size)
