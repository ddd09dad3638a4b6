"""The set of integer ids that a graph uses, at a bit for each id up to the largest."""

from collections.abc import Iterator

import numpy as np

from mpiapp.bsp import World

#: Programs that read Matrix Market and DIMACS files index with 32 bits. It bounds a bitmap at 256 MiB.
LARGEST_ID = 2**31 - 1
_WORDS_A_STEP = 1 << 14


class Bitmap:
    def __init__(self) -> None:
        self.largest = 0
        self._words = np.zeros(1, "<u8")
        self._before = np.zeros(1, np.int64)

    def _reach(self, largest: int) -> None:
        self.largest = max(self.largest, largest)
        if (short := largest // 64 + 1 - len(self._words)) > 0:
            self._words = np.pad(self._words, (0, short))

    def add(self, ids: np.ndarray) -> None:
        self._reach(int(ids.max(initial=0)))
        np.bitwise_or.at(self._words, ids >> 6, _bits(ids))

    def unite(self, world: World) -> int:
        """Add the other ranks' ids, and return how many there are in all. Collective."""
        self._reach(max(world.everyone(self.largest)))
        counts = np.bitwise_count(world.reduce(self._words, "or"))
        self._before = np.cumsum(counts, dtype=np.int64) - counts
        return int(counts.sum())

    def numbers(self, ids: np.ndarray) -> np.ndarray:
        """Each id's place, from 1, in the united set."""
        return 1 + self._before[ids >> 6] + np.bitwise_count(self._words[ids >> 6] & (_bits(ids) - 1))

    def members(self) -> Iterator[np.ndarray]:
        for start in range(0, len(self._words), _WORDS_A_STEP):
            bits = np.unpackbits(self._words[start : start + _WORDS_A_STEP].view(np.uint8), bitorder="little")
            yield 64 * start + np.flatnonzero(bits)


def _bits(ids: np.ndarray) -> np.ndarray:
    return (1 << (ids & 63)).view(np.uint64)
