"""The flow families of the benchmark, and the peers that solve them."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from mpiapp.edges.generators import Arrays, whole_graph
from mpiapp.edges.generators.images import picture_graph

#: Tails, heads, capacities, source and sink.
Problem = tuple[np.ndarray, np.ndarray, np.ndarray, int, int]

#: Square pictures that come with scikit-image. The seed picks one.
PHOTOGRAPHS = ("astronaut", "camera", "moon", "brick", "immunohistochemistry")


def _scaled(length: int, factor: float, dimensions: int = 1) -> int:
    return max(3, round(length * factor ** (1 / dimensions)))


def _photograph(factor: float, seed: int) -> Arrays:
    from skimage import color, data, transform

    pixels = getattr(data, PHOTOGRAPHS[seed % len(PHOTOGRAPHS)])()
    grey = color.rgb2gray(pixels) if pixels.ndim == 3 else pixels
    return picture_graph(transform.resize(grey, (_scaled(512, factor, 2),) * 2))


def _generated(family: str, parameters: Callable[[float], dict]) -> Callable[[float, int], Problem]:
    return lambda factor, seed: whole_graph(family, seed=seed, **parameters(factor))


#: By name: a function of a size factor, to which the arcs are about proportional, and a seed.
FAMILIES: dict[str, Callable[[float, int], Problem]] = {
    "rmf-long": _generated("rmf", lambda factor: {"side": 32, "frames": _scaled(256, factor)}),
    "rmf-wide": _generated("rmf", lambda factor: {"side": _scaled(128, factor, 2), "frames": 12}),
    "level": _generated("level", lambda factor: {"rows": _scaled(2048, factor), "levels": 128}),
    "image-2d": _generated("image", lambda factor: {"side": _scaled(1000, factor, 2)}),
    "image-3d": _generated("image", lambda factor: {"side": _scaled(100, factor, 3), "dimensions": 3}),
    "photograph": _photograph,
    "rmat-flow": _generated("rmat-flow", lambda factor: {"scale": 19 + round(math.log2(factor))}),
    "matching": _generated("matching", lambda factor: {"side": _scaled(500_000, factor), "degree": 4}),
}


def _or_tools(tails: np.ndarray, heads: np.ndarray, capacities: np.ndarray, source: int, sink: int) -> int:
    from ortools.graph.python.max_flow import SimpleMaxFlow

    solver = SimpleMaxFlow()
    solver.add_arcs_with_capacity(tails.astype(np.int32), heads.astype(np.int32), capacities)
    status = solver.solve(source, sink)
    if status != solver.OPTIMAL:
        raise RuntimeError(f"OR-Tools ended with {status}")
    return solver.optimal_flow()


def _thinhpf(
    tails: np.ndarray, heads: np.ndarray, capacities: np.ndarray, source: int, sink: int, **order: str
) -> int:
    import thinhpf

    vertices = int(max(tails.max(), heads.max())) + 1
    solver = thinhpf.hpf(vertices, len(tails), "int32", **order)
    solver.set_source(source)
    solver.set_sink(sink)
    solver.add_node(vertices)
    solver.add_edges(tails.astype(np.uint32), heads.astype(np.uint32), capacities.astype(np.int32))
    solver.mincut()
    return solver.compute_maxflow()


def _pymaxflow(tails: np.ndarray, heads: np.ndarray, capacities: np.ndarray, source: int, sink: int) -> int:
    import maxflow

    vertices = int(max(tails.max(), heads.max())) + 1
    fed, drained = tails == source, heads == sink
    inner = ~(fed | drained)
    solver = maxflow.GraphInt(vertices, len(tails))
    nodes = solver.add_grid_nodes(vertices)
    weights = capacities[inner]
    solver.add_edges(tails[inner], heads[inner], weights, np.zeros_like(weights))
    supply = np.bincount(heads[fed], capacities[fed], vertices).astype(np.int64)
    demand = np.bincount(tails[drained], capacities[drained], vertices).astype(np.int64)
    solver.add_grid_tedges(nodes, supply, demand)
    return solver.maxflow()


#: By name: a function of a problem that gives the value of its maximum flow. Which of thinhpf's orders is
#: best depends on the family, so each is a peer.
PEERS: dict[str, Callable[..., int]] = {
    "OR-Tools": _or_tools,
    **{
        f"thinhpf {label}-{root}": partial(_thinhpf, label_order=label, root_order=root)
        for label in ("hf", "lf")
        for root in ("lifo", "fifo")
    },
    "PyMaxflow": _pymaxflow,
}
