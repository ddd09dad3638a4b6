"""Cuts for a list of pairs, on a rank that holds the whole graph."""

from typing import NamedTuple

import numpy as np

from mpiapp.flow.questions.dinitz import FROM_SINK, FROM_SOURCE, Search, begin, is_finished, phase, take_back
from mpiapp.flow.residual.arrays import ResidualArrays
from mpiapp.jit import i64, inline, kernel, u32, u64

#: In place of a side: the one with fewer vertices.
SMALLER = 2
#: In place of a flow: the search took too long, or the flow that it found failed its check.
GIVEN_UP, UNSOUND = -1, -2


class Batch(NamedTuple):
    sources: np.ndarray
    sinks: np.ndarray
    #: What the arcs at the terminals allow.
    bounds: np.ndarray
    #: For each pair: its flow, and the end of its cut in `rows`.
    flows: np.ndarray
    ends: np.ndarray
    #: The input arcs in those cuts.
    rows: np.ndarray


class Inputs(NamedTuple):
    """The input arcs behind residual arc a are `rows[first[a]:first[a + 1]]`."""

    first: np.ndarray
    rows: np.ndarray
    #: As in `Network`.
    split: bool


@kernel
def add_up_room(graph: ResidualArrays, leaving: np.ndarray, entering: np.ndarray) -> None:
    first, arcs, _ = graph
    for v in range(len(leaving)):
        out = back = 0
        for a in range(first[v], first[v + 1]):
            out += arcs[a].residual
            back += arcs[a].reverse
        leaving[v], entering[v] = out, back


@inline
def _reach(graph: ResidualArrays, search: Search, split: bool, side: int, most: int) -> tuple[int, int]:
    """Queue what the side's terminal reaches, until that is over `most`. Returns its size and queue's end.

    A split vertex counts where its entry is, but the sink always counts for its own side.
    """
    first, arcs, _ = graph
    labels, queue, state = search.labels, search.queues[side], search.state[0]
    queue[0] = state.sink if side else state.source
    labels[queue[0]] = 1
    start, end, size = 0, 1, 1
    while start < end and size <= most:
        u = queue[u64(start)]
        start += 1
        for a in range(first[u], first[u + 1]):
            v = arcs[a].head
            if (arcs[a].reverse if side else arcs[a].residual) > 0 and labels[v] == 0:
                labels[v], queue[u64(end)] = 1, v
                end += 1
                size += not split or (v & 1 == 0 and v + 1 != state.sink)
                if size > most:
                    break
    for i in range(end):
        labels[queue[i]] = 0
    return size, end


@inline
def _choose_side(graph: ResidualArrays, search: Search, split: bool, wanted: int) -> tuple[int, int]:
    """The side of a maximum flow's cut and its queue's end. The larger side is never searched far."""
    if wanted != SMALLER:
        return wanted, _reach(graph, search, split, wanted, len(graph.excess))[1]
    most = 1
    while True:
        sources, source_end = _reach(graph, search, split, FROM_SOURCE, most)
        sinks, sink_end = _reach(graph, search, split, FROM_SINK, min(most, sources))
        if sinks <= min(most, sources):
            return FROM_SINK, sink_end
        if sources <= most:
            return FROM_SOURCE, source_end
        most *= 4


@inline
def _list_cut(
    graph: ResidualArrays, search: Search, inputs: Inputs, side: int, end: int, rows: np.ndarray, used: int
) -> tuple[int, bool]:
    """Add the input arcs of the side's cut to the rows. Returns their end, and if it parts the terminals."""
    first, arcs, _ = graph
    labels, queue, state = search.labels, search.queues[side], search.state[0]
    for i in range(end):
        labels[queue[i]] = 1
    for i in range(end):
        for a in range(first[queue[i]], first[queue[i] + 1]):
            if labels[arcs[a].head] == 0:
                crossing = arcs[a].mate if side else u32(a)
                for at in range(inputs.first[crossing], inputs.first[crossing + 1]):
                    rows[u64(used)] = inputs.rows[at]
                    used += 1
    parts = labels[state.source] != labels[state.sink]
    for i in range(end):
        labels[queue[i]] = 0
    return used, parts


@inline
def _is_flow(graph: ResidualArrays, search: Search, capacities: np.ndarray, gains: np.ndarray) -> bool:
    """Whether the logged arcs hold a feasible flow of the stated value. `gains` are zeros, and stay so."""
    arcs, state, holds = graph.arcs, search.state[0], True
    gains[state.source], gains[state.sink] = state.flow, -state.flow
    for i in range(state.logged):
        a = search.log[i].arc
        back = arcs[a].mate
        flow = capacities[a] - arcs[a].residual
        holds &= -capacities[back] <= flow <= capacities[a] and arcs[a].reverse == capacities[back] + flow
        gains[arcs[a].head] += flow
        gains[arcs[back].head] -= flow
    holds &= gains[state.source] == 0 and gains[state.sink] == 0
    for i in range(state.logged):
        arc = arcs[search.log[i].arc]
        holds &= gains[arc.head] == 0 and gains[arcs[arc.mate].head] == 0
    return holds


@kernel
def cut_batch(
    graph: ResidualArrays,
    search: Search,
    inputs: Inputs,
    batch: Batch,
    wanted: int,
    proof: tuple,
    cursor: tuple[int, int, bool],
    limits: tuple[int, int],
) -> tuple[int, int, bool]:
    """Go on from the cursor: the pair, the rows used, and whether that pair has begun. Returns the next.

    It stops when a step's work is done, or the rows may not hold another cut. `proof` is what `_is_flow`
    takes, or empty arrays. `limits` are the work of a step, and the most for one pair.
    """
    pair, used, has_begun = cursor
    budget, most_work = limits
    state = search.state[0]
    while pair < len(batch.sources) and budget > 0 and used + len(inputs.rows) <= len(batch.rows):
        if not has_begun:
            begin(search, batch.sources[pair], batch.sinks[pair], batch.bounds[pair])
            has_begun = True
        if is_finished(search):
            side, end = _choose_side(graph, search, inputs.split, wanted)
            before = used
            used, parts = _list_cut(graph, search, inputs, side, end, batch.rows, used)
            is_sound = parts and (len(proof[1]) == 0 or _is_flow(graph, search, proof[0], proof[1]))
            batch.flows[pair] = state.flow if is_sound else UNSOUND
            budget -= 64 + 64 * i64(end) + used - before
        elif state.work > most_work:
            batch.flows[pair] = GIVEN_UP
        else:
            budget -= phase(graph, search, None, True)
            continue
        take_back(graph, search)
        batch.ends[pair] = used
        pair, has_begun = pair + 1, False
    return pair, used, has_begun
