"""A NetworkX graph as arrays. A node's place in the graph's order is its id, and its row in a result."""

import math
import numbers
from collections.abc import Hashable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

import mpiapp
from mpiapp.bsp.alone import world_without_mpi
from mpiapp.edges.numbers import INFINITE


class Arcs(NamedTuple):
    """In the order of the graph's adjacency, where an undirected edge stands at both its ends."""

    nodes: list[Any]
    tails: np.ndarray
    heads: np.ndarray

    def load(self, weights: np.ndarray | None = None, rows: Any = slice(None)) -> "mpiapp.Graph":
        """The graph of these rows, on no MPI: the call is this process's own, even under a launcher."""
        tails, heads = self.tails[rows], self.heads[rows]
        # A node that no arc names gets a loop, which makes it a vertex and changes no answer.
        unnamed = np.ones(len(self.nodes), np.bool_)
        unnamed[tails] = unnamed[heads] = False
        loops = np.flatnonzero(unnamed)
        if weights is not None:
            weights = np.concatenate([weights[rows], np.zeros(len(loops), weights.dtype)])
        ends = np.concatenate([tails, loops]), np.concatenate([heads, loops])
        return mpiapp.from_arrays(*ends, weights, comm=world_without_mpi())

    def nodes_at(self, places: np.ndarray) -> list[Any]:
        return list(map(self.nodes.__getitem__, places.tolist()))


def arcs_of(graph: Any) -> Arcs:
    nodes, adjacency = list(graph), dict(graph.adjacency())
    lists = list(map(adjacency.__getitem__, nodes))
    degrees = np.fromiter(map(len, lists), np.int64, len(nodes))
    places = map(dict(zip(nodes, range(len(nodes)), strict=True)).__getitem__, chain.from_iterable(lists))
    return Arcs(
        nodes, np.repeat(np.arange(len(nodes)), degrees), np.fromiter(places, np.int64, degrees.sum())
    )


def values_of(graph: Any, attribute: Hashable, default: float) -> list[Any]:
    """For each of the `Arcs`."""
    adjacency = dict(graph.adjacency())
    return [data.get(attribute, default) for node in graph for data in adjacency[node].values()]


class Amounts(NamedTuple):
    """As `mpiapp.edges.numbers` describes them. Those that are negative or NaN are still there."""

    column: np.ndarray
    #: The type of NetworkX's answers: `float` if any finite value is one.
    kind: type
    #: Whether an integer too large for the column stands as infinite. Any finite cut is still right.
    clipped: bool = False


def as_amounts(values: list[Any]) -> Amounts:
    kinds = set(map(type, values))
    floating = {kind for kind in kinds if not issubclass(kind, numbers.Integral | np.bool_)}
    if floating == kinds or (floating and any(type(v) in floating and v != math.inf for v in values)):
        column = np.array(values, np.float64)
        return Amounts(column, float if np.isfinite(column).any() else int)
    if not floating and -INFINITE < min(values) <= max(values) < INFINITE:
        return Amounts(np.array(values, np.int64), int)
    column = np.array([INFINITE if v >= INFINITE else max(v, -1) for v in values], np.int64)
    return Amounts(column, int, bool(np.count_nonzero(column == INFINITE) > values.count(math.inf)))
