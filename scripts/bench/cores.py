"""Cores against NetworKit."""

import sys
import zlib

import numpy as np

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
    import mpiapp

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
