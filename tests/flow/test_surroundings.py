"""Cuts that are found from the terminals' surroundings, against OR-Tools."""

import numpy as np
import pytest

from mpiapp.control import Control
from mpiapp.errors import InputError, Stopped
from mpiapp.flow import plan
from tests.flow.solver_support import generated, problem_of, small_world, solved, subgraphs, tied
from tests.flow.support import cases

CUTS = ("near-sink", "near-source")


@pytest.fixture(autouse=True)
def in_any_graph(monkeypatch):
    monkeypatch.setattr(plan, "SURROUNDED_ARCS", 0)
    monkeypatch.setattr(plan, "SURROUNDED_SHARE", 1)


@pytest.mark.parametrize("known_share", [1 / 4, 1])
def test_small_worlds_rich_in_ties(world, monkeypatch, known_share):
    monkeypatch.setattr(plan, "KNOWN_SHARE", known_share)
    plans = set()
    for ranks, seed in cases(world, 8, 80):
        problem = small_world(seed) if seed % 4 else tied(seed)
        options = {"cut": CUTS[seed // 4 % 2], "partition": ("auto", "random")[seed % 5 == 0]}
        plans.add(solved(ranks, problem, **options).run["plan"].replace("race", "single"))
    assert {"surroundings", "surroundings, then single"} <= set().union(*world.allgather(plans))


def two_leaves():
    """The source's arcs are the cut, so the sink's side is nearly the whole graph."""
    problem = small_world(1, 20_000)
    source, sink = problem.vertices, problem.vertices + 1
    tails, heads = np.r_[problem.tails, source, source, 700, 900], np.r_[problem.heads, 500, 600, sink, sink]
    return problem_of(tails, heads, np.r_[problem.capacities + 1, 1, 1, 2, 2], source, sink)


def test_the_whole_graph_is_never_built(world):
    problem = two_leaves()
    limit = 50 * len(problem.tails) // world.size
    for cut in CUTS:
        found = solved(world, problem, cut=cut, memory_limit=limit)
        assert found.run["plan"].startswith("surroundings")
        assert subgraphs(world, found)["vertices"].max() < problem.vertices / 8
    with pytest.raises(InputError, match="needs about"):
        solved(world, problem, method="sharded", memory_limit=limit)


def test_the_search_gives_up_in_a_mesh_after_a_few_rounds(world, monkeypatch):
    monkeypatch.setattr(plan, "MOST_ROUNDS", 1000)
    before = len(world.superstep_log)
    assert "surroundings" not in solved(world, generated("rmf", side=12, frames=40)).run["plan"]
    with_search = len(world.superstep_log) - before
    monkeypatch.setattr(plan, "SURROUNDED_SHARE", -1)
    solved(world, generated("rmf", side=12, frames=40))
    without = len(world.superstep_log) - before - with_search
    assert 0 < (with_search - without) // 2 <= 8


def test_a_stop_in_the_search_saves_nothing_that_would_not_fit(world):
    class Stopper(Control):
        def wants_pause(self):
            return True

        def pause(self, stage, state):
            raise Stopped("nothing" if state is None else "a state")

    with pytest.raises(Stopped, match="nothing"):
        solved(world, two_leaves(), Stopper())
