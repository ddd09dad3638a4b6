import copy
import gc
import pickle
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import mpiapp
from mpiapp.api.notes import logged_here
from mpiapp.api.options import parse_size
from mpiapp.budget import spell_size
from mpiapp.jit import cache
from tests.graphs import load, table


def test_match_gives_a_graph_of_one_id_space_two(world):
    graph = load(world, [1, 1, 2, 3], [1, 2, 1, 1], [5, 2, 1, 4])
    result = mpiapp.match(graph, weighted=True)
    assert table(result, "matching") == {"from": [1, 3], "to": [2, 1]}
    assert table(result)["side"] == [0, 0, 0, 1, 1]
    assert mpiapp.verify(result, graph)["verified"]
    with pytest.raises(mpiapp.InputError, match="bipartite=True"):
        mpiapp.match(mpiapp.read(nx.path_graph(4) if world.is_root else None))


def test_a_caller_without_progress_is_told_why_a_first_call_waits(world, caplog, monkeypatch):
    graph = load(world, [1], [2])
    monkeypatch.setattr(cache, "_untold", [])
    logged_here.cache_clear()
    caplog.clear()
    with pytest.raises(mpiapp.InputError, match=r"names no sink: give one with sink=$"):
        mpiapp.mincut(graph, 1)
    # It is told before it gets in line, since another rank may be the one that compiles.
    with cache.KernelCache(load).first_in_line(f"never compiled on rank {world.rank}"):
        assert ["compiling kernels" in text for text in caplog.messages] == [True] * world.is_root


def test_a_graph_remembers_its_run_options_and_can_be_used_again(world):
    graph = load(world, [1, 2, 3], [2, 3, 1], partition="random", memory_limit="1G")
    first, second = mpiapp.kcore(graph), mpiapp.kcore(graph, partition="block")
    assert (first.run["partition"], second.run["partition"]) == ("random", "block")
    assert first.run["memory_limit"] == 1 << 30
    assert table(first) == table(second) == {"id": [1, 2, 3], "core": [2, 2, 2], "degree": [2, 2, 2]}


def test_halves_of_the_world_work_apart(world):
    half = world.comm.Split(world.rank % 2)
    size = 3 + world.rank % 2
    clique = nx.complete_graph(size) if half.Get_rank() == 0 else None
    assert mpiapp.kcore(clique, comm=half).summary["max_core"] == size - 1
    assert mpiapp.verify(mpiapp.kcore(clique, comm=half), clique)["verified"]
    half.Free()


def test_a_stored_result_equals_the_one_that_was_saved(world, shared_tmp):
    graph = load(world, ["a" * 100, "b"], ["b", "é"])
    result = mpiapp.kcore(graph, output=shared_tmp / "r.h5")
    stored = mpiapp.load_result(shared_tmp / "r.h5")
    assert stored.summary == result.summary
    assert {name: column.tolist() for name, column in stored.gather().items()} == table(result)
    assert mpiapp.verify(stored, graph)["verified"]


def test_options_in_the_wrong_place_are_not_ignored(world):
    graph = load(world, [1], [2])
    for call in (
        lambda: mpiapp.kcore(graph, header=True),
        lambda: mpiapp.kcore(graph, onions=True),
        lambda: mpiapp.from_arrays([1], [2], ids="text"),
    ):
        with pytest.raises(TypeError):
            call()


def test_numpy_values_stand_for_plain_ones(world, shared_tmp):
    path = shared_tmp / "g.txt"
    world.on_root(lambda: path.write_text("1 2 3\n1 3 2\n2 3 1\n"))
    saving = {"checkpoint": shared_tmp / "c.ckpt", "checkpoint_every": 0}
    cores = mpiapp.kcore(path, onion=np.True_, weighted=None, weight_column=np.int64(3), **saving)
    assert table(cores)["layer"] == [1, 1, 1]
    assert mpiapp.verify(cores, path)["verified"]
    part = mpiapp.extract(path, bipartite=True, min_degree={"left": np.int64(2)}, **saving)
    assert repr(part) == f"<mpiapp graph of {path}: 3 vertices, 2 records>"
    assert mpiapp.mincut(path, 1.0, np.float64(3), flows=np.True_).summary["flow_value"] == 3


def test_an_extracted_graph_keeps_the_run_options_and_is_not_empty(world):
    graph = load(world, [1, 2, 3], [2, 3, 1], memory_limit="1G")
    assert mpiapp.kcore(mpiapp.extract(graph, core=2)).run["memory_limit"] == 1 << 30
    with pytest.raises(mpiapp.InputError, match="no vertex in that part"):
        mpiapp.extract(graph, core=3)


def test_a_side_table_spares_the_other_outputs(world, shared_tmp):
    graph = mpiapp.generate("marketplace", users=1000)
    path, short, long = (shared_tmp / name for name in ("g.csv", "g.vertices.csv", "g.csv.vertices.csv"))
    for write in (
        lambda: mpiapp.screen(graph, cleaned=path, output=short),
        lambda: mpiapp.generate("marketplace", path, users=1000, truth=short),
        lambda: mpiapp.extract(graph, path, core=2, checkpoint=short, checkpoint_every=0),
    ):
        write()
        assert long.read_text().startswith("id,type")
        world.allgather(None)
        world.on_root(lambda: (short.unlink(missing_ok=True), long.unlink()))
    with pytest.raises(mpiapp.InputError, match="another output"):
        mpiapp.screen(graph, cleaned=path, output=short, checkpoint=long)


def test_a_result_among_the_parts_of_its_graph_is_no_part(world, shared_tmp):
    world.on_root(lambda: (shared_tmp / "part.txt").write_text("1 2\n2 3\n3 1\n"))
    world.on_root(lambda: (shared_tmp / "other.h5.ckpt").write_bytes(b"mpiapp-checkpoint"))
    result = shared_tmp / "r.h5"
    for _ in range(2):
        assert mpiapp.kcore(shared_tmp, output=result).summary["edges"] == 3
    assert mpiapp.verify(result, shared_tmp)["verified"]
    with pytest.raises(mpiapp.InputError, match="an input of this run"):
        mpiapp.verify(result, shared_tmp, checkpoint=result)


@pytest.mark.parametrize("solve", [mpiapp.kcore, lambda graph: mpiapp.mincut(graph, method="nested")])
def test_a_solve_leaves_nothing_large_for_the_cycle_collector(world, solve):
    """It runs by the count of objects, not their size, so a loop of solves would pile up their arrays."""

    def once():
        solve(mpiapp.generate("level", rows=300, levels=100))

    once()
    gc.collect()
    gc.disable()
    try:
        once()
        held = {
            type(item).__name__
            for item in gc.get_objects()
            if str(type(item).__module__).startswith("mpiapp")
        }
    finally:
        gc.enable()
    assert not held & {"Graph", "Adjacency", "ResidualGraph"}


@pytest.mark.parametrize("need", [1, 700, 1025, 77_555_000, 3 << 40])
def test_a_stated_need_is_enough_as_a_limit(need):
    assert need <= parse_size(spell_size(need)) <= 1.1 * need


def test_a_part_can_leave_unusable_weights_out(world, shared_tmp):
    graph, part = shared_tmp / "g.csv", shared_tmp / "part.csv"
    world.on_root(lambda: graph.write_text("from,to,weight\n1,2,5\n2,3,oops\n3,1,7\n"))
    for write in (partial(mpiapp.extract, graph, part, core=2), partial(mpiapp.screen, graph, cleaned=part)):
        write()
        with pytest.raises(mpiapp.InputError):
            mpiapp.mincut(part, 1, 2)
        write(unit=True)
        assert mpiapp.mincut(part, 1, 2).summary["flow_value"] == 1


def test_a_part_is_not_written_into_its_input_folder(world, shared_tmp):
    world.on_root(lambda: (shared_tmp / "0.txt").write_text("1 2\n2 3\n3 1\n"))
    for graph in (shared_tmp, mpiapp.read(shared_tmp)):
        with pytest.raises(mpiapp.InputError, match="would become a part"):  # A solve would stop at once.
            mpiapp.extract(graph, shared_tmp / "core.txt", core=2, time_limit=0)
    assert world.on_root(lambda: [path.name for path in shared_tmp.iterdir()]) == ["0.txt"]


@pytest.mark.parametrize("flag", [None, "yes"])
def test_any_truth_value_is_a_flag(world, flag):
    graph = load(world, [1, 2, 3], [2, 3, 1])
    for result in (
        mpiapp.kcore(graph, onion=flag, order=flag),
        mpiapp.mincut(graph, 1, 2, flows=flag, undirected=flag, unit=flag),
        mpiapp.match(graph, weighted=flag),
    ):
        assert mpiapp.verify(result, graph)["verified"]


def test_graphs_and_results_are_copied_and_a_lone_ranks_are_pickled(world):
    graph = load(world, ["a", "b", "c"], ["b", "c", "a"])
    result = mpiapp.kcore(graph)
    assert mpiapp.verify(*copy.deepcopy((result, graph)))["verified"]
    if world.size > 1:
        for spread in (graph, result) if world.is_root else ():  # It must not wait for the other ranks.
            with pytest.raises(TypeError, match=r"result\.save"):
                pickle.dumps(spread)
    edges = [((0, 0), "b", 2), ("b", "c", 1)]
    graph = mpiapp.read(edges, comm=world.alone().comm)
    cut, graph = pickle.loads(pickle.dumps((mpiapp.mincut(graph, (0, 0), "c"), graph)))
    assert cut.gather()["id"].tolist() == [(0, 0), "b", "c"]
    assert mpiapp.verify(cut, graph)["verified"] and mpiapp.verify(cut, edges)["run"]["ranks"] == 1


def test_a_memory_limit_ends_with_its_call(world):
    graph = load(world, ["a", "b"], ["b", "c"], memory_limit="40M")
    callers_own = np.ones(80 << 20, np.uint8)
    assert world.broadcast(graph.to_arrow()).num_rows == 2
    del callers_own
    result = mpiapp.kcore(graph)
    with pytest.raises(mpiapp.InputError, match="raise memory_limit"):
        mpiapp.kcore(graph, memory_limit=1)
    assert mpiapp.verify(result, graph)["verified"]


def test_all_ranks_refuse_the_types_that_are_too_many_on_one(world, monkeypatch):
    monkeypatch.setattr("mpiapp.shards.attributes.MOST_TYPES", 2)
    vertices = pd.DataFrame({"id": [1, 2], "type": ["a", "b"]}) if world.is_root else None
    with pytest.raises(mpiapp.InputError, match="more than 2 vertex types"):
        mpiapp.read([(1, 3)], vertices=vertices)
