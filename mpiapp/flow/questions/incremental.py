"""One residual graph that goes on from its flow when terminals and capacities change.

Nothing is collective.
"""

from collections.abc import Generator

import numpy as np

from mpiapp.flow import plan
from mpiapp.flow.problem import FORWARD, Arcs
from mpiapp.flow.questions import forests
from mpiapp.flow.questions.crossing import Crossing
from mpiapp.flow.questions.forests import SINK, SOURCE
from mpiapp.flow.residual.changeable import ChangeableGraph
from mpiapp.flow.residual.schedule import choose_direction, schedule

#: The forests get so many passes of work, which is about what a whole solve takes. A change that
#: needs more goes to the algorithms of a fresh solve, with the flow that is there.
FOREST_PASSES = 32


class IncrementalCut:
    """The capacities are integers whose total the solver can hold."""

    def __init__(self, arcs: Arcs, vertices: int) -> None:
        self._graph = ChangeableGraph(arcs, vertices)
        self._forests = forests.empty_forests(vertices)
        self._crossing = Crossing(arcs.tails, arcs.heads, vertices)
        #: SOURCE, SINK or 0 for each vertex.
        self._roles = np.zeros(vertices, np.int8)
        #: Whether the forests belong to the present flow, but for the vertices that have been touched.
        self._has_forests = self._has_flow = False

    def set_terminals(self, sources: np.ndarray, sinks: np.ndarray) -> None:
        roles, graph = np.zeros_like(self._roles), self._graph
        roles[sources], roles[sinks] = SOURCE, SINK
        # If no terminal stays, all the flow would have to go back, and a reset does that fastest.
        if self._has_flow and SOURCE not in self._roles[sources] and SINK not in self._roles[sinks]:
            if len(origins := np.flatnonzero(graph.arrays.excess)):
                graph.set_boundary_excess(np.zeros(len(origins), np.int64), origins)
                graph.reset()
            self._roles[:] = self._forests.side[:] = 0
            self._has_forests = self._has_flow = False
        changed = np.flatnonzero(roles != self._roles)
        forests.set_roles(graph.arrays, self._forests, changed, roles[changed])
        self._roles = roles

    def set_capacities(self, tails: np.ndarray, heads: np.ndarray, capacities: np.ndarray) -> None:
        """Raises OverflowError, and changes nothing, if the total would be too large."""
        tails, heads, capacities = (column[tails != heads] for column in (tails, heads, capacities))
        changed = self._graph.set_capacities(tails, heads, capacities)
        forests.touch_arcs(self._graph.arrays, self._forests, tails, changed)

    def solve(self) -> Generator[None, None, None]:
        """It may be left at any step, and called again."""
        had_flow, self._has_flow = self._has_flow, True
        if not (self._has_forests and (yield from self._grow(FOREST_PASSES))):
            self._has_forests = False
            yield from self._solve_as_fresh(had_flow)
            forests.clear(self._graph.arrays, self._forests)
            yield from self._grow(np.inf)
        self._has_forests = True

    def cut(self, which: str) -> tuple[np.ndarray, np.ndarray]:
        """Of a solved graph: the source side of the cut that --cut names so, and the rows of its arcs."""
        side = self._forests.side > 0 if which == "near-source" else self._forests.side >= 0
        return side, self._crossing.rows(side)

    def _grow(self, passes: float) -> Generator[None, None, bool]:
        arrays, work = self._graph.arrays, 0
        step, self._has_forests = plan.STEP, False  # Between steps they are not ready for changes.
        forests.repair(arrays, self._forests)
        while not forests.grow(arrays, self._forests, step):
            if (work := work + step) > passes * arrays.size:
                return False
            yield
        return True

    def _solve_as_fresh(self, has_flow: bool) -> Generator[None, None, None]:
        graph, excluded = self._graph, self._roles != 0
        terminals = np.flatnonzero(excluded)
        graph.set_boundary_excess(-graph.arrays.excess[terminals], terminals)
        try:
            balance = graph.balance()
            graph.set_direction(choose_direction(balance))
            if has_flow:
                excluded = yield from graph.unreached(plan.STEP, excluded=excluded)
            yield from graph.solve(schedule(balance, "auto"), plan.STEP, excluded)
        finally:
            graph.set_direction(FORWARD)
            graph.clear_boundary_excess()
