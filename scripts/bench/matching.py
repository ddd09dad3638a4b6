"""Bipartite graphs for the matching benchmark, and SciPy's answers for them."""

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack
from scipy.sparse.csgraph import maximum_bipartite_matching, min_weight_full_bipartite_matching


def random_pairs(side: int, degree: int = 4, seed: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Each of `side` left vertices picks `degree` of as many right ones."""
    lefts = np.repeat(np.arange(side), degree)
    return lefts, np.random.default_rng(seed).integers(side, size=len(lefts))


def heavy_tailed_pairs(side: int, degree: int = 4, seed: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Degrees on both sides follow a power law of exponent 2.5, with `degree` as their mean."""
    random = np.random.default_rng(seed)
    lefts, rights = (
        random.permutation(side)[(side * random.random(side * degree) ** 3).astype(np.int64)]
        for _ in range(2)
    )
    return lefts, rights


FAMILIES = {"random": random_pairs, "heavy-tailed": heavy_tailed_pairs}


def random_weights(count: int, largest: int = 1000, seed: int = 1) -> np.ndarray:
    return np.random.default_rng([seed, 1]).integers(1, largest, size=count, endpoint=True)


def scipy_matching_size(lefts: np.ndarray, rights: np.ndarray) -> int:
    matrix = csr_array((np.ones(len(lefts), np.bool_), (lefts.astype(np.int32), rights.astype(np.int32))))
    return int(np.count_nonzero(maximum_bipartite_matching(matrix) >= 0))


def scipy_matching_weight(lefts: np.ndarray, rights: np.ndarray, weights: np.ndarray) -> int:
    """SciPy matches every left vertex, so each gets a spare partner. Adding 1 avoids weights of 0."""
    matrix = csr_array((weights.astype(np.float64), (lefts.astype(np.int32), rights.astype(np.int32))))
    matrix.data += 1
    matrix = hstack([matrix, eye_array(matrix.shape[0])], format="csr")
    rows, columns = min_weight_full_bipartite_matching(matrix, maximize=True)
    return int(matrix[rows, columns].sum()) - len(rows)
