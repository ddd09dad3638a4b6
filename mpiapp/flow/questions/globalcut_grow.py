"""The least cut of an undirected graph that one rank holds, by growing a set that no lesser cut parts.

One vertex after another joins the set, after a flow from it to the set has reached the least cut so far. If
the flow falls short, it has found a lesser cut. As in Hao and Orlin, "A faster algorithm for finding the
minimum cut in a directed graph" (1994), the flows stay, since each is a circulation once its source has
joined. A vertex whose edges into the set are enough needs no flow, which is nearly every one in a dense
graph. The others are beside the set, so their flows are short.
"""

from typing import NamedTuple

import numpy as np

from mpiapp.edges.numbers import INFINITE
from mpiapp.flow.questions import dealing
from mpiapp.flow.questions.dinitz import (
    FROM_SOURCE,
    Search,
    Ties,
    begin,
    is_finished,
    new_search,
    no_ties,
    phase,
)
from mpiapp.flow.residual.arrays import ResidualArrays
from mpiapp.jit import i64, inline, kernel, prefetch, u64

#: Units of work. A flow that stays beside its source takes some tens.
_LONG_FLOW = 1 << 10


class _Lists(NamedTuple):
    #: For a vertex outside the set, the capacity of its edges to the scanned vertices inside.
    attached: np.ndarray
    #: The set, in the order of joining and scanning; the vertices that have been beside it; the best side.
    joined: np.ndarray
    beside: np.ndarray
    side: np.ndarray
    #: One record: the `best` value, the `size` of its side, the ends of the lists, and if a flow `is_open`.
    state: np.ndarray


@inline
def _join(ties: Ties, lists: _Lists, v: int) -> None:
    state = lists.state[0]
    ties.link[v], ties.strength[v] = lists.joined[0], INFINITE
    lists.attached[v], lists.joined[u64(state.joined)] = -1, v
    state.joined += 1


@kernel
def _grow(graph: ResidualArrays, search: Search, ties: Ties, lists: _Lists, budget: int) -> bool:
    """Returns whether the set can grow no further."""
    first, arcs, _ = graph
    attached, joined, beside, side, _ = lists
    state, flow = lists.state[0], search.state[0]
    while budget > 0:
        if state.best == 0 or state.joined == len(attached):
            return True
        if state.is_open and not is_finished(search):
            budget -= phase(graph, search, ties, False)
        elif state.is_open:
            _join(ties, lists, flow.source)
            state.is_open = False
            # After a long flow the set grows on from its source, where the next flows can turn it back.
            if flow.work > _LONG_FLOW:
                state.taken = state.beside
            if flow.flow < state.best:
                state.best, state.size = flow.flow, flow.reached
                for i in range(flow.reached):
                    side[i] = search.queues[FROM_SOURCE, i]
                # Where ever lesser cuts lie behind each other, this finds the last without passing each.
                if flow.reached > 1:
                    begin(search, side[flow.reached - 1], joined[0], state.best)
                    state.is_open = True
        elif state.scanned < state.joined:
            if state.scanned + 4 < state.joined:
                prefetch(arcs, first[joined[u64(state.scanned + 4)]])
            u, best = joined[u64(state.scanned)], state.best
            state.scanned += 1
            budget -= 4 + i64(first[u + 1]) - i64(first[u])
            for a in range(first[u], first[u + 1]):
                v = arcs[a].head
                if attached[v] >= 0:
                    if attached[v] == 0:
                        beside[u64(state.beside)] = v
                        state.beside += 1
                    attached[v] += (i64(arcs[a].residual) + arcs[a].reverse) >> 1
                    if attached[v] >= best:
                        _join(ties, lists, v)
        elif state.oldest < state.beside:
            is_recent = state.taken < state.beside
            v = beside[u64(state.taken if is_recent else state.oldest)]
            state.taken, state.oldest = state.taken + is_recent, state.oldest + (not is_recent)
            if attached[v] >= 0:
                begin(search, v, joined[0], state.best)
                state.is_open = True
        else:
            return True
    return False


class Growth:
    """No method is collective."""

    def __init__(self, graph: ResidualArrays, degrees: np.ndarray, best: int, start: np.ndarray) -> None:
        """`best` is a known cut's value, and `start` are vertices that no lesser cut parts, if any."""
        vertices = len(degrees)
        start = start if len(start) else np.array([degrees.argmax()])
        fields = ("best", "size", "joined", "scanned", "beside", "taken", "oldest", "is_open")
        state = np.zeros(1, np.dtype([(name, "i8") for name in fields], align=True))
        joined, beside, side = np.empty((3, vertices), np.uint32)
        self._lists = lists = _Lists(np.zeros(vertices, np.int64), joined, beside, side, state)
        self._graph, self._search, self._ties = graph, new_search(graph), no_ties(vertices)
        self._ties.link[start], self._ties.strength[start[1:]] = start[0], INFINITE
        lists.attached[start], joined[: len(start)], state["joined"] = -1, start, len(start)
        side[0] = degrees.argmin()
        state["best"], state["size"] = min(best, degrees[side[0]]), degrees[side[0]] < best

    def step(self) -> bool:
        """Returns whether the least cut is found."""
        lists = self._lists
        has_ended = _grow(self._graph, self._search, self._ties, lists, dealing.step_work())
        if has_ended and self.best and len(outside := np.flatnonzero(lists.attached >= 0)):
            lists.side[: len(outside)], lists.state["size"], lists.state["best"] = outside, len(outside), 0
        return has_ended

    @property
    def best(self) -> int:
        return int(self._lists.state["best"][0])

    @property
    def side(self) -> np.ndarray:
        """Of the best cut; empty if that is the one known before."""
        return self._lists.side[: self._lists.state["size"][0]]

    @property
    def joined(self) -> np.ndarray:
        return self._lists.joined[: self._lists.state["joined"][0]]
