"""Loading through the master: rank 0 reads a chunk, hashes its ids and sends each rank its rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.edges.chunks import Chunk, EdgeChunk
from mpiapp.shards import ids as id_columns
from mpiapp.shards.hashing import hashed_ranks


def _columns(chunk: Chunk) -> dict[str, Any]:
    """The fields that have a value for each row, with all text in one form."""
    return {
        name: value if isinstance(value, np.ndarray) else id_columns.as_text(value)
        for name, value in vars(chunk).items()
        if hasattr(value, "take")
    }


def scatter(world: World, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """This rank's part of each of rank 0's chunks. Every step is collective."""
    own: list[Chunk] = []

    def read_next() -> Chunk | None:
        """Keep the next chunk, and describe it to the others as one without rows."""
        chunk = next(chunks, None)
        if chunk is None:
            return None
        own.append(chunk)
        none = np.empty(0, np.int64)
        return replace(chunk, **{name: column.take(none) for name, column in _columns(chunk).items()})

    while (blank := world.on_root(read_next)) is not None:
        chunk = own.pop() if own else blank
        ids = chunk.tails if isinstance(chunk, EdgeChunk) else chunk.ids
        route = Route(world, hashed_ranks(ids, world.size))
        yield replace(chunk, **{name: id_columns.send(route, c) for name, c in _columns(chunk).items()})
