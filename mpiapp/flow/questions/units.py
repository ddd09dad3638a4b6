"""Capacities that change, as the integers that a fresh solve would make of them. Nothing is collective.

Floats that are no short decimals are rounded on a scale that depends on all capacities and on the terminals.
Cuts that nearly tie may come out differently on another scale, so a flow is kept only while a fresh solve
would choose the scale that it has.
"""

from fractions import Fraction

import numpy as np

from mpiapp.bsp import World
from mpiapp.flow.capacities.rounding import (
    bits_to_drop,
    exact_capacities,
    finest_exponent,
    is_close,
    round_all,
)
from mpiapp.flow.capacities.scaling import flow_bound
from mpiapp.flow.problem import CAPACITY_BUDGET, FlowProblem
from mpiapp.jit import kernel
from mpiapp.shards.fixed_point import rounded, without_loss
from mpiapp.shards.sums import exact_sum, integer_sum, is_infinite

#: More than the relative error of a sum of floats, for any number of arcs that one rank can hold.
_DOUBT = 1e-6


@kernel
def _totals(ends: tuple, given: np.ndarray, roles: np.ndarray, clip: float, unit: float) -> tuple:
    """Roughly: `flow_bound`, and the sum of the capacities up to `clip`. Then how many are below a `unit`."""
    tails, heads = ends
    finite = supply = demand = clipped = 0.0
    vanishing = 0
    for i in range(len(given)):
        capacity = given[i]
        finite += capacity if capacity < np.inf else 0.0
        supply += capacity if roles[tails[i]] > 0 else 0.0
        demand += capacity if roles[heads[i]] < 0 else 0.0
        clipped += min(capacity, clip)
        vanishing += (capacity > 0) & (capacity < unit)
    return min(finite, supply, demand), clipped, vanishing


class Units:
    """`integers` are the problem's capacities, clipped at `ceiling` so that the solver can hold them.

    A minimum cut of the clipped problem that has no clipped arc is the problem's own.
    """

    def __init__(self, alone: World, problem: FlowProblem) -> None:
        self._alone, self._finest, self._raised = alone, 0, 0
        #: Rows whose capacities probably show at once that they are not all short decimals.
        self._telling = np.arange(0, len(problem.tails), len(problem.tails) // 64 + 1)
        if exact := exact_capacities(alone, problem):
            integers, self.scale = exact
        else:
            self._finest = finest_exponent(bound := flow_bound(alone, problem))
            integers, self.scale, self._raised = round_all(alone, problem.capacities, bound, 0)
        self.ceiling = CAPACITY_BUDGET // 2 // max(1, len(integers))
        if integer_sum(alone, integers) < CAPACITY_BUDGET:
            room = max(self.ceiling, int(integers.max(initial=0)) + 1)
            self.ceiling = room if exact else CAPACITY_BUDGET >> (self.scale.exponent - self._finest)
        self.integers = np.minimum(integers, self.ceiling)

    def change(self, rows: np.ndarray, given: np.ndarray) -> bool:
        """Take in new capacities, unless they need another scale."""
        if self.scale.places is None:
            integers = np.maximum(rounded(given, self.scale.exponent, np.floor), given > 0)
        elif given.dtype == np.int64:
            integers = given
        else:
            integers = rounded(given * 10.0**self.scale.places, 0, np.rint)
            if not (np.isinf(given) | ((integers < 1 << 51) & (self.scale.floats(integers) == given))).all():
                return False
        if self.scale.places is not None and (integers[~is_infinite(given)] >= self.ceiling).any():
            return False
        self.integers[rows] = np.minimum(integers, self.ceiling)
        return True

    def still_suit(self, problem: FlowProblem) -> bool:
        """Whether a fresh solve of the problem, as it is now, would have these units."""
        if self.scale.places is not None:
            return True
        are_long = without_loss(self._alone, problem.capacities[self._telling]) is None
        if are_long and self._surely_suit(problem):
            return True
        fresh = Units(self._alone, problem)
        self._finest, self._raised = fresh._finest, fresh._raised
        if fresh.ceiling > self.ceiling > self.integers.max(initial=0):
            self.ceiling = fresh.ceiling
        return fresh.scale == self.scale and fresh.ceiling <= self.ceiling

    def _surely_suit(self, problem: FlowProblem) -> bool:
        if not -900 < self._finest < 900:
            return False
        roles = np.zeros(problem.vertices, np.int8)
        roles[problem.sources], roles[problem.sinks] = 1, -1
        ends, finest, unit = (problem.tails, problem.heads), 2.0**self._finest, 2.0**self.scale.exponent
        bound, total, self._raised = _totals(ends, problem.capacities, roles, CAPACITY_BUDGET * finest, unit)
        return bound < 1e300 and all(
            finest_exponent(Fraction(bound * error)) == self._finest
            and bits_to_drop(int(total / finest * error), len(problem.tails), 0) + self._finest
            == self.scale.exponent
            for error in (1 - _DOUBT, 1 + _DOUBT)
        )

    def value(self, problem: FlowProblem, rows: np.ndarray) -> Fraction | None:
        """Of the cut with these arcs, which is minimum for `integers`.

        None if it may not be the problem's.
        """
        integers = self.integers.take(rows)
        if integers.max(initial=0) >= self.ceiling:
            return None
        total = integer_sum(self._alone, integers)
        if self.scale.places is not None:
            return Fraction(total, 10**self.scale.places)
        value = exact_sum(self._alone, problem.capacities.take(rows))
        return value if is_close(value, total, self._raised, self.scale) else None
