"""The tree of regions: each rank decides what it can of a run of vertices, with no messages.

With everything outside a region merged into the sink, the region's source side lies inside the true source
side. With the outside merged into the source, its sink side lies inside the true sink side. This is the
region reduction of Shekhovtsov and Hlavac, "A distributed mincut/maxflow algorithm combining path
augmentation and push-relabel" (2013). The vertices that neither solve decides are renumbered into a smaller
problem, in which neighbouring regions are joined in pairs for the next level.
"""

from collections.abc import Generator, Iterator

import numpy as np

from mpiapp.bsp import Route
from mpiapp.flow.common.instance import Instance, remainder, to_owners
from mpiapp.flow.common.record import SubgraphRow
from mpiapp.flow.common.sides import SINK, SOURCE, contraction, count_undecided
from mpiapp.flow.common.supersteps import Context
from mpiapp.flow.plan import BORDER_BYTES, LISTED_BYTES
from mpiapp.flow.problem import BACKWARD, Arcs, join_arcs
from mpiapp.flow.residual.build import build
from mpiapp.flow.residual.graph import ResidualGraph
from mpiapp.flow.residual.schedule import Attempt, choose_direction, schedule
from mpiapp.shards.locality import owners_of


class RegionTree:
    """All methods are collective."""

    def __init__(self, context: Context, instance: Instance) -> None:
        self._context = context
        #: In the next level, rank r has the vertices from `starts[r]` up to `starts[r + 1]`. Of the ranks
        #: whose regions have been joined, only the first has any.
        self.starts, self._ranks_a_region = instance.even_runs(context.world), 1
        #: The rows of the last level in the run's record, which are still without a parent.
        self._children: list[SubgraphRow] = []

    def solve_level(self, instance: Instance, passes: float) -> Instance:
        """Enter what the regions decide in the solver's sides, and return the problem that they leave."""
        context, world = self._context, self._context.world
        region = Region(context, instance, self.starts)
        balance = context.balance(region.graph)
        context.take_snapshot(region)
        context.control.worked()
        attempts = schedule(balance, context.settings.kernel, passes=passes)
        context.finish(region, region.decide(attempts, choose_direction(balance)))
        context.record.algorithms.append(world.broadcast(region.graph.algorithm))
        side, rest = region.remainder()
        context.sides = context.sides.after(side)

        left = world.allgather(count_undecided(side))
        self._record_level(left)
        self._ranks_a_region *= 2
        leaders = np.minimum(
            -(-np.arange(world.size + 1) // self._ranks_a_region) * self._ranks_a_region, world.size
        )
        self.starts = np.concatenate([[0], np.cumsum(left)])[leaders]
        return rest

    def close(self) -> None:
        """Say that the next subgraph to be recorded is the root."""
        for child in self._children:
            child.parent = len(self._context.record.subgraphs)

    def _record_level(self, left: list[int]) -> None:
        rows, children, self._children = self._context.record.subgraphs, self._children, []
        for rank, size in enumerate(np.diff(self.starts).tolist()):
            if size:
                for child in children:
                    if rank <= child.rank < rank + self._ranks_a_region:
                        child.parent = len(rows)
                rows.append(SubgraphRow(rank, size, size - left[rank]))
                self._children.append(rows[-1])


class Region:
    """This rank's run of vertices, which may be empty. Making one is collective."""

    def __init__(self, context: Context, instance: Instance, starts: np.ndarray) -> None:
        self._context, self._starts = context, starts
        own = instance.run_of(starts, context.world.rank)
        arrays, border = build(to_owners(context.world, instance, starts), own)
        self.graph, self._low = ResidualGraph(arrays), np.uint32(own.low)
        leaves = (own.low <= border.tails) & (border.tails < own.high)
        self._leaving, self._entering = border.take(leaves), border.take(~leaves)
        self._side = np.zeros(own.high - own.low, np.uint8)

    def decide(self, attempts: list[Attempt], direction: int) -> Iterator[None]:
        """The two solves. In the backward direction the source and the sink swap their parts."""
        graph, step = self.graph, self._context.step(self.graph)
        graph.set_direction(direction)
        outward, inward = self._leaving, self._entering.facing(BACKWARD)
        excess_side, deficit_side = SOURCE, SINK
        if direction == BACKWARD:
            outward, inward, excess_side, deficit_side = inward, outward, SINK, SOURCE

        def with_the_excess() -> Generator[None, None, np.ndarray]:
            source_side = yield from graph.source_side(step)
            return ~source_side if direction == BACKWARD else source_side

        # The outside takes all that the border can carry. Vertices whose excess is still stranded, with
        # no way to a deficit, are decided.
        graph.set_boundary_excess(-self._capacity_by_tail(outward))
        stranded = (yield from graph.unreached(step)) if self._context.is_resumed else None
        if not (yield from graph.solve(attempts, step, stranded)):
            return
        stranded = yield from with_the_excess()
        self._side = stranded * np.uint8(excess_side)

        # The outside gives all that the border can carry, on top of that flow. What still reaches a deficit
        # is decided too.
        if len(inward.tails) or len(outward.tails):
            graph.set_boundary_excess(self._capacity_by_tail(inward))
            if not (yield from graph.solve(attempts, step, stranded)):
                return
            stranded = yield from with_the_excess()
        self._side += ~stranded * np.uint8(deficit_side)

    def _capacity_by_tail(self, arcs: Arcs) -> np.ndarray:
        totals = np.zeros(len(self._side), np.int64)
        np.add.at(totals, arcs.tails - self._low, arcs.capacities)
        return totals

    def remainder(self) -> tuple[np.ndarray, Instance]:
        world, leaving = self._context.world, self._leaving
        counts = world.allgather(count_undecided(self._side))
        total = sum(counts)
        # The arcs of undecided vertices are listed, and then joined to those of the border.
        degrees = np.diff(self.graph.arrays.first)[self._side == 0]
        listed = min(self.graph.listed_bytes(), LISTED_BYTES * (int(degrees.sum()) + len(degrees)))
        need = 2 * listed + 12 * len(self._side) + BORDER_BYTES * len(leaving.tails)
        world.reserve(need, "what the regions leave undecided")
        number = contraction(self._side, sum(counts[: world.rank]), total)
        route = Route(world, owners_of(self._starts, leaving.heads))
        tails = number[leaving.tails - self._low]
        heads = route.reply(number[route.send(leaving.heads) - self._low])
        # An arc from the sink side, into the source side, or between decided vertices changes no choice.
        matters = (tails != total + 1) & (heads != total) & (np.minimum(tails, heads) < total)
        border = Arcs(tails, heads, leaving.capacities).take(matters)
        return self._side, remainder(total, join_arcs([self.graph.residual_arcs(number, total), border]))

    def trace_state(self) -> tuple[np.ndarray, np.ndarray]:
        return self.graph.label, self.graph.arrays.excess
