"""Minimum cuts for capacities as users give them. Floats never reach a solver: they become whole numbers."""

import sys
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import NoReturn

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.edges.chunks import INFINITE
from mpiapp.errors import InputError
from mpiapp.flow.capacities.scaling import BUDGET_BITS, cut_rows, flow_bound, solve_integers
from mpiapp.flow.problem import Cut, FlowProblem, FlowSettings
from mpiapp.shards.decimals import as_integers, decimal_places
from mpiapp.shards.sums import integer_sum, is_infinite, total_capacity

#: Half of the promised relative error, which leaves room for rounding the value and the flows.
TOLERANCE = Fraction(1, 2 * 10**9)


@dataclass
class Scale:
    """The worth of 1 in the whole numbers that stand for capacities."""

    #: For integers and short decimals, which lose nothing, it is 10^-places.
    places: int | None = None
    #: For other floats, which are rounded, it is 2^exponent.
    exponent: int = 0

    def floats(self, whole: np.ndarray) -> np.ndarray:
        return np.ldexp(whole, self.exponent) if self.places is None else whole / 10.0**self.places


@dataclass
class Solution:
    #: The whole-number capacities that `cut` and its flows are exact for.
    capacities: np.ndarray
    scale: Scale
    cut: Cut
    #: This rank's arcs in the cut, and the exact sum of the capacities given for those of all ranks.
    rows: np.ndarray
    value: Fraction


def without_loss(world: World, values: np.ndarray) -> tuple[np.ndarray, Scale] | None:
    """Integers, or short decimals, as int64. None for other floats."""
    if values.dtype == np.int64:
        return values, Scale(places=0)
    places = decimal_places(world, values)
    return None if places is None else (as_integers(values, places), Scale(places))


def exact_capacities(world: World, problem: FlowProblem) -> tuple[np.ndarray, Scale] | None:
    """As `without_loss`, but None for decimals so long that a finite cut could outweigh an INFINITE arc."""
    exact = without_loss(world, problem.capacities)
    if exact is None or problem.capacities.dtype == np.int64 or not world.any(is_infinite(exact[0]).any()):
        return exact
    return exact if flow_bound(world, replace(problem, capacities=exact[0])) < INFINITE else None


def reported(value: Fraction, scale: Scale, dtype: np.dtype) -> tuple[int | float, str] | None:
    """A total of `dtype` values as a number and as text, or None if the type cannot hold it."""
    if dtype == np.int64:
        return (int(value), str(value)) if value <= INFINITE else None
    if value > sys.float_info.max:
        return None
    if scale.places is None:
        # Past 2^53 the nearest float is another integer, so an integer is spelled from the sum itself.
        return float(value), str(value) if value.denominator == 1 else repr(float(value))
    text = f"{Decimal(f'{value * 10**scale.places}e-{scale.places}'):f}"
    return float(value), text.rstrip("0").rstrip(".") if scale.places else text


def solve_given(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control, *, flows: bool = False
) -> Solution:
    """The minimum cut of a problem whose capacities are int64 or float64, and may be infinite."""
    exact = exact_capacities(world, problem)
    if exact is None:
        return _solve_rounded(world, problem, settings, control, flows)
    capacities, scale = exact
    cut = solve_integers(world, replace(problem, capacities=capacities), settings, control, flows=flows)
    rows = cut_rows(world, problem, cut, settings)
    value = total_capacity(world, capacities[rows])
    if value is None:
        _refuse_infinite_cut(world, problem, settings, control)
    return Solution(capacities, scale, cut, rows, value / 10 ** (scale.places or 0))


def too_large(dtype: np.dtype) -> InputError:
    kind = "a 64-bit integer" if dtype == np.int64 else "a 64-bit number"
    return InputError(
        f"the maximum flow is too large to represent: it overflows {kind}; scale the capacities down"
    )


def _refuse_infinite_cut(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control
) -> NoReturn:
    """Either every cut has an infinite arc, or every other cut is past the largest number."""
    endless = replace(problem, capacities=is_infinite(problem.capacities).astype(np.int64))
    cut = solve_integers(world, endless, settings.substage("infinite"), control)
    if integer_sum(world, endless.capacities[cut_rows(world, endless, cut, settings)]):
        raise InputError("the flow is unbounded: a path of infinite capacity leads from a source to a sink")
    raise too_large(problem.capacities.dtype)


def _solve_rounded(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control, flows: bool
) -> Solution:
    """Round on the scale of a bound on the flow. A cut that may not be good enough is a new bound."""
    arc_bits = world.total(len(problem.tails)).bit_length()
    stage = settings.substage("rounding").stage
    step, bound = 0, flow_bound(world, problem)
    if (saved := control.resume(stage)) is not None:
        step, bound = saved.values["step"], Fraction(saved.values["bound"])
    while True:
        state = State({"step": step, "bound": str(bound)})
        control.keep(stage, lambda state=state: state)  # type: ignore[misc]
        # The first try may be coarse, to take one solve. Later, all arcs together lose 2^-34 of the bound.
        capacities, scale, raised = _round(world, problem.capacities, bound, (26 if step else 58) - arc_bits)
        rounded = replace(problem, capacities=capacities)
        this_round = settings.substage(f"round{step}")
        cut = solve_integers(world, rounded, this_round, control, flows=flows)
        rows = cut_rows(world, problem, cut, settings)
        value = total_capacity(world, problem.capacities[rows])
        if value is None:
            _refuse_infinite_cut(world, problem, settings, control)
        at_least = max(0, integer_sum(world, capacities[rows]) - raised) * Fraction(2) ** scale.exponent
        if value <= at_least * (1 + TOLERANCE):
            return Solution(capacities, scale, cut, rows, value)
        if step and value >= bound:
            raise InputError("too many arcs for a cut within 1e-9 of the optimum: round the capacities")
        step, bound = step + 1, min(bound, value)
        control.forget(this_round.solved_stage)


def _round(
    world: World, given: np.ndarray, bound: Fraction, spare_bits: int
) -> tuple[np.ndarray, Scale, int]:
    """Whole capacities, their scale, and the number that were raised to 1 so as to stay positive.

    All others are rounded down. The bound becomes a number between 2^59 and 2^61, and capacities are clipped
    at 2^62. Then up to `spare_bits` are dropped, if that brings the total nearer the solver's budget.
    """
    exponent = bound.numerator.bit_length() - bound.denominator.bit_length() - 60
    with np.errstate(over="ignore", under="ignore"):
        whole = np.minimum(np.ldexp(given, -exponent), 2.0**62).astype(np.int64)
    shift = max(0, min(spare_bits, integer_sum(world, whole).bit_length() + 1 - BUDGET_BITS))
    whole >>= shift
    vanished = (whole == 0) & (given > 0)
    whole[vanished] = 1
    return whole, Scale(exponent=exponent + shift), world.total(np.count_nonzero(vanished))
