"""The steps of Gusfield's method: taking out the bridges, finding cuts, and putting them in the tree."""

from typing import NamedTuple

import numpy as np

from mpiapp.flow.questions.dinitz import (
    FROM_SINK,
    FROM_SOURCE,
    NEITHER,
    Search,
    Ties,
    begin,
    is_finished,
    phase,
    take_back,
)
from mpiapp.flow.residual.arrays import NONE, ResidualArrays
from mpiapp.jit import kernel, u64

#: The columns of a cut: its terminals, its value, whose side is listed, and how many vertices that has.
SOURCE, SINK, VALUE, SIDE, SIZE = range(5)


class Tree(NamedTuple):
    """A tree for each *piece* of the graph. Bridges, or nothing, join the pieces, so no flow leaves one."""

    #: A piece's root is its own parent. A vertex that is not done is in its parent's group, and has no child.
    parent: np.ndarray
    #: Of the edge to the parent or, for a root, of its bridge; -1 for a vertex that is not done.
    value: np.ndarray
    #: For a root, the vertex of another piece that will be its parent. The first root has itself.
    beyond: np.ndarray


def one_piece(vertices: int, root: int) -> Tree:
    """The tree before any cut."""
    tree = Tree(np.full(vertices, root, np.uint32), np.full(vertices, -1), np.full(vertices, root, np.uint32))
    tree.value[root] = 0
    return tree


@kernel
def split_at_bridges(
    graph: ResidualArrays, degrees: np.ndarray, starts: np.ndarray, tree: Tree, work: np.ndarray
) -> None:
    """Make `one_piece` into many, and take the bridges out of the graph and of its `degrees`.

    This is the depth-first search of Tarjan (1974), from each component's first vertex in `starts`. A vertex
    waits on the stack until it has a piece. Its `place` there, from 1, is 0 before its visit.
    """
    first, arcs, _ = graph
    place, low, current, up, stack = work[0], work[1], work[2], work[3], work[4]
    for start in starts:
        if place[start]:
            continue
        v, top = start, 0
        up[start] = NONE
        while True:
            if place[v] == 0:
                stack[top], top = v, top + 1
                low[v] = place[v] = top
                current[v] = first[v]
            a = current[v]
            if a < first[v + 1]:
                w, current[v] = arcs[a].head, a + 1
                if place[w] == 0:
                    up[w] = arcs[a].mate
                    v = w
                elif a != up[v]:
                    low[v] = min(low[v], place[w])
                continue
            is_root = low[v] == place[v]  # No other arc leads out of the subtree of v.
            while is_root and top >= place[v]:
                top -= 1
                tree.parent[stack[top]] = v
            if v == start:
                tree.value[v] = 0
                break
            arc = arcs[up[v]]
            if is_root:
                tree.beyond[v], tree.value[v] = arc.head, arc.residual
                degrees[v] -= arc.residual
                degrees[arc.head] -= arc.residual
                arc.residual = arc.reverse = arcs[arc.mate].residual = arcs[arc.mate].reverse = 0
            low[arc.head] = min(low[arc.head], low[v])
            v = arc.head


@kernel
def link_pieces(root: np.ndarray, following: np.ndarray) -> None:
    """Link the vertices that have one root in a ring. Each starts as its own follower."""
    for v in range(len(root) - 1, -1, -1):
        if root[v] != v:
            following[v], following[root[v]] = following[root[v]], v


@kernel
def find_cuts(
    graph: ResidualArrays,
    search: Search,
    ties: Ties,
    degrees: np.ndarray,
    cuts: np.ndarray,
    sides: np.ndarray,
    cursor: tuple[int, int, bool],
    limits: tuple[int, int],
) -> tuple[int, int, bool]:
    """Fill in cuts whose terminals are given, and list their sides. The rest is as in `cut_batch`.

    A cut that takes too long gets the side NEITHER.
    """
    row, used, has_begun = cursor
    budget, most_work = limits
    state = search.state[0]
    while row < len(cuts) and budget > 0 and used + len(degrees) <= len(sides):
        cut = cuts[row]
        if not has_begun:
            begin(search, cut[SOURCE], cut[SINK], degrees[cut[SOURCE]])
            has_begun = True
        if not is_finished(search) and state.work <= most_work:
            budget -= phase(graph, search, ties, True)
            continue
        cut[VALUE], cut[SIDE], cut[SIZE] = state.flow, state.side, 0
        if state.flow == state.bound:
            cut[SIDE], cut[SIZE], sides[u64(used)] = FROM_SOURCE, 1, state.source
        elif state.side != NEITHER:
            cut[SIZE] = state.reached
            for i in range(state.reached):
                sides[u64(used + i)] = search.queues[state.side, i]
        # The value is a fact about the graph, whatever becomes of the cut.
        ties.link[state.source], ties.strength[state.source] = state.sink, state.flow
        take_back(graph, search)
        row, used, has_begun, budget = row + 1, used + cut[SIZE], False, budget - 16
    return row, used, has_begun


@kernel
def add_cuts(
    tree: Tree, ties: Ties, cuts: np.ndarray, sides: np.ndarray, listed: np.ndarray, following: np.ndarray
) -> None:
    """Split the sink's group by each cut, unless an earlier cut has taken the source out of that group.

    `listed` is all false, and stays so. `following` is from `link_pieces`, and serves only a sink's side.
    """
    parent, value, _ = tree
    end = 0
    for row in range(len(cuts)):
        cut = cuts[row]
        source, sink, start, end = cut[SOURCE], cut[SINK], end, end + cut[SIZE]
        if cut[SIDE] == NEITHER or parent[source] != sink:
            continue
        ties.link[source], ties.strength[source] = sink, cut[VALUE]
        for i in range(start, end):
            listed[sides[i]] = True
        # The sink's neighbours in the tree that are on the source's side become the source's.
        above = parent[sink]
        if cut[SIDE] == FROM_SINK:
            v = following[sink]
            while v != sink:
                if parent[v] == sink and not listed[v]:
                    parent[v] = source
                v = following[v]
        else:
            for i in range(start, end):
                if parent[sides[i]] == sink:
                    parent[sides[i]] = source
        parent[source], value[source] = sink, cut[VALUE]
        if listed[above] == (cut[SIDE] == FROM_SOURCE):
            parent[source], value[source] = above, value[sink]
            parent[sink], value[sink] = source, cut[VALUE]
        for i in range(start, end):
            listed[sides[i]] = False
