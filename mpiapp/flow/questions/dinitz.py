"""A maximum flow between two vertices, in time that depends on what it touches and not on the graph's size.

This is Dinitz's algorithm with a search from both ends, after Bläsius, Friedrich and Weyand, "Efficiently
computing maximum flows in scale-free networks" (2021). A phase grows a breadth-first search from each
terminal, a level at a time, always on the side that has fewer arcs to scan. Where the two meet, flow is sent
along paths that descend a level with each arc. A cut near a terminal ends that side's search at once.

Thin paths would take very many phases on a road map, so a phase uses only arcs with some `least` room, which
falls as the flow nears its bound. The pushes are logged, so that the next question starts without a pass.
"""

from typing import NamedTuple

import numpy as np

from mpiapp.flow.residual.arrays import ResidualArrays, push, record_type
from mpiapp.jit import i64, inline, u32, u64

#: The two searches, and what `side` holds while neither has run out of vertices.
FROM_SOURCE, FROM_SINK, NEITHER = 0, 1, -1
#: A label is 0 for a vertex that is not reached, and `_CUT_OFF` for one that has lost its way to the
#: terminal. Otherwise it is twice the level, from 1, plus the side.
_CUT_OFF, _TERMINALS, _NEIGHBOURS = 1, 3, 5
#: A phase uses the arcs with room for this share of the flow that may still come.
_FAT = 4

_FIELDS = "source sink flow bound least work logged side reached"
#: The bytes of a `Search` for each vertex, and for each arc if all are logged.
SEARCH_BYTES = 24, 7


class Search(NamedTuple):
    #: For each vertex: its `label`, the arc that leads `up` towards its terminal, and the `next` arc to try.
    marks: np.ndarray
    #: A row for each side, with the vertices that it has reached.
    queues: np.ndarray
    path: np.ndarray
    #: One arc of each pair of mates that has carried flow, with its residual capacity before that.
    log: np.ndarray
    is_logged: np.ndarray
    #: One record. The `flow` from `source` to `sink` will not pass `bound`. If it ends below that, the first
    #: `reached` vertices in the queue of `side` are one side of a minimum cut.
    state: np.ndarray


class Ties(NamedTuple):
    """No cut of less than `strength[v]` parts v from `link[v]`. The links form a forest.

    A flow that is bounded by that strength may end at any vertex that is tied to the sink, since every cut
    that could stop it has them all on the sink's side. In an undirected graph this keeps most flows short.
    """

    link: np.ndarray
    #: -1 at a root.
    strength: np.ndarray


def new_search(graph: ResidualArrays) -> Search:
    vertices, arcs = len(graph.excess), len(graph.arcs)
    return Search(
        np.zeros(vertices, record_type("label up next")),
        np.empty((2, vertices + 1), np.uint32),
        np.empty(vertices + 1, np.uint32),
        np.empty(arcs // 2, np.dtype([("arc", "u4"), ("residual", "i8")])),
        np.zeros(arcs, np.bool_),
        np.zeros(1, np.dtype([(name, "i8") for name in _FIELDS.split()], align=True)),
    )


def no_ties(vertices: int) -> Ties:
    return Ties(np.zeros(vertices, np.uint32), np.full(vertices, -1, np.int64))


@inline
def _leader(ties: Ties, v: int, bound: int) -> int:
    """Vertices with the same leader are tied by at least `bound`. The way there is halved."""
    link, strength = ties
    while strength[v] >= bound:
        above = link[v]
        if strength[above] >= bound:
            link[v], strength[v] = link[above], min(strength[v], strength[above])
        v = link[v]
    return v


@inline
def _is_tied(ties: Ties | None, v: int, leader: int, bound: int) -> bool:
    if ties is None:
        return False
    return _leader(ties, v, bound) == leader


@inline
def _climb(graph: ResidualArrays, search: Search, v: int, side: int, least: int, start: int) -> int:
    """Write a way from v to its terminal into the path, from `start`.

    Returns its end, or -1 if none is left.
    """
    first, arcs, _ = graph
    marks, path, end = search.marks, search.path, start
    if marks[v].label == _CUT_OFF:
        return -1
    while marks[v].label > _TERMINALS:
        mark = marks[v]
        arc = arcs[mark.up]
        if (arc.residual if side else arc.reverse) >= least and marks[arc.head].label + 2 == mark.label:
            path[u64(end)], v = mark.up, arc.head
            end += 1
            continue
        # A terminal's neighbour has no second arc to it.
        a, last = mark.next, first[v + 1] if mark.label > _NEIGHBOURS else mark.next
        while a < last:
            arc = arcs[a]
            if (arc.residual if side else arc.reverse) >= least and marks[arc.head].label + 2 == mark.label:
                break
            a = u32(a + 1)
        if a < last:
            mark.up, mark.next = a, a + 1
            continue
        mark.label = _CUT_OFF
        if end == start:
            return -1
        end -= 1
        v = arcs[arcs[path[u64(end)]].mate].head
    return end


@inline
def _push(graph: ResidualArrays, search: Search, a: int, amount: int, logs: bool) -> None:
    arcs, state = graph.arcs, search.state[0]
    lower = min(a, arcs[a].mate)
    if logs and not search.is_logged[lower]:
        search.is_logged[lower] = True
        entry = search.log[u64(state.logged)]
        entry.arc, entry.residual = lower, arcs[lower].residual
        state.logged += 1
    push(arcs, a, amount)


@inline
def _cross(graph: ResidualArrays, search: Search, u: int, a: int, side: int, ends: bool, logs: bool) -> None:
    """Fill the paths through arc a, from u on `side` to the other side, or to a vertex at which flow
    `ends`.
    """
    arcs, path, state = graph.arcs, search.path, search.state[0]
    sign = -1 if side else 1
    while state.flow < state.bound:
        room = i64(arcs[a].reverse if side else arcs[a].residual)
        if room < state.least:
            return
        middle = _climb(graph, search, u, side, state.least, 0)
        if middle < 0:
            return
        end = middle if ends else _climb(graph, search, arcs[a].head, 1 - side, state.least, middle)
        if end < 0:
            return
        amount = min(room, state.bound - state.flow)
        for i in range(end):
            arc = arcs[path[i]]
            amount = min(amount, arc.residual if (i < middle) == (side == FROM_SINK) else arc.reverse)
        _push(graph, search, a, sign * amount, logs)
        for i in range(end):
            _push(graph, search, path[i], -sign * amount if i < middle else sign * amount, logs)
        state.flow += amount
        state.work += 4 * end


@inline
def _grow(
    graph: ResidualArrays, search: Search, ties: Ties | None, leader: int, side: int, level: tuple, logs: bool
) -> tuple[int, int, int]:
    """Scan a level, which is a range of the side's queue, and send flow wherever it meets the other side.

    Returns the end of the next level, its arcs, and the most room on an arc that was too thin.
    """
    first, arcs, _ = graph
    marks, queue, state = search.marks, search.queues[side], search.state[0]
    start, end = level
    least, before, label = state.least, state.flow, marks[queue[start]].label
    volume = thin = work = 0
    for i in range(start, end):
        u = queue[u64(i)]
        degree = i64(first[u + 1]) - i64(first[u])
        if state.flow > before and degree > label and _climb(graph, search, u, side, least, 0) < 0:
            continue
        work += 4 + degree
        for a in range(first[u], first[u + 1]):
            arc = arcs[a]
            room = arc.reverse if side else arc.residual
            if room < least:
                thin = max(thin, room)
                continue
            v = arc.head
            mark = marks[v]
            if mark.label and (mark.label & 1) == side:
                continue
            ends = side == FROM_SOURCE and _is_tied(ties, v, leader, state.bound)
            if ends or mark.label > _CUT_OFF:
                _cross(graph, search, u, u32(a), side, ends, logs)
                if state.flow == state.bound or marks[u].label == _CUT_OFF:
                    break
            elif mark.label == 0 and state.flow == before:
                mark.label, mark.up, mark.next = label + 2, arc.mate, first[v]
                queue[u64(end)] = v
                end += 1
                volume += i64(first[v + 1]) - i64(first[v])
        if state.flow == state.bound:
            break
    state.work += work
    return end, volume, thin


@inline
def begin(search: Search, source: int, sink: int, bound: int) -> None:
    state = search.state[0]
    state.source, state.sink, state.bound, state.least = source, sink, bound, bound
    state.flow, state.work, state.side = 0, 0, NEITHER


@inline
def is_finished(search: Search) -> bool:
    state = search.state[0]
    return state.flow == state.bound or state.side != NEITHER


@inline
def phase(graph: ResidualArrays, search: Search, ties: Ties | None, both_ends: bool) -> int:
    """Send more flow, or find that no path is as wide as `least`. Returns the work that it took.

    Without `both_ends`, only the source's side grows and nothing is logged.
    """
    first, marks, queues, state = graph.first, search.marks, search.queues, search.state[0]
    source, sink, before, work = u32(state.source), u32(state.sink), state.flow, state.work
    state.least = max(1, min(state.least, (state.bound - state.flow) // _FAT))
    leader = sink if ties is None else _leader(ties, sink, state.bound)
    queues[FROM_SOURCE, 0], marks[source].label = source, 2 + FROM_SOURCE
    queues[FROM_SINK, 0], marks[sink].label = sink, 2 + FROM_SINK
    # For each side: its last level's start, end and arcs, and the most room that it has passed over.
    ours = 0, 1, i64(first[source + 1]) - i64(first[source]), 0
    theirs = 0, 1, i64(first[sink + 1]) - i64(first[sink]), 0
    side = FROM_SOURCE
    while state.flow == before and ours[0] < ours[1]:
        if both_ends and theirs[2] < ours[2]:
            ours, theirs, side = theirs, ours, 1 - side
        end, volume, thin = _grow(graph, search, ties, leader, side, ours[:2], both_ends)
        ours = ours[1], end, volume, max(ours[3], thin)
    for i in range(ours[1]):
        marks[queues[side, i]].label = 0
    for i in range(theirs[1]):
        marks[queues[1 - side, i]].label = 0
    if state.flow == before:
        state.least = ours[3] // _FAT
        if ours[3] == 0:
            state.side, state.reached = side, ours[1]
    return state.work - work + 16


@inline
def take_back(graph: ResidualArrays, search: Search) -> None:
    """Remove the flow that was logged."""
    state = search.state[0]
    for i in range(state.logged):
        entry = search.log[i]
        push(graph.arcs, entry.arc, graph.arcs[entry.arc].residual - entry.residual)
        search.is_logged[entry.arc] = False
    state.logged = 0
