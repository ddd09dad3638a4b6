"""A `rings` result, from the rings' members."""

import numpy as np

from mpiapp.analysis.rings.groups import Market, measure
from mpiapp.analysis.rings.judge import evidence
from mpiapp.cores.shard import CoreShard
from mpiapp.shards.answer import Answer, Table
from mpiapp.shards.directory import Directory
from mpiapp.shards.ordering import sort_rows


def describe_rings(shard: CoreShard, market: Market, labels: np.ndarray, top: int | None) -> Answer:
    """`labels` has each own vertex's ring, numbered from 0 in any order, or -1. Collective."""
    lists, world = market.lists, market.lists.world
    count = 1 + world.maximum(labels.max(initial=-1))
    figures, links = measure(market, labels, count)
    world.reserve(40 * lists.size, "describing the rings")
    members, first = labels >= 0, np.full(count, market.vertices, np.int64)
    np.minimum.at(first, labels[members], lists.positions[members])
    score = evidence(market, figures)
    order = np.lexsort([world.reduce(first, "min"), -score])
    order = order[figures.size[order] > 0][:top]
    numbers = np.zeros(count + 1, np.int64)
    numbers[order] = np.arange(1, len(order) + 1)
    ring = numbers[labels]
    degree = np.diff(lists.offsets).astype(np.int32)
    vertices = shard.to_directory(ring=ring, degree=degree, ring_degree=links * (ring > 0))

    rows = order if world.is_root else order[:0]
    size, edges = figures.size[rows], figures.arcs[rows] // 2
    table = {"ring": numbers[rows], "vertices": size, "edges": edges, "density": edges / size}
    table |= {"lift": figures.lift(market.total)[rows], "score": score[rows]}
    if lists.weights is not None:
        table["weight"] = shard.as_given(figures.weight[rows] // 2)
    summary = {"rings": len(order), "ring_members": int(figures.size[order].sum())}
    tables = {"vertices": vertices, "rings": table, "members": _members(shard.graph.directory, vertices)}
    return Answer(shard.summary | summary, tables)


def _members(directory: Directory, vertices: Table) -> Table:
    """By ring, then type, then id."""
    directory.world.reserve(48 * np.count_nonzero(vertices["ring"]), "describing the rings")
    rows, kinds = np.flatnonzero(vertices["ring"]), directory.kinds()
    keys = [vertices["ring"][rows], kinds[0][rows] if kinds else 0 * rows, directory.start + rows]
    figures = vertices["ring_degree"][rows], vertices["degree"][rows]
    ring, kind, positions, inside, degree = sort_rows(directory.world, keys, *figures)
    return {"ring": ring} | directory.columns_at(positions, kind) | {"ring_degree": inside, "degree": degree}
