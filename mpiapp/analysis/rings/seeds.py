"""First guesses at rings.

Degrees alone give an edge between u and v the chance degree(u) x degree(v) / (2 x edges) (Chung and Lu). The
honest centre of a market, and a ring's camouflage, are made of likely edges. Without those, a ring is far
deeper than what surrounds it, and a peel takes it in one avalanche: its members share a core number. Honest
vertices of one core number have few edges among themselves. So what is dense within a shell is a seed.
"""

import numpy as np

from mpiapp.analysis.rings.groups import LEAST_LINKS, Market, may_switch
from mpiapp.control import Control
from mpiapp.cores.decompose import decompose
from mpiapp.jit import i64, kernel, u64
from mpiapp.shards.adjacency import Adjacency, look_ahead
from mpiapp.shards.hashing import mix
from mpiapp.shards.ordering import dense_ranks
from mpiapp.shards.partition import Partition

#: Labels fill a dense block in a few rounds. What is still in pieces after so many is joined as it settles.
_ROUNDS = 12
_PURPOSE = "looking for rings"


def find_seeds(
    market: Market, partition: Partition, free: np.ndarray, chance: float, in_vain: int, control: Control
) -> tuple[np.ndarray | None, int]:
    """Each own vertex's seed, from 0, or -1. Only `free` vertices and edges of at most this chance count.

    Also gives the number of those arcs: 0 if nothing is left to peel, so that no lesser chance can give a
    seed either. The seeds are None then, and if just so many arcs were tried `in_vain` before. Collective.
    """
    world, unlikely = market.lists.world, _unlikely(market, free, chance)
    if (arcs := world.total(len(unlikely.neighbours))) == in_vain:
        return None, arcs
    core = decompose(unlikely, partition, control).core
    if not world.any((core >= LEAST_LINKS).any()):
        return None, 0
    world.reserve(32 * len(core), _PURPOSE)
    shells = unlikely.within(np.where(core >= LEAST_LINKS, core, -1).astype(np.int64))[0]
    del unlikely
    needed = np.maximum(LEAST_LINKS, core.astype(np.int64) // 2)
    dense = decompose(shells, partition, control, thresholds=needed).core < 0
    return _blocks(shells.induced(dense), dense), arcs


def _unlikely(market: Market, free: np.ndarray, chance: float) -> Adjacency:
    lists = market.lists
    lists.world.reserve(4 * len(lists.neighbours) + 8 * lists.size + 12 * lists.span, _PURPOSE)
    strength = lists.with_ghosts(np.where(free, market.strength, np.inf).astype(np.float32))
    offsets, neighbours = np.zeros_like(lists.offsets), np.empty_like(lists.neighbours)
    kept = _keep_unlikely(market.arcs, lists.weights, strength, chance * market.total, offsets, neighbours)
    return lists.with_arcs(offsets, neighbours[:kept], None)


@kernel
def _keep_unlikely(
    arcs: tuple,
    weights: np.ndarray | None,
    strength: np.ndarray,
    bar: float,
    kept_offsets: np.ndarray,
    kept_neighbours: np.ndarray,
) -> int:
    offsets, neighbours = arcs
    kept = 0
    for vertex in range(len(offsets) - 1):
        own = np.float64(strength[vertex])
        for arc in range(u64(offsets[vertex]), u64(offsets[vertex + 1] if own < np.inf else 0)):
            look_ahead(strength, neighbours, arc)
            kept_neighbours[u64(kept)] = other = neighbours[arc]
            kept += i64(own * np.float64(strength[other]) < (bar if weights is None else bar * weights[arc]))
        kept_offsets[vertex + 1] = kept
    return kept


def _blocks(lists: Adjacency, member: np.ndarray) -> np.ndarray:
    """Number the dense blocks, which stray edges may join, by label propagation (Raghavan et al., 2007)."""
    world, rows = lists.world, np.flatnonzero(member)
    longest = int(np.diff(lists.offsets).max(initial=0))
    world.reserve(16 * lists.span + 8 * len(rows) + 64 * longest, _PURPOSE)
    labels, arcs = lists.positions.astype(np.uint32), (lists.offsets, lists.neighbours)
    tally = np.zeros((2 << longest.bit_length(), 2), np.int64)
    for step in range(_ROUNDS):
        before = lists.with_ghosts(labels)
        labels = labels.copy()
        moves = _propagate(arcs, rows, lists.positions, step, before, labels, tally)
        if not world.end_superstep(np.array([moves], np.int64))[0]:
            break
    seeds = np.full(lists.size, -1, np.int32)
    seeds[rows] = dense_ranks(world, [labels[rows]])
    return seeds


@kernel
def _propagate(
    arcs: tuple,
    rows: np.ndarray,
    positions: np.ndarray,
    step: int,
    before: np.ndarray,
    labels: np.ndarray,
    tally: np.ndarray,
) -> int:
    """Give vertices their neighbours' commonest label, and count those that had another.

    `tally` is a hash table of labels and their counts. The lesser label wins a tie.
    """
    offsets, neighbours = arcs
    moves = 0
    for vertex in rows:
        slots = 4
        while slots < 2 * (offsets[vertex + 1] - offsets[vertex]):
            slots *= 2
        for slot in range(slots):
            tally[slot, 1] = 0
        best, most = i64(before[vertex]), 0
        for arc in range(offsets[vertex], offsets[vertex + 1]):
            label = i64(before[neighbours[arc]])
            slot = i64(mix(label) & u64(slots - 1))
            while tally[slot, 1] and tally[slot, 0] != label:
                slot = (slot + 1) & (slots - 1)
            count = tally[slot, 1] + 1
            tally[slot, 0], tally[slot, 1] = label, count
            if count > most or (count == most and label < best):
                best, most = label, count
        moves += best != before[vertex]
        if may_switch(positions[vertex], step):
            labels[vertex] = best
    return moves
