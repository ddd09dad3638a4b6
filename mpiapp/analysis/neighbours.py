"""Scores for vertices whose neighbours are peeled far earlier than those of their peers.

A neighbour is *early* at a cut k if it has at most k neighbours, or if it is peeled at level 1 or 2 and that
is at most k.

Suppose that a share x of a shop's buyers are throwaway accounts, all early, and that the rest are early as
often as its peers' buyers are, with chance p. Then a share s = x + (1 - x) p is early. So the *excess*,
(s - p) / (1 - p), estimates x.

A vertex is flagged if, at some cut, the excess is both large and more than chance explains. Chance is
binomial, widened by how much the peers really differ (Efron's empirical null), and is corrected for the
number of vertices tried (Bonferroni). All that is learnt from peers is a quantile, so that the
frauds among them hardly move it.
"""

import math
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mpiapp.analysis.early import early_levels
from mpiapp.bsp import World
from mpiapp.cores.shard import CoreShard
from mpiapp.jit import kernel, u64
from mpiapp.shards.adjacency import Adjacency, look_ahead
from mpiapp.shards.answer import Table
from mpiapp.shards.hashing import hash_ids
from mpiapp.shards.ordering import run_starts, sum_by_key

#: The levels up to which a neighbour may count as early.
CUTS = np.array([1, 2, 3, 4, 6, 8])
#: A cut above this counts only for a vertex that outlasts it. Else a ring's shops would have early buyers.
_ALWAYS_EARLY = 4
#: A vertex of fewer neighbours has the score 0, and is nobody's peer.
LEAST_DEGREE = 8
#: An honest shop that goes viral is taken to have up to this share of new buyers...
VIRAL = 0.30
#: ...and a shop that buys its orders at least this share of throwaway accounts.
FAKE = 0.40
#: The standard errors by which an excess must pass `VIRAL`: a one-sided test at 5%.
_ERRORS = 1.645
#: The bound on the chance that luck alone flags anything. Chernoff's is about ten times the true chance.
_FALSE_ALARM = 0.25
#: A cut is no use where more than this share of the peers' neighbours is early too.
#: Above `_ALWAYS_EARLY` it must be under the median neighbour, or ordinary customers would count as early.
_MOST_USUAL = np.where(CUTS <= _ALWAYS_EARLY, 0.8, 0.5)
#: Nor is a share taken to be under this, since the peers may show none at all.
_LEAST_USUAL = 1e-3
#: Degrees are pooled until there are so many peers, so that a few dozen frauds are still a minority.
_LEAST_PEERS = 128
#: About so many of a group's peers are looked at, which fixes a median to a 36th of their spread.
_SAMPLED_PEERS = 2048
#: The tail of the peers' spread is read below so many of a group, or below this share if that is more.
_OUTLIERS, _OUTLYING_SHARE = 20, 0.02
#: A peer's key has its degree's class in so many low bits, under its family.
_CLASS_BITS = 8
_PURPOSE = "scoring the vertices"


class _Peers(NamedTuple):
    """What is usual, with a row for each group of peers and a column for each cut."""

    share: np.ndarray
    #: How far the peers' own shares differ: the correlation between two neighbours of one vertex.
    spread: np.ndarray
    #: By group, the log-likelihood ratio that luck is not expected to reach.
    bar: np.ndarray


def neighbour_scores(shard: CoreShard, core: np.ndarray, degree: np.ndarray) -> Table:
    """For the shard's own vertices: `score`, which flags from 1 on, and its evidence. Collective."""
    lists, world = shard.adjacency, shard.graph.world
    world.reserve(28 * lists.size + 104 * np.count_nonzero(degree >= LEAST_DEGREE), _PURPOSE)
    rows = np.flatnonzero(degree >= LEAST_DEGREE)
    classes = np.frexp(np.square(degree, dtype=np.float64))[1].astype(np.uint16)  # two to a doubling
    early, larger = _count_neighbours(lists, rows, early_levels(core, degree), classes)
    if kinds := shard.graph.directory.kinds():
        family = shard.from_directory(kinds[0])[rows]
    else:
        # Without types, a busy buyer is told from a shop by having mostly neighbours that are busier still.
        family = 2 * larger > degree[rows]
    group, sizes, families = _group_peers(world, family.astype(np.int64) << _CLASS_BITS | classes[rows])
    sample = hash_ids(lists.positions[rows]) >> np.uint64(32) < (_SAMPLED_PEERS << 32) / sizes[group]
    world.reserve(200 * world.total(np.count_nonzero(sample)), _PURPOSE)
    sampled = [world.allgatherv(x[sample]) for x in (group, degree[rows], early)]
    peers = _learn_without_suspects(sizes, families, sampled)

    early *= np.maximum(core[rows, None] - 1, _ALWAYS_EARLY) >= CUTS
    score, cut = _scores(peers, group, degree[rows], early)
    evidence = {
        "score": score,
        "cut": CUTS.astype(np.uint8)[cut],
        "early": early[np.arange(len(rows)), cut],
        "usual": peers.share[group, cut],
    }
    table = {name: np.zeros(lists.size, column.dtype) for name, column in evidence.items()}
    for name, column in evidence.items():
        table[name][rows] = column
    return table


def _count_neighbours(
    lists: Adjacency, rows: np.ndarray, level: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For these vertices: the early neighbours at each cut, and the neighbours of a higher class."""
    first_cut = np.searchsorted(CUTS, np.arange(CUTS[-1] + 2)).astype(np.uint16).take(level, mode="clip")
    marks = lists.with_ghosts(classes << 8 | first_cut)
    counts, larger = np.zeros((len(rows), len(CUTS) + 1), np.int32), np.zeros(len(rows), np.int64)
    _count((lists.offsets, lists.neighbours), rows, marks, counts, larger)
    return counts[:, :-1].cumsum(axis=1, dtype=np.int32), larger


@kernel
def _count(lists: tuple, rows: np.ndarray, marks: np.ndarray, counts: np.ndarray, larger: np.ndarray) -> None:
    offsets, neighbours = lists
    for row in range(len(rows)):
        own, above = marks[rows[row]] | 255, 0
        for arc in range(u64(offsets[rows[row]]), u64(offsets[rows[row] + 1])):
            look_ahead(marks, neighbours, arc)
            mark = marks[neighbours[arc]]
            counts[row, mark & 255] += 1
            above += mark > own
        larger[row] = above


def _group_peers(world: World, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each key's group, and each group's size and family. A family's classes are pooled from the top down."""
    met, counts = map(world.allgatherv, sum_by_key(world, [keys], np.ones(len(keys), np.int64)))
    starts = run_starts([met >> _CLASS_BITS])
    for first, end in pairwise([*np.flatnonzero(starts), len(met)]):
        left, pooled = counts[first:end].sum(), 0
        for at in range(end - 1, first, -1):
            left, pooled = left - counts[at], pooled + counts[at]
            if min(left, pooled) >= _LEAST_PEERS:
                starts[at], pooled = True, 0
    groups = np.cumsum(starts) - 1
    return groups[np.searchsorted(met, keys)], np.bincount(groups, counts), met[starts] >> _CLASS_BITS


def _learn_without_suspects(sizes: np.ndarray, families: np.ndarray, sample: list[np.ndarray]) -> _Peers:
    """Frauds among the peers would widen their spread, and so hide each other."""
    rough, group = _learn(sizes, families, *sample), sample[0]
    kept = _scores(rough._replace(spread=np.zeros_like(rough.spread)), *sample)[0] < 1
    kept |= np.bincount(group[kept], minlength=len(sizes))[group] == 0
    return _learn(sizes, families, *(column[kept] for column in sample))


def _learn(
    sizes: np.ndarray, families: np.ndarray, group: np.ndarray, degree: np.ndarray, early: np.ndarray
) -> _Peers:
    """From a sample of the peers, in any order."""
    order = np.argsort(group)
    group, degree = group[order], degree[order, None]
    shares, ends = early[order] / degree, np.searchsorted(group, np.arange(len(sizes) + 1))
    usual, spread = np.zeros((2, len(sizes), len(CUTS)))
    for first, end in pairwise([*np.flatnonzero(run_starts([families])), len(sizes)]):
        # A ring's shops have no early buyers, and may be most of a group. The whole family outweighs them.
        family = np.sort(shares[ends[first] : ends[end]], axis=0)
        floor = np.maximum(np.minimum(family, family[(len(family) - 1) * 9 // 10]).mean(axis=0), _LEAST_USUAL)
        for at in range(first, end):
            rows = slice(ends[at], ends[at + 1])
            usual[at] = p = np.maximum(np.median(shares[rows], axis=0), floor)
            # After the arcsine, a peer's deviation has the variance 1 / degree + spread, at any share. Each
            # peer says which spread would put it at a quantile: the upper quartile, and one in the tail.
            above = 2 * np.maximum(np.arcsin(np.sqrt(shares[rows])) - np.arcsin(np.sqrt(p)), 0)
            for level in {0.75, max(0.75, 1 - max(_OUTLYING_SHARE, _OUTLIERS / sizes[at]))}:
                said = (above / NormalDist().inv_cdf(level)) ** 2 - 1 / degree[rows]
                spread[at] = np.maximum(spread[at], np.quantile(said, level, axis=0))
    # Each group gets an equal part of the false alarms, so the few large shops do not pay for the many small.
    return _Peers(usual, np.clip(spread, 0, 1), np.log(sizes * len(sizes) / _FALSE_ALARM))


def _scores(
    peers: _Peers, group: np.ndarray, degree: np.ndarray, early: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's score, and the place in `CUTS` that gives it."""
    score, cut = np.zeros(len(group)), np.zeros(len(group), np.int64)
    _score(early, degree, group, peers, _MOST_USUAL, score, cut)
    return score, cut


@kernel
def _score(
    early: np.ndarray,
    degree: np.ndarray,
    group: np.ndarray,
    peers: _Peers,
    most_usual: np.ndarray,
    score: np.ndarray,
    cut: np.ndarray,
) -> None:
    """At its best cut, a vertex's score is the lesser of two ratios: of each test's value to its bar."""
    for row in range(len(score)):
        size, bar = float(degree[row]), peers.bar[group[row]]
        for at in range(early.shape[1]):
            share, usual = early[row, at] / size, peers.share[group[row], at]
            if usual > most_usual[at] or share <= usual:
                continue
            error = math.sqrt((1 - VIRAL) * usual / ((1 - usual) * size))
            large = (share - usual) / (1 - usual) / max((VIRAL + FAKE) / 2, VIRAL + _ERRORS * error)
            if large > score[row]:
                # Chernoff's bound: luck reaches this share with a chance of at most exp(-draws x divergence).
                divergence = share * math.log(share / usual)
                if share < 1:
                    divergence += (1 - share) * math.log((1 - share) / (1 - usual))
                draws = size / (1 + (size - 1) * peers.spread[group[row], at])
                value = min(large, math.sqrt(max(draws * divergence, 0.0) / bar))
                if value > score[row]:
                    score[row], cut[row] = value, at
