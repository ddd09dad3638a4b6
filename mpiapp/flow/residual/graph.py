"""The residual graph on which every algorithm works.

It has no terminals, only a signed excess at each vertex. A source is a vertex with more excess than its arcs
can carry away, and an arc from a source that was contracted is an excess at its head. A sink is the same
with a negative excess, which is called a deficit.

Pushing any amount along any arc changes the cost of every cut by the same constant. So the graph has the
problem's minimum cuts at every moment: one algorithm can go on from another's flow, and terminals and
capacities can change in between. The graph is solved when no excess can reach a deficit. The vertices that
can still reach a deficit are then the smallest sink side of a minimum cut.
"""

from collections.abc import Callable, Generator, Iterator

import numpy as np

from mpiapp.flow.plan import Balance
from mpiapp.flow.problem import BACKWARD, FORWARD, Arcs, empty_arcs
from mpiapp.flow.residual import changes
from mpiapp.flow.residual.arrays import NONE, ResidualArrays, Steps, arc_type
from mpiapp.flow.residual.build import NARROW, VertexRange, build
from mpiapp.flow.residual.fifo import fifo
from mpiapp.flow.residual.pseudoflow import pseudoflow
from mpiapp.flow.residual.pushrelabel import push_relabel
from mpiapp.flow.residual.search import search

#: By their names in --kernel. Each takes the arrays, room for labels, the work in a step, and any vertices
#: that it may not enter. It moves excess until the graph is solved, and never makes a deficit.
ALGORITHMS: dict[str, Callable[[ResidualArrays, np.ndarray, int, np.ndarray | None], Steps]] = {
    "push-relabel": push_relabel,
    "pseudoflow": pseudoflow,
    "fifo": fifo,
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
        #: The labels of the algorithm that is at work, or last was.
        self.label = np.zeros(len(arrays.excess), np.uint32)
        #: The vertices with an excess that is no part of the problem, and its amounts.
        self._boundary: tuple[np.ndarray | slice, np.ndarray] = _NO_VERTICES, _NO_VERTICES
        self._terminals = _NO_VERTICES, _NO_VERTICES
        #: What brings the residual capacities up to date while an algorithm keeps some of them to itself.
        self._flush: Callable[[], None] | None = None
        #: Set by `keep_capacities`: each arc's capacity, and the vertices that had an excess or a deficit
        #: then.
        self._capacities = self._unbalanced = _NO_VERTICES
        #: The other vertices at which flow may have begun or ended since the last reset.
        self._origins: list[np.ndarray] = []

    @classmethod
    def from_arcs(cls, blocks: list[Arcs], vertices: int, owned: int | None = None) -> "ResidualGraph":
        """An arc may also name the numbers `vertices` and `vertices + 1`, a contracted source and sink.

        The list is emptied, so that the arcs can be freed while the graph is built.
        """
        return cls(build(blocks, VertexRange(0, vertices, vertices, vertices + 1))[0], owned)

    # Solving

    def balance(self) -> Balance:
        return Balance(*changes.weigh(self.arrays))

    def set_direction(self, direction: int) -> None:
        if direction != self.direction:
            self._stop_algorithm()
            changes.turn_round(self.arrays)
            self.direction, self._boundary = direction, (self._boundary[0], -self._boundary[1])

    def solve(self, algorithm: str, step: int, excluded: np.ndarray | None = None) -> Iterator[None]:
        """Go on from the present flow until no excess can reach a deficit, but through `excluded`
        vertices.
        """
        self._stop_algorithm()
        for flush in ALGORITHMS[algorithm](self.arrays, self.label, step, excluded):
            self._flush = flush
            yield
        self._flush = None

    def unreached(self, step: int, from_excess: bool = False) -> Generator[None, None, np.ndarray]:
        """The vertices that can reach no deficit, or else those that no excess can reach."""
        label = np.empty_like(self.label)
        yield from search(self.arrays, label, step, from_excess)
        return label == NONE

    def source_side(self, step: int) -> Generator[None, None, np.ndarray]:
        """Of a solved graph: the problem's largest source side, in whichever direction it was solved."""
        return self.unreached(step, from_excess=self.direction == BACKWARD)

    def _stop_algorithm(self) -> None:
        """An algorithm may be left at any step, and is then not resumed."""
        if self._flush:
            self._flush()
        self._flush = None

    # Changing the question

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

    def set_terminals(self, sources: np.ndarray, sinks: np.ndarray) -> None:
        """Make these distinct vertices the terminals, in place of any earlier ones. The flow stays."""
        self.set_direction(FORWARD)
        self.clear_boundary_excess()
        vertices = np.concatenate([sources, sinks]).astype(np.int64)
        amounts = np.empty(len(vertices), np.int64)
        changes.find_terminal_excess(self.arrays, vertices, len(sources), amounts)
        self.set_boundary_excess(amounts, vertices)
        self._terminals = sources, sinks
        self._origins.append(vertices)

    def keep_capacities(self) -> "ResidualGraph":
        """Take the present state for the one without flow, as `set_capacities` and `reset` need."""
        self._capacities = self.arrays.arcs["residual"].astype(np.int64)
        self._unbalanced = np.flatnonzero(self.arrays.excess)
        return self

    def set_capacities(self, tails: np.ndarray, heads: np.ndarray, capacities: np.ndarray) -> None:
        """Flow that no longer fits on an arc becomes an excess at its tail and a deficit at its head.

        Raises KeyError, with the row, for two vertices that have no arc in either direction.
        """
        assert len(self._capacities) == len(self.arrays.arcs), "call keep_capacities first"
        self._stop_algorithm()
        self.set_direction(FORWARD)
        first, arcs, excess = self.arrays
        found = changes.find_arcs(self.arrays, tails, heads)
        if len(missing := np.flatnonzero(found == NONE)):
            raise KeyError(int(missing[0]))
        if max(capacities.max(initial=0), self._capacities[arcs["mate"][found]].max(initial=0)) > NARROW // 2:
            self.arrays = ResidualArrays(first, arcs.astype(arc_type(np.int64), copy=False), excess)
        changes.set_capacities(self.arrays, self._capacities, found, capacities.astype(np.int64))
        self._origins += [tails, heads]
        self.set_terminals(*self._terminals)

    def reset(self) -> None:
        """Take away the terminals and the flow, in the time that it takes to walk along that flow.

        Flow that only circles, apart from all the rest, is not found and stays. It changes no cut.
        """
        assert len(self._capacities) == len(self.arrays.arcs), "call keep_capacities first"
        self.set_terminals(_NO_VERTICES, _NO_VERTICES)
        origins = np.concatenate([self._unbalanced, *self._origins], dtype=np.int64)
        stack = np.empty(len(self._capacities) // 2 + 1, np.uint32)
        changes.undo_flow(self.arrays, self._capacities, origins, stack)
        self._origins = []

    # Contracting

    def contract(self, number: np.ndarray, size: int) -> "ResidualGraph":
        """The graph in which each vertex v has become `number[v]`, with the flow kept.

        The numbers `size` and `size + 1` stand for the source and the sink.
        """
        return ResidualGraph.from_arcs([self.residual_arcs(number, size)], size)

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
