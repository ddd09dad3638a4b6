"""A hash table that numbers int64 ids.

A slot holds the id itself, so that finding one costs one cache miss.
"""

import numpy as np

from mpiapp.jit import inline, kernel, prefetch, u32, u64
from mpiapp.shards.arrays import read_only
from mpiapp.shards.hashing import mix

_BATCH = 1 << 14
#: The columns of a slot: the id, and its number plus one. An empty slot has 0 there.
_ID, _TAKEN = 0, 1


@inline
def _home(slots: np.ndarray, hashed: int) -> int:
    """Where the search for an id begins. Slots are in the order of the hashes, so growing walks in order."""
    return u64((u64(hashed) * u64(len(slots) >> 1)) >> u64(32)) << u64(1)


@inline
def _find(slots: np.ndarray, hashed: int, value: int) -> int:
    """The id's slot, or the empty one that is next in line."""
    slot = _home(slots, hashed)
    # A home is a pair of slots. Ids in the second are too many for a branch to be predicted.
    slot += u64((slots[slot, _ID] != value) & (slots[slot, _TAKEN] != 0))
    while slots[slot, _ID] != value and slots[slot, _TAKEN]:
        slot = slot + u64(1) if slot + u64(1) < u64(len(slots)) else u64(0)
    return slot


@kernel
def _number(slots: np.ndarray, count: int, ids: np.ndarray, numbers: np.ndarray) -> int:
    """Give each id its number, and keep new ones. Returns `count` anew."""
    for i in range(len(ids)):
        numbers[i] = mix(ids[i]) >> u64(32)
    last = len(ids) - 1
    for i in range(len(ids)):
        prefetch(slots, u64(2) * _home(slots, numbers[u64(min(i + 32, last))]))
        slot = _find(slots, numbers[i], ids[i])
        if not slots[slot, _TAKEN]:
            count += 1
            slots[slot, _ID], slots[slot, _TAKEN] = ids[i], count
        numbers[i] = slots[slot, _TAKEN] - 1
    return count


@kernel
def _rehash(old: np.ndarray, slots: np.ndarray) -> None:
    for i in range(len(old)):
        if old[i, _TAKEN]:
            slot = _find(slots, u32(mix(old[i, _ID]) >> u64(32)), old[i, _ID])
            slots[slot, _ID], slots[slot, _TAKEN] = old[i, _ID], old[i, _TAKEN]


@kernel
def _list(slots: np.ndarray, ids: np.ndarray) -> None:
    """`ids[0]` takes what the empty slots hold."""
    for i in range(len(slots)):
        ids[u64(slots[i, _TAKEN])] = slots[i, _ID]


class IntegerTable:
    """Numbers ids in the order in which they first appear."""

    def __init__(self) -> None:
        self.count = 0
        self._slots = np.zeros((2, 2), np.int64)  # At most half are taken.

    @property
    def distinct_bytes(self) -> int:
        return 8 * self.count

    def bytes_to_number(self, ids: np.ndarray) -> int:
        """The most that `number` adds, if all the ids are new. A table that grows is held twice."""
        count = self.count + len(ids)
        return 4 * len(ids) + max(0, 96 * count - self._slots.nbytes) * (2 * count > len(self._slots))

    def number(self, ids: np.ndarray, numbers: np.ndarray | None = None) -> np.ndarray:
        """Each id's uint32 number."""
        numbers = np.empty(len(ids), np.uint32) if numbers is None else numbers
        for start in range(0, len(ids), _BATCH):
            batch = read_only(np.ascontiguousarray(ids[start : start + _BATCH]))
            if 2 * (most := self.count + len(batch)) > len(self._slots):
                old, self._slots = self._slots, np.zeros((min(4 * most, 1 << 33), 2), np.int64)
                _rehash(old, self._slots)
                del old
            self.count = _number(self._slots, self.count, batch, numbers[start : start + _BATCH])
        return numbers

    def distinct(self) -> np.ndarray:
        """The ids, by number."""
        ids = np.empty(1 + self.count, np.int64)
        _list(self._slots, ids)
        return ids[1:]
