"""A Gomory-Hu tree: the weakest edge on the tree's path between two vertices is their minimum cut.

Gusfield, "Very simple methods for all pairs network flow analysis" (1990), builds it from n - 1 cuts of the
unchanged graph: each vertex in turn is cut from its parent. Vertices go by falling degree, so that most
cuts are the vertex alone, and its flow can end at the nearby vertices that are known to be tied to the
parent.

Ranks that each hold the graph take the next cuts at once. A cut whose source has got another parent in the
meantime is made again, as in Cohen, Rodrigues and Duarte, "Parallel cut tree algorithms" (2017).
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from mpiapp.bsp import World
from mpiapp.control import Control
from mpiapp.edges.chunks import INFINITE
from mpiapp.errors import InputError
from mpiapp.flow.capacities.rounding import TOLERANCE
from mpiapp.flow.capacities.scaling import cut_rows, solve_integers
from mpiapp.flow.network import network_of
from mpiapp.flow.problem import Arcs, FlowProblem, FlowSettings
from mpiapp.flow.questions import dealing
from mpiapp.flow.questions.cuttree_kernels import SIDE, SINK, SOURCE, Tree, add_cuts, find_cuts
from mpiapp.flow.questions.cuttree_values import exact_side, exact_units, tree_cuts
from mpiapp.flow.questions.dinitz import FROM_SOURCE, NEITHER, new_search, no_ties
from mpiapp.flow.questions.edges import (
    both_ways,
    degrees_of,
    edges_of,
    summary_value,
    undirected_graph,
    vertex_notes,
    without_terminals,
)
from mpiapp.flow.questions.integers import as_integers
from mpiapp.flow.questions.pairs import PairCuts, Pairs
from mpiapp.shards.answer import Answer
from mpiapp.shards.fixed_point import Scale
from mpiapp.shards.graph import Graph
from mpiapp.shards.hashing import hash_ids
from mpiapp.shards.sums import integer_sum, is_infinite
from mpiapp.shards.transfer import own_vertices

#: The bytes for a vertex on every rank: the tree, the ties, the order, and the sums of the cuts.
TREE_BYTES = 96
#: A batch has at most this share of the cuts that are done, since a rank learns no ties from the others in
#: it.
_BATCH_SHARE = 1 / 4


class _Gusfield:
    """The tree so far, which is the same on every rank. All methods are collective."""

    def __init__(self, world: World, degrees: np.ndarray, settings: FlowSettings, control: Control) -> None:
        self.world, self.settings, self.control = world, settings, control
        vertices = len(degrees)
        # Equal degrees go in a scattered order, which on a long graph halves the groups.
        order = np.lexsort((hash_ids(np.arange(vertices)), -degrees))
        self.tree = Tree(np.full(vertices, order[0], np.uint32), np.full(vertices, -1, np.int64))
        self.tree.value[order[0]] = 0
        self.ties, self._listed = no_ties(vertices), np.zeros(vertices, np.bool_)
        if (saved := control.resume(settings.stage)) is not None:
            self.tree = Tree(**dealing.rows_of(world, saved))
            # A tree's edge may now join other vertices than its cut did, but they too are tied by its value.
            self.ties.link[:], self.ties.strength[:] = self.tree
            self.ties.strength[order[0]] = -1
        control.keep(settings.stage, partial(dealing.state_on_root, world, {}, **self.tree._asdict()))
        control.phase("cutting", vertices - 1, "cuts")
        self.waiting = order[self.tree.value[order] < 0]
        self.dealt = self.spread = 0

    def _add(self, cuts: np.ndarray, sides: np.ndarray, among: int) -> int:
        """Returns how many vertices are newly done, all of them among so many at the head of the queue."""
        add_cuts(self.tree, self.ties, cuts, sides, self._listed)
        left = self.waiting[:among][self.tree.value[self.waiting[:among]] < 0]
        self.waiting[among - len(left) : among] = left
        self.waiting = self.waiting[among - len(left) :]
        self.control.advance(len(self._listed) - 1 - len(self.waiting))
        if len(left) < among:
            self.control.worked()
        return among - len(left)

    def deal(self, edges: Arcs, cut_spread: Callable[[], None]) -> None:
        world, control, vertices = self.world, self.control, len(self._listed)
        gathered = Arcs(*(dealing.on_every_rank(world, column) for column in edges))
        graph, degrees = undirected_graph(gathered, vertices)
        search, limits = new_search(graph), (dealing.step_work(), dealing.most_work(graph))
        sides, size = np.empty(4 * vertices, np.uint32), world.size
        while len(self.waiting):
            size = min(size, len(self.waiting))
            cuts = np.zeros((len(range(world.rank, size, world.size)), 5), np.int64)
            cuts[:, SOURCE] = self.waiting[world.rank : size : world.size]
            cuts[:, SINK] = self.tree.parent[cuts[:, SOURCE]]
            cursor, is_open = (0, 0, False), True
            # A batch ends with its slice, but for the cuts that have begun.
            while True:
                for _ in dealing.steps_of_slice(control):
                    taken = cuts if is_open else cuts[: cursor[0] + cursor[2]]
                    cursor = find_cuts(graph, search, self.ties, degrees, taken, sides, cursor, limits)
                    if cursor[0] == len(taken) or cursor[1] + vertices > len(sides):
                        break
                votes = np.array([cursor[2], control.wants_pause()], np.int64)
                (is_busy, pause), is_open = world.end_superstep(votes), False
                if not is_busy:
                    break
                if pause:
                    control.pause("tree", None)
            found = world.allgatherv(cuts[: cursor[0]])
            done = self._add(found, world.allgatherv(sides[: cursor[1]]), size)
            self.dealt += done
            if pause:
                control.pause("tree", None)
            if found[0, SIDE] == NEITHER:
                cut_spread()
            # Batches shrink where most of their cuts are wasted.
            size = world.size + int(min(2 * done, _BATCH_SHARE * (vertices - len(self.waiting))))

    def cut_spread(self, problem: FlowProblem, side_of: Callable[..., tuple[np.ndarray, int]]) -> None:
        """Cut off the next vertex, with a function that gives a minimum cut's source side and value."""
        world, source = self.world, int(self.waiting[0])
        sink = int(self.tree.parent[source])
        problem = replace(problem, sources=np.array([source]), sinks=np.array([sink]))
        with dealing.OneOfMany(self.control) as one:
            side, value = side_of(world, problem, self.settings.substage(f"{source}-{sink}"), one)
        start = own_vertices(world, problem.vertices).start
        listed = world.allgatherv((start + np.flatnonzero(side)).astype(np.uint32))
        self.spread += self._add(np.array([[source, sink, value, FROM_SOURCE, len(listed)]]), listed, 1)
        if world.any(self.control.wants_pause()):
            self.control.pause("tree", None)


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
    method = _Gusfield(world, degrees, settings.substage("tree"), control)

    def cut_spread() -> None:
        method.cut_spread(without_terminals(vertices, both_ways(shared)), _integer_side)

    if dealing.is_dealt(dealing.need_of_copy(world, vertices, len(edges.tails), (TREE_BYTES, 8)), settings):
        method.deal(shared, cut_spread)
    while len(method.waiting):
        cut_spread()
    run = {"cuts_dealt": method.dealt, "cuts_spread": method.spread}

    parent, flows = method.tree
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
            method = _Gusfield(world, degrees, settings.substage("exact"), control)
            exact = Arcs(edges.tails, edges.heads, exact_units(world, edges.capacities)[0])
            while len(method.waiting):
                method.cut_spread(without_terminals(vertices, both_ways(exact)), exact_side)
            parent, run["cuts_spread"] = method.tree.parent, run["cuts_spread"] + method.spread
            units, scale, one = tree_cuts(world, parent, edges)
    answer = describe_tree(graph, edges, parent, units, scale, one)
    answer.run = {"method": "dealt" if run["cuts_dealt"] else "spread", **run, **vertex_notes(graph)}
    return answer


def least_cuts(
    graph: Graph, edges: Arcs, pairs: Pairs, settings: FlowSettings, control: Control, proves: bool = False
) -> np.ndarray:
    """The values of these pairs' minimum cuts, each found on its own. Collective."""
    network = network_of(without_terminals(graph.vertices, both_ways(edges)), None, 0)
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
    return np.array([min(count, most) * above / below for count in units.tolist()])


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
