"""From records to adjacency: send each arc to its tail's owner, sort by tail, merge repeats.

The sort has two passes, so that each stays in the cache. Arcs first land in a bucket of neighbouring rows,
at 6 bytes each. Then each bucket is sorted and compacted in place. Records can be freed as they leave, which
keeps the peak near 12 bytes an edge.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mpiapp.bsp import World
from mpiapp.bsp.numberset import add_member
from mpiapp.control import Control
from mpiapp.jit import i64, kernel, prefetch, u32, u64
from mpiapp.shards.adjacency import Adjacency, look_ahead
from mpiapp.shards.ghosts import Ghosts
from mpiapp.shards.graph import Links
from mpiapp.shards.grouping import counting_sort
from mpiapp.shards.partition import Partition, locate_all

#: So many records are located and sent at a time.
_STRETCH = 1 << 16
#: A bucket should have about this many arcs, so that its sort stays in the cache.
_BUCKET_ARCS = 1 << 16
#: There are more buckets than this only if each would otherwise have over 2^16 rows.
_MOST_BUCKETS = 256
#: Bytes. The system may give each array of each bucket this much at its first write.
_HUGE_PAGE = 2 << 20


class _ArcRule(NamedTuple):
    """Which arcs a record gives, and in which row of its owner each lands."""

    forward: bool  # the tail lists the head
    backward: bool  # the head lists the tail
    split: int  # 1 if a vertex has a row for each direction, so that opposite arcs are not merged; else 0
    shift: int  # a row's bucket is row >> shift


class _Ends(NamedTuple):
    """Where the ends of a stretch of records live."""

    tail_owners: np.ndarray
    tail_indices: np.ndarray
    head_owners: np.ndarray
    head_indices: np.ndarray


def build_adjacency(
    world: World,
    blocks: list[Links],
    partition: Partition,
    direction: str | None,
    freed: int,
    control: Control,
) -> tuple[Adjacency, dict[str, int]]:
    """A vertex lists those whose degree it counts in: all neighbours, or for `in` its heads, and so on.

    Weights, which must be int64, are kept if the blocks have them. `blocks` is emptied on the way.
    That returns `freed` bytes to the system.
    Also returns the counts, over all ranks, of distinct edges or arcs and of the records that gave none.
    """
    weighted = blocks[0].weights is not None
    records = world.total(sum(map(len, blocks)))
    split = 1 if direction == "total" else 0
    rows = partition.size(0) << split
    wanted_buckets = min(_MOST_BUCKETS, 1 + 2 * records // world.size // _BUCKET_ARCS)
    rule = _ArcRule(
        direction != "out", direction != "in", split, min(16, (rows // wanted_buckets).bit_length())
    )

    control.phase("building shards", records, "records")
    counts = np.zeros((world.size, (rows >> rule.shift) + 1), np.int64)
    loops = sum(_count(ends, rule, counts) for ends, _ in _located(list(blocks), partition))
    loops = world.total(loops)
    bucket_sizes = world.exchange(counts, np.ones(world.size, np.int64))[0].sum(axis=0)
    # The buckets fill while the records are freed, but their pages are taken ahead of need.
    filled = int(bucket_sizes.sum()) * (14 if weighted else 6)
    behind = max(0, 1 - 2 * len(bucket_sizes) * _HUGE_PAGE / max(1, filled))
    world.reserve(filled - min(filled, freed) * behind + partition.vertices // 8, "the graph")

    buckets = _Buckets(bucket_sizes, weighted, partition, world.rank)
    _send_arcs(world, blocks, partition, rule, buckets, control)
    symmetric = rule.forward and rule.backward
    adjacency = buckets.finish(world, partition, rule, symmetric)
    edges = world.total(len(adjacency.neighbours)) // (2 if symmetric else 1)
    return adjacency, {"edges": edges, "loops_dropped": loops, "duplicates_merged": records - loops - edges}


def _located(blocks: list[Links], partition: Partition) -> Iterator[tuple[_Ends, np.ndarray | None]]:
    """Stretches of records, with their weights. Each is valid until the next. Empties `blocks`."""
    scratch = np.empty((4, _STRETCH), np.uint32)
    blocks.reverse()
    while blocks:
        block = blocks.pop()
        for start in range(0, len(block), _STRETCH):
            stretch = block.take(slice(start, start + _STRETCH))
            ends = _Ends(*scratch[:, : len(stretch)])
            locate_all(partition.rule, stretch.tails, ends.tail_owners, ends.tail_indices)
            locate_all(partition.rule, stretch.heads, ends.head_owners, ends.head_indices)
            weights = stretch.weights
            yield ends, None if weights is None else np.require(weights, requirements=["C", "W"])


@kernel
def _count(ends: _Ends, rule: _ArcRule, counts: np.ndarray) -> int:
    """Add the arcs to `counts[owner, bucket]`, and return the number of loops."""
    tail_owners, tail_indices, head_owners, head_indices = ends
    loops = 0
    for i in range(len(tail_owners)):
        proper = tail_indices[i] != head_indices[i] or tail_owners[i] != head_owners[i]
        loops += not proper
        tail_row, head_row = tail_indices[i] << rule.split, (head_indices[i] << rule.split) + rule.split
        counts[tail_owners[i], u32(tail_row >> rule.shift)] += proper and rule.forward
        counts[head_owners[i], u32(head_row >> rule.shift)] += proper and rule.backward
    return loops


def _send_arcs(
    world: World,
    blocks: list[Links],
    partition: Partition,
    rule: _ArcRule,
    buckets: "_Buckets",
    control: Control,
) -> None:
    rounds = world.maximum(sum(-(-len(block) // _STRETCH) for block in blocks))
    stretches = _located(blocks, partition)
    leaving, arriving = np.empty(2 * _STRETCH, np.uint64), np.empty(4 * _STRETCH, np.uint64)
    leaving_weights = None if buckets.weights is None else np.empty(2 * _STRETCH, np.int64)
    counts, cursors = np.zeros((2, world.size), np.int64)
    for done in range(rounds):
        counts[:] = 0
        if stretch := next(stretches, None):
            ends, weights = stretch
            _pack(ends, weights, rule, partition.starts, (counts, cursors), leaving, leaving_weights)
        manifest = world.announce(counts)
        arcs = world.deliver(leaving, manifest, arriving)
        weights = None if leaving_weights is None else world.deliver(leaving_weights, manifest)
        _deposit(arcs, weights, rule.shift, buckets.arrays, buckets.weights, buckets.ghosts.named.words)
        control.advance(done * _STRETCH * world.size)
        if done % 64 == 63 and world.any(control.wants_pause()):
            control.pause("load", None)
    blocks.clear()


@kernel
def _pack(
    ends: _Ends,
    weights: np.ndarray | None,
    rule: _ArcRule,
    starts: np.ndarray,
    tallies: tuple,
    arcs: np.ndarray,
    arc_weights: np.ndarray | None,
) -> None:
    """Group arcs by owner. An arc is its row there, above its head's slot: `starts[owner]` plus index."""
    tail_owners, tail_indices, head_owners, head_indices = ends
    counts, cursors = tallies
    for i in range(len(tail_owners)):
        proper = tail_indices[i] != head_indices[i] or tail_owners[i] != head_owners[i]
        counts[tail_owners[i]] += proper and rule.forward
        counts[head_owners[i]] += proper and rule.backward
    total = 0
    for owner in range(len(counts)):
        cursors[owner] = total
        total += counts[owner]
    for i in range(len(tail_owners)):
        tail_slot = starts[tail_owners[i]] + tail_indices[i]
        head_slot = starts[head_owners[i]] + head_indices[i]
        if rule.forward and tail_slot != head_slot:
            at = u64(cursors[tail_owners[i]])
            cursors[tail_owners[i]] += 1
            arcs[at] = (i64(tail_indices[i]) << rule.split << 32) | head_slot
            if weights is not None and arc_weights is not None:
                arc_weights[at] = weights[i]
        if rule.backward and tail_slot != head_slot:
            at = u64(cursors[head_owners[i]])
            cursors[head_owners[i]] += 1
            arcs[at] = (((i64(head_indices[i]) << rule.split) + rule.split) << 32) | tail_slot
            if weights is not None and arc_weights is not None:
                arc_weights[at] = weights[i]


@kernel
def _deposit(
    arcs: np.ndarray,
    weights: np.ndarray | None,
    shift: int,
    buckets: tuple,
    bucket_weights: np.ndarray | None,
    named: np.ndarray,
) -> None:
    cursors, rows, heads = buckets
    for i in range(len(arcs)):
        prefetch(named, u32(arcs[min(i + 24, len(arcs) - 1)]) >> 6)
        row, head = u32(arcs[i] >> u64(32)), u32(arcs[i])
        at = u64(cursors[u32(row >> shift)])
        cursors[u32(row >> shift)] += 1
        prefetch(heads, at + u64(32))  # There are too many streams for the processor to follow by itself.
        prefetch(rows, at + u64(64))
        rows[at], heads[at] = row & ((1 << shift) - 1), head
        if weights is not None and bucket_weights is not None:
            bucket_weights[at] = weights[i]
        add_member(named, head)


class _Buckets:
    """This rank's arcs as they arrive: the low bits of the row, the head's slot, and the weight."""

    def __init__(self, sizes: np.ndarray, weighted: bool, partition: Partition, rank: int) -> None:
        self.bounds = np.concatenate([[0], np.cumsum(sizes)])
        total = int(self.bounds[-1])
        self.arrays = (self.bounds[:-1].copy(), np.empty(total, np.uint16), np.empty(total, np.uint32))
        self.weights = np.empty(total, np.int64) if weighted else None
        #: Its numbers are slots. Arcs add theirs as they land.
        self.ghosts = Ghosts(int(partition.starts[-1]), *partition.starts[rank : rank + 2].tolist())

    def finish(self, world: World, partition: Partition, rule: _ArcRule, symmetric: bool) -> Adjacency:
        _, rows, heads = self.arrays
        del self.arrays
        size, ghosts, weights = partition.size(world.rank), self.ghosts.close(), self.weights
        widest = int(np.diff(self.bounds).max())
        lists = widest * (4 if weights is None else 12) + (8 << rule.split) * size + 4 * ghosts.span
        world.reserve(lists, "the graph")
        sorted_heads, row_ends = np.empty(widest, np.uint32), np.empty(1 << rule.shift, np.int64)
        sorted_weights = None if weights is None else np.empty(widest, np.int64)
        offsets = np.zeros((size << rule.split) + 1, np.int64)
        marks = np.zeros(ghosts.span, np.uint32)
        for bucket in range(len(self.bounds) - 1):
            part = slice(self.bounds[bucket], self.bounds[bucket + 1])
            ghosts.localise(heads[part])
            part_weights = None if weights is None else weights[part]
            counting_sort(rows[part], row_ends, heads[part], sorted_heads, part_weights, sorted_weights)
            first_row = bucket << rule.shift
            ends = row_ends[: max(0, len(offsets) - 1 - first_row)]
            _merge(ends, sorted_heads, sorted_weights, first_row, marks, (offsets, heads), weights)
        del rows, marks
        world.reserve(40 * len(ghosts.named) + (12 + 8 * rule.split) * size, "the graph")
        slots = ghosts.named.members()
        addresses = np.empty((len(slots), 2), np.uint32)
        owners = np.repeat(np.arange(world.size), np.diff(np.searchsorted(slots, partition.starts)))
        addresses[:, 0], addresses[:, 1] = owners, slots - partition.starts[owners]
        kept = int(offsets[-1])
        return Adjacency(
            world,
            partition.positions(world.rank),
            np.ascontiguousarray(offsets[:: 1 + rule.split]),
            heads[:kept],
            None if weights is None else weights[:kept],
            addresses,
            symmetric,
        )


@kernel
def _merge(
    row_ends: np.ndarray,
    heads: np.ndarray,
    weights: np.ndarray | None,
    first_row: int,
    marks: np.ndarray,
    lists: tuple,
    list_weights: np.ndarray | None,
) -> None:
    """Append a sorted bucket to the lists, without repeats, whose weights add.

    Without weights, a vertex's mark is the last row that listed it, plus one. With them, it is its place in
    that row, which is believed only if the vertex is really there.
    """
    offsets, neighbours = lists
    kept, start = offsets[min(first_row, len(offsets) - 1)], 0
    for row in range(len(row_ends)):
        row_start, mark = kept, u32(first_row + row + 1)
        for i in range(u64(start), u64(row_ends[row])):
            look_ahead(marks, heads, i)
            head = heads[i]
            if weights is not None and list_weights is not None:
                at = row_start + marks[head]
                if at < kept and neighbours[at] == head:
                    list_weights[at] += weights[i]
                else:
                    neighbours[kept], list_weights[kept], marks[head] = head, weights[i], kept - row_start
                    kept += 1
            else:
                neighbours[u64(kept)] = head
                kept += marks[head] != mark
                marks[head] = mark
        offsets[first_row + row + 1], start = kept, row_ends[row]
