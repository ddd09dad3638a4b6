"""The least of all cuts of an undirected graph.

The ranks contract the graph together (`globalcut_contract.py`) until the rest fits on one, which finishes it
(`globalcut_grow.py`). Every vertex of a contracted graph is one side of a cut, so the least degree bounds it.
"""

import math
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from mpiapp.bsp import World
from mpiapp.budget import refuse_unless_fits
from mpiapp.control import Control, State
from mpiapp.edges.numbers import INFINITE
from mpiapp.errors import InputError
from mpiapp.flow.capacities.scaling import cut_rows, solve_integers
from mpiapp.flow.problem import (
    BACKWARD,
    CAPACITY_BUDGET,
    Arcs,
    FlowProblem,
    FlowSettings,
    join_arcs,
)
from mpiapp.flow.questions import dealing, stages
from mpiapp.flow.questions.edges import (
    both_ways,
    degrees_of,
    edges_of,
    summary_value,
    undirected_graph,
    vertex_notes,
)
from mpiapp.flow.questions.globalcut_contract import SCAN_BYTES, merged, needless_edges, renumbered
from mpiapp.flow.questions.globalcut_grow import Growth
from mpiapp.flow.questions.integers import as_integers
from mpiapp.shards.answer import Answer
from mpiapp.shards.components import join_ends
from mpiapp.shards.fixed_point import Scale, without_loss
from mpiapp.shards.graph import Graph
from mpiapp.shards.ordering import number_members, sort_rows
from mpiapp.shards.sums import exact_sum, integer_sum, is_infinite
from mpiapp.shards.transfer import arcs_from, marks, own_vertices, respread, sums_at, values_at

#: Beside the graph and its search: the bytes for a vertex's ties and lists, and for an edge's second copy.
_EXTRA_BYTES = 40, 8
#: Contraction is given up once a round removes less than this share of the vertices.
_LEAST_PROGRESS = 1 / 64


def _least(world: World, column: np.ndarray) -> tuple[int, int]:
    """The least value of a column in blocks, and its first position."""
    start = world.exscan(len(column))
    own = [(int(column.min()), start + int(column.argmin()))] if len(column) else []
    return min(found for part in world.allgather(own) for found in part)


class _LeastCut:
    """The search for the least cut of edges with integer capacities. All methods are collective."""

    def __init__(self, world: World, vertices: int, edges: Arcs, settings: FlowSettings, control: Control):
        self.world, self.settings, self.control = world, settings, control
        own = own_vertices(world, vertices)
        #: The contracted graph, and the number in it of each of this rank's original vertices.
        self.vertices, self.edges = vertices, edges
        self.number = np.arange(own.start, own.stop, dtype=np.uint32)
        #: The least cut so far and its side, and a set that no lesser cut parts, by original vertex.
        self.best, self.side, self.joined = INFINITE, *np.zeros((2, len(own)), np.bool_)
        self.rounds = 0
        if (saved := control.resume(settings.stage)) is not None:
            rows = {name: respread(world, c, len(own)) for name, c in saved.tables["vertices"].items()}
            self.number, self.side, self.joined = rows["number"], rows["side"], rows["joined"]
            self.best, self.vertices = saved.values["best"], saved.values["vertices"]
            self.edges = renumbered(world, vertices, edges, self.number)
        control.keep(settings.stage, self._state)

    def _state(self) -> State:
        rows = {"number": self.number, "side": self.side, "joined": self.joined}
        return State({"best": self.best, "vertices": self.vertices}, {"vertices": rows})

    def _need(self) -> int:
        return dealing.need_of_copy(self.world, self.vertices, len(self.edges.tails), _EXTRA_BYTES)

    def _originals(self, listed: np.ndarray) -> np.ndarray:
        """Which of this rank's original vertices are in the contracted ones that rank 0 lists."""
        member = marks(self.world, self.vertices, self.world.broadcast(listed))
        if self.world.total(len(self.number)) == self.vertices:
            return member
        return values_at(self.world, self.vertices, member, self.number)

    def run(self) -> None:
        limit, is_shrinking = self.settings.memory_limit, True
        # A contracted vertex may have the capacity of all edges.
        if self._need() > limit and 2 * integer_sum(self.world, self.edges.capacities) < CAPACITY_BUDGET:
            self.control.phase("contracting", unit="rounds")
            self.edges = merged(self.world, self.edges)
            while self.best and self.vertices > 1 and self._need() > limit and is_shrinking:
                is_shrinking = self._contract()
        if self.best and self.vertices > 1:
            refuse_unless_fits(self._need(), limit, "what contraction leaves of the graph", spreads=False)
            self._grow()

    def _contract(self) -> bool:
        world, vertices, edges, control = self.world, self.vertices, self.edges, self.control
        world.reserve(SCAN_BYTES * len(edges.tails), "contracting a share of the graph")
        degrees = degrees_of(world, vertices, edges)
        least, vertex = _least(world, degrees)
        if least < self.best:
            self.best, self.side = least, self.number == vertex
        if self.best:
            number, self.vertices = join_ends(
                world, vertices, *needless_edges(world, vertices, edges, degrees, self.best)
            )
            self.number = values_at(world, vertices, number, self.number)
            self.edges = merged(world, renumbered(world, vertices, edges, number))
        self.rounds += 1
        control.worked()
        control.advance(self.rounds)
        if world.end_superstep(np.array([control.wants_pause()], np.int64))[0]:
            control.pause("contraction", None)
        return self.vertices <= vertices * (1 - _LEAST_PROGRESS)

    def _grow(self) -> None:
        world, control = self.world, self.control
        control.phase("cutting", self.vertices, "vertices")
        edges = self.edges if world.size == 1 else Arcs(*map(world.gatherv, self.edges))
        start = np.unique(world.gatherv(self.number[self.joined]))
        growth = Growth(*undirected_graph(edges, self.vertices), self.best, start) if world.is_root else None
        while True:
            votes = np.zeros(4, np.int64)
            if growth:
                votes[0] = any(growth.step() for _ in dealing.steps_of_slice(control))
                votes[2:] = growth.best, len(growth.joined)
            votes[1] = control.wants_pause()
            has_ended, pause, best, joined = world.end_superstep(votes).tolist()
            control.advance(joined)
            if best < self.best:
                self.best, self.side = best, self._originals(growth.side if growth else start)
            if has_ended:
                self.vertices, self.number = 1, np.zeros_like(self.number)
                return control.worked()
            if joined > world.broadcast(max(1, len(start))):
                control.worked()
            if pause:
                self.joined = self._originals(growth.joined if growth else start)
                control.pause("growth", None)


def _by_single_cuts(
    world: World, problem: FlowProblem, settings: FlowSettings, control: Control
) -> np.ndarray:
    """The side of a least cut, for any integers: some least cut parts a vertex from all those before it."""
    found: dict[str, Any] = {"next": 1, "best": None}
    side = np.zeros(len(own_vertices(world, problem.vertices)), np.bool_)
    if (saved := control.resume(settings.stage)) is not None:
        found, side = saved.values, respread(world, saved.tables["vertices"]["side"], len(side))
    control.keep(settings.stage, lambda: State(found, {"vertices": {"side": side}}))
    control.phase("cutting", problem.vertices, "vertices")
    for sink in range(found["next"], problem.vertices):
        problem = replace(problem, sources=np.arange(sink), sinks=np.array([sink]))
        with stages.OneOfMany(control) as one:
            cut = solve_integers(world, problem, settings.substage(str(sink)), one)
        value = integer_sum(world, problem.capacities[cut_rows(world, problem, cut, settings)])
        if found["best"] is None or value < found["best"]:
            found["best"], side = value, cut.source_side
        found["next"] = sink + 1
        control.advance(sink)
    return side


def _least_side(
    world: World, vertices: int, edges: Arcs, settings: FlowSettings, control: Control
) -> tuple[np.ndarray, int]:
    """For finite capacities as given; with the rounds of contraction. Floats are rounded ever more finely."""
    step, bound, stage = 0, math.inf, settings.substage("rounding").stage
    contracts = dealing.need_of_copy(world, vertices, len(edges.tails), _EXTRA_BYTES) > settings.memory_limit
    if (saved := control.resume(stage)) is not None:
        step, bound, contracts = (saved.values[name] for name in ("step", "bound", "contracts"))
    while True:
        # These fix the units of the search's saved value.
        control.keep(stage, partial(State, {"step": step, "bound": bound, "contracts": contracts}))
        integers = as_integers(world, vertices, edges, bound, contracts=contracts)
        attempt = settings.substage(f"global{step}")
        search = _LeastCut(world, vertices, edges._replace(capacities=integers.capacities), attempt, control)
        search.run()
        if integers.scale.places is not None:
            if search.best < integers.ceiling:
                return search.side, search.rounds
            exact = edges._replace(capacities=_exact(world, edges.capacities)[0])
            problem = both_ways(world, vertices, exact)
            return _by_single_cuts(world, problem, settings.substage("single"), control), search.rounds
        total = exact_sum(world, crossing_edges(world, vertices, edges, search.side, settings).capacities)
        value = summary_value("cut_value", total, integers.scale, edges.capacities.dtype)["cut_value"]
        if replace(integers, ceiling=INFINITE).settled(np.array(search.best), np.array(value)):
            return search.side, search.rounds
        if float(value) >= bound:
            raise InputError("too many edges for a cut within 1e-9 of the optimum: round the capacities")
        step, bound = step + 1, float(value)
        control.forget(attempt.stage)


def _exact(world: World, capacities: np.ndarray) -> tuple[np.ndarray, Scale]:
    """Decimals as integers, and other numbers as they are."""
    return without_loss(world, capacities) or (capacities, Scale())


def crossing_edges(
    world: World, vertices: int, edges: Arcs, side: np.ndarray, settings: FlowSettings
) -> Arcs:
    """This rank's edges with one end in the side, each from that end."""
    halves = edges, edges.facing(BACKWARD)
    parts = [
        h.take(arcs_from(world, vertices, h.tails, h.heads, side, settings.memory_limit)) for h in halves
    ]
    return join_arcs(parts)


def largest_component(world: World, vertices: int, edges: Arcs) -> np.ndarray:
    """Its vertices. Of equally large components, it is the one with the least id."""
    number, count = join_ends(world, vertices, edges.tails, edges.heads)
    return number == _least(world, -sums_at(world, count, number))[1]


def global_cut(
    graph: Graph, settings: FlowSettings, control: Control, *, unit: bool = False, largest: bool = False
) -> Answer:
    """Collective."""
    world, vertices = graph.world, graph.vertices
    edges = given = edges_of(graph, unit)
    inside = largest_component(world, vertices, edges) if largest and vertices else None
    if inside is not None:
        kept = arcs_from(world, vertices, *edges[:2], inside, settings.memory_limit, staying=True)
        edges = renumbered(world, vertices, edges.take(kept), number_members(world, inside))
        vertices = world.total(np.count_nonzero(inside))
    if vertices < 2:
        raise InputError(
            f"a cut needs two vertices, and {'no component of ' * largest}{graph.name} has "
            + ("as many" if largest else "fewer")
        )

    infinite = is_infinite(edges.capacities)
    if world.any(infinite.any()):
        number, count = join_ends(world, vertices, edges.tails[infinite], edges.heads[infinite])
        if count == 1:
            raise InputError("every cut is unbounded: edges of infinite capacity join all the vertices")
        side, rounds = _least_side(
            world, count, renumbered(world, vertices, edges, number), settings, control
        )
        side = values_at(world, count, side, number)
    else:
        side, rounds = _least_side(world, vertices, edges, settings, control)

    size = world.total(np.count_nonzero(side))
    if 2 * size > vertices or (2 * size == vertices and _least(world, ~side)[1] == 0):
        side = ~side
    if inside is not None:
        member = inside.copy()
        member[inside] = respread(world, side, int(np.count_nonzero(inside)))
        side = member
    answer = describe_global_cut(graph, given, side, inside, settings)
    answer.run = {"method": "contracted" if rounds else "single", "rounds": rounds, **vertex_notes(graph)}
    return answer


def describe_global_cut(
    graph: Graph, edges: Arcs, member: np.ndarray, inside: np.ndarray | None, settings: FlowSettings
) -> Answer:
    """The cut round the members. `inside` is the largest component, if only that was cut."""
    world = graph.world
    tails, heads, capacities = sort_rows(
        world, list(crossing_edges(world, graph.vertices, edges, member, settings))
    )
    units, scale = _exact(world, capacities)
    value = exact_sum(world, units) / Fraction(10) ** (scale.places or 0)
    summary: dict[str, Any] = {"vertices": graph.vertices, "edges": world.total(len(edges.tails))}
    summary |= summary_value("cut_value", value, scale, capacities.dtype)
    summary |= {"cut_edges": world.total(len(tails)), "side_size": world.total(np.count_nonzero(member))}
    columns = {"member": member}
    if inside is not None:
        summary["component_size"], columns["in_component"] = world.total(np.count_nonzero(inside)), inside
    cut = graph.directory.name(**{"from": tails, "to": heads}) | {"capacity": capacities}
    return Answer(summary, {"vertices": columns, "cut": cut})
