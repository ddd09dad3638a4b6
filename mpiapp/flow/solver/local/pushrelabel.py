"""Highest-label push-relabel (Goldberg and Tarjan), with gaps and global relabelling.

Invariant: a deficit has label 0, and a residual arc descends by at most one label. So a label is at most the
distance to a deficit, and nothing above an empty label can reach one. The kernel also serves a shard, whose
last vertices are ghosts: they take flow, but their labels are frozen and they are never discharged.
"""

from typing import NamedTuple

import numpy as np

from mpiapp.flow.solver.local.network import NONE, Network, Steps, push, record_type
from mpiapp.flow.solver.local.search import search
from mpiapp.jit import i64, inline, kernel, u32, u64

#: The entries of `Levels.marks`: no active vertex is above the first, and no vertex above the second.
HIGHEST_ACTIVE, HIGHEST, CHANGED = range(3)


class Levels(NamedTuple):
    """The vertices by label. Labels past the last bucket share it, which only a shard's can."""

    label: np.ndarray
    #: For each owned vertex: its neighbours among its bucket's members, the active one after it, its arc.
    nodes: np.ndarray
    buckets: np.ndarray
    marks: np.ndarray
    #: The `marks[CHANGED]` vertices that were discharged while `watched`, which listing them turns off.
    changed: np.ndarray
    watched: np.ndarray
    #: The vertices in the whole graph, which no distance reaches.
    limit: int


def make_levels(label: np.ndarray, owned: int, buckets: int, limit: int) -> Levels:
    return Levels(
        label,
        np.empty(owned, record_type("next previous after current")),
        np.empty(buckets, record_type("member active count")),
        np.zeros(3, np.int64),
        np.empty(owned, np.uint32),
        np.zeros(owned, np.bool_),
        limit,
    )


@inline
def _bucket(levels: Levels, label: int) -> int:
    return u64(min(i64(label), len(levels.buckets) - 1))


@inline
def _enter(levels: Levels, v: int) -> None:
    nodes, buckets, marks = levels.nodes, levels.buckets, levels.marks
    level = _bucket(levels, levels.label[v])
    while marks[HIGHEST] < i64(level):
        marks[HIGHEST] += 1
        fresh = buckets[marks[HIGHEST]]
        fresh.member, fresh.active, fresh.count = NONE, NONE, 0
    bucket = buckets[level]
    nodes[v].next, nodes[v].previous = bucket.member, NONE
    if bucket.member != NONE:
        nodes[bucket.member].previous = v
    bucket.member = v
    bucket.count += 1


@inline
def _leave(levels: Levels, v: int) -> bool:
    """Returns whether that empties the bucket."""
    nodes = levels.nodes
    node, bucket = nodes[v], levels.buckets[_bucket(levels, levels.label[v])]
    if node.previous == NONE:
        bucket.member = node.next
    else:
        nodes[node.previous].next = node.next
    if node.next != NONE:
        nodes[node.next].previous = node.previous
    bucket.count -= 1
    return bucket.member == NONE


@inline
def _activate(levels: Levels, v: int) -> None:
    level = _bucket(levels, levels.label[v])
    levels.nodes[v].after, levels.buckets[level].active = levels.buckets[level].active, v
    levels.marks[HIGHEST_ACTIVE] = max(levels.marks[HIGHEST_ACTIVE], i64(level))


@inline
def credit(excess: np.ndarray, levels: Levels, v: int, amount: int) -> None:
    before = excess[v]
    excess[v] = before + amount
    if before <= 0 < before + amount and v < len(levels.nodes) and levels.label[v] != NONE:
        _activate(levels, v)


@kernel
def fill_levels(network: Network, levels: Levels) -> None:
    """Start afresh from the labels."""
    levels.marks[HIGHEST_ACTIVE] = levels.marks[HIGHEST] = -1
    for v in range(len(levels.nodes)):
        if levels.label[v] != NONE:
            _enter(levels, v)
            levels.nodes[v].current = network.first[v]
            if network.excess[v] > 0:
                _activate(levels, v)


def order_last_bucket(network: Network, levels: Levels) -> None:
    """Put the highest first among the labels that share a bucket, or each excess would travel alone."""
    label, last = levels.label[: len(levels.nodes)], len(levels.buckets) - 1
    active = np.flatnonzero((label >= last) & (label != NONE) & (network.excess[: len(label)] > 0))
    if len(active):
        active = active[np.argsort(label[active], kind="stable")]
        levels.nodes["after"][active] = np.append(NONE, active[:-1])
        levels.buckets["active"][last] = active[-1]


@kernel
def lift(levels: Levels, gap: int) -> None:
    """Give up on the vertices above an empty label."""
    marks = levels.marks
    for level in range(gap + 1, marks[HIGHEST] + 1):
        v = levels.buckets[level].member
        while v != NONE:
            levels.label[v] = NONE
            v = levels.nodes[v].next
    marks[HIGHEST] = min(marks[HIGHEST], gap - 1)
    marks[HIGHEST_ACTIVE] = min(marks[HIGHEST_ACTIVE], gap - 1)


@kernel
def discharge(network: Network, levels: Levels, budget: int) -> int:
    """Discharge the highest active vertex until there is none or the budget is spent. Returns the work.

    A gap in a shard may be none in the graph, so what is above it only waits, until the next call.
    """
    first, arcs, excess = network
    label, nodes, buckets, marks, changed, watched, limit = levels
    is_whole = len(nodes) == limit
    work, waiting = 0, -1
    while marks[HIGHEST_ACTIVE] >= 0 and work < budget:
        bucket = buckets[u64(marks[HIGHEST_ACTIVE])]
        v = bucket.active
        if v == NONE:
            marks[HIGHEST_ACTIVE] -= 1
            continue
        bucket.active = nodes[v].after
        if watched[v]:
            watched[v], changed[marks[CHANGED]] = False, v
            marks[CHANGED] += 1
        left, end, a = excess[v], first[v + 1], nodes[v].current
        work += 1
        while True:
            height = label[v]
            while a < end:
                arc = arcs[a]
                if (arc.residual > 0) & (label[arc.head] < height):
                    amount = min(left, arc.residual)
                    push(arcs, a, amount)
                    credit(excess, levels, arc.head, amount)
                    left -= amount
                    if left == 0:
                        break
                a = u32(a + 1)
            if left == 0:
                break
            is_gap = _leave(levels, v)
            if is_gap and is_whole:
                lift(levels, i64(height))
                label[v] = NONE
                break
            lowest = NONE
            for b in range(first[v], end):
                offered = i64(label[arcs[b].head]) if arcs[b].residual > 0 else NONE
                a = b if offered < lowest else a
                lowest = min(lowest, offered)
            work += 4 + i64(end) - i64(first[v])
            if lowest + 1 >= limit:
                label[v] = NONE
                break
            label[v] = lowest + 1
            _enter(levels, v)
            if is_gap:
                _activate(levels, v)
                waiting = max(waiting, marks[HIGHEST_ACTIVE])
                marks[HIGHEST_ACTIVE] = i64(_bucket(levels, height)) - 1
                break
        excess[v], nodes[v].current = left, a
    marks[HIGHEST_ACTIVE] = max(marks[HIGHEST_ACTIVE], waiting)
    return work


def push_relabel(network: Network, label: np.ndarray, step: int, dead: np.ndarray | None) -> Steps:
    levels = make_levels(label, len(label), len(label), len(label))
    while True:
        yield from search(network, label, step, dead=dead)
        fill_levels(network, levels)
        until_relabel = 2 * network.size + 1
        while until_relabel > 0:
            until_relabel -= discharge(network, levels, min(step, until_relabel))
            if levels.marks[HIGHEST_ACTIVE] < 0:
                return
            yield None
