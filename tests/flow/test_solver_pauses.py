"""A solve that is stopped at a pause goes on from there, at another rank count."""

from contextlib import suppress

import numpy as np
import pytest

from mpiapp.errors import Stopped
from mpiapp.flow import plan
from tests.flow.solver_support import generated, shuffled, solved
from tests.flow.support import Interrupter


class Pauser(Interrupter):
    """Saves at every pause, and goes on. Only the last rank asks."""

    def __init__(self, world):
        super().__init__(world)
        self.states = []

    def wants_pause(self):
        return self.world.rank == self.world.size - 1

    def pause(self, stage, state):
        self._save(stage, state())
        self.states.append(self.saved[stage])


class Stopper(Interrupter):
    def wants_pause(self):
        return True


CASES = {
    "chains": ("rmf", {"side": 4, "frames": 6}, {"method": "nested"}),
    "tree": ("image", {"side": 24}, {"method": "auto", "cut": "near-source"}),
    "shards": ("level", {"rows": 12, "levels": 12}, {"method": "sharded", "partition": "random"}),
    "whole flows": ("rmf", {"side": 3, "frames": 5}, {"flows": True, "cut": "near-source"}),
    "sharded flows": ("image", {"side": 10}, {"method": "sharded", "flows": True}),
}


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(plan, "STEP", 500)
    monkeypatch.setattr(plan, "SLICE_SECONDS", 0)


def states_of(world, problem, options):
    pauser = Pauser(world)
    solved(world, problem, pauser, **options)
    assert len(pauser.states) > 2
    return pauser.states


def resumed(world, problem, state, options):
    """The supersteps that the rest takes."""
    control, before = Interrupter(world, {"cut": state}), len(world.superstep_log)
    solved(world, problem, control, **options)
    assert control.resumed == ["cut"]
    return (len(world.superstep_log) - before) // 2


@pytest.mark.parametrize("case", CASES)
def test_every_pause_resumes_at_another_rank_count(world, case):
    family, parameters, options = CASES[case]
    problem = generated(family, **parameters)
    for state in states_of(world, problem, options)[world.rank :: world.size]:
        resumed(world.alone(), problem, state, options)
    states = states_of(world.alone(), problem, options)
    resumed(world, problem, states[len(states) // 2], options)


@pytest.mark.parametrize("method", ["auto", "nested", "sharded"])
def test_finished_work_is_not_redone(world, method):
    alone, problem = world.alone(), generated("image", side=40)
    states = states_of(alone, problem, {"method": method})
    assert resumed(alone, problem, states[-1], {"method": method}) < len(states) / 2


def test_a_stop_keeps_what_is_decided(world):
    problem, stopper = generated("image", side=24), Stopper(world)
    with pytest.raises(Stopped):
        solved(world, problem, stopper, method="nested")
    last = states_of(world, problem, {"method": "nested"})[-1]
    verdict = last.tables["vertices"]["verdict"]
    assert np.count_nonzero(verdict == 0) == last.values["vertices"] < stopper.saved["cut"].values["vertices"]


def test_nested_ends_even_if_no_run_has_the_time_for_a_ball(world):
    class Impatient(Interrupter):
        asked = 0

        def wants_pause(self):
            self.asked += 1
            return self.asked >= 25

    alone, problem, saved = world.alone(), generated("rmf", side=6, frames=8), {}
    for runs in range(100):
        control = Impatient(alone, saved)
        with suppress(Stopped):
            solved(alone, problem, control, method="nested")
            assert runs > 1
            return
        saved = control.saved
    pytest.fail("the runs make no progress")


@pytest.mark.parametrize("flows", [False, True])
def test_a_layout_is_resumed_at_another_rank_count(world, flows):
    problem, options = shuffled(generated("image", side=70)), {"method": "sharded", "flows": flows}
    for first, second in ((world, world.alone()), (world.alone(), world)):
        stopper = Stopper(first)
        with pytest.raises(Stopped):
            solved(first, problem, stopper, **options)
        assert "layout" in stopper.saved["cut"].tables["vertices"]
        resumed(second, problem, world.broadcast(stopper.saved["cut"]), options)


def test_shards_that_change_algorithm_at_different_times_save_the_same_graph(world, monkeypatch):
    monkeypatch.setattr(plan, "FIRST_PASSES", dict.fromkeys(plan.FIRST_PASSES, 0.5))
    image, options = generated("image", side=16), {"method": "sharded", "partition": "block"}
    # Links lead one way only, and the first shard has no excess to move.
    is_link = ~np.isin(image.tails, image.sources) & ~np.isin(image.heads, image.sinks)
    is_first_fed = np.isin(image.tails, image.sources) & (image.heads < 128)
    image.capacities[(is_link & (image.tails < image.heads)) | is_first_fed] = 0
    for state in states_of(world, image, options)[world.rank :: world.size]:
        resumed(world.alone(), image, state, options)
