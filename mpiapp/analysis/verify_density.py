"""If edges can be shared between their ends so that no vertex gets more than d, no set is denser than d."""

from fractions import Fraction

import numpy as np

from mpiapp.analysis.density import SPARSE, density_network
from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.flow.capacities.scaling import solve_integers
from mpiapp.flow.problem import FlowSettings
from mpiapp.shards.blocks import sums_at, values_at
from mpiapp.shards.checks import require
from mpiapp.shards.searches import reached


def verify_density(
    world: World,
    vertices: int,
    tails: np.ndarray,
    heads: np.ndarray,
    member: np.ndarray,
    density: Fraction,
    settings: FlowSettings,
    control: Control,
) -> None:
    """Raise VerificationError unless `member` is the largest densest set, of this density. Collective."""
    inside = values_at(world, vertices, member, tails) & values_at(world, vertices, member, heads)
    found = Fraction(world.total(np.count_nonzero(inside)), max(1, world.total(np.count_nonzero(member))))
    require(world, found == density, f"the members' density is {found}, not {density}")

    # An edge is worth q and a vertex may take p. A flow suggests the shares; only they are trusted.
    p, q, edges = 2 * density.numerator, 2 * density.denominator, len(tails)
    network = density_network(world, vertices, tails, heads, density)
    flow = solve_integers(world, network, settings.substage("proof"), control, flows=True).flows
    assert flow is not None
    moved = flow[:edges] + (q // 2 - flow[edges : 2 * edges] if density < SPARSE else 0)
    to_head = np.clip(np.where(network.heads[:edges] == heads, moved, q - moved), 0, q)
    load = sums_at(world, vertices, heads, to_head) + sums_at(world, vertices, tails, q - to_head)
    require(world, (load <= p).all(), f"some set of vertices is denser than {density}")

    # In a densest set every vertex is full, and has no share of an edge that leaves the set.
    givers = np.concatenate([heads[to_head > 0], tails[to_head < q]])
    takers = np.concatenate([tails[to_head > 0], heads[to_head < q]])
    excluded = reached(world, vertices, takers, givers, load < p, settings.memory_limit, control)
    require(world, (member | excluded).all(), "a larger set of vertices is as dense as the members")
