"""A run loses no file, and a script's own state neither hangs it nor misleads it."""

import os
import pickle
import stat
import subprocess

import numpy as np
import pytest

import mpiapp
from mpiapp.bsp import connect
from tests.conftest import command_line
from tests.edges.reading import write


@pytest.mark.parametrize(
    ("graph", "output"), [("in.csv", "/dev/stdout"), ("in.csv", "/dev/fd/1"), ("-", "in.csv")]
)
def test_a_file_behind_a_standard_stream_is_kept(tmp_path, graph, output):
    write(tmp_path, "1,2\n", "in.csv")
    write(tmp_path, "yesterday\n", "log")
    with open(tmp_path / "in.csv") as given, open(tmp_path / "log", "a") as log:
        line = command_line("kcore", graph, "-o", output)
        job = subprocess.run(line, cwd=tmp_path, stdin=given, stdout=log, stderr=subprocess.PIPE, text=True)
    assert job.returncode == 2 and "cannot write" in job.stderr
    assert [(tmp_path / name).read_text() for name in ("in.csv", "log")] == ["1,2\n", "yesterday\n"]


def test_inputs_are_kept_after_a_change_of_folder(world, shared_tmp, monkeypatch):
    paths = [
        write(shared_tmp, text, name, world) for name, text in (("g.csv", "1,2\n"), ("v.csv", "id\n3\n"))
    ]
    monkeypatch.chdir(shared_tmp)
    graph = mpiapp.read("g.csv", vertices="v.csv")
    result = mpiapp.kcore(graph)
    monkeypatch.chdir("/")
    for path in paths:
        for replace in (
            result.save,
            lambda path: mpiapp.convert(graph, path),
            lambda path: mpiapp.kcore(graph, output=path),
        ):
            with pytest.raises(mpiapp.InputError, match="it is an input"):
                replace(path)
    run = mpiapp.kcore(graph).run
    assert [*run["files"], run["vertex_table"]] == list(map(os.path.realpath, paths))


@pytest.mark.parametrize("mode", [0o600, 0o440, 0o664])
def test_a_replaced_file_keeps_its_permissions(world, shared_tmp, mode):
    graph = mpiapp.from_arrays([1], [2])
    for name, replace in (("r.h5", mpiapp.kcore), ("g.csv", mpiapp.convert), ("g.h5", mpiapp.convert)):
        path = write(shared_tmp, "old", name, world)
        world.on_root(lambda path=path: os.chmod(path, mode))
        replace(graph, output=path)
        assert stat.S_IMODE(os.stat(path).st_mode) == mode and os.path.getsize(path) > 3


def test_ranks_with_different_memory_limits_take_the_least(world):
    limit = [None, "64M", "1G"][world.rank % 3] if world.size > 1 else "64M"
    graph = mpiapp.from_arrays(np.arange(99) + 99 * world.rank, np.arange(99) // 2, bipartite=True)
    result = mpiapp.match(graph, memory_limit=limit)
    assert (result.run["memory_limit"], result.summary["matching_size"]) == (64 << 20, 50)
    with pytest.raises(mpiapp.InputError, match="must be a size"):
        mpiapp.kcore(graph, memory_limit="lots" if world.is_root else "1G")


def test_a_pending_receive_takes_no_message_of_ours(world, shared_tmp):
    from mpi4py import MPI

    comm, landing = MPI.COMM_WORLD, np.zeros(1 << 12, np.uint8)
    pending = comm.Irecv(landing, MPI.ANY_SOURCE, MPI.ANY_TAG)
    mpiapp.kcore(mpiapp.from_arrays([world.rank], [9]), output=shared_tmp / "r.h5")
    assert not world.any(pending.Test())
    comm.Send(np.full(1, 7, np.uint8), (world.rank + 1) % world.size)
    pending.Wait()
    assert landing[0] == 7


def test_communicators_are_not_used_up(world):
    from mpi4py import MPI

    for _ in range(2100 if world.size == 1 else 3):  # MPICH has 2,048
        comm = MPI.COMM_WORLD.Dup()
        assert connect(comm).comm == connect(comm).comm != comm
        comm.Free()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("north,south\nann,bo\n", {}, "give header=True or header=False"),
        (
            "n,--x y,payer 1,payer 2\n7,8,a,b\n",
            {},
            r"(?s)'--x y'.*give from_column='payer 1', to_column='payer 2'$",
        ),
        ("0.5,1,2\n", {}, "give from_column=2, to_column=3$"),
        ("from,to,a,b\n1,2,3,4\n", {}, "give weight_column, or unit=True"),
        ("1 2\n", {"load": "all"}, "^load must be one of"),
    ],
)
def test_errors_name_keywords(world, shared_tmp, text, options, message):
    with pytest.raises(mpiapp.InputError, match=message):
        mpiapp.mincut(write(shared_tmp, text, "g.csv", world), 1, 2, **options)


def test_functions_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(mpiapp.load_result)) is mpiapp.load_result
