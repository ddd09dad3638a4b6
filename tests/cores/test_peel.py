from collections import Counter
from fractions import Fraction

import igraph
import networkx as nx
import numpy as np
import pytest

import mpiapp
from mpiapp.cores import peel
from mpiapp.shards import build
from tests.graphs import PARTITIONS, by_id, load, random_records, simple_graph, slow_peel, table


@pytest.mark.parametrize("seed", range(9))
def test_cores_layers_and_features_match_networkx(world, seed):
    tails, heads = random_records(seed)
    oracle = simple_graph(tails, heads)
    result = mpiapp.kcore(load(world, tails, heads), partition=PARTITIONS[seed % 3], onion=seed % 2 == 0)
    cores = nx.core_number(oracle)
    assert by_id(result, "core") == cores
    assert by_id(result, "degree") == dict(oracle.degree)
    if seed % 2 == 0:
        assert by_id(result, "layer") == nx.onion_layers(oracle)
    innermost, loops = nx.k_core(oracle), int((tails == heads).sum())
    assert result.summary == {
        "vertices": len(oracle),
        "edges": oracle.size(),
        "loops_dropped": loops,
        "duplicates_merged": len(tails) - loops - oracle.size(),
        "max_core": max(cores.values()),
        "max_core_size": len(innermost),
        "max_core_edges": innermost.size(),
        "max_core_density": innermost.size() / len(innermost),
        "max_core_components": nx.number_connected_components(innermost),
        "rows_filtered": 0,
        "rows_skipped": 0,
    }
    shells, edges = table(result, "shells"), Counter(min(cores[u], cores[v]) for u, v in oracle.edges)
    assert dict(zip(shells["core"], shells["vertices"], strict=True)) == Counter(cores.values())
    assert shells["edges"] == [edges[core] for core in shells["core"]]
    assert table(result, "top")["id"] == sorted(oracle, key=lambda v: (-cores[v], -oracle.degree[v], v))[:10]
    drawn = table(result, "drawing")
    assert set(zip(drawn["from"], drawn["to"], strict=True)) == {tuple(sorted(e)) for e in innermost.edges}


@pytest.mark.parametrize("at_once", [False, True])
def test_a_graph_of_several_buckets_and_slices_matches_igraph(world, monkeypatch, at_once):
    monkeypatch.setattr(peel, "SLICE_ARCS", 20_000)
    monkeypatch.setattr("mpiapp.cores.shard.is_all_thin", lambda *arguments: at_once)
    rng = np.random.default_rng(1)
    tails, heads = (30_000 * rng.random((2, 300_000)) ** 1.2).astype(np.int64)
    oracle = igraph.Graph(edges=np.column_stack([tails, heads]).tolist()).simplify().coreness()
    assert all(
        oracle[v] == core for v, core in by_id(mpiapp.kcore(load(world, tails, heads)), "core").items()
    )


@pytest.mark.parametrize("few", ["_FEW_VERTICES", "_FEW_RANKS", "_NAMES_MOST"])
@pytest.mark.parametrize("direction", [None, "total"])
def test_each_way_to_build_shards_gives_the_same_result(world, monkeypatch, few, direction):
    """Heads numbered before the merge; arcs grouped as for many ranks; and all vertices taken for ghosts."""
    tails, heads = np.random.default_rng(4).integers(0, 900, (2, 500))
    graph = load(world, tails, heads, tails % 7)
    options = {"direction": direction, "weighted": bool(direction), "partition": "even"}
    usual = mpiapp.kcore(graph, **options)
    monkeypatch.setattr(build, few, 0)
    other = mpiapp.kcore(graph, **options)
    assert (other.summary, table(other)) == (usual.summary, table(usual))
    assert mpiapp.verify(usual, graph)["verified"]


@pytest.mark.parametrize("direction", ["in", "out", "total"])
@pytest.mark.parametrize("seed", [1, 2])
def test_directed_cores_match_igraph(world, direction, seed):
    tails, heads = random_records(seed, most=25)
    tails, heads = np.concatenate([tails, heads[::2]]), np.concatenate([heads, tails[::2]])
    oracle = igraph.Graph(edges=np.column_stack([tails, heads]).tolist(), directed=True).simplify()
    result = mpiapp.kcore(load(world, tails, heads), direction=direction, partition=PARTITIONS[seed])
    mode = direction.replace("total", "all")
    cores = by_id(result, "core")
    assert cores == {v: oracle.coreness(mode)[v] for v in cores}
    assert by_id(result, "degree") == {v: oracle.degree(v, mode) for v in cores}
    assert result.summary["edges"] == oracle.ecount() == sum(table(result, "shells")["edges"])
    innermost = oracle.subgraph([v for v in cores if cores[v] == result.summary["max_core"]])
    assert result.summary["max_core_components"] == len(innermost.connected_components("weak"))


@pytest.mark.parametrize(
    ("seed", "direction", "most", "unit"),
    [(1, None, 4, 1), (2, None, 10**6, 1), (3, "in", 5000, 100), (5, "total", 300, 10), (6, "out", 10**4, 1)],
)
def test_weighted_cores_and_layers_match_the_definition(world, seed, direction, most, unit):
    tails, heads = random_records(seed, most=20)
    whole = np.random.default_rng(seed).integers(0, most, len(tails))
    arcs = [
        (u, v, w) for u, v, w in zip(tails.tolist(), heads.tolist(), whole.tolist(), strict=True) if u != v
    ]
    arcs = arcs * (direction != "out") + [(v, u, w) for u, v, w in arcs] * (direction != "in")
    cores, layers = slow_peel({*tails.tolist(), *heads.tolist()}, arcs)
    graph = load(world, tails, heads, whole / unit if unit > 1 else whole)
    result = mpiapp.kcore(graph, weighted=True, direction=direction, onion=True)
    assert by_id(result, "core") == {vertex: core / unit for vertex, core in cores.items()}
    assert by_id(result, "layer") == layers


FLOATS = {
    "tiny": lambda random, m: random.random(m) * 1e-30,
    "skewed": lambda random, m: random.random(m) ** 30,
    "any size": lambda random, m: 10.0 ** random.uniform(-320, 300, m),
    "denormal": lambda random, m: random.integers(0, 9, m) * 5e-324,
    "one near the largest": lambda random, m: np.append(random.random(m - 1), 1.7e308),
}


@pytest.mark.parametrize("kind", FLOATS)
def test_any_floats_give_cores_to_the_stated_accuracy_at_any_rank_count(world, kind):
    tails, heads = random_records(7, most=12)
    weights = FLOATS[kind](np.random.default_rng(7), len(tails))
    arcs = [
        (u, v, Fraction(w)) for u, v, w in zip(tails.tolist(), heads.tolist(), weights, strict=True) if u != v
    ]
    cores, _ = slow_peel({*tails.tolist(), *heads.tolist()}, arcs + [(v, u, w) for u, v, w in arcs])
    graph = load(world, tails, heads, weights)
    result = mpiapp.kcore(graph, weighted=True)
    allowed = np.bincount(np.append(tails, heads)).max().item() * sum(map(Fraction, weights)) / 2**59
    for vertex, core in by_id(result, "core").items():
        assert abs(Fraction(core) - cores[vertex]) <= allowed + cores[vertex] / 2**53
    alone = mpiapp.from_arrays(tails, heads, weights, comm=world.alone().comm)
    assert table(mpiapp.kcore(alone, weighted=True)) == table(result)
    assert mpiapp.verify(result, graph)["verified"]


@pytest.mark.parametrize(
    ("weights", "cause"),
    [([1, np.inf], "infinite"), ([2**62, 1], "add up"), ([1e308, 1e308], "largest float")],
)
def test_weights_that_cores_cannot_hold_are_refused(world, weights, cause):
    with pytest.raises(mpiapp.InputError, match=cause):
        mpiapp.kcore(load(world, [1, 2], [2, 3], np.array(weights)), weighted=True)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_order_is_one_in_which_a_peel_could_remove_the_vertices(world, seed):
    tails, heads = random_records(seed)
    oracle, result = simple_graph(tails, heads), mpiapp.kcore(load(world, tails, heads), order=True)
    order, cores = by_id(result, "order"), nx.core_number(oracle)
    assert sorted(order.values()) == list(range(len(oracle)))
    assert [cores[v] for v in sorted(oracle, key=order.get)] == sorted(cores.values())
    assert all(sum(order[u] > order[v] for u in oracle[v]) <= cores[v] for v in oracle)


@pytest.mark.parametrize("onion", [False, True])
def test_a_hashed_path_is_finished_on_one_rank(world, monkeypatch, onion):
    monkeypatch.setattr(peel, "REVIEW_EVERY", 8)
    ids = np.random.default_rng(0).permutation(3000)
    result = mpiapp.kcore(load(world, ids[:-1], ids[1:]), onion=onion)
    assert set(table(result)["core"]) == {1}
    assert result.summary["max_core_components"] == 1
    assert result.run["supersteps"] < 30
    assert ("finished_on_one_rank" in result.run) == (world.size > 1)
    if onion:
        assert by_id(result, "layer") == {v: 1 + min(i, 2999 - i) for i, v in enumerate(ids.tolist())}


@pytest.mark.parametrize("options", [{"onion": True}, {"weighted": True}, {"direction": "in", "onion": True}])
def test_a_small_graph_with_many_levels_is_peeled_on_one_rank(world, monkeypatch, options):
    rng = np.random.default_rng(2)
    tails, heads = (300 * rng.random((2, 6000)) ** 2).astype(np.int64)
    graph = load(world, tails, heads, rng.integers(1, 50, len(tails)))
    spread = mpiapp.kcore(graph, **options)
    monkeypatch.setattr(peel, "LEAST_GATHERED", 0)
    gathered = mpiapp.kcore(graph, **options)
    for name in ("vertices", "shells", "top", "drawing"):
        assert table(gathered, name) == table(spread, name)
    assert gathered.summary == spread.summary
    assert mpiapp.verify(gathered, graph)["verified"]
    if world.size > 1:
        assert gathered.run["finished_on_one_rank"] == gathered.summary["vertices"]
        assert gathered.run["supersteps"] < spread.run["supersteps"] / 2


def test_a_remainder_that_does_not_fit_stays_spread(world, monkeypatch):
    monkeypatch.setattr(peel, "REVIEW_EVERY", 8)
    monkeypatch.setattr(peel.Remainder, "fits", lambda *sizes: False)
    ids = np.random.default_rng(0).permutation(80)
    result = mpiapp.kcore(load(world, ids[:-1], ids[1:]))
    assert set(table(result)["core"]) == {1}
    assert "finished_on_one_rank" not in result.run


def test_components_of_many_shuffled_rings(world):
    ids = np.random.default_rng(3).permutation(2000).reshape(8, 250)
    result = mpiapp.kcore(load(world, ids.ravel(), np.roll(ids, 1, axis=1).ravel()))
    assert result.summary["max_core_components"] == 8


@pytest.mark.parametrize("gathered", [False, True])
@pytest.mark.parametrize("options", [{"onion": True}, {"weighted": True, "onion": True}])
def test_stopping_at_every_superstep_and_resuming_on_other_ranks(
    world, shared_tmp, monkeypatch, options, gathered
):
    monkeypatch.setattr("mpiapp.cores.shard.is_all_thin", lambda *arguments: gathered)
    monkeypatch.setattr(peel, "REVIEW_EVERY", 2)
    monkeypatch.setattr("mpiapp.api.pauses.perf_counter", lambda: 0.0)
    tails, heads = np.array([*range(9), 3, 4, 5, 0]), np.array([*range(1, 10), 5, 6, 7, 4])
    weights = np.arange(13) * 37 % 11 * 9
    graphs = [
        load(world, tails, heads, weights),
        mpiapp.from_arrays(tails, heads, weights, comm=world.alone().comm),
    ]
    whole, checkpoint = mpiapp.kcore(graphs[0], **options), shared_tmp / "r.ckpt"

    def attempt(graph):
        try:
            return table(mpiapp.kcore(graph, checkpoint=checkpoint, time_limit=0, **options))
        except mpiapp.Stopped:
            return None

    for attempts in range(200):
        if done := attempt(graphs[0]) if attempts % 2 else world.on_root(lambda: attempt(graphs[1])):
            break
    assert attempts > 1
    assert done == table(whole)
    assert not checkpoint.exists()


def test_a_graph_past_the_memory_limit_is_refused_with_its_need(world):
    with pytest.raises(mpiapp.InputError, match=r"needs about .*KiB"):
        mpiapp.kcore(load(world, np.arange(999), np.arange(1, 1000)), memory_limit="1K")
