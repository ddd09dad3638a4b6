"""A generated graph as a list of blocks, each of which can be made alone, on any rank."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mpiapp.budget import Budget
from mpiapp.edges.chunks import Chunk, EdgeChunk, Ids

#: About how many records a block holds. Changing it changes every generated graph.
BLOCK = 1 << 20


class Arrays(NamedTuple):
    """A whole graph. Only flow networks have weights and terminals."""

    tails: Ids
    heads: Ids
    weights: np.ndarray | None
    source: int | None
    sink: int | None


class Part(NamedTuple):
    """`make(start, stop)` gives the chunk for that range of `items` (records, vertices, pixels...)."""

    items: int
    make: Callable[[int, int], Chunk]
    records_an_item: int = 1


@dataclass
class Recipe:
    edges: Sequence[Part]
    vertices: Sequence[Part] = ()
    source: int | None = None
    sink: int | None = None
    text_ids: bool = False
    files: tuple[str, ...] = ()
    truth: Callable[[], dict[str, list]] | None = None
    #: The bytes that making a block takes for each of its records.
    record_bytes: int = 48

    def chunks(self, rank: int, ranks: int, budget: Budget) -> Iterator[Chunk]:
        for parts in (self.vertices, self.edges):
            for part, start, stop in _deal(parts, rank, ranks):
                records = (stop - start) * part.records_an_item
                budget.reserve(self.record_bytes * records, "generating a block", spreads=False)
                yield part.make(start, stop)

    def arrays(self) -> Arrays:
        made = (part.make(start, stop) for part, start, stop in _deal(self.edges, 0, 1))
        chunks = [chunk for chunk in made if isinstance(chunk, EdgeChunk)]
        join: Callable = np.concatenate
        if self.text_ids:
            from pyarrow import concat_arrays

            join = concat_arrays
        tails, heads = join([chunk.tails for chunk in chunks]), join([chunk.heads for chunk in chunks])
        weights = [chunk.weights for chunk in chunks if chunk.weights is not None]
        return Arrays(tails, heads, np.concatenate(weights) if weights else None, self.source, self.sink)


def _deal(parts: Sequence[Part], rank: int, ranks: int) -> Iterator[tuple[Part, int, int]]:
    """Block i goes to rank i modulo `ranks`, the order in which writers take chunks. Empty ones count too."""
    dealt = 0
    for part in parts:
        step = max(1, BLOCK // part.records_an_item)
        starts = range(0, part.items, step)
        for start in starts[(rank - dealt) % ranks :: ranks]:
            yield part, start, min(start + step, part.items)
        dealt += len(starts)


def random(seed: int, purpose: str, place: int = 0) -> np.random.Generator:
    """The random numbers for one purpose at one place in the graph, independent of all others."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(*purpose.encode(), place)))


def heavy_tailed(rng: np.random.Generator, size: int, count: int, slope: float, flat: float) -> np.ndarray:
    """`size` draws below `count`, in which i has a weight of about (i + flat) ** -slope; slope < 1."""
    power = 1 - slope
    places = rng.uniform(flat**power, (count + flat) ** power, size) ** (1 / power) - flat
    return places.astype(np.int64).clip(0, count - 1)


def distinct_draws(rng: np.random.Generator, rows: int, each: int, count: int) -> np.ndarray:
    """For each row, `each` different numbers below `count`, by Floyd's sampling."""
    drawn = np.empty((rows, each), np.int64)
    for column, top in enumerate(range(count - each, count)):
        draw = rng.integers(0, top + 1, rows)
        drawn[:, column] = np.where((drawn[:, :column] == draw[:, None]).any(axis=1), top, draw)
    return drawn


def arcs(*groups: tuple) -> EdgeChunk:
    """One chunk from groups of (tails, heads, capacities), which are broadcast against each other."""
    columns = zip(*(np.broadcast_arrays(*group) for group in groups), strict=True)
    tails, heads, capacities = (np.concatenate(column, axis=None, dtype=np.int64) for column in columns)
    return EdgeChunk(tails, heads, capacities)
