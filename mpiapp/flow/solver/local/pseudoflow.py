"""Hochbaum's highest-label pseudoflow.

The vertices form trees, and only a root has an excess or a deficit. A tree with an excess is hung, by a
residual arc, on a vertex one label lower, and the excess moves towards the new root. Where an arc cannot take
it all, the tree splits. Invariants: a deficit has label 0, a residual arc descends by at most one label, and
labels never fall from a root towards its leaves.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from mpiapp.flow.solver.local.network import NONE, Network, Steps, record_type
from mpiapp.flow.solver.local.search import is_dense, search
from mpiapp.jit import i64, inline, kernel, u32, u64

#: Excess goes at most this far into the tree that it joins, and is split off there. Without the bound, trees
#: in long networks grow so deep that walking them takes most of the time.
_REACH = 32
#: With few terminals, the widest of this many arcs is taken.
_CHOICES = 8
#: Excess at fewer vertices than this tends to meet a bottleneck, which is found soonest from flat labels.
_SPREAD = 16
#: Passes' worth of work before distance labels are first found again.
_PASSES = 8
#: With many terminals, flat labels are given up after this many: they climb a long network slowly.
_FLAT_PASSES = 256
#: With more vertices than this to a deficit, most excess is far from one.
_SCARCE = 1024


class Forest(NamedTuple):
    label: np.ndarray
    #: Each vertex's place in its tree, its current arc, and the residuals `up` to its parent and `down` from
    #: it. The network's copy of those is stale until `_store`. A root's `next` is the next in its bucket.
    nodes: np.ndarray
    #: For each label: the `first` and `last` root with an excess, and the `count` of all vertices.
    buckets: np.ndarray
    #: Whether roots wait their turn, so that flow from few terminals advances on a broad front. If not, the
    #: newest goes first, which stays in the cache.
    broad: bool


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
    arc = arcs[node.arc]
    mate, upward = arcs[arc.mate], arc.head == node.parent
    arc.residual = mate.reverse = node.up if upward else node.down
    arc.reverse = mate.residual = node.down if upward else node.up


@inline
def _enqueue(forest: Forest, root: int) -> None:
    nodes, bucket = forest.nodes, forest.buckets[forest.label[root]]
    if forest.broad and bucket.first != NONE:
        nodes[root].next, nodes[bucket.last].next, bucket.last = NONE, root, root
    else:
        nodes[root].next, bucket.first, bucket.last = bucket.first, root, root


@inline
def _lift(forest: Forest, root: int) -> None:
    """Give up on a tree that is above an empty label."""
    label, nodes, buckets, _ = forest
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
def _find_merger(network: Network, forest: Forest, root: int) -> tuple[int, int, int]:
    """Search the vertices at the root's label for an arc down, and raise those with none below them.

    Returns the arc's tail, the arc (NONE if the root was raised), and the work.
    """
    first, arcs, _ = network
    label, nodes, buckets, broad = forest
    v, level, work = root, i64(label[root]), 0
    while True:
        start, end = nodes[v].current, first[v + 1]
        a = start
        while a < end and not (label[arcs[a].head] == level - 1) & (arcs[a].residual > 0):
            a = u32(a + 1)
        nodes[v].current = a
        work += 4 + i64(a) - i64(start)
        if a < end:
            if broad:
                widest = arcs[a].residual
                for b in range(u32(a + 1), u32(min(end, a + _CHOICES))):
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
def _hang(arcs: np.ndarray, nodes: np.ndarray, v: int, a: int) -> None:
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
def _carry(network: Network, forest: Forest, v: int, joint: int) -> tuple[int, int]:
    """Move the excess of v, a former root, past `joint` towards the new one.

    Returns the highest label of a root that this leaves with an excess (or -1), and the work.
    """
    first, arcs, excess = network
    label, nodes, _, _ = forest
    amount, excess[v] = excess[v], 0
    highest, work, limit = -1, 0, NONE
    while amount > 0:
        node = nodes[v]
        parent = node.parent
        work += 1
        limit = work + _REACH if v == joint else limit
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
                _enqueue(forest, v)
                highest = max(highest, i64(label[v]))
        amount, v = passed, parent
    return highest, work


@kernel
def _plant(network: Network, forest: Forest) -> int:
    """Make each vertex a tree. Returns the highest label."""
    label, nodes, buckets, _ = forest
    ready = 0
    for v in range(len(nodes)):
        nodes[v].parent, nodes[v].child, nodes[v].current = NONE, NONE, network.first[v]
        if label[v] != NONE:
            while ready < label[v] + 2:
                buckets[ready].first, buckets[ready].count = NONE, 0
                ready += 1
            buckets[label[v]].count += 1
            if network.excess[v] > 0:
                _enqueue(forest, v)
    return ready - 2


@kernel
def _grow(network: Network, forest: Forest, level: int, top: int, budget: int) -> tuple[int, int]:
    """Work on the highest root with an excess, at `level` or below. No label has been above `top`.

    Returns the two as they stand when the budget is spent; `level` is -1 if no such root is left.
    """
    _, nodes, buckets, _ = forest
    while level >= 0 and budget > 0:
        root = buckets[u64(level)].first
        if root == NONE:
            level -= 1
            continue
        buckets[u64(level)].first = nodes[root].next
        if level > 0 and buckets[u64(level - 1)].count == 0:
            _lift(forest, root)
            continue
        v, a, work = _find_merger(network, forest, root)
        budget -= work
        if a == NONE:
            level += 1
            if level > top:
                top = level
                buckets[u64(top + 1)].first, buckets[u64(top + 1)].count = NONE, 0
            _enqueue(forest, root)
        else:
            _hang(network.arcs, nodes, v, a)
            highest, work = _carry(network, forest, root, v)
            level, budget = max(level, highest), budget - work
    return level, top


@kernel
def _store_all(arcs: np.ndarray, nodes: np.ndarray) -> None:
    for v in range(len(nodes)):
        if nodes[v].parent != NONE:
            _store(arcs, nodes[v])


def pseudoflow(network: Network, label: np.ndarray, step: int, dead: np.ndarray | None) -> Steps:
    size, amount, excess = len(label), network.arcs.dtype["residual"], network.excess
    links = record_type("parent child next previous current arc").descr
    nodes = np.empty(size, np.dtype([*links, ("up", amount), ("down", amount)], align=True))
    broad = 16 * int(np.count_nonzero(excess)) < size
    forest = Forest(label, nodes, np.empty(size + 4, record_type("first last count")), broad)
    settle = partial(_store_all, network.arcs, nodes)
    # Distances pay where deficits are far away, or where finding them is cheap.
    remote = broad or _SCARCE * np.count_nonzero(excess < 0) < size
    guided = bool((remote or is_dense(network)) and np.count_nonzero(excess > 0) >= _SPREAD)
    patience = network.size * (_PASSES if guided else np.inf if broad else _FLAT_PASSES)
    while True:
        if guided:
            yield from search(network, label, step, dead=dead)
        else:
            np.greater(excess, 0, out=label)
            if dead is not None:
                label[dead] = NONE
        level = top = _plant(network, forest)
        work = 0
        while level >= 0 and work < patience:
            level, top = _grow(network, forest, level, top, step)
            work += step
            if level >= 0:
                yield settle
        settle()
        if level < 0:
            return
        guided, patience = True, 2 * patience if guided else _PASSES * network.size
