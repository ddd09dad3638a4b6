"""Whether runs of consecutive vertices make good shards, judged from a sample of the arcs."""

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


def is_balanced(ends: np.ndarray) -> bool:
    """Whether no rank's run has over 30% more than its share of the arcs' ends."""
    return bool(ends.max() <= 1.3 * ends.mean())


def choose_partition(
    world: World, name: str, vertices: int, blocks: list[tuple[np.ndarray, np.ndarray]]
) -> Partition:
    """The partition named or, for `auto`, one to suit this rank's blocks of tails and heads. Collective.

    Runs of ids are kept together if that balances the arcs and cuts under half as many as a hash would.
    """
    if name == "auto" and world.size == 1:
        name = "block"
    elif name == "auto":
        share = _SAMPLES * world.size / max(1, world.total(sum(len(tails) for tails, _ in blocks)))
        picked = [
            np.array([ends[sample_rows(len(ends), int(len(ends) * share) + 1)] for ends in b]) for b in blocks
        ]
        owners = owners_of(Partition("block", vertices, world.size).starts, np.hstack(picked))
        ends = world.reduce(np.bincount(owners.ravel(), minlength=world.size))
        is_local = (
            4 * world.total(np.count_nonzero(owners[0] != owners[1])) <= (1 - 1 / world.size) * ends.sum()
        )
        name = "block" if is_local and is_balanced(ends) else "even"
    return Partition(name, vertices, world.size)
