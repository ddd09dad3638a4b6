import sys

import numpy as np
import pytest

import mpiapp
from mpiapp.budget import UNMEASURED, Budget, OverBudget, loading_code

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what is resident")


def test_what_is_held_counts_until_it_is_freed_and_code_never_does():
    budget = Budget(3 * UNMEASURED)
    with loading_code():
        code = np.ones(4 * UNMEASURED, np.uint8)
    held = np.ones(2 * UNMEASURED, np.uint8)
    with pytest.raises(OverBudget, match="a step needs about") as refusal:
        budget.reserve(2 * UNMEASURED, "a step")
    assert refusal.value.need > 3 * UNMEASURED
    del held
    budget.reserve(2 * UNMEASURED, "a step")
    with loading_code():
        del code


def test_all_ranks_refuse_what_one_has_no_room_for(world, monkeypatch):
    monkeypatch.setattr(world, "budget", Budget(1 << 30))
    need = (world.rank == world.size - 1) << 31
    assert world.has_room(1 << 20) and not world.has_room(need)
    with pytest.raises(OverBudget, match=r"a step needs about 2\.\d GiB .* the limit is 1 GiB"):
        world.reserve(need, "a step")


@pytest.mark.parametrize("name", ["g.csv.gz", "g.parquet", "g.h5"])
def test_small_pieces_give_the_same_records(world, shared_tmp, name):
    ends = np.random.default_rng(0).integers(500, size=(2, 3000))
    tails, heads = (np.array([f"{'x' * 100}{end}" for end in row], object) for row in ends)
    graph = mpiapp.from_arrays(tails, heads, np.arange(3000))
    mpiapp.convert(graph, shared_tmp / name, memory_limit=UNMEASURED)
    again = mpiapp.read(shared_tmp / name, memory_limit=UNMEASURED)
    first, second = (mpiapp.kcore(g, weighted=True).identity()["fingerprint"] for g in (graph, again))
    assert (first, again.records) == (second, 3000)
