"""The peeling engine.

At level k, remove every vertex whose remaining degree is at most k and tell its neighbours. Repeat until no
rank has such a vertex, then move to the smallest remaining degree. A vertex's core is its level.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from mpiapp.control import Control
from mpiapp.cores.kernels import UNTIMED, absorb, cascade
from mpiapp.cores.remainder import Remainder
from mpiapp.cores.state import CLOCK, HEAD, NEVER, WORK, Peel, start_level, start_peel
from mpiapp.shards.adjacency import Adjacency

#: Arcs that a rank visits between two chances to report progress or to pause.
SLICE_ARCS = 1 << 24
#: Every so many supersteps, ranks check whether these have become too thin to be worth their latency.
REVIEW_EVERY = 128
#: A superstep's latency is worth about this many arcs of local work.
_LATENCY_ARCS = 4096


@dataclass
class Levels:
    """Which levels a peel visits, and how far it has come."""

    #: Levels are one less than the multiples of `step`: above 1, a core is only found to within a step.
    step: int = 1
    #: The last level. Vertices that outlast it keep the core -1.
    last: int = NEVER - 1
    current: int = -1
    clock: int = 0


@dataclass
class Peeler:
    control: Control
    memory_limit: int
    timing: int = UNTIMED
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
        counters[CLOCK] = levels.clock
        while True:
            cascade(peel, weights, level, self.timing, together, SLICE_ARCS, counts, leaving)
            messages = world.exchange(leaving, counts, arriving)[0]
            votes[0] = -absorb(remaining, queue, counters, messages, level)
            votes[1] = counters[CLOCK]
            if counters[WORK]:
                control.worked()
            votes[2] = control.wants_pause()
            lowest, clock, pausing = world.end_superstep(votes).tolist()
            if -lowest > level:
                level, clock = (-lowest // levels.step + 1) * levels.step - 1, 0
                if level > levels.last:
                    return True
                start_level(counters)
                control.advance(int(counters[HEAD]) * (world.size if together else 1))
            counters[CLOCK] = clock
            levels.current, levels.clock = level, clock
            if pausing:
                pause()
            if together and review.too_thin():
                return False


class _Review:
    """Gives up on the network once thin supersteps have cost about as much as gathering the rest would."""

    def __init__(self, shard: Adjacency, peel: Peel, memory_limit: int) -> None:
        self._shard, self._counters, self._memory_limit = shard, peel.counters, memory_limit
        self._steps = self._thin_steps = self._done = 0

    def too_thin(self) -> bool:
        self._steps += 1
        if self._steps % REVIEW_EVERY:
            return False
        shard = self._shard
        whole = len(shard.neighbours) + shard.size
        work = np.array([self._counters[WORK], whole, shard.size - self._counters[HEAD]])
        done, whole, vertices = shard.world.reduce(work).tolist()
        if done - self._done < REVIEW_EVERY * _LATENCY_ARCS // 8:
            self._thin_steps += REVIEW_EVERY
        self._done, left = done, whole - done
        fits = Remainder.bytes_needed(shard, vertices, left, whole) <= self._memory_limit
        return fits and self._thin_steps * _LATENCY_ARCS * 4 > left
