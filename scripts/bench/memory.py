"""Measured peaks over --memory-limit, at the tightest limit that each command accepts."""

import json
import re
import sys
from typing import Any

import numpy as np

from mpiapp.api.options import parse_size
from scripts.bench.harness import Bench, Table, launcher

#: Runs a command, and prints its status, its messages and its largest process's peak. This small process
#: stands in between, because a child's peak starts from its parent's.
_MEASURE = """
import json, resource, subprocess, sys
job = subprocess.run(sys.argv[1:], capture_output=True, text=True)
print(json.dumps([job.returncode, job.stderr, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10]))
"""
#: A tree that no rank has room for is not refused, but takes a spread solve for each vertex, which is days
#: for these graphs. So this runs the command, and refuses such a limit.
_ONLY_DEALT = """
import runpy
from mpiapp.budget import refuse_unless_fits
from mpiapp.flow.questions import dealing
dealing.is_dealt = lambda need, settings: refuse_unless_fits(need, settings.memory_limit, "a copy") or True
runpy.run_module("mpiapp", run_name="__main__")
"""
#: The first limit that is tried, and how near the last refused one must be to the one that is accepted.
_FIRST, _NEAR = 40 << 20, 1.12
_SHAPES = ("text", "star", "random")
#: `verify` checks the result of the row before it.
_COMMANDS = (
    "kcore {graph} -o r.h5",
    "kcore {graph} --onion --order -o r.h5",
    "kcore {graph} --weighted -o r.h5",
    "screen {graph} -o r.h5",
    "rings {graph} -o r.h5",
    "extract {graph} --core 1 -o out.csv",
    "densest {graph} -o r.h5",
    "components {graph} -o r.h5",
    "truss {graph} -o r.h5",
    "verify r.h5 {graph}",
    "convert {graph} -o out.csv",
    "match {graph} -o r.h5",
    "verify r.h5 {graph}",
    "mincut {graph} -s {source} -t {sink} --flows -o r.h5",
    "verify r.h5 {graph}",
    "mincut {graph} -s {source} -t {sink} --paths --critical -o r.h5",
    "mincut {graph} --pairs {pairs} -o r.h5",
    "globalcut {graph} --largest-component -o r.h5",
    "cuttree {graph} -o r.h5",
)


def _graph(bench: Bench, shape: str, records: int) -> dict[str, Any]:
    """A weighted graph's file, one of pairs, and two of its vertices. Text ids have 177 bytes."""
    import pyarrow as pa
    from pyarrow import csv

    random = np.random.default_rng(bench.seed)
    ends: Any = random.integers(records // 4, size=(2, 2 * records))
    if shape == "star":
        ends = np.zeros(records, np.int64), np.arange(1, records + 1)
    elif shape == "text":
        ids = pa.array([f"https://example.org/{'x' * 149}{i:08}" for i in range(records // 6)])
        ends = [ids.take(rows) for rows in random.integers(len(ids), size=(2, records // 4))]
    table = pa.table([*ends, random.integers(1, 100, len(ends[0]))], names=["source", "target", "weight"])
    csv.write_csv(table, bench.folder / (name := f"memory-{shape}-{records}.csv"))
    first = table.select([0, 1]).slice(0, 3).rename_columns(["source", "sink"])
    csv.write_csv(first, bench.folder / (pairs := f"pairs-{name}"))
    return {"graph": name, "pairs": pairs, "source": table[0][0], "sink": table[1][0]}


def _run(bench: Bench, line: str, ranks: int, *options: Any) -> tuple[int | None, int]:
    """The need that a refusal names, or None, and the peak."""
    program = ("-c", _ONLY_DEALT) if line.startswith("cuttree") else ("-m", "mpiapp")
    command = [*launcher(ranks), sys.executable, *program, *line.split(), *options]
    status, messages, peak = json.loads(bench.launch([sys.executable, "-S", "-c", _MEASURE, *command])[1])
    need = re.search("needs about (.*?) of memory", messages)
    if status and not need:
        raise SystemExit(f"{line} ended with {status}:\n{messages}")
    return parse_size(need[1]) if need else None, peak


def _tightest(bench: Bench, line: str, ranks: int, idle: int) -> tuple[int, float, float]:
    """That limit, the peak over it, and the highest such ratio of any run on the way, refused or not."""
    refused, limit, ratios, accepted = 0, _FIRST, {}, None
    while True:
        need, peak = _run(bench, line, ranks, "--memory-limit", limit)
        if peak - idle > limit:  # A tight limit may lead to leaner kernels, and compiling does not count.
            need, peak = _run(bench, line, ranks, "--memory-limit", limit)
        ratios[limit] = (peak - idle) / limit
        refused, accepted = (refused, limit) if need is None else (limit, accepted)
        if accepted is None:
            limit = need or limit
        elif not refused or accepted <= _NEAR * refused:
            return accepted, ratios[accepted], max(ratios.values())
        else:  # The boundary is most often near the peak.
            near_peak = ratios[accepted] * accepted
            limit = int(min(max(near_peak, 0.99 * _NEAR * refused), 1.01 * accepted / _NEAR))


def memory(bench: Bench) -> list[Table]:
    columns = [(shape, ranks) for shape in _SHAPES for ranks in (1, 2)]
    graphs = {shape: [_graph(bench, shape, n) for n in (600, bench.count(1_000_000))] for shape in _SHAPES}
    table = [["Command", *(f"{shape}, {ranks}" for shape, ranks in columns), "Worst run"]]
    for row, command in enumerate(_COMMANDS):
        cells, worst = [], 0.0
        for shape, ranks in columns:
            # Each graph has its own result, for `verify`.
            tiny, large = (command.format(**g).replace("r.h5", f"{g['graph']}.h5") for g in graphs[shape])
            # A run that had to compile is no idle process.
            idle = min(_run(bench, tiny, ranks)[1] for _ in range(min(2, bench.repeats)))
            limit, ratio, highest = _tightest(bench, large, ranks, idle)
            cells.append(f"{ratio:.2f} of {limit >> 20}")
            worst = max(worst, highest)
        name = re.sub(r" (-[ost] \S+|\{\w+\}|r\.h5)", "", command)
        label = f"`{name}`" + f" of `{_COMMANDS[row - 1].split()[0]}`" * (name == "verify")
        table.append([label, *cells, f"{worst:.2f}"])
        print(*table[-1], sep=" | ", flush=True)
    return [table]
