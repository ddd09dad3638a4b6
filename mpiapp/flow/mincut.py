"""The minimum cut of a loaded graph, as a result's values and tables.

The graph and its terminals become a network (`network.py`). Its capacities become integers that the solver
can hold (`capacities/`), and `solve.py` finds the cut. By the theorem of Ford and Fulkerson, "Maximal flow
through a network" (1956), the cut's capacity is the value of the maximum flow.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mpiapp.control import Control
from mpiapp.flow.capacities.rounding import Solution, Unbounded, solve_given, too_large
from mpiapp.flow.flows.cycles import cancel_cycles
from mpiapp.flow.flows.order import in_order
from mpiapp.flow.network import Network, Terminals, build_network
from mpiapp.flow.problem import FlowSettings
from mpiapp.shards.answer import Answer, Table
from mpiapp.shards.fixed_point import Scale, reported
from mpiapp.shards.graph import Graph
from mpiapp.shards.transfer import marks, respread

#: The bytes that an arc takes at the peak of sorting and naming the rows of /flows, with the input arcs.
_BYTES_A_FLOW = 72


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
    paths: bool = False,
    critical: bool = False,
) -> tuple[Answer, dict[str, Any] | None]:
    """The answer, and the solver's trace if one was asked for. Collective."""
    world = graph.world
    network = build_network(graph, sources, sinks, undirected, unit)
    if needs_flow := flows or paths or critical:
        settings = replace(settings, bytes_reserved=_BYTES_A_FLOW * world.maximum(len(network.tails)))
    try:
        solution = solve_given(world, network.problem, settings, control, flows=needs_flow)
    except Unbounded as error:
        from mpiapp.flow.questions.unbounded import endless_path

        path = endless_path(graph.directory, network, settings.memory_limit, control)
        raise Unbounded(f"{error}: {path}" if path else str(error)) from None
    answer = describe_cut(graph, network, solution, world.total(len(network.tails)))
    if needs_flow:
        answer = joined(
            [answer, *_from_flow(graph, network, solution, settings, control, (flows, paths, critical))]
        )
    return answer, solution.cut.trace


def joined(parts: list[Answer]) -> Answer:
    answer = Answer({}, {})
    for part in parts:
        answer = Answer(answer.summary | part.summary, answer.tables | part.tables, answer.run | part.run)
    return answer


def describe_cut(graph: Graph, network: Network, solution: Solution, all_arcs: int) -> Answer:
    """The values and the tables that every cut has. Collective."""
    value = reported(solution.value, solution.scale, network.problem.capacities.dtype)
    if value is None:
        raise too_large(network.problem.capacities.dtype)

    # The input arcs come first in the problem. Any other arc in the cut stands for a vertex's capacity.
    arcs = len(network.tails)
    count = solution.rows.searchsorted(arcs)
    rows, cut_vertices = solution.rows[:count], solution.rows[count:]
    side = _source_side(graph, network, solution)
    graph.world.reserve(16 * len(rows), "listing the cut")
    columns = [column.take(rows) for column in (network.tails, network.heads, network.capacities)]
    tables = {"vertices": {"source_side": side}, "cut": _arc_table(graph, network, "capacity", *columns)}
    if network.split:
        tables["cut/"] = graph.directory.name(vertices=graph.directory.start + cut_vertices - arcs)
    counts = graph.world.reduce(np.array([len(rows), np.count_nonzero(side)], np.int64)).tolist()
    summary = {
        "vertices": graph.vertices,
        "arcs": all_arcs,
        "flow_value": value[0],
        "flow_value_exact": value[1],
        "cut_arcs": counts[0],
        "source_side_size": counts[1],
    }
    return Answer(summary, tables | solution.cut.tables, solution.cut.run)


def _from_flow(
    graph: Graph,
    network: Network,
    solution: Solution,
    settings: FlowSettings,
    control: Control,
    wanted: tuple[bool, bool, bool],
) -> Iterator[Answer]:
    """Those of the flows, the paths and the critical arcs that are `wanted`.

    The paths add up to the flows.
    """
    world, directory, problem, limit = graph.world, graph.directory, network.problem, settings.memory_limit
    flows, paths, critical = wanted
    flow, scale, arcs = solution.cut.flows, solution.scale, len(network.tails)
    assert flow is not None
    if paths:
        from mpiapp.flow.questions.shortening import shorten

        flow, is_least = shorten(world, problem, solution, settings, control)
        yield Answer({}, {}, {"fewest_hops": is_least})
    if flows or paths:
        control.phase("removing cycles from the flow")
        cancel_cycles(world, problem, flow, limit, control)
    if flows:
        world.reserve(16 * arcs * (problem.capacities.dtype != np.int64), "listing the flows")
        given = _as_given(flow[:arcs], problem.capacities[:arcs], scale)
        columns = network.tails, network.heads, network.capacities, given
        yield Answer({}, {"flows": _arc_table(graph, network, "flow", *columns)})
    if paths:
        from mpiapp.flow.questions.paths import as_paths

        yield as_paths(directory, network, flow[:arcs], scale, control)
    if critical:
        from mpiapp.flow.questions.critical import critical_arcs

        yield critical_arcs(directory, network, solution.capacities, scale, flow, limit, control)


def _source_side(graph: Graph, network: Network, solution: Solution) -> np.ndarray:
    """A cut vertex is on the source side, as its entry is, unless it is a sink."""
    if not network.split:
        return solution.cut.source_side
    entries = respread(graph.world, solution.cut.source_side, 2 * len(graph.directory))[::2]
    return entries & ~marks(graph.world, graph.vertices, network.problem.sinks // 2)


def _as_given(flow: np.ndarray, given: np.ndarray, scale: Scale) -> np.ndarray:
    """Integer flows in the type of the capacities given. Rounding must not lift one above its capacity."""
    return flow if given.dtype == np.int64 else np.minimum(scale.floats(flow), given)


def _arc_table(graph: Graph, network: Network, name: str, *columns: np.ndarray) -> Table:
    """From the arcs' tails, heads and capacities, and their flows if those are wanted."""
    tails, heads, *_, values = (
        columns if network.is_sorted else in_order(graph.world, graph.vertices, *columns)
    )
    return graph.directory.name(**{"from": tails, "to": heads}) | {name: values}
