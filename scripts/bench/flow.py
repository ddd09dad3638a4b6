"""The flow families of the benchmark, and the peers that solve them."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from mpiapp.edges.generators import Arrays, whole_graph
from mpiapp.edges.generators.images import picture_graph
from scripts.bench import networks
from scripts.bench.networks import Problem, scaled


def _photograph(factor: float, seed: int) -> Arrays:
    return picture_graph(networks.grey(scaled(512, factor, 2), seed))


def _generated(family: str, parameters: Callable[[float], dict]) -> Callable[[float, int], Problem]:
    return lambda factor, seed: whole_graph(family, seed=seed, **parameters(factor))


#: By name: a function of a size factor, to which the arcs are about proportional, and a seed.
FAMILIES: dict[str, Callable[[float, int], Problem]] = {
    "rmf-long": _generated("rmf", lambda factor: {"side": 32, "frames": scaled(256, factor)}),
    "rmf-wide": _generated("rmf", lambda factor: {"side": scaled(128, factor, 2), "frames": 12}),
    "level": _generated("level", lambda factor: {"rows": scaled(2048, factor), "levels": 128}),
    "image-2d": _generated("image", lambda factor: {"side": scaled(1000, factor, 2)}),
    "image-3d": _generated("image", lambda factor: {"side": scaled(100, factor, 3), "dimensions": 3}),
    "photograph": _photograph,
    "rmat-flow": _generated("rmat-flow", lambda factor: {"scale": 19 + round(math.log2(factor))}),
    "matching": _generated("matching", lambda factor: {"side": scaled(500_000, factor), "degree": 4}),
}
#: The same, for networks that are made apart from the product's generators.
NETWORKS: dict[str, Callable[[float, int], Problem]] = {
    "mesh, sides": networks.mesh,
    "mesh, corners": partial(networks.mesh, corners=True),
    "scribbles": networks.scribbles,
    "stereo": networks.stereo,
    "open pit": networks.pit,
    "unit grid": networks.unit_grid,
    "streets": networks.streets,
    "ring": networks.ring,
    "two hubs": lambda factor, seed: networks.pair(networks.power_law(factor, seed), seed, hubs=True),
    "two small vertices": lambda factor, seed: networks.pair(
        networks.power_law(factor, seed), seed, hubs=False
    ),
}
#: Networks that no threshold may be fitted to. Tune on the others, and run these only to report.
HELD_OUT: dict[str, Callable[[float, int], Problem]] = {
    "point cloud": networks.cloud,
    "scribbles, another photograph": lambda factor, seed: networks.scribbles(2 * factor, seed + 4),
    "stereo, 32 labels": lambda factor, seed: networks.stereo(factor / 2, seed + 2, labels=32),
    "open pit, five above": lambda factor, seed: networks.pit(2 * factor, seed + 1, cross=True),
    "payments": networks.payments,
    "two hubs, exponent 2.8": lambda factor, seed: networks.pair(
        networks.power_law(factor, seed, 2.8), seed, hubs=True
    ),
    "two points of a unit grid": lambda factor, seed: networks.two_junctions(
        networks.unit_grid(factor, seed + 1), seed
    ),
}


def real_networks(folder: Path, seed: int, held_out: bool = False) -> Iterator[tuple[str, Problem]]:
    """Each compressed DIMACS file as it is, and each compressed edge list between its farthest fifths.

    Those `held_out` are the edge lists between two ordinary vertices.
    """
    for path in sorted(folder.glob("*.zst")):
        name = path.name.split(".")[0]
        if ".max" in path.suffixes:
            yield from [] if held_out else [(name, networks.dimacs(path))]
        elif held_out:
            yield f"{name}, a pair", networks.pair(networks.edge_list(path), seed, hubs=False)
        else:
            yield name, networks.farthest_fifths(networks.edge_list(path))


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
    # The terminals' numbers are ordinary nodes to PyMaxflow, so they must be left without arcs.
    from_inside, to_inside = (~np.isin(ends, (source, sink)) for ends in (tails, heads))
    fed, drained, inner = (
        (tails == source) & to_inside,
        from_inside & (heads == sink),
        from_inside & to_inside,
    )
    solver = maxflow.GraphInt(vertices, len(tails))
    nodes = solver.add_grid_nodes(vertices)
    weights = capacities[inner]
    solver.add_edges(tails[inner], heads[inner], weights, np.zeros_like(weights))
    supply = np.bincount(heads[fed], capacities[fed], vertices).astype(np.int64)
    demand = np.bincount(tails[drained], capacities[drained], vertices).astype(np.int64)
    solver.add_grid_tedges(nodes, supply, demand)
    return solver.maxflow() + capacities[(tails == source) & (heads == sink)].sum()


#: By name: a function of a problem that gives the value of its maximum flow. Which of thinhpf's orders is
#: best depends on the family, so each is a peer.
PEERS: dict[str, Callable[..., int]] = {
    **{
        f"thinhpf {label}-{root}": partial(_thinhpf, label_order=label, root_order=root)
        for label in ("hf", "lf")
        for root in ("lifo", "fifo")
    },
    "PyMaxflow": _pymaxflow,
    "OR-Tools": _or_tools,
}
