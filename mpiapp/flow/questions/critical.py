"""The arcs that are in some minimum cut, and those that are in every one.

By Picard and Queyranne, "On the structure of all minimum cuts in a network and applications" (1980), an arc
is in some minimum cut if a maximum flow fills it and its ends are in different strong components of the
residual graph. It is in every one if the sources reach its tail there, and its head reaches a sink.
"""

import numpy as np

from mpiapp.control import Control
from mpiapp.flow.flows.order import in_order
from mpiapp.flow.flows.room import arcs_with_room, bytes_with_room, is_full
from mpiapp.flow.network import Network
from mpiapp.flow.questions.strong import require_components, strong_components
from mpiapp.shards.answer import Answer
from mpiapp.shards.directory import Directory
from mpiapp.shards.fixed_point import Scale
from mpiapp.shards.ordering import run_starts
from mpiapp.shards.searches import reached
from mpiapp.shards.transfer import arcs_from, marks, values_at

#: These stand for the components of all that the sources reach, and of all that reaches a sink.
_AT_SOURCE, _AT_SINK = -1, -2


def critical_arcs(
    directory: Directory,
    network: Network,
    capacities: np.ndarray,
    scale: Scale,
    flow: np.ndarray,
    memory_limit: int,
    control: Control,
    *,
    prove: bool = False,
) -> Answer:
    """From a maximum flow for the integer `capacities`. With `prove`, the components are checked.

    Collective.
    """
    world, problem, vertices = directory.world, network.problem, network.problem.vertices
    control.phase("finding the critical arcs")
    world.reserve(bytes_with_room(flow), "finding the critical arcs")
    tails, heads = arcs_with_room(problem, capacities, flow)
    sources, sinks = (marks(world, vertices, ends) for ends in (problem.sources, problem.sinks))
    from_source = reached(world, vertices, tails, heads, sources, memory_limit, control)
    to_sink = reached(world, vertices, heads, tails, sinks, memory_limit, control)
    between = arcs_from(world, vertices, tails, heads, ~(from_source | to_sink), memory_limit, staying=True)
    world.reserve(8 * len(between) + 8 * len(from_source), "finding the critical arcs")
    tails, heads = tails[between], heads[between]
    component = strong_components(world, vertices, tails, heads, memory_limit, control)
    if prove:
        require_components(world, vertices, tails, heads, component, memory_limit, control)
    component[from_source], component[to_sink] = _AT_SOURCE, _AT_SINK

    world.reserve(3 * len(flow) + 48 * np.count_nonzero(flow), "finding the critical arcs")
    rows = np.flatnonzero(is_full(capacities, flow) & (flow > 0))
    start, end = (
        values_at(world, vertices, component, ends[rows]) for ends in (problem.tails, problem.heads)
    )
    rows, every = rows[start != end], ((start == _AT_SOURCE) & (end == _AT_SINK))[start != end]
    arcs = int(np.searchsorted(rows, len(network.tails)))

    # Decimals are added in units of their last place, so that 0.1 and 0.2 make 0.3.
    has_places = bool(scale.places)
    amounts = capacities[rows[:arcs]].astype(np.float64) if has_places else problem.capacities[rows[:arcs]]
    ends = world, directory.count, network.tails[rows[:arcs]], network.heads[rows[:arcs]]
    tails, heads, amounts = in_order(*ends, amounts)
    world.reserve(32 * len(tails), "finding the critical arcs")
    pairs = np.flatnonzero(run_starts([tails, heads]))
    totals = np.add.reduceat(amounts, pairs)
    table = directory.name(**{"from": tails[pairs], "to": heads[pairs]})
    table["capacity"] = scale.floats(totals) if has_places else totals
    table["every"] = in_order(*ends, every[:arcs])[-1][pairs]
    tables = {"arcs": table}
    if network.split:
        own = rows[arcs:] - len(network.tails)
        tables["vertices"] = directory.name(id=directory.start + own)
        tables["vertices"] |= {"capacity": problem.capacities[rows[arcs:]], "every": every[arcs:]}
    answer = Answer({}, {})
    for name, table in tables.items():
        answer.summary[f"{name}_in_some_cut"] = world.total(len(table["every"]))
        answer.summary[f"{name}_in_every_cut"] = world.total(np.count_nonzero(table["every"]))
        answer.tables["critical" if name == "arcs" else "critical_vertices"] = table
    return answer
