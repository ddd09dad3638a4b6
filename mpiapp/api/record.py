"""The record of a run, for /run: supersteps, traffic, ranks and versions."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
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
        #: A row for each superstep: its seconds, and the bytes sent in it.
        self.steps = np.empty((0, 2))

    @contextmanager
    def measuring(self) -> Iterator[None]:
        world = self._world
        del world.superstep_log[:]
        first = time.perf_counter(), world.bytes_sent
        yield
        self.steps = np.diff(np.array(world.superstep_log).reshape(-1, 2), axis=0, prepend=[first])
        self.bytes_sent = world.bytes_sent - first[1]

    def totals(self) -> dict[str, int]:
        return {"supersteps": len(self.steps), "bytes_sent": self._world.total(self.bytes_sent)}


def describe_run(
    world: World, traffic: Traffic, graph: Graph, pauses: Pauses, memory_limit: int
) -> tuple[dict[str, Any], dict[str, Table]]:
    """The values and the tables of /run, but for its times. Collective."""
    sent = traffic.steps[:, 1].astype(np.int64)
    rows = slice(None if world.is_root else 0)
    supersteps = {
        "seconds": traffic.steps[rows, 0].copy(),
        "bytes_sent": world.reduce(sent.copy())[rows],
        "heaviest_rank_bytes": world.reduce(sent, "max")[rows],
    }
    ranks = {"bytes_sent": np.array([traffic.bytes_sent]), "peak_memory_bytes": np.array([peak_memory()])}
    libraries = [f"{name} {sys.modules[name].__version__}" for name in ("numpy", "numba", "h5py", "mpi4py")]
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
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": [f"mpiapp {VERSION}", f"python {sys.version.split()[0]}", *libraries],
    }
    return world.broadcast(run), {"run/supersteps": supersteps, "run/ranks": ranks}
