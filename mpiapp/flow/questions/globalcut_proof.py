"""Checking a global cut. That it is a cut of the stated value is proved; that none is less is recomputed.

A short witness for the second is not known, so it rests on the solver.
"""

from fractions import Fraction

import numpy as np

from mpiapp.control import Control
from mpiapp.errors import VerificationError
from mpiapp.flow.problem import FlowSettings
from mpiapp.flow.questions.edges import edges_of
from mpiapp.flow.questions.globalcut import crossing_edges, describe_global_cut, global_cut
from mpiapp.shards import checks
from mpiapp.shards.answer import Answer
from mpiapp.shards.fixed_point import without_loss
from mpiapp.shards.graph import Graph
from mpiapp.shards.sums import is_infinite


def verify_global_cut(
    graph: Graph, stored: Answer, settings: FlowSettings, control: Control, *, unit: bool, largest: bool
) -> Answer:
    """Raise VerificationError unless `stored` is a least cut. Returns what it has checked. Collective."""
    world, edges = graph.world, edges_of(graph, unit)
    member = checks.stored_column(stored, "vertices", "member", np.bool_)
    again = global_cut(graph, settings, control, unit=unit, largest=largest)
    inside = again.tables["vertices"].get("in_component")
    if inside is not None:
        checks.require_of_vertices(graph.directory, inside | ~member, "member {} is outside the component")
    size, whole = world.total(np.count_nonzero(member)), again.summary.get("component_size", graph.vertices)
    checks.require(world, 0 < 2 * size <= whole, "the members are not the smaller side of a cut")
    crossing = crossing_edges(world, graph.vertices, edges, member, settings).capacities
    checks.require(world, not is_infinite(crossing).any(), "the cut holds an edge of infinite capacity")
    proven = describe_global_cut(graph, edges, member, inside, settings)
    checks.require_equal(world, stored, proven)
    value, least = (answer.summary["cut_value_exact"] for answer in (proven, again))
    slack = Fraction(checks.TOLERANCE) if without_loss(world, edges.capacities) is None else 0
    if Fraction(value) > Fraction(least) * (1 + slack):
        raise VerificationError(f"its cut has the value {value}, but there is one of {least}")
    return proven
