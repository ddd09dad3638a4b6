"""Checkpoint files, through the Python interface."""

import itertools
import resource
import shutil

import numpy as np
import pytest

import mpiapp
from mpiapp.results.tables import _Sink
from tests.cluster.support import ROOT, assert_right_cores, contents, write_layered_graph, write_network

RELEASED = ROOT / "tests/released/checkpoint-v1.ckpt"
TERMINALS = {"source": 0, "sink": 105}


@pytest.fixture
def place(world, shared_tmp):
    world.on_root(lambda: write_layered_graph(shared_tmp / "graph.txt"))
    world.on_root(lambda: write_network(shared_tmp / "network.txt"))
    return shared_tmp


@pytest.fixture
def thin_slices(monkeypatch):
    """So that even a small graph takes many supersteps."""
    monkeypatch.setattr("mpiapp.flow.solver.job.STEP", 200)
    monkeypatch.setattr("mpiapp.flow.solver.job.SLICE_SECONDS", 0)
    monkeypatch.setattr("mpiapp.flow.matching.heaviest.SLICE", 20)


def after(polls):
    count = itertools.count()
    return lambda: "the test" if next(count) >= polls else None


@pytest.mark.parametrize(
    ("command", "graph", "options"),
    [
        ("kcore", "network.txt", {"weighted": True}),
        ("densest", "graph.txt", {}),
        ("mincut", "network.txt", TERMINALS | {"method": "nested"}),
        ("mincut", "network.txt", TERMINALS | {"method": "sharded", "flows": True}),
        ("match", "network.txt", {"weighted": True}),
    ],
)
@pytest.mark.usefixtures("thin_slices")
def test_a_run_stopped_again_and_again_gives_a_proven_answer(world, place, command, graph, options):
    def solve(**more):
        return getattr(mpiapp, command)(place / graph, output=place / "r.h5", **options, **more)

    for polls in itertools.count():
        try:
            result = solve(stop_reason=after(polls + polls**3 // 16))
            break
        except mpiapp.Stopped:
            assert not (place / "r.h5").exists()
    assert result.run["resumed"]
    assert not (place / "r.h5.ckpt").exists()
    assert mpiapp.verify(place / "r.h5", place / graph)["verified"]


def test_the_released_checkpoint_resumes(world, place):
    world.on_root(lambda: shutil.copy(RELEASED, place / "saved"))
    result = mpiapp.kcore(place / "graph.txt", output=place / "r.h5", checkpoint=place / "saved")
    assert result.run["resumed"]
    assert_right_cores(place / "r.h5")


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
    with _Sink(tmp_path / "part", "w+") as sink:
        sink.write(b"ab")
        sink.seek(1)
        assert sink.readinto(stale := bytearray(b"xxxx")) == 4
    assert stale == b"b\0\0\0"
