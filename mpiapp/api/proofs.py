"""A proof for each kind of result. Each returns the graph, and the answer as far as it has proved that."""

import numpy as np

from mpiapp.api.cores import load_shard, peel
from mpiapp.api.questions import pairs_digest
from mpiapp.api.verification import Verification
from mpiapp.cores.features import describe_cores
from mpiapp.cores.kernels import LAYERED, ORDERED
from mpiapp.cores.shard import CoreShard
from mpiapp.cores.verify import prove_cores, prove_layers, prove_order
from mpiapp.errors import VerificationError
from mpiapp.flow.problem import FlowSettings
from mpiapp.shards.answer import Answer
from mpiapp.shards.checks import require_equal, require_of_vertices, stored_column
from mpiapp.shards.graph import Graph


def _prove_peeled(job: Verification) -> tuple[Graph, Answer]:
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
        job.require_claimed(graph, proven)
        if asked.get("order"):
            proven.tables["vertices"]["order"] = order = stored_column(claimed, "vertices", "order", np.int64)
            prove_order(shard, cores.core, shard.from_directory(order))
    return graph, proven


def _prove_flowed(job: Verification) -> tuple[Graph, Answer]:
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
    job.identify_arcs("verify", graph, weighted, result=job.claim)
    claimed = job.read_claims(graph)
    settings = job.flow_settings()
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


def _prove_rings(job: Verification) -> tuple[Graph, Answer]:
    """The stored members give the figures, and a new search the members."""
    from mpiapp.analysis.rings.describe import describe_rings
    from mpiapp.analysis.rings.groups import Market
    from mpiapp.analysis.rings.search import find_rings

    asked = job.stored.input
    shard = load_shard(job, "verify", weighted=asked["weighted"], result=job.claim)
    graph = shard.graph
    claimed = job.read_claims(graph)

    def compare(labels: np.ndarray) -> Answer:
        proven = describe_rings(shard, market, labels, asked.get("top"))
        job.require_claimed(graph, proven)
        return proven

    with job.clock("solve"):
        market, ring = Market.of(shard.adjacency), stored_column(claimed, "vertices", "ring", np.int64)
        fault = "vertex {!r} is in a ring that there cannot be"
        require_of_vertices(graph.directory, (ring >= 0) & (ring <= graph.vertices), fault)
        compare(shard.from_directory(ring).astype(np.int32) - 1)
        return graph, compare(find_rings(market, shard.partition, job.control)[0])


def _prove_groups(job: Verification) -> tuple[Graph, Answer]:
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
        job.require_claimed(graph, proven)
    return graph, proven


def _prove_trusses(job: Verification, shard: CoreShard) -> Answer:
    """A new peel only supplies the witness. Its numbers are proven, and the file must agree with them."""
    from mpiapp.trusses.decompose import decompose
    from mpiapp.trusses.edges import edge_table
    from mpiapp.trusses.features import describe_trusses
    from mpiapp.trusses.verify import prove_trusses

    edges = edge_table(shard)
    removals = decompose(edges, job.control)[0]
    triangles = prove_trusses(shard.graph.directory, edges, removals.times, job.control)
    return describe_trusses(shard, edges, removals.trusses(), triangles)


def _prove_question(job: Verification) -> tuple[Graph, Answer]:
    """Of pairs, a global cut or a cut tree."""
    from mpiapp.flow.questions.cuttree_proof import verify_tree
    from mpiapp.flow.questions.globalcut_proof import verify_global_cut

    kind, asked = job.stored.kind, job.stored.input
    graph, unit = job.load_for_cuts(weights=True), asked["unit"]
    job.identify_arcs("verify", graph, not unit, unit=bool(unit), result=job.claim)
    claimed = job.read_claims(graph)
    settings = job.flow_settings()
    with job.clock("solve"):
        if kind == "cuttree":
            return graph, verify_tree(graph, claimed, settings, job.control, unit)
        if kind == "globalcut":
            largest = asked["largest_component"]
            return graph, verify_global_cut(graph, claimed, settings, job.control, unit=unit, largest=largest)
        return graph, _prove_pairs(job, graph, claimed, settings)


def _prove_pairs(job: Verification, graph: Graph, claimed: Answer, settings: FlowSettings) -> Answer:
    from mpiapp.flow.questions.naming import stored_positions
    from mpiapp.flow.questions.pairs import Pairs, cut_pairs

    sources, sinks = stored_positions(graph, claimed, "pairs", "source", "sink")
    pairs = Pairs(sources, sinks, "row {} of /pairs".format)
    if pairs_digest(pairs) != job.stored.input["pairs"] or not len(sources) or (sources == sinks).any():
        raise VerificationError("/pairs does not list the pairs that /input asks for")
    flags = {name: job.stored.input[name] for name in ("undirected", "unit")}
    proven = cut_pairs(graph, pairs, settings, job.control, proves=True, **flags)
    require_equal(job.world, claimed, proven)
    return proven


PROOFS = {
    **dict.fromkeys(("kcore", "screen", "densest"), _prove_peeled),
    **dict.fromkeys(("mincut", "match"), _prove_flowed),
    "rings": _prove_rings,
    **dict.fromkeys(("components", "truss"), _prove_groups),
    **dict.fromkeys(("pairs", "globalcut", "cuttree"), _prove_question),
}
