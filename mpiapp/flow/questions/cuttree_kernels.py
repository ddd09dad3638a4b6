"""The steps of Gusfield's method: finding cuts on a rank that holds the graph, and putting them in the
tree.
"""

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
from mpiapp.flow.residual.arrays import ResidualArrays
from mpiapp.jit import kernel, u64

#: The columns of a cut: its terminals, its value, whose side is listed, and how many vertices that has.
SOURCE, SINK, VALUE, SIDE, SIZE = range(5)


class Tree(NamedTuple):
    #: The root is its own parent. A vertex that is not done is in its parent's group, and has no children.
    parent: np.ndarray
    #: Of the edge to the parent; -1 for a vertex that is not done.
    value: np.ndarray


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
    """Fill in cuts whose terminals are given, and list their sides. The rest is as in `cut_pairs`.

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
def add_cuts(tree: Tree, ties: Ties, cuts: np.ndarray, sides: np.ndarray, listed: np.ndarray) -> None:
    """Split the sink's group by each cut, unless an earlier cut has taken the source out of that group.

    `listed` is all false, and stays so.
    """
    parent, value = tree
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
            for v in range(len(parent)):
                if parent[v] == sink and not listed[v]:
                    parent[v] = source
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


@kernel
def common_ancestors(
    parent: np.ndarray, depth: np.ndarray, jump: np.ndarray, ends: tuple, found: np.ndarray
) -> None:
    """For each pair of ends, the lowest vertex above both. `jump` is as `rooted_order` leaves it."""
    for i in range(len(found)):
        u, v = ends[0][i], ends[1][i]
        if depth[u] < depth[v]:
            u, v = v, u
        while depth[u] > depth[v]:
            u = jump[u] if depth[jump[u]] >= depth[v] else parent[u]
        while u != v:
            u, v = (jump[u], jump[v]) if jump[u] != jump[v] else (parent[u], parent[v])
        found[i] = u


@kernel
def rooted_order(
    parent: np.ndarray, children: np.ndarray, order: np.ndarray, depth: np.ndarray, jump: np.ndarray
) -> bool:
    """Order the vertices with each before its parent. Returns whether they are one tree.

    `children` counts them, the root among its own, and is used up. `jump` gets an ancestor of each vertex,
    such that any other is a logarithmic number of steps away (Myers 1983).
    """
    end = 0
    for v in range(len(parent)):
        if children[v] == 0:
            order[end] = v
            end += 1
    start = 0
    while start < end:
        above = parent[order[start]]
        children[above] -= 1
        if children[above] == 0:
            order[end] = above
            end += 1
        start += 1
    if end != len(parent) - 1:
        return False
    for v in range(len(parent)):
        if children[v]:
            order[end], depth[v], jump[v] = v, 0, v
    for i in range(end - 1, -1, -1):
        v = order[i]
        above = parent[v]
        far = jump[above]
        depth[v] = depth[above] + 1
        jump[v] = jump[far] if depth[above] - depth[far] == depth[far] - depth[jump[far]] else above
    return True


@kernel
def add_to_parents(parent: np.ndarray, order: np.ndarray, amounts: np.ndarray) -> None:
    for i in range(len(order) - 1):
        amounts[parent[order[i]]] += amounts[order[i]]
