"""Trusses and components, on the graphs of `real-cores`."""

from functools import partial
from typing import Any

import numpy as np

import mpiapp
from scripts.bench.cores import real_graphs
from scripts.bench.cuts import time_on_ranks
from scripts.bench.harness import Bench, Table, require_equal, seconds, timed, times


def _ours(command: str, repeats: int) -> dict[str, Any]:
    """The summary, with the least seconds of the solve and from arrays to the result."""
    columns, solve = tuple(np.load("edges.npy")), getattr(mpiapp, command)
    runs = [time_on_ranks(columns, solve, 1, warm=not turn) for turn in range(repeats)]
    least = min(run["run"]["seconds"]["solve"] for _, run in runs)
    return runs[0][1] | {"solve": least, "whole": min(whole for whole, _ in runs)}


def trusses(bench: Bench) -> list[Table]:
    table = [
        ["Graph", "Edges", "Triangles", "Largest", "Sum", "2 ranks", "1 rank", "From arrays, 2 ranks / 1"]
    ]
    for name, edges in real_graphs(bench):
        np.save(bench.folder / "edges.npy", edges)
        two, one = (bench.call(_ours, "truss", bench.repeats, ranks=ranks) for ranks in (2, 1))
        np.savetxt(bench.folder / "edges.txt", np.column_stack(edges), "%d")
        bench.once("truss", "edges.txt")
        total = int(mpiapp.load_result(bench.folder / "r.h5").column("edges/truss").sum())
        counts = [[run[key] for key in ("edges", "triangles", "max_truss")] for run in (two, one)]
        require_equal(name, *counts)
        wholes = f"{seconds(two['whole'])} / {seconds(one['whole'])}"
        solves = [seconds(run["solve"]) for run in (two, one)]
        table.append([name, *(f"{n:,}" for n in (*counts[0], total)), *solves, wholes])
    return [table]


def _peers(repeats: int) -> dict[str, tuple[float, float, int]]:
    """For each library, the seconds of its search and of building its graph, and the components."""
    import igraph
    import networkit
    from scipy.sparse import coo_array, csgraph

    ids, places = np.unique(np.load("edges.npy"), return_inverse=True)
    (tails, heads), count = places.reshape(2, -1), len(ids)

    def for_networkit() -> networkit.Graph:
        graph = networkit.Graph(count)
        graph.addEdges((tails.astype(np.uint64), heads.astype(np.uint64)))
        return graph

    libraries: dict[str, tuple] = {
        "SciPy": (
            lambda: coo_array((np.ones(len(tails)), (tails, heads)), (count, count)).tocsr(),
            lambda graph: csgraph.connected_components(graph, directed=False)[0],
        ),
        "igraph": (
            lambda: igraph.Graph(count, np.column_stack([tails, heads])),
            lambda graph: len(graph.connected_components()),
        ),
        "NetworKit": (
            for_networkit,
            lambda graph: networkit.components.ConnectedComponents(graph).run().numberOfComponents(),
        ),
    }
    found = {}
    for name, (build, search) in libraries.items():
        # Each search gets a new graph, since igraph remembers that one is connected.
        builds = [timed(build, 1) for _ in range(repeats)]
        searches = [timed(partial(search, graph), 1) for _, graph in builds]
        found[name] = min(t for t, _ in searches), min(t for t, _ in builds), int(searches[0][1])
    return found


def components(bench: Bench) -> list[Table]:
    table = [
        ["Graph", "Components", "SciPy", "igraph", "NetworKit", "2 ranks", "1 rank", "Best peer over 2 ranks"]
    ]
    for name, edges in real_graphs(bench):
        np.save(bench.folder / "edges.npy", edges)
        peers = bench.call(_peers, min(3, bench.repeats)).values()
        ours = [bench.call(_ours, "components", bench.repeats, ranks=ranks) for ranks in (2, 1)]
        require_equal(name, *(peer[2] for peer in peers), *(run["components"] for run in ours))
        pairs = [(search, search + build) for search, build, _ in peers]
        ratios = [min(pair[i] for pair in pairs) / ours[0][key] for i, key in enumerate(("solve", "whole"))]
        pairs += [(run["solve"], run["whole"]) for run in ours]
        cells = [f"{alone * 1e3:.1f} / {whole * 1e3:.0f}" for alone, whole in pairs]
        table.append([name, f"{ours[0]['components']:,}", *cells, " / ".join(map(times, ratios))])
    return [table]
