"""Maximum matchings of a graph with two id spaces."""

import numpy as np

from mpiapp.control import Control
from mpiapp.errors import InputError
from mpiapp.flow.problem import FlowSettings
from mpiapp.matching.heaviest import heaviest_matching
from mpiapp.matching.largest import largest_matching
from mpiapp.shards import ids as id_columns
from mpiapp.shards.answer import Answer
from mpiapp.shards.graph import Graph
from mpiapp.shards.sums import is_infinite


def maximum_matching(
    graph: Graph, settings: FlowSettings, control: Control, *, weighted: bool = False
) -> Answer:
    """The matching with the most pairs or, if `weighted`, the most weight, and its proof. Collective."""
    if graph.directory.left_count is None:
        raise InputError(f"a matching needs two id spaces: read {graph.name} as bipartite")
    _refuse_other_capacities(graph)
    return (heaviest_matching if weighted else largest_matching)(graph, settings, control)


def _refuse_other_capacities(graph: Graph) -> None:
    """A matching uses each vertex once at most. A capacity of 1, or none, asks for just that."""
    graph.require_vertex_capacities()
    if (capacities := graph.directory.capacities) is None:
        return
    with graph.world.agree():
        if len(rows := np.flatnonzero((capacities != 1) & ~is_infinite(capacities))[:1]):
            name = id_columns.to_list(graph.directory.ids.take(rows))[0]
            raise InputError(
                f"vertex {name!r} has the capacity {capacities[rows[0]]}, but a matching uses each vertex at "
                "most once; leave out the vertex capacities, or pose it as a flow for mincut"
            )
