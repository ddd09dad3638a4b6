"""What a rank knows during a peel."""

from typing import NamedTuple

import numpy as np

from mpiapp.shards.adjacency import Adjacency

#: Above every degree.
NEVER = int(np.iinfo(np.int64).max)

#: A list of at most so many neighbours is copied as one cache line.
SHORT_LIST = 16

# Entries of `Peel.counters`.
HEAD = 0  # queue[:HEAD] are removed
TAIL = 1  # queue[HEAD:TAIL] are at or below the level, and wait to be removed
LIVE = 2  # the length of `live` when the level began
SCANNED = 3  # so many of those have been looked at since
KEPT = 4  # and so many were above the level: they are now live[:KEPT]
LOWEST = 5  # once all are scanned: no vertex outside the queue has a smaller remaining degree
ROUND = 6  # the round, within the level, of the next removal
WORK = 7  # arcs and vertices visited


class Peel(NamedTuple):
    offsets: np.ndarray
    neighbours: np.ndarray
    ghosts: np.ndarray
    #: Own vertices: the degree, less what removed neighbours took. Once removed, less than any such value.
    #: Ghosts: minus what they have lost since their owner was last told.
    remaining: np.ndarray
    #: The level at which a vertex was removed; -1 until then.
    core: np.ndarray
    #: The round, within its level, in which a vertex was removed. Removals that it heard of came earlier.
    rounds: np.ndarray
    #: Includes every vertex that is still above the level.
    live: np.ndarray
    #: Each own vertex enters once. It has a spare entry, which lets a kernel write without branching.
    queue: np.ndarray
    #: A bit for each local number that has lost something, padded. Only the ghosts' are read.
    touched: np.ndarray
    #: Room for the neighbours of many removed vertices.
    batch: np.ndarray
    counters: np.ndarray


def start_peel(
    shard: Adjacency, degrees: np.ndarray, core: np.ndarray | None = None, rounds: np.ndarray | None = None
) -> Peel:
    """The state before the first level or, given `core` and `rounds`, with some vertices already removed."""
    dtype = np.int32 if shard.weights is None else np.int64
    # A superstep's messages have two numbers for each ghost, and may have two for each own vertex.
    width, is_shared = np.dtype(dtype).itemsize, len(shard.ghosts) > 0
    shard.world.reserve(width * (shard.span * (1 + 2 * is_shared) + shard.size) + 16 * shard.size, "peeling")
    remaining = np.zeros(shard.span, dtype)
    remaining[: shard.size] = degrees
    if core is None or rounds is None:
        core, rounds = np.full(shard.size, -1, dtype), np.zeros(shard.size, np.int64)
        live = np.arange(shard.size, dtype=np.uint32)
    else:
        live = np.flatnonzero(core < 0).astype(np.uint32)
    counters = np.zeros(8, np.int64)
    counters[[HEAD, TAIL]], counters[KEPT] = shard.size - len(live), len(live)
    return Peel(
        shard.offsets,
        shard.neighbours,
        shard.ghosts,
        remaining,
        core.astype(dtype, copy=False),
        rounds,
        live,
        np.empty(shard.size + 1, np.uint32),
        np.zeros(shard.span // 64 + 65, np.uint64),
        np.empty(64 * SHORT_LIST, np.uint32),
        counters,
    )


def start_level(counters: np.ndarray) -> None:
    """Have the live vertices scanned again."""
    counters[LIVE] = counters[KEPT]
    counters[SCANNED] = counters[KEPT] = 0
    counters[LOWEST] = NEVER


def level_for(degree: int, step: int) -> int:
    """The first level that removes a vertex of this degree. Levels are one less than multiples of `step`."""
    return (degree // step + 1) * step - 1
