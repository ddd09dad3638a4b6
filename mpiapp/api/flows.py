"""The commands that push flow."""

import json
import os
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
    from mpiapp.flow.residual.graph import ALGORITHMS

    require_choice("method", method, ("auto", "nested", "sharded"))
    require_choice("cut", cut, ("near-sink", "near-source"))
    require_choice("kernel", kernel, ("auto", *ALGORITHMS))
    job = Job(graph, options, output, trace)
    with job.control:
        graph = job.load(weights=not unit).for_cuts()
        sources, sinks = terminal_ids(graph, source, "source"), terminal_ids(graph, sink, "sink")
        asked = {
            "cut": cut,
            "flows": flows,
            "undirected": undirected,
            "unit": unit,
            "sources": sources,
            "sinks": sinks,
        }
        job.identify(
            "mincut", graph, lambda: arc_fingerprint(graph, weighted=not unit, undirected=undirected), **asked
        )
        settings = FlowSettings(
            job.memory_limit, method, cut, job.options.partition, kernel, trace is not None
        )
        with job.clock("solve"):
            answer, snapshots = minimum_cut(
                graph, sources, sinks, settings, job.control, undirected=undirected, unit=unit, flows=flows
            )
        if trace is not None:
            job.world.on_root(lambda: _write_json(trace, snapshots))
            answer.run |= {"trace": os.path.abspath(trace), "also_wrote": [os.fspath(trace)]}
        return job.result(answer)


def _write_json(path: PathLike, value: Any) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(value))


def match(graph: Any, *, weighted: bool = False, output: PathLike | None = None, **options: Any) -> Result:
    """A maximum matching between the first column's ids and the second's, by size or by weight."""
    from mpiapp.matching import maximum_matching

    job = Job(graph, options, output)
    with job.control:
        graph = job.load(weights=weighted, bipartite=True)
        job.identify("match", graph, lambda: arc_fingerprint(graph, weighted=weighted), weighted=weighted)
        settings = FlowSettings(job.memory_limit, partition=job.options.partition)
        with job.clock("solve"):
            answer = maximum_matching(graph, settings, job.control, weighted=weighted)
        return job.result(answer)
