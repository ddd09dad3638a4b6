"""Checkpoint files, through the Python interface."""

import os
import resource
import shutil

import networkx as nx
import numpy as np
import pytest

import mpiapp
from mpiapp.disk.hdf5 import _NewFile
from tests.cluster.support import (
    ROOT,
    after,
    assert_right_cores,
    contents,
    write_layered_graph,
    write_network,
)

RELEASED = ROOT / "tests/released/checkpoint-v1.ckpt"


@pytest.fixture
def place(world, shared_tmp):
    world.on_root(lambda: write_layered_graph(shared_tmp / "graph.txt"))
    world.on_root(lambda: write_network(shared_tmp / "network.txt"))
    return shared_tmp


def test_the_released_checkpoint_resumes(world, place):
    world.on_root(lambda: shutil.copy(RELEASED, place / "saved"))
    result = mpiapp.kcore(place / "graph.txt", output=place / "r.h5", checkpoint=place / "saved")
    assert result.run["resumed"]
    assert_right_cores(place / "r.h5")


def test_a_version_2_checkpoint_resumes_with_its_layout(world, place):
    grid = world.on_root(lambda: write_network(place / "scattered.txt", 48, 1427))
    world.on_root(lambda: shutil.copy(RELEASED.with_name("checkpoint-v2.ckpt"), place / "saved"))
    result = mpiapp.mincut(place / "scattered.txt", 0, 1000, method="sharded", checkpoint=place / "saved")
    assert (result.run["resumed"], result.run["partition"]) == (True, "layout")
    assert result.summary["flow_value"] == world.on_root(lambda: nx.maximum_flow_value(grid, 0, 1000))


def names(folder):
    return {path.name for path in folder.iterdir()} - {"graph.txt", "network.txt"}


def once_saved(path, action):
    """Options under which `action` is done, on rank 0, at the first poll after a checkpoint was written."""
    waiting = [action]

    def poll():
        if waiting and path.exists():
            waiting.pop()()

    return {"checkpoint": path, "checkpoint_every": 0, "stop_reason": poll}


def test_a_second_run_on_a_checkpoint_in_use_is_refused(world, place):
    refused = []

    def second_run():
        before = contents(place)
        with pytest.raises(mpiapp.InputError, match="another run is using"):
            mpiapp.kcore(place / "graph.txt", output=place / "r.h5", comm=world.alone().comm)
        refused.append(contents(place) == before)

    options = once_saved(place / "r.h5.ckpt", second_run if world.is_root else list)
    mpiapp.kcore(place / "graph.txt", output=place / "r.h5", **options)
    assert world.broadcast(refused) == [True]
    assert_right_cores(place / "r.h5")
    assert names(place) == {"r.h5"}


def test_a_run_removes_no_checkpoint_but_its_own(world, place):
    """As on a file system without locks."""

    class Intruder(mpiapp.control.Progress):
        def phase(self, name, total=None, unit=""):
            if name == "writing" and world.is_root:
                shutil.copy(RELEASED, place / "r.h5.ckpt")

    mpiapp.kcore(place / "network.txt", output=place / "r.h5", checkpoint_every=0, progress=Intruder())
    assert (place / "r.h5.ckpt").read_bytes() == RELEASED.read_bytes()


def test_a_run_that_raised_holds_nothing(world, place):
    def interrupt():
        raise KeyboardInterrupt

    graph, errors = mpiapp.read(place / "graph.txt"), []
    for error, fail in (
        (mpiapp.InputError, lambda: mpiapp.mincut(graph, 200, "nobody", output=place / "r.h5")),
        (mpiapp.InputError, lambda: mpiapp.match(place / "missing.txt", output=place / "r.h5")),
        (KeyboardInterrupt, lambda: mpiapp.kcore(graph, output=place / "r.h5", stop_reason=interrupt)),
        (mpiapp.Stopped, lambda: mpiapp.kcore(graph, output=place / "r.h5", stop_reason=after(1))),
    ):
        with pytest.raises(error) as raised:
            fail()
        errors.append(raised)  # a notebook keeps the traceback, and with it the run's objects
        assert world.on_root(lambda: names(place)) <= {"r.h5.ckpt"}
    assert mpiapp.kcore(graph, output=place / "r.h5").run["resumed"]


def test_a_relative_path_outlives_a_change_of_folder(world, place, monkeypatch):
    def wandering(polls):
        stop = after(polls)
        return lambda: os.chdir(place / "elsewhere") or stop()

    graph = mpiapp.read(place / "graph.txt")
    world.on_root((place / "elsewhere").mkdir)
    monkeypatch.chdir(place)
    with pytest.raises(mpiapp.Stopped):
        mpiapp.kcore(graph, checkpoint="saved", stop_reason=wandering(2))
    assert world.on_root(lambda: names(place)) == {"elsewhere", "saved"}
    os.chdir(place)
    assert mpiapp.kcore(graph, checkpoint="saved", stop_reason=wandering(10**9)).run["resumed"]
    assert names(place) == {"elsewhere"}
    assert not names(place / "elsewhere")


def flipped(at):
    return lambda data: data[:at] + bytes([data[at] ^ 2]) + data[at:][1:]


@pytest.mark.parametrize(
    ("change", "graph", "options", "words"),
    [
        (bytes, "network.txt", {}, "another graph"),
        (bytes, "graph.txt", {"onion": True}, r"other options \(onion\)"),
        (flipped(17), "graph.txt", {}, "format 3 needs a newer mpiapp"),
        (flipped(5000), "graph.txt", {}, "damaged"),
        (flipped(-1), "graph.txt", {}, "damaged"),
        (lambda data: data[:-1], "graph.txt", {}, "damaged"),
        (lambda data: b"", "graph.txt", {}, "damaged"),
    ],
)
def test_a_foreign_or_damaged_checkpoint_is_refused_and_kept(world, place, change, graph, options, words):
    saved = change(RELEASED.read_bytes())
    world.on_root(lambda: (place / "r.h5.ckpt").write_bytes(saved))
    with pytest.raises(mpiapp.InputError, match=words):
        mpiapp.kcore(place / graph, output=place / "r.h5", **options)
    assert (place / "r.h5.ckpt").read_bytes() == saved
    assert not (place / "r.h5").exists()


def test_a_result_is_whole_or_absent_wherever_the_disk_fills(world, place):
    names = np.array([f"{n:070}x" for n in range(300 * world.is_root)], object)  # too long for a fixed width
    result, path = mpiapp.kcore(mpiapp.from_arrays(names[:-1], names[1:])), place / "r.h5"
    result.save(path)
    before, limits = world.on_root(lambda: contents(place)), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in np.linspace(0, len(before["r.h5"]) - 100, 6, dtype=int):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(mpiapp.InputError, match=r"cannot write .*r\.h5: File too large"):
                result.save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert world.on_root(lambda: contents(place)) == before


def test_what_a_full_disk_lost_reads_back_as_zeros(tmp_path):
    with _NewFile(tmp_path / "part", "w+") as sink:
        sink.write(b"ab")
        sink.seek(1)
        assert sink.readinto(stale := bytearray(b"xxxx")) == 4
    assert stale == b"b\0\0\0"
