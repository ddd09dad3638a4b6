"""One set of integer capacities for many cuts of a network.

A single cut is rounded and clipped to suit its own terminals, which takes several passes. Here that is done
once, such that the arcs at any vertex add up to less than 2^62. Each cut is then checked: one that the
rounding or the clipping could have changed is not `settled`, and its caller finds it in a slower way.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mpiapp.bsp import World
from mpiapp.edges.numbers import INFINITE
from mpiapp.flow.capacities.rounding import TOLERANCE
from mpiapp.flow.problem import CAPACITY_BUDGET, Arcs
from mpiapp.shards.fixed_point import Scale, rounded, without_loss
from mpiapp.shards.sums import integer_sum, is_infinite
from mpiapp.shards.transfer import sums_at

#: Among rounded floats, an infinite arc stands for 2^10 times the widest other.
_INFINITE_BITS = 10
#: The bits to which capacities are added up, to see how heavy a vertex can be.
_COARSE_BITS = 24


@dataclass
class Integers:
    #: For this rank's arcs.
    capacities: np.ndarray
    scale: Scale
    #: Capacities were clipped here, so a cut of this much may really be larger.
    ceiling: int = INFINITE
    #: Floats were rounded down, but for so many that became 1 so as to stay positive.
    raised: int = 0

    def settled(self, flows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Whether cuts that these integer flows fill, and that have these true values, are minimum."""
        if self.scale.places is not None:
            return flows < self.ceiling
        at_least = np.maximum(flows - self.raised, 0) * float(1 + TOLERANCE)
        with np.errstate(over="ignore"):
            return (flows < self.ceiling) & (np.ldexp(values, -self.scale.exponent) <= at_least)

    def unit(self) -> Fraction:
        return Fraction(2) ** self.scale.exponent / 10 ** (self.scale.places or 0)


def as_integers(
    world: World, vertices: int, arcs: Arcs, bound: float = math.inf, *, contracts: bool = False
) -> Integers:
    """For capacities as given. Floats are rounded to suit cuts of up to `bound`. Collective.

    If the caller `contracts` the graph, one vertex may come to have all the arcs.
    """

    def heaviest(amounts: np.ndarray | None) -> int:
        sums = sum(sums_at(world, vertices, ends, amounts) for ends in (arcs.tails, arcs.heads))
        if contracts:
            return max(1, world.total(np.sum(sums)))
        return world.maximum(np.max(sums, initial=1))

    given, infinite = arcs.capacities, is_infinite(arcs.capacities)
    infinities = world.total(np.count_nonzero(infinite))
    if (exact := without_loss(world, given)) is not None:
        capacities, scale = exact
        finite = integer_sum(world, capacities) - infinities * INFINITE
        if 2 * (finite + infinities * (finite + 1)) >= CAPACITY_BUDGET:
            ceiling = (CAPACITY_BUDGET - 1) // heaviest(None)
        elif infinities:
            ceiling = finite + 1
        else:
            return Integers(capacities, scale)
        if world.maximum(capacities.max(initial=0)) <= ceiling:
            return Integers(capacities, scale)
        return Integers(np.minimum(capacities, ceiling), scale, ceiling)

    # All capacities are clipped at 2^top, which becomes as large an integer as the heaviest vertex allows.
    widest = world.float_maximum(given[~infinite].max(initial=0))
    top = math.frexp(min(widest, 2 * bound))[1] + _INFINITE_BITS * bool(infinities)
    coarse = np.minimum(rounded(given, top - _COARSE_BITS, np.ceil), 1 << _COARSE_BITS)
    bits = CAPACITY_BUDGET.bit_length() - 2 - max(0, heaviest(coarse).bit_length() - _COARSE_BITS)
    capacities = np.minimum(rounded(given, top - bits, np.floor), 1 << bits)
    vanished = (capacities == 0) & (given > 0)
    capacities[vanished] = 1
    ceiling = 1 << bits if infinities or widest > 2 * bound else INFINITE
    ceiling = min(ceiling, 1 << 1023 - top + bits)  # A float must hold the cut's value.
    return Integers(capacities, Scale(exponent=top - bits), ceiling, world.total(np.count_nonzero(vanished)))
