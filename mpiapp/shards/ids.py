"""Operations on columns of ids, whether int64 (NumPy) or text (Arrow). Arrow is imported only for text."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.bsp.messages import Manifest
from mpiapp.edges.chunks import Ids, as_arrow
from mpiapp.edges.columns.text import buffers
from mpiapp.jit import copy_run, kernel

_NAMING = "a column of ids"


def is_text(ids: Ids) -> bool:
    return not isinstance(ids, np.ndarray)


def as_text(ids: Ids | Sequence[str]) -> Ids:
    import pyarrow as pa

    if isinstance(ids, list | tuple):
        spelled = [name.encode() for name in ids]
        return text_from_buffers(
            np.cumsum([0, *map(len, spelled)]), np.frombuffer(b"".join(spelled), np.uint8)
        )
    column: Any = ids if is_text(ids) else as_arrow(ids)  # type: ignore[arg-type]
    return column if column.type == pa.large_string() else column.cast(pa.large_string())  # a slow import


def join(parts: Sequence[Ids]) -> Ids:
    """One column; text if any part is."""
    if len(parts) == 1:
        return parts[0]
    if not any(map(is_text, parts)):
        return np.concatenate(parts)
    import pyarrow as pa

    return pa.concat_arrays([as_text(part) for part in parts])


def to_list(ids: Ids) -> list:
    return ids.to_pylist() if is_text(ids) else ids.tolist()


def text_from_buffers(offsets: np.ndarray, data: np.ndarray) -> Ids:
    import pyarrow as pa

    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def equal(ours: Ids, theirs: Ids) -> np.ndarray:
    """Row by row, for columns of one kind."""
    if not is_text(ours):
        return ours == theirs
    import pyarrow.compute as pc

    return np.from_dlpack(pc.equal(ours, theirs).cast("uint8")).astype(np.bool_)  # `to_numpy` imports pandas


@kernel
def _add_up_lengths(offsets: np.ndarray, rows: np.ndarray, ends: np.ndarray) -> None:
    for i in range(len(rows)):
        ends[i + 1] = ends[i] + offsets[rows[i] + 1] - offsets[rows[i]]


@kernel
def _copy_rows(text: tuple, rows: np.ndarray, starts: np.ndarray, copy: np.ndarray) -> None:
    offsets, data = text
    for i in range(len(rows)):
        copy_run(copy, starts[i], data, offsets[rows[i]], starts[i + 1] - starts[i])


def take(ids: Ids, rows: np.ndarray, reserve: Callable[[int], None] = lambda size: None) -> Ids:
    """Rows of text are not checked, so they must exist. `reserve` is told of each allocation first.

    Arrow's own `take` would cost a slow import, and holds the text twice when it guesses its size too low.
    """
    if not is_text(ids):
        reserve((ids.itemsize + 8 * (rows.itemsize < 8)) * len(rows))  # NumPy widens the rows.
        return ids.take(rows)
    reserve((8 + 8 * (rows.itemsize < 8)) * len(rows))
    text, rows = buffers(as_text(ids)), np.require(rows, np.int64, ["C", "W"])
    starts = np.zeros(len(rows) + 1, np.int64)
    _add_up_lengths(text[0], rows, starts)
    reserve(int(starts[-1]))
    _copy_rows(text, rows, starts, copy := np.empty(starts[-1], np.uint8))
    return text_from_buffers(starts, copy)


def pick(world: World, ids: Ids, rows: np.ndarray) -> Ids:
    """`take`, for any number of rows: the memory is reserved first. Collective."""
    return take(ids, rows, lambda size: world.reserve(size, _NAMING))


def deliver(world: World, ids: Ids, manifest: Manifest) -> Ids:
    """`world.deliver` for ids, which are of one kind on all ranks."""
    if not is_text(ids):
        return world.deliver(np.ascontiguousarray(ids), manifest)
    offsets, data = buffers(ids)
    world.reserve(12 * len(ids), _NAMING)
    lengths = world.deliver(np.diff(offsets).astype(np.uint32), manifest)
    byte_counts = np.diff(offsets[np.cumsum(manifest.sent)], prepend=offsets[0])
    world.reserve(16 * len(lengths) + lengths.sum(dtype=np.int64), _NAMING)
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return text_from_buffers(starts, world.exchange(data[offsets[0] :], byte_counts)[0])


def _reordered(world: World, text: Ids, order: np.ndarray | None) -> Ids:
    """Collective, though only some ranks may have an `order`."""
    picked = pick(world, text, np.empty(0, np.int64) if order is None else order)
    return text if order is None else picked


def send(route: Route, ids: Ids) -> Ids:
    """`route.send` for ids."""
    if not is_text(ids):
        return route.send(ids)
    if route.world.size == 1:
        return ids
    return deliver(route.world, _reordered(route.world, ids, route.order), route.manifest)


def reply(route: Route, ids: Ids) -> Ids:
    """`route.reply` for ids."""
    if not is_text(ids):
        return route.reply(ids)
    returned, places = deliver(route.world, ids, route.manifest.reversed()), None
    if route.order is not None:
        places = np.empty_like(route.order)
        places[route.order] = np.arange(len(places))
    return _reordered(route.world, returned, places)
