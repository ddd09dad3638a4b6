"""Proving a stored result: the same graph, a proof of the answer, and every other value recomputed."""

import tempfile
from functools import partial
from typing import Any

import numpy as np

from mpiapp.answer import Answer
from mpiapp.api.cores import load_shard, peel
from mpiapp.api.job import Job, paths_of
from mpiapp.api.options import PathLike
from mpiapp.bsp import World, connect
from mpiapp.cores.features import describe_cores
from mpiapp.cores.kernels import LAYERED, ORDERED
from mpiapp.cores.verify import prove_cores, prove_layers, prove_order
from mpiapp.errors import InputError, VerificationError
from mpiapp.flow.problem import FlowSettings
from mpiapp.results.compare import read_answer, require_equal
from mpiapp.results.origin import earlier_options, named_files
from mpiapp.results.result import Result
from mpiapp.results.stored import StoredResult
from mpiapp.shards.fingerprint import arc_fingerprint
from mpiapp.shards.graph import Graph


def verify(result: PathLike | Result, graph: Any, **options: Any) -> dict[str, Any]:
    """Prove the result right for the graph and return a summary, or raise VerificationError.

    Terminals and options, input options included, come from the result unless they are given again.
    """
    if isinstance(result, Result):
        with tempfile.TemporaryDirectory() as folder:  # only rank 0 opens the file
            result.save(path := result.world.broadcast(f"{folder}/result.h5"))
            return verify(path, graph, **options)
    world: World = graph.world if isinstance(graph, Graph) else connect(options.get("comm"))
    stored = world.on_root(lambda: StoredResult(result))
    if not isinstance(graph, Graph):
        earlier = world.on_root(lambda: _as_before(stored, paths_of(graph)))
        options = earlier | {name: value for name, value in options.items() if value is not None}
    job = Job(graph, options, inputs=[stored.path])
    try:
        if stored.kind in ("kcore", "screen", "densest"):
            _verify_peeled(job, stored)
        elif stored.kind in ("mincut", "match"):
            _verify_flowed(job, stored)
        else:
            raise InputError(f"{stored.path}: results of kind {stored.kind!r} need a newer mpiapp")
    except VerificationError as error:
        raise VerificationError(f"{stored.path} is wrong: {error}") from None
    return job.report({"verified": True, "kind": stored.kind})


def _as_before(stored: StoredResult, files: list[str]) -> dict[str, Any]:
    table = next(iter(named_files(stored, "vertex_table")), stored.run.get("vertex_table") or None)
    return earlier_options(stored, files) | {"vertices": table}


def _claim(stored: StoredResult) -> str:
    """What is being proven, so that a checkpoint of another result's proof is refused."""
    return repr((stored.kind, sorted(stored.input.items()), sorted(stored.summary.items())))


def _claimed(job: Job, stored: StoredResult, graph: Graph) -> Answer:
    """The stored answer, once it is known to be about this graph's vertices."""
    if job.identity()["fingerprint"] != stored.input.get("fingerprint"):
        raise VerificationError(f"its fingerprint is not that of {graph.name}: it is of another graph")
    job.control.phase("verifying")
    claimed = read_answer(job.world, stored, graph.vertices)
    require_equal(job.world, claimed, Answer({}, {"vertices": graph.directory.columns()}))
    return claimed


def _column(claimed: Answer, name: str, dtype: type) -> np.ndarray:
    column = claimed.tables["vertices"].get(name)
    if not isinstance(column, np.ndarray) or column.dtype != dtype:
        raise VerificationError(f"/vertices/{name} is missing, or of the wrong type")
    return column


def _verify_peeled(job: Job, stored: StoredResult) -> None:
    """A new peel only supplies the witness. Its cores are proven, and the file must then agree with them."""
    asked = stored.input
    direction, weighted = asked.get("direction"), asked.get("weighted", False)
    shard = load_shard(job, "verify", direction=direction, weighted=weighted, result=_claim(stored))
    claimed, onion = _claimed(job, stored, shard.graph), asked.get("onion", False)
    for option, column in (("onion", "layer"), ("order", "order")):
        if column in claimed.tables["vertices"] and not asked.get(option):
            raise VerificationError(f"it has /vertices/{column}, but /input does not ask for --{option}")
    with job.clock("solve"):
        cores = peel(job, shard, LAYERED if onion else ORDERED)
        job.control.phase("verifying")
        prove_cores(shard, cores)
        if stored.kind == "densest":
            from mpiapp.analysis.densest import prove_densest

            member = shard.from_directory(_column(claimed, "member", np.bool_))
            proven = prove_densest(shard, cores.core, member, FlowSettings(job.memory_limit), job.control)
        else:
            proven = describe_cores(shard, cores, onion=onion)
        if stored.kind == "screen":
            from mpiapp.analysis.screen import screen_cores

            proven = screen_cores(shard.graph, proven, asked["factor"])
        if onion:
            prove_layers(shard, cores.core, shard.from_directory(proven.tables["vertices"]["layer"]))
        _allow_other_listing(proven, claimed, stored)
        require_equal(job.world, claimed, proven, names=shard.graph.directory.ids)
        if asked.get("order"):
            prove_order(shard, cores.core, shard.from_directory(_column(claimed, "order", np.int64)))


def _allow_other_listing(proven: Answer, claimed: Answer, stored: StoredResult) -> None:
    """One simple graph may be listed with other loops and repeats, such as with each edge both ways."""
    counts = ("edges", "loops_dropped", "duplicates_merged")
    records = stored.run.get("records")
    if sum(claimed.summary.get(n, 0) for n in counts) == records != sum(proven.summary[n] for n in counts):
        del proven.summary["loops_dropped"], proven.summary["duplicates_merged"]
        proven.tables.pop("core_links", None)


def _verify_flowed(job: Job, stored: StoredResult) -> None:
    from mpiapp.flow.verify import verify_cut, verify_matching

    asked, matching = stored.input, stored.kind == "match"
    weighted = asked["weighted"] if matching else not asked["unit"]
    undirected = asked.get("undirected", False)
    graph = job.load(weights=weighted, bipartite=matching)
    fingerprint = partial(arc_fingerprint, graph, weighted=weighted, undirected=undirected)
    job.identify("verify", graph, fingerprint, result=_claim(stored))
    claimed = _claimed(job, stored, graph)
    settings = FlowSettings(
        job.memory_limit, cut=asked.get("cut", "near-sink"), partition=job.options.partition
    )
    with job.clock("solve"):
        if matching:
            verify_matching(graph, claimed, settings, job.control, weighted=weighted)
        else:
            terminals = asked["sources"], asked["sinks"]
            verify_cut(
                graph, claimed, *terminals, settings, job.control, undirected=undirected, unit=not weighted
            )
