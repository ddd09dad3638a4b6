"""Maximum matchings of a graph with two id spaces."""

from mpiapp.answer import Answer
from mpiapp.control import Control
from mpiapp.errors import InputError
from mpiapp.flow.matching.heaviest import heaviest_matching
from mpiapp.flow.matching.largest import largest_matching
from mpiapp.flow.problem import FlowSettings
from mpiapp.shards.graph import Graph


def maximum_matching(
    graph: Graph, settings: FlowSettings, control: Control, *, weighted: bool = False
) -> Answer:
    """The matching with the most pairs or, if `weighted`, the most weight, and its proof. Collective."""
    if graph.directory.left_count is None:
        raise InputError(f"a matching needs two id spaces: read {graph.name} as bipartite")
    return (heaviest_matching if weighted else largest_matching)(graph, settings, control)
