"""The commands that push flow."""

import json
import os
import zlib
from typing import Any, Unpack

from mpiapp.api.job import Job
from mpiapp.api.options import PathLike, require_choice
from mpiapp.api.signatures import Keywords
from mpiapp.api.terminals import Listed, Terminals, all_terminals, files_among, read_terminals
from mpiapp.disk.files import replacing
from mpiapp.errors import InputError
from mpiapp.flow.network import for_vertex_cut
from mpiapp.flow.problem import FlowSettings
from mpiapp.results.result import Result


def mincut(
    graph: Any,
    source: Terminals = None,
    sink: Terminals = None,
    *,
    sources: Listed = None,
    sinks: Listed = None,
    vertex_cut: bool = False,
    paths: bool = False,
    critical: bool = False,
    pairs: Any = None,
    method: str = "auto",
    cut: str | None = None,
    kernel: str = "auto",
    flows: bool = False,
    undirected: bool = False,
    unit: bool = False,
    trace: PathLike | None = None,
    output: PathLike | None = None,
    **options: Unpack[Keywords],
) -> Result:
    """The minimum cut between sources and sinks: each one id or several, by default the file's own.

    `sources` and `sinks` add more: each is a file with an id a line, or a list of ids.
    """
    from mpiapp.flow.mincut import minimum_cut
    from mpiapp.flow.plan import KERNELS

    require_choice("method", method, ("auto", "nested", "sharded"))
    require_choice("cut", "near-sink" if cut is None else cut, ("near-sink", "near-source"))
    require_choice("kernel", kernel, ("auto", *KERNELS))
    if pairs is not None:
        from mpiapp.api.questions import mincut_pairs

        single = {
            "source": source,
            "sink": sink,
            "sources": sources,
            "sinks": sinks,
            "vertex-cut": vertex_cut,
            "paths": paths,
            "critical": critical,
            "flows": flows,
            "trace": trace,
        }
        if given := [name for name, value in single.items() if value is not None and value is not False]:
            raise InputError(f"--{given[0]} is for one cut, and cannot go with --pairs")
        return mincut_pairs(
            graph,
            pairs,
            method=method,
            cut=cut,
            kernel=kernel,
            undirected=undirected,
            unit=unit,
            output=output,
            **options,
        )
    cut = cut or "near-sink"
    with Job(graph, options, output, trace, inputs=files_among(sources, sinks)) as job:
        job.expect("mincut", flows=flows or paths or critical)
        listed = read_terminals(job, sources, sinks)
        graph = job.load_for_cuts(weights=not (unit or vertex_cut))
        starts, ends = all_terminals(graph, (source, sink), listed)
        job.undirected, weighted = bool(undirected), bool(vertex_cut or not unit)
        if vertex_cut and unit and graph.directory.capacities is not None:
            raise InputError(
                "with --vertex-cut a vertex costs its capacity: leave out --unit, or those capacities"
            )
        if vertex_cut:
            graph = for_vertex_cut(graph, starts, ends)
        flags = {"flows": bool(flows), "undirected": job.undirected, "unit": not weighted}
        # A result names these only if they were asked for, so that it stays what release 0.1.0 wrote.
        flags |= {name: True for name, wanted in (("paths", paths), ("critical", critical)) if wanted}
        asked = {"cut": cut, "sources": starts, "sinks": ends, "vertex_cut": bool(vertex_cut) or None}
        job.identify_arcs("mincut", graph, weighted, **asked, **flags)
        settings = FlowSettings(
            job.memory_limit, method, cut, job.options.partition, kernel, trace is not None
        )
        with job.clock("solve"):
            answer, snapshots = minimum_cut(graph, starts, ends, settings, job.control, **flags)
        if trace is not None:
            answer.run["trace_crc32"] = job.world.on_root(lambda: _write_json(trace, snapshots))
            answer.run |= {"trace": os.path.abspath(trace), "also_wrote": [os.fspath(trace)]}
        return job.result(answer)


def _write_json(path: PathLike, value: Any) -> int:
    """Returns the file's CRC-32, by which a report can tell it from a later run's."""
    with replacing(path) as temporary:
        temporary.write_bytes(text := json.dumps(value).encode())
    return zlib.crc32(text)


def match(
    graph: Any, *, weighted: bool = False, output: PathLike | None = None, **options: Unpack[Keywords]
) -> Result:
    """A maximum matching between the first column's ids and the second's, by size or by weight."""
    from mpiapp.matching import maximum_matching

    weighted = bool(weighted)
    with Job(graph, options, output) as job:
        job.expect("match", weighted=weighted)
        graph = job.load(weights=weighted, bipartite=True)
        job.identify_arcs("match", graph, weighted, weighted=weighted)
        settings = FlowSettings(job.memory_limit, partition=job.options.partition)
        with job.clock("solve"):
            answer = maximum_matching(graph, settings, job.control, weighted=weighted)
        return job.result(answer)
