"""A flipped bit changes nothing that is shown, or is refused."""

import os
import random
import shutil

import h5py
import numpy as np
import pytest

import mpiapp
from mpiapp.results import checksums
from tests.graphs import load
from tests.results.kinds import solve, write_inputs

#: Multiplies the number of flipped bits, for a longer search by hand.
EFFORT = int(os.environ.get("MPIAPP_TEST_EFFORT", "1"))


def everything(path):
    stored = mpiapp.load_result(path)
    tables = {name: {c: v.tolist() for c, v in stored[name].items()} for name in stored.table_names()}
    return stored.kind, stored.summary, stored.input, stored.run, stored.is_old, tables


def flipped(path, count, seed):
    """Copies with one bit flipped: anywhere, and among the first texts, whose lengths can make HDF5 spin."""
    data, rng, copy = path.read_bytes(), random.Random(seed), path.with_name("flipped.h5")
    for turn in range(count * EFFORT):
        damaged = bytearray(data)
        place = rng.randrange(len(data)) if turn % 3 else data.index(b"GCOL") + rng.randrange(400)
        damaged[place] ^= 1 << rng.randrange(8)
        copy.write_bytes(damaged)
        yield copy


@pytest.fixture
def cut(tmp_path):
    write_inputs(tmp_path)
    solve(tmp_path, "mincut")
    return tmp_path / "mincut.h5"


@pytest.mark.parametrize("at_once", [0, 1 << 30])
def test_no_flipped_bit_is_shown(tmp_path, monkeypatch, at_once):
    monkeypatch.setattr("mpiapp.results.stored._CHECKED_AT_ONCE", at_once)
    monkeypatch.setattr(checksums, "SPAN_BYTES", 700)
    ring = [f"{'long name ' * 7}{i}" for i in range(40)]  # these are stored at a variable width
    mpiapp.kcore(mpiapp.from_arrays(ring, ring[1:] + ring[:1]), output=tmp_path / "r.h5")
    right, refused = everything(tmp_path / "r.h5"), 0
    for path in flipped(tmp_path / "r.h5", 200, at_once):
        try:
            assert everything(path) == right
        except mpiapp.InputError:
            refused += 1
    assert refused > 150


def test_no_flipped_bit_is_verified(cut):
    for path in flipped(cut, 60, 1):
        with pytest.raises((mpiapp.VerificationError, mpiapp.InputError)):
            mpiapp.verify(path, cut.with_name("g.csv"))


def test_the_views_refuse_an_edit_with_status_2(cut, run):
    with h5py.File(cut, "r+") as file:
        file["flows/flow"][0] += 1
    assert "is damaged, or was changed" in run("show", cut, status=2).stderr
    for view, output in ((mpiapp.export, "t.csv"), (mpiapp.report, "t.html")):
        with pytest.raises(mpiapp.InputError, match="fail their checksum"):
            view(cut, cut.with_name(output))
        assert not cut.with_name(output).exists()


def test_a_result_without_its_checksums_is_not_taken_for_an_old_one(cut):
    with h5py.File(cut, "r+") as file:
        del file["run/checksums"]
    with pytest.raises(mpiapp.InputError, match="/run/checksums is missing"):
        mpiapp.load_result(cut)


def test_a_large_result_is_checked_only_where_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("mpiapp.results.stored._CHECKED_AT_ONCE", 1 << 20)
    ids = np.arange(300_000)
    mpiapp.kcore(mpiapp.from_arrays(ids, ids + 1), output=tmp_path / "r.h5")
    with h5py.File(tmp_path / "r.h5", "r+") as file:
        file["vertices/degree"][200_000] = 7
    assert mpiapp.show(tmp_path / "r.h5", vertex=5)["matches"] == [{"id": 5, "core": 1, "degree": 2}]
    with pytest.raises(mpiapp.InputError, match="fail their checksum"):
        mpiapp.show(tmp_path / "r.h5", vertex=200_000)
    with pytest.raises(mpiapp.InputError, match="fail their checksum"):
        mpiapp.export(tmp_path / "r.h5", tmp_path / "t.parquet")


def test_a_result_that_was_replaced_is_not_mixed_with_the_earlier_one(cut):
    stored = mpiapp.load_result(cut)
    solve(cut.parent, "kcore").save(cut)
    with pytest.raises(mpiapp.InputError, match="was changed"):
        stored.gather()


def test_each_rank_sums_its_own_blocks(world, shared_tmp, monkeypatch):
    monkeypatch.setattr("mpiapp.results.tables.BLOCK_ROWS", 7)
    monkeypatch.setattr(checksums, "SPAN_BYTES", 24)
    mpiapp.kcore(load(world, np.arange(50), np.arange(50) + 1), output=shared_tmp / "r.h5")
    assert mpiapp.load_result(shared_tmp / "r.h5")["vertices"]["degree"].tolist() == [1, *[2] * 49, 1]


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_result_that_the_script_has_open_is_whole(cut, mode):
    with h5py.File(cut, mode) as file:
        assert mpiapp.show(cut)["flow_value"] == file.attrs["flow_value"] == 5
        assert mpiapp.verify(cut, cut.with_name("g.csv"))["verified"]
    assert mpiapp.export(cut, cut.with_name("t.csv"), table="cut/vertices")["rows"] == 1


def test_paths_need_not_be_utf_8(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    write_inputs(folder)
    solve(folder, "kcore")
    result = shutil.move(folder / "kcore.h5", tmp_path / os.fsdecode(b"\xff.h5"))
    assert mpiapp.load_result(result).run["files"] == [str(folder / "g.csv")]
    assert mpiapp.verify(result, folder / "g.csv")["verified"]
    assert mpiapp.export(result, folder / "all.graphml", core=0)["vertices"] == 21
    assert mpiapp.report(result, folder / "r.html")["bytes"]
