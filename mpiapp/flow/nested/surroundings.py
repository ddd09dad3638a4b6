"""A cut between two vertices from their surroundings alone, with no residual graph of the whole.

Some vertices are *expanded*: the arcs that leave them, or those that enter them, are known. Rank 0 solves the
known arcs, which gives a lower bound on the flow. If all that the source still reaches is expanded, no other
arc can help, so the flow is maximum; and likewise for all that reaches the sink. If not, the smaller of those
two frontiers is expanded next. A round costs each rank one scan of its own arcs, so the graph need not fit
anywhere. Where paths are short a few rounds do. Elsewhere the search gives up, and has changed nothing.
Nor does a checkpoint hold anything of it: a resumed run searches again.
"""

from collections.abc import Iterator

import numpy as np

from mpiapp.bsp.numberset import NumberSet, add_member, is_member
from mpiapp.flow import plan
from mpiapp.flow.common.instance import Instance, remainder
from mpiapp.flow.common.record import SubgraphRow
from mpiapp.flow.common.sides import SINK, SOURCE
from mpiapp.flow.common.supersteps import Context
from mpiapp.flow.problem import Arcs, empty_arcs, join_arcs
from mpiapp.flow.residual.graph import ResidualGraph
from mpiapp.flow.residual.schedule import schedule
from mpiapp.jit import kernel, u64
from mpiapp.shards.transfer import own_vertices

#: The words of two sets of vertices: those that an arc may leave, and those that it may enter.
Ends = tuple[np.ndarray, np.ndarray]


@kernel
def _list_new(arcs: Arcs, new: Ends, old: Ends, rows: np.ndarray) -> int:
    """List the arcs that have a `new` end and no `old` one, until the rows are full."""
    tails, heads, _ = arcs
    count = 0
    for i in range(len(tails)):
        if is_member(new[0], tails[i]) | is_member(new[1], heads[i]):
            rows[u64(count)] = i
            count += not (is_member(old[0], tails[i]) | is_member(old[1], heads[i]))
            if count == len(rows):
                break
    return count


@kernel
def _reach_back(arcs: Arcs, known: Ends, reaching: np.ndarray, rows: np.ndarray) -> int:
    """Add the tail of each arc into `reaching` that is not `known`, and list the arcs from other vertices.

    Returns their number. Those that do not fit all go to the last row.
    """
    tails, heads, capacities = arcs
    count = 0
    for i in range(len(tails)):
        tail, head = tails[i], heads[i]
        if not is_member(reaching, tail):
            if is_member(known[0], tail) | is_member(known[1], head) | (capacities[i] == 0):
                continue
            if is_member(reaching, head):
                add_member(reaching, tail)
            else:
                rows[u64(min(count, len(rows) - 1))] = i
                count += 1
    return count


class Surroundings:
    """All methods are collective. `most` is the most arcs that may be known, or left for the next step."""

    def __init__(self, context: Context, instance: Instance, most: int) -> None:
        self._context, self._instance, self._most = context, instance, most
        own = own_vertices(context.world, instance.vertices)
        self._own = np.arange(own.start, own.stop, dtype=np.uint32)
        self._expanded = self._set(), self._set()
        #: On rank 0: what the flow has left of the known arcs, with the terminals numbered as in a remainder.
        self._residual = empty_arcs(0)
        #: What the source reaches by those arcs, and what reaches the sink.
        self._reached = [np.array([terminal], np.uint32) for terminal in (instance.source, instance.sink)]
        self._row, self._algorithm, self._has_flow = SubgraphRow(0, 0, 0), "", False

    def solve(self) -> Instance | None:
        """Enter what is decided in the solver's sides, and return the rest; or None on giving up."""
        context, frontiers = self._context, self._reached
        known = added = slow_rounds = 0
        for _ in range(plan.MOST_ROUNDS):
            fewest = min(map(len, frontiers))
            if not fewest:
                return self._decide(is_sink_side_closed=not len(frontiers[1]))
            # Expanding both at once spares a round, unless one is far the larger.
            most = plan.FRONTIER_RATIO * fewest + plan.SMALL_FRONTIER
            new = [self._set(part) if len(part) <= most else self._set() for part in frontiers]
            rows = np.empty(self._most - known + 1, np.int64)  # only the pages that are written take memory
            rows = rows[: _list_new(self._instance.arcs, _words(*new), _words(*self._expanded), rows)]
            before, added = added, context.world.total(len(rows))
            known += added
            if added < plan.SLOW_GROWTH * before and not self._has_flow:
                slow_rounds += 1 + added // plan.SLOW_ARCS
            if known > self._most or slow_rounds >= plan.SLOW_ROUNDS:
                return None
            for expanded, more in zip(self._expanded, new, strict=True):
                expanded.words |= more.words
            arcs = Arcs(*map(context.world.gatherv, self._numbered(self._instance.arcs.take(rows))))
            context.finish(None, self._solve_known(arcs) if context.world.is_root else iter(()))
            self._reached, self._has_flow = context.world.broadcast((self._reached, self._has_flow))
            frontiers = [
                part[~expanded.contains(part)]
                for part, expanded in zip(self._reached, self._expanded, strict=True)
            ]
        return None

    def _solve_known(self, new: Arcs) -> Iterator[None]:
        """Add arcs, and go on from the flow that is there. Not collective."""
        vertices, arcs = self._instance.vertices, join_arcs([self._residual, new])
        members = self._set(arcs.tails, arcs.heads, np.array([vertices, vertices + 1], np.uint32)).close()
        for ends in arcs[:2]:
            members.replace_by_places(ends)
        names = members.members().astype(np.uint32)[:-2]
        graph = ResidualGraph.from_arcs([arcs], len(names))
        attempts = schedule(graph.balance(), self._context.settings.kernel, has_short_paths=True)
        unmoved = graph.arrays.excess.copy()
        yield from graph.solve(attempts, step := self._context.step(graph))
        self._has_flow |= bool((graph.arrays.excess > unmoved)[unmoved < 0].any())
        for index, from_excess in enumerate((True, False)):
            self._reached[index] = names[~(yield from graph.unreached(step, from_excess))]
        self._residual = graph.residual_arcs(names, vertices)
        self._row.vertices, self._algorithm = len(names), graph.algorithm

    def _decide(self, is_sink_side_closed: bool) -> Instance | None:
        """Once the flow is maximum: find what reaches the sink, until few arcs are left to look at."""
        world, instance = self._context.world, self._instance
        sink_side = self._set(self._reached[1], np.array([instance.sink, instance.vertices + 1], np.uint32))
        undecided, rest = self._set(), empty_arcs(0)
        if not is_sink_side_closed:
            rows = np.empty(self._most + 1, np.int64)
            for _ in range(plan.MOST_SCANS):
                count = _reach_back(instance.arcs, _words(*self._expanded), sink_side.words, rows)
                sink_side.unite(world)
                if world.total(count) <= self._most:
                    break
            else:
                return None
            rest = join_arcs([instance.arcs.take(rows[:count]), self._residual])
            # A vertex with no arc here reaches nothing, and one that the source reaches cannot reach the
            # sink.
            undecided = self._set(rest.tails).unite(world)
            sources = np.array([instance.source, instance.vertices], np.uint32)
            undecided.words &= ~(sink_side.words | self._set(self._reached[0], sources).words)
        side = np.where(sink_side.contains(self._own), np.uint8(SINK), np.uint8(SOURCE))
        self._context.sides = self._context.sides.after(side * ~undecided.contains(self._own))
        self._row.decided = instance.vertices - len(undecided.close())
        row, algorithm = world.broadcast((self._row, self._algorithm))
        self._context.record.subgraphs.append(row)
        self._context.record.algorithms.append(algorithm)
        return _among(rest, undecided, sink_side)

    def _set(self, *columns: np.ndarray) -> NumberSet:
        vertices = NumberSet(self._instance.vertices + 2)
        for column in columns:
            vertices.add(column)
        return vertices

    def _numbered(self, arcs: Arcs) -> Arcs:
        """With the terminals just past the vertices. Not collective."""
        instance, ends = self._instance, [arcs.tails.copy(), arcs.heads.copy()]
        for column in ends:
            column[column == instance.source] = instance.vertices
            column[column == instance.sink] = instance.vertices + 1
        return Arcs(ends[0], ends[1], arcs.capacities)


def _words(leaving: NumberSet, entering: NumberSet) -> Ends:
    return leaving.words, entering.words


def _among(arcs: Arcs, undecided: NumberSet, sink_side: NumberSet) -> Instance:
    """The problem on the undecided vertices. No arc enters them from the source's side."""
    arcs = arcs.take(
        undecided.contains(arcs.tails) & (undecided.contains(arcs.heads) | sink_side.contains(arcs.heads))
    )
    to_sink = sink_side.contains(arcs.heads)
    arcs.heads[to_sink] = arcs.tails[to_sink]
    for ends in arcs[:2]:
        undecided.replace_by_places(ends)
    arcs.heads[to_sink] = len(undecided) + 1
    return remainder(len(undecided), arcs)
