"""What the methods of a cut save or cost: nested subgraphs, and shards in time, supersteps and memory."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import mpiapp
from scripts.bench.cuts import store_problem, stored_problem, take_turns
from scripts.bench.flow import FAMILIES, NETWORKS
from scripts.bench.harness import Bench, Table, require_equal, seconds, times
from scripts.bench.networks import Problem, dimacs, shuffled

_MAKERS = FAMILIES | NETWORKS
#: Thresholds under which no plan has a subgraph, on two ranks.
_WHOLE = {"SURROUNDED_SHARE": -1, "LOCAL_SHARE": -1}


def cut_nested(bench: Bench) -> list[Table]:
    table = [["Network", "Method", "Plan", "Largest subgraph", "Whole graph", "Nested", "Saves"]]
    for name, method in (
        *((name, "auto") for name in ("two small vertices", "image-2d", "image-3d")),
        *((name, "nested") for name in ("rmf-long", "level", "mesh, corners")),
    ):
        store_problem(bench.folder / "flow.npz", _MAKERS[name](bench.size, bench.seed))
        settings = [(_WHOLE, {}), ({}, {"method": method, "output": "nested.h5"})]
        settings.insert(1, ({}, {"method": method}))
        (whole, _), (nested, summary), _ = bench.call(
            take_turns, "flow.npz", settings, bench.repeats, ranks=2
        )
        subgraphs = mpiapp.load_result(bench.folder / "nested.h5")["run/subgraphs"]
        largest = subgraphs["vertices"][subgraphs["decided"] > 0].max() / summary["vertices"]
        spent = [seconds(whole), seconds(nested), f"{1 - nested / whole:.0%}"]
        table.append([name, f"`{method}`", summary["run"]["plan"], f"{largest:.0%}", *spent])
    return [table]


def _spread_networks(bench: Bench) -> Iterator[tuple[str, Problem]]:
    for name in ("image-2d", "photograph", "scribbles", "mesh, sides", "mesh, corners", "unit grid"):
        yield name, _MAKERS[name](bench.size, bench.seed)
    real = os.environ.get("MPIAPP_BENCH_REAL")
    for path in sorted(Path(real).glob("road*.max.zst")) if real else ():
        yield path.name.split(".")[0], dimacs(path)


def _write_graph(path: str) -> None:
    mpiapp.convert(mpiapp.from_arrays(*stored_problem("flow.npz")[:3]), path)


def cut_shards(bench: Bench) -> list[Table]:
    """Shuffled ids. A peak is measured above that of the same command on a tiny graph."""
    speed = [["Network", "Default", "`sharded`", "Ratio", "Supersteps", "MB sent"]]
    memory = [["Network", "One rank, MB", "Limit", "Plan on four ranks", "Peak", "Supersteps"]]
    twice = replace(bench, repeats=1).best  # the first run may compile
    tiny = bench.graph(".h5", "image", side=8)
    idle = {
        ranks: max(bench.best("mincut", tiny, ranks=ranks)["run"]["peak_memory_bytes"]) for ranks in (1, 4)
    }
    for name, problem in _spread_networks(bench):
        store_problem(bench.folder / "flow.npz", problem := shuffled(problem, bench.seed))
        settings = [({}, {}), ({}, {"method": "sharded"})]
        (default, _), (spent, summary) = bench.call(take_turns, "flow.npz", settings, bench.repeats, ranks=2)
        counts = [f"{summary['run']['supersteps']:,}", f"{summary['run']['bytes_sent'] / 1e6:,.0f}"]
        speed.append([name, seconds(default), seconds(spent), times(spent / default), *counts])

        bench.call(_write_graph, "shuffled.h5")
        line = "mincut", "shuffled.h5", "-s", problem[3], "-t", problem[4]
        need = max(twice(*line, ranks=1)["run"]["peak_memory_bytes"]) - idle[1]
        try:
            result = twice(*line, "--memory-limit", limit := need // 2, ranks=4)
        except SystemExit as refusal:
            if "raise --memory-limit" not in str(refusal):
                raise
            result = twice(*line, "--memory-limit", limit := need * 6 // 10, ranks=4)
        require_equal(name, summary["flow_value"], result["flow_value"])
        run = result["run"]
        sizes = (f"{size / 1e6:,.0f}" for size in (need, limit, max(run["peak_memory_bytes"]) - idle[4]))
        memory.append([name, next(sizes), next(sizes), run["plan"], next(sizes), f"{run['supersteps']:,}"])
        print(*speed[-1], *memory[-1][1:], sep=" | ", flush=True)
    return [speed, memory]
