"""A graph and its terminals as a flow network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mpiapp.edges.numbers import INFINITE
from mpiapp.errors import InputError
from mpiapp.flow.problem import Arcs, FlowProblem
from mpiapp.shards.graph import Graph, Links
from mpiapp.shards.ordering import run_starts
from mpiapp.shards.sums import is_infinite
from mpiapp.shards.transfer import marks

Terminals = Sequence[int | str] | np.ndarray


@dataclass
class Network:
    #: This rank's input arcs, between the graph's positions. An undirected record is two of them.
    tails: np.ndarray
    heads: np.ndarray
    capacities: np.ndarray
    #: Its capacities are as given: they may be floats, infinite, or of any total. The input arcs come first.
    problem: FlowProblem
    #: Whether vertices have capacities. Vertex v is then an entry 2v and an exit 2v + 1, joined by an arc.
    #: Those arcs follow the input arcs, one for each of this rank's vertices.
    split: bool
    #: Whether the ranks' input arcs are known to be in order of tail, head and capacity.
    is_sorted: bool = False


def build_network(
    graph: Graph, sources: Terminals, sinks: Terminals, undirected: bool, unit: bool
) -> Network:
    starts, ends = find_terminals(graph, sources, sinks)
    arcs = input_arcs(graph, undirected, unit)
    directory = graph.directory
    if directory.capacities is not None:
        graph.world.reserve(24 * (len(arcs.tails) + len(directory)), "splitting the vertices")
    return network_of(FlowProblem(graph.vertices, *arcs, starts, ends), directory.capacities, directory.start)


def find_terminals(graph: Graph, sources: Terminals, sinks: Terminals) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the sources and of the sinks, sorted and distinct. Collective."""
    starts, ends = _find(graph, sources, "source"), _find(graph, sinks, "sink")
    first, last = _distinct(starts), _distinct(ends)
    if np.count_nonzero(first.searchsorted(last, "right") - first.searchsorted(last)):
        raise InputError(f"vertex {sources[int(np.isin(starts, ends).argmax())]} is both a source and a sink")
    return first, last


def _distinct(positions: np.ndarray) -> np.ndarray:
    """`np.unique` takes several times as long, for one number and for a million."""
    return (ordered := np.sort(positions))[run_starts([ordered])] if len(positions) > 1 else positions


def input_arcs(graph: Graph, undirected: bool, unit: bool) -> Arcs:
    """This rank's arcs, with their capacities as given."""
    graph.require_vertex_capacities()
    if not unit:
        graph.require_weights()
    links = graph.links()
    doubles = undirected or links.undirected is not False
    ones = 8 * len(links) * (1 + doubles) * (unit or links.weights is None)
    graph.world.reserve(ones + doubles * (3 * links.nbytes + 4 * len(links)), "the arcs of the network")
    arcs = links.arcs(undirected)
    capacities = np.ones(len(arcs), np.int64) if unit or arcs.weights is None else arcs.weights
    return Arcs(*map(np.ascontiguousarray, (arcs.tails, arcs.heads, capacities)))


def network_of(problem: FlowProblem, limits: np.ndarray | None, start: int) -> Network:
    """`limits` are the capacities of this rank's vertices, the first of which has the position `start`."""
    posed = problem if limits is None else _split_vertices(problem, start, limits)
    return Network(problem.tails, problem.heads, problem.capacities, posed, limits is not None)


def for_vertex_cut(graph: Graph, sources: Terminals, sinks: Terminals) -> Graph:
    """The graph in which only vertices can be cut. One costs its capacity, or 1, unless it is a terminal."""
    graph.require_vertex_capacities()
    directory, given = graph.directory, graph.directory.capacities
    graph.world.reserve(10 * len(directory), "a vertex cut")
    costs = np.ones(len(directory), np.int64) if given is None else np.where(is_infinite(given), 1, given)
    endless = INFINITE if costs.dtype == np.int64 else np.inf
    costs[marks(graph.world, graph.vertices, np.concatenate(find_terminals(graph, sources, sinks)))] = endless
    if directory.unlimited is not None:
        costs[directory.unlimited] = endless
    links = graph.links()
    graph.world.reserve(8 * len(links), "a vertex cut")
    arcs = Links(links.tails, links.heads, np.full(len(links), endless), undirected=links.undirected)
    return replace(graph, directory=replace(directory, capacities=costs), blocks=[arcs], weight_fault=None)


def terminal_positions(graph: Graph, names: Terminals, role: str) -> np.ndarray:
    """-1 for an unknown id. One in both id spaces is a source in the first and a sink in the second."""
    found = graph.directory.find(names)
    space = 0 if role == "source" else 1
    if graph.directory.left_count is None:
        return found[:, 0].copy()
    return np.where(found[:, space] >= 0, found[:, space], found[:, 1 - space])


def _find(graph: Graph, names: Terminals, role: str) -> np.ndarray:
    if not len(names):
        option = "-s" if role == "source" else "-t"
        raise InputError(f"{graph.name} names no {role}: give one with {option}")
    positions = terminal_positions(graph, names, role)
    if len(missing := (positions < 0).nonzero()[0]):
        raise InputError(f"unknown {role}: {graph.name} has no vertex {names[missing[0]]}")
    return positions


def _split_vertices(problem: FlowProblem, start: int, limits: np.ndarray) -> FlowProblem:
    """Flow starts at a source's entry and ends at a sink's exit, so a terminal's capacity binds too."""
    if problem.vertices >= 1 << 31:
        raise InputError("vertex capacities need a graph of fewer than 2^31 vertices")
    parts = [problem.capacities, limits]
    if limits.dtype != problem.capacities.dtype:  # Loading has refused integers that this would round.
        parts = [np.where(is_infinite(part), np.inf, part) for part in parts]
    entries = 2 * np.arange(start, start + len(limits), dtype=np.uint32)
    return FlowProblem(
        2 * problem.vertices,
        np.concatenate([2 * problem.tails + 1, entries]),
        np.concatenate([2 * problem.heads, entries + 1]),
        np.concatenate(parts),
        2 * problem.sources,
        2 * problem.sinks + 1,
    )
