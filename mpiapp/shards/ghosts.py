"""A shard's own numbers for vertices: first those that it owns, then its ghosts.

A ghost is another rank's vertex that has an arc with one of this rank's.
"""

from functools import cached_property

import numpy as np

from mpiapp.bsp.numberset import NumberSet, place_of
from mpiapp.jit import i64, kernel, u32, u64


class Ghosts:
    """The shard owns the numbers from `low` up to `high`, of all below `bound`. No method is collective.

    Two numbers may be `apart`, as a cut's terminals are. They are no ghosts, and come last.
    """

    def __init__(self, bound: int, low: int, high: int, apart: tuple[int, int] = (-1, -1)) -> None:
        #: Add every number that the shard's arcs name, and then `close`.
        self.named = NumberSet(bound)
        self._bound, self._low, self._owned, self.apart = bound, low, high - low, apart

    def close(self, *columns: np.ndarray) -> "Ghosts":
        """`columns` are the last to be added."""
        for column in columns if self._owned < self._bound else ():
            self.named.add(column)
        self.named.discard_range(self._low, self._low + self._owned)
        for number in self.apart if min(self.apart) >= 0 else ():
            self.named.discard_range(number, number + 1)
        self.named.close()
        return self

    def close_on_all(self) -> "Ghosts":
        """Take all the other ranks' numbers for ghosts, whether or not an arc names them."""
        self.named.words[:] = ~np.uint64(0)
        self.named.words[-1] = (1 << self._bound % 64) - 1
        return self.close()

    @cached_property
    def vertices(self) -> np.ndarray:
        """The ghosts, in order."""
        return self.named.members().astype(np.uint32)

    @property
    def span(self) -> int:
        """The number of owned vertices and ghosts."""
        return self._owned + len(self.named)

    def localise(self, *columns: np.ndarray) -> None:
        """Overwrite each number with the shard's own."""
        has_no_gap = self.span == self._bound or not (len(self.named) or self._low)
        for column in columns:
            if min(self.apart) >= 0 or not has_no_gap:
                _localise(column, self._low, self._owned, self.apart, self.named.words, self.named.before)
            elif self._low:
                _own_first(column, self._low, self._owned)


@kernel
def _own_first(ends: np.ndarray, low: int, owned: int) -> None:
    """`_localise`, where every other number is a ghost."""
    start, stop = u32(low), u32(low + owned)
    for i in range(len(ends)):
        end = ends[i]
        ends[i] = u32(end + u32(owned)) if end < start else u32(end - start) if end < stop else end


@kernel
def _localise(
    ends: np.ndarray, low: int, owned: int, apart: tuple[int, int], words: np.ndarray, before: np.ndarray
) -> None:
    for i in range(len(ends)):
        end = i64(ends[i])
        own, ghost = end - low, owned + place_of(words, before, end)
        is_foreign = -i64(u64(own) >= u64(owned))  # a mask, since a branch would often be mispredicted
        ends[i] = own ^ ((own ^ ghost) & is_foreign)
        if end == apart[0] or end == apart[1]:
            ends[i] = owned + before[-1] + (end == apart[1])
