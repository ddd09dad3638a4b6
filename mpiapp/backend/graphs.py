"""A NetworkX graph as arrays. A node's place in the graph's order is its id, and its row in a result."""

import math
import numbers
from collections.abc import Callable, Hashable
from contextlib import suppress
from itertools import chain
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

import mpiapp
from mpiapp.bsp import World
from mpiapp.edges.numbers import INFINITE
from mpiapp.shards.ordering import local_order, run_starts


class Edges(NamedTuple):
    """Each edge once, in no order."""

    nodes: list[Any]
    is_directed: bool
    tails: np.ndarray
    heads: np.ndarray
    #: Each edge's value of an attribute, if one was asked for.
    values: list[Any]

    def load(self, weights: np.ndarray | None = None) -> "mpiapp.Graph":
        """The graph, on no MPI: the call is this process's own, even under a launcher."""
        tails, heads = self.tails, self.heads
        # A node that no edge names gets a loop, which makes it a vertex and changes no answer.
        unnamed = np.ones(len(self.nodes), np.bool_)
        unnamed[tails] = unnamed[heads] = False
        loops = np.flatnonzero(unnamed)
        if weights is not None:
            weights = np.concatenate([weights, np.zeros(len(loops), weights.dtype)])
        ends = np.concatenate([tails, loops]), np.concatenate([heads, loops])
        return mpiapp.from_arrays(*ends, weights, undirected=not self.is_directed, comm=World())

    def nodes_at(self, places: np.ndarray) -> list[Any]:
        return list(map(self.nodes.__getitem__, places.tolist()))


def edges_of(graph: Any, attribute: Hashable = None, default: float | None = None) -> Edges:
    """With a `default`, also the `values`. Walking NetworkX's dicts is most of a call's time."""
    nodes, adjacency = list(graph), graph._adj
    lists = list(adjacency.values()) if list(adjacency) == nodes else [adjacency[node] for node in nodes]
    tails = np.repeat(np.arange(len(nodes)), np.fromiter(map(len, lists), np.int64, len(nodes)))
    is_directed, rows = graph.is_directed(), None
    is_read = default is not None or not is_directed
    attributes = chain.from_iterable(map(methodcaller("values"), lists))
    records = np.fromiter(attributes, object, len(tails) if is_read else 0)

    def is_loop(row: int) -> bool:
        return lists[tails[row]].get(nodes[tails[row]]) is records[row]

    if not is_directed and (pairs := _paired(records, is_loop)):
        rows, heads = pairs[0], tails[pairs[1]]
    else:
        place = dict(zip(nodes, range(len(nodes)), strict=True))
        heads = np.fromiter(map(place.__getitem__, chain.from_iterable(lists)), np.int64, len(tails))
        if not is_directed:
            heads = heads[rows := np.flatnonzero(tails <= heads)]
    values = []
    if default is not None:
        chosen = records if rows is None else records[rows]
        values = [record.get(attribute, default) for record in chosen.tolist()]
    return Edges(nodes, is_directed, tails if rows is None else tails[rows], heads, values)


def _paired(records: np.ndarray, is_loop: Callable[[int], bool]) -> tuple[np.ndarray, np.ndarray] | None:
    """For each undirected edge, its rows at its two ends; for a loop, its one row twice.

    Both ends hold the same dict of attributes, so its address pairs them, and no node need be hashed. That
    fails, with None, for a view or a subclass that keeps its attributes otherwise.
    """
    addresses = np.frombuffer(bytearray(records.tobytes()), np.uintp)  # five times as fast as `id`
    order = local_order([addresses])
    firsts = np.flatnonzero(run_starts([addresses[order]]))
    counts = np.diff(firsts, append=len(order))
    if counts.max(initial=0) > 2 or not all(map(is_loop, order[firsts[counts == 1]])):
        return None
    return order[firsts], order[firsts + counts - 1]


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
    with suppress(OverflowError):
        if not floating and (column := np.array(values, np.int64)).max() < INFINITE:
            return Amounts(column, int)
    column = np.array([INFINITE if v >= INFINITE else max(v, -1) for v in values], np.int64)
    return Amounts(column, int, bool(np.count_nonzero(column == INFINITE) > values.count(math.inf)))
