"""Screening: vertices with many neighbours, few of whom are well connected.

The neighbours rule is in `neighbours`. The limit rule compares a degree with the largest in the innermost
core. A result has the limits and the anomaly scores under either rule.
"""

import numpy as np

from mpiapp.analysis.neighbours.scores import LEAST_DEGREE, neighbour_scores
from mpiapp.bsp import World
from mpiapp.cores.decompose import Cores
from mpiapp.cores.features import describe_cores
from mpiapp.cores.highlights import shortlist
from mpiapp.cores.shard import CoreShard
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Answer, Table
from mpiapp.shards.directory import Directory
from mpiapp.shards.ordering import distinct_rows, run_starts, sort_rows, sum_by_key
from mpiapp.shards.subgraph import as_set, ends_of, own_members

#: Under the neighbours rule, /ranked has so many rows even if fewer vertices are flagged.
LEADERS = 20
_RANKING = "ranking the flagged vertices"


def screen_cores(shard: CoreShard, peeled: Cores, factor: float | None) -> Answer:
    """A `screen` result: by the limit rule with this factor or, without one, by the neighbours rule."""
    graph, cores = shard.graph, describe_cores(shard, peeled)
    world, directory, vertices = graph.world, graph.directory, cores.tables["vertices"]
    core, degree = vertices["core"], vertices["degree"]
    world.reserve(32 * len(core), "screening")
    kind, names = directory.kinds() or (np.zeros(len(core), np.uint16), ())
    kinds = max(1, len(names))

    deepest, limits = np.zeros((2, kinds), np.int64)
    np.maximum.at(deepest, kind, core.astype(np.int64))
    inner = np.flatnonzero(core == world.reduce(deepest, "max")[kind])
    np.maximum.at(limits, kind[inner], degree[inner].astype(np.int64))
    world.reduce(limits, "max")
    if factor is None:
        evidence = shard.to_directory(**neighbour_scores(shard, peeled.core, peeled.degree))
        flagged = evidence["score"] >= 1
    else:
        # This is a quotient, since as a product 1.1 x 10 would not be exactly 11.
        flagged = degree / np.maximum(limits[kind], 1) > factor
    counts = world.reduce(np.bincount(kind[flagged], minlength=kinds))

    rows = np.arange(kinds if world.is_root else 0)
    by_type = {"core": deepest[rows], "limit_degree": limits[rows], "flagged": counts[rows]}
    if names:
        by_type = {"type": id_columns.as_text(names).take(rows), **by_type}
    vertices = vertices | {"flagged": flagged, "anomaly_score": _anomaly_scores(world, core, degree)}
    summary = {"limit_degree": int(limits[deepest == deepest.max()].max()), "flagged": int(counts.sum())}
    if factor is None:
        vertices["score"] = evidence["score"]
        ranked = _by_score(directory, vertices | evidence, kind, limits, summary["flagged"])
    else:
        ranked = _by_anomaly(directory, vertices, kind, limits)
    tables = {"vertices": vertices, "limits": by_type, "ranked": ranked}
    return Answer(cores.summary | summary, cores.tables | tables)


def _log_mean_ranks(keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For rows of a histogram, the logarithm of their key's rank: 1 for the largest, ties averaged."""
    order = np.argsort(keys)
    starts = run_starts([keys[order]])
    tied = np.add.reduceat(counts[order], np.flatnonzero(starts))
    ranks = np.empty(len(keys))
    ranks[order] = (counts.sum() - np.cumsum(tied) + (tied + 1) / 2)[np.cumsum(starts) - 1]
    return np.log(ranks)


def _anomaly_scores(world: World, core: np.ndarray, degree: np.ndarray) -> np.ndarray:
    """Core-A with its sign (Shin, Eliassi-Rad and Faloutsos, "CoreScope", 2016).

    Few pairs of core and degree occur, so every rank can hold their histogram.
    """
    world.reserve(32 * len(core), "scoring the vertices")
    (own_cores, own_degrees), places = distinct_rows([core, degree])
    own = own_cores.astype(np.int64) << 32 | own_degrees
    pairs, counts = map(world.allgatherv, sum_by_key(world, [own], np.bincount(places)))
    world.reserve(8 * len(places), "scoring the vertices")
    scores = _log_mean_ranks(pairs, counts) - _log_mean_ranks(pairs & 0xFFFFFFFF, counts)
    return scores[np.searchsorted(pairs, own)][places]


def _by_anomaly(directory: Directory, vertices: Table, kind: np.ndarray, limits: np.ndarray) -> Table:
    """The flagged vertices, highest anomaly score first."""
    directory.world.reserve(48 * np.count_nonzero(vertices["flagged"]), _RANKING)
    rows = np.flatnonzero(vertices["flagged"])
    keys = [-vertices["anomaly_score"][rows], directory.start + rows]
    others = (kind[rows], vertices["degree"][rows], vertices["core"][rows])
    score, positions, kind, degree, core = sort_rows(directory.world, keys, *others)
    figures = {"degree": degree, "core": core, "limit_degree": limits[kind], "anomaly_score": -score}
    return directory.columns_at(positions, kind) | figures


def _by_score(
    directory: Directory, vertices: Table, kind: np.ndarray, limits: np.ndarray, flagged: int
) -> Table:
    """The flagged vertices, and the next in line if they are few: by score, then degree, then id."""
    world, score, degree = directory.world, vertices["score"], vertices["degree"]
    world.reserve(32 * len(score) + 160 * np.count_nonzero(vertices["flagged"]), _RANKING)
    leaders = shortlist(np.flatnonzero(degree >= LEAST_DEGREE), [score, degree], LEADERS)
    rows = np.union1d(leaders, np.flatnonzero(vertices["flagged"]))
    names = ("core", "cut", "early", "usual", "excess", "anomaly_score")
    keys = [-score[rows], -degree[rows], directory.start + rows]
    columns = sort_rows(world, keys, kind[rows], *(vertices[name][rows] for name in names))
    kept = max(0, max(flagged, LEADERS) - world.exscan(len(columns[0])))
    score, degree, positions, kind, core, cut, early, usual, excess, anomaly = (x[:kept] for x in columns)
    return directory.columns_at(positions, kind) | {
        "flagged": -score >= 1,
        "score": -score,
        "degree": -degree,
        "core": core,
        "early_cut": cut.astype(core.dtype),
        "early": early,
        "expected": usual * -degree,
        "excess": excess,
        "limit_degree": limits[kind],
        "anomaly_score": anomaly,
    }


def unsuspected(shard: CoreShard, flagged: np.ndarray, *, with_neighbours: bool) -> np.ndarray:
    """Which of this rank's vertices stay when the flagged go. Collective.

    Their neighbours go too: all of them, or only those that have no other.
    """
    graph, lists = shard.graph, shard.adjacency
    suspects = as_set(graph.directory, flagged)
    if with_neighbours:
        touching = (b.take(suspects.contains(b.tails) | suspects.contains(b.heads)) for b in graph.blocks)
        return ~(flagged | own_members(graph.directory, ends_of(graph, touching)))
    left = lists.induced(~suspects.contains(lists.positions)).degrees()
    return ~flagged & shard.to_directory(stays=(left > 0) | (lists.degrees() == 0))["stays"]
