"""A graph's records as undirected edges, and the values of their cuts."""

from fractions import Fraction

import numpy as np

from mpiapp.bsp import World
from mpiapp.flow.capacities.rounding import too_large
from mpiapp.flow.problem import BACKWARD, Arcs, FlowProblem, join_arcs, without_terminals
from mpiapp.flow.questions.dealing import whole_graph
from mpiapp.flow.residual.arrays import ResidualArrays
from mpiapp.jit import kernel
from mpiapp.shards.fixed_point import Scale, reported
from mpiapp.shards.graph import Graph
from mpiapp.shards.transfer import sums_at


def edges_of(graph: Graph, unit: bool) -> Arcs:
    """This rank's records, each once, with capacities as given. Loops are in no cut, and are left out."""
    if not unit:
        graph.require_weights()
    links = graph.links()
    graph.world.reserve(9 * len(links), "the edges of the graph")
    capacities = np.ones(len(links), np.int64) if unit or links.weights is None else links.weights
    edges = Arcs(*map(np.ascontiguousarray, (links.tails, links.heads, capacities)))
    is_loop = edges.tails == edges.heads
    graph.world.reserve(25 * len(links) * is_loop.any(), "the edges of the graph")
    return edges.take(np.flatnonzero(~is_loop)) if is_loop.any() else edges


def both_ways(world: World, vertices: int, edges: Arcs) -> FlowProblem:
    """The edges as arcs and then as their opposites, with no terminals yet. Collective."""
    world.reserve(32 * len(edges.tails), "the arcs of the network")
    return without_terminals(vertices, join_arcs([edges, edges.facing(BACKWARD)]))


def degrees_of(world: World, vertices: int, edges: Arcs) -> np.ndarray:
    """The integer capacity at each of this rank's vertices. Collective."""
    return np.add(*(sums_at(world, vertices, ends, edges.capacities) for ends in edges[:2]))


@kernel
def _fill_by_half(graph: ResidualArrays, degrees: np.ndarray) -> None:
    first, arcs, _ = graph
    for v in range(len(degrees)):
        degree = 0
        for a in range(first[v], first[v + 1]):
            arc = arcs[a]
            arc.residual = arc.reverse = (arc.residual + arc.reverse) >> 1
            degree += arc.residual
        degrees[v] = degree


def undirected_graph(edges: Arcs, vertices: int) -> tuple[ResidualArrays, np.ndarray]:
    """The residual graph of edges with integer capacities, and the capacity at each vertex.

    An edge is built as one arc of twice its capacity, which is then filled by half.
    """
    graph = whole_graph(Arcs(edges.tails, edges.heads, edges.capacities << 1), vertices)
    degrees = np.empty(vertices, np.int64)
    _fill_by_half(graph, degrees)
    return graph, degrees


def summary_value(name: str, value: Fraction, scale: Scale, dtype: np.dtype) -> dict[str, int | float | str]:
    """The value as a number, and as text with every digit."""
    if (spelled := reported(value, scale, dtype)) is None:
        raise too_large(dtype, name.replace("_", " "))
    return {name: spelled[0], f"{name}_exact": spelled[1]}


def vertex_notes(graph: Graph) -> dict[str, list[str]]:
    if graph.directory.capacities is None:
        return {}
    return {"notes": ["only edges are cut here, so the vertices' capacities play no part"]}
