"""Hashes of ids, for choosing a rank and for fingerprints."""

import numpy as np

from mpiapp.edges.chunks import Ids
from mpiapp.edges.columns.text import buffers
from mpiapp.jit import inline, kernel, u64
from mpiapp.shards.arrays import read_only
from mpiapp.shards.ids import is_text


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
        _hash_text(*buffers(ids), hashes)
    else:
        _hash_integers(read_only(np.ascontiguousarray(ids, np.int64)), hashes)
    return hashes


def hashed_ranks(ids: Ids, ranks: int) -> np.ndarray:
    """A rank for each id. It takes the hash's low bits, since a table on that rank takes the high ones."""
    return ((hash_ids(ids).astype(np.uint32) * np.uint64(ranks)) >> np.uint64(32)).astype(np.uint32)
