"""A Gomory-Hu tree: the weakest edge on the tree's path between two vertices is their minimum cut.

`cuttree_gusfield.py` builds it in the integers that all its cuts share. If those are rounded or clipped, the
values are added up again from the capacities as given, and any cut that may not be minimum is checked.
"""

import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.edges.numbers import INFINITE
from mpiapp.errors import InputError
from mpiapp.flow.capacities.rounding import TOLERANCE
from mpiapp.flow.capacities.scaling import cut_rows, solve_integers
from mpiapp.flow.network import network_of
from mpiapp.flow.problem import Arcs, FlowProblem, FlowSettings
from mpiapp.flow.questions import dealing
from mpiapp.flow.questions.cuttree_gusfield import Gusfield
from mpiapp.flow.questions.cuttree_values import exact_side, exact_units, tree_cuts
from mpiapp.flow.questions.edges import (
    both_ways,
    degrees_of,
    edges_of,
    summary_value,
    vertex_notes,
)
from mpiapp.flow.questions.integers import as_integers
from mpiapp.flow.questions.pairs import PairCuts, Pairs
from mpiapp.shards.answer import Answer
from mpiapp.shards.fixed_point import Scale
from mpiapp.shards.graph import Graph
from mpiapp.shards.sums import integer_sum, is_infinite

#: The bytes for a vertex on every rank: the tree, the ties, the order, and the sums of the cuts.
TREE_BYTES = 96


def _integer_side(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control
) -> tuple[np.ndarray, int]:
    cut = solve_integers(world, problem, settings, control)
    return cut.source_side, integer_sum(world, problem.capacities[cut_rows(world, problem, cut, settings)])


def cut_tree(graph: Graph, settings: FlowSettings, control: Control, *, unit: bool = False) -> Answer:
    """Collective."""
    world, vertices, edges = graph.world, graph.vertices, tree_edges(graph, unit, settings)
    integers = as_integers(world, vertices, edges)
    shared = Arcs(edges.tails, edges.heads, integers.capacities)
    degrees = world.allgatherv(degrees_of(world, vertices, shared))
    method = Gusfield(world, degrees, settings.substage("tree"), control)

    def cut_spread() -> None:
        method.cut_spread(both_ways(world, vertices, shared), _integer_side)

    if dealing.is_dealt(dealing.need_of_copy(world, vertices, len(edges.tails), (TREE_BYTES, 8)), settings):
        method.deal(shared, cut_spread)
    while len(method.waiting):
        cut_spread()
    run = {"cuts_dealt": method.dealt, "cuts_spread": method.spread}

    parent, flows = method.parents(), method.tree.value
    units, scale, one = flows, integers.scale, integers.unit()
    if scale.places is None or flows.max() >= integers.ceiling:
        units, scale, one = tree_cuts(world, parent, edges)
        values = as_given(units, one, edges.capacities.dtype)
        doubtful = np.flatnonzero(~integers.settled(flows, values))
        pairs = Pairs(doubtful, parent[doubtful].astype(np.int64), lambda row: "a cut of the tree")
        if (
            len(doubtful)
            and exceed(values[doubtful], least_cuts(graph, edges, pairs, settings, control), scale).any()
        ):
            # Gusfield's method needs every cut to be minimum for the same capacities, so none may be rounded.
            method = Gusfield(world, degrees, settings.substage("exact"), control)
            exact = Arcs(edges.tails, edges.heads, exact_units(world, edges.capacities))
            while len(method.waiting):
                method.cut_spread(both_ways(world, vertices, exact), exact_side)
            parent, run["cuts_spread"] = method.parents(), run["cuts_spread"] + method.spread
            units, scale, one = tree_cuts(world, parent, edges)
    answer = describe_tree(graph, edges, parent, units, scale, one)
    answer.run = {"method": "dealt" if run["cuts_dealt"] else "spread", **run, **vertex_notes(graph)}
    return answer


def least_cuts(
    graph: Graph, edges: Arcs, pairs: Pairs, settings: FlowSettings, control: Control, proves: bool = False
) -> np.ndarray:
    """The values of these pairs' minimum cuts, each found on its own. Collective."""
    network = network_of(both_ways(graph.world, graph.vertices, edges), None, 0)
    cuts = PairCuts(graph, network, pairs, replace(settings, cut="smaller"), control)
    cuts.find(proves=proves)
    return cuts.values


def exceed(values: np.ndarray, least: np.ndarray, scale: Scale) -> np.ndarray:
    """Which cuts are not minimum. Rounded floats may be above the least by the tolerance of one solve."""
    return values != least if scale.places is not None else values / float(1 + TOLERANCE) > least


def tree_edges(graph: Graph, unit: bool, settings: FlowSettings) -> Arcs:
    """The graph's edges, unless it can have no tree. Collective."""
    edges = edges_of(graph, unit)
    if not graph.vertices:
        raise InputError(f"{graph.name} has no vertex")
    graph.world.reserve(TREE_BYTES * graph.vertices, "the tree", spreads=False)
    infinite = edges.take(np.flatnonzero(is_infinite(edges.capacities)))
    if found := [ends for ends in graph.world.allgather(np.transpose(infinite[:2])[:1]) if len(ends)]:
        one, other = graph.directory.ids_at(found[0][0]).tolist()
        raise InputError(
            f"the flow is unbounded: an edge of infinite capacity joins {one} and {other}; "
            "give them one id, or give the edge a capacity"
        )
    return edges


def as_given(units: np.ndarray, one: Fraction, dtype: np.dtype) -> np.ndarray:
    """Multiples of `one` in the capacities' type, as far as that goes."""
    if dtype == np.int64:
        return np.minimum(units, INFINITE).astype(np.int64)
    (above, below), most = one.as_integer_ratio(), int(Fraction(sys.float_info.max) / one)
    return np.fromiter((min(int(count), most) * above / below for count in units), np.float64, len(units))


def describe_tree(
    graph: Graph, edges: Arcs, parent: np.ndarray, units: np.ndarray, scale: Scale, one: Fraction
) -> Answer:
    """A row for each vertex but the root, with its parent."""
    directory = graph.directory
    weight = summary_value("tree_weight", sum(units.tolist()) * one, scale, edges.capacities.dtype)
    values = as_given(units, one, edges.capacities.dtype)
    own = np.arange(directory.start, directory.start + len(directory))
    own = own[parent[own] != own]
    tree = directory.name(**{"from": own, "to": parent[own]}) | {"value": values[own]}
    summary = {"vertices": graph.vertices, "edges": graph.world.total(len(edges.tails)), **weight}
    return Answer(summary, {"vertices": {}, "tree": tree})
