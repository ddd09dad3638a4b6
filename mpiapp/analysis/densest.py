"""The densest subgraph: the largest set of vertices with the most edges a vertex.

Cores prune the graph first. Removing a vertex with fewer neighbours than the density would raise it. So if
some subgraph has density d, every densest subgraph lies in the ceil(d)-core.

Minimum cuts settle what is left (Goldberg, "Finding a maximum density subgraph", 1984). For a trial density
p/q, each edge shares a load of 2q between its ends, with an arc from each end for its share. A vertex's
supply is its load less 2p. However the loads were shared, a cut with source side S then costs a constant
less 2 (q edges(S) - p |S|). The density of the best S is the next trial, as in Dinkelbach's method.

The proof is a sharing too: if no vertex gets more than d of the edges, no set is denser than d.
"""

import math
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.cores.features import shells
from mpiapp.cores.highlights import drawing
from mpiapp.cores.shard import CoreShard
from mpiapp.flow.capacities.scaling import solve_integers
from mpiapp.flow.problem import FlowProblem, FlowSettings
from mpiapp.shards.answer import Answer
from mpiapp.shards.checks import require
from mpiapp.shards.ordering import number_members
from mpiapp.shards.searches import reached
from mpiapp.shards.sums import integer_sum
from mpiapp.shards.transfer import arcs_from, own_vertices, respread, sums_at, values_at

#: Below this density edges always start shared in halves. Any other start leaves
#: supplies that, in a long and thin graph, have to move very far.
SPARSE = 4
#: This begins the names of the cuts' checkpoint stages. It is never "cut": stored stages of that name number
#: the vertices in the order of ranks that are not known, so they must be left unread.
_STAGE = "pruned"


class SimpleGraph(NamedTuple):
    """Each undirected edge is given once, on any rank. Columns by vertex are spread in blocks."""

    world: World
    vertices: int
    tails: np.ndarray
    heads: np.ndarray

    def induced(self, member: np.ndarray, memory_limit: int) -> "SimpleGraph":
        """The same vertices, with only the edges between members."""
        rows = arcs_from(*self, member, memory_limit, staying=True)
        self.world.reserve(8 * len(rows), "the densest subgraph")
        return self._replace(tails=self.tails.take(rows), heads=self.heads.take(rows))


def _prune(shard: CoreShard, kept: np.ndarray) -> SimpleGraph:
    """The subgraph on the vertices that are `kept`, a bool for each vertex of this rank's directory.

    They are numbered from 0 in order of position, so that a checkpoint fits any ranks and partition.
    """
    world, lists = shard.graph.world, shard.adjacency
    numbers = lists.with_ghosts(shard.from_directory(number_members(world, kept)))
    inner = lists.induced(shard.from_directory(kept))
    world.reserve(20 * len(inner.neighbours) + 8 * lists.size, "pruning the graph")
    tails, heads = np.repeat(numbers[: lists.size], np.diff(inner.offsets)), numbers.take(inner.neighbours)
    # Both ends list an edge. Their parity says which keeps it, so that the ranks keep even shares.
    once = np.flatnonzero((tails < heads) != ((tails ^ heads) & 1 == 1))
    return SimpleGraph(world, world.total(kept.sum()), tails.take(once), heads.take(once))


def _network(graph: SimpleGraph, density: Fraction) -> tuple[FlowProblem, bool]:
    """The network for a trial density, and whether each edge starts shared in halves or all at one end.

    Its first arcs are the edges in their order, each pointing whichever way, then any opposite arcs.
    """
    world, vertices, tails, heads = graph
    p, q = density.numerator, density.denominator
    own = own_vertices(world, vertices)
    world.reserve(10 * len(tails) + 48 * len(own), "the network of a density")
    turned = ((tails + heads) * np.uint32(0x9E3779B1) >= 1 << 31) != (tails < heads)  # A hash picks the end.
    tails, heads = np.where(turned, heads, tails), np.where(turned, tails, heads)
    leaving = sums_at(world, vertices, tails)
    supply, halved_supply = 2 * (q * leaving - p), q * (leaving + sums_at(world, vertices, heads)) - 2 * p
    # Halves take twice the arcs. But where degrees are even, as in a mesh, they leave little supply to move.
    surplus, halved_surplus = (integer_sum(world, np.maximum(x, 0)) for x in (supply, halved_supply))
    halved = density < SPARSE or 2 * halved_surplus < surplus
    world.reserve((56 if halved else 24) * len(tails) + 32 * len(own), "the network of a density")
    if halved:
        tails, heads = np.concatenate([graph.tails, graph.heads]), np.concatenate([graph.heads, graph.tails])
        supply = halved_supply
    positions, source, sink = np.arange(own.start, own.stop, dtype=np.uint32), vertices, vertices + 1
    problem = FlowProblem(
        vertices + 2,
        np.concatenate([tails, np.where(supply > 0, source, positions)]),
        np.concatenate([heads, np.where(supply > 0, positions, sink)]),
        np.concatenate([np.full(len(tails), q if halved else 2 * q), np.abs(supply)]),
        np.array([source]),
        np.array([sink]),
    )
    return problem, halved


def densest_part(
    graph: SimpleGraph, density: Fraction, settings: FlowSettings, control: Control
) -> tuple[np.ndarray, Fraction]:
    """The largest densest set, as a bool by vertex, and its density. Some set attains the `density` given.

    The largest set that maximises edges - density x vertices holds every densest set. So either it has the
    trial density and is the answer, or it is denser and the search goes on inside it. Collective.
    """
    world, count = graph.world, len(own_vertices(graph.world, graph.vertices))
    member, step = np.ones(count, np.bool_), 0
    settings, stage = replace(settings, cut="near-sink"), settings.substage("density").stage
    if (saved := control.resume(stage)) is not None:
        step, density = saved.values["step"], Fraction(saved.values["density"])
        member = respread(world, saved.tables["vertices"]["member"], count)
        graph = graph.induced(member, settings.memory_limit)
    while True:
        values = {"step": step, "density": str(density)}
        control.keep(stage, partial(State, values, {"vertices": {"member": member}}))
        this_round = settings.substage(f"density{step}")
        cut = solve_integers(world, _network(graph, density)[0], this_round, control)
        member = respread(world, cut.source_side, count)
        graph = graph.induced(member, settings.memory_limit)
        found = Fraction(world.total(len(graph.tails)), world.total(np.count_nonzero(member)))
        if found == density:
            return member, density
        step, density = step + 1, found
        control.forget(this_round.solved_stage)


def densest_subgraph(shard: CoreShard, core: np.ndarray, settings: FlowSettings, control: Control) -> Answer:
    """A `densest` result, from the core numbers of the shard's own vertices. Collective."""
    world, lists = shard.graph.world, shard.adjacency
    # The first trial is the density of the densest core. A core is made of the shells from the innermost on.
    _, sizes, edges = (world.allgatherv(x)[::-1].cumsum() for x in shells(lists, lists.with_ghosts(core)))
    density = max(map(Fraction, edges.tolist(), sizes.tolist()))
    member = shard.to_directory(kept=core >= math.ceil(density))["kept"]
    if density:
        chosen, density = densest_part(
            _prune(shard, member), density, replace(settings, stage=_STAGE), control
        )
        member[member.copy()] = respread(world, chosen, int(member.sum()))
    return _describe(shard, member, density)


def _describe(shard: CoreShard, member: np.ndarray, density: Fraction) -> Answer:
    """The result for a set that is given as a bool for each vertex of this rank's directory."""
    size = shard.graph.world.total(np.count_nonzero(member))
    summary = {"density": float(density), "densest_size": size, "densest_edges": int(density * size)}
    vertices = {"member": member} | shard.to_directory(degree=shard.adjacency.degrees())
    tables = {"vertices": vertices, "drawing": drawing(shard, member, vertices["degree"])}
    return Answer(shard.summary | summary, tables)


def verify_density(
    graph: SimpleGraph, member: np.ndarray, density: Fraction, settings: FlowSettings, control: Control
) -> None:
    """Raise VerificationError unless `member` is the largest densest set, of this density. Collective."""
    world, vertices, tails, heads = graph
    inside = values_at(world, vertices, member, tails) & values_at(world, vertices, member, heads)
    found = Fraction(world.total(np.count_nonzero(inside)), max(1, world.total(np.count_nonzero(member))))
    require(world, found == density, f"the members' density is {found}, not {density}")

    # An edge is worth q and a vertex may take p. A flow suggests the shares; only they are trusted.
    p, q, edges = 2 * density.numerator, 2 * density.denominator, len(tails)
    network, halved = _network(graph, density)
    flow = solve_integers(world, network, settings.substage("proof"), control, flows=True).flows
    assert flow is not None
    world.reserve(32 * edges + 16 * len(member), "checking the density")
    moved = flow[:edges] + (q // 2 - flow[edges : 2 * edges] if halved else 0)
    to_head = np.clip(np.where(network.heads[:edges] == heads, moved, q - moved), 0, q)
    world.reserve(8 * edges + 16 * len(member), "checking the density")
    load = sums_at(world, vertices, heads, to_head) + sums_at(world, vertices, tails, q - to_head)
    require(world, (load <= p).all(), f"some set of vertices is denser than {density}")

    # In a densest set every vertex is full, and has no share of an edge that leaves the set.
    world.reserve(24 * edges, "checking the density")
    givers = np.concatenate([heads[to_head > 0], tails[to_head < q]])
    takers = np.concatenate([tails[to_head > 0], heads[to_head < q]])
    excluded = reached(world, vertices, takers, givers, load < p, settings.memory_limit, control)
    require(world, (member | excluded).all(), "a larger set of vertices is as dense as the members")


def prove_densest(
    shard: CoreShard, core: np.ndarray, member: np.ndarray, settings: FlowSettings, control: Control
) -> Answer:
    """Prove, given proven cores, that `member` is the answer; returns the result that goes with it."""
    world, size = shard.graph.world, shard.graph.world.total(np.count_nonzero(member))
    require(world, size > 0, "the densest subgraph has no member")
    density = Fraction(world.total(len(shard.adjacency.induced(member).neighbours)), 2 * size)
    member, kept = shard.to_directory(member=member, kept=core >= math.ceil(density)).values()
    fault = "a member has too few neighbours among the others: the set is denser without it"
    require(world, kept[member].all(), fault)
    pruned = _prune(shard, kept)
    claimed = respread(world, member[kept], len(own_vertices(world, pruned.vertices)))
    verify_density(pruned, claimed, density, replace(settings, stage=_STAGE), control)
    return _describe(shard, member, density)
