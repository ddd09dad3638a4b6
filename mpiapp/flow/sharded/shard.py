"""Push-relabel across ranks, for a graph that fits on none of them.

In a superstep each rank discharges its own vertices against the frozen labels of its ghosts, and then sends
its new labels and pushes across the border. This is the synchronous parallel form of Goldberg and Tarjan, "A
new approach to the maximum-flow problem" (1988), by regions as in Delong and Boykov, "A scalable graph-cut
algorithm for N-D grids" (2008). Both of the usual heuristics span the ranks: gaps are found in a summed
histogram of labels, and global relabelling is a distributed breadth-first search.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from mpiapp.flow import plan
from mpiapp.flow.common.instance import Instance, remainder, to_owners
from mpiapp.flow.common.supersteps import Context
from mpiapp.flow.problem import BACKWARD, FORWARD, Arcs, empty_arcs
from mpiapp.flow.residual import pushrelabel
from mpiapp.flow.residual.arrays import NONE
from mpiapp.flow.residual.build import VertexRange
from mpiapp.flow.residual.graph import ResidualGraph
from mpiapp.flow.residual.pushrelabel import CHANGED, HIGHEST, HIGHEST_ACTIVE, LabelBuckets
from mpiapp.flow.residual.schedule import Attempt, choose_direction, schedule
from mpiapp.flow.residual.search import spread
from mpiapp.flow.sharded.border import Border
from mpiapp.shards.ghosts import Ghosts
from mpiapp.shards.locality import owners_of


def solve_sharded(context: Context, instance: Instance, starts_inside: bool) -> "Shard":
    """Returns this rank's shard, solved. `starts_inside` first moves the flow that needs no message."""
    starts = instance.even_runs(context.world)
    blocks = to_owners(context.world, instance, starts, copy=True)
    own = instance.run_of(starts, context.world.rank)
    ghosts = _ghosts(instance, own, blocks)
    for block in blocks:
        ghosts.localise(block.tails, block.heads)
    del block  # or it would stay in memory while the graph is built
    graph = ResidualGraph.from_arcs(blocks, ghosts.span, own.high - own.low)

    balance = context.balance(graph)
    graph.set_direction(choose_direction(balance))
    shard = Shard(context, starts, graph, ghosts)
    context.take_snapshot(shard)
    if starts_inside:
        # A checkpoint lists each border arc once only while all shards face the same way, so none may turn.
        attempts = [a for a in schedule(balance, context.settings.kernel) if a.direction == FORWARD]
        shard.solve_inside(attempts, np.zeros(graph.owned, np.bool_))
    context.record.algorithms.append(context.world.broadcast(graph.algorithm or "push-relabel"))
    shard.solve()
    return shard


def _ghosts(instance: Instance, own: VertexRange, blocks: list[Arcs]) -> Ghosts:
    """The other ranks' vertices that these arcs name. A remainder's terminals are just past its vertices."""
    ghosts = Ghosts(instance.vertices + 2, own.low, own.high, apart=(own.source, own.sink))
    return ghosts.close(*(ends for block in blocks for ends in block[:2]))


class Shard:
    """This rank's run of vertices, with its ghosts. All methods are collective."""

    def __init__(self, context: Context, starts: np.ndarray, graph: ResidualGraph, ghosts: Ghosts) -> None:
        self.context, self.starts, self.graph, self.ghosts = context, starts, graph, ghosts
        self._vertices, arrays = int(starts[-1]), graph.arrays
        counts = arrays.size, len(arrays.arcs), len(arrays.arcs) - int(arrays.first[graph.owned])
        self._size, arcs, crossing = context.world.reduce(np.array(counts)).tolist()
        self._is_local = crossing <= plan.LOCAL_SHARE * arcs
        # A path has fewer arcs than there are vertices, and its length must fit a label.
        crossings = min(crossing, self._vertices)
        self._toll = min(plan.BORDER_TOLL * self._is_local, (NONE - 1 - self._vertices) // (crossings + 1))
        self._longest = self._vertices + self._toll * crossings

    @classmethod
    def on_one_rank(
        cls, context: Context, instance: Instance, rank: int, graph: ResidualGraph | None
    ) -> "Shard":
        """The whole `graph` as the shard of `rank`. The others are empty."""
        starts = np.where(np.arange(context.world.size + 1) > rank, instance.vertices, 0)
        ghosts = _ghosts(instance, instance.run_of(starts, context.world.rank), [])
        return cls(context, starts, graph or ResidualGraph.from_arcs([empty_arcs(0)], 0), ghosts)

    def solve_inside(self, attempts: list[Attempt], excluded: np.ndarray) -> None:
        """Move the excess that can reach a deficit without entering a ghost or an `excluded` vertex."""
        excluded = np.concatenate([excluded, np.ones(len(self.ghosts.vertices), np.bool_)])
        if (self.graph.arrays.excess > 0).any():
            self.context.control.worked()
        self.context.finish(self, self.graph.solve(attempts, self.context.step(self.graph), excluded))

    def solve(self) -> None:
        """Move all the excess that can reach a deficit."""
        context, world, arrays, owned = self.context, self.context.world, self.graph.arrays, self.graph.owned
        border = self._border()
        # A bucket for every possible label would take memory for the whole graph on every rank.
        count = min(self._vertices, max(plan.GAP_LABELS, -(-self._vertices // world.size)))
        buckets = pushrelabel.make_buckets(
            np.empty(len(arrays.excess), np.uint32), owned, count, self._longest
        )
        buckets.watched[arrays.arcs["head"][arrays.first[owned] :]] = True  # the neighbours of ghosts
        step = world.maximum(context.step(self.graph))
        share = int(plan.SHARD_PASS_SHARE * self._size / world.size)
        budget = min(plan.MOST_SHARD_STEPS * plan.STEP, max(step, share))
        active = True
        while active:
            # Relabel globally, and again when the work or the supersteps since have cost about as much.
            times, more = plan.RELABEL_SUPERSTEPS
            supersteps_left = times * self._search(border, buckets.label, from_excess=False) + more
            work_left = max(self._size * (plan.SHARD_RELABEL_PASSES if self._is_local else 1), 4 * step)
            pushrelabel.fill_buckets(arrays, buckets)
            pushrelabel.order_last_bucket(arrays, buckets)
            # Labels seldom do more than double before the next relabelling.
            highest = world.maximum(buckets.counters[HIGHEST])
            labels = max(0, min(count - 1, plan.GAP_LABELS, 2 * (highest + self._toll) + 16))
            while active and work_left > 0 and supersteps_left > 0:
                context.pause_if_wanted(self)
                active, work = self._superstep(border, buckets, budget, labels)
                work_left, supersteps_left = work_left - work, supersteps_left - 1
        arrays.excess[owned:] = 0  # what the ghosts took has been sent to their owners

    def _superstep(self, border: Border, buckets: LabelBuckets, budget: int, labels: int) -> tuple[bool, int]:
        """Discharge, exchange, and look for a gap among the first `labels`.

        Returns whether any vertex may still be active, and the work of all ranks.
        """
        counters = buckets.counters
        work = pushrelabel.discharge(self.graph.arrays, buckets, budget)
        if work:  # the searches do not count, since a checkpoint holds no labels
            self.context.control.worked()
        changed = buckets.changed[: counters[CHANGED]]
        border.exchange_flow(buckets, changed)
        buckets.watched[changed], counters[CHANGED] = True, 0
        counts, histogram = buckets.lists["count"][: counters[HIGHEST] + 1], np.zeros(labels, np.int64)
        histogram[: len(counts)] = counts[:labels]
        sums = self.context.end_superstep(
            self, counters[HIGHEST_ACTIVE] >= 0, work, counts.sum(dtype=int), histogram
        )
        (active, work, labelled), histogram = sums[:3].tolist(), sums[3:]
        # No arc spans a run of empty labels that is longer than the toll.
        taken = np.concatenate([[-1], np.flatnonzero(histogram), [labels]])
        gaps = taken[:-1][np.diff(taken) > self._toll + 1] + 1
        if len(gaps) and histogram[: (gap := int(gaps[0]))].sum() < labelled:
            pushrelabel.close_gap(buckets, gap)
            ghost_labels = buckets.label[self.graph.owned :]
            ghost_labels[ghost_labels >= gap + self._toll] = NONE
            self.context.record.gaps += 1
        return active > 0, work

    def _border(self) -> Border:
        return Border(
            self.context.world, self.graph.arrays, owners_of(self.starts, self.ghosts.vertices), self._toll
        )

    def _search(self, border: Border, label: np.ndarray, from_excess: bool) -> int:
        """Label each vertex with its distance to a deficit, or from an excess.

        Returns the supersteps taken.
        """
        context, arrays, owned = self.context, self.graph.arrays, self.graph.owned
        excess, queue = arrays.excess[:owned], np.empty(owned + 1, np.uint32)
        seeds = np.flatnonzero(excess > 0 if from_excess else excess < 0).astype(np.uint32)
        label[:], self.graph.label = NONE, label
        label[seeds], lowered = 0, [seeds]
        # Where borders are large, a rank that searched ahead of the others would have to correct most labels.
        horizon = NONE if self._is_local else 1

        def search_locally() -> Iterator[None]:
            nonlocal seeds
            found, seeds = yield from spread(arrays, from_excess, seeds, label, queue, plan.STEP, horizon)
            lowered.append(found)

        started, going = context.supersteps, True
        while going:
            context.pause_if_wanted(self)
            # A search that is too long for one superstep goes in slices.
            if self._size > plan.MOST_SHARD_STEPS * plan.STEP * context.world.size:
                context.finish(self, search_locally())
            else:
                deque(search_locally(), 0)
            seeds = np.concatenate([seeds, border.exchange_labels(label, np.concatenate(lowered))])
            seeds, lowered, horizon = seeds[np.argsort(label[seeds], kind="stable")], [], horizon + 1
            going = context.end_superstep(self, len(seeds))[0]
        return context.supersteps - started

    def source_side(self) -> np.ndarray:
        """As `ResidualGraph.source_side`, for the owned vertices."""
        label = np.empty(len(self.graph.arrays.excess), np.uint32)
        self._search(self._border(), label, from_excess=self.graph.direction == BACKWARD)
        return label[: self.graph.owned] == NONE

    def remainder(self) -> tuple[np.ndarray, Instance]:
        self.context.world.reserve(self.graph.listed_bytes(), "a checkpoint")
        low, owned = self.starts[self.context.world.rank], self.graph.owned
        number = np.concatenate([np.arange(low, low + owned, dtype=np.uint32), self.ghosts.vertices])
        arcs = self.graph.residual_arcs(number, self._vertices)
        return np.zeros(owned, np.uint8), remainder(self._vertices, arcs)

    def trace_state(self) -> tuple[np.ndarray, np.ndarray]:
        return self.graph.label[: self.graph.owned], self.graph.arrays.excess[: self.graph.owned]
