"""Which rank owns which vertex. An owner is computed from the vertex's position, so no rank keeps a table.

Under every scheme rank r owns floor(n/P) vertices, and one more if r < n mod P.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mpiapp.jit import i64, inline, kernel, u32, u64

BLOCK, EVEN, RANDOM, GATHERED = range(4)
SCHEMES = {"block": BLOCK, "even": EVEN, "random": RANDOM}

#: Odd, so that multiplying by it permutes the numbers below any power of two.
_MULTIPLIER = 0x9E3779B1
_INVERSE = pow(_MULTIPLIER, -1, 1 << 32)


class OwnerRule(NamedTuple):
    """A partition, as kernels see it."""

    scheme: int
    vertices: int
    ranks: int
    share: int  # floor(vertices / ranks)
    extra: int  # vertices mod ranks
    bits: int  # of the largest position
    #: (2^32 - 1) over `ranks`, over `share + 1`, and over `share`, rounded down.
    per_ranks: int
    per_long_block: int
    per_short_block: int


@inline
def _quotient(value: int, divisor: int, reciprocal: int) -> int:
    """Exact for values below 2^32. A loop of these vectorises, as one of divisions cannot.

    Numba widens each result to 64 bits. Cutting it back to 32 at once doubles what a vector holds.
    """
    at_most = u32((u64(u32(value)) * u64(u32(reciprocal))) >> u64(32))
    return u32(at_most + u32(u32(u32(value) - u32(at_most * u32(divisor))) >= u32(divisor)))


@inline
def _rotation(rule: OwnerRule, run: int) -> int:
    """The rank at which dealing starts, for a run of P positions. A short last run starts at rank 0."""
    mixed = u32(u32(run) * u32(_MULTIPLIER))
    mixed = u32(u32(mixed ^ (mixed >> u32(15))) * u32(0x2C1B3C6D))
    start = u32((u64(mixed) * u64(u32(rule.ranks))) >> u64(32))
    return start if u32(run) < u32(rule.share) else u32(0)


@inline
def _shuffle(rule: OwnerRule, value: int, multiplier: int) -> int:
    """A hash that permutes the positions. With the inverse multiplier it is its own inverse."""
    mask, half = (1 << rule.bits) - 1, (rule.bits + 1) // 2
    while True:
        for _ in range(3):
            value = ((value ^ (value >> half)) * multiplier) & mask
        value ^= value >> half
        if value < rule.vertices:
            return value


@inline
def _locate_in_blocks(rule: OwnerRule, position: int) -> tuple[int, int]:
    in_long_block = _quotient(position, rule.share + 1, rule.per_long_block)
    in_short_block = _quotient(position - rule.extra, max(rule.share, 1), rule.per_short_block)
    owner = in_long_block if in_long_block < u32(rule.extra) else in_short_block
    return owner, u32(u32(u32(position) - u32(owner * u32(rule.share))) - min(owner, u32(rule.extra)))


@inline
def _locate_evenly(rule: OwnerRule, position: int) -> tuple[int, int]:
    run = _quotient(position, rule.ranks, rule.per_ranks)
    owner = u32(u32(u32(position) - u32(run * u32(rule.ranks))) + _rotation(rule, run))
    return min(owner, u32(owner - u32(rule.ranks))), run  # the difference wraps round unless it is wanted


@inline
def _locate_by_hash(rule: OwnerRule, position: int) -> tuple[int, int]:
    hashed = _shuffle(rule, position, _MULTIPLIER)
    index = i64(_quotient(hashed, rule.ranks, rule.per_ranks))
    return hashed - index * rule.ranks, index


@kernel
def locate_all(rule: OwnerRule, positions: np.ndarray, owners: np.ndarray, indices: np.ndarray) -> None:
    """Find each vertex's owner and index. Each scheme has its loop, so that the two common ones vectorise."""
    if rule.ranks == 1:
        for i in range(len(positions)):
            owners[i], indices[i] = 0, positions[i]
    elif rule.scheme == BLOCK:
        for i in range(len(positions)):
            owners[i], indices[i] = _locate_in_blocks(rule, i64(positions[i]))
    elif rule.scheme == EVEN:
        for i in range(len(positions)):
            owners[i], indices[i] = _locate_evenly(rule, i64(positions[i]))
    else:
        for i in range(len(positions)):
            owners[i], indices[i] = _locate_by_hash(rule, i64(positions[i]))


@kernel
def _positions_of(rule: OwnerRule, owner: int, positions: np.ndarray) -> None:
    """The inverse of `locate_all`, for all the vertices of one owner."""
    for index in range(len(positions)):
        if rule.scheme == BLOCK:
            positions[index] = owner * rule.share + min(owner, rule.extra) + index
        elif rule.scheme == EVEN:
            positions[index] = index * rule.ranks + (owner - i64(_rotation(rule, index))) % rule.ranks
        else:
            positions[index] = _shuffle(rule, index * rule.ranks + owner, _INVERSE)


@lru_cache
def _rule_of(name: str, vertices: int, ranks: int) -> tuple[OwnerRule, np.ndarray]:
    """And the partition's `starts`. A job asks for the same few again and again."""
    (share, extra), scheme = divmod(vertices, ranks), SCHEMES[name] if ranks > 1 else BLOCK
    reciprocals = (0xFFFFFFFF // max(1, divisor) for divisor in (ranks, share + 1, share))
    rule = OwnerRule(scheme, vertices, ranks, share, extra, max(1, (vertices - 1).bit_length()), *reciprocals)
    return rule, np.arange(ranks + 1) * share + np.minimum(np.arange(ranks + 1), extra)


class Partition:
    """`block` keeps runs of ids together, and is how the directory and every result are spread.

    `even` deals each run of P vertices to the P ranks, from a hashed start, which keeps a rank's vertices in
    id order. `random` is a hash of the position, modulo the ranks. No method here is collective.
    """

    def __init__(self, name: str, vertices: int, ranks: int) -> None:
        self.name, self.vertices, self.ranks = name, vertices, ranks
        self.rule, starts = _rule_of(name, vertices, ranks)
        #: Rank r owns `starts[r + 1] - starts[r]` vertices; under `block`, those from `starts[r]` on.
        self.starts = starts.copy()

    def size(self, rank: int) -> int:
        return int(self.starts[rank + 1] - self.starts[rank])

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The owner of each position, and its index there, both uint32."""
        owners, indices = np.empty(len(positions), np.uint32), np.empty(len(positions), np.uint32)
        locate_all(self.rule, np.ascontiguousarray(positions, np.uint32), owners, indices)
        return owners, indices

    def positions(self, rank: int) -> np.ndarray:
        """The uint32 positions of the vertices that `rank` owns, by index."""
        positions = np.empty(self.size(rank), np.uint32)
        _positions_of(self.rule, rank, positions)
        return positions

    def gathered(self) -> "Partition":
        """The same vertices all on rank 0, in the order of their owners here."""
        return _Gathered(self)


class _Gathered(Partition):
    def __init__(self, spread: Partition) -> None:
        self.name, self.vertices, self.ranks = spread.name, spread.vertices, spread.ranks
        self._spread = spread
        # This only tells it from other partitions. No kernel can locate a vertex by it.
        self.rule = spread.rule._replace(scheme=GATHERED)
        self.starts = np.minimum(np.arange(self.ranks + 1), 1) * self.vertices

    def locate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        owners, indices = self._spread.locate(positions)
        return np.zeros_like(owners), indices + self._spread.starts.astype(np.uint32).take(owners)

    def positions(self, rank: int) -> np.ndarray:
        runs = [self._spread.positions(owner) for owner in range(0 if rank else self.ranks)]
        return np.concatenate([np.empty(0, np.uint32), *runs])
