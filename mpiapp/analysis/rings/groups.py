"""Disjoint groups of vertices: their figures, and who belongs to them.

A vertex's *share* in a group is the part of its degree that leads to members. Members have large shares.
Anyone else has the group's *background*: what degrees predict or, if that is more, what the outsiders around
it really have. All groups settle at once, in supersteps. Every sum is of integers, so it is the same on any
ranks.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mpiapp.control import Control
from mpiapp.jit import i64, inline, kernel, u64
from mpiapp.shards.adjacency import Adjacency, look_ahead
from mpiapp.shards.hashing import mix

#: A member has at least so many neighbours in its group.
LEAST_LINKS = 3
#: The members of a ring stop changing in a few rounds. An honest group may drift for ever.
_ROUNDS = 12
#: In so many rounds only half of those who would leave do. Else a poor seed could lose one side at once, and
#: then its two sides would take turns at being members.
_GENTLE_ROUNDS = 4
#: Shares are added up as multiples of 1 / this.
_UNIT = 1 << 20
_PURPOSE = "settling the rings' members"


@dataclass
class Market:
    """A shard of the graph, with the degrees that rings are measured against."""

    lists: Adjacency
    vertices: int
    #: int64, for each own vertex: its degree or, with weights, their sum.
    strength: np.ndarray
    #: The sum of all ranks' strengths.
    total: int

    @classmethod
    def of(cls, lists: Adjacency) -> "Market":
        strength = lists.degrees()
        lists.world.reserve(8 * lists.size, _PURPOSE)
        strength = strength.astype(np.int64)
        return cls(lists, lists.world.total(lists.size), strength, lists.world.total(strength.sum()))

    @property
    def arcs(self) -> tuple[np.ndarray, np.ndarray]:
        return self.lists.offsets, self.lists.neighbours


class Figures(NamedTuple):
    """Sums over each group's members, as int64."""

    size: np.ndarray
    #: The arcs inside, which are twice the edges, and their weight.
    arcs: np.ndarray
    weight: np.ndarray
    strength: np.ndarray
    degree: np.ndarray
    #: In units of 1 / `_UNIT`.
    shares: np.ndarray

    def lift(self, total: int) -> np.ndarray:
        """The weight inside, over what the strengths predict."""
        return self.weight * float(total) / np.square(np.maximum(self.strength, 1), dtype=np.float64)

    def share(self) -> np.ndarray:
        """The mean over the members."""
        return self.shares / (_UNIT * np.maximum(self.size, 1))


class Outsiders(NamedTuple):
    """Sums over the links from each group's members to vertices that do not qualify for it, as int64."""

    links: np.ndarray
    #: For each link, the share in the group of its outsider's other links, in units of 1 / `_UNIT`.
    returns: np.ndarray
    #: The same two, for outsiders that are no busier than the mean member.
    light_links: np.ndarray
    light_returns: np.ndarray


class _Terms(NamedTuple):
    """What each group asks of a member."""

    links: np.ndarray
    share: np.ndarray
    background: np.ndarray
    evidence: np.ndarray
    light_degree: np.ndarray


def measure(market: Market, labels: np.ndarray, groups: int) -> tuple[Figures, np.ndarray]:
    """The groups' figures, and each own vertex's neighbours in its group. A label of -1 is none."""
    lists = market.lists
    lists.world.reserve(4 * lists.size + 200 * groups, _PURPOSE)
    sums, links = np.zeros((len(Figures._fields), groups), np.int64), np.zeros(lists.size, np.int32)
    _measure(market.arcs, lists.weights, market.strength, lists.with_ghosts(labels), Figures(*sums), links)
    return Figures(*lists.world.reduce(sums)), links


@kernel
def _measure(
    arcs: tuple,
    weights: np.ndarray | None,
    strength: np.ndarray,
    labels: np.ndarray,
    sums: Figures,
    links: np.ndarray,
) -> None:
    offsets, neighbours = arcs
    for vertex in range(len(links)):
        group, count, weight = labels[vertex], 0, 0
        if group < 0:
            continue
        for arc in range(u64(offsets[vertex]), u64(offsets[vertex + 1])):
            inside = labels[neighbours[arc]] == group
            count += inside
            weight += inside * (1 if weights is None else weights[arc])
        links[vertex] = count
        sums.size[group] += 1
        sums.arcs[group] += count
        sums.weight[group] += weight
        sums.strength[group] += strength[vertex]
        sums.degree[group] += offsets[vertex + 1] - offsets[vertex]
        sums.shares[group] += i64(weight / max(strength[vertex], 1) * _UNIT)


class Settled(NamedTuple):
    #: Each own vertex's group, or -1. All else is by group.
    labels: np.ndarray
    figures: Figures
    background: np.ndarray
    #: The links to outsiders that are no busier than the mean member, and those outsiders' shares, by link.
    light_links: np.ndarray
    light_returns: np.ndarray


def settle(market: Market, labels: np.ndarray, free: np.ndarray, control: Control) -> Settled:
    """Let `free` vertices join, leave and change groups until none wants to. Collective."""
    lists, world = market.lists, market.lists.world
    groups = 1 + world.maximum(labels.max(initial=-1))
    around = Outsiders(*np.zeros((len(Outsiders._fields), groups), np.int64))
    for step in range(_ROUNDS):
        figures = measure(market, labels, groups)[0]
        if not figures.arcs.any():
            break
        terms = _terms(market, figures, around)
        before, labels = lists.with_ghosts(labels), np.full(lists.size, -1, np.int32)
        sums, tally = np.zeros((len(around), groups), np.int64), np.zeros((groups + 1, 4), np.int64)
        vertices = market.strength, lists.positions, free
        moves = _choose(
            market.arcs, lists.weights, vertices, terms, step, before, labels, Outsiders(*sums), tally
        )
        around = Outsiders(*world.reduce(sums))
        moved, pausing = world.end_superstep(np.array([moves, control.wants_pause()], np.int64))
        if pausing:
            control.pause("", None)
        if step and not moved:
            break
    figures = measure(market, labels, groups)[0]
    background = _background(market, figures, around)
    return Settled(labels, figures, background, around.light_links, around.light_returns / _UNIT)


def _background(market: Market, figures: Figures, around: Outsiders) -> np.ndarray:
    # A group with few outsiders has only its own missing members around it, which must not set its bar.
    measured = around.returns / _UNIT / (around.links + figures.arcs / 4 + 1)
    return np.maximum(np.maximum(figures.strength, 1) / max(market.total, 1), measured)


def _terms(market: Market, figures: Figures, around: Outsiders) -> _Terms:
    size, background = np.maximum(figures.size, 1), _background(market, figures, around)
    return _Terms(
        # The density is between half of the sparser side's links and all of them.
        links=np.maximum(LEAST_LINKS, figures.arcs / (4 * size)),
        # Nearer, as a ratio, to the members' share than to the background.
        share=np.sqrt(np.maximum(figures.share(), background) * background),
        background=background,
        # The odds against any one vertex being a member.
        evidence=np.log(market.vertices / size),
        light_degree=figures.degree / size,
    )


@inline
def may_switch(position: int, step: int) -> bool:
    """Half of the vertices at each step. If all did at once, two sides could swap labels for ever."""
    return (mix(i64(position) * 64 + step) & u64(1)) == 0


@inline
def _qualifies(terms: _Terms, group: int, links: int, share: float) -> bool:
    if links < terms.links[group] or share <= terms.share[group]:
        return False
    lift = share / terms.background[group]
    return links * (math.log(lift) - 1 + 1 / lift) >= terms.evidence[group]  # Poisson's log-likelihood ratio


@kernel
def _choose(
    arcs: tuple,
    weights: np.ndarray | None,
    vertices: tuple,
    terms: _Terms,
    step: int,
    before: np.ndarray,
    labels: np.ndarray,
    around: Outsiders,
    tally: np.ndarray,
) -> int:
    """Label each vertex with a group for which it qualifies. Returns how many would move.

    Of the groups to which it has about the most links it takes the first, so that two halves of a ring unite.
    A group's row of `tally` has the vertex's links to it and their weight. The other two columns list the
    groups that it meets, and then those that it qualifies for, with its links.
    """
    offsets, neighbours = arcs
    strength, positions, free = vertices
    moves = 0
    for vertex in range(len(labels)):
        degree, met = offsets[vertex + 1] - offsets[vertex], 0
        if degree < 2 or not free[vertex]:
            continue
        for arc in range(u64(offsets[vertex]), u64(offsets[vertex + 1])):
            look_ahead(before, neighbours, arc)
            group = before[neighbours[arc]]
            if group >= 0:
                tally[met, 2] = group
                met += tally[group, 0] == 0
                tally[group, 0] += 1
                tally[group, 1] += 1 if weights is None else weights[arc]
        most, qualified = 0, 0
        for at in range(met):
            group = tally[at, 2]
            links, share = tally[group, 0], tally[group, 1] / max(strength[vertex], 1)
            tally[group, 0] = tally[group, 1] = 0
            if _qualifies(terms, group, links, share):
                tally[qualified, 2], tally[qualified, 3] = group, links
                most, qualified = max(most, links), qualified + 1
            else:
                returns = i64(share * (links - 1) / (1 - share / links) * _UNIT) if links > 1 else 0
                around.links[group] += links
                around.returns[group] += returns
                if degree <= terms.light_degree[group]:
                    around.light_links[group] += links
                    around.light_returns[group] += returns
        best, may_stay = -1, step < _GENTLE_ROUNDS and before[vertex] >= 0
        for at in range(qualified):
            may_stay |= tally[at, 2] == before[vertex]
            if 2 * tally[at, 3] >= most and (best < 0 or tally[at, 2] < best):
                best = tally[at, 2]
        moves += best != before[vertex]
        labels[vertex] = before[vertex] if may_stay and not may_switch(positions[vertex], step) else best
    return moves
