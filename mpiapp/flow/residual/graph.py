"""The residual graph on which every algorithm works.

It has no terminals, only a signed excess at each vertex. A source is a vertex with more excess than its arcs
can carry away, and an arc from a source that was contracted is an excess at its head. A sink is the same
with a negative excess, which is called a deficit.

Pushing any amount along any arc changes the cost of every cut by the same constant. So the graph has the
problem's minimum cuts at every moment: one algorithm can go on from another's flow, and terminals and
capacities can change in between. The graph is solved when no excess can reach a deficit. The vertices that
can still reach a deficit are then the smallest sink side of a minimum cut.
"""

from collections.abc import Callable, Generator, Iterable
from functools import partial

import numpy as np

from mpiapp.flow import plan
from mpiapp.flow.problem import BACKWARD, FORWARD, Arcs, empty_arcs
from mpiapp.flow.residual import changes
from mpiapp.flow.residual.arrays import NONE, ResidualArrays, Steps
from mpiapp.flow.residual.build import VertexRange, build
from mpiapp.flow.residual.fifo import fifo
from mpiapp.flow.residual.leaves import from_leaves
from mpiapp.flow.residual.pseudoflow import pseudoflow
from mpiapp.flow.residual.pushrelabel import push_relabel
from mpiapp.flow.residual.schedule import Attempt, Balance
from mpiapp.flow.residual.search import search
from mpiapp.flow.residual.searchtrees import search_trees
from mpiapp.shards.locality import sample_rows

#: Each takes the arrays, room for labels, the work in a step, and any vertices that it may not enter. It
#: moves excess, and returns whether that solved the graph: the openers may give up. Only `from_leaves` moves
#: deficits too.
ALGORITHMS: dict[str, Callable[[ResidualArrays, np.ndarray, int, np.ndarray | None], Steps]] = {
    "push-relabel": push_relabel,
    "pseudoflow": pseudoflow,
    "flat-pseudoflow": partial(pseudoflow, flat=True),
    "fifo": fifo,
    "search-trees": search_trees,
    "from-leaves": from_leaves,
    "shallow-search-trees": partial(search_trees, most_levels=plan.SHALLOW_LEVELS),
}
_NO_VERTICES = np.empty(0, np.int64)


class ResidualGraph:
    """No method is collective.

    Those that take a `step` yield after that much work, so that a run can pause.
    """

    def __init__(self, arrays: ResidualArrays, owned: int | None = None) -> None:
        self.arrays = arrays
        #: In a shard, the vertices after these are ghosts.
        self.owned = len(arrays.excess) if owned is None else owned
        #: BACKWARD while the arrays hold the reversed graph, in which the deficits are what moves.
        self.direction = FORWARD
        #: The algorithm that is at work, or last was, and its labels.
        self.algorithm, self.label = "", np.zeros(len(arrays.excess), np.uint32)
        #: The vertices with an excess that is no part of the problem, and its amounts.
        self._boundary: tuple[np.ndarray | slice, np.ndarray] = _NO_VERTICES, _NO_VERTICES
        #: What brings the residual capacities up to date while an algorithm keeps some of them to itself.
        self._flush: Callable[[], None] | None = None

    @classmethod
    def from_arcs(cls, blocks: list[Arcs], vertices: int, owned: int | None = None) -> "ResidualGraph":
        """An arc may also name the numbers `vertices` and `vertices + 1`, a contracted source and sink.

        The list is emptied, so that the arcs can be freed while the graph is built.
        """
        return cls(build(blocks, VertexRange(0, vertices, vertices, vertices + 1))[0], owned)

    # Solving

    def balance(self) -> Balance:
        arcs = self.arrays.arcs
        balance = Balance(self.owned, len(arcs) // 2, *changes.weigh(self.arrays))
        if min(balance.supply, balance.demand) <= plan.THIN_ARCS:  # No arc is thinner than one unit.
            return balance
        sample = arcs["residual"][sample_rows(len(arcs), 1024)]
        is_thin = (sample > 0) & (sample < min(balance.supply, balance.demand) / plan.THIN_ARCS)
        return balance._replace(thin_arcs=int(is_thin.sum()) * len(arcs) // max(1, len(sample)))

    def set_direction(self, direction: int) -> None:
        self._stop_algorithm()
        if direction != self.direction:
            changes.turn_round(self.arrays)
            self.direction, self._boundary = direction, (self._boundary[0], -self._boundary[1])

    def solve(
        self, attempts: Iterable[Attempt], step: int, excluded: np.ndarray | None = None
    ) -> Generator[None, None, bool]:
        """Go on from the present flow until no excess can reach a deficit but through `excluded` vertices.

        An attempt that has used up its work leaves its flow to the next. Returns whether one of them ended.
        """
        start, is_solved, avoided = self.direction, False, excluded
        for turn, attempt in enumerate(attempts):
            self.set_direction(start * attempt.direction)
            if turn and attempt.algorithm == "flat-pseudoflow":  # it is slow to give up on stranded excess
                avoided = yield from self.unreached(step, excluded=excluded)
            is_solved = yield from self._attempt(attempt, step, avoided)
            if is_solved:
                break
            avoided = excluded
        self.set_direction(start)
        return is_solved

    def _attempt(
        self, attempt: Attempt, step: int, excluded: np.ndarray | None
    ) -> Generator[None, None, bool]:
        self._stop_algorithm()
        self.algorithm, work = attempt.algorithm, 0
        steps = ALGORITHMS[attempt.algorithm](self.arrays, self.label, step, excluded)
        while work <= attempt.passes * self.arrays.size or not work:
            try:
                self._flush, work = next(steps), work + step
            except StopIteration as end:
                self._flush = None
                return end.value
            yield
        self._stop_algorithm()
        return False

    def unreached(
        self, step: int, from_excess: bool = False, excluded: np.ndarray | None = None
    ) -> Generator[None, None, np.ndarray]:
        """The vertices that can reach no deficit, or else those that no excess can reach."""
        label = np.empty_like(self.label)
        yield from search(self.arrays, label, step, from_excess, excluded)
        return label == NONE

    def source_side(self, step: int) -> Generator[None, None, np.ndarray]:
        """Of a solved graph: the problem's largest source side, in whichever direction it was solved."""
        return self.unreached(step, from_excess=self.direction == BACKWARD)

    def _stop_algorithm(self) -> None:
        """An algorithm may be left at any step, and is then not resumed."""
        if self._flush:
            self._flush()
        self._flush = None

    # Arcs from outside

    def set_boundary_excess(self, amounts: np.ndarray, vertices: np.ndarray | slice = slice(None)) -> None:
        """Add excess that is no part of the problem to distinct vertices, in place of what was added before.

        It stands for arcs from outside the graph, and is signed for the present direction.
        """
        self._stop_algorithm()
        self.arrays.excess[self._boundary[0]] -= self._boundary[1]
        self.arrays.excess[vertices] += amounts
        self._boundary = vertices, amounts

    def clear_boundary_excess(self) -> None:
        self.set_boundary_excess(_NO_VERTICES, _NO_VERTICES)

    # Contracting

    def contract(self, number: np.ndarray, size: int) -> "ResidualGraph":
        """The graph in which each vertex v has become `number[v]`, with the flow kept.

        The numbers `size` and `size + 1` stand for the source and the sink.
        """
        return ResidualGraph.from_arcs([self.residual_arcs(number, size)], size)

    def listed_bytes(self) -> int:
        """The most that `residual_arcs` takes, with the numbers that it is given."""
        arcs = np.count_nonzero(self.arrays.arcs["residual"]) + np.count_nonzero(self.arrays.excess)
        return int(16 * arcs + 12 * len(self.arrays.excess))

    def residual_arcs(self, number: np.ndarray, size: int) -> Arcs:
        """What `contract` builds from: arcs in the forward direction, without the boundary excess."""
        if self._flush:
            self._flush()
        source, sink = (size, size + 1) if self.direction == FORWARD else (size + 1, size)
        excess = self.arrays.excess.copy()
        excess[self._boundary[0]] -= self._boundary[1]
        listed = empty_arcs(len(self.arrays.arcs) + self.owned)  # pages that are not written take no memory
        count = changes.list_arcs(self.arrays, excess[: self.owned], number, source, sink, listed)
        return listed.take(slice(count)).facing(self.direction)
