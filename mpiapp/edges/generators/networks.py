"""The classic synthetic flow networks. Ids start at 1, as DIMACS files need."""

import numpy as np

from mpiapp.edges.chunks import EdgeChunk, some_rows
from mpiapp.edges.generators.blocks import Part, Recipe, arcs, distinct_draws, random
from mpiapp.errors import InputError


def rmf(seed: int, side: int, frames: int, capacity: int) -> Recipe:
    """Goldfarb and Grigoriadis: grids whose own arcs never limit the flow, from one corner to the far one."""
    area = side * side

    def out_of(start: int, stop: int) -> EdgeChunk:
        places = np.arange(start, stop)
        column, row, ids = places % side, places // side % side, places + 1
        steps = (1, column < side - 1), (-1, column > 0), (side, row < side - 1), (-side, row > 0)
        within = [(ids[has], ids[has] + step, capacity * area) for step, has in steps]
        onward = np.concatenate(
            [
                random(seed, "frame", frame).permutation(area) + (frame + 1) * area + 1
                for frame in range(start // area, (stop - 1) // area + 1)
            ]
        )
        tails = ids[ids <= (frames - 1) * area]
        capacities = random(seed, "capacities", start).integers(1, capacity + 1, len(tails))
        chunk = arcs(*within, (tails, onward[start % area :][: len(tails)], capacities))
        return some_rows(chunk, np.argsort(chunk.tails, kind="stable"))

    return Recipe([Part(frames * area, out_of, 5)], source=1, sink=frames * area, record_bytes=80)


def level(seed: int, rows: int, levels: int, capacity: int) -> Recipe:
    """Each vertex feeds three of the next level. The terminals' arcs can carry all that three arcs can."""
    source, first, sink = 1, 2, rows * levels + 2

    def onward(start: int, stop: int) -> EdgeChunk:
        rng, places = random(seed, "arcs", start), np.arange(start, stop)[:, None]
        heads = (places // rows + 1) * rows + distinct_draws(rng, len(places), 3, rows)
        return arcs((first + places, first + heads, rng.integers(1, capacity + 1, heads.shape)))

    parts = [
        Part(rows, lambda start, stop: arcs((source, first + np.arange(start, stop), 3 * capacity))),
        Part(rows * (levels - 1), onward, 3),
        Part(rows, lambda start, stop: arcs((sink - rows + np.arange(start, stop), sink, 3 * capacity))),
    ]
    return Recipe(parts, source=source, sink=sink)


def matching(seed: int, side: int, degree: int) -> Recipe:
    """The left vertices are 1 to `side`, and the right ones follow."""
    if degree > side:
        raise InputError(f"--degree must be at most --side ({side}), not {degree}")
    source, sink = 2 * side + 1, 2 * side + 2

    def across(start: int, stop: int) -> EdgeChunk:
        heads = side + 1 + distinct_draws(random(seed, "arcs", start), stop - start, degree, side)
        return arcs((1 + np.arange(start, stop)[:, None], heads, 1))

    def terminal(start: int, stop: int) -> EdgeChunk:
        left = 1 + np.arange(start, stop)
        return arcs((source, left, 1), (left + side, sink, 1))

    return Recipe([Part(side, across, degree), Part(side, terminal, 2)], source=source, sink=sink)
