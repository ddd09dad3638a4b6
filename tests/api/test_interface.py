import networkx as nx
import pytest

import mpiapp
from tests.graphs import load, table


def test_match_gives_a_graph_of_one_id_space_two(world):
    graph = load(world, [1, 1, 2, 3], [1, 2, 1, 1], [5, 2, 1, 4])
    result = mpiapp.match(graph, weighted=True)
    assert table(result, "matching") == {"from": [1, 3], "to": [2, 1]}
    assert table(result)["side"] == [0, 0, 0, 1, 1]
    assert mpiapp.verify(result, graph)["verified"]
    with pytest.raises(mpiapp.InputError, match="bipartite=True"):
        mpiapp.match(mpiapp.read(nx.path_graph(4) if world.is_root else None))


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
