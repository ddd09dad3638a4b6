"""Run commands under rising limits until each is accepted, and print every run's limit and measured peak.

Each limit is just above what the refused step asked for, so the last one is nearly the tightest there is.
"""

import gc
import json
import re
import sys
from pathlib import Path

import numpy as np

import mpiapp
from mpiapp import budget
from mpiapp.api.options import parse_size
from mpiapp.bsp import connect
from mpiapp.bsp.machine import peak_memory

FIRST_LIMIT = 36 << 20


def write_graphs(folder, scale):
    import pyarrow as pa
    from pyarrow import parquet

    random, ids = np.random.default_rng(1), pa.array([f"{'x' * 169}{i:08}" for i in range(scale // 8)])
    shapes = {
        "star": [np.zeros(scale, np.int64), np.arange(1, scale + 1)],
        "random": list(random.integers(scale // 4, size=(2, 3 * scale // 2))),
        "text": [ids.take(rows) for rows in random.integers(len(ids), size=(2, 2 * len(ids)))],
    }
    for shape, ends in shapes.items():
        weights = random.integers(1, 100, len(ends[0]))
        table = pa.table([*ends, weights], names=["source", "target", "weight"])
        parquet.write_table(table, folder / f"{shape}.parquet", row_group_size=len(table) // 8)


COMMANDS = {
    "text kcore": lambda graph, **o: mpiapp.kcore(graph, output=graph.with_suffix(".h5"), **o),
    "text verify": lambda graph, **o: mpiapp.verify(graph.with_suffix(".h5"), graph, **o),
    "star onion": lambda graph, **o: mpiapp.kcore(graph, onion=True, order=True, output="r.h5", **o),
    "random rings": lambda graph, **o: mpiapp.rings(graph, **o),
    "random flows": lambda graph, **o: mpiapp.mincut(graph, 0, 1, flows=True, **o),
}


def attempt(world, command, graph, limit):
    """The refusal, if any, and the most that a rank has added."""
    gc.collect()
    budget._return_freed_memory()
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from what is resident.
    idle, refusal = peak_memory(), None
    try:
        command(graph, memory_limit=limit)
    except budget.OverBudget as error:
        refusal = error.need, parse_size(re.search("needs about (.*) of memory", str(error))[1])
    return refusal, world.maximum(peak_memory() - idle)


def main(folder):
    world, found = connect(), {}
    for name, command in COMMANDS.items():
        shape, limit, found[name] = name.split()[0], FIRST_LIMIT, []
        command(graph := folder / f"{shape}.parquet")  # Kernels and libraries are no part of a peak.
        while limit:
            refusal, peak = attempt(world, command, graph, limit)
            found[name].append({"limit": limit, "peak": peak, "named": refusal and refusal[1]})
            limit = refusal and int(max(1.02 * refusal[0], 1.25 * limit))
    if world.is_root:
        print(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
