"""The form in which every file, table and generator hands over a graph, and every writer takes one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from mpiapp.edges.reading import Reading

#: A contiguous int64 NumPy array, or an Arrow large_string array with no nulls, trimmed and not empty.
#: Integers are used only where every id of the column is spelled exactly as `str(int)` would spell it, so
#: that they can still become text if another chunk holds a name.
Ids = Any

#: An infinite weight in an int64 column.
INFINITE = np.iinfo(np.int64).max


@dataclass
class EdgeChunk:
    """A bounded run of edge records. Whoever takes a chunk may keep its arrays, but not change them."""

    tails: Ids
    heads: Ids
    #: int64 if every weight is a whole number that fits, or infinite; else float64. Never negative or NaN.
    #: None means that each weighs 1.
    weights: np.ndarray | None = None
    #: An Arrow string or dictionary array.
    link_types: Any = None
    #: Whether a record stands for both directions: for all of them, or a bool for each.
    undirected: bool | np.ndarray = False
    #: Why the weights cannot be used (with file and line). It is raised only by commands that need them.
    weight_fault: str | None = None

    def __len__(self) -> int:
        return len(self.tails)


@dataclass
class VertexChunk:
    """Vertices that a format or a vertex table declares, whether or not an edge names them."""

    ids: Ids
    #: With two id spaces, 0 or 1. None means whichever space has the id (the first, if neither has).
    side: int | None = 0
    #: An Arrow string array; "" where a vertex has no type.
    types: Any = None
    #: As `EdgeChunk.weights`; infinite where a vertex has no capacity.
    capacities: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.ids)


Chunk = EdgeChunk | VertexChunk
C = TypeVar("C", bound=Chunk)


def some_rows(chunk: C, rows: np.ndarray | slice) -> C:
    """The chunk with only the rows of a slice, or those whose numbers are given."""
    columns = {name: column for name, column in vars(chunk).items() if hasattr(column, "take")}
    for name, column in columns.items():
        columns[name] = column[rows] if isinstance(rows, slice) else column.take(rows)
    return replace(chunk, **columns)


@dataclass
class EdgeStream:
    """A graph as a stream of chunks on each rank. All fields but `chunks` are the same on every rank."""

    #: This rank's share. Taking a chunk is local work, which may raise InputError.
    chunks: Iterator[Chunk]
    #: What to call the input in messages.
    name: str
    #: Tails and heads are in separate id spaces.
    bipartite: bool = False
    #: Only rank 0 has chunks, which the loader scatters.
    master: bool = False
    #: Ids stay text even if all of them are whole numbers.
    text_ids: bool = False
    #: The terminals that the input itself names.
    sources: tuple[int | str, ...] = ()
    sinks: tuple[int | str, ...] = ()
    #: The files behind the stream, which no output may replace.
    files: tuple[str, ...] = ()
    #: Collective; called after the last chunk, for checks that span ranks, such as a declared record count.
    #: It returns the records that only the whole input shows to be records. They belong to the graph too.
    finish: Callable[[], list[Chunk]] = list
    reading: Reading = field(default_factory=Reading)
