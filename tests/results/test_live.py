"""A result that is still in memory has the tables of its file."""

import pytest

import mpiapp
from tests.results.kinds import KINDS, solve, write_inputs


@pytest.mark.parametrize("name", KINDS)
def test_live_and_stored_tables_are_the_same(world, shared_tmp, name):
    world.on_root(lambda: write_inputs(shared_tmp))
    live, stored = solve(shared_tmp, name), mpiapp.load_result(shared_tmp / f"{name}.h5")
    assert sorted(live.tables) == stored.table_names()
    assert ("cut/vertices" in live.tables) == (name in ("mincut", "paths", "vertex-cut"))
    for table in live.tables:
        columns = world.broadcast(live.gather(table))
        assert [(c, v.tolist()) for c, v in columns.items()] == [
            (c, v.tolist()) for c, v in stored[table].items()
        ]
