"""R-MAT graphs: each record falls into one quadrant of the adjacency matrix after another."""

from functools import cache

import numpy as np

from mpiapp.edges.chunks import EdgeChunk, VertexChunk
from mpiapp.edges.generators.blocks import Part, Recipe, arcs, random
from mpiapp.edges.generators.shuffle import Shuffle
from mpiapp.jit import i64, kernel, u64

QUADRANTS = ((0.57, 0.19), (0.19, 0.05))

#: One random word settles this many levels, through an alias table of their cells that fits the cache.
LEVELS = 6
CELL_BITS = 2 * LEVELS


@cache
def _alias_table() -> np.ndarray:
    """For each cell, `threshold << CELL_BITS | alias`: a 52-bit draw under the threshold keeps the cell."""
    chances: np.ndarray = np.ones((1, 1))
    for _ in range(LEVELS):
        chances = np.kron(chances, QUADRANTS)
    mass = (chances.ravel() * chances.size).tolist()
    table = list(range(len(mass)))  # a cell that is never topped up is its own alias
    light = [cell for cell in table if mass[cell] < 1]
    heavy = [cell for cell in table if mass[cell] >= 1]
    while light and heavy:
        cell, donor = light.pop(), heavy.pop()
        table[cell] = int(mass[cell] * 2 ** (64 - CELL_BITS)) << CELL_BITS | donor
        mass[donor] -= 1 - mass[cell]
        (light if mass[donor] < 1 else heavy).append(donor)
    return np.array(table, np.uint64)


@kernel
def _descend(table: np.ndarray, key: int, scale: int, tails: np.ndarray, heads: np.ndarray) -> None:
    cell_mask, half_mask, id_mask = u64((1 << CELL_BITS) - 1), (1 << LEVELS) - 1, (1 << scale) - 1
    state = u64(key)
    for _ in range(0, scale, LEVELS):  # levels are independent, so the surplus ones are just masked off
        for i in range(len(tails)):
            state += u64(0x9E3779B97F4A7C15)  # SplitMix64
            word = (state ^ (state >> u64(30))) * u64(0xBF58476D1CE4E5B9)
            word = (word ^ (word >> u64(27))) * u64(0x94D049BB133111EB)
            word ^= word >> u64(31)
            entry = table[word & cell_mask]
            cell = i64((word if (word | cell_mask) < entry else entry) & cell_mask)
            tails[i] = (tails[i] << LEVELS | cell >> LEVELS) & id_mask
            heads[i] = (heads[i] << LEVELS | cell & half_mask) & id_mask


def _records(seed: int, scale: int, start: int, stop: int) -> EdgeChunk:
    tails, heads = np.zeros((2, stop - start), np.int64)
    _descend(_alias_table(), int(random(seed, "records", start).integers(1 << 63)), scale, tails, heads)
    scramble = Shuffle(1 << scale, seed, "ids")
    return EdgeChunk(scramble(tails), scramble(heads))


def rmat(seed: int, scale: int, edge_factor: int) -> Recipe:
    return Recipe(
        [Part(edge_factor << scale, lambda start, stop: _records(seed, scale, start, stop))], record_bytes=20
    )


def rmat_flow(seed: int, scale: int, edge_factor: int, capacity: int, terminal_capacity: int) -> Recipe:
    size = 1 << scale
    source, sink = size + 1, size + 2
    pick = Shuffle(size, seed, "terminals")

    def inner(start: int, stop: int) -> EdgeChunk:
        records = _records(seed, scale, start, stop)
        capacities = random(seed, "capacities", start).integers(1, capacity + 1, stop - start)
        return EdgeChunk(records.tails + 1, records.heads + 1, capacities)

    def terminal(start: int, stop: int) -> EdgeChunk:
        fed, drained = (pick(np.arange(start, stop) + first) + 1 for first in (0, size // 10))
        return arcs((source, fed, terminal_capacity), (drained, sink, terminal_capacity))

    # Many ids are in no record. Declaring them makes this the same graph in DIMACS as in any other format.
    vertices = [Part(size, lambda start, stop: VertexChunk(np.arange(start, stop) + 1))]
    return Recipe([Part(edge_factor << scale, inner), Part(size // 10, terminal, 2)], vertices, source, sink)
