"""The densest subgraph, by minimum cuts.

For a trial density p/q, each edge shares a load of 2q between its ends, with an arc from each end for its
share. A vertex's supply is its load less 2p. However the loads were shared, a cut with source side S then
costs a constant less 2 (q edges(S) - p |S|).
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.flow.capacities.scaling import solve_integers
from mpiapp.flow.problem import FlowProblem, FlowSettings
from mpiapp.shards.blocks import own_vertices, sums_at
from mpiapp.shards.crossing import arcs_from
from mpiapp.shards.transfer import respread

#: Below this density edges start shared in halves, at the cost of two arcs each. Any other start leaves
#: supplies that, in a long and thin graph, have to move very far.
SPARSE = 4


def density_network(
    world: World, vertices: int, tails: np.ndarray, heads: np.ndarray, density: Fraction
) -> FlowProblem:
    """Its first arcs are the edges in their order, each pointing whichever way, then any opposite arcs."""
    if density < SPARSE:
        tails, heads = np.concatenate([tails, heads]), np.concatenate([heads, tails])
        share = density.denominator
    else:  # turning about half of the edges, by a hash of their ends, leaves little supply to be moved
        turned = ((tails + heads) * np.uint32(0x9E3779B1) >= 1 << 31) != (tails < heads)
        tails, heads = np.where(turned, heads, tails), np.where(turned, tails, heads)
        share = 2 * density.denominator
    supply = share * sums_at(world, vertices, tails) - 2 * density.numerator
    own = own_vertices(world, vertices)
    positions, source, sink = np.arange(own.start, own.stop, dtype=np.uint32), vertices, vertices + 1
    return FlowProblem(
        vertices + 2,
        np.concatenate([tails, np.where(supply > 0, source, positions)]),
        np.concatenate([heads, np.where(supply > 0, positions, sink)]),
        np.concatenate([np.full(len(tails), share), np.abs(supply)]),
        np.array([source]),
        np.array([sink]),
    )


def densest_part(
    world: World,
    vertices: int,
    tails: np.ndarray,
    heads: np.ndarray,
    settings: FlowSettings,
    control: Control,
    *,
    at_least: Fraction,
) -> tuple[np.ndarray, Fraction]:
    """The largest set of maximum edges/vertices, as a bool by vertex of this rank's block, and that ratio.

    Each undirected edge is given once, on any rank, and some set attains `at_least`. The largest set that
    maximises edges - density x vertices holds every densest set. It is denser than the trial, or the answer.
    """
    count = len(own_vertices(world, vertices))
    member, density, step = np.ones(count, np.bool_), Fraction(at_least), 0
    if vertices == 0:
        return member, density
    settings, stage = replace(settings, cut="near-sink"), settings.substage("density").stage
    if (saved := control.resume(stage)) is not None:
        step, density = saved.values["step"], Fraction(saved.values["density"])
        member = respread(world, saved.tables["vertices"]["member"], count)
        tails, heads = _edges_within(world, vertices, tails, heads, member, settings)
    while True:
        state = State({"step": step, "density": str(density)}, {"vertices": {"member": member}})
        control.keep(stage, lambda state=state: state)  # type: ignore[misc]
        network = density_network(world, vertices, tails, heads, density)
        this_round = settings.substage(f"density{step}")
        cut = solve_integers(world, network, this_round, control)
        member = respread(world, cut.source_side, count)
        tails, heads = _edges_within(world, vertices, tails, heads, member, settings)
        found = Fraction(world.total(len(tails)), world.total(np.count_nonzero(member)))
        if found == density:
            return member, density
        step, density = step + 1, found
        control.forget(this_round.solved_stage)


def _edges_within(
    world: World,
    vertices: int,
    tails: np.ndarray,
    heads: np.ndarray,
    member: np.ndarray,
    settings: FlowSettings,
) -> tuple[np.ndarray, np.ndarray]:
    rows = arcs_from(world, vertices, tails, heads, member, settings.memory_limit, staying=True)
    return tails.take(rows), heads.take(rows)
