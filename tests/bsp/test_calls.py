"""Which calls to MPI are made, and how many. That decides how a job fares on hundreds of ranks."""

from collections import Counter

import numpy as np
import pytest

import mpiapp
from mpiapp.bsp import Route, launch, mpi_world
from mpiapp.bsp.mpi_world import MpiWorld
from mpiapp.control import Control
from mpiapp.cores.shard import shard_for_cores

PAIRWISE = ("Isend", "Irecv")


class Watched:
    """A communicator that counts its calls, and notes the other rank and the bytes of each message."""

    def __init__(self, comm):
        self._comm, self.calls, self.messages = comm, Counter(), []

    def __getattr__(self, name):
        found = getattr(self._comm, name)

        def call(*arguments, **options):
            self.calls[name] += 1
            if name in PAIRWISE:
                self.messages.append((arguments[1], arguments[0].nbytes))
            return found(*arguments, **options)

        return call if callable(found) else found

    def collective_calls(self):
        return sum(count for name, count in self.calls.items() if name not in PAIRWISE)


@pytest.fixture
def watched(world):
    return launch._world_of(Watched(world.comm), launch.load_library())


def test_scalars_and_agreement_are_reductions(watched):
    with watched.agree():
        pass
    watched.total(2**64 - 1), watched.any(True), watched.maximum(1), watched.exscan(1)
    assert watched.comm.calls == ({"Allreduce": 4, "Exscan": 1} if watched.size > 1 else {})


def test_a_route_announces_its_counts_once(watched):
    route = Route(watched, np.arange(watched.size))
    for dtype in ("u1", "i8", "f4"):
        assert len(route.reply(route.send(np.ones(watched.size, dtype)))) == watched.size
    assert watched.comm.calls == ({"Alltoall": 1, "Alltoallv": 6} if watched.size > 1 else {})


def test_only_what_one_rank_sends_or_receives_splits_an_exchange(watched):
    watched.round_bytes, others = 8000, watched.size - 1
    rows = np.arange(1000) + 1000 * watched.rank
    counts = np.zeros(watched.size, np.int64)
    counts[watched.rank - 1] = len(rows)
    assert watched.exchange(rows, counts)[0][0] == 1000 * ((watched.rank + 1) % watched.size)
    assert len(watched.comm.messages) <= 2 and watched.comm.calls["Alltoallv"] <= 1

    watched.comm.calls.clear()
    watched.comm.messages.clear()
    gathered = watched.gatherv(np.arange(2500) + 2500 * watched.rank)
    assert np.array_equal(gathered, np.arange(2500 * watched.size * watched.is_root))
    sizes = [size for _, size in watched.comm.messages]
    assert sizes == [8000, 8000, 4000] * (others if watched.is_root else 1)
    assert watched.comm.collective_calls() <= 1


@pytest.mark.parametrize("shape", ["chain", "one pair", "all"])
def test_an_exchange_among_neighbours(watched, shape):
    def neighbours(rank):
        near = {"chain": [rank - 1, rank + 1], "one pair": [1] * (rank == 0), "all": range(watched.size)}
        return [other for other in near[shape] if 0 <= other < watched.size]

    def rows(sender, receiver, step):
        count = (sender + 2 * receiver + step) % 3 * (receiver in [sender, *neighbours(sender)])
        return [[sender, receiver]] * count

    ranks, own = range(watched.size), watched.rank
    exchange = watched.exchange_among(np.array(neighbours(own) * 2, np.uint32))
    watched.comm.calls.clear()
    for step in range(3):
        parts = [rows(own, other, step) for other in ranks]
        leaving = np.array([row for part in parts for row in part], np.int32).reshape(-1, 2)
        arrived, counts = exchange(leaving, np.array(list(map(len, parts))))
        assert arrived.tolist() == [row for other in ranks for row in rows(other, own, step)]
        assert counts.tolist() == [len(rows(other, own, step)) for other in ranks]
    if watched.size >= {"chain": 8, "one pair": 3, "all": 2**31}[shape]:
        assert not watched.comm.collective_calls()
        assert {rank for rank, _ in watched.comm.messages} <= {own - 1, own + 1}


@pytest.mark.parametrize(("load", "name"), [("master", "{}"), ("parallel", "{}"), ("master", "v{}")])
def test_the_collective_calls_to_load_and_build_do_not_grow_with_the_ranks(
    world, shared_tmp, monkeypatch, load, name
):
    ends = np.random.default_rng(1).integers(0, 2000, (8000, 2))
    lines = "".join(f"{name.format(tail)} {name.format(head)}\n" for tail, head in ends)
    world.on_root(lambda: (shared_tmp / "g.txt").write_text(lines))
    # Even a small graph then fills many messages.
    monkeypatch.setattr(mpi_world, "ROUND_BYTES", 1 << 14)
    made, make, send = [], MpiWorld.__init__, mpi_world.send_in_pairs

    def send_counted(comm, *arguments):
        comm.calls["in place of an Alltoallv"] += 1
        send(comm, *arguments)

    def make_watched(self, comm, mpi):
        made.append(Watched(comm))
        make(self, made[-1], mpi)

    def calls(ranks):
        part = world.comm.Split(world.rank // ranks)
        made.clear()
        if part.size == ranks:
            graph = mpiapp.read(shared_tmp / "g.txt", comm=part, load=load, header=False)
            options = {"direction": None, "weighted": False, "partition": "auto", "consume": True}
            shard_for_cores(graph, Control(), **options)
        part.Free()
        return world.maximum(sum(comm.collective_calls() for comm in made))

    monkeypatch.setattr(mpi_world, "send_in_pairs", send_counted)
    monkeypatch.setattr(MpiWorld, "__init__", make_watched)
    few, many = calls(min(2, world.size)), calls(world.size)
    assert many <= few and (many > 0) == (world.size > 1)
