"""A network whose terminals and capacities change from one cut to the next. All is collective.

Its arcs are sorted. If they fit on one rank, rank 0 has them all, with a residual graph that keeps its flow.
If not, they stay spread, and each cut is solved afresh. So is a cut whose capacities need several solves.
"""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from mpiapp.budget import Budget
from mpiapp.control import Control
from mpiapp.edges.numbers import as_floats, inexact_rows, why_inexact
from mpiapp.errors import InputError
from mpiapp.flow.capacities.rounding import Solution
from mpiapp.flow.flows.order import in_order
from mpiapp.flow.mincut import describe_cut, minimum_cut
from mpiapp.flow.network import Network, Terminals, find_terminals, input_arcs, network_of
from mpiapp.flow.plan import MOST_ARCS
from mpiapp.flow.problem import Arcs, Cut, FlowProblem, FlowSettings, without_terminals
from mpiapp.flow.questions.incremental import IncrementalCut
from mpiapp.flow.questions.root import run_on_root
from mpiapp.flow.questions.units import Units
from mpiapp.shards.answer import Answer
from mpiapp.shards.fixed_point import Scale
from mpiapp.shards.graph import Graph, Links
from mpiapp.shards.grouping import rows_of_runs
from mpiapp.shards.ordering import run_starts
from mpiapp.shards.transfer import own_vertices, respread

#: On rank 0: an arc as given, in integers and in the residual graph; a vertex with its forests and labels.
_BYTES_AN_ARC, _BYTES_A_VERTEX = 144, 128
_RUN = {"method": "incremental", "plan": "incremental", "reason": "the network keeps its flow"}


@dataclass
class _Version:
    """How to get back to one state of the capacities. Only a result keeps a past version alive."""

    #: The rows that were changed next, and what they held until then.
    undo: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None
    later: "_Version | None" = None


class ChangingNetwork:
    def __init__(self, graph: Graph, undirected: bool, unit: bool, memory_limit: int) -> None:
        self._graph, self._world = graph, graph.world
        world, self._limits = graph.world, graph.directory.capacities
        arcs = Arcs(*in_order(world, graph.vertices, *input_arcs(graph, undirected, unit)))
        self._count = world.total(len(arcs.tails))
        inner = 0 if self._limits is None else graph.vertices
        need = _BYTES_AN_ARC * (self._count + inner) + _BYTES_A_VERTEX * (graph.vertices + inner)
        self.keeps_flow = need <= memory_limit and self._count + inner <= MOST_ARCS
        if self.keeps_flow:
            arcs = Arcs(*map(world.gatherv, arcs))
            self._limits = None if self._limits is None else world.gatherv(self._limits)
        self._arcs, self._keys = arcs, self._key(arcs.tails, arcs.heads)
        #: False for a parallel arc that a change has merged into the first. It has the capacity 0.
        self._is_live, self._version = np.ones(len(arcs.tails), np.bool_), _Version()
        self._network = self._as_network()
        #: On rank 0, from the first cut on, until the capacities need other units.
        self._kept: tuple[Units, IncrementalCut] | None = None

    def _key(self, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
        return tails.astype(np.uint64) * np.uint64(self._graph.vertices) + heads.astype(np.uint64)

    def _as_network(self) -> Network:
        """Its terminals are filled in for each cut."""
        problem = without_terminals(self._graph.vertices, self._arcs)
        return replace(network_of(problem, self._limits if self.keeps_flow else None, 0), is_sorted=True)

    def snapshot(self) -> Callable[[], Graph]:
        """What will give the present arcs as a graph, whatever changes later. Not collective."""
        graph, arcs, is_live = self._graph, self._arcs, self._is_live
        start, count = self._version, self._count

        def as_graph() -> Graph:
            capacities, live, version, undos = arcs.capacities.copy(), is_live.copy(), start, []
            while version.undo and version.later:
                undos.append(version.undo)
                version = version.later
            for rows, *before in reversed(undos):
                capacities[rows], live[rows] = before
            blocks = [Links(arcs.tails[live], arcs.heads[live], capacities[live])]
            reading = replace(graph.reading, directions="directed", symmetric=False)
            bare = replace(graph.without_weights(), link_types=(), declared=None)
            return replace(bare, blocks=blocks, records=count, reading=reading)

        return as_graph

    def set_capacities(self, tails: Terminals, heads: Terminals, capacities: np.ndarray) -> None:
        """Of several rows for one arc, the last counts. A refused call changes nothing."""
        keys, starts, stops = self._find(tails, heads)
        capacities = self._in_one_type(capacities)
        order = np.argsort(keys[::-1], kind="stable")
        latest = len(keys) - 1 - order[run_starts([keys[::-1][order]])]
        latest = latest[starts[latest] < stops[latest]]
        firsts, sizes = starts[latest], (stops - starts)[latest]
        rows, values = rows_of_runs(firsts, sizes), np.zeros(sizes.sum(), capacities.dtype)
        values[np.cumsum(sizes) - sizes] = capacities[latest]

        version, self._version = self._version, _Version()
        version.undo, version.later = (rows, self._arcs.capacities[rows], self._is_live[rows]), self._version
        self._count -= self._world.total(np.count_nonzero(self._is_live[rows]) - len(firsts))
        self._arcs.capacities[rows], self._is_live[rows], self._is_live[firsts] = values, False, True
        problem = self._network.problem
        problem.capacities[rows] = as_floats(values) if problem.capacities.dtype == np.float64 else values
        if self._kept:
            (units, solver), self._kept = self._kept, None
            if units.change(rows, problem.capacities[rows]):
                with suppress(OverflowError):  # The total has outgrown these units.
                    ends = problem.tails[firsts], problem.heads[firsts]
                    solver.set_capacities(*ends, units.integers[firsts])
                    self._kept = units, solver

    def _find(self, tails: Terminals, heads: Terminals) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each arc's key, and where its rows start and stop on this rank.

        With two id spaces, an arc goes from the first to the second, unless only its reverse exists.
        """
        directory, ends = self._graph.directory, [self._graph.directory.find(ids) for ids in (tails, heads)]
        keys, (starts, stops) = np.zeros(len(tails), np.uint64), np.zeros((2, len(tails)), np.int64)
        missing = np.ones(len(tails), np.bool_)
        for one, other in [(0, 0)] if directory.left_count is None else [(0, 1), (1, 0)]:
            rows = np.flatnonzero(missing & (ends[0][:, one] >= 0) & (ends[1][:, other] >= 0))
            keys[rows] = wanted = self._key(ends[0][rows, one], ends[1][rows, other])
            starts[rows], stops[rows] = (
                np.searchsorted(self._keys, wanted, end) for end in ("left", "right")
            )
            missing = self._world.reduce(stops - starts, "max") == 0
        for row in np.flatnonzero(missing)[:1]:
            raise InputError(f"row {row}: {self._graph.name} has no arc from {tails[row]} to {heads[row]}")
        return keys, starts, stops

    def _in_one_type(self, capacities: np.ndarray) -> np.ndarray:
        """The new capacities in the type of the arcs' own. Those become floats if these are."""
        own = self._arcs.capacities
        columns = [column for column in (capacities, own, self._limits) if column is not None]
        becomes_float = own.dtype == np.int64 and capacities.dtype == np.float64
        if any(column.dtype == np.float64 for column in columns):
            with self._world.agree():
                for column in columns if becomes_float else [capacities]:
                    if column.dtype == np.int64 and len(rows := inexact_rows(column)):
                        raise InputError(why_inexact(int(column[rows[0]])))
        if becomes_float:  # Earlier versions keep the old arrays, which change no more.
            self._arcs = self._arcs._replace(capacities=as_floats(own))
            self._is_live, self._version = self._is_live.copy(), _Version()
            self._network, self._kept = self._as_network(), None
        return as_floats(capacities) if own.dtype == np.float64 else capacities

    def minimum_cut(
        self, sources: Terminals, sinks: Terminals, settings: FlowSettings, control: Control
    ) -> Answer:
        world, graph, network = self._world, self._graph, self._network
        if self.keeps_flow:
            starts, ends = find_terminals(graph, sources, sinks)
            if network.split:
                starts, ends = 2 * starts, 2 * ends + 1
            problem = replace(network.problem, sources=starts, sinks=ends)
            found = [np.empty(0, np.bool_), np.empty(0, np.int64)]
            control.phase("cutting")
            value, scale = run_on_root(world, control, "cut", self._solve(problem, settings, found))
            if value is not None:
                side = respread(world, found[0], len(own_vertices(world, problem.vertices)))
                solution = Solution(problem.capacities, scale, Cut(side, dict(_RUN)), found[1], value)
                return describe_cut(graph, replace(network, problem=problem), solution, self._count)
        return minimum_cut(self.snapshot()(), sources, sinks, settings, control)[0]

    def _solve(
        self, problem: FlowProblem, settings: FlowSettings, found: list[np.ndarray]
    ) -> Generator[None, None, tuple[Fraction | None, Scale]]:
        """On rank 0. It leaves the source side and the cut's rows in `found`."""
        if self._kept is None or not self._kept[0].still_suit(problem):
            self._kept = None
            # The need is checked already, and the other ranks would not hear of a refusal.
            alone = self._world.alone()
            alone.budget = Budget()
            units = Units(alone, problem)
            arcs = Arcs(problem.tails, problem.heads, units.integers)
            self._kept = units, IncrementalCut(arcs, problem.vertices)
        units, solver = self._kept
        solver.set_terminals(problem.sources, problem.sinks)
        yield from solver.solve()
        side, rows = solver.cut(settings.cut)
        if self._count < len(self._is_live):
            rows = rows[self._is_live.take(rows, mode="clip") | (rows >= len(self._is_live))]
        found[:] = side, rows
        return units.value(problem, rows), units.scale
