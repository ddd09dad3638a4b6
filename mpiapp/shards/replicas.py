"""A script that every rank runs often builds the same object on each. That is one graph, not many parts."""

from dataclasses import replace

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import EdgeChunk, EdgeStream, row_fields
from mpiapp.shards import ids as id_columns
from mpiapp.shards.hashing import hash_ids


def once(world: World, stream: EdgeStream) -> EdgeStream:
    """The stream of an object in memory, less the copies if all ranks hold the same rows. Collective.

    Their order does not matter: a set of names has another in each process.
    """
    if world.size == 1:
        return stream
    chunks = list(stream.chunks)
    edges = [chunk for chunk in chunks if isinstance(chunk, EdgeChunk)]
    # Each test costs more than the one before, and true parts seldom pass the first two.
    sums = (sum(map(test, edges)) % 2**64 for test in (len, _sum_of_ends, _digest))
    if all(len(set(world.allgather(own))) == 1 for own in sums) and any(map(len, edges)):
        reading = stream.reading
        reading.left_out = {name: count // world.size for name, count in reading.left_out.items()}
        # A vertex may be declared any number of times, and ranks may have declared different ones.
        chunks = [chunk for chunk in chunks if world.is_root or not isinstance(chunk, EdgeChunk)]
    return replace(stream, chunks=iter(chunks))


def _sum_of_ends(chunk: EdgeChunk) -> int:
    ends = chunk.tails, chunk.heads
    return sum(int((ids if isinstance(ids, np.ndarray) else hash_ids(ids)).sum()) for ids in ends)


def _digest(chunk: EdgeChunk) -> int:
    tails, heads = hash_ids(chunk.tails), hash_ids(chunk.heads)
    turned = chunk.undirected & (tails > heads)
    hashes = np.where(turned, heads, tails)
    _, _, *others = row_fields(chunk).values()
    for column in (np.where(turned, tails, heads), *others):
        column = column if isinstance(column, np.ndarray) else hash_ids(id_columns.as_text(column))
        words = column.view(np.uint64) if column.itemsize == 8 else column.astype(np.uint64)
        hashes = hash_ids(hashes.view(np.int64)) + words
    return int(hash_ids(hashes.view(np.int64)).sum())
