"""Vertices whose degree does not fit their core: many neighbours, few of whom are well connected."""

import numpy as np

from mpiapp.bsp import World
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Answer, Table
from mpiapp.shards.directory import Directory
from mpiapp.shards.graph import Graph
from mpiapp.shards.ordering import distinct_rows, run_starts, sort_rows, sum_by_key
from mpiapp.shards.subgraph import as_set, ends_of, own_members


def screen_cores(graph: Graph, cores: Answer, factor: float) -> Answer:
    """A `screen` result from a `kcore` result. Collective."""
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
    # This is a quotient, since as a product 1.1 x 10 would not be exactly 11.
    flagged = degree / np.maximum(limits[kind], 1) > factor
    counts = world.reduce(np.bincount(kind[flagged], minlength=kinds))

    rows = np.arange(kinds if world.is_root else 0)
    by_type = {"core": deepest[rows], "limit_degree": limits[rows], "flagged": counts[rows]}
    if names:
        by_type = {"type": id_columns.as_text(names).take(rows), **by_type}
    vertices = vertices | {"flagged": flagged, "anomaly_score": _anomaly_scores(world, core, degree)}
    summary = {"limit_degree": int(limits[deepest == deepest.max()].max()), "flagged": int(counts.sum())}
    tables = {"vertices": vertices, "limits": by_type, "ranked": _ranked(directory, vertices, kind, limits)}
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


def _ranked(directory: Directory, vertices: Table, kind: np.ndarray, limits: np.ndarray) -> Table:
    """The flagged vertices, highest score first."""
    directory.world.reserve(48 * np.count_nonzero(vertices["flagged"]), "ranking the flagged vertices")
    rows = np.flatnonzero(vertices["flagged"])
    keys = [-vertices["anomaly_score"][rows], directory.start + rows]
    others = (kind[rows], vertices["degree"][rows], vertices["core"][rows])
    score, positions, kind, degree, core = sort_rows(directory.world, keys, *others)
    table = {"id": directory.ids_at(positions)}
    if directory.left_count is not None:
        table["side"] = (positions >= directory.left_count).astype(np.uint8)
    if kinds := directory.kinds():
        table["type"] = id_columns.as_text(kinds[1]).take(kind)
    return table | {"degree": degree, "core": core, "limit_degree": limits[kind], "anomaly_score": -score}


def unsuspected(graph: Graph, flagged: np.ndarray) -> np.ndarray:
    """Which of this rank's vertices are neither flagged nor next to one that is. Collective."""
    suspects = as_set(graph.directory, flagged)
    touching = (b.take(suspects.contains(b.tails) | suspects.contains(b.heads)) for b in graph.blocks)
    return ~(flagged | own_members(graph.directory, ends_of(graph, touching)))
