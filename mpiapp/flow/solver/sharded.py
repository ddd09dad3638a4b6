"""Push-relabel across ranks: each discharges its shard against its ghosts' frozen labels, then exchanges."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from mpiapp.flow.solver.border import Border, Ghosts
from mpiapp.flow.solver.instance import Instance, owners_of, remainder, to_owners
from mpiapp.flow.solver.job import STEP, Job
from mpiapp.flow.solver.local import pushrelabel
from mpiapp.flow.solver.local.build import build
from mpiapp.flow.solver.local.network import NONE
from mpiapp.flow.solver.local.part import Balance, Part
from mpiapp.flow.solver.local.pushrelabel import CHANGED, HIGHEST, HIGHEST_ACTIVE, Levels
from mpiapp.flow.solver.local.search import spread

#: Gaps are looked for among at most this many labels. Global relabelling finds the others.
_HISTOGRAM = 2048
#: The most work in a superstep, in steps.
_STEPS = 256


class Shard:
    """This rank's run of vertices, with its ghosts. All methods are collective."""

    def __init__(self, job: Job, starts: np.ndarray, part: Part, ghosts: Ghosts) -> None:
        self.job, self.starts, self.part, self.ghosts = job, starts, part, ghosts
        self.vertices, network = int(starts[-1]), part.network
        counts = network.size, len(network.arcs), len(network.arcs) - int(network.first[part.owned])
        self._size, arcs, crossing = job.world.reduce(np.array(counts)).tolist()
        self._scattered = 8 * crossing > arcs

    @classmethod
    def load(cls, job: Job, instance: Instance, starts: np.ndarray) -> "Shard":
        window = instance.window(starts, job.world.rank)
        blocks = to_owners(job.world, instance, starts, copy=True)
        ghosts = Ghosts(blocks, window, instance.vertices)
        for index in range(len(blocks)):
            ghosts.localise(blocks[index], window)
        return cls(job, starts, Part(build(blocks, ghosts.local)[0], window.high - window.low), ghosts)

    def drain_inside(self, kernel: str, dead: np.ndarray) -> None:
        """Move the excess that can reach a deficit without leaving the shard, or entering the `dead`."""
        dead = np.concatenate([dead, np.ones(len(self.ghosts.vertices), np.bool_)])
        if (self.part.network.excess > 0).any():
            self.job.control.worked()
        self.job.finish(self, self.part.drain(kernel, self.job.step(self.part.network), dead))

    def drain(self) -> None:
        """Move all the excess that can reach a deficit."""
        job, world, network, owned = self.job, self.job.world, self.part.network, self.part.owned
        border = self._border()
        buckets = min(self.vertices, max(_HISTOGRAM, -(-self.vertices // world.size)))
        levels = pushrelabel.make_levels(
            np.empty(len(network.excess), np.uint32), owned, buckets, self.vertices
        )
        levels.watched[network.arcs["head"][network.first[owned] :]] = True
        least = max(world.allgather(job.step(network)))
        budget = min(_STEPS * STEP, max(least, self._size // (8 * world.size)))
        active = True
        while active:
            # Relabel globally when the work, or the supersteps, have cost about as much as that does.
            steps_left = 2 * self._search(border, levels.label, False) + 8
            work_left = max(self._size, 4 * least)
            pushrelabel.fill_levels(network, levels)
            pushrelabel.order_last_bucket(network, levels)
            width = min(buckets - 1, _HISTOGRAM, 2 * max(world.allgather(int(levels.marks[HIGHEST]))) + 16)
            while active and work_left > 0 and steps_left > 0:
                job.pause_if_asked(self)
                active, work = self._superstep(border, levels, budget, max(width, 0))
                work_left, steps_left = work_left - work, steps_left - 1
        network.excess[owned:] = 0

    def _superstep(self, border: Border, levels: Levels, budget: int, width: int) -> tuple[bool, int]:
        """Returns whether any vertex may still be active, and the work of all ranks."""
        marks = levels.marks
        work = pushrelabel.discharge(self.part.network, levels, budget)
        if work:  # the searches do not count, since a checkpoint holds no labels
            self.job.control.worked()
        changed = levels.changed[: marks[CHANGED]]
        border.exchange_flow(levels, changed)
        levels.watched[changed], marks[CHANGED] = True, 0
        counts, histogram = levels.buckets["count"][: marks[HIGHEST] + 1], np.zeros(width, np.int64)
        histogram[: len(counts)] = counts[:width]
        sums = self.job.end_superstep(
            self, marks[HIGHEST_ACTIVE] >= 0, work, counts.sum(dtype=int), histogram
        )
        (active, work, alive), histogram = sums[:3].tolist(), sums[3:]
        if not histogram.all() and histogram[: (gap := int(histogram.argmin()))].sum() < alive:
            pushrelabel.lift(levels, gap)
            ghost_labels = levels.label[self.part.owned :]
            ghost_labels[ghost_labels > gap] = NONE
            self.job.run["gaps"] = self.job.run.get("gaps", 0) + 1
        return active > 0, work

    def _border(self) -> Border:
        return Border(self.job.world, self.part.network, owners_of(self.starts, self.ghosts.vertices))

    def _search(self, border: Border, label: np.ndarray, forward: bool) -> int:
        """Label with the distances to a deficit or, `forward`, from an excess. Returns the supersteps."""
        network, owned = self.part.network, self.part.owned
        excess, queue = network.excess[:owned], np.empty(owned + 1, np.uint32)
        seeds = np.flatnonzero(excess > 0 if forward else excess < 0).astype(np.uint32)
        label[:], self.part.label = NONE, label
        label[seeds], news = 0, [seeds]
        later: list[np.ndarray] = []
        # Where borders are large, a rank that searched ahead of the others would have to correct most labels.
        horizon = 1 if self._scattered else NONE

        def widen(seeds: np.ndarray, horizon: int) -> Iterator[None]:
            lowered, waiting = yield from spread(network, forward, seeds, label, queue, STEP, horizon)
            news.append(lowered)
            later.append(waiting)

        started, going = self.job.supersteps, True
        while going:
            self.job.pause_if_asked(self)
            if self._size > _STEPS * STEP * self.job.world.size:
                self.job.finish(self, widen(seeds, horizon))
            else:
                deque(widen(seeds, horizon), 0)
            seeds = np.concatenate([later.pop(), border.exchange_labels(label, np.concatenate(news))])
            seeds, news, horizon = seeds[np.argsort(label[seeds], kind="stable")], [], horizon + 1
            going = self.job.end_superstep(self, len(seeds))[0]
        return self.job.supersteps - started

    def source_side(self) -> np.ndarray:
        """As `Part.source_side`, for the owned vertices."""
        label = np.empty(len(self.part.network.excess), np.uint32)
        self._search(self._border(), label, self.part.flipped)
        return label[: self.part.owned] == NONE

    def remainder(self) -> tuple[np.ndarray, Instance]:
        low, owned = self.starts[self.job.world.rank], self.part.owned
        number = np.concatenate([np.arange(low, low + owned, dtype=np.uint32), self.ghosts.vertices])
        arcs = self.part.residual_arcs(number, self.vertices, self.vertices + 1)
        return np.zeros(owned, np.uint8), remainder(self.vertices, arcs)

    def picture(self) -> tuple[np.ndarray, np.ndarray]:
        return self.part.label[: self.part.owned], self.part.network.excess[: self.part.owned]


def solve_sharded(job: Job, instance: Instance, starts: np.ndarray, start_inside: bool) -> Shard:
    """Where most flow is local, `start_inside` moves that before any message is sent. Collective."""
    shard = Shard.load(job, instance, starts)
    balance = Balance.total(job.world.allgather(shard.part.balance()))
    shard.part.face(balance.favours_reverse)
    kernel = balance.choose(job.settings.kernel) if start_inside else "push-relabel"
    job.run.setdefault("kernel", kernel)
    job.show(shard)
    if start_inside:
        shard.drain_inside(kernel, np.zeros(shard.part.owned, np.bool_))
    shard.drain()
    return shard
