"""The peeling engine.

At level k, remove every vertex whose remaining degree is at most k and tell its neighbours. Repeat until no
rank has such a vertex, then move to the smallest remaining degree. A vertex's core is its level.

This is the method of Batagelj and Zaversnik, "An O(m) algorithm for cores decomposition of networks" (2003),
with a scan for each level in place of their buckets, so that ranks can work on a level at once.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.cores.kernels import UNORDERED, absorb, cascade
from mpiapp.cores.remainder import Remainder
from mpiapp.cores.state import HEAD, NEVER, ROUND, WORK, Peel, level_for, start_level, start_peel
from mpiapp.shards.adjacency import Adjacency
from mpiapp.shards.buckets import Lists
from mpiapp.shards.gathering import gathering_pays
from mpiapp.shards.locality import sample_rows

#: Arcs that a rank visits between two chances to report progress or to pause.
SLICE_ARCS = 1 << 24
#: A rank that peels alone needs no superstep between levels, but still takes about so many.
LONE_SLICES = 8
#: Arcs. With nothing to save, it takes no slice that is over sooner than the superstep's own steps are.
_LEAST_SLICE = 1 << 14
#: Every so many supersteps, ranks check whether these have become too thin to be worth their latency.
REVIEW_EVERY = 128
#: A superstep is thin if the ranks visit fewer arcs than this in it, on average.
_THIN_ARCS = 512
#: The seconds that it takes to send an arc of the remainder to rank 0.
_GATHER_AN_ARC = 3e-9
#: The same while the shards are built, when no arc has to be left out or renamed.
_GATHER_ALL_AN_ARC = 1e-9
#: Arcs. A smaller graph takes a few milliseconds either way, and is left as it is.
LEAST_GATHERED = 1 << 16
#: The most supersteps that are foreseen. In larger graphs they grow far more slowly than the degrees.
_MOST_FORESEEN = 500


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
    removal_order: int = UNORDERED
    #: Saves the state at a pause. It is called on all ranks, between supersteps.
    pause: Callable[[Peel, Levels], None] = lambda peel, levels: None
    #: What the run should record.
    notes: dict[str, int] = field(default_factory=dict)

    def run(self, shard: Adjacency, peel: Peel, levels: Levels) -> None:
        """Peel to the end. If supersteps are thin, and what is left fits one rank, finish it there."""
        if shard.gathered:
            self.notes["finished_on_one_rank"] = shard.world.total(shard.size)
        if not self._supersteps(shard, peel, levels, partial(self.pause, peel, levels)):
            self._on_one_rank(shard, peel, levels)

    def _on_one_rank(self, shard: Adjacency, peel: Peel, levels: Levels) -> None:
        remainder = Remainder(shard, peel)
        self.notes["finished_on_one_rank"] = remainder.vertices
        rest = start_peel(remainder.shard, remainder.degrees)
        hand_back = partial(remainder.hand_back, rest, with_rounds=self.removal_order != UNORDERED)

        def pause() -> None:
            hand_back()
            self.pause(peel, levels)

        self._supersteps(remainder.shard, rest, levels, pause)
        hand_back()

    def _supersteps(self, shard: Adjacency, peel: Peel, levels: Levels, pause: Callable[[], None]) -> bool:
        """Returns True at the end of the peel, or False to ask for one rank to finish it."""
        world, control, weights, counters = shard.world, self.control, shard.weights, peel.counters
        remaining, queue, together = peel.remaining, peel.queue, world.size > 1 and not shard.gathered
        counts, votes = np.zeros(world.size, np.int64), np.zeros(4, np.int64)
        leaving = np.empty((len(shard.ghosts), 2), remaining.dtype)
        arriving = np.empty((shard.size, 2), remaining.dtype)
        exchange = world.exchange_among(shard.ghosts[:, 0])
        review = _Review(shard, peel)
        level = levels.current
        lone = max(1 + len(shard.neighbours) // LONE_SLICES, 0 if control.may_save else _LEAST_SLICE)
        budget = SLICE_ARCS if together else min(SLICE_ARCS, lone)
        start_level(counters)
        counters[ROUND] = levels.round
        while True:
            course = level, levels.step, levels.last
            level = cascade(peel, weights, course, self.removal_order, together, budget, counts, leaving)
            messages = exchange(leaving, counts, arriving)[0]
            # The votes are reduced by their maximum, so the least remaining degree goes in negated.
            votes[0] = -absorb(remaining, queue, counters, messages, level)
            votes[1] = counters[ROUND]
            if counters[WORK]:
                control.worked()
            votes[2], votes[3] = control.wants_pause(), level
            lowest, next_round, pausing, level = world.end_superstep(votes).tolist()
            if -lowest > level:  # No rank has a vertex left at this level.
                level, next_round = level_for(-lowest, levels.step), 0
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


def is_all_thin(world: World, lists: Lists) -> bool:
    """Whether a peel's supersteps would cost more than gathering the graph, for which there is room."""
    offsets, size = lists.offsets, len(lists.offsets) - 1
    arcs, vertices = world.reduce(np.array([len(lists.heads), size])).tolist()
    if arcs < LEAST_GATHERED or not gathering_pays(_MOST_FORESEEN, arcs, _GATHER_ALL_AN_ARC):
        return False
    # No core passes the h-index of the degrees. On real graphs the supersteps are about as many as that.
    rows = sample_rows(size, 4096)
    degrees = np.minimum(offsets[rows + 1] - offsets[rows], _MOST_FORESEEN)
    counts = np.bincount(degrees, minlength=_MOST_FORESEEN + 1) * (size / max(1, len(rows)))
    at_least = world.reduce(counts)[::-1].cumsum()[::-1]
    supersteps = int(np.count_nonzero(at_least[1:] > np.arange(_MOST_FORESEEN)))
    # Rank 0 keeps the graph to the end of the command, so it must have room for all that follows too.
    need = 2 * world.budget.whole_job(arcs / 2, vertices, 0) + 12 * arcs * (lists.weights is not None)
    return gathering_pays(supersteps, arcs, _GATHER_ALL_AN_ARC) and world.has_room(need * world.is_root)


class _Review:
    """Counts the thin supersteps, and says when rank 0 should finish the peel alone. Collective."""

    def __init__(self, shard: Adjacency, peel: Peel) -> None:
        self._shard, self._counters = shard, peel.counters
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
        return gathering_pays(self._thin_steps, left, _GATHER_AN_ARC) and Remainder.fits(
            shard, vertices, left
        )
