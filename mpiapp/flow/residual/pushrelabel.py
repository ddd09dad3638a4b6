"""Highest-label push-relabel, with gaps and global relabelling.

See Cherkassky and Goldberg, "On implementing the push-relabel method for the maximum flow problem" (1997).

Invariant: a deficit has label 0, and a residual arc descends by at most one label. So a label is at most the
distance to a deficit, and nothing above an empty label can reach one. The kernel also serves a shard, whose
last vertices are ghosts: they take flow, but their labels are frozen and they are never discharged.
"""

from typing import NamedTuple

import numpy as np

from mpiapp.flow import plan
from mpiapp.flow.residual.arrays import NONE, ResidualArrays, Steps, push, record_type
from mpiapp.flow.residual.search import search
from mpiapp.jit import i64, inline, kernel, u32, u64

#: The entries of `LabelBuckets.counters`. No active vertex has a label above the first, and no vertex at all
#: above the second. The third is the length of `changed`.
HIGHEST_ACTIVE, HIGHEST, CHANGED = range(3)


class LabelBuckets(NamedTuple):
    """The vertices by label. Labels past the last bucket share it, which only a shard's can."""

    label: np.ndarray
    #: For each owned vertex: the `next` and `previous` member of its bucket, the active vertex `after` it,
    #: and its `current` arc, before which no arc goes down.
    nodes: np.ndarray
    #: For each label: the first `member`, the first `active` vertex, and the `count` of members.
    lists: np.ndarray
    counters: np.ndarray
    #: The `counters[CHANGED]` vertices that were discharged while `watched`, which listing them turns off.
    changed: np.ndarray
    watched: np.ndarray
    #: No distance reaches this: the vertices in the whole graph, plus any tolls. So only in a graph that has
    #: no other shards is it the number of `nodes`.
    limit: int


def make_buckets(label: np.ndarray, owned: int, lists: int, limit: int) -> LabelBuckets:
    return LabelBuckets(
        label,
        np.empty(owned, record_type("next previous after current")),
        np.empty(lists, record_type("member active count")),
        np.zeros(3, np.int64),
        np.empty(owned, np.uint32),
        np.zeros(owned, np.bool_),
        limit,
    )


@inline
def _bucket(buckets: LabelBuckets, label: int) -> int:
    return u64(min(i64(label), len(buckets.lists) - 1))


@inline
def _enter(buckets: LabelBuckets, v: int) -> None:
    nodes, lists, counters = buckets.nodes, buckets.lists, buckets.counters
    level = _bucket(buckets, buckets.label[v])
    while counters[HIGHEST] < i64(level):
        counters[HIGHEST] += 1
        fresh = lists[counters[HIGHEST]]
        fresh.member, fresh.active, fresh.count = NONE, NONE, 0
    bucket = lists[level]
    nodes[v].next, nodes[v].previous = bucket.member, NONE
    if bucket.member != NONE:
        nodes[bucket.member].previous = v
    bucket.member = v
    bucket.count += 1


@inline
def _leave(buckets: LabelBuckets, v: int) -> bool:
    """Returns whether that empties the bucket."""
    nodes = buckets.nodes
    node, bucket = nodes[v], buckets.lists[_bucket(buckets, buckets.label[v])]
    if node.previous == NONE:
        bucket.member = node.next
    else:
        nodes[node.previous].next = node.next
    if node.next != NONE:
        nodes[node.next].previous = node.previous
    bucket.count -= 1
    return bucket.member == NONE


@inline
def _activate(buckets: LabelBuckets, v: int) -> None:
    level = _bucket(buckets, buckets.label[v])
    buckets.nodes[v].after, buckets.lists[level].active = buckets.lists[level].active, v
    buckets.counters[HIGHEST_ACTIVE] = max(buckets.counters[HIGHEST_ACTIVE], i64(level))


@inline
def credit(excess: np.ndarray, buckets: LabelBuckets, v: int, amount: int) -> None:
    """Add to the excess of v, which may make it active."""
    before = excess[v]
    excess[v] = before + amount
    if before <= 0 < before + amount and v < len(buckets.nodes) and buckets.label[v] != NONE:
        _activate(buckets, v)


@kernel
def fill_buckets(graph: ResidualArrays, buckets: LabelBuckets) -> None:
    """Start afresh from the labels."""
    buckets.counters[HIGHEST_ACTIVE] = buckets.counters[HIGHEST] = -1
    for v in range(len(buckets.nodes)):
        if buckets.label[v] != NONE:
            _enter(buckets, v)
            buckets.nodes[v].current = graph.first[v]
            if graph.excess[v] > 0:
                _activate(buckets, v)


def order_last_bucket(graph: ResidualArrays, buckets: LabelBuckets) -> None:
    """Put the highest first among the labels that share a bucket, or each excess would travel alone."""
    label, last = buckets.label[: len(buckets.nodes)], len(buckets.lists) - 1
    active = np.flatnonzero((label >= last) & (label != NONE) & (graph.excess[: len(label)] > 0))
    if len(active):
        active = active[np.argsort(label[active], kind="stable")]
        buckets.nodes["after"][active] = np.append(NONE, active[:-1])
        buckets.lists["active"][last] = active[-1]


@inline
def _close_gap(buckets: LabelBuckets, gap: int) -> None:
    """Give up on the vertices above an empty label."""
    counters = buckets.counters
    for level in range(gap + 1, counters[HIGHEST] + 1):
        v = buckets.lists[level].member
        while v != NONE:
            buckets.label[v] = NONE
            v = buckets.nodes[v].next
    counters[HIGHEST] = min(counters[HIGHEST], gap - 1)
    counters[HIGHEST_ACTIVE] = min(counters[HIGHEST_ACTIVE], gap - 1)


@kernel
def close_gap(buckets: LabelBuckets, gap: int) -> None:
    _close_gap(buckets, gap)


@kernel
def discharge(graph: ResidualArrays, buckets: LabelBuckets, budget: int) -> int:
    """Discharge the highest active vertex until there is none or the budget is spent. Returns the work.

    A gap in a shard may be none in the graph, so what is above it only waits, until the next call.
    """
    first, arcs, excess = graph
    label, nodes, lists, counters, changed, watched, limit = buckets
    has_all_vertices = len(nodes) == limit
    work, waiting = 0, -1
    while counters[HIGHEST_ACTIVE] >= 0 and work < budget:
        bucket = lists[u64(counters[HIGHEST_ACTIVE])]
        v = bucket.active
        if v == NONE:
            counters[HIGHEST_ACTIVE] -= 1
            continue
        bucket.active = nodes[v].after
        if watched[v]:
            watched[v], changed[counters[CHANGED]] = False, v
            counters[CHANGED] += 1
        left, end, a = excess[v], first[v + 1], nodes[v].current
        work += 1
        while True:
            height = label[v]
            while a < end:
                arc = arcs[a]
                if (arc.residual > 0) & (label[arc.head] < height):
                    amount = min(left, arc.residual)
                    push(arcs, a, amount)
                    credit(excess, buckets, arc.head, amount)
                    left -= amount
                    if left == 0:
                        break
                a = u32(a + 1)
            if left == 0:
                break
            # No arc goes down, so relabel. If v was the last with its label, nothing above reaches a deficit.
            is_gap = _leave(buckets, v)
            if is_gap and has_all_vertices:
                _close_gap(buckets, i64(height))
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
            _enter(buckets, v)
            if is_gap:
                _activate(buckets, v)
                waiting = max(waiting, counters[HIGHEST_ACTIVE])
                counters[HIGHEST_ACTIVE] = i64(_bucket(buckets, height)) - 1
                break
        excess[v], nodes[v].current = left, a
    counters[HIGHEST_ACTIVE] = max(counters[HIGHEST_ACTIVE], waiting)
    return work


def push_relabel(graph: ResidualArrays, label: np.ndarray, step: int, excluded: np.ndarray | None) -> Steps:
    buckets = make_buckets(label, len(label), len(label), len(label))
    while True:
        yield from search(graph, label, step, excluded=excluded)
        fill_buckets(graph, buckets)
        until_relabel = int(plan.PUSH_RELABEL_PASSES * graph.size) + 1
        while until_relabel > 0:
            until_relabel -= discharge(graph, buckets, min(step, until_relabel))
            if buckets.counters[HIGHEST_ACTIVE] < 0:
                return True
            yield None
