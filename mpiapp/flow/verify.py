"""A cut is minimum if a feasible flow fills it. That flow's residual graph then fixes the side."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.errors import InputError, VerificationError
from mpiapp.flow.capacities.rounding import exact_capacities, solve_given
from mpiapp.flow.capacities.scaling import solve_integers
from mpiapp.flow.flows.room import arcs_with_room, bytes_with_room
from mpiapp.flow.mincut import joined
from mpiapp.flow.network import Network, Terminals, build_network
from mpiapp.flow.problem import FlowProblem, FlowSettings
from mpiapp.flow.questions.critical import critical_arcs
from mpiapp.flow.questions.paths_proof import prove_paths
from mpiapp.shards import checks
from mpiapp.shards.answer import Answer, Table
from mpiapp.shards.fixed_point import Scale, reported, rounded
from mpiapp.shards.graph import Graph, Links
from mpiapp.shards.ordering import sort_rows
from mpiapp.shards.searches import leads_to_cycle, reached
from mpiapp.shards.sums import exact_sum, integer_sum, total_capacity
from mpiapp.shards.transfer import marks, respread, sums_at, values_at


def verify_cut(
    graph: Graph,
    stored: Answer,
    sources: Terminals,
    sinks: Terminals,
    settings: FlowSettings,
    control: Control,
    *,
    undirected: bool = False,
    unit: bool = False,
    paths: bool = False,
    critical: bool = False,
) -> Answer:
    """Raise VerificationError unless `stored` is the minimum cut that `settings.cut` names. Collective.

    Returns the values and the columns that it has proved, the columns perhaps without their rows.
    """
    world = graph.world
    network = _network(graph, sources, sinks, undirected, unit, in_order="flows" in stored.tables)
    problem = network.problem
    stored_flow = None
    flows: dict[str, Table] = {}
    if "flows" in stored.tables:
        ends = checks.require_table(world, stored, "flows", _ends(graph, network.tails, network.heads))
        stored_flow = _stored_flow(graph, network, stored, settings, control)
        flows["flows"] = ends | {"flow": np.empty(0, stored_flow.dtype)}

    # The proof is in integers. Floats that are not exact are rounded, and the loss is checked below.
    exact, settings = exact_capacities(world, problem), settings.substage("proof")
    if exact is None:
        solution = solve_given(world, problem, settings, control, flows=True)
        capacities, scale, flow = solution.capacities, solution.scale, solution.cut.flows
    else:
        capacities, scale = exact
        flow = None if stored_flow is None else _exactly(world, stored_flow, scale)
        if flow is not None:
            flow, stored_flow = _through_vertices(graph, network, flow, capacities), None
        else:
            flow = solve_integers(
                world, replace(problem, capacities=capacities), settings, control, flows=True
            ).flows
    assert flow is not None

    control.phase("checking the cut")
    checks.require(world, ((flow >= 0) & (flow <= capacities)).all(), "the flow passes an arc's capacity")
    sent = require_conserved(graph, network, flow, 0)
    side = residual_side(world, problem, capacities, flow, settings, control)
    crossing = values_at(world, problem.vertices, side, problem.tails)
    crossing &= ~values_at(world, problem.vertices, side, problem.heads)
    value = total_capacity(world, (problem.capacities if exact is None else capacities)[crossing])
    if value is None:
        raise VerificationError("the cut holds an arc of infinite capacity")
    if exact is None:
        require_near_optimum(world, problem.capacities, flow, sent, scale, value)
    else:
        checks.require(world, value == sent, "the flow does not fill the cut")
        value /= 10 ** (scale.places or 0)

    proved = _require_stored_cut(graph, network, stored, side, crossing, settings.cut)
    number, text = reported(value, scale, problem.capacities.dtype) or ("too large to store", "")
    if scale.places is None and stored.summary.get("flow_value_exact") == repr(number):
        text = repr(number)  # Release 0.1.0 spelled every sum of rounded capacities as the nearest float.
    values = checks.require_summary(stored, flow_value=number, flow_value_exact=text)
    if stored_flow is not None:
        _require_nearly_maximum(graph, network, stored_flow, float(value))
    parts = [proved, Answer(values, flows)]
    asked, limit = (graph.directory, network), settings.memory_limit
    if paths:
        parts.append(prove_paths(*asked, stored, capacities, scale, value, limit))
    if critical:
        parts.append(critical_arcs(*asked, capacities, scale, flow, limit, control, prove=True))
        checks.require_equal(world, stored, parts[-1])
    return joined(parts)


@contextmanager
def fitting_the_graph() -> Iterator[None]:
    """A question that the graph refuses cannot have had an answer."""
    try:
        yield
    except InputError as error:
        raise VerificationError(f"the result's terminals or options do not fit the graph: {error}") from None


def _network(
    graph: Graph, sources: Terminals, sinks: Terminals, undirected: bool, unit: bool, *, in_order: bool
) -> Network:
    """With `in_order`, its input arcs are sorted as the rows of /flows are."""
    with fitting_the_graph():
        network = build_network(graph, sources, sinks, undirected, unit)
    if not in_order:
        return network
    arcs = Links(*sort_rows(graph.world, [network.tails, network.heads, network.capacities]))
    return build_network(replace(graph, blocks=[arcs], weight_fault=None), sources, sinks, False, False)


def _ends(graph: Graph, tails: np.ndarray, heads: np.ndarray) -> Table:
    return graph.directory.name(**{"from": tails, "to": heads})


def _stored_flow(
    graph: Graph, network: Network, stored: Answer, settings: FlowSettings, control: Control
) -> np.ndarray:
    """The flow on each input arc, once it is seen to be within the capacities and free of cycles."""
    world, problem, arcs = graph.world, network.problem, len(network.tails)
    column = checks.stored_column(stored, "flows", "flow", problem.capacities.dtype)
    flow = checks.lined_up(world, column, arcs, "/flows/flow")
    world.reserve(4 * arcs + 8 * np.count_nonzero(flow), "checking the flows")
    within = (flow >= 0) & (flow <= problem.capacities[:arcs]) & np.isfinite(flow)
    checks.require_of_rows(world, within, "row {} of /flows is negative or passes the arc's capacity")
    backward = np.isin(problem.heads[:arcs], problem.sources) | np.isin(problem.tails[:arcs], problem.sinks)
    checks.require_of_rows(
        world, ~backward | (flow == 0), "row {} of /flows enters a source or leaves a sink"
    )
    tails, heads = network.tails[flow > 0], network.heads[flow > 0]
    cyclic = leads_to_cycle(world, graph.vertices, tails, heads, settings.memory_limit, control)
    checks.require_of_vertices(graph.directory, ~cyclic, "the flow from vertex {} runs into a cycle")
    return flow


def _exactly(world: World, flow: np.ndarray, scale: Scale) -> np.ndarray | None:
    """The integers that a stored flow stands for; None if floats cannot tell them apart."""
    if flow.dtype == np.int64:
        return flow
    if world.any(flow.max(initial=0) >= scale.floats(np.array(1 << 50))):
        return None
    world.reserve(18 * len(flow), "checking the flows")
    integers = np.rint(flow * 10.0 ** (scale.places or 0)).astype(np.int64)
    checks.require_of_rows(
        world, scale.floats(integers) == flow, "row {} of /flows has too many decimal places"
    )
    return integers


def _through_vertices(graph: Graph, network: Network, flow: np.ndarray, capacities: np.ndarray) -> np.ndarray:
    """Add the flow on the arcs within split vertices. What one cannot carry shows later, as an imbalance."""
    if not network.split:
        return flow
    arriving = sums_at(graph.world, graph.vertices, network.heads, flow)
    leaving = sums_at(graph.world, graph.vertices, network.tails, flow)
    graph.world.reserve(8 * len(flow) + 24 * len(arriving), "checking the flows")
    return np.concatenate([flow, np.minimum(np.maximum(arriving, leaving), capacities[len(flow) :])])


def _by_vertex(graph: Graph, network: Network, column: np.ndarray) -> np.ndarray:
    """A row for each of this rank's vertices, which holds its entry and its exit if they are split."""
    width = 2 if network.split else 1
    return respread(graph.world, column, width * len(graph.directory)).reshape(-1, width)


def require_conserved(graph: Graph, network: Network, flow: np.ndarray, allowed: float) -> int:
    """No vertex but a terminal gains or loses more than `allowed`. Returns what the sources lose."""
    world, problem = graph.world, network.problem
    world.reserve(16 * len(flow), "checking the flows")
    # The flows are added in halves, so that no sum overflows.
    high, low = (
        sums_at(world, problem.vertices, problem.heads, half)
        - sums_at(world, problem.vertices, problem.tails, half)
        for half in (flow >> 32, flow & 0xFFFFFFFF)
    )
    world.reserve(24 * len(high), "checking the flows")
    gain = (high + (low >> 32)) * 2.0**32 + (low & 0xFFFFFFFF)
    terminal = marks(world, problem.vertices, np.concatenate([problem.sources, problem.sinks]))
    balanced = np.all(_by_vertex(graph, network, terminal | (np.abs(gain) <= allowed)), axis=1)
    fault = "the flow is not conserved at vertex {}" + ", or passes its capacity" * network.split
    checks.require_of_vertices(graph.directory, balanced, fault)
    source = marks(world, problem.vertices, problem.sources)
    return -((integer_sum(world, high[source]) << 32) + integer_sum(world, low[source]))


def residual_side(
    world: World,
    problem: FlowProblem,
    capacities: np.ndarray,
    flow: np.ndarray,
    settings: FlowSettings,
    control: Control,
) -> np.ndarray:
    """The source side: what the sources reach (`near-source`), or what does not reach a sink."""
    world.reserve(bytes_with_room(flow), "checking the cut")
    tails, heads = arcs_with_room(problem, capacities, flow)
    source, sink = (marks(world, problem.vertices, ends) for ends in (problem.sources, problem.sinks))
    if settings.cut == "near-source":
        side = reached(world, problem.vertices, tails, heads, source, settings.memory_limit, control)
    else:
        side = ~reached(world, problem.vertices, heads, tails, sink, settings.memory_limit, control)
    separates = side[source].all() and not side[sink].any()
    checks.require(world, separates, "the flow is not maximum: a path from a source to a sink has room left")
    return side


def require_near_optimum(
    world: World, given: np.ndarray, flow: np.ndarray, sent: int, scale: Scale, value: Fraction
) -> None:
    """Every cut holds at least what was sent, less all that arcs carry above their given capacities."""
    world.reserve(24 * len(flow), "checking the cut")
    with np.errstate(over="ignore", under="ignore"):
        above = exact_sum(world, np.maximum(flow - np.ldexp(given, -scale.exponent), 0))
    at_least = max(Fraction(0), sent - above) * Fraction(2) ** scale.exponent
    near = value <= at_least * (1 + Fraction(checks.TOLERANCE))
    checks.require(world, near, "the cut is not within 1e-9 of the maximum flow")


def _require_nearly_maximum(graph: Graph, network: Network, flow: np.ndarray, value: float) -> None:
    """A stored flow of floats is conserved at each vertex, and has the cut's value, to within 1e-9."""
    world, exponent = graph.world, 61 - math.frexp(value)[1]
    world.reserve(24 * len(flow), "checking the flows")
    modest = flow / (1 + checks.TOLERANCE) <= value
    checks.require_of_rows(world, modest, "row {} of /flows is larger than the maximum flow")
    integers, limits = (rounded(column, -exponent, np.floor) for column in (flow, network.problem.capacities))
    expected = math.ldexp(value, exponent)
    allowed = expected * checks.TOLERANCE
    sent = require_conserved(graph, network, _through_vertices(graph, network, integers, limits), allowed)
    checks.require(world, abs(sent - expected) <= allowed, "the stored flow does not have the cut's value")


def _require_stored_cut(
    graph: Graph, network: Network, stored: Answer, side: np.ndarray, crossing: np.ndarray, cut: str
) -> Answer:
    world, directory, arcs = graph.world, graph.directory, len(network.tails)
    sink = _by_vertex(graph, network, marks(world, network.problem.vertices, network.problem.sinks))
    source_side = _by_vertex(graph, network, side)[:, 0] & ~sink.any(axis=1)
    same = checks.stored_column(stored, "vertices", "source_side", np.bool_) == source_side
    checks.require_of_vertices(directory, same, f"vertex {{}} is on the wrong side of the {cut} minimum cut")

    world.reserve(16 * np.count_nonzero(crossing), "checking the cut")
    columns = [column[crossing[:arcs]] for column in (network.tails, network.heads, network.capacities)]
    tails, heads, capacities = sort_rows(world, columns)
    tables = {"cut": _ends(graph, tails, heads) | {"capacity": capacities}}
    if network.split:
        tables["cut/"] = directory.name(vertices=directory.start + np.flatnonzero(crossing[arcs:]))
    summary = {
        "vertices": graph.vertices,
        "arcs": world.total(arcs),
        "cut_arcs": world.total(len(tails)),
        "source_side_size": world.total(np.count_nonzero(source_side)),
    }
    checks.require_equal(world, stored, Answer(summary, tables))
    return Answer(summary, tables | {"vertices": {"source_side": source_side}})
