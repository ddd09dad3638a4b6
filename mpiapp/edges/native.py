"""Reading the native graph file: blocks of columns in plain HDF5, with no parsing. See docs/graphs.md.

Each block is a group, and each of its datasets has the narrowest type that its values need, so the writer
never has to know what is yet to come. Every dataset carries the CRC-32 of its bytes.
"""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from mpiapp.bsp import World
from mpiapp.budget import Budget
from mpiapp.disk.files import cannot_read, changed_meanwhile
from mpiapp.disk.hdf5 import open_hdf5
from mpiapp.edges.chunks import (
    FAULT_OF,
    Chunk,
    EdgeChunk,
    EdgeStream,
    VertexChunk,
    in_two_spaces,
    with_own_faults,
)
from mpiapp.edges.columns import ChunkMaker
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.reading import Reading
from mpiapp.errors import InputError

#: A file has the lowest version whose readers take it rightly.
FORMAT, VERSION = "mpiapp-graph", 2
_RESULT_FORMAT = "mpiapp-result"
TABLES = ("vertices", "edges")


#: A file's size, time and inode. Only the inode may differ between the nodes that see one file.
_State = tuple[int, ...]


def _state(path: str) -> _State:
    """What shows that a file has changed, or been replaced. It is empty if this rank cannot read the file."""
    with suppress(OSError):
        if os.access(path, os.R_OK):
            status = os.stat(path)
            return status.st_size, status.st_mtime_ns, status.st_ino
    return ()


def _require_unchanged(path: str, state: _State) -> None:
    if _state(path) != state:
        raise changed_meanwhile(path)


@dataclass(frozen=True)
class _Contents:
    path: str
    #: The file's `_state` before any of this was read.
    state: _State
    bipartite: bool
    text_ids: bool
    symmetric: bool
    sources: list
    sinks: list
    #: The paths of the blocks' groups.
    blocks: list[str]


@contextmanager
def _opened(path: str, state: _State) -> Iterator[h5py.File]:
    try:
        with open_hdf5(path) as file:
            yield file
    except (OSError, KeyError, ValueError, TypeError, IndexError, RuntimeError, OverflowError) as error:
        _require_unchanged(path, state)
        if isinstance(error, OSError) and error.errno:
            raise cannot_read(path, error) from None
        raise InputError(f"{path}: the file is damaged, or is not a native graph: {error}") from None


def _array(dataset: h5py.Dataset) -> np.ndarray:
    if (
        dataset.ndim != 1
        or dataset.dtype.kind not in "biuf"
        or dataset.nbytes > dataset.id.get_storage_size()
    ):
        raise ValueError(f"{dataset.name} is not a stored column of numbers")
    values = dataset[()]
    if zlib.crc32(values.data) != dataset.attrs["crc32"]:
        raise ValueError(f"{dataset.name} does not match its checksum")
    return (
        values.astype(np.int64, copy=False) if values.dtype.kind in "iu" and values.itemsize > 1 else values
    )


def _column(node: Any, budget: Budget | None = None) -> Any:
    """A block of numbers is always small. One of text is as large as its writer's limit allowed."""
    if isinstance(node, h5py.Dataset):
        return _array(node)
    import pyarrow as pa

    if budget:
        budget.reserve(node["bytes"].id.get_storage_size(), "a block of the graph file", spreads=False)
    offsets, data = _array(node["offsets"]), _array(node["bytes"])
    text = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))
    text.validate(full=True)
    return text.take(_array(node["code"])) if "code" in node else text


def _chunk(group: h5py.Group, options: ReadOptions, path: str, budget: Budget) -> Chunk:
    amounts = _amounts(group, options, path)
    unread = {"weight", "capacity"} - set(amounts.values())
    columns = {name: _column(group[name], budget) for name in group if name not in unread}
    if len(set(map(len, columns.values()))) > 1:
        raise ValueError(f"the columns of {group.name} differ in length")
    chunk: Chunk
    if "id" in columns:
        side = int(group.attrs["side"])
        chunk = VertexChunk(columns["id"], None if side < 0 else side, columns.get("type"))
        chunk.unlimited = columns.get("unlimited")
    else:
        undirected = columns.get("undirected", bool(group.attrs["undirected"]))
        chunk = EdgeChunk(columns["from"], columns["to"], None, columns.get("type"), undirected)
    for field, name in amounts.items():
        setattr(chunk, field, columns.get(name))
        setattr(chunk, FAULT_OF[field], group.attrs.get(f"{name}_fault"))
    return chunk


def _amounts(group: h5py.Group, options: ReadOptions, path: str) -> dict[str, str]:
    """The chunk's fields of amounts that are to be filled, each with the name of its column."""
    if "id" in group:
        return {"capacities": "capacity"}
    if not options.weights:
        return {}
    if "capacity" not in group:
        return {"weights": "weight"}
    if options.weight_column is None:
        return {"weights": "weight", "capacities": "capacity"}
    if (name := str(options.weight_column).lower()) not in ("weight", "capacity"):
        raise InputError(f"{path}: --weight-column {name} names no column; give weight or capacity")
    return {"weights": name}


def is_result(path: str) -> bool:
    with suppress(OSError), open_hdf5(path) as file:
        return file.attrs.get("format") == _RESULT_FORMAT
    return False


def _contents(path: str) -> _Contents:
    with _opened(path, state := _state(path)) as file:
        kind = file.attrs.get("format")
        if kind == _RESULT_FORMAT:
            raise InputError(f"{path} is a result, not a graph; give the graph that it was computed from")
        if kind != FORMAT:
            raise InputError(f"{path} is an HDF5 file, but not a graph that `mpiapp convert` wrote")
        if (version := int(file.attrs["format_version"])) > VERSION:
            raise InputError(
                f"{path} has format version {version}, past this mpiapp's {VERSION}; upgrade mpiapp"
            )
        sources, sinks = (_column(file["terminals"][name]).tolist() for name in ("sources", "sinks"))
        blocks = [f"{table}/{index:06}" for table in TABLES for index in range(file[table].attrs["blocks"])]
        bipartite, text_ids = (bool(file.attrs[name]) for name in ("bipartite", "text_ids"))
        symmetric = bool(file.attrs.get("symmetric"))
        return _Contents(path, state, bipartite, text_ids, symmetric, sources, sinks, blocks)


def read_native(world: World, paths: Sequence[str | os.PathLike[str]], options: ReadOptions) -> EdgeStream:
    """The graph in one or more native files. Collective. Each rank reads a run of each file's blocks."""
    files = world.on_root(lambda: [_contents(os.fspath(path)) for path in paths])
    name = files[0].path if len(files) == 1 else f"{files[0].path} and {len(files) - 1} more"
    if len({file.bipartite or bool(options.bipartite) for file in files}) > 1:
        raise InputError(f"{name}: some of the files have two id spaces and some have one; give --bipartite")
    states = [file.state if world.is_root else _state(file.path) for file in files]
    sees_others = not all(states) or [state[:2] for state in states] != [file.state[:2] for file in files]
    master = options.load == "master" or world.any(sees_others)
    readers = 1 if master else world.size
    maker, taken = ChunkMaker(options), 0.0

    def chunks() -> Iterator[Chunk]:
        nonlocal taken
        for turn, contents in enumerate(files if world.rank < readers else ()):
            share, count = (world.rank + turn) % readers, len(contents.blocks)
            own = contents.blocks[share * count // readers : (share + 1) * count // readers]
            with _opened(contents.path, states[turn]) as file:
                for done, block in enumerate(own, 1):
                    taken = (turn + done / len(own)) / len(files)
                    stored = _chunk(file[block], options, contents.path, world.budget)
                    chunk = with_own_faults(maker.refine(stored, contents.path))
                    if options.bipartite and not contents.bipartite:
                        yield from in_two_spaces(chunk, contents.symmetric)
                    else:
                        yield chunk

    def finish() -> list[Chunk]:
        with world.agree():
            for contents, state in zip(files, states, strict=True) if world.rank < readers else ():
                _require_unchanged(contents.path, state)
        maker.finish(world, name, reading)
        return []

    reading = Reading(symmetric=all(file.symmetric for file in files))
    return EdgeStream(
        chunks(),
        name,
        bipartite=files[0].bipartite or bool(options.bipartite),
        master=master,
        text_ids=options.ids == "text" or (options.ids == "auto" and any(file.text_ids for file in files)),
        sources=tuple(dict.fromkeys(source for file in files for source in file.sources)),
        sinks=tuple(dict.fromkeys(sink for file in files for sink in file.sinks)),
        files=tuple(file.path for file in files),
        finish=finish,
        reading=reading,
        share_taken=lambda: taken,
    )
