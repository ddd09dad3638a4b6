"""Minimum cuts for capacities as users give them. Floats never reach a solver: they become integers.

Floats that cannot be held exactly are rounded down, so the rounded problem's cut is a lower bound on the
true minimum. That cut's true capacity is an upper bound. The rounding is refined until the two are close.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.edges.numbers import INFINITE
from mpiapp.errors import InputError
from mpiapp.flow.capacities.scaling import BUDGET_BITS, cut_rows, flow_bound, solve_integers
from mpiapp.flow.problem import Cut, FlowProblem, FlowSettings
from mpiapp.shards.fixed_point import Scale, rounded, without_loss
from mpiapp.shards.sums import integer_sum, is_infinite, total_capacity

#: Half of the promised relative error, which leaves room for rounding the value and the flows.
TOLERANCE = Fraction(1, 2 * 10**9)


class Unbounded(InputError):
    """Every cut has an arc of infinite capacity."""


@dataclass
class Solution:
    #: The integer capacities that `cut` and its flows are exact for.
    capacities: np.ndarray
    scale: Scale
    cut: Cut
    #: This rank's arcs in the cut, and the exact sum of the capacities given for those of all ranks.
    rows: np.ndarray
    value: Fraction


def exact_capacities(world: World, problem: FlowProblem) -> tuple[np.ndarray, Scale] | None:
    """As `without_loss`, but None for decimals so long that a finite cut could outweigh an INFINITE arc."""
    exact = without_loss(world, problem.capacities)
    if exact is None or problem.capacities.dtype == np.int64 or not world.any(is_infinite(exact[0]).any()):
        return exact
    return exact if flow_bound(world, replace(problem, capacities=exact[0])) < INFINITE else None


def solve_given(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control, *, flows: bool = False
) -> Solution:
    """The minimum cut of a problem whose capacities are int64 or float64, and may be infinite."""
    exact = exact_capacities(world, problem)
    if exact is None:
        return _solve_rounded(world, problem, settings, control, flows)
    capacities, scale = exact
    integers = problem if capacities is problem.capacities else replace(problem, capacities=capacities)
    cut = solve_integers(world, integers, settings, control, flows=flows)
    rows = cut_rows(world, problem, cut, settings)
    world.reserve(9 * len(rows), "adding up the cut")
    value = _cut_value(world, problem, capacities[rows], settings, control)
    return Solution(capacities, scale, cut, rows, value / 10**scale.places if scale.places else value)


def too_large(dtype: np.dtype, what: str = "maximum flow") -> InputError:
    kind = "a 64-bit integer" if dtype == np.int64 else "a 64-bit number"
    return InputError(f"the {what} is too large to represent: it overflows {kind}; scale the capacities down")


def _cut_value(
    world: World, problem: FlowProblem, in_cut: np.ndarray, settings: FlowSettings, control: Control
) -> Fraction:
    """The exact sum of the capacities in a minimum cut. A cut with an infinite arc is refused."""
    if (value := total_capacity(world, in_cut)) is not None:
        return value
    # Either every cut has an infinite arc, or every other cut is past the largest number.
    endless = replace(problem, capacities=is_infinite(problem.capacities).astype(np.int64))
    cut = solve_integers(world, endless, settings.substage("infinite"), control)
    if integer_sum(world, endless.capacities[cut_rows(world, endless, cut, settings)]):
        raise Unbounded("the flow is unbounded: a path of infinite capacity leads from a source to a sink")
    raise too_large(problem.capacities.dtype)


def _solve_rounded(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control, flows: bool
) -> Solution:
    """Round on the scale of a bound on the flow. A cut that may not be good enough is a new bound."""
    stage = settings.substage("rounding").stage
    step, bound = 0, flow_bound(world, problem)
    if (saved := control.resume(stage)) is not None:
        step, bound = saved.values["step"], Fraction(saved.values["bound"])
    while True:
        control.keep(stage, partial(State, {"step": step, "bound": str(bound)}))
        capacities, scale, raised = round_all(world, problem.capacities, bound, step)
        this_round = settings.substage(f"round{step}")
        cut = solve_integers(world, replace(problem, capacities=capacities), this_round, control, flows=flows)
        rows = cut_rows(world, problem, cut, settings)
        world.reserve(9 * len(rows), "adding up the cut")
        value = _cut_value(world, problem, problem.capacities[rows], settings, control)
        if is_close(value, integer_sum(world, capacities[rows]), raised, scale):
            return Solution(capacities, scale, cut, rows, value)
        if step and value >= bound:
            raise InputError("too many arcs for a cut within 1e-9 of the optimum: round the capacities")
        step, bound = step + 1, min(bound, value)
        control.forget(this_round.solved_stage)


def is_close(value: Fraction, rounded_value: int, raised: int, scale: Scale) -> bool:
    """Whether a cut of this true value, which is minimum once rounded, is near enough to the true minimum."""
    return value <= max(0, rounded_value - raised) * Fraction(2) ** scale.exponent * (1 + TOLERANCE)


def finest_exponent(bound: Fraction) -> int:
    """In units of this power of two, the bound is a number between 2^59 and 2^61."""
    return bound.numerator.bit_length() - bound.denominator.bit_length() - 60


def bits_to_drop(total: int, arcs: int, step: int) -> int:
    """Those that bring the total of the capacities, in the finest units, nearer the solver's budget.

    The first try may be coarse, to take one solve. Later, all arcs together lose 2^-34 of the bound.
    """
    spare_bits = (26 if step else 58) - arcs.bit_length()
    return max(0, min(spare_bits, total.bit_length() + 1 - BUDGET_BITS))


def round_all(world: World, given: np.ndarray, bound: Fraction, step: int) -> tuple[np.ndarray, Scale, int]:
    """Integer capacities, their scale, and the number that were raised to 1 so as to stay positive.

    All others are rounded down, and clipped at 2^62 of the finest units.
    """
    world.reserve(16 * len(given), "rounding the capacities")
    exponent = finest_exponent(bound)
    integers = rounded(given, exponent, np.floor)
    shift = bits_to_drop(integer_sum(world, integers), world.total(len(given)), step)
    integers >>= shift
    vanished = (integers == 0) & (given > 0)
    integers[vanished] = 1
    return integers, Scale(exponent=exponent + shift), world.total(np.count_nonzero(vanished))
