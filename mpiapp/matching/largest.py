"""The matching with the most pairs, as a flow of one unit through each matched vertex.

The cut with the smallest sink side is unique, and so is the vertex cover read off it: the left vertices on
the sink side and the right vertices on the source side. By König's theorem it has a vertex for each pair.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.flow.problem import Cut, FlowProblem, FlowSettings
from mpiapp.flow.solve import solve
from mpiapp.matching.pairs import FREE, matching_answer
from mpiapp.matching.start import greedy_start
from mpiapp.shards.answer import Answer
from mpiapp.shards.graph import Graph
from mpiapp.shards.ordering import run_starts, sum_by_key
from mpiapp.shards.transfer import respread

#: What a greedy start takes on rank 0.
_BYTES_A_RECORD, _BYTES_A_VERTEX = 26, 32
#: A start is made if it takes one in so many shares of the limit, since what it leaves is on rank 0 too.
_SHARES = 5
_LEFT = "what a greedy matching leaves"


class Matched(NamedTuple):
    """This rank's part of a maximum matching."""

    edges: int
    lefts: np.ndarray
    rights: np.ndarray
    #: For some run of the vertices; the ranks' runs follow each other.
    source_side: np.ndarray
    cut: Cut


def largest_matching(graph: Graph, settings: FlowSettings, control: Control) -> Answer:
    # The route must not depend on measurements, or a run that resumes could take the other.
    fits = _SHARES * _start_bytes(graph) <= settings.memory_limit and graph.records < 1 << 31
    route = _from_greedy_start if fits else _from_nothing
    found = route(graph, replace(settings, cut="near-sink"), control)
    answer = matching_answer(graph, found.edges, found.lefts, found.rights)
    source_side = respread(graph.world, found.source_side, len(graph.directory))
    answer.tables["vertices"]["cover"] = source_side == graph.directory.sides()
    return Answer(answer.summary, answer.tables | found.cut.tables, found.cut.run)


def _start_bytes(graph: Graph) -> int:
    return _BYTES_A_RECORD * graph.records + _BYTES_A_VERTEX * graph.vertices


def _from_nothing(graph: Graph, settings: FlowSettings, control: Control) -> Matched:
    """Give the solver every pair, so that no rank holds more than its share."""
    world, directory, links = graph.world, graph.directory, graph.links()
    lefts, rights = sum_by_key(world, [links.tails, links.heads])
    world.reserve(12 * len(directory), "a matching")
    own = directory.blocks.positions(world.rank)
    free = own[directory.sides() == 0], own[directory.sides() == 1]
    cut, used = _augment(world, graph.vertices, (lefts, rights), free, settings.substage("match"), control)
    return Matched(len(lefts), lefts[used], rights[used], cut.source_side, cut)


def _from_greedy_start(graph: Graph, settings: FlowSettings, control: Control) -> Matched:
    """Rank 0 finds a start, the same at any rank count. All ranks then solve its residual graph."""
    world, links = graph.world, graph.links()
    vertices, left_count = (graph.vertices, graph.directory.left_count or 0) if world.is_root else (0, 0)
    control.phase("matching greedily")
    world.reserve(_start_bytes(graph) if world.is_root else 16 * len(links), "a greedy matching")
    keys = world.gatherv(np.sort((links.tails.astype(np.uint64) << np.uint64(32)) | links.heads))
    keys.sort(kind="stable")  # A stable sort merges the ranks' sorted runs.
    keys = keys[run_starts([keys])]
    lefts, rights = (keys >> np.uint64(32)).astype(np.uint32), keys.astype(np.uint32)
    mate, marked = greedy_start(vertices, left_count, lefts, rights)

    # If no free left vertex is marked, no augmenting path is left, and the marks are the sink side already.
    undecided = marked & (marked[:left_count] & (mate[:left_count] == FREE)).any()
    world.reserve(9 * len(keys), _LEFT)
    is_left = undecided.take(rights)
    world.reserve(36 * np.count_nonzero(is_left) + 40 * np.count_nonzero(undecided), _LEFT)
    rows, remainder = np.flatnonzero(is_left), np.flatnonzero(undecided)
    lefts, rights = lefts.take(rows), rights.take(rows)
    # In the residual graph, a matched pair's arc points from right to left.
    paired = mate.take(lefts) == rights
    number = np.empty(vertices, np.uint32)
    number[remainder] = np.arange(len(remainder))
    arcs = number.take(np.where(paired, rights, lefts)), number.take(np.where(paired, lefts, rights))
    unmatched = remainder[mate.take(remainder) == FREE]
    free = number[unmatched[unmatched < left_count]], number[unmatched[unmatched >= left_count]]
    count = world.total(len(remainder))
    cut, used = _augment(world, count, arcs, free, settings.substage("augment"), control)

    gained = used & ~paired  # A left vertex that loses its pair gains another.
    mate[lefts[gained]] = rights[gained]
    source_side = ~marked
    source_side[remainder] = respread(world, cut.source_side, len(remainder))
    matched = np.flatnonzero(mate[:left_count] != FREE)
    return Matched(len(keys), matched, mate.take(matched), source_side, cut)


def _augment(
    world: World,
    vertices: int,
    arcs: tuple[np.ndarray, np.ndarray],
    free: tuple[np.ndarray, np.ndarray],
    settings: FlowSettings,
    control: Control,
) -> tuple[Cut, np.ndarray]:
    """The most paths over `arcs` from free left vertices to free right ones: the cut, and the arcs used."""
    world.reserve(16 * (len(arcs[0]) + len(free[0]) + len(free[1])), "the network of a matching")
    source, sink = vertices, vertices + 1
    tails = np.concatenate([arcs[0], np.full_like(free[0], source), free[1]])
    heads = np.concatenate([arcs[1], free[0], np.full_like(free[1], sink)])
    capacities = np.ones(len(tails), np.int64)
    problem = FlowProblem(vertices + 2, tails, heads, capacities, np.array([source]), np.array([sink]))
    cut = solve(world, problem, settings, control, flows=True)
    assert cut.flows is not None
    return cut, cut.flows[: len(arcs[0])] > 0
