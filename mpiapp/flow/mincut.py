"""The minimum cut of a loaded graph, as a result's values and tables.

The graph and its terminals become a network (`network.py`). Its capacities become integers that the solver
can hold (`capacities/`), and `solve.py` finds the cut. By the theorem of Ford and Fulkerson, "Maximal flow
through a network" (1956), the cut's capacity is the value of the maximum flow.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from mpiapp.control import Control
from mpiapp.flow.capacities.rounding import Solution, solve_given, too_large
from mpiapp.flow.flows.cycles import cancel_cycles
from mpiapp.flow.flows.order import in_order
from mpiapp.flow.network import Network, Terminals, build_network
from mpiapp.flow.problem import FlowSettings
from mpiapp.shards.answer import Answer, Table
from mpiapp.shards.fixed_point import Scale, reported
from mpiapp.shards.graph import Graph
from mpiapp.shards.transfer import marks, respread

#: The bytes that an arc takes at the peak of sorting and naming the rows of /flows, with the input arcs.
_BYTES_A_FLOW = 112


def minimum_cut(
    graph: Graph,
    sources: Terminals,
    sinks: Terminals,
    settings: FlowSettings,
    control: Control,
    *,
    undirected: bool = False,
    unit: bool = False,
    flows: bool = False,
) -> tuple[Answer, dict[str, Any] | None]:
    """The answer, and the solver's trace if one was asked for. Collective."""
    world = graph.world
    network = build_network(graph, sources, sinks, undirected, unit)
    if flows:
        settings = replace(settings, bytes_reserved=_BYTES_A_FLOW * max(world.allgather(len(network.tails))))
    solution = solve_given(world, network.problem, settings, control, flows=flows)
    value = reported(solution.value, solution.scale, network.problem.capacities.dtype)
    if value is None:
        raise too_large(network.problem.capacities.dtype)

    # The input arcs come first in the problem. Any other arc in the cut stands for a vertex's capacity.
    arcs = len(network.tails)
    rows, cut_vertices = np.split(solution.rows, [np.searchsorted(solution.rows, arcs)])
    side = _source_side(graph, network, solution)
    columns = network.tails, network.heads, network.capacities
    cut = _arc_table(graph, "capacity", *(column.take(rows) for column in columns))
    tables = {"vertices": {"source_side": side}, "cut": cut}
    if network.split:
        tables["cut/"] = graph.directory.name(vertices=graph.directory.start + cut_vertices - arcs)
    if solution.cut.flows is not None:
        control.phase("removing cycles from the flow")
        cancel_cycles(world, network.problem, solution.cut.flows, settings.memory_limit, control)
        flow = _as_given(solution.cut.flows[:arcs], network.problem.capacities[:arcs], solution.scale)
        tables["flows"] = _arc_table(graph, "flow", *columns, flow)

    counts = world.reduce(np.array([arcs, len(rows), np.count_nonzero(side)], np.int64)).tolist()
    summary = {
        "vertices": graph.vertices,
        "arcs": counts[0],
        "flow_value": value[0],
        "flow_value_exact": value[1],
        "cut_arcs": counts[1],
        "source_side_size": counts[2],
    }
    return Answer(summary, tables | solution.cut.tables, solution.cut.run), solution.cut.trace


def _source_side(graph: Graph, network: Network, solution: Solution) -> np.ndarray:
    """A cut vertex is on the source side, as its entry is, unless it is a sink."""
    if not network.split:
        return solution.cut.source_side
    entries = respread(graph.world, solution.cut.source_side, 2 * len(graph.directory))[::2]
    return entries & ~marks(graph.world, graph.vertices, network.problem.sinks // 2)


def _as_given(flow: np.ndarray, given: np.ndarray, scale: Scale) -> np.ndarray:
    """Integer flows in the type of the capacities given. Rounding must not lift one above its capacity."""
    return flow if given.dtype == np.int64 else np.minimum(scale.floats(flow), given)


def _arc_table(graph: Graph, name: str, *columns: np.ndarray) -> Table:
    """From the arcs' tails, heads and capacities, and their flows if those are wanted."""
    tails, heads, values = in_order(graph.world, graph.vertices, *columns)
    return graph.directory.name(**{"from": tails, "to": heads}) | {name: values}
