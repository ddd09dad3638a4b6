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
from mpiapp.jit import i64, inline, prefetch, u32, u64

#: The two searches, and what `side` holds while neither has run out of vertices.
FROM_SOURCE, FROM_SINK, NEITHER = 0, 1, -1
#: A label is 0 for a vertex that is not reached, and `_CUT_OFF` for one that has lost its way to the
#: terminal. Otherwise it is twice the level, from 1, plus the side.
_CUT_OFF, _TERMINALS, _NEIGHBOURS = 1, 3, 5
#: A phase uses the arcs with room for one in so many parts of the flow that may still come. Once a search has
#: had `_FAR` levels, each is dear, and it looks for a single widest path: on roads that saves a third.
_PARTS, _FAR = 8, 32

_FIELDS = "source sink flow bound least parts work logged side reached"
#: The bytes of a `Search` for each vertex, and for each arc if all are logged.
SEARCH_BYTES = 24, 7


class Search(NamedTuple):
    labels: np.ndarray
    #: For each vertex: the arc that leads `up` towards its terminal, and the `next` arc to try for that.
    ways: np.ndarray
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
        np.zeros(vertices, np.uint32),
        np.empty(vertices, record_type("up next")),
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
    labels, path, end = search.labels, search.path, start
    if labels[v] == _CUT_OFF:
        return -1
    while labels[v] > _TERMINALS:
        way = search.ways[v]
        arc = arcs[way.up]
        if (arc.residual if side else arc.reverse) >= least and labels[arc.head] + 2 == labels[v]:
            path[u64(end)], v = way.up, arc.head
            end += 1
            continue
        # A terminal's neighbour has no second arc to it.
        a, last = way.next, first[v + 1] if labels[v] > _NEIGHBOURS else way.next
        while a < last:
            arc = arcs[a]
            if (arc.residual if side else arc.reverse) >= least and labels[arc.head] + 2 == labels[v]:
                break
            a = u32(a + 1)
        if a < last:
            way.up, way.next = a, a + 1
            continue
        labels[v] = _CUT_OFF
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
    """Fill the paths through arc a, from u on `side` to the other side, or to where flow `ends`."""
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
def _scan(
    graph: ResidualArrays, search: Search, ties: Ties | None, leader: int, side: int, level: tuple, label: int
) -> tuple[int, int, int]:
    """Label and queue what a level reaches, until it meets the other side.

    Returns where in the level that happened, the queue's end, and the most room on an arc that was too thin.
    Whether a neighbour is new cannot be predicted, except at a hub, so each is written without a branch.
    """
    first, arcs, _ = graph
    labels, queue, ways, state = search.labels, search.queues[side], search.path, search.state[0]
    least, bound, end, thin = state.least, state.bound, u64(level[1]), 0
    for i in range(level[0], level[1]):
        u = queue[u64(i)]
        is_hub = first[u + 1] > first[u] + 8
        for a in range(first[u], first[u + 1]):
            arc = arcs[a]
            v, room = arc.head, arc.reverse if side else arc.residual
            known, is_open = labels[v], room >= least
            if is_hub and (known != 0) & (known & 1 == side):
                continue
            if is_open & ((known != 0) & (known & 1 != side)):
                return i, i64(end), thin
            if ties is not None and is_open and side == FROM_SOURCE and _leader(ties, v, bound) == leader:
                return i, i64(end), thin
            is_new = is_open & (known == 0)
            thin = max(thin, room * (room < least))
            labels[v], queue[end], ways[end] = known + label * is_new, v, arc.mate
            end += u64(is_new)
    return level[1], i64(end), thin


@inline
def _prepare(graph: ResidualArrays, search: Search, side: int, start: int, end: int) -> int:
    """Give a new level its ways up, which `_scan` has left in the path. Returns the number of its arcs."""
    first, queue, volume = graph.first, search.queues[side], 0
    for i in range(u64(start), u64(end)):
        v = queue[i]
        way = search.ways[v]
        way.up, way.next = search.path[i], first[v]
        prefetch(graph.arcs, first[v])
        volume += i64(first[v + 1]) - i64(first[v])
    return volume


@inline
def _meet(
    graph: ResidualArrays, search: Search, ties: Ties | None, leader: int, side: int, level: tuple, logs: bool
) -> None:
    """Send flow wherever a level meets the other side."""
    first, arcs, _ = graph
    labels, state = search.labels, search.state[0]
    least, bound = state.least, state.bound
    for i in range(level[0], level[1]):
        u = search.queues[side, u64(i)]
        degree = i64(first[u + 1]) - i64(first[u])
        if degree > labels[u] and _climb(graph, search, u, side, least, 0) < 0:
            continue
        state.work += degree
        for a in range(first[u], first[u + 1]):
            v = arcs[a].head
            ends = side == FROM_SOURCE and _is_tied(ties, v, leader, bound)
            if ends | ((labels[v] > _CUT_OFF) & (labels[v] & 1 != side)):
                _cross(graph, search, u, u32(a), side, ends, logs)
                if state.flow == bound:
                    return
                if labels[u] == _CUT_OFF:
                    break


@inline
def begin(search: Search, source: int, sink: int, bound: int) -> None:
    state = search.state[0]
    state.source, state.sink, state.bound, state.least = source, sink, bound, bound
    state.flow, state.work, state.side, state.parts = 0, 0, NEITHER, _PARTS


@inline
def is_finished(search: Search) -> bool:
    state = search.state[0]
    return state.flow == state.bound or state.side != NEITHER


@inline
def phase(graph: ResidualArrays, search: Search, ties: Ties | None, both_ends: bool) -> int:
    """Send more flow, or find that no path is as wide as `least`. Returns the work that it took.

    Without `both_ends`, only the source's side grows and nothing is logged.
    """
    first, labels, queues, state = graph.first, search.labels, search.queues, search.state[0]
    source, sink, before, work = u32(state.source), u32(state.sink), state.flow, state.work
    state.least = max(1, min(state.least, (state.bound - state.flow) // state.parts))
    leader = sink if ties is None else _leader(ties, sink, state.bound)
    queues[FROM_SOURCE, 0], labels[source] = source, 2 + FROM_SOURCE
    queues[FROM_SINK, 0], labels[sink] = sink, 2 + FROM_SINK
    # For each side: its last level's start, end and arcs, and the most room that it has passed over.
    ours = 0, 1, i64(first[source + 1]) - i64(first[source]), 0
    theirs = 0, 1, i64(first[sink + 1]) - i64(first[sink]), 0
    side, levels = FROM_SOURCE, 0
    while state.flow == before and ours[0] < ours[1]:
        if both_ends and theirs[2] < ours[2]:
            ours, theirs, side = theirs, ours, 1 - side
        start, last, volume, _ = ours
        met, end, thin = _scan(
            graph, search, ties, leader, side, (start, last), labels[queues[side, start]] + 2
        )
        state.work += volume * (met - start) // (last - start) + 4 * (end - last)
        if met < last:
            _meet(graph, search, ties, leader, side, (met, last), both_ends)
        else:
            volume = _prepare(graph, search, side, last, end)
        ours, levels = (last, end, volume, max(ours[3], thin)), levels + 1
    for i in range(ours[1]):
        labels[queues[side, i]] = 0
    for i in range(theirs[1]):
        labels[queues[1 - side, i]] = 0
    if levels > _FAR:
        state.parts = 1
    if state.flow == before:
        state.least = min(ours[3], state.least - (state.least >> 3)) // state.parts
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
