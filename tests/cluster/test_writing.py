"""Large results and checkpoints, which all ranks write at once."""

import os
import re
import resource
import zlib
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pytest

import mpiapp
from mpiapp.control import State
from mpiapp.results import checkpoint, slabs, tables
from tests.cluster.support import contents

ROWS = 400_003


def rows_of(ranks):
    """Columns that begin and end within pages. Rank 2 has no rows."""
    numbers = np.concatenate([np.arange(ROWS * (rank != 2)) + rank * ROWS for rank in ranks])
    names = pa.array(numbers).cast(pa.large_string())
    return {"id": names, "core": numbers * 7919, "odd": numbers % 2 == 1}


@pytest.fixture
def result(world, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_ROWS", 150_000)
    small = mpiapp.kcore(mpiapp.from_arrays(np.array([1]), np.array([2])))
    return replace(small, tables=small.tables | {"vertices": rows_of([world.rank])})


def bytes_written():
    return int(re.search(r"wchar: (\d+)", Path("/proc/self/io").read_text())[1])


@pytest.mark.parametrize("last_sees_it", [True, False])
def test_each_rank_that_sees_the_file_writes_its_own_rows(
    world, shared_tmp, result, monkeypatch, last_sees_it
):
    is_blind = 0 < world.rank == world.size - 1 and not last_sees_it
    if is_blind:
        monkeypatch.setattr(tables, "write_pages", lambda path, own: slabs.write_pages(f"{path}-not", own))
    before = bytes_written()
    result.save(path := shared_tmp / "r.h5")
    if world.is_root:
        shares = 1 + (world.size not in (1, 3) and not last_sees_it)
        assert shares - 0.2 < (bytes_written() - before) / (15.5 * ROWS) < shares + 0.2 + 0.1 * world.size
        right, checked = rows_of(range(world.size)), mpiapp.load_result(path).gather()
        assert checked["id"].tolist() == right["id"].to_pylist()
        with h5py.File(path) as plain:
            for name in ("core", "odd"):
                assert np.array_equal(checked[name], right[name])
                assert np.array_equal(plain["vertices"][name], right[name])


def test_a_full_disk_on_one_rank_leaves_the_earlier_file(world, shared_tmp, result):
    world.on_root(lambda: (shared_tmp / "r.h5").write_text("earlier"))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    if world.rank == min(1, world.size - 1):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10 * ROWS, limits[1]))
    try:
        with pytest.raises(mpiapp.InputError, match=r"cannot write .*r\.h5: File too large"):
            result.save(shared_tmp / "r.h5")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(shared_tmp) == {"r.h5": b"earlier"}


def test_a_checkpoint_has_the_bytes_that_one_rank_would_write(world, shared_tmp):
    def written(world, name, ranks):
        states = {"peel": State({"level": 3}, {"vertices": rows_of(ranks)})}
        return checkpoint.write_checkpoint(world, shared_tmp / name, {}, states, 0)

    checksum = written(world, "all", [world.rank])
    if world.is_root:
        written(world.alone(), "one", range(world.size))
        data = (shared_tmp / "all").read_bytes()
        assert data == (shared_tmp / "one").read_bytes()
        assert checksum == zlib.crc32(data[25:]) == checkpoint.read_contents(shared_tmp / "all")["checksum"]


def test_a_rank_writes_no_page_that_it_does_not_fill(tmp_path):
    page, rng = slabs.PAGE_BYTES, np.random.default_rng(0)
    for offset, size in [(0, page), (1, page), (page - 1, page + 2), (5, 9), (page + 7, 3 * page), (page, 0)]:
        (path := tmp_path / "part").write_bytes(bytes(5 * page))
        data = rng.integers(1, 256, size, np.uint8)
        left = list(slabs.write_pages(os.fspath(path), [slabs.Slab(offset, data)]))
        file = np.fromfile(path, np.uint8)
        assert set(np.count_nonzero(file.reshape(-1, page), axis=1)) <= {0, page}
        for place, end in left:
            assert len(end) < page
            file[place : place + len(end)] = end
        assert np.array_equal(file[offset : offset + size], data) and np.count_nonzero(file) == size
