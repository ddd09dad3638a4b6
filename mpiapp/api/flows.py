"""The commands that push flow."""

import json
import os
import zlib
from functools import partial
from typing import Any

from mpiapp.api.job import Job
from mpiapp.api.options import PathLike, require_choice
from mpiapp.api.terminals import Terminals, terminal_ids
from mpiapp.disk.files import replacing
from mpiapp.flow.problem import FlowSettings
from mpiapp.results.result import Result
from mpiapp.shards.fingerprint import arc_fingerprint


def mincut(
    graph: Any,
    source: Terminals = None,
    sink: Terminals = None,
    *,
    method: str = "auto",
    cut: str = "near-sink",
    kernel: str = "auto",
    flows: bool = False,
    undirected: bool = False,
    unit: bool = False,
    trace: PathLike | None = None,
    output: PathLike | None = None,
    **options: Any,
) -> Result:
    """The minimum cut between sources and sinks: each one id or several, by default the file's own."""
    from mpiapp.flow.mincut import minimum_cut
    from mpiapp.flow.plan import KERNELS

    require_choice("method", method, ("auto", "nested", "sharded"))
    require_choice("cut", cut, ("near-sink", "near-source"))
    require_choice("kernel", kernel, ("auto", *KERNELS))
    job = Job(graph, options, output, trace)
    with job.control:
        graph = job.load(weights=not unit).for_cuts()
        sources, sinks = terminal_ids(graph, source, "source"), terminal_ids(graph, sink, "sink")
        job.undirected = bool(undirected)
        flags = {"flows": bool(flows), "undirected": job.undirected, "unit": bool(unit)}
        fingerprint = partial(arc_fingerprint, graph, weighted=not unit, undirected=job.undirected)
        job.identify("mincut", graph, fingerprint, cut=cut, sources=sources, sinks=sinks, **flags)
        settings = FlowSettings(
            job.memory_limit, method, cut, job.options.partition, kernel, trace is not None
        )
        with job.clock("solve"):
            answer, snapshots = minimum_cut(graph, sources, sinks, settings, job.control, **flags)
        if trace is not None:
            answer.run["trace_crc32"] = job.world.on_root(lambda: _write_json(trace, snapshots))
            answer.run |= {"trace": os.path.abspath(trace), "also_wrote": [os.fspath(trace)]}
        return job.result(answer)


def _write_json(path: PathLike, value: Any) -> int:
    """Returns the file's CRC-32, by which a report can tell it from a later run's."""
    with replacing(path) as temporary:
        temporary.write_bytes(text := json.dumps(value).encode())
    return zlib.crc32(text)


def match(graph: Any, *, weighted: bool = False, output: PathLike | None = None, **options: Any) -> Result:
    """A maximum matching between the first column's ids and the second's, by size or by weight."""
    from mpiapp.matching import maximum_matching

    job, weighted = Job(graph, options, output), bool(weighted)
    with job.control:
        graph = job.load(weights=weighted, bipartite=True)
        job.identify("match", graph, lambda: arc_fingerprint(graph, weighted=weighted), weighted=weighted)
        settings = FlowSettings(job.memory_limit, partition=job.options.partition)
        with job.clock("solve"):
            answer = maximum_matching(graph, settings, job.control, weighted=weighted)
        return job.result(answer)
