"""The commands that peel."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from mpiapp.api.graphs import check_graph_output, write_stream
from mpiapp.api.job import Job
from mpiapp.api.options import PathLike, core_level, require_choice, require_integer
from mpiapp.api.signatures import Keywords
from mpiapp.cores.decompose import Cores, decompose
from mpiapp.cores.features import describe_cores
from mpiapp.cores.kernels import LAYERED, ORDERED, UNORDERED
from mpiapp.cores.shard import DIRECTIONS, CoreShard, shard_for_cores
from mpiapp.errors import InputError
from mpiapp.results.result import Result
from mpiapp.shards.answer import Answer
from mpiapp.shards.fingerprint import simple_fingerprint
from mpiapp.shards.graph import Graph
from mpiapp.shards.subgraph import graph_stream

#: Arcs and vertices. A result keeps a shard of up to so many, and takes its fingerprint only if asked.
_SMALL_SHARD = 1 << 12


def load_shard(
    job: Job,
    kind: str,
    *,
    direction: str | None = None,
    weighted: bool = False,
    for_writing: bool = False,
    **asked: Any,
) -> CoreShard:
    """Read the graph and build its shards. `asked` are the other options that change the answer."""
    if direction is not None:
        require_choice("direction", direction, DIRECTIONS)
    weighted = bool(weighted)
    if kind != "verify":
        ordered = asked.get("onion") or asked.get("order")
        job.expect(kind, weighted=weighted, ordered=ordered, truss=asked.get("truss"))
    graph = job.load(weights=weighted or for_writing, needed="weight" if weighted else "none")
    with job.clock("load"):
        shard = shard_for_cores(
            graph,
            job.control,
            direction=direction,
            weighted=weighted,
            partition=job.options.partition,
            consume=job.owns_graph and not for_writing and not graph.link_types,
            may_gather=kind in ("kcore", "screen", "rings", "extract"),
        )
    asked |= {"direction": direction, "weighted": weighted}
    job.identify(kind, graph, lambda: simple_fingerprint(graph.directory, shard.adjacency), **asked)
    return shard


def peel(
    job: Job, shard: CoreShard, removal_order: int = UNORDERED, thresholds: np.ndarray | None = None
) -> Cores:
    return decompose(shard.adjacency, shard.partition, job.control, removal_order, thresholds)


def finish(job: Job, shard: CoreShard, answer: Answer, **notes: int | str) -> Result:
    """`job.result`, with the shards' sizes and these `notes` in the record of the run."""
    lists = shard.adjacency
    sizes = {"vertices": lists.size, "arcs": len(lists.neighbours), "ghosts": len(lists.ghosts)}
    answer.tables["run/shards"] = {name: np.array([size]) for name, size in sizes.items()}
    answer.run |= {"method": "peel", "partition": shard.partition.name, **notes}
    answer.run["records"] = sum(shard.summary.values()) - shard.summary["vertices"]
    return job.result(answer, identify_now=job.world.any(len(lists.neighbours) + lists.size > _SMALL_SHARD))


def kcore(
    graph: Any,
    *,
    direction: str | None = None,
    weighted: bool = False,
    onion: bool = False,
    order: bool = False,
    output: PathLike | None = None,
    **options: Unpack[Keywords],
) -> Result:
    """The core number of every vertex, and the graph's main features."""
    onion, order = bool(onion), bool(order)
    with Job(graph, options, output) as job:
        shard = load_shard(job, "kcore", direction=direction, weighted=weighted, onion=onion, order=order)
        with job.clock("solve"):
            cores = peel(job, shard, LAYERED if onion else ORDERED if order else UNORDERED)
        job.control.phase("summarising")
        with job.clock("write"):
            answer = describe_cores(shard, cores, onion=onion, order=order)
        return finish(job, shard, answer, **cores.notes)


def densest(graph: Any, *, output: PathLike | None = None, **options: Unpack[Keywords]) -> Result:
    """The largest set of vertices with the most edges a vertex."""
    from mpiapp.analysis.densest import densest_subgraph
    from mpiapp.flow.problem import FlowSettings

    with Job(graph, options, output) as job:
        shard = load_shard(job, "densest")
        with job.clock("solve"):
            cores = peel(job, shard)
            answer = densest_subgraph(shard, cores.core, FlowSettings(job.memory_limit), job.control)
        return finish(job, shard, answer, method="peel and cut", **cores.notes)


def extract(
    graph: Any,
    output: PathLike | None = None,
    *,
    core: float | str | None = None,
    shell: float | str | None = None,
    crust: float | str | None = None,
    corona: float | str | None = None,
    truss: int | str | None = None,
    min_degree: Mapping[str, int] | None = None,
    direction: str | None = None,
    weighted: bool = False,
    unit: bool = False,
    output_format: str | None = None,
    **options: Unpack[Keywords],
) -> Graph | dict[str, Any]:
    """One part of the graph, with its own ids, weights and types: loaded or, given `output`, written.

    `unit` leaves the records' weights and capacities out of the part. `weighted` still peels by them.
    """
    from mpiapp.analysis.extract import members_by_core, type_thresholds

    parts = {"core": core, "shell": shell, "crust": crust, "corona": corona, "truss": truss}
    levels = {part: core_level(part, level) for part, level in parts.items() if level is not None}
    if len(levels) + bool(min_degree) != 1:
        raise InputError("give one of --core, --shell, --crust, --corona, --truss and --min-degree")
    if truss is not None and (weighted or direction is not None):
        raise InputError("--truss counts triangles: it takes neither --weighted nor --direction")
    if min_degree and weighted:
        raise InputError("--min-degree counts neighbours: it takes no --weighted")
    # A threshold and a degree must add up within 32 bits.
    min_degree = {
        name: require_integer("min-degree", k, 0, 2**30 - 1) for name, k in (min_degree or {}).items()
    }
    with Job(graph, options, output) as job:
        if output is not None:
            check_graph_output(job, output, output_format)
            job.like_parts.append(output)
        asked = {"min_degree": sorted(min_degree.items()), "truss": truss is not None or None}
        shard = load_shard(job, "extract", direction=direction, weighted=weighted, for_writing=True, **asked)
        chosen = shard.graph.without_weights() if unit else shard.graph
        with job.clock("solve"):
            if truss is not None:
                from mpiapp.trusses.features import truss_part

                chosen, member = truss_part(shard, chosen, levels["truss"], job.control)
            else:
                if min_degree:
                    member = peel(job, shard, thresholds=type_thresholds(shard, min_degree)).core < 0
                else:
                    member = members_by_core(shard, peel(job, shard), *levels.popitem())
                member = shard.to_directory(member=member)["member"]
        with job.clock("write"):
            stream = graph_stream(chosen, member)
        vertices = job.world.total(np.count_nonzero(member))
        if output is None:
            if not vertices:
                raise InputError(f"{shard.graph.name}: there is no vertex in that part, so it is no graph")
            part = job.load_stream(lambda: stream)
            job.control.finish()
            return part
        written = write_stream(job, stream, output, output_format)
        return job.report(written | {"vertices": vertices}, shard.graph)
