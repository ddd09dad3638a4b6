"""Shapes on which simple methods take quadratic time: how much longer ten times the size takes."""

import math
import time
from functools import partial

import numpy as np

import mpiapp
from scripts.bench import networks
from scripts.bench.harness import Bench, Table, seconds, times
from scripts.bench.matching import random_pairs, random_weights

Columns = tuple[np.ndarray, ...]


def outbidder(edges: int, seed: int) -> Columns:
    """Each right vertex has a left one of its own, and left vertex 0 offers a little more for any."""
    rights = np.arange(edges // 2)
    return np.append(0 * rights, 1 + rights), np.tile(rights, 2), np.repeat([11, 10], len(rights))


def prices(edges: int, seed: int) -> Columns:
    """The weight is the right vertex's price."""
    lefts, rights = random_pairs(edges // 4, seed=seed)
    return lefts, rights, random_weights(edges // 4, 10**6, seed)[rights]


def ratings(edges: int, seed: int) -> Columns:
    """Each left vertex rates ten right ones from 1 to 5."""
    lefts, rights = random_pairs(edges // 10, 10, seed)
    return lefts, rights, random_weights(len(lefts), 5, seed)


def band(edges: int, seed: int) -> Columns:
    """Each vertex is linked to its next five."""
    tails = np.repeat(np.arange(edges // 5), 5)
    heads = tails + np.tile(np.arange(1, 6), edges // 5)
    return tails[heads < edges // 5], heads[heads < edges // 5]


def king_grid(edges: int, seed: int) -> Columns:
    """Each vertex of a square grid is linked to the eight around it."""
    side = math.isqrt(edges // 4)
    ids = np.arange(side * side).reshape(side, side)
    tails = ids[:, :-1], ids[:-1], ids[:-1, :-1], ids[:-1, 1:]
    heads = ids[:, 1:], ids[1:], ids[1:, 1:], ids[1:, :-1]
    return np.concatenate(tails, axis=None), np.concatenate(heads, axis=None)


#: The command, the shape, its generator, and the larger number of edges.
SHAPES = [
    ("match --weighted", "one left vertex outbids all others", outbidder, 80_000),
    ("match --weighted", "the weight is the right vertex's price", prices, 200_000),
    ("match --weighted", "ratings of 1 to 5", ratings, 3_000_000),
    ("densest", "each vertex linked to its next five", band, 300_000),
    ("densest", "a grid with eight neighbours", king_grid, 1_000_000),
    ("mincut", "a one-way ring of wide arcs", lambda arcs, seed: networks.ring(arcs / 2e6, seed), 2_000_000),
    (
        "mincut",
        "the same to the next two vertices",
        lambda arcs, seed: networks.ring(arcs / 3e6, seed, 2),
        3_000_000,
    ),
    ("mincut", "an open pit", lambda arcs, seed: networks.pit(arcs / 3.37e6, seed), 3_000_000),
]


def _cpu_seconds(row: int, edges: int, seed: int, repeats: int) -> float:
    """The least processor time on one rank, which other work on the machine disturbs less than the clock."""
    command, _, generator, _ = SHAPES[row]
    made, spent = generator(edges, seed), []
    graph = mpiapp.from_arrays(*made[:3], bipartite=command.startswith("match"))
    solve = {"densest": mpiapp.densest, "mincut": mpiapp.mincut}.get(
        command, partial(mpiapp.match, weighted=True)
    )
    for _ in range(repeats + 1):  # The first run may compile.
        started = time.process_time()
        solve(graph, *made[3:])
        spent.append(time.process_time() - started)
    return min(spent)


def cliffs(bench: Bench) -> list[Table]:
    table = [["Command", "Shape", "Edges", "A tenth of them", "All", "Growth"]]
    for row, (command, shape, _, edges) in enumerate(SHAPES):
        sizes = bench.count(edges // 10), bench.count(edges)
        small, large = (bench.call(_cpu_seconds, row, size, bench.seed, bench.repeats) for size in sizes)
        table.append(
            [f"`{command}`", shape, f"{sizes[1]:,}", seconds(small), seconds(large), times(large / small)]
        )
    return [table]
