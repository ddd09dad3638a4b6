"""Loading through the master: rank 0 reads a chunk, hashes its ids and sends each rank its rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.edges.chunks import Chunk, Ids, row_fields, some_rows
from mpiapp.shards import ids as id_columns
from mpiapp.shards.hashing import hashed_ranks

#: A rank is crowded if a chunk has this many times its share for it.
_CROWDED = 1.25


def scatter(world: World, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """This rank's part of each of rank 0's chunks. Every step is collective."""
    own: list[Chunk] = []

    def read_next() -> Chunk | None:
        """Keep the next chunk, and describe it to the others as one without rows."""
        if (chunk := next(chunks, None)) is None:
            return None
        text = {
            n: id_columns.as_text(c) for n, c in row_fields(chunk).items() if not isinstance(c, np.ndarray)
        }
        own.append(replace(chunk, **text))
        return some_rows(own[-1], np.empty(0, np.int64))

    while (blank := world.on_root(read_next)) is not None:
        chunk = own.pop() if own else blank
        route = Route(world, _destinations(getattr(chunk, chunk.id_fields[0]), world.size))
        yield replace(chunk, **{name: id_columns.send(route, c) for name, c in row_fields(chunk).items()})


def _destinations(ids: Ids, ranks: int) -> np.ndarray:
    """By the ids' hashes. The rows of a rank that a hub would crowd are dealt to all."""
    destinations, share = hashed_ranks(ids, ranks), -(-len(ids) // ranks)
    for crowded in np.flatnonzero(np.bincount(destinations) > _CROWDED * share):
        rows = np.flatnonzero(destinations == crowded)
        destinations[rows] = np.arange(len(rows)) * ranks // len(rows)
    return destinations
