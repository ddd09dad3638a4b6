"""Proving a stored result: the same graph, a proof of the answer, and every other value recomputed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Unpack

import numpy as np

from mpiapp.api.cores import load_shard, peel
from mpiapp.api.findings import prove_rings
from mpiapp.api.groups import prove_groups
from mpiapp.api.job import Job
from mpiapp.api.live import saved_for_now
from mpiapp.api.options import PathLike, paths_of
from mpiapp.api.questions import prove_question
from mpiapp.api.signatures import Keywords
from mpiapp.bsp import World, connect
from mpiapp.cores.features import describe_cores
from mpiapp.cores.kernels import LAYERED, ORDERED
from mpiapp.cores.verify import prove_cores, prove_layers, prove_order
from mpiapp.errors import InputError, VerificationError
from mpiapp.flow.problem import FlowSettings
from mpiapp.results.claims import read_answer
from mpiapp.results.form import require_form
from mpiapp.results.listing import set_aside, take_listing, unused_options
from mpiapp.results.origin import earlier_options, misread, named_files, run_paths
from mpiapp.results.result import Result
from mpiapp.results.stored import StoredResult
from mpiapp.shards.answer import Answer
from mpiapp.shards.checks import require_equal, require_nothing_else, stored_column
from mpiapp.shards.fingerprint import arc_fingerprint
from mpiapp.shards.graph import Graph

#: What no short proof can show, so that it is only found again.
_RECOMPUTED = {"globalcut": "that no cut is less", "rings": "who is in a ring, and that there is no other"}


def verify(result: PathLike | Result, graph: Any, **options: Unpack[Keywords]) -> dict[str, Any]:
    """Prove the result right for the graph and return a summary, or raise VerificationError.

    Terminals and options, input options included, come from the result unless they are given again. The
    summary's `unproved` names what only the run's own input could show, such as its count of repeats.
    """
    if isinstance(result, Result):
        with saved_for_now(result) as path:
            return verify(path, graph, **options | {"comm": options.get("comm") or result.world.comm})
    world: World = graph.world if isinstance(graph, Graph) else connect(options.get("comm"))
    stored = world.on_root(lambda: StoredResult(result, despite_damage=True))
    with _naming(stored):
        world.on_root(lambda: require_form(stored))
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        if not isinstance(graph, Graph):
            given = world.on_root(lambda: _as_before(stored, graph)) | given
            if not world.any(given["vertices"] is not None):
                given |= dict.fromkeys(("vertex_id_column", "vertex_type_column"))
        proof = _Proof(graph, given, stored)
        with proof.control:
            graph, proven = _PROOFS.get(stored.kind, _prove_peeled)(proof)
            unproved = proof.account_for_the_rest(graph, proven)
            if stored.damage:
                raise VerificationError(f"no wrong value was found, but {stored.damage}")
            verdict = {"verified": True, "kind": stored.kind, "unproved": unproved}
            if stored.kind in _RECOMPUTED:
                verdict["recomputed"] = _RECOMPUTED[stored.kind]
            return proof.report(verdict, graph)


@contextmanager
def _naming(stored: StoredResult) -> Iterator[None]:
    """Name the result in a verdict. A damaged one is wrong, whatever else its damage leads to."""
    try:
        yield
    except VerificationError as error:
        raise VerificationError(f"{stored.path} is wrong: {error}") from None
    except InputError as error:
        if stored.damage:
            raise VerificationError(f"{stored.path} is wrong: {stored.damage}. Also: {error}") from None
        raise


def _as_before(stored: StoredResult, source: Any) -> dict[str, Any]:
    tables = named_files(stored, "vertex_table") or run_paths(stored, "vertex_table")
    options = earlier_options(stored, files := paths_of(source)) | {"vertices": next(iter(tables), None)}
    if files:
        return options
    from mpiapp.edges.objects import unused_options

    return options | dict.fromkeys(("format", *unused_options(source)))


class _Proof(Job):
    """The job of proving one stored result."""

    def __init__(self, source: Any, options: dict[str, Any], stored: StoredResult) -> None:
        super().__init__(source, options, inputs=[stored.path])
        self.stored, self.undirected = stored, bool(stored.input.get("undirected"))
        self.expect(
            stored.kind, verify=True, weighted=stored.input.get("weighted"), flows=stored.input.get("flows")
        )
        #: What is being proven, so that a checkpoint of another result's proof is refused.
        self.claim = repr((stored.kind, sorted(stored.input.items()), sorted(stored.summary.items())))

    def load(self, *, weights: bool, bipartite: bool = False, needed: str = "weight") -> Graph:
        """All that the input holds, whatever is needed: the solver may have left out too much."""
        try:
            return super().load(weights=True, bipartite=bipartite, needed=needed if weights else "none")
        except InputError as error:
            files = paths_of(self.source)
            if self.stored.is_old and self.world.on_root(lambda: all(map(os.path.exists, files))):
                raise InputError(misread(self.stored, f"refused: {error}")) from None
            raise

    @contextmanager
    def comparing_readings(self, graph: Graph) -> Iterator[None]:
        """For checks that fail if the run took the input to mean something else."""
        try:
            yield
        except VerificationError as error:
            if not self.stored.is_old:
                raise
            capacities = "; vertex capacities" * (graph.directory.capacities is not None)
            now = f"read as: {graph.reading.line(self.undirected)}{capacities}"
            raise VerificationError(f"{error}. {misread(self.stored, now)}") from None

    def read_claims(self, graph: Graph) -> Answer:
        """The stored answer, once it is known to be about this graph's vertices."""
        with self.comparing_readings(graph):
            if self.identity()["fingerprint"] != self.stored.input["fingerprint"]:
                raise VerificationError(
                    f"its fingerprint is not that of {graph.name}: it is of another graph"
                )
        self.control.phase("verifying")
        self.claimed = read_answer(self.world, self.stored, graph.vertices)
        require_equal(self.world, self.claimed, Answer({}, {"vertices": graph.directory.columns()}))
        return self.claimed

    def account_for_the_rest(self, graph: Graph, proven: Answer) -> list[str]:
        """Refuse whatever is claimed and not in `proven`. Returns what this input cannot show."""
        stored, claimed = self.stored, self.claimed
        left_out = graph.reading.left_out.items()
        proven.summary |= {name: n for name, n in left_out if name in claimed.summary or not stored.is_old}
        proven.tables["vertices"] = graph.directory.columns() | proven.tables["vertices"]
        listings = take_listing(claimed, graph), take_listing(proven, graph)
        require_nothing_else(claimed, proven)
        unproved = set_aside(*listings, stored, graph)
        with self.comparing_readings(graph):
            require_equal(self.world, *listings)
            require_nothing_else(*listings)
        return unproved + unused_options(stored, graph)


def _prove_peeled(job: _Proof) -> tuple[Graph, Answer]:
    """A new peel only supplies the witness. Its cores are proven, and the file must then agree with them."""
    kind, asked = job.stored.kind, job.stored.input
    direction, onion = asked.get("direction"), asked.get("onion", False)
    shard = load_shard(job, "verify", direction=direction, weighted=asked["weighted"], result=job.claim)
    graph = shard.graph
    claimed = job.read_claims(graph)
    with job.clock("solve"):
        cores = peel(job, shard, LAYERED if onion else ORDERED)
        job.control.phase("verifying")
        prove_cores(shard, cores)
        if kind == "densest":
            from mpiapp.analysis.densest import prove_densest

            member = shard.from_directory(stored_column(claimed, "vertices", "member", np.bool_))
            proven = prove_densest(shard, cores.core, member, FlowSettings(job.memory_limit), job.control)
        elif kind == "screen":
            from mpiapp.analysis.screen import screen_cores

            proven = screen_cores(shard, cores, asked.get("factor"))
            with job.comparing_readings(graph):
                if "type" in proven.tables["limits"] and "type" not in claimed.tables.get("limits", ["type"]):
                    raise VerificationError("it has one limit degree, where each side or type has its own")
        else:
            proven = describe_cores(shard, cores, onion=onion)
        if onion:
            prove_layers(shard, cores.core, shard.from_directory(proven.tables["vertices"]["layer"]))
        of_the_graph = Answer(dict(proven.summary), dict(proven.tables))
        take_listing(of_the_graph, graph)
        require_equal(job.world, claimed, of_the_graph, ids=graph.directory.ids)
        if asked.get("order"):
            proven.tables["vertices"]["order"] = order = stored_column(claimed, "vertices", "order", np.int64)
            prove_order(shard, cores.core, shard.from_directory(order))
    return graph, proven


def _prove_flowed(job: _Proof) -> tuple[Graph, Answer]:
    from mpiapp.flow.network import for_vertex_cut
    from mpiapp.flow.verify import fitting_the_graph, verify_cut
    from mpiapp.matching.verify import require_single_use, verify_matching

    asked, matching = job.stored.input, job.stored.kind == "match"
    weighted = asked["weighted"] if matching else not asked["unit"]
    graph = job.load(weights=True, bipartite=matching)
    graph = graph if matching else graph.for_cuts()
    if asked.get("vertex_cut"):
        with fitting_the_graph():
            graph = for_vertex_cut(graph, asked["sources"], asked["sinks"])
    fingerprint = partial(arc_fingerprint, graph, weighted=weighted, undirected=job.undirected)
    job.identify("verify", graph, fingerprint, result=job.claim)
    claimed = job.read_claims(graph)
    settings = FlowSettings(
        job.memory_limit, cut=asked.get("cut", "near-sink"), partition=job.options.partition
    )
    with job.clock("solve"):
        if matching:
            with job.comparing_readings(graph):
                require_single_use(graph)
            return graph, verify_matching(graph, claimed, settings, job.control, weighted=weighted)
        if asked["flows"] != ("flows" in claimed.tables):
            unasked = "it has /flows, but /input does not ask for --flows"
            raise VerificationError("/flows is missing" if asked["flows"] else unasked)
        sources, sinks = asked["sources"], asked["sinks"]
        flags = {name: bool(asked.get(name)) for name in ("undirected", "paths", "critical")}
        flags["unit"] = not weighted
        return graph, verify_cut(graph, claimed, sources, sinks, settings, job.control, **flags)


_PROOFS = dict.fromkeys(("mincut", "match"), _prove_flowed)
_PROOFS |= dict.fromkeys(("pairs", "globalcut", "cuttree"), prove_question)
_PROOFS |= dict.fromkeys(("components", "truss"), prove_groups)
_PROOFS["rings"] = prove_rings
