"""A set of small integers that tells each member's place in it, at 1.5 bits for each possible member."""

import numpy as np

from mpiapp.bsp import World
from mpiapp.jit import i64, inline, kernel, popcount, trailing_zeros, u32, u64


@inline
def add_member(words: np.ndarray, number: int) -> None:
    words[u32(number >> 6)] |= u64(1) << u64(number & 63)


@inline
def is_member(words: np.ndarray, number: int) -> bool:
    return (words[u32(number >> 6)] >> u64(number & 63)) & u64(1) != 0


@inline
def place_of(words: np.ndarray, before: np.ndarray, number: int) -> int:
    """How many members are smaller than `number`."""
    word = u32(number >> 6)
    return i64(before[word]) + popcount(words[word] & ((u64(1) << u64(number & 63)) - u64(1)))


@kernel
def _add(words: np.ndarray, numbers: np.ndarray) -> None:
    for i in range(len(numbers)):
        add_member(words, numbers[i])


@kernel
def _contains(words: np.ndarray, numbers: np.ndarray, found: np.ndarray) -> None:
    for i in range(len(numbers)):
        found[i] = is_member(words, numbers[i])


@kernel
def _replace_by_places(words: np.ndarray, before: np.ndarray, numbers: np.ndarray, first: int) -> None:
    for i in range(len(numbers)):
        numbers[i] = first + place_of(words, before, numbers[i])


@kernel
def _count_before(words: np.ndarray, before: np.ndarray) -> int:
    """Fill as much of `before` as there is, and return the number of members."""
    count = 0
    for word in range(len(words)):
        count += popcount(words[word])
        if word + 1 < len(before):
            before[word + 1] = count
    return count


@kernel
def _list_members(words: np.ndarray, word: int, skip: int, members: np.ndarray) -> None:
    count = -skip
    while count < len(members):
        bits = words[word]
        while bits and count < len(members):
            if count >= 0:
                members[count] = word * 64 + trailing_zeros(bits)
            count += 1
            bits &= bits - u64(1)
        word += 1


class NumberSet:
    """Numbers are contiguous uint32 arrays below the bound. Add them all, `close` the set, then ask."""

    def __init__(self, bound: int) -> None:
        self.words = np.zeros(bound // 64 + 1, np.uint64)
        #: After `close`: the members in earlier words, and at the end their total.
        self.before = np.zeros(1, np.uint32)

    def __len__(self) -> int:
        return self.before.item(-1)

    def count(self) -> int:
        """The members so far, even if the set is not closed."""
        return _count_before(self.words, self.before[:0])

    def widen(self, bound: int) -> None:
        if bound // 64 >= len(self.words):
            narrow, self.words = self.words, np.zeros(bound // 64 + 1, np.uint64)
            self.words[: len(narrow)] = narrow

    def add(self, numbers: np.ndarray) -> None:
        _add(self.words, numbers)

    def discard_range(self, start: int, stop: int) -> None:
        below, above = (1 << start % 64) - 1, (1 << 64) - (1 << stop % 64)
        kept = self.words[start // 64] & np.uint64(below), self.words[stop // 64] & np.uint64(above)
        self.words[start // 64 : stop // 64 + 1] = 0
        self.words[start // 64] |= kept[0]
        self.words[stop // 64] |= kept[1]

    def unite(self, world: World) -> "NumberSet":
        """Add the members that the other ranks have. Collective."""
        self.widen(64 * world.maximum(len(self.words) - 1))
        world.reduce(self.words, "or")
        return self

    def close(self) -> "NumberSet":
        self.before = np.zeros(len(self.words) + 1, np.uint32)
        _count_before(self.words, self.before)
        return self

    def contains(self, numbers: np.ndarray) -> np.ndarray:
        found = np.empty(len(numbers), np.bool_)
        _contains(self.words, numbers, found)
        return found

    def replace_by_places(self, numbers: np.ndarray, first: int = 0) -> None:
        """Overwrite each member with its place, counted from `first`."""
        word, bit = divmod(len(self), 64)
        is_full = self.before.item(word) == 64 * word
        are_their_places = is_full and (not bit or self.words.item(word) == (1 << bit) - 1)
        if len(self) and (first or not are_their_places):
            _replace_by_places(self.words, self.before, numbers, first)

    def members(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """The members from place `start` up to place `stop`, as int64."""
        members = np.empty(max(0, (len(self) if stop is None else stop) - start), np.int64)
        if len(members):
            word = int(self.before.searchsorted(np.uint32(start), "right")) - 1
            _list_members(self.words, word, start - int(self.before[word]), members)
        return members
