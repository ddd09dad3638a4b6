"""Flow networks of the kinds that users bring, made without the product's own generators."""

from pathlib import Path

import numpy as np

#: Tails, heads, capacities, source and sink.
Problem = tuple[np.ndarray, np.ndarray, np.ndarray, int, int]

#: Square pictures that come with scikit-image. The seed picks one.
PHOTOGRAPHS = ("astronaut", "camera", "moon", "brick", "immunohistochemistry")
#: Stands for infinity, and leaves the peers' 32-bit sums some room.
WIDE = 1 << 20


def scaled(length: int, factor: float, dimensions: int = 1) -> int:
    return max(3, round(length * factor ** (1 / dimensions)))


def grey(side: int, seed: int) -> np.ndarray:
    """A photograph, from 0 to 1."""
    from skimage import color, data, transform

    pixels = getattr(data, PHOTOGRAPHS[seed % len(PHOTOGRAPHS)])()
    return transform.resize(color.rgb2gray(pixels) if pixels.ndim == 3 else pixels, (side, side))


def _network(arcs: list[tuple], supply: np.ndarray) -> Problem:
    """Groups of tails, heads and capacities; and for each vertex an arc from the source or to the sink."""
    source, sink = supply.size, supply.size + 1
    fed, drained = np.flatnonzero(supply > 0), np.flatnonzero(supply < 0)
    arcs = [*arcs, (source, fed, supply.flat[fed]), (drained, sink, -supply.flat[drained])]
    columns = zip(*(np.broadcast_arrays(*group) for group in arcs), strict=True)
    tails, heads, capacities = (
        np.concatenate([part.ravel() for part in c]).astype(np.int64) for c in columns
    )
    order = np.argsort(tails, kind="stable")  # as files list them
    return tails[order], heads[order], capacities[order], source, sink


def _both_ways(one: np.ndarray, other: np.ndarray, capacities: np.ndarray | int) -> list[tuple]:
    return [(one, other, capacities), (other, one, capacities)]


def _neighbours(grid: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(grid[:-1], grid[1:]), (grid[:, :-1], grid[:, 1:])]


def mesh(factor: float, seed: int, corners: bool = False) -> Problem:
    """The Delaunay triangulation of random points, in no order. Short links are the wide ones."""
    from scipy.spatial import Delaunay

    points = np.random.default_rng(seed).random((count := scaled(400_000, factor), 2))
    first, heads = Delaunay(points).vertex_neighbor_vertices
    tails = np.repeat(np.arange(count), np.diff(first))
    lengths = np.linalg.norm(points[tails] - points[heads], axis=1) * count**0.5
    along, margin = (points.mean(axis=1), 0.05) if corners else (points[:, 0], 0.02)
    supply = 5000 * ((along < margin).astype(int) - (along > 1 - margin))
    return _network([(tails, heads, 1 + 100 / (0.2 + lengths))], supply)


def cloud(factor: float, seed: int) -> Problem:
    """Random points in a cube, each linked to its six nearest, from a ball in the middle to the faces."""
    from scipy.spatial import KDTree

    points = np.random.default_rng(seed).random((count := scaled(200_000, factor), 3)) - 0.5
    lengths, heads = (column[:, 1:] for column in KDTree(points).query(points, 7))
    supply = (np.linalg.norm(points, axis=1) < 0.2).astype(int) - (abs(points).max(axis=1) > 0.49)
    return _network(_both_ways(np.arange(count)[:, None], heads, 1 + 1 / (0.005 + lengths)), 2000 * supply)


def scribbles(factor: float, seed: int) -> Problem:
    """A photograph with a few strokes on its middle and a few near its edges, and no other terminal arcs."""
    side, random = scaled(700, factor, 2), np.random.default_rng(seed)
    pixels, supply = grey(side, seed), np.zeros((side, side), int)
    for radius, sign in [(0.1, 1)] * 3 + [(0.44, -1)] * 5:
        angles = random.uniform(0, 2 * np.pi) + np.linspace(0, 0.9, 2 * side)
        for width in np.arange(3) / side:
            rows, columns = (
                (side * (0.5 + (radius + width) * f(angles))).astype(int) for f in (np.sin, np.cos)
            )
            supply[rows, columns] = sign * 4004
    arcs = []
    for one, other in _neighbours(np.arange(side * side).reshape(side, side)):
        arcs += _both_ways(
            one, other, 1 + 1000 * np.exp(-((pixels.flat[one] - pixels.flat[other]) ** 2) / 0.002)
        )
    return _network(arcs, supply)


def stereo(factor: float, seed: int, labels: int = 16) -> Problem:
    """Ishikawa's network: a chain of disparities for each pixel of a photograph and its shifted copy."""
    side, random = scaled(160, factor, 2), np.random.default_rng(seed)
    left = 255 * grey(side, seed)
    rows, columns = np.indices(left.shape)
    truth = np.clip(labels / 2 + 5 * np.sin(rows / side * 5) * np.sign(np.cos(columns / side * 7)), 0, labels)
    right = left[rows, (columns + truth.astype(int)) % side] + random.normal(0, 4, left.shape)
    costs = np.stack([np.minimum(abs(np.roll(left, -d, 1) - right), 30) for d in range(labels + 1)], -1) + 1
    grid = np.arange(side * side * labels).reshape(side, side, labels)
    arcs = [(grid[..., :-1], grid[..., 1:], costs[..., 1:-1]), (grid[..., 1:], grid[..., :-1], WIDE)]
    for one, other in _neighbours(grid):
        arcs += _both_ways(one, other, 4)
    supply = np.zeros(grid.shape, int)
    supply[..., 0], supply[..., -1] = costs[..., 0], -costs[..., -1]
    return _network(arcs, supply)


def pit(factor: float, seed: int, cross: bool = False) -> Problem:
    """An open pit as a closure: a block can be dug once the nine above it are, or the five of a `cross`."""
    from scipy.ndimage import gaussian_filter

    side, random = scaled(100, factor, 3), np.random.default_rng(seed)
    grid = np.arange(side * side * (depth := side // 3 + 2)).reshape(depth, side, side)
    grade = gaussian_filter(random.normal(size=grid.shape), side / 16)
    values = np.maximum(grade / grade.std() - 0.9, 0) * random.lognormal(6.5, 0.5, grid.shape) - 40
    arcs = []
    for down, right in np.ndindex(3, 3):
        if cross and 1 not in (down, right):
            continue
        below = grid[1:, max(down - 1, 0) : side + down - 1, max(right - 1, 0) : side + right - 1]
        arcs.append((below, below - side * side - (down - 1) * side - (right - 1), WIDE))
    return _network(arcs, values.astype(int))


def unit_grid(factor: float, seed: int) -> Problem:
    """A grid with a fifth of its links missing, from its left edge to its right."""
    side, random = scaled(800, factor, 2), np.random.default_rng(seed)
    arcs, supply = [], np.zeros((side, side), int)
    for one, other in _neighbours(np.arange(side * side).reshape(side, side)):
        kept = random.random(one.shape) > 0.2
        arcs += _both_ways(one[kept], other[kept], 1)
    supply[:, 0], supply[:, -1] = 1, -1
    return _network(arcs, supply)


def streets(factor: float, seed: int) -> Problem:
    """A grid with a third of its links missing and four kinds of road, between two opposite districts."""
    side, random = scaled(700, factor, 2), np.random.default_rng(seed)
    arcs, supply = [], np.zeros((side, side), int)
    for one, other in _neighbours(np.arange(side * side).reshape(side, side)):
        kept = random.random(one.shape) > 1 / 3
        widths = random.choice([5, 10, 20, 60], kept.sum(), p=[0.5, 0.3, 0.15, 0.05])
        arcs += _both_ways(one[kept], other[kept], widths)
    supply[:, : side // 10 + 1], supply[:, -side // 10 :] = 1000, -1000
    return _network(arcs, supply)


def ring(factor: float, seed: int, lanes: int = 1) -> Problem:
    """A one-way ring of wide arcs to the next `lanes` vertices, each with a random supply or demand."""
    vertices = np.arange(scaled(1_000_000, factor))
    supply = np.random.default_rng(seed).integers(-100, 101, len(vertices))
    return _network([(vertices, np.roll(vertices, -1 - lane), WIDE) for lane in range(lanes)], supply)


def power_law(factor: float, seed: int, exponent: float = 2.2) -> tuple[np.ndarray, np.ndarray]:
    """The edges of a Chung-Lu graph."""
    random, count = np.random.default_rng(seed), scaled(400_000, factor)
    shares = np.cumsum((np.arange(count) + 10.0) ** (1 / (1 - exponent)))
    one, other = random.permutation(count)[
        np.searchsorted(shares / shares[-1], random.random((2, 6 * count)))
    ]
    return one[one != other], other[one != other]


def pair(edges: tuple[np.ndarray, np.ndarray], seed: int, hubs: bool) -> Problem:
    """An undirected graph between two of its ten largest hubs, or two ordinary vertices."""
    random, degrees = np.random.default_rng(seed), np.bincount(np.concatenate(edges))
    among = np.argsort(-degrees)[:10] if hubs else np.flatnonzero((degrees >= 5) & (degrees <= 20))
    *arcs, _, _ = _network(_both_ways(*edges, random.integers(1, 101, len(edges[0]))), np.zeros(0))
    return *arcs, *random.choice(among, 2, replace=False).tolist()


def payments(factor: float, seed: int) -> Problem:
    """One-way payments of log-normal amounts, between two accounts that have 20 to 200 of them."""
    (tails, heads), random = power_law(factor, seed, 2.5), np.random.default_rng(seed)
    degrees = np.bincount(np.concatenate([tails, heads]))
    source, sink = random.choice(np.flatnonzero((degrees >= 20) & (degrees <= 200)), 2, replace=False)
    return tails, heads, 1 + random.lognormal(4, 1.5, len(tails)).astype(int), int(source), int(sink)


def two_junctions(problem: Problem, seed: int) -> Problem:
    """The same links without the terminals, between two random vertices that have three or more."""
    *arcs, source, sink = problem
    tails, heads, capacities = (column[(arcs[0] != source) & (arcs[1] != sink)] for column in arcs)
    ends = np.random.default_rng(seed).choice(np.flatnonzero(np.bincount(tails) >= 3), 2, replace=False)
    return tails, heads, capacities, *ends.tolist()


def farthest_fifths(edges: tuple[np.ndarray, np.ndarray]) -> Problem:
    """An undirected graph with unit links, between the first and the last fifth of a search from its rim."""
    from scipy.sparse import coo_array, csgraph

    count = int(max(map(np.max, edges))) + 1
    matrix, order = coo_array((np.ones(len(edges[0])), edges), (count, count)).tocsr(), [0]
    for _ in range(2):
        order = csgraph.breadth_first_order(matrix, order[-1], False, False)
    supply, degrees = np.zeros(count, int), np.bincount(np.concatenate(edges))
    supply[order[: len(order) // 5]], supply[order[-len(order) // 5 :]] = 1, -1
    return _network(_both_ways(*edges, 1), supply * degrees)


def _lines(path: Path) -> list[bytes]:
    import pyarrow as pa

    with pa.input_stream(path) as file:
        return file.read().splitlines()


def edge_list(path: Path) -> tuple[np.ndarray, np.ndarray]:
    return tuple(np.loadtxt(_lines(path), np.int64, ("#", "%")).T)


def dimacs(path: Path) -> Problem:
    lines = _lines(path)
    terminals = {line.split()[2]: int(line.split()[1]) for line in lines if line.startswith(b"n")}
    arcs = np.loadtxt([line[1:] for line in lines if line.startswith(b"a")], np.int64)
    return *np.ascontiguousarray(arcs.T), terminals[b"s"], terminals[b"t"]


def shuffled(problem: Problem, seed: int) -> Problem:
    """The same network with its ids, and its arcs, in random order."""
    tails, heads, capacities, source, sink = problem
    random = np.random.default_rng([seed, 1])
    ids, rows = random.permutation(int(max(tails.max(), heads.max())) + 1), random.permutation(len(tails))
    return ids[tails[rows]], ids[heads[rows]], capacities[rows], int(ids[source]), int(ids[sink])
