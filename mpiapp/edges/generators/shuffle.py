"""Seeded permutations that are computed value by value, with no table."""

import numpy as np

from mpiapp.edges.generators.blocks import random
from mpiapp.jit import i64, kernel, u64


class Shuffle:
    """A permutation of range(size)."""

    def __init__(self, size: int, seed: int, purpose: str) -> None:
        self.size = size
        self.keys = random(seed, purpose).integers(0, 1 << 63, 6)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Replace each of a contiguous int64 array by its image, and return the array."""
        _permute(values, self.size, (self.size - 1).bit_length(), self.keys)
        return values


@kernel
def _permute(values: np.ndarray, size: int, bits: int, keys: np.ndarray) -> None:
    # Each step is one-to-one on `bits` bits. An image past `size` is mapped again until it is back inside.
    mask, half = u64((1 << bits) - 1), u64(bits // 2 + 1)
    a, b, c = u64(keys[0] | 1), u64(keys[1] | 1), u64(keys[2] | 1)
    p, q, r = u64(keys[3]), u64(keys[4]), u64(keys[5])
    for i in range(len(values)):
        x = u64(values[i])
        while True:
            x = (x * a + p) & mask
            x = ((x ^ (x >> half)) * b + q) & mask
            x = ((x ^ (x >> half)) * c + r) & mask
            x ^= x >> half
            if x < u64(size):
                break
        values[i] = i64(x)
