"""Unweighted graphs for peeling: road-like grids, paths, and buyers with shops. Ids start at 0."""

import numpy as np

from mpiapp.edges.chunks import EdgeChunk
from mpiapp.edges.generators.blocks import Part, Recipe, heavy_tailed, random
from mpiapp.edges.generators.shuffle import Shuffle


def grid(seed: int, side: int, missing: float, diagonals: float) -> Recipe:
    def links(start: int, stop: int) -> EdgeChunk:
        vertices = np.arange(start, stop)
        right, down = vertices % side < side - 1, vertices < side * (side - 1)
        chances = 1 - missing, 1 - missing, diagonals
        drawn = random(seed, "links", start).random((len(vertices), 3)) < chances
        places, directions = np.nonzero(drawn & np.stack([right, down, right & down], axis=1))
        tails = vertices[places]
        return EdgeChunk(tails, tails + np.array([1, side, side + 1])[directions])

    return Recipe([Part(side * side, links, 2)])


def path(seed: int, vertices: int, shuffle: bool) -> Recipe:
    def links(start: int, stop: int) -> EdgeChunk:
        steps = np.arange(start, stop)
        if not shuffle:
            return EdgeChunk(steps, steps + 1)
        steps = Shuffle(vertices - 1, seed, "records")(steps)
        name = Shuffle(vertices, seed, "ids")
        return EdgeChunk(name(steps.copy()), name(steps + 1))

    return Recipe([Part(vertices - 1, links)])


def buyers(seed: int, buyers: int, shops: int, orders: int) -> Recipe:
    buyer_id, shop_id = Shuffle(buyers, seed, "buyers"), Shuffle(shops, seed, "shops")

    def records(start: int, stop: int) -> EdgeChunk:
        rng = random(seed, "orders", start)
        tails = buyer_id(heavy_tailed(rng, stop - start, buyers, slope=0.6, flat=10))
        return EdgeChunk(tails, buyers + shop_id(heavy_tailed(rng, stop - start, shops, slope=0.9, flat=1)))

    return Recipe([Part(buyers * orders, records)])
