"""The commands that take many cuts of one network."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from mpiapp.api.job import Job
from mpiapp.api.options import PathLike
from mpiapp.api.signatures import Keywords
from mpiapp.api.terminals import files_among
from mpiapp.flow.problem import FlowSettings
from mpiapp.results.result import Result
from mpiapp.shards.answer import Answer

if TYPE_CHECKING:
    from mpiapp.flow.questions.pairs import Pairs


def mincut_pairs(
    graph: Any,
    pairs: Any,
    *,
    method: str = "auto",
    cut: str | None = None,
    kernel: str = "auto",
    undirected: bool = False,
    unit: bool = False,
    output: PathLike | None = None,
    **options: Any,
) -> Result:
    """What `mincut` does with `pairs`, once it has checked its choices."""
    from mpiapp.api.pairs import find_pairs, read_pairs
    from mpiapp.flow.questions.pairs import cut_pairs

    with Job(graph, options, output, inputs=files_among(pairs)) as job:
        job.expect("pairs")
        with job.control.stoppable():
            listed = read_pairs(job.world, pairs, job.reading.get("encoding"))
        graph, job.undirected = job.load_for_cuts(weights=not unit), bool(undirected)
        found, cut = find_pairs(graph, *listed), cut or "smaller"
        asked = {"unit": bool(unit), "cut": cut, "pairs": pairs_digest(found), "undirected": job.undirected}
        job.identify_arcs("pairs", graph, not unit, **asked)
        settings = FlowSettings(job.memory_limit, method, cut, job.options.partition, kernel)
        with job.clock("solve"):
            answer = cut_pairs(
                graph, found, settings, job.control, undirected=job.undirected, unit=bool(unit)
            )
        return job.result(answer)


def globalcut(
    graph: Any,
    *,
    unit: bool = False,
    largest_component: bool = False,
    output: PathLike | None = None,
    **options: Unpack[Keywords],
) -> Result:
    """The weakest point: a least cut of the undirected graph, between any two sides."""
    from mpiapp.flow.questions.globalcut import global_cut

    solve = partial(global_cut, largest=bool(largest_component))
    job = Job(graph, options, output)
    return _undirected(job, "globalcut", solve, unit, largest_component=bool(largest_component))


def cuttree(
    graph: Any, *, unit: bool = False, output: PathLike | None = None, **options: Unpack[Keywords]
) -> Result:
    """A Gomory-Hu tree of the undirected graph, which holds a minimum cut for every two vertices."""
    from mpiapp.flow.questions.cuttree import cut_tree

    return _undirected(Job(graph, options, output), "cuttree", cut_tree, unit)


def _undirected(job: Job, kind: str, solve: Callable[..., Answer], unit: bool, **asked: bool) -> Result:
    with job:
        job.expect(kind)
        graph, job.undirected = job.load_for_cuts(weights=not unit), True
        job.identify_arcs(kind, graph, not unit, unit=bool(unit), undirected=True, **asked)
        settings = FlowSettings(job.memory_limit, partition=job.options.partition)
        with job.clock("solve"):
            answer = solve(graph, settings, job.control, unit=bool(unit))
        return job.result(answer)


def pairs_digest(pairs: "Pairs") -> str:
    """Stands for the pairs in /input and in checkpoints."""
    positions = b"".join(ends.astype("<i8").tobytes() for ends in (pairs.sources, pairs.sinks))
    return hashlib.sha256(positions).hexdigest()[:32]
