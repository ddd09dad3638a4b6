"""Every solving command, stopped again and again, gives the answer of a run that was never stopped."""

import itertools
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import mpiapp
from mpiapp.bsp.launch import launched
from mpiapp.control import Progress
from tests.cluster.support import after, write_layered_graph
from tests.graphs import PARTITIONS

#: A `densest` of release 3bd06b9, stopped inside its cut on two ranks with the `random` partition.
RANK_ORDER = Path(__file__).with_name("densest-in-rank-order.checkpoint")

TERMINALS = {"source": [0, 1], "sink": [2, 3]}
FLOWS = TERMINALS | {"flows": True}
TWO_SIDES = {"bipartite": True}
#: Each is a command, the kind of weights in its graph, and its options.
CASES = {
    "kcore": ("kcore", "small", {}),
    "kcore layers": ("kcore", "small", {"onion": True, "order": True, "direction": "total"}),
    "kcore weighted": ("kcore", "small", {"weighted": True, "direction": "in"}),
    "screen": ("screen", "small", {"factor": 0.5}),
    "rings": ("rings", "rings", {"weighted": True}),
    "densest": ("densest", "small", {}),
    "components": ("components", "small", {"max_degree": 6}),
    "truss": ("truss", "small", {}),
    "extract": ("extract", "small", {"core": "max"}),
    "extract sides": ("extract", "small", TWO_SIDES | {"min_degree": {"left": 2, "right": 2}}),
    "cut": ("mincut", "small", TERMINALS | {"method": "nested"}),
    "cut sharded": ("mincut", "small", TERMINALS | {"method": "sharded", "cut": "near-source"}),
    "flows": ("mincut", "small", FLOWS | {"cut": "near-source", "undirected": True}),
    "flows sharded": ("mincut", "small", FLOWS | {"method": "sharded"}),
    "flows of huge integers": ("mincut", "huge", FLOWS),
    "flows of floats": ("mincut", "floats", FLOWS),
    "paths": ("mincut", "small", TERMINALS | {"paths": True, "critical": True, "undirected": True}),
    "pairs": ("mincut", "small", {"pairs": [(v, v + 1) for v in range(16)], "undirected": True}),
    "pairs of floats": ("mincut", "floats", {"pairs": [(0, 2), (0, 7)], "cut": "near-sink"}),
    "cuttree": ("cuttree", "small", {}),
    "match": ("match", "small", {"memory_limit": "1G"}),
    "match too large for a greedy start": ("match", "small", {"memory_limit": "128M"}),
    "match weighted": ("match", "small", {"weighted": True}),
}
PROOFS = ["kcore layers", "densest", "cut", "flows of floats"]


@pytest.fixture(autouse=True)
def thin_slices(monkeypatch):
    """So that even a small graph takes many supersteps, and can be too large for a greedy matching."""
    monkeypatch.setattr("mpiapp.flow.plan.STEP", 150)
    monkeypatch.setattr("mpiapp.flow.plan.SLICE_SECONDS", 0)
    monkeypatch.setattr("mpiapp.matching.driver.SLICE", 20)
    monkeypatch.setattr("mpiapp.matching.largest._BYTES_A_RECORD", 1 << 20)


@pytest.fixture
def ticks(monkeypatch):
    """A clock that moves on by a second whenever the run looks at it."""
    monkeypatch.setattr("mpiapp.api.pauses.perf_counter", itertools.count().__next__)


def write_graph(path, kind):
    """Its densest part is no core. Huge weights and floats both take a second round of cutting."""
    random = np.random.default_rng(3)
    tails, heads = (40 * random.random((2, 110)) ** 1.2).astype(int)
    if kind == "rings":
        cliques = np.array(
            [*itertools.combinations(range(38, 48), 2), *itertools.combinations(range(50, 62), 2)]
        )
        tails, heads = np.concatenate([[tails, heads], cliques.T, [range(61, 200), range(62, 201)]], axis=1)
    weights = random.integers(1, 9, len(tails))
    if kind == "huge":
        weights += random.integers(1, 4, len(tails)) << 56
    elif kind == "floats":
        weights = weights / 7 * np.where((tails < 2) != (heads // 2 == 1), 1e30, 1)
    rows = zip(tails.tolist(), heads.tolist(), weights.tolist(), strict=True)
    path.write_text("source,target,weight\n" + "".join(f"{u},{v},{w}\n" for u, v, w in rows))


class Log(Progress):
    def __init__(self):
        self.notes, self.phases = [], []

    def note(self, text):
        self.notes.append(text)

    def phase(self, name, total=None, unit=""):
        self.phases.append(name)


class Runs:
    """One command, or the proof of its result, on all ranks or on a few of them."""

    def __init__(self, world, folder, case, proving=False):
        self.world, (self.command, kind, self.options) = world, CASES[case]
        self.graph, self.checkpoint = folder / "g.csv", folder / "saved"
        self.output = folder / ("part.csv" if self.command == "extract" else "r.h5")
        world.on_root(lambda: write_graph(self.graph, kind))
        self.proving = False
        self.attempt(1)
        self.expected, self.proving = self._answer(), proving
        world.allgather(None)

    def attempt(self, ranks, **more):
        """The `run` values of a run on the last `ranks` ranks, or None if it was stopped."""
        first, run = self.world.size - ranks, None
        comm = self.world.comm.Split(self.world.rank >= first)
        if self.world.rank >= first:
            more |= {"comm": comm, "checkpoint": self.checkpoint}
            try:
                if self.proving:
                    outcome = mpiapp.verify(self.output, self.graph, **more)
                else:
                    solve = getattr(mpiapp, self.command)
                    outcome = solve(self.graph, output=self.output, **self.options, **more)
                run = outcome["run"] if isinstance(outcome, dict) else outcome.run
            except mpiapp.Stopped:
                pass
        comm.Free()
        return self.world.allgather(run)[-1]

    def until_finished(self, most, stop):
        """The checkpoints left by runs on changing ranks. `stop(n)` gives the options that stop the n-th."""
        saved = []
        for n in range(most):
            ranks = (self.world.size, 1, max(1, self.world.size - 1), 1)[n % 4]
            if self.attempt(ranks, partition=PARTITIONS[n % 3], **stop(n)):
                self.check()
                return saved
            saved.append(self.world.on_root(self._stages))
        pytest.fail(f"it has not finished after {most} runs")

    def check(self):
        assert self._answer() == self.expected
        assert {path.name for path in self.graph.parent.iterdir()} == {self.graph.name, self.output.name}
        if self.command != "extract" and self.world.is_root:
            assert mpiapp.verify(self.output, self.graph, comm=self.world.alone().comm)["verified"]
        self.world.allgather(None)

    def _answer(self):
        """All that is unique. `verify` judges the rest."""
        if self.command == "extract":
            return sorted(self.output.read_text().splitlines())
        stored = mpiapp.load_result(self.output)
        columns = {name: column.tolist() for name, column in stored["vertices"].items() if name != "order"}
        return stored.summary | {"paths": None}, columns

    def _stages(self):
        if not self.checkpoint.exists():
            return None
        with h5py.File(self.checkpoint) as file:
            return set(file["stages"])


def each_command_and_proof(turn):
    """One and two ranks try them all. Three and four, which are slow on few cores, take half each."""
    choices, ranks = [(case, False) for case in CASES] + [(case, True) for case in PROOFS], launched()[0]
    choices = choices if ranks <= 2 else choices[(ranks + turn) % 2 :: 2]
    names = [f"verify {case}" if proving else case for case, proving in choices]
    return pytest.mark.parametrize(("case", "proving"), choices, ids=names)


@each_command_and_proof(0)
def test_signals_at_many_points_and_other_ranks_change_nothing(world, shared_tmp, case, proving):
    runs = Runs(world, shared_tmp, case, proving)
    saved = runs.until_finished(60, lambda n: {"stop_reason": after(n + n**3 // 20)})
    assert any(saved)
    if case == "rings":
        assert runs.expected[0]["rings"] == 2 and any("rings" in stages for stages in saved if stages)
    if case == "densest":
        assert any(name.startswith("pruned") for stages in saved if stages for name in stages)


@each_command_and_proof(1)
def test_a_time_limit_shorter_than_loading_still_finishes(world, shared_tmp, ticks, case, proving):
    saved = Runs(world, shared_tmp, case, proving).until_finished(40, lambda n: {"time_limit": 0.5})
    assert saved
    assert all(saved)


def test_a_limit_that_leaves_time_to_work_is_kept(world, shared_tmp, ticks, monkeypatch):
    monkeypatch.setattr("mpiapp.cores.peel.LONE_SLICES", 1000)
    world.on_root(lambda: write_layered_graph(shared_tmp / "g.txt"))
    for limit, passed in (9, False), (9, False), (1, True):
        log = Log()
        with pytest.raises(mpiapp.Stopped, match="the work is in"):
            mpiapp.kcore(shared_tmp / "g.txt", output=shared_tmp / "r.h5", time_limit=limit, progress=log)
        assert world.any(any("past the time limit" in note for note in log.notes)) == passed


def test_a_pipe_that_flows_is_read_past_the_limit(world, shared_tmp, monkeypatch):
    monkeypatch.setattr("mpiapp.api.pauses.perf_counter", lambda: 0.0)
    reading, writing = os.pipe()
    os.write(writing, b"1 2\n2 3\n3 1\n")
    os.close(writing)
    with pytest.raises(mpiapp.Stopped, match="the work is in"):
        mpiapp.kcore(world.broadcast(f"/dev/fd/{reading}"), output=shared_tmp / "r.h5", time_limit=0)
    os.close(reading)


def test_a_signal_does_not_wait_for_new_work(world, shared_tmp, ticks):
    runs = Runs(world, shared_tmp, "flows")
    runs.attempt(world.size, time_limit=0)
    before = runs.checkpoint.read_bytes()
    assert runs.attempt(world.size, time_limit=0, stop_reason=after(0)) is None
    assert runs.checkpoint.read_bytes() == before


@pytest.mark.parametrize("case", ["flows", "flows of huge integers", "flows of floats"])
def test_a_finished_cut_is_not_solved_again(world, shared_tmp, case):
    runs, whole, first, second = Runs(world, shared_tmp, case), Log(), Log(), Log()
    polls = itertools.count()
    runs.attempt(1, progress=whole, stop_reason=lambda: next(polls) < 0 or None)
    assert runs.attempt(1, progress=first, stop_reason=after(next(polls) - 1)) is None
    assert runs.attempt(world.size, progress=second)["resumed"]
    runs.check()
    if world.rank == world.size - 1:
        rounds = 1 if case == "flows" else 2
        assert [run.phases.count("cutting") for run in (whole, first, second)] == [rounds, rounds, 0]


@pytest.mark.parametrize("partition", PARTITIONS)
def test_a_released_checkpoint_in_rank_order_keeps_only_its_cores(world, shared_tmp, partition):
    runs = Runs(world, shared_tmp, "densest")
    world.on_root(lambda: shutil.copy(RANK_ORDER, runs.checkpoint))
    assert runs.attempt(world.size, partition=partition)["resumed"]
    runs.check()
