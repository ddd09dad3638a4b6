"""The order of text ids, by their UTF-8 bytes."""

import numpy as np

from mpiapp.edges.chunks import Ids
from mpiapp.edges.columns.text import buffers
from mpiapp.jit import kernel, u64
from mpiapp.shards.ids import take

#: Ids that agree in more bytes than this are left to Arrow's comparison sort.
_DEEPEST = 70
#: What `text_order` takes for an id, beside a copy of those that agree so far.
ORDER_BYTES = 80


@kernel
def _keys_at(offsets: np.ndarray, data: np.ndarray, rows: np.ndarray, depth: int, keys: np.ndarray) -> None:
    """Seven bytes of each id from `depth` on, padded with zeros, above the number of them that it has."""
    for i in range(len(rows)):
        start = offsets[rows[i]] + depth
        length, key = max(0, min(7, offsets[rows[i] + 1] - start)), u64(0)
        for byte in range(length):
            key |= u64(data[u64(start + byte)]) << u64(56 - 8 * byte)
        keys[i] = key | u64(length)


def text_order(ids: Ids) -> np.ndarray:
    """The order of distinct ids. They are sorted as integers, seven bytes at a time, while any still tie."""
    offsets, data = buffers(ids)
    order = np.arange(len(ids))
    places, groups = order.copy(), np.zeros(len(ids), np.int64)  # those that tie, and in which run
    for depth in range(0, _DEEPEST, 7):
        if not len(places):
            return order
        rows, keys = order.take(places), np.empty(len(places), np.uint64)
        _keys_at(offsets, data, rows, depth, keys)
        by_key = np.argsort(keys)
        if groups[0] != groups[-1]:
            by_key = by_key.take(np.sort(groups.take(by_key) << 32 | np.arange(len(keys))) & 0xFFFFFFFF)
        order[places], keys = rows.take(by_key), keys.take(by_key)
        starts = np.concatenate([[True], (keys[1:] != keys[:-1]) | (groups[1:] != groups[:-1]), [True]])
        tied = np.flatnonzero(~(starts[:-1] & starts[1:]))
        places, groups = places.take(tied), np.cumsum(starts.take(tied))
    import pyarrow.compute as pc

    rows = order.take(places)
    order[places] = rows.take(np.from_dlpack(pc.sort_indices(take(ids, rows))).view(np.int64))
    return order


@kernel
def _bisect(offsets: np.ndarray, data: np.ndarray, splitters: tuple, places: np.ndarray) -> None:
    their_offsets, theirs = splitters
    for i in range(len(places)):
        low, high = 0, len(their_offsets) - 1
        while low < high:
            middle = (low + high) // 2
            ours, other = offsets[i], their_offsets[middle]
            while ours < offsets[i + 1] and other < their_offsets[middle + 1] and data[ours] == theirs[other]:
                ours, other = ours + 1, other + 1
            if other == their_offsets[middle + 1] or (ours < offsets[i + 1] and data[ours] > theirs[other]):
                low = middle + 1
            else:
                high = middle
        places[i] = low


def search_text(splitters: Ids, ids: Ids) -> np.ndarray:
    """For each id, how many of the sorted splitters are not after it."""
    places = np.empty(len(ids), np.uint32)
    _bisect(*buffers(ids), buffers(splitters), places)
    return places
