"""A graph and its terminals as a flow network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mpiapp.errors import InputError
from mpiapp.flow.problem import FlowProblem
from mpiapp.shards.directory import Directory
from mpiapp.shards.graph import Graph
from mpiapp.shards.sums import is_infinite

Terminals = Sequence[int | str]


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


def build_network(
    graph: Graph, sources: Terminals, sinks: Terminals, undirected: bool, unit: bool
) -> Network:
    directory = graph.directory
    starts, ends = _find(graph, sources, "source"), _find(graph, sinks, "sink")
    if len(shared := np.flatnonzero(np.isin(starts, ends))):
        raise InputError(f"vertex {sources[shared[0]]} is both a source and a sink")
    graph.require_vertex_capacities()
    if not unit:
        graph.require_weights()
    arcs = graph.links().arcs(undirected)
    capacities = np.ones(len(arcs), np.int64) if unit or arcs.weights is None else arcs.weights
    tails, heads, given = map(np.ascontiguousarray, (arcs.tails, arcs.heads, capacities))
    problem = FlowProblem(graph.vertices, tails, heads, given, np.unique(starts), np.unique(ends))
    if directory.capacities is not None:
        problem = _split_vertices(problem, directory, directory.capacities)
    return Network(arcs.tails, arcs.heads, capacities, problem, directory.capacities is not None)


def _find(graph: Graph, names: Terminals, role: str) -> np.ndarray:
    """An id in both id spaces is a source in the first and a sink in the second."""
    if not len(names):
        option = "-s" if role == "source" else "-t"
        raise InputError(f"{graph.name} names no {role}: give one with {option}")
    found = graph.directory.find(names)
    space = 0 if role == "source" else 1
    positions = np.where(found[:, space] >= 0, found[:, space], found[:, 1 - space])
    if len(missing := np.flatnonzero(positions < 0)):
        raise InputError(f"unknown {role}: {graph.name} has no vertex {names[missing[0]]}")
    return positions


def _split_vertices(problem: FlowProblem, directory: Directory, limits: np.ndarray) -> FlowProblem:
    """Flow starts at a source's entry and ends at a sink's exit, so a terminal's capacity binds too."""
    if problem.vertices >= 1 << 31:
        raise InputError("vertex capacities need a graph of fewer than 2^31 vertices")
    parts = [problem.capacities, limits]
    if limits.dtype != problem.capacities.dtype:  # Loading has refused integers that this would round.
        parts = [np.where(is_infinite(part), np.inf, part) for part in parts]
    entries = 2 * np.arange(directory.start, directory.start + len(directory), dtype=np.uint32)
    return FlowProblem(
        2 * problem.vertices,
        np.concatenate([2 * problem.tails + 1, entries]),
        np.concatenate([2 * problem.heads, entries + 1]),
        np.concatenate(parts),
        2 * problem.sources,
        2 * problem.sinks + 1,
    )
