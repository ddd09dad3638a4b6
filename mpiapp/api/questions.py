"""The commands that take many cuts of one network, and their proofs."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from mpiapp.api.job import Job
from mpiapp.api.options import PathLike
from mpiapp.api.signatures import Keywords
from mpiapp.errors import VerificationError
from mpiapp.flow.problem import FlowSettings
from mpiapp.results.result import Result
from mpiapp.shards.answer import Answer
from mpiapp.shards.checks import require_equal
from mpiapp.shards.fingerprint import arc_fingerprint
from mpiapp.shards.graph import Graph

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

    job = Job(
        graph, options, output, inputs=[os.fspath(pairs)] if isinstance(pairs, str | os.PathLike) else []
    )
    job.expect("pairs")
    with job.control:
        with job.control.stoppable():
            listed = read_pairs(job.world, pairs, job.reading.get("encoding"))
        graph, job.undirected = job.load_for_cuts(weights=not unit), bool(undirected)
        found, cut = find_pairs(graph, *listed), cut or "smaller"
        _identify(job, "pairs", graph, unit, cut=cut, pairs=_digest(found), undirected=job.undirected)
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
    with job.control:
        job.expect(kind)
        graph, job.undirected = job.load_for_cuts(weights=not unit), True
        _identify(job, kind, graph, unit, undirected=True, **asked)
        settings = FlowSettings(job.memory_limit, partition=job.options.partition)
        with job.clock("solve"):
            answer = solve(graph, settings, job.control, unit=bool(unit))
        return job.result(answer)


def _identify(job: Job, kind: str, graph: Graph, unit: bool, **asked: Any) -> None:
    fingerprint = partial(arc_fingerprint, graph, weighted=not unit, undirected=job.undirected)
    job.identify(kind, graph, fingerprint, unit=bool(unit), **asked)


def _digest(pairs: "Pairs") -> str:
    """Stands for the pairs in /input and in checkpoints."""
    positions = b"".join(ends.astype("<i8").tobytes() for ends in (pairs.sources, pairs.sinks))
    return hashlib.sha256(positions).hexdigest()[:32]


def prove_question(job: Any) -> tuple[Graph, Answer]:
    """For `verify`, whose job this is: the graph, and what is proved of pairs, a global cut or a cut tree."""
    from mpiapp.flow.questions.cuttree_proof import verify_tree
    from mpiapp.flow.questions.globalcut_proof import verify_global_cut

    kind, asked = job.stored.kind, job.stored.input
    graph, unit = job.load_for_cuts(weights=True), asked["unit"]
    _identify(job, "verify", graph, unit, result=job.claim)
    claimed = job.read_claims(graph)
    settings = FlowSettings(
        job.memory_limit, cut=asked.get("cut", "near-sink"), partition=job.options.partition
    )
    with job.clock("solve"):
        if kind == "cuttree":
            return graph, verify_tree(graph, claimed, settings, job.control, unit)
        if kind == "globalcut":
            largest = asked["largest_component"]
            return graph, verify_global_cut(graph, claimed, settings, job.control, unit=unit, largest=largest)
        return graph, _prove_pairs(job, graph, claimed, settings)


def _prove_pairs(job: Any, graph: Graph, claimed: Answer, settings: FlowSettings) -> Answer:
    from mpiapp.flow.questions.naming import stored_positions
    from mpiapp.flow.questions.pairs import Pairs, cut_pairs

    sources, sinks = stored_positions(graph, claimed, "pairs", "source", "sink")
    pairs = Pairs(sources, sinks, "row {} of /pairs".format)
    if _digest(pairs) != job.stored.input["pairs"] or not len(sources) or (sources == sinks).any():
        raise VerificationError("/pairs does not list the pairs that /input asks for")
    flags = {name: job.stored.input[name] for name in ("undirected", "unit")}
    proven = cut_pairs(graph, pairs, settings, job.control, proves=True, **flags)
    require_equal(job.world, claimed, proven)
    return proven
