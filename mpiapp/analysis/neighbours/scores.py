"""Each vertex's score under the neighbours rule.

A vertex is flagged if its excess of early neighbours is large, as a share and as a count, and is more than
chance explains. Chance is widened by how much the peers really differ, and is corrected for the number of
vertices tried (Bonferroni).
"""

import numpy as np

from mpiapp.analysis.neighbours.early import CUTS, early_levels
from mpiapp.analysis.neighbours.excess import fit
from mpiapp.analysis.neighbours.peers import group_peers, learn
from mpiapp.cores.shard import CoreShard
from mpiapp.jit import kernel, u64
from mpiapp.shards.adjacency import Adjacency, look_ahead
from mpiapp.shards.answer import Table
from mpiapp.shards.hashing import hash_ids

#: A vertex of fewer neighbours has the score 0, and is nobody's peer.
LEAST_DEGREE = 8
#: An honest shop that goes viral is taken to have up to this share of new buyers...
VIRAL = 0.30
#: ...and a shop that buys its orders at least this share of throwaway accounts.
FAKE = 0.40
#: The standard errors by which an excess must pass `VIRAL`: a one-sided test at 5%.
_ERRORS = 1.645
#: Fewer throwaway accounts than this are no campaign. Every large graph has small vertices in odd company.
LEAST_ACCOUNTS = 25
#: The chance that luck alone flags anything in a graph.
_FALSE_ALARM = 0.01
#: About so many of a group's peers are looked at, which fixes a median to a 36th of their spread.
_SAMPLED_PEERS = 2048
_PURPOSE = "scoring the vertices"


def neighbour_scores(shard: CoreShard, core: np.ndarray, degree: np.ndarray) -> Table:
    """For the shard's own vertices: `score`, which flags from 1 on, and its evidence. Collective."""
    lists, world = shard.adjacency, shard.graph.world
    world.reserve(36 * lists.size + 152 * np.count_nonzero(degree >= LEAST_DEGREE), _PURPOSE)
    rows = np.flatnonzero(degree >= LEAST_DEGREE)
    classes = np.frexp(np.square(degree, dtype=np.float64))[1].astype(np.uint16)  # two to a doubling
    counts, larger = _count_neighbours(lists, rows, early_levels(core, degree), classes)
    core, degree, positions = core[rows].astype(np.int64), degree[rows], lists.positions[rows]
    # Without types, a busy buyer is told from a shop by having mostly neighbours that are busier still.
    kinds = shard.graph.directory.kinds()
    family = shard.from_directory(kinds[0])[rows] if kinds else 2 * larger > degree
    group, groups = group_peers(world, family, classes[rows])

    chosen = hash_ids(positions) >> np.uint64(32) < (_SAMPLED_PEERS << 32) / groups.size[group]
    # A group's audiences take 5 kB, and each type has a group.
    world.reserve(200 * world.total(np.count_nonzero(chosen)) + 6000 * len(groups.size), _PURPOSE)
    positions, *sample = (world.allgatherv(x[chosen]) for x in (positions, group, core, counts))
    order = np.lexsort([positions, sample[0]])  # so that floats are added in one order on any ranks
    peers = learn(groups, *(column[order] for column in sample))

    excess, evidence, last_bin = fit(peers.audiences, group, core, counts)
    evidence /= 1 + degree * peers.spread[group]
    # Each group gets an equal part of the false alarms, so the few large shops do not pay for the many small.
    bar = np.log(groups.size * len(groups.size) / _FALSE_ALARM)[group]
    np.cumsum(counts, axis=1, out=counts)
    found = {
        "score": _score(excess, degree, evidence, bar),
        "excess": excess,
        "cut": CUTS.astype(np.uint8)[last_bin],
        "early": counts[np.arange(len(rows)), last_bin],
        "usual": peers.audiences.shares[:, 0].cumsum(axis=1)[group, last_bin],
    }
    table = {name: np.zeros(lists.size, column.dtype) for name, column in found.items()}
    for name, column in found.items():
        table[name][rows] = column
    return table


def _score(excess: np.ndarray, degree: np.ndarray, evidence: np.ndarray, bar: np.ndarray) -> np.ndarray:
    """The least of three ratios: of each test's value to its bar."""
    errors = np.sqrt(2 * np.maximum(evidence, 1e-300))  # how many standard errors the excess is above 0
    large = excess / np.maximum((VIRAL + FAKE) / 2, VIRAL + _ERRORS * excess / errors)
    return np.minimum(np.minimum(large, excess * degree / LEAST_ACCOUNTS), np.sqrt(evidence / bar))


def _count_neighbours(
    lists: Adjacency, rows: np.ndarray, level: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For these vertices: the neighbours in each bin of levels, and the neighbours of a higher class."""
    bins = np.searchsorted(CUTS, np.arange(CUTS[-1] + 2)).astype(np.uint16).take(level, mode="clip")
    marks = lists.with_ghosts(classes << 8 | bins)
    counts, larger = np.zeros((len(rows), len(CUTS) + 1), np.int32), np.zeros(len(rows), np.int64)
    _count((lists.offsets, lists.neighbours), rows, marks, counts, larger)
    return counts, larger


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
