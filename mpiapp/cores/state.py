"""What a rank knows during a peel."""

from typing import NamedTuple

import numpy as np

from mpiapp.shards.adjacency import Adjacency

#: Above every degree.
NEVER = int(np.iinfo(np.int64).max)

# Entries of `Peel.counters`.
HEAD = 0  # queue[:HEAD] are removed
TAIL = 1  # queue[HEAD:TAIL] are at or below the level, and wait to be removed
LIVE = 2  # the length of `live`
LOWEST = 3  # no vertex outside the queue has a smaller remaining degree
CLOCK = 4  # the next stamp
WORK = 5  # arcs and vertices visited


class Peel(NamedTuple):
    offsets: np.ndarray
    neighbours: np.ndarray
    ghosts: np.ndarray
    #: Own vertices: the degree, less what removed neighbours took. Without weights it is never negative.
    #: Ghosts: minus what they have lost since their owner was last told.
    remaining: np.ndarray
    #: The level at which a vertex was removed; -1 until then.
    core: np.ndarray
    #: When, within its level, a vertex was removed. A removal that it had heard of has a smaller stamp.
    stamp: np.ndarray
    #: Includes every vertex that is still above the level.
    live: np.ndarray
    #: Each own vertex enters once. Like `touched`, it has a spare entry for kernels to write to.
    queue: np.ndarray
    #: The ghosts that have lost something.
    touched: np.ndarray
    cursors: np.ndarray
    counters: np.ndarray


def start_peel(
    shard: Adjacency, degrees: np.ndarray, core: np.ndarray | None = None, stamp: np.ndarray | None = None
) -> Peel:
    """The state before the first level or, given `core` and `stamp`, with some vertices already removed."""
    dtype = np.int32 if shard.weights is None else np.int64
    remaining = np.zeros(shard.span, dtype)
    remaining[: shard.size] = degrees
    if core is None or stamp is None:
        core, stamp = np.full(shard.size, -1, dtype), np.zeros(shard.size, np.int64)
        live = np.arange(shard.size, dtype=np.uint32)
    else:
        live = np.flatnonzero(core < 0).astype(np.uint32)
    counters = np.zeros(6, np.int64)
    counters[[HEAD, TAIL]], counters[LIVE] = shard.size - len(live), len(live)
    return Peel(
        shard.offsets,
        shard.neighbours,
        shard.ghosts,
        remaining,
        core.astype(dtype, copy=False),
        stamp,
        live,
        np.empty(shard.size + 1, np.uint32),
        np.empty(len(shard.ghosts) + 1, np.uint32),
        np.empty(shard.world.size, np.int64),
        counters,
    )
