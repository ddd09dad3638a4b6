"""Exact minimum cuts for any int64 capacities, from a solver that bounds their total.

Capacities above a bound on the flow are clipped first. If the total is still too large, the leading bits are
solved before the rest, as in the capacity scaling of Edmonds and Karp (1972).
"""

from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control, State
from mpiapp.edges.numbers import INFINITE
from mpiapp.errors import InputError
from mpiapp.flow.flows.order import from_saved, to_saved
from mpiapp.flow.problem import CAPACITY_BUDGET, Cut, FlowProblem, FlowSettings
from mpiapp.flow.solve import solve
from mpiapp.shards.sums import exact_sum, integer_sum, is_infinite, total_capacity
from mpiapp.shards.transfer import arcs_from

BUDGET_BITS = CAPACITY_BUDGET.bit_length() - 1


def cut_rows(world: World, problem: FlowProblem, cut: Cut, settings: FlowSettings) -> np.ndarray:
    """The rows of this rank's arcs that go from the source side to the sink side."""
    side = cut.source_side
    return arcs_from(world, problem.vertices, problem.tails, problem.heads, side, settings.memory_limit)


def flow_bound(world: World, problem: FlowProblem) -> Fraction:
    """A value that the flow does not pass unless it is unbounded. The capacities may be floats."""
    capacities = problem.capacities
    world.reserve(10 * len(capacities), "bounding the flow")
    finite = exact_sum(world, capacities[~is_infinite(capacities)])
    supply = total_capacity(world, capacities[np.isin(problem.tails, problem.sources, kind="sort")])
    demand = total_capacity(world, capacities[np.isin(problem.heads, problem.sinks, kind="sort")])
    return min(total for total in (finite, supply, demand) if total is not None)


def solve_integers(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control, *, flows: bool = False
) -> Cut:
    """As `solve`, whatever the total. The answer is exact unless the cut holds an INFINITE arc."""
    if integer_sum(world, problem.capacities) >= CAPACITY_BUDGET:
        problem = replace(problem, capacities=_clip(problem.capacities, int(flow_bound(world, problem))))
        total = integer_sum(world, problem.capacities)
        if total >= CAPACITY_BUDGET:
            return _solve_by_scaling(world, problem, total, settings, control, flows)
    return solve(world, problem, settings, control, flows=flows)


def _clip(capacities: np.ndarray, bound: int) -> np.ndarray:
    """An arc above a bound on the flow is in no minimum cut. One that equals it could tie."""
    return np.minimum(capacities, min(bound + 1, INFINITE))


def _solve_by_scaling(
    world: World, problem: FlowProblem, bound: int, settings: FlowSettings, control: Control, flows: bool
) -> Cut:
    """Send what the leading bits of the residual capacities allow. The bits left in the cut bound the rest.

    The residual graph of a feasible flow has the same minimum cuts, so the round that drops no bit is exact.
    """
    arcs, step = len(problem.tails), 0
    flow = np.zeros(arcs, np.int64)
    stage = settings.substage("scaling").stage

    def snapshot(step: int, bound: int, flow: np.ndarray) -> State:
        """Flows are not unique, so a round can be resumed only with the flow that it began from."""
        return State({"step": step, "bound": str(bound)}, {"arcs": {"flow": to_saved(world, problem, flow)}})

    if (saved := control.resume(stage)) is not None:
        step, bound = saved.values["step"], int(saved.values["bound"])
        flow = from_saved(world, problem, saved.tables["arcs"]["flow"])
    world.reserve(16 * arcs, "scaling the capacities")
    tails = np.concatenate([problem.tails, problem.heads])
    heads = np.concatenate([problem.heads, problem.tails])
    while True:
        if step:
            control.keep(stage, partial(snapshot, step, bound, flow))
        world.reserve(40 * arcs, "scaling the capacities")
        room = _clip(np.concatenate([problem.capacities - flow, flow]), bound)
        shift = max(0, integer_sum(world, room).bit_length() - BUDGET_BITS)
        residual = replace(problem, tails=tails, heads=heads, capacities=room >> shift)
        this_round = settings.substage(f"scale{step}")
        cut = solve(world, residual, this_round, control, flows=flows or shift > 0)
        if cut.flows is not None:
            flow = flow + ((cut.flows[:arcs] - cut.flows[arcs:]) << shift)
        if shift == 0:
            return replace(cut, flows=flow if flows else None)
        rest = integer_sum(world, room[cut_rows(world, residual, cut, settings)] & ((1 << shift) - 1))
        if rest >= bound:
            raise InputError(
                "the capacities are too large for an exact cut of this many arcs: scale them down"
            )
        step, bound = step + 1, rest
        control.forget(this_round.solved_stage)
