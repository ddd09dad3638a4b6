"""Lines that begin like comments but are records, as in a graph of hashtags.

Such a line is a record if it has the table's width and its first field is an id elsewhere in the input.
So it is set aside until all ranks have read all else.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, EdgeChunk
from mpiapp.edges.columns.text import buffers


class Comment(NamedTuple):
    first_field: str
    line: bytes
    #: Its place, for messages.
    where: Callable[[], str]


#: Comments of one file, and how to read some of them as records.
SetAside = tuple[list[Comment], Callable[[list[Comment]], Iterator[Chunk]]]


def marked_ids(chunk: Chunk) -> set[str]:
    """The chunk's ids that begin with # or %."""
    found: set[str] = set()
    for ids in (chunk.tails, chunk.heads) if isinstance(chunk, EdgeChunk) else (chunk.ids,):
        if len(ids) and not isinstance(ids, np.ndarray):
            offsets, data = buffers(ids)
            firsts = data[offsets[:-1]]
            if len(rows := np.flatnonzero((firsts == ord("#")) | (firsts == ord("%")))):
                found.update(ids.take(rows).unique().to_pylist())
    return found


def records_among(world: World, set_aside: Iterable[SetAside], marked: set[str]) -> list[Chunk]:
    """`marked` are the ids that this rank has read. A line that is taken may name more. Collective."""
    chunks: list[Chunk] = []
    waiting = list(set_aside)
    while world.any(any(comments for comments, _ in waiting)) and (
        known := set().union(*world.allgather(marked))
    ):
        taken: list[Chunk] = []
        with world.agree():
            for comments, read in waiting:
                if records := [comment for comment in comments if comment.first_field in known]:
                    comments[:] = [comment for comment in comments if comment.first_field not in known]
                    taken += read(records)
        marked = set().union(*map(marked_ids, taken))
        chunks += taken
    return chunks
