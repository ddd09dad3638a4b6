"""Loading through the master: rank 0 reads a chunk, hashes its ids and sends each rank its rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.edges.chunks import Chunk, row_fields, some_rows
from mpiapp.shards import ids as id_columns
from mpiapp.shards.hashing import hashed_ranks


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
        route = Route(world, hashed_ranks(getattr(chunk, chunk.id_fields[0]), world.size))
        yield replace(chunk, **{name: id_columns.send(route, c) for name, c in row_fields(chunk).items()})
