"""The commands that look for fraud."""

import math
from typing import Any, Unpack

import numpy as np

from mpiapp.api.cores import finish, load_shard, peel
from mpiapp.api.graphs import check_graph_output, write_stream
from mpiapp.api.job import Job
from mpiapp.api.options import PathLike, require_choice
from mpiapp.api.signatures import Keywords
from mpiapp.errors import InputError
from mpiapp.results.listing import take_listing
from mpiapp.results.result import Result
from mpiapp.shards.answer import Answer
from mpiapp.shards.checks import require_equal, require_of_vertices, stored_column
from mpiapp.shards.graph import Graph
from mpiapp.shards.subgraph import graph_stream

_RULES = ("neighbours", "limit")
_USUAL_FACTOR = 2.0


def _limit_factor(rule: str | None, factor: float | None) -> float | None:
    """None stands for the neighbours rule."""
    if rule is not None:
        require_choice("rule", rule, _RULES)
    if factor is None:
        return _USUAL_FACTOR if rule == "limit" else None
    if rule == "neighbours":
        raise InputError("--factor belongs to --rule limit; the neighbours rule has none")
    if not 0 < factor < math.inf:
        raise InputError(f"--factor must be a number above 0, not {factor}")
    return float(factor)


def screen(
    graph: Any,
    *,
    rule: str | None = None,
    factor: float | None = None,
    cleaned: PathLike | None = None,
    unit: bool = False,
    output: PathLike | None = None,
    **options: Unpack[Keywords],
) -> Result:
    """Flag vertices whose neighbours are peeled far too early. A flag is a lead, not a verdict.

    `rule="limit"`, which a `factor` implies, flags degrees over `factor` (2) times the limit degree instead.
    `unit` leaves the records' weights and capacities out of the `cleaned` graph.
    """
    from mpiapp.analysis.screen import screen_cores, unsuspected

    factor = _limit_factor(rule, factor)
    job = Job(graph, options, output, cleaned)
    with job.control:
        if cleaned is not None:
            check_graph_output(job, cleaned, None)
        rule = "neighbours" if factor is None else None
        shard = load_shard(job, "screen", for_writing=cleaned is not None, rule=rule, factor=factor)
        with job.clock("solve"):
            cores = peel(job, shard)
        job.control.phase("summarising")
        with job.clock("write"):
            answer = screen_cores(shard, cores, factor)
        if cleaned is not None:
            kept = unsuspected(shard, answer.tables["vertices"]["flagged"], with_neighbours=rule is None)
            stream = graph_stream(shard.graph.without_weights() if unit else shard.graph, kept)
            written = write_stream(job, stream, cleaned, None)
            records = job.world.total(sum(map(len, shard.graph.blocks)))
            removed = records - written["records"]
            notes = [f"--cleaned removed {removed:,} of {records:,} records", *written["notes"]]
            answer.run |= {"also_wrote": written["files"], "records_removed": removed, "notes": notes}
        return finish(job, shard, answer, **cores.notes)


def rings(
    graph: Any,
    *,
    top: int | None = None,
    weighted: bool = False,
    output: PathLike | None = None,
    **options: Unpack[Keywords],
) -> Result:
    """Disjoint groups that are far denser than their members' degrees explain, best first.

    `top` keeps only so many. With `weighted`, degrees and densities are of the edges' weights.
    """
    from mpiapp.analysis.rings.describe import describe_rings
    from mpiapp.analysis.rings.groups import Market
    from mpiapp.analysis.rings.search import find_rings

    if top is not None:
        if not (1 <= top < 1 << 31 and top == int(top)):
            raise InputError(f"--top counts rings: it takes an integer from 1, not {top}")
        top = int(top)
    job = Job(graph, options, output)
    with job.control:
        shard = load_shard(job, "rings", weighted=weighted, top=top)
        with job.clock("solve"):
            market = Market.of(shard.adjacency)
            labels, ordinary = find_rings(market, shard.partition, job.control)
        job.control.phase("summarising")
        with job.clock("write"):
            answer = describe_rings(shard, market, labels, top)
        if ordinary:
            answer.run["notes"] = [
                f"close groups are usual in this graph; {ordinary:,} lesser ones are left out"
            ]
        return finish(job, shard, answer, method="peel and settle")


def prove_rings(job: Any) -> tuple[Graph, Answer]:
    """For `verify`, whose job this is. The stored members give the figures, and a new search the members."""
    from mpiapp.analysis.rings.describe import describe_rings
    from mpiapp.analysis.rings.groups import Market
    from mpiapp.analysis.rings.search import find_rings

    asked = job.stored.input
    shard = load_shard(job, "verify", weighted=asked["weighted"], result=job.claim)
    graph = shard.graph
    claimed = job.read_claims(graph)

    def compare(labels: np.ndarray) -> Answer:
        proven = describe_rings(shard, market, labels, asked.get("top"))
        of_the_graph = Answer(dict(proven.summary), proven.tables)
        take_listing(of_the_graph, graph)
        require_equal(job.world, claimed, of_the_graph, ids=graph.directory.ids)
        return proven

    with job.clock("solve"):
        market, ring = Market.of(shard.adjacency), stored_column(claimed, "vertices", "ring", np.int64)
        fault = "vertex {!r} is in a ring that there cannot be"
        require_of_vertices(graph.directory, (ring >= 0) & (ring <= graph.vertices), fault)
        compare(shard.from_directory(ring).astype(np.int32) - 1)
        return graph, compare(find_rings(market, shard.partition, job.control)[0])
