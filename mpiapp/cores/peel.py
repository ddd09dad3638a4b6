"""The peeling engine.

At level k, remove every vertex whose remaining degree is at most k and tell its neighbours. Repeat until no
rank has such a vertex, then move to the smallest remaining degree. A vertex's core is its level.

This is the method of Batagelj and Zaversnik, "An O(m) algorithm for cores decomposition of networks" (2003),
with a scan for each level in place of their buckets, so that ranks can work on a level at once.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from mpiapp.control import Control
from mpiapp.cores.kernels import UNORDERED, absorb, cascade
from mpiapp.cores.remainder import Remainder
from mpiapp.cores.state import HEAD, NEVER, ROUND, WORK, Peel, start_level, start_peel
from mpiapp.shards.adjacency import Adjacency
from mpiapp.shards.gathering import gathering_pays

#: Arcs that a rank visits between two chances to report progress or to pause.
SLICE_ARCS = 1 << 24
#: Every so many supersteps, ranks check whether these have become too thin to be worth their latency.
REVIEW_EVERY = 128
#: A superstep is thin if the ranks visit fewer arcs than this in it, on average.
_THIN_ARCS = 512
#: The seconds that it takes to send an arc of the remainder to rank 0.
_GATHER_AN_ARC = 3e-9


@dataclass
class Levels:
    """Which levels a peel visits, and how far it has come."""

    #: Levels are one less than the multiples of `step`: above 1, a core is only found to within a step.
    step: int = 1
    #: The last level. Vertices that outlast it keep the core -1.
    last: int = NEVER - 1
    current: int = -1
    #: The next round of removals within the current level.
    round: int = 0


@dataclass
class Peeler:
    control: Control
    memory_limit: int
    removal_order: int = UNORDERED
    #: Saves the state at a pause. It is called on all ranks, between supersteps.
    pause: Callable[[Peel, Levels], None] = lambda peel, levels: None
    #: What the run should record.
    notes: dict[str, int] = field(default_factory=dict)

    def run(self, shard: Adjacency, peel: Peel, levels: Levels) -> None:
        """Peel to the end. If supersteps stay thin, and what is left fits one rank, finish it there."""
        if not self._supersteps(shard, peel, levels, lambda: self.pause(peel, levels), shard.world.size > 1):
            remainder = Remainder(shard, peel)
            self.notes["finished_on_one_rank"] = remainder.vertices
            rest = start_peel(remainder.shard, remainder.degrees)

            def pause() -> None:
                remainder.hand_back(rest)
                self.pause(peel, levels)

            self._supersteps(remainder.shard, rest, levels, pause, False)
            remainder.hand_back(rest)

    def _supersteps(
        self, shard: Adjacency, peel: Peel, levels: Levels, pause: Callable[[], None], together: bool
    ) -> bool:
        """Returns True at the end of the peel, or False to ask for one rank to finish it."""
        world, control, weights, counters = shard.world, self.control, shard.weights, peel.counters
        remaining, queue = peel.remaining, peel.queue
        counts, votes = np.zeros(world.size, np.int64), np.zeros(3, np.int64)
        leaving = np.empty((len(shard.ghosts), 2), remaining.dtype)
        arriving = np.empty((shard.size, 2), remaining.dtype)
        review = _Review(shard, peel, self.memory_limit)
        level = levels.current
        start_level(counters)
        counters[ROUND] = levels.round
        while True:
            cascade(peel, weights, level, self.removal_order, together, SLICE_ARCS, counts, leaving)
            messages = world.exchange(leaving, counts, arriving)[0]
            # The votes are reduced by their maximum, so the least remaining degree goes in negated.
            votes[0] = -absorb(remaining, queue, counters, messages, level)
            votes[1] = counters[ROUND]
            if counters[WORK]:
                control.worked()
            votes[2] = control.wants_pause()
            lowest, next_round, pausing = world.end_superstep(votes).tolist()
            if -lowest > level:  # No rank has a vertex left at this level.
                level, next_round = (-lowest // levels.step + 1) * levels.step - 1, 0
                if level > levels.last:
                    return True
                start_level(counters)
                control.advance(int(counters[HEAD]) * (world.size if together else 1))
            counters[ROUND] = next_round
            levels.current, levels.round = level, next_round
            if pausing:
                pause()
            if together and review.too_thin():
                return False


class _Review:
    """Counts the thin supersteps, and says when rank 0 should finish the peel alone. Collective."""

    def __init__(self, shard: Adjacency, peel: Peel, memory_limit: int) -> None:
        self._shard, self._counters, self._memory_limit = shard, peel.counters, memory_limit
        self._steps = self._thin_steps = self._done = 0

    def too_thin(self) -> bool:
        self._steps += 1
        if self._steps % REVIEW_EVERY:
            return False
        shard = self._shard
        own = [self._counters[WORK], len(shard.neighbours) + shard.size, shard.size - self._counters[HEAD]]
        done, all_work, vertices = shard.world.reduce(np.array(own)).tolist()
        if done - self._done < REVIEW_EVERY * _THIN_ARCS:
            self._thin_steps += REVIEW_EVERY
        self._done, left = done, all_work - done
        fits = Remainder.bytes_needed(shard, vertices, left, all_work) <= self._memory_limit
        return fits and gathering_pays(self._thin_steps, left, _GATHER_AN_ARC)
