"""A tree is a Gomory-Hu tree if each edge's value is both the capacity of its cut and a flow between its
ends.

Any two vertices are then parted by the cut of the weakest edge on their path. No cut between them is less,
since it parts the ends of some edge of that path.
"""

import numpy as np

from mpiapp.control import Control
from mpiapp.errors import VerificationError
from mpiapp.flow.problem import FlowSettings
from mpiapp.flow.questions.cuttree import as_given, describe_tree, exceed, least_cuts, tree_edges
from mpiapp.flow.questions.cuttree_values import tree_cuts
from mpiapp.flow.questions.naming import stored_positions
from mpiapp.flow.questions.pairs import Pairs
from mpiapp.shards import checks
from mpiapp.shards.answer import Answer
from mpiapp.shards.graph import Graph


def verify_tree(graph: Graph, stored: Answer, settings: FlowSettings, control: Control, unit: bool) -> Answer:
    """Raise VerificationError unless `stored` is such a tree. Returns what it has proved. Collective."""
    world, vertices, edges = graph.world, graph.vertices, tree_edges(graph, unit, settings)
    children, parents = stored_positions(graph, stored, "tree", "from", "to")
    if len(children) != vertices - 1 or (np.diff(children) <= 0).any() or (children == parents).any():
        raise VerificationError("/tree should have a row for each vertex but one, in order, with its parent")
    parent = np.arange(vertices, dtype=np.uint32)
    parent[children] = parents
    units, scale, one = tree_cuts(world, parent, edges)
    proven = describe_tree(graph, edges, parent, units, scale, one)
    checks.require_equal(world, stored, proven)

    pairs = Pairs(children, parents, "row {} of /tree".format)
    least = least_cuts(graph, edges, pairs, settings, control, proves=True)
    values = as_given(units, one, edges.capacities.dtype)[children]
    for row in np.flatnonzero(exceed(values, least, scale))[:1]:
        raise VerificationError(
            f"row {row} of /tree has the value {values[row]}, but a cut of {least[row]} parts its ends"
        )
    return proven
