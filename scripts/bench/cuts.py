"""Minimum cuts against OR-Tools, thinhpf and PyMaxflow, and what the methods cost in memory and messages."""

import os
import subprocess
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np

import mpiapp
from mpiapp.bsp import World, connect
from scripts.bench.flow import FAMILIES, NETWORKS, PEERS, real_networks
from scripts.bench.harness import Bench, Table, geometric_mean, require_equal, seconds, timed, times
from scripts.bench.networks import PHOTOGRAPHS, Problem, shuffled

_LIBRARIES = ("OR-Tools", "thinhpf", "PyMaxflow")
_TINY = (np.array([0, 1]), np.array([1, 2]), np.array([1, 1]), 0, 2)


def stored_problem(path: str) -> tuple:
    tails, heads, capacities, terminals = np.load(path).values()
    return tails, heads, capacities, *terminals.tolist()


def _peer(name: str, path: str, repeats: int) -> tuple[float, int]:
    problem = stored_problem(path)
    PEERS[name](*_TINY)  # imports are not timed, on either side
    return timed(lambda: int(PEERS[name](*problem)), repeats)


def time_on_ranks(
    columns: tuple, solve: Callable, repeats: int, warm: bool = True, **options: bool
) -> tuple[float, dict]:
    """From arrays, of which each rank has an even run, to the summary of `solve(graph)` on all ranks."""
    world: World = connect()
    own = [np.array_split(column, world.size)[world.rank] for column in columns]

    def work() -> dict:
        return world.allgather(solve(mpiapp.from_arrays(*own, **options)).summary)[0]

    if warm:
        work()
    return timed(work, repeats)


def _ours(path: str, repeats: int) -> tuple[float, int]:
    *columns, source, sink = stored_problem(path)
    best, summary = time_on_ranks(tuple(columns), lambda graph: mpiapp.mincut(graph, source, sink), repeats)
    return best, summary["flow_value"]


def _race(bench: Bench, name: str, problem: Problem) -> tuple[float, list[str]]:
    """The speed-up over the best peer, and a row of the table."""
    *columns, source, sink = problem
    np.savez(bench.folder / "flow.npz", *columns, np.array([source, sink]))
    (one, alone), (two, value) = (bench.call(_ours, "flow.npz", bench.repeats, ranks=r) for r in (1, 2))
    results, limit = {}, None
    for peer in PEERS:
        try:
            results[peer] = bench.call(_peer, peer, "flow.npz", 1, timeout=limit)
        except subprocess.TimeoutExpired:
            continue
        limit = 2 + 2 * min(time for time, _ in results.values())  # a slower one cannot be the best
    for peer in sorted(results, key=results.__getitem__)[:2]:
        results[peer] = min(results[peer], bench.call(_peer, peer, "flow.npz", bench.repeats))
    require_equal(name, value, alone, *(answer for _, answer in results.values()))
    bests = [min((t for n, (t, _) in results.items() if n.startswith(lib)), default=0) for lib in _LIBRARIES]
    ratio, peers = min(filter(None, bests)) / two, [seconds(best) if best else "slower" for best in bests]
    return ratio, [
        name,
        f"{len(columns[0]):,}",
        *peers,
        seconds(two),
        times(ratio),
        seconds(one),
        times(one / two),
    ]


def cuts(bench: Bench) -> list[Table]:
    table = [["Family", "Arcs", *_LIBRARIES, "mpiapp", "Speed-up", "mpiapp, 1 rank", "2 ranks over 1"]]
    ratios = []
    for family, make in FAMILIES.items():
        seeds = {family: bench.seed}
        if family == "photograph":  # they differ too much for one to stand for all
            seeds = {f"photograph: {name}": seed for seed, name in enumerate(PHOTOGRAPHS)}
        races = [_race(bench, name, make(bench.size, seed)) for name, seed in seeds.items()]
        table += [row for _, row in races]
        ratios.append(geometric_mean(ratio for ratio, _ in races))
    table.append(["geometric mean of the families", *[""] * 5, times(geometric_mean(ratios)), "", ""])
    return [table]


def networks(bench: Bench) -> list[Table]:
    """Networks like users', with their own ids and shuffled.

    $MPIAPP_BENCH_REAL names a folder of real ones.
    """
    table = [["Network", "Arcs", *_LIBRARIES, "mpiapp", "Speed-up", "mpiapp, 1 rank", "2 ranks over 1"]]
    made = ((name, make(bench.size, bench.seed)) for name, make in NETWORKS.items())
    real, ratios = os.environ.get("MPIAPP_BENCH_REAL"), []
    for name, problem in chain(made, real_networks(Path(real)) if real else ()):
        for ratio, row in (
            _race(bench, name, problem),
            _race(bench, f"{name}, shuffled", shuffled(problem, bench.seed)),
        ):
            table.append(row)
            ratios.append(ratio)
    table.append(["geometric mean", *[""] * 5, times(geometric_mean(ratios)), "", ""])
    return [table]


def cut_messages(bench: Bench) -> list[Table]:
    graphs = {
        "rmf-long": bench.graph(".h5", "rmf", frames=bench.count(300)),
        "level": bench.graph(".h5", "level", rows=bench.count(2344)),
    }
    table = [["Graph", "Vertices", "Method", "Supersteps", "MB sent", "Solve"]]
    for name, path in graphs.items():
        values = []
        for method in ("nested", "sharded --partition random"):
            result = bench.once("mincut", path, "--method", *method.split())
            run = result["run"]
            values.append(result["flow_value"])
            counts = [
                f"{run['supersteps']:,}",
                f"{run['bytes_sent'] / 1e6:,.0f}",
                seconds(run["seconds"]["solve"]),
            ]
            table.append([name, f"{result['vertices']:,}", f"`{method}`", *counts])
        require_equal(name, *values)
    return [table]


def cut_memory(bench: Bench) -> list[Table]:
    image, tiny = (bench.graph(".h5", "image", side=side) for side in (bench.count(1415, 2), 8))
    table = [["Run", "Ranks", "Chose", "Peak MB a rank", "Of one rank's", "Most vertices in a subgraph"]]

    def measure(ranks: int, *options: str) -> tuple[dict, int]:
        idle, result = (bench.best("mincut", path, *options, ranks=ranks) for path in (tiny, image))
        return result, max(result["run"]["peak_memory_bytes"]) - max(idle["run"]["peak_memory_bytes"])

    first, whole = measure(1, "--method", "sharded")
    for ranks, options in (
        (1, "--method sharded"),
        (4, "--method sharded"),
        (2, "--method nested"),
        (4, f"--memory-limit {whole // 2 >> 20}M"),
    ):
        result, peak = (first, whole) if ranks == 1 else measure(ranks, *options.split())
        require_equal("the image", first["flow_value"], result["flow_value"])
        stored, largest = mpiapp.load_result(bench.folder / "r.h5"), ""
        if ranks > 1 and "run/subgraphs" in stored.tables:
            largest = f"{stored['run/subgraphs']['vertices'].max(initial=0) / result['vertices']:.0%}"
        shares = [f"{peak / 1e6:,.0f}", f"{peak / whole:.0%}", largest]
        table.append([f"`{options}`", str(ranks), result["run"]["method"], *shares])
    return [table]
