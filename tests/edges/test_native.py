"""The native file: released ones open whole, options apply, and damage is never taken for a graph."""

import shutil
import subprocess
from collections import Counter
from math import inf
from pathlib import Path

import h5py
import numpy as np
import pytest

from mpiapp.edges import native
from mpiapp.edges.chunks import EdgeChunk, EdgeStream
from mpiapp.edges.options import ReadOptions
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
        ({"format_version": 2}, "version 2.*upgrade"),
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
