"""A minimum cut for each of many pairs of a source and a sink.

Where the graph fits on a rank, every rank builds it once and takes its share of the pairs (`dinitz.py`).
The general solver takes the rest, one at a time on the spread graph: all pairs if the graph does not fit,
and else those that are too slow or that the shared integer capacities cannot settle.

With `proves`, each flow is checked against the input arcs, and so is the cut that it must fill.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from mpiapp.control import Control, State
from mpiapp.errors import InputError, VerificationError
from mpiapp.flow.capacities.rounding import solve_given, too_large
from mpiapp.flow.capacities.scaling import cut_rows, solve_integers
from mpiapp.flow.flows.order import from_saved, to_saved
from mpiapp.flow.network import Network, input_arcs, network_of
from mpiapp.flow.problem import Arcs, Cut, FlowProblem, FlowSettings, without_terminals
from mpiapp.flow.questions import dealing, pairs_kernels, stages
from mpiapp.flow.questions.dinitz import FROM_SINK, FROM_SOURCE, new_search
from mpiapp.flow.questions.integers import as_integers
from mpiapp.flow.questions.pairs_kernels import SMALLER, UNSOUND, Batch, Inputs
from mpiapp.flow.questions.pairs_proof import merged_capacities, prove_given, prove_integers
from mpiapp.flow.residual.changes import find_arcs
from mpiapp.shards.answer import Answer
from mpiapp.shards.fixed_point import reported
from mpiapp.shards.graph import Graph
from mpiapp.shards.grouping import counting_sort
from mpiapp.shards.ordering import sort_rows
from mpiapp.shards.sums import total_capacity
from mpiapp.shards.transfer import own_vertices

_SIDES = {"near-source": FROM_SOURCE, "near-sink": FROM_SINK, "smaller": SMALLER}
#: Beside the graph and its search: bytes for a vertex's bounds, and for an arc's rows, counts and proof.
_EXTRA_BYTES = 24, 56
#: The rows of cuts that a rank may list before it adds them up.
_LISTED_ROWS = 1 << 20


@dataclass
class Pairs:
    """The same on every rank."""

    #: int64 positions.
    sources: np.ndarray
    sinks: np.ndarray
    #: What a message calls the pair in a row, counted from 0.
    place: Callable[[int], str]


class PairCuts:
    """The cuts found so far. `settings.cut` may also be "smaller". All methods are collective."""

    def __init__(
        self, graph: Graph, network: Network, pairs: Pairs, settings: FlowSettings, control: Control
    ) -> None:
        self.graph, self.network, self.pairs = graph, network, pairs
        self.world, self.settings, self.control = graph.world, settings, control
        self.problem = problem = network.problem
        self.sources, self.sinks = pairs.sources, pairs.sinks
        if network.split:
            self.sources, self.sinks = 2 * self.sources, 2 * self.sinks + 1
        arcs = Arcs(problem.tails, problem.heads, problem.capacities)
        self.integers = as_integers(self.world, problem.vertices, arcs)
        #: For each pair: its cut's value, input arcs and split vertices. They are -1 until some rank has it,
        #: and the same on all ranks after `_share`.
        self.values = np.full(len(self.sources), -1, problem.capacities.dtype)
        self.arcs, self.vertices = np.full((2, len(self.sources)), -1, np.int64)
        #: The number of cuts that hold each of this rank's arcs. Until `_share`, those of the dealt pairs are
        #: apart, for the arcs of all ranks.
        self.uses, self._dealt_uses = np.zeros(len(problem.tails), np.int64), np.zeros(0, np.int64)
        self.dealt = self.spread = 0

    def find(self, *, proves: bool = False) -> None:
        world, control, stage = self.world, self.control, self.settings.substage("pairs").stage
        if (saved := control.resume(stage)) is not None:
            rows = stages.rows_of(world, saved)
            self.values, self.arcs, self.vertices = rows["value"], rows["arcs"], rows["vertices"]
            self.uses = from_saved(world, self.problem, saved.tables["arcs"]["uses"])
        control.keep(stage, self._state)
        control.phase("proving cuts" if proves else "cutting", len(self.values), "pairs")
        need = dealing.need_of_copy(world, self.problem.vertices, len(self.uses), _EXTRA_BYTES)
        if dealing.is_dealt(need, self.settings):
            self._deal(np.flatnonzero(self.arcs < 0), proves)
        left = np.flatnonzero(self.arcs < 0).tolist()
        for pair in left:
            control.advance(len(self.values) - len(left) + self.spread)
            with stages.OneOfMany(control) as one:
                self._cut_spread(pair, one, proves)
            self.spread += 1

    def _state(self) -> State:
        self._share()
        state = stages.state_on_root(
            self.world, {}, value=self.values, arcs=self.arcs, vertices=self.vertices
        )
        state.tables["arcs"] = {"uses": to_saved(self.world, self.problem, self.uses)}
        return state

    def _share(self) -> None:
        for column in (self.values, self.arcs, self.vertices):
            self.world.reduce(column, "max")
        if len(self._dealt_uses):
            start = self.world.exscan(len(self.uses))
            self.uses += self.world.reduce(self._dealt_uses)[start : start + len(self.uses)]
            self._dealt_uses[:] = 0

    # Dealt to the ranks

    def _deal(self, waiting: np.ndarray, proves: bool) -> None:
        world, problem, control = self.world, self.problem, self.control
        columns = problem.tails, problem.heads, self.integers.capacities
        arcs = Arcs(*(dealing.on_every_rank(world, column) for column in columns))
        is_rounded = self.integers.scale.places is None
        given = dealing.on_every_rank(world, problem.capacities) if is_rounded else None
        graph = dealing.whole_graph(arcs, problem.vertices, least=0)
        # Loops have no residual arc, and are filed after the last.
        merged = np.minimum(find_arcs(graph, arcs.tails, arcs.heads), np.uint32(len(graph.arcs)))
        inputs = Inputs(np.zeros(len(graph.arcs) + 2, np.uint32), np.empty_like(merged), self.network.split)
        counting_sort(merged, inputs.first[1:], None, inputs.rows, None, None)
        capacities = merged_capacities(graph, arcs, merged) if proves else np.zeros(0, np.int64)
        proof = capacities, np.zeros(problem.vertices * proves, np.int64)
        leaving, entering = np.empty((2, problem.vertices), np.int64)
        pairs_kernels.add_up_room(graph, leaving, entering)

        own = waiting[world.rank :: world.size]
        sources, sinks = self.sources[own], self.sinks[own]
        flows, ends = np.empty((2, len(own)), np.int64)
        bounds, rows = np.minimum(leaving[sources], entering[sinks]), len(merged) + _LISTED_ROWS
        batch = Batch(sources, sinks, bounds, flows, ends, np.empty(rows, np.uint32))
        search, limits = new_search(graph), (dealing.step_work(), dealing.most_work(graph))
        self._dealt_uses, side = np.zeros(len(merged), np.int64), _SIDES[self.settings.cut]
        done, has_begun, is_sound = 0, False, True
        while True:
            start, used = done, 0
            for _ in dealing.steps_of_slice(control):
                cursor = done, used, has_begun
                done, used, has_begun = pairs_kernels.cut_batch(
                    graph, search, inputs, batch, side, proof, cursor, limits
                )
                if done == len(own) or used > _LISTED_ROWS:
                    break
            if done > start:
                taken = slice(start, done)
                is_sound &= self._add(own[taken], flows[taken], ends[taken], batch.rows[:used], arcs, given)
            votes = np.array([len(own) - done, control.wants_pause(), not is_sound], np.int64)
            left, pause, faults = world.end_superstep(votes, "sum").tolist()
            if faults:
                raise VerificationError("a flow that was found for a pair is not feasible, or fills no cut")
            control.advance(len(self.values) - left)
            if pause:
                control.pause("pairs", None)
            if not left:
                break
        self._share()
        self._dealt_uses, self.dealt = np.zeros(0, np.int64), int(np.count_nonzero(self.arcs[waiting] >= 0))

    def _add(
        self,
        pairs: np.ndarray,
        flows: np.ndarray,
        ends: np.ndarray,
        rows: np.ndarray,
        arcs: Arcs,
        given: np.ndarray | None,
    ) -> bool:
        """Keep the cuts that are settled. Returns whether each flow fills its cut. Not collective."""
        bounds, integers = np.append(0, ends), self.integers

        def by_pair(amounts: np.ndarray) -> np.ndarray:
            """The running sum may wrap around, but its differences fit."""
            return np.diff(np.append(0, np.cumsum(amounts, dtype=np.int64))[bounds])

        kept = (flows >= 0) & (flows < integers.ceiling)
        values = flows
        if given is not None:
            listed, values = given[rows], np.zeros(len(flows))
            cuts = (listed[start:end] for start, end in np.array(list(pairwise(bounds)))[kept])
            values[kept] = [math.fsum(cut) for cut in cuts]
        elif self.values.dtype != np.int64:
            values = np.array([flow / 10 ** (integers.scale.places or 0) for flow in flows.tolist()])
        kept &= integers.settled(flows, values)
        # An input arc leaves an exit, which is odd.
        split = by_pair(arcs.tails[rows] & 1 == 0) * self.network.split
        found = values, np.diff(bounds) - split, split
        for column, own in zip((self.values, self.arcs, self.vertices), found, strict=True):
            column[pairs[kept]] = own[kept]
        np.add.at(self._dealt_uses, rows[np.repeat(kept, np.diff(bounds))], 1)
        if kept.any():
            self.control.worked()
        return UNSOUND not in flows and bool((by_pair(arcs.capacities[rows]) == np.maximum(flows, 0)).all())

    # On the spread graph

    def _cut_spread(self, pair: int, control: Control, proves: bool) -> None:
        """First in the shared integers, so that ties among rounded floats fall as they do for dealt pairs."""
        world, integers, dtype = self.world, self.integers, self.values.dtype
        one = slice(pair, pair + 1)
        given = replace(self.problem, sources=self.sources[one], sinks=self.sinks[one])
        shared = replace(given, capacities=integers.capacities)

        def in_shared(settings: FlowSettings) -> Cut:
            if proves:
                return prove_integers(self.graph, replace(self.network, problem=shared), settings, control)
            return solve_integers(world, shared, settings, control)

        def as_given(settings: FlowSettings) -> Cut:
            if proves:
                return prove_given(self.graph, replace(self.network, problem=given), settings, control)
            return solve_given(world, given, settings, control).cut

        def value_of(rows: np.ndarray) -> int | float | None:
            """Decimals are summed as the integers that they stand for, which clipping may have changed."""
            total = total_capacity(world, given.capacities[rows])
            if total is not None and (places := integers.scale.places):
                units = np.rint(given.capacities[rows] * 10.0**places).astype(np.int64)
                total = (total_capacity(world, units) or Fraction(0)) / 10**places
            number = None if total is None else reported(total, integers.scale, dtype)
            return None if number is None else number[0]

        rows = self._chosen_cut(given, f"pair{pair}", in_shared)
        flow, value = total_capacity(world, integers.capacities[rows]) or 0, value_of(rows)
        if value is None or not integers.settled(np.array(int(flow)), np.array(value)):
            try:
                rows = self._chosen_cut(given, f"pair{pair}-alone", as_given)
                if (value := value_of(rows)) is None:
                    raise too_large(dtype)
            except InputError as error:
                raise InputError(f"{self.pairs.place(pair)}: {error}") from None
        self.uses[rows] += 1
        self.values[pair] = value
        self.arcs[pair] = world.total(np.count_nonzero(rows < len(self.network.tails)))
        self.vertices[pair] = world.total(len(rows)) - self.arcs[pair]

    def _chosen_cut(
        self, problem: FlowProblem, name: str, solve: Callable[[FlowSettings], Cut]
    ) -> np.ndarray:
        """This rank's arcs in the cut that the settings ask for."""
        world, settings = self.world, self.settings
        names = ("near-sink", "near-source") if settings.cut == "smaller" else (settings.cut,)
        cuts = [solve(replace(settings, cut=cut).substage(f"{name}-{cut}")) for cut in names]
        counted = np.ones(len(cuts[0].source_side), np.bool_)
        if self.network.split:
            own = own_vertices(world, problem.vertices)
            numbers = np.arange(own.start, own.stop)
            counted = (numbers % 2 == 0) & (numbers != problem.sinks[0] - 1)
        sizes = [world.total(np.count_nonzero(cut.source_side & counted)) for cut in cuts]
        is_smaller = sizes[-1] < self.graph.vertices - sizes[0]
        return cut_rows(world, problem, cuts[-1 if is_smaller else 0], settings)


def cut_pairs(
    graph: Graph,
    pairs: Pairs,
    settings: FlowSettings,
    control: Control,
    *,
    undirected: bool,
    unit: bool,
    proves: bool = False,
) -> Answer:
    """Collective."""
    world, directory = graph.world, graph.directory
    problem = without_terminals(graph.vertices, input_arcs(graph, undirected, unit))
    network = network_of(problem, directory.capacities, directory.start)
    cuts = PairCuts(graph, network, pairs, settings, control)
    cuts.find(proves=proves)
    own, arcs = slice(None if world.is_root else 0), len(network.tails)
    table = directory.name(source=pairs.sources[own], sink=pairs.sinks[own])
    table |= {"flow_value": cuts.values[own], "cut_arcs": cuts.arcs[own]}
    tables = {"vertices": {}, "pairs": table}

    used = np.flatnonzero(cuts.uses[:arcs])
    columns = -cuts.uses[used], network.tails[used], network.heads[used], network.capacities[used]
    uses, tails, heads, capacities = sort_rows(world, list(columns))
    tables["bottlenecks"] = directory.name(**{"from": tails, "to": heads})
    tables["bottlenecks"] |= {"capacity": capacities, "pairs": -uses}
    if network.split:
        table["cut_vertices"] = cuts.vertices[own]
        used = np.flatnonzero(cuts.uses[arcs:])
        keys = [-cuts.uses[arcs + used], directory.start + used]
        uses, vertices, capacities = sort_rows(world, keys, network.problem.capacities[arcs + used])
        tables["bottleneck_vertices"] = directory.name(id=vertices) | {"capacity": capacities, "pairs": -uses}
    summary = {"vertices": graph.vertices, "arcs": world.total(arcs), "pairs": len(pairs.sources)}
    run = {
        "method": "dealt" if cuts.dealt else "spread",
        "cuts_dealt": cuts.dealt,
        "cuts_spread": cuts.spread,
    }
    return Answer(summary, tables, run)
