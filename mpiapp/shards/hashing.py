"""Hashes of ids, and a table that numbers ids exactly. A hash says where to look, and is never the id."""

import numpy as np

from mpiapp.edges.chunks import Ids
from mpiapp.jit import i64, inline, kernel, prefetch, u64
from mpiapp.shards.ids import is_text, text_buffers, text_from_buffers

_BATCH = 1 << 16


@inline
def mix(value: int) -> int:
    """SplitMix64's finaliser: one-to-one on 64-bit words, so integers with equal hashes are equal."""
    word = u64(value)
    word = (word ^ (word >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> u64(27))) * u64(0x94D049BB133111EB)
    return word ^ (word >> u64(31))


@kernel
def _hash_integers(values: np.ndarray, hashes: np.ndarray) -> None:
    for i in range(len(values)):
        hashes[i] = mix(values[i])


@kernel
def _hash_text(offsets: np.ndarray, data: np.ndarray, hashes: np.ndarray) -> None:
    for i in range(len(hashes)):
        word = u64(0xCBF29CE484222325)
        for at in range(u64(offsets[i]), u64(offsets[i + 1])):
            word = (word ^ u64(data[at])) * u64(0x100000001B3)  # FNV-1a
        hashes[i] = mix(word)


def hash_ids(ids: Ids) -> np.ndarray:
    """A uint64 for each id. Stored fingerprints depend on these values, so they may never change."""
    hashes = np.empty(len(ids), np.uint64)
    if is_text(ids):
        _hash_text(*text_buffers(ids), hashes)
    else:
        _hash_integers(read_only(np.ascontiguousarray(ids, np.int64)), hashes)
    return hashes


def read_only(values: np.ndarray) -> np.ndarray:
    """A view that has one type for Numba, whether or not the owner of the array allows writing."""
    view = values.view()
    view.flags.writeable = False
    return view


def hashed_ranks(ids: Ids, ranks: int) -> np.ndarray:
    """A rank for each id. It takes the hash's high bits; tables take the low ones."""
    return (((hash_ids(ids) >> np.uint64(32)) * np.uint64(ranks)) >> np.uint64(32)).astype(np.uint32)


@inline
def _same_bytes(ours: np.ndarray, our_start: int, theirs: np.ndarray, their_start: int, length: int) -> bool:
    differences = 0
    for at in range(length):
        differences |= ours[u64(our_start + at)] ^ theirs[u64(their_start + at)]
    return differences == 0


@kernel
def _number(
    slots: np.ndarray, count: int, hashes: np.ndarray, numbers: np.ndarray, text: tuple | None
) -> int:
    """Give each id its number, and new ones the next. A slot holds a hash and a number plus one, or zeros."""
    mask, last = u64(len(slots) // 2 - 1), len(hashes) - 1
    if text is not None:
        offsets, data, kept_offsets, kept = text
    for i in range(len(hashes)):
        prefetch(slots, (hashes[min(i + 24, last)] & mask) * u64(2))
        if text is not None:
            prefetch(kept_offsets, slots[(hashes[min(i + 16, last)] & mask) * u64(2) + u64(1)])
            likely = i64(slots[(hashes[min(i + 8, last)] & mask) * u64(2) + u64(1)])
            prefetch(kept, kept_offsets[max(likely - 1, 0)])
            start, length = offsets[i], offsets[i + 1] - offsets[i]
        slot = hashes[i] & mask
        while True:
            number = i64(slots[slot * u64(2) + u64(1)]) - 1
            if number < 0:
                number, count = count, count + 1
                slots[slot * u64(2)], slots[slot * u64(2) + u64(1)] = hashes[i], count
                if text is not None:
                    end = kept_offsets[number]
                    for at in range(length):
                        kept[u64(end + at)] = data[u64(start + at)]
                    kept_offsets[count] = end + length
                break
            if slots[slot * u64(2)] == hashes[i]:
                if text is None:
                    break
                begin = kept_offsets[number]
                if kept_offsets[number + 1] - begin == length and _same_bytes(
                    kept, begin, data, start, length
                ):
                    break
            slot = (slot + u64(1)) & mask
        numbers[i] = number
    return count


@kernel
def _rehash(old: np.ndarray, slots: np.ndarray) -> None:
    mask = u64(len(slots) // 2 - 1)
    for at in range(0, len(old), 2):
        if old[at + 1]:
            slot = old[at] & mask
            while slots[slot * u64(2) + u64(1)]:
                slot = (slot + u64(1)) & mask
            slots[slot * u64(2)], slots[slot * u64(2) + u64(1)] = old[at], old[at + 1]


def _with_room(values: np.ndarray, needed: int) -> np.ndarray:
    if needed <= len(values):
        return values
    grown = np.empty(max(needed, 2 * len(values)), values.dtype)
    grown[: len(values)] = values
    return grown


class HashTable:
    """Numbers ids of one kind, integer or text, in the order in which they first appear."""

    def __init__(self, text: bool) -> None:
        self.text = text
        self.count = 0
        self._slots = np.zeros(32, np.uint64)
        self._kept = np.zeros(1, np.int64)  # the integers themselves, or the offsets of the text
        self._characters = np.zeros(1, np.uint8)

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + self._kept.nbytes + self._characters.nbytes

    def number(self, ids: Ids, numbers: np.ndarray | None = None) -> np.ndarray:
        """Each id's uint32 number."""
        numbers = np.empty(len(ids), np.uint32) if numbers is None else numbers
        for start in range(0, len(ids), _BATCH):
            self._number_batch(ids[start : start + _BATCH], numbers[start : start + _BATCH])
        return numbers

    def _number_batch(self, ids: Ids, numbers: np.ndarray) -> None:
        most, known = self.count + len(ids), self.count
        if 3 * most > len(self._slots):  # two words a slot: at most two thirds are taken
            old, self._slots = self._slots, np.zeros(1 << (3 * most).bit_length(), np.uint64)
            _rehash(old, self._slots)
        self._kept = _with_room(self._kept, most + 1)
        if self.text:
            offsets, data = text_buffers(ids)
            self._characters = _with_room(self._characters, self._kept[known] + offsets[-1] - offsets[0])
            text = (offsets, data, self._kept, self._characters)
            self.count = _number(self._slots, known, hash_ids(ids), numbers, text)
        else:
            self.count = _number(self._slots, known, hash_ids(ids), numbers, None)
            new = np.flatnonzero(numbers >= known)
            self._kept[numbers[new]] = ids[new]

    def distinct(self) -> Ids:
        """The ids, by number."""
        if self.text:
            return text_from_buffers(self._kept[: self.count + 1], self._characters)
        return self._kept[: self.count]
