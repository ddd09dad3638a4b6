"""The commands that look for fraud."""

import math
from typing import Any, Unpack

from mpiapp.api.cores import finish, load_shard, peel
from mpiapp.api.graphs import check_graph_output, write_stream
from mpiapp.api.job import Job
from mpiapp.api.options import PathLike, require_choice, require_integer
from mpiapp.api.signatures import Keywords
from mpiapp.errors import InputError
from mpiapp.results.result import Result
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
    with Job(graph, options, output, cleaned) as job:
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

    top = None if top is None else require_integer("top", top, 1)
    with Job(graph, options, output) as job:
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
