"""Writing the native graph file, which `mpiapp.edges.native` describes. It holds all that a stream can."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from mpiapp.disk.hdf5 import new_hdf5
from mpiapp.edges.chunks import FAULT_OF, Chunk, EdgeStream, VertexChunk, some_rows
from mpiapp.edges.columns.text import buffers, to_text
from mpiapp.edges.native import FORMAT, TABLES
from mpiapp.edges.writers.base import Writer

#: Ranks read whole blocks, so small ones share a file out evenly.
_BLOCK_ROWS = 1 << 18


class Block(NamedTuple):
    table: str
    #: By path within the block's group: the values and their checksum.
    datasets: dict[str, tuple[np.ndarray, int]]
    attributes: dict[str, int | str]
    rows: int


def _narrow(values: np.ndarray) -> np.ndarray:
    low, high = int(values.min(initial=0)), int(values.max(initial=0))
    kind = (
        np.uint32 if low >= 0 and high < 2**32 else np.int32 if -(2**31) <= low <= high < 2**31 else np.int64
    )
    return np.ascontiguousarray(values, kind)


def _flatten(columns: dict[str, Any]) -> dict[str, tuple[np.ndarray, int]]:
    arrays = {}
    for name, column in columns.items():
        if isinstance(column, np.ndarray):
            arrays[name] = _narrow(column) if column.dtype.kind == "i" else np.ascontiguousarray(column)
        elif column is not None:
            if name == "type":
                coded = column.dictionary_encode()
                arrays["type/code"], column = coded.indices.to_numpy().astype(np.uint16), coded.dictionary
            offsets, data = buffers(column.cast("large_string"))
            arrays[f"{name}/offsets"] = _narrow(offsets - offsets[0])
            arrays[f"{name}/bytes"] = data[offsets[0] : offsets[-1]]
    return {name: (values, zlib.crc32(values.data)) for name, values in arrays.items()}


def _encode(chunk: Chunk) -> Block:
    found = {name: getattr(chunk, name, None) for name in FAULT_OF.values()}
    faults = {name: text.encode(errors="backslashreplace").decode() for name, text in found.items() if text}
    if isinstance(chunk, VertexChunk):
        columns = {"id": chunk.ids, "type": chunk.types, "capacity": chunk.capacities}
        columns["unlimited"] = chunk.unlimited
        side = -1 if chunk.side is None else chunk.side
        return Block("vertices", _flatten(columns), {"side": side, **faults}, len(chunk))
    columns = {"from": chunk.tails, "to": chunk.heads, "weight": chunk.weights, "type": chunk.link_types}
    columns["capacity"] = chunk.capacities
    everywhere = bool(np.all(chunk.undirected))
    if np.any(chunk.undirected) and not everywhere:
        columns["undirected"] = chunk.undirected
    return Block("edges", _flatten(columns), {"undirected": int(everywhere), **faults}, len(chunk))


def _store(group: h5py.Group, datasets: dict[str, tuple[np.ndarray, int]]) -> None:
    for name, (values, checksum) in datasets.items():
        group.create_dataset(name, data=values).attrs["crc32"] = np.uint32(checksum)


@contextmanager
def _creating(path: Path, stream: EdgeStream) -> Iterator[Callable[[list[Block]], None]]:
    """A new file for the stream, and a function that adds blocks to it."""
    symmetric = stream.reading.symmetric and not stream.bipartite

    def add(blocks: list[Block]) -> None:
        for block in blocks:
            if block.rows or "weight_fault" in block.attributes:
                group = file[block.table].create_group(f"{len(file[block.table]):06}")
                group.attrs.update(block.attributes)
                _store(group, block.datasets)
                # Version 1 has neither capacities beside weights, nor faults of capacities.
                if (block.table == "edges" and "capacity" in group) or "capacity_fault" in group.attrs:
                    file.attrs.modify("format_version", 2)

    # HDF5 1.8's layout checksums its own structures.
    with new_hdf5(path, libver=("v108", "v108")) as file:
        file.attrs.update(format=FORMAT, bipartite=int(stream.bipartite), text_ids=int(stream.text_ids))
        file.attrs["format_version"] = 2 if symmetric else 1
        if symmetric:
            file.attrs["symmetric"] = 1
        terminals = {"sources": _terminal_column(stream.sources), "sinks": _terminal_column(stream.sinks)}
        _store(file.create_group("terminals"), _flatten(terminals))
        for table in TABLES:
            file.create_group(table)
        yield add
        for table in TABLES:
            file[table].attrs["blocks"] = len(file[table])


def _terminal_column(ids: Sequence[int | str]) -> Any:
    if any(isinstance(name, str) for name in ids):
        return to_text(np.array([str(name) for name in ids], object))
    return np.array(ids, np.int64)


class Native(Writer):
    title = "a native graph"
    holds_vertices = True

    def encode(self, chunk: Chunk) -> list[Block]:
        starts = range(0, max(1, len(chunk)), _BLOCK_ROWS)
        return [_encode(some_rows(chunk, slice(start, start + _BLOCK_ROWS))) for start in starts]

    def open(self, temporary: Path) -> AbstractContextManager[Callable[[Any], None]]:
        return _creating(
            temporary, replace(self.stream, text_ids=self.stream.text_ids or self.schema.text_ids)
        )
