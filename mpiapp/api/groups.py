"""The commands that find components and trusses."""

from typing import Any, Unpack

from mpiapp.api.cores import finish, load_shard
from mpiapp.api.job import Job
from mpiapp.api.options import PathLike, require_integer
from mpiapp.api.signatures import Keywords
from mpiapp.results.result import Result


def components(
    graph: Any, *, max_degree: int | None = None, output: PathLike | None = None, **options: Unpack[Keywords]
) -> Result:
    """Connected components, ignoring direction.

    A vertex of more than `max_degree` neighbours joins nothing.
    """
    from mpiapp.analysis.components import find_components

    max_degree = None if max_degree is None else require_integer("max-degree", max_degree, 0)
    with Job(graph, options, output) as job:
        shard = load_shard(job, "components", max_degree=max_degree)
        with job.clock("solve"):
            answer = find_components(shard, max_degree, job.control)
        return finish(job, shard, answer, method="union-find")


def truss(graph: Any, *, output: PathLike | None = None, **options: Unpack[Keywords]) -> Result:
    """The truss number of every edge: how deep it lies among triangles."""
    from mpiapp.trusses.decompose import decompose
    from mpiapp.trusses.edges import edge_table
    from mpiapp.trusses.features import describe_trusses

    with Job(graph, options, output) as job:
        shard = load_shard(job, "truss")
        with job.clock("load"):
            edges = edge_table(shard)
        with job.clock("solve"):
            removals, method = decompose(edges, job.control)
        job.control.phase("summarising")
        with job.clock("write"):
            answer = describe_trusses(shard, edges, removals.trusses(), removals.triangles or 0)
        return finish(job, shard, answer, method=method)
