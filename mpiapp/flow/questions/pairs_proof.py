"""The checks by which `PairCuts` proves a cut: a feasible flow fills it, and that flow fixes its side."""

from dataclasses import replace

import numpy as np

from mpiapp.control import Control
from mpiapp.errors import VerificationError
from mpiapp.flow.capacities.rounding import solve_given
from mpiapp.flow.capacities.scaling import solve_integers
from mpiapp.flow.network import Network
from mpiapp.flow.problem import Arcs, Cut, FlowSettings
from mpiapp.flow.residual.arrays import ResidualArrays
from mpiapp.flow.verify import require_conserved, require_near_optimum, residual_side
from mpiapp.shards import checks
from mpiapp.shards.graph import Graph


def merged_capacities(graph: ResidualArrays, arcs: Arcs, merged: np.ndarray) -> np.ndarray:
    """Each residual arc's capacity, from the input arcs that `merged` gives it, which must have its ends."""
    heads, mates, inner = graph.arcs["head"], graph.arcs["mate"], arcs.tails != arcs.heads
    at = merged[inner]
    is_right = (at < len(heads)).all() and (mates[mates] == np.arange(len(mates))).all()
    if not (
        is_right and (heads[at] == arcs.heads[inner]).all() and (heads[mates[at]] == arcs.tails[inner]).all()
    ):
        raise VerificationError("the residual graph does not have the input's arcs")
    capacities = np.zeros(len(heads), np.int64)
    np.add.at(capacities, at, arcs.capacities[inner])
    return capacities


def prove_integers(graph: Graph, network: Network, settings: FlowSettings, control: Control) -> Cut:
    """The minimum cut of a network with integer capacities, on the spread graph. Collective."""
    cut = solve_integers(graph.world, network.problem, settings, control, flows=True)
    _require_maximum(graph, network, cut, settings, control)
    return cut


def prove_given(graph: Graph, network: Network, settings: FlowSettings, control: Control) -> Cut:
    """The same for capacities as given. Collective."""
    problem = network.problem
    solution = solve_given(graph.world, problem, settings, control, flows=True)
    rounded = replace(network, problem=replace(problem, capacities=solution.capacities))
    flow, sent = _require_maximum(graph, rounded, solution.cut, settings, control)
    if solution.scale.places is None:
        require_near_optimum(graph.world, problem.capacities, flow, sent, solution.scale, solution.value)
    return solution.cut


def _require_maximum(
    graph: Graph, network: Network, cut: Cut, settings: FlowSettings, control: Control
) -> tuple[np.ndarray, int]:
    """Returns the flow and its value."""
    world, problem, flow = graph.world, network.problem, cut.flows
    assert flow is not None
    is_within = ((flow >= 0) & (flow <= problem.capacities)).all()
    checks.require(world, is_within, "the flow of a pair passes an arc's capacity")
    sent = require_conserved(graph, network, flow, 0)
    side = residual_side(world, problem, problem.capacities, flow, settings, control)
    checks.require(world, (side == cut.source_side).all(), "the flow of a pair does not lead to its cut")
    return flow, sent
