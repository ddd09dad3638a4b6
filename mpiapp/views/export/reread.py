"""Reading a result's graph again, in one process and with no MPI library. This loads Numba."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from mpiapp.bsp import World
from mpiapp.edges.chunks import EdgeChunk, Ids
from mpiapp.edges.columns import whole_numbers
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.readers import open_graph
from mpiapp.errors import InputError
from mpiapp.results.origin import earlier_options
from mpiapp.results.stored import StoredResult

T = TypeVar("T")


class _Alone(World):
    """As much of a one-rank world as the readers use."""

    def __init__(self) -> None:
        self.rank, self.size, self.is_root = 0, 1, True

    def everyone(self, value: T) -> list[T]:
        return [value]

    def broadcast(self, value: T, rank: int = 0) -> T:
        return value

    def on_root(self, work: Callable[[], T]) -> T:
        return work()


def read_records(stored: StoredResult, files: Sequence[str], at_least: int) -> Iterator[Any]:
    """The records, read as the run read them, in Arrow tables of `at_least` rows, the last aside."""
    given = earlier_options(stored, files)
    weighted, text = bool(stored.input.get("weighted")), isinstance(stored.stored_id(0), bytes)
    given.update(bipartite=len(stored.id_spaces()) > 1, weights=weighted)
    stream = open_graph(_Alone(), files, ReadOptions(**given))

    def like_stored(ids: Ids) -> Any:
        if text:
            return (pa.array(ids) if isinstance(ids, np.ndarray) else ids).cast(pa.large_string())
        if (numbers := ids if isinstance(ids, np.ndarray) else whole_numbers(ids)) is None:
            raise InputError(f"{stream.name} is not the graph of {stored.path}, whose ids are all integers")
        return numbers

    waiting, rows = [], 0
    for chunk in stream.chunks:
        if not isinstance(chunk, EdgeChunk):
            continue
        columns = {"from": like_stored(chunk.tails), "to": like_stored(chunk.heads)}
        columns["undirected"] = np.full(len(chunk), chunk.undirected)
        if weighted:
            if chunk.weight_fault:
                raise InputError(chunk.weight_fault)
            columns["weight"] = np.ones(len(chunk), np.int64) if chunk.weights is None else chunk.weights
        if chunk.link_types is not None:
            columns["link_type"] = chunk.link_types.cast(pa.string())
        waiting.append(pa.table(columns))
        if (rows := rows + len(chunk)) >= at_least:
            yield pa.concat_tables(waiting, promote_options="permissive")
            waiting, rows = [], 0
    stream.finish()
    if waiting:
        yield pa.concat_tables(waiting, promote_options="permissive")
