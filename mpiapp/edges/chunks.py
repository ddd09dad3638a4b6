"""The form in which every file, table and generator hands over a graph, and every writer takes one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from typing import Any, ClassVar, TypeVar

import numpy as np

from mpiapp.edges.numbers import inexact_rows, is_missing, is_usable
from mpiapp.edges.reading import Reading

#: A contiguous int64 NumPy array, or an Arrow large_string array with no nulls, trimmed and not empty.
#: Integers are used only where every id of the column is spelled exactly as `str(int)` would spell it, so
#: that they can still become text if another chunk holds a name.
Ids = Any

#: The fields that hold amounts, as `mpiapp.edges.numbers` describes them, and the field of each one's fault.
FAULT_OF = {"weights": "weight_fault", "capacities": "capacity_fault"}
_VERTICES_A_CHUNK = 1 << 20


@dataclass
class EdgeChunk:
    """A bounded run of edge records. Whoever takes a chunk may keep its arrays, but not change them."""

    id_fields: ClassVar = ("tails", "heads")

    tails: Ids
    heads: Ids
    #: None means that each weighs 1 or, if there is a fault, that all are missing.
    weights: np.ndarray | None = None
    #: An Arrow string or dictionary array.
    link_types: Any = None
    #: Whether a record stands for both directions: for all of them, or a bool for each.
    undirected: bool | np.ndarray = False
    #: Why the weights cannot be used (with file and line). It is raised only by commands that need them.
    weight_fault: str | None = None
    #: Only where the records have capacities beside their weights. Cuts use these, and nothing else does.
    capacities: np.ndarray | None = None
    capacity_fault: str | None = None
    #: By field of amounts, a message about its first integer that a float64 cannot hold. That is a fault
    #: only if the graph's column turns out to be of floats, which another chunk may cause.
    inexact: dict[str, str] = field(default_factory=dict)
    #: Whether records with the same ends are one edge, in whichever chunks. They have no amounts or types.
    simple: bool = False
    #: With `ReadOptions.records`, an Arrow record batch of each record's row in its table, with all columns.
    records: Any = None
    #: With those, where a row gives several links: the number of each one's row within its batch.
    row_numbers: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.tails)


@dataclass
class VertexChunk:
    """Vertices that a format or a vertex table declares, whether or not an edge names them."""

    id_fields: ClassVar = ("ids",)

    ids: Ids
    #: With two id spaces, 0 or 1. None means whichever space has the id (the first, if neither has).
    side: int | None = 0
    #: An Arrow string array; "" where a vertex has no type.
    types: Any = None
    #: These three are as in `EdgeChunk`. The capacity of a vertex that has none is infinite.
    capacities: np.ndarray | None = None
    capacity_fault: str | None = None
    inexact: dict[str, str] = field(default_factory=dict)
    #: Which capacities were given as `inf`, and not left out; None if none was. Only a vertex cut minds.
    unlimited: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.ids)


Chunk = EdgeChunk | VertexChunk
C = TypeVar("C", bound=Chunk)


def row_fields(chunk: Chunk) -> dict[str, Any]:
    """The fields that have a value for each row, by name. The ids come first."""
    return {name: column for name, column in vars(chunk).items() if hasattr(column, "take")}


def bytes_of(chunk: Chunk) -> int:
    return sum(column.nbytes for column in row_fields(chunk).values())


def text_ids_of(chunk: Chunk) -> list[Ids]:
    columns = (getattr(chunk, name) for name in chunk.id_fields)
    return [ids for ids in columns if len(ids) and not isinstance(ids, np.ndarray)]


def as_arrow(integers: np.ndarray) -> Any:
    """Without `pa.array`, which imports pandas wherever that is installed: a quarter of a second a rank."""
    import pyarrow as pa

    data = pa.py_buffer(np.ascontiguousarray(integers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(integers.dtype), len(integers), [None, data])


def take(column: Any, rows: np.ndarray) -> Any:
    """Of a NumPy or an Arrow column."""
    return column.take(rows if isinstance(column, np.ndarray) else as_arrow(rows))


def keep(column: Any, wanted: np.ndarray) -> Any:
    """As `take`, with a flag for each row."""
    if isinstance(column, np.ndarray):
        return column[wanted]
    import pyarrow as pa

    bits = pa.py_buffer(np.packbits(wanted, bitorder="little"))
    return column.filter(pa.Array.from_buffers(pa.bool_(), len(wanted), [None, bits]))


def some_rows(chunk: C, rows: np.ndarray | slice) -> C:
    """The chunk with only the rows of a slice, or those whose numbers are given."""
    pick = itemgetter(rows) if isinstance(rows, slice) else partial(take, rows=rows)
    return replace(chunk, **{name: pick(column) for name, column in row_fields(chunk).items()})


def numbered_vertices(ids: range, side: int) -> Iterator[VertexChunk]:
    for start in range(0, len(ids), _VERTICES_A_CHUNK):
        some = ids[start : start + _VERTICES_A_CHUNK]
        yield VertexChunk(np.arange(some.start, some.stop, some.step), side)


def with_own_faults(chunk: C) -> C:
    """For rows taken from a larger graph: the chunk without the faults that other rows caused."""
    chunk = replace(chunk, inexact=dict(chunk.inexact))
    for name, fault in FAULT_OF.items():
        if (amounts := getattr(chunk, name, None)) is None:
            continue
        if getattr(chunk, fault) and is_usable(amounts):
            setattr(chunk, fault, None)
        if name in chunk.inexact:
            rows = np.flatnonzero(is_missing(amounts)) if amounts.dtype.kind == "f" else inexact_rows(amounts)
            if not len(rows):
                del chunk.inexact[name]
    return chunk


def in_two_spaces(chunk: Chunk, symmetric: bool) -> list[Chunk]:
    """A chunk of a graph with one id space, for a stream with two. `symmetric` is that of its `Reading`."""
    if isinstance(chunk, VertexChunk):
        return [*(VertexChunk(chunk.ids, side) for side in (0, 1) if symmetric), replace(chunk, side=None)]
    if not symmetric:
        return [chunk]
    if isinstance(chunk.tails, np.ndarray) and isinstance(chunk.heads, np.ndarray):
        apart = chunk.tails != chunk.heads
    else:
        import pyarrow.compute as pc

        ends = (pc.cast(ids, "large_string") for ids in (chunk.tails, chunk.heads))
        apart = pc.not_equal(*ends).to_numpy(zero_copy_only=False)
    mirrored = some_rows(chunk, np.flatnonzero(apart & chunk.undirected))
    mirrored.tails, mirrored.heads, mirrored.undirected = mirrored.heads, mirrored.tails, False
    return [replace(chunk, undirected=False), mirrored]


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
    #: Ids stay text even if all of them are integers.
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
    #: About what share of this rank's chunks has been taken, or 0 if nothing tells. It differs by rank.
    share_taken: Callable[[], float] = float
    #: By the text of their ids, the caller's nodes that are not their own ids, such as tuples. A rank has
    #: those that it was passed.
    nodes: dict[str, Any] = field(default_factory=dict)
