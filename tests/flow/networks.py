"""Small networks that are rich in ties, and their minimum cuts by brute force."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np

from tests.flow.support import graph_of

#: Kinds of capacity: units, small integers, decimals, some infinite, and integers whose total overflows.
CAPACITIES = [[1], [0, 1, 1, 2, 3], [0.1, 0.2, 0.3, 0.5], [1, 1, 2, 2, 3, np.inf], [2**58, 2**59, 2**59 + 1]]


def exactly(number):
    return Fraction(str(number)) if np.isfinite(number) else np.inf


@dataclass
class Case:
    vertices: int
    tails: np.ndarray
    heads: np.ndarray
    capacities: np.ndarray
    sources: list
    sinks: list
    undirected: bool

    def graph(self, world, limits=None):
        return graph_of(world, self.tails, self.heads, self.capacities, vertices=self.vertices, limits=limits)

    def pairs(self):
        """The exact total capacity from each vertex to each other."""
        totals = Counter()
        for tail, head, capacity in zip(
            self.tails.tolist(), self.heads.tolist(), self.capacities, strict=True
        ):
            for pair in [(tail, head), (head, tail)][: 1 + self.undirected] * (tail != head):
                totals[pair] += exactly(capacity)
        return {pair: total for pair, total in totals.items() if total}

    def minimum_cuts(self):
        """The least value, and for each cut that has it, the pairs that cross."""
        choices = [
            [v in self.sources] if v in self.sources + self.sinks else [0, 1] for v in range(self.vertices)
        ]
        pairs = self.pairs()
        cuts = [{(u, v) for u, v in pairs if side[u] > side[v]} for side in product(*choices)]
        values = [sum(pairs[pair] for pair in cut) for cut in cuts]
        return min(values), [cut for cut, value in zip(cuts, values, strict=True) if value == min(values)]


def random_case(seed, vertices=8, arcs=20, capacities=None):
    random = np.random.default_rng(seed)
    tails, heads = random.integers(vertices, size=(2, random.integers(arcs // 2, arcs + 1)))
    given = random.choice(capacities or CAPACITIES[seed % len(CAPACITIES)], len(tails))
    terminals, (sources, sinks) = random.permutation(vertices).tolist(), random.choice([1, 1, 2], 2)
    return Case(vertices, tails, heads, given, terminals[:sources], terminals[-sinks:], bool(seed % 3 == 0))


def grid_case(side, seed, capacities=(1,)):
    """Streets with some links missing and shuffled ids, between a few crossings on opposite edges."""
    random = np.random.default_rng(seed)
    grid = random.permutation(side * side).reshape(side, side)
    tails, heads = (np.concatenate([grid[a].ravel(), grid[:, a].ravel()]) for a in (np.s_[:-1], np.s_[1:]))
    kept = random.random(len(tails)) < 0.9
    given = random.choice(capacities, np.count_nonzero(kept))
    return Case(
        side * side, tails[kept], heads[kept], given, grid[0, 1:4].tolist(), grid[-1, -4:-1].tolist(), True
    )


def rows_of(result, table):
    """On every rank."""
    columns = result.world.broadcast(result.gather(table))
    return list(zip(*(column.tolist() for column in columns.values()), strict=True))
