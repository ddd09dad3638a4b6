"""The record of a run, for /run: supersteps, traffic, ranks and versions."""

import sys
import time
from typing import Any

import numpy as np

from mpiapp.api.pauses import Pauses
from mpiapp.bsp import World
from mpiapp.bsp.machine import host_name, peak_memory
from mpiapp.results.listing import edge_files
from mpiapp.shards.answer import Table
from mpiapp.shards.graph import Graph
from mpiapp.version import VERSION


class Traffic:
    """What this rank sent while solving, and in which superstep."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.bytes_sent = 0
        #: The clock and the bytes sent so far: as solving began, and at the end of each superstep.
        self.marks = np.zeros((1, 2))

    def begin(self) -> None:
        del self._world.superstep_log[:]
        self._world.superstep_log.extend((time.perf_counter(), self._world.bytes_sent))

    def end(self) -> None:
        self.marks = np.array(self._world.superstep_log).reshape(-1, 2)
        self.bytes_sent = self._world.bytes_sent - int(self.marks[0, 1])

    def totals(self) -> dict[str, int]:
        return {"supersteps": len(self.marks) - 1, "bytes_sent": self._world.total(self.bytes_sent)}


def describe_run(
    world: World, traffic: Traffic, graph: Graph, pauses: Pauses, memory_limit: int
) -> tuple[dict[str, Any], dict[str, Table]]:
    """The values and the tables of /run, but for its times. Collective."""
    steps = traffic.marks[1:] - traffic.marks[:-1]
    sent = steps[:, 1].astype(np.int64)
    rows = slice(None if world.is_root else 0)
    supersteps = {
        "seconds": steps[rows, 0].copy(),
        "bytes_sent": world.reduce(sent.copy())[rows],
        "heaviest_rank_bytes": world.reduce(sent, "max")[rows],
    }
    ranks = {"bytes_sent": np.array([traffic.bytes_sent]), "peak_memory_bytes": np.array([peak_memory()])}
    loaded = filter(None, map(sys.modules.get, ("numpy", "numba", "h5py", "mpi4py")))
    libraries = [f"{library.__name__} {library.__version__}" for library in loaded]
    run = {
        "ranks": world.size,
        **traffic.totals(),
        "hosts": sorted(set(world.allgather(host_name()))),
        "graph": graph.name,
        "files": edge_files(graph),
        "folders": list(graph.reading.folders),
        "vertex_table": graph.read_options.get("vertices", ""),
        "memory_limit": memory_limit,
        "resumed": pauses.resumed,
        "checkpoints": pauses.checkpoints,
        "checkpoint_seconds": pauses.checkpoint_seconds,
        "finished": time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime()),
        "versions": [f"mpiapp {VERSION}", f"python {sys.version.split()[0]}", *libraries],
    }
    return world.broadcast(run), {"run/supersteps": supersteps, "run/ranks": ranks}
