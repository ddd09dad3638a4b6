"""From records to adjacency: send each arc to its tail's owner, sort by tail, merge repeats.

Until the ghosts are known, a head goes by its *slot*: the vertices of all lower ranks, plus its index on its
owner. Records can be freed as they leave, which keeps the peak near 12 bytes an edge.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.jit import kernel, u32, u64
from mpiapp.shards.adjacency import Adjacency
from mpiapp.shards.buckets import Buckets, Lists
from mpiapp.shards.ghosts import Ghosts
from mpiapp.shards.graph import Links
from mpiapp.shards.grouping import counting_sort
from mpiapp.shards.partition import BLOCK, OwnerRule, Partition, locate_all

#: So many records are located and sent at a time.
_STRETCH = 1 << 16
#: A bucket should have about this many arcs, so that its sort stays in the cache.
_BUCKET_ARCS = 1 << 16
#: There are more buckets than this only if each would otherwise have over 2^16 rows.
_MOST_BUCKETS = 256
#: Bytes. The system may give each array of each bucket this much at its first write.
_HUGE_PAGE = 2 << 20
#: Up to so many ranks, a pass over the arcs for each is quicker than a counting sort, whose counters would
#: each have to wait for their last store.
_FEW_RANKS = 4
#: Any rank can spare a word for each of so many vertices while it merges repeats.
_FEW_VERTICES = 1 << 18
#: With this many arcs for each vertex of the graph, a hashed shard names most of the vertices. Taking them
#: all for ghosts then costs little memory, and spares two passes over the arcs.
_NAMES_MOST = 8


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
    gather_if: Callable[[World, Lists], bool] | None = None,
) -> tuple[Adjacency, dict[str, int]]:
    """A vertex lists those whose degree it counts in: all neighbours, or for `in` its heads, and so on.

    Weights, which must be int64, are kept if the blocks have them. `blocks` is emptied on the way.
    That returns `freed` bytes to the system. A small graph goes to rank 0 if all ranks' `gather_if` says so.
    Also returns the counts, over all ranks, of distinct edges or arcs and of the records that gave none.
    """
    weighted = blocks[0].weights is not None
    records = world.total(sum(map(len, blocks)))
    arcs_a_rank, split = 2 * records // world.size, 1 if direction == "total" else 0
    rows = partition.size(0) << split
    wanted_buckets = min(_MOST_BUCKETS, 1 + arcs_a_rank // _BUCKET_ARCS)
    rule = _ArcRule(
        direction != "out", direction != "in", split, min(16, (rows // wanted_buckets).bit_length())
    )

    control.phase("building shards", records, "records")
    counts = np.zeros((world.size, (rows >> rule.shift) + 1), np.int64)
    loops = sum(_count(ends, rule, counts) for ends, _ in _located(list(blocks), partition, _STRETCH))
    loops = world.total(loops)
    bucket_sizes = (
        world.exchange(counts, np.ones(world.size, np.int64))[0].sum(axis=0) if world.size > 1 else counts[0]
    )
    # The buckets fill while the records are freed, but their pages are taken ahead of need.
    filled = int(bucket_sizes.sum()) * (14 if weighted else 6)
    # Only this share of the freed bytes comes back in time.
    timely = max(0, 1 - 2 * len(bucket_sizes) * _HUGE_PAGE / max(1, filled))
    world.reserve(filled - min(filled, freed) * timely + partition.vertices // 8, "the graph")
    buckets = Buckets(bucket_sizes, rule.shift, weighted)
    _send_arcs(world, blocks, partition, rule, buckets, control)

    # Merging takes a word for each number that a head may have. Where it cannot spare one for each slot, the
    # heads get the shard's own numbers first.
    by_slot = partition.vertices <= max(_FEW_VERTICES, arcs_a_rank)
    ghosts = Ghosts(partition.vertices, *partition.starts[world.rank : world.rank + 2].tolist())
    if not by_slot:
        ghosts.close(buckets.heads).localise(buckets.heads)
    span = partition.vertices if by_slot else ghosts.span
    lists = buckets.merge(world, partition.size(world.rank) << split, span)
    if split:
        lists = lists._replace(offsets=lists.offsets[::2].copy())
    symmetric = rule.forward and rule.backward
    edges = world.total(len(lists.heads)) // (2 if symmetric else 1)
    summary = {"edges": edges, "loops_dropped": loops, "duplicates_merged": records - loops - edges}

    if world.size == 1:
        return Adjacency(world, partition.positions(0), *lists, _no_ghosts(), symmetric), summary
    if by_slot and gather_if and gather_if(world, lists):
        positions = partition.gathered().positions(world.rank)
        return gather_lists(world, positions, lists, symmetric), summary
    if by_slot:
        names_most = partition.rule.scheme != BLOCK and arcs_a_rank >= _NAMES_MOST * partition.vertices
        (ghosts.close_on_all() if names_most else ghosts.close(lists.heads)).localise(lists.heads)
    world.reserve(20 * len(ghosts.named) + 4 * partition.size(world.rank), "the graph")
    addresses = _addresses(ghosts.named.members(), partition.starts)
    return Adjacency(world, partition.positions(world.rank), *lists, addresses, symmetric), summary


def gather_lists(world: World, positions: np.ndarray, lists: Lists, symmetric: bool) -> Adjacency:
    """All ranks' rows, in rank order, as a shard of rank 0. The heads must be numbered in that order."""
    ends = world.gatherv(lists.offsets[1:] + world.exscan(len(lists.heads)))
    heads, weights = (None if column is None else world.gatherv(column) for column in lists[1:])
    assert heads is not None
    return Adjacency(world, positions, np.insert(ends, 0, 0), heads, weights, _no_ghosts(), symmetric, True)


def _no_ghosts() -> np.ndarray:
    return np.empty((0, 2), np.uint32)


def _addresses(slots: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The owner and the index of each of some sorted slots."""
    addresses, bounds = np.empty((len(slots), 2), np.uint32), slots.searchsorted(starts)
    for owner in (bounds[1:] > bounds[:-1]).nonzero()[0]:
        run = slice(*bounds[owner : owner + 2])
        slots[run] -= starts[owner]
        addresses[run, 0], addresses[run, 1] = owner, slots[run]
    return addresses


def _located(
    blocks: list[Links], partition: Partition, step: int
) -> Iterator[tuple[_Ends, np.ndarray | None]]:
    """Stretches of records, with their weights. Each is valid until the next. Empties `blocks`."""
    longest = min(step, max(map(len, blocks), default=0))
    scratch = [np.empty(longest, np.uint32) for _ in range(4)]
    blocks.reverse()
    while blocks:
        block = blocks.pop()
        for start in range(0, len(block), step):
            stretch = block.take(slice(start, start + step)) if len(block) > step else block
            ends = _Ends(*(column[: len(stretch.tails)] for column in scratch))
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
    buckets: Buckets,
    control: Control,
) -> None:
    # In one round a hub's owner may get an arc for each record of each rank.
    step = world.budget.rows(_STRETCH, world.size * (8 if buckets.weights is None else 16))
    step = min(step, max(1, world.maximum(max(map(len, blocks)))))
    rounds = world.maximum(sum(-(-len(block) // step) for block in blocks))
    stretches, owners = _located(blocks, partition, step), np.empty(2 * step, np.uint32)
    listed, leaving, arriving = (np.empty(length, np.uint64) for length in (2 * step, 2 * step + 1, 4 * step))
    listed_weights, leaving_weights = (
        None if buckets.weights is None else np.empty(2 * step + 1, np.int64) for _ in range(2)
    )
    # The last run is for the arcs that do not exist.
    ends = np.zeros(world.size + 2, np.int64)
    group = _group_by_passes if world.size <= _FEW_RANKS else counting_sort
    for done in range(rounds):
        ends[:] = 0
        if stretch := next(stretches, None):
            count = _list_arcs(*stretch, rule, partition.rule, owners, listed, listed_weights)
            group(owners[:count], ends[1:], listed, leaving, listed_weights, leaving_weights)
        manifest = world.announce(ends[1:-1] - ends[:-2])
        arcs = world.deliver(leaving, manifest, arriving)
        buckets.add(arcs, None if leaving_weights is None else world.deliver(leaving_weights, manifest))
        control.advance(done * step * world.size)
        if done % 64 == 63 and world.any(control.wants_pause()):
            control.pause("load", None)
    blocks.clear()


@kernel
def _list_arcs(
    ends: _Ends,
    weights: np.ndarray | None,
    rule: _ArcRule,
    owned: OwnerRule,
    owners: np.ndarray,
    arcs: np.ndarray,
    arc_weights: np.ndarray | None,
) -> int:
    """Write two arcs for each record, and return their number. An arc is its row, above its head's slot.

    One that the rule leaves out, or a loop, gets an owner past the last rank. So the loop has no branch.
    """
    tail_owners, tail_indices, head_owners, head_indices = ends
    share, extra, nobody, split = u32(owned.share), u32(owned.extra), u32(owned.ranks), u32(rule.split)
    for i in range(len(tail_owners)):
        tail_slot = u32(tail_owners[i] * share + min(tail_owners[i], extra) + tail_indices[i])
        head_slot = u32(head_owners[i] * share + min(head_owners[i], extra) + head_indices[i])
        tail_row, head_row = u32(tail_indices[i] << split), u32((head_indices[i] << split) + split)
        owners[2 * i] = tail_owners[i] if (tail_slot != head_slot) & rule.forward else nobody
        owners[2 * i + 1] = head_owners[i] if (tail_slot != head_slot) & rule.backward else nobody
        arcs[2 * i] = (u64(tail_row) << u64(32)) | u64(head_slot)
        arcs[2 * i + 1] = (u64(head_row) << u64(32)) | u64(tail_slot)
        if weights is not None and arc_weights is not None:
            arc_weights[2 * i] = arc_weights[2 * i + 1] = weights[i]
    return 2 * len(tail_owners)


@kernel
def _group_by_passes(
    owners: np.ndarray,
    ends: np.ndarray,
    arcs: np.ndarray,
    grouped: np.ndarray,
    weights: np.ndarray | None,
    grouped_weights: np.ndarray | None,
) -> None:
    """As `counting_sort`, but it leaves out the last run, and needs a spare entry."""
    at = u64(0)
    for owner in range(len(ends) - 1):
        for i in range(len(owners)):
            grouped[at] = arcs[i]
            if weights is not None and grouped_weights is not None:
                grouped_weights[at] = weights[i]
            at += u64(owners[i] == owner)
        ends[owner] = at
