"""Many pairs against OR-Tools, the cut tree against igraph, and the global cut against VieCut.

All start from a graph in memory, and ours run on two ranks. Real graphs come from $MPIAPP_BENCH_REAL.
"""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csgraph

import mpiapp
from mpiapp.bsp import connect
from scripts.bench import networks
from scripts.bench.changes import _inner, _real
from scripts.bench.harness import Bench, Table, geometric_mean, require_equal, seconds, timed, times

#: Two ends and a capacity for each undirected edge, with ids from 0 and no gaps.
Edges = tuple[np.ndarray, np.ndarray, np.ndarray]

#: The pairs that OR-Tools is timed on, the vertices of a tree's graph, and the seconds that a peer may take.
_SAMPLE, _TREE_VERTICES, _PATIENCE = 25, 5000, 25


def _edges(one: np.ndarray, other: np.ndarray, capacities: Any = 1) -> Edges:
    """Without loops, and with the first of repeated edges."""
    ends = np.sort(np.unique(np.r_[one, other], return_inverse=True)[1].reshape(2, -1), axis=0)
    rows = np.unique(ends[0] << 32 | ends[1], return_index=True)[1]
    rows = rows[ends[0, rows] != ends[1, rows]]
    return ends[0, rows], ends[1, rows], np.broadcast_to(capacities, len(one))[rows].astype(np.int64)


def _matrix(edges: Edges) -> Any:
    one, other, capacities = edges
    return coo_array((np.r_[capacities, capacities], (np.r_[one, other], np.r_[other, one]))).tocsr()


def _within(edges: Edges, member: np.ndarray) -> Edges:
    return _edges(*(column[member[edges[0]] & member[edges[1]]] for column in edges))


def _giant(edges: Edges) -> Edges:
    labels = csgraph.connected_components(_matrix(edges))[1]
    return _within(edges, labels == np.bincount(labels).argmax())


def _core(edges: Edges, k: int) -> Edges:
    while not (kept := (np.bincount(np.r_[edges[0], edges[1]])[np.array(edges[:2])] >= k).all(axis=0)).all():
        edges = edges[0][kept], edges[1][kept], edges[2][kept]
    return _giant(_edges(*edges))


def _district(edges: Edges, vertices: int, seed: int) -> Edges:
    """The vertices nearest to a random one."""
    matrix = _matrix(edges := _giant(edges))
    start = np.random.default_rng(seed).integers(matrix.shape[0])
    nearest = csgraph.breadth_first_order(matrix, start, return_predecessors=False)[:vertices]
    return _within(edges, np.isin(np.arange(matrix.shape[0]), nearest))


def _social(bench: Bench) -> Iterator[tuple[str, Edges]]:
    for path in _real("*.txt*"):
        yield path.name.partition(".")[0], _edges(*networks.edge_list(path))
    yield "power law", _edges(*networks.power_law(bench.size / 4, bench.seed))


def _roads(bench: Bench) -> Iterator[tuple[str, Edges]]:
    for path in _real("road*.max*"):
        yield path.name.partition(".")[0], _edges(*_inner(networks.dimacs(path)))
    yield "streets", _giant(_edges(*_inner(networks.streets(bench.size / 2, bench.seed))))


def _meshes(bench: Bench) -> Iterator[tuple[str, Edges]]:
    mesh = _edges(*_inner(networks.mesh(bench.size / 2, bench.seed)))
    yield "Delaunay mesh", mesh
    yield "Delaunay mesh, unit", _edges(*mesh[:2])
    for name, dimensions in (("grid", 2), ("cube", 3)):
        side = bench.count(round(125_000 ** (1 / dimensions)), dimensions)
        grid = np.arange(side**dimensions).reshape([side] * dimensions)
        ends = [[np.delete(grid, end, axis).ravel() for axis in range(dimensions)] for end in (0, -1)]
        yield name, _edges(*map(np.concatenate, ends))


def _stored(bench: Bench, edges: Edges) -> Path:
    np.save(path := bench.folder / "edges.npy", edges)
    return path


def _ours(path: Path, command: str, repeats: int, options: dict[str, Any]) -> tuple[float, Any]:
    """The least seconds of a call, which builds its own residual graph, and its values."""
    world = connect()
    graph = mpiapp.from_arrays(*np.array_split(np.load(path), world.size, axis=1)[world.rank], parts=True)
    least, result = timed(lambda: getattr(mpiapp, command)(graph, **options), repeats + 1)
    if command == "globalcut":
        return least, result.summary["cut_value"]
    table, column = ("tree", "value") if command == "cuttree" else ("pairs", "flow_value")
    return least, world.broadcast(result.gather(table))[column].tolist()


def _or_tools(path: Path, pairs: list) -> tuple[float, list[int]]:
    from ortools.graph.python.max_flow import SimpleMaxFlow

    matrix, solver = _matrix(np.load(path)).tocoo(), SimpleMaxFlow()
    solver.add_arcs_with_capacity(matrix.row, matrix.col, matrix.data)
    return timed(lambda: [(solver.solve(*pair), solver.optimal_flow())[1] for pair in pairs], 1)


def _igraph(path: Path) -> tuple[float, list[float]]:
    import igraph

    graph = igraph.Graph(edges=(edges := np.load(path))[:2].T.tolist())
    return timed(lambda: graph.gomory_hu_tree(edges[2].tolist()).es["flow"], 1)


def _viecut(path: Path, repeats: int) -> tuple[float, int]:
    """With the better of one thread and two."""
    from chszlablib import Decomposition, Graph

    matrix = _matrix(np.load(path))
    graph = Graph.from_csr(matrix.indptr, matrix.indices, edge_weights=matrix.data)
    runs = (
        timed(lambda n=n: Decomposition.mincut(graph, "exact", threads=n).cut_value, repeats) for n in (1, 2)
    )
    return min(runs)


def _sizes(name: str, edges: Edges) -> list[str]:
    return [name, f"{max(edges[0].max(), edges[1].max()) + 1:,}", f"{len(edges[0]):,}"]


def pairs(bench: Bench) -> list[Table]:
    """OR-Tools keeps its graph, and its time for all pairs is projected from the first few."""
    table = [["Graph", "Vertices", "Edges", "Pairs", "mpiapp", "OR-Tools", "Speed-up"]]
    for graphs, count in ((_social, 2000), (_roads, 200)):
        for name, edges in graphs(bench):
            path, random, ids = (
                _stored(bench, edges),
                np.random.default_rng(bench.seed),
                np.union1d(*edges[:2]),
            )
            listed = [random.choice(ids, 2, replace=False).tolist() for _ in range(count)]
            options = {"pairs": listed, "undirected": True}
            ours, flows = bench.call(_ours, path, "mincut", min(bench.repeats, 2), options, ranks=2)
            theirs, first = bench.call(_or_tools, path, listed[:_SAMPLE])
            require_equal(name, flows[:_SAMPLE], first)
            theirs *= count / _SAMPLE
            table.append(
                [*_sizes(name, edges), f"{count:,}", seconds(ours), seconds(theirs), times(theirs / ours)]
            )
    return [table]


def _against(bench: Bench, name: str, ours: tuple[float, Any], *call: Any) -> tuple[list[str], float | None]:
    """The cells for both times and their ratio; and that ratio, unless the peer was given up."""
    try:
        theirs, answer = bench.call(*call, timeout=_PATIENCE * max(1, bench.size))
    except subprocess.TimeoutExpired:
        return [seconds(ours[0]), "given up", ""], None
    require_equal(name, np.sort(ours[1], None).tolist(), np.sort(answer, None).tolist())
    return [seconds(ours[0]), seconds(theirs), times(theirs / ours[0])], theirs / ours[0]


def cuttree(bench: Bench) -> list[Table]:
    """On a district of each graph, since igraph would take hours on the whole."""
    table = [["District of", "Vertices", "Edges", "mpiapp", "igraph", "Speed-up"]]
    for name, whole in (*_social(bench), *_roads(bench)):
        path = _stored(bench, edges := _district(whole, bench.count(_TREE_VERTICES), bench.seed))
        ours = bench.call(_ours, path, "cuttree", bench.repeats, {}, ranks=2)
        table.append([*_sizes(name, edges), *_against(bench, name, ours, _igraph, path)[0]])
    return [table]


def globalcut(bench: Bench) -> list[Table]:
    """A run of VieCut that is given up is left out of the mean."""
    table, ratios = [["Graph", "Vertices", "Edges", "Cut", "mpiapp", "VieCut", "Speed-up"]], []
    for name, edges in (*((f"10-core of {n}", _core(e, 10)) for n, e in _social(bench)), *_meshes(bench)):
        ours = bench.call(_ours, path := _stored(bench, edges), "globalcut", bench.repeats, {}, ranks=2)
        cells, ratio = _against(bench, name, ours, _viecut, path, min(bench.repeats, 2))
        table.append([*_sizes(name, edges), f"{ours[1]:,}", *cells])
        ratios.append(ratio)
    return [[*table, ["Geometric mean", *[""] * 5, times(geometric_mean(filter(None, ratios)))]]]
