"""No matching is larger than a vertex cover, or heavier than duals that cover each edge's weight."""

from fractions import Fraction

import numpy as np

from mpiapp.control import Control
from mpiapp.flow.problem import FlowSettings
from mpiapp.shards import checks
from mpiapp.shards.answer import Answer
from mpiapp.shards.fixed_point import Scale, reported, without_loss
from mpiapp.shards.graph import Graph
from mpiapp.shards.numbering import positions_of
from mpiapp.shards.ordering import sum_by_key
from mpiapp.shards.searches import reached
from mpiapp.shards.sums import exact_sum, is_infinite
from mpiapp.shards.transfer import sums_at, values_at


def verify_matching(
    graph: Graph, stored: Answer, settings: FlowSettings, control: Control, *, weighted: bool = False
) -> Answer:
    """Raise VerificationError unless `stored` is a maximum matching with its proof. Collective.

    Returns the values and the columns that it has proved.
    """
    world, directory, links = graph.world, graph.directory, graph.links()
    control.phase("checking the matching")
    pairs = {end: checks.stored_ids(directory, stored, "matching", end) for end in ("from", "to")}
    lefts, rights = positions_of(directory, pairs["from"], 0), positions_of(directory, pairs["to"], 1)
    world.reserve(32 * len(lefts) + 8 * len(directory), "checking the matching")
    rights = checks.lined_up(world, rights, len(lefts), "/matching/to")
    checks.require_of_rows(world, (lefts >= 0) & (rights >= 0), "row {} of /matching names an unknown vertex")
    uses = sums_at(world, graph.vertices, np.concatenate([lefts, rights]))
    checks.require_of_vertices(directory, uses <= 1, "vertex {} is matched more than once")
    before = max([-1, *world.allgather(int(lefts.max(initial=-1)))[: world.rank]])
    checks.require_of_rows(world, np.diff(lefts, prepend=before) > 0, "row {} of /matching is out of order")

    # Position 0 is a left vertex, so it is no left vertex's mate.
    mate = sums_at(world, graph.vertices, lefts, rights)
    paired = values_at(world, graph.vertices, mate, links.tails) == links.heads
    adjacent = (mate == 0) | (sums_at(world, graph.vertices, links.tails[paired]) > 0)
    checks.require_of_vertices(
        directory, adjacent, "vertex {} has no edge to the vertex that it is matched to"
    )

    size = world.total(len(lefts))
    edges = world.total(len(sum_by_key(world, [links.tails, links.heads])[0]))
    summary = checks.require_summary(stored, vertices=graph.vertices, edges=edges, matching_size=size)
    if weighted:
        proof = _require_duals(graph, stored, paired)
    else:
        proof = _require_cover(graph, stored, paired, uses == 0, settings, control)
    return Answer(summary | proof.summary, {"vertices": {}, "matching": pairs} | proof.tables)


def require_single_use(graph: Graph) -> None:
    """A matching answers no question in which a vertex may be used more than once, or never. Collective."""
    graph.require_vertex_capacities()
    if (limits := graph.directory.capacities) is not None:
        fault = "vertex {} has a capacity other than 1, which a matching cannot honour"
        checks.require_of_vertices(graph.directory, (limits == 1) | is_infinite(limits), fault)


def _require_cover(
    graph: Graph,
    stored: Answer,
    paired: np.ndarray,
    free: np.ndarray,
    settings: FlowSettings,
    control: Control,
) -> Answer:
    """`paired` marks the records of matched pairs, and `free` the vertices that have no mate."""
    world, directory, links = graph.world, graph.directory, graph.links()
    cover = checks.stored_column(stored, "vertices", "cover", np.bool_)
    left_in, right_in = (values_at(world, graph.vertices, cover, end) for end in (links.tails, links.heads))
    complete = sums_at(world, graph.vertices, links.tails[~(left_in | right_in)]) == 0
    checks.require_of_vertices(directory, complete, "an edge of left vertex {} has no end in the cover")
    count, size = world.total(np.count_nonzero(cover)), stored.summary["matching_size"]
    checks.require(world, count == size, f"the cover has {count} vertices, but the matching has {size} pairs")

    # Of all smallest covers, it is the one with a left vertex only where no other will do.
    world.reserve(8 * len(links) + 4 * len(directory), "checking the cover")
    right = directory.sides() == 1
    tails, heads = np.where(paired, links.tails, links.heads), np.where(paired, links.heads, links.tails)
    forced = reached(world, graph.vertices, tails, heads, free & right, settings.memory_limit, control)
    checks.require_of_vertices(directory, cover == (forced != right), "the cover is wrong at vertex {}")
    return Answer({}, {"vertices": {"cover": cover}})


def _require_duals(graph: Graph, stored: Answer, paired: np.ndarray) -> Answer:
    world, directory, links = graph.world, graph.directory, graph.links()
    graph.require_weights()
    world.reserve(9 * len(links), "checking the duals")
    given = np.ones(len(links), np.int64) if links.weights is None else links.weights
    checks.require(world, not is_infinite(given).any(), "an edge has infinite weight")
    records, scale = without_loss(world, given) or (given, Scale())
    column = checks.stored_column(stored, "run/duals", "dual", records.dtype)
    dual = checks.lined_up(world, column, len(directory), "/run/duals/dual")
    checks.require_of_vertices(
        directory, (dual >= 0) & np.isfinite(dual), "the dual of vertex {} is negative or not finite"
    )

    lefts, rights, weights = sum_by_key(world, [links.tails, links.heads], records)
    fits = scale.places is None or exact_sum(world, weights) == exact_sum(world, records)
    checks.require(world, fits, "a pair's weight overflows")
    slack = 0.0 if scale.places is not None else checks.TOLERANCE / 4
    if slack:
        weights = weights * (1 - slack)
    left_dual, right_dual = (values_at(world, graph.vertices, dual, end) for end in (lefts, rights))
    world.reserve(9 * len(lefts), "checking the duals")
    covered = sums_at(world, graph.vertices, lefts[weights - left_dual > right_dual]) == 0
    checks.require_of_vertices(
        directory, covered, "an edge of left vertex {} weighs more than its ends' duals"
    )

    weight = exact_sum(world, records[paired])
    tight = exact_sum(world, dual) <= weight * (1 + 2 * Fraction(slack))
    checks.require(
        world, tight, "the duals add up to more than the matching weighs: it is not proved heaviest"
    )
    number, _ = reported(weight / 10 ** (scale.places or 0), scale, given.dtype) or ("too large to store", "")
    return Answer(checks.require_summary(stored, matching_weight=number), {"run/duals": {"dual": dual}})
