"""A graph that fits on one rank: solved once, raced in both directions, or as two chains of nested balls.

A ball is grown from the deficits by a breadth-first search, and all outside it is merged into the source. Its
sink side then lies inside the true sink side. A ball of the reversed graph finds part of the source side in
the same way. Each chain of ever larger balls ends in the whole graph. Ranks solve their subgraphs at once,
and tell each other what they decide. The solve ends when every vertex is decided.
"""

from collections import deque
from collections.abc import Generator

import numpy as np

from mpiapp.bsp.bell import Bell
from mpiapp.flow import plan
from mpiapp.flow.common.copies import build_copies
from mpiapp.flow.common.instance import Instance, remainder
from mpiapp.flow.common.record import SubgraphRow
from mpiapp.flow.common.sides import SINK, SOURCE, UNDECIDED, as_sides, contraction, count_undecided
from mpiapp.flow.common.supersteps import Context
from mpiapp.flow.plan import Place
from mpiapp.flow.problem import BACKWARD, empty_arcs
from mpiapp.flow.residual.arrays import NONE
from mpiapp.flow.residual.graph import ResidualGraph
from mpiapp.flow.residual.schedule import Balance, choose_direction, schedule
from mpiapp.flow.residual.search import search


def _without_decided(graph: ResidualGraph, side: np.ndarray) -> ResidualGraph:
    size = count_undecided(side)
    return graph.contract(contraction(side, 0, size), size)


class Subgraph:
    """The whole graph at depth 0, or else a ball in it. No method is collective."""

    def __init__(self, context: Context, whole: ResidualGraph, place: Place, balance: Balance) -> None:
        self._context, depth, direction = context, place.depth, choose_direction(balance)
        is_rival = not depth and place.is_contrary
        self._depth, self._attempts = depth, schedule(balance, context.settings.kernel, is_rival=is_rival)
        self._direction = direction = -direction if depth and place.is_contrary else direction
        #: The side into which the outside of a ball is merged.
        self._outside = SINK if direction == BACKWARD else SOURCE
        #: Which of the instance's vertices it holds.
        self.members = np.ones(whole.owned, np.bool_)
        #: The sides that it has proved, for the instance's vertices. They are final once its task has ended.
        self.side = np.zeros(whole.owned, np.uint8)
        self.graph = self._ball(whole) if depth else whole
        self.vertices, self.contractions, self._undecided = self.graph.owned, 0, whole.owned
        #: A generator, which `Context.work` advances.
        self.task = self._solve(context.is_resumed)

    def _ball(self, whole: ResidualGraph) -> ResidualGraph:
        distance = np.empty(whole.owned, np.uint32)
        deque(search(whole.arrays, distance, NONE), 0)
        self.side[distance == NONE] = SOURCE  # these reach no deficit, and may be in neither chain's ball
        if self._direction == BACKWARD:
            deque(search(whole.arrays, distance, NONE, from_excess=True), 0)
        size = round(whole.owned * plan.BALL_SHARE**self._depth)
        self.members[np.argsort(distance, kind="stable")[size:]] = False
        return _without_decided(whole, ~self.members * np.uint8(self._outside))

    def _solve(self, has_flow: bool) -> Generator[None, None, None]:
        graph, step = self.graph, self._context.step(self.graph)
        graph.set_direction(self._direction)
        stranded = (yield from graph.unreached(step)) if has_flow else None
        yield from graph.solve(self._attempts, step, stranded)
        found = as_sides((yield from graph.source_side(step)))
        if self._depth:
            found[found == self._outside] = UNDECIDED
        self.side[self.members] |= found

    def contract(self, side: np.ndarray, undecided: int) -> None:
        """Merge what others have decided into the terminals, if that is worth the loss of the labels."""
        if undecided < self._undecided:
            known, self._undecided = side[self.members], undecided
            if np.count_nonzero(known) > plan.CONTRACTION_SHARE * len(known):
                self.graph, self.contractions = _without_decided(self.graph, known), self.contractions + 1
                self.members &= side == UNDECIDED
                self.task = self._solve(has_flow=True)


class Chains:
    """All methods are collective. Rank 0 always has a whole graph."""

    def __init__(self, context: Context, instance: Instance, places: tuple[Place, ...]) -> None:
        world = context.world
        self._context, self._places = context, places
        self._ranks, self._vertices = min(world.size, len(places)), instance.vertices
        whole = build_copies(world, instance, self._ranks)
        balance = context.balance(whole if world.is_root else None)
        #: This rank's subgraphs, by their index in `places`. A ball leaves once it is solved.
        self._subgraphs = {
            index: Subgraph(context, whole, place, balance)
            for index, place in enumerate(places)
            if whole and place.rank == world.rank
        }
        self._algorithm = ""
        #: For each place: its vertices, those that it decided, and its contractions.
        self._counts = np.zeros((len(places), 3), np.int64)
        #: All that is decided, on each rank that has subgraphs.
        self._side = np.zeros(instance.vertices if whole else 0, np.uint8)

    def solve(self) -> tuple[np.ndarray, int, ResidualGraph | None]:
        """The sides, the rank that decided the last of them, and there its solved graph."""
        context, undecided, last = self._context, self._vertices, 0
        context.take_snapshot(self)
        bell = Bell(context.world, self._ranks)
        while undecided:
            context.pause_if_wanted(self)
            ended = np.zeros(len(self._places), np.int64)
            if self._subgraphs:
                smallest = self._subgraphs[index := max(self._subgraphs)]
                smallest.contract(self._side, undecided)
                ended[index] = context.work(smallest.task, bell)
                if ended[index]:
                    bell.ring()
                context.control.worked()
            finished = context.end_superstep(self, ended).nonzero()[0].tolist()
            bell.clear(self._places[index].rank for index in finished)
            for index in finished:
                if undecided:
                    undecided, last = undecided - self._announce(index), index
        graph = self._subgraphs[last].graph if last in self._subgraphs else None
        for index in list(self._subgraphs):
            self._retire(index)
        self._record(last)
        return self._side, self._places[last].rank, graph

    def _announce(self, index: int) -> int:
        """Tell the others what a finished subgraph found. Returns how many more vertices that decides."""
        world, found = self._context.world, self._side[:0]
        if index in self._subgraphs:
            self._algorithm = self._subgraphs[index].graph.algorithm
            found = self._subgraphs[index].side
            self._counts[index, 1] = np.count_nonzero(found) - np.count_nonzero(found & self._side)
            if self._places[index].depth:
                self._retire(index)
        self._side |= np.concatenate([found, *world.to_first_ranks(found, self._ranks)])
        return world.broadcast(int(self._counts[index, 1]), self._places[index].rank)

    def _retire(self, index: int) -> None:
        subgraph = self._subgraphs.pop(index)
        subgraph.task.close()  # an unfinished task and its subgraph hold each other, and so the graph
        self._counts[index, ::2] = subgraph.vertices, subgraph.contractions

    def _record(self, last: int) -> None:
        record, counts = self._context.record, self._context.world.reduce(self._counts).tolist()
        record.algorithms.append(self._context.world.broadcast(self._algorithm, self._places[last].rank))
        record.early_stop, first = self._places[last].depth > 0, len(record.subgraphs)
        rows = {place[:2]: first + index for index, place in enumerate(self._places)}
        for place, (vertices, decided, contractions) in zip(self._places, counts, strict=True):
            parent = rows.get((place.depth - 1, place.is_contrary), first) if place.depth else -1
            record.subgraphs.append(SubgraphRow(place.rank, vertices, decided, parent))
            record.contractions += contractions

    def remainder(self) -> tuple[np.ndarray, Instance]:
        """Only the flow of rank 0's whole graph is kept."""
        self._context.world.reserve(
            self._subgraphs[0].graph.listed_bytes() if 0 in self._subgraphs else 0, "a checkpoint"
        )
        total = self._context.world.broadcast(count_undecided(self._side))
        if (whole := self._subgraphs.get(0)) is None:
            return self._side[:0], remainder(total, empty_arcs(0))
        number = contraction(self._side[whole.members], 0, total)
        return self._side, remainder(total, whole.graph.residual_arcs(number, total))

    def trace_state(self) -> tuple[np.ndarray, np.ndarray]:
        """Rank 0's present subgraph, amid what is decided."""
        side = self._side if self._context.world.is_root else self._side[:0]
        label, excess = np.where(side == SOURCE, np.uint32(NONE), np.uint32(0)), np.zeros(len(side), np.int64)
        if self._context.world.is_root:
            shown = self._subgraphs[max(self._subgraphs)]
            label[shown.members], excess[shown.members] = shown.graph.label, shown.graph.arrays.excess
        return label, excess
