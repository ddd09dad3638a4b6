"""Highest-label pseudoflow.

See Hochbaum, "The pseudoflow algorithm: a new algorithm for the maximum-flow problem" (2008). The vertices
form trees, and only a root has an excess or a deficit. A root with an excess is strong. In a merger, its tree
is hung by a residual arc on a vertex one label lower, and the excess is pushed towards the new root. Where an
arc cannot take it all, the tree splits, and the rest stays at a new strong root.

Invariants: a deficit has label 0, a residual arc descends by at most one label, and labels never fall from a
root towards its leaves.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from mpiapp.flow import plan
from mpiapp.flow.residual.arrays import NONE, ResidualArrays, Steps, record_type
from mpiapp.flow.residual.search import search
from mpiapp.jit import i64, inline, kernel, u32, u64


class Forest(NamedTuple):
    label: np.ndarray
    #: Each vertex's place in its tree, its current arc, and the residuals `up` to its parent and `down` from
    #: it. The graph's copy of those is stale until `_store`. A root's `next` is the next in its bucket.
    nodes: np.ndarray
    #: For each label: the `first` and `last` strong root, and the `count` of all vertices.
    buckets: np.ndarray
    #: With few terminals, strong roots are taken first in, first out, so that flow advances on a wide front.
    #: Otherwise the newest goes first, since it is still in the cache.
    has_few_terminals: bool
    #: `plan.MERGER_REACH` and `plan.MERGER_CHOICES`.
    reach: int
    choices: int


@inline
def _detach(nodes: np.ndarray, v: int) -> None:
    node = nodes[v]
    if node.previous == NONE:
        nodes[node.parent].child = node.next
    else:
        nodes[node.previous].next = node.next
    if node.next != NONE:
        nodes[node.next].previous = node.previous


@inline
def _store(arcs: np.ndarray, node: np.record) -> None:
    """Write the residual capacities of a node's tree arc back to the graph."""
    arc = arcs[node.arc]
    mate, upward = arcs[arc.mate], arc.head == node.parent
    arc.residual = mate.reverse = node.up if upward else node.down
    arc.reverse = mate.residual = node.down if upward else node.up


@inline
def _add_strong_root(forest: Forest, root: int) -> None:
    nodes, bucket = forest.nodes, forest.buckets[forest.label[root]]
    if forest.has_few_terminals and bucket.first != NONE:
        nodes[root].next, nodes[bucket.last].next, bucket.last = NONE, root, root
    else:
        nodes[root].next, bucket.first, bucket.last = bucket.first, root, root


@inline
def _give_up(forest: Forest, root: int) -> None:
    """A tree above an empty label can reach no deficit."""
    label, nodes, buckets = forest[:3]
    v = root
    while True:
        buckets[label[v]].count -= 1
        label[v] = NONE
        if nodes[v].child != NONE:
            v = nodes[v].child
            continue
        while v != root and nodes[v].next == NONE:
            v = nodes[v].parent
        if v == root:
            return
        v = nodes[v].next


@inline
def _find_merger(graph: ResidualArrays, forest: Forest, root: int) -> tuple[int, int, int]:
    """Search the vertices at the root's label for an arc down, and raise those with none below them.

    Returns the arc's tail, the arc (NONE if the root was raised), and the work.
    """
    first, arcs, _ = graph
    label, nodes, buckets = forest[:3]
    v, level, work = root, i64(label[root]), 0
    while True:
        start, end = nodes[v].current, first[v + 1]
        a = start
        while a < end and not (label[arcs[a].head] == level - 1) & (arcs[a].residual > 0):
            a = u32(a + 1)
        nodes[v].current = a
        work += 4 + i64(a) - i64(start)
        if a < end:
            if forest.has_few_terminals:  # a wide arc is less likely to split the tree
                widest = arcs[a].residual
                for b in range(u32(a + 1), u32(min(end, a + forest.choices))):
                    width = arcs[b].residual if label[arcs[b].head] == level - 1 else 0
                    a = b if width > widest else a
                    widest = max(widest, width)
            return v, a, work
        child = nodes[v].child
        while True:
            while child != NONE and label[child] != level:
                child = nodes[child].next
            if child != NONE:
                break
            label[v], nodes[v].current = level + 1, first[v]
            buckets[u64(level)].count -= 1
            buckets[u64(level + 1)].count += 1
            if v == root:
                return v, u32(NONE), work
            child, v = nodes[v].next, nodes[v].parent
        v = child


@inline
def _merge(arcs: np.ndarray, nodes: np.ndarray, v: int, a: int) -> None:
    """Make v the root of its tree, and hang it on the head of its arc a."""
    parent, up, down = arcs[a].head, arcs[a].residual, arcs[a].reverse
    while v != NONE:
        node = nodes[v]
        above = node.parent
        if above != NONE:
            _detach(nodes, v)
        sibling = nodes[parent].child
        node.parent, node.previous, node.next, nodes[parent].child = parent, NONE, sibling, v
        if sibling != NONE:
            nodes[sibling].previous = v
        node.arc, node.up, node.down, a, down, up = a, up, down, node.arc, node.up, node.down
        parent, v = v, above


@inline
def _push_and_split(graph: ResidualArrays, forest: Forest, v: int, joint: int) -> tuple[int, int]:
    """Move the excess of v, a former root, past `joint` towards the new one.

    Returns the highest label of a root that this leaves with an excess (or -1), and the work.
    """
    first, arcs, excess = graph
    label, nodes = forest[:2]
    amount, excess[v] = excess[v], 0
    highest, work, limit = -1, 0, NONE
    while amount > 0:
        node = nodes[v]
        parent = node.parent
        work += 1
        limit = work + forest.reach if v == joint else limit
        passed = 0 if parent == NONE or work > limit else min(amount, node.up)
        node.up -= passed
        node.down += passed
        if passed < amount:
            if parent != NONE:
                _store(arcs, node)
                _detach(nodes, v)
                node.parent = NONE
                if node.up > 0:  # that arc may lead down
                    node.current = first[v]
            before = excess[v]
            excess[v] = before + amount - passed
            if before <= 0 < excess[v]:
                _add_strong_root(forest, v)
                highest = max(highest, i64(label[v]))
        amount, v = passed, parent
    return highest, work


@kernel
def _make_singletons(graph: ResidualArrays, forest: Forest) -> int:
    """Make each vertex a tree. Returns the highest label."""
    label, nodes, buckets = forest[:3]
    ready = 0
    for v in range(len(nodes)):
        nodes[v].parent, nodes[v].child, nodes[v].current = NONE, NONE, graph.first[v]
        if label[v] != NONE:
            while ready < label[v] + 2:
                buckets[ready].first, buckets[ready].count = NONE, 0
                ready += 1
            buckets[label[v]].count += 1
            if graph.excess[v] > 0:
                _add_strong_root(forest, v)
    return ready - 2


@kernel
def _process_roots(
    graph: ResidualArrays, forest: Forest, level: int, top: int, budget: int
) -> tuple[int, int]:
    """Work on the highest strong root, at `level` or below. No label has been above `top`.

    Returns the two as they stand when the budget is spent; `level` is -1 if no such root is left.
    """
    nodes, buckets = forest[1:3]
    while level >= 0 and budget > 0:
        root = buckets[u64(level)].first
        if root == NONE:
            level -= 1
            continue
        buckets[u64(level)].first = nodes[root].next
        if level > 0 and buckets[u64(level - 1)].count == 0:
            _give_up(forest, root)
            continue
        v, a, work = _find_merger(graph, forest, root)
        budget -= work
        if a == NONE:
            level += 1
            if level > top:
                top = level
                buckets[u64(top + 1)].first, buckets[u64(top + 1)].count = NONE, 0
            _add_strong_root(forest, root)
        else:
            _merge(graph.arcs, nodes, v, a)
            highest, work = _push_and_split(graph, forest, root, v)
            level, budget = max(level, highest), budget - work
    return level, top


@kernel
def _store_all(arcs: np.ndarray, nodes: np.ndarray) -> None:
    for v in range(len(nodes)):
        if nodes[v].parent != NONE:
            _store(arcs, nodes[v])


@cache
def _node_type(amount: np.dtype) -> np.dtype:
    links = record_type("parent child next previous current arc").descr
    return np.dtype([*links, ("up", amount), ("down", amount)], align=True)


def pseudoflow(
    graph: ResidualArrays, label: np.ndarray, step: int, excluded: np.ndarray | None, flat: bool = False
) -> Steps:
    """Labels start as distances to the deficits.

    If `flat`, they start as 1 for an excess and 0 for all else.
    """
    size, amount, excess = len(label), graph.arcs.dtype["residual"], graph.excess
    nodes = np.empty(size, _node_type(amount))
    has_few_terminals = bool(np.count_nonzero(excess) < plan.FEW_TERMINALS_SHARE * size)
    buckets = np.empty(size + 4, record_type("first last count"))
    reach = NONE if flat and not has_few_terminals else plan.MERGER_REACH
    forest = Forest(label, nodes, buckets, has_few_terminals, reach, plan.MERGER_CHOICES)
    flush = partial(_store_all, graph.arcs, nodes)
    if flat:
        np.greater(excess, 0, out=label)
        if excluded is not None:
            label[excluded] = NONE
    else:
        yield from search(graph, label, step, excluded=excluded)
    level = top = _make_singletons(graph, forest)
    while True:
        level, top = _process_roots(graph, forest, level, top, step)
        if level < 0:
            flush()
            return True
        yield flush
