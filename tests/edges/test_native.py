"""The native file: released ones open whole, options apply, and damage is never taken for a graph."""

import os
import shutil
import subprocess
from collections import Counter
from math import inf
from pathlib import Path

import h5py
import numpy as np
import pytest

import mpiapp
from mpiapp.edges import native
from mpiapp.edges.chunks import EdgeChunk, EdgeStream, VertexChunk
from mpiapp.edges.numbers import MISSING
from mpiapp.edges.options import ReadOptions
from mpiapp.edges.reading import Reading
from mpiapp.edges.writers import write_graph
from mpiapp.errors import InputError
from tests.edges.streams import contents

RELEASED = Path(__file__).parents[1] / "released" / "graph-v1.h5"
EDGES = [
    ("ann", "商户", 5, "order", False),
    ("007", "bank", inf, "funds", True),
    ("ann", "bank", 2**62 + 1, "funds", False),
    ("-3", "4294967296", 0.1, None, True),
]
VERTICES = {("ann", 0, "user", inf), ("alone", 0, "", 3), ("7", 1, None, None)}


def read(world, *paths, **options):
    return native.read_native(world, paths, ReadOptions(**options))


@pytest.mark.parametrize("load", ["auto", "master"])
def test_the_released_file_opens_whole(world, load):
    stream = read(world, RELEASED, load=load)
    assert contents(world, stream) == (Counter(EDGES), VERTICES)
    assert (stream.bipartite, stream.text_ids, stream.master) == (True, True, load == "master")
    assert (stream.sources, stream.sinks) == (("ann",), ("bank", "商户"))


def test_a_file_of_version_2_opens_whole(world):
    stream = read(world.alone(), RELEASED.with_name("graph-v2.h5"))
    vertices, edges = stream.chunks
    assert stream.reading.symmetric and edges.undirected
    assert (vertices.ids.tolist(), vertices.capacities.tolist()) == ([2, 4], [-1, 6])
    columns = edges.tails, edges.heads, edges.weights, edges.capacities
    assert [c.tolist() for c in columns] == [[2, 3, 3], [1, 2, 3], [10, MISSING, -2], [0.5, inf, 4]]
    faults = vertices.capacity_fault, edges.weight_fault, edges.capacity_fault
    assert [fault and fault[:13] for fault in faults] == ["v.csv, line 2", "g.csv, line 3", None]


ONE = np.array([1])


@pytest.mark.parametrize(
    ("chunk", "symmetric", "version"),
    [
        (EdgeChunk(ONE, ONE, -ONE, weight_fault="\udce9.csv: negative"), False, 1),
        (VertexChunk(ONE, capacities=ONE), False, 1),
        (VertexChunk(ONE, capacities=-ONE, capacity_fault="negative"), False, 2),
        (EdgeChunk(ONE, ONE, ONE, capacities=ONE), False, 2),
        (EdgeChunk(ONE, ONE, undirected=True), True, 2),
    ],
)
def test_the_version_is_raised_only_where_it_must_be(world, shared_tmp, chunk, symmetric, version):
    stream = EdgeStream(iter([chunk]), "test", reading=Reading(symmetric=symmetric))
    write_graph(world, stream, shared_tmp / "g.h5")
    with h5py.File(shared_tmp / "g.h5", locking=False) as file:
        assert file.attrs["format_version"] == version


def test_a_file_that_the_script_has_open(world, shared_tmp):
    path = shutil.copy(RELEASED, shared_tmp / f"{world.rank}.h5")
    with h5py.File(path):
        assert mpiapp.read(path, comm=world.alone().comm).records == len(EDGES)


@pytest.mark.parametrize("change", ["replaced", "cut short", "removed"])
@pytest.mark.parametrize("chunks_before", [0, 1])
def test_a_file_that_changes_is_refused(world, shared_tmp, change, chunks_before):
    path = shared_tmp / "g.h5"

    def alter():
        if change == "replaced":
            os.replace(shutil.copy2(path, shared_tmp / "new.h5"), path)
        elif change == "cut short":
            os.truncate(path, 3000)
        else:
            path.unlink()

    world.on_root(lambda: shutil.copyfile(RELEASED, path))
    stream = read(world, path)
    for _ in range(chunks_before):
        next(stream.chunks, None)
    world.allgather(None)
    world.on_root(alter)
    with pytest.raises(InputError, match="changed while"):
        contents(world, stream)


def test_rank_0_reads_what_the_others_cannot_see(world, monkeypatch, shared_tmp):
    monkeypatch.chdir(RELEASED.parent if world.is_root else shared_tmp)
    stream = read(world, RELEASED.name)
    assert stream.master == (world.size > 1)
    assert contents(world, stream)[0] == Counter(EDGES)


def test_options(world):
    edges = contents(world, read(world, RELEASED, RELEASED, weights=False, link_type=("order",)))[0]
    assert edges == {("ann", "商户", None, "order", False): 2}
    with pytest.raises(InputError, match="no link has the type 'calls'"):
        contents(world, read(world, RELEASED, link_type=("calls",)))
    with pytest.raises(InputError, match="'ann' is not a 64-bit integer"):
        contents(world, read(world, RELEASED, ids="integer"))


def test_an_edge_takes_eight_bytes_and_every_rank_reads(world, shared_tmp):
    ids = np.arange(2**32 - 50_000, 2**32)
    write_graph(world, EdgeStream(iter([EdgeChunk(ids, ids[::-1])]), "test"), shared_tmp / "g.h5")
    assert (shared_tmp / "g.h5").stat().st_size < 8.2 * len(ids) * world.size
    (chunk,) = read(world, shared_tmp / "g.h5").chunks
    assert chunk.heads.dtype == np.int64
    assert np.array_equal(chunk.heads, ids[::-1])


def test_unusable_weights_stay_unusable(world, shared_tmp):
    chunk = EdgeChunk(*np.empty((2, 0), np.int64), weight_fault="a.csv, line 2: negative")
    write_graph(world, EdgeStream(iter([chunk]), "test"), shared_tmp / "g.h5")
    assert [chunk.weight_fault for chunk in read(world, shared_tmp / "g.h5").chunks] == [chunk.weight_fault]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"format": "mpiapp-result"}, "is a result"),
        ({"format": "other"}, "not a graph"),
        ({"format_version": 3}, "version 3.*upgrade"),
    ],
)
def test_other_files(world, shared_tmp, attributes, message):
    def edit():
        with h5py.File(shutil.copy(RELEASED, shared_tmp / "g.h5"), "r+") as file:
            file.attrs.update(attributes)

    world.on_root(edit)
    with pytest.raises(InputError, match=message):
        read(world, shared_tmp / "g.h5")


def test_damage_is_refused_or_harmless(world, shared_tmp):
    whole, alone, refused = RELEASED.read_bytes(), world.alone(), 0
    path = shared_tmp / f"{world.rank}.h5"
    places = [whole.index(b"alone"), *np.random.default_rng(world.rank).integers(0, len(whole), 20)]
    for damaged in [whole[:-9], *(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in places)]:
        path.write_bytes(damaged)
        try:
            assert contents(alone, read(alone, path)) == (Counter(EDGES), VERTICES)
        except InputError:
            refused += 1
    assert refused >= 2


@pytest.mark.skipif(not shutil.which("h5dump"), reason="needs h5dump")
def test_h5dump_reads_it():
    assert '"mpiapp-graph"' in subprocess.check_output(["h5dump", RELEASED], text=True)
