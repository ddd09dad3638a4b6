"""A rank's shard of a simple graph: its own vertices' neighbour lists, and the ghosts that they name."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mpiapp.bsp import Route, World
from mpiapp.jit import inline, kernel, prefetch, u64

_GHOSTS = "the values of ghosts"
#: Up to so many values stay in the cache, where fetching them early only costs time.
CACHED = 1 << 18


@inline
def look_ahead(values: np.ndarray, neighbours: np.ndarray, arc: int) -> None:
    """In a pass over all arcs, start to fetch the value of a neighbour that will come up soon."""
    if len(values) > CACHED:
        prefetch(values, neighbours[min(u64(arc) + u64(32), u64(len(neighbours) - 1))])


@dataclass
class Adjacency:
    """Local numbers below `size` are this rank's vertices. The rest are ghosts of other ranks' vertices."""

    world: World
    #: The position of each of this rank's vertices.
    positions: np.ndarray
    #: Vertex v's list is `neighbours[offsets[v]:offsets[v + 1]]`: int64 offsets, uint32 local numbers.
    offsets: np.ndarray
    neighbours: np.ndarray
    #: int64, beside `neighbours`; None if each arc weighs 1.
    weights: np.ndarray | None
    #: uint32, a row for each ghost, in order: its owner, and its local number there.
    ghosts: np.ndarray
    #: Whether u lists v exactly as v lists u.
    symmetric: bool
    #: Whether rank 0 has all the vertices, so that the others only follow its supersteps.
    gathered: bool = False

    @property
    def size(self) -> int:
        return len(self.positions)

    @property
    def span(self) -> int:
        """The number of local numbers, ghosts included."""
        return self.size + len(self.ghosts)

    @cached_property
    def _halo(self) -> tuple[Route, np.ndarray]:
        """The way to the ghosts' owners, and the own vertices that others hold as ghosts. Collective."""
        self.world.reserve(12 * len(self.ghosts) + 4 * self.size * (self.world.size > 1), _GHOSTS)
        route = Route(self.world, self.ghosts[:, 0])
        return route, route.send(self.ghosts[:, 1])

    def with_ghosts(self, values: np.ndarray) -> np.ndarray:
        """A value for each own vertex, followed by the owners' values for the ghosts. Collective."""
        if self.world.size == 1:
            return values
        route, wanted = self._halo
        copied = len(wanted) + (len(self.ghosts) and len(self.ghosts) + self.span)
        self.world.reserve(8 * len(wanted) + values.itemsize * copied, _GHOSTS)
        ghosts = route.reply(values.take(wanted))
        return np.concatenate([values, ghosts]) if len(ghosts) else values

    def degrees(self) -> np.ndarray:
        """The arcs that lead to each own vertex: their number as int32, or weight as int64. Collective."""
        is_plain = self.symmetric and self.weights is None
        self.world.reserve(4 * self.size if is_plain else 17 * self.size + 8 * self.span, "the degrees")
        degrees = np.empty(self.size, np.int32 if self.weights is None else np.int64)
        if is_plain:
            return np.subtract(self.offsets[1:], self.offsets[:-1], out=degrees)
        if self.symmetric and self.weights is not None:
            filled = self.offsets[1:] > self.offsets[:-1]
            degrees[:] = 0
            degrees[filled] = np.add.reduceat(self.weights, self.offsets[:-1][filled])
            return degrees
        arriving = np.zeros(self.span, np.int64)
        _add_arriving(self.neighbours, self.weights, arriving)
        degrees[:] = self.sum_at_owners(arriving)
        return degrees

    def sum_at_owners(self, sums: np.ndarray) -> np.ndarray:
        """Given a sum for each local number, each own vertex's with its ghosts' added in. Collective."""
        route, wanted = self._halo
        self.world.reserve(16 * len(wanted), _GHOSTS)
        np.add.at(sums, wanted, route.send(sums[self.size :]))
        return sums[: self.size]

    def with_arcs(
        self, offsets: np.ndarray, neighbours: np.ndarray, weights: np.ndarray | None
    ) -> "Adjacency":
        """The same vertices and ghosts, with other lists. Collective."""
        other = replace(self, offsets=offsets, neighbours=neighbours, weights=weights)
        other._halo = self._halo
        return other

    def within(self, groups: np.ndarray) -> tuple["Adjacency", np.ndarray]:
        """Only the arcs inside a group; and for each vertex, the weight that came to it from lower groups.

        `groups` is an int64 for each own vertex. A negative one keeps no arc at all. Collective.
        """
        self.world.reserve(17 * self.size, "a part of the graph")
        offsets, neighbours = np.zeros_like(self.offsets), np.empty_like(self.neighbours)
        weights = None if self.weights is None else np.empty_like(self.weights)
        from_below = np.zeros(self.span, np.int64)
        arcs = np.diff(self.offsets).sum(where=groups >= 0)  # Only the pages that are written take memory.
        lists, groups = (self.offsets, self.neighbours), self.with_ghosts(groups)
        need = 4 * arcs if weights is None else 12 * arcs + 8 * self.span
        self.world.reserve(need + 8 * self.size, "a part of the graph")
        kept_lists = offsets, neighbours
        kept = _keep_within(lists, self.weights, groups, self.symmetric, kept_lists, weights, from_below)
        weights = None if weights is None else weights[:kept]
        inner = self.with_arcs(offsets, neighbours[:kept], weights)
        return inner, from_below[: self.size] if self.symmetric else self.sum_at_owners(from_below)

    def induced(self, member: np.ndarray) -> "Adjacency":
        """Only the arcs between members, given a bool for each own vertex. Collective."""
        self.world.reserve(8 * self.size, "a part of the graph")
        return self.within(np.where(member, 0, -1))[0]


@kernel
def _add_arriving(neighbours: np.ndarray, weights: np.ndarray | None, arriving: np.ndarray) -> None:
    for arc in range(len(neighbours)):
        look_ahead(arriving, neighbours, arc)
        arriving[neighbours[arc]] += 1 if weights is None else weights[arc]


@kernel
def _keep_within(
    lists: tuple,
    weights: np.ndarray | None,
    groups: np.ndarray,
    symmetric: bool,
    kept_lists: tuple,
    kept_weights: np.ndarray | None,
    from_below: np.ndarray,
) -> int:
    offsets, neighbours = lists
    kept_offsets, kept_neighbours = kept_lists
    kept = 0
    for vertex in range(len(offsets) - 1):
        group, below = groups[vertex], 0
        for arc in range(u64(offsets[vertex]), u64(offsets[vertex + 1] if group >= 0 else 0)):
            look_ahead(groups, neighbours, arc)
            other = neighbours[arc]
            kept_neighbours[u64(kept)], theirs = other, groups[other]
            if weights is not None and kept_weights is not None:
                kept_weights[u64(kept)] = weights[arc]
                if symmetric:  # The arc back has the same weight, and adding it here spares a cache miss.
                    below += weights[arc] * ((theirs < group) & (theirs >= 0))
                else:
                    from_below[other] += weights[arc] * (theirs > group)
            kept += theirs == group
        if below:
            from_below[vertex] = below
        kept_offsets[vertex + 1] = kept
    return kept
