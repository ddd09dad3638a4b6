"""Whether the entries of a matrix mirror each other, found without bringing any two together."""

import numpy as np

#: DIMACS has no undirected arcs. These comments say that a file's arcs stand for undirected records: the
#: second, that those are one half of a symmetric matrix.
PAIRED_ARCS = tuple(
    f"c {kind}: each arc but a loop is followed by its reverse" for kind in ("undirected", "symmetric")
)


def imbalance(rows: np.ndarray, columns: np.ndarray, values: np.ndarray | None = None) -> int:
    """A sum of hashes in which an entry and its mirror image cancel. All three arrays have 64-bit items.

    A matrix is symmetric if the sums over all its parts add up to 0, modulo 2^64.
    """
    mixed = (np.minimum(rows, columns) << 32 | np.maximum(rows, columns)).view(np.uint64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(factor)
        mixed ^= mixed >> np.uint64(29)
        if values is not None:
            mixed += values.view(np.uint64)
            values = None
    return int((mixed.view(np.int64) * np.sign(columns - rows)).sum())
