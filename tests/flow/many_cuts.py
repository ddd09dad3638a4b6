"""Small graphs that are rich in ties, and all their cuts by brute force."""

from fractions import Fraction
from itertools import product

import numpy as np

from mpiapp.bsp.launch import launched
from mpiapp.edges.numbers import INFINITE

#: Ways to make capacities of small counts.
KINDS = {
    "small": lambda counts, random: counts,
    "scattered": lambda counts, random: counts * random.integers(1, 1000, len(counts)),
    "decimal": lambda counts, random: counts / 10,
    "float": lambda counts, random: counts * random.random(len(counts)),
    "wide": lambda counts, random: counts * 10 ** random.uniform(-40, 40, len(counts)),
    "huge": lambda counts, random: (
        counts * (2**61 // (len(counts) + 1)) + random.integers(3, size=len(counts))
    ),
    "infinite": lambda counts, random: np.where(random.random(len(counts)) < 0.15, INFINITE, counts),
    "infinite float": lambda counts, random: np.where(random.random(len(counts)) < 0.15, np.inf, counts / 7),
}


def some(choices):
    """One and two ranks try them all. Three and four, which are slow on few cores, take a few each."""
    choices, ranks = list(choices), launched()[0]
    return choices if ranks <= 2 else choices[ranks % 3 :: 4]


def small_graph(seed, kind):
    """Vertices, tails, heads and capacities, with loops, parallel and empty arcs, and lone vertices."""
    random = np.random.default_rng(seed)
    vertices = int(random.integers(2, 9))
    tails, heads = random.integers(vertices, size=(2, random.integers(1, 4 * vertices)))
    return vertices, tails, heads, KINDS[kind](random.integers(0, 4, len(tails)), random)


def exact(capacity, kind):
    if capacity in (INFINITE, np.inf):
        return float("inf")
    return Fraction(str(capacity) if kind == "decimal" else capacity)


def all_cuts(vertices, tails, heads, capacities, kind):
    """Every set of vertices, as a row of bools, and the exact capacity of the arcs that leave it."""
    sides = np.array(list(product([False, True], repeat=vertices)))
    amounts = np.array([exact(capacity, kind) for capacity in capacities.tolist()], object)
    return sides, np.array([sum(amounts[side[tails] & ~side[heads]]) for side in sides], object)


def undirected_cuts(vertices, tails, heads, capacities, kind):
    return all_cuts(vertices, np.r_[tails, heads], np.r_[heads, tails], np.r_[capacities, capacities], kind)


def is_rounded(kind):
    return "float" in kind or kind == "wide"


def agrees(found, due, kind):
    if is_rounded(kind):
        return abs(Fraction(found) - due) <= due / 10**9
    return found == (float(due) if kind == "decimal" else due)


def clustered(seed, vertices, widest=3):
    """Groups in a ring, with a few links between them: many cuts are no single vertex, and many tie."""
    random = np.random.default_rng(seed)
    tails, size = np.arange(3 * vertices) % vertices, int(random.integers(3, 9))
    heads = tails // size * size + random.integers(size, size=len(tails))
    heads = (heads + size * (random.random(len(tails)) < 0.2)) % vertices
    ids = random.permutation(vertices)
    return ids[tails], ids[heads], random.integers(1, widest + 1, len(tails))


def mesh(side, seed, widest=1):
    """A torus, which has no weak vertex to start from, with a narrow waist if the seed is odd."""
    random, grid = np.random.default_rng(seed), np.arange(side * side).reshape(side, side)
    tails, heads = (
        np.r_[grid.ravel(), grid.ravel()],
        np.r_[np.roll(grid, 1, 0).ravel(), np.roll(grid, 1, 1).ravel()],
    )
    capacities = side * random.integers(1, widest + 1, len(tails))
    if seed % 2:
        capacities[(tails < side * side // 2) != (heads < side * side // 2)] = 1
    return tails, heads, capacities


def igraph_of(tails, heads, directed=False):
    import igraph

    return igraph.Graph(edges=np.c_[tails, heads].tolist(), directed=directed)


def table_of(result, name):
    """On every rank."""
    return result.world.broadcast(result.gather(name))
