"""Getting graphs in and out."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Unpack

from mpiapp.api.job import Job
from mpiapp.api.options import PathLike, RunOptions
from mpiapp.api.signatures import Keywords, RunKeywords
from mpiapp.bsp import connect
from mpiapp.disk.files import check_outside
from mpiapp.edges.chunks import EdgeStream
from mpiapp.shards.graph import Graph
from mpiapp.shards.replicas import once
from mpiapp.shards.subgraph import graph_stream

#: These functions have no work to save. With a checkpoint, the time limit would wait for some.
_NO_CHECKPOINT = {"checkpoint": None}


def read(source: Any, *more: PathLike, **options: Unpack[Keywords]) -> Graph:
    """Load files (paths, or a list of them), or a SciPy, NetworkX, igraph, Arrow, pandas or Polars object.

    Every rank passes the same paths, or its own part of an object (or None). Takes the input options.
    """
    with Job([source, *more] if more else source, options | _NO_CHECKPOINT) as job:
        return job.load(weights=True)


def from_arrays(
    tails: Any,
    heads: Any,
    weights: Any = None,
    *,
    link_types: Any = None,
    bipartite: bool = False,
    undirected: bool = False,
    parts: bool = False,
    **options: Unpack[RunKeywords],
) -> Graph:
    """A graph of the edges that all ranks pass, each its own part, which may be empty.

    Arrays that are the same on every rank are one graph, counted once, unless `parts` is true.
    The graph refers to `weights` without copying it: leave that array unchanged while the graph is in use.
    """
    from mpiapp.edges.objects import array_stream

    extras = {"link_types": link_types, "bipartite": bipartite, "undirected": undirected}

    def open_stream() -> EdgeStream:
        stream = array_stream(job.world, tails, heads, weights, **extras)
        return stream if parts else once(job.world, stream)

    with Job(None, options | _NO_CHECKPOINT) as job:
        return job.load_stream(open_stream)


def check_graph_output(job: Job, output: PathLike, output_format: str | None) -> None:
    from mpiapp.edges import writers

    job.world.on_root(lambda: writers.output_format(output, output_format))


def write_stream(
    job: Job, stream: EdgeStream, output: PathLike, output_format: str | None, **extras: Any
) -> dict:
    from mpiapp.edges import writers

    job.world.on_root(lambda: check_outside(output, stream.reading.folders))
    job.control.phase("writing")
    others = [path for path in job.outputs if path != os.fspath(output)]  # a side table must spare these too
    stream = replace(stream, chunks=job.control.watching(stream.chunks), files=(*stream.files, *others))
    with job.clock("write"), job.control.stoppable():
        return writers.write_graph(job.world, stream, output, format=output_format, **extras)


def convert(
    graph: Any,
    output: PathLike,
    *,
    output_format: str | None = None,
    renumber: bool = False,
    unit: bool = False,
    **options: Unpack[Keywords],
) -> dict[str, Any]:
    """Write the graph in the format that the output's extension names. Returns a summary.

    `unit` leaves the records' weights and capacities out.
    """
    with Job(graph, options | _NO_CHECKPOINT, None, output) as job:
        check_graph_output(job, output, output_format)
        loaded = job.load(weights=not unit)
        stream = graph_stream(loaded.without_weights() if unit else loaded)
        written = write_stream(job, stream, output, output_format, renumbered_ok=renumber)
        return job.report({"vertices": loaded.vertices} | written, loaded)


def generate(
    family: str,
    output: PathLike | None = None,
    *,
    seed: int = 1,
    truth: PathLike | None = None,
    output_format: str | None = None,
    **options: Any,
) -> Graph | dict[str, Any]:
    """A synthetic graph, the same at any rank count: loaded or, given `output`, written and summarised.

    The options are the family's parameters, and the run options. What a family plants is listed in the CSV
    file `truth`, by default NAME.truth.csv beside the output.
    """
    from mpiapp.edges import generators, writers

    running = {option.name: options.pop(option.name, None) for option in fields(RunOptions)}
    planted = connect(running["comm"]).on_root(lambda: generators.ground_truth(family, seed=seed, **options))
    with Job(None, running | _NO_CHECKPOINT, None, output, truth) as job:
        stream = generators.generate(job.world, family, seed=seed, **options)
        beside = planted if truth is None else None
        written = None if output is None else write_stream(job, stream, output, output_format, truth=beside)
        named = [] if planted is None or truth is None else [os.fspath(truth)]
        for path in named:
            writers.plain_table(job.world, Path(path), planted or {}).commit()
        if written is None:
            return job.load_stream(lambda: stream)
        return job.report(written | {"files": written["files"] + named})
