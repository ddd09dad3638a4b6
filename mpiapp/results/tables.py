"""Tables spread over the ranks, to and from HDF5. Only rank 0 uses HDF5, a block at a time."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import starmap
from typing import Any, NamedTuple

import h5py
import numpy as np

from mpiapp.bsp import World
from mpiapp.disk.hdf5 import NewHdf5, open_hdf5
from mpiapp.edges.columns.text import buffers
from mpiapp.errors import InputError
from mpiapp.results.checksums import spans_of
from mpiapp.results.slabs import WORTH_OPENING, Slab, write_pages
from mpiapp.results.stored import as_column
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Table
from mpiapp.shards.partition import Partition

BLOCK_ROWS = 1 << 20
#: Text up to this many bytes is stored at a fixed width, which is far faster to write and to search.
_FIXED_WIDTH = 64


class _Texts(NamedTuple):
    """Rows of text of variable length. HDF5 decides where their bytes land."""

    name: str
    start: int
    rows: np.ndarray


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


def _block_rows(world: World, width: float) -> int:
    """A row of this many bytes is held up to four times on its way, and long text as a Python object."""
    return world.budget.rows(BLOCK_ROWS, 4 * width + 100 * (width > _FIXED_WIDTH))


def _stored_block(block: Any, dtype: np.dtype) -> np.ndarray:
    if not id_columns.is_text(block):
        return np.ascontiguousarray(block, dtype)
    if dtype.kind == "O":
        return np.array(block.to_pylist(), object)
    offsets, data = buffers(block)
    padded = np.zeros((len(block), dtype.itemsize), np.uint8)
    padded[np.arange(dtype.itemsize) < np.diff(offsets)[:, None]] = data[offsets[0] : offsets[-1]]
    return padded.view(dtype).ravel()


def _lay_out(
    file: h5py.File, tables: dict[str, Table], lengths: dict[str, int], dtypes: dict[str, np.dtype]
) -> dict[str, int]:
    """Make the datasets. Returns where each one begins whose rows have a fixed width."""
    offsets = {}
    for name, dtype in dtypes.items():
        at_once = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        at_once.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        dataset = file.create_dataset(name, (lengths[name],), dtype, dcpl=at_once)
        if dtype.kind != "O":
            offsets[name] = dataset.id.get_offset() or 0
    for group, table in tables.items():
        if table and not group.endswith("/"):
            # HDF5 lists datasets by name, so their order is stored apart.
            file[group].attrs["columns"] = list(table)
    return offsets


def write_tables(
    world: World,
    tables: dict[str, Table],
    create: Callable[[], AbstractContextManager[NewHdf5]],
    checksums: list[np.ndarray],
) -> None:
    """Each column becomes the dataset `group/name` of the file that `create` opens on rank 0. Collective.

    Each rank sums its own rows, and rank 0's list of `checksums` gains their spans.
    """
    columns = _columns(tables)
    with world.agree():
        own = [(len(c), _text_width(c) if id_columns.is_text(c) else 0) for c in columns.values()]
    shapes = np.array(world.allgather(own), np.int64).reshape(world.size, len(columns), 2)
    lengths, firsts = (
        dict(zip(columns, shapes[:ranks, :, 0].sum(axis=0).tolist(), strict=True))
        for ranks in (world.size, world.rank)
    )
    widths = shapes[..., 1].max(axis=0).tolist()
    dtypes = {name: _stored_type(c, width) for (name, c), width in zip(columns.items(), widths, strict=True)}
    files: list[NewHdf5] = []
    own_spans = [np.empty((0, 3), np.int64)]

    def begin() -> tuple[str, dict[str, int]]:
        with ExitStack() as opening:
            files.append(opening.enter_context(create()))
            offsets = _lay_out(files[0], tables, lengths, dtypes)
            unfinished.push(opening.pop_all())
        return os.fspath(files[0].sink.name), offsets

    def blocks(names: Iterable[str]) -> Iterator[tuple[str, int, np.ndarray]]:
        for name in names:
            column, dtype = columns[name], dtypes[name]
            step = _block_rows(
                world, column.nbytes / max(1, len(column)) if dtype.kind == "O" else dtype.itemsize
            )
            for start in range(0, len(column), step):
                block = _stored_block(column[start : start + step], dtype)
                yield name, firsts[name] + start, block

    def slabs() -> Iterator[Slab]:
        for name, start, block in blocks(offsets):
            offset = offsets[name] + start * block.itemsize
            own_spans.append(spans_of(block) + np.array([offset, offset, 0]))
            yield Slab(offset, block.view(np.uint8))

    def pieces() -> Iterator[Slab | _Texts | np.ndarray | OSError]:
        """Every rank makes its first piece at once, without waiting for its turn. That is when it writes."""
        is_large = sum(len(columns[name]) * dtypes[name].itemsize for name in offsets) >= WORTH_OPENING
        try:
            yield from write_pages(path, slabs()) if is_large and not world.is_root else slabs()
        except OSError as error:
            yield error
        yield np.vstack(own_spans)
        yield from starmap(_Texts, blocks(name for name in columns if name not in offsets))

    def store(arriving: Iterator[Slab | _Texts | np.ndarray | OSError]) -> None:
        with unfinished.pop_all():
            for piece in arriving:
                if isinstance(piece, Slab):
                    files[0].write_at(*piece)
                elif isinstance(piece, _Texts):
                    name, start, rows = piece
                    files[0][name][start : start + len(rows)] = rows.view(dtypes[name])
                elif isinstance(piece, OSError):
                    raise piece
                else:
                    checksums.append(piece)

    with ExitStack() as unfinished:
        path, offsets = world.on_root(begin)
        world.gather_stream(pieces(), store)


def read_columns(world: World, path: str | os.PathLike[str], names: list[str]) -> dict[str, Any]:
    """This rank's slice of each dataset: the rows that the `block` partition would give it. Collective."""

    @contextmanager
    def opened() -> Iterator[h5py.File]:
        try:
            with open_hdf5(path) as file:
                yield file
        except (OSError, KeyError, TypeError) as error:
            raise InputError(f"{path}: the file is damaged ({error})") from None

    def measure() -> tuple[int, float]:
        """The datasets' bytes, and those of a long text. All that no dataset lays out counts as such text."""
        with opened() as file:
            datasets = [file[name] for name in names]
            size, stored = file.id.get_filesize(), sum(dataset.nbytes for dataset in datasets)
            texts = sum(len(dataset) for dataset in datasets if dataset.dtype.kind == "O")
            return size if texts else min(size, stored), size / max(1, texts)

    size, width = world.on_root(measure)
    world.reserve(size // world.size, f"reading {path}")

    def blocks_for(rank: int) -> Iterator[tuple[str, Any]]:
        with opened() as file:
            for name in names:
                dataset = file[name]
                first, stop = Partition("block", len(dataset), world.size).starts[rank : rank + 2].tolist()
                step = _block_rows(world, width if dataset.dtype.kind == "O" else dataset.dtype.itemsize)
                for start in range(first, max(stop, first + 1), step):
                    yield name, as_column(dataset[start : min(start + step, stop)], path)

    parts: dict[str, list[Any]] = {name: [] for name in names}
    for name, block in world.scatter_stream(blocks_for):
        parts[name].append(block)
    copied = [sum(block.nbytes for block in blocks) for blocks in parts.values() if len(blocks) > 1]
    world.reserve(max(copied, default=0), f"reading {path}")
    return {name: id_columns.join(parts.pop(name)) for name in list(parts)}
