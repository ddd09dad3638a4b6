"""What a notebook sees: small calls, calls through NetworkX, and ranks that are started for one call."""

import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from scripts.bench.harness import Bench, Table, require_equal, seconds, timed, times

_SMALL_GRAPHS = 1000


def _time_small_calls(vertices: int, edges: int, seed: int) -> dict[str, float]:
    """Median seconds, each call on a graph that it has not seen."""
    import igraph

    import mpiapp

    def graph(t: np.ndarray, h: np.ndarray, directed: bool) -> Any:
        return igraph.Graph(np.column_stack([t, h]), directed=directed)

    calls: dict[str, Callable[..., Any]] = {
        "kcore": lambda t, h, w: mpiapp.kcore(mpiapp.from_arrays(t, h)).summary["max_core"],
        "mincut": lambda t, h, w: mpiapp.mincut(mpiapp.from_arrays(t, h, w), 0, 1).summary["flow_value"],
        "igraph kcore": lambda t, h, w: max(graph(t, h, False).simplify().coreness()),
        "igraph mincut": lambda t, h, w: graph(t, h, True).mincut(0, 1, w.tolist()).value,
    }
    random = np.random.default_rng(seed)
    graphs = [
        (*random.integers(vertices, size=(2, edges)), random.integers(1, 100, edges))
        for _ in range(_SMALL_GRAPHS)
    ]
    for tails, heads, _ in graphs:
        tails[0], heads[-1] = 0, 1
    runs = {name: [timed(partial(call, *arrays), 1) for arrays in graphs] for name, call in calls.items()}
    for name in ("kcore", "mincut"):
        require_equal(name, *([value for _, value in runs[who]] for who in (name, f"igraph {name}")))
    return {name: statistics.median(took for took, _ in run) for name, run in runs.items()}


def small_calls(bench: Bench) -> list[Table]:
    table = [["Edges", "Vertices", "`kcore`", "igraph", "`mincut`", "igraph"]]
    for edges in (200, 2000):
        took = bench.call(_time_small_calls, edges // 4, edges, bench.seed)
        names = "kcore", "igraph kcore", "mincut", "igraph mincut"
        table.append([f"{edges:,}", f"{edges // 4:,}", *(f"{1000 * took[name]:.2f}" for name in names)])
    return [table]


def _networkx_graph(shape: str, edges: int, seed: int) -> tuple[Any, tuple]:
    """With capacities, and two nodes that are far apart or have many edges."""
    import networkx as nx

    random = np.random.default_rng(seed)
    if shape == "grid, tuples":
        side = round((edges / 2) ** 0.5)
        graph, ends = nx.grid_2d_graph(side, side), ((side // 4, side // 4), (3 * side // 4, 3 * side // 4))
    elif shape == "power law, names":
        graph = nx.relabel_nodes(nx.barabasi_albert_graph(max(10, edges // 8), 8, seed), "user{}".format)
        ends = "user0", "user9"
    else:
        graph, ends = nx.gnm_random_graph(edges // 10, edges, seed, directed=True), (0, 1)
    for (_, _, data), capacity in zip(
        graph.edges(data=True), random.integers(1, 100, graph.size()).tolist(), strict=True
    ):
        data["capacity"] = capacity
    return graph, ends


def _time_backend(name: str, shape: str, edges: int, seed: int, repeats: int) -> list[float]:
    import networkx as nx

    graph, ends = _networkx_graph(shape, edges, seed)
    call = partial(getattr(nx, name), graph, *ends * (name == "minimum_cut"))
    theirs, expected = timed(partial(call, backend="networkx"), min(repeats, 2))
    ours, found = timed(partial(call, backend="mpiapp"), repeats + 1)
    if name == "gomory_hu_tree":
        found, expected = found.adj, expected.adj
    require_equal(name, *(answer[0] if name == "stoer_wagner" else answer for answer in (found, expected)))
    return [graph.size(), theirs, ours]


def backend(bench: Bench) -> list[Table]:
    shapes = "random, directed", "power law, names", "grid, tuples"
    rows = [
        (name, shape, edges)
        for name, edges in (("core_number", 10**6), ("minimum_cut", 10**5))
        for shape in shapes
    ]
    rows += [("stoer_wagner", shapes[1], 4000), ("gomory_hu_tree", shapes[1], 2000)]
    table = [["Function", "Graph", "Edges", "NetworkX", "Backend", "Ratio"]]
    for name, shape, edges in rows:
        size, theirs, ours = bench.call(
            _time_backend, name, shape, bench.count(edges), bench.seed, bench.repeats
        )
        table.append([f"`{name}`", shape, f"{size:,}", seconds(theirs), seconds(ours), times(theirs / ours)])
    return [table]


def _time_ranks(command: str, scale: int, seed: int, repeats: int) -> list[float]:
    import mpiapp

    graph = mpiapp.generate("rmat", scale=scale, seed=seed)
    calls = [partial(getattr(mpiapp, command), graph, ranks=ranks) for ranks in (None, 2)]
    (alone, first), (spread, second) = (timed(call, repeats) for call in calls)
    require_equal(command, first.summary, second.summary)
    return [graph.records, alone, spread]


def local_ranks(bench: Bench) -> list[Table]:
    table = [["Function", "Records", "Alone", "`ranks=2`"]]
    for command, scale in (("kcore", 8), ("kcore", 21), ("truss", 17)):
        records, *took = bench.call(
            _time_ranks, command, bench.scale(scale), bench.seed, min(bench.repeats, 2)
        )
        table.append([f"`{command}`", f"{records:,}", *map(seconds, took)])
    return [table]
