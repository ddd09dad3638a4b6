"""The commands that find components and trusses, and their proofs."""

from typing import Any, Unpack

import numpy as np

from mpiapp.api.cores import finish, load_shard
from mpiapp.api.job import Job
from mpiapp.api.options import PathLike
from mpiapp.api.signatures import Keywords
from mpiapp.cores.shard import CoreShard
from mpiapp.errors import InputError
from mpiapp.results.listing import take_listing
from mpiapp.results.result import Result
from mpiapp.shards.answer import Answer
from mpiapp.shards.checks import require_equal, stored_column
from mpiapp.shards.graph import Graph


def components(
    graph: Any, *, max_degree: int | None = None, output: PathLike | None = None, **options: Unpack[Keywords]
) -> Result:
    """Connected components, ignoring direction.

    A vertex of more than `max_degree` neighbours joins nothing.
    """
    from mpiapp.analysis.components import find_components

    if max_degree is not None:
        if not (0 <= max_degree < 1 << 31 and max_degree == int(max_degree)):
            raise InputError(f"--max-degree counts neighbours: it takes an integer from 0, not {max_degree}")
        max_degree = int(max_degree)
    job = Job(graph, options, output)
    with job.control:
        shard = load_shard(job, "components", max_degree=max_degree)
        with job.clock("solve"):
            answer = find_components(shard, max_degree, job.control)
        return finish(job, shard, answer, method="union-find")


def truss(graph: Any, *, output: PathLike | None = None, **options: Unpack[Keywords]) -> Result:
    """The truss number of every edge: how deep it lies among triangles."""
    from mpiapp.trusses.decompose import decompose
    from mpiapp.trusses.edges import edge_table
    from mpiapp.trusses.features import describe_trusses

    job = Job(graph, options, output)
    with job.control:
        shard = load_shard(job, "truss")
        with job.clock("load"):
            edges = edge_table(shard)
        with job.clock("solve"):
            removals, method = decompose(edges, job.control)
        job.control.phase("summarising")
        with job.clock("write"):
            answer = describe_trusses(shard, edges, removals.trusses(), removals.triangles or 0)
        return finish(job, shard, answer, method=method)


def prove_groups(job: Any) -> tuple[Graph, Answer]:
    """For `verify`, whose job this is: the graph, and what is proved of its components or trusses."""
    shard = load_shard(job, "verify", result=job.claim)
    graph = shard.graph
    claimed = job.read_claims(graph)
    with job.clock("solve"):
        if job.stored.kind == "truss":
            proven = _prove_trusses(job, shard)
        else:
            from mpiapp.analysis.components import prove_components

            component = stored_column(claimed, "vertices", "component", np.int64)
            max_degree = job.stored.input.get("max_degree")
            proven = prove_components(shard, max_degree, component, job.memory_limit, job.control)
        of_the_graph = Answer(dict(proven.summary), proven.tables)
        take_listing(of_the_graph, graph)
        require_equal(job.world, claimed, of_the_graph, ids=graph.directory.ids)
    return graph, proven


def _prove_trusses(job: Job, shard: CoreShard) -> Answer:
    """A new peel only supplies the witness.

    Its numbers are proven, and the file must then agree with them.
    """
    from mpiapp.trusses.decompose import decompose
    from mpiapp.trusses.edges import edge_table
    from mpiapp.trusses.features import describe_trusses
    from mpiapp.trusses.verify import prove_trusses

    edges = edge_table(shard)
    removals = decompose(edges, job.control)[0]
    triangles = prove_trusses(shard.graph.directory, edges, removals.times, job.control)
    return describe_trusses(shard, edges, removals.trusses(), triangles)
