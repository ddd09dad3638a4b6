"""The plan is a function of statistics and settings alone, so these tests need no graph and no MPI."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from mpiapp.flow.plan import MOST_ARCS, UNFIT, Load, Statistics, make_plan
from mpiapp.flow.problem import BACKWARD, FORWARD, FlowSettings
from mpiapp.flow.residual.schedule import Balance, choose_direction, schedule

GIB = 1 << 30


def statistics(ranks=2, vertices=10**6, degree=4, crossing=0.001, terminal_ends=1.0, **changes):
    """A graph that is spread evenly, with all capacities 1.

    `terminal_ends` is the share of vertices with a terminal arc.
    """
    each, inner = np.ones(ranks) / ranks, vertices * degree
    crossing *= inner * (ranks > 1)
    load = Load(
        *(each * count for count in (vertices, inner - crossing, 2 * crossing, terminal_ends * vertices, 0))
    )
    arcs = (each * (inner + terminal_ends * vertices)).astype(int)
    return replace(
        Statistics(
            vertices, arcs, 16 * arcs, False, load, load, True, inner, crossing, terminal_ends * vertices
        ),
        **changes,
    )


@pytest.mark.parametrize(
    ("graph", "limit", "method", "step"),
    [
        (statistics(ranks=1), GIB, "auto", "single"),
        (statistics(ranks=1), 4 * GIB, "nested", "chains"),
        (statistics(ranks=1, is_resumed=True), 4 * GIB, "nested", "single"),
        (statistics(), GIB, "auto", "tree"),
        (statistics(wants_flows=True), GIB, "auto", "race"),
        (statistics(terminal_ends=0.001), GIB, "auto", "race"),
        (statistics(crossing=0.5), GIB, "auto", "race"),
        (statistics(crossing=0.5, degree=16), 4 * GIB, "auto", "single"),
        (statistics(ranks=4, terminal_ends=0.001), 4 * GIB, "auto", "chains"),
        (statistics(ranks=4, terminal_ends=0.001), GIB // 2, "auto", "race"),
        (statistics(ranks=4, terminal_ends=0.001), GIB // 8, "auto", "shards"),
        (statistics(ranks=4), GIB // 8, "auto", "tree"),
        (statistics(ranks=4, crossing=0.75), GIB // 4, "auto", "shards"),
        (statistics(ranks=4, wants_flows=True), GIB // 8, "auto", "shards"),
        (statistics(), GIB, "sharded", "shards"),
    ],
)
def test_the_step_suits_the_graph_and_fits(graph, limit, method, step):
    plan = make_plan(graph, FlowSettings(limit, method))
    assert plan.kind == step
    assert plan.need <= limit and all(place.rank < len(graph.arcs) for place in plan.places)


def test_one_rank_solves_both_balls_and_then_the_favoured_direction():
    places = make_plan(statistics(ranks=1), FlowSettings(4 * GIB, "nested")).places
    assert places == ((0, False, 0), (1, False, 0), (1, True, 0))


def test_the_smaller_of_supply_and_demand_moves():
    assert [choose_direction(Balance(9, 9, 1, 1, *sums, 0)) for sums in ((1, 9), (9, 1))] == [
        FORWARD,
        BACKWARD,
    ]


def test_a_need_that_is_given_as_the_limit_is_enough():
    for graph in (statistics(), statistics(crossing=0.5), statistics(wants_flows=True)):
        settings = FlowSettings(1000, bytes_reserved=5000)
        need = make_plan(graph, settings).need
        assert need > 1000 and make_plan(graph, replace(settings, memory_limit=need)).need <= need
    assert make_plan(statistics(vertices=MOST_ARCS), FlowSettings(1 << 60)).need == UNFIT


def test_a_hash_is_wanted_only_for_a_graph_that_must_be_spread():
    graph = statistics(crossing=0.5, is_balanced=False)
    assert [make_plan(graph, FlowSettings(limit)).wants_hash for limit in (GIB, GIB // 8)] == [False, True]


def test_what_a_level_of_the_tree_leaves():
    settings = FlowSettings(GIB // 8)
    level = make_plan(statistics(ranks=4), settings)
    large = statistics(ranks=4, vertices=900_000)
    halves = replace(large, regions=Load(*(4 * column for column in large.shards)))
    lopsided = replace(halves, shards=halves.regions)
    after = [make_plan(rest, settings, level) for rest in (statistics(4, 1000), large, halves, lopsided)]
    assert [(plan.kind, plan.level, plan.restarts) for plan in after] == [
        ("chains", 0, False),
        ("tree", 2, False),
        ("shards", 0, False),
        ("shards", 0, True),
    ]


def test_planning_needs_no_mpi():
    code = "import sys, mpiapp.flow.plan; sys.exit('mpi4py' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_layout_is_wanted_where_it_pays_and_fits():
    large, small = statistics(ranks=1, near=0.1), statistics(ranks=1, vertices=1000, near=0.1)
    tight = make_plan(large, FlowSettings(1000)).need
    for graph, limit, method, wanted in (
        (large, GIB, "auto", True),
        (replace(large, near=0.9), GIB, "auto", False),
        (large, tight, "sharded", False),
        (small, GIB, "auto", False),
        (small, GIB, "sharded", True),
    ):
        assert make_plan(graph, FlowSettings(limit, method)).wants_layout == wanted


@pytest.mark.parametrize("terminals", [1, 100, 4000])
@pytest.mark.parametrize("non_unit_arcs", [0, 1])
def test_a_schedule_ends_without_a_budget_and_a_rival_starts_otherwise(terminals, non_unit_arcs):
    balance = Balance(10_000, 20_000, terminals, terminals, 5, 9, non_unit_arcs)
    own, rival = (schedule(balance, "auto", is_rival=is_rival) for is_rival in (False, True))
    assert own[-1].passes == rival[-1].passes == np.inf
    assert rival[0] != next(attempt for attempt in own if "search" not in attempt.algorithm)
    assert sum(attempt.passes for attempt in schedule(balance, "pseudoflow", passes=70)) == 70


def test_search_trees_open_only_between_few_terminals_of_a_dense_graph():
    def opens(pairs, terminals):
        return (
            "search" in schedule(Balance(10_000, pairs, terminals, terminals, 5, 9, 1), "auto")[0].algorithm
        )

    assert [opens(100_000, 5), opens(100_000, 5000), opens(20_000, 5)] == [True, False, False]
