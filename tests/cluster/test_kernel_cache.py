"""The kernel cache with several ranks: cold, damaged and full."""

import os
import subprocess
import sys

import pytest

from mpiapp.jit.cache import MOST_BYTES
from tests.conftest import MPIEXEC

PROGRAM = """
from mpiapp.bsp import connect
from mpiapp.jit import kernel

@kernel
def double(n):
    return 2 * n

world = connect()
assert double(world.rank + 1) == 2 * world.rank + 2
count = world.total(len(double._cache_misses))
if world.is_root:
    print(count)
"""


@pytest.fixture
def compilations(tmp_path):
    """Run the program with a cache of its own, and count the ranks that compiled."""
    (tmp_path / "program.py").write_text(PROGRAM)

    def count(ranks):
        line = [*MPIEXEC.split(), "-n", str(ranks), sys.executable, "-m", "mpi4py", "program.py"]
        environment = os.environ | {"MPIAPP_CACHE": str(tmp_path / "cache")}
        return int(subprocess.check_output(line, cwd=tmp_path, env=environment, timeout=240))

    return count


def test_one_rank_fills_a_cold_cache_and_damage_is_mended(tmp_path, compilations):
    assert compilations(3) == 1
    (entry,) = (tmp_path / "cache").iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]):
        entry.write_bytes(damaged)
        assert compilations(2) >= 1
    assert compilations(1) == 0


def test_the_longest_unused_entries_make_room_and_other_files_stay(tmp_path, compilations):
    cache = tmp_path / "cache"
    cache.mkdir()
    files = [cache / "thesis.pdf", *(cache / f"mpiapp.old.kernel-{age:032x}" for age in range(3))]
    for age, path in enumerate(files):
        path.touch()
        os.truncate(path, MOST_BYTES // 2)
        os.utime(path, (age, age))
    assert compilations(1) == 1
    assert [path.exists() for path in files] == [True, False, True, True]
