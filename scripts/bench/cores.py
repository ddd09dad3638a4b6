"""Cores against NetworKit."""

import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import mpiapp
from scripts.bench import networks
from scripts.bench.cuts import time_on_ranks
from scripts.bench.harness import Bench, Table, geometric_mean, require_equal, seconds, timed, times


def _digest(ids: np.ndarray, cores: np.ndarray) -> int:
    """Of every vertex that has an edge; NetworKit also makes a vertex of each id that is not used."""
    return zlib.crc32(np.stack([ids[cores > 0], cores[cores > 0]]).astype(np.int64).tobytes())


def _networkit(path: str, repeats: int) -> dict:
    import networkit

    def read() -> networkit.Graph:
        graph = networkit.graphio.EdgeListReader(" ", 0, "#", True, False).read(path)
        graph.removeSelfLoops()
        return graph

    reading, graph = timed(read, 1)
    peels = []
    for threads in (1, 2):
        networkit.setNumberOfThreads(threads)
        for buckets in (False, True):
            peel = networkit.centrality.CoreDecomposition
            peels.append(
                timed(lambda b=buckets, p=peel: p(graph, enforceBucketQueueAlgorithm=b).run(), repeats)
            )
    cores = np.array(peels[0][1].scores())
    return {
        "read": reading,
        "peel": min(t for t, _ in peels),
        "digest": _digest(np.arange(len(cores)), cores),
    }


def core_graphs(bench: Bench, extension: str) -> dict[str, str]:
    return {
        **{f"R-MAT {s}": bench.graph(extension, "rmat", scale=s) for s in (bench.scale(20), bench.scale(22))},
        "road-like grid": bench.graph(extension, "grid", side=bench.count(2000, 2)),
        "buyers and shops": bench.graph(
            extension, "buyers", buyers=bench.count(10**6), shops=bench.count(50_000)
        ),
    }


def cores(bench: Bench) -> list[Table]:
    peels = [["Graph", "Edges", "NetworKit", "mpiapp", "Speed-up", "mpiapp, 1 rank", "2 ranks over 1"]]
    wholes, peel_ratios, whole_ratios = [list(peels[0])], [], []
    importing = timed(lambda: bench.launch([sys.executable, "-c", "import networkit"]), bench.repeats)[0]
    for name, path in core_graphs(bench, ".txt").items():
        alone, ours = (bench.best("kcore", path, ranks=ranks) for ranks in (1, 2))
        vertices = mpiapp.load_result(bench.folder / "r.h5").gather()
        peer = bench.call(_networkit, path, min(3, bench.repeats))
        require_equal(name, peer["digest"], _digest(vertices["id"], vertices["core"]))
        for table, ratios, theirs, phase in (
            (peels, peel_ratios, peer["peel"], "solve"),
            (wholes, whole_ratios, importing + peer["read"] + peer["peel"], "wall"),
        ):
            one, two = alone["seconds"][phase], ours["seconds"][phase]
            ratios.append(theirs / two)
            row = [seconds(theirs), seconds(two), times(theirs / two), seconds(one), times(one / two)]
            table.append([name, f"{ours['edges']:,}", *row])
    for table, ratios in ((peels, peel_ratios), (wholes, whole_ratios)):
        table.append(["geometric mean", "", "", "", times(geometric_mean(ratios)), "", ""])
    return [peels, wholes]


def real_graphs(bench: Bench) -> Iterator[tuple[str, tuple[np.ndarray, ...]]]:
    """A dense graph, and the edge lists and the roads in the folder that $MPIAPP_BENCH_REAL names."""
    random, count = np.random.default_rng(bench.seed), bench.count(4000, 2)
    shares = 1 + random.pareto(2, count)
    yield "dense, generated", tuple(random.choice(count, (2, count**2 // 13), p=shares / shares.sum()))
    real = os.environ.get("MPIAPP_BENCH_REAL")
    for path in sorted(Path(real).glob("*.zst")) if real else ():
        if ".max" not in path.suffixes:
            yield path.name.split(".")[0], networks.edge_list(path)
        elif path.name.startswith("road"):
            yield path.name.split(".")[0], networks.two_junctions(networks.dimacs(path), 0)[:2]


def _warm_peel(repeats: int) -> tuple[float, float, int]:
    """The least seconds of the peel, and from arrays to the result; and the edges."""
    columns = tuple(np.load("edges.npy"))
    runs = [time_on_ranks(columns, mpiapp.kcore, 1, warm=not turn) for turn in range(repeats)]
    return (
        min(run["run"]["seconds"]["solve"] for _, run in runs),
        min(t for t, _ in runs),
        runs[0][1]["edges"],
    )


def real_cores(bench: Bench) -> list[Table]:
    table = [
        [
            "Graph",
            "Edges",
            "NetworKit",
            "mpiapp",
            "Speed-up",
            "1 rank",
            "Speed-up",
            "From arrays, 2 ranks / 1",
        ]
    ]
    ratios = []
    for name, edges in real_graphs(bench):
        np.save(bench.folder / "edges.npy", edges)
        np.savetxt(bench.folder / "edges.txt", np.column_stack(edges), "%d")
        peer = bench.call(_networkit, "edges.txt", bench.repeats)
        bench.once("kcore", "edges.txt")
        vertices = mpiapp.load_result(bench.folder / "r.h5").gather()
        require_equal(name, peer["digest"], _digest(vertices["id"], vertices["core"]))
        two, one = (bench.call(_warm_peel, bench.repeats, ranks=ranks) for ranks in (2, 1))
        ratios.append([peer["peel"] / run[0] for run in (two, one)])
        peels = [cell for run in (two, one) for cell in (f"{run[0] * 1e3:.1f}", times(peer["peel"] / run[0]))]
        whole = f"{two[1] * 1e3:.0f} / {one[1] * 1e3:.0f}"
        table.append([name, f"{two[2]:,}", f"{peer['peel'] * 1e3:.1f}", *peels, whole])
    on_two, on_one = (times(geometric_mean(column)) for column in zip(*ratios, strict=True))
    return [[*table, ["geometric mean", "", "", "", on_two, "", on_one, ""]]]
