"""Tables spread over the ranks, to and from HDF5. Only rank 0 touches the file, a block at a time."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import h5py
import numpy as np

from mpiapp.bsp import World
from mpiapp.disk.hdf5 import open_hdf5
from mpiapp.edges.columns.text import buffers
from mpiapp.errors import InputError
from mpiapp.results.checksums import spans_of
from mpiapp.results.stored import as_column
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Table

BLOCK_ROWS = 1 << 20
#: Text up to this many bytes is stored at a fixed width, which is far faster to write and to search.
_FIXED_WIDTH = 64

#: A dataset's name, some of its rows, and their checksums.
_Block = tuple[str, np.ndarray, np.ndarray | None]


def _columns(tables: dict[str, Table]) -> dict[str, Any]:
    return {f"{group.rstrip('/')}/{name}": c for group, table in tables.items() for name, c in table.items()}


def _text_width(column: Any) -> int:
    offsets, data = buffers(column)
    if not data[offsets[0] : offsets[-1]].all():
        raise InputError("an id or a type holds a NUL character, which HDF5 text cannot")
    return int(np.diff(offsets).max(initial=1))


def _stored_type(column: Any, width: int) -> np.dtype:
    if not id_columns.is_text(column):
        return column.dtype
    return h5py.string_dtype("utf-8", width if width <= _FIXED_WIDTH else None)


def _stored_block(block: Any, dtype: np.dtype) -> np.ndarray:
    if not id_columns.is_text(block):
        return np.ascontiguousarray(block, dtype)
    if dtype.kind == "O":
        return np.array(block.to_pylist(), object)
    offsets, data = buffers(block)
    padded = np.zeros((len(block), dtype.itemsize), np.uint8)
    padded[np.arange(dtype.itemsize) < np.diff(offsets)[:, None]] = data[offsets[0] : offsets[-1]]
    return padded.view(dtype).ravel()


def write_tables(
    world: World,
    tables: dict[str, Table],
    create: Callable[[], AbstractContextManager[h5py.File]],
    checksums: list[np.ndarray] | None = None,
) -> None:
    """Each column becomes the dataset `group/name` of the file that `create` opens on rank 0. Collective.

    Given a list of `checksums`, each rank sums its own blocks, and rank 0's list gains their spans.
    """
    columns = _columns(tables)
    with world.agree():
        own = [(len(c), _text_width(c) if id_columns.is_text(c) else 0) for c in columns.values()]
    shapes = np.array(world.allgather(own)).reshape(world.size, len(columns), 2)
    lengths = dict(zip(columns, shapes[..., 0].sum(axis=0).tolist(), strict=True))
    widths = shapes[..., 1].max(axis=0).tolist()
    dtypes = {name: _stored_type(c, width) for (name, c), width in zip(columns.items(), widths, strict=True)}

    def blocks() -> Iterator[_Block]:
        for name, column in columns.items():
            for start in range(0, len(column), BLOCK_ROWS):
                block = _stored_block(column[start : start + BLOCK_ROWS], dtypes[name])
                # HDF5 decides where long text lands, so its bytes are summed once the file is closed.
                summed = checksums is not None and block.dtype.kind != "O"
                yield name, block, spans_of(block) if summed else None

    def store(arriving: Iterator[_Block]) -> None:
        with create() as file:
            datasets = {name: file.create_dataset(name, (lengths[name],), dtypes[name]) for name in columns}
            for group, table in tables.items():
                if table and not group.endswith("/"):
                    # HDF5 lists datasets by name, so their order is stored apart.
                    file[group].attrs["columns"] = list(table)
            filled = dict.fromkeys(columns, 0)
            for name, block, spans in arriving:
                datasets[name][filled[name] : filled[name] + len(block)] = block.view(dtypes[name])
                if checksums is not None and spans is not None:
                    spans[:, :2] += datasets[name].id.get_offset() + filled[name] * block.itemsize
                    checksums.append(spans)
                filled[name] += len(block)

    world.gather_stream(blocks(), store)


def read_columns(world: World, path: str | os.PathLike[str], names: list[str]) -> dict[str, Any]:
    """This rank's slice of each dataset: the rows that the `block` partition would give it. Collective."""

    def blocks_for(rank: int) -> Iterator[tuple[str, np.ndarray]]:
        try:
            with open_hdf5(path) as file:
                for name in names:
                    share, extra = divmod(len(file[name]), world.size)
                    first, stop = (r * share + min(r, extra) for r in (rank, rank + 1))
                    for start in range(first, max(stop, first + 1), BLOCK_ROWS):
                        yield name, file[name][start : min(start + BLOCK_ROWS, stop)]
        except (OSError, KeyError, TypeError) as error:
            raise InputError(f"{path}: the file is damaged ({error})") from None

    parts: dict[str, list[Any]] = {name: [] for name in names}
    for name, block in world.scatter_stream(blocks_for):
        parts[name].append(block)
    with world.agree():
        return {name: id_columns.join([as_column(b, path) for b in blocks]) for name, blocks in parts.items()}
