"""A hash table that numbers text ids exactly. A hash says where to look; the id itself is always compared.

An id is kept as an *entry* of 64-bit words: one with its number above its length in bytes, then its bytes,
padded with zeros. A slot holds 32 bits of hash above the entry's place.
"""

import numpy as np

from mpiapp.edges.chunks import Ids
from mpiapp.edges.columns.text import buffers
from mpiapp.errors import InputError
from mpiapp.jit import i64, inline, kernel, load_word, prefetch, u32, u64
from mpiapp.shards.hashing import mix
from mpiapp.shards.ids import text_from_buffers
from mpiapp.shards.integer_table import IntegerTable

_BATCH = 1 << 13
_LOW = 0xFFFFFFFF


@inline
def _entry_words(header: int) -> int:
    return 1 + ((i64(u32(header)) + 7) >> 3)


@kernel
def _enter_text(offsets: np.ndarray, data: np.ndarray, entries: np.ndarray, hashes: np.ndarray) -> None:
    place = 0
    for i in range(len(offsets) - 1):
        at, end = offsets[i], offsets[i + 1]
        entries[u64(place)] = hashed = u64(end - at)
        place += 1
        while at < end:
            word = u64(0)
            if at + 8 <= len(data):
                word = load_word(data, at) & (~u64(0) >> u64(8 * max(0, at + 8 - end)))
            else:
                for byte in range(end - at):
                    word |= u64(data[at + byte]) << u64(8 * byte)
            entries[u64(place)], hashed = word, mix(hashed ^ word)
            at, place = at + 8, place + 1
        hashes[i] = hashed >> u64(32)


@kernel
def _probe(slots: np.ndarray, hashes: np.ndarray, places: np.ndarray) -> None:
    """For each hash, the place of the first entry that has it; 0 if none has."""
    size, last = u64(len(slots)), len(hashes) - 1
    for i in range(len(hashes)):
        prefetch(slots, (hashes[u64(min(i + 32, last))] * size) >> u64(32))
        slot = (hashes[i] * size) >> u64(32)
        while slots[slot] and slots[slot] >> u64(32) != hashes[i]:
            slot = (slot + u64(1)) & (size - u64(1))
        places[i] = slots[slot]


@inline
def _is_kept_at(kept: np.ndarray, entry: int, entries: np.ndarray, place: int, words: int) -> bool:
    if u32(kept[u64(entry)]) != entries[u64(place)]:
        return False
    word = 1
    while word < words and kept[u64(entry + word)] == entries[u64(place + word)]:
        word += 1
    return word == words


@kernel
def _number(
    slots: np.ndarray, kept: np.ndarray, used: int, count: int, batch: tuple, numbers: np.ndarray
) -> tuple[int, int]:
    """Give each of the batch's entries its number, and keep new ones. Returns `used` and `count` anew.

    `numbers` comes with what `_probe` found, which is nearly always right, and can be fetched ahead.
    """
    entries, hashes = batch
    size, last, place = u64(len(slots)), len(numbers) - 1, 0
    for i in range(len(numbers)):
        prefetch(kept, numbers[u64(min(i + 32, last))])
        prefetch(kept, numbers[u64(min(i + 32, last))] + 2)
        entry, words = i64(numbers[i]), _entry_words(entries[u64(place)])
        slot = (hashes[i] * size) >> u64(32)
        while not (entry and _is_kept_at(kept, entry, entries, place, words)):
            entry = i64(u32(slots[slot])) if slots[slot] >> u64(32) == hashes[i] else 0
            if not slots[slot]:
                entry, slots[slot] = used, (u64(hashes[i]) << u64(32)) | u64(used)
                for word in range(words):
                    kept[u64(used + word)] = entries[u64(place + word)]
                kept[used] |= u64(count) << u64(32)
                used, count = used + words, count + 1
            slot = (slot + u64(1)) & (size - u64(1))
        numbers[i] = kept[u64(entry)] >> u64(32)
        place += words
    return used, count


@kernel
def _rehash(old: np.ndarray, slots: np.ndarray) -> None:
    size = u64(len(slots))
    for i in range(len(old)):
        if old[i]:
            slot = ((old[i] >> u64(32)) * size) >> u64(32)
            while slots[slot]:
                slot = (slot + u64(1)) & (size - u64(1))
            slots[slot] = old[i]


@kernel
def _spell_out(kept: np.ndarray, offsets: np.ndarray, data: np.ndarray) -> None:
    """Whole words are written, so each id's padding is overwritten by the next id."""
    place = 1
    for i in range(len(offsets) - 1):
        words = _entry_words(kept[place])
        for word in range(words - 1):
            start, letters = u64(offsets[i] + 8 * word), kept[u64(place + 1 + word)]
            for byte in range(8):
                data[start + u64(byte)] = letters >> u64(8 * byte)
        offsets[i + 1], place = offsets[i] + u32(kept[place]), place + words


class TextTable:
    """Numbers ids in the order in which they first appear."""

    def __init__(self) -> None:
        self.count = 0
        self._slots = np.zeros(16, np.uint64)  # Their number is a power of two; at most half are taken.
        self._kept = np.zeros(16, np.uint64)
        self._used = 1  # No entry is at 0, which marks an empty slot.

    @property
    def distinct_bytes(self) -> int:
        return 8 * self._used

    def bytes_to_number(self, ids: Ids) -> int:
        """The most that `number` adds, if all the ids are new. An array that grows is held twice."""
        words, count = self._words(ids), self.count + len(ids)
        moved = self._used if self._used + words > len(self._kept) else 0
        slots = 3 << (count - 1).bit_length() if 2 * count > len(self._slots) else 0
        return 8 * (words + moved + slots) + 4 * len(ids)

    def number(self, ids: Ids, numbers: np.ndarray | None = None) -> np.ndarray:
        """Each id's uint32 number."""
        numbers = np.empty(len(ids), np.uint32) if numbers is None else numbers
        if self._used + (words := self._words(ids)) > len(self._kept):
            # Only the pages that are written take memory.
            old, self._kept = self._kept, np.empty(4 * (self._used + min(words, _BATCH)) + words, np.uint64)
            self._kept[: self._used] = old[: self._used]
            del old
        for start in range(0, len(ids), _BATCH):
            batch = self._entries(ids[start : start + _BATCH])
            self._make_room(*map(len, batch))
            part = numbers[start : start + _BATCH]
            _probe(self._slots, batch[1], part)
            self._used, self.count = _number(self._slots, self._kept, self._used, self.count, batch, part)
        return numbers

    def distinct(self) -> Ids:
        """The ids, by number."""
        offsets, data = np.zeros(self.count + 1, np.int64), np.empty(8 * (self._used - self.count), np.uint8)
        _spell_out(self._kept, offsets, data)
        return text_from_buffers(offsets, data)

    def _words(self, ids: Ids) -> int:
        """No fewer than the ids' entries have."""
        offsets = buffers(ids)[0]
        return 2 * len(ids) + int(offsets[-1] - offsets[0]) // 8

    def _entries(self, ids: Ids) -> tuple[np.ndarray, np.ndarray]:
        entries, hashes = np.empty(self._words(ids), np.uint64), np.empty(len(ids), np.uint32)
        _enter_text(*buffers(ids), entries, hashes)
        return entries, hashes

    def _make_room(self, words: int, ids: int) -> None:
        if self._used + words > _LOW:
            raise InputError("one rank met over 32 GiB of distinct ids, which is the limit; use more ranks")
        if 2 * (self.count + ids) > len(self._slots):
            old, self._slots = self._slots, np.zeros(2 << (self.count + ids - 1).bit_length(), np.uint64)
            _rehash(old, self._slots)


IdTable = TextTable | IntegerTable


def id_table(text: bool) -> IdTable:
    return TextTable() if text else IntegerTable()
