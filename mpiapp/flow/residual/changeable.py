"""A residual graph that remembers its capacities, so that they can be changed and its flow taken back."""

import numpy as np

from mpiapp.flow.problem import CAPACITY_BUDGET, FORWARD, Arcs
from mpiapp.flow.residual.arrays import NONE, ResidualArrays, arc_type, push
from mpiapp.flow.residual.build import NARROW, VertexRange, build
from mpiapp.flow.residual.changes import find_arcs
from mpiapp.flow.residual.graph import ResidualGraph
from mpiapp.jit import kernel


@kernel
def _set_capacities(
    graph: ResidualArrays, capacities: np.ndarray, changed: np.ndarray, values: np.ndarray
) -> None:
    _, arcs, excess = graph
    for i in range(len(changed)):
        a = changed[i]
        arc, mate = arcs[a], arcs[arcs[a].mate]
        too_much = max(capacities[a] - arc.residual - values[i], 0)
        push(arcs, a, -too_much)
        excess[mate.head] += too_much
        excess[arc.head] -= too_much
        arc.residual = mate.reverse = arc.residual + values[i] - capacities[a]
        capacities[a] = values[i]


@kernel
def _undo_flow(graph: ResidualArrays, capacities: np.ndarray, origins: np.ndarray, stack: np.ndarray) -> None:
    """Walk from the origins along arcs with flow, in either direction, and take that flow back."""
    first, arcs, excess = graph
    for origin in origins:
        stack[0], top = origin, 1
        while top:
            top -= 1
            v = stack[top]
            for a in range(first[v], first[v + 1]):
                flow = capacities[a] - arcs[a].residual
                if flow:
                    push(arcs, a, -flow)
                    excess[v] += flow
                    excess[arcs[a].head] -= flow
                    stack[top], top = arcs[a].head, top + 1


class ChangeableGraph(ResidualGraph):
    """Arcs of capacity 0 are kept too, since they may get more."""

    def __init__(self, arcs: Arcs, vertices: int) -> None:
        super().__init__(build([arcs], VertexRange(0, vertices, -1, -1), least=0)[0])
        self._capacities = self.arrays.arcs["residual"].astype(np.int64)
        self._total = int(self._capacities.sum())
        #: The vertices at which flow may have begun or ended since the last reset.
        self._origins: list[np.ndarray] = []

    def _add_origins(self, vertices: np.ndarray) -> None:
        self._origins.append(vertices.astype(np.int64))
        if len(self._origins) > 1024:
            self._origins = [np.unique(np.concatenate(self._origins))]

    def set_boundary_excess(self, amounts: np.ndarray, vertices: np.ndarray | slice = slice(None)) -> None:
        super().set_boundary_excess(amounts, vertices)
        self._add_origins(np.arange(self.owned)[vertices] if isinstance(vertices, slice) else vertices)

    def set_capacities(self, tails: np.ndarray, heads: np.ndarray, capacities: np.ndarray) -> np.ndarray:
        """Flow that no longer fits on an arc becomes an excess at its tail and a deficit at its head.

        Returns the residual arcs. Raises OverflowError, and changes nothing, if the total would be too large.
        """
        self.set_direction(FORWARD)
        first, arcs, excess = self.arrays
        found = find_arcs(self.arrays, tails, heads)
        assert NONE not in found, "only neighbours have a capacity"
        new = dict(zip(found.tolist(), capacities.tolist(), strict=True))
        total = self._total + sum(new.values()) - int(self._capacities[list(new)].sum())
        if total >= CAPACITY_BUDGET:
            raise OverflowError("the capacities must add up to less than 2^62")
        if np.append(capacities, self._capacities[arcs["mate"][found]]).max(initial=0) > NARROW // 2:
            self.arrays = ResidualArrays(first, arcs.astype(arc_type(np.int64), copy=False), excess)
        _set_capacities(self.arrays, self._capacities, found, capacities.astype(np.int64))
        self._total = total
        self._add_origins(np.concatenate([tails, heads]))
        return found

    def reset(self) -> None:
        """Take away the boundary excess and the flow, in the time that it takes to walk along that flow.

        Flow that has come apart from all the rest is not found and stays; it changes no cut. A graph that was
        left facing BACKWARD also takes a pass to turn round.
        """
        self.set_direction(FORWARD)
        self.clear_boundary_excess()
        stack = np.empty(len(self._capacities) // 2 + 1, np.uint32)
        _undo_flow(self.arrays, self._capacities, np.concatenate(self._origins), stack)
        self._origins = []
