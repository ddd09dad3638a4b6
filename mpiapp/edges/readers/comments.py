"""Lines that begin like comments but are records, as in a graph of hashtags.

Such a line is a record if it has the table's width and its first field is an id elsewhere in the input.
So it is set aside until all ranks have read all else.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.chunks import Chunk, text_ids_of
from mpiapp.edges.columns.text import buffers


class Comment(NamedTuple):
    first_field: str
    line: bytes
    #: Its place, for messages.
    where: Callable[[], str]


def marked_ids(chunk: Chunk) -> set[str]:
    """The chunk's ids that begin with # or %."""
    return set().union(*map(marked_among, text_ids_of(chunk)))


def marked_among(text: Any) -> set[str]:
    offsets, data = buffers(text)
    firsts = data.take(offsets[:-1], mode="clip") if len(data) else data
    rows = np.flatnonzero((firsts == ord("#")) | (firsts == ord("%")))
    return set(text.take(rows).unique().to_pylist()) - {""} if len(rows) else set()


def records_among(
    world: World, waiting: dict[int, list[Comment]], read: Callable[..., Iterator[Chunk]], marked: set[str]
) -> list[Chunk]:
    """The comments, by file, that are records. `read(file, comments)` reads them as such. Collective.

    `marked` are the ids that this rank has read. A line that is taken may name more.
    """
    chunks: list[Chunk] = []
    while world.any(any(waiting.values())) and (known := set().union(*world.allgather(marked))):
        taken: list[Chunk] = []
        with world.agree():
            for file, comments in waiting.items():
                if records := [comment for comment in comments if comment.first_field in known]:
                    comments[:] = [comment for comment in comments if comment.first_field not in known]
                    taken += read(file, records)
        marked = set().union(*map(marked_ids, taken))
        chunks += taken
    return chunks
