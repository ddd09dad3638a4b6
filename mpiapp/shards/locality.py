"""Whether runs of consecutive vertices make good shards, judged from a sample of the arcs."""

from typing import NamedTuple

import numpy as np

from mpiapp.bsp import World
from mpiapp.jit import inline, u64
from mpiapp.shards.partition import Partition

_SAMPLES = 1 << 14
#: 2^32 over the golden ratio. Its multiples fall evenly, in step with no period of the arcs.
_GOLDEN = 0x9E3779B9


def sample_rows(count: int, most: int = _SAMPLES) -> np.ndarray:
    rows = np.arange(min(count, most))
    return rows if count <= most else ((rows * _GOLDEN & 0xFFFFFFFF) * (count / 2**32)).astype(int)


def owners_of(starts: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    """The rank of each vertex, if rank r has the run from `starts[r]` on. Kernels use `owner_of`."""
    return np.searchsorted(starts, vertices, "right") - 1


@inline
def owner_of(starts: np.ndarray, vertex: int) -> int:
    low, high = 0, len(starts) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if starts[u64(middle)] <= vertex else (low, middle)
    return low


class Locality(NamedTuple):
    #: The ends of arcs in each rank's run, and the arcs that join two runs.
    ends: np.ndarray
    crossing: float

    def suits_runs(self, at_any_cost: bool = False) -> bool:
        """Runs should cut under half as many arcs as a hash would, and give no rank 30% over its share.

        Where a hash is costly, as for a cut, either will do.
        """
        is_local = 2 * self.crossing <= (1 - 1 / len(self.ends)) * self.ends.sum() / 2
        is_balanced = self.ends.max() <= 1.3 * self.ends.mean()
        return bool(is_local or is_balanced if at_any_cost else is_local and is_balanced)


def choose_partition(
    world: World, name: str, vertices: int, blocks: list[tuple[np.ndarray, np.ndarray]]
) -> Partition:
    """The partition named or, for `auto`, one to suit this rank's blocks of tails and heads. Collective."""
    if name == "auto":
        starts = Partition("block", vertices, world.size).starts
        share = _SAMPLES * world.size / max(1, world.total(sum(len(tails) for tails, _ in blocks)))
        picked = [sample_rows(len(tails), int(len(tails) * share) + 1) for tails, _ in blocks]
        tails, heads = (
            owners_of(
                starts, np.concatenate([block[end][rows] for block, rows in zip(blocks, picked, strict=True)])
            )
            for end in (0, 1)
        )
        ends = world.reduce(np.bincount(np.concatenate([tails, heads]), minlength=world.size))
        name = (
            "block" if Locality(ends, world.total(np.count_nonzero(tails != heads))).suits_runs() else "even"
        )
    return Partition(name, vertices, world.size)
