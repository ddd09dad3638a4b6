"""Streams as plain Python values, and back, for comparing what was written with what is read."""

from collections import Counter
from math import inf

import numpy as np
import pyarrow as pa

from mpiapp.edges.chunks import EdgeChunk
from mpiapp.edges.numbers import INFINITE


def text(*values):
    return pa.array(values, pa.large_string())


def _values(column, rows):
    if column is None:
        return [None] * rows
    values = column.tolist()
    return [inf if value == INFINITE else value for value in values]


def contents(world, stream):
    """All ranks' (from, to, weight, type, undirected) records, and the set of (id, side, type, capacity).

    Ids are given as text, and the ends of an undirected record in order.
    """
    edges, vertices = [], []
    with world.agree():
        for chunk in stream.chunks:
            rows = len(chunk)
            if isinstance(chunk, EdgeChunk):
                assert chunk.weight_fault is None
                columns = [_values(column, rows) for column in (chunk.weights, chunk.link_types)]
                both_ways = np.broadcast_to(chunk.undirected, rows).tolist()
                ends = (map(str, ids.tolist()) for ids in (chunk.tails, chunk.heads))
                for tail, head, *rest in zip(*ends, *columns, both_ways, strict=True):
                    edges.append((*(sorted([tail, head]) if rest[-1] else (tail, head)), *rest))
            else:
                sides = [chunk.side if stream.bipartite else 0] * rows
                columns = [_values(column, rows) for column in (chunk.types, chunk.capacities)]
                vertices += zip(map(str, chunk.ids.tolist()), sides, *columns, strict=True)
    stream.finish()
    parts = world.allgather((edges, vertices))
    return Counter(edge for part, _ in parts for edge in part), {v for _, part in parts for v in part}
