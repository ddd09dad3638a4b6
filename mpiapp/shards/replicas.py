"""A script that every rank runs often builds the same object on each. That is one graph, not many parts."""

from dataclasses import replace

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, EdgeChunk, EdgeStream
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
    tests = (len, _sum_of_ends, _digest)
    if any(len(set(world.allgather(sum(map(test, edges)) % 2**64))) > 1 for test in tests) or not any(
        map(len, edges)
    ):
        return replace(stream, chunks=iter(chunks))
    stream.reading.left_out = {name: count // world.size for name, count in stream.reading.left_out.items()}
    # A vertex may be declared any number of times, and ranks may have declared different ones.
    kept: list[Chunk] = [chunk for chunk in chunks if world.is_root or not isinstance(chunk, EdgeChunk)]
    return replace(stream, chunks=iter(kept))


def _sum_of_ends(chunk: EdgeChunk) -> int:
    return sum(
        int((ids if isinstance(ids, np.ndarray) else hash_ids(ids)).sum())
        for ids in (chunk.tails, chunk.heads)
    )


def _digest(chunk: EdgeChunk) -> int:
    tails, heads = hash_ids(chunk.tails), hash_ids(chunk.heads)
    turned = chunk.undirected & (tails > heads)
    hashes = np.where(turned, heads, tails)
    columns = [np.where(turned, tails, heads)]
    for name, column in vars(chunk).items():
        if name not in ("tails", "heads") and hasattr(column, "take"):
            if not isinstance(column, np.ndarray):
                column = hash_ids(id_columns.as_text(column))
            columns.append(column.view(np.uint64) if column.itemsize == 8 else column.astype(np.uint64))
    for column in columns:
        hashes = hash_ids(hashes.view(np.int64)) + column
    return int(hash_ids(hashes.view(np.int64)).sum())
